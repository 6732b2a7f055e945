"""Start GitPython quickly, in a process that is evalstore's own."""

import sys
from importlib.util import find_spec, module_from_spec


def skip_object_layer() -> None:
    """Let `git.cmd` be imported without the rest of GitPython, which is a quarter of what a hook would take.

    The `__init__` of `git` imports everything and starts Git twice, and that of `gitdb` imports its object database.
    This registers both packages without running those, so a program that uses GitPython for itself must not call it.
    """
    for name in ("git", "gitdb"):
        spec = find_spec(name)
        if spec is not None:
            sys.modules.setdefault(name, module_from_spec(spec))
