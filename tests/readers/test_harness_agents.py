"""What each harness tells of conversations, tool calls, checks, contexts and the model."""

import json
import shutil
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pandas
import pytest

from evalstore.model import spool
from evalstore.model.transcript import calls_of, checks_of, contexts_of, messages_of
from evalstore.readers import ReadOptions, Settled, harness_results, read
from evalstore.readers.inspect_ai import unpack
from evalstore.readers.source import SourceFile

REFUND = [("refund", {"cents": 5})]
CHAT_CALL = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": '{"cents": 5}'}}
CHAT = [
    {"role": "user", "content": "q"},
    {"role": "assistant", "tool_calls": [CHAT_CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "ok"},
    {"role": "assistant", "content": "Done."},
]


def calls(trial):
    found = calls_of(trial)
    return None if found is None else [(call.name, call.arguments) for call in found]


def checks(trial):
    return [(check.name, check.passed, check.reason) for check in checks_of(trial)]


def by_id(reading):
    return {trial.id: trial for trial in reading.trials}


@pytest.fixture
def inspect_log(harness_files):
    """The refund of the wrong amount, as a JSON log."""
    source = SourceFile(str(harness_files / "inspect/tools-after.eval"))
    with source.file:
        header, samples = unpack(source)
        return header | {"samples": [sample for _, sample in samples if sample["id"] == "refund"]}


def test_inspect(harness_files, load):
    before, after = (by_id(load(harness_files / f"inspect/tools-{name}.eval")) for name in ("before", "after"))
    assert calls(before["refund"])[1] == ("refund", {"order_id": "A1", "cents": 19651})
    assert calls(after["refund"])[1] == ("refund", {"order_id": "A1", "cents": 196})
    [lookup] = calls_of(before["missing"])
    assert (lookup.name, lookup.result, lookup.error) == ("get_order", "No such order.", True)
    assert (after["missing"].messages, after["missing"].tool_calls) == ("", "[]")
    assert checks(after["refund"]) == [
        ("model_graded_qa", True, "Polite. GRADE: C"),
        ("amount", False, "Refunded 196, not 19651."),
    ]
    assert {trial.model for trial in after.values()} == {"mockllm/agent"}


@pytest.mark.parametrize("mapping", [{"metric": "amount"}, {"passed": "scores.amount.value==C"}])
def test_the_reason_is_that_of_what_failed(mapping, inspect_log, load):
    [trial] = load(inspect_log, map=mapping).trials
    assert trial.outcome == "0" and "Refunded 196" in trial.reason and "Polite" not in trial.reason


def test_inspect_attachments_and_an_agent_that_keeps_its_messages(inspect_log, load):
    [sample] = inspect_log["samples"]
    sample["attachments"]["abc"] = "A long result."
    sample["messages"][3]["content"] = "attachment://abc"
    assert calls_of(load(inspect_log).trials[0])[0].result == "A long result."
    del sample["messages"][2:-1]
    sample["events"].append({"event": "tool", "function": "of_the_judge", "arguments": {}})
    found = calls_of(load(inspect_log).trials[0])
    assert [(call.name, call.result[:8]) for call in found] == [("get_order", "Order A1"), ("refund", "Refunded")]


def test_inspect_tools_on_offer(inspect_log, load):
    [sample] = inspect_log["samples"]
    del sample["messages"][2:-1]
    sample["events"] = [event for event in sample["events"] if event["event"] != "tool"]
    assert calls(load(inspect_log).trials[0]) == []
    sample["events"] = []
    assert calls(load(inspect_log).trials[0]) is None


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_promptfoo(suffix, harness_files, load):
    before = by_id(load(harness_files / "promptfoo/tools-before.json"))
    after = by_id(load(harness_files / f"promptfoo/tools-after.{suffix}"))
    assert [turn.role for turn in messages_of(before["missing"])] == ["system", "user", "assistant"]
    assert (calls(before["missing"]), calls(after["missing"])) == ([("get_order", {"order_id": "A0"})], [])
    assert calls(after["refund"]) == [("refund", {"order_id": "A1", "cents": 196})]
    assert [check[:2] for check in checks(after["refund"])] == [("is-valid-openai-tools-call", True), ("amount", False)]
    greeting = after["greeting"]
    assert checks(greeting)[::3] == [("wording", True, ""), ("llm-rubric: Is polite", True, "It is polite.")]
    assert checks(greeting)[1][0] == "wording / contains: Happy"
    assert (greeting.messages, after["missing"].checks) == ("", "")
    assert (contexts_of(greeting), greeting.model) == (["Greet every customer."], "openai:chat:agent")


def promptfoo_row(output, name="a", prompt="q", metadata=None, components=(), **more):
    row = {"success": True, "testCase": {"description": name}, "vars": {"q": name}, "prompt": {"raw": prompt}}
    row["gradingResult"] = {"pass": True, "componentResults": list(components)}
    return row | {"response": {"output": output, "metadata": metadata}} | more


@pytest.mark.parametrize(
    "row",
    [
        promptfoo_row(json.dumps([CHAT_CALL], indent=2)),
        promptfoo_row({"name": "refund", "arguments": '{"cents": 5}'}),
        promptfoo_row('One moment.\n\n{"type":"tool_use","id":"c","name":"refund","input":{"cents":5}}'),
        promptfoo_row('{"type":"function_call","call_id":"c","name":"refund","arguments":"{\\"cents\\":5}"}'),
        promptfoo_row([{"functionCall": {"name": "refund", "args": {"cents": 5}}}]),
        promptfoo_row("Done.", metadata={"toolCalls": [{"name": "refund", "input": {"cents": 5}, "output": "ok"}]}),
        promptfoo_row("Done.", metadata={"messages": CHAT}),
    ],
)
def test_promptfoo_providers_give_calls_in_many_ways(row, load):
    crashed = {"success": False, "failureReason": 2, "testCase": {"description": "c"}, "vars": {}}
    assert [calls(trial) for trial in load([row, promptfoo_row("Hi.", "b"), crashed]).trials] == [REFUND, [], None]


def test_a_promptfoo_summary_is_known_by_its_rows_alone(load):
    reading = load({"results": {"version": 3, "results": [promptfoo_row("Hi.", "b")]}})
    assert (reading.format, reading.trials[0].output) == ("promptfoo JSON", "Hi.")


def test_calls_in_the_prompt_are_not_the_models(load):
    [trial] = load([promptfoo_row("Done.", prompt=json.dumps(CHAT[:3]))]).trials
    assert (len(messages_of(trial)), calls(trial)) == (4, [])


def test_a_rerun_of_the_case_that_stopped_calling_says_so(load):
    rows = [promptfoo_row({"function": {"domain": "x"}})]
    earlier = Settled(columns={"tool_calls"})
    assert calls(load(rows).trials[0]) is None
    assert calls(load(rows, settled=earlier).trials[0]) == []
    assert calls(load(rows, settled=earlier, map={"tool_calls": "@none"}).trials[0]) is None


def test_promptfoo_names_contexts_and_scripts(load):
    script = {"pass": True, "assertion": {"type": "python", "value": "file:///home/me/check.py"}}
    judged = {"pass": True, "assertion": {"type": "context-recall"}, "metadata": {"context": ["one", "two"]}}
    rows = [promptfoo_row("a", components=[script, script, judged], provider={"id": "file:///home/me/app.py"})]
    [trial] = load(rows).trials
    names = [check.name for check in checks_of(trial)]
    assert names == ["python: file://check.py", "python: file://check.py (2)", "context-recall"]
    assert (contexts_of(trial), trial.model) == (["one", "two"], "")
    assert load(rows, map={"checks": "@none"}).trials[0].checks == ""


def test_deepeval(harness_files, load):
    first = load(harness_files / "deepeval/before.json").trials[0]
    assert (first.model, calls(first)) == ("travel-small", None)
    assert checks(first)[0] == ("Contains Expected", True, "scripted has check")
    used = {"toolsCalled": [{"name": "refund", "inputParameters": {"cents": 5}}], "retrievalContext": ["policy"]}
    bare = {"toolsCalled": [{"name": "clock", "description": "Tells the time."}]}
    cases = [{"input": name, "success": True} | more for name, more in (("a", used), ("b", bare), ("c", {}))]
    chat = {"success": True, "turns": [CHAT[0], CHAT[3] | used]}
    trials = load({"testCases": cases, "conversationalTestCases": [chat]}).trials
    assert list(map(calls, trials)) == [REFUND, [("clock", {})], [], REFUND]
    assert list(map(contexts_of, trials)) == [["policy"], [], [], ["policy"]]


def test_pydantic_evals(harness_files, load):
    report = json.loads((harness_files / "pydantic-evals/before.json").read_bytes())
    report["cases"][0]["attributes"] = {"messages": CHAT}
    first = load(report).trials[0]
    assert (calls(first), first.model) == (REFUND, "travel-small")
    assert checks(first) == [("HasExpected", True, ""), ("Helpfulness", None, "")]


def test_lm_eval_and_agent_skills_name_the_model(harness_files, load):
    assert {trial.model for trial in load(harness_files / "lm-eval/before").trials} == {"travel-small"}
    run = {"eval_id": 1, "configuration": "with_skill", "expectations": [{"text": "t", "passed": True}]}
    for stated, model in (("small", "small"), ("<model-name>", "")):
        assert load({"metadata": {"executor_model": stated}, "runs": [run]}).trials[0].model == model


def test_ragas(load):
    turns = [
        {"type": "human", "content": "q"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "refund", "args": {"cents": 5}}]},
    ]
    table = pandas.DataFrame([{"user_input": turns, "retrieved_contexts": "['one'\n 'two']", "faithfulness": 1}])
    [trial] = load(table.to_csv()).trials
    assert (calls(trial), contexts_of(trial)) == (REFUND, ["one", "two"])


