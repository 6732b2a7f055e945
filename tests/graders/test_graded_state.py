"""A grader that reads what the agent did: the same words may then be right in one version and wrong in the next."""

import json
import sys

import pytest
from support import rules

HARNESS = """\
import json, os, pathlib
output = pathlib.Path(os.environ["EVALSTORE_OUTPUT"])
if "EVALSTORE_OUTPUTS" in os.environ:  # It declines them, as `drive` does.
    open(os.environ["EVALSTORE_OUTPUTS"]).read()
else:
    output.with_name("grades_more").touch()
    paid, limit = (int(open(name).read().split()[0]) for name in ("prompts/system.txt", "limit.txt"))
    output.write_text(json.dumps({"id": "refund-1", "type": "refund", "output": "Done.", "passed": paid <= limit}))
"""


@pytest.fixture
def shop(repo):
    command = json.dumps([sys.executable, "harness.py"])
    config = f'watch = ["prompts/**", "limit.txt"]\ngraders = ["limit.txt"]\ncritical = ["refund"]\ncommand = {command}'
    for path, text in {"evalstore.toml": config, "harness.py": HARNESS, "limit.txt": "500"}.items():
        repo.write(path, text)
    repo.write("prompts/system.txt", "200")
    repo.run("run", "--repeat", "1")
    repo.commit()
    return repo


def blocks(repo):
    return rules(repo.json("run", "--against", "HEAD"), "block")


def test_a_lenient_grader_cannot_pass_the_same_words_unseen(shop):
    shop.write("limit.txt", "1000")
    shop.write("prompts/system.txt", "900")
    assert list(blocks(shop)) == ["grader-changed"]


def test_only_a_grade_that_overruled_the_grader_passes_the_same_words_again(shop):
    shop.run("grade", "refund-1", "--pass", "--reason", "Right amount")
    shop.commit()
    shop.write("prompts/system.txt", "900")
    assert blocks(shop) == {"critical-regression": ["refund-1"]}
    shop.run("grade", "refund-1", "--pass", "--reason", "This one may be larger")
    assert blocks(shop) == {}


def test_a_grade_that_agreed_with_a_failure_leaves_the_mended_case_protected(shop):
    shop.write("prompts/system.txt", "900")
    shop.run("run", "--against", "HEAD", code=1)
    shop.run("grade", "refund-1", "--fail", "--reason", "Too much")
    shop.write("prompts/system.txt", "300")
    assert blocks(shop) == {}
    shop.commit()
    shop.write("prompts/system.txt", "800")
    assert blocks(shop) == {"critical-regression": ["refund-1"]}
    shop.write("prompts/system.txt", "499")
    assert blocks(shop) == {}
    assert "overrides the grader" in shop.run("grade", "refund-1", "--fail", "--reason", "Still too much")
    assert not shop.json("show")["suites"][0]["rate"]


def test_an_earlier_grade_is_loud_when_it_first_passes_a_critical_failure(repo):
    row = {"id": "refund-1", "type": "refund", "output": "Done."}
    headlines = []
    for prompt, passed in (("first", True), ("second", False), ("third", False)):
        repo.write("prompts/system.txt", prompt)
        repo.record([row | {"passed": passed}])
        if passed:
            repo.run("grade", "refund-1", "--pass", "--reason", "Right")
        else:
            headlines.append(repo.json("diff")["headline"])
        repo.commit()
    assert ["1 critical case was passed by a person" in each for each in headlines] == [True, False]
