"""Scheduled trials, rerun rounds, subsets and the budget."""

import json
import random
import re
import sys

import pytest
from support import CASES, CONFIG, changes, rules


def trials(repo):
    return repo.json("show")["suites"][0]["trials"]


def test_a_first_version_gets_five_trials_and_hears_the_price_first(fresh):
    output = fresh.repo.run("run")
    assert fresh.asked == [None] * 5
    assert output.index("5 trials per case take 24 more calls") < output.index("Trial 2 of 5")
    assert trials(fresh.repo) == 30
    assert "Nothing to run" in fresh.repo.run("run")
    assert len(fresh.starts) == 5 and not fresh.kept()


def test_repeat_overrides_the_five_and_tops_up_later(fresh):
    fresh.repo.run("run", "--repeat", "2")
    fresh.repo.run("run")
    assert len(fresh.starts) == 2
    fresh.repo.run("run", "--repeat", "3")
    assert trials(fresh.repo) == 18


def test_a_harmless_change_costs_one_call_per_case(landed):
    landed.prompt("second")
    report = landed.repo.json("run")
    assert (report["verdict"], report["calls"], landed.asked) == ("pass", 6, [None])


def test_a_quiet_suite_reruns_suspects_and_new_passes_twice_and_the_push_is_blocked(landed):
    landed.repo.run("install")
    landed.prompt("second", {"refund-1": "0", "visa-3": "1"})
    assert "BLOCKED" in landed.repo.run("run", code=1)
    assert landed.asked == [None, {"refund-1": 2, "visa-3": 2}]
    landed.repo.run("run", code=1)
    assert len(landed.starts) == 2
    landed.repo.commit()
    assert "refund-1" in landed.repo.refused()


def test_noise_is_cleared_while_a_break_is_followed_through_the_rounds(landed):
    landed.prompt("second", {"refund-1": "0", "visa-1": "011"})
    report = landed.repo.json("run")
    assert changes(report) == {"refund-1": "newly_failing", "visa-1": "flaky"}
    assert landed.asked[1:] == [{"refund-1": 2, "visa-1": 2}, {"refund-1": 4}, {"refund-1": 8}, {"refund-1": 16}]


def test_an_approved_case_is_not_rerun(landed):
    landed.prompt("second", {"refund-1": "0"})
    landed.repo.run("run", "--max-calls", "6", code=1)
    landed.repo.run("approve", "refund-1", "--reason", "intended")
    landed.repo.run("run")
    assert landed.asked == [None]


def test_errors_are_retried_a_few_times_and_once_more_by_each_later_run(landed):
    landed.prompt("second", {"refund-1": "e", "visa-1": "e1", "visa-3": "e"})
    assert rules(landed.repo.json("run"), "block") == {"critical-error": ["refund-1"]}
    assert landed.asked[1:] == [{"refund-1": 1, "visa-1": 1}, {"refund-1": 1}, {"refund-1": 1}]
    landed.world(drifted={"refund-1": "1"})
    landed.repo.run("run")
    assert landed.asked == [{"refund-1": 1}, {"visa-3": 1}, {"visa-3": 1}, {"visa-3": 1}]


def test_nothing_but_errors_is_not_repeated_and_does_not_count_as_done(fresh):
    fresh.world(needs="key")
    assert "timeout" in fresh.repo.run("run", code=1)
    assert len(fresh.starts) == 1
    fresh.world()
    fresh.repo.run("run")
    assert trials(fresh.repo) == 30


def test_again_replaces_the_results(landed):
    landed.world(drifted={"visa-1": "0"})
    assert changes(landed.repo.json("run", "--again")) == {"visa-1": "newly_failing"}
    assert trials(landed.repo) == 6


def test_critical_cases_can_get_more_trials(landed):
    landed.configure("critical_repeat = 3")
    landed.prompt("second")
    landed.repo.run("run")
    assert landed.asked == [None, {"refund-1": 2, "refund-2": 2, "refund-3": 2}]
    assert landed.repo.json("show")["suites"][0]["full"]


