"""The exports of eval platforms and benchmarks, in the shapes that their own code writes."""

import json

import pandas
import pytest

from evalstore.readers import case_id

UUID = "3f2b8c1e-0000-4000-8000-0000000000{:02}".format


def outcomes(reading):
    return [(trial.id, trial.outcome) for trial in reading.trials]


def azure_row(query, groundedness, violence="pass"):
    row = {"inputs.query": query, "inputs.response": "r", "inputs.ground_truth": "t", "outputs.tone.score": 2}
    row |= {"outputs.harm.violence": "Low", "outputs.harm.violence_score": 1, "outputs.harm.violence_result": violence}
    own = {"groundedness": groundedness, "gpt_groundedness": groundedness, "groundedness_threshold": 3}
    own |= {"groundedness_result": groundedness and ("pass" if groundedness >= 3 else "fail")}
    return row | {f"outputs.g.{key}": value for key, value in own.items()} | {"outputs.g.groundedness_reason": "why"}


def test_azure(load):
    rows = [azure_row("a", 5), azure_row("b", 2), azure_row("c", 4, "fail"), azure_row("d", None)]
    for content in ({"rows": rows, "metrics": {"g.groundedness": 3.7}}, pandas.DataFrame(rows).to_csv()):
        reading = load(content)
        assert outcomes(reading) == list(zip(map(case_id, "abcd"), "100e", strict=True))
        second = reading.trials[1]
        assert (second.output, second.expected, second.reason) == ("r", "t", "why")
        assert (second.scores, reading.better) == ({"tone": 2, "violence": 1, "groundedness": 2}, {"violence": "lower"})
    assert [trial.outcome for trial in load(rows, map={"metric": "groundedness"}).trials] == list("101e")
    assert [trial.outcome for trial in load(rows[:3], map={"metric": "groundedness"}, pass_at=5).trials] == list("100")


def test_azure_without_verdicts(load):
    rows = [{"inputs.id": n, "inputs.response": "r", "outputs.relevance.gpt_relevance": n + 2} for n in (1, 2)]
    assert outcomes(load({"rows": rows})) == [("1", "n"), ("2", "n")]


@pytest.mark.parametrize("times_encoded", [1, 2])
def test_adk(times_encoded, load, refusal):
    def case(name, status):
        said = {"user_content": {"parts": [{"text": name}]}, "final_response": {"parts": [{"text": "reply"}]}}
        metric = {"metric_name": "match", "threshold": 0.8, "score": 1 / status, "eval_status": status}
        return {
            "eval_id": name,
            "final_eval_status": status,
            "overall_eval_metric_results": [metric],
            "eval_metric_result_per_invocation": [{"actual_invocation": said, "expected_invocation": said}],
            "session_id": UUID(status),
        }

    content = json.dumps({"eval_set_id": "s", "eval_case_results": [case("a", 1), case("b", 2), case("c", 3)]})
    content = json.dumps(content) if times_encoded == 2 else content
    reading = load(content)
    assert outcomes(reading) == [("a", "1"), ("b", "0"), ("c", "e")]
    assert (reading.trials[1].input, reading.trials[1].scores) == ("b", {"match": 0.5})
    assert reading.better == {"match": "higher"}
    assert "is not a number" in refusal(content, map={"score": "final_eval_status"}, pass_at=2)


def test_terminal_bench(load):
    def trial(number, task, resolved, mode="unset"):
        return {
            "id": UUID(number),
            "trial_name": f"{task}.{number}",
            "task_id": task,
            "instruction": f"Do {task}",
            "is_resolved": resolved,
            "failure_mode": mode,
            "parser_results": {"test_a": "passed"},
            "total_input_tokens": 3,
            "total_output_tokens": 4,
            "trial_started_at": "2026-01-01T00:00:00+00:00",
        }

    results = [trial(1, "zip", True), trial(2, "zip", False), trial(3, "cron", None, "parse_error")]
    reading = load({"id": UUID(9), "results": results, "resolved_ids": ["zip"], "unresolved_ids": ["zip", "cron"]})
    assert outcomes(reading) == [("zip", "1"), ("zip", "0"), ("cron", "e")]
    assert (reading.trials[0].tokens, reading.began) == (7, 1767225600)


def test_swe_bench(load):
    report = {"total_instances": 5, "submitted_ids": list("abcd"), "completed_ids": ["a", "b"], "resolved_ids": ["a"]}
    report |= {"unresolved_ids": ["b"], "empty_patch_ids": ["c"], "error_ids": ["d"], "incomplete_ids": ["e"]}
    reading = load(report)
    assert (sorted(outcomes(reading)), reading.partial) == (list(zip("abcd", "100e", strict=True)), True)
    instance = {"patch_exists": True, "resolved": False, "tests_status": {"FAIL_TO_PASS": {"success": ["t"]}}}
    assert outcomes(load({"pkg__a-1": instance})) == [("pkg__a-1", "0")]


def test_ragas_experiments(load):
    table = "text,label,prediction,score\nGreat,positive,positive,pass\nAwful,negative,positive,fail\n"
    assert outcomes(load(table)) == [(case_id("Great"), "1"), (case_id("Awful"), "0")]
    table = "question,response,correctness_score,correctness_reason,faithfulness\nq,a,pass,x,0.9\nr,b,fail,y,0.5\n"
    assert [(trial.outcome, trial.reason) for trial in load(table).trials] == [("1", "x"), ("0", "y")]


