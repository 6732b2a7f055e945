"""`evalstore bisect`, in real repositories."""

import json
import subprocess
import sys

import pytest

ONE = {"refund": [["new12"]]}


def found(report):
    return [(each["kind"], [edit["line"] for edit in each["edits"]], len(each["cases"])) for each in report["causes"]]


def unexplained(report):
    assert report["causes"] == []
    return [each["kind"] for each in report["unexplained"]]


def state_of(repo):
    files = {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file() and ".git" not in path.parts}
    return files, repo.git("status", "--porcelain"), repo.git("worktree", "list"), repo.json("status")


def test_it_names_the_line_touches_nothing_and_undoes_it_for_free(ruled):
    repo = ruled.repo
    advised = ruled.block(breaks=ONE)[0]
    before, edited = state_of(repo), ruled.prompt
    shown = repo.follow(advised)
    assert "Undoing line 12 of prompts/system.txt fixes 7 of 7 cases, and keeps your other 15 changes." in shown
    assert "- Rule 12 is old12 here.\n    + Rule 12 is new12 here." in shown
    assert f"Spent {ruled.calls} calls in {len(ruled.starts)} starts." in shown and ruled.calls <= 40
    assert state_of(repo) == before
    paid = ruled.calls
    report = ruled.bisect("--undo")
    assert (report["calls"], report["earlier_calls"], ruled.calls) == (0, paid, paid)
    assert report["causes"][0]["cases"] == ruled.refunds
    (edit,) = report["causes"][0]["edits"]
    assert (edit["file"], edit["removed"]) == ("prompts/system.txt", ["Rule 12 is old12 here."])
    assert ruled.prompt == edited.replace("new12", "old12")
    assert repo.json("run")["verdict"] == "pass"
    repo.run("restore", before[3]["suites"][0]["version"])
    assert ruled.prompt == edited


@pytest.mark.parametrize(
    ("breaks", "causes"),
    [
        ({"refund": [["new3", "new9"]]}, [("together", [3, 9], 7)]),
        ({"refund": [["new3"], ["new4"]]}, [("each", [3, 4], 7)]),
        ({"refund": [["new16"]], "visa": [["new1"]]}, [("one", [16], 7), ("one", [1], 4)]),
    ],
)
def test_two_lines(ruled, breaks, causes):
    ruled.block(breaks=breaks)
    assert found(ruled.bisect("--undo")) == causes
    assert ruled.repo.json("run")["verdict"] == "pass" and ruled.prompt.count("new") == 14


def test_cases_can_be_chosen(ruled):
    ruled.block(breaks={"refund": [["new16"]], "visa": [["new1"]]})
    assert found(ruled.bisect("--type", "vi*")) == [("one", [1], 4)]
    assert found(ruled.bisect("refund-2", "booking-1")) == [("one", [16], 1)]
    assert "refund-2" in ruled.repo.run("bisect", "refund2", code=2)


@pytest.mark.parametrize("scores", [[0.9, 0.2], [0.9, 0.7]])
def test_scores_that_broke_or_fell(unruled, scores):
    unruled.land(scores=scores)
    unruled.edit()
    assert unruled.block(breaks=ONE, scores=scores)[0] == "evalstore bisect"
    assert found(unruled.bisect()) == [("one", [12], 7)]


def test_cases_that_now_error(ruled):
    ruled.block(breaks=ONE, error="KeyError: 'name'")
    assert found(ruled.bisect()) == [("one", [12], 7)]


def test_only_the_variant_that_broke_counts(unruled):
    unruled.land(variants=["steady", "frail"])
    unruled.edit()
    unruled.block(breaks=ONE, variants=["steady", "frail"])
    report = unruled.bisect()
    assert found(report) == [("one", [12], 7)] and report["calls"] == 2 * unruled.calls


def test_a_case_that_the_baseline_lacks_is_not_called_unbroken(ruled):
    cases = [*json.loads((ruled.outside / "world.json").read_text())["cases"], "refund-new"]
    ruled.edit(1)
    ruled.world(cases=cases)
    ruled.repo.run("run", code=None)
    ruled.repo.commit()
    ruled.edit()
    ruled.block(cases=cases, breaks={"refund-new": [["new12"]]})
    printed = ruled.repo.run("bisect", "refund-new", code=None)
    assert "The baseline lacks the cases that broke: refund-new" in printed and "no worse" not in printed


def test_over_several_commits_that_have_landed(ruled):
    for lines in (6, 13, 16):
        ruled.edit(lines)
        ruled.repo.commit()
    ruled.block(breaks=ONE)
    ruled.repo.commit()
    ruled.repo.git("push", "--no-verify")
    assert "No case is broken" in ruled.repo.run("bisect")
    assert found(ruled.bisect("--base", "HEAD~4")) == [("one", [12], 7)]


def test_a_new_file_a_removed_line_and_the_command(ruled):
    ruled.repo.write("prompts/tone.txt", "Be curt\n")
    ruled.repo.write("prompts/system.txt", ruled.prompt.replace("Rule 19 is old19 here.\n", ""))
    ruled.configure('unreviewed = "block"', ["--cheap"])
    ruled.block(breaks={"refund": [["curt"]], "visa": [["!old19"]], "booking-1": [["--cheap"]]})
    shown = ruled.repo.run("bisect", "--undo")
    for place in ("the new file prompts/tone.txt", "the removal at line 19 of prompts/system.txt", "of evalstore.toml"):
        assert f"{place} fixes" in shown
    assert ruled.repo.json("run")["verdict"] == "pass" and ruled.prompt.count("new") == 16
    assert "unreviewed" in (ruled.repo.root / "evalstore.toml").read_text()


