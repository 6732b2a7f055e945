"""The exact commands that resolve a block. Each rule names its remedies, and this module words them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
lazy from shlex import quote

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.side import REMOTE_TIP, Side
from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding
from evalstore.gate.noise import UNEXPLAINED
from evalstore.gate.table import ONLY_CHOSEN
from evalstore.git import WORK
from evalstore.model.approval import PLACEHOLDERS
from evalstore.model.globs import path_matcher
from evalstore.model.graded import answer_of
from evalstore.model.recorded import Recorded
from evalstore.model.text import listed, safe, typeable
from evalstore.report.document import Advice
lazy from evalstore.gate.reruns import Reruns

_MOST_IDS, _LONGEST_IDS = 20, 300
_ONCE_IT_IS_GONE = "When the cause is gone, evaluate again"
REASON, NO_EVAL_REASON, GRADE_REASON = (f'--reason "{placeholder}"' for placeholder in PLACEHOLDERS)


def _line(*words: str) -> str:
    return " ".join(word for word in words if word)


def command(suite: Suite, name: str, *options: str) -> str:
    if suite.name == DEFAULT:
        return _line("evalstore", name, *options)
    return _line("evalstore", name, "--suite", suite.name, *options)


def evaluate(suite: Suite, *run_options: str) -> str:
    """Return the command that gives the working version results."""
    if suite.command:
        return command(suite, "run", *run_options)
    return command(suite, "record", "RESULTS_FILE")


def add_repeats(suite: Suite) -> str:
    """Return the command that gives the working version more trials."""
    if suite.command:
        return command(suite, "run", "--repeat", "5")
    return command(suite, "record", "--add", "RESULTS_FILE")


def _against(assessment: Assessment) -> str:
    """Return the option that names the baseline, unless the working directory meets that one by default."""
    old, own = assessment.old, assessment.new.tree
    if assessment.baseline_reason == REMOTE_TIP and own and own.name == WORK and not assessment.retired:
        return ""
    if old and old.tree and old.tree.commit:
        return f"--against {old.tree.commit[:12]}"
    return ""


def _revision(side: Side) -> str:
    """Return a name of a side that `diff` takes, and that holds after the next commit."""
    return side.tree.commit[:12] if side.tree and side.tree.commit else side.version[:12]


def diff_command(assessment: Assessment, *options: str, named: bool = False) -> str:
    """Return the command that shows the whole comparison; nothing if there was none."""
    old, new = assessment.old, assessment.new
    if old is None or assessment.comparison is None:
        return ""
    candidate = ""
    if new.tree and new.tree.name != WORK:
        candidate = new.tree.commit[:12] or "HEAD"  # The staged files are about to be that.
    suite = f"--suite {assessment.suite.name}" if named or assessment.suite.name != DEFAULT else ""
    return _line("evalstore diff", suite, _revision(old), candidate, *options)


def approve_words(ids: Sequence[str], options: Sequence[str]) -> list[str]:
    """Put ids before the options; but if one looks like an option, they go last, behind "--"."""
    names = [quote(case) for case in ids]
    if any(case.startswith("-") for case in ids):
        return [*options, "--", *names]
    return [*names, *options]


def _approve(
    assessment: Assessment, ids: Sequence[str], options: Sequence[str], *, needs_baseline: bool, reason: str = REASON
) -> str:
    """`needs_baseline` is for approvals whose cases depend on what they are compared with."""
    if needs_baseline or assessment.retired:
        options = [*options, _against(assessment)]
    words = approve_words(ids, [*options, reason])
    if assessment.retired:  # Only the baseline still knows the suite, so even the default one is named.
        return _line("evalstore approve --suite", assessment.suite.name, *words)
    return command(assessment.suite, "approve", *words)


def _ids(comparison: Comparison, rows: Iterable[int]) -> list[str]:
    return list(dict.fromkeys(comparison.table.ids[row] for row in rows))


def _can_be_typed(names: Sequence[str]) -> bool:
    return len(names) <= _MOST_IDS and sum(map(len, names)) <= _LONGEST_IDS and all(map(typeable, names))


def _options_for(comparison: Comparison, rows: Sequence[int]) -> list[str]:
    """Return the options that select cases whose ids are too many, or cannot be typed."""
    critical = [row for row in rows if comparison.states[row].critical]
    types = sorted({comparison.table[row].type for row in critical})
    if not _can_be_typed(types):
        types = ["*"]
    options = [f"--type={quote(name)}" for name in types]
    if len(critical) < len(rows):
        options.append("--all")
    return options


def approve_command(assessment: Assessment, rows: Sequence[int], options: Sequence[str] = ()) -> str:
    """Return the one command that approves these cases, and whatever the further options name."""
    comparison = assessment.comparison
    if comparison is None or not rows:
        reason = "" if list(options) == ["--ordinary"] else REASON
        return _approve(assessment, [], options, needs_baseline=True, reason=reason)
    ids = _ids(comparison, rows)
    if not _can_be_typed(ids):
        return _approve(assessment, [], [*_options_for(comparison, rows), *options], needs_baseline=True)
    # A case that is gone is known only to this baseline.
    gone = not all(comparison.states[row].after.ran for row in rows)
    return _approve(assessment, ids, options, needs_baseline=gone or bool(options))


def _catching_up(assessment: Assessment) -> Iterator[Advice]:
    """What a teammate has pushed looks like a change of one's own, the other way round."""
    old, own = assessment.old and assessment.old.tree, assessment.new.tree
    if assessment.baseline_reason != REMOTE_TIP or not (old and own and own.name == WORK):
        return
    tips = filter(None, map(own.git.commit, ("HEAD", "MERGE_HEAD")))
    if own.git.ask("rev-list", "-1", old.commit, "--not", *tips):
        purpose = f"{safe(old.name)} has commits that you lack, so some changes may not be yours. Commit, and then"
        yield Advice(purpose, "git pull", needs_edit=True)


