"""The statistics against published and independently computed values."""

import json
from collections import Counter
from math import comb, exp, lgamma, log, pi, sqrt
from pathlib import Path
from random import Random
from statistics import fmean, stdev

import pytest

from evalstore.stats import estimates, power, significance
from evalstore.stats.bootstrap import bootstrap
from evalstore.stats.distributions import student_p, student_quantile
from evalstore.stats.means import MeanChange, Spread

VECTORS = json.loads((Path(__file__).parents[1] / "data" / "statistics-vectors.json").read_text())


def paired_interval(n, lost=0, won=0, sum_d=None, sum_d2=None):
    if sum_d is None:
        return estimates.rate_delta({-1: lost, 1: won, 0: n - lost - won}).interval
    return estimates.paired_interval(n, sum_d, sum_d2)


def fisher(b, m, s, k):
    ways, total = significance.fisher(b, m, s, k)
    return ways / total


METHODS = {
    "wilson": lambda n, passes=0, p=None: (
        estimates.wilson(p, n) if p else estimates.rate({1: passes, 0: n - passes})[1]
    ),
    "rate_interval": lambda scores: estimates.rate(Counter(scores))[1],
    "paired_interval": paired_interval,
    "mcnemar_two_sided": significance.mcnemar,
    "fisher_one_sided": fisher,
    "holm": lambda p: significance.holm(p),
    "type_p": lambda groups_b_m_s_k_count: significance.type_p({tuple(g[:4]): g[4] for g in groups_b_m_s_k_count}),
    "required_n": lambda disagreement, delta: power.cases_needed(disagreement, delta),
    "required_n_scores": lambda variance, delta: power.cases_needed_for_scores(variance, delta),
}


@pytest.mark.parametrize("vector", [vector for vector in VECTORS if vector["function"] in METHODS])
def test_vector(vector):
    found, tolerance = METHODS[vector["function"]](**vector["input"]), vector["abs_tol"]
    assert found == (pytest.approx(vector["expected"], rel=0, abs=tolerance) if tolerance else vector["expected"])


def integrated_p(t, df, steps=2000):
    """Simpson's rule on Student's density."""

    def density(x):
        return exp(lgamma((df + 1) / 2) - lgamma(df / 2) - log(df * pi) / 2 - (df + 1) / 2 * log(1 + x * x / df))

    weights = [1, *[4, 2] * (steps // 2 - 1), 4, 1]
    return 1 - 2 * t / steps / 3 * sum(weight * density(t * at / steps) for at, weight in enumerate(weights))


@pytest.mark.parametrize("df", [1, 2, 3, 4, 7, 30, 199, 200, 5000])
def test_student_against_its_integrated_density(df):
    tolerance = 1e-9 if df < 200 else 1e-5  # From 200 degrees up it is an approximation.
    for t in (0.1, 1, 2.5, 6):
        assert student_p(-t, df) == pytest.approx(integrated_p(t, df), abs=tolerance)
    assert integrated_p(student_quantile(df), df) == pytest.approx(0.05, abs=tolerance)


def test_student_on_the_sleep_data_of_1908():
    gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    change = MeanChange.of(len(gains), sum(gains), sum(gain * gain for gain in gains), others=Spread())
    margin = 2.262157 * stdev(gains) / sqrt(10)
    assert change.interval(0.05) == pytest.approx((1.58 - margin, 1.58 + margin), abs=1e-6)
    assert 2 * change.p(1) == pytest.approx(0.002833, abs=5e-7)


@pytest.mark.parametrize(
    "counts", [{-1: 7, 0: 189, 1: 4}, {-1: 2, 0: 5}, {-1: 150, 0: 300, 1: 110}, {-0.6: 9, -0.2: 30, 0: 50, 0.4: 11}]
)
def test_bootstrap_against_resampling_the_cases(counts):
    cases, random = list(Counter(counts).elements()), Random(1)
    means = sorted(fmean(random.choices(cases, k=len(cases))) for _ in range(4000))
    # One step of the lattice, or four standard errors of a percentile.
    tolerance = max(1.01 * min(abs(d) for d in counts if d) / len(cases), 0.25 * stdev(means))
    assert bootstrap(counts) == pytest.approx((means[100], means[-101]), abs=tolerance)
    assert bootstrap(counts) == bootstrap(dict(reversed(counts.items())))


def test_the_detectable_effect_inverts_the_sample_size():
    assert [round(100 * power.detectable(0.15, cases), 1) for cases in (200, 2000)] == [7.6, 2.4]
    assert power.detectable(0.15, 7) is power.detectable(0, 200) is power.detectable(1, 1) is None
    random = Random(0)
    for _ in range(200):
        share, cases = random.uniform(0.05, 1), random.randrange(200, 100_000)
        assert power.cases_needed(share, power.detectable(share, cases) * (1 + 1e-9)) == cases
        assert power.cases_needed_for_scores(share, power.detectable_for_scores(share, cases) * (1 + 1e-9)) == cases


@pytest.mark.parametrize(("cases", "expected"), [(400, 0.70), (469, 0.78), (498, 0.80)])
def test_exact_power_at_15_percent_disagreement_and_5_points(cases, expected):
    """The figures in stats/power.py."""

    def binomial(k, n, p):
        return comb(n, k) * p**k * (1 - p) ** (n - k)

    found = sum(
        binomial(flips, cases, 0.15) * binomial(lost, flips, 2 / 3)
        for flips in range(20, 130)
        for lost in range(flips + 1)
        if significance.mcnemar(lost, flips - lost) <= 0.05
    )
    assert round(found, 2) == expected
