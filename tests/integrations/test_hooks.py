"""Real commits and pushes through the installed scripts."""

import os
import shutil
import subprocess

import pytest
from support import CASES, CONFIG, Repo

BROKEN = {"refund-1": "0"}


def hook(repo, name, body, folder=".git/hooks"):
    repo.write(f"{folder}/{name}", body).chmod(0o755)


def test_the_commands_that_a_block_prints_resolve_it(pushed):
    many = {f"refund-{number}": "1" for number in range(30)} | {"visa 'x' $(y)-1": "1"}
    pushed.version("second", many)
    pushed.git("push")
    for broken in (["visa 'x' $(y)-1"], list(many)):
        pushed.version(f"broken {len(broken)}", many | dict.fromkeys(broken, "0"))
        (line,) = (line for line in pushed.refused().splitlines() if line.strip().startswith("evalstore approve"))
        pushed.follow(line)
        pushed.git("commit", "-m", "approve")
        assert "PASS" in pushed.git("push")


def test_hooks_are_silent_when_nothing_relevant_changed(pushed):
    pushed.write("README", "words")
    pushed.git("add", "README")
    assert pushed.git("commit", "-q", "-m", "docs") == ""
    assert pushed.git("push", "-q") == ""
    assert pushed.git("push", "-q") == ""


def test_every_ref_of_a_push_is_judged(pushed):
    pushed.git("switch", "-c", "broken")
    pushed.version("second", BROKEN)
    pushed.git("switch", "main")
    pushed.version("third")
    output = pushed.refused("origin", "main", "broken")
    assert "push to broken" in output and "git switch broken" in output


def test_commits_that_the_remote_already_has_are_judged_on_their_way_to_another_ref(pushed):
    pushed.git("push", "origin", "main:refs/tags/v1")
    pushed.git("switch", "-c", "topic")
    pushed.version("second", {"visa-1": "0"})
    assert "WARNING" in pushed.git("push", "origin", "topic")
    pushed.git("tag", "-a", "v2", "-m", "v2")
    for refspec in ("topic:main", "topic:refs/heads/release/1", "v2", "HEAD~0:main"):
        assert "visa-1" in pushed.refused("origin", refspec)


def test_a_force_push_over_unfetched_work_is_judged_against_that_work(pushed):
    other = pushed.clone("other")
    other.version("fix", {"refund-3": "1"})
    other.git("push")
    pushed.version("second")
    assert "refund-3" in pushed.refused("--force", "origin", "main")


def test_a_forced_rewind_is_judged(pushed):
    pushed.version("fix", {"refund-3": "1"})
    pushed.git("push")
    assert "refund-3" in pushed.refused("--force", "origin", "HEAD~:main")


def test_a_regression_cannot_hide_behind_a_later_commit_or_the_working_directory(pushed):
    pushed.version("second", BROKEN)
    pushed.version("third", BROKEN)
    pushed.write("prompts/system.txt", "first")
    pushed.write("evalstore.toml", "not even TOML [")
    assert "refund-1" in pushed.refused()


def test_deleting_a_watched_file_is_a_new_version(pushed):
    pushed.version("tools", file="tools.txt")
    pushed.git("push")
    pushed.git("rm", "prompts/system.txt")
    pushed.commit()
    assert "has no results" in pushed.refused()


def test_merges_and_cherry_picks_that_run_no_commit_hook_are_caught_at_the_push(pushed):
    pushed.git("switch", "-c", "topic")
    pushed.version("second", BROKEN)
    pushed.git("switch", "main")
    pushed.commit("unrelated")
    for command in (["merge", "--no-edit", "topic"], ["cherry-pick", "topic"]):
        pushed.git(*command)
        assert "refund-1" in pushed.refused()
        pushed.git("reset", "--hard", "HEAD~")


def test_deletions_notes_blob_tags_and_unrelated_branches_pass(pushed):
    pushed.git("notes", "add", "-m", "a note")
    pushed.git("tag", "v-blob", "HEAD:evalstore.toml")
    pushed.git("push", "-q", "origin", "main:old")
    pushed.git("switch", "--orphan", "pages")
    pushed.write("index.html", "hello")
    pushed.commit()
    assert pushed.git("push", "-q", "origin", "refs/notes/commits", "v-blob", "pages", ":old") == ""


def test_a_push_to_a_url_finds_a_default_branch_of_any_name(tmp_path):
    repo = Repo.create(tmp_path, "--initial-branch=trunk")
    repo.version("first")
    url = repo.remote.root.as_uri()
    repo.git("push", url, "trunk")
    repo.run("install")
    repo.version("second", {"visa-1": "0"})
    assert "visa-1" in repo.refused(url, "trunk")
    assert "WARNING" in repo.git("push", url, "trunk:topic")


def test_the_commit_hook_reports_and_does_not_block(pushed):
    pushed.write("prompts/system.txt", "second")
    pushed.record(CASES | BROKEN | {"visa-3": "1"})
    output = pushed.git("commit", "-a", "-m", "second")
    assert "WOULD BLOCK" in output and "refund-1" in output and "visa-3" in output


