"""The Python API, in real repositories."""

import asyncio
import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pandas
import pytest
from support import CASES, CONFIG, rows

import evalstore
from evalstore import EvalstoreError, Recorder

SECRET = "sk-proj-abcdefghij0123456789"
UNSHAPED = 'grüne "Wiese" 4711'


@pytest.fixture(autouse=True)
def inside(repo, monkeypatch):
    monkeypatch.chdir(repo.root)


def outcomes():
    found = {}
    for row in evalstore.load().rows:
        found.setdefault(row["id"], []).append(row["outcome"])
    return found


def python(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)


def test_importing_the_package_imports_nothing_else_and_no_submodule_hides_a_name():
    done = python("import sys; before = set(sys.modules); import evalstore; print(*set(sys.modules) - before)")
    assert done.stdout.split() == ["evalstore"]
    assert not {module.name for module in pkgutil.iter_modules(evalstore.__path__)} & set(evalstore.__all__)
    assert [getattr(evalstore, name).__name__ for name in evalstore.__all__] == evalstore.__all__


def test_record_load_compare_and_check(pushed):
    pushed.write("prompts/system.txt", "second")
    with Recorder(label="v2") as run:
        for row in rows(CASES | {"refund-1": "0"}):
            run.add(**row, output={"said": "no"}, scores={"tone": 0.5}, tags={"language": "es"})
    results = evalstore.load("v2")
    assert (results.version, results.full, results.summary.rate) == (run.version, True, 0.5)
    frame = pandas.DataFrame(results.rows)
    assert frame.groupby("type")["passed"].sum().to_dict() == {"refund": 1, "visa": 2}
    assert frame.loc[0, ["tags.language", "scores.tone", "output"]].tolist() == ["es", 0.5, '{"said": "no"}']
    diff = evalstore.diff()
    assert diff.blocked and [(each["id"], each["change"]) for each in diff.changes] == [("refund-1", "newly_failing")]
    assert diff.suites == pushed.json("diff")["suites"] and "1 critical case newly fails" in str(diff)
    with pytest.raises(TypeError):
        bool(diff)
    assert not evalstore.check().blocked
    pushed.commit()
    assert evalstore.check().suites == pushed.json("check")["suites"] and evalstore.check().blocked
    pushed.write("prompts/system.txt", "third")
    with pytest.raises(EvalstoreError, match="no results of its own"):
        evalstore.load()


def test_no_git_process_outlives_a_call(pushed, monkeypatch):
    started, start = [], subprocess.Popen.__init__

    def spy(self, *arguments, **options):
        started.append(self)
        start(self, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", spy)
    with Recorder() as run:
        run.add("a", True)
    kept = run, evalstore.load("HEAD"), evalstore.diff(), evalstore.check()
    with pytest.raises(EvalstoreError) as raised:
        evalstore.load("absent")
    assert kept and raised and started and None not in [process.poll() for process in started]


def test_threads_and_tasks_lose_nothing():
    async def tasks(run):
        await asyncio.gather(*(asyncio.to_thread(run.add, n, False) for n in range(200)))

    with Recorder() as run, ThreadPoolExecutor(8) as pool:
        added = pool.map(lambda n: run.add(n, True, output="x" * 10_000), range(200))
        asyncio.run(tasks(run))
        list(added)
    assert {case: sorted(each) for case, each in outcomes().items()} == {str(n): ["fail", "pass"] for n in range(200)}
    with pytest.raises(EvalstoreError, match="after the run had finished"):
        run.add(1, True)


def test_verdicts_are_never_guessed(repo):
    with Recorder() as run:
        run.add("error", False, error=TimeoutError())
        run.add("skip", skipped=True)
        run.add("numpy", pandas.Series([1]).iloc[0] == 1, score=0)
        run.add("zero", score=0)
        for bad in ({}, {"passed": "maybe"}, {"passed": 0.7}, {"score": float("nan")}):
            with pytest.raises(EvalstoreError, match="'bad'"):
                run.add("bad", **bad)
    assert outcomes() == {"error": ["error"], "skip": ["skip"], "numpy": ["pass"], "zero": ["fail"]}
    with Recorder() as run:
        run.add("zero", score=0)
        run.add("graded", score=0.7)
        run.add("named", scores={"tone": 4})
    assert outcomes() == {"zero": ["scored"], "graded": ["scored"], "named": ["scored"]}
    repo.write("evalstore.toml", CONFIG + "pass_at = 0.5")
    with Recorder() as run:
        run.add("graded", score=0.7)
    assert outcomes() == {"graded": ["pass"]} and run.receipt.run.header.pass_at == 0.5
    with pytest.raises(EvalstoreError, match="No trial"), Recorder():
        pass


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ValueError])
def test_an_interrupted_loop_adds_to_fuller_results(repo, stop):
    repo.record({"a-1": "111", "a-2": "111"})
    with pytest.raises(stop, match="partial run"), Recorder() as run:
        run.add("a-1", False, type="a")
        raise stop
    assert outcomes() == {"a-1": ["pass"] * 3 + ["fail"], "a-2": ["pass"] * 3}


