"""Write people's grades.

- Passing a critical case against the grader is told in the report's first line, as an approval is.
- The grader's scores of a case that people pass against it are not held against it.
- A push that deletes a failing grade, as a revert may, is still held to it.
- A grade follows a renamed case. It lapses if the case's input or expected answer changes.
- If a case has several outputs, say which with `--output` or `--variant`.
- An output that is masked, empty or not committed cannot be graded. Nor can one that has only scores and no `pass_at`.
"""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from evalstore.baseline.graders import grader_of
from evalstore.baseline.project import Project
from evalstore.config import CONFIG, STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.masking import Masker
from evalstore.model.approval import PLACEHOLDERS
from evalstore.model.cases import unknown_case
from evalstore.model.graded import answer_of
from evalstore.model.grades import NO_GRADES, Grade, Opinion, Verdicts
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import clip, count, listed
from evalstore.model.trial import FAIL, PASS, SCORED, Trial
from evalstore.record.approving import author, file_stem
from evalstore.record.masking import masker_for, stored_ids
from evalstore.store import grades as grade_files
from evalstore.store import write
from evalstore.store.suite import GRADES


class GradedOutput(NamedTuple):
    grade: Grade
    by_grader: bool
    """Whether the grader passes it."""


def check_reason(reason: str) -> None:
    if reason.strip().rstrip(".").casefold() in ("", *PLACEHOLDERS):
        raise EvalstoreError(
            "A grade needs a reason of your own.", "Add --reason, and say why the output is right or wrong."
        )


def _outputs_of(results: Snapshot, rows: Sequence[int], opinion: Opinion) -> list[tuple[int, Trial]]:
    """Return the trials with a verdict that an opinion may be about, each with its row."""
    trials = [(row, trial) for row in rows for trial in results.trials(row, numbers=False)]
    if opinion.variant is not None:
        trials = [(row, trial) for row, trial in trials if trial.variant == opinion.variant]
    if opinion.output is not None:
        wanted = " ".join(opinion.output.split())
        outputs = [" ".join(trial.output.split()) for _, trial in trials]
        is_whole = wanted in outputs or opinion.place
        trials = [
            each
            for each, output in zip(trials, outputs, strict=True)
            if output == wanted or (not is_whole and wanted in output)
        ]
    if not trials:
        raise EvalstoreError(
            f"{opinion.case} has no such {'variant' if opinion.output is None else 'output'} in the working version.",
            f"A grade is about a present output. See them with `evalstore show --case {opinion.case}`.",
        )
    with_verdict = [(row, trial) for row, trial in trials if trial.outcome in (PASS, FAIL)]
    if not with_verdict:
        only_scored = any(trial.outcome == SCORED for _, trial in trials)
        remedy = f"Set pass_at in {CONFIG}, so that its scores give one." if only_scored else "Evaluate it again."
        raise EvalstoreError(f"{opinion.case} has no verdict for a grade to stand in for.", remedy)
    return with_verdict


def _the_output(trials: list[tuple[int, Trial]], opinion: Opinion) -> tuple[int, Trial]:
    """Of several outputs, a person means the one that reports show, which is not a rerun's.

    One who names a single case also means one on which they and the grader differ.
    """
    differing = [each for each in trials if (each[1].outcome == PASS) != opinion.passed and not opinion.place]
    trials = differing or trials
    trials = [each for each in trials if not each[1].rerun] or trials
    by_answer = {answer_of(trial): (row, trial) for row, trial in reversed(trials)}
    if len(by_answer) != 1:
        shown = "".join(f"\n  {output}" for output in dict.fromkeys(clip(trial.output, 100) for _, trial in trials[:8]))
        raise EvalstoreError(
            f"{opinion.case} has several different outputs, and a grade is about one:{shown}",
            "Say which with --output TEXT or --variant NAME, or in a file with the column `output` or `variant`.",
        )
    [(answer, found)] = by_answer.items()
    if not answer:
        raise EvalstoreError(
            f"The output of {opinion.case} is masked or was not kept, so it could not be told from a later one.",
            "To accept its failure, use `evalstore approve`.",
        )
    return found


