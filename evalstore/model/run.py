"""A run: one immutable recording of trials for a version.

A run's header is stored with these fields. `RUN` is a run's id, and `VERSION` a version's digest.

- `version`: the folder's name.
- `kind`: `scheduled`, `rerun`, `drift` for trials on the files of the version `against`, or `regrade` for another
  grader's verdicts on the outputs of the recordings `adds_to`.
- `subset`, `partial`: a scheduled run with neither is whole. `run --case` writes the subset `chosen cases`.
- `replaces`: runs that no longer count; entirely if this run is whole, otherwise for its cases.
- `adds_to`: the recordings that added trials or reruns belong to, each by the digest of its `content`. It is nil in
  format 1.
- `clock`: one more than the suite's highest. Runs are read by clock, then `RUN`.
- `lineage`: the nearest earlier committed versions with results, nearest first.
- `milestones`: distant ancestors, about one for each doubling of age, against which a slide shows. A run has none
  unless it has numbers or repeats, or its suite has a `command`. A reader must allow for the field's absence.
- `follows`: the runs that were newest, and their nearest predecessors. A tree's newest runs are those that none
  follows.
- `backfill`: recorded later for an old commit.
- `sketch`: for each used one of 128 buckets of watched paths, its number and a 4-byte digest. It shows whether a tree
  still has this version's edits.
- `pass_at`, `better`: the threshold behind the verdicts, and the directions that the file gave.
- `reading`: pairs that say how the file was read. `map.FIELD` is an entry of its map, and `map.pass_at` its threshold;
  `given` lists those that came from the command line. `turn.FIELD` counts the changes to such an option, and the
  highest in the store stands. `verdict_turn` counts those to the entries that decide, from the config too. `id`,
  `input`, `variant`, `passed`, `score` and `metric` are the columns that had these roles. `reader` and `format` name
  the reader, and `checks` a platform's scorers that gave verdicts. `may_omit` says that the harness may have left out
  cases without a sign, and `grades_more` that the grader may have read more than is stored. A reader must allow
  for the field's absence.
- `grader`: a digest like `VERSION` of the `graders` files, if the suite names any. In a regrade it says whose verdicts
  those are.
- `accepted_grader`: the paths in which the last accepted grader differs, each with its blob id, or empty for none.
- `source`: for added trials, the result file's time in nanoseconds.
"""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from math import isnan, nan
from typing import Any, Literal, NamedTuple, cast

from evalstore.model.cases import CaseTable
from evalstore.model.column import Column
from evalstore.model.history import History, trial_count
from evalstore.model.trial import COUNTS, ERROR, FAIL, PASS, SKIP, TEXT_FIELDS, USAGE, Outcome, Trial

Kind = Literal["scheduled", "rerun", "drift", "regrade"]
NAMED_SCORE = "scores."
"""The prefix of a named score among a run's number columns."""
AND = " && "
"""Joins the columns that a map gives for one field."""
MAPPED = "map."
"""Ahead of a field, in a run's `reading`, it stands for that entry of the map."""
DECIDING = ("passed", "score", "metric", "pass_at")
"""The entries of a map, with its threshold, that bear on what passes."""
CHOSEN = "chosen cases"
"""The subset under which `run --case` and `run --type` store their trials."""
MAY_OMIT, GRADES_MORE = "may_omit", "grades_more"
VERDICT_TURN = "verdict_turn"
_DECIDERS = ("map.passed", "map.metric", "passed", "checks", "map.score", "score", "metric", "reader")
"""The keys of a `reading` that may name what gave the verdicts. The first that it has does."""


class Header(NamedTuple):
    """Where a run belongs. The top of this file describes each field."""

    version: str = ""
    kind: Kind = "scheduled"
    subset: str = ""
    partial: bool = False
    clock: int = 1
    replaces: tuple[str, ...] = ()
    follows: tuple[str, ...] = ()
    lineage: tuple[str, ...] = ()
    sketch: bytes = b""
    backfill: bool = False
    against: str = ""
    pass_at: float | None = None
    source: int = 0
    adds_to: tuple[str, ...] | None = None
    better: tuple[tuple[str, str], ...] = ()
    milestones: tuple[str, ...] = ()
    reading: tuple[tuple[str, str], ...] = ()
    grader: str = ""
    accepted_grader: tuple[tuple[str, str], ...] = ()

    @property
    def is_own(self) -> bool:
        """Whether its trials are the version's results, rather than evidence that is stored beside them."""
        return self.kind in ("scheduled", "rerun")

    @property
    def whole(self) -> bool:
        """Whether the run set out to cover the suite, so that a case it lacks has been removed."""
        return self.kind == "scheduled" and not self.subset and not self.partial

    @property
    def may_omit(self) -> bool:
        return MAY_OMIT in dict(self.reading)

    @property
    def grades_more(self) -> bool:
        """Whether equal text may not have been all the same to the grader."""
        return GRADES_MORE in dict(self.reading)

    @property
    def verdict_map(self) -> str:
        """The entries of the map that said what gives the verdicts, such as `passed=grounded`."""
        reading = dict(self.reading)
        entries = (f"{field}={reading[MAPPED + field]}" for field in DECIDING if MAPPED + field in reading)
        return ", ".join(entries)

    @property
    def verdict_turn(self) -> int:
        """How often those entries had changed in the suite."""
        turn = dict(self.reading).get(VERDICT_TURN, "")
        return int(turn) if turn.isdecimal() else 0

    @property
    def deciders(self) -> set[str]:
        """What gave its verdicts, in lower case: checks, a score, or else the harness. Nothing, if it does not say."""
        reading = dict(self.reading)
        for key in _DECIDERS:
            if key in reading:
                return {"".join(path.lower().split()).removeprefix(NAMED_SCORE) for path in reading[key].split(AND)}
        return set()


