"""Azure AI Evaluation: `inputs.COLUMN` for the data, and `outputs.EVALUATOR.KEY` for each evaluator's results."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from evalstore.model.trial import ERROR, FAIL
from evalstore.readers import fields, scorers, values
from evalstore.readers.details import Details
from evalstore.readers.reading import FileReading, ReadOptions, Settled
from evalstore.readers.scorers import GradedCase, ScorerGrade
from evalstore.readers.tables import Chunk, Table

_EVALUATED = re.compile(r"outputs\.([^.]+)\.(.+)")
_NOT_A_SCORE = re.compile(r"_(threshold|tokens|passed|higher_is_better)$")
_REMARK = re.compile(r"(^|_)(status|reason|model|sample_input|sample_output)$")
_NO_VERDICT = ("", "unknown", "(Failed)")
_NAMELESS_KEYS = ("output", "result", "label")
"""`output` holds what an evaluator returned, if that was no dict."""
_LOWER_IS_BETTER = re.compile(
    r"violence|sexual|self_harm|hate_unfairness|(protected_material|fictional_characters|artwork|logos_and_brands"
    r"|eci|xpia|indirect_attack|code_vulnerability|ungrounded_attributes)_label"
)


def read(table: Table, options: ReadOptions) -> FileReading:
    owners: dict[str, str] = {}
    score_names: defaultdict[str, set[str]] = defaultdict(set)
    without_result = []
    cases = []
    for number, record in scorers.records(table):
        case = GradedCase(number=number, row=_plain_row(record), grades={}, mappable=_mappable(record))
        case.details = _details(record)
        for evaluator, outputs in _by_evaluator(record).items():
            grades = _grades(evaluator, outputs, owners, decimal_comma=table.decimal_comma)
            case.grades |= grades
            score_names[evaluator].update(grades)
            if not grades:
                without_result.append((case, evaluator))
            if not any(map(values.text, outputs.values())):
                case.grades.setdefault(evaluator, scorers.raised(evaluator))
        if "latency" in case.grades:
            case.row.setdefault("latency", case.grades["latency"].score)
        cases.append(case)
    # An evaluator that raised leaves its columns empty.
    for case, evaluator in without_result:
        case.grades |= dict.fromkeys(score_names[evaluator], scorers.raised(evaluator))
    scorers.fill_in_lost_checks(cases, options)
    return scorers.read(table, cases, _with_metric_as_verdict(options, cases), format="Azure AI Evaluation")


def continues(first: Chunk, settled: Settled) -> bool:
    """Whether a table is what Azure writes when every evaluator raised: the data alone."""
    return all(name.startswith(("inputs.", "outputs.")) or name in ("line_number", "") for name in first.names)


def _plain_row(record: dict[str, Any]) -> dict[str, Any]:
    """Return the data and what the target gave."""
    row = {}
    for column, cell in record.items():
        is_field = column.startswith(("inputs.", "outputs.")) or fields.squash(column) in fields.KNOWN
        if is_field and not _EVALUATED.fullmatch(column):
            row[column] = cell
    return row


def _details(record: dict[str, Any]) -> Details:
    """The evaluators of agents take `query` and `response` as lists of messages. A target's outputs come first."""

    def cell(name: str) -> object:
        return values.structure(record.get(f"outputs.{name}", record.get(f"inputs.{name}")))

    details = Details()
    query, response = cell("query"), cell("response")
    if values.objects(response):
        details.add_conversation(response, given=values.objects(query) or [{"role": "user", "content": query}])
    details.add_named({"messages": values.obj(cell("conversation")).get("messages")})
    details.add_calls(cell("tool_calls") or None)
    details.add_contexts(cell("context"))
    if values.flag(cell("tool_definitions")):
        details.made_calls = bool(details.made_calls)
        details.had_tools()
    return details


def _mappable(record: dict[str, Any]) -> dict[str, Any]:
    lacking = [column for column in record if column.endswith("_result") and values.text(record[column]) in _NO_VERDICT]
    return record | dict.fromkeys(lacking, "error")