def _getting_results(assessment: Assessment, remedies: set[str]) -> Iterator[Advice]:
    if remedies & {"evaluate", "evaluate-again", "evaluate-fully"} and not assessment.retired:
        purpose = "Evaluate this version"
        option = ""
        if "evaluate-again" in remedies:
            purpose += " again"
            option = "--again"
        if "evaluate-fully" in remedies:
            purpose += " on the whole suite"
        yield Advice(purpose, evaluate(assessment.suite, option))
    if "approve-unevaluated" in remedies and assessment.can_inherit:
        purpose = "Or, if the edit cannot change a result, let it through without an eval"
        approve = _approve(assessment, [], ["--unevaluated"], needs_baseline=False, reason=NO_EVAL_REASON)
        yield Advice(purpose, approve, accepts=True)


def _is_suspect(state: CaseState) -> bool:
    return state.status == "pending"


def _may_be_noise(state: CaseState) -> bool:
    return state.status == "broken" or state.after.errored


def _may_have_drifted(assessment: Assessment, rows: Sequence[int]) -> bool:
    """Whether `--drift` has something to find out, about failures that are worth its calls."""
    comparison = assessment.comparison
    if comparison is None or assessment.same_files:
        return False
    if isinstance(comparison.new, Recorded) and comparison.old.version in comparison.new.tried_against:
        return False
    graver = set(rows).difference(assessment.ordinary_rows)
    return any(comparison.states[row].status in UNEXPLAINED and not comparison.states[row].edited for row in graver)


def _lines_changed(old: Side, new: Side, path: str) -> int:
    assert old.tree is not None and new.tree is not None
    before, after = (Counter((tree.read(path) or b"").splitlines()) for tree in (old.tree, new.tree))
    return max((before - after).total(), (after - before).total()) if before and after else 1


