"""From an existing suite to a blocked push, with the real harnesses and scripted models.

promptfoo and Inspect AI are used if they are on PATH.
"""

import json
import shutil
import tomllib

import pytest
from support import changes, needs, rules

from evalstore.integrations.harnesses.casefiles import named_by_promptfoo

CASES = [("refund, please", "refund"), ("visa", "travel"), ("hotel", "travel")]
PROMPT = "You know about refund, visa and hotel.\n"


@pytest.fixture
def project(repo, monkeypatch, tmp_path, quiet_harnesses):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    (repo.root / "evalstore.toml").unlink()
    shutil.rmtree(repo.root / "prompts")
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("README.md", "")
    return repo


def settings(repo):
    return tomllib.loads((repo.root / "evalstore.toml").read_text())


def calls(repo):
    """Return what the model was asked since the last look."""
    log = repo.root.parent / "calls"
    asked = sorted(log.read_text().splitlines())
    log.unlink()
    return asked


def first_version(repo, *arguments):
    repo.run("init", "--critical", "refund", *arguments)
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    return calls(repo)


def break_refunds(repo, everything, refunds=("refund, please",)):
    repo.write("text/system.txt", PROMPT.replace("refund", "nothing"))
    report = repo.json("run")
    assert calls(repo) == sorted([*everything, *refunds, *refunds])
    assert list(changes(report).values()) == ["newly_failing"] * len(refunds)
    assert rules(report, "block").keys() - {"unusual"} == {"critical-regression"}
    assert {change["status"] for change in report["suites"][0]["changes"]} == {"broken"}
    repo.commit()
    repo.refused()


def promptfoo_suite(repo):
    repo.write("text/system.txt", PROMPT)
    repo.write("text/chat.txt", "{{question}}")
    repo.write("results.json", "{}")
    repo.write("sheet.csv", "question,__metadata:type\nhotel bill,travel\nrefund bill,refund\n")
    repo.write(
        "model.cjs",
        """const fs = require("fs");
module.exports = class {
  id() { return "scripted"; }
  async callApi(question) {
    fs.appendFileSync(process.env.CALLS, question + "\\n");
    const known = fs.readFileSync("text/system.txt", "utf8").includes(question.match(/\\w+/)[0]);
    return { output: known ? "yes" : "no" };
  }
};
""",
    )
    repo.write(
        "cases.yaml",
        """\
- {vars: {question: "refund, please"}, metadata: {type: refund}}
- {description: named, vars: {question: "refund now"}, metadata: {type: refund}}
- {description: shared, vars: {question: ["refund twice", "visa"]}, metadata: {type: refund}}
- {vars: {question: hotel}, metadata: {type: travel}}
""",
    )
    repo.write(
        "promptfooconfig.yaml",
        """\
prompts: [file://text/chat.txt]
providers: [file://model.cjs]
outputPath: results.json
defaultTest:
  vars: {tone: calm}
  assert: [{type: equals, value: "yes"}]
tests: [file://cases.yaml, file://sheet.csv]
scenarios:
  - config: [{vars: {question: "refund abroad"}}, {vars: {question: "visa abroad"}}]
    tests: [{metadata: {type: refund}}]
""",
    )


def inspect_suite(repo, ids="None"):
    repo.write("text/system.txt", PROMPT)
    repo.write("data/cases.json", json.dumps(CASES))
    repo.write("logs/2026-01-01_support.eval", "")
    repo.write(
        "scripted_model.py",
        """import os
from pathlib import Path
from inspect_ai.model import ModelAPI, ModelOutput, modelapi

@modelapi(name="scripted")
class Scripted(ModelAPI):
    async def generate(self, input, tools, tool_choice, config):
        with open(os.environ["CALLS"], "a") as log:
            print(input[-1].text, file=log)
        known = input[-1].text.split(",")[0] in (Path("text") / "system.txt").read_text()
        return ModelOutput.from_content("scripted", "yes" if known else "no")
""",
    )
    repo.write(
        "support.py",
        f"""import json
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate
import scripted_model

@task
def support():
    cases = json.load(open("data/cases.json"))
    samples = [Sample(question, target="yes", id={ids}, metadata={{"type": kind}}) for question, kind in cases]
    return Task(samples, solver=generate(cache=True), scorer=includes(), model="scripted/model")
""",
    )


def pytest_suite(repo):
    repo.write("text/system.txt", PROMPT)
    repo.write("tests/test_units.py", "def test_unit():\n    assert False\n")
    repo.write("conftest.py", "")
    repo.write(
        "src/bot.py",
        """import os
def answer(question):
    with open(os.environ["CALLS"], "a") as log:
        print(question, file=log)
    with open("text/system.txt") as prompt:
        return question.split(",")[0] in prompt.read()
""",
    )
    repo.write("pytest.ini", "[pytest]\npythonpath = src\naddopts = -x\n")
    repo.write(
        "tests/test_answers.py",
        f"""import pytest
from bot import answer

@pytest.mark.parametrize("question", [pytest.param(q, marks=pytest.mark.evalstore(type=t)) for q, t in {CASES}])
def test_answer(question):
    assert answer(question)
""",
    )


