"""How much a suite disagrees with itself. The figures are those of `flaky --format json`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalstore.model.cases import Case
from evalstore.model.text import count, listed, safe
from evalstore.report.renderers.terminal import table
from evalstore.report.words import case_name, percent


class FlakyReport(NamedTuple):
    title: str
    figures: Mapping[str, Any]
    variants: Sequence[str]
    unmeasured: str
    """What to say if there is no figure for the disagreement."""


def _disagreement(figures: Mapping[str, Any]) -> Iterator[str]:
    bound = "at most " if figures["from_lineage"] and figures["disagreement"] else ""
    yield f"Two runs disagree on {bound}{percent(figures['disagreement'])} of cases."
    if figures["from_repeats"]:
        where = ", in this or an earlier version" if figures["versions"] > 1 else ""
        yield f"Measured on repeats of {count(figures['from_repeats'], 'case')}{where}."
    if figures["from_lineage"]:
        over = f"{count(figures['from_lineage'], 'case')} without repeats"
        yield f"For {over}, {figures['versions']} successive versions stand in, so real changes count too."


def _types(types: Sequence[Mapping[str, Any]], most: int | None) -> Iterator[str]:
    shown = sorted(types, key=lambda row: row["disagreement"] or 0, reverse=True)[:most]
    grid = [["type", "cases", "flaky", "disagreement"]]
    for row in shown:
        grid.append([safe(row["type"]), f"{row['cases']:,}", f"{row['flaky']:,}", percent(row["disagreement"])])
    yield ""
    yield from table(grid, right=[1, 2, 3])
    if len(shown) < len(types):
        yield f"and {count(len(types) - len(shown), 'more type')} (--all)"


def _pass_k(rates: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    yield "\npass^k, the chance that a case passes k trials out of k:"
    ks, chances, cases = ["k"], ["pass^k"], ["cases"]
    for each in rates:
        ks.append(str(each["k"]))
        chances.append(percent(each["rate"]))
        cases.append(f"{each['cases']:,}")
    rows = [ks, chances]
    if len(set(cases[1:])) > 1:
        rows.append(cases)
    yield from table(rows, right=range(1, len(ks)))


def _name(row: Mapping[str, Any], report: FlakyReport) -> str:
    return safe(case_name(Case(row["id"], row["type"], row["variant"], ()), report.variants))


def _cases(report: FlakyReport, most: int | None) -> Iterator[str]:
    cases = report.figures["flaky"]
    yield f"\nFlaky cases ({len(cases):,}):"
    for row in cases[:most]:
        remark = "; it came and went between versions" if row["evidence"] == "lineage" else ""
        yield f"- {_name(row, report)} ({safe(row['type'])}): passed {row['passed']} of {row['trials']}{remark}"
    if most is not None and len(cases) > most:
        yield f"and {len(cases) - most:,} more (--all)"


def flaky_lines(report: FlakyReport, most: int | None) -> Iterator[str]:
    figures = report.figures
    is_measured = figures["disagreement"] is not None
    yield report.title
    if is_measured:
        yield from _disagreement(figures)
        yield from _types(figures["types"], most)
    else:
        yield report.unmeasured
    if len(figures["pass_k"]) > 1:
        yield from _pass_k(figures["pass_k"])
    if figures["flaky"]:
        yield from _cases(report, most)
    elif is_measured:
        yield "\nNo case is flaky."
    same = figures["same_output"]
    if same:
        yield f"\nThe same output both passed and failed in {count(len(same), 'case')}: look at the grader."
        yield listed((_name(row, report) for row in same), len(same), most)
