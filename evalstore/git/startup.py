"""Start GitPython quickly, in a process that is evalstore's own."""

import sys
from importlib.util import find_spec, module_from_spec


def skip_object_layer() -> None:
    """Let `git.cmd` be imported without the rest of GitPython, which is a quarter of what a hook would take.

    The package's `__init__` imports everything and starts Git twice. This registers the package without running that,
    so a program that uses GitPython for itself must not call it.
    """
    spec = find_spec("git")
    if spec is not None:
        sys.modules.setdefault("git", module_from_spec(spec))
