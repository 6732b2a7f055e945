"""`[metrics]` and `[[rules]]`: reading them, standard names, and which of two is the stricter."""

from math import inf

import pytest

from evalstore import config
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import stricter, weakenings
from evalstore.model.metrics import MetricRule, MetricSettings, find_name, standard_direction


def suite(text, name="default"):
    return config.parse(f'watch = ["p"]\n{text}'.encode())[name]


def rule(keys):
    return "[[rules]]\n" + keys.replace("; ", "\n") + "\n"


def test_metrics_and_rules_are_read():
    found = suite(
        "[metrics.toxicity]\npass_at = 0.2\n[metrics.tone]\nbetter = 'higher'\nrange = [1, 5]\npass_at = 4\n"
        + rule("metric = 'cost'; types = 'billing'; max_rise = '20%'; max = 0.5; unsure = 'block'")
        + rule("metric = 'passed'; stat = 'each'; min = '80%'; level = 'warn'")
    )
    assert found.metrics == (
        MetricSettings("toxicity", passing=(-inf, 0.2)),
        MetricSettings("tone", "higher", (1, 5), (4, inf)),
    )
    assert found.rules == (
        MetricRule("cost", "max_rise", 0.2, relative=True, types=("billing",), unsure="block"),
        MetricRule("cost", "max", 0.5, types=("billing",), unsure="block"),
        MetricRule("passed", "min", 0.8, stat="each", level="warn"),
    )


def test_a_suite_keeps_the_top_level_metrics_that_it_does_not_declare():
    text = "[metrics.a]\nbetter = 'lower'\n[metrics.b]\nbetter = 'lower'\n[suites.x.metrics.b]\nbetter = 'higher'"
    assert [(each.name, each.better) for each in suite(text, "x").metrics] == [("a", "lower"), ("b", "higher")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rules]\nmetric = 'cost'", "double brackets"),
        (rule("max = 1"), "number 1: metric is missing"),
        (rule("metric = 'cost'; max = 1") + rule("metric = 'cost'"), "number 2: the rule asks nothing"),
        (rule("metric = 'cost'; max_raise = 1"), "Did you mean 'max_rise'"),
        (rule("metric = 'cost'; max = 1; critical = ['a']"), "move it above"),
        (rule("metric = 'latency'; max = '2s'"), "without quotes or a unit"),
        (rule("metric = 'latency'; max = '20%'"), "not a rate"),
        (rule("metric = 'latency'; max = nan"), "a number"),
        (rule("metric = 'score'; max_drop = -0.1"), "no minus sign"),
        (rule("metric = 'passed'; min = 85"), "from 0 to 1"),
        (rule("metric = 'passed'; min = 0.5; stat = 'p95'"), "no percentiles"),
        (rule("metric = 'cost'; max = 1; stat = 'p99'"), '"p95"'),
        (rule("metric = 'cost'; max = 1; min = 2"), "min is above max"),
        (rule("metric = 'cost'; max = 1; unsure = 'block'"), "unsure goes with"),
        ("[metrics]\ntone = 'higher'", r"\[metrics.tone\], then"),
        ("[metrics.tone]\npass_at = 3", "which side of 3"),
        ("[metrics.recall]\nrange = [1, 5]\npass_at = 0.8", "in the range"),
        ("[metrics.judge.tone]\nbetter = 'higher'", 'metrics."judge.tone"'),
        ("[metrics.errors]\nbetter = 'higher'", "built in"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(EvalstoreError, match=message):
        suite(text)


@pytest.mark.parametrize(
    ("better", "names"),
    [
        ("higher", "Answer Relevancy,gpt_groundedness,context_recall,recall@5,rougeL,f1_score,Correctness [GEval]"),
        ("higher", "llm_context_precision_without_reference,factual_correctness(mode=f1),exact_match,hit_rate"),
        ("lower", "Toxicity,hallucination_rate,noise_sensitivity(mode=relevant),retrieval_latency_ms,input_tokens"),
        (None, "non_toxic,no_hallucination,hallucination_free,answer_length,tokens_per_second,tone,unfaithfulness,7"),
    ],
)
def test_standard_directions(better, names):
    assert {name: standard_direction(name) for name in names.split(",")} == dict.fromkeys(names.split(","), better)


def test_names_are_found_whatever_their_case_and_punctuation():
    names = ["cost", "Answer Relevancy", "scores.cost"]
    found = [find_name(name, names) for name in ("answer_relevancy", "scores.Answer Relevancy", "scores.cost", "tone")]
    assert found == ["Answer Relevancy", "Answer Relevancy", "scores.cost", None]


BASE = "metric = 'recall'; types = ['a', 'b']; max_drop = 0.05; unsure = 'block'"


@pytest.mark.parametrize(
    ("was", "now"),
    [("0.05", "0.06"), ("0.05", "'1%'"), (", 'b'", ""), ("'block'", "'warn'"), ("unsure", "level = 'warn'; unsure")],
)
def test_a_loosened_rule_holds_until_it_has_landed(was, now):
    old, new = suite(rule(BASE)), suite(rule(BASE.replace(was, now)))
    assert weakenings(old, new) == ["the rule max_drop = 0.05 on recall in a, b is loosened"]
    assert old.rules[0]._replace(change="removed") in stricter(old, new).rules


@pytest.mark.parametrize(("was", "now"), [("0.05", "0.04"), ("'a', 'b'", "'*'"), ("recall", "Recall")])
def test_a_tightened_rule_replaces_the_old_one(was, now):
    old, new = suite(rule(BASE)), suite(rule(BASE.replace(was, now)))
    assert weakenings(old, new) == []
    assert stricter(old, new).rules == (new.rules[0]._replace(change="tightened"),)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[metrics.recall]\npass_at = 0.8", "[metrics.recall]\npass_at = 0.7", "pass_at of recall is loosened"),
        ("[metrics.bias]\npass_at = 0.2", "[metrics.bias]\npass_at = 0.3", "pass_at of bias is loosened"),
        ("[metrics.bias]\npass_at = 0.2", "", "pass_at of bias is removed"),
        ("[metrics.tone]\nbetter = 'higher'", "", "tone is no longer better when higher"),
        ("[metrics.recall]", "[metrics.recall]\nbetter = 'neither'", "recall is no longer better when higher"),
        ("[metrics.tone]\nrange = [1, 5]", "[metrics.tone]\nrange = [0, 100]", "the range of tone is widened"),
        ("unreviewed = 'block'", "unreviewed = 'unusual'", "unreviewed goes from block to unusual"),
        ("unreviewed = 'unusual'", "unreviewed = 'warn'", "unreviewed goes from unusual to warn"),
    ],
)
def test_weakenings_are_named_and_held_back_and_their_reverse_is_not(old, new, message):
    old, new = suite(old), suite(new)
    assert (weakenings(old, new), weakenings(new, old)) == ([message], [])
    for held in (stricter(old, new), stricter(new, old)):
        assert held._replace(metrics=tuple(each._replace(removed=False, unlanded=()) for each in held.metrics)) == old
