"""A temporary checkout of other files than the working ones, in which the suite's command can run."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from evalstore.config import STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git, split_records
from evalstore.git.watch import NEVER
from evalstore.model.globs import path_matcher
from evalstore.run.command import Command

_LARGEST_COPY = 100 << 20
_DEPENDENCY = re.compile(r"node_modules|\.env(\..+)?|.+\.env")


def _untracked_entries(git: Git) -> list[Path]:
    """Return the untracked files, ignored ones too. A folder that holds no tracked file is one entry."""
    paths = git.text("ls-files", "-z", "--others", "--directory").split("\0")
    return [git.root / path for path in paths if path]


def _is_dependency(place: Path) -> bool:
    """Whether it holds installed packages or secrets. Other untracked files may be built from the new prompts."""
    return bool(_DEPENDENCY.fullmatch(place.name)) or (place / "pyvenv.cfg").is_file()


def untracked(git: Git, changed: Collection[str]) -> list[Path]:
    """Return the untracked files, apart from dependencies, caches and the new version's own."""
    places: list[Path] = []
    for entry in _untracked_entries(git):
        if not _is_dependency(entry):
            places += entry.rglob("*") if entry.is_dir() else [entry]
    is_wanted = path_matcher(("**", *NEVER, "!**/.*_cache", "!**/.git"))
    files = []
    for place in places:
        path = place.relative_to(git.root).as_posix()
        if is_wanted(path) and path not in changed and place.is_file():
            files.append(place)
    return files


def _linked_packages(dependencies: list[Path]) -> Iterator[Path]:
    """Yield the Node packages that are links, as those of a workspace are."""
    for folder in dependencies:
        if folder.name == "node_modules":
            yield from filter(Path.is_symlink, [*folder.glob("*"), *folder.glob("@*/*")])


def _refuse_linked(root: Path, dependencies: list[Path], changed: Collection[str]) -> None:
    for link in _linked_packages(dependencies):
        for path in changed:
            if (root / path).is_relative_to(link.resolve()):
                raise EvalstoreError(
                    f"{link.relative_to(root)} links to the changed {path}, so in a temporary checkout the command "
                    "would still read the new file.",
                    "Try the other files in a separate clone. If the cases fail there too, `evalstore approve` them.",
                )


def _editable_paths(environment: Path) -> Iterator[Path]:
    """Yield the folders that a Python environment's .pth files put on its import path."""
    for pattern in ("lib/python*/site-packages/*.pth", "Lib/site-packages/*.pth"):
        for listing in environment.glob(pattern):
            yield from map(Path, listing.read_text("utf-8", "replace").splitlines())


def _import_roots(root: Path, dependencies: list[Path]) -> list[Path]:
    """Return the folders, from the root, that an editable install may import this checkout's code from."""
    folders = []
    for environment in (*dependencies, Path(sys.prefix), Path(os.environ.get("VIRTUAL_ENV", sys.prefix))):
        for path in _editable_paths(environment):
            if path.is_relative_to(root):
                folders.append(path.relative_to(root))
    return [*folders, Path("src"), Path()]


def _command(git: Git, suite: Suite, root: Path, dependencies: list[Path]) -> Command:
    """Return the command for the checkout at `root`, with the paths into the working directory moved there."""
    path_inside = re.compile(re.escape(str(git.root)) + r"(?![\w.-])(?P<rest>[\w./\\-]*)")

    def moved_if_there(path: re.Match[str]) -> str:
        in_checkout = f"{root}{path['rest']}"
        return in_checkout if os.path.exists(in_checkout) else path[0]

    def moved(text: str) -> str:
        return path_inside.sub(moved_if_there, text)

    environment = {name: moved(value) for name, value in git.clean_environment().items()}
    imports = [str(root / path) for path in _import_roots(git.root, dependencies)]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), *imports]))
    # Otherwise uv would point the shared environment's editable install at a checkout that is about to go.
    environment["UV_NO_SYNC"] = "1"
    command = moved(suite.command) if isinstance(suite.command, str) else tuple(map(moved, suite.command))
    return Command(suite._replace(command=command), root, environment)


def _copy(source: Path, copy: Path) -> None:
    """Make a copy, so that the command cannot write over the original. Model weights are too large, and are linked."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if copy.exists():
        return
    if source.stat().st_size < _LARGEST_COPY:
        shutil.copy2(source, copy)
    else:
        copy.symlink_to(source)


@contextmanager
def checked_out(
    git: Git, commit: str, suite: Suite, changed: Collection[str], extras: Collection[Path] = ()
) -> Iterator[Command]:
    """Yield the command of `suite` in a checkout of `commit`, with `extras` added. It must not see `changed`."""
    dependencies = list(filter(_is_dependency, _untracked_entries(git)))
    _refuse_linked(git.root, dependencies, changed)
    with tempfile.TemporaryDirectory(prefix="evalstore-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve() / git.root.name
        git.run("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--quiet", "--detach", str(root), commit)
        links = []
        try:
            for source in extras:
                with suppress(OSError):
                    _copy(source, root / source.relative_to(git.root))
            command = _command(git, suite, root, dependencies)
            for source in dependencies:
                link = root / source.relative_to(git.root)
                with suppress(OSError):  # The baseline may have that path, or lack its folder.
                    link.symlink_to(source, target_is_directory=source.is_dir())
                    links.append(link)
            yield command
        finally:
            for link in links:
                link.unlink(missing_ok=True)
            git.ask("worktree", "remove", "--force", str(root))


def _put(place: Path, content: bytes | None, like: Path) -> None:
    """Give a checkout a file with the mode of another, or with no content remove it. A link is not written through."""
    place.unlink(missing_ok=True)
    if content is not None:
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(content)
        if like.is_file():
            shutil.copymode(like, place)


def edited_since(git: Git, commit: str) -> list[str]:
    """Return the tracked files outside the store in which the working directory differs from a commit."""
    paths = split_records(git.run("diff", "--name-only", "--no-renames", "-z", commit, "--"))
    return [path for path in paths if not path.startswith(f"{STORE}/")]


def checked_out_content(git: Git, path: str, blob: str) -> bytes:
    """Return a blob as Git would write it, with its filters and line endings."""
    return git.run("cat-file", "--filters", f"--path={path}", blob)


@contextmanager
def working_files_with(
    git: Git, suite: Suite, replaced: Mapping[str, bytes | None], extras: Collection[Path] = ()
) -> Iterator[Command]:
    """Yield the command in a copy of the working files, in which some have other contents. None leaves one out."""
    edited = edited_since(git, "HEAD")
    added = split_records(git.run("ls-files", "-z", "--others", "--exclude-standard"))
    with checked_out(git, "HEAD", suite, replaced, extras) as command:
        for path in (*edited, *added):
            source, copy = git.root / path, command.root / path
            if copy.parent.resolve().is_relative_to(command.root) and not copy.is_dir():
                copy.unlink(missing_ok=True)
                if source.is_file():
                    _copy(source, copy)
        for path, content in replaced.items():
            if not (command.root / path).parent.resolve().is_relative_to(command.root):
                raise EvalstoreError(f"{path} lies behind a link, so another version of it cannot be tried.")
            _put(command.root / path, content, like=git.root / path)
        yield command
