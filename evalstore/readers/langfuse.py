"""The `item_results` of a Langfuse experiment: each item with a list of its evaluations."""

from collections import defaultdict
from typing import Any

from evalstore.model.trial import SKIP
from evalstore.readers import fields, scorers, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.scorers import GradedCase, ScorerGrade
from evalstore.readers.tables import Table


def read(table: Table, options: ReadOptions) -> FileReading:
    cases = [_case(number, result) for number, result in scorers.records(table)]
    names: dict[str, None] = {}
    for case in cases:
        names |= dict.fromkeys(case.grades)
    # The SDK leaves out the evaluation of an evaluator that raised.
    for case in cases:
        for name in names:
            case.grades.setdefault(name, scorers.raised(name))
    scorers.fill_in_lost_checks(cases, options)
    reading = scorers.read(table, cases, options, format="Langfuse")
    reading.may_omit()  # It leaves out an item whose task raised.
    return reading


def _case(number: int, result: dict[str, Any]) -> GradedCase:
    by_name: defaultdict[str, list[ScorerGrade]] = defaultdict(list)
    comments = []
    for evaluation in values.objects(values.structure(result.get("evaluations"))):
        name = fields.snake(values.text(evaluation.get("name")))
        comment = values.text(evaluation.get("comment"))
        if evaluation.get("value") is None:
            by_name[name].append(ScorerGrade(verdict=SKIP))
        else:
            by_name[name].append(scorers.grade_of(name, evaluation["value"], comment))
        if comment:
            comments.append(comment)
    grades = {name: scorers.combined(found) for name, found in by_name.items()}
    row = {key: cell for key, cell in result.items() if key != "evaluations"}
    row["reason"] = "\n".join(comments)
    return GradedCase(number=number, row=row, grades=grades, mappable=result)
