"""Time every other command, the readers, the Python API and the pytest plugin, as whole processes.

*Rich* has three trials a case, with scores, tags and inputs. *Agent* rows also have a conversation with tool calls.

- Masking can triple the time of `record`, if every row holds a secret.
- The pytest plugin takes 10,000 empty tests from 4.5 to 6.8 s when it records, and costs nothing when idle.
- When an agent's cases break, reports read up to 300 cases' conversations. That adds about 0.05 s at 200 cases, and 0.2
  at 10,000.
- With 1,000 or 3,000 conversations of 200 KB in JSON Lines, `record`, `Recorder` and `run` peak at 130 to 190 MB.
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import (
    EVALSTORE,
    Job,
    add_version,
    in_turn,
    new_repository,
    print_table,
    push_job,
    results,
    run,
    write_lines,
)

FIXTURES = Path(__file__).parent.parent / "tests" / "data" / "harness"
LOADS = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
LOOP = """import evalstore, json, sys
with evalstore.Recorder() as run:
    for line in open(sys.argv[1], encoding='utf-8'): run.add(**json.loads(line))"""
COPY = "import os, shutil, sys; shutil.copy(sys.argv[1], os.environ['EVALSTORE_OUTPUT'])"
RESET = ("git", "reset", "-q", "--hard")


def with_tool_calls(source: Path) -> Iterator[dict[str, Any]]:
    """Yield a file's rows, each with a conversation in which three tools are called."""
    for row in map(json.loads, source.read_bytes().splitlines()):
        messages = [{"role": "user", "content": row["id"]}]
        for word in row["output"].split()[:3]:
            call = {"id": word, "function": {"name": "search", "arguments": json.dumps({"query": word})}}
            messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": row["output"][:100]}]
        yield row | {"messages": messages}


def writing_jobs(folder: Path, source: Path) -> Iterator[tuple[str, Job]]:
    """These change the repository, so they get a copy, which is reset before each one."""
    copy = Path(shutil.copytree(folder, folder.with_name(folder.name + "-copy")))
    with (copy / "evalstore.toml").open("a") as config:
        config.write(f"command = {json.dumps([sys.executable, '-c', COPY, str(source)])}\n")
    (copy / "prompts" / "system.txt").write_text("a third version")
    run(copy, "git", "commit", "--no-verify", "-qam", "third")
    yield "(json.loads of the same lines)", Job(copy, [sys.executable, "-c", LOADS, source])
    yield "record", Job(copy, [EVALSTORE, "record", "--at", "WORK", source], before=RESET)
    yield "run", Job(copy, [EVALSTORE, "run", "--against", "v2"], codes=[0, 1], before=RESET)
    yield "Recorder", Job(copy, [sys.executable, "-c", LOOP, source], before=RESET)
    agent = write_lines(source.with_name("agent.jsonl"), with_tool_calls(source))
    yield "record, agent", Job(copy, [EVALSTORE, "record", "--at", "WORK", agent], before=RESET)
    yield "Recorder, agent", Job(copy, [sys.executable, "-c", LOOP, agent], before=RESET)
    yield "approve --all", Job(folder, [EVALSTORE, "approve", "--all", "--base=v1", "--reason=x"], before=RESET)


def reading_jobs(folder: Path, source: Path) -> Iterator[tuple[str, Job]]:
    yield "pre-push", push_job(folder)._replace(before=RESET)
    for command in (
        "diff v1 v2",
        "diff v1 v2 --format json",
        "check --base v1 --format markdown",
        "check --base v1 --format junit",
        "status",
        "show",
        "log",
        "blame case-0000001",
        "flaky",
        "power",
        "report -o -",
        "export",
        "verify",
    ):
        yield command, Job(folder, [EVALSTORE, *command.split()], codes=[0, 1])
    yield "production", Job(folder, [EVALSTORE, "production", source])
    for call in ("load()", "diff('v1', 'v2')"):
        yield f"evalstore.{call}", Job(folder, [sys.executable, "-c", f"import evalstore; evalstore.{call}"])


