"""Bisect one suite, and gather the evidence for what was found."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Literal, NamedTuple, cast

from evalstore.baseline.assessment import Assessment
from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.text import count, listed, safe
from evalstore.run import markers, plan
from evalstore.run.bisect.belief import Tally
from evalstore.run.bisect.edits import Edit
from evalstore.run.bisect.journal import TryJournal
from evalstore.run.bisect.mixtures import Mixtures
from evalstore.run.bisect.search import CauseSearch, Ending, Explanation
from evalstore.run.bisect.targets import MOST_TARGETS, BrokenCase
from evalstore.run.bisect.trying import Futile, Tries
from evalstore.run.elsewhere import baseline_files
from evalstore.run.runner import Runner
from evalstore.run.worktree import edited_since
from evalstore.store.frames import digest

_FEWEST_STARTS = 8
Outcome = Ending | Literal["unread", "unrunnable"]


class CasesAlike(NamedTuple):
    """Some cases, and what was found of them."""

    outcome: Outcome
    targets: Sequence[BrokenCase]
    edits: Sequence[Edit]
    """The cause, if one was found."""
    undone: Sequence[Edit]
    """The cause; else the fewest edits without which the cases were seen to pass, or all if there are none."""
    without: Tally
    """Their trials with just those undone."""
    within: Tally
    """Their trials with all of those in place: the stored ones, and the search's."""


class Bisection(NamedTuple):
    assessment: Assessment
    groups: Sequence[CasesAlike] = ()
    mixtures: Mixtures | None = None
    left_out: int = 0
    """The broken cases that were not tried."""
    unread: Sequence[str] = ()
    unwatched: Sequence[str] = ()
    """The other files that have changed, which every mixture has as they are now."""
    calls: int = 0
    starts: int = 0
    earlier_calls: int = 0
    """Those of an earlier search, whose tries were taken up."""


def _total(tallies: Iterable[Tally]) -> Tally:
    return reduce(Tally.plus, tallies, Tally())


def _group(
    outcome: Outcome,
    found: Explanation,
    targets: Sequence[BrokenCase],
    mixtures: Mixtures,
    tries: Tries,
    now: Sequence[Tally],
) -> CasesAlike:
    made = {each: _total(trials.get(case, Tally()) for case in found.cases) for each, trials in tries.trials.items()}
    passing = [mixture for mixture, tally in made.items() if tally.passes > tally.failures]
    shown = mixtures.everything & ~found.edits if found.edits else max(passing, key=int.bit_count, default=0)
    if outcome in ("always", "unsteady"):
        shown = 0
    undone = mixtures.everything & ~shown
    kept = [tally for mixture, tally in made.items() if mixture & undone == undone]
    return CasesAlike(
        outcome=outcome,
        targets=[targets[case] for case in found.cases],
        edits=mixtures.named(found.edits),
        undone=mixtures.named(undone),
        without=made.get(shown, Tally()),
        within=_total([*kept, *(now[case] for case in found.cases)]),
    )


def _require_edits(mixtures: Mixtures) -> None:
    if not mixtures.edits:
        held = listed(map(safe, mixtures.held), len(mixtures.held), 3)
        raise EvalstoreError(
            f"There is no line to try: what changed is in {held}, and cases, graders and links are not split."
            if held
            else "There is no line to try: no watched file differs from the baseline's.",
            "`evalstore diff` shows the change. `evalstore run --drift` tries the cases on the baseline's files.",
        )


def _require_lists(runner: Runner, calls_a_start: int) -> None:
    if not runner.selects and _FEWEST_STARTS * calls_a_start > runner.budget.left:
        raise EvalstoreError(
            f"The command ignores EVALSTORE_CASES, so each try would take {count(calls_a_start, 'call')}.",
            f"Make it run only the ids in that JSON file, or allow --max-calls {2 * _FEWEST_STARTS * calls_a_start}.",
        )


def _unwatched(runner: Runner, baseline: Tree, mixtures: Mixtures) -> list[str]:
    return sorted(set(edited_since(runner.git, baseline.commit)).difference(mixtures.working, mixtures.held, [CONFIG]))


def bisect(runner: Runner, assessment: Assessment, broken: Sequence[BrokenCase]) -> Bisection:
    comparison, budget = assessment.comparison, runner.budget
    assert comparison is not None and assessment.old is not None
    baseline, old_suite = baseline_files(runner, assessment.old)
    mixtures, targets = Mixtures(runner, assessment, baseline, old_suite), broken[:MOST_TARGETS]
    _require_edits(mixtures)
    _require_lists(runner, plan.pass_size(comparison.new))
    stored = [target.stored(comparison) for target in targets]
    names = [(comparison.table[target.row][:3], target[1:]) for target in targets]
    key = digest(repr([mixtures.edits, names, stored]).encode())
    journal = TryJournal(markers.local_folder(runner.git) / f"{runner.suite.name}.bisect", runner.version, key)
    tries, calls, starts = Tries(runner, comparison, mixtures, targets, journal), budget.spent, budget.starts
    runner.console.tell(
        f"Looking for what broke {count(len(targets), 'case')}: {count(len(mixtures.edits), 'change')} "
        f"since {safe(assessment.old.name)}"
    )
    try:
        found = CauseSearch(len(mixtures.edits), mixtures.code, stored, tries.trials, tries.make).explanations()
        if all(each.ending == "always" for each in found) and not tries.checkout_works():
            raise Futile("unrunnable")
        outcomes: list[Outcome] = [each.ending for each in found]
    except Futile as futile:
        found, outcomes = [Explanation("stuck", range(len(targets)))], [cast(Outcome, str(futile))]
    if "cap" in outcomes:
        _require_lists(runner, plan.pass_size(comparison.new))
    elif not any(each.edits or each.ending == "tangled" for each in found):
        journal.forget()  # Whatever was in the way may be gone next time.
    now = [target.trials_in(comparison.new, comparison) for target in targets]
    return Bisection(
        assessment=assessment,
        groups=[
            _group(outcome, each, targets, mixtures, tries, now) for outcome, each in zip(outcomes, found, strict=True)
        ],
        mixtures=mixtures,
        left_out=len(broken) - len(targets),
        unread=tries.unread,
        unwatched=_unwatched(runner, baseline, mixtures) if "always" in outcomes else (),
        calls=budget.spent - calls,
        starts=budget.starts - starts,
        earlier_calls=tries.replayed_calls,
    )
