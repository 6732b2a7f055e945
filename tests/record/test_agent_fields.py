"""An agent's fields are text: masked, kept under the `text` setting, and given back by `export`."""

import json
import random
import tracemalloc

import pytest
from support import CONFIG

KEY = "sk-proj-" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY"
CALL = {"id": "call_1", "type": "function", "function": {"name": "pay", "arguments": '{"amount": 5, "to": ["é"]}'}}
ROW = {
    "id": "a",
    "passed": False,
    "messages": [
        {"role": "system", "content": 'Say "yes".\nBe brief.'},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "content": "paid", "tool_call_id": "call_1"},
        {"role": "assistant", "content": "=Done"},
    ],
    "tool_calls": [{"name": "pay", "arguments": {}}],
    "checks": [{"name": "sum", "passed": False, "reason": "too little"}],
    "contexts": ["d1", {"id": "d2", "score": 0.5}],
    "model": "mini",
}


def exported(repo):
    return [json.loads(line) for line in repo.run("export").splitlines()]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.json"])
def test_export_gives_them_back_and_record_reads_that(repo, name):
    assert "Ignored" not in repo.record([ROW, {"id": "b", "passed": True, "tool_calls": []}])
    first, second = exported(repo)
    assert {field: first[field] for field in ROW} == ROW
    assert (second["tool_calls"], second["messages"]) == ([], None)
    repo.run("export", "--output", f"../{name}")
    repo.write("prompts/system.txt", "second")
    repo.run("record", f"../{name}", "--at", "WORK")
    assert exported(repo) == [first, second]


def test_export_keeps_a_result_that_stands_inside_its_call(repo):
    call = CALL | {"result": "no funds", "error": True}
    repo.record([ROW | {"messages": [{"role": "assistant", "tool_calls": [call]}]}])
    assert exported(repo)[0]["messages"] == [{"role": "assistant", "content": None, "tool_calls": [call]}]


def test_other_names_and_the_map(repo):
    row = {"id": "a", "passed": True, "Tools Called": ["pay"], "trace": {"steps": [["user", "Hi"]]}}
    repo.record([row | {"expected": {"contexts": ["d1"]}}], "--map", "messages=trace.steps")
    (found,) = exported(repo)
    assert found["tool_calls"] == [{"name": "pay", "arguments": {}}] and "contexts" not in found
    assert found["messages"] == [{"role": "user", "content": "Hi"}]


def test_a_check_that_passed_does_not_give_a_failure_its_reason(repo):
    checks = [{"name": "reply", "passed": True, "reason": "ok"}, {"name": "sum", "passed": False, "reason": "bad"}]
    repo.record([{"id": "a", "checks": checks}, {"id": "b", "checks": checks[:1]}])
    assert [(row["passed"], row["reason"]) for row in exported(repo)] == [(False, "bad"), (True, "ok")]


