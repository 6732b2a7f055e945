"""Which version a set of watched files and a command make."""

from __future__ import annotations

from collections.abc import Callable

from evalstore.config import CONFIG
from evalstore.git.watch import Files, version_of, without_command
from evalstore.store.stored import StoredRun
from evalstore.store.suite import SuiteStore


def version_in(store: SuiteStore, files: Files, same_command: Callable[[StoredRun], bool]) -> str:
    """`files` includes the command's entry.

    Format 1 named a version after the watched files alone. Such results keep their name for as long as the command is
    the one that they were committed with, which `same_command` says of their first standing run.
    """
    version = version_of(files)
    if CONFIG not in files or store.run_ids(version):
        return version
    earlier_name = version_of(without_command(files))
    runs = [run for run in store.runs(earlier_name) if run.format == 1]
    replaced = {name for run in runs if run.header.whole for name in run.header.replaces}
    runs = [run for run in runs if run.id not in replaced]
    if runs and same_command(min(runs, key=lambda run: run.header.clock)):
        return earlier_name
    return version
