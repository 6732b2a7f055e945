"""Give the working version its scheduled trials, by making the passes that the plan asks for."""

from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count, safe
from evalstore.run import markers, plan
from evalstore.run.carrying import run_changed_rows
from evalstore.run.chosen import ChosenCases, run_chosen
from evalstore.run.command import Output
from evalstore.run.passes import listed_pass, whole_pass
from evalstore.run.plan import FIRST_REPEAT, Attempts, Goal, WholePass
from evalstore.run.regrading import run_stored_outputs
from evalstore.run.runner import Runner
from evalstore.run.subsets import file_with_new_critical_cases, has_same_cases


class Options(NamedTuple):
    """As `evalstore run` names them."""

    repeat: int | None = None
    subset: str = ""
    again: bool = False
    rerun: bool | None = None
    drift: bool = False
    label: str = ""
    chosen: ChosenCases | None = None


def _known_cases(assessment: Assessment) -> Snapshot | None:
    """Return the results that best list the suite's cases: whole ones first, and the candidate's first."""
    found = []
    for side in (assessment.new, assessment.old):
        cases = side.all_cases() if side else None
        if cases:
            found.append(cases)
    for results in found:
        if results.whole:
            return results
    return found[0] if found else None


def _possible_subset(runner: Runner, assessment: Assessment, goal: Goal) -> str:
    """Return the goal's subset, unless the whole suite has to run."""
    if not (goal.known and goal.known.whole):
        runner.note("A subset is chosen from the cases of a whole run, and there is none yet.")
        return ""
    path = file_with_new_critical_cases(assessment, goal.known.table, runner.git.root)
    if path:
        runner.note(f"{safe(path)} seems to have new critical cases, which only a whole run can find.")
        return ""
    return goal.subset


def _first_pass(runner: Runner, goal: Goal, *, add: bool) -> Output:
    calls = plan.pass_size(goal.known) if goal.known else 0
    runner.budget.require(max(calls, 1))
    about = f": about {count(calls, 'call')}" if calls and goal.known and goal.known.whole else ""
    return whole_pass(runner, f"Running the whole suite for version {runner.version[:8]}{about}", goal.known, add=add)


def _completed_by_list(runner: Runner, assessment: Assessment, goal: Goal, kept: Snapshot) -> bool:
    """Run only the cases that `kept` lacks, if that must give the whole suite. Return whether it did."""
    known = goal.known
    if not (runner.selects and known and has_same_cases(assessment)):
        return False
    if kept.partial and not set(known.table.ids).issuperset(kept.table.ids):  # It misnamed a case that has a namesake.
        return False
    order = plan.rest_of(known, kept)
    runner.budget.require(order.calls)
    listed_pass(runner, f"Running the rest of the suite for version {runner.version[:8]}", order, "", add=True)
    return bool(runner.results and runner.results.whole)


def _agrees_to_repeat(runner: Runner, goal: Goal, last: Output | None) -> bool:
    """Say what the rest of a first version's trials will cost, and ask."""
    results = runner.verdicts
    if not results:
        return True
    _, lacking = plan.lacking(goal, results)
    calls = sum(lacking.values())
    if not calls:
        return True
    price = ""
    if last:
        cost = sum(trial.cost or 0 for trial in last.trials)
        price = f" The last {len(last.trials):,} took {last.seconds:.1f} s"
        price += f" and cost {cost:.4g}." if cost else "."
    runner.console.tell(f"{goal.repeat} trials per case take {count(calls, 'more call')}.{price}")
    return runner.console.agree()


def _add_trials(runner: Runner, goal: Goal, attempts: Attempts) -> bool:
    """Return whether every case now has its trials."""
    while True:
        results = runner.verdicts
        if not results:
            return False
        step = plan.next_pass(goal, results, attempts, selects=runner.selects)
        if step is None:
            _, lacking = plan.lacking(goal, results)
            return not lacking
        if not isinstance(step, WholePass):
            listed_pass(runner, "Further trials", step, goal.subset, add=True)
        elif runner.affords(step.calls):
            title = f"Trial {step.trial} of {goal.repeat}: {count(step.calls, 'call')}"
            whole_pass(runner, title, goal.known, add=True)
        else:
            return False


def _goal(runner: Runner, assessment: Assessment, options: Options) -> Goal:
    goal = Goal(assessment.suite, _known_cases(assessment), options.repeat or runner.suite.repeat, options.subset)
    if options.rerun is False:
        policy = goal.policy._replace(critical_repeat=1, rules=())
        return goal._replace(policy=policy, repeat=options.repeat or 1)
    return goal


def run_scheduled(runner: Runner, assessment: Assessment, options: Options) -> None:
    kept = None if options.again else runner.verdicts
    if runner.suite.graders and not options.again and not (kept and kept.whole):
        run_stored_outputs(runner, assessment.old.results if assessment.old else None)
        kept = runner.verdicts
    if options.chosen:
        run_chosen(runner, options.chosen, options.repeat or 1, again=options.again)
        return
    lacks_cases = not (kept and kept.whole)
    goal = _goal(runner, assessment, options)
    may_carry = bool(runner.suite.cases) and not options.again
    if lacks_cases and may_carry and run_changed_rows(runner):
        kept, lacks_cases = runner.verdicts, False
    if lacks_cases and goal.subset:
        goal = goal._replace(subset=_possible_subset(runner, assessment, goal))
    if lacks_cases and kept and not goal.subset:
        lacks_cases = not _completed_by_list(runner, assessment, goal, kept)

    measuring = markers.measuring_noise(runner.git, runner.suite, runner.version)
    has_baseline = bool(assessment.old and assessment.old.results)
    if options.repeat is not None:
        measuring.clear()
    elif lacks_cases and not has_baseline:
        measuring.set()
    measures = measuring.is_set and options.rerun is not False

    attempts, output = Attempts(), None
    if lacks_cases and not goal.subset:
        if measures:
            runner.console.tell(
                f"This is the suite's first version, so each case gets {FIRST_REPEAT} trials to measure its noise: "
                f"{FIRST_REPEAT} times the calls of one run. --repeat changes that."
            )
        output = _first_pass(runner, goal, add=kept is not None and not kept.carried)
    elif not kept:
        title = f"Running the subset {safe(goal.subset)} for version {runner.version[:8]}"
        listed_pass(runner, title, plan.first_subset(goal, attempts), goal.subset, add=False)

    if measures:
        repeated = goal._replace(repeat=max(FIRST_REPEAT, goal.repeat))
        if _agrees_to_repeat(runner, repeated, output):
            goal = repeated
        else:
            measuring.clear()
    complete = _add_trials(runner, goal, attempts)
    if complete and measures:
        measuring.clear()
