import random
from collections import Counter

import pytest
from made_up import hostile_history, is_only_text, random_history
from support import CASES, CONFIG, Repo

from evalstore.history import commits


def versions(repo, *arguments):
    return repo.json("log", *arguments)["suites"][0]["versions"]


def story(repo, *arguments):
    """Return (subject, cases broken, cases fixed) for each version, newest first."""
    return [
        (each["subject"], *((each["changes"] or {}).get(key) for key in ("newly_failing", "newly_passing")))
        for each in versions(repo, *arguments)
    ]


@pytest.fixture
def three(repo):
    repo.version("one", {}, "--label", "start")
    repo.write("README.md", "unwatched")
    repo.commit("docs")
    repo.version("two", {"refund-1": "0", "visa-3": "1"})
    repo.version("three", {"visa-3": "1"})
    return repo


def test_each_version_has_its_commit_and_the_figures_of_show(three):
    assert story(three) == [("three", 0, 1), ("two", 1, 1), ("one", None, None)]
    for version, revision in zip(versions(three), ("HEAD", "HEAD~1", "HEAD~3"), strict=True):
        shown = three.json("show", revision)["suites"][0]
        assert version["commit"] == three.git("rev-parse", revision)
        assert all(version[key] == shown[key] for key in shown.keys() - {"name", "types"})
    text = three.run("log")
    assert "83.3% (43.6 to 97.0)" in text and "[start] one" in text
    assert "refund  66.7%  █▁█   66.7%   33.3%    66.7%" in text


def test_ranges_limits_and_types(three):
    assert story(three, "HEAD~2..") == story(three, "start..main") == story(three, "-n", "2") == story(three)[:2]
    assert story(three, "HEAD~1^!") == story(three, "HEAD~1", "^start") == [("two", 1, 1)]
    assert story(three, "HEAD~2") == [("one", None, None)]
    assert story(three, "--type", "VISA") == [("three", 0, 0), ("two", 0, 1), ("one", None, None)]
    assert [each["rate"] for each in versions(three, "--type", "visa")] == [1, 1, 2 / 3]
    assert "No version here has results" in three.run("log", "HEAD..HEAD")
    assert "Did you mean 'visa'" in three.run("log", "--type", "vsia", code=2)
    assert "Did you mean 'main'" in three.run("log", "start..mian", code=2)


def test_the_working_directory_counts_once_it_has_results(repo):
    assert versions(repo) == []
    repo.record()
    assert [each["commit"] for each in versions(repo)] == [None]
    repo.commit("one")
    repo.write("prompts/new.txt", "untracked")
    assert "in the working directory, has no results" in repo.run("log")
    repo.record(CASES | {"visa-1": "0"})
    assert story(repo) == story(repo, "WORK") == [(None, 1, 0), ("one", None, None)]
    assert story(repo, "HEAD") == [("one", None, None)]


def branches(repo):
    repo.version("base")
    repo.git("switch", "-c", "side")
    repo.version("side breaks", {"visa-1": "0"}, file="side.txt")
    repo.version("side fixes another", {"visa-1": "0", "visa-3": "1"}, file="side.txt")
    repo.git("switch", "main")


def test_a_merge_counts_each_change_once(repo):
    branches(repo)
    repo.version("main fixes", {"refund-3": "1"})
    repo.git("merge", "side", "-m", "merge")
    repo.version("after", {"visa-1": "0", "visa-3": "1", "refund-3": "1", "visa-2": "0"})
    found = story(repo)
    assert found[0] == ("after", 1, 0) and len(versions(repo)[0]["previous"]) == 2
    assert set(found[1:-1]) == {("main fixes", 0, 1), ("side breaks", 1, 0), ("side fixes another", 0, 1)}
    assert story(repo, "--first-parent") == [("after", 2, 1), ("main fixes", 0, 1), ("base", None, None)]


def test_a_merge_that_brings_a_branchs_version_is_no_further_step(repo):
    branches(repo)
    repo.git("merge", "--no-ff", "side", "-m", "merge")
    assert [subject for subject, *_ in story(repo)] == ["side fixes another", "side breaks", "base"]
    assert story(repo, "--first-parent") == [("merge", 1, 1), ("base", None, None)]


def test_a_squash_is_one_step_and_its_drafts_are_on_offer(repo):
    branches(repo)
    repo.git("merge", "--squash", "side")
    repo.commit("squash")
    assert story(repo) == [("squash", 1, 1), ("base", None, None)]
    assert "1 more version has results but no commit" in repo.run("log")
    assert [each["committed"] for each in versions(repo, "--all")] == [True, False, True]


