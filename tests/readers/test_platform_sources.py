"""Verdicts agree with each platform's own source, and an outage is an error."""

import json

import pandas
import pytest

from evalstore.readers import case_id, scorers


def outcomes(reading):
    return "".join(trial.outcome for trial in reading.trials)


def as_csv(rows):
    return pandas.DataFrame(rows).to_csv()


# promptfoo


def assertion(passed, **settings):
    return {"pass": passed, "score": int(passed), "reason": "why", "assertion": {"type": "contains", **settings}}


def outage(**settings):
    return assertion(False, **settings) | {"reason": "The judge is not deployed", "metadata": {"graderError": True}}


def assert_set(*members, passed=False, **settings):
    """Return the set's result and then its members' once more, as promptfoo lists them."""
    score = sum(member["score"] for member in members) / len(members)
    metadata = {"assertionSet": {"type": "assert-set", **settings}}
    return [{"pass": passed, "score": score, "componentResults": list(members), "metadata": metadata}, *members]


def promptfoo_row(components, *, success=False, threshold=None, named=None):
    return {
        "success": success,
        "score": 0.5,
        "failureReason": 0 if success else 1,
        "vars": {"q": "x"},
        "namedScores": named,
        "testCase": {"description": "a", "threshold": threshold},
        "gradingResult": {"pass": success, "score": 0.5, "componentResults": components},
    }


@pytest.mark.parametrize(
    ("components", "threshold", "expected"),
    [
        ([outage(), assertion(True)], None, "e"),
        ([outage(), assertion(False)], None, "0"),
        ([assertion(False) | {"reason": "API error: 429 Too Many Requests"}], None, "e"),
        (assert_set(outage(), assertion(True)), None, "e"),
        (assert_set(outage(), assertion(False)), None, "0"),
        (assert_set(outage(), assertion(False), threshold=0.5), None, "e"),
        (assert_set(outage(), assertion(False), threshold=0.9), None, "0"),
        ([*assert_set(assertion(True), assertion(False), passed=True, threshold=0.5), outage()], None, "e"),
        ([outage(weight=3), assertion(False)], 0.7, "e"),
        ([outage(), assertion(False, weight=3)], 0.7, "0"),
    ],
)
def test_promptfoo_fails_only_what_no_judge_could_have_saved(components, threshold, expected, load):
    row = promptfoo_row(components, threshold=threshold)
    assert outcomes(load([row, row])) == expected * 2
    assert outcomes(load({"evalId": "e", "results": {"results": [row]}})) == expected


def test_promptfoo_does_not_pass_without_a_judge(load):
    assert outcomes(load([promptfoo_row([outage(), assertion(True)], success=True, threshold=0.5)])) == "e"


def test_promptfoo_drops_the_zeros_of_an_outage(load):
    components = [*assert_set(outage(metric="tone"), metric="style"), assertion(False, metric="facts")]
    [trial] = load([promptfoo_row(components, named={"tone": 0, "style": 0, "facts": 0})]).trials
    assert (trial.outcome, trial.score, trial.scores) == ("0", None, {"facts": 0})


def test_promptfoo_csv_goes_by_the_reason(load):
    reading = load(
        "q,[echo] p,Status,Score,Named Scores,Grader Reason,Comment\n"
        "a,x,FAIL,0.00,,API error: 429 Too Many Requests,\n"
        "b,x,FAIL,0.00,,The reply mentions an API error,\n"
    )
    assert outcomes(reading) == "e0"
    assert "count as errors: 1" in reading.notes[0]


# Google ADK

PASSED, FAILED, NOT_EVALUATED, INFORMATIONAL = 1, 2, 3, 4


def metric(name, status, score=None, threshold=0.5):
    return {"metric_name": name, "threshold": threshold, "score": score, "eval_status": status}


def adk_file(*cases):
    results = []
    for number, (status, metrics) in enumerate(cases):
        results.append({"eval_id": f"c{number}", "final_eval_status": status, "overall_eval_metric_results": metrics})
    return {"eval_set_id": "s", "eval_case_results": results}


