"""The cases of a named subset, or those chosen by id and type."""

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

_SAMPLED_IDS = 20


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


def has_same_cases(assessment: Assessment) -> bool:
    """Whether the edits since the baseline are all to prose outside `cases`. Without that key, any file may add one."""
    old, cases = assessment.old, assessment.suite.cases
    if not (cases and assessment.files and old and old.evaluated and old.results and old.results.whole):
        return False
    holds_cases = path_matcher(cases)
    return all(how == "edited" and is_prose(path) and not holds_cases(path) for path, how in assessment.files.items())
