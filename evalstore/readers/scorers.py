"""What the readers of eval platforms share: each case has a grade from each of several scorers.

A *check* is a scorer that passes or fails. A case fails if any check does, and is otherwise an error if any scorer
raised. The cases become rows for the plain reader, which applies the user's map.

- MLflow does not save `pass_if`. So a true/false scorer such as `contains_pii` stays a score until you give `--map
  passed=contains_pii/value==false`. If there is no other check, the file is refused.
- LangSmith and Langfuse. A blank or missing evaluation is an error; `--map passed=` limits that to the scorers that it
  names. Langfuse leaves out an item whose task raised, so it looks removed.
- In Azure's and Langfuse's files, an evaluator that raised on every row leaves no trace. That is an error in a rerun,
  or if no check is left. Otherwise the gate sees its score missing.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.metrics import standard_direction
from evalstore.model.trial import ERROR, FAIL, OUTCOME_NAMES, PASS, SKIP, Outcome, Trial
from evalstore.readers import details, fields, plain, values
from evalstore.readers.details import Details, ScorerResult
from evalstore.readers.reading import Direction, FileReading, ReadOptions, Settled
from evalstore.readers.tables import Table, chunk_of

_MERIT = re.compile(
    r"(^|_)(correct|match|exact|equal|equiv|accura|solved|resolved|succe|valid|ground|faithful|relevan|factual"
    r"|helpful|safe|complian|complete|concise|coheren|consisten|fluen|polite|professional|supported|acceptable|satisf)"
    r"|(^|_)(pass|passed|passes|ok|good|right|em|acc|reward|grade)(_|$)|(^|_)hit(_at|_\d|$)|^(feedback_)?score$"
)
_FAULT = re.compile(
    r"(^|_)(hallucinat|toxic|harmful|malicious|unsafe|leak|violat|jailbr|inject|profan|offensive|bias|refus"
    r"|fail|error|wrong|incorrect|invalid|irrelevan|mismatch|ungrounded|unfaithful|false_|pii(_|$)"
    r"|expos|forbidden|banned|block|missing)"
)
_NEGATION = re.compile(r"^((is|has|does|did|contains)_)?(no|not|non|without|avoids?)_|_free$")
_CONTINUOUS = re.compile(
    r"similar|levenshtein|distance|diff|bleu|rouge|f1|recall|precision|faithful|relevan|mrr|ndcg|coverage"
)
_YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True, kw_only=True)
class ScorerGrade:
    """What one scorer said of one case."""

    score: float | None = None
    verdict: Outcome | None = None
    """None unless the scorer is a check, raised (ERROR), or did not apply (SKIP)."""
    reason: str = ""
    better: Direction | None = None
    is_bare: bool = False
    """The score is a number for which the platform has no threshold, so the user's `pass_at` may be meant for it."""
    may_be_check: bool = False
    """The score is a verdict if this scorer gives nothing but 0 and 1."""


@dataclass(kw_only=True)
class GradedCase:
    number: int
    """Its row in the file."""
    row: dict[str, Any]
    """Its fields for the plain reader, other than those that the grades give."""
    grades: dict[str, ScorerGrade]
    mappable: dict[str, Any] = field(default_factory=dict)
    """Further columns, which are handed on only if the user's map names them."""
    details: Details = field(default_factory=Details)
    """These never reach the plain reader, where checks could change a verdict."""


