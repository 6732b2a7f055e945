"""What `prune` removed and kept. The facts are those of `prune --format json`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evalstore.config import DEFAULT, STORE
from evalstore.model.text import count, listed, safe
from evalstore.report.renderers.terminal import table

_COMMIT = 'git commit -m "Prune old eval results"'
_LIST_DELETIONS = f"git diff --cached --name-only --no-renames --diff-filter=D -z -- :/{STORE}"


def prune_lines(suite: Mapping[str, Any], *, dry_run: bool) -> Iterator[str]:
    removed, kept = suite["removed"], suite["kept"]
    removing, keeping = ("Would remove", "Would keep") if dry_run else ("Removed", "Kept")
    total = count(len(kept) + len(removed), "version")
    if suite["name"] != DEFAULT:
        total += f" of suite {suite['name']}"
    if removed:
        files = count(sum(each["files"] for each in removed), "file")
        names = listed((each["version"][:8] for each in removed), len(removed), 6)
        yield f"{removing} {len(removed):,} of {total} ({files}): {names}"
    else:
        yield f"Nothing to remove among {total}."
    if kept:
        yield f"{keeping} {len(kept):,}:"
        reasons = Counter(each["reason"] for each in kept)
        yield from table([["", f"{times:,}", safe(reason)] for reason, times in reasons.items()], right=[1])


def how_to_commit(staged: Iterable[str]) -> list[str]:
    """`staged` has the staged changes, as Git's `--name-status` lists them."""
    if all(line.startswith(f"D\t{STORE}/") for line in staged):
        return ["The deletions are staged. Commit them by themselves:", f"    {_COMMIT}"]
    return [
        "The deletions are staged, beside other changes. To commit them by themselves, at the root:",
        f"    {_LIST_DELETIONS} | {_COMMIT} --pathspec-from-file=- --pathspec-file-nul",
    ]
