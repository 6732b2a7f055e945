"""Read stored versions and verdicts as plain data, which holds no process or file open."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evalstore.api.journal import opened
from evalstore.baseline.assessment import Report
from evalstore.baseline.names import Names
from evalstore.baseline.verdicts import assess_merge
from evalstore.gate.finding import Verdict
from evalstore.gate.levels import metric_data
from evalstore.gate.scopes import whole_suite
from evalstore.git import WORK
from evalstore.maintenance import exporting
from evalstore.model.recorded import Recorded
from evalstore.model.summary import Summary
from evalstore.report import render
from evalstore.report.view import View

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Results:
    """The standing results of one version."""

    suite: str
    version: str
    full: bool
    """False for a subset or a partial run."""
    summary: Summary
    metrics: dict[str, Row]
    """By name: the `mean`, which way is `better`, and for latency the `p95`."""
    rows: list[Row] = field(repr=False)
    """One row a trial, ready for `pandas.DataFrame`. Messages, tool calls, checks and contexts are lists."""


@dataclass(frozen=True, kw_only=True)
class Diff:
    """A comparison and its verdict. `print` shows the command's report."""

    verdict: Verdict
    findings: list[Row] = field(repr=False)
    changes: list[Row] = field(repr=False)
    measures: list[Row] = field(repr=False)
    """Each metric on both sides, overall and by type."""
    rules: list[Row] = field(repr=False)
    """The outcome of each of the config's rules."""
    suites: list[Row] = field(repr=False)
    """Everything, as `--format json` gives it."""
    text: str = field(repr=False)

    @property
    def blocked(self) -> bool:
        return self.verdict == "block"

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        raise TypeError("A Diff is neither true nor false: test its `blocked` or its `verdict`.")


def _rows(results: Recorded) -> Iterator[Row]:
    """Yield a row for each trial, with a column of its own for each tag."""
    tag_columns = {}
    for tags in results.table.tags.values:
        tag_columns[tags] = {f"tags.{key}": value for key, value in tags}
    for batch in exporting.batches(results):
        tags_by_trial = batch.pop("tags")
        cells_by_trial = zip(*batch.values(), strict=True)
        for tags, cells in zip(tags_by_trial, cells_by_trial, strict=True):
            yield dict(zip(batch, cells, strict=True)) | tag_columns[tags]


def load(version: str = WORK, *, suite: str | None = None, root: str | os.PathLike[str] | None = None) -> Results:
    """Return the results of a revision, a label, a prefix of a version's hash, or WORK."""
    with opened(root) as project:
        chosen, results = Names(project).own_results(version, suite)
        summary, rows = results.summary, list(_rows(results))
        (metrics,) = metric_data(chosen, results, [whole_suite(results.table)])
        return Results(
            suite=chosen.name, version=results.version, full=results.whole, summary=summary, metrics=metrics, rows=rows
        )


def _of_all_suites(suites: list[Row], key: str) -> list[Row]:
    """Join one list of each suite, and name the suite in each row."""
    rows = []
    for suite in suites:
        rows += [{"suite": suite["name"], **row} for row in suite[key]]
    return rows


def _as_diff(report: Report, view: View) -> Diff:
    suites = json.loads(render(report, view._replace(all=True), "json"))["suites"]
    return Diff(
        verdict=report.verdict,
        findings=_of_all_suites(suites, "findings"),
        changes=_of_all_suites(suites, "changes"),
        measures=_of_all_suites(suites, "measures"),
        rules=_of_all_suites(suites, "rules"),
        suites=suites,
        text=render(report, view),
    )


def diff(
    old: str = "HEAD", new: str = WORK, *, suite: str | None = None, root: str | os.PathLike[str] | None = None
) -> Diff:
    """Compare two versions, as `evalstore diff` does."""
    with opened(root) as project:
        return _as_diff(Names(project).compare(old, new, suite), View(gate=False))


def check(
    base: str | None = None,
    head: str = "HEAD",
    *,
    full: bool = False,
    suite: str | None = None,
    root: str | os.PathLike[str] | None = None,
) -> Diff:
    """Apply the strict gate to `head` against its merge base with `base`, as `evalstore check` does."""
    with opened(root) as project:
        return _as_diff(assess_merge(project, base, head, full=full, only=suite), View())