def harness_files(folder: Path, cases: int) -> Iterator[tuple[str, Path]]:
    """Grow real harness files to that many cases, by repeating their first one under new names."""

    def grown(row: Any, name: str) -> Iterator[Any]:
        text = json.dumps(row)
        assert name in text
        return (json.loads(text.replace(name, f"case-{number}")) for number in range(cases))

    for harness, keys in {
        "promptfoo": ("results", "results"),
        "deepeval": ("testCases",),
        "pydantic-evals": ("cases",),
    }.items():
        holder = document = json.loads((FIXTURES / harness / "before.json").read_bytes())
        for key in keys[:-1]:
            holder = holder[key]
        holder[keys[-1]] = list(grown(holder[keys[-1]][0], "book-one-way"))
        (path := folder / f"{harness}.json").write_text(json.dumps(document))
        yield harness, path

    log = json.loads((FIXTURES / "inspect" / "before.json").read_bytes())
    sample = next(each for each in log.pop("samples") if each["id"] == "book-one-way")
    with zipfile.ZipFile(path := folder / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", json.dumps(log))
        for each in grown(sample, "book-one-way"):
            archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
    yield "Inspect .eval", path

    first = json.loads((FIXTURES / "lm-eval" / "before.jsonl").read_bytes().splitlines()[0])
    lines = (first | {"doc": first["doc"] | {"id": f"case-{number}"}} for number in range(cases))
    (path := folder / "samples.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    yield "lm-eval", path

    rows = list(results(cases, 1))
    events = (
        {
            "event_id": n,
            "sample_id": row["id"],
            "type": "match",
            "data": {"correct": row["passed"], "prompt": row["id"], "sampled": row["output"]},
        }
        for n, row in enumerate(rows)
    )
    (path := folder / "events.jsonl").write_text(
        "".join(json.dumps(line) + "\n" for line in [{"spec": {}}, *events, {"final_report": {}}])
    )
    yield "OpenAI Evals", path

    tests = "".join(f'<testcase classname="t" name="{row["id"]}" time="0.1"/>' for row in rows)
    (path := folder / "junit.xml").write_text(f"<testsuite>{tests}</testsuite>")
    yield "JUnit XML", path

    for name, header in {
        "CSV": ("id", "passed", "output"),
        "Ragas": ("user_input", "faithfulness", "response"),
    }.items():
        with (path := folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *((row["id"], int(row["passed"]), row["output"]) for row in rows)])
        yield name, path


def pytest_jobs(folder: Path, cases: int) -> dict[str, Job]:
    (folder / "test_many.py").write_text(
        f"import pytest\n@pytest.mark.parametrize('n', range({cases}))\ndef test(n): pass"
    )
    options = {"pytest -p no:evalstore": ["-p", "no:evalstore"], "pytest": [], "pytest --evalstore": ["--evalstore"]}
    return {name: Job(folder, [sys.executable, "-m", "pytest", "-q", *more]) for name, more in options.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    table: dict[str, dict[str, object]] = {}
    others: dict[str, dict[str, object]] = {}
    for cases, rich in [*((size, False) for size in options.sizes), (options.sizes[-1], True)]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = new_repository(Path(scratch, "repository"))
            _, source = (add_version(folder, version, results(cases, version, rich=rich)) for version in (1, 2))
            jobs = dict([*writing_jobs(folder, source), *reading_jobs(folder, source)])
            for name, timing in in_turn(jobs, options.rounds).items():
                table.setdefault(name, {})[f"{cases:,}" + ", rich" * rich] = timing
            if cases <= 10_000 and not rich:
                files = harness_files(Path(scratch), cases)
                jobs = {
                    name: Job(folder, [EVALSTORE, "record", "--dry-run", "--at", "WORK", path]) for name, path in files
                }
                for name, timing in in_turn(jobs | pytest_jobs(folder, cases), options.rounds).items():
                    others.setdefault(name, {})[f"{cases:,}"] = timing
    print_table(table)
    print_table(others)


if __name__ == "__main__":
    main()
