"""What a report says of an agent's calls, checks and contexts."""

import json
import random
import uuid

import pytest
from support import evalstore, rules

ARROW, TIMES = "\N{RIGHTWARDS ARROW}", "\N{MULTIPLICATION SIGN}"


def call(name, result=None, **arguments):
    return {"name": name, "arguments": arguments, "result": result}


def chat(*calls, system="Be kind.", said="Done."):
    """A conversation in OpenAI's shape, with new call ids each time."""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "Refund me."}]
    for each in calls:
        own = f"call_{uuid.uuid4().hex[:12]}"
        function = {"name": each["name"], "arguments": json.dumps(each["arguments"])}
        messages.append({"role": "assistant", "content": None, "tool_calls": [{"id": own, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": own, "content": each["result"] or "ok"})
    return [*messages, {"role": "assistant", "content": said}]


@pytest.fixture
def compare(tmp_path):
    def run(before, after, *options):
        for name, rows in (("a.jsonl", before), ("b.jsonl", after)):
            (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return evalstore(tmp_path, "diff", "a.jsonl", "b.jsonl", *options, code=None).stdout

    return run


@pytest.fixture
def suite_of(compare):
    return lambda before, after: json.loads(compare(before, after, "--format=json"))["suites"][0]


def one(passed, **fields):
    return [{"id": "a", "passed": passed, "output": "Done.", **fields}]


def told(suite):
    return [each["text"] for each in suite["changes"][0]["differences"]]


LOOK, REFUND = call("lookup_order", order="A1"), call("issue_refund", amount=19651, to={"card": "visa"})


@pytest.mark.parametrize("field", ["tool_calls", "messages"])
@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([LOOK, call("issue_refund", amount=196, to={"card": "visa"})], f"issue_refund amount: 19651 {ARROW} 196"),
        ([LOOK, call("issue_refund", amount=19651, to={})], f'issue_refund to.card: "visa" {ARROW} (absent)'),
        ([*6 * [LOOK], REFUND], f'lookup_order {TIMES}1 {ARROW} {TIMES}6, with {{"order": "A1"}}'),
        ([REFUND], "no longer calls lookup_order"),
        ([LOOK, call("escalate", why="x"), REFUND], 'now calls escalate {"why": "x"}'),
        ([REFUND, LOOK], "issue_refund now comes before lookup_order"),
    ],
)
def test_only_the_difference_is_told(suite_of, field, after, expected):
    shape = {"tool_calls": list, "messages": lambda calls: chat(*calls)}[field]
    suite = suite_of(one(True, **{field: shape([LOOK, REFUND])}), one(False, **{field: shape(after)}))
    assert [text for text in told(suite) if not text.startswith("turn ")] == [expected]
    assert not suite["changes"][0]["same_output"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"contexts": ["d1", "d2"]}, {"contexts": ["d2"]}, ['no longer retrieves "d1"']),
        ({"contexts": [{"id": "d1", "score": 0.9}]}, {"contexts": [{"id": "d1", "score": 0.2}]}, []),
        ({"contexts": [{"id": "d1", "text": "a"}]}, {"contexts": [{"id": "d9", "text": "a"}]}, []),
        (
            {"contexts": [{"id": "d1", "text": "30 days"}]},
            {"contexts": [{"id": "d1", "text": "14 days"}]},
            [f'document "d1": "30 days" {ARROW} "14 days"'],
        ),
        ({"contexts": "[101 102]"}, {"contexts": "[np.int64(102)]"}, ['no longer retrieves "101"']),
        (
            {"contexts": [{"doc_id": "d", "chunk_id": 1}]},
            {"contexts": [{"doc_id": "d", "chunk_id": 2}]},
            [f'document "d": "chunk_id=1" {ARROW} "chunk_id=2"'],
        ),
        (
            {"tool_calls": [call("look", f"9 cents (request {uuid.uuid4()})")]},
            {"tool_calls": [call("look", f"9 cents (request {uuid.uuid4()})")]},
            [],
        ),
        (
            {"tool_calls": [call("look", "Error rate: 1")]},
            {"tool_calls": [call("look", "Error rate: 9")]},
            [f'look result: "Error rate: 1" {ARROW} "Error rate: 9"'],
        ),
        ({"contexts": "['a b' 'c']"}, {"contexts": ["c"]}, ['no longer retrieves "a b"']),
        ({"tool_calls": "look, pay"}, {"tool_calls": "look"}, ["no longer calls pay"]),
        ({"checks": {"hallucinated": False}}, {"checks": {"hallucinated": True}}, []),
        (
            {"tool_calls": [call("look", '{"a": 1, "b": 2}')]},
            {"tool_calls": [call("look", '{"error": "timeout"}')]},
            ['look now fails: {"error": "timeout"}'],
        ),
        (
            {"tool_calls": [call("mail", to="a@b.org")]},
            {"tool_calls": [call("mail", to="c@d.org")]},
            ["mail has a masked argument, which may differ"],
        ),
        (
            {"messages": [{"role": "assistant", "tool_calls": [LOOK, REFUND]}]},
            {"messages": [{"role": "assistant", "tool_calls": [REFUND, LOOK]}]},
            [],
        ),
        (
            {"input": "Mine", "messages": [["user", "Mine"], *chat(LOOK)[2:]]},
            {"input": "Mine", "messages": [*chat(REFUND), ["user", "Mine"], *chat(LOOK)[2:]]},
            [],
        ),
        ({"model": "big"}, {"model": "mini"}, [f"model: big {ARROW} mini"]),
        ({}, {"checks": [{"name": "sum", "passed": False, "reason": "is 196"}]}, ["check sum failed: is 196"]),
        ({"checks": {"sum": True, "tone": False}}, {"checks": {"sum": False, "tone": False}}, ["check sum failed"]),
        ({"output": '{"a": [1, 2], "b": 1}'}, {"output": {"b": 1, "a": [1, True]}}, [f"output a[1]: 2 {ARROW} true"]),
        ({"output": '```json\n{"a": 1}\n```'}, {"output": '{"a": "1"}'}, [f'output a: 1 {ARROW} "1"']),
        ({"tool_calls": [LOOK]}, {"tool_calls": None}, ["no longer calls lookup_order"]),
        ({"tool_calls": [LOOK]}, {}, []),
        (
            {"messages": chat(call("look", '{"state": "sent", "n": 1}'))},
            {"messages": chat(call("look", '{"state": "lost", "n": 1}'), system="Be brief.")},
            [f'look result state: "sent" {ARROW} "lost"'],
        ),
        (
            {"messages": [*chat(said="Which order?"), *chat()[1:]]},
            {"messages": [*chat(said="Who are you?"), *chat()[1:]]},
            [f'turn 1, assistant: "Which order?" {ARROW} "Who are you?"'],
        ),
    ],
)
def test_the_other_fields(suite_of, before, after, expected):
    assert told(suite_of(one(True, **before), one(False, **after))) == expected


