"""The rules about metrics, on results in memory."""

from itertools import product
from random import Random

import pytest

from evalstore import config
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.paired import Metrics
from evalstore.gate.policy import stricter
from evalstore.gate.ranking import rank, ranking_metric
from evalstore.gate.sensitivity import NoiseSample, noise_sample, sensitivities
from evalstore.gate.situation import Situation
from evalstore.model.approval import Approval
from evalstore.model.recorded import Recorded
from evalstore.model.trial import COST_FIELDS, Trial
from evalstore.record.build import Builder

SIZES = {"billing": 10, "faq": 40, "shipping": 30}


def suite_of(text=""):
    return config.parse(f'watch = ["p"]\ncritical = ["billing"]\n{text.replace("; ", chr(10))}'.encode())["default"]


def results(value, sizes=SIZES, repeats=1, variants=("",)):
    """`value(type, number)` gives a trial's numbers by name, and perhaps its `outcome`."""
    trials = []
    for variant, (kind, size) in product(variants, sizes.items()):
        for number in [*range(size)] * repeats:
            found = dict(value(kind, number, variant) if variant else value(kind, number))
            own = {name: found.pop(name) for name in ("score", *COST_FIELDS) if name in found} | {"variant": variant}
            tags = (("risk", "high" if number < 3 else "low"),)
            trials.append(Trial(f"{kind}-{number}", found.pop("outcome", "n"), kind, tags=tags, scores=found, **own))
    builder = Builder(suite_of())
    builder.add(trials, "memory")
    return Recorded([builder.finish()])


def noisy(name, level, sd=0.01, seed=0, **options):
    """`level` is a number, or gives one from a case's type and number."""
    random = Random(seed)
    mean = level if callable(level) else lambda kind, number: level
    return results(lambda *case: {name: mean(*case) + random.gauss(0, sd)}, **options)


def only(kind, value, elsewhere, first=10**6):
    return lambda own, number: value if own == kind and number < first else elsewhere


def decided(old, new, text="", mode="strict", approvals=()):
    suite = suite_of(text) if isinstance(text, str) else text
    return decide(Situation(suite, Comparison(old, new, suite, approvals=approvals), mode=mode))


def found(*arguments, **options):
    """Return {(rule, key): level}, without the notes."""
    findings = decided(*arguments, **options).findings
    return {(each.rule, each.key): each.level for each in findings if each.level != "note"}


def outcomes(*arguments):
    return {check.scope.name: check.outcome for check in decided(*arguments).metrics.checks}


BLOCK = {("critical-score-drop", "recall@billing"): "block"}
MOVED = {("metric-moved", "tone@billing"): "block", ("metric-moved", "tone@non-critical"): "warn"}


@pytest.mark.parametrize("size", [2, 3, 10])
@pytest.mark.parametrize("others", [{}, {"faq": 40}])
def test_a_small_type_that_falls_as_one_blocks(size, others):
    sizes = {"billing": size} | others
    old, new = noisy("recall", 0.9, sizes=sizes), noisy("recall", only("billing", 0.65, 0.9), seed=1, sizes=sizes)
    assert found(old, new) == BLOCK


def test_ratings_that_all_lose_a_point_block():
    old, new = (results(lambda *_, s=score: {"score": s}, {"billing": 12}, repeats=5) for score in (5, 4))
    assert found(old, new) == {("critical-score-drop", "score@billing"): "block"}


def test_a_collapse_of_a_few_cases_blocks_and_so_does_one():
    old = noisy("recall", 0.9)
    assert found(old, noisy("recall", only("billing", 0.1, 0.9, first=3), seed=1)) == BLOCK
    assert found(old, noisy("recall", only("billing", 0.1, 0.9, first=1), seed=1)) == {
        ("case-score-drop", "recall:cases"): "block"
    }
    assert found(old, noisy("recall", only("billing", 0.5, 0.9, first=1), seed=1)) == {
        ("case-score-drop", "recall:cases"): "warn"
    }


