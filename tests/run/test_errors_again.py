"""`run` tries errors again even where no baseline says that the case used to pass."""

import json

import pytest

from evalstore.gate.reruns import RETRIES


def retries(scripted, case):
    return sum(asked.get(case, 0) for asked in scripted.asked if asked)


def test_a_first_version_tries_an_error_again(fresh):
    fresh.prompt("first", {"visa-1": "e1"})
    fresh.repo.run("run", "--repeat", "1")
    assert fresh.asked == [None, {"visa-1": 1}]


def test_a_first_version_gives_up_and_a_later_run_tries_once_more(fresh):
    fresh.prompt("first", {"visa-1": "e"})
    fresh.repo.run("run", "--repeat", "1")
    assert fresh.asked == [None] + [{"visa-1": 1}] * RETRIES
    fresh.world()
    fresh.repo.run("run")
    assert fresh.asked == [{"visa-1": 1}]


def test_a_case_that_answered_in_another_trial_is_left_alone(fresh):
    fresh.prompt("first", {"visa-1": "e1"})
    fresh.repo.run("run", "--repeat", "2")
    assert fresh.asked == [None, None]


@pytest.mark.parametrize("case", ["visa-9", "refund-9", "visa-1", "visa-3"])
def test_a_new_or_old_case_is_tried_again_whether_or_not_it_would_block(landed, case):
    landed.prompt("second", {case: "e111"})
    landed.repo.run("run")
    assert landed.asked[:2] == [None, {case: 1}]


def test_a_suite_with_only_scores_tries_an_error_again(fresh):
    crashed = json.dumps({"id": "visa-9", "type": "visa", "error": "timeout"})
    last_case_crashes = {"1": {"after": 6, "shell": f"echo '{crashed}' >> \"$EVALSTORE_OUTPUT\""}}
    fresh.prompt("first", {"visa-9": "1"})
    fresh.world(scores=True, at=last_case_crashes)
    fresh.repo.run("run", "--repeat", "1")
    assert fresh.asked == [None, {"visa-9": 1}]
    fresh.repo.commit()
    fresh.repo.git("push", "-u", "origin", "main")
    fresh.prompt("second", {"visa-9": "1"})
    fresh.world(scores=True, at=last_case_crashes)
    fresh.repo.run("run")
    assert fresh.asked == [None, {"visa-9": 1}]


def test_an_outage_of_many_cases_costs_one_round(fresh):
    down = {f"visa-{number}": "e" for number in range(10, 25)}
    fresh.prompt("first", down)
    fresh.repo.run("run", "--repeat", "1")
    assert fresh.asked == [None, dict.fromkeys(down, 1)]


def test_no_error_is_tried_again_once_a_break_has_settled_the_verdict(landed):
    landed.prompt("second", {"refund-1": "0", "visa-9": "e1"})
    landed.repo.run("run", code=1)
    assert retries(landed, "visa-9") == 0


def test_the_options_that_limit_reruns_limit_these_too(fresh):
    fresh.prompt("first", {"visa-1": "e"})
    fresh.repo.run("run", "--no-rerun")
    assert fresh.asked == [None]
    fresh.world()
    fresh.repo.run("run", "--again", "--repeat", "1", "--max-calls", "7")
    assert fresh.asked == [None, {"visa-1": 1}]


def test_an_error_that_the_command_cannot_run_alone_is_asked_for_once(fresh):
    fresh.prompt("first", {"visa-1": "e"})
    fresh.world(at={"2": {"after": 0}})
    fresh.repo.run("run", "--repeat", "1")
    assert fresh.asked == [None, {"visa-1": 1}]