@pytest.mark.parametrize(
    ("before", "after", "blamed"),
    [
        ({"messages": chat(LOOK)}, {"messages": chat(LOOK)}, True),
        ({"messages": chat(LOOK)}, {"messages": chat(call("lookup_order", "gone", order="A1"))}, False),
        ({"contexts": ["d1"]}, {"contexts": ["d2"]}, False),
        ({"model": "big"}, {"model": "mini"}, False),
        ({"tool_calls": [LOOK]}, {}, False),
        ({"tool_calls": [call("mail", to="a@b.org")]}, {"tool_calls": [call("mail", to="c@d.org")]}, False),
    ],
)
def test_the_grader_is_blamed_only_if_it_saw_the_same(compare, before, after, blamed):
    assert ("grader" in compare(one(True, **before), one(False, **after))) == blamed


@pytest.mark.parametrize(("cases", "repeats"), [(1, 1), (8, 1), (2, 2)])
def test_a_value_that_is_new_in_every_run_is_ignored_and_one_that_the_edit_changed_everywhere_is_not(
    suite_of, cases, repeats
):
    def rows(amount, broken):
        def request():
            return str(uuid.uuid4()) if cases == 1 else f"req_{uuid.uuid4().hex[:10]}"

        return [
            {"id": f"c{n}", "passed": n != broken, "tool_calls": [call("pay", amount=amount, request=request())]}
            for n in range(cases)
            for _ in range(repeats)
        ]

    assert told(suite_of(rows(19651, None), rows(196, 0))) == [f"pay amount: 19651 {ARROW} 196"]


@pytest.mark.parametrize("repeats", [1, 2])
def test_other_words_are_told_although_the_value_differs_in_every_run(suite_of, repeats):
    chance = random.Random(0)

    def rows(broken):
        def transfer(case):
            how = "denied" if case == broken else "done"
            return call("pay", f"[10:{chance.randrange(10**6)}] {how}", took_ms=chance.randrange(10**4))

        return [{"id": n, "passed": n != broken, "tool_calls": [transfer(n)]} for n in [*range(6)] * repeats]

    (text,) = told(suite_of(rows(None), rows(0)))
    assert text.startswith("pay result: ") and text.endswith('denied"')


