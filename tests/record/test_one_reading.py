"""A suite is read one way, whatever values a run happens to have."""

import json
import os
import pty
import random
import subprocess
import sys

import pytest
from support import rules

from evalstore import Recorder

IDS = [f"{kind}-{n}" for kind in ("refund", "visa") for n in range(1, 6)]


def table(**columns):
    """Each column is one value for all cases, or a pair of that and the exceptions by id."""
    rows = []
    for case in IDS:
        row = {"id": case, "type": case.partition("-")[0]}
        for name, value in columns.items():
            usual, exceptions = value if isinstance(value, tuple) else (value, {})
            row[name] = exceptions.get(case, usual)
        rows.append(row)
    return rows


def step(repo, rows, *options):
    """Record a new version, and return what `diff` finds before it is committed."""
    repo.write("prompts/system.txt", os.urandom(4).hex())
    repo.record(rows, *options)
    report = repo.json("diff") if repo.try_git("rev-parse", "HEAD")[0] == 0 else None
    repo.commit()
    return report


def two_files(repo, old, new):
    paths = [repo.write(f"../{name}.json", json.dumps(rows)) for name, rows in (("old", old), ("new", new))]
    return repo.json("diff", *paths)


@pytest.mark.parametrize("name", ["score", "judge_score"])
@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (0.95, 1.0, "pass"),
        (1.0, (1.0, {"refund-1": 0.9}), "pass"),
        ((1, {"visa-1": 0}), (1, {"visa-1": 0.5}), "pass"),
        ((1, {"visa-1": 0}), (1, {"visa-1": 0.5, "visa-2": 0}), "block"),
        (1.0, (1.0, {"refund-1": 0.4}), "block"),
        (1.0, (1.0, {"visa-1": 0.1}), "block"),
        (1.0, (1.0, {"visa-1": 0.5}), "pass"),
        ((1.0, {"visa-1": 0.9}), (1.0, {"visa-2": 0}), "block"),
        (0.95, (1.0, {"refund-1": 0.0}), "block"),
    ],
)
def test_a_score_is_compared_as_one_though_a_side_is_all_0_and_1(name, old, new, verdict, repo):
    before, after = table(**{name: old}), table(**{name: new})
    step(repo, before)
    for report in (step(repo, after), two_files(repo, before, after)):
        assert report["verdict"] == verdict
        assert not rules(report).keys() & {"no-pairs", "removed"}


def test_a_case_that_skipped_the_turn_to_scores_is_not_held_to_a_verdict(repo):
    step(repo, table(score=1))
    step(repo, table(score=(1, {"visa-1": 0.9}), error=(None, {"visa-2": "timeout"})))
    assert rules(step(repo, table(score=1))) == {}


def test_a_suite_with_scores_gets_no_verdicts_from_a_part_or_a_recorder(repo, monkeypatch):
    step(repo, table(score=0.9))
    repo.write("prompts/system.txt", "next")
    assert "1 scored with no verdict" in repo.record(table(score=1)[:1], "--subset", "one")
    monkeypatch.chdir(repo.root)
    with Recorder() as recorder:
        for case in IDS:
            recorder.add(id=case, score=1)
    assert {json.loads(line)["outcome"] for line in repo.run("export").splitlines()} == {"scored"}


