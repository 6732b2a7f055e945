"""What `blame` says about where a case broke."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalstore.baseline.project import Project
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.findings.wording import movement
from evalstore.gate.levels import shown_metrics
from evalstore.gate.measures import Metric
from evalstore.git.trees import WORK
from evalstore.history.blaming import TrackedCase, blame
from evalstore.history.falls import scores_along, steepest_fall
from evalstore.history.patch import masker_of_patches, patch
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.history import History
from evalstore.model.trial import FAIL, OUTCOME_NAMES, PASS
from evalstore.report import words
from evalstore.report.builders import cases
from evalstore.report.builders.data import text_data
from evalstore.report.builders.versions import identity, version_line
from evalstore.report.document import CaseText
from evalstore.report.renderers.blame import BlameReport, BlameRow, Culprit
from evalstore.report.view import View

_STANDINGS = {
    "passing": "passes",
    "broken": "fails",
    "erroring": "only errors",
    "flaky": "is flaky: no version is shown to have broken it",
    "never_passed": "has never passed in this suite",
    "no_verdict": "has never had a verdict in this suite",
}
_VERBS = {"passing": "last broke", "erroring": "began"}
_MANY_FLIPS = 4
_SCORES = 3


class _BadStep(NamedTuple):
    """A case's break or, if it has none, the fall of one of its scores."""

    between: Sequence[Point]
    """From the last good point to the bad one."""
    state: CaseState
    text: CaseText
    patch: str | None

    @property
    def suspects(self) -> list[str]:
        """The commits that changed watched files in between."""
        commits: list[str] = []
        for point in self.between[1:]:
            commits += point.unevaluated
            if not point.again:
                commits.append(point.commit)
        return commits


def _bad_step(project: Project, case: TrackedCase, comparison: Comparison, between: Sequence[Point]) -> _BadStep | None:
    row = case.row(comparison.table)
    if row is None:
        return None
    good, bad = between[0], between[-1]
    edit = patch(good.side(project), bad.side(project), masker_of_patches(bad.suite))
    return _BadStep(between, comparison.states[row], cases.read_text(comparison, row), edit)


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
            step = _bad_step(project, case, comparison, [fall.before, fall.point])
            row = case.row(comparison.table)
            if step and row is not None:
                ends = (comparison.known, comparison.new)
                step = step._replace(
                    text=cases.score_text(comparison, row, fall.metric.column, ends, fall.new - fall.old)
                )
        self._step = step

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

    def _sighting_data(self, point: Point) -> dict[str, Any]:
        history, change = self._blame.sightings[point]
        return {
            **identity(self._timeline, point),
            "outcomes": [OUTCOME_NAMES[outcome] for outcome in history.scheduled],
            "reruns": [OUTCOME_NAMES[outcome] for outcome in history.reruns],
            "change": change or None,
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
            "history": [self._sighting_data(point) for point in reversed(list(found.sightings))],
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
            since = ", and has recovered since" if fall.recovered else ""
            sentences.append(f"Its {fall.metric.name} {moved} in {_where(fall.point.commit)}{since}.")
        return " ".join(sentences)

    def _remark(self) -> str:
        seen = self._blame.sightings.values()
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
        history, change = self._blame.sightings[point]
        fell = self._fall is not None and point is self._fall.point
        remark = words.CHANGE_TITLES.get(change, "").lower()
        if fell and not change:
            remark = "score fell"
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
            rows=[self._row(point, columns) for point in self._blame.sightings],
            culprit=self._culprit(self._step) if self._step else None,
        )
