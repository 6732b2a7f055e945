"""Messages as the SDKs dump them.

sdks/messages.json is from openai 3.77, anthropic 2.25, langchain-core 1.9, pydantic-ai 2.85 and google-genai 3.12.
"""

import json
import random
import re
from pathlib import Path

import pytest

from evalstore.model.transcript import Call, calls_in
from evalstore.readers import transcripts

DUMPS = json.loads((Path(__file__).parents[1] / "data/harness/sdks/messages.json").read_bytes())
ONE_REFUND = [
    *("openai-chat", "openai-completions", "openai-responses", "anthropic", "pydantic-ai", "gemini", "gemini-camel"),
    *("langchain", "langchain-to-dict", "langchain-dumpd"),
]


@pytest.mark.parametrize("sdk", ONE_REFUND)
def test_every_sdk_gives_the_same_conversation(sdk):
    turns = transcripts.conversation(DUMPS[sdk])
    assert [turn.role for turn in turns] == ["user", "assistant", "tool", "assistant"]
    assert (turns[0].content, turns[1].content, turns[3].content) == ("Refund A1.", "", "Done.")
    [call] = calls_in(turns)
    assert (call.name, call.arguments, call.error) == ("refund", {"cents": 19651}, False)
    assert call.result in ("ok", '{"result": "ok"}')


@pytest.mark.parametrize("sdk", ["openai-responses", "anthropic", "gemini"])
def test_reasoning_is_kept_apart(sdk):
    assert transcripts.conversation(DUMPS[sdk])[1].reasoning == "Think."


@pytest.mark.parametrize(
    ("sdk", "call"),
    [
        ("openai-custom-tool", Call("sql", "select 1", "c1")),
        ("openai-response", Call("refund", {"cents": 19651}, "c1")),
        ("openai-built-in-tools", Call("f", {}, "m", "o")),
        ("langchain-invalid-call", Call("refund", "{bad", "c1", "e", error=True)),
        ("pydantic-ai-retries", Call("f", {}, "c", "bad", error=True)),
        ("gemini-response", Call("f")),
    ],
)
def test_rarer_calls(sdk, call):
    assert calls_in(transcripts.conversation(DUMPS[sdk]))[-1] == call


def test_a_providers_own_tool_and_a_refusal():
    answer = transcripts.conversation(DUMPS["openai-built-in-tools"])[1]
    search = answer.tool_calls[0]
    assert (search.name, search.arguments["action"]["query"], answer.content) == ("web_search", "q", "No.")
    assert search.arguments.keys().isdisjoint({"id", "status"})


@pytest.mark.parametrize("sdk", ["openai-built-in-tools", "pydantic-ai-retries", "gemini-response"])
def test_a_hash_stands_for_an_image(sdk):
    text = transcripts.messages(DUMPS[sdk])
    assert re.search(r"\[\w+ [0-9a-f]{16}\]", text) and "AAAA" not in text and "MTIz" not in text


def test_a_request_brings_its_system_text():
    turns = transcripts.conversation({"system": "Be brief.", "messages": DUMPS["anthropic"]})
    assert (turns[0].role, turns[0].content, len(turns)) == ("system", "Be brief.", 5)


def test_arguments_beside_the_name_count_only_where_there_are_no_others():
    assert transcripts.call({"tool": "search", "query": "refunds"}) == Call("search", {"query": "refunds"})
    assert transcripts.call({"name": "search", "args": None, "provider": "x"}) == Call("search")


def test_the_quick_way_reads_a_chat_message_as_the_general_one_does():
    chance, quick = random.Random(0), 0
    functions = [
        {"name": name, "arguments": given} for name in ("find", "") for given in ('{"a": 1}', "{", "", None, [])
    ]
    calls = [{"function": function} | more for function in functions for more in ({}, {"id": "1", "type": "function"})]
    for _ in range(2000):
        choices = {"content": ["", "hello", None, ["part"]], "tool_calls": [None, [], chance.sample(calls, 2)]}
        choices |= {key: ["", "x"] for key in ("tool_call_id", "name", "id", "source", "refusal")}
        entry = {key: chance.choice(values) for key, values in choices.items() if chance.random() < 0.4}
        entry["role"] = chance.choice(["system", "user", "assistant", "tool"])
        message = transcripts._in_chat_shape(entry)
        quick += message is not None
        assert message is None or [message] == transcripts._turns(entry), entry
    assert quick > 500
