"""Harbor, terminal-bench, DSPy and agent-skill evals, in small files of their real shapes."""

import csv
import io
import json

import pytest
from support import changes

from evalstore.readers import case_id


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2))
    return path


def outcomes(reading):
    return [(trial.id, trial.outcome) for trial in reading.trials]


def marks(reading):
    return "".join(trial.outcome for trial in reading.trials)


def harbor_trial(task, rewards, exception=None, *, suffix="a", model="small", **more):
    trial = {
        "id": "6216d40a-9dc4-4a26-9f63-670bad5c4b41",
        "task_name": task,
        "trial_name": f"{task.rpartition('/')[2][:32]}__{suffix}",
        "agent_info": {"name": "solver", "version": "1", "model_info": {"name": model}},
        "verifier_result": None if rewards is None else {"rewards": rewards},
        "exception_info": exception and {"exception_type": exception, "exception_message": "too slow"},
    }
    return trial | more


def harbor_job(trials, planned=None):
    evals = {}
    for trial in trials:
        key = f"solver__{trial['agent_info']['model_info']['name']}__adhoc"
        stats = evals.setdefault(key, {"reward_stats": {}, "exception_stats": {}})
        for name, value in (trial["verifier_result"] or {"rewards": {}})["rewards"].items():
            stats["reward_stats"].setdefault(name, {}).setdefault(str(value), []).append(trial["trial_name"])
        if trial["exception_info"]:
            kind = trial["exception_info"]["exception_type"]
            stats["exception_stats"].setdefault(kind, []).append(trial["trial_name"])
    return {"id": "d08dde57", "n_total_trials": planned or len(trials), "stats": {"evals": evals}}


def harbor_folder(folder, trials):
    for trial in trials:
        save(folder / trial["trial_name"] / "result.json", trial)
    save(folder / "config.json", {"job_name": folder.name})
    return save(folder / "result.json", harbor_job(trials))


HARBOR_TRIALS = [
    harbor_trial("a", {"reward": 1.0}),
    harbor_trial("a", {"reward": 0.0}, suffix="b"),
    harbor_trial("b", {"reward": 1.0}, "AgentTimeoutError"),
    harbor_trial("c", {"reward": 0.0}, "AgentTimeoutError"),
    harbor_trial("d", {"reward": 0.0}, "ApiRateLimitError"),
    harbor_trial("e", None, "EnvironmentStartTimeoutError"),
]


def test_harbor_reads_alike_from_a_job_its_folder_and_its_trials(load, tmp_path):
    job = harbor_folder(tmp_path / "jobs" / "monday", HARBOR_TRIALS)
    expected = list(zip("aabcde", "1010ee", strict=True))
    for source in (job, job.parent, job.parent.parent, harbor_job(HARBOR_TRIALS), HARBOR_TRIALS):
        reading = load(source)
        assert (outcomes(reading), reading.partial) == (expected, False)
        assert {trial.variant for trial in reading.trials} == {"solver/small"}
    assert [outcomes(load(trial))[0] for trial in HARBOR_TRIALS] == expected
    assert load(job).trials[5].reason == "EnvironmentStartTimeoutError: too slow"


def test_a_harbor_trial_does_not_count_twice(repo, tmp_path):
    job = harbor_folder(tmp_path / "monday", HARBOR_TRIALS)
    assert "both hold the trial" in repo.run("record", job, *job.parent.glob("*/result.json"), code=2)


def test_harbor_says_itself_whether_a_reward_counts(load):
    trials = [
        harbor_trial("a", {"reward": 0.0}, reward_valid=True),
        harbor_trial("b", {"reward": 0.0}, "AgentTimeoutError", reward_valid=False),
        harbor_trial("c", {"reward": 1.0}, "ApiRateLimitError", reward_valid=True),
        harbor_trial("d", None),
    ]
    assert marks(load(trials)) == "0e1e"


