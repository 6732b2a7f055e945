"""The fields of a trial that a home-made table spreads over several columns."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from evalstore.model.trial import Tags
from evalstore.readers import fields, values
from evalstore.readers.columns import Columns
from evalstore.readers.reading import case_id


class CompoundFields:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.systems: defaultdict[str, dict[object, str]] = defaultdict(dict)
        self.metadata_keys: dict[str, bool] = {}

    def ids(self, inputs: Sequence[str]) -> list[str]:
        try:
            ids = list(map(str.strip, self.columns.get("id") or [None]))
        except TypeError:
            ids = list(self.columns.converted("id"))
        if not all(ids):
            ids = [name or (text and case_id(text)) for name, text in zip(ids, inputs, strict=True)]
            if not all(ids):
                raise self.columns.problem(
                    ids.index(""),
                    "no id, and no input to stand for one",
                    "Add an id, or name its column with --map id=COLUMN.",
                    {"id": ""},
                )
        return ids

    def refuse_matrix(self, ids: list[str], path: str) -> None:
        """Two systems' results for one case must not pass for repeats, whose differences count as noise."""
        systems = self.columns.each("variant", values.text, path)
        keys: Sequence[object] = ids
        if "trial" in self.columns.roles and fields.squash(path) != "model":
            # Numbered repeats may differ in a `strategy` that the agent chose itself.
            keys = list(zip(ids, self.columns.converted("trial"), strict=True))
        earlier = list(map(self.systems[path].setdefault, keys, systems))
        if earlier == systems:
            return
        for index in range(len(ids)):
            if earlier[index] != systems[index] and earlier[index] and systems[index]:
                raise self.columns.problem(
                    index,
                    f"case {ids[index]!r} has results from {earlier[index]!r} and from {systems[index]!r}",
                    f"Keep them apart with --map variant={path}, or count them as repeats with "
                    f"--map tags.{fields.snake(path)}={path}.",
                    {"variant": path},
                )

    def reasons(self) -> Sequence[str]:
        reasons = self.columns.texts("reason")
        if "error" not in self.columns.roles or not any(messages := self.columns.each("error", values.message)):
            return reasons
        pairs = zip(messages, reasons, strict=True)
        return [reason if error in reason else f"{error}\n{reason}".rstrip() for error, reason in pairs]

    def tokens(self) -> Sequence[float | None]:
        if "tokens" in self.columns.roles or "output_tokens" not in self.columns.roles:
            return self.columns.numbers("tokens")
        parts = zip(self.columns.numbers("input_tokens"), self.columns.numbers("output_tokens"), strict=True)
        return [out if into is None else values.finite(into + (out or 0)) for into, out in parts]

    def scores(self, without: Collection[str]) -> Sequence[dict[str, float] | None]:
        """`without` has the keys of the column of scores that hold something else."""
        named = [field for field in self.columns.roles if field.startswith("scores.")]
        if not named and "scores" not in self.columns.roles:
            return [None] * len(self.columns.rows)
        cells = self.columns.get("scores")
        found = list(map(values.named_scores, cells)) if cells else [{} for _ in self.columns.rows]
        for name in without:
            for scores in found:
                scores.pop(name, None)
        for field in named:
            name = field.partition(".")[2]
            for scores, score in zip(found, self.columns.numbers(field), strict=True):
                if score is not None:
                    scores[name] = score
        return [scores or None for scores in found]

    def traits(self) -> tuple[list[str], Sequence[Tags]]:
        types = list(self.columns.converted("type"))
        named = [field for field in self.columns.roles if field.startswith("tags.")]
        if not named and not self.columns.roles.keys() & {"tags", "metadata"}:
            return types, [()] * len(types)
        # Few rows differ in these columns, and a structure's JSON is the cheapest key for finding which.
        spelled = [list(map(values.spelling, self.metadata())), self.columns.each("tags", values.spelling)]
        keys = list(zip(types, *spelled, *map(self.columns.converted, named), strict=True))
        known = {}
        for key in set(keys):
            own_type, metadata, tags, *cells = key
            kind, pairs = fields.traits(values.obj(values.structure(metadata)))
            pairs |= values.tag_pairs(tags)
            pairs |= {field.partition(".")[2]: cell for field, cell in zip(named, cells, strict=True) if cell}
            known[key] = own_type or kind, tuple(sorted(pairs.items()))
        found = list(map(known.__getitem__, keys))
        return [kind for kind, _ in found], [tags for _, tags in found]

    def metadata(self) -> Sequence[object]:
        """Each row's metadata, less the keys that can be neither its type nor a tag."""
        cells = self.columns.get("metadata")
        if cells is None:
            return [None] * len(self.columns.rows)
        rows = [values.obj(values.structure(cell)) for cell in cells]
        for key in set().union(*rows) - self.metadata_keys.keys():
            distinct = len({values.spelling(row.get(key)) for row in rows})
            scattered = key != "tags" and fields.is_scattered(key, distinct, len(rows))
            self.metadata_keys[key] = fields.is_trait(key) and not scattered
        return [{key: value for key, value in row.items() if self.metadata_keys[key]} for row in rows]
