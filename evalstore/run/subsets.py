"""The cases of a named subset, or those chosen by id and type."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from math import ceil
from pathlib import Path

from evalstore.baseline.assessment import Assessment
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.policy import matching
from evalstore.model.cases import CaseTable
from evalstore.model.globs import is_prose, name_matches, path_matcher
from evalstore.model.snapshot import Snapshot

_SAMPLED_IDS, _SAMPLED_INPUTS = 20, 200
_NAMED_AS_PROMPT = re.compile("prompt|system|instruction|template", re.IGNORECASE)


def require_subset(suite: Suite, name: str) -> None:
    if name not in suite.subsets:
        raise EvalstoreError(
            f"The suite {suite.name} has no subset {name!r}.",
            f"{suggestion(name, suite.subsets)}Define it under [subsets] in {CONFIG}, as a share (fast = 0.2) "
            'or as globs over ids, types and tags (fast = ["refund-*", "risk=high"]).',
        )


def _hash_of(case: str) -> bytes:
    return sha256(case.encode(errors="replace")).digest()


def _sample(table: CaseTable, share: float) -> set[str]:
    """Take that share of each type. Ranking by a hash keeps the choice steady while cases come and go."""
    by_type: dict[str, set[str]] = defaultdict(set)
    for group, start, stop in table.spans():
        by_type[group.type].update(table.ids[start:stop])
    chosen: set[str] = set()
    for ids in by_type.values():
        size = ceil(round(share * len(ids), 9))  # Rounded first, or 0.07 of 100 would be 8.
        chosen.update(sorted(ids, key=_hash_of)[:size])
    return chosen


def _ids_by_type_or_tag(table: CaseTable, patterns: Sequence[str]) -> set[str]:
    return {table.ids[row] for row in matching(table, patterns).where(bool)}


def members(table: CaseTable, suite: Suite, name: str) -> list[int]:
    """Return the rows of a subset, which always holds the critical cases."""
    rule = suite.subsets[name]
    if isinstance(rule, float):
        ids = _sample(table, rule)
    else:
        ids = {case for case in table.ids if name_matches(case, rule)}
        ids |= _ids_by_type_or_tag(table, rule)
        if rule and not ids:
            raise EvalstoreError(f"The subset {name!r} matches no case: {list(rule)}.", f"Correct it in {CONFIG}.")
    ids |= _ids_by_type_or_tag(table, suite.critical)
    if not ids:
        raise EvalstoreError(f"The subset {name!r} is empty, and no case is critical.", f"Correct it in {CONFIG}.")
    return table.rows_of(ids)


def chosen_rows(table: CaseTable, ids: Sequence[str], types: Sequence[str]) -> list[int]:
    of_types = table.column(lambda group: name_matches(group.type, types)).where(bool)
    return sorted({*table.rows_of(ids), *of_types})


def _literals(patterns: Sequence[str]) -> set[bytes]:
    """Return the stretches of `critical` patterns that a file would spell out, such as a tag's key and its value."""
    stretches = re.split(r"[*?=\s]", " ".join(patterns).casefold())
    return {stretch.encode() for stretch in stretches if stretch}


def lists_most_cases(content: bytes, known: CaseTable) -> bool:
    sample = known.ids[:: 1 + len(known) // _SAMPLED_IDS]
    listed = [case for case in sample if case.encode().lower() in content]
    return len(listed) > len(sample) / 2


def file_with_new_critical_cases(assessment: Assessment, known: CaseTable, root: Path) -> str:
    """Return a changed file that lists the known cases, and names a critical type or tag more often than it did."""
    old = assessment.old.tree if assessment.old else None
    if old is None:
        return ""
    words = _literals(assessment.suite.critical)
    for path, how in assessment.files.items():
        if how != "edited" or not (root / path).is_file():
            continue
        before = (old.read(path) or b"").lower()
        now = (root / path).read_bytes().lower()
        if lists_most_cases(before, known) and any(now.count(word) > before.count(word) for word in words):
            return path
    return ""


def _may_hold_cases(path: str, content: bytes, known: Snapshot) -> bool:
    if not _NAMED_AS_PROMPT.search(path) or lists_most_cases(content, known.table):
        return True
    rows = range(0, len(known.table), 1 + len(known.table) // _SAMPLED_INPUTS)
    inputs = {trial.input.strip().lower().encode() for row in rows for trial in known.trials(row, ["input"])[:1]}
    lines = [line.strip() for line in content.splitlines() if b" " in line.strip()]
    if not any(inputs):
        return len(lines) >= len(set(known.table.ids))
    return any(each in content or any(line in each for line in lines) for each in inputs - {b""})


def has_same_cases(assessment: Assessment, known: Snapshot, root: Path) -> bool:
    """Whether the edits since the baseline cannot have added a case: they are all to prompts."""
    old, suite = assessment.old, assessment.suite
    if old is None or not old.evaluated or old.results is None or not old.results.whole or not assessment.files:
        return False
    for path, how in assessment.files.items():
        if how != "edited" or not is_prose(path) or path_matcher(suite.cases)(path) or not (root / path).is_file():
            return False
        if not suite.cases and _may_hold_cases(path, (root / path).read_bytes().lower(), known):
            return False
    return True
