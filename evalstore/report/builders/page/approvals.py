"""The approvals that the page lists, and the cases that are parked."""

from collections.abc import Sequence
from typing import Any

from evalstore.baseline.parkings import day_of
from evalstore.baseline.project import Project
from evalstore.errors import EvalstoreError
from evalstore.history.timeline import Point
from evalstore.store.approvals import PARKED


def approvals(project: Project, points: Sequence[Point], notes: list[str]) -> list[dict[str, Any]]:
    """Return the approvals that came within these points or that park cases, newest first.

    `versions` has the places of the points that hold one.
    """
    earlier: set[str] = set()
    for parent in points[0].parents:
        earlier.update(path for path in parent.store.approval_paths() if not path.endswith(PARKED))
    holders: dict[str, list[int]] = {}
    for place, point in enumerate(points):
        for path in point.store.approval_paths():
            if path not in earlier:
                holders.setdefault(path, []).append(place)
    found = []
    for path, places in reversed(holders.items()):
        try:
            approval = points[places[-1]].store.approval(path)
        except EvalstoreError as error:
            notes.append(f"An approval is left out: {error.cause}")
            continue
        entry = {
            "reason": approval.reason,
            "cases": approval.cases,
            "findings": approval.findings,
            "who": approval.name,
            "when": approval.when[:10],
            "until": approval.until,
            "versions": places,
            "expired": bool(approval.until) and approval.until < day_of(project.work),
        }
        found.append(entry)
    return found
