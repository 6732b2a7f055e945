"""How large a version is in Git, and whether a long history or a large repository slows the gate.

A `watch` pattern that starts with `` looks in every folder.

Without text, a version adds 0.25 bytes a case to a pack. Git packs a file as a difference only if half of it is the
same, so a version whose outputs or timings are all new also stores its inputs and ids anew.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from harness import EVALSTORE, Job, add_version, commit, in_turn, new_repository, print_table, push_job, results, run

from evalstore.baseline.project import Project
from evalstore.readers import ReadOptions, read_rows
from evalstore.record import recording
from evalstore.record.placement import Request


def long_history(folder: Path) -> None:
    """Store 1,000 versions, each in a commit of its own, through the product's own code."""
    with contextlib.chdir(folder):
        for number in range(1000):
            (folder / "prompts" / "system.txt").write_text(f"old {number}\n")
            project = Project()
            reading = read_rows(results(200, 1, text=False), "results", ReadOptions())
            recording.record(project, project.suite(), [reading], Request())
            project.git.close()
            run(folder, "git", "add", "--all")
            run(folder, "git", "commit", "-qm", str(number))


def many_files(folder: Path) -> None:
    for number in range(50_000):
        path = folder / "src" / str(number // 100) / f"{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))


def times(scratch: Path, rounds: int) -> None:
    jobs = {}
    for name, grow in {"small": id, "1,000 versions": long_history, "50,000 other files": many_files}.items():
        folder = new_repository(scratch / name)
        grow(folder)
        for version in (1, 2):
            add_version(folder, version, results(200, version))
        for edit in ("one", "two"):
            (folder / "prompts" / "system.txt").write_text(edit)
            commit(folder, edit)
        run(folder, "git", "checkout", "-q", "v2")
        run(folder, "git", "gc", "-q")
        jobs |= {
            (name, "diff v1 v2"): Job(folder, [EVALSTORE, "diff", "v1", "v2"]),
            (name, "pre-push"): push_job(folder),
        }
        jobs |= {(name, "diff v1 WORK"): Job(folder, [EVALSTORE, "diff", "v1"])}
        jobs |= {
            (name, "two unevaluated commits"): Job(folder, [EVALSTORE, "check", "--base=one", "--head=two"], codes=[1])
        }
    table: dict[str, dict[str, object]] = {}
    for (name, command), timing in in_turn(jobs, rounds).items():
        table.setdefault(name, {})[command] = timing
    print_table(table)


def new_blobs(folder: Path) -> list[int]:
    """Return the sizes of the stored files in v2 that Git did not have in v1."""
    listing = run(folder, "git", "ls-tree", "-r", "--format=%(objectname) %(objectsize)", "v2", ".evalstore")
    old = run(folder, "git", "ls-tree", "-r", "v1", ".evalstore")
    return [int(size) for blob, size in dict(map(str.split, listing.splitlines())).items() if blob not in old]


def packed_growth(folder: Path) -> int:
    """Return what v2 adds to a pack, as in a clone."""

    def size(version: str) -> int:
        command = ["git", "pack-objects", "--revs", "--stdout"]
        return len(subprocess.run(command, cwd=folder, input=version.encode(), capture_output=True, check=True).stdout)

    return size("v2") - size("v1")


def sizes(scratch: Path, answers: list[Path]) -> None:
    pairs = {"10,000 cases, no text": [results(10_000, version, text=False) for version in (1, 2)]}
    if answers:
        pairs["real answers"] = [map(json.loads, path.read_bytes().splitlines()) for path in answers]
    table = {}
    for number, (name, versions) in enumerate(pairs.items()):
        folder = new_repository(scratch / f"size-{number}")
        *_, path = (add_version(folder, version, rows) for version, rows in enumerate(versions, 1))
        source = answers[1] if name == "real answers" else path
        blobs, cases = new_blobs(folder), len(path.read_bytes().splitlines())
        table[name] = {
            "bytes per case": f"{sum(blobs) / cases:.2f}",
            "packed": f"{packed_growth(folder) / cases:.2f}",
            "times smaller than JSON Lines": f"{source.stat().st_size / sum(blobs):.1f}",
            "largest file": f"{max(blobs):,}",
        }
    print_table(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=Path, nargs=2, default=[], help="two versions' real results, as JSON Lines")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sizes(Path(scratch), options.answers)
        times(Path(scratch), options.rounds)


if __name__ == "__main__":
    main()
