"""The stored trials that EVALSTORE_OUTPUTS hands to a command, which grades them instead of calling the model.

`Recorder.select` returns each case as often as it has stored trials, whatever `repeat` is. If variants have different
numbers, that is the highest. For a variant with none left, `stored` returns a copy of another trial with
`surplus=True`, so that the model is not called. Its grade is dropped. Skip it to save a call of your judge.
"""

import dataclasses
import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from evalstore.errors import EvalstoreError

CaseKey = tuple[str, str]
"""An id and a variant, as the store spells them."""
Spelling = Callable[[Sequence[str]], list[str]]
"""Returns names as the store spells them."""


@dataclasses.dataclass(frozen=True, kw_only=True, slots=True)
class StoredTrial:
    """An earlier answer of the model, without its verdict. What was not stored is None."""

    id: str
    output: str
    """An output that was logged as an object is JSON text here."""
    variant: str = ""
    input: str = ""
    expected: str = ""
    messages: list[Any] | None = None
    tool_calls: list[Any] | None = None
    contexts: list[Any] | None = None
    model: str | None = None
    latency: float | None = None
    tokens: float | None = None
    cost: float | None = None
    surplus: bool = False
    """The case had no trial left, so this is a copy of another. Its grade is not recorded."""


def _open_unnoticed(path: str, flags: int) -> int:
    try:
        return os.open(path, flags | getattr(os, "O_NOATIME", 0))
    except PermissionError:  # Only the file's owner may.
        return os.open(path, flags)


def mark_as_used() -> None:
    """Give the file an access time, by which `run` tells a command that grades from one that calls the model.

    Merely choosing the cases by it does not, since the user's code may yet ignore their outputs.
    """
    with suppress(KeyError, OSError), open(os.environ["EVALSTORE_OUTPUTS"], "rb", buffering=0) as file:
        file.read(1)


def stored_trials() -> list[StoredTrial] | None:
    """Return the trials in EVALSTORE_OUTPUTS, or None if it is not set."""
    path = os.environ.get("EVALSTORE_OUTPUTS")
    if not path:
        return None
    try:
        with open(path, "rb", opener=_open_unnoticed) as file:
            return msgspec.json.Decoder(StoredTrial).decode_lines(file.read())
    except (OSError, ValueError) as error:
        raise EvalstoreError(
            f"EVALSTORE_OUTPUTS names {path}, which could not be read: {error}.",
            "It must name a JSON Lines file whose rows have an `id` and an `output`, both as text.",
        ) from None


def times_handed(trials: Iterable[StoredTrial]) -> Counter[str]:
    """Return, for each id, the number of trials of the variant that has most."""
    times: Counter[str] = Counter()
    for (case, _), count in Counter((trial.id, trial.variant) for trial in trials).items():
        times[case] = max(times[case], count)
    return times


def by_case(trials: Sequence[StoredTrial], spelled: Spelling) -> dict[CaseKey, list[StoredTrial]]:
    ids = spelled([trial.id for trial in trials])
    variants = spelled([trial.variant for trial in trials])
    found = defaultdict(list)
    for trial, case, variant in zip(trials, ids, variants, strict=True):
        found[case, variant].append(trial)
    return dict(found)


class Handout:
    """Gives each stored trial out once. The caller holds a lock.

    A loop that asks for more gets surplus copies, since it would take None as the sign to call the model.
    """

    def __init__(self, trials: Sequence[StoredTrial], spelled: Spelling) -> None:
        cases = by_case(trials, spelled)
        self._waiting = {key: deque(own) for key, own in cases.items()}
        self._ungraded = {key: Counter(trial.output for trial in own) for key, own in cases.items()}
        self._examples = {case: own[-1] for (case, _), own in cases.items()}
        self._any_example = trials[0] if trials else StoredTrial(id="", output="")
        self._with_surplus: set[str] = set()

    def take(self, key: CaseKey) -> StoredTrial:
        if self._waiting.get(key):
            return self._waiting[key].popleft()
        case, variant = key
        self._with_surplus.add(case)
        # A real output, because the user's grader may not bear an empty one.
        example = self._examples.get(case, self._any_example)
        return dataclasses.replace(example, id=case, variant=variant, surplus=True)

    def accept(self, key: CaseKey, output: str) -> bool:
        """Note that an output was graded. Return False if it was a surplus copy."""
        ungraded = self._ungraded.get(key, Counter())
        if ungraded[output]:
            ungraded[output] -= 1
            return True
        case, _ = key
        return case not in self._with_surplus