def test_mlflow(load):
    table = {
        "columns": ["inputs", "outputs", "token_count", "answer_correctness/v1/score", "toxicity/v1/score"],
        "data": [["q", "a", 5, 5, 0.01], ["r", "b", 5, 1, 0.02], ["s", "c", 5, None, 0.03]],
    }
    table["columns"].append("answer_correctness/v1/justification")
    for cells, why in zip(table["data"], ["right", "wrong", "Failed to score model on payload."], strict=True):
        cells.append(why)
    reading = load(table, map={"metric": "answer_correctness"}, pass_at=4)
    assert [(trial.outcome, trial.output) for trial in reading.trials] == [("1", "a"), ("0", "b"), ("e", "c")]


def test_helm(load):
    def instance(name, match, **more):
        stats = {"num_references": 4, "inference_runtime": 0.5, "quasi_exact_match": match, "f1_score": 0.5}
        listed = [{"name": {"name": key, "split": "test"}, "count": 1, "mean": value} for key, value in stats.items()]
        return {"instance_id": name, "train_trial_index": 0, "stats": listed} | more

    content = json.dumps([instance("id0", 1.0), instance("id0", 0.0, perturbation={"name": "typos"})])
    reading = load(content, map={"metric": "quasi_exact_match"})
    assert outcomes(reading) == [("id0", "1"), ("id0 (typos)", "0")]
    assert (reading.trials[0].latency, reading.trials[0].scores) == (0.5, {"quasi_exact_match": 1, "f1_score": 0.5})


@pytest.mark.parametrize("grades", [(True, False), (1, 0), (1.0, 0.0)])
def test_langsmith(grades, load):
    rows = [
        {"inputs.topic": f"q{n}", "outputs.answer": "a", "outputs.success": True, "error": None}
        | {"reference.answer": "t", "feedback.correctness": grade, "feedback.concision": 0.5, "execution_time": 1.5}
        | {"example_id": UUID(n), "id": UUID(n + 10)}
        for n, grade in enumerate(grades)
    ]
    reading = load(pandas.DataFrame(rows).to_csv())
    assert outcomes(reading) == [(UUID(0), "1"), (UUID(1), "0")]
    first = reading.trials[0]
    assert (first.input, first.output, first.expected, first.latency) == ("q0", "a", "t", 1.5)
    assert first.scores["concision"] == 0.5


def test_braintrust_results(load):
    results = [
        {"input": "q", "output": "a", "scores": {"Factuality": 1}, "metadata": {"category": "x"}, "error": None},
        {"input": "r", "output": "b", "scores": {"Factuality": 0}, "metadata": {}, "error": None},
        {"input": "s", "output": None, "scores": {}, "metadata": {}, "error": "boom", "exc_info": "Traceback"},
    ]
    summary = {"project_name": "p", "scores": {"Factuality": {"name": "Factuality", "score": 0.5}}}
    assert [trial.outcome for trial in load({"summary": summary, "results": results}).trials] == list("10e")


def test_braintrust_spans(load):
    def spans(number, score):
        shared = {"root_span_id": f"root{number}", "experiment_id": "e"}
        root = {"id": UUID(number), "span_id": f"top{number}", "span_parents": None, "input": f"q{number}"}
        child = {"id": UUID(number + 10), "span_id": f"judge{number}", "span_parents": [f"top{number}"], "input": "x"}
        metrics = {"start": 1767225600 + number, "end": 1767225602 + number}
        return [child | shared | {"scores": {"Factuality": score}}, root | shared | {"metrics": metrics}]

    reading = load({"events": spans(0, 0.6) + spans(1, 1)})
    assert outcomes(reading) == [(case_id("q0"), "n"), (case_id("q1"), "n")]
    assert (reading.trials[0].scores, reading.trials[0].latency, reading.began) == ({"Factuality": 0.6}, 2, 1767225600)


def test_langfuse(load):
    def result(number, accuracy):
        item = {"id": f"item{number}", "input": {"q": number}, "expected_output": "t", "metadata": {"category": "x"}}
        evaluations = [{"name": "accuracy", "value": accuracy, "comment": "why"}, {"name": "length", "value": 12}]
        return {"item": item, "output": "a", "evaluations": evaluations, "trace_id": UUID(number)}

    run = {"name": "n", "item_results": [result(0, 1.0), result(1, 0.0)]}
    reading = load(run | {"run_evaluations": [{"name": "avg_accuracy", "value": 0.5}]})
    assert outcomes(reading) == [("item0", "1"), ("item1", "0")]
    first = reading.trials[0]
    assert (first.type, first.input, first.expected, first.reason) == ("x", '{"q": 0}', "t", "why")
    assert first.scores == {"accuracy": 1, "length": 12}


def test_phoenix_says_which_way_is_better(load):
    grade = {"name": "frustration", "score": 0.5, "direction": "minimize"}
    reading = load([{"input": text, "frustration_score": grade} for text in "qr"])
    assert (reading.trials[0].scores, reading.better) == ({"frustration_score": 0.5}, {"frustration_score": "lower"})


def test_mlflow_genai(load):
    def trace(question, exact, correctness, error=None):
        values = {"exact/value": exact, "expected_response/value": "4", "correctness/value": correctness}
        judged = {"correctness/rationale": "why", "correctness/error_message": error, "length/value": 7}
        own = {"trace_id": UUID(len(question)), "state": "OK", "request": {"q": question}, "response": "4"}
        return values | judged | own | {"tags": {"mlflow.eval.requestId": question}, "assessments": []}

    rows = [trace("a", True, "yes"), trace("bb", False, "yes"), trace("ccc", True, None, "rate limit")]
    reading = load(rows)
    assert [trial.outcome for trial in reading.trials] == ["1", "0", "e"]
    first = reading.trials[0]
    assert (first.id, first.expected, first.tags) == (case_id('{"q": "a"}'), "4", ())
    assert first.scores == {"exact": 1, "correctness": 1, "length": 7}
    assert [trial.outcome for trial in load(rows, map={"passed": "correctness/value"}).trials] == ["1", "1", "e"]
