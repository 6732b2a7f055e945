import json
import os
import sys

import pytest
from support import CONFIG, rules

DRIFTED = {"refund-1": "0"}


def test_a_case_that_fails_on_the_baseline_too_is_drift_which_lifts_no_critical_block(landed):
    landed.prompt("second", {"refund-2": "0"})
    landed.world(drifted=DRIFTED)
    found = rules(landed.repo.json("run", "--drift"))
    assert (found["drift"], found["critical-regression"]) == (["refund-1"], ["refund-1", "refund-2"])
    assert landed.asked[2:] == [{"refund-1": 3, "refund-2": 3}]
    assert landed.repo.json("run", "--drift")["calls"] == 0
    assert len(landed.repo.git("worktree", "list").splitlines()) == 1


def test_drift_is_suggested_until_it_is_tried_and_blame_accuses_no_commit_of_it(landed):
    repo = landed.repo
    landed.prompt("second", {"refund-2": "0"})
    landed.world(drifted=DRIFTED)
    assert "evalstore run --drift" in repo.json("run")["suites"][0]["commands"]
    repo.commit()
    culprit = repo.git("rev-parse", "--short=7", "HEAD")
    assert "evalstore run --drift" not in repo.json("run", "--drift")["suites"][0]["commands"]
    repo.commit()
    drifted, broken = repo.run("blame", "refund-1"), repo.run("blame", "refund-2")
    assert drifted.startswith("refund-1 fails. No commit broke it") and "+second" not in drifted
    assert broken.startswith(f"refund-2 fails. It broke in {culprit}.")


@pytest.mark.parametrize("needs", [".env", "app/node_modules/lib.js", "env/pyvenv.cfg"])
def test_the_checkout_has_the_untracked_dependencies_and_the_push_goes_through(fresh, needs):
    fresh.repo.write(".gitignore", ".env\nnode_modules/\nenv/\n")
    fresh.repo.write("app/index.js", "")
    fresh.land("--repeat", "1")
    fresh.repo.run("install")
    needed = fresh.repo.write(needs, "")
    fresh.prompt("second")
    fresh.world(drifted={"visa-1": "0"}, needs=needs, once=True)
    fresh.repo.run("run", "--drift")
    fresh.repo.commit()
    assert "drift" in fresh.repo.git("push")
    assert needed.exists()


@pytest.mark.parametrize(
    "world",
    [{"needs": "data", "otherwise": "e"}, {"needs": "data", "otherwise": "0"}, {"at": {"3": {"status": 2}}}],
    ids=["errors", "fails everything", "crashes"],
)
def test_a_checkout_that_does_not_work_excuses_nothing(landed, world):
    landed.repo.write("data", "")
    landed.prompt("second")
    landed.world(drifted=DRIFTED, **world)
    assert "counts as drift" in landed.repo.run("run", "--drift", code=2)
    assert rules(landed.repo.json("check", "--head", "WORK"), "block") == {"critical-regression": ["refund-1"]}
    assert len(landed.repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("way", ["PYTHONPATH", "editable install", "absolute command"])
def test_the_baseline_is_not_run_on_the_new_prompt(repo, monkeypatch, way):
    """Each of these leads back to the working directory, where the break would then look like drift."""
    repo.write(".gitignore", ".venv/\n__pycache__/\n")
    repo.write("prompts/wording.py", "GOOD = True\n")
    repo.write(
        "main.py",
        "import json, os, site, sys\n"
        "sys.path.append(os.path.join(os.path.dirname(__file__), 'prompts' * ('own' in sys.argv)))\n"
        "site.addsitedir('.venv/lib/python3/site-packages')\n"
        "from wording import GOOD\n"
        "rows = [{'id': 'a', 'type': 'refund', 'passed': GOOD}, {'id': 'b', 'type': 'visa', 'passed': True}]\n"
        "ids = json.load(open(os.environ['EVALSTORE_CASES'])) if 'EVALSTORE_CASES' in os.environ else 'ab'\n"
        "json.dump([rows[id == 'b'] for id in ids], open(os.environ['EVALSTORE_OUTPUT'], 'w'))\n",
    )
    command = [sys.executable, "-B", "main.py"]
    if way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(repo.root / "prompts"))
    elif way == "editable install":
        repo.write(".venv/pyvenv.cfg", "")
        repo.write(".venv/lib/python3/site-packages/app.pth", str(repo.root / "prompts"))
    else:
        command[2:] = [str(repo.root / "main.py"), "own"]
    repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps(command)}")
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.write("prompts/wording.py", "GOOD = False\n")
    report = repo.json("run", "--drift")
    assert (report["calls"], rules(report, "block")) == (7, {"critical-regression": ["a"]})


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_workspace_package_that_holds_the_change_is_refused(landed):
    (landed.repo.root / "node_modules").mkdir()
    (landed.repo.root / "node_modules/prompts").symlink_to("../prompts")
    landed.prompt("second", {"refund-1": "0"})
    assert "would still read the new file" in landed.repo.run("run", "--drift", code=2)


def test_a_break_in_the_only_cases_that_need_an_ignored_file_is_not_drift(landed):
    landed.repo.write(".gitignore", "index/\n")
    landed.repo.write("index/refunds.txt", "")
    landed.prompt("second", {"refund-1": "0", "refund-2": "0"})
    landed.world(needs="index/refunds.txt", otherwise="0", **{"for": "refund"})
    assert rules(landed.repo.json("run", "--drift"), "block") == {"critical-regression": ["refund-1", "refund-2"]}


def test_a_break_in_an_unevaluated_baseline_is_no_drift(landed):
    landed.prompt("second", {"refund-1": "0"})
    landed.repo.commit()
    landed.repo.git("push")
    assert rules(landed.repo.json("run", "--drift"), "block") == {"critical-regression": ["refund-1"]}
    assert "first" in landed.starts[-1]["prompt"]


@pytest.mark.parametrize("passed_since", [False, True])
def test_drift_excuses_a_case_in_later_versions_until_it_passes_again(landed, passed_since):
    release = landed.repo.git("rev-parse", "HEAD")
    landed.prompt("second")
    landed.land()
    landed.prompt("third")
    landed.world(drifted={"visa-1": "0"})
    landed.land("--drift")
    if passed_since:
        landed.prompt("mended")
        landed.land()
    landed.prompt("last", {"visa-1": "0"})
    found = rules(landed.repo.json("run", "--against", release))
    assert ("regression" in found, "drift" in found) == (passed_since, not passed_since)


def test_a_renamed_suite_is_tried_with_the_command_that_it_had(repo):
    repo.write("prompts/system.txt", "first")
    repo.write(
        "main.py",
        "import json, os, sys\n"
        "ids = json.load(open(os.environ['EVALSTORE_CASES'])) if 'EVALSTORE_CASES' in os.environ else 'ab'\n"
        "rows = [{'id': id, 'passed': id not in sys.argv} for id in ids]\n"
        "json.dump(rows, open(os.environ['EVALSTORE_OUTPUT'], 'w'))\n",
    )

    def configure(name, *failing):
        command = json.dumps([sys.executable, "main.py", *failing])
        repo.write("evalstore.toml", f'[suites.{name}]\nwatch = ["prompts/**"]\ncommand = {command}\n')

    configure("first")
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    configure("cheap", "a")
    repo.write("prompts/system.txt", "second")
    found = rules(repo.json("run", "--drift", "--repeat", "1"))
    assert found["regression"] == ["a"] and "drift" not in found
