"""Mask credentials and personal details before text is stored: compression would hide them from scanners.

Credentials are found from the text alone, so they are masked alike everywhere. Personal details, and the secrets in the
environment and in `.env` files, are "private values": whether one is masked depends on the machine and on the watched
files.
"""

import json
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, compress, repeat
from pathlib import Path
from typing import NamedTuple

from evalstore.masking import environment, labels, personal, project_files, protocols, shapes
from evalstore.masking.hashing import digest, for_hashing
from evalstore.masking.scan import MASK, SEPARATOR, Found, Text, regex

_CREDENTIAL, _PATTERN, _FROM_ENVIRONMENT = b"credential", b"pattern", b"environment"
_EVERYWHERE = (_CREDENTIAL, _PATTERN)
_SECRETS = (*_EVERYWHERE, _FROM_ENVIRONMENT)
_KNOWN_SECRETS = (_CREDENTIAL, _FROM_ENVIRONMENT)
_TOO_LONG_TO_GUESS = 12
_NUMBERED = r"\[(email|phone|ssn|iban)-([0-9]{1,9})\]"
_PRIVATE_DIGEST = 12
_HINT_DIGITS = 3
"""Of a personal detail's digest that enter a fingerprint: enough to notice an edit, too few to search for the value."""

Numbering = dict[bytes, dict[bytes, int]]
"""One case's personal details: by kind, the number that each value goes by."""


class Cell(NamedTuple):
    """A text in which something was found."""

    original: bytes
    found: list[Found]

    def replaced(self, by: Callable[[Found], bytes | None]) -> bytes:
        """Put what `by` returns in the place of each find, unless that is None."""
        parts, done = [], 0
        for detail in self.found:
            replacement = by(detail)
            if replacement is None:
                continue
            if detail.start >= done:
                parts += [self.original[done : detail.start], replacement]
            done = max(done, detail.stop)
        return b"".join([*parts, self.original[done:]])

    def without(self, kinds: Sequence[bytes]) -> bytes:
        def mask(detail: Found) -> bytes | None:
            return MASK if detail.kind in kinds else None

        return self.replaced(mask)

    def without_secrets(self) -> bytes:
        return self.without(_SECRETS)

    def neutral(self, kinds: Sequence[bytes] = _EVERYWHERE) -> bytes:
        """Return the text to fingerprint. It depends on neither the environment nor the watched files."""

        def hint(detail: Found) -> bytes | None:
            if detail.kind in _SECRETS:
                return MASK if detail.kind in kinds else None
            return MASK + digest(detail.value, _HINT_DIGITS).encode()

        return self.replaced(hint)

    def spellings(self) -> set[bytes]:
        """Return what fewer rules, or more, may have made of this text."""
        spellings = set()
        for kinds in [(), (_CREDENTIAL,), (_PATTERN,), _EVERYWHERE, _SECRETS]:
            spellings.add(self.without(kinds))
            spellings.add(self.neutral(kinds))
        return spellings


def encoded(texts: Iterable[str]) -> list[bytes]:
    return list(map(str.encode, texts, repeat("utf-8"), repeat("backslashreplace")))


def _matches_of(pattern: re.Pattern[str], text: str) -> Iterator[Found]:
    """A suite's patterns count characters, and a `Found` counts bytes."""
    masks = [mask.span() for mask in re.finditer(rf"\[masked\]|{_NUMBERED}", text)]
    done = stop = 0
    for match in pattern.finditer(text):
        before, found = encoded([text[done : match.start()], match[0]])
        start = stop + len(before)
        stop = start + len(found)
        done = match.end()
        is_inside_mask = any(first <= match.start() and match.end() <= last for first, last in masks)
        if not is_inside_mask:
            yield Found(start, stop, _PATTERN, b"")


def has_unmasked_match(patterns: Sequence[str], texts: Collection[str]) -> bool:
    """Whether a suite's patterns match in stored texts. A match that overlaps a mask may be that mask's doing."""
    for pattern in map(re.compile, patterns):
        for text in filter(pattern.search, texts):
            masks = [mask.span() for mask in re.finditer(re.escape(MASK), text.encode())]
            for start, stop, _, _ in _matches_of(pattern, text):
                if start < stop and not any(start < last and first < stop for first, last in masks):
                    return True
    return False


def _digest(name: str, length: int) -> str:
    return digest(name.encode(errors="replace"), length)


