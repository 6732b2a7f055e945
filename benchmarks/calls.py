"""Count, in the harness, the model calls that `evalstore run` makes after everyday changes to a 200-case suite.

An ordinary edit flips about 4% of cases each way, and cost at most 302 calls, or 269 under "unusual". Renaming a case
and a type of 25 costs 26, a prompt that ruins everything 260, and a typo that is approved as unevaluated none.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from harness import EVALSTORE, TYPES, new_repository, print_table, run, write_lines

CASES, EARLIER_EDITS = 200, 5
COMMAND = json.dumps([sys.executable, "-S", str(Path(__file__).with_name("calls_suite.py"))])


class Team:
    def __init__(self, folder: Path, seed: int, critical: str) -> None:
        self.folder, self.seed, self.critical = folder, seed, critical

    def configure(self, unreviewed: str) -> None:
        (self.folder / "evalstore.toml").write_text(
            f'watch = ["prompts/**", "evals/**"]\ncases = ["evals/cases.jsonl"]\ncritical = ["{self.critical}"]\n'
            f'unreviewed = "{unreviewed}"\ncommand = {COMMAND}\n'
        )

    def write_cases(self, count: int, renamed: dict[str, str] | None = None) -> None:
        rows = (
            {"id": f"case-{n}", "type": TYPES[n % len(TYPES)], "input": f"Question {self.seed}.{n}?"}
            for n in range(count)
        )
        names = renamed or {}
        path = self.folder / "evals" / "cases.jsonl"
        path.parent.mkdir(exist_ok=True)
        write_lines(path, ({key: names.get(value, value) for key, value in row.items()} for row in rows))

    def edit(self, line: str) -> None:
        with open(self.folder / "prompts" / "system.txt", "a") as prompt:
            print(line, file=prompt)

    def evaluate(self, *options: str) -> bool:
        """Return whether the push would be blocked."""
        done = subprocess.run([EVALSTORE, "run", *options], cwd=self.folder, capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr)
        return done.returncode == 1

    def commit(self) -> None:
        run(self.folder, "git", "add", "--all")
        run(self.folder, "git", "commit", "--allow-empty", "-qm", "change")

    @property
    def calls(self) -> int:
        return (self.folder / ".git" / "calls").stat().st_size


def with_history(folder: Path, seed: int, critical: str) -> Team:
    team = Team(new_repository(folder), seed, critical)
    (folder / ".git" / "calls").touch()
    team.configure("block")
    team.write_cases(CASES)
    team.edit("# The first prompt.")
    team.evaluate()
    team.commit()
    for number in range(EARLIER_EDITS):
        team.edit(f"edit {number}")
        if team.evaluate("--against", "HEAD"):
            run(folder, EVALSTORE, "approve", "--all", "--type=*", "--against", "HEAD", "--reason", "looked at")
        team.commit()
    return team


def _edit_under(unreviewed: str, line: str) -> Callable[[Team], tuple[str, ...] | None]:
    def change(team: Team) -> None:
        team.configure(unreviewed)
        team.commit()
        team.edit(line)

    return change


def _typo(team: Team) -> tuple[str, ...]:
    team.edit("# A typo, mended.")
    run(team.folder, EVALSTORE, "approve", "--unevaluated", "--reason", "only a comment")
    team.commit()
    return "--against", "HEAD~1"


def _variant(team: Team) -> tuple[str, ...]:
    team.edit("a variant")
    return "--against", "HEAD", "--no-rerun", "--label", "variant"


CHANGES: dict[str, Callable[[Team], tuple[str, ...] | None]] = {
    "Add 10 cases": lambda team: team.write_cases(CASES + 10),
    "Rename a case, and a type of 25 cases": lambda team: team.write_cases(
        CASES, {"case-0": "first-case", "visa": "passport"}
    ),
    'An ordinary edit, under "unusual"': _edit_under("unusual", "an ordinary edit"),
    'An ordinary edit, under "block"': _edit_under("block", "an ordinary edit"),
    'A prompt that ruins everything, under "unusual"': _edit_under("unusual", "ruin"),
    'A prompt that ruins everything, under "block"': _edit_under("block", "ruin"),
    "A typo approved with --unevaluated, then CI's run": _typo,
    "Trying one variant": _variant,
}
"""Each makes its change, and may return the options for `run`."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=10)
    parser.add_argument("--critical", default="refund-*", help="The critical types; the default takes 25%% of cases.")
    arguments = parser.parse_args()
    calls, blocked = defaultdict(list), defaultdict(int)
    for seed in range(arguments.suites):
        with tempfile.TemporaryDirectory() as scratch:
            start = with_history(Path(scratch, "start"), seed, arguments.critical)
            for number, (name, change) in enumerate(CHANGES.items()):
                team = Team(shutil.copytree(start.folder, Path(scratch, str(number))), seed, arguments.critical)
                blocked[name] += team.evaluate(*(change(team) or ("--against", "HEAD")))
                calls[name].append(team.calls - start.calls)
    print_table(
        {
            name: {
                "Mean calls": f"{statistics.mean(counts):,.0f}",
                "Most": f"{max(counts):,}",
                "Blocked": f"{blocked[name]} of {len(counts)}",
            }
            for name, counts in calls.items()
        }
    )


if __name__ == "__main__":
    main()
