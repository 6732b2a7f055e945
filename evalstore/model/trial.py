"""One result of one case: what every reader yields and every run stores."""

from collections.abc import Mapping
from typing import Any, Final, Literal, NamedTuple

Outcome = Literal["1", "0", "e", "s", "n"]
PASS: Final = "1"
FAIL: Final = "0"
ERROR: Final = "e"
SKIP: Final = "s"
SCORED: Final = "n"
"""The case ran and has scores, but nothing says whether it passed."""
OUTCOME_NAMES: Final = {PASS: "pass", FAIL: "fail", ERROR: "error", SKIP: "skip", SCORED: "scored"}

Tags = tuple[tuple[str, str], ...]
"""Sorted (key, value) pairs. A bare tag has an empty value."""

PROSE_FIELDS: Final = ("input", "expected", "output", "reason")
JSON_FIELDS: Final = ("messages", "tool_calls", "checks", "contexts")
"""Lists, as JSON text. model/transcript.py has their shapes."""
AGENT_FIELDS: Final = (*JSON_FIELDS, "model")
TEXT_FIELDS: Final = (*PROSE_FIELDS, *AGENT_FIELDS)
COST_FIELDS: Final = ("latency", "tokens", "cost")
COUNTS: Final = ("tool_calls", "turns")
"""Number columns that are counted in a trial's text."""
USAGE: Final = (*COST_FIELDS, *COUNTS)
"""The number columns that say what a trial took, and not how well it did."""


class Trial(NamedTuple):
    """A tuple, so that a million of them are cheap to make and to turn into columns."""

    id: str
    outcome: Outcome
    type: str = ""
    variant: str = ""
    tags: Tags = ()
    input: str = ""
    expected: str = ""
    output: str = ""
    reason: str = ""
    """The grader's explanation, or the text of an error."""
    score: float | None = None
    """The headline score. Higher is better: the gate acts on it."""
    scores: Mapping[str, float] | None = None
    """Named scores, of any direction."""
    latency: float | None = None
    """Seconds."""
    tokens: float | None = None
    cost: float | None = None
    trial: int | None = None
    """Orders the repeats of a case; without it they keep the order in which they came."""
    rerun: bool = False
    """Caused by an earlier result, rather than scheduled before any was known."""
    row: int = 0
    """The line or record number in the source file, for error messages."""
    messages: str = ""
    tool_calls: str = ""
    checks: str = ""
    contexts: str = ""
    model: str = ""
    counts: Mapping[str, float] | None = None
    """Its COUNTS as they were stored, which outlive its text."""


def text_size(trial: Any) -> int:
    """Return the length of the fields that can be long, in a trial or in something with the same fields."""
    prose = len(trial.input) + len(trial.expected) + len(trial.output) + len(trial.reason)
    return prose + len(trial.messages) + len(trial.tool_calls) + len(trial.checks) + len(trial.contexts)
