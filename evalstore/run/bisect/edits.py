"""Split the difference between two versions of a file into single edits, and undo some of them. Pure."""

import ast
import json
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice, takewhile
from pathlib import PurePosixPath
from typing import AnyStr, Literal, NamedTuple

import yaml

_ALIKE = 0.5
"""So much must two lines have in common to be one that was reworded, or two files to be one that was renamed."""
_WORD = re.compile(r"[\u2e80-\ud7ff]|\w+")
"""In Chinese and Japanese, each character counts as one."""
_MOST_PAIRS = 2500
_MOST_LINES = 20_000
_YAML = (".yaml", ".yml")
_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": ast.parse,
    ".json": json.loads,
    ".toml": tomllib.loads,
    **dict.fromkeys(_YAML, lambda text: list(yaml.compose_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))),
}

Contents = Mapping[str, bytes | None]
"""By path. None stands for no file."""
EditKind = Literal["lines", "moved", "added", "removed", "replaced", "renamed"]
"""All but the first two are of a whole file."""


class Edit(NamedTuple):
    file: str
    line: int
    """In the file as it is now, from 1. Lines that were only removed stood before it."""
    old_line: int
    removed: tuple[bytes, ...]
    added: tuple[bytes, ...]
    kind: EditKind = "lines"
    old_file: str = ""
    """If it was renamed."""
    removal: tuple[Edit, ...] = ()
    """For a line that was moved, which counts as added here: its removal from where it was."""
    moved_with: tuple[Edit, ...] = ()
    """For an edit inside a moved passage: the move of the line before. Its `removal` applies if that is undone too."""

    def parts(self, among: Collection[Edit]) -> tuple[Edit, ...]:
        """Return the stretches of lines to put back, if it is undone among these edits."""
        if self.moved_with and self.moved_with[0] not in among:
            return (self,)
        return self._replace(removed=()) if self.removal else self, *self.removal

    @property
    def is_of_lines(self) -> bool:
        return self.kind in ("lines", "moved")

    def is_followed_by(self, other: Edit) -> bool:
        ends = (self.file, self.line + len(self.added), self.old_line + len(self.removed))
        return (
            self.kind == other.kind == "lines"
            and not self.removal + other.removal
            and ends == (other.file, other.line, other.old_line)
        )

    def joined(self, following: Edit) -> Edit:
        return self._replace(removed=self.removed + following.removed, added=self.added + following.added)


def is_well_formed(path: str, content: bytes | None) -> bool:
    """False for Python, JSON, TOML or YAML that does not parse."""
    parse = _PARSERS.get(PurePosixPath(path).suffix.lower())
    if parse is None or content is None:
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(content.decode("utf-8-sig"))
    except SyntaxError, ValueError, RecursionError, yaml.YAMLError:
        return False
    return True


def undone(contents: Contents, edits: Iterable[Edit]) -> dict[str, bytes | None]:
    """Return the files with some of their edits taken back."""
    lines = {path: None if content is None else content.split(b"\n") for path, content in contents.items()}
    chosen = set(edits)
    parts = {part for edit in chosen for part in edit.parts(chosen)}
    last_first = sorted(parts, key=lambda part: (part.kind != "renamed", part.line, part.old_line), reverse=True)
    for edit in last_first:
        own = lines[edit.file]
        if edit.kind == "renamed":
            lines[edit.old_file], lines[edit.file] = own, None
        elif edit.is_of_lines and own is not None:
            own[edit.line - 1 : edit.line - 1 + len(edit.added)] = edit.removed
        else:
            lines[edit.file] = None if edit.kind == "added" else list(edit.removed)
    return {path: None if own is None else b"\n".join(own) for path, own in lines.items()}


def _likeness[AnyStr: (bytes, str)](old: Sequence[AnyStr], new: Sequence[AnyStr]) -> float:
    return SequenceMatcher(None, old, new, autojunk=False).quick_ratio()


_Pair = tuple[bytes | None, bytes | None]


def _words(line: bytes) -> list[str]:
    """The first counts twice more, since a line that is reworded tends to keep it."""
    words = _WORD.findall(line.decode(errors="replace").lower())
    return words + 2 * [f"^{first}" for first in words[:1]]


def _paired(old: Sequence[bytes], new: Sequence[bytes]) -> list[_Pair]:
    """Pair each line of a changed stretch with the one that took its place, the most alike first.

    What is left is paired in order if it comes out even. Else undoing a removal would cost an unrelated new line.
    """
    is_even = len(old) == len(new)
    if 1 < len(old) * len(new) <= _MOST_PAIRS:
        words = list(map(_words, new))
        likeness, _, was, now = max(
            (_likeness(before, after), -abs(was - now), was, now)
            for was, before in enumerate(map(_words, old))
            for now, after in enumerate(words)
        )
        if likeness > (_ALIKE if is_even else _ALIKE / 2):
            return [*_paired(old[:was], new[:now]), (old[was], new[now]), *_paired(old[was + 1 :], new[now + 1 :])]
    if is_even:
        return list(zip(old, new, strict=True))
    return [*((line, None) for line in old), *((None, line) for line in new)]