def test_a_recorders_second_score_does_not_replace_its_first(repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    for scores in ({"correctness": 1}, {"correctness": 1, "exact_match": False}):
        repo.write("prompts/system.txt", str(scores))
        with Recorder() as recorder:
            recorder.add(id="refund-1", scores=scores)
        assert json.loads(repo.run("export"))["passed"] is True
        repo.commit()


def test_a_harness_keeps_its_metric_and_its_kind(repo):
    step(repo, ragas(answer_accuracy=1))
    report = step(repo, ragas(faithfulness=1, answer_accuracy=(1, {"visa-1": 0})))
    assert rules(report, "block")["regression"] == ["visa-1"]
    assert step(repo, ragas(faithfulness=1, answer_accuracy=(1, {"visa-1": 0.5})))["verdict"] == "pass"
    assert step(repo, ragas(faithfulness=1, answer_accuracy=1))["verdict"] == "pass"


@pytest.mark.parametrize(
    ("first", "second"),
    [("answer_correct", "tone_correct"), ("sql_match", "f1"), ("scores.Factuality", "scores.Accuracy")],
)
def test_a_second_scorer_does_not_switch_off_the_first(first, second, repo):
    before = table(**{first: 1})
    after = table(**{second: 1, first: (1, {"visa-1": 0})})
    step(repo, before)
    for report in (step(repo, after), two_files(repo, before, after)):
        assert report["verdict"] == "block"
        assert ["visa-1"] in rules(report, "block").values()


@pytest.mark.parametrize("column", ["solved", "score"])
def test_a_check_beside_the_verdict_is_gated(column, repo):
    step(repo, table(passed=True, **{column: 1}))
    assert step(repo, table(passed=True, **{column: (1, {"visa-1": 0})}))["verdict"] == "block"


def test_a_platform_keeps_each_scorer_a_check_or_a_score(repo):
    def braintrust(**scorers):
        results = []
        for row in table(**scorers):
            scores = {name: row[name] for name in scorers}
            results.append({"input": row["id"], "type": row["type"], "output": "a", "scores": scores, "exc_info": None})
        return results

    def counts(**scorers):
        repo.write("prompts/system.txt", os.urandom(4).hex())
        said = repo.record(braintrust(**scorers))
        assert "would block" not in said
        repo.commit()
        return said

    assert "9 passed, 1 failed" in counts(Facts=(1, {"visa-1": 0}), Tone=0.9)
    assert "9 passed, 1 failed" in counts(Facts=(1, {"visa-1": 0}), Tone=(1, {"visa-2": 1}))
    assert "10 scored" in counts(Facts=(1, {"visa-1": 0.5}), Tone=1)
    assert "10 scored" in counts(Facts=1, Tone=1)


def langfuse(*ids, **values):
    evaluations = [{"name": name, "value": value} for name, value in values.items()]
    items = [{"id": case, "input": case, "metadata": {"type": "refund"}} for case in ids]
    return [{"item": item, "output": "a", "evaluations": evaluations, "trace_id": "t"} for item in items]


def test_a_check_that_left_no_trace_in_a_rerun_is_an_error(repo):
    step(repo, langfuse("a", "b", correct=False, polite=True))
    assert "1 error" in repo.record(langfuse("a", polite=True), "--rerun", "--dry-run")
    repo.write("prompts/system.txt", "next")
    assert "2 passed" in repo.record(langfuse("a", "b", polite=True), "--dry-run")
    assert "2 errors" in repo.record(langfuse("a", "b", length=7), "--dry-run")


def test_a_platforms_choice_is_remembered(repo):
    rows = langfuse("a", "b", correct=False, polite=True)
    step(repo, rows, "--map", "passed=evaluations.polite.value")
    assert "2 passed" in repo.record(rows)
    assert json.loads(repo.run("export").splitlines()[0])["scores"] == {"correct": 0, "polite": 1}


@pytest.mark.parametrize(
    ("working", "crashed"),
    [
        (
            {"question": "q", "example_answer": "a", "pred_answer": "a", "answer_exact_match": True},
            {"question": "q", "answer": "a", "answer_exact_match": 0.0},
        ),
        ({"inputs.query": "q", "outputs.g.groundedness_result": "pass"}, {"inputs.query": "q", "line_number": 0}),
    ],
)
def test_a_total_outage_is_read_in_the_suites_format(working, crashed, repo):
    step(repo, [working, working])
    assert "0 failed, 2 errors" in repo.record([crashed, crashed], "--dry-run")


def test_a_second_reward_does_not_replace_the_first(repo):
    def harbor(**rewards):
        trial = {"task_name": "a", "trial_name": "a__1", "agent_info": {"name": "solver"}}
        return [trial | {"verifier_result": {"rewards": rewards}}]

    step(repo, harbor(accuracy=1))
    assert "1 failed" in repo.record(harbor(style=1, accuracy=0.6), "--dry-run")
    assert "1 error" in repo.record(harbor(style=1), "--rerun", "--dry-run")


def test_a_flag_of_unknown_direction_costs_nothing_until_it_moves(repo):
    step(repo, table(passed=True, refused=False))
    assert rules(step(repo, table(passed=True, refused=False))) == {}
    assert step(repo, table(passed=True, refused=(False, {"refund-1": True})))["verdict"] == "block"


def test_an_outage_among_repeats_does_not_lower_a_score(repo):
    step(repo, table(f1=0.9) * 2)
    report = step(repo, table(f1=0.9) + table(f1=0, reason="judge_error: 429"))
    assert rules(report, "block") == {}
    outage = table(f1=(0.9, {"visa-1": 0}), reason=("", {"visa-1": "judge_error: 429"}))
    assert "f1 0.900" in repo.record(outage)


def test_a_choice_is_remembered_unless_the_config_made_it(repo):
    rows = table(passed=True, strict=(True, {"visa-1": False}))
    step(repo, rows, "--map", "passed=strict")
    repo.write("prompts/system.txt", "next")
    said = repo.record(rows)
    assert "9 passed, 1 failed" in said and "Read with --map passed=strict" in said
    assert "10 passed" in repo.record(rows, "--map", "passed=passed")

    config = (repo.root / "evalstore.toml").read_text()
    repo.write("evalstore.toml", config + '[map]\npassed = "strict"\n')
    assert "9 passed" in repo.record(rows)
    repo.write("evalstore.toml", config)
    assert "10 passed" in repo.record(rows)


def promptfoo(**metadata):
    results = []
    for row in table(**metadata):
        case = {"description": row["id"], "metadata": row}
        results.append({"success": True, "score": 1, "vars": {"q": row["id"]}, "metadata": row, "testCase": case})
    return [{"evalId": "e", "results": {"results": results}}]


def ragas(**metrics):
    return [row | {"user_input": row["id"], "response": "r"} for row in table(**metrics)]


def two_lists(**columns):
    return [{"results": table(passed=True), "holdout": table(**columns)}]


WORSE = (True, {"refund-1": False})
LOWER = (0.9, {"refund-1": 0.6})
GIVEN = {
    "--map passed=metadata.strict": (promptfoo(strict=True), promptfoo(strict=WORSE)),
    "--pass-at 0.7": (ragas(faithfulness=0.9), ragas(faithfulness=LOWER)),
    "--map metric=answer_accuracy": (
        ragas(faithfulness=1, answer_accuracy=1),
        ragas(faithfulness=1, answer_accuracy=(1, {"refund-1": 0})),
    ),
    "--map rows=holdout": (two_lists(passed=True), two_lists(passed=WORSE)),
    "--map type=area": (table(type="x", area="refund", passed=True), table(type="x", area="refund", passed=WORSE)),
}


@pytest.mark.parametrize("options", GIVEN)
def test_every_option_holds_for_the_next_file_in_every_format(options, repo):
    good, broken = GIVEN[options]
    step(repo, good, *options.split())
    repo.run("export", "--output", "../export.csv")
    repo.write("prompts/system.txt", "from an export")
    repo.run("record", "../export.csv", "--at", "WORK")
    repo.commit()
    step(repo, good)
    assert f"Read with {options}, as" in repo.record(good)
    assert rules(step(repo, broken), "block")["critical-regression"] == ["refund-1"]


def test_a_choice_whose_column_is_gone_is_refused_with_the_way_to_drop_it(repo):
    step(repo, promptfoo(strict=False), "--map", "passed=metadata.strict")
    for later in (promptfoo(), table(correct=True)):
        said = repo.record(later, code=2)
        assert "--map passed=metadata.strict holds from this suite's last results" in said
        assert "--map passed=@default drops it" in said
    assert "10 passed" in repo.record(table(passed=True), "--dry-run")
    step(repo, promptfoo(strict=False), "--map", "passed=@default")
    assert step(repo, promptfoo(strict=False))["suites"][0]["new"]["passed"] == 10


@pytest.mark.parametrize("where", ["command line", "config"])
def test_a_file_may_lack_the_columns_that_its_rows_have_no_use_for(where, repo):
    options = ["--map", "passed=strict", "--map", "error=crash"]
    if where == "config":
        options = []
        repo.write("evalstore.toml", 'watch = ["prompts/**"]\n[map]\npassed = "strict"\nerror = "crash"\n')
    step(repo, table(strict=True, crash=(None, {"visa-1": "boom"})), *options)
    assert "10 passed" in repo.record(table(strict=True), "--dry-run")
    assert "10 errors" in repo.record(table(crash="boom"), "--dry-run")
    assert "nothing at 'crush'" in repo.record(table(strict=True), "--map", "error=crush", code=2)


def test_no_row_need_have_the_value_that_means_an_error(repo):
    assert "10 passed" in repo.record(table(passed=True, code=200), "--map", "error=code==timeout")


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"matched": True, "f1": 0.5}, "has no 'correct', which so far was this suite's verdict"),
        ({"f1": 0.5}, "has no 'correct'"),
        ({"correct": True, "passed": True}, "so far 'correct' was this suite's verdict"),
        ({"correct": 3, "solved": True}, "'3' under 'correct' is not a verdict"),
    ],
)
def test_a_file_that_no_longer_fits_is_refused(later, message, repo):
    step(repo, table(correct=True))
    repo.write("prompts/system.txt", "next")
    said = repo.record(table(**later), code=2)
    assert message in said and said.strip().endswith("--map CHOICE")


