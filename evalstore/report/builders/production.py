"""What is said about production's pass rates, beside the offline ones."""

from collections import Counter
from typing import Any

from evalstore.history.production.gaps import Gaps, TypeGap
from evalstore.model.text import count
from evalstore.report.renderers.production import ProductionReport, ProductionRow
from evalstore.report.words import percent
from evalstore.stats.estimates import Delta


def headline(gaps: Gaps) -> str:
    flags: Counter[str] = Counter(row.flag for row in gaps.types)
    compared = sum(row.interval is not None for row in gaps.types)
    parts = [f"{count(flags[flag], 'type')} {flag} in production" for flag in ("worse", "better") if flags[flag]]
    if not parts and compared:
        parts.append(f"No difference beyond chance in {count(compared, 'type')}")
    elif not parts:
        parts.append("No type could be compared")
    if flags["not_covered"]:
        types = count(flags["not_covered"], "type")
        parts.append(f"{types} not covered by the eval set ({percent(gaps.uncovered)} of samples)")
    return "; ".join(parts) + "."


def explanation(gaps: Gaps) -> str:
    if gaps.predicted is None:
        return ""
    return (
        f"On the types that both have, production passes {percent(gaps.observed)}, where the offline rates in "
        f"production's mix would give {percent(gaps.predicted)}. A difference is production less offline, in points; "
        "its interval allows for the number of types."
    )


def _type_data(row: TypeGap) -> dict[str, Any]:
    sides = {"offline": row.offline._asdict(), "production": row.production._asdict()}
    return row._asdict() | sides | {"flag": row.flag or None}


def production_data(gaps: Gaps) -> dict[str, Any]:
    return gaps._asdict() | {"types": [_type_data(row) for row in gaps.types], "production": gaps.production._asdict()}


def production_report(gaps: Gaps) -> ProductionReport:
    rows = []
    for row in gaps.types:
        difference = Delta(estimate=row.difference, interval=row.interval)
        rows.append(ProductionRow(row.type, row.critical, row.offline, row.production, difference, row.flag))
    return ProductionReport(
        headline=headline(gaps),
        source=gaps.source,
        version=gaps.version,
        samples=gaps.production,
        rows=rows,
        explanation=explanation(gaps),
        notes=gaps.notes,
    )
