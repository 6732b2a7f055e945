"""Ordinary habits that must not land a break, nor block a teammate for nothing. Each goes through the push hook."""

import json
import os
import time

import pytest
from support import CASES, CONFIG, changes, rows, rules


def blocks(repo, *arguments):
    return rules(repo.json("check", *arguments), "block")


def land(repo, prompt, changed=None, *options):
    repo.version(prompt, changed, *options)
    repo.git("push")


def approve(repo, *arguments):
    repo.run("approve", *arguments, "--reason", "accepted")
    repo.commit("approve")


# A history of noise


@pytest.mark.parametrize(
    "story", [["10101"], ["01000"], ["01000", *"11111"], ["11111", "11101", "10101", "01010", "00100"]]
)
def test_no_history_excuses_a_critical_case_that_never_passes(repo, story):
    for number, marks in enumerate(story):
        repo.version(f"version {number}", {"refund-1": marks})
        repo.git("push", "origin", "main")
    repo.version("broken", {"refund-1": "00000"})
    assert blocks(repo) == {"critical-regression": ["refund-1"]}


@pytest.mark.parametrize("case", ["refund-1", "visa-1"])
def test_failures_that_were_excused_do_not_lower_the_bar(pushed, case):
    for number in range(4):
        pushed.version(f"noisy {number}", {case: "0"})
        pushed.record({case: "111"}, "--rerun")
        pushed.commit()
        pushed.git("push")
    pushed.version("broken", {case: "0"})
    assert case in pushed.refused()


@pytest.mark.parametrize(("forced", "later"), [("0", "0"), ("00000", "00000"), ("00001", "00100")])
def test_a_break_that_was_forced_through_does_not_block_the_next_push(pushed, forced, later):
    land(pushed, "steady", {"refund-1": "11111"})
    pushed.version("broken", {"refund-1": forced})
    pushed.refused()
    pushed.git("push", "--no-verify")
    land(pushed, "a teammate's edit", {"refund-1": later})


@pytest.mark.parametrize(("now", "rule"), [("e", "critical-error"), (None, "critical-removed")])
def test_a_critical_case_that_turned_flaky_may_not_go_missing(repo, now, rule):
    repo.version("flaky", {"refund-1": "10010"})
    repo.git("push", "origin", "main")
    repo.version("gone", {"refund-1": now})
    assert blocks(repo) == {rule: ["refund-1"]}


def test_a_break_forced_onto_develop_does_not_block_a_branch_cut_from_it(pushed):
    pushed.version("broken", {"refund-1": "0"})
    pushed.git("push", "--no-verify", "origin", "main:develop")
    pushed.commit("only words")
    pushed.git("push", "origin", "main:topic")
    pushed.refused()


# One pass beside one failure


def test_a_failed_critical_case_is_not_cleared_by_a_subset_of_itself(pushed):
    pushed.version("second", {"refund-1": "0"})
    pushed.version("second", {case: None for case in CASES if case != "refund-1"}, "--subset", "last-failed")
    assert blocks(pushed) == {"replaced-failure": ["refund-1"]}
    pushed.version("second")
    assert blocks(pushed) == {}


@pytest.mark.parametrize("option", ["--rerun", "--add"])
@pytest.mark.parametrize("passes", ["1", "11"])
def test_a_pass_or_two_does_not_clear_a_critical_failure(pushed, option, passes):
    pushed.version("second", {"refund-1": "0"})
    pushed.record({"refund-1": passes}, option)
    pushed.commit()
    assert "refund-1" in pushed.refused()


@pytest.mark.parametrize("earlier", [1, 3])
def test_a_file_that_the_harness_appends_to_is_refused(pushed, earlier):
    old = rows(CASES) * earlier
    pushed.write("prompts/system.txt", "second")
    pushed.record(old)
    pushed.commit()
    pushed.write("prompts/system.txt", "third")
    appended = old + rows(CASES | {"visa-1": "0"})
    assert "appends to its file" in pushed.record(appended, code=2)
    pushed.record(appended, "--at", "WORK")


