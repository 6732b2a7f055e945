"""Measure whether a report names the tool that the broken cases dropped, and no tool where there is no such cause.

python benchmarks/agents.py FILE

FILE has real runs of agents, with tool calls: `retail.versions`, two agents on the same tasks, and `airline_noise`, one
agent several times. Every draw compares two real runs, so their own differences and flips are always there.

The levels of the test in report/builders/differences/shared.py were set on these runs, with other seeds. A dropped tool
is missed when many unbroken cases drop it too. In the 14 pairs of runs as they are, no tool is named. Two of them warn
of a loop, for a case that went from no call to 23.
"""

import argparse
import contextlib
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from evalstore.cli import cli

Rows = list[dict[str, Any]]
BROKEN = 8


def _real_pairs(data: dict[str, Any]) -> Iterator[tuple[str, list[tuple[Rows, Rows]]]]:
    agents = [version["trials"] for version in data["retail"]["versions"].values()]
    yield "two agents, 100 tasks", list(permutations(agents, 2))
    trials = data["airline_noise"]["trials"]
    runs = [[row for row in trials if row["trial"] == number] for number in sorted({row["trial"] for row in trials})]
    yield "one agent run twice, 50 tasks", list(permutations(runs, 2))


def _report(before: Rows, after: Rows) -> dict[str, Any]:
    for name, rows in (("before.jsonl", before), ("after.jsonl", after)):
        Path(name).write_text("".join(json.dumps(row | {"trial": 0}) + "\n" for row in rows))
    result = CliRunner().invoke(cli, ["diff", "before.jsonl", "after.jsonl", "--format", "json"])
    suite: dict[str, Any] = json.loads(result.stdout)["suites"][0]
    return suite


def _named(before: Rows, after: Rows) -> set[str]:
    return {shared["name"] for shared in _report(before, after)["shared"]}


def _tools(row: dict[str, Any]) -> set[str]:
    return {call["name"] for call in row["tool_calls"]}


def _drop_a_tool(before: Rows, after: Rows, chance: random.Random) -> tuple[str, Rows]:
    """Break some cases that passed before, and take from them a tool that both runs called."""
    shared = [_tools(old) & _tools(new) if old["passed"] else set() for old, new in zip(before, after, strict=True)]
    counts = Counter(tool for tools in shared for tool in tools)
    tool = chance.choice(sorted(tool for tool, cases in counts.items() if cases >= BROKEN))
    broken = chance.sample([at for at, tools in enumerate(shared) if tool in tools], BROKEN)
    rows = list(after)
    for at in broken:
        calls = [call for call in rows[at]["tool_calls"] if call["name"] != tool]
        rows[at] = rows[at] | {"passed": False, "tool_calls": calls}
    return tool, rows


def _flip_by_chance(before: Rows, after: Rows, chance: random.Random) -> Rows:
    broken = chance.sample([at for at, row in enumerate(before) if row["passed"]], BROKEN)
    return [row | {"passed": False} if at in broken else row for at, row in enumerate(after)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    data = json.loads(options.file.read_text())
    chance = random.Random(options.seed)
    print("| Runs | Dropped tool named | A tool named after chance flips | As they are: named | As they are: loop |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for title, pairs in _real_pairs(data):
            found = wrong = 0
            for _ in range(options.draws):
                before, after = chance.choice(pairs)
                tool, dropped = _drop_a_tool(before, after, chance)
                found += tool in _named(before, dropped)
                wrong += bool(_named(before, _flip_by_chance(before, after, chance)))
            reports = [_report(before, after) for before, after in pairs]
            named = sum(bool(report["shared"]) for report in reports)
            loops = sum(any("loop" in each["message"] for each in report["findings"]) for report in reports)
            shares = f"{found / options.draws:.1%} | {wrong / options.draws:.1%}"
            print(f"| {title} | {shares} | {named} of {len(pairs)} | {loops} of {len(pairs)} |")


if __name__ == "__main__":
    main()
