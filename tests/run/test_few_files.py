"""However many rounds a `run` takes, it adds one file of results and one of text."""

import random
import shutil

from support import changes

WORDS = {str(start): {"row": {"output": f"words {start}", "model": f"m{start}"}} for start in range(1, 30)}


def added(repo):
    return repo.git("diff", "--cached", "--name-only", "--diff-filter=A", ".evalstore/default").split()


def test_the_rounds_of_a_run_are_in_two_files_that_are_marked_as_generated(fresh):
    repo = fresh.repo
    fresh.world(at=WORDS)
    repo.run("run", "--repeat", "3")
    assert len(fresh.starts) > 1 and len(added(repo)) == 2 == len(repo.stored())
    assert repo.json("verify")["runs"] == len(fresh.starts) and not repo.git("diff", "--name-only")
    assert {trial["output"] for trial in repo.json("export")["trials"]} == {"words 1", "words 2", "words 3"}
    assert repo.git("check-attr", "linguist-generated", *added(repo)).count(": set") == 2
    assert repo.json("run", "--repeat", "3")["calls"] == 0 and len(repo.stored()) == 2


def test_reruns_that_fail_midway_are_joined_too_and_resumed(landed):
    repo = landed.repo
    landed.prompt("second", {"refund-1": "0", "visa-1": "0"})
    landed.world(at=WORDS | {"2": {"after": 1, "status": 3}})
    repo.run("run", code=2)
    assert len(added(repo)) == 2
    landed.world(at=WORDS)
    assert changes(repo.json("run", "--rerun"))["refund-1"] == "newly_failing"
    assert None not in landed.asked and len(added(repo)) == 4


def test_the_rounds_share_one_system_prompt(fresh):
    system = random.Random(0).randbytes(6000).hex(" ")
    fresh.world(at={str(n): {"row": {"messages": [["system", system], ["assistant", str(n)]]}} for n in (1, 2, 3)})
    fresh.repo.run("run", "--repeat", "3")
    (text,) = fresh.repo.stored("*.text-*")
    assert text.stat().st_size < 2 * 6000 and fresh.repo.run("export").count(system) == 18


def test_results_that_could_not_be_staged_are_staged_by_the_next_run(fresh):
    fresh.world(at={"1": {"shell": "touch .git/index.lock"}})
    fresh.repo.run("run", "--repeat", "1", code=2)
    (fresh.repo.root / ".git/index.lock").unlink()
    assert fresh.repo.json("run", "--repeat", "1")["calls"] == 0 and len(added(fresh.repo)) == 1


def test_runs_that_are_in_two_files_count_once(fresh, monkeypatch):
    monkeypatch.setattr("evalstore.store.write.remove", lambda git, paths: None)
    fresh.repo.run("run", "--repeat", "3")
    assert len(fresh.repo.stored()) == len(fresh.starts) + 1
    assert fresh.repo.json("show")["suites"][0]["trials"] == 18


def test_purging_the_text_leaves_every_run(fresh):
    fresh.world(at=WORDS)
    fresh.repo.run("run", "--repeat", "3")
    (text,) = fresh.repo.stored("*.text-*.msgpack")
    assert b"words 2" in fresh.repo.stored_bytes()
    shutil.move(text, fresh.outside)
    assert b"words" not in fresh.repo.stored_bytes() and "not damage" in fresh.repo.run("verify")
    assert fresh.repo.json("show")["suites"][0]["trials"] == 18


def test_an_earlier_store_gains_the_mark_unless_its_owner_decided(repo):
    for present, marked in (("*.msgpack -text\n", "set"), ("*.msgpack -text -linguist-generated\n", "unset")):
        repo.write(".evalstore/.gitattributes", present)
        repo.record()
        assert repo.git("check-attr", "linguist-generated", repo.stored()[0]).endswith(f": {marked}")
