"""Tell a promptfoo result that failed from one whose judge gave no verdict, which promptfoo fails too."""

import re
from typing import Any

from evalstore.readers.values import finite, obj, objects, text

Component = dict[str, Any]
"""The result of one assertion, or of a set of them."""
_OUTAGE = re.compile(
    r"API (call )?error\b|Rate limit exceeded|Could not perform remote grading|Could not extract JSON from"
    r"|Error parsing output: |Model grader produced a malformed response"
)


def reports_outage(reason: str) -> bool:
    """Whether a reason is promptfoo's own wording for a judge that did not answer, or not as asked."""
    return bool(_OUTAGE.match(reason))


def has_outage(component: Component) -> bool:
    """Whether a judge gave no verdict here, or anywhere inside."""
    return is_outage(component) or any(map(has_outage, children(component)))


def spoiled_metrics(grading: Component) -> set[str]:
    """Return the named scores that took a 0 from a judge that gave no verdict."""
    names = set()
    for component in filter(has_outage, children(grading)):
        names.add(text(settings(component).get("metric")))
        names |= spoiled_metrics(component)
    return names


def settings(component: Component) -> dict[str, Any]:
    """Return the assertion or the set of them as it was configured."""
    of_set = "metadata" in component and obj(obj(component["metadata"]).get("assertionSet"))
    return of_set or obj(component.get("assertion"))


def best_case(grading: Component, threshold: object) -> tuple[bool, float]:
    """Return the verdict and the score had every missing judge given full marks, by promptfoo's arithmetic."""
    if is_outage(grading) and not children(grading):
        return True, 1
    if not has_outage(grading):
        return grading.get("pass") is True, finite(grading.get("score")) or 0
    all_pass = True
    points = weights = 0.0
    for component in children(grading):
        own = settings(component)
        passed, score = best_case(component, own.get("threshold"))
        weight = finite(own.get("weight"))
        if weight is None:
            weight = 1
        all_pass = all_pass and passed
        points += weight * score
        weights += weight
    mean = points / weights if weights else 0
    least = finite(threshold)
    if least is None:
        return all_pass, mean
    return mean >= least, mean


def is_outage(component: Component) -> bool:
    if "metadata" in component and obj(component["metadata"]).get("graderError"):
        return True
    # Early releases have no such tag.
    return component.get("pass") is False and reports_outage(text(component.get("reason")))


def children(component: Component) -> list[Component]:
    return outermost(objects(component.get("componentResults")))


def outermost(listed: list[Component]) -> list[Component]:
    """Leave out the members of sets, which promptfoo lists once more, right after each set."""
    if len(listed) < 2 or not any("componentResults" in each for each in listed):
        return listed
    found = []
    index = 0
    while index < len(listed):
        found.append(listed[index])
        members = objects(listed[index].get("componentResults"))
        index += 1
        following = listed[index : index + len(members)]
        if list(map(_gist, following)) == list(map(_gist, members)):
            index += len(members)
    return found


def _gist(component: Component) -> tuple[object, ...]:
    return component.get("pass"), component.get("score"), component.get("reason")
