"""`restore` writes only watched files and the command, and overwrites nothing that it has not saved."""

import pytest
from support import CASES, CONFIG, rows

from evalstore.errors import EvalstoreError
from evalstore.record.command_setting import with_command


def read(repo, path):
    return (repo.root / path).read_text()


def test_a_file_that_is_no_longer_watched_stays_and_so_does_watch(repo):
    repo.write("evalstore.toml", CONFIG.replace('"prompts/**"', '"prompts/**", "app.py"'))
    repo.write("app.py", "old code")
    repo.version("first")
    repo.write("evalstore.toml", CONFIG)
    repo.version("second")
    repo.write("app.py", "a day of work")
    repo.write("prompts/system.txt", "an idea")

    output = repo.run("restore", "HEAD~")
    assert "in part: prompts/system.txt" in output and ": app.py" in output
    assert (read(repo, "prompts/system.txt"), read(repo, "app.py")) == ("first", "a day of work")
    assert read(repo, "evalstore.toml") == CONFIG
    repo.run("restore", output.split()[-1])
    assert read(repo, "prompts/system.txt") == "an idea"


def test_a_file_that_the_version_did_not_watch_stays(repo):
    repo.write("app.py", "old code")
    repo.version("first")
    repo.write("evalstore.toml", CONFIG.replace('"prompts/**"', '"prompts/**", "*.py"'))
    repo.write("app.py", "new code")
    repo.write("more.py", "more code")
    assert repo.json("restore", "HEAD")["still_differing"] == ["app.py", "more.py"]
    assert (read(repo, "app.py"), read(repo, "more.py")) == ("new code", "more code")


@pytest.mark.parametrize("present", [True, False])
def test_an_ignored_file_is_never_written(repo, present):
    local = repo.write("prompts/local.yaml", "model: small")
    repo.version("first")
    local.unlink()
    repo.write(".gitignore", "local.yaml")
    repo.version("second")
    if present:
        local.write_text("my only copy")
    assert repo.json("restore", "HEAD~")["still_differing"] == ["prompts/local.yaml"]
    assert read(repo, "prompts/system.txt") == "first"
    assert [each.read_text() for each in repo.root.glob("prompts/local*")] == ["my only copy"] * present


@pytest.mark.parametrize(("then", "now"), [("prompts/a", "prompts/a/b.local"), ("prompts/a/b", "prompts/a")])
def test_an_unsaved_file_in_the_way_stops_everything(repo, then, now):
    repo.write(then, "committed")
    repo.version("first")
    repo.git("rm", "-r", "prompts/a")
    repo.write("evalstore.toml", CONFIG.replace('"prompts/**"', '"prompts/*.txt", "prompts/**/b", "!**/*.local"'))
    if now.endswith(".local"):
        repo.write("evalstore.toml", CONFIG.replace('"prompts/**"', '"prompts/**", "!**/*.local"'))
    repo.version("second")
    repo.write(now, "my only copy")
    assert f"not saved first: {now}" in repo.run("restore", "HEAD~", code=2)
    assert (read(repo, now), read(repo, "prompts/system.txt")) == ("my only copy", "second")


def test_a_watched_file_and_a_folder_can_trade_places(repo):
    repo.write("prompts/a", "a file")
    repo.version("first")
    (repo.root / "prompts/a").unlink()
    repo.write("prompts/a/b", "in a folder")
    back = repo.json("restore", "HEAD")["previous"]
    assert read(repo, "prompts/a") == "a file"
    repo.run("restore", back)
    assert read(repo, "prompts/a/b") == "in a folder"


def test_the_targets_of_a_link_are_neither_deleted_nor_overwritten_unsaved(repo):
    link = repo.root / "prompts/current.txt"
    repo.write("drafts/one.txt", "one")
    repo.write("drafts/two.txt", "two")
    link.symlink_to("../drafts/one.txt")
    repo.version("first")
    link.unlink()
    link.symlink_to("../drafts/two.txt")
    back = repo.json("restore", "HEAD")["previous"]
    assert (link.read_text(), repo.git("status", "--porcelain")) == ("one", "")
    repo.run("restore", back)
    repo.write("drafts/one.txt", "edited while nothing watched it")
    assert "drafts/one.txt" in repo.run("restore", "HEAD", code=2)
    assert link.read_text() == "two"