def test_recording_again_is_a_step_and_reruns_are_not(repo):
    repo.version("one", {"visa-1": "111"})
    repo.version("two", {"visa-1": "0"})
    repo.record({"visa-1": "111"}, "--rerun")
    repo.commit("reruns")
    assert story(repo) == [("two", 0, 0), ("one", None, None)]
    assert versions(repo)[0]["changes"]["flaky"] == 1
    repo.record(CASES | {"visa-2": "0"})
    repo.commit("again")
    assert story(repo)[0] == ("again", 1, 0) and versions(repo)[0]["recorded_again"]
    assert versions(repo)[1]["passed"] == 3 and versions(repo)[1]["reruns"] == 3


def test_a_subset_that_records_over_cases_is_a_step(repo):
    repo.version("one")
    repo.record({"visa-1": "0"}, "--subset", "nightly")
    repo.commit("nightly")
    assert story(repo) == [("nightly", 1, 0), ("one", None, None)]


def test_later_results_belong_to_the_commit_that_has_the_files(repo):
    (repo.root / "evalstore.toml").unlink()
    repo.commit("before the config")
    repo.write("evalstore.toml", CONFIG)
    repo.write("prompts/system.txt", "second")
    repo.commit("prompt")
    repo.record(CASES | {"visa-1": "0"})
    repo.commit("its results")
    repo.record(CASES, "--at", "HEAD~2")
    expected = [("prompt", 1, 0), ("before the config", None, None)]
    assert story(repo) == expected
    repo.commit("backfill")
    repo.git("rm", "-r", f".evalstore/default/{versions(repo)[1]['version']}")
    repo.commit("prune")
    assert story(repo) == expected


@pytest.mark.parametrize("by_git", [True, False])
def test_a_revert_returns_to_the_earlier_version(repo, by_git):
    repo.version("one")
    repo.version("two", {"visa-1": "0"})
    if by_git:
        repo.git("revert", "--no-commit", "HEAD")
    repo.write("prompts/system.txt", "one")
    repo.commit("back")
    assert story(repo) == [("back", 0, 1), ("two", 1, 0), ("one", None, None)]
    assert "back (back to an earlier version)" in repo.run("log")


def test_a_subset_is_marked_and_stays_out_of_the_trend(repo):
    repo.version("one")
    repo.write("prompts/system.txt", "two")
    repo.record({"refund-1": "1"}, "--subset", "smoke")
    repo.commit("two")
    repo.version("three", {"visa-1": "0"})
    assert story(repo)[:2] == [("three", 1, 0), ("two", 0, 0)]
    assert "two (subset smoke)" in repo.run("log") and "over 2 full versions" in repo.run("log")


def test_pruned_versions_stay_and_a_shallow_clone_says_what_it_lacks(three):
    before = versions(three)
    three.git("push", "origin", "main")
    shallow = three.clone("shallow", "--depth", "1")
    assert story(shallow) == [("three", None, None)] and "git fetch --unshallow" in shallow.run("log")
    drafts = versions(shallow, "--all")
    assert [(each["version"], each["changes"]) for each in drafts] == [(e["version"], e["changes"]) for e in before]
    assert versions(three.remote) == before
    three.git("rm", "-r", *(f".evalstore/default/{each['version']}" for each in before[1:]))
    three.commit("prune")
    assert versions(three) == before


@pytest.mark.parametrize("init", [(), ("--object-format=sha256",)])
def test_each_commit_is_hashed_by_its_own_config_and_links(tmp_path, init):
    repo = Repo.create(tmp_path, *init, config='watch = ["old/*.txt"]\n')
    steps = [
        {"old/a.txt": "1"},
        {"old/b é\n.txt": "2", "old/c.md": "unwatched"},
        {"evalstore.toml": CONFIG, "shared/deep/a": "3"},
        {"shared/deep/a": "4"},
        {"shared/other/new": "5"},
    ]
    for number, files in enumerate(steps):
        for path, text in files.items():
            repo.write(path, text)
        if number == 2:
            (repo.root / "prompts" / "link").symlink_to("../shared")
        repo.record()
        repo.commit(f"step {number}")
    repo.write("evalstore.toml", "broken [")
    repo.commit("broken")
    repo.write("evalstore.toml", CONFIG)
    repo.commit("mended")
    repo.git("config", "log.showRoot", "false")
    repo.git("config", "diff.renames", "copies")
    assert [subject for subject, *_ in story(repo)] == [f"step {number}" for number in (4, 3, 2, 1, 0)]


def test_suites_have_their_own_histories(repo):
    repo.write("evalstore.toml", '[suites.a]\nwatch = ["prompts/a"]\n[suites.b]\nwatch = ["prompts/b"]\n')
    for number, name in enumerate("aba"):
        repo.version(f"draft {number}", {}, "--suite", name, file=name)
    assert [len(suite["versions"]) for suite in repo.json("log")["suites"]] == [2, 1]
    assert len(versions(repo, "--suite", "b")) == 1