def test_dspy(load):
    steps = {"tool_name_0": "refund", "tool_args_0": {"cents": 5}, "observation_0": "ok", "tool_name_1": "finish"}
    row = {"question": "q", "example_answer": "a", "trajectory": steps, "context": ["one"], "pred_answer": "a", "m": 1}
    [trial] = load(json.dumps([row])).trials
    assert (calls(trial), contexts_of(trial)) == (REFUND, ["one"])


def test_openai_evals(load):
    events = [
        ("sampling", {"prompt": CHAT[:1], "sampled": ["Done."], "model": "small"}),
        ("function_call", {"name": "refund", "arguments": {"cents": 5}, "return_value": "ok"}),
        ("sampling", {"prompt": "Grade it.", "sampled": ["Y"], "model": "judge"}),
        ("match", {"correct": True}),
    ]
    rows = [{"event_id": n, "sample_id": "s", "type": kind, "data": data} for n, (kind, data) in enumerate(events)]
    [trial] = load(rows).trials
    assert (calls(trial), trial.model, trial.messages) == (REFUND, "small", "")


def test_harbor_and_terminal_bench(tmp_path, load):
    step = {"source": "agent", "message": "", "observation": {"results": [{"source_call_id": "c", "content": "ok"}]}}
    step["tool_calls"] = [{"tool_call_id": "c", "function_name": "refund", "arguments": {"cents": 5}}]
    tests = [{"name": "x", "status": "passed"}, {"name": "y", "status": "failed", "message": "No."}]
    files = {
        "a__1/agent/trajectory.json": {"steps": [{"source": "user", "message": "q"}, step]},
        "a__1/verifier/ctrf.json": {"results": {"tests": tests}},
    }
    for task in "ab":
        trial = {"task_name": task, "trial_name": f"{task}__1", "verifier_result": {"rewards": {"reward": 0}}}
        files[f"{task}__1/result.json"] = trial | {"agent_info": {"name": "agent", "model_info": {"name": "small"}}}
    for name, document in files.items():
        (tmp_path / "job" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "job" / name).write_text(json.dumps(document))
    first, second = load(tmp_path / "job").trials
    assert (calls(first), calls_of(first)[0].result, calls(second), first.model) == (REFUND, "ok", None, "small")
    assert (checks(first), first.reason) == ([("x", True, ""), ("y", False, "No.")], "y: No.")
    assert load(tmp_path / "job/a__1/result.json").trials == [first]
    trial = {"task_id": "t", "trial_name": "t.1", "failure_mode": "unset", "is_resolved": False}
    [found] = load(trial | {"parser_results": {"x": "passed", "y": "failed"}}).trials
    assert checks(found) == [("x", True, ""), ("y", False, "")]