def _has_several_edits(assessment: Assessment) -> bool:
    """Whether `bisect` would have a choice. A hook cannot wait for the edits to be split as it does."""
    old, new, suite = assessment.old, assessment.new, assessment.suite
    paths = [
        path for path in assessment.files if not any(path_matcher(each)(path) for each in (suite.cases, suite.graders))
    ]
    if old is None or old.tree is None or new.tree is None or paths == [CONFIG]:
        return False
    return len(paths) > 1 or any(_lines_changed(old, new, path) > 1 for path in paths)


def _bisecting(assessment: Assessment, comparison: Comparison, rows: Sequence[int]) -> Iterator[Advice]:
    """Leave routine failures out if there are graver ones. Each has a cause of its own, which costs calls to find."""
    states = comparison.states
    broken = [row for row in rows if states[row].was_sound and states[row].after.ran and not states[row].drifted]
    is_about_metric = any(
        each.level == "block" and each.metric and not each.source.by_case for each in assessment.findings
    )
    if not (broken or is_about_metric) or not _has_several_edits(assessment):
        return
    routine = set(assessment.ordinary_rows)
    graver = [row for row in broken if row not in routine]
    types = sorted({comparison.table[row].type for row in graver})
    options = (
        [f"--type={quote(name)}" for name in types]
        if routine and not is_about_metric and all(types) and _can_be_typed(types)
        else []
    )
    bisect = command(assessment.suite, "bisect", *options, _against(assessment))
    yield Advice("Find the line that did it", bisect, needs_edit=True)


def _fixing_with_command(assessment: Assessment, comparison: Comparison, rows: Sequence[int]) -> Iterator[Advice]:
    suite, against = assessment.suite, _against(assessment)
    reruns = Reruns(assessment.decision, insist=True)
    states = reruns.states.pick(rows)
    suspects = states.where(_is_suspect)
    undecided = suspects or states.where(lambda state: state.after.errored)
    can_clear = undecided and reruns.still_open()
    if can_clear:
        purpose = "Rerun the suspects, to tell a break from noise" if suspects else "If an outage is over, try again"
        yield Advice(purpose, evaluate(suite, against))
    yield from _bisecting(assessment, comparison, rows)
    has_only_drifted = bool(rows) and not states.where(lambda state: state.status != "drift")
    if assessment.same_files or has_only_drifted:
        yield Advice(_ONCE_IT_IS_GONE, evaluate(suite, "--again"), needs_edit=True)
    else:
        purpose = "Fix the cause and evaluate again (with --again, if no watched file changes)"
        yield Advice(purpose, evaluate(suite), needs_edit=True)
    if _may_have_drifted(assessment, rows):
        purpose = "To see if the provider changed, try the broken cases on the baseline's files"
        yield Advice(purpose, evaluate(suite, "--drift", against), needs_edit=True)
    if undecided and not can_clear:
        purpose = "To see which of the unconfirmed cases are only noise"
        yield Advice(purpose, evaluate(suite, "--rerun", against), needs_edit=True)


def _rerunning_by_hand(assessment: Assessment, comparison: Comparison, rows: Sequence[int]) -> Iterator[Advice]:
    states = Reruns(assessment.decision, insist=True).states.pick(rows)
    ids = _ids(comparison, (rows[at] for at in states.where(_may_be_noise)))
    if not ids:
        return
    names = listed(map(safe, ids), len(ids), _MOST_IDS)
    if len(ids) > _MOST_IDS:
        names += " (see --all)"
    purpose = f"Or, if it may be noise, record 3 more trials of each: {names}"
    yield Advice(purpose, command(assessment.suite, "record", "--rerun", "RERUN_FILE"), needs_edit=True)


def _fixing(assessment: Assessment, rows: Sequence[int]) -> Iterator[Advice]:
    suite, comparison = assessment.suite, assessment.comparison
    if comparison and suite.command:
        yield from _fixing_with_command(assessment, comparison, rows)
        return
    purpose = _ONCE_IT_IS_GONE if assessment.same_files else "Fix the cause and evaluate again"
    yield Advice(purpose, evaluate(suite), needs_edit=True)
    if comparison:
        yield from _rerunning_by_hand(assessment, comparison, rows)


