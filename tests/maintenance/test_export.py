import csv
import io
import json
import random

import pytest
from support import CASES, CONFIG, evalstore

from evalstore.baseline.project import Project
from evalstore.maintenance import exporting
from evalstore.readers import ReadOptions, read

TEXTS = [
    "",
    "plain",
    "=1+1",
    "+1",
    "-2",
    "@a",
    "'q",
    "''",
    "\tx",
    "\rx",
    " =x ",
    'a,"b"\r\nc\n',
    "é日\u2028\x85",
    "\x1b[0m\0",
]
NAMES = ["a", "007", "1.0", "=x", "'y", "-z", "a,b", "a.b", "total", "null", "id", 'q"', "é\nb"]


def standing(repo):
    project = Project(repo.root)
    results = project.side(project.work, project.suite()).results
    found = {}
    for row in range(len(results.table)):
        trials = sorted(results.trials(row), key=lambda trial: trial.rerun)
        case = results.table[row]
        found[case] = results.histories[row], [t._replace(type=case.type, tags=case.tags) for t in trials]
    project.git.close()
    return found


def random_rows(rng, cases, reruns):
    for case in cases:
        for number in range(rng.randint(1, 3)):
            row = case | {"outcome": rng.choice(["pass", "fail", "error", "skip"]), "rerun": reruns and number == 2}
            row |= {field: rng.choice(TEXTS) for field in ("output", "reason")}
            row["scores"] = {name: rng.uniform(-9, 9) for name in rng.sample(NAMES, rng.randint(0, 2))}
            for field in rng.sample(["score", "latency", "tokens", "cost"], rng.randint(0, 4)):
                row[field] = rng.choice([0, 1, 1.234, 123.456, -1e-7, 1e22, rng.random()])
            yield row


@pytest.mark.parametrize("seed", range(10))
def test_recording_an_export_gives_the_same_results(repo, seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(exporting, "_BATCH", rng.choice([1, 7, 2048]))
    monkeypatch.setattr(exporting, "_MOST_COLUMNS", rng.choice([2, 200]))
    cases = [
        {"id": name, "variant": variant, "type": rng.choice(NAMES), "input": rng.choice(TEXTS)}
        | {"expected": rng.choice(TEXTS), "tags": {key: rng.choice(["", *NAMES]) for key in rng.sample("abc", 2)}}
        for variant in rng.choice([[""], ["=m"], ["m", "n"]])
        for name in rng.sample(NAMES, rng.randint(3, len(NAMES)))
    ]
    repo.record(list(random_rows(rng, cases[1:], True)))
    repo.record(list(random_rows(rng, cases[:2], False)), "--add")
    for options in rng.sample([["--rerun"], ["--add"], ["--subset", "some"]], rng.randint(0, 3)):
        repo.record(list(random_rows(rng, rng.sample(cases, 2), False)), *options)
    before = standing(repo)
    files = [repo.root.parent / f"out.{format}" for format in ("jsonl", "csv", "json")]
    for file in files:
        repo.run("export", "--output", file)
    for file in files:
        repo.write("prompts/system.txt", file.name)
        repo.run("record", file, "--at", "WORK")
        assert standing(repo) == before, file.name


def test_rows_and_guarded_cells(repo):
    repo.record([{"id": "=a", "passed": False, "output": "@SUM(1)", "score": -1, "tags": {"risk": "-", "smoke": ""}}])
    assert json.loads(repo.run("export")) == {
        "evalstore_export": 1,
        "id": "=a",
        "type": "untyped",
        "trial": 1,
        "rerun": False,
        "outcome": "fail",
        "passed": False,
        "score": -1,
        "tags": {"risk": "-", "smoke": ""},
        "input": "",
        "expected": "",
        "output": "@SUM(1)",
        "reason": "",
    }
    (row,) = csv.DictReader(io.StringIO(repo.run("export", "--format", "csv")))
    assert [row[name] for name in ("id", "output", "score", "tags.risk")] == ["'=a", "'@SUM(1)", "-1.0", "'-"]


def test_results_that_a_version_only_stands_on_are_not_exported_as_its_own(pushed):
    version = pushed.json("show")["suites"][0]["version"]
    pushed.write("prompts/system.txt", "second")
    assert f"count for it: {version[:8]}" in pushed.run("export", code=2)
    assert len(pushed.run("export", version[:8]).splitlines()) == len(CASES)


def test_a_failed_export_leaves_the_old_file(repo, tmp_path):
    repo.record([{"id": "a", "passed": True, "output": "text"}])
    repo.stored("*.text-1.msgpack")[0].write_bytes(b"damaged")
    (tmp_path / "out").mkdir()
    (old := tmp_path / "out" / "old.csv").write_text("old")
    assert "damaged" in repo.run("export", "-o", old, code=2)
    assert old.read_text() == "old" and list(old.parent.iterdir()) == [old]
    assert "Could not write" in repo.run("export", "-o", tmp_path / "no" / "x.csv", code=2)


def test_suites_and_subsets_are_named(repo):
    repo.write("evalstore.toml", f"[suites.a]\n{CONFIG}[suites.b]\n{CONFIG}")
    repo.record(CASES, "--suite", "b", "--subset", "smoke")
    assert "--suite" in repo.run("export", code=2)
    result = evalstore(repo.root, "export", "--suite", "b", "--format", "json")
    assert json.loads(result.stdout)["suite"] == "b" and "--subset" in result.stderr


@pytest.mark.parametrize("format", ["jsonl", "json", "csv"])
def test_an_export_keeps_the_directions_that_the_harness_gave(repo, tmp_path, format):
    grade = {"score": 0.5, "direction": "minimize"}
    repo.record([{"id": name, "passed": True, "frustration_score": grade} for name in "ab"])
    repo.run("export", "--format", format, "-o", tmp_path / "exported")
    reading = read(str(tmp_path / "exported"), ReadOptions())
    assert [trial.scores for trial in reading.trials] == [{"frustration_score": 0.5}] * 2
    assert reading.better == {"frustration_score": "lower"} and not reading.notes
