import csv
import io
import json
import random
import subprocess
import sys

import pytest

from evalstore.model.trial import AGENT_FIELDS, OUTCOME_NAMES, Trial
from evalstore.readers import ReadOptions, case_id, read, read_rows, table_files

CLEAN = [Trial("007", "1", "a", score=0.5, latency=1.5), Trial("7", "0", "b", score=0.25, latency=2)]


def unnumbered(reading):
    return [trial._replace(row=0) for trial in reading.trials]


@pytest.mark.parametrize(
    "content",
    [
        "id,type,passed,score,latency\n007,a,true,0.5,1.5\n7,b,false,0.25,2",
        "\ufeffCase ID ;Category;Correct?;SCORE;Latency (ms)\r\n007;a;WAHR;0,5;1500\r\n7;b;FALSCH;0,25;2000\r\n",
        "Results, March\r\rid\ttype\tstatus\tscore\tlatency\r"
        "007\ta\tPASS\t50%\t1.5s\r\t\t\t\t\r7\tb\tFAIL\t25%\t2000 ms",
        "sep=;\nid;type;result;score;latency;\n007;a;yes;.5;1.5;\n7;b;no;.25;2\n",
        'id, type, passed, score, latency\n007, "a", 1, 0.5, 1.5\nid, type, passed, score, latency\n7 , b, 0, .25, 2',
        '{"id":"007","type":"a","pass":1,"score":"0.5","latency":1.5,"cost":NaN}\r\r'
        '{"ID":7,"type":"b","pass":"no","score":0.25,"latency":2,"error":null}',
        '{"name": "run", "passed": 1, "items": ['
        '{"id": "007", "metadata": {"type": "a"}, "passed": true, "score": 0.5,'
        '"durationMs": 1500},\n'
        '{"id": 7.0, "metadata": {"type": "b"}, "passed": false, "score": 0.25, "durationMs": 2e3}]}',
    ],
)
def test_spellings(content, load):
    assert unnumbered(load(content)) == CLEAN


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ({"passed": False, "error": "timeout"}, "e"),
        ({"passed": False, "error": False}, "0"),
        ({"passed": True, "error": "None"}, "1"),
        ({"passed": False, "status": "error"}, "e"),
        ({"passed": False, "status": "ok"}, "0"),
        ({"score": 0, "status": "success"}, "0"),
        ({"success": True, "correct": False}, "0"),
        ({"passed": None, "skipped": True}, "s"),
        ({"outcome": "skip"}, "s"),
        ({"score": 1}, "1"),
    ],
)
def test_outcomes(row, outcome, load):
    assert load([{"id": "a"} | row]).trials[0].outcome == outcome


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,passed\n", "has no cases"),
        ("[]", "has no cases"),
        ("id,passed\na,true\nb,maybe\n", "row 3: 'maybe' under 'passed' is not a verdict"),
        ("id,passed\na,\nb,\n", "no verdict"),
        ("id,type,passed\na,x,true\nRun on the staging model,,\n", "row 3: no verdict"),
        ("id,status\na,ok\n", "'ok' under 'status' is not taken for one"),
        ("id,expected,result\na,no,yes\n", "no verdict"),
        ("id,passed,outcome\na,true,fail\n", "disagree"),
        ("id,passed,Passed\na,true,false\n", "two columns"),
        ("passed,output\ntrue,x\n", "no id"),
        ('id,passed,score\na,1,"1,234"\n', "ambiguous"),
        ("id,passed,score\na,1,0,5\n", "row 2: 4 cells"),
        ("id,score\na,1\nb,1\nTotal,2\n", "row 4: this looks like a row of totals"),
        ('id,passed,output\na,1,"open\nb,0,x\n', "unclosed quote"),
        ("id,model,passed\na,x,1\na,y,0\n", "variant=model"),
        ('{"id": "a", "passed": true}\n{"id": "b", "pas', "line 2: not valid JSON"),
        ('{"id": "a", "passed": true}\n[1]\n', "line 2: not an object"),
        ('Loading model\n{"id": "a", "passed": true}\n', "text above its JSON"),
        ("id,passed\nniño,1\n".encode("cp1252"), "not UTF-8"),
        ("id,passed\na,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_refusals(content, message, refusal):
    assert message in refusal(content)


def test_a_verdict_wins_over_pass_at(load):
    reading = load("id,passed,score\na,false,0.9\n", pass_at=0.5)
    assert (reading.trials[0].outcome, reading.pass_at) == ("0", None)
    reading = load("id,score\na,0.5\nb,0.49\n", pass_at=0.5)
    assert ([trial.outcome for trial in reading.trials], reading.pass_at) == (["1", "0"], 0.5)


def test_graded_scores_get_no_invented_threshold(load):
    assert [trial.outcome for trial in load("id,score\na,1\nb,0.7\n").trials] == ["n", "n"]
    assert [trial.outcome for trial in load("id,passed,score\na,,1\nb,true,5\n").trials] == ["n", "1"]


def test_a_late_error_status_is_not_missed(load):
    rows = [{"id": n, "passed": True, "status": "ok"} for n in range(20_000)]
    assert load([*rows, {"id": "z", "passed": False, "status": "error"}]).trials[-1].outcome == "e"


def test_other_columns(load):
    reading = load("question,passed,Relevance,seed,language,notes,prompt_tokens,completion_tokens\nq,1,4,42,es,x,3,4\n")
    expected = Trial(case_id("q"), "1", tags=(("language", "es"),), input="q", scores={"relevance": 4}, tokens=7)
    assert unnumbered(reading) == [expected]
    assert "'seed', 'notes'" in reading.notes[0]


@pytest.mark.parametrize("tags", [{"risk": "high", "smoke": ""}, ["smoke", "risk=high"], "risk=high; smoke"])
def test_tags(tags, load):
    assert load([{"id": "a", "passed": 1, "tags": tags}]).trials[0].tags == (("risk", "high"), ("smoke", ""))


def test_map(load, refusal):
    rows = [{"id": 9, "key": "a", "judge": {"grades": [{"ok": True}]}, "meta": {"region": "eu"}}]
    mapping = {"id": "key", "passed": "judge.grades.0.ok", "tags.where": "meta.region"}
    assert unnumbered(load(rows, map=mapping)) == [Trial("a", "1", tags=(("region", "eu"), ("where", "eu")))]
    assert "Did you mean 'meta.region'" in refusal(rows, map=mapping | {"type": "region"})
    assert "Did you mean 'passed'" in refusal(rows, map={"pased": "x"})


def random_trial(rng, number):
    def text():
        return "".join(
            rng.choices(["=", "'", "-", "@", "\t", "\r", "\n", " ", '"', ",", "é", "nan", "{"], k=rng.randrange(5))
        )

    return Trial(
        *(f"{rng.choice('=-0x')}{number}", rng.choice("10es"), rng.choice(["", "-t"]), rng.choice(["", "v"])),
        rng.choice([(), (("Risk Level", "=a,b"),)]),
        *(text(), text(), text(), text(), rng.choice([None, -0.5, 1.234])),
        rng.choice([None, {"Answer.Relevancy": -1e-9}]),
        *(rng.choice([None, 1.125]), rng.choice([None, 1234]), rng.choice([None, 1e-07])),
        *(rng.choice([None, 0, 3]), rng.random() < 0.5),
    )


@pytest.mark.parametrize("seed", range(10))
def test_exports_round_trip(seed, load):
    rng = random.Random(seed)
    trials = [random_trial(rng, number) for number in range(30)]
    rows = []
    for trial in trials:
        row = trial._asdict() | {"tags": dict(trial.tags), "passed": {"1": True, "0": False}.get(trial.outcome)}
        for field in ("row", "outcome", "counts", *AGENT_FIELDS):
            del row[field]
        flags = {"error": trial.outcome == "e", "skipped": trial.outcome == "s"}
        rows.append(row | (flags if seed % 2 else {"outcome": OUTCOME_NAMES[trial.outcome]}))
    assert unnumbered(load(rows)) == trials
    assert unnumbered(read_rows(rows, "rows", ReadOptions())) == trials

    for row in rows:
        row["tags.Risk Level"] = row.pop("tags").get("Risk Level")
        row["scores.Answer.Relevancy"] = (row.pop("scores") or {}).get("Answer.Relevancy")
        row["evalstore_export"] = 1
    saved = io.StringIO()
    writer = csv.writer(saved)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(map(exported_cell, row.values()))
    assert unnumbered(load(saved.getvalue())) == trials


def exported_cell(value):
    text = "" if value is None else str(value)
    return f"'{text}" if text.startswith(tuple("=+-@\t\r'")) else text


def test_other_files_keep_their_apostrophes(load):
    assert load("id,passed,output\na,1,'=1\n").trials[0].output == "'=1"


def test_half_an_emoji_can_be_stored(load):
    row = {"id": "a", "passed": True, "output": "x\ud83d"}
    assert load([row]).trials[0].output == "x?"
    assert unnumbered(read_rows([row], "rows", ReadOptions()))[0].output == "x?"


def test_rows_from_pandas():
    import pandas

    frame = pandas.DataFrame({"id": [7, 8], "passed": pandas.array([True, None]), "error": [None, "boom"]})
    rows = [dict(row) for _, row in frame.iterrows()]
    assert unnumbered(read_rows(rows, "rows", ReadOptions())) == [Trial("7", "1"), Trial("8", "e", reason="boom")]


@pytest.mark.parametrize("header", ["id,passed,output\n", ""])
def test_large_files_stream_and_report_progress(header, tmp_path):
    line = f"a,1,{'x' * 300}" if header else json.dumps({"id": "a", "passed": 1, "output": "x" * 300})
    path = tmp_path / "results"
    path.write_text(header + f"{line}\n" * 10_000)
    steps = []
    trials = iter(read(str(path), ReadOptions(progress=steps.append)).trials)
    next(trials)
    assert 0 < sum(steps) < path.stat().st_size / 4
    assert sum(1 for _ in trials) == 9_999
    assert sum(steps) == path.stat().st_size


@pytest.mark.parametrize(
    ("direction", "better"),
    [
        ("maximize", {"route": "higher"}),
        ("minimize", {"route": "lower"}),
        (["north", "east"], {}),
        ({}, {}),
        ([{}], {}),
    ],
)
def test_a_nested_direction_may_hold_anything(load, direction, better):
    reading = load([{"id": name, "passed": True, "route": {"score": 0.5, "direction": direction}} for name in "ab"])
    assert [trial.outcome for trial in reading.trials] == ["1", "1"]
    assert reading.better == better


def test_standard_input(harness_files):
    code = "from evalstore.readers import *; print(len(list(read('-', ReadOptions()).trials)))"
    log = (harness_files / "inspect" / "before.eval").read_bytes()
    assert subprocess.run([sys.executable, "-c", code], input=log, capture_output=True).stdout.strip() == b"16"


def test_tables_stand_alone(tmp_path):
    (tmp_path / "counts").write_text("Traffic\nType;Count\nrefund;12\n")
    table = table_files.open_table(str(tmp_path / "counts"), {"type", "count"})
    assert [row for chunk in table.chunks for row in chunk.records()] == [(3, {"Type": "refund", "Count": "12"})]
