"""Candidates that nobody labelled: inputs that share words, a script, a character, a length or a strange vocabulary."""

import string
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, pairwise, repeat
from math import log
from operator import contains

from evalstore.gate.unusual.candidates import FEWEST_LOSSES, CandidateSet, Kind, SampledCases, count_traits
from evalstore.gate.unusual.rowsets import RowSet, from_flags
from evalstore.gate.unusual.words import ACCENTED, EMOJI, Folded, Searchable, is_unspaced, script_of
from evalstore.model.column import gather
from evalstore.model.text import safe

LEAST_SHARE = 0.25
"""The smallest net loss that counts as a break of a slice."""
_MOST_TEXT = 16 << 20
"""Bytes of input that are searched. Beyond that, each input gives its start and its end."""
_SAMPLED_TEXT, _FEWEST_SAMPLED = 100_000, 40
_SEARCHED_TEXT, _MOST_SEARCHES, _MOST_WORDS = 16 << 20, 60, 12
_SHORTEST_STEM = 3
_WORDY = 2
"""Inputs of this many times the median length share words by chance."""
_DIGIT = "0"
_ONLY_SYMBOLS = bytes.maketrans(string.digits.encode(), _DIGIT.encode() * 10)
_NOT_SYMBOLS = bytes(set(range(256)).difference((string.punctuation + string.digits + "\n").encode()))

NeedleCounts = Iterator[tuple[bytes, int, int]]
"""A needle is text to search the folded inputs for. Each comes with how many lost and held cases have it."""


def _count[T](traits: Iterable[Iterable[T]]) -> Counter[T]:
    """Count the inputs that have each trait."""
    return Counter(chain.from_iterable(map(set, traits)))


def _phrases(words: list[bytes], length: int) -> Iterator[tuple[bytes, ...]]:
    """Return each run of that many words."""
    if length == 2:
        return pairwise(words)
    shifted = [words[at:] for at in range(length)]
    return zip(*shifted, strict=False)


def _stems(words: Sequence[bytes]) -> set[bytes]:
    """Return the starts that neighbours among the sorted words share: long ones, and those that are words."""
    stems = set()
    for first, second in pairwise(words):
        if first[:_SHORTEST_STEM] == second[:_SHORTEST_STEM]:
            word, other = first.decode(), second.decode()
            stem = word
            while not other.startswith(stem):
                stem = stem[:-1]
            if len(stem) > _SHORTEST_STEM or len(stem) == len(word) == _SHORTEST_STEM:
                stems.add(stem.encode())
    return stems


def _starting_with(stem: bytes, words: Sequence[bytes], counts: Counter[bytes]) -> int:
    """Add up the counts of those of the sorted words that start with the stem."""
    first, last = bisect_left(words, stem), bisect_left(words, stem + b"\xff")
    return sum(counts[word] for word in words[first:last])


def _shown(needle: bytes) -> str:
    """Undo the spacing of scripts that have none, and mark a stem."""
    words = needle.decode().split()
    text = words[0]
    for previous, word in pairwise(words):
        if not (is_unspaced(previous) and is_unspaced(word)):
            text += " "
        text += word
    if not needle.endswith(b" "):
        text += "*"
    return text


def _plainest_first(needles: Sequence[bytes], lost: dict[bytes, int], held: dict[bytes, int]) -> list[bytes]:
    """Reorder the needles that fared alike: a whole word says most, and a long one more than a short one."""
    ranks: dict[tuple[int, int], int] = {}
    for needle in needles:
        ranks.setdefault((lost[needle], held[needle]), len(ranks))

    def order(needle: bytes) -> tuple[int, bool, int]:
        shown = _shown(needle)
        is_phrase_or_stem = " " in shown or "*" in shown
        return ranks[lost[needle], held[needle]], is_phrase_or_stem, -len(needle)

    return sorted(needles, key=order)


def _scripts(cell: bytes) -> set[str]:
    return set(map(script_of, set(cell.decode(errors="replace")))) - {""}


def _symbols(cell: bytes) -> bytes:
    """Return an input's punctuation and line breaks, and a 0 for each digit."""
    return cell.translate(_ONLY_SYMBOLS, _NOT_SYMBOLS)


def _characters(cells: Iterable[bytes]) -> list[int]:
    return [len(cell.decode(errors="replace")) for cell in cells]


