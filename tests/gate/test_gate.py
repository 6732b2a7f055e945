"""The rules of docs/rules.md, one by one, on real commits."""

import pytest
from support import CASES, CONFIG, changes, rows, rules

from evalstore.baseline.project import Project
from evalstore.baseline.remote import Remote
from evalstore.baseline.verdicts import assess_push


@pytest.fixture
def base(repo):
    repo.version("first")
    repo.git("push", "-u", "origin", "main")
    return repo


def levels(repo, ref):
    """What the pre-push hook finds for HEAD going to a ref."""
    project = Project(repo.root)
    remote = Remote(project.git, "origin")
    report = assess_push(project, remote, ref, repo.git("rev-parse", "HEAD"), remote.tip(ref))
    return {finding.rule: finding.level for suite in report.suites for finding in suite.findings}


def land(repo):
    repo.git("push", "origin", "main")


@pytest.mark.parametrize(
    ("changed", "rule", "strict", "wip"),
    [
        ({"refund-1": "0"}, "critical-regression", "block", "block"),
        ({"refund-1": "e"}, "critical-error", "block", "block"),
        ({"refund-1": None}, "critical-removed", "block", "block"),
        ({"refund-1": "s"}, "critical-removed", "block", "block"),
        ({"visa-1": "0"}, "regression", "block", "warn"),
        ({"visa-1": "e"}, "error", "block", "warn"),
        ({"visa-1": None}, "removed", "warn", "warn"),
        ({"visa-1": "s"}, "removed", "warn", "warn"),
    ],
)
def test_case_findings_and_their_approval(base, changed, rule, strict, wip):
    base.version("second", changed)
    assert levels(base, "refs/heads/main")[rule] == strict
    assert levels(base, "refs/heads/topic")[rule] == wip
    assert rules(base.json("check"))[rule] == list(changed)
    base.run("check", code=int(strict == "block"))

    base.run("approve", *changed, "--reason", "the old answer was wrong")
    base.commit()
    assert base.json("check")["verdict"] == "pass"
    assert "the old answer was wrong" in base.run("check")


@pytest.mark.parametrize("changed", [{"refund-3": "1"}, {"refund-3": None}, {"refund-3": "e"}, {"refund-9": "0"}])
def test_what_did_not_pass_before_cannot_block(base, changed):
    base.version("second", changed)
    assert base.json("check")["verdict"] == "pass"


def test_unreviewed_warn_spares_other_types_only(repo):
    repo.write("evalstore.toml", CONFIG + 'unreviewed = "warn"\n')
    repo.version("first")
    land(repo)
    repo.version("second", {"visa-1": "0", "refund-1": "0"})
    assert levels(repo, "refs/heads/main") == {
        "critical-regression": "block",
        "regression": "warn",
        "mean-drop": "note",
    }


def test_a_critical_case_cannot_move_to_another_type(base):
    base.write("prompts/system.txt", "second")
    base.record([row | {"type": "other"} if row["id"] == "refund-1" else row for row in rows(CASES)])
    base.commit()
    assert levels(base, "refs/heads/topic") == {"critical-moved": "block"}


def test_critical_matches_tags_and_ignores_case(repo):
    repo.write("evalstore.toml", 'watch = ["prompts"]\ncritical = ["RISK=High", "REFUND", "safety"]\n')
    for prompt, outcomes in (("first", CASES), ("second", CASES | {"visa-1": "0", "visa-2": "0", "refund-1": "0"})):
        repo.write("prompts/system.txt", prompt)
        repo.record([row | {"tags": {"risk": "high" if row["id"] == "visa-1" else "low"}} for row in rows(outcomes)])
        repo.commit()
    report = repo.json("diff", "HEAD~", "HEAD", "--by", "risk")
    assert (
        rules(report, "block").items()
        >= {"critical-regression": ["refund-1", "visa-1"], "regression": ["visa-2"]}.items()
    )
    assert {row["value"]: row["new"]["cases"] for row in report["suites"][0]["groups"]} == {"high": 1, "low": 5}
    assert "'safety' matches no case" in repo.run("diff", "HEAD~", "HEAD")


def test_an_edited_prompt_never_rides_on_old_results(base):
    base.write("prompts/system.txt", "second")
    base.commit()
    assert levels(base, "refs/heads/main") == {"unevaluated": "block"}
    assert levels(base, "refs/heads/topic") == {"unevaluated": "warn"}

    base.run("approve", "--unevaluated", "--reason", "a typo")
    base.commit()
    assert base.json("check")["verdict"] == "pass"
    assert levels(base, "refs/tags/v1") == {"not-full": "block"}

    base.write("prompts/system.txt", "third")
    base.commit()
    assert levels(base, "refs/heads/main") == {"unevaluated": "block"}