@pytest.mark.parametrize("case", ["refund-1", "visa-1"])
@pytest.mark.parametrize("theirs_first", [True, False])
def test_a_colleagues_recording_of_the_same_version_excuses_nothing(pushed, case, theirs_first):
    colleague = pushed.clone("colleague")
    for _ in range(1 if theirs_first else 3):  # Each recording moves the colleague's clock on.
        colleague.record(CASES | {case: "1" * (_ + 3)})
    colleague.record({case: "111"}, "--rerun")
    colleague.commit()
    colleague.git("push")
    pushed.record(CASES | {case: "0"})
    pushed.commit()
    pushed.git("pull", "--rebase")
    assert case in pushed.refused()
    pushed.record({case: "1111"}, "--rerun")
    pushed.commit()
    pushed.git("push")


# Results that something else produced


def test_the_command_is_part_of_the_version(repo):
    repo.write("evalstore.toml", CONFIG + 'command = "run --model big"\n')
    repo.version("first")
    repo.git("push", "origin", "main")
    repo.write("evalstore.toml", CONFIG + 'command = "run --model big"\n# A remark changes nothing.\n')
    assert repo.json("status")["suites"][0]["evaluated"]
    repo.write("evalstore.toml", CONFIG + 'command = "run --model mini"\n')
    repo.commit()
    report = repo.json("check")
    assert list(rules(report, "block")) == ["unevaluated"]
    assert report["suites"][0]["files"] == [{"path": "evalstore.toml", "change": "edited"}]


def answers(latency=None, note=""):
    timing = [{} if latency is None else {"latency": latency + number} for number in range(len(CASES))]
    return [row | {"output": f"about {row['id']}{note}", **time} for row, time in zip(rows(CASES), timing, strict=True)]


@pytest.mark.parametrize(
    ("first", "second", "code", "said"),
    [
        (answers(1), answers(1), 2, "timings included"),
        (answers(1), answers(2), 0, "Every output is identical"),
        (answers(), answers(), 0, "Every output is identical"),
        (answers(1), answers(1, note="!"), 0, ""),
    ],
)
@pytest.mark.parametrize("committed", [True, False])
def test_the_last_versions_results_are_recognised(repo, first, second, code, said, committed):
    repo.record(first)
    if committed:
        repo.commit()
    repo.write("prompts/system.txt", "second")
    output = repo.record(second, code=code)
    assert said in output and ("identical" in output) == bool(said)
    repo.record(second, "--at", "WORK")


def test_an_edit_during_the_run_is_noticed_where_the_file_says_when_it_began(repo):
    def result_file(began):
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(began))
        return repo.write("../results.xml", f'<testsuite timestamp="{stamp}"><testcase name="a"/></testsuite>')

    now = time.time()
    os.utime(repo.root / "prompts/system.txt", (now - 100, now - 100))
    assert "began before the last change" in repo.run("record", result_file(now - 200), code=2)
    assert "began before" not in repo.run("record", result_file(now - 50))


@pytest.mark.parametrize("shallow", [False, True])
def test_a_rollback_by_plain_git_is_the_baseline_of_what_follows(pushed, shallow):
    pushed.version("a trial", {"refund-1": "0"})
    approve(pushed, "refund-1")
    pushed.git("checkout", "HEAD~2", "--", "prompts")
    pushed.commit("roll back")
    for number in range(3):
        pushed.write("prompts/system.txt", f"a typo fixed on the forge {number}")
        pushed.commit()
        pushed.commit("something else")
    pushed.git("push", "--no-verify")
    base = pushed.git("rev-parse", "HEAD")
    pushed.version("broken", {"refund-1": "0"})
    pushed.git("push", "--no-verify", "origin", "main:topic")
    judge = pushed.clone("ci", "--depth=2", "--branch=topic") if shallow else pushed
    assert blocks(judge, "--against", base) == {"critical-regression": ["refund-1"]}


# Renames and losses


def with_inputs(outcomes, rename=lambda case: case):
    return [row | {"id": rename(row["id"]), "input": f"ask {row['id']}"} for row in rows(outcomes)]