@needs("promptfoo")
def test_promptfoo_reruns_unnamed_shared_and_multiplied_tests(project):
    promptfoo_suite(project)
    everything = first_version(project)
    assert len(everything) == 9
    break_refunds(project, everything, [question for question in everything if question.startswith("refund")])


@needs("inspect")
@pytest.mark.parametrize("ids", ["None", "f'[{question}]'"], ids=["numbered", "named"])
def test_inspect_reruns_only_the_suspects_past_its_cache(project, ids):
    inspect_suite(project, ids)
    break_refunds(project, first_version(project))


def test_pytest_reruns_only_the_suspects(project):
    pytest_suite(project)
    break_refunds(project, first_version(project))


@pytest.mark.parametrize(
    ("make", "watch", "command"),
    [
        (
            promptfoo_suite,
            "cases.yaml model.cjs promptfooconfig.yaml sheet.csv text/chat.txt text/system.txt",
            "evalstore drive promptfoo eval -c promptfooconfig.yaml",
        ),
        (
            inspect_suite,
            "data/cases.json scripted_model.py support.py text/system.txt",
            "evalstore drive inspect eval support.py@support",
        ),
        (
            pytest_suite,
            "conftest.py src/bot.py tests/test_answers.py text/system.txt",
            "pytest --evalstore --maxfail=0 -q --tb=no tests/test_answers.py",
        ),
    ],
)
def test_init_watches_what_the_suite_refers_to_and_not_its_output(project, make, watch, command):
    make(project)
    assert "Next: evalstore run" in project.run("init")
    assert (settings(project)["watch"], settings(project)["command"]) == (watch.split(), command.split())


def test_each_config_becomes_a_suite_and_globs_stay_globs(project):
    project.write("package.json", '{"devDependencies": {"promptfoo": "*"}}')
    for folder in ("billing", "travel"):
        project.write(f"{folder}/promptfooconfig.yaml", "tests: file://cases/*.yaml\nprompts: [../my prompt.txt]")
        project.write(f"{folder}/cases/one.yaml", "- vars:\n    context: file://../my notes.txt\n")
    project.write("travel/my notes.txt", "")
    project.run("init")
    suites = settings(project)["suites"]
    assert suites["billing"]["watch"] == ["billing/cases/*.yaml", "billing/promptfooconfig.yaml"]
    assert "travel/my notes.txt" in suites["travel"]["watch"]
    assert suites["travel"]["command"][2:4] == ["npx", "promptfoo"]


def test_the_arguments_of_the_harness_go_into_the_command(project):
    inspect_suite(project)
    project.run("init", "--harness", "inspect", "--", "support.py", "--model", "mockllm/model")
    assert settings(project)["command"][-3:] == ["support.py", "--model", "mockllm/model"]
    assert {"evalstore.toml", "data/cases.json"} & set(settings(project)["watch"]) == {"data/cases.json"}


@pytest.mark.parametrize(
    ("prompt", "cases"),
    [
        ("{{question}}", ["cases.yaml", "sheet.csv"]),
        ("{{question}} {{_conversation}}", None),
        ("{{question}} Examples: file://sheet.csv", ["cases.yaml"]),
    ],
)
def test_promptfoos_test_files_are_cases_unless_a_row_can_bear_on_another(project, prompt, cases):
    promptfoo_suite(project)
    project.write("text/chat.txt", prompt)
    assert project.json("init")["suites"][0]["cases"] == (cases or [])
    assert settings(project).get("cases") == cases


@pytest.mark.parametrize(("options", "cases"), [("", ["evals/data/rows.jsonl"]), (", limit=10", None)])
def test_an_inspect_dataset_is_cases_if_all_of_it_runs(project, options, cases):
    project.write("evals/data/rows.jsonl", "")
    task = f'import inspect_ai\n@task\ndef support():\n    return Task(json_dataset("data/rows.jsonl"{options}))\n'
    project.write("evals/support.py", task)
    project.run("init")
    assert settings(project).get("cases") == cases


def test_the_guess_follows_the_imports_of_a_script(project):
    project.write("evals/run.py", "import json\nfrom app.bot import answer\nopen('results.json', 'w')\n")
    project.write("app/bot.py", "from . import tools\nPROMPT = open('app/system.txt').read()\n")
    for path in ("app/__init__.py", "app/tools.py", "app/system.txt", "app/server.py", "results.json"):
        project.write(path, "")
    report = project.json("init")
    assert report["suites"][0]["watch"] == [
        "app/__init__.py",
        "app/bot.py",
        "app/system.txt",
        "app/tools.py",
        "evals/**",
    ]
    assert (report["created"], report["next"]) == (True, "evalstore record RESULTS_FILE")
    assert 'unreviewed = "unusual"' in (project.root / "evalstore.toml").read_text()
    assert not project.json("init")["created"]