@pytest.mark.parametrize("watch", ['"prompts/**"', '"**"'])
def test_of_the_config_only_the_command_comes_back(repo, watch):
    start = CONFIG.replace('"prompts/**"', watch)
    repo.write("evalstore.toml", f"{start}command = 'eval'\n")
    repo.version("first")
    policy = '# Ours.\ntext = "local"\nmask = ["ACCT-[0-9]+"]\n'
    repo.write("evalstore.toml", f'{start}command = "eval --fast"  # Cheaper.\n{policy}')
    back = repo.json("restore", "HEAD")["previous"]
    assert read(repo, "evalstore.toml") == f"{start}command = 'eval'\n{policy}"
    repo.run("restore", back)
    assert read(repo, "evalstore.toml") == f'{start}command = "eval --fast"  # Cheaper.\n{policy}'


def test_committed_text_is_not_committed_again_once_text_is_to_stay_local(repo):
    for name in ("one", "two"):
        repo.write("prompts/system.txt", name)
        repo.record([row | {"output": f"answer {name}"} for row in rows(CASES)])
        repo.commit()
    repo.write("evalstore.toml", CONFIG + 'text = "local"\n')
    repo.run("restore", "HEAD~")
    staged = repo.git("diff", "--cached", "--name-only")
    assert ".msgpack" in staged and ".text-" not in staged
    assert "answer one" in repo.run("show", "--case", "visa-1")


@pytest.mark.parametrize("setting", ['text = "local"', 'mask = ["one"]'])
def test_an_attempts_text_is_not_staged_under_stricter_settings(repo, setting):
    repo.version("first")
    for name in ("one", "two"):
        repo.write("prompts/system.txt", name)
        repo.record([row | {"output": name} for row in rows(CASES)], "--label", name)
    repo.write("evalstore.toml", CONFIG + setting)
    assert repo.json("restore", "one")["evaluated"]
    assert not repo.stored("*.text-*")
    repo.run("verify")


WATCH = 'watch = ["p"]\n'
NEW = 'command = "new"\n'
TWO_SUITES = f'{WATCH}command = "old"\n[suites.a]\n{{}}[suites.default]\n{{}}'


@pytest.mark.parametrize(
    ("before", "command", "after"),
    [
        (f'{WATCH}command = [\n  "a",  # ]\n  "b",\n]\nrepeat = 2', "new", f"{WATCH}{NEW}repeat = 2"),
        (f'{WATCH}command = """\ncommand = "x"\n"""\n', "new", WATCH + NEW),
        ('\ufeffcommand = "old"\r\nwatch = ["p"]\r\n', "new", '\ufeffcommand = "new"\r\nwatch = ["p"]\r\n'),
        (f'{WATCH}[map]\ncommand = "old"\n', "new", f'{NEW}{WATCH}[map]\ncommand = "old"\n'),
        (WATCH + NEW, "", WATCH),
        (WATCH + NEW, ("é", '"'), WATCH + 'command = ["é", "\\""]\n'),
        (TWO_SUITES.format("", ""), "new", TWO_SUITES.format("", NEW)),
        (TWO_SUITES.format(NEW, NEW), "old", TWO_SUITES.format(NEW, "")),
    ],
)
def test_one_suites_command_is_changed_and_the_other_lines_stay(before, command, after):
    assert with_command(before.encode(), "default", command, b"").decode() == after


def test_a_command_that_cannot_be_changed_alone_is_left_to_the_user():
    config = b'suites.default = {watch = ["p"], command = "old"}\n'
    with pytest.raises(EvalstoreError, match='yourself, then try again: command = "new"'):
        with_command(config, "default", "new", b"")
