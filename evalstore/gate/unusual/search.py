"""Find the sets of cases whose losses stand out, and explain each loss at most once.

The thresholds are empirical, and are not p-values. The sets are:

- Named groups: a type, variant, tag or id prefix that loses 3 cases net, and 8% of its passes.
- Slices: inputs that share a word, stem, phrase, script, symbol, length or rare vocabulary. They need 3 cases and 25%.
  Only committed inputs are read; over 16 MB, only the ends of each.
- One text: 3 or more new failures with the same output or reason, which neither the baseline nor a passing case has, an
  empty one included. Only committed text counts. Beyond 200 failures, a sample of them is searched.
- The suite: too many losses, mostly of cases with clean records.
- A slide: a steady fall of 5 points over four or more edits, to a new low. No step is over half of it.

A set is named only if the losses crowd into it: Fisher's test against the other cases, times the number of similar
sets, must be below 1%. Otherwise the finding is that the suite fell. A type, variant or tag that lost most of its
passes is named anyway, unless the whole suite fell. A type is preferred to words that stand for it, and ids that are
hashes have no prefixes. A check's new failures are weighed in the same way, from 3 up.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from math import exp
from typing import NamedTuple, get_args

from evalstore.gate.unusual import labels, slices
from evalstore.gate.unusual.candidates import FEWEST_LOSSES, CandidateSet, Kind, Label, SampledCases
from evalstore.gate.unusual.chances import covered, flip_chances
from evalstore.gate.unusual.edit import EditWithHistory
from evalstore.gate.unusual.rowsets import RowSet, rows_in
from evalstore.gate.unusual.weighing import Weigher, Weight
from evalstore.model.cases import CaseTable
from evalstore.model.column import gather
from evalstore.stats.significance import excess_p

_LABELS = get_args(Label)
_DECLARED = ("type", "variant", "tag")
_PLAINNESS = {kind: rank for rank, kind in enumerate(get_args(Kind))}

# The evidence that each test needs, set on real edits so that together they flag about 3% of the harmless ones.
# History sharpens the test of the whole suite, which then gets most of that share.
_BARS_WITHOUT_HISTORY = {"suite": 4.8, "label": 2.6, "slice": 2.5}
_BARS_WITH_HISTORY = {"suite": 2.55, "label": 3.4, "slice": 4.0}
_ENOUGH_HISTORY = 6
_SUITE_BREAK, _LABEL_BREAK, _SLICE_BREAK = 0.06, 0.2, 0.5
"""The share of passing cases that the smallest break of each kind takes."""
_WIPED_OUT, _FEWEST_WIPED_OUT, _RECORDS_DOUBT = 0.8, 5, 2.0
_BY_CHANCE = 0.01
"""A set is named only if losses that fall on cases at random would crowd into one like it less often than this."""
_MOST_ROUNDS, _MOST_WORDS = 3, 3
_NEARLY = 0.8
"""The share of a set's losses that another must have, to be a description of the same break."""


class Standout(NamedTuple):
    """A set of cases whose losses have been weighed. It stands out if its margin is above 0."""

    candidate: CandidateSet
    weight: Weight
    lost: RowSet
    margin: float
    """The evidence beyond what its test needs."""


def _most_striking(standouts: Iterable[Standout]) -> Standout:
    return max(standouts, key=lambda each: each.margin)


