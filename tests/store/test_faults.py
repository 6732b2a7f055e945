"""Kill each writing command at every write, and fail every write as a full disk would."""

import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from support import CASES, CONFIG, Repo, rows

FAULTY = Path(__file__).with_name("faulty.py")
RESULTS = "".join(json.dumps(row | {"output": "words"}) + "\n" for row in rows(CASES | {"visa-3": "1"}))
COMMANDS = {
    "record": ["record", "../results.jsonl", "--at", "WORK", "--label", "next"],
    "run": ["run", "--again"],
    "approve": ["approve", "visa-1", "--reason", "accepted"],
    "prune": ["prune", "--keep", "1"],
}


def passed(repo, version):
    return repo.json("show", version)["suites"][0]["passed"]


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_acknowledged_is_lost(repo, tmp_path, command, fault):
    results = repo.write("../results.jsonl", RESULTS)
    copy = "import os, shutil, sys; shutil.copy(sys.argv[1], os.environ['EVALSTORE_OUTPUT'])"
    repo.write("evalstore.toml", CONFIG + f"command = {json.dumps([sys.executable, '-c', copy, str(results)])}\n")
    repo.version("first", {"visa-1": "0"}, "--label", "first")
    repo.version("first", {"visa-1": "0", "visa-2": "0"})
    for number in range(18 if command == "prune" else 1):
        repo.version(f"edit {number}")
    repo.git("push", "-u", "origin", "main")
    # `run` stores as `record` does, several times over, so its writes take the two faults in turn.
    for write in count(int(fault == "full"), 2) if command == "run" else count():
        trial = Repo(shutil.copytree(repo.root, tmp_path / f"trial-{write}"))
        arguments = [sys.executable, FAULTY, fault, str(write), *COMMANDS[command]]
        done = subprocess.run(arguments, cwd=trial.root, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and "This is a bug" not in done.stderr
        assert done.returncode in (0, 137 if fault == "kill" else 2), done.stderr

        trial.run("verify")
        assert passed(trial, "first") == 2
        recorded = command in ("record", "run")
        assert passed(trial, "WORK") in ({4} if not recorded else {5} if done.returncode == 0 else {4, 5})
        if fault == "full" and command not in ("prune", "run"):  # These two also delete, which may fail too.
            assert not trial.json("verify")["leftovers"]
        if "FAULT" not in done.stderr:
            assert done.returncode == 0 and trial.git("diff", "--cached", "--name-only")
            break
        if command == "record":
            trial.run(*COMMANDS[command])
            assert passed(trial, "next") == 5 and trial.git("diff", "--cached", "--name-only")
    assert write >= 4


def test_eight_recorders_at_once_lose_nothing(repo):
    recorders = []
    for shard in range(8):
        path = repo.write(f"../{shard}.jsonl", "".join(json.dumps(row) + "\n" for row in rows({f"visa-{shard}": "10"})))
        command = [sys.executable, "-m", "evalstore", "record", "--add", path]
        recorders.append(subprocess.Popen(command, cwd=repo.root, stdout=subprocess.DEVNULL))
    assert [recorder.wait() for recorder in recorders] == [0] * 8
    repo.git("clean", "-fd", ".evalstore")
    (suite,) = repo.json("show")["suites"]
    assert (suite["cases"], suite["trials"]) == (8, 16)
    repo.run("verify")
