"""Put the runs that one command has stored into one run file. Each round is stored at once, so that none is lost."""

from collections.abc import Collection

from evalstore.config import Suite
from evalstore.git.client import Git
from evalstore.record.attempts import store_on_disk
from evalstore.store import frames, write
from evalstore.store.encode import encoded_again
from evalstore.store.run_files import files_of


def join_runs(git: Git, suite: Suite, version: str, names: Collection[str]) -> None:
    """Replace these run files by one. Those that the size cut has split stay, since joining would only copy them."""
    store = store_on_disk(git, suite)
    runs = [run for run in store.runs(version) if run.file.name in names and not run.file.is_split]
    runs.sort(key=lambda run: (run.header.clock, run.id))
    entries = [run.file.runs[run.id] for run in runs]
    files = list(dict.fromkeys(run.file for run in runs))
    if len(files) < 2 or len(frames.wrap(entries)) > frames.CHUNK:
        return
    encoded = [encoded_again(run, "all") for run in runs]
    results = [chunk for each in encoded for chunk in each.results]
    text = [chunk for each in encoded for chunk in each.text]
    replaced = [path for file in files for path in file.paths]
    folder = f"{store.folder}/{version}"
    write.add(git, {f"{folder}/{name}": data for name, data in files_of(entries, results, text).items()})
    # Until they are gone, these runs are in two files, which is the same as being in one.
    write.remove(git, replaced)