class Extent(NamedTuple):
    """The range of a number column, and whether it holds anything but 0 and 1."""

    low: float
    high: float
    graded: bool


def _mixes_answers_and_gaps(history: History) -> bool:
    """A case with no answer at all is left out of every comparison anyway."""
    return history.answered and (ERROR in history.marks or SKIP in history.marks)


class Run(ABC):
    """Trials are ordered by case row, and within a case as its history lists them."""

    id: str
    header: Header
    extents: Mapping[str, Extent]

    @cached_property
    def content_id(self) -> str:
        """The same for stored runs with the same results, wherever they belong."""
        return str(id(self))

    @property
    @abstractmethod
    def table(self) -> CaseTable: ...

    @property
    @abstractmethod
    def histories(self) -> Column[History]: ...

    @abstractmethod
    def numbers(self, name: str) -> array[float]:
        """Return a column of `extents`, one value per trial, NaN where there is none."""

    @abstractmethod
    def means(self, name: str) -> array[float]:
        """Return the same column averaged over each case's scheduled trials."""

    @abstractmethod
    def text(self, field: str, trial: int) -> str:
        """Return one cell of text; empty if there is none or it is not available here."""

    @abstractmethod
    def committed_text(self, field: str, trials: Sequence[int] | None = None) -> Sequence[bytes]:
        """Return a field's UTF-8 for every trial. A cell is empty unless every clone has it.

        `trials`, in order, are the only ones that need to be read.
        """

    @property
    @abstractmethod
    def text_fields(self) -> Collection[str]:
        """The fields for which it was given any text, whether or not that is available here."""

    @property
    def has_committed_text(self) -> bool:
        """Whether every clone has all the text that it was given."""
        return True

    @property
    def trials_at_once(self) -> int:
        """About how many trials' text can be held at once."""
        return trial_count(self.histories)

    @cached_property
    def starts(self) -> Sequence[int]:
        """The position of each case's first trial."""
        sizes = self.histories.map(lambda history: len(history.marks))
        if len(sizes.values) == 1:
            return range(0, len(sizes) * sizes[0], sizes[0])
        return [0, *accumulate(sizes)]

    def measured(self, name: str) -> array[float]:
        """Return `numbers`, less the score that a harness gave to an error or a skip among a case's repeats."""
        values = self.numbers(name)
        if name in USAGE or not any(map(_mixes_answers_and_gaps, self.histories.distinct())):
            return values
        values = array("d", values)
        for row in self.histories.where(_mixes_answers_and_gaps):
            for at, mark in enumerate(self.histories[row].marks, self.starts[row]):
                if mark in (ERROR, SKIP):
                    values[at] = nan
        return values

    @cached_property
    def _repeats_verdicts(self) -> dict[str, bool]:
        return {}

    @property
    def has_verdicts(self) -> bool:
        return any(history.verdicts for history in self.histories.distinct())

    def repeats_verdicts(self, name: str) -> bool:
        """Whether a number column is 1 in each trial that passed, and 0 in each that failed, where it has a value."""
        if name not in self._repeats_verdicts and name in self.extents:
            marks = "".join(self.histories.map(lambda history: history.marks))
            pairs = set(zip(marks, self.numbers(name), strict=True))
            decided = {(mark, value) for mark, value in pairs if mark in (PASS, FAIL) and not isnan(value)}
            self._repeats_verdicts[name] = bool(decided) and decided <= {(PASS, 1.0), (FAIL, 0.0)}
        return self._repeats_verdicts.get(name, False)

    def trials(self, row: int, fields: Sequence[str] = TEXT_FIELDS, *, numbers: bool = True) -> list[Trial]:
        """Return the trials of one case, with the given text fields."""
        case, history = self.table[row], self.histories[row]
        trials = []
        for offset, outcome in enumerate(history.marks):
            at = self.starts[row] + offset
            texts: dict[str, Any] = {field: self.text(field, at) for field in fields}
            values = self._numbers_of(at) if numbers else {}
            trial = Trial(
                id=case.id,
                outcome=cast(Outcome, outcome),
                type=case.type,
                variant=case.variant,
                tags=case.tags,
                **texts,
                score=values.pop("score", None),
                latency=values.pop("latency", None),
                tokens=values.pop("tokens", None),
                cost=values.pop("cost", None),
                counts={name: values.pop(name) for name in COUNTS if name in values} or None,
                scores={name.removeprefix(NAMED_SCORE): value for name, value in values.items()} or None,
                rerun=offset >= len(history.scheduled),
            )
            trials.append(trial)
        return trials

    def _numbers_of(self, trial: int) -> dict[str, float]:
        found = {}
        for name in self.extents:
            value = self.numbers(name)[trial]
            if not isnan(value):
                found[name] = value
        return found