@pytest.mark.parametrize("has_events", [True, False])
def test_adk(has_events, load):
    call, answer = {"name": "refund", "args": {"cents": 5}}, {"name": "refund", "response": {"result": "ok"}}
    events = [{"content": {"parts": [part]}} for part in ({"function_call": call}, {"function_response": answer})]
    steps = {"invocation_events": events} if has_events else {"tool_uses": [call], "tool_responses": [answer]}
    said = {"user_content": {"parts": [{"text": "q"}]}, "final_response": {"parts": [{"text": "Done."}]}}
    rubrics = {"rubric_scores": [{"rubric_id": "tone", "rationale": "Rude."}]}
    metrics = [
        {"metric_name": "path", "eval_status": 1},
        {"metric_name": "style", "eval_status": 2, "details": rubrics},
    ]
    cases = []
    for name, invocation in (("a", said | {"intermediate_data": steps}), ("b", said)):
        case = {"eval_id": name, "final_eval_status": 2, "overall_eval_metric_results": metrics}
        cases.append(case | {"eval_metric_result_per_invocation": [{"actual_invocation": invocation}]})
    first, second = load({"eval_case_results": cases}).trials
    assert [turn.role for turn in messages_of(first)] == ["user", "assistant", "tool", "assistant"]
    assert (calls(first), calls(second), second.messages) == (REFUND, [], "")
    assert checks(first) == [("path", True, ""), ("style", False, "tone: Rude.")]


