"""The GitHub Action's status step: give the commit of results its verdict.

A push with the workflow's token starts no job by itself, and a required check counts only on the newest commit.
A commit status of the same name meets the requirement.
"""

from __future__ import annotations

import os
import sys

from evalstore.integrations.github_api import FAILURES, call
from evalstore.model.text import safe
from evalstore.report.renderers.github import annotation

_STATES = {"0": ("success", "The eval gate passes."), "1": ("failure", "The eval gate blocks.")}


def main() -> int:
    environment = os.environ
    repository = environment["GITHUB_REPOSITORY"]
    state, description = _STATES.get(environment["CODE"], ("error", "The eval gate could not run."))
    status = {
        "state": state,
        "context": environment["CHECK_NAME"] or environment["GITHUB_JOB"],
        "description": description,
        "target_url": f"{environment['GITHUB_SERVER_URL']}/{repository}/actions/runs/{environment['GITHUB_RUN_ID']}",
    }
    try:
        call("POST", f"/repos/{repository}/statuses/{environment['COMMIT']}", status)
    except FAILURES as error:
        message = (
            f"The results are committed, but their commit got no status ({safe(str(error))}). "
            "The token needs `statuses: write`. Running this job again calls no model."
        )
        print(annotation("error", "evalstore", [message]))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
