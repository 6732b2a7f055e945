"""Turn trials into the columns of a run: masked, in canonical order, and checked for clashes."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import compress, groupby, islice, pairwise
from operator import ne
from typing import Any

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column, gather
from evalstore.model.fresh import FreshRun
from evalstore.model.globs import name_matches
from evalstore.model.history import History
from evalstore.model.text import count
from evalstore.model.trial import TEXT_FIELDS, Tags, Trial
from evalstore.record.masking import Masking
from evalstore.record.numbers import Numbers
from evalstore.record.texts import Texts

UNTYPED = "untyped"
_CHUNK = 2048


class Builder:
    """Collects trials from one or more sources, a chunk at a time. `tree` has the files that gave the results."""

    def __init__(
        self, suite: Suite, *, rerun: bool = False, project: Project | None = None, tree: Tree | None = None
    ) -> None:
        self._suite, self._rerun, self._project = suite, rerun, project
        self._masking = Masking(suite, project, tree)
        self.masker = self._masking.masker
        self.notes: list[str] = []
        self._fields: dict[str, list[Any]] = {
            name: [] for name in ("id", "outcome", "type", "variant", "tags", "trial", "rerun", "row")
        }
        self._texts = Texts(self.masker)
        self._numbers = Numbers()
        self._sources: list[tuple[int, str]] = []
        self._shared: dict[object, object] = {}

    def __len__(self) -> int:
        return len(self._fields["id"])

    @property
    def ids(self) -> Sequence[str]:
        """Of each trial so far, as its source spells them."""
        return self._fields["id"]

    def add(self, trials: Iterable[Trial], source: str) -> None:
        self._sources.append((len(self), source))
        remaining = iter(trials)
        while chunk := list(islice(remaining, _CHUNK)):
            columns: dict[str, Sequence[Any]] = dict(zip(Trial._fields, zip(*chunk, strict=True), strict=True))
            self._texts.add(len(self), columns["id"], columns)
            self._numbers.add(len(self), columns)
            # Equal values become one object, which saves memory.
            for name in ("type", "variant", "tags"):
                columns[name] = list(map(self._shared.setdefault, columns[name], columns[name]))
            for name, kept in self._fields.items():
                kept += columns[name]

    def _place(self, at: int) -> str:
        source = self._sources[bisect_right(self._sources, at, key=lambda each: each[0]) - 1][1]
        return f"{source}, row {self._fields['row'][at]}" if self._fields["row"][at] else source

    def _clash(self, first: int, second: int, what: str) -> EvalstoreError:
        first, second = sorted((first, second))
        return EvalstoreError(
            f"The id {self._fields['id'][first]!r} names two different cases: "
            f"{self._place(first)} and {self._place(second)} differ in {what}.",
            "Give each case an id of its own, or name the column that has one with --map id=COLUMN.",
        )

    def _types(self, *, repeats: bool) -> list[str]:
        ids, types = self._fields["id"], self._fields["type"]
        if repeats:
            keys = list(zip(self._fields["variant"], ids, strict=True))
            known = dict(compress(zip(keys, types, strict=True), types))
            agreed = [known.get(key, "") for key in keys]
            for at in compress(range(len(ids)), map(ne, types, agreed)):
                if types[at]:
                    other = next(i for i, key in enumerate(keys) if key == keys[at] and types[i] == agreed[at])
                    raise self._clash(at, other, "type")
            types = agreed
        if "" not in types:
            return types

        @cache
        def by_id(case: str) -> str:
            return next((name for glob, name in self._suite.types if name_matches(case, [glob])), UNTYPED)

        rule = by_id if self._suite.types else lambda _: UNTYPED
        return [name or rule(case) for name, case in zip(types, ids, strict=True)]

    def _stored_names(self, names: list[str], what: str) -> list[str]:
        """Return names as the store spells them, and refuse two that it would spell alike."""
        stored = self._masking.names(names)
        if stored != names:
            owners: dict[str, str] = {}
            for name, spelling in zip(names, stored, strict=True):
                if (other := owners.setdefault(spelling, name)) != name:
                    places = ""
                    if what == "id":
                        places = f" ({self._place(names.index(other))} and {self._place(names.index(name))})"
                    raise EvalstoreError(
                        f"The {what}s {other!r} and {name!r}{places} would both be stored as {spelling!r}.",
                        "Rename one of them.",
                    )
        return stored

    def _stored_column(self, names: list[str], what: str) -> list[str]:
        """Like `_stored_names`, for a column with few different values."""
        distinct = sorted(set(names))
        spellings = dict(zip(distinct, self._stored_names(distinct, what), strict=True))
        return list(map(spellings.__getitem__, names))

    def _tags(self, tags: Column[Tags]) -> Column[Tags]:
        pairs = sorted({pair for each in tags.values for pair in each})
        # Masked together with its key, since `api_key=` is what gives some secrets away.
        texts = self._masking.names([f"{key}={value}" for key, value in pairs])
        safe = {pair: text.partition("=")[::2] for pair, text in zip(pairs, texts, strict=True)}
        return tags.map(lambda each: tuple(sorted(safe[pair] for pair in each)))

    def _checksums(
        self, field: str, order: Sequence[int], starts: Sequence[int]
    ) -> tuple[Sequence[int], Sequence[int]]:
        """Return each case's checksum of a text field, and the trial that it is from."""
        if field not in self._texts.cells:
            return bytes(len(starts) - 1), ()
        checksums = self._texts.checksums(field)
        if len(checksums) == len(starts) - 1:
            return gather(checksums, order), order
        trials = []
        for start, stop in pairwise(starts):
            by_checksum = {checksums[trial]: trial for trial in order[start:stop]}
            known = [trial for checksum, trial in by_checksum.items() if checksum]
            if len(known) > 1 and field == "input":
                raise self._clash(known[0], known[1], "input")
            trials.append(by_checksum[max(by_checksum)])
        return gather(checksums, trials), trials

    def _table(
        self, groups: list[Group], ids: list[str], tags: Column[Tags], order: Sequence[int], starts: Sequence[int]
    ) -> CaseTable:
        inputs, input_trials = self._checksums("input", order, starts)
        expected, expected_trials = self._checksums("expected", order, starts)
        fingerprints = array("Q", [high << 32 | low for high, low in zip(inputs, expected, strict=True)])
        table = CaseTable(groups, tags, lambda: ids, lambda: fingerprints)
        if input_trials or expected_trials:
            with suppress(EvalstoreError), self._masking.earlier_runs() as runs:
                for run in runs:
                    self._texts.keep_fingerprints(table, {"input": input_trials, "expected": expected_trials}, run)
        return table

    def _move_rare_scores(self) -> None:
        """Keep the scores that can have no column as lines of their trials' reasons."""
        rare = self._numbers.take_rare(len(self))
        if not rare:
            return
        names = count(len({name for scores in rare.values() for name in scores}), "score name")
        remedy = "To compare a score, give it the same name in every case that has it."
        if self._suite.text == "none":
            raise EvalstoreError(
                f"The results have {names} that few cases share, which can only be kept as text.",
                f'{remedy} Or set text = "local" in {CONFIG}.',
            )
        self.notes.append(f"{names} that few cases share are kept in those cases' reasons, not as numbers. {remedy}")
        lines = ["\n".join(f"{name}: {value!r}" for name, value in scores.items()) for scores in rare.values()]
        self._texts.append("reason", dict(zip(rare, lines, strict=True)), self._fields["id"])

    def _histories(self, order: list[int], starts: Sequence[int], reruns: Sequence[bool]) -> Column[History]:
        outcomes = "".join(gather(self._fields["outcome"], order))
        if len(starts) > len(order) and not any(reruns):
            return Column.of(outcomes).map(History)
        is_rerun = bytes(gather(reruns, order))
        pairs = Column.of((outcomes[start:stop], is_rerun.count(0, start, stop)) for start, stop in pairwise(starts))

        def history(pair: tuple[str, int]) -> History:
            marks, scheduled = pair
            return History(marks[:scheduled], marks[scheduled:])

        return pairs.map(history)

    def finish(self) -> FreshRun:
        """Order the trials by variant, type and id, so that the same results always give the same bytes."""
        size, fields = len(self), self._fields
        if not size:
            names = ", ".join(source for _, source in self._sources)
            raise EvalstoreError(f"There are no results in {names}.", "Check that the eval ran any cases.")
        self._move_rare_scores()
        texts = {field: self._texts.column(field, size) for field in TEXT_FIELDS if field in self._texts.cells}
        repeats = len(set(fields["id"])) < size
        ids = self._stored_names(fields["id"], "id")
        if self._project:
            self._masking.remember(fields["id"], ids)
        types = self._stored_column(self._types(repeats=repeats), "type")
        variants = self._stored_column(fields["variant"], "variant")
        reruns = [True] * size if self._rerun else fields["rerun"]

        order = list(range(size))
        keys: list[Sequence[Any]] = [[number or 0 for number in fields["trial"]], reruns] if repeats else []
        for key in (*keys, ids, types, variants):
            order.sort(key=key.__getitem__)
        starts: Sequence[int] = range(size + 1)
        firsts: Sequence[int] = order
        if repeats:
            cases = list(zip(gather(variants, order), gather(ids, order), strict=True))
            starts = [0, *compress(range(1, size), map(ne, cases, cases[1:])), size]
            firsts = gather(order, starts[:-1])

        kinds = groupby(zip(gather(variants, firsts), gather(types, firsts), strict=True))
        groups = [Group(*kind, sum(1 for _ in rows)) for kind, rows in kinds]
        tags = self._tags(Column.of(gather(fields["tags"], firsts)))
        numbers = self._numbers.columns(size)
        number_names = self._stored_names(list(numbers), "score")
        return FreshRun(
            table=self._table(groups, list(gather(ids, firsts)), tags, order, starts),
            histories=self._histories(order, starts, reruns),
            numbers={
                name: array("d", gather(values, order))
                for name, values in zip(number_names, numbers.values(), strict=True)
            },
            texts={field: gather(cells, order) for field, cells in texts.items()},
            source_order=order,
        )
