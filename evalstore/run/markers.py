"""What one `run` leaves for the next, in Git's own folder, where nothing can be committed or watched."""

import os
from pathlib import Path
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.git.client import Git
from evalstore.store.frames import digest


def local_folder(git: Git) -> Path:
    return git.directory / "evalstore" / "run"


class Marker(NamedTuple):
    """A fact that holds while a file exists."""

    path: Path

    @property
    def is_set(self) -> bool:
        return self.path.exists()

    def set(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)


def measuring_noise(git: Git, suite: Suite, version: str) -> Marker:
    """A first version's trials are under way. Else five that were interrupted would look like a --repeat 2."""
    return Marker(local_folder(git) / f"{suite.name}-{version}.first")


def _command_digest(git: Git, suite: Suite) -> str:
    """An edit to a script that the command names gives it another chance."""
    words = suite.command.split() if isinstance(suite.command, str) else suite.command
    edit_times = []
    for word in words:
        path = git.root / word.strip("\"'")
        if os.path.isfile(path):
            edit_times.append(os.path.getmtime(path))
    return digest(repr([words, edit_times]).encode())


def ignores_list(git: Git, suite: Suite, version: str) -> Marker:
    """The command runs cases that it was not asked for."""
    return Marker(local_folder(git) / f"{suite.name}-{version}-{_command_digest(git, suite)}.ignores-list")


def ignores_outputs(git: Git, suite: Suite, version: str) -> Marker:
    """The command calls the model although it is given stored outputs."""
    return Marker(local_folder(git) / f"{suite.name}-{version}-{_command_digest(git, suite)}.ignores-outputs")


def grades_outputs(git: Git, suite: Suite) -> Marker:
    """The command has been seen to grade stored outputs."""
    return Marker(local_folder(git) / f"{suite.name}-{_command_digest(git, suite)}.grades-outputs")