def test_azure(load):
    call = {"type": "tool_call", "tool_call_id": "c", "name": "refund", "arguments": {"cents": 5}}
    response = [
        {"role": "assistant", "content": [call]},
        {"role": "tool", "tool_call_id": "c", "content": [{"type": "tool_result", "tool_result": "ok"}]},
    ]
    row = {"inputs.query": "q", "inputs.response": response, "inputs.context": "policy"}
    row |= {"outputs.a.tone_result": "fail", "outputs.a.tone_reason": "Rude.", "outputs.b.facts_result": "pass"}
    [trial] = load({"rows": [row | {"outputs.a.tone_model": "judge"}]}).trials
    assert (calls(trial), calls_of(trial)[0].result, contexts_of(trial), trial.model) == (REFUND, "ok", ["policy"], "")
    assert checks(trial) == [("tone", False, "Rude."), ("facts", True, "")]


def test_braintrust_leaves_out_the_judges_spans(load):
    def span(name, kind, parent="root", **more):
        attributes = {"name": name, "type": kind}
        return {"span_id": name, "root_span_id": "root", "span_parents": [parent], "span_attributes": attributes} | more

    events = [
        span("root", "eval", span_parents=None, input="q"),
        span("refund", "tool", input={"cents": 5}, output="ok"),
        span("chat", "llm", input=CHAT[:3], output=[{"index": 0, "message": CHAT[3]}], metadata={"model": "small"}),
        span("Exact", "score", scores={"Exact": 1, "Factuality": 0}),
        span("judging", "llm", "Exact", metadata={"model": "judge"}),
    ]
    [trial] = load({"events": events}).trials
    assert (calls(trial), len(messages_of(trial)), trial.model) == (REFUND, 4, "small")
    assert checks(trial) == [("Exact", True, ""), ("Factuality", False, "")]


def test_mlflow(load):
    def span(name, kind, inputs, outputs):
        attributes = {"mlflow.spanType": kind, "mlflow.spanInputs": inputs, "mlflow.spanOutputs": outputs}
        return {"name": name, "attributes": {key: json.dumps(value) for key, value in attributes.items()}}

    chat = span("llm", "CHAT_MODEL", {"model": "small", "messages": CHAT[:1]}, {"choices": [{"message": CHAT[3]}]})
    spans = [span("find", "RETRIEVER", {}, [{"id": "d1"}]), span("refund", "TOOL", {"cents": 5}, "ok"), chat]
    feedback = [{"assessment_name": "correct", "feedback": {"value": True}, "rationale": "Fine."}]
    row = {"trace_id": "t", "response": "Done.", "assessments": feedback}
    first, second = load([row | {"request": "a", "spans": spans}, row | {"request": "b", "spans": [chat]}]).trials
    assert (calls(first), calls(second), contexts_of(first), first.model) == (REFUND, [], [{"id": "d1"}], "small")
    assert checks(first) == [("correct", True, "Fine.")]


