"""Where a case broke, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from evalstore.baseline.project import Project
from evalstore.gate.compare import Comparison
from evalstore.gate.findings.wording import movement
from evalstore.gate.levels import shown_metrics
from evalstore.gate.measures import Metric
from evalstore.git.trees import WORK
from evalstore.history.blaming import Blame, TrackedCase, blame
from evalstore.history.falls import scores_along, steepest_fall
from evalstore.history.patch import patch
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.text import clip, count, safe
from evalstore.model.trial import FAIL, OUTCOME_NAMES, PASS
from evalstore.report import words
from evalstore.report.builders.cases import read_text, story
from evalstore.report.document import CaseText
from evalstore.report.log import day, identity, title
from evalstore.report.renderers.excerpt import field_lines
from evalstore.report.renderers.patch import patch_lines
from evalstore.report.renderers.terminal import paint, table, wrap
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES, SAME_OUTPUT

_STANDINGS = {
    "passing": "passes",
    "broken": "fails",
    "erroring": "only errors",
    "flaky": "is flaky: no version is shown to have broken it",
    "never_passed": "has never passed",
    "no_verdict": "has never had a verdict",
}
_MANY_FLIPS = 4
_SCORES = 3


def _where(commit: str) -> str:
    return "the working directory" if commit == WORK else commit[:7]


def _commits_of(point: Point) -> Sequence[str]:
    return point.unevaluated if point.again else [*point.unevaluated, point.commit]


class Account:
    """One case's history, with the texts and the patch of its break."""

    def __init__(self, project: Project, timeline: Timeline, steps: Steps, case: TrackedCase) -> None:
        self._timeline = timeline
        self._blame: Blame = blame(timeline, steps, case)
        self._detail: CaseText | None = None
        self._patch: str | None = None
        if broke := self._blame.broke:
            comparison, good = steps.comparison(broke), self._blame.between[0]
            row = case.row(comparison.table)
            assert row is not None
            self._detail, self._state = read_text(comparison, row), comparison.states[row]
            self._patch = patch(good.side(project), broke.side(project), broke.suite)
            if not self._detail.old and (own := case.row(good.results.table)) is not None:
                passes = (trial for trial in good.results.trials(own, numbers=False) if trial.outcome == PASS)
                self._detail = self._detail._replace(old=next((trial.output for trial in passes), ""))
        self._metrics = shown_metrics(timeline.suite, [point.results for point in timeline.points[::-1]])
        self._scores = scores_along(timeline.everything, case, self._metrics)
        self._fall = steepest_fall(self._scores, steps, case, timeline.tips)
        if self._fall and self._fall.point not in timeline.points:
            self._fall = None
        fall = self._fall
        if fall and fall.is_break and not fall.recovered and self._blame.standing in ("passing", "no_verdict"):
            self._blame = self._blame._replace(standing="broken")
        if fall and not broke:
            comparison = Comparison(fall.before.results, fall.point.results, fall.point.suite)
            if (row := case.row(comparison.table)) is not None:
                self._detail, self._state = read_text(comparison, row), comparison.states[row]
                self._patch = patch(fall.before.side(project), fall.point.side(project), fall.point.suite)

    def _fall_data(self) -> dict[str, Any] | None:
        if (fall := self._fall) is None:
            return None
        values = {"metric": fall.metric.name, "old": fall.old, "new": fall.new, "recovered": fall.recovered}
        return identity(self._timeline, fall.point) | values | {"before": identity(self._timeline, fall.before)}

    @property
    def _between(self) -> Sequence[Point]:
        """From the last good point to the break or, if there is none, to the fall of a score."""
        return self._blame.between or ([self._fall.before, self._fall.point] if self._fall else [])

    def _candidates(self) -> list[str]:
        """Return the commits that changed watched files between the last pass and the break."""
        steps = self._between[1:]
        return [commit for each in steps for commit in _commits_of(each)]

    def data(self) -> dict[str, Any]:
        found, text, timeline = self._blame, self._detail, self._timeline
        broke = None
        if found.broke and text:
            broke = identity(timeline, found.broke) | {
                "change": self._state.change,
                "status": self._state.status or None,
                "edited": self._state.edited,
                "last_pass": identity(timeline, found.between[0]),
                "candidates": [None if commit == WORK else commit for commit in self._candidates()],
                "patch": self._patch,
                "input": text.input,
                "expected": text.expected,
                "old_output": text.old,
                "new_output": text.new,
                "reason": text.reason,
                "same_output": text.same_output,
            }
        history = [
            identity(timeline, point)
            | {
                "outcomes": [OUTCOME_NAMES[outcome] for outcome in seen.history.scheduled],
                "reruns": [OUTCOME_NAMES[outcome] for outcome in seen.history.reruns],
                "change": seen.change or None,
                "metrics": {metric.name: value for metric, value in self._scores[point].items()},
            }
            for point, seen in reversed(list(found.sightings.items()))
        ]
        return {
            "id": found.case,
            "variant": found.variant or None,
            "standing": found.standing,
            "removed": found.removed,
            "broke": broke,
            "fell": self._fall_data(),
            "fixed": identity(timeline, found.fixed) if found.fixed else None,
            "history": history,
        }

    def _headline(self) -> str:
        found = self._blame
        name = found.case if found.variant is None else f"{found.case} [{found.variant}]"
        standing = _STANDINGS[found.standing]
        if found.standing == "never_passed" and self._timeline.shallow:
            standing = "fails as far back as this shallow clone goes"
        if found.standing == "no_verdict" and any(self._scores.values()):
            standing = "has scores and no verdict"
        if found.standing == "broken" and not found.broke:
            standing = "is broken by a score"
        line = f"{name} was removed. As last seen, it {standing}." if found.removed else f"{name} {standing}."
        if found.broke:
            verb = {"passing": "last broke", "erroring": "began"}.get(found.standing, "broke")
            suspects = self._candidates()
            where = _where(suspects[0] if len(suspects) == 1 else found.broke.commit)
            line += f" It {verb} {'at or before' if len(suspects) > 1 else 'in'} {where}"
            line += f", and was fixed in {_where(found.fixed.commit)}." if found.fixed else "."
        if fall := self._fall:
            line += (
                f" Its {fall.metric.name} {movement(fall.metric, fall.old, fall.new)} in {_where(fall.point.commit)}"
            )
            line += ", and has recovered since." if fall.recovered else "."
        return safe(line)

    def _columns(self, view: View) -> list[Metric]:
        scores = [
            metric
            for metric in self._metrics
            if not metric.spending and any(metric in own for own in self._scores.values())
        ]
        if self._fall:
            scores.sort(key=self._fall.metric.__ne__)
        return self._metrics if view.all else scores[:_SCORES]

    def _history(self, view: View) -> Iterator[str]:
        metrics, fell = self._columns(view), self._fall.point if self._fall else None

        def cells(point: Point) -> list[str]:
            history, change = self._blame.sightings[point]
            result = {PASS: "pass", FAIL: "fail"}.get(history.verdicts) or words.tally(history)
            if len(history.verdicts) > 1:
                result = f"passed {result}"
            remark = CHANGE_TITLES.get(change, "score fell" if point is fell else "").lower()
            return [result, *(metric.show(self._scores[point].get(metric)) for metric in metrics), remark]

        heading = ["commit", "date", "version", "result", *(clip(metric.name, 18) for metric in metrics), "change"]
        grid = [heading]
        rows: list[Point | int] = []
        for same, alike in groupby(self._blame.sightings, cells):
            first, *rest = alike
            folds = len(rest) >= 3 and not (view.all or same[-1])
            for each in [first, None, rest[-1]] if folds else [first, *rest]:
                if isinstance(each, Point):
                    grid.append([each.commit[:7], day(self._timeline, each.commit), each.version[:8], *same])
                    rows.append(each)
                else:
                    grid.append(["" for _ in heading])
                    rows.append(len(rest) - 1)
        head, *lines = table(grid)
        width = max(map(len, [head, *lines]))
        yield paint(head, "dim", view.colour)
        for line, row in reversed(list(zip(lines, rows, strict=True))):
            if isinstance(row, Point):
                style = "red" if row in (self._blame.broke, fell) else ""
                about = title(self._timeline, row, view.width - width - 2)
                yield f"{paint(line.ljust(width), style, view.colour)}  {about}"
            else:
                yield paint(f"...      the same in {count(row, 'more version')} (--all)", "dim", view.colour)

    def _break(self, text: CaseText, view: View) -> Iterator[str]:
        good, broke, suspects = self._between[0], self._between[-1], self._candidates()
        heading = f"From {_where(good.commit)} to {_where(broke.commit)}: {story(self._state)}"
        yield paint(heading, "bold", view.colour)
        if len(suspects) > 1:
            yield f"{len(suspects):,} commits changed watched files in between, and only the last ran this case:"
        for commit in filter(None, map(self._timeline.commits.get, suspects)):
            yield f"  {commit.id[:7]} {commit.date[:10]} {clip(commit.author, 30)}: {clip(commit.subject, 72)}"
        fields = {"input": text.input, "expected": text.expected, "before": text.old, "after": text.new}
        for label, value in (fields | {"reason": text.reason}).items():
            yield from field_lines(label, value)
        if text.same_output:
            yield f"    {SAME_OUTPUT}"
        yield ""
        if good.version == broke.version:
            cause = (
                "The version was recorded again with no watched file changed: the model, or something unwatched, did."
            )
            yield from wrap(cause, view.width)
        else:
            yield from patch_lines(self._patch, colour=view.colour)

    def lines(self, view: View) -> Iterator[str]:
        yield paint(self._headline(), "bold", view.colour)
        seen = self._blame.sightings.values()
        flips = sum(each.change in ("newly_failing", "newly_passing") for each in seen)
        if flips >= _MANY_FLIPS and all(len(each.history.verdicts) < 2 for each in seen):
            yield f"It has flipped {flips:,} times on one trial a version. Record repeats to tell noise from breaks."
        yield ""
        yield from self._history(view)
        if self._detail:
            yield ""
            yield from self._break(self._detail, view)
