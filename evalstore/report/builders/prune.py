"""What `prune` removed and kept."""

from typing import Any

from evalstore.maintenance.pruning import PrunePlan


def prune_data(plan: PrunePlan) -> dict[str, Any]:
    return {
        "name": plan.suite.name,
        "removed": [{"version": version, "files": len(paths)} for version, paths in plan.removed.items()],
        "kept": [{"version": version, "reason": reason} for version, reason in plan.kept.items()],
    }