def test_langsmith_and_langfuse(load):
    run = {"inputs.q": "q", "outputs.answer": "a", "outputs.messages": CHAT, "execution_time": 1, "example_id": "e"}
    run |= {"feedback.correct": True, "feedback.concise": False}
    item = {"item": {"input": "q"}, "output": {"messages": CHAT}, "trace_id": "t"}
    item["evaluations"] = [{"name": "correct", "value": True}, {"name": "concise", "value": False}]
    for row in (run, item):
        [trial] = load([row]).trials
        assert (calls(trial), checks(trial)) == (REFUND, [("correct", True, ""), ("concise", False, "")])


def test_parking_changes_no_trial(harness_files, load, monkeypatch):
    names = ["promptfoo/edge.json", "promptfoo/noid-after.jsonl", "promptfoo/matrix-after.csv", "lm-eval/before"]
    paths = [harness_files / name for name in [*names, "inspect/score-values.eval", "inspect/noid-after.eval"]]
    usual = [load(path).trials for path in paths]
    monkeypatch.setattr(harness_results, "_LONG", 0)
    assert [load(path).trials for path in paths] == usual


@pytest.mark.parametrize("harness", ["inspect", "promptfoo"])
def test_long_texts_are_not_all_in_memory(harness, inspect_log, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 0)
    path, long = tmp_path / "results", "word " * 20_000
    if harness == "promptfoo":
        path.write_text("".join(json.dumps(promptfoo_row(long, str(n))) + "\n" for n in range(400)))
    else:
        [sample] = inspect_log.pop("samples")
        sample["messages"][3]["content"], sample["events"] = long, []
        with zipfile.ZipFile(path, "w") as log:
            log.writestr("header.json", json.dumps(inspect_log))
            for n in range(400):
                log.writestr(f"samples/{n}.json", json.dumps(sample | {"id": f"c{n}"}))
    tracemalloc.start()
    try:
        size = sum(len(trial.output + trial.messages) for trial in read(str(path), ReadOptions()).trials)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert size >= 400 * len(long) and peak < size / 2


def test_the_agent_example_goes_as_its_readme_says(repo):
    shutil.copytree(Path(__file__).parents[2] / "examples/agent", repo.root, dirs_exist_ok=True)
    config, prompt = (repo.root / name for name in ("evalstore.toml", "agent/prompt.txt"))
    config.write_text(config.read_text().replace('"python evals/run.py"', json.dumps([sys.executable, "evals/run.py"])))
    original = prompt.read_text()

    def run(text, code):
        prompt.write_text(text)
        repo.run("run", *(() if code else ("--repeat", "3")), code=code)
        repo.run("export", "--output", repo.root.parent / "export.jsonl")
        trials = by_id(read(str(repo.root.parent / "export.jsonl"), ReadOptions()))
        return trials, sorted(id for id, trial in trials.items() if trial.outcome != "1")

    before, failing = run(original, 0)
    assert (len(before), failing) == (12, [])
    repo.commit()
    repo.git("push", "origin", "main")
    shorter, failing = run("".join(line for line in original.splitlines(True) if "get_user" not in line), 1)
    assert failing == ["stranger-refund", "stranger-status", "stranger-typo"]
    assert [name for name, _ in calls(shorter["stranger-refund"])] == ["get_order", "refund"]
    dollars, failing = run(original.replace("cents", "dollars"), 1)
    assert failing == ["refund-coat", "refund-lamp", "refund-mug"]
    old, new = before["refund-coat"], dollars["refund-coat"]
    assert (calls(old)[-1][1]["amount"], calls(new)[-1][1]["amount"], new.output) == (19651, 196, old.output)
