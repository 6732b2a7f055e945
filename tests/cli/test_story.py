"""The README's story, end to end, and the demo that plays it."""

import json
import subprocess
import sys

import pytest
from support import Repo, evalstore, rules

from evalstore.cli import story

SPANISH = [f"case-{number}" for number in range(140, 147)]
VISA = [f"case-{number}" for number in range(147, 151)]
ROUTINE = ["case-023", "case-038", "case-061"]


def evaluate(repo, prompt):
    repo.write("prompts/system.txt", prompt)
    repo.record(list(story.evaluate(prompt)))
    repo.git("add", "--all")
    return repo.git("commit", "-m", "edit the prompt")


@pytest.mark.parametrize("way_out", ["fix", "approve"])
def test_the_story(repo, way_out):
    (repo.root / "evalstore.toml").unlink()
    assert "will be committed to Git" in repo.run("init", "--watch", "prompts/**", "--critical", "refund-*")
    evaluate(repo, story.PROMPT)
    repo.git("push", "-u", "origin", "main")

    commit = evaluate(repo, story.BROKEN_PROMPT)
    assert all(case in commit for case in SPANISH) and "Newly failing (10)" in commit
    refusal = repo.refused()
    for expected in (
        *SPANISH,
        "86.0% at origin/main, 84.5% now",
        "prompts/system.txt",
        "all 7 cases of type refund-es broke",
    ):
        assert expected in refusal
    assert "\x1b" not in refusal and len(refusal.splitlines()) <= 24
    full = repo.follow(refusal.partition("Full report: ")[2].splitlines()[0])
    for expected in (*VISA, "86.0% (80.5 to 90.1)", "84.5% (78.8 to 88.9)", "p = 0.629", "3 are routine"):
        assert expected in full

    report = repo.json("check")
    (suite,) = report["suites"]
    sizes = {row["type"]: row["new"]["cases"] for row in suite["types"]}
    assert sizes == {"booking": 80, "refund-en": 60, "refund-es": 7, "visa": 53}
    assert (suite["old"]["passed"], suite["new"]["passed"], suite["delta"]["paired"]) == (172, 169, 200)
    assert suite["delta"]["interval"] == pytest.approx([-0.057, 0.027], abs=5e-4)
    assert rules(report, "block") == {"critical-regression": SPANISH, "unusual": SPANISH, "regression": ROUTINE}

    if way_out == "fix":
        evaluate(repo, story.FIXED_PROMPT)
    else:
        repo.run("approve", "--type", "refund-es", "--reason", "Spanish support has moved")
        repo.git("commit", "-m", "approve")
    assert rules(repo.json("check"), "block") == {"regression": ROUTINE}
    repo.run("approve", "--ordinary", "--reason", "Routine flips")
    repo.git("commit", "-m", "accept the routine flips")
    assert "PASS" in repo.git("push")
    assert repo.remote.git("rev-parse", "main") == repo.git("rev-parse", "main")


def test_the_demo_can_keep_its_repository(tmp_path):
    command = [sys.executable, "-m", "evalstore", "demo", "--keep", tmp_path / "kept"]
    output = subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")
    assert "scripted" in output and output.index("BLOCKED push") < output.index("PASS push")
    assert "Undoing line 12 of prompts/system.txt fixes 7 of 7 cases" in output.partition("PASS push")[2]
    assert Repo(tmp_path / "kept/travel-assistant").json("diff", "v1", "v2")["verdict"] == "block"
    assert subprocess.run(command, capture_output=True).returncode == 2


def test_the_demo_as_json(tmp_path):
    played = json.loads(evalstore(tmp_path, "demo", "--format", "json").stdout)
    pushes = [step for step in played["steps"] if step["command"].startswith("git push")]
    assert [(step["exit"], step["output"].split()[0]) for step in pushes] == [(1, "BLOCKED"), (0, "PASS")]
    assert played["kept"] is None
