"""How small a change a suite can detect. The figures are those of `power --format json`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalstore.model.text import count, safe
from evalstore.report.renderers.terminal import table
from evalstore.report.words import percent

TERMS = "Paired test, one trial a case, 95% confidence and 80% power."
_FLOOR = "However little noise there is, a pass rate moves beyond chance only when 6 or more cases change one way."


class PowerRow(NamedTuple):
    """One test that the gate makes of a metric's mean."""

    metric: str
    scope: str
    cases: int
    gate: str
    detectable: str
    effect: str
    cases_needed: int | None


class PowerReport(NamedTuple):
    title: str
    rates: Mapping[str, Any] | None
    """None for a suite without verdicts."""
    unmeasured: str
    """What to say if there is no figure for the disagreement."""
    metrics: Sequence[PowerRow]
    noise: Sequence[str]
    """Sentences on where the metrics' noise was measured, or on why it was not."""


def _points(share: float) -> str:
    size = f"{100 * share:g}"
    return "1 point" if size == "1" else f"{size} points"


def rate_lines(data: Mapping[str, Any]) -> Iterator[str]:
    share, effect = f"{percent(data['disagreement'])} disagreement", _points(data["effect"])
    if data["detectable"]:
        smallest = f"{100 * data['detectable']:.1f} points"
        yield f"With {share}, {count(data['cases'], 'case')} can show a change of {smallest}."
    elif data["cases"]:
        yield f"With {share}, the smallest change that shows in {count(data['cases'], 'case')} cannot be estimated."
        yield _FLOOR
    if data["cases_needed"]:
        yield f"A change of {effect} needs about {count(data['cases_needed'], 'case')} at {share}."
    else:
        yield f"A change of {effect} moves more cases than {share} allows. Assume more with --disagreement."


def score_lines(data: Mapping[str, Any]) -> Iterator[str]:
    spread = f"score differences of variance {data['variance']:.3g}"
    if data["detectable"]:
        yield f"With {spread}, {count(data['cases'], 'case')} can show a change of {data['detectable']:.3g}."
    yield f"A change of {data['effect']:g} in the mean score needs about {count(data['cases_needed'], 'case')}."


def _types(data: Mapping[str, Any]) -> Iterator[str]:
    grid = [["type", "cases", "disagreement", "smallest change", f"cases for {_points(data['effect'])}"]]
    for row in data["types"]:
        smallest = f"{100 * row['detectable']:.1f} points" if row["detectable"] else "-"
        needed = f"{row['cases_needed']:,}" if row["cases_needed"] else "-"
        grid.append([safe(row["type"]), f"{row['cases']:,}", percent(row["disagreement"]), smallest, needed])
    yield from table(grid, right=[1, 2, 3, 4])
    if not all(row["detectable"] and row["cases_needed"] for row in data["types"]):
        yield "-: cannot be estimated, because such a change would exceed the disagreement."


def _stored_rates(data: Mapping[str, Any], unmeasured: str) -> Iterator[str]:
    if data["disagreement"] is None:
        yield unmeasured
        yield "Or assume a figure: --disagreement 0.15"
    elif not data["disagreement"]:
        yield "No case disagrees with itself, so there is no noise to estimate from: every changed verdict is real."
        yield _FLOOR
    else:
        yield from rate_lines(data)
        yield ""
        yield from _types(data)
        yield ""
        yield TERMS
        yield "These limits are for pass rates. The gate also checks each case by itself."


def _metrics(rows: Sequence[PowerRow]) -> Iterator[str]:
    grid = [["metric", "in", "cases", "gate", "smallest change", "", "needs"]]
    for row in rows:
        needed = count(row.cases_needed, "case") if row.cases_needed else "-"
        tested = [safe(row.metric), safe(row.scope), f"{row.cases:,}", row.gate]
        grid.append([*tested, row.detectable, f"a change of {row.effect}", needed])
    yield ""
    yield "The smallest change of a mean that the gate catches 80% of the time:"
    yield from table(grid, right=[2, 4, 6])
    if not all(row.cases_needed for row in rows):
        yield "-: the gate allows a change of that size. Choose another with --effect."


def power_lines(report: PowerReport) -> Iterator[str]:
    yield report.title
    if report.rates:
        yield from _stored_rates(report.rates, report.unmeasured)
    if report.metrics:
        yield from _metrics(report.metrics)
    yield from report.noise
