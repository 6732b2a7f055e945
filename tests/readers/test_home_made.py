"""Files as teams' own scripts write them: any layout, any names, and refusals that list the choices."""

import io
import json
import random
import shlex
import zipfile

import pandas
import pytest

from evalstore.readers import case_id

UUIDS = [f"3f2b8c1e-0000-4000-8000-00000000000{n}" for n in range(3)]
SUMMARY = {"total": 3, "passed": 2, "by_category": {"x": {"passed": 2, "total": 3}}}


def marks(reading):
    found = {}
    for trial in reading.trials:
        key = f"{trial.variant}:{trial.id}" if trial.variant else trial.id
        found[key] = found.get(key, "") + trial.outcome
    return found


def choices(message):
    """Return each choice that a refusal lists, with what it would give."""
    assert message.endswith(" --map CHOICE"), message
    listed = [line.strip() for line in message.splitlines() if line.startswith("  ")]
    pairs = [line.partition("  ") for line in listed]
    return {shlex.split(entry)[0]: effect.strip() for entry, _, effect in pairs}


def pick(load, refusal, content, entries):
    """Answer each refusal with the next of these entries, which it must have listed."""
    mapping = {}
    for entry in entries:
        field, _, paths = entry.partition("=")
        listed = choices(refusal(content, map=mapping))
        assert all(f"{field}={path}" in listed for path in paths.split(" && ")), listed
        mapping[field] = paths
    return load(content, map=mapping)


def without_id(row):
    return {key: value for key, value in row.items() if key != "id"}


