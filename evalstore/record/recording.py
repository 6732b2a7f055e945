"""Store results under a version: decide where a new run belongs, and write it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalstore.baseline import lineage
from evalstore.baseline.project import Project
from evalstore.config import STORE, Suite, is_reserved
from evalstore.errors import EvalstoreError
from evalstore.git.trees import WORK, Tree
from evalstore.model.fresh import FreshRun
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.model.run import Header
from evalstore.readers import FileReading
from evalstore.record.assembling import assemble
from evalstore.record.copies import repeated_results
from evalstore.record.exploring import keep_working_version
from evalstore.record.masking import masker_for
from evalstore.record.origin import edited_since_start
from evalstore.record.placement import Request, header_for
from evalstore.store import frames, write
from evalstore.store.encode import Encoded, encode
from evalstore.store.stored import LOCAL_TEXT, StoredRun, content_id
from evalstore.store.suite import label_file


class Receipt(NamedTuple):
    suite: Suite
    run: FreshRun
    results: Recorded
    """The version's standing results, with this run."""
    new: bool
    """False if these very results already stood."""
    masked: int
    warnings: Sequence[str] = ()
    """Reasons to doubt that the results are this version's."""


def _twin(standing: Recorded | None, header: Header, encoded: Encoded, request: Request) -> StoredRun | None:
    """Return the standing run that recording this one would merely repeat."""
    adds = request.add or request.kind != "scheduled"
    everything = standing.runs if standing else ()
    runs = [run for run in everything if run.header.kind == header.kind]
    if not adds:
        # Results written after the reruns are a new draw, even if they are the same, and the reruns go with the old.
        outdated = any(run.header.kind == "rerun" and run.header.source < request.source for run in everything)
        runs = runs[-1:] if not outdated and (len(runs) == 1 or not header.whole) else []
    for run in runs:
        alike = all(getattr(run.header, name) == getattr(header, name) for name in ("subset", "partial", "pass_at"))
        drawn_again = adds and run.header.source != header.source
        if isinstance(run, StoredRun) and alike and not drawn_again and run.content == encoded.content:
            return run
    return None


def reaffirm(project: Project, suite: Suite, version: str) -> bool:
    """Make an evaluated version the newest again, if later ones were tried and given up. Return whether it was not.

    A tree shows no trace of going back, and an unevaluated successor would stand on what was given up. So the
    version's last run is written again, with the same results and a later place.
    """
    store = project.store(project.work, suite.name)
    graph, results = lineage.Graph(store), store.snapshot(version)
    if results is None or graph.newest == [version]:
        return False
    old = store.run(version, next(run.id for run in reversed(results.runs) if run.header.kind == "scheduled"))
    replaces = (*old.header.replaces, old.id)
    header = old.header._replace(clock=graph.next_clock, follows=graph.next_follows, replaces=replaces, backfill=False)
    # Text that is local or purged stays so.
    parts = {part: old.plain_files(part) for part in old.parts}
    _, files, _ = Encoded(old.content, parts).files(header)
    write.add(project.git, {f"{old.folder}/{name}": data for name, data in files.items()})
    return True


def check_label(label: str, suite: Suite | None = None) -> None:
    if label and masker_for(suite or Suite()).text(label) != label:
        raise EvalstoreError(
            "The label holds what looks like a secret or a personal detail, and would be committed as it is.",
            "Use a short name, such as v2 or gpt-4o.",
        )
    if (
        label == WORK
        or is_reserved(label)
        or len(label_file(label, "")[0]) > 110
        or not label.isprintable()
        or label != label.strip()
    ):
        raise EvalstoreError(f"{label!r} cannot be a label.", "Use a short name, such as v2 or gpt-4o.")


def add_label(project: Project, suite: Suite, version: str, label: str) -> None:
    path, data = label_file(label, version)
    write.add(project.git, {f"{STORE}/{suite.name}/{path}": data})


def record(project: Project, suite: Suite, readings: Iterable[FileReading], request: Request) -> Receipt:
    """Store and stage one run. `project` then holds an outdated view of the working directory."""
    check_label(request.label, suite)
    at: Tree = project.work if request.at in (None, WORK) else project.require_tree(str(request.at))
    files = project.require_files(at, project.as_in(at, suite))
    readings = list(readings)
    store = project.store(project.work, suite.name)
    standing = store.snapshot(project.version(at, suite))
    assembled = assemble(project, suite, at, readings, request, standing if request.add else None)
    run, warnings = assembled.run, list(assembled.warnings)
    header = header_for(project, suite, store, at, files, run, request)
    if request.refuse_stale:
        warnings += edited_since_start(project, suite, header, readings)
    if not assembled.carries:
        warnings += repeated_results(project, suite, run, header, request)
    encoded = encode(run, suite.text)
    twin = _twin(standing, header, encoded, request)
    run.header = twin.header if twin else header
    run.id, own, local = encoded.files(run.header)
    run.content_id = content_id(encoded.content)
    others = [other for other in store.runs(header.version) if other.id != run.id]
    if not request.dry_run:
        if local:
            write.write_files(project.git.common_directory, {f"{LOCAL_TEXT}/{frames.digest(b)}": b for b in local})
        # Writing a twin again costs little, and restores and stages whatever of it was lost or left unstaged.
        write.add(project.git, {f"{store.folder}/{header.version}/{name}": data for name, data in own.items()})
        if twin and header.kind == "scheduled" and not header.backfill:
            reaffirm(Project(git=project.git), suite, header.version)
        if request.label:
            add_label(project, suite, header.version, request.label)
        # Its rows are what a later version's are compared with.
        if at is project.work and (request.label or (suite.cases and request.carry)):
            keep_working_version(Project(git=project.git), suite)
    results = Recorded([*others, run], thresholds=thresholds_of(suite.metrics))
    return Receipt(suite, run, results, new=twin is None, masked=assembled.masked, warnings=warnings)
