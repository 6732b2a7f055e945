"""A shallow clone finds the merge base that a full clone finds, or says that it cannot."""

import random

import pytest

from evalstore.baseline.remote import Remote, is_shallow
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git


def publish(repo, parents, main, topic):
    """Give the remote a graph of commits, each listed with the numbers of its parents. Return the two tips."""
    stream = []
    for number, own in enumerate(parents):
        stream += ["commit refs/made", f"mark :{number + 1}", f"committer t <t@example.com> {10**9 + number} +0000"]
        stream += ["data 0", *(f"{'merge' if n else 'from'} :{parent + 1}" for n, parent in enumerate(own))]
    stream += ["reset refs/heads/main", f"from :{main + 1}", "reset refs/heads/topic", f"from :{topic + 1}", ""]
    Git(repo.remote.root).run("fast-import", "--quiet", stdin="\n".join(stream).encode())
    return repo.remote.git("rev-parse", "main", "topic").split()


def old_branch_merged_late(repo):
    """Topic holds main's commit 1. Main moves on by 60 commits, and merges a branch that leads straight to 0."""
    parents = [[], [0], [0], [2, 1], [0], [1], *([number] for number in range(5, 65)), [65, 4]]
    return publish(repo, parents, main=66, topic=3)


def shallow(repo, depth):
    return repo.clone("ci", f"--depth={depth}", "--no-single-branch", "--branch", "topic")


@pytest.mark.parametrize("seed", range(10))
def test_random_histories(repo, seed):
    chance = random.Random(seed)
    parents, tips = [[]], [0, 0, 0, 0]
    for number in range(1, 400):
        branch = chance.choices(range(4), weights=[60, 8, 1, 1])[0]
        merged = chance.choice(tips) if chance.random() < (0.4 if branch else 0.01) else tips[branch]
        parents.append(list(dict.fromkeys([tips[branch], merged])))
        tips[branch] = number
    # Late merges of an old commit give both sides a short way to an ancestor that is not the merge base.
    parents += [[tips[0], 3], [tips[chance.randint(1, 3)], 3]]
    main, topic = publish(repo, parents, main=400, topic=401)
    clone = shallow(repo, chance.randint(1, 4))
    assert Remote(Git(clone.root), "origin").merge_base(main, topic) == repo.remote.git("merge-base", main, topic)


def test_a_candidate_that_the_remote_lacks(repo):
    main, topic = old_branch_merged_late(repo)
    clone = shallow(repo, 1)
    clone.commit("not pushed")
    found = Remote(Git(clone.root), "origin").merge_base(main, clone.git("rev-parse", "HEAD"))
    assert found == repo.remote.git("merge-base", main, topic)


def test_an_unproven_merge_base_is_good_for_advice_and_not_for_a_verdict(repo):
    main, topic = old_branch_merged_late(repo)
    git = Git(shallow(repo, 10).root)
    nowhere = str(repo.root / "gone")
    assert Remote(git, "origin", nowhere, as_fetched=True).merge_base(main, topic)
    with pytest.raises(EvalstoreError, match="could not be deepened"):
        Remote(git, "origin", nowhere).merge_base(main, topic)


def test_a_clone_that_reaches_the_merge_base_fetches_nothing(repo):
    main, topic = publish(repo, [[], [0], [1], [2], [3], [3]], main=4, topic=5)
    git = Git(shallow(repo, 2).root)
    found = Remote(git, "origin", str(repo.root / "gone")).merge_base(main, topic)
    assert found == repo.remote.git("merge-base", main, topic) and is_shallow(git)
