"""Files that can be read in two ways. The user is asked, and a listed choice gives the file's own counts."""

import pytest

from evalstore.readers import Settled


def outcomes(reading):
    return "".join(trial.outcome for trial in reading.trials)


ROUTED = "id,expected_route,pred_route,top_score\na,web,web,0.4\nb,web,faq,0.7\nc,faq,faq,0.2\nd,faq,faq,0.9\n"


@pytest.mark.parametrize(("verdict", "expected"), [("pred_route==expected_route", "1011"), ("@none", "nnnn")])
def test_the_user_says_whether_labels_decide(verdict, expected, load, refusal):
    assert f"  passed={verdict} " in refusal(ROUTED)
    assert outcomes(load(ROUTED, map={"passed": verdict})) == expected


@pytest.mark.parametrize(
    "content",
    [
        "id,gold,prediction,f1\na,Rome,Rome,1\nb,Oslo,In Oslo,0.6\n",
        "id,expected,output,f1\na,Rome,Rome,1\nb,Rome,In Rome,0.6\n",
    ],
)
def test_answers_that_a_scorer_compares_are_no_labels(content, load):
    assert outcomes(load(content)) == "nn"


def test_a_suite_of_scores_is_not_asked_again(load):
    assert outcomes(load(ROUTED, settled=Settled(scores_only=True))) == "nnnn"


def crossed(name, labels):
    return [{"id": case, name: label, "passed": label == labels[0]} for label in labels for case in "abc"]


def test_systems_under_any_name_are_not_taken_for_repeats(load, refusal):
    rows = crossed("planner", ["greedy", "beam"])
    assert "case 'a' has results from 'greedy' and from 'beam'" in refusal(rows)
    assert {trial.variant for trial in load(rows, map={"variant": "planner"}).trials} == {"greedy", "beam"}
    assert outcomes(load(rows, map={"tags.planner": "planner"})) == "111000"


@pytest.mark.parametrize(
    "rows",
    [
        crossed("run_name", ["monday", "tuesday"]),
        crossed("started", ["2026-01-01T10:00", "2026-01-02T10:00"]),
        [*crossed("tool", ["search", "lookup"])[:-1], {"id": "c", "tool": "search", "passed": False}],
    ],
)
def test_repeats_may_differ_in_other_ways(rows, load):
    assert outcomes(load(rows)) == "111000"


def test_a_long_list_of_choices_still_offers_no_verdict(refusal):
    row = {"id": "a"} | {f"field_{number}_ok": True for number in range(20)}
    message = refusal([row])
    assert "  passed=@none " in message
    assert "and 4 more" in message
