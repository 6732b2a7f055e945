"""Gather what the gate needs to know of a new grader. None of it calls the model.

A lenient rubric may change no verdict today, and pass tomorrow's break. So an edit that flips nothing lands, but the
last accepted grader keeps a say. Whenever a critical case of the baseline has new outputs, `run` has that grader grade
them too, in a temporary worktree. If it fails one that the new grader passes, it is asked twice more. Unless it passes
both times, the push is blocked. So it is if that grader cannot be run.

That costs one more start of the command, and a call of the judge for each such output. It ends when somebody accepts
the grader, with the same `approve --finding grader-changed`. Without a `command`, the first new output of a critical
case asks for that approval. So does going back to an earlier grader, other than the last accepted one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.graders import grader_of
from evalstore.baseline.remote import Remote
from evalstore.errors import EvalstoreError
from evalstore.gate.graders import GraderReview
from evalstore.git.trees import Tree
from evalstore.model.grades import Grade
from evalstore.model.grading import thresholds_of, verdict_by
from evalstore.model.regraded import recordings_of, regraded_by, same_cases
from evalstore.model.text import safe
from evalstore.model.trial import FAIL, PASS
from evalstore.readers import FileReading
from evalstore.record.grading import write_grades
from evalstore.record.placement import Request
from evalstore.record.reuse.carrying import reading_like
from evalstore.record.reuse.evaluated import evaluated_versions
from evalstore.run.confirming import Confirmation
from evalstore.run.elsewhere import baseline_files, with_other_files
from evalstore.run.handing import Handover, StoredCase
from evalstore.run.regrading import named_rows, stored_cases
from evalstore.run.runner import Runner

Assess = Callable[[], Assessment]


@contextmanager
def _noting_failure(runner: Runner, what: str) -> Iterator[None]:
    """The version's own results are stored by now, and the gate will say what it still lacks."""
    try:
        yield
    except EvalstoreError as error:
        runner.note(f"{what}: {safe(error.cause)}")


def _record(runner: Runner, handover: Handover, positions: list[int], request: Request) -> None:
    if positions:
        runner.record(handover.reading(chain.from_iterable(map(handover.trials, positions))), request)


def _rows_to_regrade(review: GraderReview) -> dict[int, int]:
    """Return the baseline's cases that the grader has not seen, each with its row in the working version."""
    if review.regraded is None:
        return {}
    lacking = set(review.regraded.left_rows)
    return {old: new for old, new in same_cases(review.regraded.original, review.results) if old in lacking}


def _from_earlier_tries(runner: Runner, review: GraderReview) -> FileReading | None:
    """Return the regrades that another version with this grader has of the same baseline."""
    assert review.regraded is not None
    project, suite, baseline = runner.project, runner.suite, review.regraded.original

    def has_same_grader(tree: Tree) -> bool:
        return grader_of(project.files(tree, project.as_in(tree, suite)), suite) == review.graders.new

    for each in evaluated_versions(project, suite, has_same_grader):
        regraded = regraded_by(baseline, each.results, review.graders.new, can_regrade=True)
        found = _rows_to_regrade(review).keys() - set(regraded.left_rows)
        if found:
            return reading_like(each.results, (trial for row in sorted(found) for trial in regraded.trials(row)))
    return None


def regrade_baseline(runner: Runner, assess: Assess, tried: set[int]) -> bool:
    """Have the working version's grader grade the baseline's outputs. Return whether any were left to grade.

    `tried` has the baseline's rows that were handed over before, and gains these.
    """
    assessment = assess()
    review = assessment.decision.grader
    if assessment.old is None or review is None or review.regraded is None or not _rows_to_regrade(review):
        return False
    baseline = review.regraded.original
    request = Request(kind="regrade", grader=review.graders.new, outputs_of=recordings_of(baseline))
    earlier = _from_earlier_tries(runner, review)
    if earlier:
        runner.record(earlier, request)
        review = assess().decision.grader or review
    table = review.results.table
    rows = (
        (old, table.ids[new], table[new].variant) for old, new in _rows_to_regrade(review).items() if old not in tried
    )
    cases = stored_cases(baseline, rows)
    tried.update(cases)
    handover = Handover(runner, list(cases.values()))
    confirmation = Confirmation(runner, handover, baseline, list(cases))
    with _noting_failure(runner, "The baseline could not be regraded"):
        try:
            handover.grade("Regrading the baseline")
            if confirmation.is_needed:
                confirmation.ask(assessment.old.tree or baseline_files(runner, assessment.old)[0])
        finally:
            _record(runner, handover, confirmation.trusted, request)
    return bool(cases)


