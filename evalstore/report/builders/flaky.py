"""What `flaky` says about how much a suite disagrees with itself."""

from collections import Counter
from typing import Any

from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.gate.flakiness import Flakiness, disagreement, pass_all
from evalstore.model.cases import Case
from evalstore.model.text import safe
from evalstore.report.builders.advice import add_repeats, command
from evalstore.report.builders.data import side_data
from evalstore.report.renderers.flaky import FlakyReport


def title(suite: Suite, side: Side) -> str:
    parts = [f"{safe(side.name)}: version {side.version[:8]} of suite {suite.name}"]
    if side.inherited_from:
        parts.append(f"not evaluated and standing on {', '.join(version[:8] for version in side.inherited_from)}")
    if not (side.results and side.results.whole):
        parts.append("not the whole suite")
    return ", ".join(parts)


def unmeasured(suite: Suite) -> str:
    return f"Noise has not been measured: no case has two scheduled verdicts. Add repeats: {add_repeats(suite)}"


def _case(case: Case) -> dict[str, Any]:
    return {"id": case.id, "type": case.type, "variant": case.variant or None}


def flaky_data(suite: Suite, side: Side, noise: Flakiness) -> dict[str, Any]:
    cases, same_output = noise.cases(), noise.same_output()
    regraded = set(same_output)
    flaky = []
    for each in cases:
        evidence = {"passed": each.passed, "trials": each.trials, "evidence": each.evidence}
        flaky.append({**_case(each.case), **evidence, "same_output": each.row in regraded})
    flaky_by_type = Counter(each.case.type for each in cases)
    types = []
    for name, pasts in noise.by_type().items():
        rate = disagreement(pasts).rate
        types.append({"type": name, "cases": pasts.total(), "flaky": flaky_by_type[name], "disagreement": rate})
    overall = disagreement(noise.pasts.counts())
    return {
        "name": suite.name,
        **side_data(side),
        "versions": len(noise.versions),
        "disagreement": overall.rate,
        "from_repeats": overall.from_repeats,
        "from_lineage": overall.from_lineage,
        "pass_k": [{"k": k, "rate": rate, "cases": n} for k, rate, n in pass_all(noise.results.histories.counts())],
        "types": types,
        "flaky": flaky,
        "same_output": [_case(noise.table[row]) for row in same_output],
    }


def flaky_report(suite: Suite, side: Side, noise: Flakiness) -> FlakyReport:
    reason = unmeasured(suite)
    if noise.results.extents and not noise.results.has_verdicts:
        reason = f"No case has a verdict, so none can be flaky. For the noise in its scores: {command(suite, 'power')}"
    return FlakyReport(title(suite, side), flaky_data(suite, side, noise), noise.table.variants, reason)
