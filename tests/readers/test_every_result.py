"""Every result of a home-made file is kept, an outage is an error, and a file's own totals are held against it."""

import re

import pandas
import pytest

from evalstore.model.metrics import standard_direction


def outcomes(reading):
    return "".join(trial.outcome for trial in reading.trials)


def test_every_flag_and_number_is_kept(load):
    row = {"id": "a", "passed": True, "solved": False, "refused": "no", "tone": "FAIL", "key_points_covered": 3}
    row |= {"retrieval": {"found": True, "documents": 4}, "checks": {"cites": False}}
    kept = {"solved": 0, "refused": 0, "tone": 0, "key_points_covered": 3, "retrieval_found": 1}
    kept |= {"retrieval_documents": 4, "checks_cites": 0}
    for content in ([row, row | {"id": "b"}], pandas.DataFrame([row]).to_csv(index=False)):
        reading = load(content)
        assert (reading.trials[0].outcome, reading.trials[0].scores) == ("1", kept)
        assert reading.better == {"tone": "higher", "checks_cites": "higher"}
        assert "'passed' decides pass or fail, not 'solved'" in reading.notes[0]


def test_what_is_no_result_is_not_kept(load):
    row = {"id": "a", "passed": True, "seed": 1, "user_id": 7, "retrieval_ms": 3, "expected_refusal": True}
    row |= {"cached": False, "timings": {"search": 0.2}, "customer": {"card": 4111111111111111}, "config": {"k": 3}}
    row |= {"checks": {"mentions ana@example.com": True, "quotes key-a81f02c977": True}}
    assert load([row, row | {"id": "b"}]).trials[0].scores is None


def test_the_parts_of_a_verdict_only_explain_it(load):
    reading = load([{"id": name, "checks": {"cites": True, "tone": name == "a"}} for name in "ab"])
    assert [(trial.outcome, trial.scores) for trial in reading.trials] == [("1", None), ("0", None)]


def test_a_verdict_that_the_map_overrules_is_kept(load):
    table = "id,passed,verdict,strict\na,true,pass,false\nb,false,fail,false\n"
    assert load(table, map={"passed": "strict"}).trials[0].scores == {"passed": 1, "verdict": 1}
    reading = load(table, map={"passed": "@none"})
    assert (outcomes(reading), reading.trials[1].scores) == ("nn", {"passed": 0, "verdict": 0, "strict": 0})


@pytest.mark.parametrize(
    ("name", "direction"),
    [
        *((name, "higher") for name in ("ragas_score", "correctness_v2", "recall_pct", "judge_score", "tone_ok")),
        *((name, "lower") for name in ("toxicity_v3", "hallucination_rate", "is_unsafe")),
        *((name, None) for name in ("risk_score", "attack_success", "cache_hit", "accuracy_std", "quality_flag")),
    ],
)
def test_directions(name, direction):
    assert standard_direction(name) == direction


@pytest.mark.parametrize(
    "says",
    [
        {"failure_type": "provider_error"},
        {"status": "llm_timeout"},
        {"outcome": "NETWORK_ERROR"},
        {"judge_reasoning": "judge_error: 429 quota used up"},
        {"reason": "Judge failed to parse the reply"},
        {"notes": "Error code: 529 - overloaded"},
        {"output": "[ERROR] openai.RateLimitError: Rate limit reached"},
        {"judge_error": "timeout"},
        {"reason": "Request timed out."},
        {"reason": "Failed to get an answer."},
        {"output": "Failed to generate response: socket closed"},
        {"output": "[ERROR] APITimeoutError"},
        {"reason": "429 Too Many Requests"},
        {"output": "Rate limit reached for small-model"},
        {"output": "Error generating answer: 429 Resource exhausted"},
        {"failures": ["Pipeline error: All models failed. Last error: Error code: 429"]},
        {"stages": ["search", "llm_error"]},
        {"judge": {"error": "No JSON in the reply"}},
    ],
)
@pytest.mark.parametrize(("good", "bad"), [({"passed": True}, {"passed": False}), ({"score": 1}, {"score": 0})])
def test_an_outage_is_an_error(says, good, bad, load):
    rows = [{"id": "a"} | good, {"id": "b"} | bad, {"id": "c"} | bad | says]
    reading = load(rows)
    assert outcomes(reading) == "10e"
    assert reading.trials[2].reason
    assert outcomes(load(rows, looks_for_outages=False)) == "100"


@pytest.mark.parametrize(
    "says",
    [
        {"reason": "The answer has a factual error: 429 is not prime."},
        {"reason": "AssertionError: 503 != 200"},
        {"reason": "Error: expected 3, got 4"},
        {"reason": "Failed to generate a response that cites the policy."},
        {"reason": "API error handling is missing from the code."},
        {"failure_type": "reasoning_error"},
        {"error_type": "wrong_answer"},
        {"category": "provider_error"},
        {"expected_failure": "rate_limited"},
        {"question": "Error code: 429. What does it mean?"},
        {"output": "Rate limit exceeded means that you sent too much."},
        {"failure_mode": "agent_timeout"},
        {"output": "network_error"},
        {"tool_status": "error"},
        {"reason": "Failed: the answer says that the warehouse is overloaded"},
        {"reason": "Inference error: the conclusion does not follow"},
        {"reason": "API call failed: expected get_weather, got search"},
        {"error": "OperationalError: no such column: c.count"},
        {"error": "AssertionError: 3 != 4"},
    ],
)
def test_a_failure_that_speaks_of_errors_stays_one(says, load):
    assert outcomes(load([{"id": "a", "passed": True}, {"id": "b", "passed": False} | says])) == "10"


