"""People's grades: TOML files that hold the graded outputs themselves, so that they outlive the results.

A file has the list `grades`, each with `id`, `passed`, `who`, `when`, `reason`, the trial's text, and the case's
`fingerprint` in hex. `grader_passes` and `grader_fails` list what the grader `grader` says of graded outputs, also of
those in other files. Each entry is the digest of the id, the fingerprint and what the model said and called.

A grader's verdicts on graded outputs are stored once. A later `pass_at` does not change them.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.graded import answer_of
from evalstore.model.grades import Grade, Grades, Verdicts
from evalstore.model.trial import FAIL, PASS, Trial
from evalstore.store.approvals import array_lines, quoted, stamped

_TEXTS = ("reason", "type", "variant", "input", "expected", "output", "messages", "tool_calls", "contexts", "model")
_REMEDY = "Correct it, or delete it and grade again."


def _grade_lines(grade: Grade) -> Iterator[str]:
    trial = grade.trial
    yield "[[grades]]"
    yield f"id = {quoted(trial.id)}"
    yield f"passed = {str(grade.passed).lower()}"
    yield f"who = {quoted(grade.who)}"
    yield f"when = {quoted(grade.when)}"
    for field in _TEXTS:
        if getattr(trial, field):
            yield f"{field} = {quoted(getattr(trial, field))}"
    if trial.tags:
        yield (
            "tags = { "
            + ", ".join(f"{quoted(key)} = {quoted(value)}" for key, value in dict(trial.tags).items())
            + " }"
        )
    yield f'fingerprint = "{grade.fingerprint:016x}"'


def dumps(grades: Sequence[Grade], grader: str, verdicts: Verdicts, stamp: str) -> bytes:
    """Return a file with some grades, and with a grader's verdicts on these outputs or on others."""
    lines = [f"grader = {quoted(grader)}"]
    lines += array_lines("grader_passes", (quoted(key) for key in sorted(verdicts) if verdicts[key]))
    lines += array_lines("grader_fails", (quoted(key) for key in sorted(verdicts) if not verdicts[key]))
    for grade in grades:
        lines += _grade_lines(grade)
    return stamped(lines, stamp)


def _are_texts(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) for value in values)


def _grade(table: Any, place: str) -> Grade:
    if not (isinstance(table, dict) and isinstance(table.get("passed"), bool)):
        raise EvalstoreError(f"{place} needs passed = true or passed = false.", _REMEDY)
    texts = {field: table.get(field, "") for field in ("id", *_TEXTS)}
    who, when, fingerprint = (table.get(key, "") for key in ("who", "when", "fingerprint"))
    tags = table.get("tags", {})
    if not (isinstance(tags, dict) and _are_texts([*texts.values(), *tags.values(), who, when, fingerprint])):
        raise EvalstoreError(f"{place} has a value that is not text in quotes.", _REMEDY)
    trial = Trial(outcome=PASS if table["passed"] else FAIL, tags=tuple(sorted(tags.items())), **texts)
    if not (trial.id and answer_of(trial) and re.fullmatch("[0-9a-f]{16}", fingerprint)):
        raise EvalstoreError(f"{place} needs the case's id, its output and its fingerprint.", _REMEDY)
    return Grade.of(trial, int(fingerprint, 16), who, when)


def parse(files: Iterable[tuple[str, bytes]]) -> Grades:
    """Read files, given by path and content.

    Of a grader's verdicts on one output, one that a person overruled stands, or else that in the first file.
    """
    grades: list[Grade] = []
    by_grader: dict[str, dict[str, bool]] = defaultdict(dict)
    for path, data in files:
        try:
            table = tomllib.loads(data.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise EvalstoreError(f"{path} is not valid TOML: {error}.", _REMEDY) from None
        entries, passes, fails = lists = [table.get(key, []) for key in ("grades", "grader_passes", "grader_fails")]
        if not (all(isinstance(each, list) for each in lists) and any(lists) and _are_texts([*passes, *fails])):
            raise EvalstoreError(f"{path} is not a file of grades.", _REMEDY)
        own = [_grade(entry, f"{path}, grade {number},") for number, entry in enumerate(entries, 1)]
        grades += own
        overruled = {(grade.key, not grade.passed) for grade in own}
        verdicts = by_grader[str(table.get("grader", ""))]
        for keys, verdict in ((passes, True), (fails, False)):
            for key in keys:
                if key not in verdicts or (key, verdict) in overruled:
                    verdicts[key] = verdict
    return Grades(grades, dict(by_grader))
