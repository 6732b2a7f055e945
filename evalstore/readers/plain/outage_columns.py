"""The rows of a home-made table whose result is an outage of the provider or the judge, going by what they say."""

from collections.abc import Sequence

from evalstore.model.trial import PASS, SKIP, Outcome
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
        for column in roles.results(new):
            if column.kind == "number" or outages.UNDER_TEST.search("_".join(column.steps)):
                continue
            if any(map(outages.HOLDS_OUTAGE.search, (column.name, "_".join(column.steps[-2:])))):
                self._flagging.append(column.path)
            elif outages.MAY_EXPLAIN.search(column.name) and column.kind != "flag":
                self._explaining.append(column.path)
        own = [roles.column(field) for field in ("reason", "status", "score")]
        self._explaining += [column.path for column in new if column in own]

    def among(self, outcomes: Sequence[Outcome | None]) -> dict[int, str]:
        """Return what tells of an outage, for those of this chunk's rows that had one."""
        columns = self._roles.columns
        found = {}
        for path in filter(None, (columns.roles.get("output"), *self._explaining, *self._flagging)):
            # A case may well ask for an error. Only the judge's own outage puts a pass in doubt.
            doubts_a_pass = path in self._flagging or path == columns.roles.get("reason")
            for index, text in self._told_at(path).items():
                if outcomes[index] != SKIP and (doubts_a_pass or outcomes[index] != PASS):
                    found[index] = text
                    self.telling.add(path)
        return found

    def _told_at(self, path: str) -> dict[int, str]:
        columns = self._roles.columns
        cells = columns.at(path) or ()
        if path in self._flagging:
            return {index: values.message(cell) or path for index, cell in enumerate(cells) if values.flag(cell)}
        return outages.told_in(cells, is_output=path == columns.roles.get("output"))
