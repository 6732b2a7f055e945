"""All that the page shows, as data.

A page holds one suite, 24 scores, a million per-case values and 20,000 characters of each text. The newest versions
come first, and it says what it left out. The page follows a case that was renamed and later edited, where `diff`
between the two ends says removed and added.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalstore.baseline.project import Project
from evalstore.history.graders import by_grader, graders_differ
from evalstore.history.patch import masker_of_patches, patch
from evalstore.history.production.gaps import Gaps
from evalstore.history.timeline import Point, Timeline
from evalstore.masking import Masker
from evalstore.model.text import count
from evalstore.report import words
from evalstore.report.builders import production
from evalstore.report.builders.page.approvals import approvals
from evalstore.report.builders.page.cases import Cases
from evalstore.report.builders.page.conversations import Conversations
from evalstore.report.builders.page.grid import Grid, grids
from evalstore.report.builders.page.numbers import Numbers
from evalstore.report.builders.page.texts import Texts
from evalstore.report.builders.page.versions import names, summary, versions
from evalstore.report.renderers.production import FLAGS


class Limits(NamedTuple):
    versions: int
    text: int
    """Bytes."""
    local_text: bool
    """Whether to include the text that `text = "local"` keeps out of Git."""


def _production(gaps: Gaps) -> dict[str, Any]:
    types = [
        {
            **row._asdict(),
            "offline": summary(row.offline),
            "production": summary(row.production),
            "share": words.percent(row.share),
            "title": FLAGS[row.flag],
        }
        for row in gaps.types
    ]
    told = {"headline": production.headline(gaps), "explanation": production.explanation(gaps)}
    return {"samples": gaps.production.cases, "types": types, **told}


def _patches(project: Project, points: Sequence[Point], texts: Texts) -> dict[Point, int]:
    """Return the number in `texts` of each version's patch, newest first while there is room."""
    found = {}
    maskers: dict[tuple[str, ...], Masker] = {}
    for point in reversed(points):
        if texts.room <= 0:
            break
        if point.parents:
            if point.suite.mask not in maskers:
                maskers[point.suite.mask] = masker_of_patches(point.suite)
            text = patch(point.parents[0].side(project), point.side(project), maskers[point.suite.mask])
            if text:
                found[point] = texts.add(text)
    return found


def _graders(points: Sequence[Point]) -> list[dict[str, Any]]:
    """Return each grader's versions, and the numbers of the graders that differ from it."""
    groups = by_grader(points)
    found = []
    for group in groups:
        others = [number for number, other in enumerate(groups) if graders_differ(group[0], other[0])]
        found.append({"versions": list(map(points.index, group)), "others": others})
    return found


def _layout(grid: Grid, places: Mapping[Point, int], texts: Texts, numbers: Numbers) -> dict[str, Any]:
    shared, cases = Cases(grid).data()
    parts = zip(grid.points, cases, texts.of_grid(grid), numbers.of_grid(grid), strict=True)
    own = {places[point]: known | {"texts": said, "numbers": measured} for point, known, said, measured in parts}
    return shared | {"versions": own}


def _layouts(
    lined_up: Sequence[Grid], places: Mapping[Point, int], texts: Texts, conversations: Conversations, numbers: Numbers
) -> list[dict[str, Any]]:
    """Conversations have half of the room, and then what the inputs and outputs leave of theirs."""
    conversations.fill(leave=max(0, texts.room // 2))
    layouts = [_layout(grid, places, texts, numbers) for grid in lined_up]
    conversations.fill(leave=0)
    for grid, layout in zip(lined_up, layouts, strict=True):
        for point, records in zip(grid.points, conversations.of_grid(grid), strict=True):
            layout["versions"][places[point]]["conversations"] = records
    return layouts


def _conversation_notes(conversations: Conversations, texts: Texts, limits: Limits) -> Iterator[str]:
    left_out, wanted = conversations.counts()
    if limits.text and left_out and texts.room <= 0:
        yield (
            f"The page leaves out the conversations, checks and contexts of {left_out:,} of {wanted:,} results, to "
            f"stay within {limits.text / 1e6:g} MB. Changed and critical cases came first. Raise --max-text for more; "
            "`evalstore show --case ID` has all of a case."
        )


def _text_notes(points: Sequence[Point], texts: Texts, limits: Limits) -> Iterator[str]:
    if not limits.text:
        yield "The page leaves out all inputs, outputs, conversations and patches (--max-text 0)."
    elif any(texts.status(point) == "local" for point in points):
        yield 'The page leaves out the text that text = "local" keeps out of Git. Give --local-text to include it.'
    if limits.text and texts.kept < texts.wanted and texts.room <= 0:
        yield (
            f"The page leaves out the text of {texts.wanted - texts.kept:,} of {texts.wanted:,} results, to stay "
            f"within {limits.text / 1e6:g} MB. Recent changes came first, and every verdict is here. "
            "Raise --max-text for more."
        )
    for point, name in names(points).items():
        if point in texts.damaged:
            yield f"Some text of version {name} is damaged: run `evalstore verify`."


def _number_notes(numbers: Numbers) -> Iterator[str]:
    if numbers.unlisted:
        yield f"The page leaves out {count(numbers.unlisted, 'score')}. `evalstore diff --metric NAME` shows any."
    if numbers.left_out:
        yield (
            f"For {count(len(numbers.left_out), 'older version')} the page has the trends of the metrics, but not "
            "each case's values. Name a range of revisions for a page that has them."
        )


def content(project: Project, timeline: Timeline, limits: Limits, gaps: Gaps | None) -> dict[str, Any]:
    points, notes = timeline.points[-limits.versions :], [*timeline.notes]
    older = len(timeline.points) - len(points)
    if older:
        notes.append(f"The page leaves out {count(older, 'older version')}. Raise -n for more.")
    places = {point: place for place, point in enumerate(points)}

    # Patches have a quarter of the room, and what they leave goes to the cases.
    texts, numbers = Texts(limits.text // 4, local=limits.local_text), Numbers(timeline.suite, points)
    patches = _patches(project, points, texts)
    if limits.text and texts.room <= 0:
        notes.append("The patches of the older versions are left out. Raise --max-text for more.")
    texts.room += limits.text - limits.text // 4

    lined_up = grids(points)
    conversations = Conversations(texts, lined_up)
    layouts = _layouts(lined_up, places, texts, conversations, numbers)
    quotable = {point for point in points if limits.text and texts.status(point) == "stored"}
    listed = versions(project, timeline, places, lined_up, numbers.metrics, quotable, notes)
    for point, version in zip(points, listed, strict=True):
        version |= {"patch": patches.get(point), "text": texts.status(point), "trends": numbers.trends(point)}
        version["agentFields"] = conversations.fields(point)
    approved = approvals(project, points, notes)
    notes += [
        *_text_notes(points, texts, limits),
        *_conversation_notes(conversations, texts, limits),
        *_number_notes(numbers),
    ]
    if gaps:
        notes += gaps.notes
    return {
        "project": project.git.root.name,
        "suite": timeline.suite.name,
        "titles": list(words.CHANGE_TITLES.items()),
        "versions": listed,
        "graders": _graders(points),
        "grids": layouts,
        "texts": texts.pool.values,
        "records": texts.records,
        "conversations": conversations.data(),
        "metrics": numbers.described(),
        "numbers": numbers.pool.values,
        "approvals": approved,
        "production": _production(gaps) if gaps else None,
        "notes": notes,
    }