def test_a_mixture_that_crashes_is_no_evidence(ruled):
    halves = [["new3", "!new14"], ["!new3", "new14"]]
    ruled.block(breaks=ONE, crashes=halves)
    assert found(ruled.bisect()) == [("one", [12], 7)]


def test_a_line_that_cannot_be_undone_alone_is_named_with_its_neighbours(unruled):
    unruled.land()
    unruled.edit(2)
    unruled.repo.write("prompts/more.txt", "harmless\n")
    unruled.block(breaks={"refund": [["new1"]]}, crashes=[["new1", "!new2"], ["!new1", "new2"]])
    assert found(unruled.bisect()) == [("one", [1, 2], 7)]


def test_case_files_are_not_split(ruled):
    ruled.repo.write("prompts/cases.jsonl", '{"id": "extra"}\n')
    ruled.configure('cases = ["prompts/cases.jsonl"]')
    ruled.block(breaks=ONE)
    report = ruled.bisect()
    assert report["changes"] == 16 and found(report) == [("one", [12], 7)]


def test_files_that_git_ignores_are_there(ruled):
    ruled.repo.write(".gitignore", "data/\n")
    ruled.repo.write("data/index", "")
    ruled.block(breaks=ONE, needs="data/index")
    assert found(ruled.bisect()) == [("one", [12], 7)]


@pytest.mark.parametrize(
    ("facts", "kind"),
    [
        ({"breaks": {"refund": [[]]}}, "always"),
        ({}, "unsteady"),
        ({"breaks": {"refund": [["new2", "new7", "new12"]]}}, "tangled"),
        ({"breaks": ONE, "needs": ".git/HEAD"}, "unrunnable"),
        ({"breaks": ONE, "fails_without": ".git/HEAD"}, "unrunnable"),
    ],
)
def test_with_no_single_cause_no_line_is_named_or_undone(ruled, facts, kind):
    ruled.block(breaks=ONE)
    ruled.world(**facts)
    edited = ruled.prompt
    report = ruled.bisect("--undo")
    assert unexplained(report) == [kind] and ruled.prompt == edited
    assert report["unexplained"][0]["message"].startswith("No line is named")


@pytest.mark.skipif(sys.platform != "linux", reason="It takes access times.")
def test_nor_if_the_command_reads_the_working_files(ruled):
    ruled.block(breaks=ONE, reads=str(ruled.repo.root / "prompts"))
    assert unexplained(ruled.bisect()) == ["unread"] and len(ruled.starts) == 1


def test_the_cap_holds_and_the_search_goes_on_from_there(ruled):
    ruled.block(breaks=ONE)
    assert unexplained(ruled.bisect("--max-calls", "10")) == ["cap"] and 0 < ruled.calls <= 10
    paid, report = ruled.calls, ruled.bisect()
    assert found(report) == [("one", [12], 7)] and (report["earlier_calls"], report["calls"]) == (
        paid,
        ruled.calls - paid,
    )


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
def test_it_resumes_after_ctrl_c(ruled):
    ruled.block(breaks=ONE, interrupt=3)
    before = state_of(ruled.repo)
    command = [sys.executable, "-m", "evalstore", "bisect"]
    assert subprocess.run(command, cwd=ruled.repo.root, capture_output=True, start_new_session=True).returncode == 130
    paid, report = ruled.calls, ruled.bisect()
    assert state_of(ruled.repo) == before
    assert found(report) == [("one", [12], 7)] and report["earlier_calls"] == paid


def test_a_command_that_ignores_the_list_is_not_paid_for_blindly(ruled):
    ruled.block(breaks=ONE, ignores=True)
    assert "--max-calls 320" in ruled.repo.run("bisect", "--max-calls", "50", code=2) and ruled.calls <= 40
    assert found(ruled.bisect("--max-calls", "320")) == [("one", [12], 7)]


def test_a_secret_in_the_line_is_masked_and_control_codes_stay_text(ruled):
    secret = "sk-ant-api03-" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY" * 2
    ruled.repo.write("prompts/system.txt", ruled.prompt.replace("new12", f"new12 {secret} \x1b[2J"))
    ruled.block(breaks=ONE)
    for shown in (ruled.repo.run("bisect"), str(ruled.bisect())):
        assert "new12" in shown and secret not in shown and "\x1b" not in shown


def test_it_needs_results_and_is_not_advised_for_one_edit(ruled):
    assert "evalstore run" in ruled.repo.run("bisect", code=2)
    ruled.edit(1)
    assert "evalstore bisect" not in ruled.block(breaks={"refund": [["new1"]]})
    assert found(ruled.bisect()) == [("one", [1], 7)]


def test_a_changed_file_that_is_not_watched_is_pointed_out(ruled):
    ruled.repo.write("model.cfg", "small")
    ruled.repo.git("add", "model.cfg")
    ruled.block(breaks={"refund": [[]]})
    assert "are not watched: model.cfg" in ruled.repo.run("bisect")


def test_a_case_that_only_a_person_fails_is_left_out(ruled):
    ruled.world(reworded="new1")
    ruled.repo.run("run")
    ruled.repo.run("grade", "refund-1", "--fail", "--reason", "Rude")
    assert "Only a person fails" in ruled.repo.run("bisect") and len(ruled.starts) == 1
