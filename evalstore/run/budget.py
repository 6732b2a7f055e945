"""What trials cost, and which of them fit into --max-calls. A call is one trial of one case in one variant."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.cases import CaseTable
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count

Asked = Mapping[str, int]
"""Trials by case id."""


class Order(NamedTuple):
    """A list of cases for the command, the most urgent first."""

    asked: Asked
    variants: Mapping[str, int]
    """How many each id has. A harness runs a listed case in every variant."""

    @staticmethod
    def of_rows(table: CaseTable, wanted: Mapping[int, int], results: Snapshot | None) -> Order:
        """`table` may have variants that only the baseline has, so the version's own `results` count first."""
        asked: dict[str, int] = {}
        for row, times in wanted.items():
            case = table.ids[row]
            asked[case] = max(times, asked.get(case, 0))
        variants = dict(Counter(table.ids))
        if results:
            variants.update(Counter(results.table.ids))
        return Order(asked, variants)

    @property
    def calls(self) -> int:
        return sum(times * self.variants[case] for case, times in self.asked.items())

    def within(self, calls: float) -> Order:
        """Return as much of the order as that many calls pay for."""
        asked = {}
        for case, times in self.asked.items():
            fits = int(min(times, calls / self.variants[case]))
            if fits > 0:
                asked[case] = fits
                calls -= fits * self.variants[case]
        return self._replace(asked=asked)

    def __str__(self) -> str:
        return f"{count(len(self.asked), 'case')}, {count(self.calls, 'call')}"


class Budget:
    """The calls that one `evalstore run` may make, and has made."""

    def __init__(self, most: int | None = None) -> None:
        self.most = inf if most is None else most
        self.spent = 0
        self.starts = 0
        self.carried = 0
        """Cases that cost nothing."""
        self.regraded = 0
        """Stored outputs that only a grader was given."""
        self.reached = False

    @property
    def left(self) -> float:
        return self.most - self.spent

    def require(self, calls: int) -> None:
        """Refuse a step that is of no use unless it is finished."""
        if calls > self.left:
            raise EvalstoreError(
                f"The next run takes about {count(calls, 'call')}, and --max-calls leaves {max(self.left, 0)}.",
                "It was not started. Raise --max-calls, or run fewer cases with --subset.",
            )
