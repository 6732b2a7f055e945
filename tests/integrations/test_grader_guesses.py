"""`init` proposes `graders` only where a file cannot bear on the outputs."""

import shutil
import tomllib

import pytest

PROMPTFOO = {
    "promptfooconfig.yaml": """\
prompts: [file://chat.txt]
providers: [file://model.py]
defaultTest: file://defaults.yaml
tests: file://cases.yaml
""",
    "chat.txt": "{{q}}",
    "model.py": "import shared",
    "shared.py": "",
    "defaults.yaml": "options: {provider: file://judge.py, rubricPrompt: file://ask.json}\n"
    "assert: [{type: llm-rubric, value: file://rubric.md}]",
    "cases.yaml": "- vars: {q: file://facts.txt}\n  options: {transform: file://trim.js}\n"
    "  assert: [{type: python, value: 'file://check.py:holds'}, {type: factuality, value: file://facts.txt}]",
    "check.py": "import shared, parsing",
    **dict.fromkeys(["judge.py", "ask.json", "rubric.md", "facts.txt", "trim.js", "parsing.py"], ""),
}
ALL_OF_PROMPTFOOS = "ask.json check.py defaults.yaml judge.py parsing.py rubric.md"
TASK = """\
from inspect_ai import Task, task
from scorers import polite
RUBRIC = open("rubric.md").read()
SYSTEM = open("system.md").read()

@task
def support():
    return Task(solver=SOLVER, scorer=[polite(), model_graded_qa(instructions=RUBRIC + SYSTEM)], model="m")
"""
INSPECT = {
    "support.py": TASK.replace("SOLVER", "system_message(SYSTEM)"),
    "scorers.py": "@scorer(metrics=[])\ndef polite():\n    return open('manners.txt')\n",
    **dict.fromkeys(["rubric.md", "system.md", "manners.txt"], ""),
}
SCRIPT = {"evals/run.py": "import judge", "evals/judge.py": "open('rubric.md')", "evals/rubric.md": ""}


@pytest.fixture
def init(repo):
    (repo.root / "evalstore.toml").unlink()
    shutil.rmtree(repo.root / "prompts")

    def init(files, *options):
        for path, text in files.items():
            repo.write(path, text)
        return repo.run("init", *options), tomllib.loads((repo.root / "evalstore.toml").read_text())

    return init


@pytest.mark.parametrize(
    ("files", "graders"),
    [
        (PROMPTFOO, ALL_OF_PROMPTFOOS),
        (PROMPTFOO | {"chat.txt": "{% include 'rubric.md' %}"}, "ask.json check.py defaults.yaml judge.py parsing.py"),
        (PROMPTFOO | {"shared.py": "import check\nload('rubric')"}, "ask.json defaults.yaml judge.py"),
        (
            PROMPTFOO | {"defaults.yaml": "vars: {tone: calm}\n" + PROMPTFOO["defaults.yaml"]},
            "ask.json check.py judge.py parsing.py rubric.md",
        ),
        (INSPECT, "manners.txt rubric.md scorers.py"),
        (INSPECT | {"scorers.py": INSPECT["scorers.py"] + "@solver\ndef think(): ..."}, "rubric.md"),
        (INSPECT | {"support.py": TASK.replace("SOLVER", "[system_message(SYSTEM + RUBRIC), refine(polite)]")}, ""),
        (INSPECT | {"support.py": TASK.replace("SOLVER", "react(attempts=3)")}, ""),
        (SCRIPT, "evals/rubric.md"),
        (SCRIPT | {"evals/run.py": "open('rubric.md')"}, ""),
        (SCRIPT | {"app/bot.py": "open('evals/rubric.md')"}, ""),
        ({"evals/run.py": "import grader", "grader.py": "open('rubric.md')", "rubric.md": ""}, ""),
    ],
)
def test_only_what_the_answering_side_cannot_reach_is_a_grader(init, files, graders):
    _, settings = init(files)
    assert settings.get("graders", []) == graders.split()


def test_graders_are_watched_and_shown_and_no_other_suite_inherits_them(init, repo):
    printed, settings = init(PROMPTFOO, "--watch", "*.md", "--watch", "*.txt")
    assert settings["graders"] == repo.json("init")["suites"][0]["graders"] == ["rubric.md"]
    assert "costs no call of the model: rubric.md" in printed and "/.evalstore/*/grades/" in printed
    _, settings = init({}, "--suite", "other", "--watch", "*.md")
    assert settings["suites"]["other"]["graders"] == []
