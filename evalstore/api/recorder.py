"""Record trials from a loop of one's own."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from threading import Lock
from types import TracebackType
from typing import Any, Self, SupportsFloat

from evalstore.api import journal
from evalstore.api.journal import Journal, VersionJournal, opened, working_version
from evalstore.api.outputs import CaseKey, Handout, StoredTrial, mark_as_used, stored_trials, times_handed
from evalstore.api.rows import Row, Trials, case_list
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.readers import case_id, fields, values
from evalstore.record.masking import Masking
from evalstore.record.options import own_options
from evalstore.record.placement import Request
from evalstore.record.recording import Receipt, check_label
from evalstore.record.resultfiles import nearby_suite

SELECTION = "selection"
"""The subset that a narrowed run records, unless it is given a name."""


def _id_of(case: object) -> object:
    if isinstance(case, str | int):
        return case
    if not isinstance(case, Mapping):
        case = {"id": getattr(case, "id", None), "input": getattr(case, "input", None)}
    own_id = values.label(fields.pick("id", case))
    if own_id:
        return own_id
    text = values.text(fields.pick("input", case))
    if text:
        return case_id(text)
    raise EvalstoreError("A case has neither an id nor an input.", "Say where it is: select(cases, id=lambda c: ...).")


def _cases_with_verdicts(project: Project, suite: Suite) -> set[str]:
    """Return the ids that the working version has a verdict for, in every variant."""
    fresh = Project(git=project.git)
    side = fresh.side(project.work, suite)
    if side.results is None or not side.evaluated:
        return set()
    ids = side.results.table.ids
    lacking = side.results.histories.where(lambda history: not history.verdicts)
    return set(ids) - {ids[row] for row in lacking}


def _recover(project: Project, suite: Suite) -> list[str]:
    versions = []
    for path, receipt in journal.recover(project, suite):
        if receipt:
            versions.append(receipt.run.header.version)
        else:
            warnings.warn(
                f"{path} has the results of a killed run of another version. Restore its watched files and call "
                "evalstore.recover(), or delete it.",
                stacklevel=3,
            )
    return versions


def recover(*, suite: str | None = None, root: str | os.PathLike[str] | None = None) -> int:
    """Store the results that killed loops left for the working version. Return how many runs that made."""
    with opened(root) as project:
        return sum(len(_recover(project, each)) for each in project.suites(suite))


class Recorder:
    """Collects trials, from any thread or task, and stores them as one run of the working version.

    Use it in a `with` block, or call `finish`. `label`, `subset`, `add` and `rerun` are the options of
    `evalstore record`. With `resume`, `select` leaves out the cases that the version already has verdicts for.
    """

    def __init__(
        self,
        *,
        suite: str | None = None,
        label: str = "",
        subset: str = "",
        add: bool = False,
        rerun: bool = False,
        resume: bool = False,
        root: str | os.PathLike[str] | None = None,
    ) -> None:
        if rerun and any([add, subset, resume]):
            raise EvalstoreError("rerun goes without add, subset and resume.", "Leave one of them out.")
        check_label(label)
        self.version = ""
        """The version that is being evaluated; empty under `evalstore run`, which does the recording."""
        self.receipt: Receipt | None = None
        self._lock = Lock()
        handed = stored_trials()
        self.regrading = handed is not None
        """Whether `evalstore run` has handed over stored outputs, to be graded with no call of the model."""
        self._wanted = case_list() if handed is None else times_handed(handed)
        self._planned: set[str] = set()
        self._done_before: set[str] = set()
        self.most_repeats: float = max((self._wanted or {}).values(), default=1)
        """So many trials of one id are known to be repeats, even if another model answered some."""
        self._models: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
        self._finished = False
        if self._wanted is not None and not rerun:
            subset = subset or SELECTION
        self._request = Request(kind="rerun" if rerun else "scheduled", add=add or resume, subset=subset, label=label)
        suite = suite or os.environ.get("EVALSTORE_SUITE") or None
        output = os.environ.get("EVALSTORE_OUTPUT")
        if output:
            self.suite = nearby_suite(suite)
            self._journal = Journal(Path(output).resolve())
            self._unfinished_before = self._journal.marker.exists()
            self._journal.marker.touch()
        else:
            with opened(root) as project:
                self.suite = project.suite(suite)
                self._root, self._git_directory = project.git.root, project.git.directory
                _recover(project, self.suite)
                self._journal = VersionJournal.begin(project, self.suite, self._request)
                self.version = self._journal.version
                if resume:
                    self._done_before = _cases_with_verdicts(project, self.suite)
        self._trials = Trials(own_options(self.suite))
        self._masking = Masking(self.suite, None if root is None else Path(root))
        self._handout = None if handed is None else Handout(handed, self._masking.names)

    def select[T](self, cases: Iterable[T], id: Callable[[T], object] | None = None, repeat: int = 1) -> list[T]:
        """Return the cases to run: each `repeat` times, or as often as `evalstore run` asks for it.

        A case is an id, or has an `id` (else an `input`) as a key or attribute; otherwise `id` finds it.
        If a returned case gets no trial, the run is partial.
        """
        found = list(cases)
        self.most_repeats = max(self.most_repeats, repeat)
        id_of = id or _id_of
        ids = self._masking.masker.names([values.label(id_of(case)) for case in found])
        selected = []
        with self._lock:
            for case, name, times in zip(found, ids, self._times_to_run(ids, repeat), strict=True):
                if times:
                    self._planned.add(name)
                    selected += [case] * times
        return selected

    def _times_to_run(self, ids: list[str], repeat: int) -> list[int]:
        times = [repeat] * len(ids)
        if self._wanted is not None:
            times = self._masking.times_listed(ids, self._wanted)
        if self._done_before:
            for position, stored_id in enumerate(self._masking.names(ids)):
                if stored_id in self._done_before:
                    times[position] = 0
        return times

    def stored(self, id: str | int, variant: str | None = None) -> StoredTrial | None:
        """Return the case's next stored trial, to be graded and added. None means: call the model.

        While regrading it is never None. A case with no trial left gets one that is marked `surplus`.
        """
        if self._handout is None:
            return None
        mark_as_used()
        with self._lock:
            return self._handout.take(self._key(id, variant))

    def _key(self, id: object, variant: object) -> CaseKey:
        case, variant_name = self._masking.names([values.label(id), values.label(variant)])
        return case, variant_name

    def _is_surplus(self, row: Row) -> bool:
        if self._handout is None:
            return False
        return not self._handout.accept(self._key(row["id"], row.get("variant")), row.get("output", ""))

    def add(
        self,
        id: str | int | None = None,
        passed: object = None,
        *,
        type: str | None = None,
        input: object = None,
        expected: object = None,
        output: object = None,
        reason: str | None = None,
        score: SupportsFloat | None = None,
        scores: Mapping[str, Any] | None = None,
        error: BaseException | str | None = None,
        skipped: bool = False,
        latency: float | None = None,
        tokens: float | None = None,
        cost: float | None = None,
        tags: Mapping[str, object] | Iterable[str] | None = None,
        variant: str | None = None,
        rerun: bool = False,
        messages: object = None,
        tool_calls: object = None,
        checks: object = None,
        contexts: object = None,
        model: str | None = None,
    ) -> None:
        """Add one trial. It needs `passed`, `checks`, a score, `error` or `skipped`; an id given again is a repeat."""
        name = "add()" if id is None else f"add({id!r})"
        has_result = passed is not None or checks is not None or score is not None or bool(scores)
        if not has_result and error is None and not skipped:
            raise EvalstoreError(
                f"{name} has no verdict.", "Give passed=, checks=, score=, scores=, error= or skipped=True."
            )
        if isinstance(error, BaseException):
            error = f"{error.__class__.__name__}: {error}"
        if tags is not None and not isinstance(tags, Mapping | str):
            tags = list(tags)
        row = {"id": id, "passed": passed, "type": type, "variant": variant, "tags": tags, "error": error}
        row |= {"input": input, "expected": expected, "output": output, "reason": reason, "score": score}
        row |= {"scores": scores, "latency": latency, "tokens": tokens, "cost": cost}
        row |= {"skipped": skipped or None, "rerun": rerun or None}
        row |= {"messages": messages, "tool_calls": tool_calls, "checks": checks, "contexts": contexts, "model": model}
        cells = self._trials.row(row, name)
        self._refuse_second_model(cells, name)
        line = self._journal.line(cells, self._masking.masker)
        with self._lock:
            if self._finished:
                raise EvalstoreError(
                    f"{name} came after the run had finished.", "Wait for threads and tasks inside the `with` block."
                )
            if not self._is_surplus(cells):
                self._journal.append(line)

    def _refuse_second_model(self, row: Row, name: str) -> None:
        """Two models' results must not pass for repeats, whose differences count as noise."""
        if "model" not in row or row.get("rerun") or self.regrading:
            return
        models = self._models[row["id"], row.get("variant")]
        if len(models) >= self.most_repeats and row["model"] not in models:
            raise EvalstoreError(
                f"{name} has the model {row['model']!r}, but this case was answered by {models[0]!r} before.",
                "Give each model its own variant=. If these are repeats, ask for them with select(cases, repeat=N).",
            )
        models.append(row["model"])

    def finish(self, partial: bool = False, subset: str = "") -> None:
        """Store and stage the trials. `partial` says that the loop stopped early, `subset` that it chose to."""
        with self._lock:
            if self._finished:
                return
            self._finished = True
        pending = self._journal
        pending.close()
        if self._planned and not partial:
            partial = not self._planned.issubset(self._masking.masker.names(pending.ids()))
        if not isinstance(pending, VersionJournal):
            if not partial and not self._unfinished_before:
                pending.marker.unlink(missing_ok=True)
        elif pending.path.exists():
            self._store(pending, self._request._replace(subset=self._request.subset or subset), partial=partial)
        else:
            pending.discard()
            if not partial and not self._done_before:
                raise EvalstoreError("No trial was added, so nothing was recorded.", "Check that the loop has cases.")

    def _store(self, pending: VersionJournal, request: Request, *, partial: bool) -> None:
        try:
            with opened(self._root) as project:
                if working_version(project, self.suite) != self.version:
                    raise EvalstoreError(
                        f"A watched file changed while version {self.version[:8]} was being evaluated.",
                        "Run the eval again. Or, if every result came from the files as they were, restore those.",
                    )
                self.receipt = pending.store(project, self.suite, request, partial=partial)
        except EvalstoreError as error:
            raise pending.set_aside(self._git_directory, error, partial=partial) from None
        finally:
            pending.lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, raised: BaseException | None, trace: TracebackType | None
    ) -> None:
        if raised is None:
            self.finish()
            return
        trials = len(self._journal.ids())
        # The loop's own exception is the one that its caller expects.
        try:
            self.finish(partial=True)
        except EvalstoreError as error:
            raised.add_note(f"evalstore: {error}")
        else:
            if self.receipt and trials:
                raised.add_note(f"evalstore: the trials so far ({trials:,}) are recorded as a partial run.")
