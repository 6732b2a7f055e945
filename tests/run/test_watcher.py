"""Watched files that change while the command runs, and change back."""

import os

import pytest

from evalstore.baseline.project import Project
from evalstore.run import watcher
from evalstore.run.watcher import Watcher


def watching(repo):
    project = Project(repo.root)
    return Watcher(project, project.suite())


def seen(repo, *contents):
    """Give the prompt each content in turn (None deletes it), with a look after each, and then its own again."""
    watch, path = watching(repo), repo.root / "prompts/system.txt"
    for content in (*contents, "first"):
        path.unlink() if content is None else path.write_text(content)
        for _ in range(2):
            watch._next_look = 0
            watch.look()
    return watch.changed_meanwhile()


@pytest.mark.parametrize("content", ["worse", "first, and more", "x"])
def test_an_edit_that_is_taken_back_is_seen(repo, content):
    assert seen(repo, content) == ["prompts/system.txt"]


def test_the_steps_of_writing_the_same_content_again_are_no_edit(repo, monkeypatch):
    monkeypatch.setattr(watcher, "_WRITING_SECONDS", 1000)
    assert seen(repo, None, "", "fir", "first") == []


@pytest.mark.parametrize("content", [None, "fir"])
def test_a_file_that_stays_missing_or_shortened_is_an_edit(repo, monkeypatch, content):
    monkeypatch.setattr(watcher, "_WRITING_SECONDS", -1)
    assert seen(repo, content) == ["prompts/system.txt"]


@pytest.mark.parametrize("file", ["system.txt", "other.txt"])
def test_a_checkout_too_brief_to_be_seen_is_found_in_the_reflog(repo, file):
    repo.commit()
    repo.git("switch", "-c", "other")
    repo.write(f"prompts/{file}", "other")
    repo.commit()
    repo.git("switch", "main")
    watch = watching(repo)
    repo.git("switch", "other")
    repo.git("switch", "main")
    assert watch.changed_meanwhile() == [f"prompts/{file}"]


def test_commits_and_checkouts_that_leave_the_files_alone_are_no_change(repo):
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.write("prompts/new.txt", "new")
    watch = watching(repo)
    repo.git("switch", "-c", "other")
    repo.commit()
    repo.git("switch", "-c", "third")
    repo.git("reset", "--soft", "HEAD~1")
    assert watch.changed_meanwhile() == []


def test_run_records_nothing_from_a_pass_during_which_another_commit_was_checked_out(landed):
    landed.prompt("second")
    landed.repo.commit()
    landed.world(at={"1": {"shell": "git checkout -q HEAD~1 && git checkout -q main"}})
    assert "prompts/system.txt was changed and put back" in landed.repo.run("run", code=2)
    assert "unevaluated" in landed.repo.run("check", code=1)


def test_a_command_may_write_a_watched_file_again_as_it_was(landed):
    landed.prompt("second")
    landed.world(at={"1": {"shell": "cp prompts/system.txt ../copy; (sleep 0.1; cat ../copy) >prompts/system.txt"}})
    assert landed.repo.json("run")["calls"] == 6


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("prompts/extra.txt", True),
        ("prompts/a/b.txt", True),
        ("prompts/a.txt~", False),
        ("prompts/log.txt", False),
    ],
)
def test_a_watched_file_that_comes_stays_a_while_and_goes_is_seen(repo, monkeypatch, path, counts):
    monkeypatch.setattr(watcher, "_WRITING_SECONDS", -1)
    repo.write(".gitignore", "log.txt\n")
    os.utime(repo.root / "prompts", (0, 0))  # Two changes within one tick of the clock would look alike.
    watch = watching(repo)
    place = repo.write(path, "more")
    for _ in range(2):
        watch._next_look = 0
        watch.look()
    place.unlink()
    assert watch.changed_meanwhile() == ([path] if counts else [])


def test_nothing_is_paid_for_a_prompt_with_conflict_markers(landed):
    for start in (["-c", "topic"], ["main"]):
        landed.repo.git("switch", *start)
        landed.prompt(start[-1])
        landed.repo.commit()
    assert landed.repo.try_git("merge", "topic")[0]
    assert "unresolved conflicts: prompts/system.txt" in landed.repo.run("run", code=2)
    assert not landed.starts