def _fixing_grader(assessment: Assessment, remedies: set[str]) -> Iterator[Advice]:
    suite, review = assessment.suite, assessment.decision.grader
    if "regrade" in remedies and suite.command and review and review.can_be_checked:
        yield Advice(
            "Unless `run` has said why it cannot, have those outputs graded", evaluate(suite, _against(assessment))
        )
    if "fix-grader" not in remedies or review is None:
        return
    is_laxer = review.on_new_outputs and review.on_new_outputs.rows
    purpose = (
        "If those outputs are wrong, fix their cause and the grader"
        if is_laxer
        else "If the grader or an output is wrong, fix it"
    )
    yield Advice(f"{purpose}, and evaluate again", evaluate(suite), needs_edit=True)


def _overruling(assessment: Assessment, rows: Sequence[int]) -> Iterator[Advice]:
    """Offer a grade where a suite has a grader of its own, for the first case that it newly fails."""
    comparison = assessment.comparison
    if comparison is None or not assessment.suite.graders or assessment.suite.text != "all":
        return
    broken = [row for row in rows if comparison.states[row].broke][:1]
    ids = _ids(comparison, (row for row in broken if all(map(answer_of, comparison.trials_in(comparison.new, row)))))
    if ids and _can_be_typed(ids):
        words = approve_words(ids, ["--pass", GRADE_REASON])
        yield Advice(
            "If the grader is wrong about an output, say so",
            command(assessment.suite, "grade", *words),
            needs_edit=True,
        )


def _accepting(assessment: Assessment, blocks: Sequence[Finding], rows: Sequence[int]) -> Iterator[Advice]:
    ordinary = set(assessment.ordinary_rows).intersection(rows)
    keys = [finding.key for finding in blocks if finding.key and not finding.approvable_rows]
    others = [row for row in rows if row not in ordinary]
    options = ["--ordinary"] if ordinary else []
    options += [f"--finding {safe(quote(key))}" for key in dict.fromkeys(keys)]
    if others or keys:
        is_the_grader = not rows and all(finding.is_about_grader for finding in blocks)
        purpose = "To accept the new grader, after a look" if is_the_grader else "Or accept the change"
        if assessment.retired and {finding.rule for finding in blocks} <= {"critical-removed", "vanished"}:
            purpose = "To accept that the suite's cases are gone"
        yield Advice(purpose, approve_command(assessment, others, options), accepts=True)
    elif ordinary:
        purpose = "Or, after a look, accept these routine failures"
        yield Advice(purpose, approve_command(assessment, (), options), accepts=True)


def steps(assessment: Assessment) -> Iterator[Advice]:
    """Yield the alternatives, the usual one first. What each one stages must then be committed."""
    blocks = [finding for finding in assessment.findings if finding.level == "block"]
    if not blocks:
        return
    remedies: set[str] = set()
    for finding in blocks:
        remedies.update(finding.source.remedies)
    if assessment.new.results and assessment.new.evaluated and assessment.new.results.partial:
        remedies.add("evaluate-fully")
    rows = assessment.with_findings(blocks).open_rows
    yield from _catching_up(assessment)
    yield from _getting_results(assessment, remedies)
    if any(finding.source == ONLY_CHOSEN for finding in blocks):
        return  # Nothing else lifts that, and the cases that seem to be gone have only not run.
    if "fix" in remedies and assessment.new.evaluated and not assessment.retired:
        yield from _fixing(assessment, rows)
    yield from _fixing_grader(assessment, remedies)
    yield from _overruling(assessment, rows)
    yield from _accepting(assessment, blocks, rows)


def hint(assessment: Assessment) -> str:
    """Return a setting that would have spared this block, if there is one."""
    blocks = [finding for finding in assessment.findings if finding.level == "block"]
    if blocks and all(finding.source.severity == "by-unreviewed" for finding in blocks):
        return f'To block only critical cases and unusual losses, set unreviewed = "unusual" in {CONFIG}.'
    return ""