def test_damage_in_an_old_commit_costs_only_that_version_until_it_is_mended(repo):
    repo.version("one")
    repo.write("prompts/system.txt", "two")
    repo.record()
    lost = versions(repo)[0]["version"]
    repo.write("prompts/system.txt", "three")
    repo.record()
    run = next((repo.root / ".evalstore/default" / lost).glob("?" * 16 + ".msgpack"))
    sound = run.read_bytes()
    run.write_bytes(b"damaged")
    repo.write("prompts/system.txt", "two")
    repo.commit("two")
    repo.write("prompts/system.txt", "three")
    repo.commit("three")
    assert [subject for subject, *_ in story(repo)] == ["three", "one"]
    assert f"Version {lost[:8]} is left out" in repo.run("log")
    run.write_bytes(sound)
    repo.commit("mended")
    assert [subject for subject, *_ in story(repo)] == ["three", "two", "one"]
    assert "left out" not in repo.run("log")


def test_later_damage_does_not_reach_back_to_a_sound_commit(three):
    before = versions(three)
    next((three.root / ".evalstore/default" / before[1]["version"]).glob("?" * 16 + ".msgpack")).write_bytes(b"bad")
    three.commit("damage")
    assert versions(three) == before


def test_a_link_that_led_nowhere_brings_in_its_target_once_there_is_one(repo):
    repo.version("one")
    (repo.root / "prompts" / "link").symlink_to("../shared/text")
    repo.commit("a dangling link")
    repo.write("shared/text", "now there")
    repo.record(CASES | {"visa-1": "0"})
    repo.commit("its target")
    assert story(repo, "HEAD") == [("its target", 1, 0), ("one", None, None)]


def test_results_committed_late_and_then_recorded_again_are_two_steps(repo):
    repo.commit("files")
    repo.record()
    repo.commit("results")
    holder = repo.git("rev-parse", "HEAD")
    repo.record(CASES | {"visa-1": "0"})
    repo.commit("again")
    assert story(repo) == [("again", 1, 0), ("files", None, None)]
    assert versions(repo)[1]["name"] == holder[:10]


@pytest.mark.parametrize(("seed", "noisy"), [(0, False), (1, False), (3, False), (2, True), (5, True)])
def test_gains_and_losses_are_those_of_diff(repo, seed, noisy):
    random_history(repo, seed, noisy)
    for version in versions(repo)[:-1]:
        expected = Counter(
            each["change"] for each in repo.json("diff", *version["previous"], version["name"])["suites"][0]["changes"]
        )
        assert version["changes"] == {change: expected[change] for change in version["changes"]}


def test_users_text_stays_text(repo):
    hostile_history(repo)
    assert is_only_text(repo.run("log"))


@pytest.mark.parametrize("seed", range(3))
def test_a_limit_reads_little_history_and_changes_no_line(repo, monkeypatch, seed):
    chance = random.Random(seed)
    repo.version("first")
    repo.git("branch", "side")
    for number in range(24):
        habit = chance.choice(["version", "version", "again", "back", "unevaluated", "docs", "side", "side", "merge"])
        flips = {chance.choice(list(CASES)): chance.choice(["0", "1", "10"])}
        if habit == "version":
            repo.version(f"main {number}", flips)
        elif habit == "back":
            repo.write("prompts/system.txt", "first")
        elif habit == "again":
            repo.record(CASES | flips, "--at", "WORK")
        elif habit == "side":
            repo.git("switch", "side")
            repo.version(f"side {number}", flips, file="side.txt")
            repo.git("switch", "main")
        elif habit == "merge":
            repo.git("merge", "--no-ff", "--no-verify", "-m", habit, "side")
            repo.git("branch", "--force", "side")
        else:
            repo.write("README.md" if habit == "docs" else "prompts/system.txt", f"{habit} {number}")
        repo.commit(f"{habit} {number}")
    for number in range(3):
        repo.version(f"last {number}")

    stretches, read = [], commits.stretch
    monkeypatch.setattr(commits, "stretch", lambda *a, **k: stretches.append(read(*a, **k)) or stretches[-1])
    assert versions(repo, "-n", "1") and [len(each.parents) for each in stretches] == [6]
    for options in ([], ["--first-parent"], ["HEAD~6"], ["HEAD~13"], ["HEAD~9..HEAD~3"]):
        everything = versions(repo, *options)
        for most in (1, 2, 5):
            assert versions(repo, *options, "-n", most) == everything[:most]
