"""What stands out among new failures, and what looks routine, in plain sentences.

Until a suite has moved both ways, every new failure blocks under `"unusual"` too. It is called unusual if 3 are lost
net, if five edits in a row lost none, or if only cases were edited. If no case newly passes, the loss of a whole type
or of most of the suite is unusual, from 2 cases up. Critical losses are never routine. Cleared, flaky and drifted cases
are not losses. Approvals never change what is unusual.

When most of the suite breaks, and no part of it is spared, there is one finding. Inputs of twice the median length are
described by their length, unless a word tells the broken ones from the others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from evalstore.gate.unusual.candidates import FEWEST_LOSSES, Kind
from evalstore.gate.unusual.chances import is_still
from evalstore.gate.unusual.edit import EditWithHistory
from evalstore.gate.unusual.rowsets import RowSet, rows_in
from evalstore.gate.unusual.search import Search, Standout
from evalstore.gate.unusual.shared_text import SharedText
from evalstore.model.cases import CaseTable
from evalstore.model.text import clip, count
lazy from evalstore.gate.unusual.slide import find_slide

_CALM_EDITS = 5
"""After this many edits that broke nothing, a single new failure stands out."""


class UnusualGroup(NamedTuple):
    kind: Kind
    value: str
    """What the cases share, such as a type's name or a word. It is users' text, and not yet safe to print."""
    rows: list[int]
    """The new failures that are not approved, most surprising first."""
    lost: int
    """The new failures, approved or not."""
    size: int
    """The cases that passed before."""
    expected: float
    """How many of them an ordinary edit of this reach breaks."""
    sentence: str


def _share(lost: int, size: int, noun: str = "passing case") -> str:
    if lost == size > 1:
        return f"all {count(size, noun)}"
    return f"{lost:,} of {count(size, noun)}"


def _fixed(rose: RowSet) -> str:
    return count(rose.bit_count(), "newly passes", "newly pass") if rose else "none newly passes"


class EditReview:
    """Approvals take rows off the lists and change nothing else, so no approval makes a loss ordinary or unusual.

    `ordinary` never has a critical case. `inputs` and `shared` read text, and are called only if it is needed.
    """

    def __init__(
        self,
        edit: EditWithHistory,
        table: CaseTable,
        inputs: Callable[[], Sequence[bytes]],
        shared: Callable[[RowSet], Iterable[SharedText]],
        *,
        approved: RowSet = 0,
        critical: RowSet = 0,
    ) -> None:
        self._edit, self._shared, self._approved = edit, shared, approved
        self._search = Search(edit, table, inputs)
        self._chances = self._chances_of_falling()
        self._is_still = is_still(edit)
        self.needs_a_look = self._is_still
        """Whether nothing shows the ordinary failures to be chance, so that they block under "unusual" too."""
        self._rest = edit.lost
        self.groups = [group for group in self._find_groups() if group.rows]
        """Most striking first. No row is in two of them."""
        self.ordinary = self._ordered(self._rest & ~approved & ~critical)

    def _chances_of_falling(self) -> dict[int, float]:
        """Return, for each case that fell, the chance that an ordinary edit breaks it."""
        chances: dict[int, float] = {}
        all_fell = self._edit.flips.fell
        for stratum in self._search.strata:
            for cases, chance in stratum.passing:
                fell = cases & all_fell
                if fell:
                    chances.update(dict.fromkeys(rows_in(fell), chance))
        return chances

    def _find_groups(self) -> Iterator[UnusualGroup]:
        """Go from the groups that say most about a cause to those that say least. Each takes its cases from `_rest`."""
        search = self._search
        standouts = search.run()
        for standout in standouts:
            if standout.candidate.kind != "suite":
                yield self._take(standout, self._set_sentence(standout))
        for shared in self._shared(self._rest):
            yield self._take_shared(shared)
        if not self._rest:
            return
        suite = search.whole_suite()
        if any(standout.candidate.kind == "suite" for standout in standouts):
            yield self._take(suite, self._suite_sentence())
            return
        sentence = self._still_sentence() if self._is_still else self._slide_sentence()
        if sentence:
            yield self._take(suite, sentence)._replace(kind="suite" if self._is_still else "slide")
            return
        for standout in search.wiped_out():
            if standout.lost.bit_count() == 1:
                self.needs_a_look = True
            elif standout.candidate.kind == "suite":
                yield self._take(standout, self._suite_sentence())
            else:
                yield self._take(standout, f"{self._broke(standout)}, and {_fixed(self._edit.flips.rose)}")

    def chance(self, row: int) -> float:
        """Return the chance that an ordinary edit breaks a case that fell; 1 for any other case."""
        return self._chances.get(row, 1.0)

    def recent(self, row: int) -> str:
        """Return a mark for each version up to the baseline, oldest first: `PASS`, `FAIL` or `NO_VERDICT`."""
        return "".join(version.mark(row) for version in (*self._edit.older, self._edit.before))

    def _ordered(self, cases: RowSet) -> list[int]:
        return sorted(rows_in(cases), key=self.chance)

    def _take(self, standout: Standout, sentence: str) -> UnusualGroup:
        lost = standout.lost & self._rest
        self._rest &= ~lost
        return UnusualGroup(
            kind=standout.candidate.kind,
            value=standout.candidate.value,
            rows=self._ordered(lost & ~self._approved),
            lost=lost.bit_count(),
            size=standout.weight.size,
            expected=standout.weight.expected,
            sentence=sentence,
        )

    def _take_shared(self, shared: SharedText) -> UnusualGroup:
        lost = shared.cases.bit_count()
        last_line = shared.text.strip().rpartition("\n")[2]  # Where a traceback says what happened.
        sentence = f"{lost:,} cases broke with the same new {shared.field}: '{clip(last_line, 70)}'"
        if not last_line:
            sentence = f"{lost:,} cases broke with an empty {shared.field}"
        group = self._take(self._search.whole_suite()._replace(lost=shared.cases), sentence)
        return group._replace(kind=shared.field, value=shared.text, size=lost, expected=0.0)

    def _broke(self, standout: Standout) -> str:
        candidate, size = standout.candidate, standout.weight.size
        noun = "case" if candidate.members.bit_count() == size else "passing case"
        return f"{_share(standout.lost.bit_count(), size, noun)} {candidate.phrase} broke"

    def _set_sentence(self, standout: Standout) -> str:
        """Set a group's losses beside those of all the other cases, which anyone can count."""
        edit = self._edit
        others = edit.could_break & ~standout.candidate.members
        lost = (others & edit.lost).bit_count()
        if not others:
            return self._broke(standout)
        rest = f"{lost:,}" if lost else "none"
        return f"{self._broke(standout)}, against {rest} of the {count(others.bit_count(), 'other passing case')}"

    def _suite_sentence(self) -> str:
        """The counts are of the whole suite, and so take in the cases of the other groups."""
        edit = self._edit
        broke = _share(edit.lost.bit_count(), edit.could_break.bit_count())
        sentence = f"{broke} broke, and {_fixed(edit.flips.rose)}"
        if self._rest != edit.lost:
            sentence = f"in the whole suite, {sentence}"
        steady = (edit.lost & ~self._failed_lately()).bit_count()
        if edit.older and steady:
            sentence += f"; {steady:,} of the {edit.lost.bit_count():,} had not failed in recent versions"
        return sentence

    def _failed_lately(self) -> RowSet:
        failed = self._edit.swings.moved
        for version in self._edit.older:
            failed |= version.failed
        return failed

    def _still_sentence(self) -> str:
        """Return nothing for a loss that is too small to stand out from so short or so mixed a history."""
        edit = self._edit
        noun = "case" if self._rest == edit.lost else "other case"
        broke = f"{count(self._rest.bit_count(), noun)} broke"
        earlier = edit.flips_by_edit[:-1]
        if edit.same_prompt:
            return f"{broke}, though only files of cases were edited"
        if len(earlier) >= _CALM_EDITS and not any(flips.fell for flips in earlier):
            return f"{broke}, after {len(earlier) + 1} versions in which none did"
        if edit.flips.net_loss >= FEWEST_LOSSES:
            return f"{broke}, and {_fixed(edit.flips.rose)}"
        return ""

    def _slide_sentence(self) -> str:
        slide = find_slide(self._edit.flips_by_edit)
        if slide is None:
            return ""
        points = f"{100 * slide.drop:.1f} points"
        return f"the pass rate has slid {points} over the last {slide.edits} versions, this one included"

    def _why_routine(self) -> str:
        edit = self._edit
        if edit.swings.moved:
            most = count(edit.swings.largest, "case has", "cases have")
            return f"up to {most} flipped between runs of unchanged files"
        if edit.flips.rose:
            gains = count(edit.flips.rose.bit_count(), "other case newly passes", "other cases newly pass")
            return f"no pattern shows, and {gains}"
        return "no pattern shows, and cases flipped in earlier versions too"

    def routine_sentence(self, cases: int) -> str:
        """Say what is known of some new failures that are in no group."""
        if cases < self._edit.lost.bit_count():
            subject = f"Of the new failures, {count(cases, 'is', 'are')} routine"
        else:
            subject = "This is a routine review"
        if self._is_still:
            return f"{subject}: no pattern shows, but this suite has not been seen to flip by chance."
        if self.needs_a_look:
            return f"{subject}, but a type has lost its last passing case."
        return f"{subject}: {self._why_routine()}."
