"""`evalstore drive` with a list of cases, on the real harnesses: each listed case is asked what a whole run asks."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from support import needs

from evalstore.integrations.harnesses import inspect_samples
from evalstore.integrations.harnesses.driving import without
from evalstore.readers import ReadOptions, case_id, read


@pytest.fixture
def drive(repo, monkeypatch, tmp_path, quiet_harnesses):
    monkeypatch.setenv("EVALSTORE_OUTPUT", str(tmp_path / "results.json"))
    monkeypatch.setenv("EVALSTORE_CASES", str(tmp_path / "cases.json"))

    def drive(command, cases):
        (tmp_path / "cases.json").write_text(json.dumps(cases))
        repo.run("drive", *command.split())
        return list(read(str(tmp_path / "results.json"), ReadOptions()).trials)

    return drive


def answers(trials):
    return Counter((trial.id, trial.output) for trial in trials)


@needs("promptfoo")
def test_promptfoo_turns_stored_outputs_transforms_globs_and_added_tests(repo, drive):
    repo.write("prompt.txt", "{% for turn in _conversation %}<{{ turn.output }}>{% endfor %}{{ q }}")
    repo.write("texts/one.txt", "first file")
    repo.write("texts/two.txt", "second file")
    repo.write("loud.py", "def get_transform(vars, context):\n    return {'q': vars['q'].upper() + '!'}\n")
    repo.write(
        "hook.cjs",
        """exports.beforeAll = ({ suite }) => {
  for (const q of ["added", "unwanted"]) suite.tests.push({ vars: { q }, metadata: { conversationId: q } });
  return { suite };
};""",
    )
    repo.write(
        "model.cjs",
        """module.exports = class {
  id() { return "echoing"; }
  async callApi(prompt) { require("fs").appendFileSync("calls", prompt + "\\n"); return { output: prompt }; }
};""",
    )
    repo.write(
        "promptfooconfig.yaml",
        """\
prompts: [file://prompt.txt]
providers: [file://model.cjs]
extensions: [file://hook.cjs:beforeAll]
tests:
  - {description: a1, vars: {q: one}, metadata: {conversationId: a}}
  - {description: b1, vars: {q: other}, metadata: {conversationId: b}, options: {storeOutputAs: unused}}
  - {description: a2, vars: {q: two}, metadata: {conversationId: a}, options: {repeat: 3}}
  - {description: a3, vars: {q: three}, metadata: {conversationId: a}, assert: [{type: contains, value: "{{unused}}"}]}
  - {description: keeps, vars: {q: kiwi}, metadata: {conversationId: k}, options: {storeOutputAs: fruit}}
  - {description: uses, vars: {q: "eat {{fruit}}"}, metadata: {conversationId: u}}
  - {vars: {q: quiet}, metadata: {conversationId: t}, options: {transformVars: file://loud.py}}
  - {vars: {q: "file://texts/*.txt"}, metadata: {conversationId: g}, options: {disableConversationVar: true}}
""",
    )
    loud, file, added = case_id("QUIET!"), case_id("file://two.txt"), case_id("added")
    trials = drive("promptfoo eval --filter-range 0:2", ["a2", "a2", "uses", "uses", loud, loud, file, added, "gone"])
    assert answers(trials) == {
        ("a2", "<one>two"): 2,
        ("uses", "eat kiwi"): 2,
        (loud, "QUIET!"): 2,
        (file, "second file"): 1,
        (added, "added"): 1,
    }
    calls = Counter((repo.root / "calls").read_text().splitlines())
    assert (calls["one"], calls["kiwi"], calls["other"], calls["unwanted"]) == (2, 2, 0, 0)


@needs("promptfoo")
def test_promptfoo_does_not_repeat_a_test_that_would_find_a_later_stored_output(repo, drive):
    repo.write(
        "promptfooconfig.yaml",
        """\
prompts: ["{{ last }} then {{ q }}"]
providers: [echo]
defaultTest: {options: {storeOutputAs: last}}
tests: [{description: one, vars: {q: a}}, {description: two, vars: {q: b}}, {description: three, vars: {q: c}}]
""",
    )
    assert answers(drive("promptfoo eval", ["two", "two"])) == {("two", " then a then b"): 1}


TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def nothing():
    async def solve(state, generate):
        return state
    return solve

@task
def support():
    samples = [Sample(f"question {id}", target="x", id=id) for id in IDS]
    return Task(samples, solver=nothing(), scorer=includes(), model="mockllm/model")
"""


@needs("inspect")
def test_inspect_ids_with_the_tasks_name_in_a_list_too_long_for_one_start(repo, drive, monkeypatch):
    wanted = ["support:1", "Support:a:b", "other:[2]"]
    repo.write("support.py", f"IDS = {[*wanted, '1', 'a:b']}\n{TASK}")
    monkeypatch.setattr(inspect_samples, "_LONGEST_ARGUMENT", 30)
    trials = drive("inspect eval support.py --limit 4", wanted * 2)
    assert Counter(trial.id for trial in trials) == dict.fromkeys(wanted, 2)


@needs("inspect")
def test_inspect_names_a_high_number_alone_as_it_does_among_low_ones(repo, drive):
    repo.write("support.py", f"IDS = [1, 500]\n{TASK}")
    wanted = [case_id("question 500")]
    assert [trial.id for trial in drive("inspect eval support.py", wanted)] == wanted


def test_no_argument_is_too_long_and_none_is_lost():
    ids = [f"{number:036}é" for number in range(8000)]
    batches = list(inspect_samples._batches(ids))
    assert ",".join(batches).split(",") == ids and max(len(batch.encode()) for batch in batches) < 128 * 1024 - 20


def test_options_that_choose_by_number_are_left_out_with_their_values():
    words = ["eval", "--limit", "10-20", "--sample-shuffle", "task.py", "--limit=3", "--epochs", "2"]
    assert without(words, "--limit", "--sample-shuffle") == ["eval", "task.py", "--epochs", "2"]


@needs("promptfoo")
@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_ctrl_c_keeps_promptfoos_trials_and_the_next_run_makes_only_the_rest(repo, quiet_harnesses):
    model = """const fs = require("fs");
module.exports = class {
  id() { return "echoing"; }
  async callApi(prompt) {
    if (prompt === "stop c" && !fs.existsSync("../stopped")) {
      fs.writeFileSync("../stopped", "");
      process.kill(0, "SIGINT");
      await new Promise((done) => setTimeout(done, 300));
    }
    return { output: prompt };
  }
};"""
    config = "prompts: [file://prompt.txt]\nproviders: [file://model.cjs]\ntests: file://cases.yaml\n"
    config += "defaultTest: {vars: {shared: x}}\nevaluateOptions: {maxConcurrency: 1}"
    cases = "".join(f"- vars: {{q: {question}}}\n" for question in "abcde")
    files = {"model.cjs": model, "promptfooconfig.yaml": config, "cases.yaml": cases, "prompt.txt": "go {{q}}"}
    (repo.root / "evalstore.toml").unlink()
    for path, text in files.items():
        repo.write(path, text)
    repo.run("init")
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "--no-verify", "-u", "origin", "main")
    repo.write("prompt.txt", "stop {{q}}")
    done = subprocess.run(
        [sys.executable, "-m", "evalstore", "run"], cwd=repo.root, start_new_session=True, capture_output=True
    )
    assert done.returncode == 130, done.stderr
    kept = repo.json("show")["suites"][0]["trials"]
    assert 2 <= kept <= 3
    assert repo.json("run")["calls"] == 5 - kept
    whole = repo.json("show")["suites"][0]
    assert (whole["trials"], whole["full"]) == (5, True)
