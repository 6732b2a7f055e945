"""Turn trials into the columns of a run: masked, in canonical order, and checked for clashes."""

from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, compress, groupby, pairwise
from typing import Any, NamedTuple

from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column, differing, gather
from evalstore.model.fresh import FreshRun
from evalstore.model.globs import name_matches
from evalstore.model.history import History
from evalstore.model.spool import Held, batches
from evalstore.model.text import count, listed
from evalstore.model.trial import COUNTS, TEXT_FIELDS, Tags, Trial, text_size
from evalstore.readers import case_id
from evalstore.record.masking import Masking
from evalstore.record.number_columns import NumberColumns
from evalstore.record.text_columns import LATER_FIELDS, TextColumns
from evalstore.record.unmasked import Answers
lazy from evalstore.baseline.project import Project
lazy from evalstore.git.trees import Tree
lazy from evalstore.model.transcript import counts_of
lazy from evalstore.record.namesakes import told_apart

UNTYPED = "untyped"
_PLAIN_FIELDS = ("id", "outcome", "type", "variant", "tags", "trial", "rerun", "row")
"""A trial's fields that are neither text nor numbers."""


class _Layout(NamedTuple):
    """The order in which a run stores its trials. A trial is known by its position among those that were read."""

    order: list[int]
    starts: Sequence[int]
    """Where in `order` each case begins, and at the end its length."""
    firsts: Sequence[int]
    """Each case's first trial."""

    @property
    def one_trial_each(self) -> bool:
        return len(self.firsts) == len(self.order)


def _sorted_positions(*keys: Sequence[Any]) -> list[int]:
    """Order positions by several columns, the most significant first. A stable sort for each is quicker than tuples."""
    order = list(range(len(keys[0])))
    for key in reversed(keys):
        order.sort(key=key.__getitem__)
    return order


def _groups(variants: Sequence[str], types: Sequence[str]) -> list[Group]:
    """Given each case's variant and type in stored order, return the stretches in which both stay the same."""
    groups = []
    for (variant, type_name), cases in groupby(zip(variants, types, strict=True)):
        groups.append(Group(variant, type_name, len(list(cases))))
    return groups


def _history_of(trials: tuple[str, int]) -> History:
    """Take a case's outcomes, and how many of them were scheduled."""
    marks, scheduled = trials
    return History(marks[:scheduled], marks[scheduled:])


def _counts(chunk: list[Trial], columns: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[float | None]]:
    """Return the columns of COUNTS."""
    if not any(map(any, (columns["messages"], columns["tool_calls"], columns["counts"]))):
        return dict.fromkeys(COUNTS, ())
    counts = [trial.counts or counts_of(trial) for trial in chunk]
    return {name: [each.get(name) for each in counts] for name in COUNTS}


