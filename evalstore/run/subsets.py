"""The cases of a named subset."""

from __future__ import annotations

import re
from collections import defaultdict
from hashlib import sha256
from math import ceil
from pathlib import Path

from evalstore.baseline.judgement import Judgement
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.policy import matching
from evalstore.model.cases import CaseTable
from evalstore.model.globs import name_matches


def require_subset(suite: Suite, name: str) -> None:
    if name not in suite.subsets:
        raise EvalstoreError(
            f"The suite {suite.name} has no subset {name!r}.",
            f"{suggestion(name, suite.subsets)}Define it under [subsets] in {CONFIG}, as a share (fast = 0.2) "
            'or as globs over ids, types and tags (fast = ["refund-*", "risk=high"]).',
        )


def _sample(table: CaseTable, share: float) -> set[str]:
    """Take that share of each type. Ranking by a hash keeps the choice steady while cases come and go."""
    by_type: dict[str, set[str]] = defaultdict(set)
    for group, start, stop in table.spans():
        by_type[group.type].update(table.ids[start:stop])
    chosen: set[str] = set()
    for ids in by_type.values():
        ranked = sorted(ids, key=lambda case: sha256(case.encode(errors="replace")).digest())
        chosen.update(ranked[: ceil(round(share * len(ids), 9))])
    return chosen


def members(table: CaseTable, suite: Suite, name: str) -> list[int]:
    """Return the rows of a subset, which always holds the critical cases."""
    rule = suite.subsets[name]
    if isinstance(rule, float):
        ids = _sample(table, rule)
    else:
        ids = {case for case in table.ids if name_matches(case, rule)}
        ids.update(table.ids[row] for row in matching(table, rule).where(bool))
        if rule and not ids:
            raise EvalstoreError(f"The subset {name!r} matches no case: {list(rule)}.", f"Correct it in {CONFIG}.")
    ids.update(table.ids[row] for row in matching(table, suite.critical).where(bool))
    if not ids:
        raise EvalstoreError(f"The subset {name!r} is empty, and no case is critical.", f"Correct it in {CONFIG}.")
    return table.rows_of(ids)


def file_with_new_critical_cases(judgement: Judgement, known: CaseTable, root: Path) -> str:
    """Return a changed file that lists the known cases, and names a critical type or tag more often than it did."""
    old = judgement.old.tree if judgement.old else None
    if old is None:
        return ""
    ids = [case.encode() for case in known.ids[:: 1 + len(known) // 20]]
    words = [max(re.split(r"[*?=]", pattern.casefold()), key=len).encode() for pattern in judgement.suite.critical]
    for path, how in judgement.files.items():
        if how == "edited" and (root / path).is_file():
            before, now = (old.read(path) or b"").lower(), (root / path).read_bytes().lower()
            lists_cases = 2 * sum(case.lower() in before for case in ids) > len(ids)
            if lists_cases and any(now.count(word) > before.count(word) for word in words if word):
                return path
    return ""