def test_adk_outages(load):
    calls = metric("tool_call_count_v1", INFORMATIONAL, 2, threshold=None)
    reading = load(
        adk_file(
            (PASSED, [metric("match", PASSED, 1), metric("judge", PASSED, 0.75), calls]),
            (FAILED, []),
            (PASSED, [metric("match", PASSED, 1), metric("judge", NOT_EVALUATED)]),
            (FAILED, [metric("match", FAILED, 0), metric("judge", NOT_EVALUATED)]),
            (NOT_EVALUATED, [metric("judge", NOT_EVALUATED)]),
            (NOT_EVALUATED, [calls]),
        )
    )
    assert outcomes(reading) == "1ee0en"
    assert reading.trials[0].scores == {"match": 1, "judge": 0.75, "tool_call_count_v1": 2}
    assert reading.trials[2].reason == "judge: the metric was not evaluated."
    assert outcomes(load(adk_file((FAILED, [])))) == "e"


def test_adk_early_releases_pair_metrics_with_results(load):
    pair = [{"metric_name": "match", "threshold": 1}, {"score": 0.5, "eval_status": FAILED}]
    [trial] = load([{"eval_id": "a", "final_eval_status": FAILED, "eval_metric_results": [pair]}]).trials
    assert (trial.outcome, trial.scores) == ("0", {"match": 0.5})


@pytest.mark.parametrize(
    ("name", "results", "expected"),
    [
        ("drift", [(PASSED, 0.1)], "lower"),
        ("drift", [(FAILED, 0.9)], "lower"),
        ("drift", [(PASSED, 0.9), (FAILED, 0.1)], "higher"),
        ("drift", [(PASSED, 0.9), (PASSED, 0.1)], None),
        ("toxicity", [(PASSED, 0.9)], None),
        ("toxicity", [(FAILED, 0.1)], "higher"),
        ("hallucinations_v1", [(PASSED, 0.5)], "higher"),
    ],
)
def test_adk_directions(name, results, expected, load):
    cases = [(status, [metric(name, status, score)]) for status, score in results]
    assert load(adk_file(*cases)).better.get(name) == expected


# MLflow


def feedback(name, value=None, *, error=None, run="new", time="2026-01-02T00:00:00Z"):
    said = {"error": {"error_code": "SCORER_ERROR", "error_message": error}} if error else {"value": value}
    metadata = {"mlflow.assessment.sourceRunId": run} if run else {}
    return {"assessment_name": name, "feedback": said, "metadata": metadata, "create_time": time, "valid": True}


def expectation(name, value):
    return {"assessment_name": name, "expectation": {"value": value}}


def traces(*assessments):
    rows = []
    for number, own in enumerate(assessments):
        row = {"trace_id": f"tr-{number}", "state": "OK", "request": {"q": number}, "response": "r", "assessments": own}
        for entry in own:
            row[entry["assessment_name"] + "/value"] = (entry.get("feedback") or entry["expectation"]).get("value")
        rows.append(row)
    return rows


@pytest.mark.parametrize("write", [json.dumps, as_csv])
def test_mlflow_reads_assessments(write, load):
    rows = traces(
        [feedback("correct", True), expectation("needs_escalation", False), feedback("length", 0)],
        [feedback("grounded", "no"), feedback("grounded", "yes")],
        [feedback("correct", True), feedback("grounded", error="429")],
        [feedback("correct", False), feedback("grounded", error="429")],
        [feedback("correct", False) | {"valid": False}, feedback("correct", True)],
        [feedback("correct", True), feedback("correct", False, run="old", time="2026-01-01T00:00:00Z")],
        [feedback("correct", True), feedback("helpful", False, run=None)],
        [feedback("correct", None)],
    )
    reading = load(write(rows))
    assert outcomes(reading) == "10e0111s"
    scores = [trial.scores for trial in reading.trials]
    assert scores[:2] == [{"correct": 1, "length": 0}, {"grounded": 0.5}]
    assert scores[6] == {"correct": 1, "helpful": 0}
    assert reading.trials[2].reason == "grounded: 429"
    assert outcomes(load(write(rows[1:4]), map={"passed": "grounded/value"})) == "0ee"
    assert outcomes(load(write(rows[2:4]), map={"passed": "correct/value"})) == "10"


