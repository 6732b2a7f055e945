"""An agent's turns, checks and contexts in the page."""

import json

from support import CONFIG
from test_page_content import data_of, opened
from test_page_use import PROBLEMS_OF_LAYOUT

from evalstore.report.builders.page import conversations

POLICY = " ".join(f"Rule {number}: ask before you change an order." for number in range(200))
MARKUP = "</script><img src=x>"


def call(name, arguments, result, version, **more):
    """The id and the reasoning differ in each version."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    made = {"id": f"call-{version}", "type": "function", "function": function}
    return [
        {"role": "assistant", "tool_calls": [made], "reasoning": f"Thought of version {version}"},
        {"role": "tool", "tool_call_id": made["id"], "content": result, **more},
    ]


def refund(version):
    """Version 1 repeats a call that fails and refunds the wrong amount, and ends with the same words."""
    order = {"order": "W-17", "full": True} if version else {"full": True, "order": "W-17"}
    paid = {"amount": 196 if version else 19651, "order": "W-17", "__proto__": MARKUP, "card": 2**53 + version}
    messages = [
        {"role": "system", "content": POLICY.replace("Rule 90: ask", "Rule 90: think") if version else POLICY},
        {"role": "user", "content": "Please refund my order W-17."},
        *call("get_order", order, '{"total_cents": 19651, "status": "delivered"}', version),
        *call(MARKUP, {"query": "refunds"}, "Timed out", version, is_error=True) * (3 * version),
        *call("refund", paid, "ok", version),
        {"role": "assistant", "content": "I have refunded $196.51."},
    ]
    return {
        "id": "refund-1",
        "type": "refund",
        "passed": not version,
        "output": "I have refunded $196.51.",
        "messages": messages,
        "model": f"model-{version}",
        "checks": [
            {"name": "polite", "passed": True},
            {"name": "amount", "passed": not version, "reason": "Expected 19651" if version else ""},
        ],
        "contexts": [{"id": "refunds.md", "score": 0.9 - version / 10}, "Amounts are in " + ("cents", "USD")[version]],
    }


def record_versions(repo, rows_of):
    for version in range(2):
        repo.write("prompts/system.txt", f"version {version}")
        repo.record(rows_of(version), "--label", f"v{version}")
        repo.commit(f"version {version}")


def agent_rows(version):
    answer = {"city": "Oslo", "visa": {"days": 30 if version else 90}}
    calls = [] if version else [{"name": "look_up", "arguments": {"city": "Oslo"}}]
    visa = {"id": "visa-1", "type": "visa", "passed": not version, "output": json.dumps(answer), "tool_calls": calls}
    return [refund(version), visa]


def page_data(repo, *options):
    return json.loads(data_of(repo.run("report", "-o", "-", *options)))


def test_two_conversations_side_by_side(chromium, repo):
    record_versions(repo, agent_rows)
    opened(chromium, repo)
    first, second = ".case:first-child", ".case:last-child"
    assert chromium.text(f"{first} .list > .fold > summary") == [
        "2 equal turns",
        "The same again, 2 more times",
        "1 equal turn",
    ]
    assert chromium.text(f"{first} .changed del") == ["ask", "19651", str(2**53)]
    assert chromium.text(f"{first} .changed ins") == ["think", "196", str(2**53 + 1)]
    assert chromium.text(f"{first} .changed dt")[:4] == ["__proto__", "amount", "card", "order"]
    assert chromium.text(f"{first} .panes > .new .head") == [f"call{MARKUP}✗ failed+ only after"]
    assert chromium.text(f"{first} .checks .list") == ["✓ polite✓ amount", "✗ amountExpected 19651✓ polite"]
    assert chromium.text(f"{first} .folded :is(.gone, .new) .text") == ["Amounts are in cents", "Amounts are in USD"]
    assert "model-0 → model-1" in chromium.text(f"{first} .facts dd")
    assert chromium.text(f"{second} .pane dt.differs") == ["visa.days"] * 2
    assert chromium.text(f"{second} .gone code") == ["look_up"]
    assert chromium.text(".figure .muted")[0] == "Pass rate now" and "tool_calls" in chromium.text("#measures")[0]

    chromium.js("document.querySelector('.list > .fold > summary').focus()")
    chromium.press("Enter")
    assert chromium.text(".list > .fold[open] .head") == ["user", "callget_order"]
    chromium.click("button.rest")
    assert "Rule 50:" in chromium.text(".changed .text")[0]

    chromium.click("a.follow")
    chromium.click(".stretch:last-child summary", "Show the conversation")
    assert len(chromium.text(".stretch .turn")) == 5 and not chromium.problems


def test_a_phone_shows_what_fits_and_says_where_the_rest_is(chromium, repo, monkeypatch):
    monkeypatch.setattr(conversations, "MOST_ENTRIES", 7)
    record_versions(repo, agent_rows)
    page = repo.root.parent / "report.html"
    repo.run("report", "-o", page, "--max-text", "0.01")
    chromium.open(page, width=360)
    cut, *missing = chromium.text(".left-out")
    assert "the last 1 of 8 turns" in cut and len(missing) == 2
    assert "refund-1" in repo.follow(chromium.text(".left-out .command")[0])
    assert not chromium.js(PROBLEMS_OF_LAYOUT % 360) and not chromium.problems


def test_a_repeated_turn_is_in_the_page_once(repo):
    record_versions(repo, lambda version: [refund(0) | {"id": f"refund-{number}"} for number in range(20)])
    data = page_data(repo)
    assert sum("Rule 7:" in text for text in data["texts"]) == 1 and len(data["conversations"]["trials"]) == 1


def test_changed_and_critical_cases_have_the_room_first(repo):
    def rows_of(version):
        for case in [*(f"order-{number}" for number in range(20)), "refund-1", "visa-1"]:
            messages = [{"role": "user", "content": case}, {"role": "assistant", "content": f"{case}/{version} " * 500}]
            passed = case != "visa-1" or not version
            yield {"id": case, "type": case[:-2], "passed": passed, "output": "Done.", "messages": messages}

    record_versions(repo, rows_of)
    data = page_data(repo, "--max-text", "0.02")
    kept = {text.split()[0] for text in data["texts"] if len(text) > 2000}
    assert kept == {"visa-1/0", "visa-1/1", "refund-1/0", "refund-1/1"}
    assert any("of 40 of 44 results" in note and "evalstore show --case ID" in note for note in data["notes"])


def test_what_leaves_text_out_leaves_conversations_out(repo):
    repo.write("evalstore.toml", CONFIG + 'text = "local"\n')
    record_versions(repo, agent_rows)
    private = ("Rule 7:", "get_order", "Expected 19651", "refunds.md", "model-1", "Thought of")
    for options, shown in [((), False), (("--local-text", "--max-text", "0"), False), (("--local-text",), True)]:
        data = json.dumps(page_data(repo, *options))
        assert [text in data for text in private] == [shown] * len(private)