LAYOUTS = {
    "list": lambda rows: rows,
    "wrapped": lambda rows: {"summary": SUMMARY, "config": {"models": [{"name": "m"}]}, "evaluations": rows},
    "deep": lambda rows: {"id": "run-7", "passed": 2, "report": {"stats": SUMMARY, "per_case": rows}},
    "beside failures": lambda rows: {"failures": [row for row in rows if not row["passed"]], "all": rows},
    "keyed": lambda rows: {row["id"]: without_id(row) for row in rows},
    "keyed beside a summary": lambda rows: {"summary": SUMMARY} | {row["id"]: without_id(row) for row in rows},
    "keyed under a summary": lambda rows: SUMMARY | {"cases": {row["id"]: without_id(row) for row in rows}},
    "keyed checks": lambda rows: {row["id"]: {"checks": {"passed": row["passed"]}} for row in rows},
    "bare verdicts": lambda rows: {"results": {row["id"]: row["passed"] for row in rows}},
    "keyed repeats": lambda rows: {row["id"]: [{"passed": row["passed"]}] for row in rows},
    "split": lambda rows: json.loads(pandas.DataFrame(rows).to_json(orient="split")),
    "columns": lambda rows: json.loads(pandas.DataFrame(rows).to_json()),
    "table": lambda rows: json.loads(pandas.DataFrame(rows).to_json(orient="table")),
    "index": lambda rows: json.loads(pandas.DataFrame(rows).to_json(orient="index")),
    "lists": lambda rows: pandas.DataFrame(rows).to_dict("list"),
    "header and rows": lambda rows: [list(rows[0]), *(list(row.values()) for row in rows)],
    "by outcome": lambda rows: {
        name: [row["id"] for row in rows if row["passed"] == verdict]
        for name, verdict in (("passed", True), ("failed", False))
    },
    "by category": lambda rows: {"billing": rows[:2], "refunds": rows[2:]},
    "suites": lambda rows: {
        "suites": [{"name": "billing", "total": 2, "tests": rows[:2]}, {"name": "refunds", "tests": rows[2:]}]
    },
    "encoded twice": lambda rows: json.dumps({"results": rows}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_cases(layout, load):
    rng = random.Random(layout)
    for _ in range(10):
        extra = rng.choice([[], ["question"], ["question", "answer"]])
        rows = [
            {"id": f"c{n}", "passed": rng.random() < 0.6} | {key: f"{key} {n}" for key in extra}
            for n in range(rng.randrange(4, 9))
        ]
        reading = load(json.dumps(LAYOUTS[layout](rows), indent=1))
        assert marks(reading) == {row["id"]: str(int(row["passed"])) for row in rows}


def test_groups_become_types_variants_or_repeats(load):
    one, two = [{"id": "a", "passed": True}], [{"id": "b", "passed": False}]
    assert [trial.type for trial in load({"billing": one, "refunds": two}).trials] == ["billing", "refunds"]
    systems = {"old": {"accuracy": 0.5, "results": one + two}, "new": {"accuracy": 0.5, "results": one + two}}
    assert marks(load(systems)) == {"old:a": "1", "old:b": "0", "new:a": "1", "new:b": "0"}
    assert marks(load(systems, map={"rows": "new"})) == {"a": "1", "b": "0"}
    assert marks(load({"run_1": one + two, "run_2": one + two})) == {"a": "11", "b": "00"}
    numbered = {name: [{"id": 1, "question": name, "passed": True}] for name in ("billing", "refunds")}
    assert marks(load(numbered)) == {"billing/1": "1", "refunds/1": "1"}


def test_two_kinds_of_cases_are_not_halved_silently(load, refusal):
    document = {"injection": [{"name": "p1", "caught": False}], "traps": [{"question": "q", "correct": True}]}
    assert choices(refusal(document)) == {"rows=traps": "1 row", "rows=injection": "1 row"}
    assert marks(load(document, map={"rows": "traps"})) == {case_id("q"): "1"}


def test_nested_repeats_are_trials(load):
    runs = [{"id": 1, "passed": True, "judge": {"ok": False}}, {"id": 2, "passed": False, "judge": {"ok": True}}]
    cases = [{"task_id": name, "category": "x", "passed": True, "n_runs": 2, "runs": runs} for name in "ab"]
    for content in (cases, {"tasks": cases}):
        reading = load(content)
        assert marks(reading) == {"a": "10", "b": "10"}
        assert {(trial.type, *trial.scores) for trial in reading.trials} == {("x", "ok")}
    assert marks(load(cases, map={"passed": "runs.judge.ok"})) == {"a": "01", "b": "01"}
    assert marks(load(cases, map={"passed": "runs.1.passed"})) == {"a": "0", "b": "0"}
    assert marks(load({"a": [True, False], "b": [True, True]})) == {"a": "10", "b": "11"}


def test_retries_are_not_repeats(load):
    case = {"passed": True, "attempts": [{"passed": False}, {"passed": True}]}
    assert marks(load([{"id": name} | case for name in "ab"])) == {"a": "1", "b": "1"}


@pytest.mark.parametrize(
    "inside",
    [
        {"sources": [{"id": "doc", "score": 0.3}, {"id": "other", "score": 0.2}]},
        {"checks": [{"name": "tone", "passed": False}, {"name": "cites", "passed": True}]},
        {"tool_calls": [{"name": "search", "success": True}]},
    ],
)
def test_a_lone_line_is_one_case(inside, load):
    assert marks(load([{"id": "a", "question": "q", "passed": False} | inside])) == {"a": "0"}


@pytest.mark.parametrize(
    "content",
    [
        {"name": "nightly", "score": 0.8, "total": 10},
        {"name": "nightly", "passed": 1, "failed": 0, "total": 1},
        {"results": [{"name": "rules", "correct": 1, "total": 40}, {"name": "agent", "correct": 0, "total": 40}]},
        {"k": 4, "retrieval": {"dense": {"recall": 0.9}, "bm25": {"recall": 0.8}}},
        {"faithfulness": {"score": 0.9, "passed": True}, "relevance": {"score": 0.4, "passed": False}},
        "model,accuracy,f1\nsmall,0.8,0.7\nlarge,0.9,0.8\n",
    ],
)
def test_a_summary_is_never_a_case(content, refusal):
    assert "evalstore record" not in refusal(content)


def test_a_summary_line_is_left_out(load):
    rows = [{"type": "config", "model": "m"}, {"id": "a", "score": 1}, {"name": "all", "score": 0.5, "total": 2}]
    reading = load(rows)
    assert marks(reading) == {"a": "1"}
    assert "line 3" in reading.notes[1]


@pytest.mark.parametrize(
    "verdict",
    [
        lambda ok: {"checks": {"cites": not ok, "passed": ok}},
        lambda ok: {"checks": {"cites": True, "tone": ok}},
        lambda ok: {"assertions": [{"name": "cites", "passed": True}, {"name": "tone", "passed": ok}]},
        lambda ok: {"evaluation": {"verdict": "PASS" if ok else "FAIL", "score": 0.5}},
        lambda ok: {"result": {"correct": ok}},
        lambda ok: {"score": {"passed": ok, "value": 3}},
        lambda ok: {"score": "pass" if ok else "fail"},
        lambda ok: {"correctness": "pass", "relevance": "pass" if ok else "fail"},
        lambda ok: {"answer_correct": ok, "expected_refusal": not ok, "cached": True},
        lambda ok: {"route_ok": True, "tone_ok": False, "overall_pass": ok},
        lambda ok: {"correct": "B", "is_correct": ok},
        lambda ok: {"passed": 3, "total": 4, "status": "✅ PASS" if ok else "Partial"},
        lambda ok: {"turns": [{"question": "q", "passed": True}, {"question": "r", "passed": ok}]},
        lambda ok: {"judge_score": int(ok)},
        lambda ok: {"label": "factual" if ok else "hallucinated", "score": int(not ok)},
    ],
)
def test_a_verdict_is_found(verdict, load):
    rows = [{"id": "a"} | verdict(True), {"id": "b"} | verdict(False)]
    assert marks(load(rows)) == {"a": "1", "b": "0"}
    assert marks(load(pandas.DataFrame(rows).to_csv(index=False))) == {"a": "1", "b": "0"}
    assert marks(load(rows[1:])) == {"b": "0"}


def test_what_the_model_says_is_no_verdict(refusal):
    assert "no verdict" in refusal([{"id": name, "output": {"passed": True}, "expected": {"ok": 1}} for name in "ab"])


def test_ids(load):
    def ids(**columns):
        return list(marks(load(pandas.DataFrame(columns | {"passed": True}).to_dict("records"))))

    assert ids(id=UUIDS, task_id=["a", "a", "b"]) == ["a", "b"]
    assert ids(id=UUIDS, question=list("pqr")) == UUIDS
    assert ids(id=UUIDS, task_id=["a", "a", "a"], question=list("pqr")) == UUIDS
    assert ids(run_id=UUIDS, file=list("abc"), generated_answer=list("xyz"), notes=list("klm")) == list("abc")
    assert ids(ticket=[{"id": name} for name in "abc"]) == list("abc")


def test_other_fields_under_less_usual_names(load):
    row = {"instruction": "q", "answer": "gold", "generated_answer": "reply", "faithfulness": 0.5, "threshold": 0.7}
    row |= {"metrics": {"latency_ms": 1500, "recall": 0.25}, "usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    row |= {"judge": {"relevance": {"score": 4, "reason": "fine"}, "total_tokens": 99}, "estimated_cost_usd": 0.01}
    trial = load([row, row | {"instruction": "r"}]).trials[0]
    assert (trial.outcome, trial.input, trial.expected, trial.output, trial.score) == ("n", "q", "gold", "reply", None)
    assert trial.scores == {"faithfulness": 0.5, "recall": 0.25, "relevance": 4}
    assert (trial.latency, trial.tokens, trial.cost, trial.reason) == (1.5, 7, 0.01, "fine")


def test_a_missing_score_is_missing_for_that_case(load):
    table = "id,recall,toxicity,reason\na,0.5,0.1,\nb,NaN,0.2,\nc,,,\nd,,,The judge timed out\n"
    reading = load(table)
    assert marks(reading) == {"a": "n", "b": "n", "c": "e", "d": "e"}
    assert reading.trials[1].scores == {"toxicity": 0.2}
    assert marks(load(table, pass_at=0.5)) == {"a": "1", "b": "s", "c": "e", "d": "e"}


def test_a_score_that_is_better_when_lower_decides_nothing(load, refusal):
    table = "id,toxicity\na,1\nb,0\n"
    assert [(trial.outcome, trial.score) for trial in load(table).trials] == [("n", None)] * 2
    assert "threshold" in refusal(table, pass_at=0.5)


def test_a_late_graded_score_is_not_missed(load):
    rows = [{"id": n, "score": n % 2} for n in range(20_000)]
    assert {trial.outcome for trial in load(rows).trials} == {"0", "1"}
    trials = load([*rows, {"id": "z", "score": 3}]).trials
    assert {trial.outcome for trial in trials} == {"n"}
    assert [trial.row for trial in trials] == list(range(1, 20_002))


def test_what_the_user_names_wins(load):
    rows = [{"id": "a", "passed": True, "quality": 0.3}, {"id": "b", "passed": False, "quality": 0.9}]
    assert marks(load(rows, map={"score": "quality"})) == {"a": "1", "b": "0"}
    assert marks(load(rows, map={"score": "quality"}, pass_at=0.8)) == {"a": "0", "b": "1"}
    assert marks(load(rows, map={"score": "quality", "passed": "passed"}, pass_at=0.8)) == {"a": "1", "b": "0"}


def test_the_map_is_the_same_for_a_harness(harness_files, load):
    path = harness_files / "promptfoo" / "before.json"
    assert set(marks(load(path, map={"passed": "success && success==false"})).values()) <= {"0", "e"}
    assert marks(load(path, map={"passed": "Success && gradingResult"})) == marks(load(path))


@pytest.mark.parametrize(
    ("first", "second", "entry"),
    [
        (
            {"grounded": True, "hallucinated": False},
            {"grounded": True, "hallucinated": True},
            "grounded && hallucinated==false",
        ),
        ({"success": True, "answer_correct": True}, {"success": True, "answer_correct": False}, "answer_correct"),
        ({"status": "success"}, {"status": "failed"}, "status"),
        ({"status": "PASS", "f1": 0.9}, {"status": "REVIEW", "f1": 0.5}, "status==PASS"),
        ({"judge": {"it's fine": True}}, {"judge": {"it's fine": False}}, "judge.it's fine"),
        ({"old_correct": False, "new_correct": True}, {"old_correct": True, "new_correct": False}, "new_correct"),
        ({"passed": 2, "total": 2}, {"passed": 2, "total": 3}, "passed==total"),
        ({"passed": 1, "total": 1}, {"passed": 1, "total": 3}, "passed==total"),
        ({"expected": False, "predicted": False}, {"expected": False, "predicted": True}, "predicted==expected"),
        ({"expect_flag": True, "issues": ["x"]}, {"expect_flag": True, "issues": []}, "issues==expect_flag"),
        ({"should_refuse": False, "refused": "no"}, {"should_refuse": True, "refused": "no"}, "refused==should_refuse"),
        ({"em": 0, "contains": 1}, {"em": 0, "contains": 0}, "contains"),
        ({"route_ok": True, "f1": 0.5}, {"route_ok": False, "f1": 0.9}, "route_ok"),
        ({"parse_ok": True}, {"parse_ok": False}, "parse_ok"),
        ({"correctly_refused": True}, {"correctly_refused": False}, "correctly_refused"),
    ],
)
def test_an_unclear_verdict_is_listed_and_not_taken(first, second, entry, load, refusal):
    rows = [{"id": "a"} | first, {"id": "b"} | second]
    assert marks(pick(load, refusal, rows, [f"passed={entry}"])) == {"a": "1", "b": "0"}
    assert choices(refusal(rows))[f"passed={entry.split(' && ')[-1]}"] == "true in 1 of 2"


def test_a_choice_says_when_it_has_seen_only_the_first_rows(refusal):
    table = "id,refused\n" + "".join(f"c{n},{n < 2}\n" for n in range(1500))
    assert choices(refusal(table))["passed=refused"] == "true in 2 of rows 2 to 1,001"


def test_a_label_of_unknown_meaning_is_asked_about(load, refusal):
    table = "id,label,score\na,calm,0\nb,calm,0\nc,frustrated,1\n"
    assert choices(refusal(table))["passed=label==calm"] == "true in 2 of 3"
    assert marks(load(table, map={"passed": "label==calm"})) == {"a": "1", "b": "1", "c": "0"}


def test_no_line_is_offered_for_a_file_without_grades(refusal):
    message = refusal([{"id": name, "answerable": "partly", "answer": "x"} for name in "ab"])
    assert "evalstore record" not in message and "'answerable'" in message


def test_the_printed_line_runs_only_once_it_is_filled_in(repo):
    path = repo.write("two checks.csv", "question,grounded,cites_valid\np,yes,yes\nq,yes,no\nr,no,yes\n")
    line = repo.run("record", path, code=2).strip().splitlines()[-1]
    assert "FIELD=COLUMN" in repo.run(*shlex.split(line)[1:], code=2)
    repo.run(*shlex.split(line.replace("CHOICE", "passed=grounded --map passed=cites_valid"))[1:])
    rows = map(json.loads, repo.run("export", "--format", "jsonl").splitlines())
    assert {row["input"]: row["passed"] for row in rows} == {"p": True, "q": False, "r": False}


def workbook(**sheets):
    def cell(value):
        is_text = isinstance(value, str)
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"

    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="r"><sheets>{names}</sheets></workbook>')
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = "".join(f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        link = f'<Relationship Id="w" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            archive.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
    return saved.getvalue()


def test_workbooks(load, refusal):
    content = workbook(
        Summary=[["Metric", "Value"], ["accuracy", 0.5]],
        Cases=[["March"], [], ["ID", "Question", "Correct"], [7, "q", 1], [8, "r", 0]],
        Old=[["ID", "Correct"], [7, 0]],
    )
    reading = load(content)
    assert [(trial.id, trial.outcome, trial.row) for trial in reading.trials] == [("7", "1", 4), ("8", "0", 5)]
    assert marks(load(content, map={"rows": "Old"})) == {"7": "0"}
    assert "Did you mean 'Cases'" in refusal(content, map={"rows": "Case"})
    assert "damaged" in refusal(content[:200])


def test_when_the_run_began(load):
    results = [{"id": "a", "passed": True}]
    assert load({"started_at": "2026-01-01T01:00:00+01:00", "results": results}).began == 1767225600
    assert load({"started_at": "2026-01-01T01:00:00", "results": results}).began is None


@pytest.mark.parametrize("format", ["jsonl", "json", "csv"])
def test_scored_trials_survive_an_export(format, repo, load):
    table = "id,score,toxicity,passed\na,1,0,\nb,,0.5,\nc,0.5,,true\n"
    repo.run("record", repo.write("scores.csv", table))
    exported = repo.run("export", "--format", format)
    for options in ({}, {"pass_at": 0.5, "map": {"rows": "elsewhere"}}):
        trials = load(exported, **options).trials
        assert [(trial.id, trial.outcome, trial.score, trial.scores) for trial in trials] == [
            ("a", "n", 1, {"toxicity": 0}),
            ("b", "n", None, {"toxicity": 0.5}),
            ("c", "1", 0.5, None),
        ]


def test_a_label_decides_only_where_the_score_numbers_it(load, refusal):
    assert marks(load("id,label,score\na,Factual.,0\nb,hallucinated,1\n")) == {"a": "1", "b": "0"}
    assert marks(load("id,label,score\na,safe,1\nb,unsafe,1\nc,safe,0\n")) == {"a": "1", "b": "1", "c": "0"}
    assert "passed=label==factual" in refusal("id,label,score\na,factual,0\nb,hallucinated,1\nc,odd,0\n")


def test_numbers_as_people_save_them(load):
    trial = load("id;recall;latency_ms\na;0,5;1.200\n").trials[0]
    assert (trial.scores, trial.latency) == ({"recall": 0.5}, 1.2)
    assert load("id;recall;latency\na;0.5;1.200\n").trials[0].latency == 1.2
    reading = load("id,passed,recall\na,1,\uff10.5\nb,1,4/5\nc,0,#DIV/0!\n")
    assert [trial.scores for trial in reading.trials] == [{"recall": 0.5}, {"recall": 0.8}, None]
    assert "'#DIV/0!'" in reading.notes[0]


def test_a_history_of_runs_needs_one_named(load, refusal):
    history = {"runs": [{"run_id": name, "results": [{"id": "a", "passed": name == "x"}]} for name in "xy"]}
    assert list(choices(refusal(history))) == ["rows=runs.0.results", "rows=runs.1.results"]
    assert marks(load(history, map={"rows": "runs.1.results"})) == {"a": "0"}


def test_passes_alone_are_not_a_full_score(refusal):
    assert "no verdict" in refusal({"resolved": ["a"], "no_generation": [], "no_logs": []})


def test_repeats_under_their_own_id_keep_their_type(load):
    trials = load({"eval": {name: [{"task_id": name, "reward": 1.0}, {"task_id": name, "reward": 0}] for name in "ab"}})
    assert (marks(trials), trials.trials[0].type) == ({"a": "10", "b": "10"}, "")


def nested(name, **parts):
    return {"id": name} | {part: {"passed": held, "reason": "r"} for part, held in parts.items()}


UNCLEAR = {
    "labels with no id and no scores": (
        "label,score,explanation\nNOT_PARSABLE,0.0,a\nfactual,0.0,b\nfactual,0.0,c\nhallucinated,0.0,d\n",
        ["id=@row"],
        {"2": "e", "3": "1", "4": "1", "5": "0"},
    ),
    "checks beside one answer": (
        [
            nested("a", tool=False, faithfulness=True) | {"answer": "x"},
            nested("b", tool=None, faithfulness=True) | {"answer": "y"},
        ],
        ["passed=tool.passed && faithfulness.passed"],
        {"a": "0", "b": "1"},
    ),
    "a time is no id": (
        [{"ts": f"2026-07-22T21:0{n}:25", "scenario": "ab"[n // 2], "passed": n < 3} for n in range(4)],
        ["id=scenario"],
        {"a": "11", "b": "10"},
    ),
    "an outcome in words of its own": (
        [{"case": name, "outcome": word} for name, word in zip("abc", ["verified", "stuck", "verified"], strict=True)],
        ["passed=outcome==verified"],
        {"a": "1", "b": "0", "c": "1"},
    ),
    "a list of what failed": (
        [{"id": "a", "fails": []}, {"id": "b", "fails": ["tone"]}],
        ["passed=fails==[]"],
        {"a": "1", "b": "0"},
    ),
    "a row for each system": ("id,mode,correct\na,full,1\na,rag,0\n", ["variant=mode"], {"full:a": "1", "rag:a": "0"}),
    "repeats of each system": (
        "id,trial,mode,passed\na,1,x,1\na,1,y,0\na,2,y,0\n",
        ["variant=mode"],
        {"x:a": "1", "y:a": "00"},
    ),
    "a row for each check": (
        "id,metric,passed\na,tone,1\na,facts,0\n",
        ["variant=metric"],
        {"tone:a": "1", "facts:a": "0"},
    ),
    "keys that hold the judge": (
        {f"{judge}:a": {"judgeModel": judge, "testId": "a", "verdict": "PASS"} for judge in ("small", "large")},
        ["tags.judge_model=judgeModel"],
        {"a": "11"},
    ),
    "success beside a failed check": (
        [{"id": "a", "success": True, "checks": {"x": True}}, {"id": "b", "success": True, "checks": {"x": False}}],
        ["passed=checks"],
        {"a": "1", "b": "0"},
    ),
    "success beside a low score": (
        [{"id": "a", "success": True, "overall_score": 0.2}],
        ["passed=success"],
        {"a": "1"},
    ),
    "a step's verdict": (
        [{"id": "a", "steps": {"before_fix": {"passed": False}}}],
        ["passed=steps.before_fix.passed"],
        {"a": "0"},
    ),
    "a number that is better low": ("id,absolute_error\na,0\nb,1\n", ["passed=@none"], {"a": "n", "b": "n"}),
    "a fraction under passed": ("id,passed\na,0.9\nb,0.2\n", ["score=passed"], {"a": "n", "b": "n"}),
    "two things to ask": (
        [{"url": url, "index": n, "refused": n == 0} for url in "ab" for n in range(2)],
        ["passed=refused", "id=url"],
        {"a": "10", "b": "10"},
    ),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_an_unclear_file_is_read_by_a_choice_of_its_refusal(name, load, refusal):
    content, entries, expected = UNCLEAR[name]
    assert marks(pick(load, refusal, content, entries)) == expected


PLAIN = {
    "a remark is no check": ("Question,Correct (Y/N),Remarks\nq,Y,\nr,N,wrong\n", "10"),
    "repeats under an unusual id": ([{"fixture": "a", "trial": n, "passed": n == 1} for n in (1, 2)], "10"),
    "a verdict beside its parts": ([{"id": "a", "retrieval_hit": False, "sample_passed": True}], "1"),
    "each case has its own metric": (
        [{"id": "a", "scores": {"accuracy": 0.0}}, {"id": "b", "scores": {"safety": 1.0}}],
        "0n",
    ),
    "a judge failed beside other scores": (
        "inputs,ari/v1/score,answer_correctness/v1/score,answer_correctness/v1/justification\n"
        "q,8.1,5,fine\nr,6.7,,Failed to score: 429\n",
        "ne",
    ),
    "a missing score": ("id,score\na,0.5\nb,NaN\nc,\n", "nee"),
    "a missing score before the first graded one": ("id,score\n" + "a,\n" * 1000 + "b,0.5\n", "e" * 1000 + "n"),
    "numbered repeats that chose their own way": ("id,trial,strategy,passed\na,1,search,1\na,2,guess,0\n", "10"),
    "a missing verdict": ("id,score\na,1\nb,\n", "1e"),
    "an agent that never started": (
        [
            {"task_id": "a", "is_resolved": True, "failure_mode": "unset"},
            {"task_id": "b", "is_resolved": None, "failure_mode": "agent_installation_failed"},
        ],
        "1e",
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_clear_file_needs_no_options(name, load):
    content, expected = PLAIN[name]
    assert "".join(trial.outcome for trial in load(content).trials) == expected


def test_metrics_and_appended_runs_are_not_offered_as_cases(refusal):
    runs = [{"results": [{"id": "a", "passed": held}], "all_passed": held} for held in (True, False)]
    for content in ("Metric,Value\nAccuracy,0.6\nRecall,0.7\n", runs):
        message = refusal(content)
        assert "looks like a summary" in message
        assert "evalstore record" not in message


def test_small_and_large_files_parse_alike(load):
    row = '{"id": 12345678901234567890123, "passed": true, "score": NaN, "output": "\\ud83d \\ud83d\\ude00"}\n'
    assert load(row * 2).trials[0] == load(row * 5000).trials[0]
