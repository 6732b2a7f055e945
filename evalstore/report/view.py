"""Which part of a comparison to show."""

from __future__ import annotations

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

    def selects(self, case: Case) -> bool:
        return (not self.cases or case.id in self.cases) and self.has_type(case.type)


def check_filters(tables: Sequence[CaseTable], view: View) -> None:
    """A filter that matches nothing must not look like a comparison that found nothing."""
    types = {group.type for table in tables for group in table.groups}
    for pattern in view.types:
        if not any(name_matches(name, [pattern]) for name in types):
            raise EvalstoreError(
                f"No case has the type {pattern!r}.", f"{suggestion(pattern, types)}`evalstore show` lists the types."
            )
    for case in view.cases:
        if not any(case in table.ids for table in tables):
            raise unknown_case(case, tables[0].ids)
    keys = {"type", "variant"} | {key for table in tables for tags in table.tags.values for key, _ in tags}
    if view.by not in keys:
        raise EvalstoreError(f"No case has the tag {view.by!r}.", f"--by takes: {', '.join(sorted(keys))}.")