def _private_digest(name: str) -> str:
    return digest(for_hashing(name.encode(errors="replace")), _PRIVATE_DIGEST)


def _without_digest(name: str) -> str:
    if MASK.decode() not in name:
        return name
    return re.sub(r"#[0-9a-f]{6,12}\Z", "", name)


def _without_digests(names: Sequence[str]) -> Sequence[str]:
    """A masked name's digest could pass for part of a secret, and masking twice must change nothing."""
    if "#" not in "".join(names):
        return names
    return [_without_digest(name) for name in names]


def _masked_by_digest(names: Iterable[str]) -> dict[str, str]:
    """Return the names that have a mask and a digest, by that digest."""
    by_digest = {}
    for name in names:
        if "]" in name and "#" in name:
            by_digest[name.rpartition("#")[2]] = name
    return by_digest


def _respelt(names: Sequence[str], spellings: Mapping[str, str]) -> list[str]:
    if not spellings:
        return list(names)
    return [spellings.get(name, name) for name in names]


def _number_of(detail: Found, numbering: Numbering) -> int:
    """Return the number that a personal detail goes by. A new one gets the next."""
    numbers = numbering.setdefault(detail.kind, {})
    if detail.value not in numbers:
        latest = next(reversed(numbers.values()), 0)
        numbers[detail.value] = max(len(numbers), latest) + 1
    return numbers[detail.value]


