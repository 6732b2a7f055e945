"""Evaluate a version that differs from an evaluated one only in its grader, by grading that one's outputs.

The outputs are those of the nearest evaluated version that differs only in `graders` files. Every stored trial is
graded again, and keeps its cost and latency. No verdict is taken over from another grader.

A grader may look at more than is stored, such as what an agent's tools did, and then a regrade would lose a break. So
where a case does better, the earlier grader must first give its own verdicts again, or else the model runs. The
baseline's outputs are spared that: people review whatever changes there.

Such a grader may also fail whatever it is handed, and to accept that would leave no pass to protect. So the same check
is made where a case type is left with no pass. Fewer losses are not checked, since a judge's slips would then cost
model calls.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, compress

from evalstore.baseline.graders import grader_files
from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.git.watch import Files, changed_files
from evalstore.model.graded import can_be_regraded
from evalstore.model.recorded import Recorded
from evalstore.model.regraded import origin
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Trial
from evalstore.record.placement import Request
from evalstore.record.reuse.evaluated import Evaluated, evaluated_versions
from evalstore.record.reuse.sources import case_paths
from evalstore.run.budget import Order
from evalstore.run.elsewhere import with_other_files
from evalstore.run.handing import Handover, StoredCase
from evalstore.run.passes import listed_pass, stopped_early
from evalstore.run.runner import Runner

_FAR = 0.4
"""A move by this share of a score, or of 1, may be half its scale."""


def require_pure_graders(project: Project, suite: Suite) -> None:
    both = grader_files(dict.fromkeys(case_paths(project, suite, project.work), ""), suite.graders)
    if both:
        raise EvalstoreError(
            f"{min(both)} is in both `cases` and `graders`, so an edited case would keep its old output.",
            f'Leave it out of `graders` in {CONFIG}, with "!{min(both)}".',
        )


def _answers(results: Snapshot, row: int) -> list[Trial]:
    return [trial for trial in results.trials(row) if trial.outcome not in (ERROR, SKIP)]


def stored_cases(results: Snapshot, rows: Iterable[tuple[int, str, str]]) -> dict[int, StoredCase]:
    """Return, by row, the cases of which every output is kept whole. Each row comes with its id and variant today."""
    cases = {}
    for row, case, variant in rows:
        trials = _answers(results, row)
        if trials and all(map(can_be_regraded, trials)):
            cases[row] = StoredCase(case, variant, partial(_answers, results, row), len(trials))
    return cases


def named_rows(results: Snapshot, rows: Iterable[int]) -> Iterator[tuple[int, str, str]]:
    return ((row, results.table.ids[row], results.table[row].variant) for row in rows)


def _sources(runner: Runner) -> list[Evaluated]:
    """Return the versions that differ from the working one in nothing but `graders` files."""
    project, suite = runner.project, runner.suite

    def other_files(tree: Tree) -> Files:
        files = project.files(tree, project.as_in(tree, suite))
        graders = grader_files(files, suite.graders)
        return {path: blob for path, blob in files.items() if path not in graders}

    present = other_files(project.work)
    return evaluated_versions(project, suite, lambda tree: other_files(tree) == present)


def _mean_scores(trials: Sequence[Trial]) -> dict[str, float]:
    values = defaultdict(list)
    for trial in trials:
        for name, value in {"": trial.score, **(trial.scores or {})}.items():
            if value is not None:
                values[name].append(value)
    return {name: sum(each) / len(each) for name, each in values.items()}


def _may_have_gained(handover: Handover, at: int) -> bool:
    """Whether fewer of a case's outputs fail than were stored so, or a score of any direction has moved far."""
    stored, graded = handover.cases[at].trials(), handover.trials(at)
    failed, fails = ([trial.outcome for trial in trials].count(FAIL) for trials in (stored, graded))
    before, now = _mean_scores(stored), _mean_scores(graded)
    pairs = ((before[name], now[name]) for name in before.keys() & now.keys())
    return fails < failed or any(abs(old - new) >= _FAR * max(abs(old), abs(new), 1) for old, new in pairs)


def _has_lost(handover: Handover, at: int) -> bool:
    """Whether all of a case's outputs fail, though some were stored as passes."""
    return handover.only_fails(at) and any(trial.outcome == PASS for trial in handover.cases[at].trials())


def _of_lost_types(source: Recorded, rows: Sequence[int], handover: Handover) -> set[int]:
    """Return the positions of the cases that passed, in the types of which every case now fails."""
    by_type = defaultdict(list)
    for at in handover.finished:
        by_type[source.table[rows[at]].type].append(at)
    failing = (at for cases in by_type.values() if all(map(handover.only_fails, cases)) for at in cases)
    return {at for at in failing if source.histories[rows[at]].passes}