@pytest.mark.parametrize(
    ("name", "text", "new", "expected"),
    [
        ("recall", "", only("faq", 0.2, 0.5), {("score-drop", "recall@faq"): "block"}),
        ("recall", "unreviewed = 'warn'", only("faq", 0.2, 0.5), {("score-drop", "recall@faq"): "warn"}),
        ("recall", "", only("faq", 0.42, 0.5), {("score-drop", "recall@faq"): "warn"}),
        ("recall", "", 0.2, BLOCK | {("score-drop", "recall@non-critical"): "block"}),
        ("recall", "", 0.49, {}),
        ("recall", "", 0.8, {}),
        ("recall", "[metrics.recall]; better = 'neither'", 0.2, {}),
        ("toxicity", "", 0.2, {}),
        ("toxicity", "", only("billing", 0.8, 0.5), {("critical-score-drop", "toxicity@billing"): "block"}),
        ("tone", "", 0.8, MOVED),
        ("tone", "", 0.2, MOVED),
        ("tone", "", 0.55, {}),
        ("tone", "[metrics.Tone]; better = 'higher'", 0.8, {}),
        ("cost", "", 1.5, {("cost-rise", "cost"): "warn"}),
        ("cost", "", 0.52, {}),
        ("tokens", "", only("billing", 1.5, 0.5), {("cost-rise", "tokens@billing"): "warn"}),
        ("latency", "", 1.5, {("cost-rise", "latency:p95"): "warn"}),
        ("latency", "", 0.2, {}),
    ],
)
def test_with_no_rules(name, text, new, expected):
    assert found(noisy(name, 0.5), noisy(name, new, seed=1), text) == expected


def test_critical_cases_that_a_tag_spreads_over_many_types_are_tested_together():
    sizes = {f"type{number}": 4 for number in range(20)}
    old, new = (noisy("recall", level, 0.1, seed, sizes=sizes) for seed, level in enumerate((0.7, 0.6)))
    suite = suite_of()._replace(critical=("risk=high",))
    assert found(old, new, suite)["critical-score-drop", "recall@critical"] == "block"


def test_a_tail_of_single_trials_is_no_rise_over_repeats():
    old, new = noisy("latency", 3, 1, repeats=5), noisy("latency", 3, 1, seed=1)
    metrics = decided(old, new).metrics.metrics
    assert metrics.series["latency"].values(metrics.suite, "p95").old == pytest.approx(4.64, abs=0.2)
    assert found(old, new) == {}


def test_errors_count_though_reruns_recovered_them():
    old = results(lambda *_: {"outcome": "1"})
    first = results(lambda kind, number: {"outcome": "e" if number < 8 else "1"}).runs[0]
    builder = Builder(suite_of(), rerun=True)
    builder.add((Trial(f"{kind}-{number}", "1", kind) for kind in SIZES for number in range(8)), "memory")
    reruns = builder.finish()
    reruns.id, reruns.header = "reruns", reruns.header._replace(kind="rerun", clock=2)
    assert found(old, Recorded([first, reruns])) == {("error-rise", "errors"): "warn"}


@pytest.mark.parametrize(
    ("kind", "lost", "level"),
    [
        ("billing", 10, "block"),
        ("billing", 6, "block"),
        ("faq", 20, "warn"),
        ("billing", 1, "block"),
        ("faq", 2, "note"),
    ],
)
def test_scores_that_go_missing(kind, lost, level):
    new = results(lambda own, number: {"cost": 1} | ({} if own == kind and number < lost else {"recall": 0.9}))
    (finding,) = decided(results(lambda *_: {"cost": 1, "recall": 0.9}), new).findings
    assert (finding.rule, finding.level, len(finding.rows)) == ("score-missing", level, lost)


DROP = "[[rules]]; metric = 'recall'; max_drop = 0.05; "


@pytest.mark.parametrize(
    ("level", "sd", "outcome", "verdicts"),
    [(0.58, 0.01, "within", []), (0.5, 0.01, "worse", ["block"]), (0.6, 0.25, "unsure", ["warn"])],
)
def test_the_three_outcomes(level, sd, outcome, verdicts):
    old, new = noisy("recall", 0.6, sd), noisy("recall", only("billing", level, 0.6), sd, seed=1)
    rule = DROP + "types = ['bill*']"
    assert outcomes(old, new, rule) == {"billing": outcome}
    assert list(found(old, new, rule).values()) == verdicts
    assert list(found(old, new, rule + "; unsure = 'block'").values()) == ["block"] * len(verdicts)
    assert list(found(old, new, rule + "; level = 'warn'").values()) == ["warn"] * len(verdicts)


