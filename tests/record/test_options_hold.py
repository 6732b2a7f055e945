"""The last `--map` and `--pass-at` hold, whatever Git or another way of recording does in between."""

import json
import re
import sys
from itertools import pairwise

import pytest
from support import CONFIG, rules
from test_one_reading import promptfoo, ragas, step, table

from evalstore import Recorder

FOURS, ONE_THREE = table(score=4), table(score=(4, {"refund-1": 3}))


def breaks(report):
    return rules(report, "block").get("critical-regression", [])


def on_a_branch(repo, rows, *options):
    repo.git("checkout", "-b", "topic")
    for attempt in range(3):  # Its clock runs ahead of main's.
        repo.write("prompts/other.txt", str(attempt))
        repo.record(rows, *options)
        repo.commit()
    repo.git("checkout", "main")


@pytest.mark.parametrize("how", ["merge", "rebase", "rollback"])
@pytest.mark.parametrize(("first", "then"), [("2", "3.5"), ("3.5", "2")])
def test_the_later_one_stands(repo, how, first, then):
    step(repo, FOURS, "--pass-at", first)
    on_a_branch(repo, FOURS)
    step(repo, FOURS, "--pass-at", then)
    repo.git(
        *{"merge": ["merge", "topic"], "rebase": ["rebase", "main", "topic"]}.get(how, ["checkout", "@~", "prompts"])
    )
    repo.commit()
    assert f"Read with --pass-at {then}, as" in repo.record(ONE_THREE, "--dry-run")
    step(repo, FOURS)
    assert bool(breaks(step(repo, ONE_THREE))) == (then == "3.5")


def test_a_merge_keeps_what_each_branch_chose_or_dropped(repo):
    rows = table(score=4, area="billing", note="")
    step(repo, rows, "--pass-at", "2", "--map", "type=area")
    on_a_branch(repo, rows, "--map", "error=note==lost", "--map", "type=@default")
    step(repo, rows, "--pass-at", "3.5")
    repo.git("merge", "topic")
    assert "Read with --map error=note==lost --pass-at 3.5, as" in repo.record(rows)


def test_one_given_for_an_old_commit_does_not(repo):
    repo.commit()
    old = repo.git("rev-parse", "HEAD")
    step(repo, FOURS, "--pass-at", "3.5")
    repo.record(FOURS, "--at", old, "--pass-at", "2")
    assert breaks(step(repo, ONE_THREE))


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(("watch", "said"), [("prompts/**", "10 passed"), ("other.txt", "10 scored")])
def test_they_follow_a_renamed_suite_and_no_other(repo, committed, watch, said):
    step(repo, FOURS, "--pass-at", "3")
    repo.write("other.txt", "")
    repo.write("evalstore.toml", f'[suites.support]\nwatch = ["{watch}"]\n')
    if committed:
        repo.commit()
    assert said in repo.record(FOURS)


def test_a_recorder_takes_the_threshold_and_leaves_the_map(repo, monkeypatch):
    step(repo, table(rating=4, note=""), "--map", "score=rating", "--pass-at", "3.5", "--map", "error=note==lost")
    monkeypatch.chdir(repo.root)
    repo.write("prompts/system.txt", "by a recorder")
    with Recorder() as run:
        for row in ONE_THREE:
            run.add(**row)
    assert breaks(repo.json("diff")) == ["refund-1"]
    repo.commit()
    assert "9 passed, 0 failed, 1 error" in repo.record(table(rating=4, note=("", {"visa-1": "lost"})))


def with_command(repo, script):
    repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps([sys.executable, '-c', script])}\n")


def test_no_map_overrides_a_recorder_under_run(repo):
    step(repo, FOURS, "--map", "score=score", "--pass-at", "3")
    rows = table(score=4, passed=(True, {"refund-1": False}))
    with_command(repo, f"import evalstore\nwith evalstore.Recorder() as r: [r.add(**row) for row in {rows}]")
    repo.run("run", "--repeat", "1", code=1)
    assert breaks(repo.json("diff")) == ["refund-1"]


@pytest.mark.parametrize("option", ["--rerun", "--add", "--subset=refunds"])
def test_a_part_of_the_suite_may_lack_a_check(repo, option):
    step(repo, table(grounded=True, cites=True), "--map", "passed=grounded", "--map", "passed=cites")
    repo.record(table(grounded=False)[:1], option)
    assert "nothing at 'cites'" in repo.record(table(grounded=True), code=2)