def test_a_renamed_case_is_found_by_its_input_and_keeps_its_record(repo):
    for number in range(3):
        repo.write("prompts/system.txt", f"version {number}")
        repo.record(with_inputs(CASES))
        repo.commit()
    repo.write("prompts/system.txt", "renamed")
    repo.record(with_inputs(CASES | {"refund-1": "0"}, "new-{}".format))
    report = repo.json("diff")
    assert changes(report) == {f"new-{case}": "renamed" for case in CASES} | {"new-refund-1": "newly_failing"}
    broken = report["suites"][0]["changes"][0]
    assert (broken["old_id"], broken["record"]) == ("refund-1", {"passed": 3, "trials": 3})
    assert rules(report, "block") == {"critical-regression": ["new-refund-1"]}


def test_a_renamed_case_that_leaves_a_critical_type_needs_approval(repo):
    repo.record(with_inputs(CASES))
    repo.commit()
    repo.write("prompts/system.txt", "renamed")
    repo.record([row | {"type": "other"} for row in with_inputs(CASES, "new-{}".format)])
    assert rules(repo.json("diff"), "block") == {
        "critical-moved": ["new-refund-1", "new-refund-2"],
        "rule-unmatched": [],
    }


@pytest.mark.parametrize("new_type", ["refund", "returns"])
def test_approving_a_removal_does_not_land_the_failure_that_took_its_place(pushed, new_type):
    pushed.write("prompts/system.txt", "second")
    renamed = [
        row | {"id": f"new-{row['id']}", "type": new_type} if row["type"] == "refund" else row
        for row in rows(CASES | {"refund-1": "0"})
    ]
    pushed.record(renamed)
    approve(pushed, "refund-1", "refund-2")
    assert "new-refund-1" in pushed.refused("origin", "main:topic")


@pytest.mark.parametrize("layout", ["named", "split", "store moved"])
def test_moving_a_suite_hides_nothing(pushed, layout):
    pushed.git("mv", "prompts", "support")
    suites = ["a", "b"] if layout == "split" else ["a"]
    pushed.write("evalstore.toml", "".join(f'[suites.{name}]\nwatch = ["support"]\n' for name in suites))
    if layout == "store moved":
        pushed.git("mv", ".evalstore/default", ".evalstore/a")
    for broken in ({"refund-1": "0"}, {}):
        for number, name in reversed(list(enumerate(suites))):
            said = pushed.record(rows(CASES | broken)[number :: len(suites)], "--suite", name)
        pushed.commit()
        assert ("would block" in said) == (pushed.json("status")["suites"][0]["verdict"] == "block") == bool(broken)
        assert "refund-1" in pushed.refused() if broken else "WARNING" in pushed.git("push")


def test_a_suite_that_was_renamed_without_results_keeps_its_baseline(pushed):
    pushed.write("evalstore.toml", 'critical = ["refund"]\n[suites.a]\nwatch = ["prompts/**"]\n')
    approve(pushed, "--unevaluated")
    assert "critical cases worked before and are now removed" in pushed.refused()
    approve(pushed, "--suite", "default", "--against", "origin/main", "--type", "refund")
    pushed.git("push")
    pushed.version("broken", {"refund-1": "0"})
    assert "refund-1" in pushed.refused()


def test_cases_that_move_to_a_suite_of_their_own_keep_their_baseline(pushed):
    pushed.write("evalstore.toml", CONFIG + '[suites.refunds]\nwatch = ["prompts"]\n')
    pushed.record({case: marks for case, marks in CASES.items() if "visa" in case})
    pushed.record({"refund-1": "0", "refund-2": "1"}, "--suite", "refunds")
    pushed.commit()
    assert blocks(pushed, "--suite", "refunds") == {"critical-regression": ["refund-1"]}
    assert blocks(pushed, "--suite", "default") == {}