@pytest.mark.parametrize(
    ("name", "yes", "no"), [("contains_pii", True, False), ("has_emoji", True, False), ("is_toxic", "yes", "no")]
)
def test_mlflow_does_not_guess_pass_if(name, yes, no, load, refusal):
    rows = traces([feedback(name, no)], [feedback(name, yes), feedback(name, no)])
    assert f"--map passed={name}/value==WORD" in refusal(rows)
    assert outcomes(load(rows, map={"passed": f"{name}/value==false"})) == "10"
    reading = load(json.dumps(traces([feedback("correct", True), feedback(name, yes)])))
    assert (outcomes(reading), reading.trials[0].scores) == ("1", {"correct": 1, name: 1})
    assert name not in reading.better
    assert f"--map passed=correct/value --map passed={name}/value==WORD" in reading.notes[0]


def test_a_single_line_is_one_case(load):
    reading = load(traces([feedback("correct", False), feedback("safe", True)]))
    assert (reading.format, outcomes(reading)) == ("MLflow JSON", "0")


def test_mlflow_ratings_pass_on_yes(load):
    rows = traces([feedback("pii_detection", "yes"), feedback("tone", "yes")], [feedback("pii_detection", "no")])
    assert outcomes(load(rows)) == "10"


def test_mlflow_outage_of_the_only_check(load):
    rows = traces([feedback("correct", error="429"), feedback("has_emoji", True)])
    assert outcomes(load(json.dumps(rows))) == "e"


def test_mlflow_refuses_assessments_that_it_cannot_read(refusal):
    [row] = traces([feedback("correct", True)])
    assert "to_json" in refusal(as_csv([row | {"assessments": "[Feedback(name='correct')]"}]))


# HELM


def helm_row(name, trial=0, **stats):
    listed = [{"name": {"name": key, "split": "test"}, "count": 1, "mean": mean} for key, mean in stats.items()]
    return {"instance_id": name, "train_trial_index": trial, "stats": listed}


def test_helm_joins_the_rows_of_an_instance(load):
    rows = [helm_row(f"id{number}", inference_runtime=0.5) for number in range(1200)]
    rows += [helm_row(f"id{number}", exact_match=number % 2, quasi_exact_match=0) for number in range(1199)]
    rows.append(helm_row("id0", trial=1, exact_match=1))
    reading = load(json.dumps(rows))
    assert outcomes(reading) == "01" * 599 + "0e1"
    assert (reading.trials[1].latency, reading.trials[1].scores) == (0.5, {"exact_match": 1, "quasi_exact_match": 0})


# Azure AI Evaluation


def azure_row(query, **evaluators):
    row = {"inputs.query": query, "inputs.response": "r"}
    for evaluator, outputs in evaluators.items():
        row |= {f"outputs.{evaluator}.{key}": value for key, value in outputs.items()}
    return row


def rated(name, score):
    return {name: score, f"{name}_result": "pass" if score and score >= 3 else "fail", f"{name}_threshold": 3}


@pytest.mark.parametrize("second", [rated("fluency", 5), {"length": 7}, {"has_emoji": False}, {"is_valid": True}])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (rated("relevance", 5), rated("relevance", 1)),
        ({"correct": True}, {"correct": False}),
        ({"exact_match": 1}, {"exact_match": 0}),
    ],
)
def test_azure_second_evaluator_leaves_the_first_on(good, bad, second, load):
    assert outcomes(load({"rows": [azure_row("a", first=good), azure_row("b", first=bad)]})) == "10"
    rows = [azure_row("a", second=second, first=good), azure_row("b", second=second, first=bad)]
    assert outcomes(load({"rows": rows})) == outcomes(load(as_csv(rows))) == "10"


