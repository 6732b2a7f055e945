import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CASES, CONFIG, Repo, rows

from evalstore.baseline import ancestry
from evalstore.baseline.project import Project
from evalstore.gate import flakiness
from evalstore.maintenance import prune_hint, retention
from evalstore.model import lineage, memory

SEEDS = range(*map(int, os.environ["PRUNE_SEEDS"].split("-"))) if "PRUNE_SEEDS" in os.environ else (0, 1, 30)
"""Set PRUNE_SEEDS=0-100 for a longer search."""


@pytest.fixture
def short_memory(monkeypatch):
    """Shrink the windows, so that a short history has gaps that are too long to reach across."""
    monkeypatch.setattr(ancestry, "REACH", 3)
    for module in (lineage, memory, ancestry, flakiness):
        monkeypatch.setattr(module, "LOOKBACK", 2)


def versions(repo):
    return {path.parent.name for path in repo.stored("?" * 16 + ".msgpack")}


def current(repo):
    return repo.json("show")["suites"][0]["version"]


def history(repo, length, config=CONFIG + "release = []\n"):
    repo.write("evalstore.toml", config)
    made = []
    for number in range(length):
        repo.version(f"v{number}", {}, "--label", f"label{number}")
        made += versions(repo).difference(made)
    repo.git("push", "-u", "origin", "main")
    return made


def record(repo, rng, *options):
    """The same draw gives the same run, whichever repository records it."""
    outcomes = {case: rng.choice(["1", "1", "1", "0", "e", "11", "10"]) for case in CASES}
    chosen = rng.sample(sorted(CASES), 2 if "--subset" in options else rng.choice([5, 6]))
    file = repo.write("../results.jsonl", "\n".join(map(json.dumps, rows({case: outcomes[case] for case in chosen}))))
    os.utime(file, (1, rng.randrange(1 << 30)))
    repo.run("record", file, "--at", "WORK", *options)


def work(repo, rng, file):
    kind = rng.choice(["whole"] * 6 + ["subset", "unevaluated", "again", "attempts", "undone"])
    old = (repo.root / file).read_text() if (repo.root / file).exists() else ""
    for _ in range(1 + (kind == "attempts")):
        if kind != "again":
            repo.write(file, str(rng.random()))
        if kind != "unevaluated":
            record(repo, rng, *["--subset", "some"] * (kind == "subset"))
    repo.commit()
    if kind == "undone" and old:
        repo.write(file, old)
        repo.commit()


def judged(repo, *options):
    suite = repo.json("check", "--all", *options)["suites"][0]
    return {key: suite[key] for key in ("verdict", "old", "new", "delta", "changes", "findings")}


def probe(repo, rng):
    """Judge the tree as a candidate, and as the baseline of a further version."""
    found = [judged(repo, "--base", "HEAD~")]
    repo.write("prompts/probe", "x")
    record(repo, rng)
    found.append(judged(repo, "--base", "HEAD", "--head", "WORK"))
    repo.git("add", "--all")
    repo.git("reset", "--hard")
    return found


def future(repo, seed, branches):
    rng = random.Random(seed)
    found = [judged(repo), probe(repo, rng)]
    for branch in rng.sample(branches, len(branches)):
        way = rng.choice(["merge", "squash", "rebase", "update"])
        if way in ("rebase", "update"):
            repo.git("switch", branch)
            work(repo, rng, f"prompts/{branch}")
            repo.git(*(["rebase"] if way == "rebase" else ["merge", "--no-edit"]), "main")
            found.append(judged(repo, "--base", "main"))
            repo.git("switch", "main")
        repo.git("merge", *(["--squash"] if way == "squash" else ["--no-ff", "--no-commit"]), branch)
        repo.commit()
        found.append(probe(repo, rng))
        if rng.random() < 0.3:
            work(repo, rng, "prompts/main")
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_no_verdict_changes_now_or_when_open_branches_merge(repo, seed, short_memory):
    rng = random.Random(seed)
    history(repo, 5, CONFIG + "release = []\n" * rng.randint(0, 1))
    branches = []
    for step in range(22):
        if step in (2, 9) or rng.random() < 0.08:
            branches.append(f"branch{step}")
            repo.git("switch", "-c", branches[-1])
            for _ in range(rng.randint(1, 3)):
                work(repo, rng, f"prompts/{branches[-1]}")
            repo.git("switch", "main")
        elif len(branches) > 1 and rng.random() < 0.15:
            repo.git("merge", "--no-edit", branches.pop(rng.randrange(len(branches))))
        else:
            work(repo, rng, "prompts/main")
    repo.git("push", "origin", "main")
    if rng.random() < 0.3:
        repo.git("remote", "remove", "origin")
    whole = Repo(shutil.copytree(repo.root, repo.root.with_name("whole")))
    repo.run("prune", "--keep", 1)
    assert versions(repo) < versions(whole)
    repo.run("verify")
    for each in (repo, whole):
        each.commit("prune")
    assert future(repo, seed, branches) == future(whole, seed, branches)


def test_the_record_of_twelve_versions_stays_and_the_rest_open_from_history(repo):
    made = history(repo, 15)
    assert "Would remove 3 of 15" in repo.run("prune", "--keep", 2, "--dry-run")
    assert "Removed 1 of 15" in repo.run("prune", "--keep", 14)
    repo.run("install")
    assert "Removed 3 of 15" in repo.run("prune", "--keep", 2)
    assert versions(repo) == set(made[3:])
    assert {line[:3] for line in repo.git("status", "--porcelain").splitlines()} == {"D  "}
    repo.git("commit", "-m", "prune")
    repo.git("push")
    for name in ("HEAD~14", "label1", made[1][:8]):
        (shown,) = repo.json("show", name)["suites"]
        assert (shown["version"], shown["cases"], shown["evaluated"]) == (made[1], len(CASES), True)
    assert "Nothing to remove" in repo.run("prune", "--keep", 2)


