"""Shapes that the saved files lack: other releases, other suites and the map."""

import json
import random
import shutil

import pytest

from evalstore.readers import case_id, ragas
from evalstore.readers.shards import join_shards


def brief(reading):
    return {trial.id: trial.outcome for trial in reading.trials}


def promptfoo_row(description="", label="{{q}}", index=0, provider="p", **variables):
    return {
        "success": True,
        "promptIdx": index,
        "provider": {"id": provider, "label": ""},
        "prompt": {"label": label},
        "testCase": {"description": description, "vars": variables},
    }


def inspect_log(values, ids=None, **results):
    ids = ids or [f"s{n}" for n in range(len(values))]
    samples = [
        {"id": id, "input": f"q{id}", "scores": {"judge": {"value": v}}} for id, v in zip(ids, values, strict=True)
    ]
    spec = {"task": "t", "dataset": {"samples": len(ids), "sample_ids": ids}}
    return {"status": "success", "eval": spec, "results": results, "samples": samples}


def test_promptfoo_before_version_3(load):
    rows = [
        {"vars": {"q": "a", "sessionId": "81"}, "success": False, "error": "no", "gradingResult": {"pass": False}},
        {"vars": {"q": "b"}, "success": False, "error": "API error"},
    ]
    assert brief(load({"version": 2, "results": rows, "stats": {}})) == {case_id("a"): "0", case_id("b"): "e"}


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["Be {} {{{{q}}}}", "Say {} {{{{q}}}}"], ["prompt 1", "prompt 2"]),
        (["prompts/a.txt: Be {}", "prompts/b.txt: Say {}"], ["a.txt", "b.txt"]),
        (["all.txt: Be {}", "all.txt: Say {}"], ["all.txt 1", "all.txt 2"]),
        (["terse: a.txt: Be {}", "polite"], ["terse", "polite"]),
    ],
)
def test_variant_names_survive_an_edited_prompt(labels, names, load):
    for wording in ("brief", "kind"):
        rows = [promptfoo_row("a", label.format(wording), index, q="x") for index, label in enumerate(labels)]
        assert [trial.variant for trial in load(rows[::-1]).trials] == names[::-1]


def test_one_provider_twice_is_two_variants(load):
    rows = [promptfoo_row("a", index=index, q="x") for index in (0, 1)]
    assert [trial.variant for trial in load(rows).trials] == ["p", "p (2)"]


def test_a_shared_default_var_is_not_input(load):
    config = {"defaultTest": {"vars": {"tone": "Be brief."}}}
    document = {"evalId": "e", "results": {"results": [promptfoo_row(q="x", tone="Be brief.")]}, "config": config}
    assert brief(load(document)) == {case_id("x"): "1"}


def test_file_references_do_not_depend_on_the_checkout(load):
    here, there = (load([promptfoo_row(q=f"file://{root}/q.txt")]) for root in ("/srv/app", "C:\\ci"))
    assert here.trials == there.trials
    assert len(brief(load([promptfoo_row(q=f"file:///srv/{folder}/q.txt") for folder in "ab"]))) == 2


def test_namesakes_keep_their_ids_when_shuffled_or_joined_by_another(load):
    rows = [promptfoo_row("same", q=str(n)) for n in range(8)]
    ids = {trial.input: trial.id for trial in load(rows).trials}
    assert len(set(ids.values())) == 8
    shuffler = random.Random(1)
    for size in range(2, 8):
        assert all(ids[trial.input] == trial.id for trial in load(shuffler.sample(rows, size)).trials)


def test_one_input_with_two_answers_is_two_cases(load):
    assert len(brief(load([promptfoo_row(q="x", expected=answer) for answer in "ab"]))) == 2


def test_a_half_written_last_line_is_partial_and_any_other_is_refused(harness_files, load, refusal):
    whole = (harness_files / "promptfoo" / "before.jsonl").read_bytes()
    reading = load(whole[:-50])
    assert (len(reading.trials), reading.partial) == (15, True)
    assert "line 16: not valid JSON" in refusal(whole[:-50] + b"\n")


def test_tags_are_traits_of_the_case(load):
    rows = [promptfoo_row(f"c{n}", q="x") for n in range(30)]
    for n, row in enumerate(rows):
        row["testCase"]["metadata"] = {
            "category": "refund",
            "risk": "high",
            "customer": f"name {n}",
            "apiKey": "k",
            "run_id": "7",
            "_internal": "x",
            "nested": {"a": 1},
        }
    assert {(trial.type, trial.tags) for trial in load(rows).trials} == {("refund", (("risk", "high"),))}