@pytest.mark.parametrize(("options", "has_command"), [((), False), (("--harness", "pytest"), True)])
def test_unit_tests_are_not_taken_for_evals_unless_asked(project, options, has_command):
    project.write("prompts/system.txt", "")
    project.write("tests/test_units.py", "")
    project.run("init", *options)
    assert ("command" in settings(project)) == has_command


def test_a_harness_that_is_not_there_writes_nothing(project):
    assert "-- -c CONFIG_FILE" in project.run("init", "--harness", "promptfoo", code=2)
    assert "in quotes" in project.run("init", "--watch", "prompts/a.txt", "prompts/b.txt", code=2)
    assert not (project.root / "evalstore.toml").exists()


def test_drive_says_what_it_lacks(project, monkeypatch):
    assert "starts neither" in project.run("drive", "python", "run.py", code=2)
    assert "EVALSTORE_OUTPUT is not set" in project.run("drive", "promptfoo", "eval", code=2)
    monkeypatch.setenv("EVALSTORE_OUTPUT", "out.json")
    assert "was not found" in project.run("drive", "nowhere/promptfoo", "eval", code=2)


def promptfoo_rows(repo, questions):
    promptfoo_suite(repo)
    named, sheet, unnamed = questions[0::3], questions[1::3], questions[2::3]
    rows = [f"- {{description: {case}, vars: {{question: {text}}}, metadata: {{type: faq}}}}\n" for case, text in named]
    rows += [f"- {{vars: {{question: {text}}}, metadata: {{type: faq}}}}\n" for _, text in unnamed]
    repo.write("cases.yaml", "".join(rows))
    repo.write("sheet.csv", "question,__metadata:type\n" + "".join(f"{text},faq\n" for _, text in sheet))
    config = (repo.root / "promptfooconfig.yaml").read_text()
    repo.write("promptfooconfig.yaml", config.partition("scenarios")[0])


def inspect_rows(repo, questions):
    inspect_suite(repo)
    (repo.root / "data/cases.json").unlink()
    rows = [{"id": case, "input": text, "target": "no", "metadata": {"type": "faq"}} for case, text in questions]
    repo.write("data/cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    head = (repo.root / "support.py").read_text().partition("    cases = ")[0].replace("Sample", "json_dataset")
    body = 'Task(json_dataset("data/cases.jsonl"), solver=generate(), scorer=includes(), model="scripted/model")'
    repo.write("support.py", f"{head}    return {body}\n")


def pytest_rows(repo, questions):
    pytest_suite(repo)
    repo.write("data/cases.json", json.dumps([{"id": case, "question": text} for case, text in questions]))
    repo.write(
        "tests/test_answers.py",
        """import json, pytest
from bot import answer

@pytest.mark.evalstore(type="faq")
@pytest.mark.parametrize("case", json.load(open("data/cases.json")))
def test_answer(case):
    assert not answer(case["question"])
""",
    )


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(promptfoo_rows, marks=needs("promptfoo")),
        pytest.param(inspect_rows, marks=needs("inspect")),
        pytest_rows,
    ],
)
def test_adding_ten_cases_calls_the_model_for_those_alone(project, write):
    questions = [(f"case-{number}", f"visa number {number}") for number in range(16)]
    write(project, questions[:6])
    project.run("init")
    if "cases" not in settings(project):
        assert write is pytest_rows
        project.write("evalstore.toml", 'cases = ["data/cases.json"]\n' + (project.root / "evalstore.toml").read_text())
    project.run("run", "--repeat", "1")
    project.commit()
    assert len(calls(project)) == 6
    write(project, questions)
    report = project.json("run", "--no-rerun", "--against", "HEAD")
    assert calls(project) == sorted(text for _, text in questions[6:])
    assert list(changes(report).values()) == ["added"] * 10 and report["suites"][0]["new"]["full"]
    if write is not pytest_rows:  # There the whole row is the case's input, with its id.
        write(project, [("first", questions[0][1]), *questions[1:]])
        assert project.json("run", "--no-rerun")["carried"] == 15
        assert calls(project) == [questions[0][1]]


@pytest.mark.parametrize("value", ["2025-02-30", "2025-01-01T25:00:00", "0x_", "=", "!include more.yaml"])
def test_a_value_that_yaml_cannot_convert_hides_no_file_of_cases(value):
    config = f"defaultTest:\n  vars:\n    date: {value}\ntests: file://cases.csv\n"
    assert list(named_by_promptfoo(config)) == ["cases.csv"]