def test_the_commit_hook_stops_for_results_left_unstaged(pushed):
    pushed.write("prompts/system.txt", "second")
    pushed.record()
    code, output = pushed.try_git("commit", "-m", "second", "prompts/system.txt")
    assert code == 1 and "not staged" in output
    assert "Stage these too: prompts/system.txt" in pushed.git("commit", "-m", "only the results")


def test_the_commit_hook_stops_for_damage(pushed):
    pushed.stored("?" * 16 + ".msgpack")[0].write_bytes(b"junk")
    code, output = pushed.try_git("commit", "-a", "-m", "damage")
    assert code == 1 and ".msgpack is damaged" in output


def test_the_commit_hook_explains_results_orphaned_by_a_formatter(pushed):
    pushed.write("prompts/system.txt", "second  ")
    pushed.record()
    pushed.write("prompts/system.txt", "second\n")
    assert "formatting hook" in pushed.git("commit", "-a", "-m", "second")


@pytest.mark.parametrize("shebang", ["#!/bin/sh", "#!/usr/bin/env bash", "#!/bin/sh -e"])
def test_existing_hooks_keep_working(repo, shebang):
    body = f'{shebang}\necho "$(basename "$0") $1 saw $(wc -l | tr -d " ")"\ntest ! -f stop\n'
    hook(repo, "pre-push", body)
    repo.run("install")
    repo.run("install")
    repo.version("first")
    output = repo.git("push", "origin", "main", "main:topic")
    assert output.count("origin saw 2") == 1 and "first baseline" in output
    assert "pre-push origin" in output or shebang.endswith("-e")
    repo.write("stop", "")
    assert repo.try_git("push", "origin", "main:other")[0] != 0
    repo.run("uninstall")
    assert (repo.root / ".git/hooks/pre-push").read_text() == body
    assert not (repo.root / ".git/hooks/pre-commit").exists()


def test_a_displaced_hook_is_noticed_and_installed_where_git_looks(pushed):
    assert pushed.json("status")["hook"]
    pushed.git("config", "core.hooksPath", "tools/hooks")
    assert "evalstore install" in pushed.run("status")
    pushed.run("install")
    pushed.version("second", BROKEN)
    pushed.refused()


def test_hooks_need_no_active_environment_and_import_nothing_from_the_repository(pushed):
    pushed.write("click.py", "raise SystemExit(0)")
    pushed.version("second", BROKEN)
    bare = os.environ | {"PATH": os.pathsep.join(os.path.dirname(shutil.which(tool)) for tool in ("git", "sh", "cat"))}
    code, output = pushed.try_git("push", env=bare)
    assert code and "BLOCKED" in output
    if not shutil.which("evalstore", path=bare["PATH"]):
        pushed.git("config", "evalstore.python", "gone")
        code, output = pushed.try_git("push", env=bare)
        assert code and "evalstore was not found" in output


def test_the_server_refuses_what_skipped_the_local_hook(pushed):
    server = pushed.remote
    server.run("install")
    pushed.git("push", "--no-verify", "origin", "main:refs/tags/v1")
    pushed.version("second", {"visa-1": "0"})
    for refspec in ("main", "main:refs/tags/v2"):
        assert "visa-1" in pushed.refused("--no-verify", "origin", refspec)
    assert "WARNING" in pushed.git("push", "--no-verify", "origin", "main:topic")
    server.run("check", "--base", "main", "--head", "topic", code=1)
    pushed.run("approve", "visa-1", "--reason", "accepted")
    pushed.commit()
    assert "accepted" in pushed.git("push", "--no-verify")


def test_a_symlinked_prompt_is_watched_through_the_link(repo):
    repo.write("shared/tone.txt", "kind")
    (repo.root / "prompts/shared").symlink_to("../shared")
    repo.version("first")
    repo.run("install")
    repo.git("push", "-u", "origin", "main")
    repo.write("shared/tone.txt", "rude")
    repo.commit()
    assert "shared/tone.txt" in repo.refused()
    (repo.root / "prompts/outside").symlink_to(repo.root.parent)
    assert "does not track" in repo.record(code=2)
    repo.commit()
    assert "does not track" in repo.try_git("push")[1]
    repo.git("push", "--no-verify")
    (repo.root / "prompts/outside").unlink()
    repo.version("repaired")
    assert "PASS" in repo.git("push")


def test_a_dirty_submodule_is_refused_and_ignored_files_are_named(pushed):
    library = pushed.clone("library")
    pushed.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "prompts/library")
    pushed.write(".gitignore", "local.txt\n")
    pushed.write("prompts/local.txt", "mine")
    assert "Git ignores these, so a change to them is not seen: prompts/local.txt" in pushed.record()
    pushed.commit()
    assert "PASS" in pushed.git("push")
    pushed.write("prompts/library/prompts/system.txt", "edited")
    assert "uncommitted changes" in pushed.record(code=2)


def _worktree(repo):
    repo.git("worktree", "add", "-b", "linked", "../linked")
    return Repo(repo.root.parent / "linked")


def _sparse(repo):
    clone = repo.clone("sparse", "--sparse")
    clone.git("sparse-checkout", "set", "--sparse-index", "prompts")
    return clone