def test_editing_the_prompt_after_a_blocked_push_does_not_shake_the_block_off(base):
    base.version("second", {"refund-1": "0"})
    base.write("prompts/system.txt", "third")
    base.run("approve", "--unevaluated", "--reason", "a typo")
    base.commit()
    assert levels(base, "refs/heads/topic")["critical-regression"] == "block"
    assert "was not evaluated. The last results" in base.run("check", code=1)


def test_deleted_results_are_not_a_pass(base):
    base.git("rm", "-r", ".evalstore")
    base.commit()
    assert levels(base, "refs/heads/main") == {"unevaluated": "block"}


def test_no_pairs(base):
    base.write("prompts/system.txt", "second")
    base.record({"visa-8": "1", "visa-9": "1"})
    base.commit()
    assert levels(base, "refs/heads/main")["no-pairs"] == "block"
    assert levels(base, "refs/heads/topic")["no-pairs"] == "warn"
    assert "did the ids change?" in base.run("check", code=1)
    base.run("approve", "--all", "--type", "refund", "--reason", "new ids")
    base.commit()
    assert list(rules(base.json("check"))) == ["rule-unmatched"]
    base.record({"visa-8": "1", "refund-9": "1"})
    base.commit()
    assert base.json("check")["verdict"] == "pass"


def test_a_first_version_of_only_errors_is_no_baseline(repo):
    repo.version("first", dict.fromkeys(CASES, "e"))
    assert levels(repo, "refs/heads/main") == {"no-verdicts": "block"}


@pytest.mark.parametrize(("size", "blocked"), [(20, True), (400, False)])
def test_max_drop_must_be_shown(repo, size, blocked):
    repo.write("evalstore.toml", CONFIG + 'unreviewed = "warn"\nmax_drop = 0.02\n')
    many = {f"visa-{number}": "1" for number in range(size)}
    repo.version("first", many)
    land(repo)
    repo.version("second", many | {"visa-1": "0"})
    assert levels(repo, "refs/heads/main").get("max-drop") == ("block" if blocked else None)
    assert levels(repo, "refs/heads/topic").get("max-drop") == ("warn" if blocked else None)


def test_the_stricter_policy_applies_until_a_weaker_one_has_landed(base):
    base.version("second", {"refund-1": "0", "visa-1": "0"})
    base.write("evalstore.toml", 'watch = ["prompts/**"]\nunreviewed = "warn"\nprotected = []\n')
    base.commit()
    found = levels(base, "refs/heads/main")
    assert (found["critical-regression"], found["regression"], found["policy-weakened"]) == ("block", "block", "warn")
    assert levels(base, "refs/heads/develop")["regression"] == "block"


def test_narrowing_watch_is_a_weaker_policy(base):
    base.version("tools", file="tools.txt")
    land(base)
    base.write("evalstore.toml", CONFIG.replace("**", "system.txt"))
    base.commit()
    assert "prompts/tools.txt no longer watched" in base.run("check")


@pytest.mark.parametrize("paths", [[".evalstore", "evalstore.toml"], ["evalstore.toml"]])
def test_taking_evalstore_out_removes_its_cases(base, paths):
    base.git("rm", "-r", *paths)
    base.commit()
    assert levels(base, "refs/heads/main") == {
        "critical-removed": "block",
        "removed": "warn",
        "policy-weakened": "warn",
    }
    (command,) = base.json("check")["suites"][0]["commands"]
    base.follow(command)
    base.commit()
    assert "block" not in levels(base, "refs/heads/main").values()


def test_a_broken_config_that_landed_does_not_lock_out_its_repair(base):
    base.write("evalstore.toml", "watch = [")
    base.commit()
    land(base)
    base.write("evalstore.toml", CONFIG)
    base.version("second", {"refund-1": "0"})
    assert rules(base.json("check"), "block") == {"critical-regression": ["refund-1"]}


def test_lowering_pass_at_hides_nothing(repo):
    repo.record([{"id": "a", "type": "refund", "score": 0.9}, {"id": "b", "score": 0.9}], "--pass-at", "0.8")
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.record([{"id": "a", "type": "refund", "score": 0.4}, {"id": "b", "score": 0.9}], "--pass-at", "0.3")
    found = rules(repo.json("diff"))
    assert found["critical-regression"] == ["a"] and "policy-weakened" in found


