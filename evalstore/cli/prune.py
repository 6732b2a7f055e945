from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say, suite_option
from evalstore.config import DEFAULT, STORE
from evalstore.maintenance import pruning
from evalstore.model.text import count, listed, safe
from evalstore.report import json
from evalstore.report.terminal import table

_COMMIT = 'git commit -m "Prune old eval results"'
_ONLY_DELETIONS = f"git diff --cached --name-only --no-renames --diff-filter=D -z -- :/{STORE} | "


def _lines(plan: pruning.Plan, *, dry_run: bool) -> Iterator[str]:
    total = count(len(plan.kept) + len(plan.removed), "version")
    if plan.suite.name != DEFAULT:
        total += f" of suite {plan.suite.name}"
    if plan.removed:
        files = count(sum(map(len, plan.removed.values())), "file")
        names = listed((version[:8] for version in plan.removed), len(plan.removed), 6)
        yield f"{'Would remove' if dry_run else 'Removed'} {len(plan.removed):,} of {total} ({files}): {names}"
    else:
        yield f"Nothing to remove among {total}."
    if reasons := Counter(plan.kept.values()):
        yield f"{'Would keep' if dry_run else 'Kept'} {len(plan.kept):,}:"
        yield from table([["", f"{n:,}", safe(reason)] for reason, n in reasons.items()], right=[1])


def _data(plan: pruning.Plan) -> dict[str, Any]:
    return {
        "name": plan.suite.name,
        "removed": [{"version": version, "files": len(paths)} for version, paths in plan.removed.items()],
        "kept": [{"version": version, "reason": reason} for version, reason in plan.kept.items()],
    }


@click.command(short_help="Drop old versions from the tree; history keeps them.")
@click.option("--keep", required=True, type=click.IntRange(1), metavar="N", help="Keep at least the N newest.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@suite_option
@json_option
def prune(*, keep: int, dry_run: bool, suite: str | None, format: str) -> None:
    """Delete the results of old versions and stage that, for a commit of its own.

    Whatever a verdict or an open branch needs is kept, and so is whatever has not reached the default branch.
    Run `git fetch --prune` first, so that everybody's branches are known.
    """
    project = Project()
    suites = project.suites(suite)
    pruner = pruning.Pruner(project)
    plans = [pruner.plan(each, keep) for each in suites]
    changes = not dry_run and any(plan.removed for plan in plans)
    if changes:
        pruning.remove(project.git, plans)
    if format == "json":
        say([json.dumps({"dry_run": dry_run, "suites": list(map(_data, plans))})])
        return
    say(line for plan in plans for line in _lines(plan, dry_run=dry_run))
    if changes:
        staged = project.git.text("diff-index", "--cached", "--name-status", "--no-renames", "HEAD").splitlines()
        if all(line.startswith(f"D\t{STORE}/") for line in staged):
            say(["The deletions are staged. Commit them by themselves:", f"    {_COMMIT}"])
        else:
            say(["The deletions are staged, beside other changes. To commit them by themselves, at the root:"])
            say([f"    {_ONLY_DELETIONS}{_COMMIT} --pathspec-from-file=- --pathspec-file-nul"])