class Search:
    """`inputs` gives each row's input, and is called only if there are enough losses to share something."""

    def __init__(self, edit: EditWithHistory, table: CaseTable, inputs: Callable[[], Sequence[bytes]]) -> None:
        self._edit, self._table, self._read_inputs = edit, table, inputs
        older = edit.distinct_older
        self.strata = flip_chances(older, edit.before, edit.swings.replaced)
        self.steady = covered(self.strata[0].passing)
        known = min(1.0, len(older) / _ENOUGH_HISTORY)
        self._bars: dict[str, float] = {}
        for test, bar in _BARS_WITHOUT_HISTORY.items():
            self._bars[test] = (1 - known) * bar + known * _BARS_WITH_HISTORY[test]
        self._narrow(edit.flips.paired)

    @cached_property
    def _inputs(self) -> slices.Inputs:
        return slices.Inputs(self._read_inputs())

    def _narrow(self, pool: RowSet) -> None:
        self.weigher = Weigher(self._edit, self.strata, pool)

    def _independence(self, lost: RowSet, size: int) -> float:
        """A case that breaks in several variants is one piece of evidence, and so are cases that swing together.

        Swings say nothing of a set of `size` cases that had kept out of them, and now fails almost whole.
        """
        share, swings = 1.0, self._edit.swings
        if len(self._table.variants) > 1 and lost:
            share = len(set(gather(self._table.ids, rows_in(lost)))) / lost.bit_count()
        if (lost & ~swings.moved).bit_count() >= max(_FEWEST_WIPED_OUT, _WIPED_OUT * size):
            return share
        return min(share, 1 / swings.together)

    def _weigh(self, members: RowSet, least: float) -> Weight:
        weight = self.weigher.weigh(members, least=least)
        if self._edit.older and weight.lost >= max(_FEWEST_WIPED_OUT, _WIPED_OUT * weight.size):
            # Cases that all break together may have done so before. That is one earlier break, and no excuse.
            unknowing = Weigher(self._edit, flip_chances((), self._edit.before), self.weigher.pool)
            plain = unknowing.weigh(members, least=least)
            if plain.evidence - _RECORDS_DOUBT > weight.evidence:
                return plain._replace(evidence=plain.evidence - _RECORDS_DOUBT)
        return weight

    def _standout(self, candidate: CandidateSet) -> Standout | None:
        """Return None unless the candidate's net loss has a real size."""
        weigher, members = self.weigher, candidate.members
        if candidate.kind in _LABELS:
            bar, share, least = self._bars["label"], labels.LEAST_SHARE, _LABEL_BREAK
        else:
            bar, share, least = self._bars["slice"], slices.LEAST_SHARE, _SLICE_BREAK
        lost = members & weigher.lost
        net = lost.bit_count() - (members & weigher.rose).bit_count()
        if net < max(FEWEST_LOSSES, share * (members & weigher.at_risk).bit_count()):
            return None
        if not weigher.at_risk & ~members:
            return None
        weight = self._weigh(members, least)
        margin = weight.evidence * self._independence(lost, weight.size) - candidate.choices - bar
        return Standout(candidate=candidate, weight=weight, lost=lost, margin=margin)

    def _standouts(self, candidates: Iterable[CandidateSet]) -> list[Standout]:
        """Weigh the candidates, and leave out those whose net loss is too small."""
        return [each for each in map(self._standout, candidates) if each]

    def _joined(self, words: list[Standout]) -> Iterator[Standout]:
        """A subject has several words, so try the best one together with others."""
        best = _most_striking(words)
        for _ in range(_MOST_WORDS - 1):
            unions = [_either(best.candidate, word.candidate) for word in words if word.lost & ~best.lost]
            better = [each for each in self._standouts(unions) if each.margin > best.margin - 1]
            if not better:
                return
            best = _most_striking(better)
            yield best

    def _candidates(self) -> list[Standout]:
        weigher = self.weigher
        if weigher.lost.bit_count() < FEWEST_LOSSES:
            return []
        sample = SampledCases.of(weigher.lost, weigher.at_risk & ~weigher.lost, self.steady)
        candidates = [*labels.labelled(self._table, sample), *self._inputs.slices(sample)]
        weighed = self._standouts(candidates)
        words = [each for each in weighed if each.candidate.kind == "words"]
        if words:
            weighed += self._joined(words)
        return weighed

    def whole_suite(self) -> Standout:
        weigher = self.weigher
        weight = weigher.weigh(weigher.pool, least=_SUITE_BREAK)
        evidence = 0.0
        if weight.lost >= FEWEST_LOSSES:
            evidence = (weight.evidence + weigher.imbalance()) * self._independence(weigher.lost, weight.size)
        candidate = CandidateSet(kind="suite", value="", phrase="", members=weigher.pool, choices=0.0)
        margin = evidence - self._bars["suite"]
        return Standout(candidate=candidate, weight=weight, lost=weigher.lost, margin=margin)

    def wiped_out(self) -> list[Standout]:
        """Return most of the suite, or else each whole type, that broke in an edit with no gains.

        These may be too few cases to weigh, but nothing about them looks like an edit that moves cases both ways.
        """
        flips, weigher = self._edit.flips, self.weigher
        if flips.rose or not weigher.lost & ~self._edit.swings.moved:
            return []
        if 2 * self._edit.lost.bit_count() > self._edit.could_break.bit_count():
            return [self.whole_suite()]
        found = []
        for candidate in labels.whole_types(self._table):
            members = candidate.members & flips.paired
            lost = members & weigher.lost
            still_passing = members & self._edit.after.passed
            # The last passing case of a type that mostly fails is not the type.
            is_most_of_type = 2 * lost.bit_count() >= members.bit_count()
            if lost & ~self._edit.swings.moved and is_most_of_type and not still_passing:
                weight = weigher.weigh(members, least=_LABEL_BREAK)
                found.append(Standout(candidate=candidate, weight=weight, lost=lost, margin=0.0))
        return found

    def _crowds(self, standout: Standout, among: RowSet) -> bool:
        """Whether a set has more than its share of the losses among some cases that passed before, beyond chance."""
        members, lost = standout.candidate.members, self._edit.lost
        inside, outside = among & members, among & ~members
        p = excess_p((inside & lost).bit_count(), inside.bit_count(), (outside & lost).bit_count(), outside.bit_count())
        return p * exp(standout.candidate.choices) < _BY_CHANCE

    def _or_its_type(self, standout: Standout) -> Standout:
        """Return the type that has a set's losses, unless the set tells them from that type's other cases."""
        weigher = self.weigher
        if standout.candidate.kind in _DECLARED:
            return standout
        for candidate in labels.whole_types(self._table):
            at_risk = candidate.members & weigher.at_risk
            has_its_losses = (at_risk & standout.lost).bit_count() >= _NEARLY * standout.lost.bit_count()
            if has_its_losses and at_risk != weigher.at_risk and not self._crowds(standout, at_risk):
                weight = self._weigh(candidate.members, _LABEL_BREAK)
                return Standout(candidate, weight, lost=at_risk & weigher.lost, margin=standout.margin)
        return standout

    def _worth_naming(self, found: Sequence[Standout], *, suite_fell: bool) -> list[Standout]:
        """Keep the sets that say more than that cases broke. Each is compared with the cases that are in none."""
        named, taken = [], 0
        for each in found:
            among = (self.weigher.pool | each.candidate.members) & self._edit.could_break & ~taken
            taken |= each.candidate.members
            # A small suite has too few other cases to show that losses crowd into a type.
            is_most_of_a_label = each.candidate.kind in _DECLARED and 2 * each.lost.bit_count() > each.weight.size
            if (is_most_of_a_label and not suite_fell) or self._crowds(each, among):
                named.append(each)
        return named

    def _round(self) -> Iterator[Standout]:
        """Take the most striking candidate, set its cases aside, and weigh the others again."""
        standing = [each for each in self._candidates() if each.margin > 0]
        while standing:
            best = self._or_its_type(_plainest(standing))
            yield best
            self._narrow(self.weigher.pool & ~best.candidate.members)
            again = self._standouts(each.candidate for each in standing)
            standing = [each for each in again if each.margin > 0]

    def _apart(self, found: Sequence[Standout]) -> list[Standout]:
        """Say what is usual for each set without taking the other breaks for the reach of an ordinary edit."""
        apart, taken = [], 0
        for each in found:
            members = each.candidate.members & self._edit.flips.paired & ~taken
            taken |= members
            weigher = Weigher(self._edit, self.strata, self.weigher.pool | members)
            usual = min(each.weight.expected, weigher.weigh(members, least=_LABEL_BREAK).expected)
            apart.append(each._replace(weight=each.weight._replace(expected=usual)))
        return apart

    def run(self) -> list[Standout]:
        """Afterwards, `weigher` holds the cases that are in no labelled or unlabelled set."""
        suite = self.whole_suite()
        found: list[Standout] = []
        # One break hides another, by making the edit seem to reach further than it does.
        for _ in range(_MOST_ROUNDS):
            more = list(self._round())
            if not more:
                break
            found += more
        named = self._worth_naming(found, suite_fell=suite.margin > 0)
        has_unnamed = len(named) < len(found)
        if has_unnamed:
            found, pool = named, suite.candidate.members
            for each in named:
                pool &= ~each.candidate.members
            self._narrow(pool)
        rest = self.whole_suite() if found else suite
        if suite.margin > 0 and _is_one_break(suite.weight, len(found), rest.weight):
            self._narrow(suite.candidate.members)
            return [suite]
        if len(found) > 1:
            found = self._apart(found)
        # If the suite stands out, a small set may be only the part of a break that happens to share a word.
        explained = sum(each.weight.excess for each in found)
        unexplained = suite.margin > 0 and explained < max(FEWEST_LOSSES, suite.weight.excess / 2)
        if rest.lost and (rest.margin > 0 or unexplained or has_unnamed):
            found.append(rest)
        return found