def test_calls_count_every_variant(fresh):
    fresh.world(variants=["steady", "moody"])
    fresh.land("--repeat", "1")
    fresh.world(variants=["steady", "moody"])
    fresh.prompt("second", {"refund-1": "0"})
    assert fresh.repo.json("run", "--max-calls", "15")["calls"] == 14
    assert fresh.repo.json("run")["calls"] == 2
    assert fresh.asked == [None, {"refund-1": 1}, {"refund-1": 1}]


def test_max_calls_never_starts_what_it_cannot_finish_and_favours_critical_cases(landed):
    landed.prompt("second", {"visa-1": "0", "refund-2": "0"})
    assert "about 6 calls" in landed.repo.run("run", "--max-calls", "5", code=2)
    assert "--max-calls 8" in landed.repo.run("run", "--max-calls", "8", code=1)
    assert landed.asked == [None, {"refund-2": 2}]


def test_trials_that_only_erred_are_not_tallied_as_passes_and_failures(landed):
    landed.prompt("second", {"visa-1": "e"})
    output = landed.repo.run("run", code=None)
    assert "3 passed, 2 failed, 1 error in" in output and "0 passed, 0 failed" not in output
    assert re.search(r"^  \d+ errors? in ", output, re.MULTILINE)


def test_a_suspect_that_cannot_change_a_block_is_taken_up_when_it_comes_to_matter(landed):
    landed.prompt("second", {"visa-1": "0", "refund-2": "0"})
    landed.repo.run("run", "--max-calls", "8", code=1)
    output = landed.repo.run("run", code=1)
    assert "1 suspect left unconfirmed" in output and "`evalstore run --rerun` confirms it." in output
    landed.repo.run("approve", "refund-2", "--reason", "intended")
    assert rules(landed.repo.json("check", "--head", "WORK"), "block")["regression"] == ["visa-1"]
    landed.repo.run("run", code=1)
    assert landed.asked == [None, {"refund-2": 2}, {"visa-1": 2}]


def test_what_the_policy_lets_through_is_rerun_only_on_request(fresh):
    fresh.configure('unreviewed = "warn"')
    fresh.land("--repeat", "1")
    fresh.prompt("second", {"visa-1": "0", "visa-3": "1"})
    assert fresh.repo.json("run")["calls"] == 6
    fresh.repo.run("run", "--rerun")
    assert fresh.asked == [None, {"visa-1": 2, "visa-3": 2}]


def test_a_new_judge_takes_one_pass_and_one_approval(landed):
    stricter = {"refund-1": "0", "visa-1": "0", "visa-2": "0"}
    landed.repo.run("install")
    landed.prompt("a new judge", stricter)
    assert landed.repo.json("run", "--no-rerun")["calls"] == 6
    landed.repo.run("approve", "--all", "--type=*", "--reason", "a stricter judge")
    assert landed.repo.json("run")["calls"] == 0
    landed.land()
    landed.prompt("the next edit", stricter)
    report = landed.repo.json("run")
    assert (report["verdict"], report["calls"]) == ("pass", 6)


def test_a_first_version_that_ran_out_of_calls_resumes(fresh):
    assert fresh.repo.json("run", "--max-calls", "13")["calls"] == 12
    assert fresh.repo.json("run")["calls"] == 18


@pytest.mark.parametrize("seed", range(3))
def test_stopping_and_resuming_gives_the_verdict_of_one_run(landed, seed):
    draw = random.Random(seed)
    outcomes = {case: "".join(draw.choices("01", k=5)) for case in CASES}
    landed.prompt("whole", outcomes)
    whole = landed.repo.json("run")
    landed.prompt("in pieces", outcomes)
    while (pieces := landed.repo.json("run", "--max-calls", "9"))["calls"]:
        assert pieces["calls"] <= 9
    assert rules(pieces, "block") == rules(whole, "block")


def test_a_label_needs_no_new_run_and_a_bad_one_costs_nothing(landed):
    landed.repo.run("run", "--label", "v1")
    assert landed.repo.json("show", "v1")["suites"][0]["cases"] == 6
    landed.prompt("second")
    landed.repo.run("run", "--label", "WORK", code=2)
    assert not landed.starts