def _reproduced(runner: Runner, source: Evaluated, handover: Handover, positions: list[int]) -> list[int]:
    """Return those of some cases whose stored outputs get their stored verdicts again, from their own grader."""
    project, suite = runner.project, runner.suite
    theirs, ours = (
        grader_files(project.files(tree, project.as_in(tree, suite)), suite.graders)
        for tree in (source.tree, project.work)
    )
    blobs = {path: theirs.get(path, "") for path in changed_files(theirs, ours)}
    again = Handover(runner, [handover.cases[at] for at in positions])
    with suppress(EvalstoreError), with_other_files(runner, blobs) as command:
        again.grade("Checking that the earlier grader gives its verdicts again", command)
    return [positions[at] for at in again.finished if not (_may_have_gained(again, at) or _has_lost(again, at))]


def _lacking_rows(runner: Runner, source: Recorded) -> list[int]:
    """Return the source's cases that an interrupted `run` has not finished."""
    results = runner.verdicts
    if results is None:
        return list(range(len(source.table)))
    return results.aligned(source.table).where(lambda history: not history.ran)


def _store(runner: Runner, source: Recorded, rows: list[int], handover: Handover, finished: list[int]) -> None:
    """Store the regraded cases at those positions, and what the model answered of the others."""
    first = handover.first
    if first is None:
        return
    made_in = {}
    for at in finished:
        case = handover.cases[at]
        made_in[case.variant, case.id] = origin(source, source.histories[rows[at]])
    names = list(zip((trial.variant for trial in first.trials), first.ids, strict=True))
    is_kept = [fresh and name not in made_in for fresh, name in zip(handover.fresh, names, strict=True)]
    if not made_in and not any(is_kept):
        return
    regraded = chain.from_iterable(map(handover.trials, finished))
    reading = handover.reading(chain(regraded, compress(first.trials, is_kept)))
    expected = {source.table.ids[row] for row in _lacking_rows(runner, source)}
    if handover.ignored and not first.was_listed:
        reading.partial = stopped_early(first, expected)
    else:
        done = {*made_in, *compress(names, is_kept)}
        lacking = named_rows(source, _lacking_rows(runner, source))
        reading.partial = source.partial or not all((variant, case) in done for _, case, variant in lacking)
    subset = "" if source.whole else source.runs[0].header.subset
    runner.record(reading, Request(add=runner.verdicts is not None, subset=subset, made_in=made_in))


def run_stored_outputs(runner: Runner, baseline: Snapshot | None) -> None:
    """Give the working version what results it can have with no model call, and run the source's other cases."""
    for evaluated in _sources(runner):
        source = evaluated.results
        cases = stored_cases(source, named_rows(source, _lacking_rows(runner, source)))
        if cases:
            break
    else:
        return
    handover, rows, confirmed = Handover(runner, list(cases.values())), list(cases), []
    landed = {origin(baseline, history) for history in baseline.histories.distinct()} if baseline else set()

    @cache
    def to_check() -> list[int]:
        unlanded = (at for at in handover.finished if origin(source, source.histories[rows[at]]) not in landed)
        gains = {at for at in unlanded if _may_have_gained(handover, at)}
        return sorted(gains | _of_lost_types(source, rows, handover))

    try:
        whole = source.whole and len(cases) == len(source.table)
        handover.grade(f"Regrading version {source.version[:8]}", as_a_run=True, whole=whole)
        if to_check():
            confirmed = _reproduced(runner, evaluated, handover, to_check())
    finally:
        in_doubt = set(to_check()).difference(confirmed)
        _store(runner, source, rows, handover, [at for at in handover.finished if at not in in_doubt])
    if in_doubt:
        runner.note(
            f"The grader of version {source.version[:8]} did not repeat its verdicts on {count(len(in_doubt), 'case')}."
        )
    if handover.met_an_outage:
        raise EvalstoreError(
            "The grader gave only errors for most outputs.", "Mend that; `evalstore run` goes on from here."
        )
    lacking = _lacking_rows(runner, source)
    if lacking and runner.verdicts and runner.selects:
        order = Order.of_rows(source.table, dict.fromkeys(lacking, 1), runner.results)
        runner.budget.require(order.calls)
        title = f"Running again, since {count(len(lacking), 'case has', 'cases have')} no output that can be regraded"
        listed_pass(runner, title, order, "", add=True)
