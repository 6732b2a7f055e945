"""Where a harness leaves out a case without a sign, even one missing case needs a person's word."""

import json

import pytest
from support import rules

NAMES = ["refund-1", "faq-1", "faq-2", "faq-3"]


def junit(names, failing="faq-1", root=""):
    cases = "".join(f'<testcase name="{name}">{"<failure/>" * (name == failing)}</testcase>' for name in names)
    return f"<testsuites {root}><testsuite>{cases}</testsuite></testsuites>"


def deepeval(names):
    return json.dumps(
        {"testCases": [{"name": name, "input": name, "success": True, "metricsData": []} for name in names]}
    )


def langfuse(names):
    graded = {"output": "", "trace_id": None, "evaluations": [{"name": "correct", "value": True}]}
    return json.dumps([{"item": {"id": name, "input": name}} | graded for name in names])


@pytest.mark.parametrize(
    ("written", "blocks"),
    [
        (junit, True),
        (lambda names: junit(names, failing="", root='name="jest tests"'), True),
        (lambda names: junit(names, failing=""), False),
        (deepeval, True),
        (langfuse, True),
    ],
)
def test_one_missing_case_blocks_unless_the_report_must_have_every_case(repo, written, blocks):
    repo.write("evalstore.toml", 'watch = ["prompts/**"]')
    for prompt, names in (("first", NAMES), ("second", NAMES[:-1])):
        repo.write("prompts/system.txt", prompt)
        repo.run("record", "-", input=written(names))
        repo.commit()
    check = ("check", "--against", "HEAD^")
    assert rules(repo.json(*check), "block") == ({"vanished": ["faq-3"]} if blocks else {})
    repo.run("approve", "faq-3", "--reason", "Removed", "--against", "HEAD^")
    repo.commit()
    repo.run("check", "--against", "HEAD~2")
