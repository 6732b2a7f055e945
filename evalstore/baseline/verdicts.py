"""The verdicts that commands ask for: on a push, on a merge, and on the working directory."""

from __future__ import annotations

from collections.abc import Sequence

from evalstore.baseline.baseline import Baseline, Target, exactly, for_merge, for_push, remote_tip
from evalstore.baseline.judgement import Judgement, Report, assess
from evalstore.baseline.project import Project, Side, chosen
from evalstore.baseline.remote import Remote, is_shallow
from evalstore.baseline.sides import resolve
from evalstore.config import CONFIG, Config, Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import ref_matches, stricter
from evalstore.git.trees import WORK, Tree


def judge(project: Project, name: str, baselines: Sequence[Baseline], head: Tree, new: Side | None = None) -> Judgement:
    """Apply the gate to one suite. Of several baselines, take the first that blocks or else compares anything."""
    judgements = [
        assess(resolve(project, name, each.tree, head, new), each.mode)._replace(baseline_reason=each.reason)
        for each in baselines
    ]
    return min(judgements, key=lambda each: (each.verdict != "block", each.same_results))


def judge_trees(project: Project, baseline: Baseline, head: Tree, only: str | None = None) -> Report:
    """Apply the gate to every suite that either tree has."""
    suites = project.config(head) | project.past_config(baseline.tree)
    return Report([judge(project, name, [baseline], head) for name in chosen(suites, only)])


def outlook(project: Project, suite: Suite, baselines: Sequence[Baseline]) -> Judgement:
    """Judge the working directory."""
    return judge(project, suite.name, baselines, project.work)


def retired_outlooks(project: Project, baselines: Sequence[Baseline]) -> list[Judgement]:
    """Judge the working directory in the suites that the first baseline has, and it no longer does."""
    names = project.past_config(baselines[0].tree).keys() - project.config(project.work).keys()
    return [judge(project, name, baselines[:1], project.work) for name in sorted(names)]


def _policies(project: Project, target: Target, head: Tree) -> Config:
    """A push cannot loosen the rules for itself, so those that the remote already has apply as well."""
    suites = dict(project.config(head))
    protected = suites and all(ref_matches(target.ref, suite.protected, tags=False) for suite in suites.values())
    trees = []
    if target.previous and (protected or not suites or project.git.read(target.previous)):
        trees.append(remote_tip(project, target).tree)
    if not (protected and target.previous) and target.remote.default:
        trees.append(project.tree(target.remote.have(target.remote.default[1])))
    for tree in trees:
        for name, landed in project.past_config(tree).items():
            suites[name] = stricter(landed, suites.get(name, landed))
    return suites


def _recorded_later(project: Project, suite: Suite, remote: Remote, head: Tree) -> Side | None:
    """A published tag cannot be given results. Those that `record --at` put on a branch of the remote count for it."""
    version = project.version(head, suite)
    if project.store(head, suite.name).run_ids(version):
        return None
    commits = [*remote.incoming.values(), *([remote.have(remote.default[1])] if remote.default else [])]
    for tree in filter(None, map(project.tree, commits)):
        store = project.store(tree, suite.name)
        if results := store.snapshot(version):
            return project.side(head, suite)._replace(results=results, store=store, inherited_from=())
    return None


def judge_push(project: Project, remote: Remote, ref: str, new: str, old: str) -> Report:
    """Judge one pushed ref, given the ids that a hook receives. What is no branch or tag of a commit passes."""
    commit = (
        project.git.commit(new) if new.strip("0") and not ref.startswith(("refs/notes/", "refs/evalstore/")) else None
    )
    head = commit and project.tree(commit)
    if not commit or not head:
        return Report([], ref)
    project.deepen = remote.deepen
    target, judgements = Target(remote, ref, old if old.strip("0") else None), []
    policies, retired = _policies(project, target, head), dict[str, Baseline]()
    for name, suite in policies.items():
        baselines = for_push(project, suite, target, commit, head)
        if known := [each for each in baselines if name in project.config(head) | project.past_config(each.tree)]:
            later = _recorded_later(project, suite, remote, head) if known[0].mode == "release" else None
            judgements.append(judge(project, name, known, head, later))
            # A previous release may have suites that the remote's branches have since retired.
            for other in project.past_config(known[0].tree).keys() - policies.keys():
                retired.setdefault(other, known[0])
    return Report([*judgements, *(judge(project, name, [retired[name]], head) for name in sorted(retired))], ref)


def judge_merge(
    project: Project,
    base: str | None,
    head: str,
    *,
    full: bool = False,
    only: str | None = None,
    against: str | None = None,
) -> Report:
    """Apply the strict gate to `head`, against its merge base with `base` or else `against` itself."""
    candidate: Tree = project.work if head == WORK else project.require_tree(head)
    if against:
        baseline = exactly(project, against)
        if is_shallow(project.git) and baseline.tree and (remote := Remote.usual(project.git)):
            # The commits in between can spend an approval.
            remote.merge_base(baseline.tree.commit, candidate.commit or "HEAD")
            project.deepen = remote.deepen
    else:
        baseline = for_merge(project, base, candidate.commit or project.git.commit("HEAD"))
    report = judge_trees(project, baseline._replace(mode="release" if full else "strict"), candidate, only)
    if not report.suites:
        raise EvalstoreError(f"There is no {CONFIG} in {head}.", "Run `evalstore init`, and commit the file.")
    if baseline.tree and baseline.tree.commit == candidate.commit:
        note = f"{head} is already part of the base, so nothing was compared. To judge its last commit: --base {head}~1"
        return Report([each._replace(notes=[*each.notes, note]) for each in report.suites])
    return report
