"""A harness's result as its reader finds it, and the changes that the user's map makes to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
lazy import pickle

from evalstore.errors import EvalstoreError
from evalstore.model.grades import Opinion
from evalstore.model.spool import Held, Spool
from evalstore.model.trial import COST_FIELDS, ERROR, SKIP, TEXT_FIELDS, Outcome, text_size
from evalstore.readers import fields, values
from evalstore.readers.columns import HARNESS, Columns
from evalstore.readers.details import Details
from evalstore.readers.tables import Table, chunk_of

_TEXTS = ("identity", "detail", *TEXT_FIELDS)
_LONG = 4096
"""A result with more characters than this is worth the time that parking it takes."""


@dataclass(slots=True, kw_only=True, repr=False, eq=False)
class Result(Details):
    """One trial, while it is being read."""

    record: dict[str, Any]
    """What the map's paths start from."""
    row: int
    id: str = ""
    """Empty unless the author named the case. It need not be unique."""
    identity: str = ""
    """What is hashed for an unnamed case, where the input is not all of it."""
    detail: str = ""
    """Tells apart cases that share even their input."""
    outcome: Outcome | None = None
    """None leaves it to the deciding metric."""
    verdicts: dict[str, Outcome] = field(default_factory=dict)
    """By metric, where a metric has one of its own."""
    metadata: dict[str, Any] = field(default_factory=dict)
    type: str = ""
    variant: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    input: str = ""
    expected: str = ""
    output: str = ""
    reason: str = ""
    """If it is empty, the deciding metric's check gives it."""
    score: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    latency: float | None = None
    tokens: float | None = None
    cost: float | None = None
    trial: int | None = None
    rerun: bool = False
    checks: str = ""
    """Set by the map, in place of `check_results`."""
    decided_by: str | None = None
    """The metric, if the outcome was left to one."""
    corrections: Mapping[str, Opinion] | None = None
    """By metric, the verdicts with which a person has overruled the grader. Their cases are not yet named."""
    lacks_score: bool = False
    parked: Held | None = None

    def park(self, spool: Spool) -> None:
        """Move long texts out of memory. From here on, only `unparked` has them."""
        size = len(self.identity) + len(self.detail) + text_size(self)
        for check in self.check_results:
            size += len(check.reason)
        if size < _LONG or self.parked is not None:
            return
        texts = {name: getattr(self, name) for name in _TEXTS if getattr(self, name)}
        self.parked = spool.hold(pickle.dumps(texts | {"check_results": self.check_results}))
        for name in texts:
            setattr(self, name, "")
        self.check_results = []

    def unparked(self) -> Result:
        """Return the result with its texts, for reading only."""
        if self.parked is None:
            return self
        return replace(self, **pickle.loads(bytes(self.parked)))


def total(*parts: object) -> float | None:
    """Add up the parts that are numbers. None if there are none."""
    found = [number for number in map(values.finite, parts) if number is not None]
    return values.finite(sum(found)) if found else None


def repeat_number(value: object) -> int | None:
    if value is None or (type(value) is int and 0 <= value < 2**31):
        return value
    return values.or_none(values.ordinal, value)


def record_at(value: object, place: str, *required: str) -> dict[str, Any]:
    """Return an object that has the required keys. Refuse anything else: leaving it out would make a case vanish."""
    if isinstance(value, dict) and all(map(value.__contains__, required)):
        return value
    wanted = f"an object with {fields.listed(required)}" if required else "an object"
    raise EvalstoreError(
        f"{place}: not {wanted}.", "Record the file as the harness wrote it, or name its format with --from."
    )


def records_in(value: object, place: str, *required: str) -> list[tuple[int, dict[str, Any]]]:
    """Return the objects of a list, numbered from 1."""
    if value is None:
        return []
    # What is no list is refused as a list with one stray item is.
    items = value if isinstance(value, list) else [None]
    return [(row, record_at(item, f"{place} {row}", *required)) for row, item in enumerate(items, 1)]


class ResultMapper:
    """Sets the fields that the map names. `Columns` finds and converts them, as it does for a plain file."""

    def __init__(self, mapping: Mapping[str, str], name: str, unit: str) -> None:
        # An error or a skip overrides whatever verdict was mapped, so they go last.
        order = {"skipped": 1, "error": 2}
        self._place = f"{name}, {unit}"
        self._columns = Columns(Table(name, HARNESS, iter(()), unit=unit), mapping)
        self._fields = sorted(self._columns.roles, key=lambda name: order.get(name, 0))

    def apply(self, results: Sequence[Result]) -> None:
        if not self._fields:
            return
        numbers = [result.row for result in results]
        rows = [_record_and_metadata(result) for result in results]
        self._columns.load(chunk_of(numbers, rows, self._place))
        for name in self._fields:
            for result, value in zip(results, self._columns.converted(name), strict=True):
                _set(result, name, value)
        with_message = "error" if "error" in self._fields else "skipped"
        if with_message in self._fields:
            messages = self._columns.messages(with_message)
            for result, message in zip(results, messages, strict=True):
                result.reason = message or result.reason

    def check(self, may_lack: Collection[str]) -> None:
        self._columns.check_map(may_lack)


def _record_and_metadata(result: Result) -> dict[str, Any]:
    """A bare key of the metadata is a path too, unless the record has a value of that name."""
    row = dict(result.metadata)
    for key, value in result.record.items():
        if value is not None or key not in row:
            row[key] = value
    return row


def _set(result: Result, name: str, value: Any) -> None:
    """Put a mapped value in a field of the result."""
    field, _, key = name.partition(".")
    if name == "passed":
        if result.outcome not in (ERROR, SKIP):
            result.outcome = value or SKIP
    elif name == "error":
        if value:
            result.outcome = ERROR
    elif name == "skipped":
        if value:
            result.outcome = SKIP
    elif name in ("score", *TEXT_FIELDS, *COST_FIELDS):
        setattr(result, name, value)
        if name == "input":
            result.identity = ""
        elif name == "tool_calls":
            result.made_calls = bool(value)
    elif value is None or value == "":
        return
    elif field in ("tags", "scores"):
        added = {key: value} if key else value
        setattr(result, field, getattr(result, field) | added)
    else:
        setattr(result, name, value)