def test_without_a_remote_the_last_commit_is_the_baseline(fresh):
    fresh.repo.git("remote", "remove", "origin")
    fresh.repo.run("run", "--repeat", "1")
    fresh.repo.commit()
    fresh.prompt("fixes a case", {"refund-3": "1"})
    fresh.repo.run("run")
    fresh.repo.commit()
    fresh.prompt("breaks it again")
    fresh.world()
    assert rules(fresh.repo.json("run"), "block") == {"critical-regression": ["refund-3"]}
    assert fresh.asked == [None, {"refund-3": 2}]


def test_on_a_branch_only_critical_cases_block_unless_a_base_is_named(landed):
    landed.repo.git("switch", "-c", "topic")
    landed.prompt("second", {"visa-1": "0"})
    report = landed.repo.json("run")
    assert (report["verdict"], rules(report["pull_request"], "block")["regression"]) == ("warn", ["visa-1"])
    assert landed.asked == [None, {"visa-1": 2}]
    assert "pull request" in landed.repo.run("run")
    assert landed.repo.json("run", "--base", "main")["verdict"] == "block"


def test_no_rerun_makes_one_pass_and_a_later_run_goes_on(fresh):
    assert fresh.repo.json("run", "--no-rerun")["calls"] == 6
    fresh.land()
    fresh.configure("critical_repeat = 2")
    fresh.prompt("second", {"refund-1": "0"})
    assert rules(fresh.repo.json("run", "--no-rerun"), "block") == {"critical-regression": ["refund-1"]}
    assert fresh.asked == [None]
    fresh.repo.run("run", code=1)
    assert set(fresh.asked[-1]) == {"refund-1"}


def test_a_version_that_was_approved_as_needing_no_eval_is_run_only_on_request(landed):
    landed.prompt("first, with a typo mended")
    landed.repo.run("approve", "--unevaluated", "--reason", "a typo")
    landed.land()
    assert landed.repo.json("run", "--against", "HEAD~1")["calls"] == 0
    assert landed.repo.json("run")["calls"] == 0
    assert landed.repo.json("run", "--again")["calls"] == 6


def test_every_suite_with_a_command_runs(landed):
    landed.configure('[suites.default]\n[suites.other]\n[suites.manual]\ncommand = ""\n')
    output = landed.repo.run("run", "--repeat", "1")
    assert [start["env"]["EVALSTORE_SUITE"] for start in landed.starts] == ["other"]
    assert "manual has no command" in output


@pytest.mark.parametrize(("rule", "extra"), [('["visa-2"]', ["visa-2"]), ('["number=1"]', ["visa-1"]), ("[]", [])])
def test_a_subset_holds_every_critical_case(landed, rule, extra):
    landed.configure(f"[subsets]\nfast = {rule}")
    landed.prompt("second")
    landed.repo.run("run", "--subset", "fast")
    landed.repo.run("run", "--subset", "fast")
    assert landed.asked == [dict.fromkeys(["refund-1", "refund-2", "refund-3", *extra], 1)]


def test_a_share_is_taken_from_each_type_and_stays_the_same(fresh):
    many = {f"{kind}-{n}": "1" for kind, size in (("visa", 20), ("rare", 2)) for n in range(size)}
    fresh.configure("[subsets]\nfast = 0.2")
    fresh.prompt("first", many)
    fresh.land("--repeat", "1")
    for text in ("second", "third"):
        fresh.prompt(text, many)
        fresh.repo.run("run", "--subset", "fast")
        fresh.repo.commit()
    first, second = fresh.asked
    assert first == second
    assert sorted(case.partition("-")[0] for case in first) == ["rare"] + ["refund"] * 3 + ["visa"] * 4


@pytest.mark.parametrize("rule", ["[]", '["*"]'])
def test_a_plain_run_completes_a_subset_with_the_cases_added_since(landed, rule):
    landed.configure(f"[subsets]\nfast = {rule}")
    added = {"visa-4": "0"} if rule == "[]" else {}
    landed.prompt("second", added)
    landed.repo.run("run", "--subset", "fast")
    landed.repo.run("check", "--full", "--head", "WORK", code=1)
    landed.repo.run("run")
    landed.repo.run("check", "--full", "--head", "WORK")
    assert landed.repo.json("show")["suites"][0]["cases"] == 6 + len(added)


