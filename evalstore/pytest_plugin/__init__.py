"""The pytest plugin. Every pytest run loads this module, so the work is in others that `--evalstore` imports.

Those imports cannot be `lazy`: pytest looks at every name in a plugin, which would load them.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, SupportsFloat

import pytest

if TYPE_CHECKING:
    from evalstore.api.outputs import StoredTrial


class EvalCase:
    """What the `eval_case` fixture gives a test."""

    def __init__(self, stored: StoredTrial | None = None) -> None:
        self._stored = stored
        self.logged: dict[str, Any] = {}

    @property
    def stored(self) -> StoredTrial | None:
        """The earlier answer that this test is to grade. None means: call the model."""
        if self._stored is not None:
            from evalstore.api.outputs import mark_as_used

            mark_as_used()
        return self._stored

    def log(
        self,
        *,
        input: object = None,
        expected: object = None,
        output: object = None,
        reason: str | None = None,
        score: SupportsFloat | None = None,
        scores: Mapping[str, Any] | None = None,
        latency: float | None = None,
        tokens: float | None = None,
        cost: float | None = None,
        messages: object = None,
        tool_calls: object = None,
        checks: object = None,
        contexts: object = None,
        model: str | None = None,
    ) -> None:
        """Attach details to this trial; call it before asserting. The test's own outcome is the verdict."""
        from evalstore.api.rows import row_of

        fields = {"input": input, "expected": expected, "output": output, "reason": reason, "score": score}
        fields |= {"scores": scores, "latency": latency, "tokens": tokens, "cost": cost, "model": model}
        fields |= {"messages": messages, "tool_calls": tool_calls, "checks": checks, "contexts": contexts}
        new = row_of(fields, "eval_case.log()")
        new["scores"] = self.logged.get("scores", {}) | new.get("scores", {})
        self.logged.update(new)


_LOGGED = pytest.StashKey[dict[str, Any]]()
_STORED: pytest.StashKey[StoredTrial] = pytest.StashKey()


@pytest.fixture
def eval_case(request: pytest.FixtureRequest) -> EvalCase:
    """Attach the input, output and scores of an eval case: eval_case.log(output=..., score=...)."""
    case = EvalCase(request.node.stash.get(_STORED, None))
    request.node.stash[_LOGGED] = case.logged
    return case


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evalstore")
    group.addoption("--evalstore", action="store_true", help="Record the results under the working version.")
    group.addoption("--evalstore-suite", metavar="NAME", help="The suite to record them in.")
    group.addoption("--evalstore-label", metavar="NAME", default="", help="A name for this version.")
    group.addoption("--evalstore-add", action="store_true", help="Add to the version's results, as repeats.")
    group.addoption("--evalstore-rerun", action="store_true", help="These are reruns of cases that failed.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "evalstore(type=None, id=None, variant=None, tags=(), **tags): an eval case.")
    if config.option.evalstore:
        from evalstore.pytest_plugin.session import activate

        activate(config, _LOGGED, _STORED)