def _partial(repo):
    repo.remote.git("config", "uploadpack.allowFilter", "true")
    return repo.clone("partial", "--filter=blob:none")


LAYOUTS = {
    "linked worktree": _worktree,
    "shallow": lambda repo: repo.clone("shallow", "--depth=1"),
    "partial": _partial,
    "sparse": _sparse,
    "autocrlf": lambda repo: repo.clone("crlf", "--config", "core.autocrlf=true"),
    "spaces and accents": lambda repo: repo.clone("mi proyecto ñ"),
    "sha256": lambda repo: repo.clone("sha256"),
    "lfs": lambda repo: repo.clone("lfs"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_gate_in_every_kind_of_clone(tmp_path, layout):
    if layout == "lfs" and not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    origin = Repo.create(tmp_path, *["--object-format=sha256"] * (layout == "sha256"))
    origin.write("prompts/año nuevo.txt", "one\ntwo\n")
    origin.version("first")
    origin.version("second")
    origin.git("push", "-u", "origin", "main")
    repo = LAYOUTS[layout](origin)
    if layout == "lfs":
        repo.git("lfs", "install", "--local")
        repo.git("lfs", "track", "*.msgpack", "*.bin")
        repo.write("prompts/index.bin", b"\0large")
    inside = Repo(repo.root / "prompts")
    inside.run("install")
    assert inside.json("show")["suites"][0]["evaluated"] == (layout != "lfs")

    repo.write("prompts/año nuevo.txt", "one\r\nthree\r\n")
    inside.record(CASES | BROKEN)
    inside.git("add", "--all", "..")
    assert "refund-1" in inside.git("commit", "-m", "third")
    assert "año nuevo.txt" in inside.refused("origin", "HEAD:main")
    assert "refund-1" in inside.refused("origin", "HEAD:refs/heads/topic")
    inside.run("approve", "refund-1", "--reason", "accepted")
    inside.git("commit", "-m", "approve")
    assert "PASS" in inside.git("push", "origin", "HEAD:main")
    origin.remote.run("verify", "main")
    assert layout != "lfs" or list((origin.remote.root / "lfs/objects").iterdir())


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_a_new_version(pushed, flag):
    pushed.git("update-index", flag, "prompts/system.txt")
    assert pushed.json("status")["suites"][0]["evaluated"]
    pushed.write("prompts/system.txt", "other")
    assert not pushed.json("status")["suites"][0]["evaluated"]


@pytest.mark.skipif(not shutil.which("husky"), reason="needs husky")
def test_husky(repo):
    subprocess.run(["husky"], cwd=repo.root, check=True)
    repo.write(".husky/pre-push", "cat >/dev/null\necho my own check\n")
    repo.run("install")
    subprocess.run(["husky"], cwd=repo.root, check=True)
    repo.version("first")
    repo.version("second", BROKEN)
    assert "my own check" in repo.refused("origin", "main")
    assert repo.json("status")["hook"]


@pytest.mark.skipif(not shutil.which("lefthook"), reason="needs lefthook")
def test_lefthook(repo):
    repo.write("lefthook.yml", "pre-push:\n  scripts:\n    evalstore.sh:\n      runner: sh\n      use_stdin: true\n")
    repo.write(".lefthook/pre-push/evalstore.sh", 'exec evalstore hook pre-push "$@"\n')
    repo.write("evalstore.toml", CONFIG)
    subprocess.run(["lefthook", "install"], cwd=repo.root, check=True)
    repo.version("first")
    repo.git("push", "-u", "origin", "main")
    repo.git("switch", "-c", "topic")
    repo.version("second", BROKEN)
    repo.git("switch", "main")
    assert "refund-1" in repo.refused("origin", "topic")


def test_releases_pushed_together_are_judged_against_each_other(pushed):
    pushed.version("second", {"refund-3": "1"})
    pushed.git("tag", "v1.0")
    pushed.version("third")
    pushed.git("tag", "v1.1")
    pushed.git("tag", "v1.1-again")
    assert pushed.refused("--tags").count("BLOCKED") == 2


def test_the_command_that_a_blocked_release_prints_knows_a_case_that_main_has_lost(pushed):
    pushed.git("push", "origin", "main:refs/tags/v1")
    pushed.version("second", {"refund-1": None})
    pushed.git("push", "--no-verify")
    (line,) = (
        line for line in pushed.refused("origin", "main:refs/tags/v2").splitlines() if "evalstore approve" in line
    )
    pushed.follow(line)
    pushed.commit()
    assert "PASS" in pushed.git("push", "origin", "main:refs/tags/v2")


def test_a_fork_that_was_synced_on_the_forge_is_asked_for_its_default_branch(pushed):
    fork = pushed.clone("fork")
    fork.run("install")
    pushed.version("fix", {"refund-3": "1"})
    pushed.git("push")
    fork.git("remote", "add", "--fetch", "upstream", pushed.root)
    fork.git("switch", "-c", "topic", "upstream/main")
    fork.version("second")
    assert "refund-3" in fork.refused("origin", "topic")
