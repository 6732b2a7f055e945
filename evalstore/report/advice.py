"""The exact commands that resolve a block. Each rule names its remedies, and this module words them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from shlex import quote
from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import REMOTE_TIP
from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.gate.finding import Finding
from evalstore.gate.reruns import Reruns
from evalstore.git.trees import WORK
from evalstore.model.approval import PLACEHOLDERS
from evalstore.model.text import listed, safe, typeable

_MOST_IDS = 20
REASON, NO_EVAL_REASON = (f'--reason "{placeholder}"' for placeholder in PLACEHOLDERS)


class Step(NamedTuple):
    """One way to resolve a block: what it does, and what to type. Both are safe to print."""

    purpose: str
    command: str
    needs_edit: bool = False
    """Typed now, the command would not lift the block."""


def command(suite: Suite, *words: str) -> str:
    named = f"--suite {suite.name}" if suite.name != DEFAULT else ""
    return " ".join(filter(None, ["evalstore", words[0], named, *words[1:]]))


def evaluate(suite: Suite, options: str = "") -> str:
    """Return the command that gives the working version results."""
    return command(suite, "run", options) if suite.command else command(suite, "record", "RESULTS_FILE")


def add_repeats(suite: Suite) -> str:
    """Return the command that gives the working version more trials."""
    if suite.command:
        return command(suite, "run", "--repeat", "5")
    return command(suite, "record", "--add", "RESULTS_FILE")


def _against(assessment: Assessment) -> str:
    """Return the option that names the baseline, unless the working directory meets that one by default."""
    tree, own = assessment.old.tree if assessment.old else None, assessment.new.tree
    if assessment.baseline_reason == REMOTE_TIP and own and own.name == WORK and not assessment.retired:
        return ""
    return f"--against {tree.commit[:12]}" if tree and tree.commit else ""


def _approve(assessment: Assessment, *what: str, reason: str = REASON, needs_baseline: bool = False) -> str:
    """`needs_baseline` is for approvals whose cases depend on what they are compared with."""
    against = _against(assessment) if needs_baseline or assessment.retired else ""
    # Ids that look like options go last, behind "--".
    words = [*(each for each in what if not each.startswith("-- ")), against, reason]
    words += [each for each in what if each.startswith("-- ")]
    if assessment.retired:  # Only the baseline still knows the suite, so even the default one is named.
        return " ".join(filter(None, ["evalstore approve --suite", assessment.suite.name, *words]))
    return command(assessment.suite, "approve", *words)


def approve_command(assessment: Assessment, rows: Sequence[int], options: Sequence[str] = ()) -> str:
    """Return the one command that approves these cases, and whatever the further options name."""
    comparison = assessment.comparison
    if comparison is None or not rows:
        return _approve(assessment, *options, needs_baseline=True)
    ids = list(dict.fromkeys(comparison.table.ids[row] for row in rows))
    if len(ids) <= _MOST_IDS and all(map(typeable, ids)):
        names = " ".join(map(quote, ids))
        if any(case.startswith("-") for case in ids):
            names = f"-- {names}"
        # A case that is gone is known only to this baseline.
        gone = not all(comparison.states[row].after.ran for row in rows)
        return _approve(assessment, names, *options, needs_baseline=gone or bool(options))
    critical = sorted({comparison.table[row].type for row in rows if comparison.states[row].critical})
    if len(critical) > _MOST_IDS or not all(map(typeable, critical)):
        critical = ["*"]
    words = [f"--type={quote(name)}" for name in critical]
    if not all(comparison.states[row].critical for row in rows):
        words.append("--all")
    return _approve(assessment, *words, *options, needs_baseline=True)


def _getting_results(assessment: Assessment, remedies: set[str]) -> Iterator[Step]:
    suite = assessment.suite
    if remedies & {"evaluate", "evaluate-again", "evaluate-fully"} and not assessment.retired:
        purpose = (
            "Evaluate this version on the whole suite" if "evaluate-fully" in remedies else "Evaluate this version"
        )
        yield Step(purpose, evaluate(suite, "--again" if "evaluate-again" in remedies else ""))
    if "approve-unevaluated" in remedies and assessment.can_inherit:
        purpose = "Or, if the edit cannot change a result, let it stand on earlier results"
        yield Step(purpose, _approve(assessment, "--unevaluated", reason=NO_EVAL_REASON))


def _fixing(assessment: Assessment, rows: Sequence[int]) -> Iterator[Step]:
    suite, comparison = assessment.suite, assessment.comparison
    if comparison is None:
        yield Step("Fix the cause and evaluate again", evaluate(suite), needs_edit=True)
        return
    reruns = Reruns(assessment.decision, insist=True)
    states = reruns.states.pick(rows)
    undecided = suite.command and states.where(lambda state: state.status == "pending" or state.after.errored)
    can_clear = undecided and reruns.still_open()
    if can_clear:
        suspects = states.where(lambda state: state.status == "pending")
        purpose = "Rerun the suspects, to tell a break from noise" if suspects else "If an outage is over, try again"
        yield Step(purpose, evaluate(suite, _against(assessment)))
    again = " (with --again, if no watched file changes)" if suite.command else ""
    yield Step(f"Fix the cause and evaluate again{again}", evaluate(suite), needs_edit=True)
    if undecided and not can_clear:
        rerun = evaluate(suite, f"--rerun {_against(assessment)}".strip())
        yield Step("To see which of the unconfirmed cases are only noise", rerun, needs_edit=True)
    doubtful = [rows[at] for at in states.where(lambda state: state.status == "broken" or state.after.errored)]
    if doubtful and not suite.command:
        ids = list(dict.fromkeys(comparison.table.ids[row] for row in doubtful))
        names = listed(map(safe, ids), len(ids), _MOST_IDS)
        if len(ids) > _MOST_IDS:
            names += " (see --all)"
        purpose = f"Or, if it may be noise, run these three more times: {names}"
        yield Step(purpose, command(suite, "record", "--rerun", "RERUN_FILE"), needs_edit=True)


def _accepting(assessment: Assessment, blocks: Sequence[Finding], rows: Sequence[int]) -> Iterator[Step]:
    more = {row for finding in blocks if finding.rule != "regression" for row in finding.approvable_rows}
    ordinary = set(assessment.ordinary_rows).intersection(rows) - more
    others = [row for row in rows if row not in ordinary]
    keyed = dict.fromkeys(finding.key for finding in blocks if finding.key and not finding.approvable_rows)
    keys = [f"--finding {safe(quote(key))}" for key in keyed]
    if others or keys:
        purpose = "To accept that the suite's cases are gone" if assessment.retired else "Or accept the change"
        yield Step(purpose, approve_command(assessment, others, ["--ordinary", *keys] if ordinary else keys))
    elif ordinary:
        yield Step("Or, after a look, accept these ordinary failures", approve_command(assessment, (), ["--ordinary"]))


def steps(assessment: Assessment) -> Iterator[Step]:
    """Yield the alternatives, the usual one first. What each one stages must then be committed."""
    blocks = [finding for finding in assessment.findings if finding.level == "block"]
    remedies: set[str] = {remedy for finding in blocks for remedy in finding.source.remedies}
    rows = list(dict.fromkeys(row for finding in blocks for row in finding.approvable_rows))
    yield from _getting_results(assessment, remedies)
    if "fix" in remedies and assessment.new.evaluated and not assessment.retired:
        yield from _fixing(assessment, rows)
    yield from _accepting(assessment, blocks, rows)


def hint(assessment: Assessment) -> str:
    """Return a setting that would have spared this block, if there is one."""
    routine = any(finding.rule == "regression" and finding.level == "block" for finding in assessment.findings)
    if routine and assessment.ordinary_rows:
        return f'To let ordinary new failures through, set unreviewed = "unusual" in {CONFIG}.'
    return ""
