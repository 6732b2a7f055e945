"""Store results under a version: decide where a new run belongs, and write it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, SupportsBytes

from evalstore.baseline import ancestry
from evalstore.baseline.project import Project
from evalstore.config import STORE, Suite, is_reserved
from evalstore.errors import DamageError, EvalstoreError
from evalstore.git import WORK
from evalstore.git.trees import Tree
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
from evalstore.record.people import refuse_peoples_records
from evalstore.record.placement import Request, header_for
from evalstore.record.private_text import committed_trees, uncommitted_text
from evalstore.record.settled import with_turns
from evalstore.record.staleness import refuse_edits_since_start
from evalstore.store import write
from evalstore.store.encode import Encoded, encode, encoded_again
from evalstore.store.readback import require_readable
from evalstore.store.run_files import run_file_of
from evalstore.store.stored import LOCAL_TEXT, StoredRun, content_id
from evalstore.store.suite import label_file
lazy from evalstore.record.grading import take_over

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
    written: Sequence[str] = ()
    """The names of the run files that it added."""
    notes: Sequence[str] = ()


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


def _write_local_text(project: Project, encoded: Encoded) -> None:
    if encoded.local_text:
        blocks = {f"{LOCAL_TEXT}/{chunk.digest}": chunk.plain for chunk in encoded.local_text}
        write.write_files(project.git.common_directory, blocks)


def _write_run(project: Project, folder: str, files: Mapping[str, SupportsBytes]) -> str:
    """Return the name of the run file."""
    write.add(project.git, {f"{folder}/{name}": data for name, data in files.items()})
    return run_file_of(files)


def _is_intact(twin: StoredRun, encoded: Encoded) -> bool:
    """Whether a stored run lacks nothing that writing it again would restore."""
    try:
        twin.check_digests()
    except DamageError:
        return False
    return not encoded.text or all(map(twin.is_in_tree, twin.parts))


def _drop_unsent_text(project: Project, replaced: Iterable[StoredRun]) -> None:
    """Remove the text of replaced runs unless it is committed. It may be why they were recorded again, with a mask."""
    committed = committed_trees(project)
    unsent = sorted({path for run in replaced for path in uncommitted_text(run, committed)})
    if unsent:
        write.remove(project.git, unsent)


def reaffirm(project: Project, suite: Suite, version: str) -> str:
    """Make an evaluated version the newest again, if later ones were given up. Return any new run file's name.

    A tree shows no trace of going back, and an unevaluated successor would stand on what was given up. So the
    version's last run is written again, with the same results and a later place.
    """
    store = store_on_disk(project.git, suite)
    graph = ancestry.Graph(store)
    results = store.snapshot(version)
    if results is None or graph.newest == [version]:
        return ""
    *_, old = (run for run in results.runs if run.header.kind == "scheduled")
    assert isinstance(old, StoredRun)
    replaces = (*old.header.replaces, old.id)
    header = old.header._replace(clock=graph.next_clock, follows=graph.next_follows, replaces=replaces, backfill=False)
    encoded = encoded_again(old, suite.text)  # Its text is committed again only if the suite still commits text.
    _, files = encoded.files(header)
    _write_local_text(project, encoded)
    return _write_run(project, old.file.folder, files)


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
    refuse_peoples_records(run, suite)
    warnings = list(assembled.warnings)
    if not assembled.carries:
        warnings += repeated_results(project, suite, run, header, request)

    encoded = encode(run, suite.text)
    twin = _twin(standing, header, encoded, request)
    run.header = twin.header if twin else header
    run.id, run_files = encoded.files(run.header)
    run.content_id = content_id(encoded.content)
    require_readable(run, run_files)
    if twin:
        run.id = twin.id
    other_runs = [other for other in store.runs(header.version) if other.id != run.id]

    written = []
    if not request.dry_run:
        _write_local_text(project, encoded)
        if twin and _is_intact(twin, encoded):
            write.add(project.git, {}, present=twin.file.paths)
        else:
            written.append(_write_run(project, f"{store.folder}/{header.version}", run_files))
        if twin and header.kind == "scheduled" and not header.backfill:
            written.append(reaffirm(project, suite, header.version))
        if header.whole and header.replaces and not twin:
            _drop_unsent_text(project, other_runs)
        if standing is None:
            bring_back_labels(project, suite, header.version)
        if request.label:
            add_label(project, suite, header.version, request.label)
        # A later version can carry cases only if this one's rows are there to be compared.
        may_be_carried_from = suite.cases and request.carry
        if at is project.work and (request.label or may_be_carried_from):
            keep_working_version(project, suite)
    results = Recorded([*other_runs, run], thresholds=thresholds_of(suite.metrics), grades=store.grades)
    corrections = [each for reading in readings for each in reading.corrections]
    notes = []
    if corrections and at is project.work and not request.dry_run:
        notes = take_over(project, suite, results, corrections)
    return Receipt(
        suite, run, results, new=twin is None, masked=assembled.masked, warnings=warnings, written=written, notes=notes
    )
