"""Per-case LLM eval results, kept in Git. docs/python.md describes the names here.

Every command passes through this module, so each name is imported when it is first used. None may be the name of
a submodule, which would take its place once imported.
"""

lazy from evalstore.api.outputs import StoredTrial
lazy from evalstore.api.recorder import Recorder, recover
lazy from evalstore.api.versions import Diff, Results, check, diff, load
lazy from evalstore.errors import EvalstoreError

__all__ = ["Diff", "EvalstoreError", "Recorder", "Results", "StoredTrial", "check", "diff", "load", "recover"]
