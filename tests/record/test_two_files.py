"""Two files that are read at the same time give what they give one after the other."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support import evalstore

from evalstore.config import Suite
from evalstore.model import spool
from evalstore.model.trial import TEXT_FIELDS, Trial
from evalstore.record import resultfiles
from evalstore.record.build import Builder
from evalstore.record.forked import forked

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="Without fork, files are read one after the other."),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
HARNESS = Path(__file__).parents[1] / "data" / "harness"
OLD_FILES = """deepeval/before.json inspect/epochs-before.eval lm-eval/before.jsonl
promptfoo/matrix-before.json promptfoo/noid-before.csv promptfoo/tools-before.json pydantic-evals/repeat-before.json"""


@pytest.fixture
def diff_both_ways(monkeypatch, tmp_path):
    def diff(old, new, code=0):
        printed = []
        for size in (1 << 40, -1):
            monkeypatch.setattr(resultfiles, "_QUICKLY_READ", size)
            printed.append(evalstore(tmp_path, "diff", old, new, "--all", "--format", "json", code=code).output)
        assert printed[0] == printed[1]
        return printed[0]

    return diff


def write(folder, name, rows):
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.mark.parametrize("old", OLD_FILES.split())
def test_real_files(diff_both_ways, old):
    report = json.loads(diff_both_ways(HARNESS / old, HARNESS / old.replace("before", "after")))
    assert report["suites"][0]["changes"]


def test_a_second_file_that_would_read_otherwise_by_itself_is_read_like_the_first(diff_both_ways, tmp_path):
    old = write(tmp_path, "old.jsonl", [{"id": "a", "score": 0.5}, {"id": "b", "score": 1}])
    new = write(tmp_path, "new.jsonl", [{"id": "a", "score": 0}, {"id": "b", "score": 1}])
    assert "newly_failing" not in [
        each["change"] for each in json.loads(diff_both_ways(old, new))["suites"][0]["changes"]
    ]


def test_text_that_waits_in_a_file_arrives_masked(diff_both_ways, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 0)
    old = write(tmp_path, "old.jsonl", [{"id": "a", "passed": True, "output": "fine"}])
    new = write(tmp_path, "new.jsonl", [{"id": "a", "passed": False, "output": "Ask ann@example.com. " * 20}])
    assert "Ask [email-1]. Ask" in diff_both_ways(old, new)


def test_a_bad_file_is_named_whichever_process_met_it(diff_both_ways, tmp_path):
    good = write(tmp_path, "good.jsonl", [{"id": "a", "passed": True}])
    (tmp_path / "bad.jsonl").write_text("{")
    for pair in ((good, "bad.jsonl"), ("bad.jsonl", good)):
        assert "bad.jsonl, line 1: not valid JSON" in diff_both_ways(*pair, code=2)


def test_work_is_done_elsewhere_and_a_process_that_dies_gives_nothing():
    with forked(os.getpid) as result:
        assert result() not in (None, os.getpid())
    with forked(lambda: os._exit(1)) as result:
        assert result() is None


def test_outside_a_repository_a_folder_needs_no_slash(tmp_path):
    for name, passed in (("old", True), ("new", False)):
        (tmp_path / name).mkdir()
        write(tmp_path / name, "results.jsonl", [{"id": "a", "passed": passed}])
    assert "Newly failing (1)" in evalstore(tmp_path, "diff", "old", "new").output


@pytest.mark.parametrize("seed", range(5))
def test_answers_that_are_masked_late_read_as_they_would_be_stored(seed):
    chance = random.Random(seed)
    pieces = ["plain", "", "password=hunter2", *(f"{name}@example.com" for name in ("ann", "bob", "cy"))]

    def text():
        return " ".join(chance.sample(pieces, chance.randrange(3)))

    inputs = {case: text() for case in "abcdef"}
    trials = [
        Trial(case, "1", "", variant, (), inputs[case], "", text(), text(), contexts=json.dumps([text()]))
        for case in chance.choices("abcdef", k=12)
        for variant in "xy"
    ]
    builders = [Builder(Suite(), masks_late=late) for late in (False, True)]
    for builder in builders:
        builder.add(trials, "results")
    stored, late = (builder.finish() for builder in builders)
    assert "output" not in late.texts and set(late.text_fields) == set(stored.text_fields)
    for field in chance.sample(TEXT_FIELDS, len(TEXT_FIELDS)):
        some = sorted(chance.sample(range(len(trials)), 3))
        assert late.text(field, some[0]) == stored.text(field, some[0])
        assert late.committed_text(field, some) == stored.committed_text(field, some)
        assert late.committed_text(field) == stored.committed_text(field)


def test_two_files_need_neither_git_nor_the_store(tmp_path):
    files = [HARNESS / "promptfoo" / name for name in ("before.json", "after.json")]
    command = [sys.executable, "-X", "importtime", "-m", "evalstore", "diff", *files]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "evalstore.gate.compare" in imports
    assert "evalstore.store" not in imports and "evalstore.git.client" not in imports
