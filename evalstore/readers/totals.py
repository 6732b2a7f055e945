"""The totals that a JSON document gives of its own run. A reading that disagrees with them is wrong.

A document's own totals are checked: `total` or `total_cases` beside `passed` or `correct`, at the top or in a summary.
A file that has fewer cases, or other passes, is refused. If you named the verdict, a note says that they differ.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evalstore.model.trial import ERROR, FAIL, PASS, SKIP
from evalstore.readers import fields, values
from evalstore.readers.vocabulary import LazyPattern

_CASES = "(test_)?cases|tests|questions|samples|queries|items|examples|tasks|scenarios|evals"
_GOOD = "pass|passed|passes|passing|correct|solved|resolved"
_SUMMARY = LazyPattern(r"^(summary|stats|statistics|totals|aggregates?|overall|counts|metrics|meta|metadata)$")
_SIZE = LazyPattern(rf"^(total|(total|n|num)_({_CASES})|({_CASES})_(total|count))$")
_PASSED = LazyPattern(rf"^((n|num|total|{_CASES})_)?({_GOOD})(_(count|{_CASES}))?$")


class Total(NamedTuple):
    path: str
    value: int


class Totals(NamedTuple):
    """What one summary says. It may give several counts of passes, such as `passed` and `solved`."""

    size: Total
    passed: Sequence[Total]


def totals_in(document: object, rows: Sequence[Any]) -> list[Totals]:
    """Return the totals at the top of a document and in its summaries, less those that count parts of cases."""
    found = []
    for prefix, summary in _summaries(values.obj(document), ""):
        counts = [Total(prefix + key, value) for key, value in summary.items() if type(value) is int]
        sizes = [total for total in counts if _SIZE.search(_name(total))]
        if sizes and (sizes[0].value == len(rows) or sizes[0].value not in _sums(rows)):
            found.append(Totals(sizes[0], [total for total in counts if _PASSED.search(_name(total))]))
    return found


def _name(total: Total) -> str:
    return fields.snake(total.path.rpartition(".")[2])


def _summaries(node: dict[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    yield prefix, node
    for key, value in node.items():
        if isinstance(value, dict) and _SUMMARY.search(fields.snake(key)):
            yield from _summaries(value, f"{prefix}{key}.")


def _sums(rows: Sequence[Any]) -> set[int]:
    """Return what each column adds up to, in whole numbers or in entries. A bare `total` may count checks."""
    sums: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        for path, value in fields.leaves(row, depth=2):
            if type(value) is int:
                sums[path] += value
            elif isinstance(value, list | dict):
                sums[path] += len(value)
    return set(sums.values())


def missing_cases(totals: Sequence[Totals], outcomes: Counter[str]) -> str:
    """Say so if every summary counts more cases than were read. A size with no passes may be a whole data set's."""
    sizes = [summary.size for summary in totals if summary.passed]
    if sizes and all(size.value > outcomes.total() for size in sizes):
        return f"{sizes[0].path!r} is {sizes[0].value:,}, but {outcomes.total():,} results were found"
    return ""


def other_passes(totals: Sequence[Totals], outcomes: Counter[str]) -> str:
    """Say so if the summaries of these very trials count other passes than were read."""
    graded = outcomes[PASS] + outcomes[FAIL]
    sizes = (outcomes.total(), outcomes.total() - outcomes[SKIP], graded)
    stated: list[Total] = []
    for summary in totals:
        if summary.size.value in sizes and summary.size.value:
            stated += summary.passed
    # A script may count as passed what it also marks as an error or a skip.
    most = outcomes[PASS] + outcomes[ERROR] + outcomes[SKIP]
    if not stated or any(outcomes[PASS] <= total.value <= most for total in stated):
        return ""
    read = f"{outcomes[PASS]:,} pass as it was read" if graded else "no column was taken for the verdict"
    return f"{stated[0].path!r} is {stated[0].value:,}, but {read}"