def test_a_pass_without_its_judge_is_an_error(load):
    rows = [{"id": "a", "grounded": None, "cites": True, "reason": "judge_error: 429"}]
    assert outcomes(load(rows, map={"passed": "grounded && cites"})) == "e"
    assert outcomes(load([{"id": "a", "passed": True, "output": "Error code: 429", "final_stage": "error"}])) == "1"


def test_a_result_is_kept_whatever_word_its_name_starts_with(load):
    kept = {"code_quality": 0.5, "status_accuracy": 0.25, "gold_recall": 0.75, "expected_tool_called": 1}
    assert load([{"id": "a", "passed": True, "status_code": 200, "expected_score": 1} | kept]).trials[0].scores == kept


def test_one_sides_verdict_is_not_the_cases(refusal):
    rows = [{"id": name, "abstention": {"correct": True}, "faithfulness": 0.5} for name in "ab"]
    assert "passed=abstention.correct" in refusal(rows)


def test_a_row_with_no_score_is_an_error(load):
    table = "id,status,recall,relevancy,claims\na,scored,0.5,1,3\nb,,,,0\nc,parse_fail,,1,0\nd,,,1,2\n"
    assert outcomes(load(table)) == "neen"


def test_the_score_beside_an_error_does_not_make_the_others_graded(load):
    assert outcomes(load("id,score,error\na,1,\nb,0,\nc,-1,timeout\n")) == "10e"


def test_the_map_compares_columns_and_values(load, refusal):
    table = "id,passed,total,kind,error\na,2,2.0,,\nb,1,2,wrong,\nc,0,2,down,\nd,0,2,,crash\n"
    reading = load(table, map={"passed": "passed==total", "error": "kind==down"})
    assert outcomes(reading) == "10ee"
    assert [trial.reason for trial in reading.trials] == ["", "", "down", "crash"]
    assert outcomes(load(table, map={"passed": "passed==1", "error": "error==timeout"})) == "0100"
    assert "Did you mean 'total'" in refusal(table, map={"passed": "passed==totl"})
    [trial] = load("id,prediction,gold\na,Paris,paris\n", map={"passed": "prediction==gold"}).trials
    assert (trial.outcome, trial.output, trial.expected) == ("1", "Paris", "paris")


ROWS = [{"id": name, "correct": name != "c", "within_limit": name == "a", "checks_run": 4} for name in "abc"]


@pytest.mark.parametrize(
    "summary",
    [
        {"total": 3, "passed": 2},
        {"summary": {"total_cases": 3, "n_passed": 1, "correct": 2}},
        {"summary": {"total": 12, "passed": 9}},
        {"summary": {"by_category": {"x": {"total": 3, "passed": 0}}}},
        {"metadata": {"total_questions": 1319, "limit": 3}},
        {"summary": {"total": 2, "passed": 1}},
    ],
)
def test_totals_that_agree_or_count_something_else(summary, load):
    assert outcomes(load(summary | {"results": ROWS})) == "110"


def test_totals_that_disagree_are_refused(load, refusal):
    document = {"summary": {"total": 3, "passed": 1}, "results": ROWS}
    message = refusal(document)
    assert "'summary.passed' is 1, but 2 pass as it was read" in message
    assert re.search("passed=within_limit +true in 1 of 3", message)
    assert outcomes(load(document, map={"passed": "within_limit"})) == "100"
    assert "total differs" in load(document, map={"passed": "correct"}).notes[0]
    scored = {"total": 2, "passed": 1, "results": [{"id": "a", "score": 0.9}, {"id": "b", "score": 0.2}]}
    assert "no column was taken for the verdict" in refusal(scored)
    assert outcomes(load(scored, pass_at=0.5)) == "10"


def test_a_file_with_only_some_of_its_cases_is_refused(load, refusal):
    document = {"total_questions": 40, "passed": 38, "details": ROWS}
    assert "'total_questions' is 40, but 3 results were found" in refusal(document)
    assert outcomes(load(document, map={"rows": "details"})) == "110"


@pytest.mark.parametrize(
    "document",
    [
        {"per_seed": [{"seed": seed, "rows": [{"id": "a", "f1": 0.5}, {"id": "b", "f1": 0.1}]} for seed in (7, 9)]},
        {"seeds": {seed: [{"id": "a", "f1": 0.5}, {"id": "b", "f1": 0.1}] for seed in "79"}},
        {"results": [{"id": name, "seeds": [{"f1": 0.5}, {"f1": 0.1}]} for name in "ab"]},
    ],
)
def test_seeds_are_repeats(document, load):
    assert sorted((trial.variant, trial.id) for trial in load(document).trials) == [("", name) for name in "aabb"]


def test_an_outage_in_a_table_of_ragas_metrics(load):
    table = "question,answer,faithfulness,reason\nq,a,0.5,Half\nr,b,0,judge_error: 429\ns,Error code: 503,0,\n"
    reading = load(table)
    assert (reading.format, outcomes(reading), reading.trials[0].reason) == ("Ragas CSV", "nee", "Half")


def test_ragas_rows_keep_their_variant(load):
    rows = [{"user_input": "q", "response": "r", "faithfulness": 0.5}]
    assert [trial.variant for trial in load({"naive": rows, "hybrid": rows}).trials] == ["naive", "hybrid"]
