"""The pytest plugin, through real pytest processes in real repositories."""

import json
import os
import subprocess
import sys

import pytest

import evalstore
from evalstore.baseline.project import Project

HEAD = "import os, pytest\n"
EVALS = """
CASES = [{"id": "r1", "type": "refund", "ok": True}, {"id": "r2", "type": "refund", "ok": False}]

@pytest.mark.evalstore(id="{case[id]}", type="{case[type]}", language="es", tags=["smoke"])
@pytest.mark.parametrize("case", CASES)
def test_answer(case, eval_case):
    eval_case.log(input={"q": case["id"]}, output="key sk-proj-abcdefghij0123456789", scores={"tone": 0.5})
    eval_case.log(score=0.25, scores={"facts": 1})
    assert case["ok"], "wrong answer"

@pytest.mark.evalstore("visa", id="v1")
def test_visa():
    pass

def test_unit():
    pass
"""


def run(repo, *arguments, code=1, folder="", **env):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    done = subprocess.run(command, cwd=repo.root / folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def results(repo):
    project = Project(repo.root)
    return project.side(project.work, project.suite()).results


def outcomes(repo):
    found = results(repo)
    return {case: "+".join(filter(None, each)) for case, each in zip(found.table.ids, found.histories, strict=True)}


@pytest.fixture
def evals(repo):
    repo.write("evals/test_a.py", HEAD + EVALS)
    return repo


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_records_marked_tests_with_their_details(evals, workers):
    output = run(evals, "--evalstore", *workers)
    assert "Recorded and staged the results" in output and "1 test without the evalstore marker" in output
    assert outcomes(evals) == {"r1": "1", "r2": "0", "v1": "1"}
    found = results(evals)
    [trial] = found.trials(1)
    assert found.whole and (trial.type, trial.input, trial.output) == ("refund", '{"q": "r2"}', "key [masked]")
    assert dict(trial.tags) == {"file": "evals/test_a.py", "language": "es", "smoke": ""}
    assert (trial.score, trial.scores) == (0.25, {"tone": 0.5, "facts": 1}) and "wrong answer" in trial.reason


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_an_agent_s_fields_are_taken_at_the_call_and_no_report_keeps_them(repo, workers):
    source = """
from types import SimpleNamespace
def test_agent(eval_case):
    messages = [{"role": "user", "content": "Hi"}, SimpleNamespace(role="assistant", content="Hello")]
    eval_case.log(messages=messages, tool_calls=[], contexts=iter(["doc-1"]), model="m-1")
    eval_case.log(checks={"polite": False})
    messages.clear()
"""
    conftest = """
def pytest_sessionfinish(session):
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    with open("kept", "a") as file:
        print([vars(each) for reports in stats.values() for each in reports], file=file)
"""
    repo.write("test_a.py", source)
    repo.write("conftest.py", conftest)
    run(repo, "--evalstore", *workers, code=0)
    kept = (repo.root / "kept").read_text()
    assert "test_agent" in kept and "Hello" not in kept
    [row] = evalstore.load(root=repo.root).rows
    assert [each["content"] for each in row["messages"]] == ["Hi", "Hello"]
    assert (row["outcome"], row["tool_calls"], row["contexts"], row["model"]) == ("pass", [], ["doc-1"], "m-1")
    assert row["checks"] == [{"name": "polite", "passed": False}]


def test_without_the_flag_nothing_is_recorded_or_imported(repo):
    check = "import sys\ndef test_it():\n    assert {m for m in sys.modules if m.startswith('evalstore')} == "
    repo.write("test_it.py", check + "{'evalstore', 'evalstore.pytest_plugin'}")
    run(repo, code=0)
    assert not repo.stored()


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_every_kind_of_outcome(repo, workers):
    source = """
import unittest
@pytest.fixture
def down(): assert False
@pytest.fixture
def leaky():
    yield
    raise OSError("leak")
def test_setup(down): pass
def test_teardown(leaky): pass
def test_timeout(): raise TimeoutError("slow")
def test_skip(): pytest.skip("later")
def test_fail(): pytest.fail("no")
@pytest.mark.xfail
def test_known(): assert False
@pytest.mark.xfail(strict=True)
def test_fixed(): pass
TRIES = []
@pytest.mark.flaky(reruns=3)
def test_retried():
    TRIES.append(1)
    assert len(TRIES) == 3
class TestOld(unittest.TestCase):
    def test_unittest(self): self.assertEqual(1, 2)
    def test_subtests(self):
        for n in (0, 1):
            with self.subTest(n=n): self.assertTrue(n)
"""
    repo.write("evals/test_a.py", HEAD + source)
    run(repo, "--evalstore", *workers, folder="evals")
    assert {case.removeprefix("evals/test_a.py::"): marks for case, marks in outcomes(repo).items()} == {
        "test_setup": "e",
        "test_teardown": "e",
        "test_timeout": "e",
        "test_skip": "s",
        "test_fail": "0",
        "test_known": "0",
        "test_fixed": "1",
        "test_retried": "0+01",
        "TestOld::test_unittest": "0",
        "TestOld::test_subtests": "0",
    }
    assert results(repo).whole


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_the_case_list_selects_and_repeats_with_fresh_fixtures(repo, tmp_path, workers):
    source = """
@pytest.fixture(scope="module")
def shared(): return []
@pytest.fixture
def fresh(): return []
@pytest.mark.evalstore(id="{name}")
@pytest.mark.parametrize("name", "abc")
@pytest.mark.parametrize("repeat", range(2))
def test_it(name, repeat, fresh, shared):
    fresh.append(name)
    shared.append(name)
    assert fresh == [name] and shared.count(name) == 1
"""
    repo.write("test_a.py", HEAD + source)
    (tmp_path / "cases").write_text('["a", "c", "a", "a"]')
    out = tmp_path / "out.jsonl"
    run(repo, "--evalstore", *workers, code=0, EVALSTORE_CASES=str(tmp_path / "cases"), EVALSTORE_OUTPUT=str(out))
    rows = list(map(json.loads, out.read_text().splitlines()))
    assert sorted((row["id"], row["passed"]) for row in rows) == [("a", True)] * 3 + [("c", True)]
    assert all(row["input"] == row["id"] for row in rows)
    assert not repo.stored() and not (tmp_path / "out.jsonl.partial").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "subset"),
    [
        (("-k", "visa"), 0, True),
        (("-k", "visa", "-n", "1"), 0, True),
        (("-m", "evalstore"), 1, False),
        (("evals/test_a.py::test_visa",), 0, True),
        (("evals/test_a.py",), 1, True),
        (("evals",), 1, False),
        (("--lf",), 1, True),
    ],
)
def test_a_narrowed_run_is_a_subset(evals, arguments, code, subset):
    evals.write("evals/test_b.py", HEAD + "@pytest.mark.evalstore(id='b')\ndef test_b(): pass")
    evals.record([{"id": "b", "passed": True, "tags": {"file": "evals/test_b.py"}}])
    evals.commit()
    evals.write("prompts/system.txt", "second")
    run(evals, "--evalstore", *arguments, code=code)
    assert (results(evals).whole, results(evals).partial) == (not subset, False)


