"""What `blame` says about where a case broke."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from evalstore.baseline.project import Project
from evalstore.errors import DamageError
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.findings.wording import movement
from evalstore.gate.levels import shown_metrics
from evalstore.gate.measures import Metric
from evalstore.git import WORK
from evalstore.history.blaming import Regrade, TrackedCase, blame
from evalstore.history.falls import scores_along, steepest_fall
from evalstore.history.graders import graders_differ
from evalstore.history.patch import grader_patch, masker_of_patches, patch
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.history import History
from evalstore.model.regraded import Regraded
from evalstore.model.trial import FAIL, OUTCOME_NAMES, PASS
from evalstore.report import words
from evalstore.report.builders import cases
from evalstore.report.builders.data import text_data
from evalstore.report.builders.versions import identity, version_line
from evalstore.report.document import CaseText
from evalstore.report.renderers.blame import BlameReport, BlameRow, Culprit, RegradeReport
from evalstore.report.view import View

_STANDINGS = {
    "passing": "passes",
    "broken": "fails",
    "regraded": "fails",
    "erroring": "only errors",
    "flaky": "is flaky: no version is shown to have broken it",
    "never_passed": "has never passed in this suite",
    "no_verdict": "has never had a verdict in this suite",
}
_VERBS = {"passing": "last broke", "erroring": "began"}
_REGRADES = {True: "passed", False: "failed", None: "rescored"}
_MANY_FLIPS = 4
_SCORES = 3


class _BadStep(NamedTuple):
    """A case's break or, if it has none, the fall of one of its scores."""

    between: Sequence[Point]
    """From the last good point to the bad one."""
    state: CaseState
    text: CaseText
    patch: str | None
    may_be_the_grader: bool
    """The grader changed in between, and has not graded the case's earlier output."""

    @property
    def suspects(self) -> list[str]:
        """The commits that changed watched files in between."""
        commits: list[str] = []
        for point in self.between[1:]:
            commits += point.unevaluated
            if not point.again:
                commits.append(point.commit)
        return commits


class _Regraded(NamedTuple):
    """Where a new grader or grade last changed the case's result."""

    point: Point
    regrade: Regrade
    report: RegradeReport


def _bad_step(project: Project, case: TrackedCase, comparison: Comparison, between: Sequence[Point]) -> _BadStep | None:
    row = case.row(comparison.table)
    if row is None:
        return None
    good, bad = between[0], between[-1]
    edit = patch(good.side(project), bad.side(project), masker_of_patches(bad.suite))
    is_regraded = isinstance(comparison.old, Regraded) and case.history(comparison.old.regrades).ran
    may_be_the_grader = graders_differ(good, bad) and not is_regraded
    return _BadStep(between, comparison.states[row], cases.read_text(comparison, row), edit, may_be_the_grader)


def _regraded_text(case: TrackedCase, regrade: Regrade) -> CaseText:
    """Return one of the case's earlier outputs, with what was said of it before and after."""
    sides = []
    for results in (regrade.effect.earlier, regrade.effect.later):
        row = case.row(results.table)
        try:
            sides.append([] if row is None else results.trials(row, numbers=False))
        except DamageError:
            return cases.DAMAGED
    pairs = [(old, new) for old, new in product(*sides) if old.output == new.output]
    if not pairs:
        return CaseText()
    old, new = max(pairs, key=lambda pair: pair[0].outcome != pair[1].outcome)
    return CaseText(
        input=new.input, expected=new.expected, new=new.output, reason=new.reason, old_reason=old.reason, regraded=True
    )


def _regrade_sentence(regrade: Regrade, point: Point) -> str:
    if regrade.by == "person":
        did = "passed the output that had failed" if regrade.passes else "failed the output that had passed"
        return f"A person {did}, as of {_where(point.holder or point.commit)}."
    does = {
        True: "passes the output that had failed",
        False: "fails the output that had passed",
        None: "scores the same output differently",
    }
    return f"The grader changed in {_where(point.commit)}, and {does[regrade.passes]}."


def _regrade_report(project: Project, case: TrackedCase, point: Point, regrade: Regrade) -> RegradeReport:
    before = next((parent for parent in point.parents if graders_differ(parent, point)), point.parents[0])
    edit = None
    if regrade.by == "grader":
        graders = (*before.suite.graders, *point.suite.graders)
        edit = grader_patch(before.side(project), point.side(project), graders, masker_of_patches(point.suite))
    heading = f"From {_where(before.commit)} to {_where(point.commit)}: {_regrade_remark(regrade)}"
    return RegradeReport(heading=heading, text=_regraded_text(case, regrade), patch=edit)