def test_the_cases_that_would_tell_mostly_do():
    def check(size, seed):
        sides = (noisy("recall", 0.5, 0.1, 2 * seed + side, sizes={"faq": size}) for side in (0, 1))
        return decided(*sides, DROP).metrics.checks[0]

    unsure = (each for seed in range(30) if (each := check(12, seed)).outcome == "unsure")
    needed = min(unsure, key=lambda each: abs(each.new - each.old)).cases_needed
    assert sum(check(needed, seed).outcome == "within" for seed in range(20)) >= 10
    assert needed < 150


def test_each_type_and_each_tag_is_judged_by_itself():
    old, new = noisy("recall", 0.6), noisy("recall", only("faq", 0.4, 0.6), seed=1)
    assert outcomes(old, new, DROP + "types = ['*']") == {"billing": "within", "faq": "worse", "shipping": "within"}
    assert outcomes(old, new, DROP + "types = ['risk = l*']") == {"risk=low": "worse"}
    assert found(old, new, DROP + "types = ['faq']", mode="wip") == {("max-drop", "recall@faq"): "warn"}


def test_a_rule_on_the_suite_does_not_let_a_critical_type_collapse():
    old, new = noisy("recall", 0.6), noisy("recall", only("billing", 0.4, 0.6), seed=1)
    assert outcomes(old, new, DROP) == {"": "within"}
    assert found(old, new, DROP) == BLOCK


def test_a_push_cannot_bring_the_rule_that_excuses_it():
    old, new = noisy("recall", 0.9), noisy("recall", only("billing", 0.6, 0.9), seed=1)
    lax = suite_of("[[rules]]; metric = 'recall'; types = ['billing']; max_drop = 0.5")
    assert found(old, new, lax) == {}
    assert found(old, new, stricter(suite_of(), lax)) == BLOCK
    assert found(old, new, stricter(suite_of(DROP + "types = ['billing']"), lax)) == {
        ("max-drop", "recall@billing"): "block"
    }


@pytest.mark.parametrize("name", ["cost", "errors"])
def test_a_rise_from_zero_is_a_rise(name):
    old = results(lambda *_: {"cost": 0, "outcome": "0"})
    new = results(lambda kind, number: {"cost": 0.01, "outcome": "e" if number < 5 else "0"})
    rule = f"[[rules]]; metric = '{name}'; max_rise = '20%'"
    assert outcomes(old, new, rule) == {"": "worse"}
    assert outcomes(old, results(lambda *_: {"cost": 0, "outcome": "0"}), rule) == {"": "within"}


def test_a_slow_tail_moves_p95_and_not_p50():
    sizes = {"faq": 200}
    old, new = noisy("latency", 1, 0.05, sizes=sizes), noisy("latency", only("faq", 4, 1, 30), 0.05, 1, sizes=sizes)
    rule = "[[rules]]; metric = 'latency'; max_rise = '20%'; stat = "
    assert [outcomes(old, new, f"{rule}'{stat}'")[""] for stat in ("p50", "p95")] == ["within", "worse"]


@pytest.mark.parametrize(
    ("limit", "outcome"),
    [("max = 0.3", "within"), ("min = 0.3", "within"), ("max = 0.29", "worse"), ("stat = 'each'; min = 0.3", "worse")],
)
def test_limits_hold_at_their_edge(limit, outcome):
    both = results(lambda kind, number: {"recall": (0.2, 0.4)[number % 2]})
    assert outcomes(both, both, f"[[rules]]; metric = 'recall'; {limit}") == {"": outcome}


def test_every_case_passes_8_of_10():
    marks = {0: iter("1111111100"), 1: iter("1111111000")}
    both = results(lambda kind, number: {"outcome": next(marks[number])}, {"billing": 2}, repeats=10)
    (finding,) = decided(both, both, "[[rules]]; metric = 'passed'; stat = 'each'; min = '80%'").findings
    assert (finding.rule, finding.level, list(finding.rows)) == ("limit", "block", [1])
    assert "billing-1 (70.0%)" in finding.message


