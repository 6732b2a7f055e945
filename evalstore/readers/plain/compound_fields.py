"""The fields of a trial that a home-made table spreads over several columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from evalstore.model.trial import Tags
from evalstore.readers import fields, values
from evalstore.readers.columns import Columns
from evalstore.readers.reading import MapEntry, case_id
lazy from evalstore.model.transcript import checks_in


class CompoundFields:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.systems: defaultdict[str, dict[object, str]] = defaultdict(dict)
        """For each column that may name a system, the first one that each case had."""
        self.metadata_keys: dict[str, bool] = {}
        """For each key of the metadata so far, whether it may be a type or a tag."""

    def ids(self, inputs: Sequence[str]) -> list[str]:
        """Return each row's id, or a hash of its input where it has none."""
        ids = self._own_ids()
        if all(ids):
            return ids
        for index, input in enumerate(inputs):
            if ids[index]:
                continue
            if not input:
                cause = "no id, and no input to stand for one"
                raise self.columns.problem(index, cause, "Add an id, or say which column names the cases.", "id")
            ids[index] = case_id(input)
        return ids

    def _own_ids(self) -> list[str]:
        cells = self.columns.get("id")
        if cells:
            with suppress(TypeError):  # Ids are usually text, and nearly all differ, so this is much quicker.
                return list(map(str.strip, cells))
        return list(self.columns.converted("id"))

    def refuse_matrix(self, ids: list[str], path: str) -> None:
        """Two systems' results for one case must not pass for repeats, whose differences count as noise."""
        systems = self.columns.each("variant", values.text, path)
        keys: Sequence[object] = ids
        if "trial" in self.columns.roles and fields.squash(path) != "model":
            # Numbered repeats may differ in a `strategy` that the agent chose itself.
            keys = list(zip(ids, self.columns.converted("trial"), strict=True))
        first_systems = list(map(self.systems[path].setdefault, keys, systems, strict=True))
        if first_systems == systems:
            return
        for index, (first, system) in enumerate(zip(first_systems, systems, strict=True)):
            if first and system and first != system:
                cause = f"case {ids[index]!r} has results from {first!r} and from {system!r}"
                error = self.columns.problem(index, cause, "Record only one of them, or say what they are.", "variant")
                error.choices = [
                    MapEntry("variant", path, "keeps them apart, each compared with its own past"),
                    MapEntry(f"tags.{fields.snake(path)}", path, "counts them as repeats"),
                ]
                raise error

    def reasons_of_checks(self, checks: Sequence[str]) -> Sequence[str]:
        """Return the reasons of each row's failed checks. One that passed does not speak for the others."""
        reasons = []
        for found in map(checks_in, checks):
            telling = [check for check in found if check.passed is False or len(found) == 1]
            reasons.append("\n".join(check.reason for check in telling if check.reason))
        return reasons

    def reasons(self, reasons: Sequence[str], outages: Mapping[int, str]) -> Sequence[str]:
        """Return each row's reason, after the message of its error or outage if it does not have that already."""
        if "error" not in self.columns.roles and not outages:
            return reasons
        messages = self.columns.messages("error")
        for index, message in outages.items():
            if not messages[index] and message.lower() != "error":
                messages[index] = message
        if not any(messages):
            return reasons
        pairs = zip(messages, reasons, strict=True)
        return [reason if error in reason else f"{error}\n{reason}".rstrip() for error, reason in pairs]

    def tokens(self) -> Sequence[float | None]:
        if "tokens" in self.columns.roles or "output_tokens" not in self.columns.roles:
            return self.columns.numbers("tokens")
        totals = []
        for read, written in zip(
            self.columns.numbers("input_tokens"), self.columns.numbers("output_tokens"), strict=True
        ):
            if read is None:
                totals.append(written)
            else:
                totals.append(values.finite(read + (written or 0)))
        return totals

    def traits(self) -> tuple[list[str], Sequence[Tags]]:
        """Return each row's type and its tags."""
        types = list(self.columns.converted("type"))
        tag_fields = [field for field in self.columns.roles if field.startswith("tags.")]
        if not tag_fields and not self.columns.roles.keys() & {"tags", "metadata"}:
            return types, [()] * len(types)
        # Few rows differ in these columns, and a structure's JSON is the cheapest key for finding which.
        metadata = list(map(values.spelling, self._metadata()))
        tags = self.columns.each("tags", values.spelling)
        single_tags = [self.columns.converted(field) for field in tag_fields]
        keys = list(zip(types, metadata, tags, *single_tags, strict=True))
        known = {key: _type_and_tags(key, tag_fields) for key in set(keys)}
        found = list(map(known.__getitem__, keys))
        return [case_type for case_type, _ in found], [row_tags for _, row_tags in found]

    def _metadata(self) -> Sequence[object]:
        """Each row's metadata, less the keys that can be neither its type nor a tag."""
        cells = self.columns.get("metadata")
        if cells is None:
            return [None] * len(self.columns.rows)
        rows = [values.obj(values.structure(cell)) for cell in cells]
        for key in set().union(*rows) - self.metadata_keys.keys():
            distinct = len({values.spelling(row.get(key)) for row in rows})
            scattered = key != "tags" and fields.is_scattered(key, distinct, len(rows))
            self.metadata_keys[key] = fields.is_trait(key) and not scattered
        kept = []
        for row in rows:
            kept.append({key: value for key, value in row.items() if self.metadata_keys[key]})
        return kept


def _type_and_tags(cells: tuple[str, ...], tag_fields: list[str]) -> tuple[str, Tags]:
    """`cells` are a row's type, its metadata and its tags as text, and then its value for each of `tag_fields`."""
    own_type, metadata, own_tags, *single_tags = cells
    metadata_type, tags = fields.traits(values.obj(values.structure(metadata)))
    tags |= values.tag_pairs(own_tags)
    for field, value in zip(tag_fields, single_tags, strict=True):
        if value:
            tags[field.removeprefix("tags.")] = value
    return own_type or metadata_type, tuple(sorted(tags.items()))