def test_uncommitted_and_unpushed_results_stay(repo, short_memory):
    made = history(repo, 6)
    for number in range(4):
        repo.version(f"unpushed {number}")
    repo.record(CASES | {"visa-3": "1"}, "--at", "HEAD~4", "--add")
    repo.write(".git/info/exclude", "*.note")
    repo.write(f".evalstore/default/{made[4]}/my.note", "mine")
    before, staged = versions(repo), repo.git("diff", "--cached", "--name-only")
    output = repo.run("prune", "--keep", 1)
    assert before - versions(repo) == set(made[:4]) and "not yet in origin/main" in output
    subprocess.run(output.splitlines()[-1], shell=True, cwd=repo.root, check=True, capture_output=True)
    assert repo.git("diff", "--cached", "--name-only") == staged


def test_a_colleagues_branch_that_adds_to_an_old_version_still_merges(repo, short_memory):
    made = history(repo, 8)
    other = repo.clone("other")
    other.git("switch", "-c", "backfill")
    other.record(CASES, "--at", "HEAD~6", "--add")
    other.commit()
    other.git("push", "origin", "backfill")
    repo.version("later")
    repo.git("push")
    repo.git("fetch")
    assert "origin/backfill" in repo.run("prune", "--keep", 1)
    assert made[1] in versions(repo) and made[0] not in versions(repo)
    repo.commit()
    repo.git("merge", "--no-edit", "origin/backfill")
    repo.run("verify")


def test_the_baseline_of_a_first_release_stays_until_there_is_one(repo, short_memory):
    made = history(repo, 8, CONFIG)
    repo.run("prune", "--keep", 1)
    assert made[0] in versions(repo) and len(versions(repo)) == 4
    repo.commit()
    repo.git("tag", "v1")
    repo.git("push", "--tags", "origin", "main")
    repo.run("prune", "--keep", 1)
    assert versions(repo) == set(made[-2:])


def test_a_failure_at_any_step_leaves_a_sound_store_and_a_second_try_finishes(repo, short_memory, monkeypatch):
    repo.record(CASES | {"visa-1": "0"})
    repo.record(CASES | {"visa-2": "0"})
    repo.record(CASES)
    repo.commit()
    made = [current(repo), *history(repo, 3)]
    unlink, allowed = Path.unlink, []

    def failing(path, missing_ok=False):
        if ".evalstore" in path.parts and path.exists() and not (allowed and allowed.pop()):
            raise PermissionError(13, "Permission denied", str(path))
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", failing)
    failures = 0
    while allowed.append(True) or "Could not delete" in repo.run("prune", "--keep", 1, code=None):
        failures += 1
        repo.run("verify")
        assert repo.json("show", made[0])["suites"][0]["failed"] == 2
    assert failures == 3 and len(versions(repo)) == 2
    assert {line[:3] for line in repo.git("status", "--porcelain").splitlines()} == {"D  "}


def test_refusals(repo):
    assert "Nothing is committed" in repo.run("prune", "--keep", 1, code=2)
    history(repo, 2)
    assert "--unshallow" in repo.clone("shallow", "--depth=1").run("prune", "--keep", 1, code=2)
    assert "--keep" in repo.run("prune", "--keep", 0, code=2)


def test_another_worktree_keeps_what_it_has_checked_out(repo, short_memory):
    made = history(repo, 5)
    repo.git("worktree", "add", "--detach", repo.root.with_name("second"), "HEAD~4")
    assert "worktree" in repo.run("prune", "--keep", 1)
    assert versions(repo) == {made[0], *made[3:]}


def test_a_single_branch_clone_is_refused(pushed):
    assert "single-branch" in pushed.clone("narrow", "--single-branch").run("prune", "--keep", "1", code=2)


def test_status_suggests_pruning_only_while_it_would_help(repo, monkeypatch):
    monkeypatch.setattr(prune_hint, "KEEP", 3)
    for number in range(22):
        repo.version(f"version {number}")
    repo.git("tag", "v1")
    repo.git("push", "--no-verify", "origin", "main")
    assert "prune" not in repo.run("status")
    monkeypatch.setattr(prune_hint, "_MANY_VERSIONS", 10)
    assert "22 stored versions" in repo.run("status") and "evalstore prune --keep 3" in repo.run("status")

    before = versions(repo)
    planned = repo.json("prune", "--keep", "3", "--dry-run")
    assert planned["dry_run"] and versions(repo) == before
    [done] = repo.json("prune", "--keep", "3")["suites"]
    assert [done] == planned["suites"]
    assert {each["version"] for each in done["kept"]} == versions(repo)
    assert {each["version"] for each in done["removed"]} == before - versions(repo) != set()
    assert [each["reason"] for each in done["kept"]].count("the newest") == 3
    assert "prune" not in repo.run("status")


def test_a_joined_store_has_the_runs_of_every_tree_and_none_of_the_versions_left_out(repo):
    first, second = history(repo, 2)
    repo.record({"visa-1": "1"}, "--rerun")
    project = Project(repo.root)
    joined = retention.Joined(project, "default", [project.tree("HEAD"), project.work])
    assert [len(joined.runs(version)) for version in (first, second)] == [1, 2]
    assert list(ancestry.ancestors(joined, [second])) == [second, first]
    assert list(ancestry.ancestors(joined.only([second]), [second])) == [second]
