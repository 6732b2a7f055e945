"""Reports. builders/ makes the plain data of document.py, and renderers/ lays it out.

Start-up is most of a hook's time, so each format imports only its own builder and renderer.
"""

from collections.abc import Mapping, Sequence

from evalstore.git import short
lazy from evalstore.baseline.assessment import Report
lazy from evalstore.report.builders.ci import for_annotations, for_tests
lazy from evalstore.report.builders.data import report_data
lazy from evalstore.report.builders.screen import for_brief, for_comment, for_terminal
lazy from evalstore.report.builders.suite import gravity, suite_builders, worst_first
lazy from evalstore.report.renderers import brief, github, json, junit, markdown, text
lazy from evalstore.report.renderers.brief import Layout
lazy from evalstore.report.view import View


def _text(report: Report, view: View) -> str:
    suites = [for_terminal(suite) for suite in worst_first(report, view)]
    return text.render(suites, view, short(report.ref))


def _json(report: Report, view: View) -> str:
    return json.dumps(report_data(report, view))


def _markdown(report: Report, view: View) -> str:
    """Shorten every list alike until the whole fits, so that no cut can fall inside a table or a code block."""
    builders, comment = worst_first(report, view), ""
    for room, shown in markdown.sizes(view, len(builders)):
        suites = [for_comment(suite, room) for suite in builders[:shown]]
        comment = markdown.render(suites, view, room, total=len(builders))
        if markdown.fits(comment, view):
            break
    return comment


def _junit(report: Report, view: View) -> str:
    return junit.render(for_tests(worst_first(report, view), junit.MOST_CASES, junit.MOST_WITH_TEXT))


def _github(report: Report, view: View) -> str:
    return github.render(for_annotations(worst_first(report, view), github.MOST))


_WRITERS = {"text": _text, "json": _json, "markdown": _markdown, "junit": _junit, "github": _github}
FORMATS = tuple(_WRITERS)


def render(report: Report, view: View, format: str = "text") -> str:
    """Return the report of a comparison in one of FORMATS."""
    return _WRITERS[format](report, view)


def render_brief(
    reports: Sequence[Report], view: View, layout: Layout, after: Mapping[str, Sequence[str]] | None = None
) -> str:
    """Return several reports in the few lines of one layout. `after` has further lines of advice, by pushed ref."""
    suites = [(suite, report.ref) for report in reports for suite in suite_builders(report, view)]
    suites.sort(key=lambda each: gravity(each[0]))
    lines = dict(after or {})
    briefs = [
        brief.Brief(for_brief(suite, with_worst=layout.worst_case), short(ref), lines.pop(ref, ()))
        for suite, ref in suites
    ]
    return brief.render(briefs, view, layout)
