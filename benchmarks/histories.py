"""Replay projects' own successive eval runs through the gate, each in a real repository.

python benchmarks/histories.py FOLDER

FOLDER has a JSON file for each project, with its `versions`. A version has `rows` in the plain format, and `judged`:
first, harmless, improvement, regression or outage. `unchanged` says that no watched file changed since the version
before. Every version lands, whatever the gate said of it.

Under "unusual":

- The two harmless edits that stand out are a corpus that grew, and a version that lost 3 of 15 passes of a check.
- Before a suite's swings are known, a large one can be called a break. Replaying the noisiest history backwards, and
  from three later starts, 5 of 68 unchanged reruns and 2 of 39 edits were.
- Under `"unusual"`, cases that failed together in two outages pass for swings when an edit then breaks them.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from click.testing import CliRunner

from evalstore.cli import cli

KINDS = {
    "unchanged": "Reruns of unchanged files",
    "harmless": "Harmless or improving edits",
    "regression": "Regressions",
    "outage": "Outages",
}
STANDS_OUT = ("unusual", "score-drop", "type-drop")
"""The findings that --steps prints beside each headline."""


class Step(NamedTuple):
    name: str
    kind: str
    report: dict[str, Any]

    @property
    def blocking_rules(self) -> set[str]:
        return {finding["rule"] for finding in self.report["findings"] if finding["level"] == "block"}


def _evalstore(*arguments: str, rows: str = "") -> str:
    result = CliRunner().invoke(cli, arguments, input=rows)
    if result.exit_code:
        raise SystemExit(result.output)
    return result.stdout


def _git(*arguments: str) -> None:
    identity = ("-c", "user.name=replay", "-c", "user.email=replay@example.com")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def _kind(version: dict[str, Any]) -> str:
    if version.get("unchanged"):
        return "unchanged"
    return "harmless" if version["judged"] == "improvement" else str(version["judged"])


def replay(path: Path, unreviewed: str) -> Iterator[Step]:
    versions = json.loads(path.read_text(encoding="utf-8"))["versions"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _git("init")
        Path("evalstore.toml").write_text(f'watch = ["prompt.txt"]\nunreviewed = "{unreviewed}"\n', encoding="utf-8")
        for number, version in enumerate(versions):
            if not (number and version.get("unchanged")):
                Path("prompt.txt").write_text(f"edit {number}\n", encoding="utf-8")
            _evalstore("record", "-", "--at", "WORK", rows="\n".join(map(json.dumps, version["rows"])))
            if number:
                (report,) = json.loads(_evalstore("diff", "--format", "json"))["suites"]
                yield Step(f"{path.stem} {version['name']}", _kind(version), report)
            _git("add", "--all")
            _git("commit", "--allow-empty", "--message", version["name"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", action="store_true", help="also print each step that is not a pass")
    arguments = parser.parse_args()
    by_kind: dict[str, list[Step]] = defaultdict(list)
    blocked_if_unusual: Counter[str] = Counter()
    for path in sorted(arguments.folder.resolve().glob("*.json")):
        for step in replay(path, "unusual"):
            blocked_if_unusual[step.kind] += bool(step.blocking_rules)
        for step in replay(path, "block"):
            by_kind[step.kind].append(step)
            if arguments.steps and step.report["verdict"] != "pass":
                print(f"{step.name} ({step.kind}): {step.report['verdict']}: {step.report['headline']}")
                for finding in step.report["findings"][1:]:
                    if finding["rule"] in STANDS_OUT:
                        print(f"    {finding['level']}: {finding['message']}")
    print('| Steps | Count | Blocked by default | Blocked under `"unusual"` | Called unusual |')
    print("|---|--:|--:|--:|--:|")
    for kind, title in KINDS.items():
        rules = [step.blocking_rules for step in by_kind[kind]]
        blocked, unusual = sum(map(bool, rules)), sum("unusual" in each for each in rules)
        print(f"| {title} | {len(rules)} | {blocked} | {blocked_if_unusual[kind]} | {unusual} |")


if __name__ == "__main__":
    main()
