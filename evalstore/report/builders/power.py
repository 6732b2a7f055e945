"""What `power` says about how small a change a suite can detect."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.gate.flakiness import CasePast, Flakiness, disagreement
from evalstore.gate.sensitivity import Sensitivity, noise_sample, sensitivities
from evalstore.history.graders import graded_alike
from evalstore.model.snapshot import Snapshot
from evalstore.report.builders.advice import add_repeats
from evalstore.report.builders.flaky import title, unmeasured
from evalstore.report.renderers.power import PowerReport, PowerRow
from evalstore.stats.power import cases_needed, cases_needed_for_scores, detectable, detectable_for_scores

USUAL_EFFECT = 0.05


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
        "cases": found.cases,
        "variance": found.variance,
        "detectable": found.detectable,
        "effect": found.effect,
        "cases_needed": found.cases_needed,
    }


def _row(found: Sensitivity) -> PowerRow:
    gate = "blocks" if found.blocks else "warns"
    if found.rule:
        gate += f" ({found.rule.setting})"
    return PowerRow(
        metric=found.metric.name,
        scope=found.scope or "all",
        cases=found.cases,
        gate=gate,
        detectable=found.metric.show(found.detectable),
        effect=found.metric.show(found.effect),
        cases_needed=found.cases_needed,
    )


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
        earlier: Iterable[Snapshot] = ()
        if new.version and new.extents:
            earlier = (each for each in graded_alike(side) if each.version != new.version)
        self._sample = noise_sample(suite, new, earlier)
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

    def _noise(self) -> Iterator[str]:
        old, new, changed = self._sample
        if not self._metrics:
            if not self._results.has_verdicts:
                yield f"No score of known direction has repeats or an earlier version: {add_repeats(self._suite)}"
        elif old is None:
            yield "The noise is that between repeats. An edit moves more than a repeat does, so this is the best case."
        else:
            yield f"The noise is that of the edit from version {old.version[:8]} to {new.version[:8]}."
            if changed:
                yield f"That edit was a real change, so this overstates it. Measure it: {add_repeats(self._suite)}"

    def report(self) -> PowerReport:
        return PowerReport(
            title=title(self._suite, self._side),
            rates=self.data if self._results.has_verdicts else None,
            unmeasured=unmeasured(self._suite),
            metrics=[_row(found) for found in self._metrics],
            noise=list(self._noise()),
        )