def test_each_value_is_masked_by_itself(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", 'tange"rine-dream')
    repo.write("evalstore.toml", CONFIG + 'mask = ["^CUST-[0-9]+$"]\n')
    arguments = {
        "password": 'hun"ter2',
        "headers": [{"name": "X-Api-Key", "value": "q8w7e6r5t4y3"}],
        "note": f'line\n{KEY}\n"next" tange"rine-dream',
        "card": 4111111111111111,
        "ann@mail.org": ["CUST-42", "bo@mail.org", "ann@mail.org"],
        "amount": 19651,
    }
    row = {"id": "a", "passed": True, "tool_calls": [{"name": "pay", "arguments": arguments}], "model": KEY}
    row |= {"messages": [{"role": "user", "content": KEY}], "contexts": [KEY], "checks": {"c": {"reason": KEY}}}
    repo.record([row])
    stored = repo.stored_bytes()
    for secret in (KEY[8:], "ter2", "q8w7e6", "rine-dream", "41111111", "ann@", "bo@", "CUST-42"):
        assert secret.encode() not in stored
    assert exported(repo)[0]["tool_calls"][0]["arguments"] == {
        "password": "[masked]",
        "headers": [{"name": "X-Api-Key", "value": "[masked]"}],
        "note": 'line\nsk-[masked]\n"next" [masked]',
        "card": "[masked]",
        "[email-1]": ["[masked]", "[email-2]", "[email-1]"],
        "amount": 19651,
    }


def test_json_inside_a_value_stays_json_and_its_escapes_hide_nothing(repo):
    repo.write("evalstore.toml", CONFIG + "commit_records = true\n")
    result = json.dumps({"mail": "hans.müller@müller.de", "pin": 1234, "key": f"\u4e2d{KEY}", "balance": 100})
    repo.record([{"id": "a", "passed": True, "output": result, "tool_calls": [{"name": "look", "result": result}]}])
    assert b"hans" not in repo.stored_bytes() and b"ller.de" not in repo.stored_bytes()
    stored = json.loads(exported(repo)[0]["tool_calls"][0]["result"])
    assert stored == {"mail": "[email-1]", "pin": "[masked]", "key": "\u4e2dsk-[masked]", "balance": 100}


@pytest.mark.parametrize("name", ["Ann", "Zoë"])
def test_a_mask_for_a_whole_value_holds_inside_a_tools_result(repo, name):
    repo.write("evalstore.toml", CONFIG + 'mask = ["^CUST-[0-9]+$"]\ncommit_records = true\n')
    result = json.dumps({"name": name, "customer": "CUST-42"})
    repo.record([{"id": "a", "passed": True, "tool_calls": [{"name": "look", "result": result}]}])
    assert json.loads(exported(repo)[0]["tool_calls"][0]["result"]) == {"name": name, "customer": "[masked]"}


@pytest.mark.parametrize("failed", [False, 0, "fail", {"passed": False}])
def test_no_check_speaks_for_the_others_by_its_name(repo, failed):
    checks = {"correct": True, "called": failed, "cites": None, "reason": "why"}
    repo.record([{"id": "a", "checks": checks}, {"id": "b", "checks": {"correct": True}}])
    assert [(row["passed"], row["reason"]) for row in exported(repo)] == [(False, "why"), (True, "")]


def test_a_row_that_lost_its_verdict_does_not_pass_by_its_checks(repo):
    repo.record([{"id": name, "passed": passed, "checks": {"json": True}} for name, passed in (("a", 1), ("b", None))])
    assert [row["outcome"] for row in exported(repo)] == ["pass", "error"]


@pytest.mark.parametrize("as_result", [False, True])
@pytest.mark.parametrize(
    "secret", [{"Value": "hunter22", "Name": "db_password"}, {"password": {"value": "hunter22"}}, ["x/hunter22/y"]]
)
def test_a_secret_is_masked_alike_in_arguments_and_in_results(repo, monkeypatch, secret, as_result):
    monkeypatch.setenv("SHOP_TOKEN", "x/hunter22/y")
    place = {"result": json.dumps(secret).replace("/", "\\/")} if as_result else {"arguments": secret}
    repo.record([{"id": "a", "passed": True, "tool_calls": [{"name": "look", **place}]}])
    assert b"hunter22" not in repo.stored_bytes() and b"[masked]" in repo.stored_bytes()


def test_text_that_was_recorded_again_with_a_mask_is_not_committed(repo):
    repo.record([ROW | {"output": "first words"}])
    repo.commit()
    repo.record([ROW | {"output": "CUST-42"}])
    repo.write("evalstore.toml", CONFIG + 'mask = ["CUST-[0-9]+"]\n')
    repo.record([ROW | {"output": "CUST-42"}])
    assert b"CUST-42" not in repo.stored_bytes() and b"first words" in repo.stored_bytes()
    assert repo.json("verify")["runs"] == 3 and not repo.git("diff", "--name-only", ".evalstore")


@pytest.mark.parametrize("setting", ["local", "none"])
def test_the_text_setting_holds_and_the_counts_stay(repo, setting):
    repo.write("evalstore.toml", CONFIG + f'text = "{setting}"\n')
    repo.record([ROW])
    assert not repo.stored("*.text-*") and b"too little" not in repo.stored_bytes()
    assert ("too little" in repo.run("show", "--case", "a")) == (setting == "local")
    metrics = repo.json("show", "--case", "a")["suites"][0]["results"][0]["metrics"]
    assert (metrics["tool_calls"], metrics["turns"]) == (1, 2)


def conversations(system, cases):
    return [
        {"id": f"c{n}", "passed": True, "messages": [["system", system], ["assistant", f"answer {n}"]]}
        for n in range(cases)
    ]


def test_a_system_prompt_costs_its_size_about_once_and_each_version_keeps_its_own(repo, monkeypatch):
    monkeypatch.setattr("evalstore.store.encode._BLOCK", 40_000)
    systems = [random.Random(seed).randbytes(8000).hex(" ") for seed in range(2)]
    for system in systems:
        repo.write("prompts/system.txt", system[:9])
        repo.record(conversations(system, 40))
        repo.commit()
    assert max(path.stat().st_size for path in repo.stored("*.text-*")) < len(systems[0])
    for revision, system in zip(("HEAD~", "HEAD"), systems, strict=True):
        assert repo.run("export", revision).count(system) == 40
    repo.run("verify")


@pytest.mark.parametrize("verdict", [{"passed": True}, {"score": 1}])
def test_long_text_is_not_held_in_memory(repo, monkeypatch, verdict):
    monkeypatch.setattr("evalstore.model.spool._IN_MEMORY", 0)
    monkeypatch.setattr("evalstore.readers.table_files._FEWEST_FIRST_ROWS", 1)
    text = "x" * 200_000
    lines = (json.dumps({"id": f"c{n}", "output": f"{n} {text}"} | verdict) + "\n" for n in range(200))
    path = repo.write("../long.jsonl", "".join(lines))
    tracemalloc.start()
    repo.run("record", path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * path.stat().st_size
    assert f"137 {text}" in repo.run("show", "--case", "c137")
