"""The verdicts that commands ask for: on a push, on a merge, and on the working directory."""

from collections.abc import Iterator, Sequence

from evalstore.baseline.assessment import Assessment, Report, assess
from evalstore.baseline.choice import Baseline, Target, exactly, for_merge, for_push, own_or_named, remote_tip, upcoming
from evalstore.baseline.project import Project
from evalstore.baseline.remote import TAGS, Remote, is_shallow
from evalstore.baseline.resolving import resolve
from evalstore.baseline.side import Side
from evalstore.config import CONFIG, Config, Suite, chosen
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import ref_matches, stricter
from evalstore.git import WORK
from evalstore.git.trees import Tree


def assess_suite(
    project: Project, name: str, baselines: Sequence[Baseline], head: Tree, new: Side | None = None
) -> Assessment:
    """Apply the gate to one suite. Of several baselines, take the first that blocks or else compares anything."""
    assessments = []
    for baseline in baselines:
        assessment = assess(resolve(project, name, baseline.tree, head, new), baseline.mode)
        assessments.append(assessment._replace(baseline_reason=baseline.reason))
    return min(assessments, key=lambda each: (each.verdict != "block", each.same_results))


def assess_trees(project: Project, baseline: Baseline, head: Tree, only: str | None = None) -> Report:
    """Apply the gate to every suite that either tree has."""
    suites = project.config(head) | project.past_config(baseline.tree)
    return Report([assess_suite(project, name, [baseline], head) for name in chosen(suites, only)])


def outlook(project: Project, suite: Suite, baselines: Sequence[Baseline]) -> Assessment:
    """Apply the gate to the working directory."""
    return assess_suite(project, suite.name, baselines, project.work)


def strict_outlook(project: Project, suite: Suite, base: str | None = None, against: str | None = None) -> Assessment:
    """Return what there is to approve before the working directory can land."""
    baselines = [baseline._replace(mode="strict") for baseline in upcoming(project, suite, base, against)]
    return outlook(project, suite, baselines)


def retired_outlooks(project: Project, baselines: Sequence[Baseline]) -> list[Assessment]:
    """Apply the gate to the working directory in the suites that the first baseline has, and it no longer does."""
    names = project.past_config(baselines[0].tree).keys() - project.config(project.work).keys()
    return [assess_suite(project, name, baselines[:1], project.work) for name in sorted(names)]


def _landed_trees(project: Project, target: Target, suites: Config) -> Iterator[Tree | None]:
    """Yield the remote's trees whose policies bear on a push, fetching no more than those."""
    is_protected = bool(suites) and all(ref_matches(target.ref, each.protected, tags=False) for each in suites.values())
    if target.previous and (is_protected or not suites or project.git.read(target.previous)):
        yield remote_tip(project, target).tree
        if is_protected:
            return
    if target.remote.default:
        yield project.tree(target.remote.have(target.remote.default.commit))


def _policies(project: Project, target: Target, head: Tree) -> Config:
    """A push cannot loosen the rules for itself, so those that the remote already has apply as well."""
    suites = dict(project.config(head))
    for tree in _landed_trees(project, target, project.config(head)):
        for name, landed in project.past_config(tree).items():
            suites[name] = stricter(landed, suites.get(name, landed))
    return suites


def _recorded_later(project: Project, suite: Suite, remote: Remote, head: Tree) -> Side | None:
    """A published tag cannot be given results. Those that `record --at` put on a branch of the remote count for it."""
    version = project.version(head, suite)
    if project.store(head, suite.name).has_runs(version):
        return None
    commits = list(remote.incoming.values())
    if remote.default:
        commits.append(remote.have(remote.default.commit))
    for tree in filter(None, map(project.tree, commits)):
        store = project.store(tree, suite.name)
        results = store.snapshot(version)
        if results:
            return project.side(head, suite)._replace(results=results, store=store, inherited_from=())
    return None


def _pushed_tree(project: Project, ref: str, new: str) -> Tree | None:
    """Return None for a deletion, and for what is no branch or tag of a commit."""
    if not new.strip("0") or ref.startswith(("refs/notes/", "refs/evalstore/")):
        return None
    commit = project.git.commit(new)
    return project.tree(commit) if commit else None


def assess_push(project: Project, remote: Remote, ref: str, new: str, old: str) -> Report:
    """Apply the gate to one pushed ref, given the ids that a hook receives."""
    head = _pushed_tree(project, ref, new)
    if head is None:
        return Report([], ref)
    project.deepen = remote.deepen
    target = Target(remote, ref, old if old.strip("0") else None)
    policies, assessments = _policies(project, target, head), []
    retired: dict[str, Baseline] = {}
    for name, suite in policies.items():
        baselines = for_push(project, suite, target, head.commit, head)
        if name not in project.config(head):
            baselines = [baseline for baseline in baselines if name in project.past_config(baseline.tree)]
        if not baselines:
            continue
        later = _recorded_later(project, suite, remote, head) if baselines[0].mode == "release" else None
        assessments.append(assess_suite(project, name, baselines, head, later))
        # A previous release may have suites that the remote's branches have since retired.
        for other in project.past_config(baselines[0].tree).keys() - policies.keys():
            retired.setdefault(other, baselines[0])
    assessments += (assess_suite(project, name, [retired[name]], head) for name in sorted(retired))
    return Report(assessments, ref)


def _tag_first(project: Project, name: str) -> str:
    """A release is named by its tag, even where the branch that it was cut from has the same name."""
    return TAGS + name if project.git.commit(TAGS + name) else name


def _candidate(project: Project, head: str, *, full: bool) -> Tree:
    """The candidate may not have been pushed yet, so the clone's own branch comes before the remote's."""
    if head == WORK:
        return project.work
    if head == "HEAD":
        return project.require_tree(head)
    return own_or_named(project, _tag_first(project, head) if full else head)


def assess_merge(
    project: Project,
    base: str | None,
    head: str,
    *,
    full: bool = False,
    only: str | None = None,
    against: str | None = None,
) -> Report:
    """Apply the strict gate to `head`, against its merge base with `base` or else `against` itself."""
    candidate = _candidate(project, head, full=full)
    if full:
        base = base and _tag_first(project, base)
        against = against and _tag_first(project, against)
    if against:
        baseline = exactly(project, against)
        remote = Remote.usual(project.git) if is_shallow(project.git) else None
        if remote and baseline.tree:
            # The commits in between can spend an approval.
            remote.merge_base(baseline.tree.commit, candidate.commit or "HEAD")
            project.deepen = remote.deepen
    else:
        baseline = for_merge(project, base, candidate.commit or project.git.commit("HEAD"))
    report = assess_trees(project, baseline._replace(mode="release" if full else "strict"), candidate, only)
    if not report.suites:
        raise EvalstoreError(f"There is no {CONFIG} in {head}.", "Run `evalstore init`, and commit the file.")
    if baseline.tree and baseline.tree.commit == candidate.commit:
        note = f"{head} is already part of the base, so nothing was compared. To check its last commit: --base {head}~1"
        return Report([each._replace(notes=[*each.notes, note]) for each in report.suites])
    return report
