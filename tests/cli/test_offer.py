"""The review that `run` and `record` offer at a terminal."""

import json

import pytest
from support import CONFIG, rules
from terminal import Terminal

IDS = [f"{type}-{number}" for type in ("refund", "visa", "hotel") for number in range(10)]
KEYS = "(Enter) "
HARNESS = """import json, os
rows = [json.loads(line) for line in open("../results.jsonl")]
asked = os.environ.get("EVALSTORE_CASES")
by_id = {row["id"]: row for row in rows}
with open(os.environ["EVALSTORE_OUTPUT"], "w") as out:
    for case in json.load(open(asked)) if asked else by_id:
        print(json.dumps(by_id[case]), file=out)
"""


def results(repo, prompt, failing=()):
    repo.write("prompts/system.txt", prompt)
    rows = [
        {"id": case, "type": case.partition("-")[0], "passed": case not in failing, "output": f"{prompt} on {case}"}
        for case in IDS
    ]
    return repo.write("../results.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def base(repo):
    repo.write("eval.py", HARNESS)
    repo.write("evalstore.toml", CONFIG + 'command = "python eval.py"\n')
    repo.run("record", results(repo, "first", ["hotel-8", "hotel-9"]))
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.run("install")
    return repo


@pytest.mark.parametrize("command", [["run"], ["record", "../results.jsonl"]])
def test_routine_flips_take_one_key_and_the_push_goes_through(base, command):
    results(base, "second", ["visa-1", "hotel-2"])
    terminal = Terminal(base, *command)
    screen = terminal.approve("", after=KEYS)
    assert "first on visa-1" in screen and "second on hotel-2" in screen
    terminal.until("PASS: 30 cases compared, 2 changes approved")
    assert terminal.wait() == 0
    base.git("commit", "--all", "-m", "edit")
    assert "Routine new failures" in base.git("push")


def test_the_key_leaves_critical_and_unusual_failures(base):
    whole_type = [case for case in IDS if case.startswith("visa")]
    results(base, "second", ["refund-1", "hotel-2", *whole_type])
    terminal = Terminal(base, "run")
    assert "[a]pprove only the 1 routine case" in terminal.approve("Looked at it", after=KEYS)
    terminal.until("BLOCKED: 1 critical case newly fails")
    assert terminal.wait() == 1
    blocking = rules(base.json("check", "--head", "WORK"), "block")
    assert {case for cases in blocking.values() for case in cases} == {"refund-1", *whole_type}


def test_a_critical_failure_has_no_key_and_enter_approves_nothing(base):
    results(base, "second", ["refund-1", "hotel-8", "hotel-9"])
    terminal = Terminal(base, "run")
    assert "[a]pprove" not in terminal.press("\r", after=KEYS)
    terminal.until("evalstore approve refund-1")
    assert terminal.wait() == 1 and not base.stored("*.toml")


def test_nothing_waits_in_ci_or_without_a_terminal(base):
    results(base, "second", ["visa-1", "hotel-2"])
    assert "[a]pprove" not in base.run("run", code=1)
    assert Terminal(base, "run", CI="true").wait() == 1


def test_what_run_advises_about_reading_can_be_pasted_into_the_config(base):
    rows = [{"id": case, "type": "refund", "tone_ok": True, "facts_ok": case != "visa-1", "n": 3} for case in IDS]
    base.write("../results.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    base.write("prompts/system.txt", "second")
    refusal = base.run("run", code=2)
    assert "--map" not in refusal
    line = next(line for line in refusal.splitlines() if line.strip().startswith("passed = "))
    base.write("evalstore.toml", f'{CONFIG}command = "python eval.py"\n[map]\n{line}\n')
    assert base.json("run")["calls"] >= len(IDS)


def test_advice_that_is_pasted_as_it_stands_asks_for_the_reason(base):
    base.run("record", results(base, "second", ["refund-1"]))
    terminal = Terminal(base, "approve", "refund-1", "--reason", "why this is acceptable")
    terminal.answer("The policy changed", after="Reason: ")
    assert terminal.wait() == 0
    assert "The policy changed" in base.run("diff")