def _pairs_around(moved: Collection[bytes], old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[_Pair]:
    """Like `_paired`, but a line that was moved has taken no other's place."""
    olds, news = list(reversed(old)), list(reversed(new))
    staying = ([line for line in side if line not in moved] for side in (old, new))
    for before, after in (*_paired(*staying), (None, None)):
        while olds and olds[-1] in moved:
            yield olds.pop(), None
        while news and news[-1] in moved:
            yield None, news.pop()
        yield None if before is None else olds.pop(), None if after is None else news.pop()


def _line_edits(path: str, old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    stretches = [each for each in SequenceMatcher(None, old, new, len(new) > 2000).get_opcodes() if each[0] != "equal"]
    gone = Counter(line for _, start, stop, _, _ in stretches for line in old[start:stop])
    come = Counter(line for _, _, _, start, stop in stretches for line in new[start:stop])
    times = Counter([*old, *new])
    unique = {line for line in gone if gone[line] == come[line] == 1 and times[line] == 2 and _words(line)}
    edits, moved = [], set()
    for _, old_at, old_stop, at, stop in stretches:
        # Among new lines, an old one is more likely to have been written again than moved.
        arrived = [line for line in new[at:stop] if _words(line)]
        if 2 * len(unique.intersection(arrived)) > len(arrived):
            moved |= unique.intersection(arrived)
        for before, after in _pairs_around(unique, old[old_at:old_stop], new[at:stop]):
            removed, added = (() if line is None else (line,) for line in (before, after))
            if removed != added:
                edits.append(Edit(path, at + 1, old_at + 1, removed, added))
            old_at, at = old_at + len(removed), at + len(added)
    removals = {edit.removed: edit for edit in edits if moved.intersection(edit.removed)}
    edits = [
        edit._replace(kind="moved", removal=(removals[edit.added],)) if edit.added in removals else edit
        for edit in edits
        if edit.removed not in removals
    ]
    return _within_moves(edits, old, new)


def _blanks_after(line: int, lines: Sequence[bytes]) -> int:
    return sum(1 for _ in takewhile(lambda each: not each.strip(), islice(lines, line, len(lines) - 1)))


def _within_moves(edits: list[Edit], old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """A line that was reworded or removed in a passage that moved belongs where the passage is now."""
    removed = {edit.old_line: edit for edit in edits if not edit.added}
    added = {edit.line: edit for edit in edits if edit.kind == "lines" and not edit.removed}
    for move in [edit for edit in edits if edit.kind == "moved"]:
        was = move.removal[0].old_line
        blanks = _blanks_after(was, old)
        gone, line = removed.get(was + blanks + 1), move.line + min(blanks, _blanks_after(move.line, new)) + 1
        if gone:
            here = added[line] if line in added and _words(added[line].added[0]) else Edit(move.file, line, 0, (), ())
            edits = [edit for edit in edits if edit not in (gone, here)]
            edits.append(here._replace(removed=gone.removed, removal=(gone,), moved_with=(move,)))
    return sorted(edits, key=lambda edit: (edit.line, edit.old_line))


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" "))


def _is_inside(node: Edit, edit: Edit) -> bool:
    """Whether a line belongs to a YAML node that was added or removed whole. Half a node parses, but does not run."""
    if not node.file.endswith(_YAML) or (bool(node.removed), bool(node.added)) != (not edit.added, not edit.removed):
        return False
    return _indent((*edit.removed, *edit.added)[0]) > _indent((*node.removed, *node.added)[0])


def _whole_statements(path: str, content: bytes, edits: Iterable[Edit]) -> list[Edit]:
    """Join neighbouring lines for as long as undoing them alone would leave a file that does not parse."""

    def stands_alone(edit: Edit) -> bool:
        return is_well_formed(path, undone({path: content}, [edit])[path])

    found: list[Edit] = []
    for edit in edits:
        if found and found[-1].is_followed_by(edit) and (_is_inside(found[-1], edit) or not stands_alone(found[-1])):
            edit = found.pop().joined(edit)
        found.append(edit)
    for at in reversed(range(1, len(found))):
        if found[at - 1].is_followed_by(found[at]) and not stands_alone(found[at]):
            found[at - 1] = found[at - 1].joined(found.pop(at))
    return found


def _edits_of(path: str, old: bytes | None, new: bytes | None) -> list[Edit]:
    before, after = (() if content is None else tuple(content.split(b"\n")) for content in (old, new))
    if old is None or new is None:
        return [Edit(path, 1, 1, before, after, "added" if old is None else "removed")]
    if b"\0" in old + new or max(len(before), len(after)) > _MOST_LINES:
        return [Edit(path, 1, 1, before, after, "replaced")]
    edits = _line_edits(path, before, after)
    return _whole_statements(path, new, edits) if is_well_formed(path, old) and is_well_formed(path, new) else edits


def _with_endings_of(old: bytes | None, new: bytes | None) -> bytes | None:
    """An editor that changed every line ending has not changed every line, unless that is all that it did."""
    if old is None or new is None or b"\0" in old or new.count(b"\r\n") not in (0, new.count(b"\n")):
        return old
    plain = old.replace(b"\r\n", b"\n")
    converted = plain.replace(b"\n", b"\r\n") if b"\r\n" in new else plain
    return old if converted == new else converted


def _renames(old: Contents, new: Contents) -> dict[str, str]:
    """Return the old path of each file that has moved, by its new one."""
    gone = {path: content.split(b"\n") for path, content in old.items() if content and new[path] is None}
    found = {}
    for path, content in new.items():
        if content and old[path] is None and gone:
            likeness, source = max((_likeness(lines, content.split(b"\n")), each) for each, lines in gone.items())
            if likeness > _ALIKE:
                found[path] = source
                del gone[source]
    return found


def split(old: Contents, new: Contents) -> list[Edit]:
    """Return the edits in the order of the files. Both sides have the same paths."""
    renames, edits = _renames(old, new), []
    for path in sorted(new.keys() - renames.values()):
        if path in renames:
            edits.append(Edit(path, 1, 0, (), (), "renamed", renames[path]))
        before = old[renames.get(path, path)]
        if before != new[path]:
            edits += _edits_of(path, _with_endings_of(before, new[path]), new[path])
    return edits