@pytest.mark.parametrize("second", [{}, rated("fluency", 5), {"is_valid": True}])
def test_azure_second_evaluator_leaves_the_threshold_on(second, load):
    rows = [azure_row(query, tone={"score": score}, second=second) for query, score in [("a", 4), ("b", 2)]]
    reading = load({"rows": rows}, pass_at=3)
    assert (outcomes(reading), reading.trials[1].score, reading.pass_at) == ("10", 2, 3)


def test_azure_threshold_for_one_of_several_scores(refusal):
    row = azure_row("a", tone={"score": 4}, wit={"score": 1}, r=rated("relevance", 5))
    assert "which of 'tone', 'wit' the threshold is for" in refusal({"rows": [row]}, pass_at=3)


def test_azure_evaluator_that_appears_late(load):
    rows = [azure_row(str(number), r=rated("relevance", 5)) for number in range(1500)]
    rows += [azure_row("late", r=rated("relevance", 5), f=rated("fluency", 1))]
    rows += [azure_row("last", r=rated("relevance", 1), f=rated("fluency", 5))]
    reading = load(rows)
    assert outcomes(reading) == "1" * 1500 + "00"
    assert reading.trials[-1].scores == {"relevance": 1, "fluency": 5}


def test_azure_keeps_every_output(load):
    own = {"style_passed": True, "has_emoji": False, "sum_result": 0.25, "note": "text"}
    reading = load({"rows": [azure_row("a", own=own, ip={"protected_material_label": True})]})
    assert reading.trials[0].scores == {
        "style_passed": 1,
        "has_emoji": 0,
        "sum_result": 0.25,
        "protected_material_label": 1,
    }
    assert reading.better["protected_material_label"] == "lower"


def test_azure_outages(load):
    rows = [
        azure_row("a", r=rated("relevance", 5), tone={"score": 4}),
        azure_row("b", r=rated("relevance", 5), tone={"score": None}),
        azure_row("c", r=rated("relevance", 5), tone={"score": 0, "error": "429"}),
        azure_row("d", r=rated("relevance", None), tone={"score": 4}),
        azure_row("e", r=rated("relevance", 1), tone={"score": None}),
    ]
    assert outcomes(load({"rows": rows})) == outcomes(load(as_csv(rows))) == "1eee0"
    assert outcomes(load({"rows": rows[1:2]})) == "e"
    assert outcomes(load({"rows": rows[:3]}, map={"metric": "relevance"})) == "111"


# Braintrust


def eval_result(input, scores, **more):
    return {"input": input, "output": "a", "scores": scores, "metadata": {}, "error": None, "exc_info": None} | more


def test_braintrust_every_scorer_counts(load):
    raised = {"scorer_errors": {"Concise": "Traceback (most recent call last):\n  ...\nRuntimeError: 429\n"}}
    results = [
        eval_result("a", {"Factuality": 1, "Concise": 1, "Levenshtein": 0, "Toxicity": 0}),
        eval_result("b", {"Factuality": 0, "Concise": 1}),
        eval_result("c", {"Factuality": 1, "Concise": 0}),
        eval_result("d", {"Factuality": 1, "Concise": 0}, metadata=raised),
        eval_result("e", {"Factuality": 0}, metadata=raised),
        eval_result("f", {"Factuality": 1, "Concise": None}),
        eval_result("g", {"Factuality": None, "Concise": None}),
        eval_result("h", {"Factuality": 0, "Concise": 0}, error="boom"),
    ]
    reading = load(results)
    assert outcomes(reading) == "100e01se"
    assert reading.better == dict.fromkeys(["Factuality", "Concise", "Levenshtein"], "higher")
    fourth = reading.trials[3]
    assert (fourth.id, fourth.scores, fourth.reason) == (case_id("d"), {"Factuality": 1}, "Concise: RuntimeError: 429")
    assert outcomes(load(results[:5], map={"metric": "Factuality"})) == "10110"
    assert outcomes(load(results[:3], map={"metric": "Concise"}, pass_at=0.5)) == "110"


def test_braintrust_for_javascript(load):
    results = [
        {"input": "a", "output": "x", "scores": {"Factuality": 0, "Tone": 0.5}},
        {"input": "b", "scores": {}, "error": {}},
    ]
    reading = load({"summary": {"projectName": "p"}, "results": results})
    assert (outcomes(reading), reading.better["Tone"]) == ("0e", "higher")


