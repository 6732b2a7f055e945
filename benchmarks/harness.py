"""What the benchmarks share: seeded results, scratch repositories, and timing of whole processes."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

EVALSTORE = shutil.which("evalstore", path=Path(sys.executable).parent) or "evalstore"
TYPES = ("booking", "booking", "refund-en", "refund-es", "visa", "baggage", "loyalty", "safety")
CONFIG = 'watch = ["prompts/**"]\ncritical = ["refund-*"]\n'
os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "DO_NOT_TRACK": "1", "DVC_NO_ANALYTICS": "1"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "benchmark", f"GIT_{role}_EMAIL": "benchmark@example.com"}


def _prose(seed: int) -> str:
    """Made-up words with a natural spread of frequencies, so that outputs compress about as real ones do."""
    chance = random.Random(seed)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(3000)]
    return " ".join(chance.choices(words, [1 / rank for rank in range(1, 3001)], k=1_000_000))


def results(cases: int, version: int, text: bool = True, rich: bool = False) -> Iterator[dict[str, Any]]:
    """Yield plain rows: 86% pass, 3% flip in each later version, and outputs have 300 bytes.

    `rich` adds three repeats, scores, latency, tags and inputs, and swaps 1% of the cases in each version.
    """
    fixed, chance = random.Random(0), random.Random(version)
    prose = _prose(version) if text else ""
    for number in range(cases):
        passed = (fixed.random() < 0.86) != (version > 1 and chance.random() < 0.03)
        case = f"case-{number:07}" + (f"-v{version}" if rich and number % 100 == 0 else "")
        for _ in range(3 if rich else 1):
            row = {"id": case, "type": TYPES[number % len(TYPES)], "passed": passed}
            if text:
                at = chance.randrange(len(prose) - 300)
                row["output"] = prose[at : at + 300]
            if rich:
                row |= {"input": f"Question {number}?", "tags": {"language": "en" if number % 3 else "es"}}
                row |= {"score": round(chance.random(), 2), "latency": round(chance.expovariate(1), 3)}
            yield row


def write_lines(path: Path, rows: Iterator[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def run(folder: Path, *command: object) -> str:
    return subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True, text=True).stdout


def new_repository(folder: Path) -> Path:
    (folder / "prompts").mkdir(parents=True)
    run(folder, "git", "init", "-b", "main")
    run(folder, "git", "config", "gc.auto", "0")
    (folder / "evalstore.toml").write_text(CONFIG)
    return folder


def commit(folder: Path, tag: str) -> None:
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--no-verify", "-qm", tag)
    run(folder, "git", "tag", tag)


def add_version(folder: Path, version: int, rows: Iterator[dict[str, Any]]) -> Path:
    """Record and commit the rows as vN. Return the result file, which is beside the repository."""
    (folder / "prompts" / "system.txt").write_text(f"version {version}\n")
    path = write_lines(folder.with_name(f"{folder.name}-v{version}.jsonl"), rows)
    run(folder, EVALSTORE, "record", path)
    commit(folder, f"v{version}")
    return path


class Job(NamedTuple):
    folder: Path
    command: Sequence[object]
    stdin: str = ""
    codes: Sequence[int] = (0,)
    before: Sequence[object] = ()
    """A command that resets the folder, and is not timed."""


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def _once(job: Job) -> Timing:
    if job.before:
        run(job.folder, *job.before)
    # GNU time reports the peak of the command alone; a child of this process would inherit this one's.
    command = ["time", "--quiet", "--format=%M", *map(str, job.command)]
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=job.folder, input=job.stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    seconds = time.perf_counter() - start
    if done.returncode not in job.codes:
        sys.exit(f"{job.command} exited {done.returncode}: {done.stderr.decode()}")
    return Timing(seconds, int(done.stderr.split()[-1]) / 1000)


def in_turn[K](jobs: Mapping[K, Job], rounds: int) -> dict[K, Timing]:
    """Run the jobs one after another, round after round, and return the medians. The first round only warms up."""
    timings = [{name: _once(job) for name, job in jobs.items()} for _ in range(rounds + 1)][1:]
    return {name: Timing(*map(statistics.median, zip(*(each[name] for each in timings), strict=True))) for name in jobs}


def push_job(folder: Path) -> Job:
    """The installed pre-push script, given v2 on its way to a main that has v1. It blocks."""
    run(folder, EVALSTORE, "install")
    old, new = run(folder, "git", "rev-parse", "v1", "v2").split()
    return Job(folder, [".git/hooks/pre-push", "origin", "none"], f"refs/heads/main {new} refs/heads/main {old}\n", [1])


def print_table(rows: Mapping[str, Mapping[str, object]]) -> None:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print("| | " + " | ".join(columns) + " |\n|---|" + "--:|" * len(columns))
    for name, row in rows.items():
        print(f"| {name} | " + " | ".join(str(row.get(column, "")) for column in columns) + " |")
    print(flush=True)