def test_inspect_numbers_need_a_threshold(load):
    assert brief(load(inspect_log([1, 0.4]))) == {"s0": "n", "s1": "n"}
    reading = load(inspect_log([0.7, 0.4, "C"]), pass_at=0.7)
    assert (brief(reading), reading.pass_at) == ({"s0": "1", "s1": "0", "s2": "1"}, 0.7)
    assert load(inspect_log(["C", "I"]), pass_at=0).pass_at is None


def test_inspect_headline_picks_from_a_dict(load):
    log = inspect_log([{"style": 0, "truth": "C"}], headline={"scorer": "judge", "score": "truth"})
    assert brief(load(log)) == {"s0": "1"}
    assert brief(load(log, map={"scorer": "judge.style"})) == {"s0": "0"}


def test_inspect_without_scores_is_refused(refusal):
    assert "no verdict" in refusal(inspect_log([None, "maybe"]))


def test_inspect_keeps_numbers_that_cannot_be_positions(load):
    assert set(brief(load(inspect_log("CC", [101, 102])))) == {"101", "102"}
    assert set(brief(load(inspect_log("CC", [1, 3])))) == {case_id("q1"), case_id("q3")}


def test_inspect_limit_is_partial(load):
    log = inspect_log("CC")
    log["eval"]["dataset"]["samples"] = 100
    assert load(log).partial


def test_shuffled_choices_are_no_edit(load):
    log = inspect_log("CC")
    log["samples"][0] |= {"choices": ["x", "y"], "target": "A"}
    log["samples"][1] |= {"choices": ["y", "x"], "target": "B"}
    assert [trial.expected for trial in load(log).trials] == ["x", "x"]


def test_deepeval_conversation_and_pytest_position(load):
    turns = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]
    run = {
        "testCases": [{"name": "test_bot[golden3]", "input": "q", "success": True}],
        "conversationalTestCases": [{"name": "conversational_test_case_0", "turns": turns, "success": False}],
    }
    assert brief(load(run)) == {f"test_bot[{case_id('q')}]": "1", case_id("hi"): "0"}


def test_pydantic_scores_need_a_threshold(load):
    for value in (1, 0.8):
        case = {"name": "a", "inputs": "q", "assertions": {}, "scores": {"grade": {"value": value}}}
        assert brief(load({"cases": [case], "failures": []})) == {"a": "n"}
        assert brief(load({"cases": [case], "failures": []}, pass_at=0.5)) == {"a": "1"}


def test_lm_eval_multiple_choice(load):
    row = {"doc_id": 0, "doc": {"question": "q"}, "target": "1", "perplexity": -3.2, "acc": 1.0}
    row["filtered_resps"] = [["-10.5", "False"], ["-9.1", "True"]]
    first, second = load([row, row | {"doc_id": 1, "doc": {"question": "r"}, "acc": 0}]).trials
    assert (first.outcome, first.output, second.outcome) == ("1", "1", "0")


def test_folders(harness_files, tmp_path, load, refusal):
    logs = tmp_path / "logs"
    logs.mkdir()
    assert "no result files" in refusal(logs)
    shutil.copy(harness_files / "inspect" / "before.eval", logs)
    assert len(load(logs).trials) == 16
    shutil.copy(harness_files / "inspect" / "after.eval", logs)
    assert "more than one run" in refusal(logs)
    for task in ("one_a", "two"):
        row = {"doc_id": 0, "doc": {"question": "q"}, "resps": [], "acc": 1}
        (logs / f"samples_{task}_2026-01-02T03-04-05.6.jsonl").write_text(json.dumps(row))
    assert sorted({trial.id: trial.type for trial in load(logs).trials}.values()) == ["one_a", "two"]


def test_openai_evals(load):
    def event(sample, number, kind, **data):
        return {"run_id": "r", "event_id": number, "sample_id": f"t.dev.{sample}", "type": kind, "data": data}

    def asked(question):
        return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]

    events = [
        event(0, 0, "sampling", prompt=asked("a"), sampled=["yes"]),
        event(0, 1, "match", correct=True, expected="yes"),
        event(1, 2, "sampling", prompt=asked("b"), sampled=["no"]),
        event(1, 3, "sampling", prompt=asked("Grade this"), sampled=["N"]),
        event(1, 4, "metrics", choice="N", score=0.0),
        event(2, 5, "sampling", prompt=asked("c")),
        event(2, 6, "error", message="timeout"),
    ][::-1]
    reading = load([{"spec": {}}, {"final_report": {}}, *events])
    assert brief(reading) == {case_id("a"): "1", case_id("b"): "0", case_id("c"): "e"}
    assert not reading.partial
    assert load([{"spec": {}}, *events]).partial


