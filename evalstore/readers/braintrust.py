"""Braintrust: the results that `Eval` returns, or an experiment's events, which are a tree of spans for each case."""

from collections import defaultdict
from typing import Any

from evalstore.model.trial import SKIP
from evalstore.readers import scorers, table_files, values
from evalstore.readers.details import Details
from evalstore.readers.harness_results import total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.scorers import GradedCase, ScorerGrade
from evalstore.readers.tables import Table
from evalstore.readers.values import obj, text

Span = dict[str, Any]
_NOT_FIELDS = ("scores", "exc_info", "origin", "classifications")


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    """Read what `Eval` returns. Only the summary tells the JavaScript SDK's results from home-made ones."""
    return read(table_files.from_document(document, name, options.map.get("rows", "results")), options)


def read(table: Table, options: ReadOptions) -> FileReading:
    cases = []
    trees: defaultdict[str, list[Span]] = defaultdict(list)
    for number, record in scorers.records(table):
        if "root_span_id" in record:
            span = {key: values.structure(cell) for key, cell in record.items()}
            trees[text(record["root_span_id"])].append(span)
        else:
            cases.append(_case_of_result(number, record))
    starts = []
    for number, (root_id, spans) in enumerate(trees.items(), 1):
        root = _root(root_id, spans)
        cases.append(_case_of_spans(number, root, spans))
        starts.append(values.moment(obj(root.get("metrics")).get("start")))
    if trees:
        table = table._replace(unit="case")
    reading = scorers.read(table, cases, options, format="Braintrust")
    reading.began = min(filter(None, starts), default=None)
    return reading


def _case_of_result(number: int, result: dict[str, Any]) -> GradedCase:
    row = {key: cell for key, cell in result.items() if key not in _NOT_FIELDS}
    # JavaScript writes an exception as {}.
    if result.get("error") == {}:
        row["error"] = True
    grades = {}
    for name, score in obj(values.structure(result.get("scores"))).items():
        grades[name] = _grade(name, score)
    return GradedCase(number=number, row=row, grades=grades | _raised(result), mappable=result)


def _case_of_spans(number: int, root: Span, spans: list[Span]) -> GradedCase:
    """A span's `id` is new in each run, so the input names the case."""
    logged: defaultdict[str, list[ScorerGrade]] = defaultdict(list)
    errors = {}
    tokens = []
    for span in spans:
        for name, score in obj(span.get("scores")).items():
            logged[name].append(_grade(name, score))
        attributes = obj(span.get("span_attributes"))
        if attributes.get("type") == "score" and values.flag(span.get("error")):
            scorer = text(attributes.get("name"))
            errors[scorer] = scorers.raised(scorer, _message(span["error"]))
        if attributes.get("purpose") != "scorer":
            tokens.append(obj(span.get("metrics")).get("tokens"))
    grades = {name: scorers.combined(found) for name, found in logged.items()}
    row = {key: root.get(key) for key in ("input", "expected", "output", "error", "metadata", "tags")}
    row |= {"latency": _latency(root), "tokens": total(*tokens)}
    return GradedCase(number=number, row=row, grades=grades | errors | _raised(root), details=_details(spans))


def _details(spans: list[Span]) -> Details:
    """The model's last call has the whole conversation as its input."""
    details = Details()
    own = _of_the_task(spans)
    answers = [span for span in own if _attribute(span, "type") == "llm"]
    if answers:
        last = answers[-1]
        details.model = values.name_if_any(obj(last.get("metadata")).get("model"))
        output = last.get("output")
        details.add_conversation(values.objects(last.get("input")) + (values.objects(output) or [obj(output)]))
    calls = []
    for span in own:
        if _attribute(span, "type") == "tool":
            calls.append(
                {"name": _attribute(span, "name")} | {key: span.get(key) for key in ("input", "output", "error")}
            )
    details.add_calls(calls or None)
    return details


def _of_the_task(spans: list[Span]) -> list[Span]:
    """Return the spans in the order of their start, without those of scorers and what is inside them."""
    own = []
    judging = set()
    for span in sorted(spans, key=lambda span: values.finite(obj(span.get("metrics")).get("start")) or 0):
        parents = span.get("span_parents")
        is_inside_scorer = isinstance(parents, list) and any(text(parent) in judging for parent in parents)
        if is_inside_scorer or _attribute(span, "type") == "score" or _attribute(span, "purpose") == "scorer":
            judging.add(text(span.get("span_id")))
        else:
            own.append(span)
    return own


def _attribute(span: Span, key: str) -> str:
    return text(obj(span.get("span_attributes")).get(key))


def _grade(name: str, value: object) -> ScorerGrade:
    """Braintrust counts a rise of any score as an improvement, and a null as a scorer that does not apply."""
    score = values.finite(values.entry_score(value))
    if score is None:
        return ScorerGrade(verdict=SKIP)
    if scorers.names_fault(name):
        return ScorerGrade(score=score)
    return ScorerGrade(score=score, better="higher", may_be_check=not scorers.is_continuous(name))


def _raised(record: dict[str, Any]) -> dict[str, ScorerGrade]:
    """Return a grade for each scorer that raised. It replaces the 0 that an `error_score_handler` gives."""
    metadata = obj(values.structure(record.get("metadata")))
    errors = obj(metadata.get("scorer_errors"))
    return {name: scorers.raised(name, _message(trace)) for name, trace in errors.items()}


def _message(traceback: object) -> str:
    """Return the exception's message, which Python puts last and JavaScript first."""
    lines = text(traceback).strip().splitlines() or [""]
    return lines[-1] if lines[0].startswith("Traceback") else lines[0]


def _latency(root: Span) -> float | None:
    metrics = obj(root.get("metrics"))
    start = values.finite(metrics.get("start"))
    end = values.finite(metrics.get("end"))
    return end - start if start and end else None


def _root(root_id: str, spans: list[Span]) -> Span:
    for span in spans:
        if not span.get("span_parents") or span.get("span_id") == root_id:
            return span
    return spans[0]
