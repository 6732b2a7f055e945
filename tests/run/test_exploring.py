"""Trying variants: nothing is lost, and only the winner's results are committed."""

import pytest
from support import CASES, Repo, changes


def staged_versions(repo):
    paths = repo.git("diff", "--cached", "--name-only", "--", ".evalstore/default").split()
    return {path.split("/")[2] for path in paths} - {"labels"}


def try_variants(landed):
    outputs = {}
    for name, changed in (("terse", {"visa-3": "1"}), ("polite", {"visa-1": "0"}), ("long", {})):
        landed.prompt(name, changed)
        if name == "polite":
            landed.repo.write("prompts/examples.txt", "please")
        outputs[name] = landed.repo.run("run", "--no-rerun", "--label", name, code=None)
    return outputs


def test_variants_can_be_compared_and_one_printed_command_brings_back_the_winner(landed):
    repo = landed.repo
    assert "evalstore restore terse" in try_variants(landed)["terse"]
    assert len(staged_versions(repo)) == 1
    repo.git("gc", "--prune=now")
    assert changes(repo.json("diff", "terse", "polite")) == {"visa-1": "newly_failing", "visa-3": "newly_failing"}
    patch = repo.run("diff", "terse", "polite", "--patch")
    assert '-{"text": "terse"' in patch and "+please" in patch
    assert sorted(each["labels"] for each in repo.json("restore")["kept"]) == [["long"], ["polite"], ["terse"]]

    repo.run("restore", "terse")
    assert "terse" in (repo.root / "prompts/system.txt").read_text()
    assert not (repo.root / "prompts/examples.txt").exists()
    assert staged_versions(repo) == {repo.json("show", "terse")["suites"][0]["version"]}
    repo.run("install")
    repo.git("commit", "--all", "-m", "terse")
    repo.git("push")
    repo.run("verify")
    assert landed.asked == [None] * 3


def test_restore_keeps_edits_that_were_never_evaluated(landed):
    landed.prompt("an idea")
    text = (landed.repo.root / "prompts/system.txt").read_text()
    back = landed.repo.run("restore", "HEAD").split()[-1]
    assert not landed.repo.git("status", "--porcelain")
    landed.repo.run("restore", back)
    assert (landed.repo.root / "prompts/system.txt").read_text() == text
    assert "is not a revision" in landed.repo.run("restore", "nothing", code=2)


def test_a_variant_of_the_command_is_restored_too(landed):
    landed.command.append("--model=small")
    landed.configure()
    landed.repo.run("run", "--label", "small")
    landed.repo.run("restore", "HEAD")
    assert not landed.repo.git("status", "--porcelain")
    assert landed.repo.json("restore", "small")["files"] == {"evalstore.toml": "edited"}
    assert landed.repo.json("run")["calls"] == 0


def test_going_back_by_hand_costs_nothing_and_attempts_do_not_crowd_the_log(landed):
    for number in range(9):
        landed.prompt(f"attempt {number}")
        landed.repo.run("run")
    assert len(landed.repo.git("rev-list", "--all", "--not", "HEAD").split()) == 0
    for version in landed.repo.json("restore")["kept"]:
        assert landed.repo.json("restore", version["version"][:8])["evaluated"]
    landed.prompt("attempt 0")
    assert landed.repo.json("run")["calls"] == 0
    assert len(staged_versions(landed.repo)) == 1


def test_results_stay_when_a_commit_or_the_index_has_their_files(landed):
    for name, then in (("committed", ["commit", "-m", "only the prompt", "prompts"]), ("staged", ["add", "prompts"])):
        landed.prompt(name)
        landed.repo.run("run")
        landed.repo.git(*then)
    landed.prompt("third")
    landed.repo.run("run")
    assert len(staged_versions(landed.repo)) == 3


def test_a_version_that_was_committed_is_no_longer_kept(landed):
    landed.prompt("second")
    landed.land()
    assert landed.repo.json("run")["calls"] == 0
    assert not landed.repo.git("for-each-ref", "refs/evalstore")


