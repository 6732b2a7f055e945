"""Recording asks before it commits a person's record that a tool returned. The people here are placeholders."""

import json
import re
import subprocess
import sys

import pytest
from support import CONFIG

from evalstore.record.people import sign_of_a_person

CUSTOMER = {"name": "Jane Roe", "phone": "(415) 555-0134", "address": "12 Example Street"}
QUESTION = "may be a real person's"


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
        ("", '{"columns": ["first_name", "dob"], "rows": [["Jane", "1990-02-03"]]}'),
        ("", "  first_name last_name\n0  Jane  Roe"),
        ("", "<Customer><FirstName>Jane</FirstName></Customer>"),
        ("", "From: Jane Roe <[email-1]>"),
        (None, json.dumps(["Case 7\nDate of birth: 1990-02-03"])),
        ("customer_lookup", '{"name": "Jane Roe"}'),
    ],
)
def test_a_record_is_noticed_in_any_shape(tool, returned):
    assert sign_of_a_person(returned, tool)


@pytest.mark.parametrize(
    "returned",
    [
        '{"name": "Trail Boots", "price": 80}',
        '{"product_name": "Lamp", "user_id": 7}',
        '{"address": "10.0.0.1", "hostname": "web"}',
        '{"name": "Kettle", "description": "user-friendly", "customer_rating": 4.5, "notify_email": false}',
        "def connect(username: str, password: str): ...",
        "hostname=web email=off",
        "name: nginx\nrunAsUser: 1000",
        "Passport: must be valid. To change your shipping address: open Settings. Adobe is a company.",
        "Give your first name, last name and date of birth at the desk. Phone: 555-0100.",
        "Not Found",
    ],
)
def test_other_results_are_not_taken_for_one(returned):
    assert sign_of_a_person(returned, "search") == ""


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": conversation(json.dumps(CUSTOMER))},
        {"tool_calls": [{"name": "lookup", "result": CUSTOMER}]},
        {"contexts": ["Name: Jane Roe\nPhone: 555-0134"]},
    ],
)
def test_nothing_is_stored_until_the_config_answers(repo, fields):
    rows = [row("refund-2"), row(**fields)]
    refusal = repo.record(rows, code=2)
    assert QUESTION in refusal and "Jane" not in refusal and not repo.stored()

    repo.write("evalstore.toml", CONFIG + 'text = "local"\n')
    repo.record(rows)
    assert b"Jane" not in repo.stored_bytes()


@pytest.mark.parametrize(("answer", "masks"), [("commit_records = true", True), ("mask_personal = false", False)])
def test_test_data_is_committed(repo, answer, masks):
    repo.write("evalstore.toml", f"{CONFIG}{answer}\n")
    repo.record([row(messages=conversation(json.dumps(CUSTOMER | {"email": "jane@example.org"})))])
    assert b"Jane Roe" in repo.stored_bytes()
    assert (b"jane@example.org" not in repo.stored_bytes()) == masks


def test_arguments_are_the_cases_own(repo):
    repo.record([row(tool_calls=[{"name": "book", "arguments": {"first_name": "Jane"}}])])
    assert b"Hello Jane" in repo.stored_bytes()


@pytest.mark.parametrize("starter", ["run", "script"])
def test_the_calls_that_were_made_are_not_lost(repo, starter):
    script = f"""
import evalstore
with evalstore.Recorder() as run:
    run.add("refund-1", True, type="refund", messages={conversation(json.dumps(CUSTOMER))})
"""
    command = [sys.executable, str(repo.write("../evaluate.py", script))]
    settings = f"{CONFIG}command = {json.dumps(command)}\n"
    repo.write("evalstore.toml", settings)
    if starter == "run":
        said = repo.run("run", code=2)
    else:
        said = subprocess.run(command, cwd=repo.root, capture_output=True, text=True).stderr
    assert QUESTION in said and not repo.stored()

    repo.write("evalstore.toml", settings + "commit_records = true\n")
    repo.follow(re.search("evalstore record .*", said)[0])
    assert repo.json("show")["suites"][0]["passed"] == 1 and b"Jane Roe" in repo.stored_bytes()


def test_an_attempts_records_are_not_staged_once_the_answer_is_taken_back(repo):
    repo.version("first")
    repo.write("evalstore.toml", CONFIG + "commit_records = true\n")
    for name in ("one", "two"):
        repo.write("prompts/system.txt", name)
        repo.record([row(messages=conversation(json.dumps(CUSTOMER)))], "--label", name)
    repo.write("evalstore.toml", CONFIG)
    assert repo.json("restore", "one")["evaluated"]
    assert b"Jane" not in repo.stored_bytes()