def _negated(lengths: Iterable[int]) -> list[int]:
    return [-length for length in lengths]


def _zero_below(least: int, lengths: Iterable[int]) -> list[int]:
    return [length if length >= least else 0 for length in lengths]


def _both_ends(cell: bytes, size: int) -> bytes:
    if len(cell) <= 2 * size:
        return cell
    return b"%s\n%s" % (cell[:size], cell[-size:])


class Inputs:
    """The input of each row; empty where there is none."""

    def __init__(self, cells: Sequence[bytes]) -> None:
        self.whole = self.cells = cells
        self.total = sum(map(len, cells))
        if self.total > _MOST_TEXT:
            half = max(32, _MOST_TEXT // len(cells) // 2)
            self.cells = [_both_ends(cell, half) for cell in cells]
            self.total = sum(map(len, self.cells))
        self.searchable = Searchable(self.cells)

    def slices(self, sample: SampledCases) -> Iterator[CandidateSet]:
        if self.total:
            sample = sample.thinned(max(_FEWEST_SAMPLED, _SAMPLED_TEXT * len(self.cells) // self.total))
            yield from _Slices(self, sample).candidates()


class _Slices:
    """Traits are counted in the sample. Only the promising ones are then looked for in every input."""

    def __init__(self, inputs: Inputs, sample: SampledCases) -> None:
        self._inputs, self._sample = inputs, sample
        self._lost, self._held = gather(inputs.cells, sample.lost), gather(inputs.cells, sample.held)
        self._lost_words, self._held_words = Folded(self._lost).words(), Folded(self._held).words()
        self._lost_counts, self._held_counts = _count(self._lost_words), _count(self._held_words)
        del self._lost_counts[b""], self._held_counts[b""]

    def candidates(self) -> Iterator[CandidateSet]:
        return chain(self._words(), self._scripts(), self._symbols(), self._lengths(), self._vocabulary())

    def _candidate(self, kind: Kind, value: str, phrase: str, members: RowSet, per_case: float) -> CandidateSet:
        choices = log(per_case * len(self._inputs.cells) / max(1, members.bit_count()))
        return CandidateSet(kind=kind, value=value, phrase=f"whose input {phrase}", members=members, choices=choices)

    def _shared_words(self) -> NeedleCounts:
        for word, count in self._lost_counts.items():
            if count >= FEWEST_LOSSES:
                yield b" %s " % word, count, self._held_counts.get(word, 0)

    def _shared_phrases(self, length: int) -> NeedleCounts:
        lost = _count(_phrases(words, length) for words in self._lost_words)
        shared = set()
        for phrase, count in lost.items():
            # An empty word is punctuation, which no phrase crosses.
            if count >= FEWEST_LOSSES and all(phrase):
                shared.add(phrase)
        held = _count(shared.intersection(_phrases(words, length)) for words in self._held_words)
        for phrase in shared:
            yield b" %s " % b" ".join(phrase), lost[phrase], held.get(phrase, 0)

    def _shared_stems(self) -> NeedleCounts:
        lost_words, held_words = sorted(self._lost_counts), sorted(self._held_counts)
        for stem in _stems(lost_words):
            count = _starting_with(stem, lost_words, self._lost_counts)
            if count >= FEWEST_LOSSES:
                yield b" " + stem, count, _starting_with(stem, held_words, self._held_counts)

    def _needles(self) -> NeedleCounts:
        """Count the words, phrases and stems that several lost cases share."""
        yield from self._shared_words()
        yield from self._shared_phrases(2)
        # In a script without spaces, each letter is a word.
        if any(is_unspaced(word.decode()) for word in filterfalse(bytes.isascii, self._lost_counts)):
            yield from self._shared_phrases(3)
        yield from self._shared_stems()

    def _words(self) -> Iterator[CandidateSet]:
        sampled = len(self._lost) + len(self._held)
        per_case = max(1.0, (self._lost_counts.total() + self._held_counts.total()) / sampled)
        lost, held = {}, {}
        for needle, lost_count, held_count in self._needles():
            lost[needle], held[needle] = lost_count, held_count
        promising = self._sample.promising(lost, held, least=LEAST_SHARE, traits_per_case=per_case)
        text = self._inputs.searchable
        limit = text.searched + max(3, _SEARCHED_TEXT / self._inputs.total)
        found = set()
        for needle in _plainest_first(promising, lost, held)[:_MOST_SEARCHES]:
            most = self._sample.losses(lost[needle]) * (1 / LEAST_SHARE - 1)
            members = text.rows_with(needle, unwanted=self._sample.held_rows, most=most)
            if members and members not in found:
                found.add(members)
                shown = _shown(needle)
                yield self._candidate("words", shown, f"has '{safe(shown)}'", members, per_case)
            if text.searched >= limit or len(found) == _MOST_WORDS:
                return

    def _scripts(self) -> Iterator[CandidateSet]:
        lost = count_traits(filterfalse(bytes.isascii, self._lost), _scripts)
        held = count_traits(filterfalse(bytes.isascii, self._held), _scripts)
        for script in self._sample.promising(lost, held, least=LEAST_SHARE, traits_per_case=1)[:3]:
            members = from_flags(not cell.isascii() and script in _scripts(cell) for cell in self._inputs.cells)
            phrase = {ACCENTED: "has accented letters", EMOJI: "has emoji"}.get(script, f"has {script} script")
            yield self._candidate("script", script, phrase, members, 1)

    def _symbols(self) -> Iterator[CandidateSet]:
        lost: Counter[int] = count_traits(map(_symbols, self._lost), set)
        held: Counter[int] = count_traits(map(_symbols, self._held), set)
        for code in self._sample.promising(lost, held, least=LEAST_SHARE, traits_per_case=4)[:3]:
            members = from_flags(map(contains, map(_symbols, self._inputs.cells), repeat(code)))
            symbol = chr(code)
            name = {_DIGIT: "a digit", "\n": "several lines"}.get(symbol)
            if name:
                yield self._candidate("character", name, f"has {name}", members, 4)
            else:
                yield self._candidate("character", symbol, f"has {symbol!r}", members, 4)

    def _at_least(self, cut: float, wordy: int) -> CandidateSet:
        members = from_flags(length >= cut for length in _characters(self._inputs.whole))
        candidate = self._candidate("length", f">={cut}", f"has at least {cut:,} characters", members, 4)
        return candidate._replace(wordy=cut >= wordy)

    def _at_most(self, cut: float) -> CandidateSet:
        members = from_flags(length <= cut for length in _characters(self._inputs.whole))
        return self._candidate("length", f"<={cut}", f"has at most {cut:,} characters", members, 4)

    def _lengths(self) -> Iterator[CandidateSet]:
        sample = self._sample
        lost = _characters(gather(self._inputs.whole, sample.lost))
        held = _characters(gather(self._inputs.whole, sample.held))
        median = sorted(held or lost)[len(held) // 2]
        wordy = _WORDY * max(1, median)

        cut = sample.best_cut(lost, held, least=LEAST_SHARE)
        if cut is not None:
            yield self._at_least(cut, wordy)
        cut = sample.best_cut(_negated(lost), _negated(held), least=LEAST_SHARE)
        if cut is not None:
            yield self._at_most(-cut)
        # The densest losses may reach down among inputs of usual length, so the far longer ones are tried alone too.
        cut = sample.best_cut(_zero_below(wordy, lost), _zero_below(wordy, held), least=LEAST_SHARE)
        if cut is not None:
            yield self._at_least(cut, wordy)

    def _vocabulary(self) -> Iterator[CandidateSet]:
        """Inputs in another language may share no word with each other, but they share few with the rest."""
        counts = self._lost_counts.copy()
        counts.update(self._held_counts)
        familiarity = {word: log(count) for word, count in counts.items() if count > 1}

        def strangeness(words: list[bytes]) -> float:
            total = sum(map(familiarity.get, words, repeat(0.0)))
            real_words = len(words) - words.count(b"")
            return -total / max(1, real_words)

        lost, held = list(map(strangeness, self._lost_words)), list(map(strangeness, self._held_words))
        cut = self._sample.best_cut(lost, held, least=LEAST_SHARE)
        if cut is not None:
            everyone = chain.from_iterable(chunk.words() for _, chunk in self._inputs.searchable.chunks())
            members = from_flags(strangeness(words) >= cut for words in everyone)
            yield self._candidate("vocabulary", "", "has few of the suite's usual words", members, 4)
