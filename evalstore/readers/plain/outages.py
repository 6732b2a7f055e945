"""Rows whose failure or low score is an outage of the provider or the judge, going by what they say."""

from collections.abc import Iterator
from itertools import compress

from evalstore.readers import values
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn
from evalstore.readers.vocabulary import LazyPattern

_SERVICE = (
    "provider|api|judge|grader|grading|scorer|evaluator|llm|vlm|inference|infra|infrastructure|harness|network"
    "|connection|transport|http|server|upstream"
)
_BROKE = "error|failure|exception|timeout|unavailable|failed|crashed"
_NAMED = rf"(({_SERVICE})([ _-]?(call|request|parse|parsing))?[ _-]?({_BROKE})|eval(uation)?[ _]error)"
_LIMITED = r"(rate[ _-]?limit(ed|[ _]?error|[ _]exceeded)|quota[ _]exceeded|resource[ _]exhausted)"
_SIGNS = (
    r"too many requests|rate.?limit|quota|overloaded|resource.exhausted|service unavailable|bad gateway"
    r"|internal server error|connection (error|refused|reset|aborted)|request timed out"
)
_OUTAGE = LazyPattern(
    # `provider_error`, `judge_error: 429`, `Judge failed to parse the reply`
    rf"(?i)\W*(\w+\.)*({_NAMED}|{_LIMITED})(\W*$|\s*[:(\]-]| to (parse|respond|connect)| after )"
    # `Error code: 429`, `ERROR: the model is overloaded`
    rf"|\W*(?!assert)[\w.]*(error|exception)(\W+(code|http|status))?\W+(429|50[0234]|529)\b"
    rf"|\W*(?!assert)[\w.]*(error|exception)\W*[:(\]].{{0,120}}?({_SIGNS})"
)
"""Only the start of a text counts: a reason may well go on to speak of an error in the answer."""
_EXPLAINS = LazyPattern(
    r"fail|error|reason|status|outcome|result|verdict|note|detail|message|comment|explanation|rationale|judge|cause"
)
_HOLDS_OUTAGE = LazyPattern(rf"^({_SERVICE})_(error|exception)(_message|_msg)?$")

MISHAP = LazyPattern(r"(?i)error|exception|time[ d_]*out|rate.?limit|failed to|_fail|exceeded|pars")
"""A far looser sign, for the reason of a row that lacks its grade anyway."""


class Outages:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._explaining: list[str] = []
        self._flagging: list[str] = []

    def add(self, new: list[TableColumn]) -> None:
        """Take the new columns that may tell of an outage."""
        roles = self._roles
        if roles.exported or "error" in roles.columns.absent:
            return
        for column in roles.results(new):
            if column.kind in ("structure", "number"):
                continue
            if _HOLDS_OUTAGE.search("_".join(column.steps[-2:])) or _HOLDS_OUTAGE.search(column.name):
                self._flagging.append(column.path)
            elif _EXPLAINS.search(column.name) and column.kind != "flag":
                self._explaining.append(column.path)
        for column in new:
            if column in map(roles.column, ("reason", "status", "output", "score")):
                self._explaining.append(column.path)

    def among(self, indexes: list[int]) -> dict[int, str]:
        """Return what tells of an outage, for those of this chunk's rows that had one."""
        found: dict[int, str] = {}
        for path in self._flagging:
            for index, cell in self._cells(path, indexes):
                if values.flag(cell):
                    found.setdefault(index, values.message(cell) or path)
        for path in self._explaining:
            for index, cell in self._cells(path, indexes):
                if isinstance(cell, str) and _OUTAGE.match(cell):
                    found.setdefault(index, cell)
        return found

    def _cells(self, path: str, indexes: list[int]) -> Iterator[tuple[int, object]]:
        """Yield the cells of these rows that hold anything."""
        column = self._roles.columns.at(path)
        if column:
            cells = list(map(column.__getitem__, indexes))
            yield from compress(zip(indexes, cells, strict=True), cells)