@pytest.mark.parametrize("reason", ["not critical there", "its reference is behind a gap"])
def test_a_case_cannot_shed_its_guard_by_moving_to_another_suite(repo, reason):
    critical = "[]" if reason == "not critical there" else '["refund*"]'
    repo.write("evalstore.toml", f'{CONFIG}[suites.other]\nwatch = ["prompts"]\ncritical = {critical}\n')
    for prompt, marks in (("first", "1"), ("second", "1" if critical == "[]" else "e")):
        repo.version(prompt, {"refund-1": marks})
        repo.record({"refund-9": "1"}, "--suite", "other")
        repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.version("third", {"refund-1": None})
    repo.record({"refund-9": "1", "refund-1": "1"}, "--suite", "other")
    repo.commit()
    assert blocks(repo, "--suite", "default") == {"critical-removed": ["refund-1"]}


def test_a_release_is_compared_with_the_last_one_across_a_renamed_suite(pushed):
    pushed.git("push", "origin", "main:refs/tags/v1")
    pushed.write("evalstore.toml", '[suites.a]\nwatch = ["prompts/**"]\n')
    pushed.version("broken", {"refund-1": "0"})
    pushed.git("push", "--no-verify")
    assert "refund-1" in pushed.refused("origin", "main:refs/tags/v2")


def test_a_new_critical_case_may_fail_but_not_break_within_the_push(pushed):
    pushed.version("second", {"refund-8": "0", "refund-9": "1"})
    assert "1 added case fails: refund-8" in pushed.run("check")
    pushed.version("third", {"refund-8": "0", "refund-9": "0"})
    assert blocks(pushed) == {"added-failing": ["refund-9"]}


def test_a_new_critical_case_that_worked_within_the_push_may_not_end_in_errors(pushed):
    pushed.version("second", {"refund-8": "e", "refund-9": "1"})
    pushed.version("third", {"refund-8": "e", "refund-9": "e"})
    assert blocks(pushed) == {"critical-error": ["refund-9"]}
    approve(pushed, "refund-9")
    assert blocks(pushed) == {}


@pytest.mark.parametrize(("lost", "level"), [(2, "warn"), (3, "block")])
@pytest.mark.parametrize("how", [None, "s"])
def test_passing_cases_that_vanish_in_numbers_need_review(pushed, lost, level, how):
    many = {f"visa-{number}": "1" for number in range(10, 500)}
    land(pushed, "many", many)
    pushed.version("a shard is lost", many | dict.fromkeys(list(many)[:lost], how))
    assert pushed.json("check")["verdict"] == level
    approve(pushed, "--all")
    assert pushed.json("check")["verdict"] == "pass"


# Approvals and releases


@pytest.mark.parametrize("fix", ["edit", "rollback"])
def test_an_approval_is_spent_once_its_break_is_fixed(pushed, fix):
    pushed.git("tag", "v1")
    pushed.git("push", "origin", "v1")
    pushed.version("broken", {"refund-1": "0"})
    approve(pushed, "refund-1")
    pushed.version("still broken", {"refund-1": "0"})
    assert pushed.json("diff", "v1", "HEAD")["verdict"] == "pass"
    pushed.version("fixed") if fix == "edit" else pushed.git("checkout", "v1", "--", "prompts")
    pushed.commit()
    pushed.version("broken again", {"refund-1": "0"})
    pushed.git("push", "--no-verify")
    assert rules(pushed.json("diff", "v1", "HEAD"), "block") == {"critical-regression": ["refund-1"]}
    assert "has since been fixed" in pushed.refused("origin", "main:refs/tags/v2")
    approve(pushed, "refund-1")
    pushed.git("push", "origin", "main:refs/tags/v2")


@pytest.mark.parametrize("rewrite", ["amend", "squash"])
def test_an_approval_is_spent_though_history_was_rewritten(pushed, rewrite):
    pushed.git("switch", "-c", "topic")
    pushed.version("broken", {"refund-1": "0"})
    approve(pushed, "refund-1")
    pushed.version("fixed")
    if rewrite == "amend":
        pushed.git("reset", "--soft", "main")
        pushed.commit("one commit with the fix")
    pushed.version("broken again", {"refund-1": "0"})
    pushed.git("switch", "main")
    pushed.git("merge", "--squash" if rewrite == "squash" else "--ff-only", "topic")
    pushed.commit()
    assert "refund-1" in pushed.refused()


