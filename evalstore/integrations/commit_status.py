"""The GitHub Action's status step: give a commit of results its verdicts.

A push with the workflow's token starts no job by itself, and a required check counts only on the newest commit.
A commit status of the same name meets the requirement. With no arguments, this sets the job's own status.
With `TIP EARLIER...`, it copies statuses to a commit that adds only results to those earlier ones.
"""

import os
import sys
from collections.abc import Sequence
from urllib.parse import quote

from evalstore.integrations.github_api import FAILURES, call
from evalstore.model.text import safe
from evalstore.report.renderers.github import annotation

_STATES = {"0": "success", "1": "failure"}
_WORDS = {"success": "passes", "failure": "blocks", "error": "could not run"}
_LONGEST_DESCRIPTION = 140


def _description(state: str) -> str:
    """Name the base branch, so that a verdict is not copied once the pull request has another."""
    base = os.environ.get("GITHUB_BASE_REF")
    where = f" for a merge into {quote(base)}" if base else ""
    return f"The eval gate {_WORDS[state]}{where}."[:_LONGEST_DESCRIPTION]


def _post(commit: str, name: str, state: str, url: str) -> None:
    status = {"state": state, "context": name, "description": _description(state), "target_url": url}
    call("POST", f"/repos/{os.environ['GITHUB_REPOSITORY']}/statuses/{commit}", status)


def _set_own() -> None:
    environment = os.environ
    name = environment["CHECK_NAME"] or environment["GITHUB_JOB"]
    if environment["GITHUB_REF"] == f"refs/heads/{environment['DEFAULT_BRANCH']}":
        name += " (push)"  # Else it would stand in for the check of a pull request from that branch.
    url = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(environment)
    _post(environment["COMMIT"], name, _STATES.get(environment["CODE"], "error"), url)


def _copy(tip: str, earlier: Sequence[str]) -> None:
    """Give the tip the gate's newest status of each name. Those of other programs stay where they are."""
    descriptions = [_description(state) for state in _WORDS]
    found = []
    for commit in (tip, *earlier):
        answer = call("GET", f"/repos/{os.environ['GITHUB_REPOSITORY']}/commits/{commit}/status?per_page=100")
        found += [status | {"commit": commit} for status in answer["statuses"] if status["description"] in descriptions]
    newest = {status["context"]: status for status in sorted(found, key=lambda status: status["id"])}
    for name, status in newest.items():
        if status["commit"] != tip:
            _post(tip, name, status["state"], status["target_url"])


def main(commits: Sequence[str]) -> int:
    try:
        if commits:
            _copy(commits[0], commits[1:])
        else:
            _set_own()
    except FAILURES as error:
        message = (
            f"A status could not be set ({safe(str(error))}). "
            "The token needs `statuses: write`. Running this job again calls no model."
        )
        print(annotation("warning" if commits else "error", "evalstore", [message]))
        return 0 if commits else 2  # Another job's missing status is no reason for this one to fail.
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
