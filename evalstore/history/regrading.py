"""What a new grader, or a person's new grade, makes of the outputs from before a step. That is no fix and no break."""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.gate.grader_effect import GraderEffect, grader_effect
from evalstore.gate.graders import GraderReview
from evalstore.gate.situation import Situation
from evalstore.model.combine import completed
from evalstore.model.grades import Grades
from evalstore.model.regraded import Regraded


class Regrading(NamedTuple):
    """Cases are rows of the step's comparison."""

    by_grader: GraderEffect | None = None
    """None if the grader is the same."""
    by_people: GraderEffect | None = None
    """None if the step brings no grade."""
    not_regraded: Sequence[int] = ()
    """The cases whose earlier outputs a new grader has not graded."""


def regrading_of(comparison: Comparison, earlier_grades: Grades) -> Regrading:
    """`earlier_grades` are those that the baseline had by itself."""
    found, baseline = Regrading(), comparison.known
    if isinstance(comparison.old, Regraded):
        review = GraderReview(Situation(comparison.suite, comparison), comparison.new)
        found = Regrading(by_grader=review.on_baseline, not_regraded=review.not_regraded)
        baseline = completed(comparison.old.original, comparison.past.landed)
    if comparison.new.grades.not_in(earlier_grades):
        effect = grader_effect(baseline.corrected(earlier_grades), baseline, comparison, only_laxer=False)
        found = found._replace(by_people=effect)
    return found
