"""The files of a project that bear on masking: its config, and the `.env` files that its harness may load.

Variables in `.env` files are treated like those in the environment. These are the files named `.env*` or `*.env`
anywhere in the repository, ignored or not, and a `.env` in any folder above it. In a linked worktree, those of the main
checkout count too. Templates (`.example`, `.sample`, `.template`, `.dist`), virtual environments, `node_modules` and
links to folders are skipped. python-dotenv reads them, so `export`, quotes and `${NAME}` work. Lines that are commented
out count too. Nothing in them is run, or passed to your command.
"""

import codecs
import io
import os
from collections.abc import Iterator
from pathlib import Path
lazy import logging

lazy from dotenv import dotenv_values
lazy from dotenv.parser import parse_stream

CONFIG = "evalstore.toml"

_TEMPLATES = (".example", ".sample", ".template", ".dist")
"""These files hold made-up values, which may well be ordinary words in a result."""
_SKIPPED_FOLDERS = {".git", ".evalstore", "node_modules", "site-packages", "__pycache__"}
_LARGEST_FILE = 1 << 20


def _is_env_file(name: str) -> bool:
    """As in `.env`, `.env.local`, `.envrc` and `staging.env`."""
    if name.endswith(_TEMPLATES):
        return False
    return name.startswith(".env") or name.endswith(".env")


def _env_files_below(root: Path) -> Iterator[Path]:
    """Git is not asked: such files are mostly ignored, and may lie in an ignored folder or a submodule."""
    for folder, subfolders, names in os.walk(root):
        is_virtual_environment = "pyvenv.cfg" in names or "conda-meta" in subfolders
        if is_virtual_environment and folder != str(root):
            subfolders.clear()
        subfolders[:] = [name for name in subfolders if name not in _SKIPPED_FOLDERS]
        for name in names:
            if ".env" in name and _is_env_file(name):
                yield Path(folder, name)


def _checkouts(root: Path) -> list[Path]:
    """Return a working directory and, for a linked worktree, the main one: ignored files exist only there."""
    pointer = os.fsdecode(_read(root / ".git")).strip().removeprefix("gitdir: ")
    directory = root / pointer
    if pointer and directory.parts[-3:-1] == (".git", "worktrees"):
        return [root, directory.parents[2]]
    return [root]


def _env_files(start: Path) -> set[Path]:
    """Return those of the repository around `start`, and any `.env` above `start`, where loaders look too."""
    paths = set()
    for folder in (start, *start.parents):
        paths.add(folder / ".env")
        # A repository that does not use evalstore may be a whole home folder.
        if os.path.exists(folder / ".git") and os.path.exists(folder / CONFIG):
            for checkout in _checkouts(folder):
                paths.update(_env_files_below(checkout))
    return paths


def _read(path: Path) -> bytes:
    """Return nothing for what cannot be read, or is no regular file: a named pipe would wait for its writer."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(_LARGEST_FILE).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return b""


def _parse(data: bytes) -> dict[str, str]:
    # It warns of each line that is no assignment, without saying in which file.
    logger = logging.getLogger("dotenv.main")
    was_disabled = logger.disabled
    logger.disabled = True
    try:
        variables = dotenv_values(stream=io.StringIO(os.fsdecode(data)))
    finally:
        logger.disabled = was_disabled
    return {name: value for name, value in variables.items() if value}


def _every_assignment(data: bytes) -> Iterator[dict[str, str]]:
    """A key that is commented out, or assigned over, may be the one that the results were made with."""
    for line in os.fsdecode(data).splitlines():
        for binding in parse_stream(io.StringIO(line.lstrip("# \t"))):
            if binding.key and binding.value:
                yield {binding.key: binding.value}


def env_variables(start: Path | None) -> Iterator[dict[str, str]]:
    """Yield the variables of each `.env` file. `start` is a folder of the project, by default the current one."""
    try:
        start = (start or Path.cwd()).resolve()
    except OSError:  # The current folder has been deleted.
        return
    for path in _env_files(start):
        data = _read(path)
        if data:
            yield _parse(data)
            yield from _every_assignment(data)