@pytest.mark.parametrize("first", [{"mini": "0", "big": "1"}, {"big": "1"}, {"mini": "1", "big": "e"}])
def test_an_approval_covers_only_what_the_person_saw(repo, first):
    def record(prompt, **marks):
        repo.write("prompts/system.txt", prompt)
        repo.record([row | {"variant": name} for name in marks for row in rows(CASES | {"refund-1": marks[name]})])
        repo.commit()

    record("first", mini="1", big="1")
    repo.git("push", "-u", "origin", "main")
    record("second", **first)
    approve(repo, "--type", "*")
    assert blocks(repo) == {}
    record("third", **first | {"big": "0"})
    assert blocks(repo)["critical-regression"] == ["refund-1"]


def test_a_hotfix_that_was_merged_forward_is_not_the_previous_release(pushed):
    def release(tag):
        pushed.git("tag", tag)
        return pushed.try_git("push", "origin", tag)

    release("v1.0")
    land(pushed, "fixed", {"refund-3": "1"})
    release("v2.0")
    pushed.git("switch", "-c", "release/1.0", "v1.0")
    pushed.version("hotfix", file="other.txt")
    assert release("v1.0.1")[0] == 0
    pushed.git("switch", "main")
    pushed.git("merge", "--no-edit", "release/1.0")
    pushed.version("broken again")
    pushed.git("push", "--no-verify")
    code, printed = release("v2.1")
    assert code and "at v2.0" in printed


@pytest.mark.parametrize(("remote", "is_blocked"), [("upstream", False), ("deployed", True)])
def test_a_topic_in_a_fork_answers_only_for_what_it_adds_to_upstream(pushed, remote, is_blocked):
    pushed.git("switch", "-c", "topic")
    pushed.version("second", {"refund-1": "0"})
    pushed.git("update-ref", f"refs/remotes/{remote}/main", "HEAD")
    pushed.commit("words")
    assert bool(pushed.try_git("push", "origin", "topic")[0]) == is_blocked
    assert bool(blocks(pushed)) == is_blocked


def test_a_release_may_not_have_a_break_that_the_default_branch_lacks(pushed):
    pushed.git("push", "origin", "main:refs/tags/v1")
    land(pushed, "fixed", {"refund-3": "1"})
    pushed.version("broken again")
    assert "refund-3" in pushed.refused("origin", "main:refs/tags/v2")


def test_a_default_branch_that_nobody_evaluated_keeps_saying_so(pushed):
    pushed.write("prompts/system.txt", "edited on the forge")
    pushed.commit()
    pushed.git("push", "--no-verify")
    for _ in range(2):
        pushed.commit("something else")
        assert "still has no results" in pushed.git("push")
    assert pushed.json("status")["suites"][0]["next"] == "evalstore record RESULTS_FILE"
    approve(pushed, "--unevaluated")
    pushed.git("push")
    pushed.commit("something else")
    assert "WARNING" not in pushed.git("push")


@pytest.mark.parametrize(("changed", "goes"), [({}, True), ({"refund-1": "0"}, False)])
def test_a_published_tag_gets_to_another_remote_with_results_recorded_later(pushed, changed, goes):
    pushed.write("prompts/system.txt", "a typo fixed")
    approve(pushed, "--unevaluated")
    pushed.git("tag", "v1")
    pushed.version("later")
    pushed.git("init", "--bare", "../mirror.git")
    assert "record --at v1" in pushed.refused("../mirror.git", "main", "v1")
    pushed.record(CASES | changed, "--at", "v1")
    pushed.commit()
    assert (pushed.try_git("push", "../mirror.git", "main", "v1")[0] == 0) == goes


# Conflicts