@pytest.mark.parametrize(
    ("kind", "drop", "blocked"), [("refund", 0.3, True), ("refund", 0.01, False), ("visa", 0.3, False)]
)
def test_a_critical_types_score_may_not_drop(repo, kind, drop, blocked):
    def scores(less):
        return [{"id": f"c{n}", "type": kind, "passed": True, "score": 0.9 - n % 5 / 50 - less} for n in range(60)]

    repo.record(scores(0))
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.record(scores(drop))
    report = repo.json("diff")
    assert ("critical-score-drop" in rules(report, "block")) == blocked
    assert report["suites"][0]["measures"][0]["delta"]["estimate"] == pytest.approx(-drop)


def test_a_critical_type_may_not_sag_though_no_case_breaks(repo):
    repo.version("first", {f"refund-{number}": "11111" for number in range(30)})
    land(repo)
    repo.version("second", {f"refund-{number}": "11110" for number in range(30)})
    assert list(rules(repo.json("check"), "block")) == ["critical-type-drop"]
    repo.run("approve", "--type", "refund", "--reason", "accepted")
    repo.commit()
    assert repo.json("check")["verdict"] == "pass"


def test_an_edited_case_warns_and_can_still_newly_fail(repo):
    repo.record([row | {"input": "old"} for row in rows(CASES)])
    repo.commit()
    repo.write("prompts/system.txt", "second")
    edited = ("refund-1", "visa-1")
    repo.record([row | {"input": "new" if row["id"] in edited else "old"} for row in rows(CASES | {"refund-1": "0"})])
    report = repo.json("diff")
    assert changes(report) == {"refund-1": "newly_failing", "visa-1": "edited"}
    assert rules(report)["edited"] == list(edited)


def test_recording_until_it_passes_is_named(base):
    base.version("second", {"refund-1": "0"})
    base.version("second")
    assert levels(base, "refs/heads/main") == {"replaced-failure": "warn"}


def test_the_same_version_is_compared_when_its_runs_differ(base):
    base.version("first", {"refund-1": "0"})
    assert rules(base.json("check"), "block") == {"critical-regression": ["refund-1"]}


@pytest.mark.parametrize("gap", ["e", "s", None])
def test_a_case_keeps_its_last_verdict_along_the_lineage(base, gap):
    base.version("second", {"visa-1": gap})
    base.version("third", {"visa-1": gap})
    land(base)
    base.version("fourth", {"visa-1": "0"})
    assert rules(base.json("check"), "block") == {"regression": ["visa-1"]}


def test_subsets_protect_what_they_leave_out(base):
    for number in range(20):
        base.write("prompts/system.txt", f"edit {number}")
        base.record({case: marks for case, marks in CASES.items() if "refund" in case}, "--subset", "fast")
        base.commit()
    assert base.json("check")["verdict"] == "pass"
    assert list(rules(base.json("check", "--full"))) == ["not-full"]
    land(base)
    base.version("full", {"visa-1": "0", "visa-2": None})
    assert changes(base.json("check")) == {"visa-1": "newly_failing", "visa-2": "removed"}


def test_a_subset_must_hold_the_critical_cases(base):
    base.write("prompts/system.txt", "second")
    base.record({"refund-1": "1"}, "--subset", "fast")
    assert rules(base.json("diff")) == {"critical-removed": ["refund-2"]}


def test_an_approval_is_spent_once_it_lands_even_if_renamed(base):
    base.version("second", {"refund-1": "0"})
    base.run("approve", "refund-1", "--reason", "accepted")
    base.commit()
    land(base)
    base.version("fixed")
    land(base)
    base.version("broken again", {"refund-1": "0"})
    base.run("check", code=1)
    (approval,) = base.stored("*.toml")
    approval.rename(approval.with_name("other.toml"))
    base.commit()
    base.run("check", code=1)


def test_approve_all_leaves_critical_cases_out(base):
    base.version("second", {"refund-1": "0", "visa-1": "0"})
    base.run("approve", "--all", "--reason", "accepted")
    base.commit()
    assert rules(base.json("check"), "block") == {"critical-regression": ["refund-1"]}
    assert "Did you mean 'refund-" in base.run("approve", "refund1", "--reason", "x", code=2)
    assert "needs a reason" in base.run("approve", "refund-1", code=2)


def test_the_oldest_evaluated_version_is_the_baseline_of_a_first_push(repo):
    repo.version("first")
    assert levels(repo, "refs/heads/main") == {}
    repo.version("second", {"refund-1": "0"})
    repo.version("third", {"refund-1": "0"})
    assert levels(repo, "refs/heads/main")["critical-regression"] == "block"


