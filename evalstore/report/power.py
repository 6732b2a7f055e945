"""How small a change a suite can detect, as `power` reports it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from evalstore.baseline.project import Side
from evalstore.config import Suite
from evalstore.gate.flakiness import CasePast, Flakiness, disagreement
from evalstore.gate.sensitivity import Sensitivity, noise_sample, sensitivities
from evalstore.model.text import count, safe
from evalstore.report.builders.advice import add_repeats
from evalstore.report.flaky import title, unmeasured
from evalstore.report.renderers.terminal import table
from evalstore.report.words import percent
from evalstore.stats.power import cases_needed, cases_needed_for_scores, detectable, detectable_for_scores

USUAL_EFFECT = 0.05
TERMS = "Paired test, one trial a case, 95% confidence and 80% power."
_FLOOR = "However little noise there is, a pass rate moves beyond chance only when 6 or more cases change one way."


def _points(share: float) -> str:
    size = f"{100 * share:g}"
    return "1 point" if size == "1" else f"{size} points"


def rate_data(share: float | None, cases: int | None, effect: float) -> dict[str, Any]:
    return {
        "cases": cases,
        "disagreement": share,
        "detectable": detectable(share, cases) if share and cases else None,
        "effect": effect,
        "cases_needed": cases_needed(share, effect) if share else None,
    }


def score_data(variance: float, cases: int | None, effect: float) -> dict[str, Any]:
    return {
        "cases": cases,
        "variance": variance,
        "detectable": detectable_for_scores(variance, cases) if cases else None,
        "effect": effect,
        "cases_needed": cases_needed_for_scores(variance, effect),
    }


def _metric(found: Sensitivity) -> dict[str, Any]:
    return {
        "metric": found.metric.name,
        "type": found.scope or None,
        "rule": found.rule.setting if found.rule else None,
        "level": "block" if found.blocks else "warn",
        **{name: getattr(found, name) for name in ("cases", "variance", "detectable", "effect", "cases_needed")},
    }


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


def _stored_rate_lines(suite: Suite, data: Mapping[str, Any]) -> Iterator[str]:
    if data["disagreement"] is None:
        yield f"{unmeasured(suite)}\nOr assume a figure: --disagreement 0.15"
    elif not data["disagreement"]:
        yield "No case disagrees with itself, so there is no noise to estimate from: every changed verdict is real."
        yield _FLOOR
    else:
        yield from rate_lines(data)
        grid = [["type", "cases", "disagreement", "smallest change", f"cases for {_points(data['effect'])}"]]
        for row in data["types"]:
            smallest = f"{100 * row['detectable']:.1f} points" if row["detectable"] else "-"
            needed = f"{row['cases_needed']:,}" if row["cases_needed"] else "-"
            grid.append([safe(row["type"]), f"{row['cases']:,}", percent(row["disagreement"]), smallest, needed])
        yield from ["", *table(grid, [1, 2, 3, 4])]
        if any("-" in row[3:] for row in grid):
            yield "-: cannot be estimated, because such a change would exceed the disagreement."
        yield f"\n{TERMS}\nThese limits are for pass rates. The gate also checks each case by itself."


class SuitePower:
    """What a stored version can detect. `share`, `cases` and `effect` replace what is measured or usual."""

    def __init__(
        self,
        suite: Suite,
        side: Side,
        noise: Flakiness,
        *,
        share: float | None,
        cases: int | None,
        effect: float | None,
    ) -> None:
        self._suite, self._side, self._results = suite, side, noise.results

        def figures(pasts: Mapping[CasePast, int], cases: int | None = None) -> dict[str, Any]:
            own = sum(n for past, n in pasts.items() if past)
            return rate_data(share or disagreement(pasts).rate, cases or own, effect or USUAL_EFFECT)

        new = noise.results
        earlier = (each for each in side.lineage() if each.version != new.version) if new.version else ()
        self._sample = noise_sample(suite, new, earlier if new.extents else ())
        self._metrics = list(sensitivities(suite, self._sample, new, effect))
        scores = [each for each in self._metrics if each.metric.name == "score"]
        self.data = {
            "name": suite.name,
            "version": side.version,
            **figures(noise.pasts.counts(), cases),
            "types": [{"type": name, **figures(pasts)} for name, pasts in noise.by_type().items()],
            "score": _metric(max(scores, key=lambda each: each.cases)) if scores else None,
            "metrics": list(map(_metric, self._metrics)),
        }

    def _metric_lines(self) -> Iterator[str]:
        grid = [["metric", "in", "cases", "gate", "smallest change", "", "needs"]]
        for each in self._metrics:
            gate = "blocks" if each.blocks else "warns"
            needed = count(each.cases_needed, "case") if each.cases_needed else "-"
            names = [safe(each.metric.name), safe(each.scope or "all"), f"{each.cases:,}"]
            sizes = [each.metric.show(each.detectable), f"a change of {each.metric.show(each.effect)}", needed]
            grid.append([*names, f"{gate} ({each.rule.setting})" if each.rule else gate, *sizes])
        yield "The smallest change of a mean that the gate catches 80% of the time:"
        yield from table(grid, [2, 4, 6])
        if any(row[-1] == "-" for row in grid):
            yield "-: the gate allows a change of that size. Choose another with --effect."
        old, new, changed = self._sample
        if old:
            yield f"The noise is that of the edit from version {old.version[:8]} to {new.version[:8]}."
            if changed:
                yield f"That edit was a real change, so this overstates it. Measure it: {add_repeats(self._suite)}"
        else:
            yield "The noise is that between repeats. An edit moves more than a repeat does, so this is the best case."

    def lines(self) -> Iterator[str]:
        yield title(self._suite, self._side)
        if self._results.has_verdicts:
            yield from _stored_rate_lines(self._suite, self.data)
        if self._metrics:
            yield from ["", *self._metric_lines()]
        elif not self._results.has_verdicts:
            yield f"No score of known direction has repeats or an earlier version: {add_repeats(self._suite)}"
