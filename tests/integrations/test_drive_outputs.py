"""`evalstore drive` on stored outputs, with the real harnesses: a grader sees what it saw in a real run, or nothing."""

import json
import re
from collections import Counter

import pytest
from support import needs

from evalstore import StoredTrial, load
from evalstore.integrations.harnesses.promptfoo_graders import GraderFiles
from evalstore.integrations.harnesses.promptfoo_limits import Assertion, CaseGrading, UnfaithfulError, response_for
from evalstore.model.transcript import calls_of
from evalstore.model.trial import PASS
from evalstore.readers import ReadOptions, case_id, read

CALL = {"id": "1", "type": "function", "function": {"name": "lookup", "arguments": '{"order": 7}'}}
ASKED = {"role": "user", "content": "where is it"}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
LOOKUP = {"name": "lookup", "arguments": {"order": 7}}


@pytest.fixture
def regrade(repo, monkeypatch, tmp_path, quiet_harnesses, capfd):
    """Return a function that gives the graded trials, and the reason for each id that was declined."""
    monkeypatch.setenv("EVALSTORE_OUTPUT", str(tmp_path / "results.json"))
    monkeypatch.setenv("EVALSTORE_OUTPUTS", str(tmp_path / "outputs.jsonl"))

    def regrade(command, rows):
        (tmp_path / "outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        printed = repo.run("drive", *command.split()) + capfd.readouterr().err
        declined = dict(re.findall(r"evalstore: (.*) cannot be regraded: (.*)", printed))
        results = tmp_path / "results.json"
        return list(read(str(results), ReadOptions()).trials) if results.exists() else None, declined

    return regrade


def verdicts(trials):
    return Counter((trial.id, trial.variant, trial.output, trial.outcome == PASS) for trial in trials)


def called(trials):
    return {
        trial.id: [{"name": call.name, "arguments": call.arguments} for call in calls_of(trial)]
        for trial in trials
        if calls_of(trial)
    }


PROVIDER = """module.exports = class {
  constructor(options) { this.name = options.label ?? "scripted"; }
  id() { return this.name; }
  async callApi(prompt) {
    const judging = prompt.startsWith("JUDGE");
    require("fs").appendFileSync(process.env.CALLS, judging ? "judge\\n" : "model\\n");
    const [, wanted, output] = prompt.split("|").map((part) => part.trim());
    return { output: judging ? JSON.stringify({ pass: output.includes(wanted), reason: "read" }) : prompt };
  }
};"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Return a function that counts the calls of the model and of the judge since it was last asked."""
    log = tmp_path / "calls"
    monkeypatch.setenv("CALLS", str(log))

    def calls():
        counts = Counter(log.read_text().split() if log.exists() else [])
        log.write_text("")
        return counts

    return calls


@needs("promptfoo")
def test_promptfoo_grades_a_matrix_of_stored_outputs_and_declines_what_it_cannot_restore(repo, regrade, calls):
    repo.write("model.cjs", PROVIDER)
    repo.write("check.cjs", 'module.exports = require("./helper.cjs");')
    repo.write("helper.cjs", "module.exports = (output, context) => context.metadata.sure;")
    repo.write("ledger.py", "import sqlite3")
    repo.write(
        "promptfooconfig.yaml",
        """\
prompts: [{raw: "{{q}}", label: short}, {raw: "Please: {{q}}", label: long}]
providers:
  - {id: file://model.cjs, label: small, prompts: [long]}
  - {id: file://model.cjs, label: big, transform: "output + '?'"}
defaultTest: {options: {transform: "output + '!'", provider: big, rubricPrompt: "JUDGE|{{rubric}}|{{output}}"}}
tests:
  - {description: judged, vars: {q: a}, assert: [{type: llm-rubric, value: good}], options: {repeat: 4}}
  - {vars: {q: unnamed}, assert: [{type: javascript, value: "context.prompt === 'Please: ' + output"}]}
  - {description: usage, vars: {q: b}, assert: [{type: latency, threshold: 1000}, {type: cost, threshold: 1}]}
  - description: call
    vars: {q: c}
    options: {transform: ""}
    assert: [{type: javascript, value: "output[0].function.name === 'lookup'"}]
  - {description: agent, vars: {q: d}, assert: [{type: contains, value: found}]}
  - {description: stops, vars: {q: e}, assert: [{type: assert-set, assert: [{type: finish-reason, value: stop}]}]}
  - {description: script, vars: {q: f}, assert: [{type: javascript, value: file://check.cjs}]}
  - {description: state, vars: {q: h}, assert: [{type: python, value: file://ledger.py}]}
  - {description: keeps, vars: {q: g}, options: {storeOutputAs: fruit}}
  - {description: uses, vars: {q: "eat {{fruit}}"}, assert: [{type: contains, value: "{{fruit}}"}]}
  - {description: follows, vars: {q: "peel {{fruit}}"}, assert: [{type: contains, value: peeled}]}
""",
    )
    small, big, call = "small / long", "big / short", json.dumps([CALL], sort_keys=True)
    graded = [
        ("judged", small, "good", True, {}),
        ("judged", small, "bad", False, {}),
        ("judged", big, "", False, {}),
        (case_id("unnamed"), "big / long", "unnamed", True, {}),
        ("usage", big, "quick", True, {"latency": 0.5, "cost": 0.5}),
        ("usage", big, "slow", False, {"latency": 2, "cost": 0.5}),
        ("call", small, call, True, {"messages": [ASKED, CALLING]}),
        ("agent", big, "found", True, {"tool_calls": [LOOKUP]}),
        ("follows", big, "peeled", True, {}),
    ]
    rows = [{"id": case, "variant": variant, "output": output, **more} for case, variant, output, _, more in graded]
    for case in ("stops", "script", "state", "uses", "usage", "gone"):
        rows.append({"id": case, "variant": small, "output": "x"})
    trials, declined = regrade("promptfoo eval", rows)
    assert verdicts(trials) == Counter(each[:4] for each in graded)
    assert called(trials) == {case: [LOOKUP] for case in ["call", "agent"]}
    assert calls() == {"judge": 3}
    assert declined == {
        f"stops [{small}]": "its finish-reason assertion needs more than the output.",
        f"script [{small}]": "its javascript assertion mentions `metadata`, which a regrade lacks.",
        f"state [{small}]": "its python assertion imports sqlite3, and so may grade what the agent left behind.",
        f"uses [{small}]": "its contains assertion reads a prompt or variables that differ from run to run.",
        f"usage [{small}]": "its latency is not stored.",
    }


@needs("promptfoo")
def test_promptfoo_writes_nothing_if_a_hook_could_change_each_test(repo, regrade, calls):
    repo.write("model.cjs", PROVIDER)
    repo.write("hooks.cjs", 'module.exports = (name, context) => name === "beforeEach" ? context : undefined;')
    tests = "tests: [{description: a, vars: {q: a}}]\nextensions: [file://hooks.cjs]"
    repo.write("promptfooconfig.yaml", 'prompts: ["{{q}}"]\nproviders: [file://model.cjs]\n' + tests)
    trials, declined = regrade("promptfoo eval", [{"id": "a", "output": "x"}])
    assert (trials, list(declined), calls()) == (None, ["The suite"], {})


@pytest.mark.parametrize(
    ("output", "model", "kind", "value", "is_graded"),
    [
        ('{"a": 1}', None, "javascript", "output.a", False),
        ('{"a":1}', None, "javascript", "JSON.parse(output).a", True),
        ('{"a": 1}', None, "python", "json.loads(output)['a']", True),
        ('{"a": 1}', None, "contains", '"a":1', False),
        ('{"a": 1}', None, "contains", "a", True),
        ('{"a": 1}', None, "is-json", "", True),
        ("42", None, "equals", "42", True),
        ("42", None, "python", "output == 42", False),
        ("42", "openai:gpt", "python", "context['test']['metadata']['answer'] == output", True),
        ("42", "openai:gpt", "python", "context['test'].get('metadata') != 'stack trace'  # No trace.", True),
        ("42", "openai:gpt", "javascript", "(output, { test, metadata }) => metadata.sure", False),
        ("42", "openai:gpt", "python", "context['metadata']", False),
        ("42", "openai:gpt", "a-future-assertion", "", False),
    ],
)
def test_json_that_may_have_been_an_object_is_graded_only_where_that_is_all_one(output, model, kind, value, is_graded):
    grading = CaseGrading([Assertion(kind, [value], "", "", "")], transformed=False, prompt_varies=False)
    try:
        response = response_for(StoredTrial(id="a", output=output, model=model), grading, str, transformed=False)
    except UnfaithfulError:
        response = None
    assert response == ({"output": output} if is_graded else None)


def test_an_edit_to_a_grader_file_leaves_a_tests_assertions_as_they_were():
    def assertions(word, more):
        defaults = [{"type": "contains", "value": 5}, {"type": "llm-rubric", "value": word}, *more]
        files = {"a/defaults.yaml": json.dumps({"assert": defaults}), "rubric.md": f"Be {word}.\n"}
        own = [{"type": "contains", "value": 5}, {"type": "assert-set", "assert": [{"value": f"Be {word}.\n"}]}]
        return GraderFiles(files).unpasted(defaults + own)

    assert assertions("kind", []) == assertions("brief", [{"type": "is-json"}])
    defaults, own, nested = assertions("kind", [])
    assert (defaults["type"], own["value"]) == ("file://defaults.yaml", 5)
    assert nested["assert"][0]["value"] == "file://rubric.md"


MODEL = """import os
from inspect_ai.model import ModelAPI, ModelOutput, modelapi

@modelapi(name="scripted")
class Scripted(ModelAPI):
    async def generate(self, input, tools, tool_choice, config):
        answer, kind = input[-1].text, "model"
        if answer.startswith("JUDGE"):
            _, wanted, output = map(str.strip, answer.split("|"))
            answer, kind = "GRADE: C" if wanted in output else "GRADE: I", "judge"
        with open(os.environ["CALLS"], "a") as log:
            print(kind, file=log)
        return ModelOutput.from_content("scripted", answer)
"""
TASK = """\
from contextlib import suppress
from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.scorer import Score, accuracy, choice, match, model_graded_qa, scorer
from inspect_ai.util import sandbox, store
import scripted_model

CHECKS = {
    "tools": lambda state: state.messages[1].tool_calls[0].arguments == {"order": 7} and state.metadata["own"],
    "answer": lambda state: state.messages[-1].text == "fine",
    "prompt": lambda state: state.user_prompt.text,
    "store": lambda state: store().get("steps"),
    "stop": lambda state: state.output.stop_reason,
    "events": lambda state: transcript().events,
}

@scorer(metrics=[accuracy()])
def by_input():
    judge = model_graded_qa(template="JUDGE|good|{answer}")
    async def score(state, target):
        if state.input_text == "sandbox":
            return Score(value=(await sandbox().exec(["true"])).success)
        if state.input_text not in CHECKS:
            return await {"judged": judge, "matched": match()}.get(state.input_text, choice())(state, target)
        with suppress(RuntimeError):
            return Score(value=bool(CHECKS[state.input_text](state)))
        return Score(value=False)
    return score

@task
def support():
    samples = [Sample(input, target="B", metadata={"own": 1}) for input in ["judged", "matched", *CHECKS]]
    samples += [Sample("pick", target="B", choices=choices) for choices in (["x", "y"], ["y", "z"])]
    samples += [Sample(f"pick {number}", target="B", choices=["x", "y"]) for number in range(20)]
    samples.append(Sample("sandbox", sandbox="local"))
    return Task(samples, scorer=by_input(), model="scripted/model", epochs=Epochs(3, "pass_at_3"))
"""


@needs("inspect")
def test_inspect_scores_stored_outputs_and_declines_where_a_scorer_reads_more(repo, regrade, calls):
    repo.write("scripted_model.py", MODEL)
    repo.write("support.py", TASK)
    conversation = [ASKED, CALLING, {"role": "tool", "content": "sent", "tool_call_id": "1"}]
    namesake = f"{case_id('pick')} #" + case_id("pick" + "z\0\0y\nz")[:8]
    graded = [
        (case_id("judged"), "", "good", True, {}),
        (case_id("judged"), "", "", False, {}),
        (case_id("matched"), "", "B", True, {"tool_calls": [LOOKUP]}),
        (case_id("tools"), "", "", True, {"messages": conversation}),
        (case_id("answer"), "", "fine", True, {}),
        (namesake, "", "ANSWER: B", True, {}),
        (namesake, "", "ANSWER: A", False, {}),
        *[(case_id(f"pick {number}"), "", "ANSWER: B", True, {}) for number in range(20)],
    ]
    unfaithful = {
        "prompt": "the prompt of a single exchange",
        "store": "Inspect's store",
        "stop": "the stop reason or the logprobs",
        "events": "the transcript's events",
        "sandbox": "the sandbox",
    }
    rows = [{"id": case, "output": output, **more} for case, _, output, _, more in graded]
    rows += [{"id": case_id(input), "output": "x"} for input in [*unfaithful, "gone"]]
    trials, declined = regrade("inspect eval support.py", rows)
    reasons = {case_id(input): f"a scorer reads {what}, which is not stored." for input, what in unfaithful.items()}
    assert declined == reasons
    assert verdicts(trials) == Counter(each[:4] for each in graded)
    assert called(trials) == {case: [LOOKUP] for case in [case_id("matched"), case_id("tools")]}
    assert calls() == {"judge": 2}


OWN_SOLVER = """\
from inspect_ai.solver import solver

@solver
def counting():
    async def solve(state, generate):
        state.metadata["own"] += 1
        return state
    return solve
"""


@needs("inspect")
@pytest.mark.parametrize("gives_scores", [False, True])
def test_inspect_declines_what_a_tasks_own_solver_could_have_changed(repo, regrade, calls, gives_scores):
    repo.write("scripted_model.py", MODEL)
    repo.write("own.py", OWN_SOLVER.replace('metadata["own"] += 1', "scores = {}") if gives_scores else OWN_SOLVER)
    repo.write("support.py", TASK if gives_scores else "import own\n" + TASK)
    conversation = [ASKED, CALLING, {"role": "tool", "content": "sent", "tool_call_id": "1"}]
    outputs = {"judged": "good", "tools": "", **{f"pick {number}": "ANSWER: B" for number in range(20)}}
    rows = [{"id": case_id(input), "output": output, "messages": conversation} for input, output in outputs.items()]
    trials, declined = regrade("inspect eval support.py" + " --solver own.py@counting" * gives_scores, rows)
    if gives_scores:
        assert trials is None and "own solver may give scores" in declined[case_id("judged")]
    else:
        assert verdicts(trials) == {(case_id("judged"), "", "good", True): 1}
        assert "`state.metadata` as the task's own solver left it" in declined[case_id("tools")]
        assert "`state.choices`" in declined[case_id("pick 0")]


def test_inspect_is_not_started_for_a_scorer_that_may_read_what_tools_did(repo, regrade):
    repo.write("evalstore.toml", 'watch = ["support.py"]')
    repo.write("support.py", TASK.replace("    judge = ", "    import sqlite3\n    judge = "))
    trials, declined = regrade("inspect eval support.py", [{"id": "a", "output": "x", "tool_calls": [LOOKUP]}])
    assert trials is None and declined["The task"].startswith("a scorer imports sqlite3")


PROMPTFOO_SUITE = {
    "model.cjs": PROVIDER,
    "promptfooconfig.yaml": """\
prompts: ["{{q}}"]
providers: [file://model.cjs]
defaultTest: {options: {provider: file://model.cjs, rubricPrompt: "JUDGE|{{rubric}}|{{output}}"}}
tests: file://cases.yaml
""",
    "cases.yaml": "".join(
        f"- {{vars: {{q: {question}}}, assert: [{{type: llm-rubric, value: file://rubric.txt}}]}}\n"
        for question in ("apple", "pear")
    ),
}
INSPECT_SUITE = {
    "scripted_model.py": MODEL,
    "support.py": """\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import model_graded_qa
import scripted_model

@task
def support():
    return Task(
        [Sample("apple"), Sample("pear")],
        scorer=model_graded_qa(template="JUDGE|" + open("rubric.txt").read() + "|{answer}"),
        model="scripted/model",
    )
""",
}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(PROMPTFOO_SUITE, marks=needs("promptfoo"), id="promptfoo"),
        pytest.param(INSPECT_SUITE, marks=needs("inspect"), id="inspect"),
    ],
)
def test_an_edit_to_a_rubric_costs_no_call_of_the_model(repo, calls, quiet_harnesses, files):
    (repo.root / "evalstore.toml").unlink()
    for path, text in (files | {"rubric.txt": "apple", ".gitignore": "__pycache__/"}).items():
        repo.write(path, text)
    assert repo.json("init")["suites"][0]["graders"] == ["rubric.txt"]
    repo.run("run", "--repeat", "1")
    repo.commit()
    assert calls() == {"model": 2, "judge": 2}
    repo.write("rubric.txt", "pear")
    repo.run("run", "--no-rerun", "--against", "HEAD", code=None)
    assert calls() == {"judge": 2}
    before, after = (load(version, root=repo.root).rows for version in ("HEAD", "WORK"))
    assert {row["output"]: row["passed"] for row in after} == {"apple": False, "pear": True}
    assert [(row["id"], row.get("expected")) for row in after] == [(row["id"], row.get("expected")) for row in before]


@needs("promptfoo")
def test_a_whole_promptfoo_run_tells_if_its_grader_reads_more(repo, calls, quiet_harnesses, monkeypatch, tmp_path):
    monkeypatch.setenv("EVALSTORE_OUTPUT", str(tmp_path / "results.json"))
    repo.write("evalstore.toml", 'watch = ["*.cjs"]')
    repo.write("model.cjs", PROVIDER)
    repo.write("check.cjs", 'module.exports = () => !require("fs").existsSync("outbox");')
    tests = "tests: [{vars: {q: [a, b]}, assert: [{type: javascript, value: file://check.cjs}]}]"
    repo.write("promptfooconfig.yaml", 'prompts: ["{{q}}"]\nproviders: [file://model.cjs]\n' + tests)
    repo.run("drive", "promptfoo", "eval")
    assert (tmp_path / "grades_more").exists() and calls() == {"model": 2}
