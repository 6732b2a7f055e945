"""`run --case` and `run --type`."""

import pytest

ONE = {"refund": [["new12"]]}


def test_a_failed_fix_costs_a_call_for_each_chosen_case(ruled):
    ruled.world(breaks=ONE)
    shown = ruled.repo.run("run", "--type", "refund", code=1)
    assert ruled.starts == [ruled.refunds] and "0 of 7 fine" in shown and "fails: No idea" in shown
    assert ruled.repo.json("run", "--case", "refund-1", "--case", "visa-1")["still_failing"] == ["refund-1"]
    assert ruled.calls == 8


def test_the_trials_count_towards_the_whole_run(unruled):
    ruled = unruled
    ruled.repo.write("prompts/cases.jsonl", '{"id": "extra"}\n')
    ruled.configure('cases = ["prompts/cases.jsonl"]')
    ruled.land()
    ruled.edit()
    assert "1 of 1 fine" in ruled.repo.run("run", "--case", "refund-1")
    assert ruled.repo.json("diff")["verdict"] == "block"
    assert ruled.repo.json("run")["verdict"] == "pass"
    assert ruled.calls == 20 and "refund-1" not in ruled.starts[1]
    ruled.repo.commit()
    assert ruled.repo.json("check")["verdict"] == "pass"


def test_a_version_cannot_land_on_chosen_cases_alone(ruled):
    ruled.repo.run("run", "--type", "refund")
    (report,) = ruled.repo.json("diff")["suites"]
    assert [each["rule"] for each in report["findings"] if each["level"] == "block"] == ["unevaluated"]
    assert report["commands"] == ["evalstore run"] == [ruled.repo.json("status")["suites"][0]["next"]]


def test_a_failure_among_them_is_not_forgotten(ruled):
    ruled.world(breaks=ONE)
    ruled.repo.run("run", "--case", "refund-1", code=1)
    ruled.world()
    assert ruled.repo.json("run", "--no-rerun")["verdict"] == "block"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("prompts/load.py", "SIZE = 21"),
        ("prompts/system.txt", "Question visa-1"),
        ("prompts/system.txt", "ion visa-1"),
        ("prompts/system.txt", "Anything"),
    ],
)
def test_where_an_edit_may_have_added_a_case_the_whole_suite_runs(ruled, path, text):
    ruled.repo.write(path, text)
    ruled.repo.run("run", "--case", "refund-1")
    ruled.world(cases=[*ruled.refunds, "refund-new"], breaks={"refund-new": [[]]})
    ruled.repo.json("run")
    assert "refund-new" in ruled.starts[0]


def test_scores_are_held_to_the_baseline(unruled):
    unruled.land(scores=[0.9, 0.7])
    unruled.edit()
    unruled.world(scores=[0.9, 0.7], breaks=ONE)
    assert "has correctness at 0.700, and had 0.900" in unruled.repo.run("run", "--case", "refund-1", code=1)


def test_what_matches_no_case_is_refused(unruled):
    assert "whole suite" in unruled.repo.run("run", "--case", "refund-1", code=2)
    unruled.land()
    unruled.world()
    assert "refund-1" in unruled.repo.run("run", "--case", "refund1", code=2)
    assert "No case has the type" in unruled.repo.run("run", "--type", "refunds", code=2)


def test_a_case_that_only_the_last_attempt_had_is_among_its_type(ruled):
    cases = [*ruled.refunds, "refund-new"]
    ruled.block(cases=cases, breaks={"refund-new": [[]], "refund-1": [["new16"]]})
    ruled.edit(15)
    assert ruled.repo.json("run", "--type", "refund")["still_failing"] == ["refund-new"]
    ruled.world(cases=[*cases, "refund-newer"])
    assert "1 of 1 fine" in ruled.repo.run("run", "--case", "refund-newer")


def test_nor_can_it_land_on_chosen_cases_that_are_all_of_the_baselines(ruled):
    ruled.repo.run("run", "--type", "*")
    assert ruled.repo.json("diff")["verdict"] == "block"
    assert ruled.repo.json("run")["verdict"] == "pass"


def test_bisect_does_not_call_a_case_fine_that_has_not_run(ruled):
    ruled.repo.run("run", "--case", "visa-1")
    assert "have not run" in ruled.repo.run("bisect", "refund-1", code=2)