SAME_AGAIN = {
    "a judge's label": (table(label=("factual", {"visa-1": "hallucinated"}), score=(0, {"visa-1": 1})), []),
    "a threshold": (table(passed=True, quality=(0.9, {"visa-1": 0.2})), ["--map", "score=quality", "--pass-at", "0.5"]),
    "a comparison": (table(got=("a", {"visa-1": "b"}), expected="a"), ["--map", "passed=got==expected"]),
    "checks": (table(checks=({"tone": True}, {"visa-1": {"tone": False}})), []),
}


@pytest.mark.parametrize("name", SAME_AGAIN)
def test_the_same_rows_read_the_same_with_no_options(name, repo):
    rows, options = SAME_AGAIN[name]
    step(repo, rows, *options)
    repo.record([{"id": "visa-1", "error": "timeout"}], "--rerun")
    for _ in range(2):
        report = step(repo, rows)
        assert (rules(report), report["suites"][0]["new"]["failed"]) == ({}, 1)


@pytest.mark.parametrize(
    ("name", "later", "message"),
    [
        ("a comparison", table(got="a", wanted="a"), "has nothing at 'expected'"),
        ("checks", table(checks={"tone": True, "hallucinated": False}), "true may be bad"),
        ("a judge's label", table(label="calm", score=0), "which of the labels"),
    ],
)
def test_a_column_that_changed_its_meaning_is_refused(name, later, message, repo):
    rows, options = SAME_AGAIN[name]
    step(repo, rows, *options)
    assert message in repo.record(later, code=2)