@pytest.mark.parametrize(
    ("later", "options"),
    [(table(stars=4), ["--map", "score=stars"]), (ragas(faithfulness=1), [])],
    ids=["column", "harness"],
)
def test_a_threshold_is_asked_for_again_for_another_score(repo, later, options):
    step(repo, FOURS, "--pass-at", "3")
    assert "10 passed" in repo.record(FOURS, "--map", "score=score", "--dry-run")
    assert "than the one that --pass-at 3 was for" in repo.record(later, *options, code=2)
    assert "10 passed" in repo.record(later, *options, "--pass-at", "0.9")


def test_a_new_passed_column_is_not_passed_over(repo):
    step(repo, table(a_ok=True, b_ok=True), "--map", "passed=@none")
    assert "10 failed" in repo.record(table(a_ok=True, b_ok=True, passed=False), "--dry-run")
    assert "--map passed=@default drops it" in repo.record(promptfoo(), code=2)
    step(repo, table(b_ok=True), "--map", "passed=@default", "--map", "passed=b_ok")
    both = table(b_ok=True, passed=False)
    assert "has 'passed', but so far 'b_ok' was" in repo.record(both, code=2)
    step(repo, both, "--map", "passed=b_ok")
    assert "10 passed" in repo.record(both)


def test_a_lost_total_is_not_taken_for_a_word(repo):
    step(repo, table(passed=3, total=3), "--map", "passed=passed==total")
    assert "nothing at 'total'" in repo.record(table(passed="True"), code=2)


def test_row_numbers_end_with_their_format(repo):
    step(repo, table(passed=True), "--map", "id=@row")
    assert "@row" in repo.record(table(passed=True), "--dry-run")
    assert "@row" not in repo.record(promptfoo(), "--dry-run")


COLUMNS = table(grounded=True, cites=True, grade="good", score=0.9, recall=0.9)
SOURCES = {
    "grounded": "--map passed=grounded",
    "cites": "--map passed=cites",
    "grade==good": "--map passed=grade==good",
    "score": "--map score=score --pass-at 0.8",
    "recall": "--map metric=recall --pass-at 0.8",
}


def push_blocks(repo):
    return set(rules(repo.json("check", "--against", "origin/main"), "block"))


def land(repo, rows, *options):
    step(repo, rows, *options)
    repo.git("push", "-u", "origin", "main")


@pytest.mark.parametrize(("old", "new"), list(pairwise([*SOURCES, "grounded"])))
def test_another_source_of_the_verdict_needs_an_approval(repo, old, new):
    land(repo, COLUMNS, *SOURCES[old].split())
    step(repo, COLUMNS, *SOURCES[new].split())
    said = repo.run("check", "--against", "origin/main", code=1)
    assert re.search(f"the map for the verdict has changed from .*{old}.* to .*{new}", said)
    repo.follow(next(line for line in said.splitlines() if "approve --finding" in line))
    repo.commit()
    assert "verdict-changed" not in push_blocks(repo)


def test_so_does_one_from_the_config_and_the_approval_is_for_giving_that_one_up(repo):
    rows = table(correct=True, grounded=True, cites=(True, {"refund-1": False}))
    repo.write("evalstore.toml", f'{CONFIG}[map]\npassed = "grounded"\n')
    land(repo, rows)
    repo.write("evalstore.toml", CONFIG)
    assert "The last results were read with --map passed=grounded, and" in repo.record(rows, "--dry-run")
    step(repo, rows)
    assert push_blocks(repo) == {"verdict-changed"}
    repo.run("approve", "--finding", "verdict-changed", "--reason", "it is the better check")
    step(repo, rows)
    assert not push_blocks(repo)
    land(repo, rows)
    step(repo, table(correct=True, grounded=True, cites=True), "--map", "passed=cites")
    assert push_blocks(repo) == {"verdict-changed"}


@pytest.mark.parametrize("where", ["config", "command line"])
@pytest.mark.parametrize("how", ["rollback", "merge"])
def test_results_from_before_a_change_that_has_landed_are_no_change(repo, where, how):
    def read_by(check):
        if where == "config":
            repo.write("evalstore.toml", f'{CONFIG}[map]\npassed = "{check}"\n')
        return [] if where == "config" else ["--map", f"passed={check}"]

    rows = table(grounded=True, cites=True)
    land(repo, rows, *read_by("grounded"))
    on_a_branch(repo, rows)
    land(repo, rows, *read_by("cites"))
    repo.git(*(["merge", "topic"] if how == "merge" else ["checkout", "@~", "prompts"]))
    repo.commit()
    assert "verdict-changed" not in push_blocks(repo)
    repo.git("push")
    step(repo, rows)
    assert not push_blocks(repo)