def test_an_id_that_the_cases_own_repeats_agree_on_is_told(suite_of):
    before, after = (one(passed, tool_calls=[call("pay", to=str(uuid.uuid4()))]) * 2 for passed in (True, False))
    assert [text.partition(":")[0] for text in told(suite_of(before, after))] == ["pay to"]


def test_a_long_change_shows_both_values_and_checks_leave_room_for_calls(compare):
    def rows(passed, limit):
        checks = {f"check{n}": passed for n in range(5)}
        query = "SELECT name, total, status FROM orders WHERE " + limit + " ORDER BY total DESC, name LIMIT 10" * 3
        return one(passed, checks=checks, tool_calls=[call("run_the_query", sql=query)])

    text = compare(rows(True, "paid"), rows(False, "open"))
    assert "WHERE paid" in text and "WHERE open" in text and "(and 2 more)" in text


def agents(seed, broken=(), dropping=(), looping=()):
    """An agent that thinks and searches as it pleases."""
    chance = random.Random(seed)
    rows = []
    for number in range(68):
        calls = [call("get_user_details", user=number)] * (number not in dropping)
        calls += [call("think", thought=chance.randbytes(9).hex()) for _ in range(chance.choice([0, 0, 1, 2]))]
        calls += [call("search", page=chance.randint(1, 2))] * chance.choice([0, 1, 1, 1])
        calls += [LOOK] * (40 if number in looping else 1)
        rows.append({"id": f"c{number:02}", "passed": number not in broken, "tool_calls": calls})
    return rows


def test_what_the_broken_cases_share_is_told_in_every_format_and_changes_no_verdict(compare, suite_of):
    before, after = agents(0), agents(1, broken=range(8), dropping=range(10))
    sentence = "8 of the 8 broken cases no longer call get_user_details; 2 of the 60 others changed so."
    text = compare(before, after)
    assert sentence in " ".join(text.split()) and "no pattern" not in text
    assert sentence in compare(before, after, "--format=markdown").replace("`", "")
    suite = suite_of(before, after)
    assert [(each["name"], len(each["cases"])) for each in suite["shared"]] == [("get_user_details", 8)]
    assert {change["differences"][0]["text"] for change in suite["changes"]} == {"no longer calls get_user_details"}
    assert suite_of(before, agents(1, dropping=range(10)))["verdict"] == "pass"


def test_chance_flips_seldom_name_a_tool(suite_of):
    named = [suite_of(agents(seed), agents(seed + 100, broken=range(8)))["shared"] for seed in range(30)]
    assert sum(map(bool, named)) <= 2


def test_a_loop_warns_and_a_rule_bounds_it(repo):
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\n')
    repo.record(agents(0))
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.record(agents(1, looping=[5]))
    report = repo.json("diff")
    assert report["verdict"] == "warn" and rules(report, "warn")["cost-rise"] == ["c05"]
    config = (repo.root / "evalstore.toml").read_text()
    repo.write("evalstore.toml", config + '[[rules]]\nmetric = "tool_calls"\nstat = "each"\nmax = 20\n')
    assert rules(repo.json("diff"), "block")["limit"] == ["c05"]


def test_a_score_named_like_a_count_keeps_its_name(suite_of):
    rows = one(True, tool_calls=[LOOK, LOOK], scores={"tool_calls": 0.5})
    assert [(each["metric"], each["new"]) for each in suite_of(rows, rows)["measures"]] == [("tool_calls", 0.5)]


def test_blame_the_push_hook_and_show_tell_it_too(pushed):
    def version(prompt, amount):
        pushed.write("prompts/system.txt", prompt)
        checks = [{"name": "amount", "passed": amount > 999, "reason": f"paid {amount}\x1b[2J"}]
        row = {"id": "refund-9", "type": "refund", "output": "Done.", "checks": checks}
        others = [json.loads(line) for line in pushed.run("export", "HEAD").splitlines()[:6]]
        kept = [{key: other[key] for key in ("id", "type", "passed")} for other in others if other["id"] != "refund-9"]
        row |= {"passed": amount > 999, "messages": chat(call("issue_refund", amount=amount))}
        pushed.record([*kept, row])
        pushed.commit(prompt)

    version("second", 19651)
    pushed.git("push")
    version("third", 196)
    for output in (pushed.refused(), pushed.run("blame", "refund-9"), pushed.run("diff", "HEAD~", "--format=markdown")):
        assert f"issue_refund amount: 19651 {ARROW} 196" in output and "check amount failed: paid 196" in output
        assert "\x1b" not in output and "grader" not in output
    shown = pushed.run("show", "--case", "refund-9")
    assert 'call     | issue_refund {"amount": 196}' in shown and "check    | amount failed: paid 196" in shown
