"""A run in which a tool returned a person's record commits no text. The people here are placeholders."""

import json
import sys

import pytest
from support import CONFIG

from evalstore.masking import Masker
from evalstore.record.people import _telling_key

CUSTOMER = {"name": "Jane Roe", "phone": "(415) 555-0134", "address": "12 Example Street"}
WARNING = "stays in this clone"


def conversation(result):
    return [
        {"role": "user", "content": "Where is my order?"},
        {"role": "assistant", "tool_calls": [{"id": "1", "name": "lookup", "arguments": {}}]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def row(case="refund-1", passed=True, **fields):
    return {"id": case, "type": "refund", "passed": passed, "output": "Hello Jane"} | fields


@pytest.mark.parametrize(
    ("tool", "returned"),
    [
        ("", json.dumps(CUSTOMER)),
        ("", json.dumps({"data": [CUSTOMER]}, indent=2)),
        ("", json.dumps([{"type": "text", "text": json.dumps(CUSTOMER, indent=1)}])),
        ("", repr({"customer": CUSTOMER})),
        ("", "id=7 name='Jane Roe' phone='555-0134'"),
        ("", "1. **Name:** Jane Roe. **Phone:** 555-0134."),
        ("", "| Name | Phone |\n|---|---|\n| Jane Roe | 555-0134 |"),
        ("", "id,first_name,city\n7,Jane,Springfield"),
        ("", '{"resourceType": "Patient", "birthDate": "1990-02-03"}'),
        ("", '{"order": 7, "shippingAddress": {"line1": "12 Example Street"}}'),
        ("", '{"requester": {"name": "Jane Roe"}}'),
        ("", '{"name": "Jane Roe", "email": "[email-1]"}'),
        ("customer_lookup", '{"name": "Jane Roe"}'),
    ],
)
def test_a_record_is_noticed_in_any_shape(tool, returned):
    assert _telling_key(tool, returned, Masker())


@pytest.mark.parametrize(
    "returned",
    [
        '{"name": "Trail Boots", "price": 80}',
        '{"product_name": "Lamp", "user_id": 7}',
        '{"address": "10.0.0.1", "hostname": "web"}',
        '{"first_name": null, "last_name": "", "notify_email": false}',
        "Give your first name, last name and date of birth at the desk. Phone: 555-0100.",
        "Not Found",
    ],
)
def test_other_results_are_not_taken_for_one(returned):
    assert _telling_key("search", returned, Masker()) == ""


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": conversation(json.dumps(CUSTOMER))},
        {"tool_calls": [{"name": "lookup", "result": CUSTOMER}]},
        {"contexts": ["Name: Jane Roe\nPhone: 555-0134"]},
    ],
)
def test_the_text_stays_in_this_clone_and_the_gate_still_works(repo, fields):
    assert WARNING in repo.record([row(**fields), row("refund-2")])
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.run("install")
    repo.write("prompts/system.txt", "second")
    repo.record([row(passed=False, **fields), row("refund-2")])
    repo.commit()

    assert b"Jane" not in repo.stored_bytes()
    assert "Hello Jane" in repo.refused()
    assert "mask_personal = false" in repo.run("grade", "refund-1", "--pass", "--reason", "fine", code=2)
    repo.run("report", "--output", "../report.html")
    assert "--local-text" in (repo.root.parent / "report.html").read_text("utf-8")
    other = repo.clone("other")
    assert "Jane" not in other.run("show", "--case", "refund-1")
    other.run("verify")


def test_test_data_is_committed(repo):
    rows = [row(messages=conversation(json.dumps(CUSTOMER)))]
    repo.write("prompts/customers.json", json.dumps(CUSTOMER | {"name": "Jane Roeder"}))
    assert WARNING in repo.record([row(messages=conversation('{"first_name": "Jane Roe"}'))])
    repo.write("prompts/customers.json", json.dumps(CUSTOMER))
    assert WARNING not in repo.record(rows) and b"Jane Roe" in repo.stored_bytes()

    repo.write("prompts/customers.json", "{}")
    assert WARNING in repo.record(rows)
    repo.write("evalstore.toml", CONFIG + "mask_personal = false\n")
    assert WARNING not in repo.record(rows)
    repo.commit()
    repo.git("push", "origin", "main")
    assert "Jane Roe" in repo.clone("other").run("show", "--case", "refund-1")


def test_arguments_are_the_cases_own(repo):
    assert WARNING not in repo.record([row(tool_calls=[{"name": "book", "arguments": {"first_name": "Jane"}}])])
    assert b"Hello Jane" in repo.stored_bytes()


EVALUATE = f"""
import json, evalstore
with evalstore.Recorder() as run:
    for case in run.select([json.loads(line)["id"] for line in open("cases.jsonl")]):
        stored = run.stored(case)
        if stored:
            run.add(case, open("rubric.txt").read() in stored.output, output=stored.output)
        else:
            messages = {conversation(json.dumps(CUSTOMER))}
            run.add(case, "good" in open("prompt.txt").read(), output="Hello Jane", messages=messages)
"""


def test_no_later_run_commits_it_by_regrading_carrying_or_rerunning(repo):
    settings = f"command = {json.dumps([sys.executable, 'evaluate.py'])}\n"
    settings += 'watch = ["*.txt", "cases.jsonl"]\ngraders = ["rubric.txt"]\ncases = ["cases.jsonl"]\n'
    repo.write("evalstore.toml", settings)
    repo.write("evaluate.py", EVALUATE)
    steps = [
        {"prompt.txt": "good", "rubric.txt": "Hello", "cases.jsonl": '{"id": "a"}\n'},
        {"rubric.txt": "Hell"},
        {"cases.jsonl": '{"id": "a"}\n{"id": "b"}\n'},
        {"prompt.txt": "bad", "rubric.txt": "Hel"},
    ]
    said = []
    for files in steps:
        for path, text in files.items():
            repo.write(path, text)
        said.append(repo.run("run", "--repeat", "1", code=None))
        assert b"Jane" not in repo.stored_bytes(), said[-1]
        repo.commit()
        repo.git("push", "-u", "origin", "main")
    assert "regraded 1 stored output" in said[1] and "new and edited rows" in said[2] and "BLOCKED" in said[3]
    assert [each.count(WARNING) for each in said] == [1, 1, 1, 1]
