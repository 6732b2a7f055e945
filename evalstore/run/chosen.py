"""Try only some cases, as `run --case` and `run --type` do while a break is being mended.

`run --case ID` and `run --type GLOB` give just those cases one trial each, with no reruns, and exit 1 if one fails or
has a score a tenth of its scale worse. A type's cases are those of the last whole run.

The trials are stored, and count towards the version, which cannot land on them alone. `--repeat` adds more, and
`--again` replaces them.

If the suite has `cases` and you edited only text files outside them, the next `run` makes just the missing calls.
Otherwise it adds a whole run, since only that shows whether there are new cases.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.model.cases import CaseTable, unknown_case
from evalstore.model.run import CHOSEN
from evalstore.record.reuse.evaluated import evaluated_versions
from evalstore.run.budget import Order
from evalstore.run.passes import listed_pass
from evalstore.run.runner import Runner
from evalstore.run.subsets import chosen_rows


class ChosenCases(NamedTuple):
    ids: Sequence[str]
    known: CaseTable
    """The suite's cases when it last ran whole. An id that it lacks may be of a case that was added since."""

    @staticmethod
    def among(known: CaseTable, cases: Sequence[str], types: Sequence[str]) -> ChosenCases:
        return ChosenCases(list(dict.fromkeys(known.ids[row] for row in chosen_rows(known, cases, types))), known)


def last_known_cases(project: Project, suite: Suite) -> CaseTable | None:
    """Return the cases of the last whole run, which may be of an attempt that no commit has."""
    own = project.store(project.work, suite.name).snapshot(project.version(project.work, suite))
    if own and own.whole:
        return own.table
    earlier = (each.results for each in evaluated_versions(project, suite, lambda tree: True))
    return next((results.table for results in earlier if results.whole), None)


def _require_known(runner: Runner, chosen: ChosenCases) -> None:
    """Only the command can tell a new case from a slip in typing."""
    results = runner.results
    unknown = set(chosen.ids).difference(chosen.known.ids, results.table.ids if results else ())
    if unknown:
        raise unknown_case(min(unknown), chosen.known.ids)


def run_chosen(runner: Runner, chosen: ChosenCases, repeat: int, *, again: bool) -> None:
    results = None if again else runner.verdicts
    asked = dict.fromkeys(chosen.ids, repeat)
    for row in results.table.rows_of(chosen.ids) if results else ():
        if results and results.histories[row].answered:
            asked[results.table.ids[row]] = repeat - len(results.histories[row].scheduled)
    order = Order(
        {case: times for case, times in asked.items() if times > 0}, dict.fromkeys(asked, len(chosen.known.variants))
    )
    title = f"Running the {CHOSEN} for version {runner.version[:8]}"
    try:
        listed_pass(runner, title, order, CHOSEN, add=results is not None)
    except EvalstoreError:
        _require_known(runner, chosen)
        raise
    _require_known(runner, chosen)