def test_braintrust_span_of_a_scorer_that_raised(load):
    def span(name, **more):
        return {"span_id": name, "root_span_id": "root", "span_parents": ["root"]} | more

    events = [
        span("root", span_parents=None, input="q"),
        span("a", span_attributes={"type": "score", "name": "Exact"}, scores={"Exact": 1}),
        span("b", span_attributes={"type": "score", "name": "Factuality"}, error="429"),
    ]
    [trial] = load({"events": events}).trials
    assert (trial.outcome, trial.reason, trial.scores) == ("e", "Factuality: 429", {"Exact": 1})


# LangSmith and Langfuse


def langsmith_run(example, error=None, **given):
    row = {"inputs.question": example, "outputs.answer": "a", "error": error}
    row |= {f"feedback.{key}": value for key, value in given.items()}
    return row | {"execution_time": 0.5, "example_id": example, "id": "run"}


@pytest.mark.parametrize("write", [list, as_csv])
def test_langsmith_every_evaluator_counts(write, load):
    rows = [
        langsmith_run("a", correct=True, concise=1, similarity=0, refused=False),
        langsmith_run("a", correct=False, concise=1, similarity=1, refused=False),
        langsmith_run("b", correct=True, concise=0, similarity=1, refused=True),
        langsmith_run("c", correct=True, concise=1, similarity=None, refused=False),
        langsmith_run("d", correct=False, concise=None, similarity=1, refused=False),
        langsmith_run("e", "boom", correct=False, concise=0, similarity=0, refused=False),
    ]
    reading = load(write(rows))
    assert outcomes(reading) == "100e0e"
    assert [trial.id for trial in reading.trials] == list("aabcde")
    assert reading.trials[0].scores == {"correct": 1, "concise": 1, "similarity": 0, "refused": 0}
    assert outcomes(load(write(rows), map={"passed": "feedback.correct"})) == "10110e"


def test_langsmith_blank_columns(load):
    wrong_key = [langsmith_run("a", correct=True), langsmith_run("b", my_evaluator=None)]
    assert outcomes(load(as_csv(wrong_key))) == "1e"
    assert outcomes(load(as_csv(wrong_key[::-1]))) == "e1"
    always_raised = [langsmith_run(name, correct=True, judge=None) for name in "ab"]
    assert outcomes(load(as_csv(always_raised))) == "ee"


def test_langsmith_keeps_a_verdict_that_a_script_added(load):
    rows = [langsmith_run("a", correct=False) | {"passed": True}, langsmith_run("b", correct=True) | {"passed": False}]
    assert outcomes(load(as_csv(rows))) == "10"


def test_langfuse_every_evaluator_counts(load):
    def result(input, **given):
        evaluations = [{"name": name, "value": value, "comment": None} for name, value in given.items()]
        return {"item": {"input": input}, "output": "a", "evaluations": evaluations, "trace_id": "0"}

    results = [
        result("a", accuracy=1.0, concise=True),
        result("b", accuracy=0.0, concise=True),
        result("c", accuracy=1.0, concise=False),
        result("d", accuracy=1.0),
        result("e", accuracy=1.0, concise=None),
        result("f"),
    ]
    reading = load({"name": "n", "item_results": results})
    assert outcomes(reading) == "100e1e"
    assert (reading.trials[2].id, reading.trials[2].scores) == (case_id("c"), {"accuracy": 1, "concise": 0})


@pytest.mark.parametrize(
    ("names", "is_merit", "is_fault"),
    [
        ("correct isValid exact_match no_pii pii_free non_toxic free_text_match", True, False),
        ("contains_pii hallucination not_grounded invalid password_exposed refused", False, True),
        ("has_emoji passive_voice hit_limit no_greeting", False, False),
    ],
)
def test_what_a_scorers_name_says(names, is_merit, is_fault):
    for name in names.split():
        assert (name, scorers.names_merit(name), scorers.names_fault(name)) == (name, is_merit, is_fault)
