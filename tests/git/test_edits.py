import random
import subprocess
from contextlib import closing

import pytest
from support import Repo

from evalstore.git import edits
from evalstore.git.client import Git
from evalstore.git.trees import FOLDER, GitTree
from evalstore.history.replay import ReplayedTree
from evalstore.store.past import StoreLog

STORE = ".evalstore/default"


def _history(chance):
    """Yield a fast-import stream that adds, changes, prunes and merges, with odd entries beside the versions."""
    folders = []
    for number in range(1, 61):
        yield f"commit refs/heads/main\nmark :{number}\ncommitter t <t@example.com> {number} +0000\ndata 0\n"
        if number > 9 and number % 7 == 0:
            yield f"from :{number - 1}\nmerge :{number - 5}\n"
        new = [f"{chance.getrandbits(64):016x}" for _ in range(60 if number == 1 else chance.choice([0, 1, 1, 3]))]
        folders += new
        paths = [f"{STORE}/{folder}/run" for folder in new] + ["prompts/system.txt"]
        odd = ["approvals/a.toml", "a", "a/b", "a.b/c", "a0/d/e", "ü: 40000 x/f", f"{chance.choice(folders)}/rerun"]
        paths += [f"{STORE}/{path}" for path in chance.sample(odd, chance.choice([0, 1, 2, 3]))]
        for path in paths:
            yield f"M 100644 inline {path}\ndata <<END\n{number}\nEND\n"
        for folder in chance.sample(folders, chance.choice([0] * 9 + [1, 20])):
            yield f"D {STORE}/{folder}\n"
        if number == 59:
            yield "D .evalstore\n"


@pytest.fixture(params=["sha1", "sha256"])
def git(request, tmp_path):
    repo = Repo.create(tmp_path, f"--object-format={request.param}")
    stream = "".join(_history(random.Random(request.param)))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.root, input=stream.encode(), check=True)
    with closing(Git(repo.root)) as git:
        yield git


def test_the_edits_of_a_store_are_gits_own(git):
    parents = edits.graph(git, ["main"])
    found = StoreLog(git, parents, "default").edits
    for commit, older in parents.items():
        listing = git.text("diff-tree", "-r", "-z", "--root", "--no-commit-id", *older[:1], commit, "--", STORE)
        fields = listing.split("\0")[:-1]
        expected = {(path, facts.split()[3]) for facts, path in zip(fields[::2], fields[1::2], strict=True)}
        files = [edit for edit in found.get(commit, ()) if FOLDER not in (edit.old_mode, edit.mode)]
        assert {(edit.path, edit.id) for edit in files} == expected


def test_the_log_of_one_version_names_the_same_commits_as_the_whole_log(git):
    parents = edits.graph_of_all_refs(git)
    whole = StoreLog(git, parents, "default")
    assert len(whole.versions()) > 100
    for version in whole.versions()[::9]:
        commits = StoreLog(git, parents, "default", version).commits_with(version)
        assert commits == whole.commits_with(version)
        assert commits and all(GitTree.of_commit(git, commit).token(f"{STORE}/{version}") for commit in commits)
    assert StoreLog(git, parents, "default", "0123456789abcdef").edits == {}


@pytest.mark.parametrize("revisions", [["main"], ["main", "^main~30"]])
def test_a_replayed_tree_answers_as_the_commit_does(git, revisions):
    parents = edits.graph(git, revisions)
    log = StoreLog(git, parents, "default")
    trees = {}
    names = set()
    for commit, older in parents.items():
        if older:
            parent = trees.get(older[0]) or ReplayedTree.before_log(git, older[0], log)
            trees[commit] = parent.child(commit)
        else:
            trees[commit] = ReplayedTree.of_root(git, commit, log)
        replayed, real = trees[commit], GitTree.of_commit(git, commit)
        assert replayed.names(STORE) == sorted(real.names(STORE))
        names.update(real.names(STORE))
        assert all(replayed.entry(f"{STORE}/{name}") == real.entry(f"{STORE}/{name}") for name in names)
        for edit in log.edits.get(commit, ())[:2]:
            assert replayed.last_change(edit.path) == real.last_change(edit.path)