def test_a_new_check_does_not_replace_a_threshold(repo):
    step(repo, table(score=0.9), "--pass-at", "0.7")
    report = step(repo, table(score=(0.9, {"refund-1": 0.6}), exact_match=True))
    assert rules(report, "block")["critical-regression"] == ["refund-1"]


def test_a_choice_that_changes_nothing_today_is_stored(repo):
    step(repo, table(grade="good"), "--map", "passed=grade==good|ok")
    repo.record(table(grade="good"), "--map", "passed=grade==good")
    assert "9 passed, 1 failed" in repo.record(table(grade=("good", {"visa-1": "ok"})), "--dry-run")


def test_a_check_that_joins_the_verdict_is_not_missed(repo):
    step(repo, table(passed=True, cites=True))
    assert rules(step(repo, table(passed=True, cites=True), "--map", "passed=passed", "--map", "passed=cites")) == {}


def test_files_of_one_run_may_each_have_their_own_verdict(repo):
    one = repo.write("../one.csv", "id,type,correct\nrefund-1,refund,1\n")
    two = repo.write("../two.csv", "id,type,resolved\nvisa-1,visa,0\n")
    for _ in range(2):
        assert "1 passed, 1 failed" in repo.run("record", one, two, "--at", "WORK")


def test_what_still_fits(repo):
    step(repo, table(correct=True))
    assert "10 errors" in repo.record(table(error="timeout"), "--dry-run")
    assert "10 errors" in repo.record(table(correct=None), "--dry-run")
    assert "10 passed" in repo.record(table(passed=True), "--dry-run")


