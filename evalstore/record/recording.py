"""Store results under a version: decide where a new run belongs, and write it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalstore.baseline import ancestry
from evalstore.baseline.project import Project
from evalstore.config import STORE, Suite, is_reserved
from evalstore.errors import EvalstoreError
from evalstore.git.trees import WORK, Tree
from evalstore.model.fresh import FreshRun
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.model.run import Header, Run
from evalstore.readers import FileReading
from evalstore.record.assembling import assemble
from evalstore.record.attempts import bring_back_labels, keep_working_version, store_on_disk
from evalstore.record.copies import repeated_results
from evalstore.record.masking import masker_for
from evalstore.record.options import Choices
from evalstore.record.placement import Request, header_for
from evalstore.record.settled import with_turns
from evalstore.record.staleness import refuse_edits_since_start
from evalstore.store import frames, write
from evalstore.store.encode import Encoded, encode
from evalstore.store.readback import require_readable
from evalstore.store.stored import LOCAL_TEXT, StoredRun, content_id, is_text
from evalstore.store.suite import label_file

_LONGEST_LABEL_PATH = 110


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


def _runs_it_may_repeat(standing: Recorded, header: Header, request: Request) -> list[Run]:
    """Return the standing runs that would make a new one needless, if they had the same results."""
    same_kind = [run for run in standing.runs if run.header.kind == header.kind]
    if request.add or request.kind != "scheduled":
        # The same results from a file that was written at another time are a further draw.
        return [run for run in same_kind if run.header.source == header.source]
    for run in standing.runs:
        if run.header.kind == "rerun" and run.header.source < request.source:
            # Results written after the reruns are a new draw, even if they are the same. The reruns go with the old.
            return []
    if header.whole and len(same_kind) > 1:
        return []  # It replaces them all.
    return same_kind[-1:]


def _choices_in(header: Header) -> tuple[Choices, int]:
    return Choices.of(dict(header.reading)), header.verdict_turn


def _twin(standing: Recorded | None, header: Header, encoded: Encoded, request: Request) -> StoredRun | None:
    """Return the standing run that recording this one would merely repeat."""
    if standing is None:
        return None
    for run in _runs_it_may_repeat(standing, header, request):
        old = run.header
        alike = (old.subset, old.partial, old.pass_at) == (header.subset, header.partial, header.pass_at)
        # A new choice of the user's must be stored, even if it makes no difference to these results.
        chose_anew = _choices_in(header) != _choices_in(old) and not request.add
        if alike and not chose_anew and isinstance(run, StoredRun) and run.content == encoded.content:
            return run
    return None


def _write_run(project: Project, folder: str, files: dict[str, bytes], local_text: list[bytes]) -> None:
    if local_text:
        blocks = {f"{LOCAL_TEXT}/{frames.digest(block)}": block for block in local_text}
        write.write_files(project.git.common_directory, blocks)
    write.add(project.git, {f"{folder}/{name}": data for name, data in files.items()})


def reaffirm(project: Project, suite: Suite, version: str) -> bool:
    """Make an evaluated version the newest again, if later ones were tried and given up. Return whether it was not.

    A tree shows no trace of going back, and an unevaluated successor would stand on what was given up. So the
    version's last run is written again, with the same results and a later place.
    """
    store = store_on_disk(project.git, suite)
    graph = ancestry.Graph(store)
    results = store.snapshot(version)
    if results is None or graph.newest == [version]:
        return False
    scheduled = [run for run in results.runs if run.header.kind == "scheduled"]
    old = store.run(version, scheduled[-1].id)
    replaces = (*old.header.replaces, old.id)
    header = old.header._replace(clock=graph.next_clock, follows=graph.next_follows, replaces=replaces, backfill=False)
    # Text that is local or purged stays so, and the rest is committed again only if the suite still commits text.
    parts = {}
    local_text = []
    for part in old.parts:
        if suite.text == "all" or not is_text(part):
            parts[part] = old.plain_files(part)
        elif suite.text == "local":
            local_text += old.plain_files(part)
    _, files, _ = Encoded(old.content, parts).files(header)
    _write_run(project, old.folder, files, local_text)
    return True


def _can_be_a_label(label: str) -> bool:
    if label == WORK or is_reserved(label):
        return False
    path, _ = label_file(label, "")
    return len(path) <= _LONGEST_LABEL_PATH and label.isprintable() and label == label.strip()


def check_label(label: str, suite: Suite | None = None) -> None:
    if label and masker_for(suite or Suite()).text(label) != label:
        raise EvalstoreError(
            "The label holds what looks like a secret or a personal detail, and would be committed as it is.",
            "Use a short name, such as v2 or gpt-4o.",
        )
    if not _can_be_a_label(label):
        raise EvalstoreError(f"{label!r} cannot be a label.", "Use a short name, such as v2 or gpt-4o.")


def add_label(project: Project, suite: Suite, version: str, label: str) -> None:
    path, data = label_file(label, version)
    write.add(project.git, {f"{STORE}/{suite.name}/{path}": data})


def record(project: Project, suite: Suite, readings: Iterable[FileReading], request: Request) -> Receipt:
    """Store and stage one run. `project` then holds an outdated view of the store."""
    check_label(request.label, suite)
    at: Tree = project.work if request.at in (None, WORK) else project.require_tree(str(request.at))
    files = project.require_files(at, project.as_in(at, suite))
    readings = list(readings)
    store = project.store(project.work, suite.name)
    standing = store.snapshot(project.version(at, suite))
    assembled = assemble(project, suite, at, readings, request, standing if request.add else None)
    run = assembled.run
    header = with_turns(header_for(project, suite, store, at, files, run, request), store)

    if request.refuse_stale and header.kind == "scheduled":
        refuse_edits_since_start(project, suite, readings)
    warnings = list(assembled.warnings)
    if not assembled.carries:
        warnings += repeated_results(project, suite, run, header, request)

    encoded = encode(run, suite.text)
    twin = _twin(standing, header, encoded, request)
    run.header = twin.header if twin else header
    run.id, run_files, local_text = encoded.files(run.header)
    run.content_id = content_id(encoded.content)
    require_readable(run, run_files)
    other_runs = [other for other in store.runs(header.version) if other.id != run.id]

    if not request.dry_run:
        # Writing a twin again costs little, and restores and stages whatever of it was lost or left unstaged.
        _write_run(project, f"{store.folder}/{header.version}", run_files, local_text)
        if twin and header.kind == "scheduled" and not header.backfill:
            reaffirm(project, suite, header.version)
        if standing is None:
            bring_back_labels(project, suite, header.version)
        if request.label:
            add_label(project, suite, header.version, request.label)
        # A later version can carry cases only if this one's rows are there to be compared.
        may_be_carried_from = suite.cases and request.carry
        if at is project.work and (request.label or may_be_carried_from):
            keep_working_version(project, suite)
    results = Recorded([*other_runs, run], thresholds=thresholds_of(suite.metrics))
    return Receipt(suite, run, results, new=twin is None, masked=assembled.masked, warnings=warnings)