def _by_evaluator(record: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for column, cell in record.items():
        match = _EVALUATED.fullmatch(column)
        if match:
            found[match[1]][match[2]] = cell
    return found


def _grades(
    evaluator: str, outputs: dict[str, Any], owners: dict[str, str], *, decimal_comma: bool
) -> dict[str, ScorerGrade]:
    """Return one evaluator's grades of one row. `owners` has the evaluator that first used each score's name."""
    grades: dict[str, ScorerGrade] = {}
    for key, cell in outputs.items():
        if not _may_be_score(key, outputs):
            continue
        name = _score_name(evaluator, key, owners)
        meaning = evaluator if key in _NAMELESS_KEYS else name
        grade = scorers.grade_of(meaning, cell, decimal_comma=decimal_comma)
        if grade.score is not None or grade.verdict:
            grades[name] = grade
        grades |= _nested_grades(f"outputs.{evaluator}.{key}", cell)
    stems = [key.removesuffix("_result") for key, cell in outputs.items() if _is_verdict(key, cell)]
    if stems:
        # The evaluator says itself what passes, so its other outputs are only scores.
        grades = {name: ScorerGrade(score=grade.score) for name, grade in grades.items()}
    for stem in stems:
        name = _score_name(evaluator, stem, owners)
        grades[name] = _own_verdict(evaluator, stem, outputs, grades.get(name, ScorerGrade()).score)
    for name in filter(_LOWER_IS_BETTER.fullmatch, grades):
        grades[name] = replace(grades[name], better="lower")
    error = outputs.get("error") or outputs.get("error_message")
    if isinstance(error, str) and values.message(error):
        return dict.fromkeys([evaluator, *grades], scorers.raised(evaluator, error))
    return grades


def _may_be_score(key: str, outputs: dict[str, Any]) -> bool:
    if key.endswith("_passed"):
        return key.removesuffix("_passed") + "_result" not in outputs
    if _REMARK.search(key) and isinstance(outputs[key], str):
        return False
    return not _NOT_A_SCORE.search(key) and not _is_verdict(key, outputs[key])


def _is_verdict(key: str, cell: object) -> bool:
    """A custom evaluator may keep a number or a text under such a key."""
    if not key.endswith("_result"):
        return False
    return values.text(cell) in _NO_VERDICT or values.or_none(values.verdict, cell) is not None


def _own_verdict(evaluator: str, stem: str, outputs: dict[str, Any], score: float | None) -> ScorerGrade:
    verdict = values.or_none(values.verdict, outputs[f"{stem}_result"])
    reason = values.text(outputs.get(f"{stem}_reason"))
    # A judge's reply that cannot be parsed scores NaN, which the SDK compares with the threshold and fails.
    is_unparsed = verdict == FAIL and score is None and stem in outputs and not values.word(outputs[stem])
    if verdict in (None, ERROR) or is_unparsed:
        return scorers.raised(evaluator, reason)
    return ScorerGrade(score=score, verdict=verdict, reason=reason)


def _score_name(evaluator: str, key: str, owners: dict[str, str]) -> str:
    # One score goes by up to three keys: `relevance`, `relevance_score` and `gpt_relevance`.
    name = re.sub("^gpt_|(_score)+$", "", key)
    if name in values.ENTRY_SCORES:
        name = evaluator
    owner = owners.setdefault(name, evaluator)
    return name if owner == evaluator else f"{evaluator}_{name}"


def _nested_grades(column: str, cell: object) -> dict[str, ScorerGrade]:
    """Return the numbers in an object, such as ROUGE's precision and recall under `rouge_properties`."""
    grades = {}
    for key, score in values.named_numbers(values.structure(cell)).items():
        if not _NOT_A_SCORE.search(key):
            grades[fields.snake(f"{column}.{key}")] = ScorerGrade(score=score)
    return grades


def _with_metric_as_verdict(options: ReadOptions, cases: list[GradedCase]) -> ReadOptions:
    """If the map's `metric` has a verdict of its own, let that decide rather than its score."""
    if "metric" not in options.map or options.pass_at is not None:
        return options
    mapping = dict(options.map)
    ending = f".{mapping.pop('metric')}_result"
    columns: set[str] = set()
    for case in cases:
        columns.update(column for column in case.mappable if column.endswith(ending))
    if not columns:
        return options
    return options._replace(map={"passed": fields.AND.join(sorted(columns))} | mapping)
