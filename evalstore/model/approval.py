"""A person's decision to accept something that the gate holds against a change."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from evalstore.model.history import History
from evalstore.model.trial import FAIL

PLACEHOLDERS = ("why this is acceptable", "why no eval is needed", "why the grader is wrong")
"""What the commands in our own advice have where the reason goes."""
ROUTINE_REASON = "Routine new failures"
"""The reason of an approval of only routine failures, if none is given."""


class Reading(NamedTuple):
    """A value that a person saw and accepted."""

    key: str
    case: str
    """Empty for a statistic of many cases."""
    value: float
    limit: float
    """The worst value that is not clearly worse than this one. For a score that went missing, both are 0."""

    def covers(self, other: Reading) -> bool:
        """Whether another reading is of a move in the same direction, and is within the limit."""
        if self.limit > self.value:
            return other.limit > other.value and other.value <= self.limit
        if self.limit < self.value:
            return other.limit < other.value and other.value >= self.limit
        return other.limit == other.value == self.value


class Parked(NamedTuple):
    """One measure of one case that a parking holds back. An empty variant or measure stands for all of them."""

    case: str
    variant: str = ""
    measure: str = ""

    @property
    def has_verdict(self) -> bool:
        return self.measure in ("", "passed")

    def is_within(self, parked: Collection[Parked]) -> bool:
        wider = (
            Parked(self.case, variant, measure) for variant in ("", self.variant) for measure in ("", self.measure)
        )
        return any(each in parked for each in wider)


class Approval(NamedTuple):
    reason: str
    cases: tuple[str, ...] = ()
    unevaluated: str = ""
    """A version that may stand on its predecessor's results."""
    who: str = ""
    when: str = ""
    path: str = ""
    findings: tuple[str, ...] = ()
    """The keys of findings that are about no case in particular."""
    until: str = ""
    """The last day, as YYYY-MM-DD, on which the cases are parked."""
    version: str = ""
    """The version in which the person saw these cases broken; empty if they were approved unseen."""
    only: tuple[tuple[str, str, str], ...] = ()
    """(case, variant, fate) for the cases that are accepted in some variants only, or in a state short of failing."""
    seen: tuple[Reading, ...] = ()
    """The values down to which findings and scores are accepted. A finding that has none here is not covered."""
    measures: tuple[Parked, ...] = ()
    """What a parking holds back of its cases. A case that has no entry is parked whole."""
    clock: int = 0
    """The runs' logical clock when it was given. Runs from this one on came after it."""

    @property
    def name(self) -> str:
        """Who gave it, without the address."""
        return self.who.partition(" <")[0]

    @property
    def accepted_failures(self) -> set[str]:
        """Its cases, less those that are accepted only in a state short of failing."""
        short_of_failing = {case for case, _, fate in self.only if fate != "failing"}
        return set(self.cases) - short_of_failing

    @property
    def removals(self) -> set[str]:
        """The cases whose removal it accepts."""
        return {case for case, _, fate in self.only if fate == "removed"}

    @property
    def parked(self) -> set[Parked]:
        """All that it parks of its cases; nothing if it has no date."""
        cases = set(self.cases) if self.until else set()
        in_part = {each for each in self.measures if each.case in cases}
        return in_part.union(map(Parked, cases.difference(each.case for each in in_part)))

    def without(self, names: Collection[str]) -> Approval:
        """Return it less some of its cases and findings."""
        cases = tuple(case for case in self.cases if case not in names)
        findings = tuple(key for key in self.findings if key not in names)
        seen = tuple(reading for reading in self.seen if reading.case not in names)
        return self._replace(cases=cases, findings=findings, seen=seen)

    def of_cases_other_than(self, staying: Collection[str]) -> Approval:
        """Return what it says of the cases that have left its suite. The rest is about that suite alone."""
        return self.without({"", *self.findings, *staying})._replace(unevaluated="")


def fate(history: History) -> str:
    """Say what became of a case, in the words of an approval."""
    if FAIL in history.verdicts:
        return "failing"
    if history.errored:
        return "erroring"
    return "passing" if history.answered else "removed"


def coverage(approvals: Sequence[Approval]) -> Callable[[str, str, History], bool]:
    """Return a test of whether a case, in a variant and with a history, is one that somebody has accepted.

    Accepting that a case is removed does not accept that it fails, and one variant does not stand for another.
    """
    limits: dict[str, list[tuple[str, str]]] = {}
    unlimited: set[str] = set()
    for approval in approvals:
        for parked in approval.parked:
            limits.setdefault(parked.case, []).append((parked.variant, "failing" if parked.has_verdict else "passing"))
        named = set() if approval.until else set(approval.cases)
        unlimited.update(named.difference(case for case, _, _ in approval.only))
        for case, variant, seen in approval.only:
            if case in named:
                limits.setdefault(case, []).append((variant, seen))

    def covers(case: str, variant: str, history: History) -> bool:
        if case in unlimited:
            return True
        accepted = {seen for own, seen in limits.get(case, ()) if own in ("", variant)}
        if not accepted:
            return False
        return "failing" in accepted or fate(history) in (*accepted, "passing")

    return covers