def test_harbor_keeps_every_reward_and_passes_only_a_full_one(load):
    trials = [harbor_trial("a", {"style": 0.0, "reward": 1.0}), harbor_trial("b", {"style": 1.0, "reward": 0.5})]
    assert marks(load(trials)) == "10"
    assert load(trials).trials[1].scores == {"style": 1.0, "reward": 0.5}
    assert marks(load(trials, pass_at=0.5)) == "11"
    assert marks(load(trials, map={"metric": "style"})) == "01"
    assert marks(load(harbor_trial("a", {"accuracy": 1}))) == "1"
    assert marks(load(harbor_trial("a", {"accuracy": 1, "style": 0}))) == "n"


def test_harbor_keeps_models_apart_and_adds_up_steps(load):
    timing = {"started_at": "2026-01-01T00:00:00Z", "finished_at": "2026-01-01T00:00:02Z"}
    step = {"agent_result": {"n_input_tokens": 3, "n_output_tokens": 4, "cost_usd": 0.5}, "agent_execution": timing}
    trials = [harbor_trial("a", {"reward": 1}, step_results=[step, step])]
    trials.append(harbor_trial("a", {"reward": 0}, suffix="b", model="large"))
    for source in (harbor_job(trials), trials):
        assert [trial.variant for trial in load(source).trials] == ["solver/small", "solver/large"]
    first = load(trials).trials[0]
    assert (first.tokens, first.cost, first.latency) == (14, 1.0, 4.0)


def test_an_unfinished_harbor_job_is_partial(load):
    assert load(harbor_job(HARBOR_TRIALS, planned=7)).partial


def test_harbor_tasks_with_long_names_are_never_pooled(load, refusal, tmp_path):
    names = ["acme/" + "x" * 32 + ending for ending in "12"]
    trials = [harbor_trial(name, {"reward": 1}, suffix=name[-1]) for name in names]
    assert "Record the job's folder" in refusal(harbor_job(trials))
    assert [trial.id for trial in load(harbor_folder(tmp_path / "job", trials)).trials] == names


def test_a_folder_of_harbor_jobs_is_refused(refusal, tmp_path):
    for name in ("monday", "tuesday"):
        harbor_folder(tmp_path / "jobs" / name, HARBOR_TRIALS)
    assert "more than one Harbor job" in refusal(tmp_path / "jobs")


def terminal_trial(task, resolved, mode="unset"):
    tests = {"test_exists": "passed", "test_sorted": "passed" if resolved else "failed"}
    trial = {"trial_name": f"{task}.1-of-1", "task_id": task, "instruction": f"Do {task}"}
    return trial | {"is_resolved": resolved, "failure_mode": mode, "parser_results": tests}


def test_one_terminal_bench_task_is_one_case(load, tmp_path):
    trial = terminal_trial("sort", False)
    run = {"results": [trial], "n_resolved": 0, "resolved_ids": [], "unresolved_ids": ["sort"], "accuracy": 0.0}
    save(tmp_path / "run" / "run_metadata.json", {"agent_name": "solver"})
    for source in (trial, run, save(tmp_path / "run" / "results.json", run).parent):
        [read] = load(source).trials
        assert (read.id, read.outcome, read.input, read.reason) == ("sort", "0", "Do sort", "test_sorted: failed")
    assert marks(load(run, map={"rows": "results"})) == "0"


def test_terminal_bench_tells_an_outage_from_a_failure(load, refusal):
    trials = [
        terminal_trial("a", True, "agent_timeout"),
        terminal_trial("b", False, "agent_timeout"),
        terminal_trial("c", False, "agent_installation_failed"),
        terminal_trial("d", None, "test_timeout"),
    ]
    assert marks(load(trials)) == marks(load({"results": trials, "n_resolved": 1})) == "10ee"
    assert "says that 2 trials were resolved, but lists 1" in refusal({"results": trials, "n_resolved": 2})


