"""A `mask` or a `text` setting also holds for text that was staged before it was written."""

import json
import shlex

import pytest
from support import CONFIG

MASK = 'mask = ["^CUST-[0-9]+$"]\n'
NESTED = {"tool_calls": [{"name": "look", "result": json.dumps({"customer": "CUST-42"})}]}


def commit(repo):
    return repo.try_git("commit", "--all", "--allow-empty", "-m", "change")


@pytest.mark.parametrize(
    ("setting", "fields"),
    [
        (MASK, {"output": "CUST-42"}),
        (MASK, NESTED),
        ('text = "local"\n', {"output": "CUST-42"}),
        ('text = "none"\n', NESTED),
    ],
)
@pytest.mark.parametrize("options", [(), ("--subset", "smoke")])
def test_the_commit_is_refused_until_the_text_is_dropped(pushed, setting, fields, options):
    for prompt, config in (("tried", CONFIG), ("kept", CONFIG + setting)):
        pushed.write("evalstore.toml", config)
        pushed.write("prompts/system.txt", prompt)
        pushed.record([{"id": "a", "passed": True} | fields], *options)
    runs = pushed.json("verify")["runs"]
    code, output = commit(pushed)
    assert code and "Staged text was recorded before" in output

    pushed.git(*shlex.split(output[output.index("git rm") :])[1:])
    assert commit(pushed)[0] == 0
    assert b"CUST-42" not in pushed.stored_bytes() and pushed.json("verify")["runs"] == runs


@pytest.mark.parametrize("pattern", ["CUST-[0-9]+", "[0-9]+", "^CUST-[0-9]+$", "[a-z]+", "(?<=for ).{10}", "^.{10}"])
def test_text_that_was_recorded_under_the_mask_is_committed(pushed, pattern):
    pushed.write("evalstore.toml", CONFIG + f'mask = ["{pattern}"]\n')
    pushed.write("prompts/system.txt", "second")
    pushed.record([{"id": "A", "passed": True, "output": "Done for CUST-42 and é ann@mail.org today"} | NESTED])
    code, output = commit(pushed)
    assert code == 0, output


@pytest.mark.parametrize("setting", [MASK, 'text = "local"\n'])
def test_committed_text_stops_neither_a_commit_nor_a_merge(pushed, setting):
    pushed.git("switch", "-c", "other")
    pushed.write("prompts/system.txt", "second")
    pushed.record([{"id": "a", "passed": True, "output": "CUST-42"}])
    pushed.commit()
    pushed.git("switch", "main")
    pushed.write("evalstore.toml", CONFIG + setting)
    assert commit(pushed)[0] == 0
    pushed.git("merge", "--no-commit", "other")
    assert commit(pushed)[0] == 0 and b"CUST-42" in pushed.stored_bytes()
