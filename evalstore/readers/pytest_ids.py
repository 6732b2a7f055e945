"""pytest names a parameter that it cannot print after its position: test_answer[case0]."""

import re

from evalstore.readers.harness_results import Result
from evalstore.readers.reading import case_id

_NUMBERED = re.compile(r"(?<![^-])([A-Za-z_]\w{0,60}?(?<![\d_]))(0|[1-9]\d*)(?![^-])")
# Recognised even when number 0 did not run, as in a rerun of a few cases.
_USUAL = re.compile(r"(\w+_)?(case|testcase|golden|row|item|sample|example|data|record|entry|params?|scenario)")


def replace_positions(results: list[Result]) -> list[str]:
    """Put a hash of the input in place of each position. Return the ids that have no input for that."""
    split = [(result, *result.id.removesuffix("]").partition("[")) for result in results]
    from_zero = {
        (test, match[1]) for _, test, _, params in split for match in _NUMBERED.finditer(params) if match[2] == "0"
    }
    stuck = []
    for result, test, _, params in split:
        positions = [
            match for match in _NUMBERED.finditer(params) if (test, match[1]) in from_zero or _USUAL.fullmatch(match[1])
        ]
        if positions and result.input:
            for match in reversed(positions):
                params = params[: match.start()] + case_id(result.input) + params[match.end() :]
            result.id = f"{test}[{params}]"
        elif positions:
            stuck.append(result.id)
    return stuck