def test_ragas(load):
    table = "\ufeff,user_input,response,noise_sensitivity,faithfulness,context_recall\n"
    table += '0,"a\nb",x,0,0.9,0\n1,c,y,1,,1\n'
    assert list(brief(load(table)).values()) == ["n", "n"]
    reading = load(table, pass_at=0.5)
    assert (reading.format, brief(reading)) == ("Ragas CSV", {case_id("a\nb"): "1", case_id("c"): "e"})
    assert reading.trials[0].scores == {"noise_sensitivity": 0, "faithfulness": 0.9, "context_recall": 0}
    assert list(brief(load(table, map={"metric": "context_recall"})).values()) == ["0", "1"]
    assert list(brief(load("user_input,faithfulness\nq,NaN\n", pass_at=0.5)).values()) == ["e"]


def test_junit_from_other_tools(load):
    report = """<testsuite name="s"><testsuite name="inner"><testcase name="a"><failure/></testcase>
        <testcase name="a"/><testcase name="b" status="notrun"/></testsuite></testsuite>"""
    assert brief(load(report)) == {"inner::a": "0", "inner::b": "s"}


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("promptfoo/before.json", "testCase.vars.expected"),
        ("promptfoo/before.csv", "vars.expected"),
        ("inspect/before.eval", "target"),
        ("deepeval/before.json", "expectedOutput"),
        ("pydantic-evals/before.json", "expected_output"),
        ("lm-eval/before.jsonl", "doc.answer"),
        ("pytest/before.xml", "properties.expected"),
    ],
)
def test_map(name, path, harness_files, load, refusal):
    trials = load(harness_files / name, map={"type": path, "tags.answer": path}).trials
    trial = next(trial for trial in trials if "book-one-way" in trial.id)
    assert (trial.type, trial.tags) == ("confirmed", (("answer", "confirmed"),))
    assert f"Did you mean {path!r}?" in refusal(harness_files / name, map={"type": path + "x"})
    assert "nothing at 'nope'" in refusal(harness_files / name, map={"metric": "nope"})
    assert "filter" in refusal(harness_files / name, map={"filter": "nope"})


def test_a_chosen_metric_decides(harness_files, load):
    reading = load(harness_files / "deepeval" / "before.json", map={"metric": "Helpfulness"})
    for trial in reading.trials:
        assert trial.outcome in ("e", "1" if trial.scores["Helpfulness"] >= 0.5 else "0")
    reading = load(harness_files / "inspect" / "before.eval", map={"metric": "helpfulness"}, pass_at=0.9)
    assert brief(reading)["book-group"] == "1"
    assert brief(reading)["book-one-way"] == "0"


def test_from_overrides_the_guess(harness_files, load, refusal):
    assert load("question,faithfulness,passed\nq,1,no\n", format="ragas").trials[0].outcome == "1"
    assert load(harness_files / "pytest" / "before.xml", format="pytest").format == "JUnit XML"
    assert "looks like XML" in refusal(harness_files / "pytest" / "before.xml", format="csv")
    assert "Did you mean 'promptfoo'" in refusal("x", format="promtfoo")


@pytest.mark.parametrize(
    ("scorer", "score", "outcome"),
    [
        ("judge", {"reason": "grader_failed"}, "e"),
        ("judge", {"reason": "scoring_failed"}, "e"),
        ("judge", {"metadata": {"unscored_reason": "grade_parse_failure"}}, "e"),
        ("judge", {"metadata": {"panel": {"failures": [{}]}}}, "e"),
        ("model_graded_fact", {}, "e"),
        ("judge", {"reason": "refusal"}, "0"),
        ("judge", {"reason": "excluded"}, "s"),
        ("judge", {}, "s"),
    ],
)
def test_why_inspect_gave_no_score(scorer, score, outcome, load):
    log = inspect_log("CC")
    log["samples"][0]["scores"] = {scorer: {"value": "C"}}
    log["samples"][1]["scores"] = {scorer: {"value": float("nan"), **score}}
    assert brief(load(log)) == {"s0": "1", "s1": outcome}


def test_inspect_shards_are_whole_only_if_they_finished_and_hold_every_case(load):
    def shard(ids, status="success", task="t"):
        log = inspect_log("C" * len(ids), list(ids)) | {"status": status}
        log["eval"] |= {"task": task, "dataset": {"samples": 4}}
        return load(log)

    def partial(*readings):
        join_shards(readings)
        assert all(bool(reading.notes) == reading.partial for reading in readings)
        return any(reading.partial for reading in readings)

    assert not partial(shard("ab"), shard("c"), shard("cd"))
    assert partial(shard("ab"), shard("bc"))
    assert partial(shard("ab"), shard("cd", status="cancelled"))
    assert partial(shard("ab"), shard("cd", task="other"))


