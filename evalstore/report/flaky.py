"""How much a suite disagrees with itself, as `flaky` reports it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalstore.baseline.project import Side
from evalstore.config import Suite
from evalstore.gate.flakiness import Flakiness, disagreement, pass_all
from evalstore.model.cases import Case
from evalstore.model.text import count, listed, safe
from evalstore.report.builders.advice import command
from evalstore.report.builders.data import side_data
from evalstore.report.renderers.terminal import table
from evalstore.report.words import case_name, percent


def title(suite: Suite, side: Side) -> str:
    parts = [f"{safe(side.name)}: version {side.version[:8]} of suite {suite.name}"]
    if side.inherited_from:
        parts.append(f"not evaluated and standing on {', '.join(version[:8] for version in side.inherited_from)}")
    if not (side.results and side.results.whole):
        parts.append("not the whole suite")
    return ", ".join(parts)


def unmeasured(suite: Suite) -> str:
    how = command(suite, "run", "--repeat", "5") if suite.command else command(suite, "record", "--add", "FILE")
    return f"Noise has not been measured: no case has two scheduled verdicts. Add repeats: {how}"


def data(suite: Suite, side: Side, noise: Flakiness) -> dict[str, Any]:
    cases, same = noise.cases(), noise.same_output()
    flaky_by_type, regraded = Counter(each.case.type for each in cases), set(same)
    overall = disagreement(noise.pasts.counts())

    def named(row: int) -> dict[str, Any]:
        case = noise.table[row]
        return {"id": case.id, "type": case.type, "variant": case.variant or None}

    return {
        "name": suite.name,
        **side_data(side),
        "versions": len(noise.versions),
        "disagreement": overall.rate,
        "from_repeats": overall.from_repeats,
        "from_lineage": overall.from_lineage,
        "pass_k": [{"k": k, "rate": rate, "cases": n} for k, rate, n in pass_all(noise.results.histories.counts())],
        "types": [
            {"type": name, "cases": pasts.total(), "flaky": flaky_by_type[name], "disagreement": disagreement(pasts)[0]}
            for name, pasts in noise.by_type().items()
        ],
        "flaky": [
            named(row) | {"passed": passed, "trials": trials, "evidence": evidence, "same_output": row in regraded}
            for row, _, passed, trials, evidence in cases
        ],
        "same_output": list(map(named, same)),
    }


def _disagreement_lines(found: Mapping[str, Any], most: int | None) -> Iterator[str]:
    bound = "at most " if found["from_lineage"] and found["disagreement"] else ""
    yield f"Two runs disagree on {bound}{percent(found['disagreement'])} of cases."
    if found["from_repeats"]:
        where = ", in this or an earlier version" if found["versions"] > 1 else ""
        yield f"Measured on repeats of {count(found['from_repeats'], 'case')}{where}."
    if found["from_lineage"]:
        over = f"{count(found['from_lineage'], 'case')} without repeats"
        yield f"For {over}, {found['versions']} successive versions stand in, so real changes count too."
    types = sorted(found["types"], key=lambda row: -(row["disagreement"] or 0))
    grid = [
        [safe(row["type"]), f"{row['cases']:,}", f"{row['flaky']:,}", percent(row["disagreement"])]
        for row in types[:most]
    ]
    yield ""
    yield from table([["type", "cases", "flaky", "disagreement"], *grid], [1, 2, 3])
    if len(grid) < len(types):
        yield f"and {count(len(types) - len(grid), 'more type')} (--all)"


def _pass_k_lines(rates: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    yield "\npass^k, the chance that a case passes k trials out of k:"
    rows = [["k", *(str(each["k"]) for each in rates)], ["pass^k", *(percent(each["rate"]) for each in rates)]]
    if len({each["cases"] for each in rates}) > 1:
        rows.append(["cases", *(f"{each['cases']:,}" for each in rates)])
    yield from table(rows, range(1, len(rates) + 1))


def lines(suite: Suite, side: Side, noise: Flakiness, most: int | None) -> Iterator[str]:
    def name(row: dict[str, Any]) -> str:
        return safe(case_name(Case(row["id"], row["type"], row["variant"], ()), noise.table.variants))

    found = data(suite, side, noise)
    yield title(suite, side)
    if found["disagreement"] is not None:
        yield from _disagreement_lines(found, most)
    elif noise.results.extents and not noise.results.has_verdicts:
        yield f"No case has a verdict, so none can be flaky. For the noise in its scores: {command(suite, 'power')}"
    else:
        yield unmeasured(suite)
    if len(found["pass_k"]) > 1:
        yield from _pass_k_lines(found["pass_k"])
    if cases := found["flaky"]:
        yield f"\nFlaky cases ({len(cases):,}):"
        for row in cases[:most]:
            remark = "; it came and went between versions" if row["evidence"] == "lineage" else ""
            yield f"- {name(row)} ({safe(row['type'])}): passed {row['passed']} of {row['trials']}{remark}"
        if most is not None and len(cases) > most:
            yield f"and {len(cases) - most:,} more (--all)"
    elif found["disagreement"] is not None:
        yield "\nNo case is flaky."
    if same := found["same_output"]:
        yield f"\nThe same output both passed and failed in {count(len(same), 'case')}: look at the grader."
        yield listed(map(name, same), len(same), most)
