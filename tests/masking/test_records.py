"""A person's record that a tool returned. All the people here are placeholders."""

import json
import random

import pytest
from support import CONFIG

from evalstore.masking import Masker
from evalstore.masking.records import details_in
from evalstore.record.answers import masked_answers

CUSTOMER = {
    "name": "Jane Roe",
    "phone": "415-555-0134",
    "address": "12 Example Street, Springfield",
    "dob": "1990-02-03",
}
PRIVATE = ("Jane", "Roe", "0134", "Example Street", "1990-02-03")
REPLY = "Hello Jane. I will call (415) 555 0134, and send it to 12 Example Street. Goodbye, MS ROE."


def conversation(result, reply=REPLY, tool="lookup", asked="Where is my order?"):
    return [
        {"role": "user", "content": asked},
        {"role": "assistant", "tool_calls": [{"id": "1", "name": tool, "arguments": {}}]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": reply},
    ]


def masked(result, reply=REPLY, masker=None, asked="Where is my order?"):
    texts = {"input": [asked], "messages": [json.dumps(conversation(result, reply, asked=asked))], "output": [reply]}
    numbering = {}
    cells = masked_answers(masker or Masker(), texts, lambda _: numbering)
    return json.loads(cells["messages"][0]), cells["output"][0].decode()


@pytest.mark.parametrize(
    "result",
    [
        json.dumps(CUSTOMER),
        json.dumps({"results": [CUSTOMER]}, indent=2),
        json.dumps([{"type": "text", "text": json.dumps(CUSTOMER)}]),
        str(CUSTOMER),
        "Row(" + ", ".join(f"{key}={value!r}" for key, value in CUSTOMER.items()) + ")",
        "Found it.\n" + "\n".join(f"- **{key.title()}:** {value}" for key, value in CUSTOMER.items()),
        " | ".join(f"{key}: {value}" for key, value in CUSTOMER.items()),
        json.dumps(
            {
                "name": {"first": "Jane", "last": "Roe"},
                "birthDate": "1990-02-03",
                "phones": {"home": 4155550134},
                "shippingAddress": {"line1": "12 Example Street", "city": "Springfield"},
            }
        ),
    ],
)
def test_a_record_is_masked_in_any_shape_and_so_is_the_reply(result):
    messages, output = masked(result)
    assert not any(value in json.dumps(messages) for value in PRIVATE), messages
    assert messages[-1]["content"] == output
    assert "".join(letter for letter in output if not letter.isdigit()) == (
        "Hello [name-]. I will call [phone-], and send it to [address-]. Goodbye, MS [name-]."
    )
    if result.startswith(('{"', "[")):
        json.loads(messages[2]["content"])


@pytest.mark.parametrize(
    ("record", "tool", "details"),
    [
        ({"name": "Trail Boots", "price": 80}, "get_product", []),
        ({"name": "Hotel Central", "address": "1 Main Square", "phone": "213 555 0100"}, "find_hotel", []),
        ({"address": "10.0.0.1", "name": "web server"}, "", []),
        ({"full_name": "org/repo", "owner": "Platform Team"}, "", []),
        ({"name": "Jane Roe"}, "get_customer", ["Jane Roe"]),
        ([{"name": "Trail Boots"}], "get_customer_orders", []),
        ({"passengers": ["Jane Roe"], "user": "admin"}, "", ["Jane Roe"]),
        ({"user_id": 7, "address": {"zip": "19122", "state": "PA"}, "items": [{"name": "Lamp"}]}, "", ["19122"]),
        ({"first_name": "Unknown", "last_name": None, "phone": "n/a"}, "", []),
        ("Not Found", "get_customer", []),
    ],
)
def test_only_a_person_has_details(record, tool, details):
    result = record if isinstance(record, str) else json.dumps(record)
    assert [detail.value for detail in details_in(result, tool)] == details


@pytest.mark.parametrize(
    ("name", "reply", "expected"),
    [
        ("Will", "Will, I will. Willing? will_roe_42", "[name-1], I will. Willing? [name-1]_roe_42"),
        ("José", "JOSÉ and José", "[name-1] and [name-1]"),
        ("张伟", "你好张伟先生", "你好[name-1]先生"),
        ("name", "a name", "a [name-1]"),
        ("user", "a user", "a [name-1]"),
    ],
)
def test_a_name_is_masked_as_a_word(name, reply, expected):
    messages, output = masked(json.dumps({"first_name": name}), reply, asked="Hello")
    assert output == expected
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "assistant"]
    assert list(json.loads(messages[2]["content"]).values()) == ["[name-1]"]


def test_what_the_case_or_a_watched_file_holds_stays():
    result = json.dumps(CUSTOMER)
    assert masked(result, "Jane Roe", asked="I am Jane.")[1] == "Jane [name-1]"
    assert masked(result, masker=Masker(watched=lambda: [result.encode()]))[1] == REPLY
    assert masked(result, "Jane Roe", Masker(watched=lambda: [b"Jane Roeder"]))[1] == "[name-1] [name-2]"
    assert masked(result, masker=Masker(personal=False))[1] == REPLY


def test_a_name_in_a_password_does_not_let_the_rest_through():
    assert masked(json.dumps(CUSTOMER), "password: Jane.1985!x")[1] == "password: [masked]"


def test_any_text_stays_a_conversation_and_masking_twice_changes_nothing():
    chance = random.Random(1)
    pieces = [*'{}[]()":,=\n\\', " ", "name", "first_name", "dob", "Jane", "é", "4155550134", json.dumps(CUSTOMER)]
    for _ in range(300):
        result, reply = ("".join(chance.choices(pieces, k=12)) for _ in range(2))
        messages, output = masked(result, reply)
        assert [message["role"] for message in messages] == ["user", "assistant", "tool", "assistant"]
        assert masked(messages[2]["content"], output) == (messages, output), result


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": conversation(json.dumps(CUSTOMER))},
        {"tool_calls": [{"name": "lookup", "result": CUSTOMER}, {"name": "call", "arguments": {"to": 4155550134}}]},
        {"contexts": [{"id": "7", "text": "\n".join(f"{key}: {value}" for key, value in CUSTOMER.items())}]},
    ],
)
def test_it_is_neither_committed_nor_printed(repo, fields):
    row = {"id": "refund-1", "output": REPLY, "reason": "Greets Jane", "checks": [{"name": "a", "reason": "Roe"}]}
    for name, passed in (("old.jsonl", True), ("new.jsonl", False)):
        repo.write(name, json.dumps(row | fields | {"passed": passed}))
    printed = repo.run("diff", "old.jsonl", "new.jsonl", "--all")
    assert "Hello [name-" in printed
    assert "Masked" in repo.run("record", "new.jsonl")
    everything = printed + repo.stored_bytes().decode(errors="replace")
    assert "Hello [name-" in repo.run("show", "--case", "refund-1")
    assert [value for value in ("Jane", "555", "Example Street", "1990-02-03") if value in printed] == []
    assert [value for value in ("Jane", "555-0134", "4155550134", "Example Street") if value in everything] == []


def test_mask_personal_turns_it_off(repo):
    repo.write("evalstore.toml", CONFIG + "mask_personal = false\n")
    repo.record([{"id": "refund-1", "passed": True, "messages": conversation(json.dumps(CUSTOMER))}])
    assert b"Hello Jane" in repo.stored_bytes()