def test_a_loop_that_breaks_off_removes_no_case_and_can_resume(pushed):
    pushed.write("prompts/system.txt", "second")
    with Recorder() as run:
        run.add(**run.select(rows(CASES))[0])
    assert {each["change"] for each in evalstore.diff().changes} == {"not_run"} and evalstore.diff().blocked
    with Recorder(resume=True) as run:
        for row in run.select(rows(CASES)):
            run.add(**row)
    results = evalstore.load()
    assert (results.full, results.summary.trials, evalstore.diff().verdict) == (True, 6, "pass")


def test_a_killed_loop_is_recovered_for_its_own_version_only(repo):
    source = "import evalstore, os\nrun = evalstore.Recorder()\nrun.add('a', True)\nos._exit(9)"
    assert python(source).returncode == 9
    assert repo.git("status", "--porcelain", "--ignored").split() == ["??", "evalstore.toml", "??", "prompts/"]
    [journal] = (repo.root / ".git/evalstore").rglob("*.jsonl")
    journal.write_text(journal.read_text() + '{"id": "torn", "pas')
    repo.write("prompts/system.txt", "second")
    with pytest.warns(UserWarning, match="killed run of another version"):
        assert evalstore.recover() == 0
    repo.write("prompts/system.txt", "first")
    with Recorder(resume=True) as run:
        assert outcomes() == {"a": ["pass"]} and not evalstore.load().full
        assert run.select("ab") == ["b"]
        run.add("b", False)
        assert evalstore.recover() == 0, "a running loop's journal is left alone"
    assert outcomes() == {"a": ["pass"], "b": ["fail"]} and not any(journal.parent.iterdir())


@pytest.mark.parametrize("secret", [SECRET, UNSHAPED])
def test_no_secret_is_stored_by_a_process_that_lacks_the_writer_s_variables(secret):
    call = {"function": {"name": "log_in", "arguments": json.dumps({"with": secret})}}
    row = {"input": {"q": secret}, "error": secret, "model": secret, "tool_calls": [call], "contexts": [secret]}
    row |= {"messages": [{"role": "assistant", "tool_calls": [call]}], "checks": {"safe": {"reason": secret}}}
    source = f"import evalstore, os\nos.environ['ACME_KEY'] = {UNSHAPED!r}\nrun = evalstore.Recorder()\n"
    source += f"for field, value in {row!a}.items(): run.add(field, False, **{{field: value}})\nos._exit(9)"
    assert python(source).returncode == 9 and evalstore.recover() == 1
    stored = evalstore.load().rows
    assert len(stored) == len(row) and all("[masked]" in str(each) and secret[-4:] not in str(each) for each in stored)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_workers_add_to_the_run():
    source = """
import evalstore, multiprocessing
def work(case): run.add(case, True, output="x" * 50_000)
with evalstore.Recorder() as run, multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, run.select(range(40)))
"""
    assert python(source).stderr == ""
    assert outcomes() == {str(n): ["pass"] for n in range(40)} and evalstore.load().full


class Model:
    """Stands for a pydantic model, as the SDKs and LangChain have them."""

    def __init__(self, **fields):
        self.fields = fields

    def model_dump(self):
        return self.fields


@dataclass
class Turn:
    role: str
    content: object


class Check(NamedTuple):
    name: str
    passed: bool


def test_an_agent_s_objects_are_taken_as_they_were_at_the_call():
    call = Model(id="c1", type="function", function={"name": "search", "arguments": '{"q": "visa"}'})
    result = SimpleNamespace(type="tool_result", tool_use_id="c1", content="none")
    messages = [
        {"role": "user", "content": "Hi"},
        Model(role="assistant", tool_calls=[call]),
        Turn("user", (result,)),
        Model(type="ai", content="No."),
    ]
    with Recorder() as run:
        run.add(
            "a",
            input=Turn("user", "Hi"),
            messages=messages,
            tool_calls=iter([call]),
            checks=[Check("polite", True), Check("right", False)],
            contexts=("doc-1", Model(page_content="Visas")),
            model="m-1",
        )
        messages[0]["content"] = "changed"
        run.add("b", messages=messages[:1], tool_calls=[], checks={"polite": True})
    first, second = evalstore.load().rows
    assert (first["outcome"], first["model"], first["input"]) == ("fail", "m-1", "Turn(role='user', content='Hi')")
    said = [(each["role"], each["content"]) for each in first["messages"]]
    assert said == [("user", "Hi"), ("assistant", None), ("tool", "none"), ("assistant", "No.")]
    assert first["tool_calls"] == [{"name": "search", "arguments": {"q": "visa"}, "id": "c1"}]
    assert first["checks"] == [{"name": "polite", "passed": True}, {"name": "right", "passed": False}]
    assert first["contexts"] == ["doc-1", {"page_content": "Visas"}]
    assert (second["outcome"], second["tool_calls"], second["contexts"]) == ("pass", [], None)


