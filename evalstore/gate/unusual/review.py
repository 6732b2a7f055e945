"""What stands out in an edit, and what looks ordinary, in plain sentences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalstore.gate.unusual.candidates import Kind
from evalstore.gate.unusual.chances import is_still
from evalstore.gate.unusual.edit import EditWithHistory
from evalstore.gate.unusual.rowsets import RowSet, rows_in
from evalstore.gate.unusual.search import Search, Standout
from evalstore.gate.unusual.slide import find_slide
from evalstore.model.cases import CaseTable
from evalstore.model.text import count

_WHOLE_SUITE = 0.9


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


def _about(expected: float) -> str:
    if expected < 0.05:
        return "almost none"
    return f"{expected:.1f}" if expected < 9.95 else f"{expected:,.0f}"


class EditReview:
    """Approvals take rows off the lists and change nothing else, so no approval makes a loss ordinary or unusual.

    `ordinary` never has a critical case.
    """

    def __init__(
        self,
        edit: EditWithHistory,
        table: CaseTable,
        inputs: Callable[[], Sequence[bytes]],
        *,
        approved: RowSet = 0,
        critical: RowSet = 0,
    ) -> None:
        self._edit, self._approved = edit, approved
        self._search = Search(edit, table, inputs)
        self._chances = self._chances_of_falling()
        groups, unexplained = self._find_groups()
        self.groups = [group for group in groups if group.rows]
        """Most striking first. No row is in two of them."""
        ordinary = unexplained & ~approved & ~critical
        self.ordinary = self._ordered(ordinary)
        self.ordinary_sentence = self._ordinary_sentence(ordinary, others=bool(edit.lost & ~approved & ~ordinary))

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

    def _find_groups(self) -> tuple[list[UnusualGroup], RowSet]:
        """Return the unusual groups, and the new failures that are in none of them."""
        lost = self._edit.lost
        groups = []
        rest = lost
        for standout in self._search.run():
            groups.append(self._group(standout, self._sentence(standout, others=rest != lost)))
            rest &= ~standout.lost
        if not rest:
            return groups, 0
        whole_suite = self._whole_suite_group(rest)
        if whole_suite:
            return [*groups, whole_suite], 0
        for standout in self._search.wiped_out():
            groups.append(self._group(standout, self._wiped_out_sentence(standout, others=rest != lost)))
            rest &= ~standout.lost
        return groups, rest

    def _whole_suite_group(self, rest: RowSet) -> UnusualGroup | None:
        """Group all the remaining failures if edits do not move this suite at random, or if it is sliding."""
        kind: Kind
        if is_still(self._edit):
            kind, sentence = "suite", self._still_sentence(rest)
        else:
            kind, sentence = "slide", self._slide_sentence()
        if not sentence:
            return None
        return self._group(self._search.whole_suite(), sentence)._replace(kind=kind)

    def chance(self, row: int) -> float:
        """Return the chance that an ordinary edit breaks a case that fell; 1 for any other case."""
        return self._chances.get(row, 1.0)

    def recent(self, row: int) -> str:
        """Return a mark for each version up to the baseline, oldest first: `PASS`, `FAIL` or `NO_VERDICT`."""
        return "".join(version.mark(row) for version in (*self._edit.older, self._edit.before))

    def _ordered(self, cases: RowSet) -> list[int]:
        return sorted(rows_in(cases), key=self.chance)

    def _group(self, standout: Standout, sentence: str) -> UnusualGroup:
        return UnusualGroup(
            kind=standout.candidate.kind,
            value=standout.candidate.value,
            rows=self._ordered(standout.lost & ~self._approved),
            lost=standout.weight.lost,
            size=standout.weight.size,
            expected=standout.weight.expected,
            sentence=sentence,
        )

    def _sentence(self, standout: Standout, *, others: bool) -> str:
        candidate, weight = standout.candidate, standout.weight
        cases = "cases" if candidate.members.bit_count() == weight.size else "passing cases"
        usual = f"an edit like this breaks {_about(weight.expected)} of them"
        if candidate.kind != "suite":
            return f"{weight.lost:,} of the {weight.size:,} {cases} {candidate.phrase} broke; {usual}"
        if others:
            cases = f"other {cases}"
        elif weight.share >= _WHOLE_SUITE and weight.lost > self._search.weigher.rose.bit_count():
            return f"the whole suite broke ({weight.lost:,} of the {weight.size:,} {cases}); {usual}"
        broke = f"{weight.lost:,} of the {weight.size:,} {cases} broke"
        steady = (standout.lost & self._search.steady).bit_count()
        if self._edit.older and steady:
            broke += f", {steady:,} of them with a clean record"
        return f"{broke}, and {_newly_pass(self._search.weigher.rose)}; {usual}"

    def _wiped_out_sentence(self, standout: Standout, *, others: bool) -> str:
        candidate, weight = standout.candidate, standout.weight
        if candidate.kind == "type":
            broke = f"every passing case {candidate.phrase} broke ({weight.lost:,})"
        else:
            noun = "other passing case" if others else "passing case"
            broke = f"{weight.lost:,} of {count(weight.size, noun)} broke"
        return f"{broke}, and no case newly passes"

    def _still_sentence(self, lost: RowSet) -> str:
        noun = "case" if lost == self._edit.lost else "other case"
        broke = f"{count(lost.bit_count(), noun)} broke"
        if self._edit.same_prompt:
            return f"{broke}, though only cases were edited"
        if self._edit.older:
            return f"{broke}, and edits do not move this suite's cases at random"
        return f"{broke}, none newly passes, and no earlier edit shows that cases move at random"

    def _slide_sentence(self) -> str:
        slide = find_slide(self._edit.flips_by_edit)
        if slide is None:
            return ""
        return (
            f"the pass rate has slid {100 * slide.drop:.1f} points over the last {slide.edits} edits, this one included"
        )

    def _ordinary_sentence(self, ordinary: RowSet, *, others: bool) -> str:
        if not ordinary:
            return ""
        total = ordinary.bit_count()
        failed_before = 0
        for version in self._edit.older:
            failed_before |= version.failed
        flipped = (ordinary & failed_before).bit_count()
        start = "The other" if others else "The"
        rose = self._edit.flips.rose
        reasons = _newly_pass(rose) if rose else "earlier edits moved cases too"
        if total == 1:
            if flipped:
                reasons += ", and it has flipped before"
            return f"{start} new failure looks ordinary: {reasons}."
        if flipped:
            have = "has" if flipped == 1 else "have"
            reasons += f", and {flipped:,} of the {total:,} {have} flipped before"
        return f"{start} {total:,} new failures look ordinary: {reasons}."


def _newly_pass(rose: RowSet) -> str:
    if not rose:
        return "no case newly passes"
    return count(rose.bit_count(), "case newly passes", "cases newly pass")