def _twice(case: StoredCase) -> StoredCase:
    return case._replace(trials=lambda: 2 * list(case.trials()), size=2 * case.size)


def _in_doubt(review: GraderReview) -> list[StoredCase]:
    """Return each output twice of the cases on which the two graders have disagreed once. A judge has its odd slips."""
    effect = review.on_new_outputs
    if effect is None or review.is_approved:
        return []
    cases = stored_cases(review.results, named_rows(review.results, review.unapproved(effect.rows)))
    return [_twice(case) for row, case in cases.items() if len(effect.earlier.histories[row].marks) < 2 * case.size]


def _unchecked(review: GraderReview) -> list[StoredCase]:
    return list(stored_cases(review.results, named_rows(review.results, review.unchecked)).values())


def _fetched(runner: Runner, blobs: Mapping[str, str]) -> bool:
    """Ask the remote for the files that a shallow clone lacks, or a squash left out. Return whether all are here."""
    lacking = [blob for blob in blobs.values() if blob and not runner.git.read(blob)]
    remote = Remote.usual(runner.git) if lacking else None
    if remote:
        with suppress(EvalstoreError):
            for blob in lacking:
                remote.have(blob)
    return all(map(runner.git.read, lacking))


def check_with_accepted_grader(runner: Runner, assess: Assess) -> None:
    """Have the last accepted grader grade the critical cases' new outputs."""
    for title, cases_of in (("Checking critical cases", _unchecked), ("Checking again", _in_doubt)):
        review = assess().decision.grader
        cases = cases_of(review) if review else []
        if review is None or not cases or not _fetched(runner, review.graders.accepted_files):
            continue
        graders = review.graders
        request = Request(kind="regrade", grader=graders.second_opinion, outputs_of=recordings_of(review.results))
        with (
            _noting_failure(runner, "The last accepted grader could not be used"),
            with_other_files(runner, graders.accepted_files) as command,
        ):
            own_files = [path for path, blob in graders.accepted_files.items() if blob]
            handover = Handover(runner, cases)
            try:
                handover.grade(f"{title} with the last accepted grader", command._replace(traced=own_files))
            finally:
                _record(runner, handover, handover.finished, request)


def _graded_outputs(review: GraderReview) -> list[tuple[Grade, StoredCase]]:
    """Return each graded output that the grader has not seen, as one of its case in the working version."""
    table, wanted = review.all_cases.table, set(review.ungraded)
    rows: dict[Grade, list[int]] = defaultdict(list)
    for row, grades in review.all_grades.by_row(table).items():
        for grade in wanted.intersection(grades):
            rows[grade].append(row)
    found = []
    for grade in filter(rows.__contains__, review.ungraded):
        case = min((table[row] for row in rows[grade]), key=lambda case: case.variant != grade.trial.variant)
        found.append((grade, StoredCase(case.id, case.variant, partial(list, [grade.trial]), 1)))
    return found


def regrade_graded_outputs(runner: Runner, assess: Assess) -> None:
    """Store the grader's verdict on each output that people have graded."""
    review = assess().decision.grader
    if review is None or not runner.suite.graders:
        return
    graded = _graded_outputs(review)
    handover, verdicts = Handover(runner, [case for _, case in graded]), dict(review.verdicts)
    try:
        with _noting_failure(runner, "The outputs that people graded could not be regraded"):
            handover.grade("Regrading the outputs that people graded")
    finally:
        for at in handover.finished:
            outcome = verdict_by(handover.trials(at)[0], thresholds_of(runner.suite.metrics))
            if outcome in (PASS, FAIL):
                verdicts[graded[at][0].key] = outcome == PASS
        stored = review.results.grades.by_grader.get(review.graders.new, {})
        news = {key: verdict for key, verdict in verdicts.items() if key not in stored}
        if news:
            runner.require_same_files()
            write_grades(runner.git, runner.suite, [], review.graders.new, news)
            runner.refresh()