@pytest.mark.parametrize(("sd", "repeats", "outcome"), [(0, 1, "worse"), (0.01, 3, "worse"), (0.2, 3, "unsure")])
def test_only_measured_noise_excuses_one_case(sd, repeats, outcome):
    old = noisy("recall", 0.6, sd, repeats=repeats)
    new = noisy("recall", only("faq", 0.4, 0.6, first=1), sd, seed=1, repeats=repeats)
    assert outcomes(old, new, DROP + "stat = 'each'") == {"": outcome}


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ("metric = 'recal'", "Did you mean 'recall'"),
        ("metric = 'passed'", "The results have errors, recall"),
        ("metric = 'recall'; types = ['faq', 'biling']", "Did you mean 'billing'"),
        ("metric = 'recall'; types = ['risk=hihg']", "Did you mean 'risk=high'"),
    ],
)
def test_a_rule_that_matches_nothing_blocks_until_it_is_corrected(keys, hint):
    old, new, wrong = noisy("recall", 0.6), noisy("recall", 0.6, seed=1), suite_of(f"[[rules]]; min = 0.1; {keys}")
    finding = decided(old, new, wrong).findings[0]
    assert (finding.rule, finding.level) == ("rule-unmatched", "block") and hint in finding.message
    assert found(old, new, stricter(wrong, suite_of())) == {}


def test_ten_rules_share_one_budget():
    names = [f"m{number}" for number in range(10)]
    suite, random = suite_of("".join(f"[[rules]]; metric = '{name}'; max_drop = 0; " for name in names)), Random(0)
    draws = [results(lambda *_: {name: random.gauss(0, 1) for name in names}, {"faq": 30}) for _ in range(101)]
    blocked = sum("block" in found(*draws[at : at + 2], suite).values() for at in range(100))
    assert blocked <= 5


def test_power_knows_that_a_rating_moves_in_whole_steps():
    old, same = (results(lambda *_: {"recall": 1}) for _ in range(2))
    cases = round(10 * next(sensitivities(suite_of(), NoiseSample(old, same), same, None)).detectable)
    caught = [
        found(old, results(lambda *case, n=n: {"recall": only("billing", 0, 1, n)(*case)})) == BLOCK for n in (1, cases)
    ]
    assert caught == [False, True] and cases <= 6


def test_the_gate_catches_what_power_says_it_does():
    sizes = {"billing": 30, "faq": 30}
    draws = [noisy("recall", 0.6, 0.1, seed, sizes=sizes) for seed in range(60)]
    said = [
        next(sensitivities(suite_of(), NoiseSample(*draws[at : at + 2]), draws[at], None)).detectable
        for at in range(0, 60, 2)
    ]
    level = only("billing", 0.6 - sum(said) / len(said), 0.6)
    caught = sum(
        found(old, noisy("recall", level, 0.1, 100 + at, sizes=sizes)).keys() >= BLOCK.keys()
        for at, old in enumerate(draws)
    )
    assert 0.7 <= caught / 60 <= 0.93


def test_the_luckiest_of_equal_candidates_is_seldom_called_better():
    draws = [noisy("recall", 0.5, 0.1, seed, sizes={"faq": 20}) for seed in range(46)]
    called = 0
    for at in range(40):
        candidates = [Metrics(Comparison(draws[at], each, suite_of())) for each in draws[at + 1 : at + 7]]
        places = rank(candidates, ranking_metric(candidates, None))
        called += places[0].differs or not all(place.close for place in places)
    assert called <= 4


def after_approving(old, seen, later, text=""):
    """Return what is left of the findings about `later`, once all those about `seen` are approved."""
    findings = [each for each in decided(old, seen, text).findings if each.key and each.level != "note"]
    assert findings
    readings = tuple(reading for each in findings for reading in each.readings)
    approval = Approval("fine", findings=tuple(each.key for each in findings), seen=readings)
    return [each for each in decided(old, later, text, approvals=[approval]).findings if each.level != "note"]