def test_so_it_is_when_the_remote_has_no_results_yet(repo):
    repo.git("add", "prompts")
    repo.git("commit", "-m", "before evalstore")
    land(repo)
    repo.commit()
    assert levels(repo, "refs/heads/main") == {"unevaluated": "block"}
    repo.version("second")
    repo.version("third", {"refund-1": "0"})
    assert levels(repo, "refs/heads/main")["critical-regression"] == "block"


def test_a_branch_is_not_blamed_for_what_main_fixed_since(base):
    base.version("fix", {"refund-3": "1"})
    land(base)
    base.git("switch", "-c", "topic", "HEAD~")
    base.version("other", file="tools.txt")
    assert levels(base, "refs/heads/topic") == {}
    assert base.json("check")["verdict"] == "pass"


def test_a_release_is_judged_against_the_previous_pushed_release(base):
    base.git("tag", "-a", "v1", "-m", "v1")
    base.git("push", "origin", "v1")
    base.version("second", {"visa-1": "0"})
    base.git("tag", "v2")  # Never pushed, so it is no baseline.
    land(base)
    base.version("third", {"visa-1": "0"})
    assert levels(base, "refs/tags/v3")["regression"] == "block"
    assert levels(base, "refs/heads/visa-fix") == {}


def test_variants_pair_by_name_or_with_each_other(repo):
    def record(prompt, **outcomes):
        repo.write("prompts/system.txt", prompt)
        repo.record([{"id": "a", "variant": name, "passed": passed} for name, passed in outcomes.items()])
        report = repo.json("diff")
        repo.commit()
        return {each["variant"]: each["change"] for each in report["suites"][0]["changes"]}

    record("first", small=True)
    assert record("second", large=False) == {"large": "newly_failing"}
    assert record("third", small=True, large=True) == {"large": "newly_passing", "small": "added"}


def test_suites_are_judged_apart(repo):
    repo.write(
        "evalstore.toml", 'critical = ["refund"]\n[suites.a]\nwatch = ["prompts"]\n[suites.b]\nwatch = ["b.txt"]\n'
    )
    repo.write("b.txt", "first")
    assert "--suite" in repo.record(code=2)
    repo.record(CASES, "--suite", "a")
    repo.version("first", {}, "--suite", "b")
    land(repo)
    repo.write("b.txt", "second")
    repo.version("first", {"refund-1": "0"}, "--suite", "b")
    assert {suite["name"]: suite["verdict"] for suite in repo.json("check")["suites"]} == {"a": "pass", "b": "block"}
    assert "evalstore approve --suite b refund-1" in repo.run("check", code=1)


def test_reruns_by_hand_clear_a_suspect(base):
    base.version("second", {"refund-1": "0"})
    assert "record --rerun" in base.run("check", code=1)
    base.record({"refund-1": "111"}, "--rerun")
    base.commit()
    report = base.json("check")
    assert (changes(report), report["verdict"]) == ({"refund-1": "flaky"}, "pass")
    assert report["suites"][0]["new"]["failed"] == 3


def edit_on_the_forge(repo):
    repo.write("prompts/system.txt", "edited with no eval")
    repo.commit()
    land(repo)


@pytest.mark.parametrize("committed", [True, False])
def test_going_back_to_an_earlier_version_makes_it_the_newest_again(base, committed):
    base.write("prompts/system.txt", "given up")
    base.record(CASES | {"refund-1": "0"})
    if committed:
        base.commit()
    base.version("first")
    assert levels(base, "refs/heads/main") == {}
    assert base.json("show")["suites"][0]["trials"] == 6
    edit_on_the_forge(base)
    base.version("next", {"refund-1": "0"})
    assert levels(base, "refs/heads/main")["critical-regression"] == "block"


def test_an_unevaluated_version_stands_on_its_predecessor_and_not_on_an_experiment(base):
    base.write("prompts/system.txt", "given up")
    base.record(CASES | {"refund-1": "0"})
    base.git("checkout", "prompts")
    base.commit("keep the experiment's results")
    base.write("prompts/system.txt", "a typo fixed")
    base.run("approve", "--unevaluated", "--reason", "a typo")
    base.commit()
    assert base.json("check")["verdict"] == "pass"


@pytest.mark.parametrize("left_out", [None, "s"])
def test_leaving_a_broken_case_out_does_not_land_it(base, left_out):
    base.version("second", {"visa-1": "0"})
    base.version("third", {"visa-1": left_out}, *["--subset", "fast"] * (left_out is None))
    assert rules(base.json("check"), "block") == {"unresolved": ["visa-1"]}
    base.version("third")
    assert base.json("check")["verdict"] == "pass"


