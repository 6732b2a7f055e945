"""Per-case LLM eval results, kept in Git. docs/python.md describes the names here.

Every command passes through this module, so each name is imported when it is first used. None may be the name of
a submodule, which would take its place once imported.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalstore.api.outputs import StoredTrial
    from evalstore.api.recorder import Recorder, recover
    from evalstore.api.versions import Diff, Results, check, diff, load
    from evalstore.errors import EvalstoreError

__all__ = ["Diff", "EvalstoreError", "Recorder", "Results", "StoredTrial", "check", "diff", "load", "recover"]
_HOMES = {
    "errors": ("EvalstoreError",),
    "api.outputs": ("StoredTrial",),
    "api.recorder": ("Recorder", "recover"),
    "api.versions": ("Diff", "Results", "check", "diff", "load"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