def test_the_column_that_names_the_cases_stays(repo):
    rows = [{"file": name, "team": "x", "passed": True} for name in "ab"]
    step(repo, rows)
    report = step(repo, [row | {"team": row["file"] * 2} for row in rows])
    assert report["suites"][0]["changes"] == []


@pytest.mark.parametrize("seed", range(6))
def test_no_order_of_values_makes_a_rise_block_or_a_collapse_pass(seed, repo):
    rng = random.Random(seed)
    levels = dict.fromkeys(IDS, 1.0) | {"visa-1": 0.0, "visa-2": rng.choice([0.0, 0.5])}
    step(repo, table(score=(1, levels)))
    for _ in range(4):
        case = rng.choice(["visa-1", "visa-2"])
        levels[case] = min(1.0, levels[case] + rng.choice([0.5, 1.0]))
        assert step(repo, table(score=(1, levels)))["verdict"] == "pass"
    assert step(repo, table(score=(1, levels | {"refund-2": 0.0})))["verdict"] == "block"


def files(repo, **rows_by_name):
    paths = [repo.write(f"../{name}/results.json", json.dumps(rows)) for name, rows in rows_by_name.items()]
    repo.run("record", *paths)
    exported = map(json.loads, repo.run("export").splitlines())
    return sorted(row["id"] for row in exported)


def test_namesakes_in_the_files_of_a_run(repo):
    def named(*names, **more):
        return [{"name": name, "passed": True} | more for name in names]

    assert files(repo, one=named("a", "b"), two=named("a", "c")) == ["a (one)", "a (two)", "b", "c"]
    assert files(repo, one=named("a", question="p"), two=named("a", question="q")) == ["a (one)", "a (two)"]
    assert files(repo, one=named("a", "b"), two=named("a", "b")) == list("aabb")
    assert files(repo, one=named("a", "b"), retry=named("a")) == list("aab")
    assert files(repo, one=named("a", "b", question="p"), two=named("a", "c", question="p")) == list("aabc")


@pytest.mark.parametrize(("typed", "code", "said"), [("9\n1 2\n", 0, "8 passed, 2 failed"), ("\n", 2, "--map CHOICE")])
def test_at_a_terminal_it_asks(typed, code, said, repo):
    rows = table(grounded=(True, {"visa-1": False}), cites_valid=(True, {"visa-2": False}))
    path = repo.write("../results.json", json.dumps(rows))
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [sys.executable, "-m", "evalstore", "record", path]
    done = subprocess.run(command, cwd=repo.root, stdin=theirs, stdout=theirs, stderr=theirs, timeout=60)
    screen = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert done.returncode == code
    assert "1  passed=grounded" in screen and said in screen
    assert ('passed = ["grounded", "cites_valid"]' in screen) == (code == 0)


def test_a_verdict_that_was_passed_over_does_not_return_when_the_chosen_one_is_gone(repo):
    step(repo, table(passed=True, strict=True), "--map", "passed=strict")
    assert "nothing at 'strict'" in repo.record(table(passed=True), code=2)