def _regrade_remark(regrade: Regrade) -> str:
    return f"{_REGRADES[regrade.passes]} by {'a person' if regrade.by == 'person' else 'a new grader'}"


def _passing_output(case: TrackedCase, point: Point) -> str:
    row = case.row(point.results.table)
    if row is None:
        return ""
    trial = cases.example(point.results.trials(row, numbers=False), [PASS])
    return trial.output if trial else ""


def _where(commit: str) -> str:
    return "the working directory" if commit == WORK else commit[:7]


def _result(history: History) -> str:
    if history.verdicts in (PASS, FAIL):
        return OUTCOME_NAMES[history.verdicts]
    if history.verdicts:
        return f"passed {words.tally(history)}"
    return words.tally(history)


class Account:
    """One case's history, with the texts and the patch of its break."""

    def __init__(self, project: Project, timeline: Timeline, steps: Steps, case: TrackedCase) -> None:
        self._timeline = timeline
        self._blame = blame(timeline, steps, case)
        self._metrics = shown_metrics(timeline.suite, [point.results for point in reversed(timeline.points)])
        self._scores = scores_along(timeline.everything, case, self._metrics)
        fall = steepest_fall(self._scores, steps, case, timeline.tips)
        if fall and fall.point not in timeline.points:
            fall = None
        self._fall = fall
        if fall and fall.is_break and not fall.recovered and self._blame.standing in ("passing", "no_verdict"):
            self._blame = self._blame._replace(standing="broken")

        step = None
        if self._blame.broke:
            step = _bad_step(project, case, steps.comparison(self._blame.broke), self._blame.between)
            if step and not step.text.old:
                step = step._replace(text=step.text._replace(old=_passing_output(case, step.between[0])))
        elif fall:
            comparison = Comparison(fall.before.results, fall.point.results, fall.point.suite)
            if graders_differ(fall.before, fall.point):
                comparison = steps.comparison(replace(fall.point, parents=[fall.before]))
            step = _bad_step(project, case, comparison, [fall.before, fall.point])
            row = case.row(comparison.table)
            if step and row is not None:
                ends = (comparison.known, comparison.new)
                step = step._replace(
                    text=cases.score_text(comparison, row, fall.metric.column, ends, fall.new - fall.old)
                )
        self._step = step

        self._regraded = None
        point = self._blame.regraded
        regrade = self._blame.sightings[point].regrade if point else None
        if point and regrade:
            self._regraded = _Regraded(point, regrade, _regrade_report(project, case, point, regrade))

    def _suspects(self, step: _BadStep) -> list[str]:
        return [] if self._blame.drifted else step.suspects

    def _break_data(self) -> dict[str, Any] | None:
        broke, step = self._blame.broke, self._step
        if broke is None or step is None:
            return None
        return {
            **identity(self._timeline, broke),
            "change": step.state.change,
            "status": step.state.status or None,
            "edited": step.state.edited,
            "drift": self._blame.drifted,
            "may_be_the_grader": step.may_be_the_grader,
            "last_pass": identity(self._timeline, step.between[0]),
            "candidates": [None if commit == WORK else commit for commit in self._suspects(step)],
            "patch": step.patch,
            **text_data(step.text),
        }

    def _fall_data(self) -> dict[str, Any] | None:
        fall = self._fall
        if fall is None:
            return None
        return {
            **identity(self._timeline, fall.point),
            "metric": fall.metric.name,
            "old": fall.old,
            "new": fall.new,
            "recovered": fall.recovered,
            "before": identity(self._timeline, fall.before),
        }

    def _regrade_data(self) -> dict[str, Any] | None:
        if self._regraded is None:
            return None
        point, regrade, report = self._regraded
        return {**identity(self._timeline, point), "by": regrade.by, "passes": regrade.passes, "patch": report.patch}

    def _sighting_data(self, point: Point) -> dict[str, Any]:
        history, change, regrade = self._blame.sightings[point]
        return {
            **identity(self._timeline, point),
            "outcomes": [OUTCOME_NAMES[outcome] for outcome in history.scheduled],
            "reruns": [OUTCOME_NAMES[outcome] for outcome in history.reruns],
            "change": change or None,
            "regraded_by": regrade.by if regrade else None,
            "metrics": {metric.name: value for metric, value in self._scores[point].items()},
        }

    def data(self) -> dict[str, Any]:
        found = self._blame
        return {
            "id": found.case,
            "variant": found.variant or None,
            "standing": found.standing,
            "removed": found.removed,
            "broke": self._break_data(),
            "fell": self._fall_data(),
            "fixed": identity(self._timeline, found.fixed) if found.fixed else None,
            "regraded": self._regrade_data(),
            "history": [self._sighting_data(point) for point in reversed(self._timeline.points)],
        }

    def _standing_sentence(self) -> str:
        found = self._blame
        name = found.case if found.variant is None else f"{found.case} [{found.variant}]"
        standing = _STANDINGS[found.standing]
        if found.standing == "never_passed" and self._timeline.shallow:
            standing = "fails as far back as this shallow clone goes"
        if found.standing == "no_verdict" and any(self._scores.values()):
            standing = "has scores and no verdict"
        if found.standing == "broken" and not found.broke:
            standing = "is broken by a score"
        if found.removed:
            return f"{name} was removed. As last seen, it {standing}."
        return f"{name} {standing}."

    def _break_sentence(self, broke: Point, suspects: Sequence[str]) -> str:
        where = f"in {_where(broke.commit)}"
        if self._blame.drifted:
            return f"No commit broke it: it fails on the earlier files too (drift). That was first recorded {where}."
        if not suspects and self._blame.between[0].version == broke.version:
            where = f"with no watched file changed (as recorded {where})"
        elif len(suspects) == 1:
            where = f"in {_where(suspects[0])}"
        elif suspects:
            where = f"at or before {_where(broke.commit)}"
        sentence = f"It {_VERBS.get(self._blame.standing, 'broke')} {where}"
        if self._blame.fixed:
            sentence += f", and was fixed in {_where(self._blame.fixed.commit)}"
        return f"{sentence}."

    def _headline(self) -> str:
        sentences, fall = [self._standing_sentence()], self._fall
        if self._blame.broke and self._step:
            sentences.append(self._break_sentence(self._blame.broke, self._step.suspects))
        if fall:
            moved = movement(fall.metric, fall.old, fall.new)
            is_rescored = self._regraded is not None and self._regraded.point.descends_from(fall.point)
            since = ", and has recovered since" if fall.recovered and not is_rescored else ""
            sentences.append(f"Its {fall.metric.name} {moved} in {_where(fall.point.commit)}{since}.")
        if self._step and self._step.may_be_the_grader:
            sentences.append("That may be the doing of a new grader, which has not graded the earlier output.")
        if self._regraded:
            sentences.append(_regrade_sentence(self._regraded.regrade, self._regraded.point))
        return " ".join(sentences)

    def _remark(self) -> str:
        seen = [self._blame.sightings[point] for point in self._timeline.points]
        flips = sum(each.change in ("newly_failing", "newly_passing") for each in seen)
        if flips >= _MANY_FLIPS and all(len(each.history.verdicts) < 2 for each in seen):
            return f"It has flipped {flips:,} times on one trial a version. Record repeats to tell noise from breaks."
        return ""

    def _columns(self, view: View) -> list[Metric]:
        """Unless all are asked for, return a few of the case's scores, with the one that fell first."""
        if view.all:
            return self._metrics
        had: set[Metric] = set()
        for values in self._scores.values():
            had.update(values)
        scores = [metric for metric in self._metrics if metric in had and not metric.spending]
        if self._fall:
            fallen = self._fall.metric
            scores.sort(key=lambda metric: metric != fallen)
        return scores[:_SCORES]

    def _row(self, point: Point, columns: Sequence[Metric]) -> BlameRow:
        history, change, regrade = self._blame.sightings[point]
        fell = self._fall is not None and point is self._fall.point
        remark = words.CHANGE_TITLES.get(change, "").lower()
        if fell and not change:
            remark = "score fell"
        if regrade and not remark:
            remark = _regrade_remark(regrade)
        scores = [metric.show(self._scores[point].get(metric)) for metric in columns]
        is_culprit = fell or point is self._blame.broke
        return BlameRow(version_line(self._timeline, point), [_result(history), *scores], remark, is_culprit)

    def _culprit(self, step: _BadStep) -> Culprit:
        good, bad, known = step.between[0], step.between[-1], self._timeline.commits
        commits = [known[commit] for commit in self._suspects(step) if commit in known]
        story = "; ".join(filter(None, [cases.story(step.state), step.text.among]))
        return Culprit(
            heading=f"From {_where(good.commit)} to {_where(bad.commit)}: {story}",
            suspects=len(self._suspects(step)),
            commits=[(each.id[:7], each.date[:10], each.author, each.subject) for each in commits],
            text=step.text,
            same_version=good.version == bad.version,
            drifted=self._blame.drifted,
            patch=step.patch,
        )

    def report(self, view: View) -> BlameReport:
        columns = self._columns(view)
        return BlameReport(
            headline=self._headline(),
            remark=self._remark(),
            scores=[metric.name for metric in columns],
            rows=[self._row(point, columns) for point in self._timeline.points],
            culprit=self._culprit(self._step) if self._step else None,
            regrade=self._regraded.report if self._regraded else None,
        )
