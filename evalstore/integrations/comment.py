"""The GitHub Action's comment step: keep one comment on a pull request up to date.

The comment is a courtesy, so no failure here fails the job. A fork's token, for one, may not write.
"""

import json
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from evalstore.integrations.github_api import FAILURES, call, is_refusal
from evalstore.model.text import safe
from evalstore.report.renderers.github import annotation

_PAGE = 100


def _comments(path: str) -> Iterator[dict[str, Any]]:
    for page in count(1):
        some = call("GET", f"{path}?per_page={_PAGE}&page={page}")
        yield from some
        if len(some) < _PAGE:
            return


def _is_ours(comment: dict[str, Any]) -> bool:
    """Anyone can type the marker, and could afterwards edit a report that was put in their comment."""
    author = comment["user"] or {}
    try:
        return bool(author.get("login") == call("GET", "/user")["login"])
    except HTTPError as error:
        if error.code != 403:
            raise
        return author.get("type") == "Bot"  # A workflow's token is no user, and may not ask who it is.


def _our_comment(thread: str, marker: str) -> dict[str, Any] | None:
    for comment in _comments(thread):
        if comment["body"].startswith(marker) and _is_ours(comment):
            return comment
    return None


def _has_changed(suite: dict[str, Any]) -> bool:
    return bool(suite["files"] or suite["changes"] or suite["old"] != suite["new"])


def _has_news(report: str) -> bool:
    """Whether a JSON report is worth a new comment. It has no verdict if the gate could not run."""
    data = json.loads(report or "{}")
    return data.get("verdict") != "pass" or any(map(_has_changed, data["suites"]))


def _update() -> None:
    reports, issues = Path(os.environ["REPORTS"]), f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    marker = f"<!-- evalstore report:{quote(os.environ['SUITE'], safe='')} -->"
    body = f"{marker}\n\n{(reports / 'report.md').read_text('utf-8', 'replace')}"
    thread = f"{issues}/{os.environ['PULL_REQUEST']}/comments"
    ours = _our_comment(thread, marker)
    if ours is None:
        if _has_news((reports / "report.json").read_text("utf-8")):
            call("POST", thread, {"body": body})
    elif ours["body"] != body:
        call("PATCH", f"{issues}/comments/{ours['id']}", {"body": body})


def main() -> None:
    try:
        _update()
    except FAILURES as error:
        said = f"No comment was written ({safe(str(error))}). The job summary has the report."
        if is_refusal(error):
            why = "The token needs `pull-requests: write`, which a fork's never has."
            print(annotation("notice", "evalstore", [f"{said} {why}"]))
        else:
            print(annotation("warning", "evalstore", [said]))


if __name__ == "__main__":
    main()
