"""Every release must open what earlier ones stored. Never regenerate a bundle: add one for each new format."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import Repo, changes, rules

HERE = Path(__file__).parents[1]


def cloned(folder, name):
    Repo(folder).git("clone", "--branch=main", HERE / "data" / f"{name}.bundle", "clone")
    return Repo(folder / "clone")


@pytest.fixture
def first(tmp_path):
    return cloned(tmp_path, "format-1")


@pytest.fixture
def with_command(tmp_path):
    """Format 1 named a version after its files alone, although it has a command."""
    return cloned(tmp_path, "format-1-command")


def test_format_1_verifies_and_gives_the_same_verdicts(first):
    assert first.json("verify") == {"schema": 1, "ok": True, "runs": 8, "problems": [], "leftovers": []}
    report = first.json("diff", "v1", "v2")
    assert changes(report) == {"refund-1": "newly_failing", "visa-1": "flaky", "visa-3": "newly_passing"}
    assert rules(report, "block") == {"critical-regression": ["refund-1"]}
    assert first.json("diff", "v1", "approved")["verdict"] == "pass"
    (merged,) = first.json("show", "main")["suites"]
    assert (len(merged["stood_on"]), merged["passed"]) == (2, 5)


def test_format_1_opens_whole(first):
    (suite,) = first.json("show", "año/1", "--case", "refund-1")["suites"]
    assert (suite["version"], suite["trials"], suite["errors"], suite["skipped"]) == ("52c2fd26c9d0fd98", 9, 1, 1)
    (case,) = suite["results"]
    assert (case["variant"], case["tags"]) == ("small", {"risk": "high"})
    assert case["trials"][1] == {
        "outcome": "pass",
        "rerun": False,
        "input": "¿refund-1?",
        "expected": "sí",
        "output": "two\nlines",
        "reason": "because",
        "score": 0.75,
        "scores": {"tone": 4.0},
        "latency": 1.5,
        "tokens": 12.0,
        "cost": 0.001,
    }


def test_format_1_results_belong_to_the_command_that_they_were_committed_with(with_command):
    repo = with_command
    assert repo.json("run")["calls"] == 0 and repo.json("status")["suites"][0]["evaluated"]
    config = (repo.root / "evalstore.toml").read_text()
    repo.write("evalstore.toml", config.replace("big", "mini"))
    assert not repo.json("status")["suites"][0]["evaluated"]
    repo.commit("another model")
    assert list(rules(repo.json("check"), "block")) == ["unevaluated"]
    assert "has no results" in repo.run("log")
    assert rules(repo.json("run"), "block")["critical-regression"] == ["refund-1", "refund-2"]
    repo.write("evalstore.toml", config)
    assert repo.json("run")["calls"] == 0


def test_both_formats_work_side_by_side_in_every_command(with_command):
    repo = with_command
    repo.run("run", "--repeat", "2")
    repo.commit("more trials of a format 1 version")
    repo.write("prompts/system.txt", "third, breaks refund-2")
    repo.run("run", code=1)
    repo.commit("third")
    report = repo.json("diff", "v2", "HEAD")
    assert changes(report) == {"refund-2": "newly_failing", "visa-1": "newly_passing"}
    assert report["suites"][0]["changes"][0]["record"] == {"passed": 6, "trials": 6}
    assert [each["subject"] for each in repo.json("log")["suites"][0]["versions"]] == ["third", "second", "first"]
    assert repo.json("blame", "visa-1")["suites"][0]["cases"][0]["broke"]["subject"] == "second"
    for command in ("verify", "show v1", "export v2", "flaky", "power", "report -o -", "prune --keep 1 --dry-run"):
        repo.run(*command.split())

    repo.git("checkout", "v1", "--", "prompts")
    assert repo.json("run")["calls"] == 0
    repo.run("verify")


@pytest.fixture
def second(tmp_path):
    return cloned(tmp_path, "format-2")


def test_format_2_verifies_and_gives_the_same_verdicts(second):
    assert second.json("verify") == {"schema": 1, "ok": True, "runs": 15, "problems": [], "leftovers": []}
    report = second.json("diff", "v1", "v2")
    assert changes(report) == {"refund-1": "newly_failing", "visa-1": "newly_failing"}
    assert rules(report, "block")["critical-regression"] == ["refund-1"]
    assert second.json("diff", "v1", "approved")["verdict"] == "pass"
    assert list(rules(second.json("diff", "carried", "curt"), "block")) == ["critical-score-drop"]
    assert second.json("diff", "carried", "curt-approved")["verdict"] == "pass"
    assert 'parked until 2027-03-01 by Test: visa-1: "The visa rules' in second.run("diff", "v1", "approved")


def test_format_2_opens_whole(second):
    def case(version, name):
        (suite,) = second.json("show", version, "--case", name)["suites"]
        return suite["results"][0]

    assert second.json("show", "año/1")["suites"][0]["version"] == "b1c65c68abfc1661"
    carried = case("carried", "refund-2")
    assert (carried["carried_from"], carried["tags"]) == ("f279b70ea804f2d4", {"risk": "high"})
    assert carried["trials"] == 2 * [
        {
            "outcome": "pass",
            "rerun": False,
            "input": "¿refund 2?",
            "expected": "sí",
            "output": "second\nanswer",
            "reason": "because",
            "score": None,
            "scores": {"tone": 5.0},
            "latency": 1.5,
            "tokens": 12.0,
            "cost": 0.001,
        }
    ]
    assert [trial["rerun"] for trial in case("v2", "refund-1")["trials"]] == [False, False, True, True]
    assert [trial["output"] for trial in case("added", "visa-2")["trials"]] == [*2 * ["third\nanswer"], "again"]
    scored = case("scored", "refund-1")
    assert (scored["outcomes"], scored["metrics"]) == (["scored"], {"tone": 3.5})


def read_as_the_manual_does(run):
    (script,) = re.findall(r"```python\n(.*?)```", (HERE.parent / "docs/file-format.md").read_text("utf-8"), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", script, run], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def test_the_manuals_own_reader_on_format_1(first):
    (run,) = first.stored("52c2fd26c9d0fd98/????????????????.msgpack")
    assert read_as_the_manual_does(run)[:3] == ["refund-1 11+", "refund-2 1e+", "refund-3 0+"]


def test_the_manuals_own_reader_on_what_is_written_now(repo):
    repo.record({"refund-1": "10", "refund-2": "e"})
    (run,) = repo.stored("????????????????.msgpack")
    assert read_as_the_manual_does(run) == ["refund-1 10+", "refund-2 e+"]


@pytest.fixture
def third(tmp_path):
    return cloned(tmp_path, "format-3")


def test_format_3_verifies_and_opens_whole(third):
    """v1 is three rounds in one file. v2 has a rerun, and was written with a size cut that split it."""
    assert third.json("verify") == {"schema": 1, "ok": True, "runs": 5, "problems": [], "leftovers": []}
    report = third.json("diff", "v1", "v2")
    assert rules(report, "block") == {"critical-regression": ["refund-1"]}
    assert report["suites"][0]["changes"][0]["differences"][-1]["text"] == "pay amount: 19651 \u2192 196"
    trials = third.json("show", "v1", "--case", "refund-1")["suites"][0]["results"][0]["trials"]
    assert [trial["messages"][0]["content"] for trial in trials] == 3 * [100 * "Sé amable y breve. "]
    assert (trials[2]["contexts"], trials[2]["model"], trials[2]["latency"]) == (["doc-1"], "small", 1.5)
    assert trials[2]["checks"] == [{"name": "amount", "passed": True, "reason": "paid 19651"}]