def test_labelled_recordings_are_kept_in_the_same_way(pushed):
    for name in ("one", "two"):
        pushed.write("prompts/system.txt", name)
        pushed.record(CASES, "--label", name)
    assert len(staged_versions(pushed)) == 1
    assert "+two" in pushed.run("diff", "one", "two", "--patch")
    assert pushed.json("restore", "one")["evaluated"]


def test_a_label_outlives_evaluating_its_files_afresh(landed):
    for name in ("polite", "short"):
        landed.prompt(name)
        landed.repo.run("run", "--label", name)
    landed.prompt("polite")
    landed.repo.run("run", "--again")
    assert sorted(each["labels"] for each in landed.repo.json("restore")["kept"]) == [["polite"], ["short"]]
    landed.repo.run("compare", "HEAD", "polite", "short")


def mirrored(repo):
    """Return the content of every object that a mirror of the repository gets."""
    mirror = Repo(repo.root.parent / "mirror.git")
    repo.git("init", "--bare", mirror.root)
    repo.git("push", "--mirror", mirror.root)
    assert mirror.run("check", "--head", "main", "--against", "main")
    return mirror.git("cat-file", "--batch-all-objects", "--batch")


def collect_garbage(repo):
    """Do what Git will do once every reflog entry is older than its usual limits."""
    repo.git("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now", "gc", "--prune=now")
    repo.git("fsck")


def test_no_push_sends_an_attempt_and_git_never_collects_it(landed):
    repo = landed.repo
    repo.run("install")
    notes = repo.write("prompts/notes.txt", "never committed")
    repo.run("run", "--label", "private")
    repo.run("restore", "HEAD")
    assert "never committed" not in mirrored(repo)
    collect_garbage(repo)
    assert repo.json("restore", "private")["evaluated"]
    assert notes.read_text() == "never committed"


@pytest.mark.parametrize("suffix", ["", "^{tree}"])
def test_a_ref_that_leads_to_an_attempt_itself_is_read_and_then_hidden_from_pushes(landed, suffix):
    repo = landed.repo
    notes = repo.write("prompts/notes.txt", "never committed")
    repo.run("run", "--label", "private")
    version = repo.json("restore", "HEAD")["previous"]
    ref = f"refs/evalstore/default/{version}"
    commit = repo.git("cat-file", "blob", ref)
    repo.git("update-ref", "-d", ref)
    repo.git("update-ref", ref, commit + suffix)
    repo.git("config", "--remove-section", "gc.refs/evalstore/*")
    if not suffix:
        assert "+never committed" in repo.run("diff", "HEAD", "private", "--patch")

    if suffix:
        repo.run("install")
        code, said = repo.try_git("push", "--mirror")
        assert code and "Push again" in said
    else:
        assert repo.json("restore")["kept"] == [{"version": version, "labels": ["private"]}]
    assert "never committed" not in mirrored(repo)
    collect_garbage(repo)
    assert repo.json("restore", version)["evaluated"]
    assert notes.read_text() == "never committed"


def test_a_clone_that_has_only_the_refs_keeps_nothing(landed):
    landed.prompt("an idea")
    landed.repo.run("run")
    landed.repo.git("push", "--mirror")
    other = landed.repo.clone("other")
    other.git("fetch", "origin", "refs/evalstore/*:refs/evalstore/*")
    assert other.json("restore")["kept"] == []


def test_a_file_that_is_ignored_since_the_last_commit_is_not_kept(landed):
    repo = landed.repo
    repo.write("prompts/local.txt", "harmless")
    landed.land()
    repo.git("rm", "--cached", "prompts/local.txt")
    repo.write(".gitignore", "local.txt")
    repo.write("prompts/local.txt", "for my eyes only")
    landed.prompt("an idea")
    repo.run("run", "--label", "idea")
    assert "for my eyes only" not in repo.git("cat-file", "--batch-all-objects", "--batch")
    assert repo.json("restore", "idea")["still_differing"] == []