@pytest.mark.parametrize(
    ("extra", "arguments", "code", "kept"),
    [
        ("", ("-x",), 1, 2),
        ("@pytest.mark.evalstore\ndef test_stop(): raise KeyboardInterrupt", (), 2, 3),
        ("@pytest.mark.evalstore\ndef test_crash(): os._exit(3)", ("-n", "1"), 1, 3),
        ("import absent", ("--continue-on-collection-errors",), 1, 3),
    ],
)
def test_a_stopped_run_is_partial(evals, extra, arguments, code, kept):
    evals.write("evals/test_z.py", HEAD + extra)
    assert "a partial run" in run(evals, "--evalstore", *arguments, code=code)
    assert results(evals).partial and len(outcomes(evals)) == kept


def test_positions_never_name_a_case(repo):
    source = """
@pytest.mark.parametrize("case", [{"q": q} for q in %r])
def test_unnamed(case): assert case["q"] != "b"
@pytest.mark.parametrize("row", [{"q": q} for q in %r], ids=lambda row: "same")
def test_same_name(row): assert row["q"] != "b"
@pytest.mark.parametrize("name", ["q0", "q1"])
def test_named(name): pass
class Case:
    def __init__(self, id): self.id = id
@pytest.mark.parametrize("case", [Case("es-q0"), Case("es-q1")], ids=lambda case: case.id)
def test_objects(case): pass
"""
    repo.write("test_a.py", HEAD + source % ("ab", "ab"))
    run(repo, "--evalstore")
    before = outcomes(repo)
    repo.write("test_a.py", HEAD + source % ("cba", "bca"))
    run(repo, "--evalstore")
    assert len(before) == 8 and before.items() < outcomes(repo).items()
    assert {"test_a.py::test_named[q0]", "test_a.py::test_objects[es-q1]"} < before.keys()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@pytest.mark.parametrize('case', [object()])\ndef test_it(case): pass", "named by its position"),
        ("pytestmark = pytest.mark.evalstore(id='x')\ndef test_a(): pass\ndef test_b(): pass", "names two tests"),
        ("def test_it(): open('prompts/system.txt', 'w').close()", "A watched file changed"),
    ],
)
def test_refusals_fail_the_run_and_store_nothing(repo, source, message):
    repo.write("test_a.py", HEAD + source)
    assert message in run(repo, "--evalstore", code=4)
    assert not repo.stored()
