"""Rows whose failure or low score is an outage of the provider or the judge, going by what they say."""

from collections.abc import Sequence

from evalstore.readers import outages, values
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn


class OutageColumns:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._explaining: list[str] = []
        self._flagging: list[str] = []
        self.telling: set[str] = set()
        """The columns that have told of one."""

    def add(self, new: list[TableColumn]) -> None:
        """Take the new columns that may tell of an outage."""
        roles = self._roles
        if roles.exported or "error" in roles.columns.absent:
            return
        for column in roles.results(new):
            if column.kind in ("structure", "number"):
                continue
            if outages.HOLDS_OUTAGE.search("_".join(column.steps[-2:])) or outages.HOLDS_OUTAGE.search(column.name):
                self._flagging.append(column.path)
            elif outages.MAY_EXPLAIN.search(column.name) and column.kind != "flag":
                self._explaining.append(column.path)
        for column in new:
            if column in map(roles.column, ("reason", "status", "output", "score")):
                self._explaining.append(column.path)

    def among(self, indexes: list[int]) -> dict[int, str]:
        """Return what tells of an outage, for those of this chunk's rows that had one."""
        found: dict[int, str] = {}
        for path in self._flagging:
            for index, cell in zip(indexes, self._cells(path, indexes), strict=False):
                if values.flag(cell):
                    found.setdefault(index, values.message(cell) or path)
                    self.telling.add(path)
        for path in self._explaining:
            cells = self._cells(path, indexes)
            for position in outages.told_in(cells):
                found.setdefault(indexes[position], values.text(cells[position]))
                self.telling.add(path)
        return found

    def _cells(self, path: str, indexes: list[int]) -> Sequence[object]:
        column = self._roles.columns.at(path)
        return list(map(column.__getitem__, indexes)) if column else ()