class Masker:
    """`patterns` are a suite's own. `watched` reads the watched files, and is called only for a personal detail.

    `folder` is in the project whose `.env` files count, and by default the current one.
    """

    def __init__(
        self,
        patterns: Sequence[str] = (),
        *,
        personal: bool = True,
        watched: Callable[[], Iterable[bytes]] | None = None,
        folder: Path | None = None,
    ) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self.has_patterns = bool(patterns)
        self._personal, self._watched = personal, watched
        self._environment = environment.secrets(os.environ)
        for variables in project_files.env_variables(folder):
            self._environment |= environment.secrets(variables)
        self.count = 0

    @cached_property
    def _public(self) -> set[bytes]:
        """The personal details that a watched file holds."""
        values: set[bytes] = set()
        if self._watched:
            for data in self._watched():
                values.update(detail.value for detail in personal.details(Text(data)))
        return values

    @cached_property
    def _environment_in_json(self) -> set[str]:
        return {json.dumps(value.decode())[1:-1] for value in self._environment}

    def has_variable_in(self, document: str) -> bool:
        """Whether what `json.dumps` wrote has the value of a secret variable. This is far quicker than a search."""
        return any(map(document.__contains__, self._environment_in_json))

    def _is_private(self, detail: Found) -> bool:
        if detail.kind in _SECRETS:
            return True
        return self._personal and detail.value not in self._public

    @cached_property
    def _watched_text(self) -> bytes:
        return SEPARATOR.join(self._watched() if self._watched else ())

    def hides_something_short(self, cell: Cell) -> bool:
        """Whether a number or a short password that no watched file has is masked in a text. One could try them all."""
        for detail in cell.found if self._personal else ():
            if detail.kind in personal.NUMBERS:
                if self._is_private(detail):
                    return True
            elif detail.kind in _SECRETS and self._is_guessable(cell, detail):
                return True
        return False

    def has_short_secret(self, name: str) -> bool:
        """Whether the digest of a masked name would give away a password. It has little of a personal number."""
        cells = self.search([name])[1].values() if self._personal else ()
        return any(
            each.kind in _KNOWN_SECRETS and self._is_guessable(cell, each) for cell in cells for each in cell.found
        )

    def _is_guessable(self, cell: Cell, secret: Found) -> bool:
        written = cell.original[secret.start : secret.stop]
        is_short = secret.kind in _KNOWN_SECRETS and len(written) < _TOO_LONG_TO_GUESS
        return (is_short or written.translate(None, shapes.GAPS).isdigit()) and written not in self._watched_text

    def _find(self, text: Text) -> list[Found]:
        credentials = [*shapes.spans(text), *labels.spans(text), *protocols.spans(text)]
        found = [Found(start, stop, _CREDENTIAL, b"") for start, stop in credentials]
        for start, stop in environment.spans(text.exact, self._environment):
            found.append(Found(start, stop, _FROM_ENVIRONMENT, b""))
        credential_ends = {stop for _, stop in credentials}
        for detail in personal.details(text):
            # What looks like an address may be a URL's password and host.
            if text.exact.find(b"@", detail.start, detail.stop) not in credential_ends:
                found.append(detail)
        return found

    def search(self, texts: Sequence[str]) -> tuple[list[bytes], dict[int, Cell]]:
        """Return the texts as UTF-8, not yet masked, and by position those in which something was found."""
        cells = encoded(texts)
        found = self._find(Text(SEPARATOR.join(cells)))
        holding: dict[int, Cell] = {}
        if found:
            starts = [0, *accumulate(len(cell) + 1 for cell in cells)]
            for start, stop, kind, value in sorted(found):
                row = bisect_right(starts, start) - 1
                if row not in holding:
                    holding[row] = Cell(cells[row], [])
                holding[row].found.append(Found(start - starts[row], stop - starts[row], kind, value))
        for pattern in self._patterns:
            matching_rows = compress(range(len(texts)), map(pattern.search, texts))
            for row in matching_rows:
                cell = holding.setdefault(row, Cell(cells[row], []))
                cell.found.extend(_matches_of(pattern, texts[row]))
                cell.found.sort()
        return cells, holding

    def masked(self, cell: Cell, numbering: Numbering) -> bytes:
        """Mask a text of the case that `numbering` belongs to, so that equal details read alike and others do not."""
        for taken in regex(_NUMBERED).finditer(cell.original):
            numbering.setdefault(taken[1], {})[taken[0]] = int(taken[2])
        counted_to = 0

        def replacement(detail: Found) -> bytes | None:
            nonlocal counted_to
            if not self._is_private(detail):
                return None
            if detail.start >= counted_to:
                self.count += 1
            counted_to = max(counted_to, detail.stop)
            if detail.kind in _SECRETS:
                return MASK
            return b"[%s-%d]" % (detail.kind, _number_of(detail, numbering))

        return cell.replaced(replacement)

    def text(self, text: str) -> str:
        [cell], holding = self.search([text])
        if holding:
            cell = self.masked(holding[0], {})
        return cell.decode()

    def secrets(self, texts: Sequence[str]) -> list[str]:
        """Mask all but personal details."""
        cells, holding = self.search(texts)
        for row, cell in holding.items():
            cells[row] = cell.without_secrets()
        return [cell.decode() for cell in cells]

    def names(self, names: Sequence[str], stored: set[str] | None = None) -> list[str]:
        """Mask ids, types or tags. A masked name gains a digest, so that it stays distinct and still pairs.

        Private values are masked only if `stored` has the names in the store. A name that is there keeps the
        spelling it has, so that it does not change with the machine or the watched files.
        """
        searched = names
        if not self._patterns:
            # An id that is all digits is a number from a database, even when it passes for a card's.
            searched = [name for name in names if not name.isdigit()]
        stems = _without_digests(searched)
        _, holding = self.search(stems)
        renamed = {}
        for row, cell in holding.items():
            text = cell.without(_EVERYWHERE).decode()
            if text != stems[row]:
                renamed[searched[row]] = f"{text}#{_digest(searched[row], 6)}"
                self.count += 1
        result = _respelt(names, renamed)
        if stored is None:
            return result
        suspects = _respelt([searched[row] for row in holding], renamed)
        return _respelt(result, self._private_names(result, suspects, stored))

    def _private_names(self, names: Sequence[str], suspects: Sequence[str], stored: set[str]) -> Mapping[str, str]:
        """Return a new spelling for each name that has a private value, or that the store has in masked form."""
        spellings = {}
        new = [name for name in dict.fromkeys(suspects) if name not in stored]
        _, holding = self.search(_without_digests(new))
        for row, cell in holding.items():
            text = self.masked(cell, {})
            if text != cell.original:
                spellings[new[row]] = f"{text.decode()}#{_private_digest(new[row])}"
        stored_by_digest = _masked_by_digest(stored)
        if stored_by_digest:
            for name in set(names) - stored:
                for each in (_private_digest(name), _digest(name, _PRIVATE_DIGEST)):
                    if each in stored_by_digest:
                        spellings[name] = stored_by_digest[each]
        # The rare names that 20 bits do not keep apart get a digest of the whole name, as all did in format 2.
        uses = Counter(spellings.values())
        for name, spelling in spellings.items():
            if uses[spelling] > 1:
                spellings[name] = f"{_without_digest(spelling)}#{_digest(name, _PRIVATE_DIGEST)}"
        return spellings