@pytest.mark.parametrize("first", [dict.fromkeys(CASES, "e"), {"refund-1": "e"}, {"refund-1": None}])
def test_a_first_version_with_gaps_does_not_disarm_the_first_push(repo, first):
    repo.version("first", first, *["--subset", "some"] * (None in first.values()))
    repo.version("second")
    repo.version("third", {"refund-1": "0"})
    assert levels(repo, "refs/heads/main")["critical-regression"] == "block"


@pytest.mark.parametrize("files_go", [True, False])
def test_a_suite_can_be_retired(base, files_go):
    base.write("evalstore.toml", '[suites.other]\nwatch = ["other.txt"]\n')
    base.write("other.txt", "first")
    base.record({"other-1": "1"})
    base.git("rm", "-r", "prompts") if files_go else base.write("prompts/system.txt", "second")
    base.commit()
    commands = [command for suite in base.json("check")["suites"] for command in suite["commands"]]
    assert len(commands) == 1
    base.follow(commands[0])
    base.commit()
    assert base.json("check")["verdict"] == "warn"


@pytest.mark.parametrize(("was_passing", "blocked"), [(True, True), (False, False)])
@pytest.mark.parametrize("field", ["variant", "input"])
def test_a_failing_case_cannot_take_a_passing_ones_place(repo, field, was_passing, blocked):
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\n')
    named = {"id": "a"} if field == "variant" else {}
    for prompt, passed in (("first", was_passing), ("second", False)):
        repo.write("prompts/system.txt", prompt)
        repo.record([named | {field: "same", "passed": True}, named | {field: prompt, "passed": passed}])
        repo.commit()
    assert list(rules(repo.json("diff", "HEAD~"), "block")) == ["unpaired"] * blocked


def test_a_version_cannot_stand_on_nothing(base):
    base.write("prompts/system.txt", "second")
    base.run("approve", "--unevaluated", "--reason", "a typo")
    base.git("rm", "-r", *base.stored())
    base.commit()
    assert levels(base, "refs/heads/main") == {"unevaluated": "block"}
    assert "--unevaluated" not in base.run("check", code=1)


def test_a_version_whose_results_left_the_tree_gets_them_back(base):
    (folder,) = {path.parent for path in base.stored()}
    base.version("second", {"refund-3": "1"})
    base.git("rm", "-r", folder)
    base.commit()
    land(base)
    base.write("prompts/system.txt", "first")
    restore = base.json("status")["suites"][0]["next"]
    assert restore in base.run("approve", "--unevaluated", "--reason", "going back", code=2)
    base.git(*restore.split()[1:])
    assert rules(base.json("diff"), "block") == {"critical-regression": ["refund-3"]}


def test_zeros_name_the_commit_before_a_first_push(repo):
    repo.version("first")
    repo.version("second", {"refund-1": "0"})
    repo.run("check", "--against", "0" * 40, code=1)


@pytest.mark.parametrize(("committed", "tried"), [("1", "0"), ("0", "1")])
def test_nobody_guesses_whether_an_unevaluated_edit_builds_on_a_try(base, committed, tried):
    base.version("second", {"refund-1": committed})
    base.write("prompts/system.txt", "a try")
    base.record(CASES | {"refund-1": tried})
    base.write("prompts/system.txt", "a try, and a typo fixed")
    said = base.run("approve", "--unevaluated", "--reason", "a typo", code=2)
    base.git(*said.partition("first: git ")[2].split())
    base.run("approve", "--unevaluated", "--reason", "a typo")
    base.commit()
    assert base.json("check")["verdict"] == ("pass" if committed == "1" else "block")


def test_an_unevaluated_edit_stands_on_a_try_that_passes(base):
    base.write("prompts/system.txt", "a try")
    base.record(CASES | {"refund-3": "1"})
    base.write("prompts/system.txt", "a try, and a typo fixed")
    base.run("approve", "--unevaluated", "--reason", "a typo")
    base.commit()
    assert base.json("check")["suites"][0]["new"]["passed"] == 5


def test_a_new_case_that_broke_within_the_push_is_shown(base):
    base.version("second", {"visa-8": "1", "visa-9": "1"})
    base.version("third", {"visa-8": "1", "visa-9": "0"})
    assert "Added, then broken (1)\n  - visa-9" in base.run("check", code=1)


def test_a_pass_that_its_reruns_refuted_is_no_pass_to_lose(base):
    base.version("second", {"refund-3": "1"})
    base.record({"refund-3": "00"}, "--rerun")
    base.commit()
    base.git("push")
    base.version("third")
    assert base.json("check")["verdict"] == "pass"
