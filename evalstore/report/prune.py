"""What `prune` removed and kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from evalstore.config import DEFAULT, STORE
from evalstore.maintenance import pruning
from evalstore.model.text import count, listed, safe
from evalstore.report.renderers.terminal import table

_COMMIT = 'git commit -m "Prune old eval results"'
_LIST_DELETIONS = f"git diff --cached --name-only --no-renames --diff-filter=D -z -- :/{STORE}"


def lines(plan: pruning.PrunePlan, *, dry_run: bool) -> Iterator[str]:
    removed, kept = ("Would remove", "Would keep") if dry_run else ("Removed", "Kept")
    total = count(len(plan.kept) + len(plan.removed), "version")
    if plan.suite.name != DEFAULT:
        total += f" of suite {plan.suite.name}"
    if plan.removed:
        files = count(sum(map(len, plan.removed.values())), "file")
        names = listed((version[:8] for version in plan.removed), len(plan.removed), 6)
        yield f"{removed} {len(plan.removed):,} of {total} ({files}): {names}"
    else:
        yield f"Nothing to remove among {total}."
    if plan.kept:
        yield f"{kept} {len(plan.kept):,}:"
        reasons = Counter(plan.kept.values())
        yield from table([["", f"{times:,}", safe(reason)] for reason, times in reasons.items()], right=[1])


def data(plan: pruning.PrunePlan) -> dict[str, Any]:
    return {
        "name": plan.suite.name,
        "removed": [{"version": version, "files": len(paths)} for version, paths in plan.removed.items()],
        "kept": [{"version": version, "reason": reason} for version, reason in plan.kept.items()],
    }


def how_to_commit(staged: Iterable[str]) -> list[str]:
    """`staged` has the staged changes, as Git's `--name-status` lists them."""
    if all(line.startswith(f"D\t{STORE}/") for line in staged):
        return ["The deletions are staged. Commit them by themselves:", f"    {_COMMIT}"]
    return [
        "The deletions are staged, beside other changes. To commit them by themselves, at the root:",
        f"    {_LIST_DELETIONS} | {_COMMIT} --pathspec-from-file=- --pathspec-file-nul",
    ]
