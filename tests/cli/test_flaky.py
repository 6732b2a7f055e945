"""`flaky` and `power`."""

import json
from collections import Counter
from itertools import combinations
from random import Random
from statistics import fmean

import pytest
from support import CASES, evalstore

from evalstore.baseline.project import Project
from evalstore.gate.flakiness import Flakiness, disagreement, pass_all
from evalstore.model.history import History


def flaky(repo, *arguments):
    return repo.json("flaky", *arguments)["suites"][0]


def test_the_formulas_equal_averages_over_every_choice_of_trials():
    random = Random(0)
    for _ in range(30):
        cases = ["".join(random.choices("011", k=random.randint(4, 6))) for _ in range(8)]
        expected = fmean(fmean(a != b for a, b in combinations(case, 2)) for case in cases)
        assert disagreement(Counter((History(case, "00"),) for case in cases)) == (pytest.approx(expected), 8, 0)
        for k, rate, _ in pass_all(Counter(map(History, cases))):
            chances = [fmean("0" not in some for some in combinations(case, k)) for case in cases if len(case) >= k]
            assert rate == pytest.approx(fmean(chances))


def test_repeats_give_disagreement_and_pass_k_and_errors_do_not_count(repo):
    repo.record({"refund-1": "1111", "refund-2": "1100", "visa-1": "1110e", "visa-2": "0000", "visa-3": "ee"})
    found = flaky(repo)
    assert (found["disagreement"], found["from_repeats"]) == (pytest.approx((2 / 3 + 1 / 2) / 4), 4)
    assert [each["rate"] for each in found["pass_k"]] == pytest.approx([9 / 16, 5 / 12, 5 / 16, 1 / 4])
    assert [(each["id"], each["passed"], each["trials"]) for each in found["flaky"]] == [
        ("refund-2", 2, 4),
        ("visa-1", 3, 4),
    ]
    text = repo.run("flaky")
    assert "disagree on 29.2%" in text and "- visa-1 (visa): passed 3 of 4" in text


def test_one_trial_measures_nothing_and_says_so(repo):
    assert "no results" in repo.run("flaky", code=2)
    repo.record()
    assert flaky(repo)["disagreement"] is None
    for command in ("flaky", "power"):
        assert "has not been measured" in repo.run(command)


def test_without_repeats_it_follows_the_lineage(repo):
    repo.version("a")
    repo.version("b", {"visa-1": "0", "visa-2": "0", "refund-1": "0"})
    repo.record({"refund-1": "00"}, "--rerun")
    repo.commit()
    repo.version("c", {"visa-2": "0"})
    found = flaky(repo)
    # visa-2 broke and stayed so; refund-1 was confirmed broken, and then fixed.
    assert [(each["id"], each["evidence"]) for each in found["flaky"]] == [("visa-1", "lineage")]
    assert (found["disagreement"], found["from_lineage"]) == (pytest.approx(2.5 / 6), 6)
    assert "at most 41.7%" in repo.run("flaky")
    repo.write("prompts/system.txt", "unevaluated")
    assert flaky(repo)["disagreement"] == found["disagreement"]


def test_earlier_repeats_and_reruns_count_until_the_case_has_its_own(repo):
    repo.version("a", {case: marks * 2 for case, marks in CASES.items()} | {"visa-1": "10", "visa-2": "10"})
    repo.version("b", {"refund-1": "0", "visa-2": "11"})
    repo.record({"refund-1": "11"}, "--rerun")
    project = Project(repo.root)
    side = project.side(project.work, project.suite())
    assert {each.case.id for each in Flakiness(side.results, side.lineage()).cases()} == {"refund-1", "visa-1"}
    assert flaky(repo)["disagreement"] == pytest.approx(1 / 6)


def test_the_same_output_with_both_verdicts_points_at_the_grader(repo):
    def rows(passed):
        same = [{"id": "judge\x1b[2J", "output": "x"}, {"id": "silent"}, {"id": "model", "output": str(passed)}]
        return [row | {"passed": passed} for row in [*same, {"id": "edited", "output": "x", "expected": str(passed)}]]

    repo.record(rows(True))
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.record(rows(False))
    assert [each["id"] for each in flaky(repo)["same_output"]] == ["judge\x1b[2J"]
    assert "judge\\x1b[2J" in repo.run("flaky")


def test_power_needs_no_repository(tmp_path):
    arguments = ("power", "--disagreement", "0.15", "--effect", "0.05", "--cases", "200")
    assert "about 469 cases" in evalstore(tmp_path, *arguments).output
    found = json.loads(evalstore(tmp_path, *arguments, "--format", "json").output)
    assert (found["cases_needed"], round(found["detectable"], 3)) == (469, 0.076)
    assert "about 969 cases" in evalstore(tmp_path, "power", "--variance", 1 / 9, "--effect", 0.03).output


@pytest.mark.parametrize(("share", "effect"), [(15, 5), ("nan", 0.1), (0, 0.1), (0.1, 0.2), (0.1, 0), (0.1, "1e-300")])
def test_power_refuses_impossible_figures(tmp_path, share, effect):
    assert "Error" in evalstore(tmp_path, "power", "--disagreement", share, "--effect", effect, code=2).output


def test_power_from_stored_results(repo):
    repo.record({f"visa-{n}": "10" if n < 30 else "11" for n in range(193)} | {f"refund-{n}": "11" for n in range(7)})
    found = repo.json("power")["suites"][0]
    assert (found["disagreement"], found["cases_needed"], round(found["detectable"], 3)) == (0.15, 469, 0.076)
    assert [(each["type"], each["detectable"] is None) for each in found["types"]] == [("refund", 1), ("visa", 0)]
    assert "7.6 points" in repo.run("power")
    assert repo.json("power", "WORK", "--disagreement", "0.35")["suites"][0]["cases_needed"] == 1097


def test_power_for_graded_scores(repo):
    for prompt, scores in (("a", [0.5, 0.5, 0.5]), ("b", [0.3, 0.5, 0.7])):
        repo.write("prompts/system.txt", prompt)
        repo.record([{"id": str(n), "passed": True, "score": score} for n, score in enumerate(scores)])
        repo.commit()
    found = repo.json("power", "--effect", "0.1")["suites"][0]["score"]
    assert (found["variance"], found["cases_needed"]) == (pytest.approx(0.04), 35)
