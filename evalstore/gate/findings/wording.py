"""Metrics and their moves, as findings word them."""

from collections.abc import Sequence

from evalstore.config import CONFIG
from evalstore.model.text import listed
lazy from evalstore.gate.measures import Metric

NO_DIRECTION = f"and [metrics] in {CONFIG} does not say which way is good"


def subject(metric: Metric, stat: str, scope: str) -> str:
    """Such as "p95 latency of billing"."""
    name = {"passed": "the pass rate", "errors": "the error rate"}.get(metric.name, metric.name)
    if stat in ("p50", "p95"):
        name = f"{stat} {name}"
    return f"{name} of {scope}" if scope else name


def movement(metric: Metric, old: float, new: float) -> str:
    """Such as "rose from 0.002 to 0.006 (+200%)"."""
    if metric.show(old) == metric.show(new):
        return f"stayed at {metric.show(new)}"
    words = f"{'rose' if new > old else 'fell'} from {metric.show(old)} to {metric.show(new)}"
    if metric.spending and abs(new - old) >= 0.01 * old > 0:
        words += f" ({(new - old) / old:+,.0%})"
    return words


def cases_with_values(metric: Metric, cases: Sequence[tuple[str, float | None, float]]) -> str:
    """List a few ids, each with its old value, if that matters, and its new one."""

    def describe(case: str, old: float | None, new: float) -> str:
        if old is None:
            return f"{case} ({metric.show(new)})"
        return f"{case} ({metric.show(old)} to {metric.show(new)})"

    return listed((describe(*case) for case in cases), len(cases), 3)
