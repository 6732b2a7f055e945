"""Word what `bisect` found."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from evalstore.history.patch import masker_of_patches
from evalstore.masking import Masker
from evalstore.model.text import count, listed, safe
from evalstore.report.builders.advice import evaluate
from evalstore.report.renderers.bisect import GroupReport, ShownEdit
from evalstore.report.words import case_name
from evalstore.run.bisect.belief import Tally
from evalstore.run.bisect.bisecting import Bisection, CasesAlike
from evalstore.run.bisect.edits import Edit
from evalstore.run.bisect.targets import BrokenCase

_WHOLE_FILE = {"added": "the new file", "removed": "the removal of", "replaced": "the change to"}
_NO_LINE = {
    "always": "{cases} {fail} with the baseline's watched files too.",
    "unsteady": "{cases} {are} borderline: on your files as they are, they pass too.",
    "tangled": "no one or two changes explain {cases}.",
    "stuck": "the mixtures that would explain {cases} do not run.",
    "cap": "the calls ran out before {cases} could be explained.",
    "unread": "the command does not read the changed files in the temporary worktree.",
    "unrunnable": "the command does not work in a temporary worktree, even on your files as they are.",
}
_WHAT_NEXT = {
    "always": "So the cause is outside the watched files, such as the provider's model. `{drift}` puts that on record.",
    "unsteady": "`{rerun}` gives them more trials, which can clear them.",
    "stuck": "Undo a part by hand, and try it with `run --case`.",
    "cap": "Run this again to go on from here, with --max-calls if you like.",
    "unread": "If it calls a server, or finds them by an absolute path, make it read them from its own folder. "
    "If these cases do not use them, the cause is elsewhere.",
    "unrunnable": "Its last messages are above. That worktree has copies of your files, but no submodule, and links to "
    "virtual environments, node_modules and .env files.",
}


def _and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _spans(edits: Sequence[Edit]) -> Iterator[tuple[int, int]]:
    """Yield the first and the last line of each stretch of neighbouring edits."""
    first = edits[0].line
    for edit, following in zip(edits, [*edits[1:], None], strict=True):
        if following is None or not edit.is_followed_by(following) or len(edits) == 2:
            yield first, max(first, edit.line + len(edit.added) - 1)
            first = following.line if following else 0


def places(edits: Sequence[Edit]) -> str:
    """Such as "lines 3 and 12 of prompts/system.txt"."""
    words = []
    for (path, kind, adds), alike in groupby(sorted(edits), lambda edit: (edit.file, edit.kind, bool(edit.added))):
        own, name = list(alike), safe(path)
        if kind == "renamed":
            words.append(f"the renaming of {safe(own[0].old_file)} to {name}")
        elif kind not in ("lines", "moved"):
            words.append(f"{_WHOLE_FILE[kind]} {name}")
        else:
            spans = list(dict.fromkeys(_spans(own)))
            numbers = _and([str(first) if first == last else f"{first} to {last}" for first, last in spans])
            place = f"{'line' if numbers.isdigit() else 'lines'} {numbers} of {name}"
            words.append(f"the move to {place}" if kind == "moved" else place if adds else f"the removal at {place}")
    return _and(words) if len(words) <= 4 else f"{count(len(edits), 'change')}"


def _passed(tally: Tally) -> str:
    return f"{tally.passes:,.0f} of {count(int(tally.trials), 'trial')} passed"


class BisectReport:
    def __init__(self, bisection: Bisection) -> None:
        self._bisection, self._suite = bisection, bisection.assessment.suite
        self._changes = len(bisection.mixtures.edits) if bisection.mixtures else 0
        self._tried = sum(len(group.targets) for group in bisection.groups)

    @cached_property
    def _masker(self) -> Masker:
        return masker_of_patches(self._suite)

    def _shown(self, edit: Edit) -> ShownEdit:
        def lines(content: Sequence[bytes]) -> list[str]:
            whole = b"\n".join(content)
            if not content or b"\0" in whole or edit.kind == "replaced":
                return []
            text = self._masker.text(whole.decode(errors="replace"))
            text = text if edit.is_of_lines else text.removesuffix("\n")
            return [line.removesuffix("\r") for line in text.split("\n")]

        return ShownEdit(edit.file, edit.line, edit.kind, lines(edit.removed), lines(edit.added))

    def _name(self, target: BrokenCase) -> str:
        comparison = self._bisection.assessment.comparison
        assert comparison is not None
        return safe(case_name(comparison.table[target.row], comparison.new.table.variants))

    def _headline(self, group: CasesAlike) -> str:
        size = len(group.targets)
        if not group.edits:
            verbs = {"fail": "fails", "are": "is"} if size == 1 else {"fail": "fail", "are": "are"}
            sentence = _NO_LINE[group.outcome].format(cases=count(size, "case"), **verbs)
            return f"No line is named: {sentence.replace('they pass', 'it passes') if size == 1 else sentence}"
        others = self._changes - len(group.edits)
        keeps = f", and keeps your other {count(others, 'change').removeprefix('1 ')}" if others else ""
        return f"Undoing {places(group.edits)} fixes {size:,} of {count(self._tried, 'case')}{keeps}."

    def _evidence(self, group: CasesAlike) -> Iterator[str]:
        if group.outcome == "together":
            yield "The two break them only together, so undoing either should do."
        elif group.outcome == "each":
            yield "Each of the two breaks them by itself, so both must go."
        elif len(group.edits) > 1:
            yield "These changes could not be tried apart."
        if group.edits:
            them = "it" if len(group.edits) == 1 else "them"
            yield f"Without {them}, {_passed(group.without)}."
            yield f"With {them}, {_passed(group.within)}, counting the stored ones."
        elif group.outcome == "unsteady":
            yield f"On your files, {_passed(group.within)}, counting the stored ones."
        elif group.without.trials and group.outcome != "unread":
            files = list(dict.fromkeys(safe(edit.file) for edit in group.undone))
            which = f"{len(group.undone):,} of your {self._changes:,} changes (in {listed(files, len(files), 3)})"
            if len(group.undone) == self._changes:
                which = "every change"
            elif group.outcome == "stuck":
                which = places(group.undone)
            yield f"With {which} undone, {_passed(group.without)}."

    def _circumstances(self, group: CasesAlike) -> Iterator[str]:
        bisection, comparison = self._bisection, self._bisection.assessment.comparison
        assert comparison is not None and bisection.mixtures is not None
        numbers = list(dict.fromkeys(safe(target.metric.name) for target in group.targets if target.metric))
        if numbers:
            yield f"For {_and(numbers)}, a trial passes if it is nearer to the old value than to the new."
        if group.outcome == "always":
            edited = [self._name(target) for target in group.targets if comparison.states[target.row].edited]
            doubts = {
                "These cases were edited themselves": edited,
                "These changed files were left as they are": list(map(safe, bisection.mixtures.held)),
                "These files changed too, and are not watched": list(map(safe, bisection.unwatched)),
                "The command did not open these changed files in the worktree": list(map(safe, bisection.unread)),
            }
            yield from (f"{doubt}: {listed(names, len(names), 5)}." for doubt, names in doubts.items() if names)
            if any(doubts.values()):
                yield "The cause may be there, or outside the repository, such as the provider's model."
                return
        if group.outcome in _WHAT_NEXT:
            drift, rerun = evaluate(self._suite, "--drift"), evaluate(self._suite, "--rerun")
            yield _WHAT_NEXT[group.outcome].format(drift=drift, rerun=rerun)

    def groups(self) -> Iterator[GroupReport]:
        for group in self._bisection.groups:
            names = listed(map(self._name, group.targets), len(group.targets), 10)
            sentences = [f"Cases: {names}", *self._evidence(group), *self._circumstances(group)]
            yield GroupReport(self._headline(group), list(map(self._shown, group.edits)), sentences)

    def closing(self) -> Iterator[str]:
        bisection = self._bisection
        if not bisection.groups:
            old, comparison = bisection.assessment.old, bisection.assessment.comparison
            added = comparison.states.where(lambda state: state.new and state.broke) if comparison else []
            if comparison and added:
                names = listed((safe(comparison.table.ids[row]) for row in added), len(added), 3)
                yield f"The baseline lacks the cases that broke: {names}. Name a commit where they passed: --base REV"
                return
            grader = bisection.assessment.decision.grader
            if grader and grader.on_new_outputs and grader.on_new_outputs.rows:
                yield "Cases fail only by the last accepted grader. To find their cause, restore that grader first."
                return
            yield f"No case is broken, compared with {safe(old.name)}." if old else "There is no baseline yet."
            yield "To compare with an earlier commit: --base REV"
            return
        if bisection.left_out:
            yield f"{count(bisection.left_out, 'more broken case was', 'more broken cases were')} not tried."
        earlier = f", after {bisection.earlier_calls:,} earlier" if bisection.earlier_calls else ""
        yield f"Spent {count(bisection.calls, 'call')} in {count(bisection.starts, 'start')}{earlier}."

    def _group_data(self, group: CasesAlike) -> dict[str, object]:
        comparison = self._bisection.assessment.comparison
        assert comparison is not None
        return {
            "kind": group.outcome,
            "message": self._headline(group),
            "cases": list(dict.fromkeys(comparison.table.ids[target.row] for target in group.targets)),
            "edits": [self._shown(edit)._asdict() for edit in group.edits],
            "without": {"passes": int(group.without.passes), "trials": int(group.without.trials)},
            "with": {"passes": int(group.within.passes), "trials": int(group.within.trials)},
        }

    def data(self) -> dict[str, object]:
        bisection = self._bisection
        return {
            "name": self._suite.name,
            "calls": bisection.calls,
            "starts": bisection.starts,
            "earlier_calls": bisection.earlier_calls,
            "changes": self._changes,
            "causes": [self._group_data(group) for group in bisection.groups if group.edits],
            "unexplained": [self._group_data(group) for group in bisection.groups if not group.edits],
            "not_tried": bisection.left_out,
        }
