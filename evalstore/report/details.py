"""One changed case with its text, and cases that failed alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from evalstore.errors import DamageError
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.model.cases import Case
from evalstore.model.text import clip
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, TEXT_FIELDS, Trial
from evalstore.report.words import case_name

SAME_OUTPUT = "The same output got another verdict: the grader changed, not the model."


class Detail(NamedTuple):
    """One changed case with its text. `old` and `new` are the trials that best show the change."""

    case: Case
    name: str
    state: CaseState
    input: str = ""
    expected: str = ""
    old: str = ""
    new: str = ""
    reason: str = ""
    old_id: str = ""
    """If the case was renamed."""
    same_output: bool = False
    """The very same output got a pass and a failure, so the grader changed its mind and not the model."""

    @property
    def kind(self) -> str:
        return f"{self.case.type}, critical" if self.state.critical else self.case.type

    @property
    def texts(self) -> dict[str, str]:
        """By the labels that reports give them."""
        return {
            "input": self.input,
            "expected": self.expected,
            "before": self.old,
            "now": self.new,
            "reason": self.reason,
        }

    @property
    def shared(self) -> int:
        """The characters with which two different outputs begin alike."""
        return sum(takewhile(bool, map(eq, self.old, self.new))) if self.old != self.new else 0

    def brief_lines(self, width: int, *, everything: bool = False) -> Iterator[str]:
        """Yield a safe line for each text. Two long answers that begin alike are shown from where they part."""
        room, shared = width - 14, self.shared
        start = shared - room // 4 if shared > room // 2 and max(len(self.old), len(self.new)) > room else 0
        for label, text in self.texts.items():
            if text and (everything or label != "expected" or not self.reason):
                yield f"    {label:<9} {clip(text, room, start if label in ('before', 'now') else 0)}"


class Entry(NamedTuple):
    """A case to show in full, and the others that need only be named beside it."""

    row: int
    alike: Sequence[int] = ()
    shared: Literal["", "output", "reason"] = ""


def _example(trials: list[Trial], *outcomes: str) -> Trial | None:
    return next((trial for outcome in (*outcomes, SCORED) for trial in trials if trial.outcome == outcome), None)


def grader_changed(before: list[Trial], after: list[Trial]) -> bool:
    """Whether the model's output is one and the same throughout, and still got both verdicts."""
    graded = [trial for trial in before + after if trial.outcome in (PASS, FAIL)]
    outputs = {trial.output for trial in graded}
    return len(outputs) == 1 and "" not in outputs and len({trial.outcome for trial in graded}) == 2


def bare_detail(comparison: Comparison, row: int) -> Detail:
    """Return a case without its text."""
    case, state = comparison.table[row], comparison.states[row]
    old_id = comparison.old_id(row) if state.renamed else ""
    return Detail(case=case, name=case_name(case, comparison.table.variants), state=state, old_id=old_id)


def detail(comparison: Comparison, row: int) -> Detail:
    bare = bare_detail(comparison, row)
    try:
        before, after = comparison.trials(row, TEXT_FIELDS)
    except DamageError:
        return bare._replace(reason="(the stored text is damaged: run `evalstore verify`)")
    if bare.state.before.passes:
        old, new = _example(before, PASS, ERROR, FAIL), _example(after, FAIL, ERROR, PASS)
    else:
        old, new = _example(before, FAIL, ERROR, PASS), _example(after, PASS, FAIL, ERROR)
    trials = after + before
    return bare._replace(
        input=next((trial.input for trial in trials if trial.input), ""),
        expected=next((trial.expected for trial in trials if trial.expected), ""),
        old=old.output if old else "",
        new=new.output if new else "",
        reason=new.reason if new and new.reason != new.output else "",
        same_output=not bare.state.edited and grader_changed(before, after),
    )


def folded(details: dict[int, Detail]) -> list[Entry]:
    """Make one entry of the cases with the same new output, or else the same reason. The order is kept."""
    outputs = Counter(case.new for case in details.values())
    groups: dict[tuple[Literal["", "output", "reason"], object, bool], list[int]] = {}
    for row, case in details.items():
        if case.new and outputs[case.new] > 1:
            groups.setdefault(("output", case.new, case.state.approved), []).append(row)
        else:
            groups.setdefault(("reason", case.reason or row, case.state.approved), []).append(row)
    return [Entry(rows[0], rows[1:], shared if rows[1:] else "") for (shared, _, _), rows in groups.items()]
