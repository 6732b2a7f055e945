import random

import pytest

from evalstore.baseline.project import Project
from evalstore.git.trees import GitTree
from evalstore.git.watch import watched
from evalstore.model.globs import path_matcher


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("*.txt", ["a.txt"]),
        ("**/*.txt", ["a.txt", "p/a.txt", "p/q/a.txt", "pq/a.txt", "[x]/a.txt"]),
        ("p", ["p/a.txt", "p/q/a.txt"]),
        ("p/*.txt", ["p/a.txt"]),
        ("p/**/a.txt", ["p/a.txt", "p/q/a.txt"]),
        ("p?/[a-c].txt", ["pq/a.txt"]),
        ("[x]/**", ["[x]/a.txt"]),
    ],
)
def test_globs(pattern, matched):
    paths = ["a.txt", "p/a.txt", "p/q/a.txt", "pq/a.txt", "[x]/a.txt"]
    assert list(filter(path_matcher((pattern,)), paths)) == matched


def test_a_commit_the_index_and_the_disk_agree_on_the_watched_files(repo):
    chance = random.Random(0)
    folders = ["", "p/", "p/q/", "pq/", "p/q/é r/", "s/q/"]
    paths = [folder + name for folder in folders for name in ("a.txt", "b.md", "p.txt")]
    for path in paths:
        repo.write(path, path)
    repo.commit()
    for path in chance.sample(paths, 6):
        repo.write(path, "edited")
    (repo.root / paths.pop()).unlink()
    paths += [repo.write("p/new.txt", "new").relative_to(repo.root).as_posix(), "evalstore.toml", "prompts/system.txt"]
    pieces = ["*", "**", "p", "p*", "q", "*.txt", "?", "a.txt", "é r"]
    lists = [
        tuple("!" * (n == 2) + "/".join(chance.choices(pieces, k=chance.randint(1, 3))) for n in range(3))
        for _ in range(60)
    ]
    project = Project(repo.root)
    on_disk = [watched(project.work, patterns) for patterns in lists]
    repo.commit()
    for patterns, files in zip(lists, on_disk, strict=True):
        assert set(files) == set(filter(path_matcher(patterns), paths))
        assert watched(project.tree("HEAD"), patterns) == watched(GitTree.of_index(project.git), patterns) == files
    assert sum(map(bool, on_disk)) > 20