def test_a_hotfix_is_cherry_picked_with_its_results(pushed):
    pushed.git("branch", "release/1")
    pushed.version("next", file="other.txt")
    pushed.record(CASES | {"visa-3": "1"})
    pushed.commit("the hotfix")
    pushed.git("switch", "release/1")
    pushed.version("on the release", file="third.txt")
    pushed.git("cherry-pick", "main")
    pushed.run("verify")


@pytest.mark.parametrize("size", [1, 6, 3000])
def test_both_sides_revert_and_one_records_alike(pushed, size):
    def record(prompt):
        pushed.write("prompts/other.txt", prompt)
        pushed.record(
            [{"id": f"c{n}", "passed": False, "score": n % 7 / 7, "input": f"q {n * n}"} for n in range(size)]
        )
        pushed.run("approve", "c0", "--reason", "the same reason")
        pushed.commit(prompt)

    record("bad")
    pushed.git("branch", "release/1")
    pushed.git("revert", "--no-edit", "HEAD")
    pushed.git("switch", "release/1")
    pushed.git("revert", "--no-edit", "HEAD")
    record("again")
    pushed.git("merge", "--no-edit", "main")
    assert json.loads(pushed.run("verify", "--format", "json"))["ok"]


# References


def test_a_verdict_is_remembered_through_any_gap_and_a_prune(pushed):
    for number in range(14):
        pushed.version(f"skipped {number}", {"visa-1": "s"})
    pushed.git("push")
    pushed.run("prune", "--keep", "1")
    pushed.commit()
    pushed.git("push")
    pushed.version("back", {"visa-1": "0"})
    assert blocks(pushed)["regression"] == ["visa-1"]


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_new_critical_case_may_not_break_when_main_is_merged_in(pushed, how):
    pushed.git("switch", "-c", "topic")
    pushed.version("a new case", {"refund-9": "1"}, file="cases.txt")
    pushed.git("switch", "main")
    for number in range(2):
        land(pushed, f"meanwhile {number}")
    pushed.git("switch", "topic")
    pushed.git(how, "main", *["--no-edit"] * (how == "merge"))
    pushed.record(CASES | {"refund-9": "0"})
    pushed.commit()
    assert blocks(pushed) == {"added-failing": ["refund-9"]}


@pytest.mark.parametrize("gap", ["e", None])
def test_an_approved_gap_does_not_land_the_break_before_it(pushed, gap):
    pushed.version("gone", {"refund-1": gap})
    approve(pushed, "refund-1")
    pushed.version("broken", {"refund-1": "0"})
    pushed.version("gone again", {"refund-1": gap})
    assert blocks(pushed) == {"unresolved": ["refund-1"]}


def test_one_pass_recorded_over_a_failure_is_no_reference(pushed):
    pushed.record({"refund-3": "1"}, "--subset", "by-hand")
    pushed.commit()
    pushed.git("push")
    land(pushed, "a harmless edit")


def test_a_removed_suite_is_no_baseline_for_a_later_one(pushed):
    pushed.write("evalstore.toml", '[suites.other]\nwatch = ["prompts/**"]\n')
    pushed.record({"other-1": "1"})
    pushed.commit()
    pushed.git("push", "--no-verify")
    pushed.write("evalstore.toml", '[suites.other]\nwatch = ["prompts/**"]\n[suites.new]\nwatch = ["prompts/**"]\n')
    pushed.record(dict.fromkeys(CASES, "0"), "--suite", "new")
    pushed.commit()
    assert pushed.json("check")["verdict"] == "pass"


def test_a_critical_pattern_must_match_in_some_suite(repo):
    suites = '[suites.a]\nwatch = ["prompts"]\n[suites.b]\nwatch = ["prompts"]\n'
    repo.write("evalstore.toml", 'critical = ["refund", "safety"]\n' + suites)
    repo.record(CASES, "--suite", "a")
    for other, verdict in (("safety-1", "pass"), ("saftey-1", "block")):
        repo.record({other: "1"}, "--suite", "b")
        repo.commit()
        assert [suite["verdict"] for suite in repo.json("check")["suites"]] == [verdict, verdict]