def require_kept_text(suite: Suite, results: Snapshot) -> None:
    if suite.text != "all" or not all(run.has_committed_text for run in results.runs):
        raise EvalstoreError(
            "A grade holds the output that it is about, and this version's text is not committed.",
            f'Set text = "all" in {CONFIG} and evaluate again, or accept a failure with `evalstore approve`.',
        )


def grade_of(trial: Trial, fingerprint: int, opinion: Opinion, masker: Masker) -> GradedOutput:
    """`trial` has the grader's verdict."""
    reason = masker.text(opinion.reason.strip())
    graded = trial._replace(outcome=PASS if opinion.passed else FAIL, reason=reason, checks="", rerun=False)
    when = datetime.now(UTC).isoformat(timespec="milliseconds")
    return GradedOutput(Grade.of(graded, fingerprint, opinion.who, when), by_grader=trial.outcome == PASS)


def graded_outputs(
    project: Project, suite: Suite, results: Snapshot, opinions: Sequence[Opinion]
) -> list[GradedOutput]:
    """Find the output that each opinion is about. All are refused if one cannot be placed."""
    require_kept_text(suite, results)
    results, masker, who = results.corrected(NO_GRADES), masker_for(suite, project), author(project.git)
    rows: dict[str, list[int]] = {}
    for row in results.table.rows_of({opinion.case for opinion in opinions}):
        rows.setdefault(results.table.ids[row], []).append(row)
    found: dict[str, GradedOutput] = {}
    for opinion in opinions:
        try:
            if opinion.case not in rows:
                raise unknown_case(opinion.case, results.table.ids)
            check_reason(opinion.reason)
            row, trial = _the_output(_outputs_of(results, rows[opinion.case], opinion), opinion)
            graded = grade_of(trial, results.table.fingerprints[row], opinion._replace(who=opinion.who or who), masker)
            if found.setdefault(graded.grade.key, graded).grade.passed != opinion.passed:
                raise EvalstoreError(f"{opinion.case} is both passed and failed.", "Keep the row that is right.")
        except EvalstoreError as error:
            raise EvalstoreError(f"{opinion.place}: {error.cause}".removeprefix(": "), error.remedy) from None
    return list(found.values())


def write_grades(git: Git, suite: Suite, grades: Sequence[Grade], grader: str, verdicts: Verdicts) -> str:
    """Write and stage one file. Return its path."""
    stamp = os.urandom(3).hex()
    about = grades[0].trial.reason if grades else f"grader {grader[:8]}"
    path = f"{STORE}/{suite.name}/{GRADES}/{file_stem(about, 'grade')}-{stamp}.toml"
    write.add(git, {path: grade_files.dumps(grades, grader, verdicts, stamp)})
    return path


def store_grades(project: Project, suite: Suite, graded: Sequence[GradedOutput]) -> str:
    """Write grades of the working version's outputs, with what its grader said of each."""
    grader = grader_of(project.files(project.work, suite), suite)
    verdicts = {each.grade.key: each.by_grader for each in graded}
    return write_grades(project.git, suite, [each.grade for each in graded], grader, verdicts)


def take_over(project: Project, suite: Suite, results: Snapshot, corrections: Sequence[Opinion]) -> list[str]:
    """Keep as grades the verdicts that people have corrected in a harness's own file. Return what there is to say."""
    masker, known = masker_for(suite, project), {(grade.key, grade.passed) for grade in results.grades.all}
    ids = stored_ids(suite, project.git.root, (each.case for each in corrections))
    graded, lost = {}, []
    for correction, case in zip(corrections, ids, strict=True):
        try:
            opinion = correction._replace(case=case, who=masker.secrets([correction.who])[0])
            [found] = graded_outputs(project, suite, results, [opinion])
        except EvalstoreError:
            lost.append(case)
            continue
        if (found.grade.key, found.grade.passed) not in known:
            graded[found.grade.key] = found._replace(by_grader=not found.grade.passed)
    notes = []
    if graded:
        path = store_grades(project, suite, list(graded.values()))
        notes.append(f"Kept {count(len(graded), 'verdict')} that people corrected, for later versions too, in {path}.")
    if lost:
        names = listed(lost, len(lost), 5)
        notes.append(
            f"A corrected verdict holds for this version alone, since its output is masked or not kept: {names}"
        )
    return notes
