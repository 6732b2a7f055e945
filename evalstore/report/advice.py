"""The exact commands that resolve a block. Each rule names its remedies, and this module words them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from shlex import quote
from typing import NamedTuple

from evalstore.baseline.baseline import REMOTE_TIP
from evalstore.baseline.judgement import Judgement
from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.gate.finding import Finding
from evalstore.gate.reruns import still_open
from evalstore.gate.rules.versions import can_inherit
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


def _against(judgement: Judgement) -> str:
    """Return the option that names the baseline, unless the working directory meets that one by default."""
    tree, own = judgement.old.tree if judgement.old else None, judgement.new.tree
    if judgement.baseline_reason == REMOTE_TIP and own and own.name == WORK and not judgement.retired:
        return ""
    return f"--against {tree.commit[:12]}" if tree and tree.commit else ""


def _approve(judgement: Judgement, *what: str, reason: str = REASON, needs_baseline: bool = False) -> str:
    """`needs_baseline` is for approvals whose cases depend on what they are compared with."""
    against = _against(judgement) if needs_baseline or judgement.retired else ""
    # Ids that look like options go last, behind "--".
    words = [*(each for each in what if not each.startswith("-- ")), against, reason]
    words += [each for each in what if each.startswith("-- ")]
    if judgement.retired:  # Only the baseline still knows the suite, so even the default one is named.
        return " ".join(filter(None, ["evalstore approve --suite", judgement.suite.name, *words]))
    return command(judgement.suite, "approve", *words)


def approve_command(judgement: Judgement, rows: Sequence[int], options: Sequence[str] = ()) -> str:
    """Return the one command that approves these cases, and whatever the further options name."""
    comparison = judgement.comparison
    if comparison is None or not rows:
        return _approve(judgement, *options, needs_baseline=True)
    ids = list(dict.fromkeys(comparison.table.ids[row] for row in rows))
    if len(ids) <= _MOST_IDS and all(map(typeable, ids)):
        names = " ".join(map(quote, ids))
        if any(case.startswith("-") for case in ids):
            names = f"-- {names}"
        # A case that is gone is known only to this baseline.
        gone = not all(comparison.states[row].after.ran for row in rows)
        return _approve(judgement, names, *options, needs_baseline=gone or bool(options))
    critical = sorted({comparison.table[row].type for row in rows if comparison.states[row].critical})
    if len(critical) > _MOST_IDS or not all(map(typeable, critical)):
        critical = ["*"]
    words = [f"--type={quote(name)}" for name in critical]
    if not all(comparison.states[row].critical for row in rows):
        words.append("--all")
    return _approve(judgement, *words, *options, needs_baseline=True)


def _getting_results(judgement: Judgement, remedies: set[str]) -> Iterator[Step]:
    suite = judgement.suite
    if remedies & {"evaluate", "evaluate-again", "evaluate-fully"} and not judgement.retired:
        purpose = (
            "Evaluate this version on the whole suite" if "evaluate-fully" in remedies else "Evaluate this version"
        )
        yield Step(purpose, evaluate(suite, "--again" if "evaluate-again" in remedies else ""))
    if "approve-unevaluated" in remedies and can_inherit(judgement.old, judgement.new):
        purpose = "Or, if the edit cannot change a result, let it stand on earlier results"
        if judgement.retired:
            purpose = "The suite is removed while its files change; accept that"
        yield Step(purpose, _approve(judgement, "--unevaluated", reason=NO_EVAL_REASON))


def _fixing(judgement: Judgement, rows: Sequence[int]) -> Iterator[Step]:
    suite, comparison = judgement.suite, judgement.comparison
    if comparison is None:
        yield Step("Fix the cause and evaluate again", evaluate(suite), needs_edit=True)
        return
    states = comparison.states.pick(rows)
    undecided = suite.command and states.where(lambda state: state.status == "pending" or state.after.errored)
    can_clear = undecided and still_open(comparison, judgement.findings, insist=True)
    if can_clear:
        suspects = states.where(lambda state: state.status == "pending")
        purpose = "Rerun the suspects, to tell a break from noise" if suspects else "If an outage is over, try again"
        yield Step(purpose, evaluate(suite, _against(judgement)))
    again = " (with --again, if no watched file changes)" if suite.command else ""
    yield Step(f"Fix the cause and evaluate again{again}", evaluate(suite), needs_edit=True)
    if undecided and not can_clear:
        rerun = evaluate(suite, f"--rerun {_against(judgement)}".strip())
        yield Step("To see which of the unconfirmed cases are only noise", rerun, needs_edit=True)
    doubtful = [rows[at] for at in states.where(lambda state: state.status == "broken" or state.after.errored)]
    if doubtful and not suite.command:
        ids = list(dict.fromkeys(comparison.table.ids[row] for row in doubtful))
        names = listed(map(safe, ids), len(ids), _MOST_IDS)
        if len(ids) > _MOST_IDS:
            names += " (see --all)"
        purpose = f"Or, if it may be noise, run these three more times: {names}"
        yield Step(purpose, command(suite, "record", "--rerun", "RERUN_FILE"), needs_edit=True)


def _accepting(judgement: Judgement, blocks: Sequence[Finding], rows: Sequence[int]) -> Iterator[Step]:
    more = {row for finding in blocks if finding.rule != "regression" for row in finding.approvable_rows}
    ordinary = set(judgement.ordinary_rows).intersection(rows) - more
    others = [row for row in rows if row not in ordinary]
    keys = [f"--finding {safe(quote(finding.key))}" for finding in blocks if finding.key]
    if others or keys:
        yield Step(
            "Or accept the change", approve_command(judgement, others, ["--ordinary", *keys] if ordinary else keys)
        )
    elif ordinary:
        yield Step("Or, after a look, accept these ordinary failures", approve_command(judgement, (), ["--ordinary"]))


def steps(judgement: Judgement) -> Iterator[Step]:
    """Yield the alternatives, the usual one first. What each one stages must then be committed."""
    blocks = [finding for finding in judgement.findings if finding.level == "block"]
    remedies: set[str] = {remedy for finding in blocks for remedy in finding.source.remedies}
    rows = list(dict.fromkeys(row for finding in blocks for row in finding.approvable_rows))
    yield from _getting_results(judgement, remedies)
    if "fix" in remedies and judgement.new.evaluated and not judgement.retired:
        yield from _fixing(judgement, rows)
    yield from _accepting(judgement, blocks, rows)


def hint(judgement: Judgement) -> str:
    """Return a setting that would have spared this block, if there is one."""
    routine = any(finding.rule == "regression" and finding.level == "block" for finding in judgement.findings)
    if routine and judgement.ordinary_rows:
        return f'To let ordinary new failures through, set unreviewed = "unusual" in {CONFIG}.'
    return ""