def dspy_row(number, score, metric="judge"):
    row = {"question": f"Q{number}", "example_answer": f"gold {number}", "reasoning": "Because."}
    return row | {"pred_answer": "a guess", metric: score}


def dspy_crash(number, metric="judge"):
    return {"question": f"Q{number}", "answer": f"gold {number}", metric: 0.0}


def as_csv(rows):
    saved = io.StringIO()
    writer = csv.DictWriter(saved, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return saved.getvalue()


@pytest.mark.parametrize("write", [json.dumps, as_csv])
@pytest.mark.parametrize("metric", ["exact_match", "<lambda>", "score", "validate_answer"])
@pytest.mark.parametrize("scores", [(True, False), (1.0, 0.0)])
def test_dspy(load, write, metric, scores):
    rows = [dspy_row(1, scores[0], metric), dspy_row(2, scores[1], metric)]
    first, second = load(write(rows)).trials
    assert (first.id, first.input, first.expected, first.output) == (case_id("Q1"), "Q1", "gold 1", "a guess")
    assert (first.outcome, second.outcome) == ("1", "0")
    assert marks(load(write([*rows, dspy_crash(3, metric)]))) == "10e"
    reading = load(write([dspy_crash(3, metric), *rows]))
    assert outcomes(reading) == [(case_id("Q3"), "e"), (case_id("Q1"), "1"), (case_id("Q2"), "0")]
    assert reading.trials[0].expected == "gold 3"


def test_dspy_scores_need_a_threshold_and_may_come_with_feedback(load):
    printed = "Prediction(\n    score=0.25,\n    feedback='Too long.'\n)"
    content = as_csv([dspy_row(1, 0.75), dspy_row(2, printed)])
    reading = load(content)
    assert (marks(reading), reading.better) == ("nn", {"judge": "higher"})
    assert [trial.scores for trial in reading.trials] == [{"judge": 0.75}, {"judge": 0.25}]
    assert "Too long." in reading.trials[1].reason
    assert marks(load(content, pass_at=0.5)) == "10"


def test_no_dspy_id_depends_on_the_prediction(load):
    def row(guess):
        return {"claim": "Ice floats.", "example_label": "true", "query": guess, "pred_label": guess, "judge": True}

    assert [load(json.dumps([row(guess)])).trials[0].id for guess in "ab"] == [case_id("Ice floats.")] * 2


def test_dspy_with_no_shared_field_is_read_when_named(load):
    rows = [{"question": "Q1", "answer": "gold", "response": "a guess", "judge": True}]
    rows.append({"question": "Q2", "answer": "gold", "judge": 0.0})
    reading = load(json.dumps(rows), format="dspy")
    assert (marks(reading), reading.trials[0].expected, reading.trials[0].output) == ("1e", "gold", "a guess")
    assert outcomes(load(json.dumps([dspy_crash(3)]), format="dspy")) == [(case_id("Q3"), "e")]


@pytest.mark.parametrize("more", [{"latency": 1.5}, {"elapsed_time": 2}, {"confidence": 0.5}, {"notes": "Fine."}])
def test_a_table_of_ones_own_with_such_prefixes_is_not_dspy(load, more):
    rows = [{"id": "a", "example_answer": "x", "pred_answer": "y", "passed": False} | more]
    assert load(as_csv(rows)).format == "plain CSV"


def assertions(*held):
    return [{"text": f"check {n}", "passed": each, "evidence": f"seen {n}"} for n, each in enumerate(held, 1)]


def totals(*held):
    return {"passed": sum(held), "failed": len(held) - sum(held), "total": len(held)}


def grading(*held, key="expectations"):
    return {key: assertions(*held), "summary": totals(*held)}


def skill_run(arm, number, *held):
    run = {"eval_id": 1, "configuration": arm, "run_number": number}
    return run | {"result": totals(*held) | {"tokens": 30}, "expectations": assertions(*held)}


@pytest.mark.parametrize("key", ["expectations", "assertion_results"])
@pytest.mark.parametrize(
    ("folder", "arm", "repeat"),
    [
        ("eval-menu", "", None),
        ("iteration-2/eval-menu/with_skill", "with_skill", None),
        ("eval-menu/without_skill/run-3", "without_skill", 3),
        ("eval-menu/old_skill/outputs", "old_skill", None),
        ("eval-menu/terse/run-1", "terse", 1),
        ("with_skill/eval-menu", "with_skill", None),
    ],
)
def test_a_gradings_folders_give_its_scenario_arm_and_repeat(load, tmp_path, key, folder, arm, repeat):
    reading = load(save(tmp_path / folder / "grading.json", grading(True, False, key=key)))
    assert outcomes(reading) == [("eval-menu: check 1", "1"), ("eval-menu: check 2", "0")]
    last = reading.trials[1]
    assert (last.type, last.variant, last.trial, last.reason) == ("eval-menu", arm, repeat, "seen 2")


def test_an_iterations_folder_reads_as_its_benchmark_does(load, refusal, tmp_path):
    runs = [("with_skill", 1, True, True), ("with_skill", 2, True, False), ("without_skill", 1, False, False)]
    for iteration in ("iteration-1", "iteration-2"):
        for arm, number, *held in runs:
            save(tmp_path / iteration / "eval-1" / arm / f"run-{number}" / "grading.json", grading(*held))
    benchmark = load({"runs": [skill_run(*run) for run in runs], "run_summary": {}})
    assert marks(benchmark) == "111000"
    assert sum(trial.tokens or 0 for trial in benchmark.trials) == 90
    assert [trial._replace(tokens=None) for trial in benchmark.trials] == load(tmp_path / "iteration-1").trials
    assert "Name the folder of one iteration" in refusal(tmp_path)


def test_totals_that_disagree_with_the_assertions_are_refused(refusal):
    wrong = totals(True, True)
    assert "gives `passed` as 2" in refusal(grading(True, False) | {"summary": wrong})
    assert "gives `passed` as 2" in refusal({"runs": [skill_run("with_skill", 1, True, False) | {"result": wrong}]})


def test_an_ungraded_assertion_is_an_error_and_namesakes_stay_apart(load):
    listed = assertions(True) + assertions(False) + assertions(None)
    assert outcomes(load({"expectations": listed})) == [("check 1", "1"), ("check 1 (2)", "0"), ("check 1 (3)", "e")]


def test_a_benchmark_without_assertions(load, refusal):
    runs = [skill_run("with_skill", 1, True), skill_run("with_skill", 2, True, False), skill_run("with_skill", 3)]
    reading = load({"runs": [run | {"expectations": []} for run in runs]})
    assert outcomes(reading) == [("eval-1", "1"), ("eval-1", "0"), ("eval-1", "e")]
    assert "Record the iteration's folder" in refusal({"run_summary": {"with_skill": {"pass_rate": {"mean": 0.8}}}})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("iteration-1/eval-1/with_skill/grading.json", "iteration-2/eval-1/with_skill/grading.json"),
        ("old/grading.json", "new/grading.json"),
        ("old.json", "new.json"),
    ],
)
def test_two_gradings_of_one_scenario_pair(repo, old, new):
    save(repo.root / old, grading(True, True))
    save(repo.root / new, grading(True, False))
    found = changes(repo.json("diff", old, new))
    assert [case.rpartition(": ")[2] for case, change in found.items() if change == "newly_failing"] == ["check 2"]
    assert not {"added", "removed"} & set(found.values())


def test_a_file_of_ones_own_is_not_taken_for_a_benchmarks(load):
    rows = [{"task_id": "a", "task_name": "A", "configuration": "fast", "passed": True, "failure_mode": "none"}]
    assert load({"runs": rows}).format == "plain JSON"