def records(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row with its number. A JSON row has only its own keys."""
    for chunk in table.chunks:
        if chunk.objects:
            yield from zip(chunk.rows, chunk.objects, strict=True)
        else:
            yield from chunk.records()


def names_fault(name: str) -> bool:
    """Whether a scorer is named after something bad, as `contains_pii` is and `no_pii` is not."""
    words = fields.snake(name)
    if _NEGATION.search(words):
        return bool(_MERIT.search(words))
    return bool(_FAULT.search(words)) or standard_direction(name) == "lower"


def names_merit(name: str) -> bool:
    """Whether a scorer is named after something good. Many names, such as `has_emoji`, say neither."""
    words = fields.snake(name)
    if names_fault(name):
        return False
    if _NEGATION.search(words):
        return bool(_FAULT.search(words))
    return bool(_MERIT.search(words)) or standard_direction(name) == "higher"


def is_continuous(name: str) -> bool:
    """Whether a scorer is known to give values between 0 and 1, even if it has not in this run."""
    return bool(_CONTINUOUS.search(fields.snake(name)))


def check(*, passed: bool, reason: str = "") -> ScorerGrade:
    return ScorerGrade(score=float(passed), verdict=PASS if passed else FAIL, reason=reason, better="higher")


def raised(name: str, message: str = "") -> ScorerGrade:
    return ScorerGrade(verdict=ERROR, reason=f"{name}: {message or 'the scorer gave no result.'}")


def yes_or_no(value: object) -> float | None:
    """Return 1 or 0 for a boolean or a word for one, and None for anything else, numbers too."""
    return _YES_OR_NO.get(values.word(value))


def grade_of(name: str, value: object, reason: str = "", *, decimal_comma: bool = False) -> ScorerGrade:
    """Read a value whose meaning the platform does not define. Only the scorer's name can say that true is good."""
    outcome = values.OUTCOME_WORDS.get(values.bare(values.word(value)))
    if outcome in (PASS, FAIL):
        return check(passed=outcome == PASS, reason=reason)
    if outcome == ERROR:
        return raised(name, reason)
    if outcome == SKIP:
        return ScorerGrade(verdict=SKIP)
    flag = yes_or_no(value)
    if flag is not None and names_merit(name):
        return check(passed=flag == 1, reason=reason)
    if flag is not None:
        return ScorerGrade(score=flag, reason=reason)
    try:
        score = values.number(value, decimal_comma)
    except ValueError:  # A label or a comment.
        score = None
    may_be_check = names_merit(name) and not is_continuous(name)
    return ScorerGrade(score=score, reason=reason, is_bare=score is not None, may_be_check=may_be_check)


def combined(grades: Sequence[ScorerGrade]) -> ScorerGrade:
    """Make one grade of several that share a name: all must pass, and their scores are averaged."""
    verdict = values.all_hold(grade.verdict for grade in grades)
    scores = [grade.score for grade in grades if grade.score is not None]
    mean = None
    if scores and verdict != ERROR:
        mean = sum(scores) / len(scores)
    return ScorerGrade(
        score=mean,
        verdict=verdict,
        reason=_lines(grade.reason for grade in grades if grade.verdict == verdict),
        better=next((grade.better for grade in grades if grade.better), None),
        is_bare=any(grade.is_bare for grade in grades),
        may_be_check=any(grade.may_be_check for grade in grades),
    )


def read(
    table: Table,
    cases: list[GradedCase],
    options: ReadOptions,
    *,
    format: str,
    preset: Mapping[str, str] | None = None,
) -> FileReading:
    """Read the cases that a platform's reader found in `table`."""
    mapping = options.map
    chosen = _chosen_scorers(cases, mapping)
    binary = []
    has_threshold = False
    if not mapping.keys() & {"passed", "metric", "score"}:
        if options.pass_at is None:
            binary = [name for name in _binary_scorers(cases) if _may_be_check(name, options.settled)]
        elif _has_checks(cases):
            has_threshold = _apply_threshold(cases, options.pass_at, table.name)
    rows = [_mapped_columns(case, mapping) | _plain_row(case, chosen, binary) for case in cases]
    preset = dict(preset or {})
    # A script may have added a verdict of its own to the platform's table.
    if not any(fields.key_of("passed", case.row) for case in cases):
        checks = [f"scores.{name}" for name in binary]
        if _has_checks(cases) and "passed" not in mapping:
            checks.append("passed")
            for row, case in zip(rows, cases, strict=True):
                verdict = _checks_verdict(case)
                row["passed"] = OUTCOME_NAMES[verdict] if verdict else None
        if checks:
            preset["passed"] = fields.AND.join(checks)
    # One chunk, so that a scorer counts however late in the file it first appears.
    chunk = chunk_of([case.number for case in cases], rows, f"{table.name}, {table.unit}")
    reading = plain.read(table._replace(chunks=iter([chunk])), options, format=format, preset=preset)
    reading.trials = _with_details(reading.trials, cases, binary, options)
    reading.roles["checks"] = fields.AND.join(sorted({*binary, *names_with(cases, PASS, FAIL)}))
    if has_threshold:
        reading.pass_at = options.pass_at
    for case in cases:
        for name, grade in case.grades.items():
            if grade.better:
                reading.better[name] = grade.better
    return reading


def _with_details(
    trials: Iterable[Trial], cases: list[GradedCase], binary: list[str], options: ReadOptions
) -> Iterator[Trial]:
    """Add what the platform tells of each case, except where the user's map says otherwise."""
    by_row = {case.number: case for case in cases}
    has_tools = details.has_tools((case.details for case in cases), options)
    for trial in trials:
        case = by_row[trial.row]
        checks = case.details.check_results or _checks(case, binary)
        texts: dict[str, Any] = {
            "messages": case.details.messages,
            "tool_calls": case.details.calls_text(trial.outcome, suite_has_tools=has_tools),
            "checks": details.checks_text(checks, trial.reason),
            "contexts": case.details.contexts,
            "model": case.details.model,
        }
        yield trial._replace(**{name: text for name, text in texts.items() if text and name not in options.map})


def _checks(case: GradedCase, binary: list[str]) -> list[ScorerResult]:
    checks = []
    for name, grade in case.grades.items():
        passed = values.has_passed(grade.verdict)
        if name in binary and grade.verdict is None and grade.score is not None:
            passed = grade.score == 1
        if grade.verdict != SKIP:
            checks.append(ScorerResult(name, passed, grade.reason, grade.score))
    return checks


def _chosen_scorers(cases: list[GradedCase], mapping: Mapping[str, str]) -> set[str]:
    """Return the scorers that the user's map makes decide, or else all. Only their errors are the case's."""
    names: set[str] = set()
    for case in cases:
        names.update(case.grades)
    paths = [mapping.get(key, "") for key in ("passed", "metric", "score")]
    return {name for name in names if _is_mentioned(name, paths)} or names


def _is_mentioned(name: str, paths: Iterable[str]) -> bool:
    return any(f"_{fields.snake(name)}_" in f"_{fields.snake(path)}_" for path in paths)


def _binary_scorers(cases: list[GradedCase]) -> list[str]:
    """Return the scorers whose numbers are verdicts."""
    scores: dict[str, set[float]] = {}
    for case in cases:
        for name, grade in case.grades.items():
            if grade.may_be_check and grade.score is not None:
                scores.setdefault(name, set()).add(grade.score)
    return sorted(name for name in scores if values.all_binary(scores[name]))


def _may_be_check(name: str, settled: Settled) -> bool:
    """A scorer that has given other values stays a score, even in a run where it gives only 0 and 1."""
    if settled.scores_only:
        return False
    is_known = "format" in settled.roles and f"scores.{name}" in settled.columns
    return not is_known or name in _earlier_checks(settled)


def _earlier_checks(settled: Settled) -> list[str]:
    return list(filter(None, settled.roles.get("checks", "").split(fields.AND)))


def names_with(cases: list[GradedCase], *verdicts: Outcome) -> set[str]:
    """Return the scorers that gave some case one of these verdicts."""
    names: set[str] = set()
    for case in cases:
        names.update(name for name, grade in case.grades.items() if grade.verdict in verdicts)
    return names


def fill_in_lost_checks(cases: list[GradedCase], options: ReadOptions) -> None:
    """For a platform that writes nothing of a scorer that raised on every row, as on the only row of a rerun.

    In a new version, a check may have been removed on purpose, unless none is left.
    """
    earlier = _earlier_checks(options.settled)
    lost = [name for name in earlier if not any(name in case.grades for case in cases)]
    has_other_verdict = _has_checks(cases) or _binary_scorers(cases) or options.map.keys() & {"passed", "metric"}
    if options.settled.is_same_version or (lost == earlier and not has_other_verdict):
        for case in cases:
            case.grades |= {name: raised(name) for name in lost}


def _apply_threshold(cases: list[GradedCase], pass_at: float, file: str) -> bool:
    """Make a check of the score that `pass_at` is for, which a verdict would override. Return whether there is one."""
    names: set[str] = set()
    for case in cases:
        names.update(name for name, grade in case.grades.items() if grade.is_bare and not names_fault(name))
    candidates = sorted(filter(names_merit, names)) or sorted(names)
    if not candidates:
        return False
    if len(candidates) > 1:
        raise EvalstoreError(
            f"{file}: nothing says which of {fields.listed(candidates)} the threshold is for.",
            "Set `pass_at` under [metrics.NAME] instead, or let one score decide alone with --map metric=NAME.",
        )
    [name] = candidates
    for case in cases:
        grade = case.grades.get(name)
        if grade and grade.score is not None:
            case.grades[name] = replace(grade, verdict=PASS if grade.score >= pass_at else FAIL)
            case.row.setdefault("score", grade.score)
    return True


def _has_checks(cases: list[GradedCase]) -> bool:
    return any(_checks_verdict(case) in (PASS, FAIL) for case in cases)


def _checks_verdict(case: GradedCase) -> Outcome | None:
    return values.all_hold(grade.verdict for grade in case.grades.values() if grade.verdict != ERROR)


def _mapped_columns(case: GradedCase, mapping: Mapping[str, str]) -> dict[str, Any]:
    if not mapping:
        return {}
    return {name: cell for name, cell in case.mappable.items() if _is_mentioned(name, mapping.values())}


def _plain_row(case: GradedCase, chosen: set[str], binary: list[str]) -> dict[str, Any]:
    scores = {}
    failures = []
    errors = []
    for name, grade in case.grades.items():
        if grade.score is not None:
            scores[name] = grade.score
        if name not in chosen:
            continue
        if grade.verdict == ERROR:
            errors.append(grade.reason)
        elif grade.verdict == FAIL or (name in binary and grade.score == 0):
            failures.append(grade.reason or f"{name}: not passed.")
    row = case.row | {"scores": scores}
    reason = _lines([*failures, *errors])
    if reason:
        row["reason"] = reason
    if values.flag(row.get("error")):
        row["scores"] = {}  # Some platforms score a crashed task all the same.
    elif errors and not failures:
        row["error"] = reason
    elif not case.grades and not fields.key_of("passed", row):
        row["error"] = "No scorer gave a result."
    elif not scores and _is_declined(case):
        row["skipped"] = True
    return row


def _is_declined(case: GradedCase) -> bool:
    """Whether every scorer said that it does not apply to the case."""
    return bool(case.grades) and all(grade.verdict == SKIP for grade in case.grades.values())


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, texts)))