@pytest.mark.parametrize("output", ["", "out.jsonl"])
@pytest.mark.parametrize("verdict", [{}, {"passed": True}, {"passed": "no"}, {"score": 0.5}, {"error": "Down"}])
def test_the_same_rows_are_stored_as_by_record(repo, tmp_path, monkeypatch, verdict, output):
    call = {"id": "c1", "function": {"name": "pay", "arguments": '{"pin": 1234}'}}
    talk = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "ann@example.com", "error": True}]
    given = [
        {"id": 1, "checks": {"tone": True, "facts": False}, "messages": talk, "latency": "200 ms", "model": "m"},
        {"input": {"q": "é"}, "checks": {"tone": True, "facts": True}, "tool_calls": [], "tags": ["smoke", "a=b"]},
    ]
    given = [row | verdict for row in given]
    repo.write("evalstore.toml", CONFIG + "commit_records = true\n")
    repo.record(given)
    recorded = evalstore.load().rows
    repo.write("prompts/system.txt", "second")
    monkeypatch.setenv("EVALSTORE_OUTPUT", output and str(tmp_path / output))
    with Recorder() as run:
        for row in given:
            run.add(**row)
    if output:
        repo.run("record", tmp_path / output, "--at", "WORK")
    assert evalstore.load().rows == recorded


@pytest.mark.parametrize("before", [1, 5000])
def test_each_trial_goes_by_its_own_verdict_or_else_its_checks(before):
    with Recorder() as run:
        for _ in range(before):
            run.add("checked", checks={"tone": True})
        run.add("stated", False, checks={"tone": True})
    assert outcomes() == {"checked": ["pass"] * before, "stated": ["fail"]}


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"scores": {"judge": "fail"}}, ""),
        ({"scores": {"passed": False, "f1": 0.3}}, ""),
        ({"scores": {"facts": {"score": 0.2, "passed": False, "reason": "made up"}}}, "made up"),
        ({"passed": {"passed": False, "reason": "made up"}, "tokens": {"total_tokens": 3}}, "made up"),
    ],
)
def test_a_judges_verdict_and_reason_are_kept_wherever_they_are(given, reason):
    with Recorder() as run:
        run.add("a", **given)
    assert [(row["outcome"], row["reason"]) for row in evalstore.load().rows] == [("fail", reason)]


def test_a_variable_that_only_the_command_has_is_masked_in_names_too(repo, monkeypatch):
    output = repo.root / ".git" / "results.json"
    with monkeypatch.context() as command:
        command.setenv("EVALSTORE_OUTPUT", str(output))
        command.setenv("SHOP_TOKEN", "tangerine-dream")
        with Recorder() as run:
            run.add("a tangerine-dream", True, tags={"url": "/tangerine-dream/"}, scores={"tangerine-dream": 1})
    repo.run("record", output)
    assert b"tangerine" not in repo.stored_bytes() and b"[masked]" in repo.stored_bytes()


def test_a_second_model_is_refused_at_the_call_unless_repeats_were_asked_for():
    with Recorder() as run:
        run.add("a", True, model="big")
        with pytest.raises(EvalstoreError, match="answered by 'big' before"):
            run.add("a", False, model="mini")
        run.select(["a"], repeat=2)
        run.add("a", False, model="mini", messages={"choices": [{"message": {"role": "assistant"}}], "n_score": 1})
    assert outcomes() == {"a": ["pass", "fail"]} and set(evalstore.load().metrics) == {"tool_calls", "turns"}


