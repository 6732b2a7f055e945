"""Reading a Git repository: its objects, its trees, and the watched files in them."""

import re

WORK = "WORK"
"""The name of the working directory, where a revision is expected."""


def short(ref: str) -> str:
    return re.sub(r"^refs/(heads|tags|remotes)/", "", ref)
