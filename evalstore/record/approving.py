"""Write approvals."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from evalstore.baseline.judgement import Judgement
from evalstore.baseline.project import Project
from evalstore.config import STORE
from evalstore.errors import EvalstoreError
from evalstore.model.approval import PLACEHOLDERS, Approval, fate
from evalstore.record.masking import masker_for
from evalstore.store import approvals, write


def check_reason(reason: str) -> None:
    if reason.strip().rstrip(".").casefold() in PLACEHOLDERS:
        raise EvalstoreError(
            f"{reason!r} is only a placeholder.", "Put your own reason in its place: reports quote it."
        )
    if not reason.strip():
        raise EvalstoreError("An approval needs a reason.", "Add --reason, and say why this is acceptable.")


def _seen(judgement: Judgement, cases: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """Return the variants and fates in which a finding holds each case against the candidate."""
    seen: dict[str, list[tuple[str, str]]] = {}
    if comparison := judgement.comparison:
        named, several = set(cases), len(comparison.table.variants) > 1
        for row in judgement.open_rows:
            if (case := comparison.table[row]).id in named:
                seen.setdefault(case.id, []).append(
                    (case.variant if several else "", fate(comparison.states[row].after))
                )
    return seen


def _limits(seen: dict[str, list[tuple[str, str]]]) -> tuple[tuple[str, str, str], ...]:
    """A failure in a suite with one variant, which is the usual approval, needs none."""
    return tuple(sorted((case, *each) for case, fates in seen.items() if fates != [("", "failing")] for each in fates))


def approve(
    project: Project,
    judgement: Judgement,
    reason: str,
    cases: Sequence[str] = (),
    *,
    findings: Sequence[str] = (),
    unevaluated: str = "",
    until: str = "",
) -> Approval:
    """Write and stage one approval."""
    check_reason(reason)
    suite, seen = judgement.suite, _seen(judgement, cases)
    reason = masker_for(suite, project).text(reason.strip())
    now = datetime.now(UTC)
    who = project.git.ask("var", "GIT_AUTHOR_IDENT").rpartition(">")[0]
    words = "-".join(re.findall(r"[a-z0-9]+", reason.lower()))[:32].strip("-") or "approval"
    # A name is never reused: a second approval of the same cases must not look like the first, spent one.
    stamp, ending = os.urandom(3).hex(), approvals.PARKED if until else ".toml"
    approval = Approval(
        reason=reason,
        cases=tuple(sorted(set(cases))),
        findings=tuple(sorted(set(findings))),
        unevaluated=unevaluated,
        until=until,
        version=judgement.new.version if seen and seen.keys() == set(cases) and not until else "",
        only=() if until else _limits(seen),
        seen=tuple(sorted({seen for each in judgement.findings if each.key in findings for seen in each.readings()})),
        who=who and who + ">",
        when=now.isoformat(timespec="seconds"),
        path=f"{STORE}/{suite.name}/approvals/{now:%Y-%m-%d}-{words}-{stamp}{ending}",
    )
    write.add(project.git, {approval.path: approvals.dumps(approval, stamp)})
    return approval
