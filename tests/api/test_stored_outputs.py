"""`Recorder` and the pytest plugin grade the trials in EVALSTORE_OUTPUTS, and never ask for the model."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalstore import EvalstoreError, Recorder, StoredTrial

HANDED = [
    {"id": "a", "variant": "big", "output": "one", "model": "m1", "tool_calls": [{"name": "f", "arguments": {}}]},
    {"id": "a", "variant": "big", "output": "", "model": "m2", "type": "refund", "tags": {}},
    {"id": "a", "variant": "small", "output": "one"},
    {"id": "b", "variant": "small", "output": '{"x": 1}'},
    {"id": "gone", "variant": "big", "output": "old"},
]
GRADED = sorted((row["id"], row["variant"], row["output"]) for row in HANDED[:-1])
TESTS = """
import pytest

@pytest.mark.evalstore(id="{case}", variant="{variant}")
@pytest.mark.parametrize("variant", ["big", "small"])
@pytest.mark.parametrize("case", "abc")
def test_answer(case, variant, eval_case):
    eval_case.log(output=eval_case.stored.output if eval_case.stored else "the model was called")
"""


@pytest.fixture
def hand(repo, monkeypatch, tmp_path):
    monkeypatch.chdir(repo.root)
    monkeypatch.setenv("EVALSTORE_OUTPUT", str(tmp_path / "results.jsonl"))

    def hand(rows):
        (tmp_path / "outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        monkeypatch.setenv("EVALSTORE_OUTPUTS", str(tmp_path / "outputs.jsonl"))

    return hand


def written(folder):
    assert not (folder / "results.jsonl.partial").exists()
    rows = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    return sorted((row["id"], row["variant"], row.get("output", "")) for row in rows)


def test_a_loop_grades_each_trial_once_although_variants_have_different_numbers(hand, tmp_path):
    hand(HANDED)
    with Recorder() as run, ThreadPoolExecutor() as pool:

        def grade(job):
            stored = run.stored(*job)
            run.add(job[0], True, variant=job[1], output=stored.output, model=stored.model)
            return stored

        cases = run.select("abc", repeat=5)
        taken = list(pool.map(grade, [(case, variant) for case in cases for variant in ("big", "small")]))
    assert cases == ["a", "a", "b"] and run.regrading
    assert written(tmp_path) == GRADED
    assert sum(stored.surplus for stored in taken) == 2
    assert StoredTrial(**HANDED[0]) in taken


def test_nothing_is_stored_outside_a_regrade_and_a_bad_file_is_named(hand):
    with Recorder() as run:
        assert run.stored("a") is None and not run.regrading
    hand([{"id": "a"}])
    with pytest.raises(EvalstoreError, match=r"outputs\.jsonl.*`output`"):
        Recorder()


@pytest.mark.parametrize("options", [[], ["-n2"]])
def test_pytest_runs_each_test_once_for_each_trial_of_its_variant(hand, repo, tmp_path, options):
    hand(HANDED)
    repo.write("test_evals.py", TESTS)
    subprocess.run([sys.executable, "-m", "pytest", "--evalstore", *options], check=True)
    assert written(tmp_path) == GRADED


def test_pytest_writes_nothing_and_succeeds_if_no_handed_case_is_left(hand, repo, tmp_path):
    hand(HANDED[-1:])
    repo.write("test_evals.py", TESTS)
    subprocess.run([sys.executable, "-m", "pytest", "--evalstore"], check=True)
    assert not list(tmp_path.glob("results*"))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can read a file and leave its access time.")
@pytest.mark.parametrize(("example", "calls"), [(0, 1), (1, 0)], ids=["ignores them", "grades them"])
def test_run_knows_whether_the_manuals_loop_called_a_model_that_always_answers_alike(repo, example, calls):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    repo.write("loop.py", re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[example])
    case = {"id": "a", "type": "faq", "question": "When?", "answer": "Now"}
    repo.write("app.py", f"CASES = [{case}]\ndef ask(question):\n    open('../called', 'w')\n    return 'Now'")
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\ngraders = ["prompts/rubric"]\ncommand = "python loop.py"')
    repo.write("prompts/rubric", "first")
    repo.run("run", "--repeat", "1")
    repo.commit()
    (repo.root.parent / "called").unlink()
    repo.write("prompts/rubric", "second")
    assert f"Spent {calls} call" in repo.run("run", "--against", "HEAD")
    assert (repo.root.parent / "called").exists() == bool(calls)
