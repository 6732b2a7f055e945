"""Production's pass rates beside the offline ones, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalstore.history.production.gaps import Gaps
from evalstore.model.text import clip, count, safe
from evalstore.report import words
from evalstore.report.renderers.terminal import note_lines, paint, table, wrap
from evalstore.report.view import View
from evalstore.report.words import percent
from evalstore.stats.estimates import Delta

FLAGS = {"worse": "worse", "better": "better", "not_covered": "not covered", "not_sampled": "no samples", "": ""}
_STYLES = {"worse": "red", "not_covered": "yellow", "not_sampled": "dim"}
_ROWS = 30


def headline(gaps: Gaps) -> str:
    flags = [row.flag for row in gaps.types]
    parts = [f"{count(flags.count(f), 'type')} {f} in production" for f in ("worse", "better") if f in flags]
    if not parts:
        compared = sum(row.interval is not None for row in gaps.types)
        parts = [
            f"No difference beyond chance in {count(compared, 'type')}" if compared else "No type could be compared"
        ]
    if missing := flags.count("not_covered"):
        parts.append(f"{count(missing, 'type')} not covered by the eval set ({percent(gaps.uncovered)} of samples)")
    return "; ".join(parts) + "."


def explanation(gaps: Gaps) -> str:
    if gaps.predicted is None:
        return ""
    return (
        f"On the types that both have, production passes {percent(gaps.observed)}, where the offline rates in "
        f"production's mix would give {percent(gaps.predicted)}. A difference is production less offline, in points; "
        "its interval allows for the number of types."
    )


def data(gaps: Gaps) -> dict[str, Any]:
    types = [
        row._asdict()
        | {"offline": row.offline._asdict(), "production": row.production._asdict(), "flag": row.flag or None}
        for row in gaps.types
    ]
    return gaps._asdict() | {"types": types, "production": gaps.production._asdict()}


def lines(gaps: Gaps, view: View) -> Iterator[str]:
    yield paint(headline(gaps), "bold", view.colour)
    yield f"{safe(gaps.source)} ({count(gaps.production.cases, 'sample')}) against version {gaps.version[:8]}\n"
    shown = gaps.types if view.all else gaps.types[:_ROWS]
    grid = [["type", "cases", "offline (95%)", "samples", "production (95%)", "difference", ""]]
    for row in shown:
        name = safe(row.type) if view.all else clip(row.type, 28)
        if row.critical:
            name += " *"
        sides = (cell for each in (row.offline, row.production) for cell in (f"{each.cases:,}", words.rate(each)))
        difference = words.points(Delta(estimate=row.difference, interval=row.interval))
        grid.append([name, *sides, difference, FLAGS[row.flag]])
    styles = ["dim", *(_STYLES.get(row.flag, "") for row in shown)]
    yield from (paint(line, style, view.colour) for line, style in zip(table(grid, [1, 3]), styles, strict=True))
    legend = ["* critical."] if any(row.critical for row in shown) else []
    if len(shown) < len(gaps.types):
        legend.append(f"{len(gaps.types) - len(shown):,} more rows with --all.")
    if errors := gaps.production.errors:
        legend.append(f"{count(errors, 'sample')} errored (neither pass nor fail).")
    yield from wrap(" ".join([*legend, explanation(gaps)]), view.width)
    yield from note_lines(gaps.notes, view)
