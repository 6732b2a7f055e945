"""Add files to the store so that a crash or a full disk leaves no half of one."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import SupportsBytes

from evalstore.config import STORE
from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.client import Git, GitError

ATTRIBUTES = f"{STORE}/.gitattributes"
_UNTOUCHED = b"*.msgpack -text -merge -filter -ident -working-tree-encoding diff=evalstore\n"
"""Wider rules, such as `* text` or Git LFS for `*.msgpack`, must not alter these files."""
_GENERATED = b"*.msgpack linguist-generated gitlab-generated\n"
"""A forge then folds them away in a pull request."""
_SCRATCH_PREFIX = ".tmp-"


def write_file(path: Path, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Write to a temporary name, sync and rename, so that a reader sees all of the file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(_SCRATCH_PREFIX + os.urandom(6).hex())
    pieces = [data] if isinstance(data, bytes) else data
    try:
        with open(scratch, "xb", opener=partial(os.open, mode=mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def save(path: Path, pieces: Iterable[bytes]) -> None:
    """Write a file that the user named. A device or a pipe cannot be replaced, and is written to."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                file.writelines(pieces)
        else:
            existing_folder = path.parent.resolve(strict=True)
            write_file((existing_folder / path.name).resolve(), pieces)
    except OSError as error:
        remedy = "Check the folder, its permissions and the free space."
        raise EvalstoreError(f"Could not write {path}: {error.strerror}.", remedy) from None


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _refuse_links(root: Path, paths: Iterable[str]) -> None:
    """Raise if a folder on the way to one of the paths is a symbolic link, which could lead outside the root."""
    folders: set[Path] = set()
    for path in paths:
        folders.update(Path(path).parents[:-1])
    for folder in folders:
        if (root / folder).is_symlink():
            raise DamageError(folder.as_posix(), "it is a symbolic link")


def write_files(root: Path, files: Mapping[str, SupportsBytes]) -> None:
    """Write in order. The last file is the one that makes the others count; without it they are taken back."""
    places = {root / path: data for path, data in files.items()}
    _refuse_links(root, files)
    *parts, last = places
    made = [place for place in parts if not place.exists()]
    try:
        for place in parts:
            write_file(place, bytes(places[place]))
        _sync_folder(last.parent)
        write_file(last, bytes(places[last]))
        _sync_folder(last.parent)
    except OSError as error:
        raise EvalstoreError(
            f"Could not write to {last.parent}: {error.strerror}.",
            "Nothing was stored. Free some space or correct the permissions, then try again.",
        ) from None
    finally:
        if not last.exists():
            with suppress(OSError):
                for place in made:
                    place.unlink(missing_ok=True)
                last.parent.rmdir()


def stage(git: Git, paths: list[str]) -> None:
    try:
        git.stage(paths)
    except GitError as error:
        remedy = f"The files are safe on disk. Stage them with: git add --force {STORE}"
        raise EvalstoreError(error.cause, remedy) from None


def _new_attributes(path: Path) -> dict[str, bytes]:
    """Return the store's attributes, if they need writing. A user's own word on generated files stands."""
    if not os.path.lexists(path):
        return {ATTRIBUTES: _UNTOUCHED + _GENERATED}
    present = b"" if path.is_symlink() or not path.is_file() else path.read_bytes()
    if not present or b"linguist-generated" in present:
        return {}
    return {ATTRIBUTES: present.rstrip() + b"\n" + _GENERATED}


def add(git: Git, files: Mapping[str, SupportsBytes], present: Iterable[str] = ()) -> None:
    """Write files of the store, by path from the root. Stage them, and those that are `present` already."""
    missing = {**_new_attributes(git.root / ATTRIBUTES), **files}
    if missing:
        write_files(git.root, missing)
    stage(git, [ATTRIBUTES, *files, *present])


def remove(git: Git, paths: list[str]) -> None:
    """Delete files of the store in order, and stage that."""
    for path in paths:
        (git.root / path).unlink(missing_ok=True)
    stage(git, paths)
