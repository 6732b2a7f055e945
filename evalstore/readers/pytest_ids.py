"""pytest names a parameter that it cannot print after its position: test_answer[case0]."""

import re

from evalstore.readers.harness_results import Result
from evalstore.readers.reading import case_id

_NUMBERED = re.compile(r"(?<![^-])(?P<name>[A-Za-z_]\w{0,60}?(?<![\d_]))(?P<number>0|[1-9]\d*)(?![^-])")
# Recognised even when number 0 did not run, as in a rerun of a few cases.
_USUAL = re.compile(r"(\w+_)?(case|testcase|golden|row|item|sample|example|data|record|entry|params?|scenario)")


def replace_positions(results: list[Result]) -> list[str]:
    """Put a hash of the input in place of each position. Return the ids that have no input for that."""
    counted_from_zero = set()
    for result in results:
        test, params = _split(result.id)
        for match in _NUMBERED.finditer(params):
            if match["number"] == "0":
                counted_from_zero.add((test, match["name"]))
    stuck = []
    for result in results:
        test, params = _split(result.id)
        positions = []
        for match in _NUMBERED.finditer(params):
            if (test, match["name"]) in counted_from_zero or _USUAL.fullmatch(match["name"]):
                positions.append(match)
        if positions and result.input:
            for match in reversed(positions):
                params = params[: match.start()] + case_id(result.input) + params[match.end() :]
            result.id = f"{test}[{params}]"
        elif positions:
            stuck.append(result.id)
    return stuck


def _split(id: str) -> tuple[str, str]:
    """Return the test's name, and what is in the brackets after it."""
    test, _, params = id.removesuffix("]").partition("[")
    return test, params
