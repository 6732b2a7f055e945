"""What `verify` says about a store."""

from collections.abc import Iterator
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.maintenance.verifying import Audit
from evalstore.model.text import count, listed, safe


def damage(audit: Audit) -> EvalstoreError:
    """Return one error with every problem, and each remedy once."""
    causes = [problem.cause for problem in audit.problems]
    remedies = dict.fromkeys(problem.remedy for problem in audit.problems)
    return EvalstoreError("\n".join(causes), "\n".join(remedies))


def data(audit: Audit) -> dict[str, Any]:
    causes = [problem.cause for problem in audit.problems]
    facts = {"ok": not causes, "runs": len(audit.runs), "problems": causes, "leftovers": audit.leftovers}
    if causes:
        facts["error"] = damage(audit).as_data()
    return facts


def sound_lines(audit: Audit) -> Iterator[str]:
    """Describe a store that has no damage."""
    yield f"{count(len(audit.runs), 'run')} checked, all sound."
    if audit.textless:
        yield f"note: The text of {count(len(audit.textless), 'run')} is local or purged, which is not damage."
    if audit.leftovers:
        names = listed(map(safe, audit.leftovers), len(audit.leftovers), 5)
        yield f"note: Left by an interrupted recording, and safe to delete: {names}"