def test_a_prompt_that_moves_out_of_watch_warns(pushed):
    pushed.version("another file", file="other.txt")
    pushed.git("push")
    pushed.git("mv", "prompts/system.txt", "system.txt")
    pushed.record()
    pushed.commit()
    assert "system.txt no longer watched" in pushed.git("push")


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
@pytest.mark.parametrize("attempt", range(3))
def test_a_teammates_version_that_never_had_the_break_spends_no_approval(pushed, how, attempt):
    """The order of a merge's two sides goes by their hashes, so several are tried."""
    teammate = pushed.clone("teammate")
    teammate.version(f"unrelated {attempt}", file="other.txt")
    teammate.git("push")
    pushed.version("second", {"refund-1": "0"})
    approve(pushed, "refund-1")
    pushed.git("pull", how, "--no-edit")
    pushed.record(CASES | {"refund-1": "0"})
    pushed.commit()
    assert blocks(pushed, "--against", "origin/main") == {}


def test_an_approval_that_landed_does_not_come_back_with_a_reverted_revert(pushed):
    pushed.write("prompts/system.txt", "second")
    pushed.record(CASES | {"refund-1": "0"})
    approve(pushed, "refund-1")
    pushed.git("push")
    pushed.git("revert", "--no-edit", "HEAD")
    pushed.git("push")
    pushed.git("revert", "--no-edit", "HEAD")
    assert blocks(pushed, "--against", "origin/main") == {"critical-regression": ["refund-1"]}


def test_check_fetches_a_base_that_a_clone_of_one_branch_lacks(pushed):
    pushed.version("second", {"refund-1": "0"})
    pushed.git("push", "--no-verify", "origin", "main:topic")
    clone = pushed.clone("ci", "--depth=1", "--branch=topic")
    assert blocks(clone, "--base", "main") == {"critical-regression": ["refund-1"]}
    assert "'mian' is not a revision" in clone.run("check", "--base", "mian", code=2)


def test_a_baselines_name_means_the_remotes_branch(repo):
    """refund-3 fails in the first version, is fixed on main, and breaks again on topic."""
    repo.version("first")
    repo.git("push", "origin", "main", "main:refs/tags/main")
    stale = repo.clone("stale")
    repo.version("fixed", {"refund-3": "1"})
    fixed = repo.git("rev-parse", "HEAD")
    repo.version("broken again")
    repo.git("push", "origin", f"{fixed}:refs/heads/main", "HEAD:refs/heads/topic")
    broken = {"critical-regression": ["refund-3"]}

    assert blocks(stale, "--base", "main", "--head", "topic") == broken
    assert blocks(stale, "--against", "main", "--head", "topic") == {}  # As in `diff`, that is the clone's own.
    fork = stale.root.with_name("fork.git")
    stale.git("clone", "--bare", ".", fork)
    stale.git("remote", "rename", "origin", "upstream")
    stale.git("remote", "add", "origin", fork)
    stale.git("fetch", "upstream")
    stale.git("switch", "--no-track", "-c", "mine", "upstream/topic")
    assert blocks(stale, "--base", "main") == broken
    assert blocks(stale, "--full", "--base", "main") == {}  # A release starts from the tag.
    assert blocks(repo, "--base", "refs/heads/main") == broken  # This clone's main is the candidate itself.
    for number, options in enumerate([("--base", "origin/main"), ("--against", fixed)]):
        assert blocks(repo.clone(f"ci{number}", "--depth=1", "--branch=topic"), *options) == broken
    repo.git("remote", "set-url", "origin", repo.root / "gone")
    repo.git("update-ref", "refs/heads/HEAD", fixed)
    assert blocks(repo, "--base", "main") == broken


def test_a_break_can_be_approved_on_a_return_to_its_version(pushed):
    pushed.version("second", {"refund-1": "0"})
    pushed.version("third")
    pushed.version("second", {"refund-1": "0", "visa-3": "1"})
    approve(pushed, "refund-1")
    assert blocks(pushed, "--against", "origin/main") == {}