def test_a_change_cannot_land_unseen_behind_a_rollback_or_ahead_of_its_results(repo):
    rows = table(grounded=True, cites=True)
    land(repo, rows, "--map", "passed=grounded")
    step(repo, rows, "--map", "passed=cites")
    repo.git("checkout", "@~", "prompts")
    repo.commit()
    assert push_blocks(repo) == {"verdict-changed"}
    repo.git("reset", "--hard", "origin/main")
    repo.write("evalstore.toml", f'{CONFIG}[map]\npassed = "cites"\n')
    repo.commit()
    repo.git("push")
    step(repo, rows)
    assert push_blocks(repo) == {"verdict-changed"}


def test_one_more_check_or_another_harness_needs_none(repo):
    land(repo, table(correct=True, cites=True))
    step(repo, table(passed=True, cites=True))
    assert not push_blocks(repo)
    land(repo, table(passed=True, cites=True))
    step(repo, table(passed=True, cites=True), "--map", "passed=passed", "--map", "passed=cites")
    assert not push_blocks(repo)


@pytest.mark.parametrize(
    ("options", "rule"), [("--pass-at 2", "critical-regression"), ("--map passed=cites", "verdict-changed")]
)
def test_a_merge_that_nobody_evaluated_is_held_to_the_baselines_reading(repo, options, rule):
    land(repo, table(score=4, cites=True), "--pass-at", "3.5")
    on_a_branch(repo, table(score=(4, {"refund-1": 3}), cites=True), *options.split())
    land(repo, table(score=4, cites=True))
    repo.git("merge", "topic")
    repo.run("approve", "--unevaluated", "--reason", "they are apart")
    repo.commit()
    assert rule in push_blocks(repo)


@pytest.mark.parametrize("config_first", [False, True])
def test_they_follow_a_suite_back_to_an_earlier_name(repo, config_first):
    for name, options in [("a", ["--pass-at", "2"]), ("b", ["--pass-at", "3.5"]), ("a", [])]:
        repo.write("evalstore.toml", f'[suites.{name}]\nwatch = ["prompts/**"]\n')
        if config_first:
            repo.commit()
        step(repo, FOURS, *options)
    assert "9 passed" in repo.record(ONE_THREE)


def test_a_branchs_change_shows_however_often_main_has_changed_its_own(repo):
    rows = table(score=4, cites=True)
    land(repo, rows, "--pass-at", "2")
    on_a_branch(repo, rows, "--map", "passed=cites")
    for threshold in ("3", "3.5"):
        land(repo, rows, "--pass-at", threshold)
    repo.git("merge", "topic")
    assert "verdict-changed" in push_blocks(repo)


@pytest.mark.parametrize("check", ["grounded", "cites"])
def test_results_that_do_not_say_how_they_were_read_go_by_their_config(repo, monkeypatch, check):
    rows = table(grounded=True, cites=True)
    repo.write("evalstore.toml", f'{CONFIG}[map]\npassed = "grounded"\n')
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("evalstore.record.assembling.to_remember", lambda *_: ())
        land(repo, rows)
    repo.write("evalstore.toml", f'{CONFIG}[map]\npassed = "{check}"\n')
    step(repo, rows)
    assert ("verdict-changed" in push_blocks(repo)) == (check == "cites")


def test_compare_reads_a_file_like_the_version_beside_it(repo):
    step(repo, table(correct=True, grounded=True), "--map", "passed=grounded")
    path = repo.write("../later.json", json.dumps(table(correct=True, grounded=(True, {"visa-1": False}))))
    assert "90.0%" in repo.run("compare", "HEAD", path)


def test_only_record_advises_a_record_command(repo):
    path = repo.write("../unclear.json", json.dumps(table(grounded=True, cites=True)))
    said = repo.run("diff", path, path, code=2)
    assert "Run the same command with --map CHOICE" in said and "evalstore record" not in said


def test_no_case_is_carried_to_another_threshold(repo):
    repo.write("evalstore.toml", 'watch = ["cases.jsonl"]\ncases = ["cases.jsonl"]\n')
    for size in (9, 10):
        repo.commit()
        repo.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in table()[:size]))
        if size == 9:
            repo.record(FOURS[:9], "--pass-at", "3")
    assert "Carried 9" in repo.record(FOURS[9:], "--dry-run")
    repo.write("evalstore.toml", 'watch = ["cases.jsonl"]\ncases = ["cases.jsonl"]\npass_at = 3\n')
    assert "Carried 9" in repo.record(FOURS[9:], "--dry-run")
    assert "Carried" not in repo.record(FOURS[9:], "--pass-at", "4.5", "--dry-run")