def test_a_bad_call_is_refused_also_after_good_ones():
    cycle = []
    cycle.append(cycle)
    with Recorder() as run:
        run.add("good", checks={"tone": True}, latency=1)
        for bad, message in [
            ({"checks": {"tone": 0.5}, "latency": 1}, "no verdict"),
            ({"checks": {"hallucinated": False}, "latency": 1}, "nothing says"),
            ({"checks": {"tone": True}, "latency": "slow"}, "'slow' under 'latency' is not a number"),
            ({"checks": []}, "no verdict"),
            ({"passed": True, "tool_calls": 2}, "2 under 'tool_calls' is not a list"),
            ({"passed": True, "messages": cycle}, "nested too deeply"),
        ]:
            with pytest.raises(EvalstoreError, match=rf"add\('bad'\).*{message}"):
                run.add("bad", **bad)
        with pytest.raises(EvalstoreError, match="no id"):
            run.add(" ", checks={"tone": True}, latency=1)
    assert outcomes() == {"good": ["pass"]}


def test_results_whose_files_changed_are_refused_and_kept(repo):
    with pytest.raises(EvalstoreError, match="A watched file changed") as raised, Recorder() as run:
        run.add("a", True)
        repo.write("prompts/system.txt", "second")
    repo.write("prompts/system.txt", "first")
    assert evalstore.recover() == 0 and not repo.stored()
    repo.run(*shlex.split(raised.value.remedy.partition("store them: evalstore")[2]))
    assert outcomes() == {"a": ["pass"]}


def test_under_run_it_follows_the_case_list_and_writes_plain_rows(repo, tmp_path, monkeypatch):
    output = tmp_path / "out.jsonl"
    monkeypatch.setenv("EVALSTORE_OUTPUT", str(output))
    monkeypatch.setenv("EVALSTORE_CASES", str(tmp_path / "cases.json"))
    with pytest.raises(EvalstoreError, match="EVALSTORE_CASES"):
        Recorder()
    (tmp_path / "cases.json").write_text('["7", "c", "7"]')
    with Recorder() as run:
        for case in run.select([{"id": 7}, {"id": "b"}, {"id": "c"}], repeat=5):
            run.add(case["id"], True, output=SECRET)
            assert (tmp_path / "out.jsonl.partial").exists()
    written = list(map(json.loads, output.read_text().splitlines()))
    assert written == [
        {"id": case, "passed": True, "output": "sk-[masked]", "evalstore_recorder": True} for case in "77c"
    ]
    assert not repo.stored() and not (tmp_path / "out.jsonl.partial").exists()


def test_an_output_outside_the_git_directory_has_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALSTORE_OUTPUT", str(tmp_path / "out.jsonl"))
    texts = dict.fromkeys(["type", "variant", "input", "error", "model", "messages", "tool_calls", "contexts"], SECRET)
    with Recorder() as run:
        for case in run.select([SECRET]):
            run.add(case, **texts, tags={"a": SECRET}, checks=[{"name": "safe", "reason": SECRET}])
    written = (tmp_path / "out.jsonl").read_text()
    assert written.count("sk-[masked]") == len(texts) + 3 and SECRET not in written
    assert not (tmp_path / "out.jsonl.partial").exists()


def test_an_unfinished_output_is_read_as_partial(repo, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("EVALSTORE_OUTPUT", str(tmp_path / "out.jsonl"))
        with pytest.raises(KeyboardInterrupt), Recorder() as run:
            run.add("a", True)
            raise KeyboardInterrupt
    repo.run("record", tmp_path / "out.jsonl")
    assert not evalstore.load().full


def test_the_case_list_names_cases_as_they_are_stored(repo, tmp_path, monkeypatch):
    cases = [{"input": f"use {SECRET}"}, {"id": SECRET}, {"id": "plain"}]
    with Recorder() as run:
        for case in cases:
            run.add(**case, passed=True)
    (tmp_path / "cases.json").write_text(json.dumps(sorted(outcomes().keys() - {"plain"})))
    monkeypatch.setenv("EVALSTORE_CASES", str(tmp_path / "cases.json"))
    with Recorder() as run:
        for case in run.select(cases):
            run.add(**case, passed=False)
    assert sorted(outcomes().values()) == [["fail"], ["fail"], ["pass"]] and SECRET not in str(evalstore.load().rows)


def test_the_manual_s_examples_run(pushed):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    loop, _, reading, tests = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    case = {"id": "refund-1", "type": "refund", "question": "When?", "answer": "30 days"}
    pushed.write("app.py", f"CASES = [{case}]\ndef ask(question): return 'Never.'")
    pushed.write("prompts/system.txt", "second")
    done = python(loop + reading)
    assert "1 critical case newly fails" in done.stdout and done.returncode == 1 and not done.stderr
    pushed.write("test_evals.py", tests)
    subprocess.run([sys.executable, "-m", "pytest", "--evalstore"], capture_output=True)
    assert [row["tags.language"] for row in evalstore.load().rows] == ["en"]
