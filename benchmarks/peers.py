"""Time `diff` and the hooks in turn with evalarc and DVC, each installed in an environment of its own.

It needs GNU `time`, and also prints peak memory: a stored `diff` takes 29 MB at 200 cases, and 53 MB at 100,000. At 200
nearly all the time is start-up. A gap under a tenth between two programs comes and goes from run to run: on the least
files at 10,000, the lead over evalarc is 2.6 to 3.3 times.

With scores, the gate also reads up to 12 earlier versions, which adds 0.02 to 0.04 s. A release, or a clone with
several remotes, can also ask the remote for its refs.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import EVALSTORE, Job, add_version, commit, in_turn, new_repository, print_table, push_job, results, run

REAL_FILE = Path(__file__).parents[1] / "tests" / "data" / "harness" / "promptfoo" / "before.json"
PASSING_RESULT = json.dumps(json.loads(REAL_FILE.read_bytes())["results"]["results"][0])
METRICS = ("faithfulness", "relevance", "correctness", "coherence", "fluency")
EVERY_RULE = 'unreviewed = "unusual"\n' + "".join(
    f'[metrics.{name}]\nbetter = "higher"\n[[rules]]\nmetric = "{name}"\nmax_drop = 0.03\n' for name in METRICS
)


def with_metrics(cases: int, version: int) -> Iterator[dict[str, Any]]:
    """Add a one-sentence input and five noisy scores to each row."""
    noise = random.Random(version)
    for row, other in zip(results(cases, version), results(cases, 0), strict=True):
        scores = {name: round(min(1, max(0, noise.gauss(0.8, 0.1))), 3) for name in METRICS}
        yield row | {"input": other["output"][:90], "scores": scores}


def our_jobs(folder: Path, rows: Callable[[int], Iterator[dict[str, Any]]], settings: str) -> dict[str, Job]:
    new_repository(folder)
    with (folder / "evalstore.toml").open("a") as config:
        config.write(settings)
    for version in (1, 2):
        add_version(folder, version, rows(version))
    diff = Job(folder, [EVALSTORE, "diff", "v1", "v2"])
    return {"diff": diff, "pre-push": push_job(folder)._replace(codes=[0, 1]), "pre-commit": commit_job(folder)}


def least_result(row: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    """Return as little of a promptfoo result as both programs need."""
    return {
        "testCase": {"description": row["id"]},
        "vars": {"id": row["id"]},
        "provider": {"id": "model"},
        "promptIdx": 0,
        "success": row["passed"],
        "score": int(row["passed"]),
        "response": {"output": row["output"]},
        "gradingResult": {
            "pass": row["passed"],
            "componentResults": [{"pass": row["passed"], "assertion": {"type": "equals"}}],
        },
    }


def whole_result(row: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    """Return a result that promptfoo wrote, with another case's name, question, answer, verdict, score and time."""
    result: dict[str, Any] = json.loads(PASSING_RESULT.replace("book-one-way", row["id"]).replace("Lisbon", row["id"]))
    grading = result["gradingResult"]
    contains, script = grading["componentResults"]
    result["testIdx"] = int(row["id"].removeprefix("case-"))
    result["testCase"]["metadata"]["type"] = row["type"]
    result["response"]["output"] = row["output"]
    result["latencyMs"] = chance.randrange(200, 2000)
    result["success"] = grading["pass"] = contains["pass"] = row["passed"]
    result["namedScores"]["accuracy"] = contains["score"] = int(row["passed"])
    result["namedScores"]["helpfulness"] = script["score"] = round(chance.uniform(0.7, 1), 3)
    result["score"] = (contains["score"] + script["score"]) / 2
    if not row["passed"]:
        result["failureReason"] = 1
        result["error"] = grading["reason"] = contains["reason"] = 'Expected output to contain "confirmed"'
    return result


def file_jobs(evalarc: str | None, folder: Path, cases: int, *, whole: bool) -> dict[str, Job]:
    """Both programs compare the same two promptfoo files."""
    folder.mkdir()
    result_of = whole_result if whole else least_result
    for version in (1, 2):
        chance = random.Random(version)
        document = {"results": {"version": 3, "results": [result_of(row, chance) for row in results(cases, version)]}}
        (folder / f"v{version}.json").write_text(json.dumps(document, indent=2 if whole else None))
    arguments, kind = ["diff", "v1.json", "v2.json"], "whole files" if whole else "least files"
    jobs = {f"diff, {kind}": Job(folder, [EVALSTORE, *arguments])}
    if evalarc:
        jobs[f"evalarc, {kind}"] = Job(folder, [evalarc, *arguments], codes=[1])
    return jobs


def dvc_job(program: str, folder: Path, cases: int) -> Job:
    new_repository(folder)
    run(folder, program, "init")
    run(folder, program, "config", "core.check_update", "false")
    (folder / "dvc.yaml").write_text("metrics:\n- metrics.json\n")
    for version in (1, 2):
        metrics = {row["id"]: int(row["passed"]) for row in results(cases, version, text=False)}
        (folder / "metrics.json").write_text(json.dumps(metrics))
        commit(folder, f"v{version}")
    return Job(folder, [program, "metrics", "diff", "v1", "v2"])


def commit_job(source: Path) -> Job:
    """The installed pre-commit script, with v2 staged on top of v1."""
    folder = Path(shutil.copytree(source, source.with_name(source.name + "-staged")))
    run(folder, "git", "reset", "--soft", "v1")
    return Job(folder, [".git/hooks/pre-commit"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evalarc", help="the path of the evalarc program")
    parser.add_argument("--dvc", help="the path of the dvc program")
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 10_000, 100_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    table = {}
    for cases in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            jobs = our_jobs(Path(scratch, "plain"), partial(results, cases), "")
            every = our_jobs(Path(scratch, "every"), partial(with_metrics, cases), EVERY_RULE)
            jobs |= {f"{name}, every rule": job for name, job in every.items()}
            if cases <= 100_000:
                jobs |= file_jobs(options.evalarc, Path(scratch, "least"), cases, whole=False)
            if cases <= 10_000:
                jobs |= file_jobs(options.evalarc, Path(scratch, "whole"), cases, whole=True)
            if options.dvc and cases <= 100_000:
                jobs["DVC"] = dvc_job(options.dvc, Path(scratch, "dvc"), cases)
            table[f"{cases:,}"] = in_turn(jobs, options.rounds)
    print_table(table)


if __name__ == "__main__":
    main()
