"""Time `log`, `blame`, `report` and `status` against one `diff`, on a long made-up history.

python benchmarks/history.py [--versions 500] [--cases 2000] [--commits 5000] [--trials 1] [--keep DIR]

To see how the time grows, run it with --versions 1500 --commits 1500 --cases 100, and with 15000 of both.

In CPU seconds, with 100 cases, 3 rounds, and no pruning:

| Versions | `diff` | `log -n 10` | `status`, unevaluated | `log` | `blame` | `report` |
| 1,500 | 0.10 | 0.11 | 0.30 | 1.2 | 0.72 | 1.3 |

At 6,000, `log -n 10` takes 0.18, that `status` 1.3, and `report` 4.7. A report on 100 versions of 2,000 cases with text
is 2.1 MB, and opens in Chromium in about 0.4 s.
"""

import argparse
import hashlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalstore.baseline.ancestry import REACH
from evalstore.config import Suite
from evalstore.git.watch import sketch_of, version_of
from evalstore.model.run import Header
from evalstore.model.trial import FAIL, PASS, Trial
from evalstore.record.build import Builder
from evalstore.store.encode import encode

PROMPT = "prompts/system.txt"
TYPES = 10
VOCABULARY = "the a refund booking visa flight fee days within we can offer your is not yes no please change transit"


def commits(options: argparse.Namespace) -> Iterator[dict[str, bytes]]:
    """Yield each commit's files. Every version flips about 0.5% of the cases, and rewords a tenth of the answers."""
    chance = random.Random(1)

    def sentence() -> str:
        return " ".join(chance.choices(VOCABULARY.split(), k=40))

    cases = range(options.cases)
    passing = [chance.random() < 0.85 for _ in cases]
    inputs, outputs = [sentence() for _ in cases], [sentence() for _ in cases]
    versions, runs = [], []
    for number in range(options.versions):
        for other in range(options.commits // options.versions - 1):
            yield {f"src/part{other}/file{number % 40}.py": f"value = {number}\n".encode()}
        for case in chance.sample(cases, options.cases // 50):
            passing[case] = chance.random() < 0.85
        for case in chance.sample(cases, options.cases // 10):
            outputs[case] = sentence()
        passing[0] = number < options.versions // 2
        builder = Builder(Suite())
        for _ in range(options.trials):
            noisy = set(chance.sample(cases[1:], options.cases // 100)) if options.trials > 1 else ()
            outcomes = (PASS if passing[case] != (case in noisy) else FAIL for case in cases)
            trials = (
                Trial(f"case-{case:05}", outcome, f"type-{case % TYPES}", input=inputs[case], output=outputs[case])
                if options.text
                else Trial(f"case-{case:05}", outcome, f"type-{case % TYPES}")
                for case, outcome in enumerate(outcomes)
            )
            builder.add(trials, "made up")
        prompt = f"You are a travel assistant.\nThis is draft {number}.\n".encode()
        watched = {PROMPT: hashlib.sha1(b"blob %d\0%s" % (len(prompt), prompt)).hexdigest()}
        version = version_of(watched)
        header = Header(
            version,
            clock=number + 1,
            follows=tuple(runs[:REACH]),
            lineage=tuple(versions[:REACH]),
            sketch=sketch_of(watched),
        )
        run, files = encode(builder.finish(), "all").files(header)
        versions.insert(0, version)
        runs.insert(0, run)
        stored = {f".evalstore/default/{version}/{name}": bytes(data) for name, data in files.items()}
        yield {"evalstore.toml": b'watch = ["prompts/**"]\ncritical = ["type-0"]\n', PROMPT: prompt, **stored}


def build(root: Path, options: argparse.Namespace) -> None:
    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=root, stdin=subprocess.PIPE) as git:
        for number, files in enumerate(commits(options)):
            when = 1_700_000_000 + 3600 * number
            git.stdin.write(b"commit refs/heads/main\ncommitter test <test@example.com> %d +0000\n" % when)
            git.stdin.write(b"data <<END\nChange %d\nEND\n" % number)
            for path, data in files.items():
                git.stdin.write(b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data))
    # Packed as a clone would be: fast-import's own packs chain trees in an order that is slow to read.
    subprocess.run(["git", "repack", "-adfq", "--window=3"], cwd=root, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)


def seconds(root: Path, command: list[str]) -> float:
    """Return the processor time of a command and of the Git processes that it starts."""
    before = os.times()
    subprocess.run([sys.executable, "-m", "evalstore", *command], cwd=root, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


@contextmanager
def unevaluated(root: Path) -> Iterator[None]:
    prompt = root / PROMPT
    text = prompt.read_bytes()
    prompt.write_bytes(text + b"An edit.\n")
    try:
        yield
    finally:
        prompt.write_bytes(text)


def measure(root: Path, options: argparse.Namespace) -> None:
    page = root / ".git" / "report.html"
    commands = {
        "diff": ["diff", f"HEAD~{options.commits // options.versions}", "HEAD"],
        "log -n 10": ["log", "-n", "10"],
        "log": ["log"],
        "blame": ["blame", "case-00000"],
        "report": ["report", "--output", str(page)],
    }
    times = defaultdict(list)
    # In turn, so that other load on the machine falls on all alike.
    for _ in range(options.rounds):
        for name, command in commands.items():
            times[name].append(seconds(root, command))
        with unevaluated(root):
            times["status, unevaluated"].append(seconds(root, ["status"]))
    for name, taken in times.items():
        median = statistics.median(taken)
        ratio = median / statistics.median(times["diff"])
        print(f"{name:20} median {median:6.2f} s of CPU, least {min(taken):6.2f} s, {ratio:5.1f} x diff")
    print(f"The page takes {page.stat().st_size / 1e6:.1f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"versions": 500, "cases": 2000, "commits": 5000, "trials": 1, "rounds": 9}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--text", action="store_true", help="store inputs and outputs too")
    parser.add_argument("--keep", type=Path, help="build the repository here, or use the one that is here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        if not (root / ".git").exists():
            build(root, options)
        measure(root, options)


if __name__ == "__main__":
    main()