@pytest.mark.parametrize(
    "rule", ["", "max_drop = 0.05", "min = 0.85", "stat = 'p50'; min = 0.85", "stat = 'each'; min = 0.85"]
)
def test_an_approval_covers_the_fall_that_was_seen_and_no_more(rule):
    text = rule and f"[[rules]]; metric = 'recall'; types = ['billing']; {rule}"
    old, seen = noisy("recall", 0.9, 0.004), noisy("recall", only("billing", 0.8, 0.9), 0.004, seed=1)
    for level, covered in ((0.8, True), (0.83, True), (0.7, False)):
        left = after_approving(old, seen, noisy("recall", only("billing", level, 0.9), 0.004, seed=2), text)
        assert bool(left) != covered
        assert all(each.level == "block" and "beyond what was approved" in each.message for each in left)


def test_an_approval_survives_the_noise_of_evaluating_again():
    def draws(at):
        levels = (0.7, only("billing", 0.4, 0.7), only("billing", 0.4, 0.7))
        return (noisy("recall", level, 0.1, 3 * at + n, sizes={"billing": 30}) for n, level in enumerate(levels))

    assert sum(bool(after_approving(*draws(at))) for at in range(40)) <= 3


def test_an_approval_covers_no_other_cases_no_further_gaps_and_no_other_direction():
    old = noisy("recall", 0.9)
    one, two = (noisy("recall", only("billing", 0.1, 0.9, first=n), seed=1) for n in (1, 2))
    assert [each.key for each in after_approving(old, one, two)] == ["recall:cases"]
    few, more, every = (
        results(lambda kind, number, n=n: {} if kind == "billing" and number < n else {"recall": 0.9})
        for n in (2, 3, 9)
    )
    assert not after_approving(old, more, few)
    assert after_approving(old, few, more) and after_approving(old, few, every)
    assert after_approving(*(noisy("tone", level) for level in (0.5, 0.8, 0.2)))


def test_a_margin_replaces_the_default_only_for_its_own_statistic():
    old, new = noisy("recall", 0.9), noisy("recall", only("billing", 0.1, 0.9, first=3), seed=1)
    assert found(old, new, DROP + "types = ['billing']; stat = 'p50'").items() >= BLOCK.items()
    old, new = noisy("latency", 1), noisy("latency", only("faq", 1.9, 1, first=20), seed=1)
    rule = "[[rules]]; metric = 'latency'; max_rise = '100%'"
    assert found(old, new, rule) == {("cost-rise", "latency:p95@faq"): "warn"}
    assert found(old, new, rule + "; stat = 'p95'") == {}


@pytest.mark.parametrize(
    ("name", "level", "keys", "refused"),
    [
        ("recall", 0.9, "max_drop = 5", True),
        ("recall", 0.9, "max_drop = '100%'", True),
        ("recall", 80, "max_drop = 5", False),
        ("recall", 0.9, "max_drop = 5; [metrics.recall]; range = [0, 10]", False),
        ("recall", -0.9, "max_drop = 5", False),
        ("toxicity", 0.2, "max_rise = 5", True),
        ("calls", 0.5, "max_rise = 5", False),
        ("cost", 0.5, "max_rise = 5", False),
    ],
)
def test_a_margin_that_cannot_fail_is_refused(name, level, keys, refused):
    findings = found(noisy(name, level), noisy(name, level, seed=1), f"[[rules]]; metric = '{name}'; {keys}")
    assert findings == ({("rule-unmatched", ""): "block"} if refused else {})


def test_each_variant_is_judged_by_itself():
    def matrix(fall, rise):
        def value(kind, number, variant):
            recall = 0.9 - fall * ((kind, variant) == ("billing", "big"))
            return {"recall": recall, "cost": {"big": 1, "small": 0.01 * rise, "other": 0.01}[variant]}

        return results(value, variants=("big", "small", "other"))

    old, new = matrix(0, 1), matrix(0.5, 2)
    rules = DROP + "types = ['billing']; [[rules]]; metric = 'cost'; max_rise = '20%'"
    assert found(old, new, rules) == {("max-drop", "recall@billing/big"): "block", ("max-rise", "cost/small"): "block"}
    assert found(old, new) == {
        ("critical-score-drop", "recall@billing/big"): "block",
        ("cost-rise", "cost/small"): "warn",
    }