class Builder:
    """Collects trials from one or more sources, a chunk at a time. `tree` has the files that gave the results.

    With `masks_late`, the run is only for reading: it masks an answer when that is asked for.
    """

    def __init__(
        self,
        suite: Suite,
        *,
        rerun: bool = False,
        project: Project | None = None,
        tree: Tree | None = None,
        masks_late: bool = False,
    ) -> None:
        self.suite = suite
        self._rerun, self._masks_late = rerun, masks_late
        self._project = project
        self._masking = Masking(suite, project, tree)
        self.masker = self._masking.masker
        self.notes: list[str] = []
        self._fields: dict[str, list[Any]] = {name: [] for name in _PLAIN_FIELDS}
        self._texts = TextColumns(self.masker, masks_answers=not masks_late)
        self._numbers = NumberColumns()
        self._source_names: list[str] = []
        self._source_starts: list[int] = []
        self._shared: dict[object, object] = {}

    def __len__(self) -> int:
        return len(self._fields["id"])

    @property
    def ids(self) -> Sequence[str]:
        """Of each trial so far, as its source spells them."""
        return self._fields["id"]

    def add(self, trials: Iterable[Trial], source: str) -> None:
        self._source_names.append(source)
        self._source_starts.append(len(self))
        for chunk in batches(trials, text_size):
            self._add_chunk(chunk)

    def _add_chunk(self, chunk: list[Trial]) -> None:
        transposed = zip(*chunk, strict=True)
        columns: dict[str, Sequence[Any]] = dict(zip(Trial._fields, transposed, strict=True))
        self._texts.add(len(self), columns["id"], columns)
        self._numbers.add(len(self), columns | _counts(chunk, columns))
        # Equal values become one object, which saves memory.
        for name in ("type", "variant", "tags"):
            columns[name] = list(map(self._shared.setdefault, columns[name], columns[name], strict=True))
        for name in _PLAIN_FIELDS:
            self._fields[name] += columns[name]

    def tell_namesakes_apart(self, sources: Collection[str]) -> None:
        """Give different ids to the different cases that have one name in several of these sources."""
        ids, size = self._fields["id"], len(self)
        if len(set(ids)) == size:
            return
        spans = zip(self._source_names, pairwise([*self._source_starts, size]), strict=True)
        files = {name: range(*span) for name, span in spans if name in sources}
        renamed = told_apart(ids, self._texts.checksums("input", size), files)
        shared = dict.fromkeys(repr(ids[trial]) for trial in renamed)
        if shared:
            names = listed(shared, len(shared), 3)
            self.notes.append(f"Different cases in several files share a name, so each got its file's too: {names}.")
        for trial, name in renamed.items():
            ids[trial] = name

    def _place(self, trial: int) -> str:
        """Say where a trial was read, for an error message."""
        source = self._source_names[bisect_right(self._source_starts, trial) - 1]
        row = self._fields["row"][trial]
        return f"{source}, row {row}" if row else source

    def _clash(self, first: int, second: int, what: str) -> EvalstoreError:
        first, second = sorted((first, second))
        return EvalstoreError(
            f"The id {self._fields['id'][first]!r} names two different cases: "
            f"{self._place(first)} and {self._place(second)} differ in {what}.",
            "Give each case an id of its own, or name the column that has one with --map id=COLUMN.",
        )

    def _agreed_types(self) -> list[str]:
        """Give every trial of a case the type that any of them has, and refuse a case that has two."""
        types = self._fields["type"]
        cases = list(zip(self._fields["variant"], self._fields["id"], strict=True))
        type_of = dict(compress(zip(cases, types, strict=True), types))
        agreed = [type_of.get(case, "") for case in cases]
        for trial in differing(types, agreed):
            if types[trial]:
                other = list(zip(cases, types, strict=True)).index((cases[trial], agreed[trial]))
                raise self._clash(trial, other, "type")
        return agreed

    def _type_by_id(self, case: str) -> str:
        """Return the type that the config's [types] gives a case."""
        for glob, name in self.suite.types:
            if name_matches(case, [glob]):
                return name
        return UNTYPED

    def _types(self, *, repeats: bool) -> list[str]:
        types = self._agreed_types() if repeats else self._fields["type"]
        if "" not in types:
            return types
        if not self.suite.types:
            return [name or UNTYPED for name in types]
        type_by_id = cache(self._type_by_id)
        return [name or type_by_id(case) for name, case in zip(types, self._fields["id"], strict=True)]

    def _stored_names(self, names: list[str], what: str) -> list[str]:
        """Return names as the store spells them, and refuse two that it would spell alike."""
        stored = self._masking.names(names)
        if stored == names:
            return stored
        owners: dict[str, str] = {}
        for name, spelling in zip(names, stored, strict=True):
            other = owners.setdefault(spelling, name)
            if other == name:
                continue
            places = ""
            if what == "id":
                places = f" ({self._place(names.index(other))} and {self._place(names.index(name))})"
            raise EvalstoreError(
                f"The {what}s {other!r} and {name!r}{places} would both be stored as {spelling!r}.",
                "Rename one of them.",
            )
        return stored

    def _refuse_telling_ids(self, ids: Sequence[str]) -> None:
        """Beside the masked text, its hash lets anyone try every number or password until the id comes out."""
        telling = []
        for trial, cell in self._texts.inputs_with_finds() if self.suite.text == "all" else ():
            if case_id(cell.original.decode())[:8] in ids[trial] and self.masker.hides_something_short(cell):
                telling.append(trial)
        own = self._fields["id"]
        telling += [trial for trial in differing(own, ids) if self.masker.has_short_secret(own[trial])]
        for trial in telling:
            if not self._masking.is_stored(ids[trial]):
                raise EvalstoreError(
                    f"{self._place(trial)}: the case's id holds a hash, from which a number or a short password that "
                    "is masked in its input or name could be found again.",
                    "Give such cases ids that do not depend on it. If it is no secret, add its file to `watch`, or "
                    f"set mask_personal = false in {CONFIG}.",
                )

    def _stored_column(self, names: list[str], what: str) -> list[str]:
        """Like `_stored_names`, for a column with few different values."""
        distinct = sorted(set(names))
        spellings = dict(zip(distinct, self._stored_names(distinct, what), strict=True))
        return list(map(spellings.__getitem__, names))

    def _stored_tags(self, tags: Column[Tags]) -> Column[Tags]:
        pairs = sorted(set(chain.from_iterable(tags.values)))
        # Masked together with its key, since `api_key=` is what gives some secrets away.
        texts = self._masking.names([f"{key}={value}" for key, value in pairs])
        masked_pairs = {}
        for pair, text in zip(pairs, texts, strict=True):
            key, _, value = text.partition("=")
            masked_pairs[pair] = (key, value)

        def masked(own: Tags) -> Tags:
            return tuple(sorted(masked_pairs[pair] for pair in own))

        return tags.map(masked)

    def _checksums(self, field: str, layout: _Layout) -> tuple[Sequence[int], Sequence[int]]:
        """Return each case's checksum of a text field, and the trial that it is from. 0 stands for no text."""
        if field not in self._texts.cells:
            return bytes(len(layout.firsts)), ()
        checksums = self._texts.checksums(field, len(self))
        order = layout.order
        if layout.one_trial_each:
            return gather(checksums, order), order
        trials = []
        for start, stop in pairwise(layout.starts):
            by_checksum = {checksums[trial]: trial for trial in order[start:stop]}
            with_text = [trial for checksum, trial in by_checksum.items() if checksum]
            if len(with_text) > 1 and field == "input":
                raise self._clash(with_text[0], with_text[1], "input")
            trials.append(by_checksum[max(by_checksum)])
        return gather(checksums, trials), trials

    def _table(self, groups: list[Group], ids: list[str], tags: Column[Tags], layout: _Layout) -> CaseTable:
        inputs, input_trials = self._checksums("input", layout)
        expected, expected_trials = self._checksums("expected", layout)
        fingerprints = array("Q", [high << 32 | low for high, low in zip(inputs, expected, strict=True)])
        table = CaseTable(groups, tags, ids.copy, fingerprints.__copy__)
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
        names = count(len(set(chain.from_iterable(rare.values()))), "score name")
        remedy = "To compare a score, give it the same name in every case that has it."
        if self.suite.text == "none":
            raise EvalstoreError(
                f"The results have {names} that few cases share, which can only be kept as text.",
                f'{remedy} Or set text = "local" in {CONFIG}.',
            )
        self.notes.append(f"{names} that few cases share are kept in those cases' reasons, not as numbers. {remedy}")
        lines = {}
        for trial, scores in rare.items():
            lines[trial] = "\n".join(f"{name}: {value!r}" for name, value in scores.items())
        self._texts.append("reason", lines, self._fields["id"])

    def _histories(self, layout: _Layout, reruns: Sequence[bool]) -> Column[History]:
        outcomes = "".join(gather(self._fields["outcome"], layout.order))
        if layout.one_trial_each and not any(reruns):
            return Column.of(outcomes).map(History)
        is_rerun = bytes(gather(reruns, layout.order))
        cases = [(outcomes[start:stop], is_rerun.count(0, start, stop)) for start, stop in pairwise(layout.starts)]
        return Column.of(cases).map(_history_of)

    def _layout(
        self, variants: list[str], types: list[str], ids: list[str], reruns: Sequence[bool], *, repeats: bool
    ) -> _Layout:
        """Order the trials by variant, type and id; within a case, the scheduled ones first, each kind by number."""
        size = len(self)
        if not repeats:
            order = _sorted_positions(variants, types, ids)
            return _Layout(order=order, starts=range(size + 1), firsts=order)
        trial_numbers = [number or 0 for number in self._fields["trial"]]
        order = _sorted_positions(variants, types, ids, reruns, trial_numbers)
        cases = list(zip(gather(variants, order), gather(ids, order), strict=True))
        previous_cases = [None, *cases]
        starts = differing(cases, previous_cases)
        return _Layout(order=order, starts=[*starts, size], firsts=gather(order, starts))

    def _stored_numbers(self, layout: _Layout) -> dict[str, array[float]]:
        columns = self._numbers.columns(len(self))
        names = self._stored_names(list(columns), "score")
        stored = {}
        for name, values in zip(names, columns.values(), strict=True):
            stored[name] = array("d", gather(values, layout.order))
        return stored

    def finish(self) -> FreshRun:
        """Return the run, in an order that makes the same results always give the same bytes."""
        size, fields = len(self), self._fields
        if not size:
            sources = ", ".join(self._source_names)
            raise EvalstoreError(f"There are no results in {sources}.", "Check that the eval ran any cases.")
        self._move_rare_scores()
        texts: dict[str, list[Held]] = {
            field: self._texts.column(field, size) for field in TEXT_FIELDS if field in self._texts.cells
        }
        repeats = len(set(fields["id"])) < size
        ids = self._stored_names(fields["id"], "id")
        if self._project:
            self._masking.remember(fields["id"], ids)
            self._refuse_telling_ids(ids)
        types = self._stored_column(self._types(repeats=repeats), "type")
        variants = self._stored_column(fields["variant"], "variant")
        reruns = [True] * size if self._rerun else fields["rerun"]

        layout = self._layout(variants, types, ids, reruns, repeats=repeats)
        firsts = layout.firsts
        groups = _groups(gather(variants, firsts), gather(types, firsts))
        tags = self._stored_tags(Column.of(gather(fields["tags"], firsts)))
        table = self._table(groups, list(gather(ids, firsts)), tags, layout)
        histories, numbers = self._histories(layout, reruns), self._stored_numbers(layout)
        unmasked = {field: texts.pop(field) for field in LATER_FIELDS if self._masks_late and field in texts}
        ordered = {field: gather(cells, layout.order) for field, cells in texts.items()}
        late = Answers(unmasked, fields["id"], self.masker, self._texts.numberings) if unmasked else None
        return FreshRun(table, histories, numbers, ordered, layout.order, late)