def test_promptfoo_shards_and_repeats(load):
    def shard(questions):
        rows = [promptfoo_row(q=q) | {"testIdx": n, "repeatGroupId": q} for n, q in enumerate(questions)]
        config = {"tests": [{"vars": {"q": q}} for q in "abcd"]}
        return load({"evalId": "e", "results": {"results": rows}, "config": config})

    assert shard("aabb").partial and not shard("abcd").partial
    for second, partial in (("cd", False), ("bc", True)):
        readings = [shard("ab"), shard(second)]
        join_shards(readings)
        assert [reading.partial for reading in readings] == [partial, partial]


def test_directions_that_a_file_fixes(load):
    def deepeval(score, success):
        metric = {"name": "Toxicity", "score": score, "threshold": 0.5, "success": success}
        return load({"testCases": [{"input": "q", "success": success, "metricsData": [metric]}]}).better

    assert deepeval(0.1, True) == deepeval(0.9, False) == {"Toxicity": "lower"}
    assert deepeval(0.9, True) == {"Toxicity": "higher"} and deepeval(0.5, True) == {}
    graded = {"componentResults": [{"assertion": {"type": "llm-rubric", "metric": "toxicity"}}]}
    row = promptfoo_row(q="x") | {"gradingResult": graded, "namedScores": {"toxicity": 1, "own": 3}}
    assert load([row]).better == {"toxicity": "higher"}
    assert load(inspect_log("CI")).better == {"judge": "higher"} and load(inspect_log([0.2])).better == {}


@pytest.mark.parametrize(
    ("columns", "deciding"),
    [
        ("user_input,response,reference,string_present,exact_match", "string_present"),
        ("user_input,response,exact_match,faithfulness", "exact_match"),
        ("user_input,response,is_polite,faithfulness", "is_polite"),
        ("user_input,response,cost_awareness,mentions_policy", "cost_awareness"),
        ("user_input,retrieved_contexts,id_based_context_recall,faithfulness", "id_based_context_recall"),
        ("user_input,response,topic_adherence(mode=f1),tool_call_accuracy", "topic_adherence(mode=f1)"),
        ("chapter,user_input,response,top_k,difficulty,run_id,faithfulness", "faithfulness"),
        ("question,answer,contexts,harmfulness,answer_relevancy", "answer_relevancy"),
    ],
)
def test_the_first_ragas_metric_decides_whatever_it_is_called(columns, deciding, load):
    for value, other in ("01", "10"):
        row = ",".join(value if name == deciding else other for name in columns.split(","))
        assert load(f"{columns}\n{row}\n").trials[0].outcome == value


@pytest.mark.parametrize(
    "columns",
    [
        "question,answer,quality",
        "user_input,response,exact_match",
        "id,user_input,trial,quality",
        "user_input,response",
    ],
)
def test_a_home_made_table_is_not_taken_for_ragas(columns):
    assert not ragas.recognises(columns.split(","))


def test_a_ragas_metric_that_should_be_low(load):
    reading = load("user_input,response,harmfulness\na,x,0\nb,y,1\n")
    assert [(trial.outcome, trial.score) for trial in reading.trials] == [("1", None), ("0", None)]


def test_a_ragas_conversation_is_named_by_the_users_turns_in_every_spelling(load):
    def sample(reply):
        turns = [("human", 'I\'m "late"'), ("ai", reply), ("tool", reply), ("human", "thanks")]
        return [{"content": content, "metadata": None, "type": kind} for kind, content in turns]

    found = [load([{"user_input": sample("one"), "agent_goal_accuracy": 1}] * 2).trials[0]]
    for cell in (repr(sample("two")), json.dumps(sample("three")), repr(sample("four")).replace("}, {", "}\n {")):
        quoted = cell.replace('"', '""')
        found += load(f'user_input,agent_goal_accuracy\n"{quoted}",1\n').trials
    assert {trial.id for trial in found} == {case_id('human: I\'m "late"\nhuman: thanks')}
    assert found[1].output == "ai: two\ntool: two"


def test_a_case_with_no_score_among_scored_ones_is_an_error(load):
    def case(name, **scores):
        found = {key: {"name": key, "value": value} for key, value in scores.items()}
        return {"name": name, "inputs": name, "assertions": {}, "scores": found}

    reading = load({"name": "run", "cases": [case("a", tone=0.5), case("b")]})
    assert [trial.outcome for trial in reading.trials] == ["n", "e"]