def _is_one_break(suite: Weight, sets: int, rest: Weight) -> bool:
    """Whether so much broke, also outside the sets that stand out, that naming them would mislead."""
    if sets > 1 and suite.share >= _WIPED_OUT:
        return True
    return suite.share > 0.5 and rest.share >= suite.share / 2


def _either(first: CandidateSet, second: CandidateSet) -> CandidateSet:
    return CandidateSet(
        kind="words",
        value=f"{first.value}|{second.value}",
        phrase=f"{first.phrase} or {second.phrase.removeprefix('whose input has ')}",
        members=first.members | second.members,
        choices=first.choices + second.choices - 1,
    )


def _nearly_covers(one: Standout, other: Standout) -> bool:
    return (one.lost & other.lost).bit_count() >= _NEARLY * other.lost.bit_count()


def _makes_needless(plain: Standout, other: Standout) -> bool:
    """Whether `other` is just text that the cases of `plain` happen to share."""
    if plain.weight.share < _NEARLY * other.weight.share:
        return False
    # Joined words were fitted to the losses, and so take in some ordinary ones.
    joined = other.candidate.kind == "words" and "|" in other.candidate.value
    if not plain.candidate.wordy:
        return joined and plain.candidate.kind in (*_LABELS, "script") and _nearly_covers(plain, other)
    if joined:
        return 2 * (plain.lost & other.lost).bit_count() > other.lost.bit_count()
    by_chance = other.candidate.kind in ("words", "character", "length", "vocabulary") and not other.candidate.wordy
    return by_chance and _nearly_covers(plain, other)


def _is_needless(standout: Standout, standing: Sequence[Standout]) -> bool:
    return any(_makes_needless(plain, standout) for plain in standing)


def _says_as_much(other: Standout, best: Standout) -> bool:
    has_all_its_losses = not best.lost & ~other.lost
    return has_all_its_losses and other.weight.evidence >= best.weight.evidence - 2


def _plainness(standout: Standout) -> tuple[int, int, float]:
    """Order sets by their kind, then by most losses, then by the widest margin."""
    return _PLAINNESS[standout.candidate.kind], -standout.lost.bit_count(), -standout.margin


def _plainest(standing: Sequence[Standout]) -> Standout:
    """Return the most striking set or, if others say as much about the same losses, the plainest of them."""
    needed = [each for each in standing if not _is_needless(each, standing)]
    best = _most_striking(needed)
    alike = [each for each in needed if _says_as_much(each, best)]
    if best.candidate.kind in ("length", "vocabulary") and not best.candidate.wordy:
        # Its cut-off was fitted to the losses, so it tends to take in an ordinary one that a word leaves out.
        for each in needed:
            if each.candidate.kind == "words" and _nearly_covers(each, best):
                alike.append(each)
    return min(alike, key=_plainness)