def test_a_critical_case_that_the_subset_no_longer_has_blocks(landed):
    landed.configure("[subsets]\nfast = []")
    landed.prompt("second", {"refund-1": None})
    assert rules(landed.repo.json("run", "--subset", "fast"), "block") == {"critical-removed": ["refund-1"]}
    assert len(landed.starts) == 1
    landed.repo.run("run", "--subset", "fast", code=1)


def test_a_subset_that_is_unknown_or_matches_nothing_costs_nothing(landed):
    landed.configure('[subsets]\nfast = ["vsia"]')
    landed.prompt("second")
    assert "Did you mean 'fast'" in landed.repo.run("run", "--subset", "fsat", code=2)
    assert "matches no case" in landed.repo.run("run", "--subset", "fast", code=2)
    assert not landed.starts


@pytest.mark.parametrize(("added", "whole"), [("refund-9", True), ("visa-9", False)])
def test_a_subset_gives_way_to_a_whole_run_when_a_critical_case_is_added(landed, added, whole):
    landed.configure('[subsets]\nfast = ["visa-1"]\n')
    landed.prompt("second", {added: "1"})
    assert landed.repo.json("run", "--subset", "fast")["suites"][0]["new"]["full"] == whole


def test_a_subset_gives_way_to_a_whole_run_when_a_file_has_a_critical_tags_value_more_often(fresh):
    fresh.repo.write("prompts/tags.csv", "".join(f"{case},number,none\n" for case in CASES))
    fresh.configure('[subsets]\nfast = ["visa-1"]\n')
    config = fresh.repo.root / "evalstore.toml"
    config.write_text(config.read_text().replace('"refund*"', '"number=1"'))
    fresh.land("--repeat", "1")
    fresh.repo.write("prompts/tags.csv", "".join(f"{case},number,1\n" for case in CASES))
    assert fresh.repo.json("run", "--subset", "fast")["suites"][0]["new"]["full"]


@pytest.mark.parametrize("baseline", [[], ["--subset", "fast"]])
def test_a_run_that_was_cut_short_blocks_and_is_to_be_finished(landed, baseline):
    landed.configure("[subsets]\nfast = []\n")
    landed.prompt("second")
    landed.land(*baseline)
    landed.prompt("third")
    landed.world(at={"1": {"after": 3, "status": 137}})
    landed.repo.run("run", code=2)
    assert rules(landed.repo.json("check", "--head", "WORK"), "block") == {"incomplete": ["visa-1", "visa-2"]}
    assert landed.repo.json("status")["suites"][0]["next"] == "evalstore run"


def test_results_that_only_history_has_are_not_paid_for_again(landed):
    landed.repo.git("switch", "-c", "idea")
    landed.prompt("second")
    landed.repo.run("run")
    landed.repo.commit()
    for kept in landed.repo.git("for-each-ref", "--format=%(refname)", "refs/evalstore").split():
        landed.repo.git("update-ref", "-d", kept)
    landed.repo.git("switch", "main")
    landed.prompt("second")
    assert landed.repo.json("run")["calls"] == 0


def test_a_removed_case_is_not_run_again_for_its_score(repo):
    repo.write(
        "main.py",
        "import json, os\n"
        "ids = open('prompts/cases.txt').read().split()\n"
        "if 'EVALSTORE_CASES' in os.environ:\n"
        "    ids = [id for id in json.load(open(os.environ['EVALSTORE_CASES'])) if id in ids]\n"
        "rows = [{'id': id, 'type': 'refund', 'passed': id != 'c', 'scores': {'recall': 0.9}} for id in ids]\n"
        "json.dump(rows, open(os.environ['EVALSTORE_OUTPUT'], 'w'))\n",
    )
    repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps([sys.executable, 'main.py'])}")
    repo.write("prompts/cases.txt", "a b c")
    repo.run("run", "--repeat", "3")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.write("prompts/cases.txt", "a b")
    report = repo.json("run", "--repeat", "3")
    assert (report["calls"], rules(report, "block")) == (6, {"score-missing": ["c"]})
