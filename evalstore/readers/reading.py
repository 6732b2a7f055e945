"""What a reader is told, and what it hands back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.masking.hashing import digest
from evalstore.model.grades import Opinion
from evalstore.model.run import AND, MAPPED, MAY_OMIT
from evalstore.model.trial import FAIL, PASS, Outcome, Trial

Direction = Literal["higher", "lower"]
"""Which way is better for a score."""


class Settled(NamedTuple):
    """How a suite's results were read the last time, so that the next file is read alike."""

    roles: Mapping[str, str] = frozendict()
    """What `FileReading.roles` was then."""
    scores_only: bool = False
    """Nothing passed or failed, so scores that happen to be all 0 or 1 are still scores."""
    columns: Collection[str] = ()
    """The number columns that the results had, such as `score` and `scores.f1`."""
    is_same_version: bool = False
    """The file adds trials to those very results, and so has the same scorers."""
    is_part: bool = False
    """The file is meant to have only some cases, to which some checks may not apply."""

    @property
    def has_headline(self) -> bool:
        return "score" in self.columns


class ReadOptions(NamedTuple):
    format: str | None = None
    map: Mapping[str, str] = frozendict()
    pass_at: float | None = None
    progress: Callable[[int], None] | None = None
    """Called now and then with the number of further bytes consumed."""
    suite: str | None = None
    """Named in advice, where the config has several."""
    settled: Settled = Settled()
    is_for_recording: bool = True
    """Otherwise advice cannot end in a `record` command."""
    looks_for_outages: bool = True
    """In a row's reason, status and output, besides its `error`."""

    def may_lack(self, *, only_errors: bool) -> set[str]:
        """Return the entries of the map that need no column in this file, since the last one showed them to be no slip.

        Rows that worked need not say that they had no error, and those that crashed need not say anything else.
        """
        proven = {field for field, path in self.map.items() if self.settled.roles.get(MAPPED + field) == path}
        if only_errors:
            return proven - {"id"}
        has_optional_checks = self.settled.is_part and AND in self.map.get("passed", "")
        return proven & {"error", "skipped", "passed"} if has_optional_checks else proven & {"error", "skipped"}


class MapEntry(NamedTuple):
    """An entry that the map could be given."""

    field: str
    path: str
    effect: str = ""
    """What it would give, such as "true in 2 of 15"."""


class UnclearError(EvalstoreError):
    """A refusal that options for reading may lift, and so one whose remedy speaks of them."""

    def __init__(self, cause: str, remedy: str, *, field: str = "", choices: Sequence[MapEntry] = ()) -> None:
        super().__init__(cause, remedy)
        self.field = field
        """The field of the map that is in question. Empty if only the file, or a slip in the map, can be mended."""
        self.choices = choices


class FileReading:
    """One file's trials. They may be lazy: consume them once, and before looking at what follows them."""

    def __init__(self, name: str, format: str) -> None:
        self.name = name
        self.format = format
        self.trials: Iterable[Trial] = ()
        self.notes: list[str] = []
        """What was chosen or ignored, and how to choose otherwise."""
        self.partial = False
        """The run was cut short, so a missing case was not run rather than removed."""
        self.pass_at: float | None = None
        """Set only if verdicts came from comparing scores with it."""
        self.began: float | None = None
        """When the run began, in seconds since the epoch, if the file says so with no doubt about the time zone."""
        self.better: dict[str, Direction] = {}
        """The direction of each named score for which the file gives one."""
        self.roles: dict[str, str] = {}
        """The options and the columns that it was read by. model/run.py lists the keys."""
        self.corrections: list[Opinion] = []
        """The verdicts among its trials that people have put in the place of the grader's."""

    def cut_short(self, why: str) -> None:
        if not self.partial:
            self.notes.append(f"The results are partial: {why}. Missing cases count as not run.")
        self.partial = True

    def may_omit(self) -> None:
        """Note that the harness leaves out a case that crashed or was not reached, which then looks removed."""
        self.roles[MAY_OMIT] = "true"

    def verdict_by_score(self, score: float, pass_at: float | None, *, lower_is_better: bool = False) -> Outcome:
        """Compare a score with `pass_at`, and note that this was done. Without one, a 0 or a 1 is the verdict."""
        self.pass_at = pass_at
        if lower_is_better:
            return PASS if score <= (pass_at or 0) else FAIL
        threshold = 1 if pass_at is None else pass_at
        return PASS if score >= threshold else FAIL


def case_id(input: str) -> str:
    """Return the id of an unnamed case."""
    return digest(input.encode("utf-8", "replace"), 16)