@pytest.mark.parametrize(
    ("sd", "repeats", "dear", "outcome"),
    [(0, 5, 50, "worse"), (0, 5, 10, "within"), (0, 1, 50, "unsure"), (0.01, 5, 50, "worse"), (0.2, 5, 50, "unsure")],
)
def test_where_repeats_show_no_noise_a_margin_is_exact(sd, repeats, dear, outcome):
    old, new = noisy("cost", 1, sd, repeats=repeats), noisy("cost", only("faq", dear, 1, first=1), sd, seed=1)
    assert outcomes(old, new, "[[rules]]; metric = 'cost'; max_rise = '20%'") == {"": outcome}


def test_a_margin_on_passes_is_exact_where_no_repeat_disagrees():
    new = results(lambda kind, number: {"outcome": "0" if (kind, number) == ("billing", 0) else "1"})
    rule = "[[rules]]; metric = 'passed'; types = ['billing']; max_drop = 0.05"
    olds = (results(lambda *_: {"outcome": "1"}, repeats=repeats) for repeats in (1, 5))
    assert [outcomes(old, new, rule)["billing"] for old in olds] == ["unsure", "worse"]


@pytest.mark.parametrize("sd", [0, 0.005])
def test_with_little_noise_only_gains_elsewhere_excuse_a_fall(sd):
    old = noisy("recall", 0.7, sd, repeats=5)
    fall = only("billing", 0.4, 0.7, first=2)
    assert found(old, noisy("recall", fall, sd, seed=1)) == BLOCK
    assert found(old, noisy("recall", lambda *case: 1 if case == ("faq", 0) else fall(*case), 0)) == {}


def test_a_metrics_table_that_names_no_metric_blocks_until_it_is_corrected():
    old, new, wrong = noisy("recall", 0.6), noisy("recall", 0.6, seed=1), suite_of("[metrics.recal]; better = 'higher'")
    (finding,) = decided(old, new, wrong).findings
    assert (finding.rule, finding.level) == ("rule-unmatched", "block") and "Did you mean 'recall'" in finding.message
    assert found(old, new, stricter(wrong, suite_of())) == {}
    for table, blocks in (("metrics.recal", True), ("metrics.bleu", False), ("suites.a.metrics.bleu", True)):
        suite = config.parse(f'watch = ["p"]\n[suites.a]\n[suites.b]\n[{table}]\nbetter = "higher"'.encode())["a"]
        assert bool(found(old, new, suite)) == blocks


def ranked(old, *news):
    candidates = [Metrics(Comparison(old, each, suite_of())) for each in news]
    return rank(candidates, ranking_metric(candidates, None))


def test_a_candidate_that_mostly_errors_ranks_last_and_a_score_breaks_a_tie():
    old = results(lambda kind, number: {"outcome": "10"[number % 2]})
    crashing = results(lambda kind, number: {"outcome": "1" if number < 10 else "e"})
    good = results(lambda kind, number: {"outcome": "1" if number < 10 else "10"[number % 2]})
    assert [(each.candidate, each.differs) for each in ranked(old, crashing, good)] == [(1, True), (0, False)]
    assert ranked(old, crashing)[0].partial
    first, second = ranked(*(results(lambda *_, s=s: {"outcome": "1", "recall": s}) for s in (0.8, 0.5, 0.95)))
    assert (first.candidate, second.behind_in.name) == (1, "recall")


@pytest.mark.parametrize("repeats", [1, 5])
def test_power_does_not_take_a_break_or_its_fix_for_noise(repeats):
    broken, fixed = noisy("recall", only("billing", 0, 0.9, first=3), seed=1), noisy("recall", 0.9, seed=2)
    earlier = [noisy("recall", 0.9, seed=3 + at, repeats=repeats) for at in range(2 if repeats == 1 else 1)]
    sample = noise_sample(suite_of(), fixed, [broken, *earlier])
    assert next(sensitivities(suite_of(), sample, fixed, None)).detectable < 0.05
    assert noise_sample(suite_of(), fixed, [broken]).changed
