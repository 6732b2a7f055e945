"""From the names that `compare` is given to a baseline and its candidates: versions, result files or variants."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from evalstore.baseline.approvals import approvals_between
from evalstore.baseline.assessment import Assessment, assess
from evalstore.baseline.names import Names, UnknownName
from evalstore.baseline.project import Project, one_suite
from evalstore.baseline.side import Side, Sides, is_file
from evalstore.config import Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.git import WORK
from evalstore.model.selection import Variant
from evalstore.model.text import listed
from evalstore.record.options import read_options
from evalstore.record.resultfiles import file_side, nearby_suite


def _variants(side: Side) -> list[Side]:
    """Return a matrix's variants as sides of their own; nothing for other results."""
    if side.results is None or len(side.results.table.variants) < 2:
        return []
    return [Side(name, side.version, Variant(side.results, name)) for name in side.results.table.variants]


class _Finder:
    def __init__(self, names: Sequence[str], suite: str | None, reading: Mapping[str, Any]) -> None:
        self._suite_name, self._reading = suite, reading
        self._has_files = any(map(is_file, names))
        self.notes: list[str] = []
        self._first: Side | None = None
        """The first side, like which the result files are read."""

    @cached_property
    def _names(self) -> Names:
        return Names(Project())

    @cached_property
    def suite(self) -> Suite:
        if self._has_files:
            return nearby_suite(self._suite_name)
        suites = self._names.suites([WORK], self._suite_name)
        return suites[one_suite([suite.name for suite in suites])]

    def side(self, name: str) -> Side:
        if is_file(name):
            side, notes = file_side(name, self.suite, read_options(self.suite, **self._reading), self._first)
            self._first = self._first or side
            self.notes += notes
            return side
        try:
            names = self._names
        except EvalstoreError:
            if not self._has_files:
                raise
            raise UnknownName(f"There is no file {name}.", suggestion(name, map(str, Path().iterdir()))) from None
        side = names.side(name, self.suite)
        if not side.evaluated:
            raise EvalstoreError(
                f"{name} (version {side.version[:8]}) has no results of its own.", "Evaluate it first."
            )
        self._first = self._first or side
        return side

    def sides(self, names: Sequence[str]) -> tuple[list[Side], list[Side]]:
        """Return a side for each name, and the variants among which those that are nothing else were found."""
        found: dict[str, Side] = {}
        unknown: dict[str, UnknownName] = {}
        for name in names:
            try:
                found[name] = self.side(name)
            except UnknownName as error:
                unknown[name] = error
        if not unknown:
            return [found[name] for name in names], []
        variants = []
        for side in found.values():
            variants += _variants(side)
        if not variants and not self._has_files:
            variants = _variants(self._names.side(WORK, self.suite))
        known = {variant.name: variant for variant in reversed(variants)}
        for name, failure in unknown.items():
            if name in known:
                found[name] = known[name]
            elif known:
                remedy = f"{suggestion(name, known)}The variants are {listed(sorted(known), len(known), 12)}."
                raise EvalstoreError(f"{name!r} is not a version, a result file or a variant.", remedy)
            else:
                raise failure
        return [found[name] for name in names], variants

    def assessed(self, base: Side, candidate: Side) -> Assessment:
        # Nothing is rerun for a ranking, so suspects are checked on the trials at hand.
        sides = Sides(suite=self.suite._replace(command=""), old=base, new=candidate)
        if base.tree and candidate.tree:
            approvals = approvals_between(self._names.project, self.suite, base.tree, candidate.tree)
            sides = sides._replace(approvals=approvals)
        return assess(sides)


def _expanded(base: Side, sides: Sequence[Side]) -> list[Side]:
    """Against a baseline of one variant, each variant of a matrix is a candidate."""
    candidates = []
    for side in sides:
        variants = [] if _variants(base) else _variants(side)
        if len(sides) > 1:
            variants = [variant._replace(name=f"{variant.name} in {side.name}") for variant in variants]
        candidates += variants or [side]
    return candidates


def _is_same_variant(first: Side, second: Side) -> bool:
    old, new = first.results, second.results
    if isinstance(old, Variant) and isinstance(new, Variant):
        return (old.name, old.runs) == (new.name, new.runs)
    return False


def assess_candidates(
    base_name: str, names: Sequence[str], suite_name: str | None, reading: Mapping[str, Any]
) -> tuple[list[Assessment], list[str]]:
    """Apply the gate to each candidate against the baseline. Also return the notes on reading them."""
    wanted = list(dict.fromkeys([base_name, *names]))
    finder = _Finder(wanted, suite_name, reading)
    (base, *sides), variants = finder.sides(wanted)
    if not sides:
        # One name alone ranks a matrix: against the variant that it names, or else against the first.
        sides = variants or _variants(base)
        if sides and not isinstance(base.results, Variant):
            base = sides[0]
    candidates = [side for side in _expanded(base, sides) if not _is_same_variant(base, side)]
    if not candidates:
        raise EvalstoreError(
            f"There is nothing to compare with {base_name}.",
            "Name the candidates after it, such as: evalstore compare main short-prompt few-shot",
        )
    return [finder.assessed(base, side) for side in candidates], list(dict.fromkeys(finder.notes))
