"""Which part of a comparison to show."""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.errors import EvalstoreError, suggestion
from evalstore.model.cases import Case, CaseTable, unknown_case
from evalstore.model.globs import name_matches


class View(NamedTuple):
    """Narrowing changes what is shown, never the verdict."""

    types: Sequence[str] = ()
    cases: Sequence[str] = ()
    by: str = "type"
    metric: str = ""
    all: bool = False
    stats: bool = False
    bootstrap: bool = False
    gate: bool = True
    """Whether the report can stop something, and so ends with the commands that resolve a block."""
    width: int = 100
    colour: bool = False

    def has_type(self, name: str) -> bool:
        return not self.types or name_matches(name, self.types)

    def has_row(self, name: str) -> bool:
        """Whether a table by `by` shows the row of this name."""
        return self.by != "type" or self.has_type(name)

    def most(self, room: int) -> int | None:
        """Return how many of a list to show, given what one screen has room for; None for all."""
        return None if self.all else room

    def selects(self, case: Case) -> bool:
        return (not self.cases or case.id in self.cases) and self.has_type(case.type)


def check_filters(tables: Sequence[CaseTable], view: View) -> None:
    """A filter that matches nothing must not look like a comparison that found nothing."""
    types: set[str] = set()
    keys = {"type", "variant"}
    for table in tables:
        types.update(group.type for group in table.groups)
        for tags in table.tags.values:
            keys.update(key for key, _ in tags)
    for pattern in view.types:
        if not any(name_matches(name, [pattern]) for name in types):
            raise EvalstoreError(
                f"No case has the type {pattern!r}.", f"{suggestion(pattern, types)}`evalstore show` lists the types."
            )
    for case in view.cases:
        if not any(case in table.ids for table in tables):
            raise unknown_case(case, tables[0].ids)
    if view.by not in keys:
        raise EvalstoreError(f"No case has the tag {view.by!r}.", f"--by takes: {', '.join(sorted(keys))}.")
