"""Telling a version's own results from a copy, a new judge's scores, or a part."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

ANSWERS = [{"id": f"visa-{n}", "passed": True, "output": f"answer {n}", "latency": n + 0.5} for n in range(4)]


def test_the_same_answers_and_timings_are_a_copy_unless_their_scores_differ(repo):
    repo.record([row | {"score": 0.9} for row in ANSWERS])
    repo.commit()
    repo.write("prompts/system.txt", "a new judge")
    assert "a copy of them" in repo.record([row | {"score": 0.9} for row in ANSWERS], code=2)
    assert "warning" not in repo.record([row | {"score": 0.8} for row in ANSWERS])


def later_version(repo, text):
    repo.write("prompts/system.txt", text)
    repo.record([row | {"output": text, "passed": row["id"] != "visa-0"} for row in ANSWERS])
    repo.commit()


@pytest.mark.parametrize(("rows", "options"), [(ANSWERS, ()), (ANSWERS[:0:-1], ()), (ANSWERS[:3], ("--rerun",))])
def test_an_older_versions_file_or_a_part_of_it_is_a_copy(repo, rows, options):
    repo.record(ANSWERS)
    repo.commit()
    later_version(repo, "a colleague's")
    later_version(repo, "mine")
    assert "a copy of them" in repo.record(rows, *options, code=2)


def test_an_appended_file_is_known_although_a_version_and_a_case_came_between(repo):
    repo.record(ANSWERS)
    repo.commit()
    later_version(repo, "a colleague's")
    repo.write("prompts/system.txt", "mine")
    fresh = [row | {"passed": False, "output": "no"} for row in [*ANSWERS, {"id": "visa-9"}]]
    assert "appends to its file" in repo.record([*ANSWERS, *fresh], code=2)


def test_cached_answers_beside_a_new_case_are_no_copy(repo):
    repo.record(ANSWERS)
    repo.commit()
    repo.write("prompts/system.txt", "one more case")
    assert "identical" not in repo.record([*ANSWERS, {"id": "visa-9", "passed": True}])


def test_a_label_that_holds_a_secret_is_refused(repo, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "Pg55marmalade")
    assert "marmalade" not in repo.record(ANSWERS, "--label", "try Pg55marmalade", code=2)
    assert not repo.stored()


@pytest.mark.parametrize("options", [("--add",), ("--rerun",), ("--subset", "fast")])
def test_a_few_scores_of_0_or_1_are_no_verdicts_in_a_suite_that_has_none(repo, options):
    repo.record([{"id": f"visa-{n}", "score": n / 4} for n in range(4)])
    repo.record([{"id": "visa-0", "score": 0}, {"id": "visa-1", "score": 1}], *options)
    cases = repo.json("show", "--case", "visa-0", "--case", "visa-1")["suites"][0]["results"]
    assert {trial["outcome"] for case in cases for trial in case["trials"]} == {"scored"}


def test_adding_the_last_shard_makes_the_version_whole(repo):
    log = json.loads((Path(__file__).parents[1] / "data/harness/inspect/before.json").read_text())
    samples, whole = log["samples"], []
    for number in range(3):
        shard = repo.write(f"../shard-{number}.json", json.dumps(log | {"samples": samples[number::3]}))
        repo.run("record", shard, "--at", "WORK", *(["--add"] if number else []))
        whole.append(repo.json("show")["suites"][0]["full"])
    assert whole == [False, False, True]


@pytest.mark.parametrize("hours", [1, 4, 400])
def test_a_run_that_began_before_an_edit_is_refused_however_long_it_took(repo, hours):
    began = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
    results = repo.write("../results.json", json.dumps({"started_at": began, "results": ANSWERS}))
    assert "began before the last change to the watched file prompts/system.txt" in repo.run("record", results, code=2)
    repo.run("record", results, "--at", "WORK")


def test_a_checkout_after_the_start_of_a_run_is_no_edit(repo, monkeypatch):
    now = datetime.now(UTC).replace(microsecond=0)
    monkeypatch.setenv("GIT_COMMITTER_DATE", (now - timedelta(hours=9)).isoformat())
    repo.commit()
    began = (now - timedelta(hours=8)).isoformat()
    results = repo.write("../results.json", json.dumps({"started_at": began, "results": ANSWERS}))
    assert "4 cases" in repo.run("record", results)
