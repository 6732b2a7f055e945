"""Only the new and edited rows of `cases` files run, and the others are carried."""

import json
import random
import sys

import pytest
from support import changes, rules

HARNESS = """\
import glob, json, os
rows = [json.loads(line) for path in sorted(glob.glob("evals/*.jsonl")) for line in open(path)]
if path := os.environ.get("EVALSTORE_CASES"):
    ids = json.load(open(path))
    rows = [row for row in rows for _ in range(ids.count(row["id"]))]
known = open("prompts/system.txt").read().split()
with open(os.environ["EVALSTORE_OUTPUT"], "w") as results, open("../calls", "a") as calls:
    for row in rows[: int(os.environ.get("CRASH_AFTER", 1000))]:
        print(row["id"], file=calls)
        passed = row["input"].split()[0] in known and row["id"] != os.environ.get("FAILING")
        print(json.dumps(row | {"passed": passed, "output": row["input"].upper(), "tokens": 7}), file=results)
raise SystemExit(3 if "CRASH_AFTER" in os.environ else 0)
"""
COMMAND = f"command = {json.dumps([sys.executable, '-S', 'evals/run.py'])}\n"
CONFIG = 'watch = ["prompts/**", "evals/**"]\ncases = ["evals/*.jsonl"]\ncritical = ["refund*"]\n'


def row(case, word="good"):
    return {"id": case, "type": case.partition("-")[0], "input": f"{word} question on {case}"}


FIRST = [row("refund-1"), row("refund-2"), row("visa-1"), row("visa-2"), row("visa-3", "bad")]


def write(repo, rows, name="cases"):
    repo.write(f"evals/{name}.jsonl", "".join(json.dumps(each) + "\n" for each in rows))


def called(repo):
    """Return the cases that ran since the last look."""
    log = repo.root.parent / "calls"
    cases = set(log.read_text().split()) if log.exists() else set()
    log.unlink(missing_ok=True)
    return cases


def stored(repo):
    """Return each case's first trial."""
    ids = [each["id"] for each in repo.json("show", "--all")["suites"][0]["results"]]
    cases = repo.json("show", *(f"--case={case}" for case in ids))["suites"][0]["results"]
    return {each["id"]: (each["type"], each["trials"][0]) for each in cases}


def land(repo, config=CONFIG + COMMAND):
    repo.write("evalstore.toml", config)
    repo.write("evals/run.py", HARNESS)
    repo.write("prompts/system.txt", "good")
    write(repo, FIRST)
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    called(repo)
    return repo


@pytest.fixture
def suite(repo):
    return land(repo)


def test_added_and_edited_rows_run_alone_and_a_break_among_them_blocks(suite):
    before, first = stored(suite), suite.json("show")["suites"][0]["version"]
    write(suite, [row("refund-1", "bad"), *FIRST[1:], row("visa-4")])
    assert f"Carrying 4 unchanged cases from version {first[:8]}" in suite.run("run", code=1)
    assert called(suite) == {"refund-1", "visa-4"}
    assert rules(suite.json("check", "--head", "WORK", "--full"), "block") == {"critical-regression": ["refund-1"]}
    assert stored(suite)["visa-3"] == before["visa-3"]
    # The last version was never committed, and is a source all the same.
    write(suite, [*FIRST, row("visa-4")])
    report = suite.json("run")
    assert (report["verdict"], report["calls"], report["carried"]) == ("pass", 0, 6)


@pytest.mark.parametrize("text", ["all", "none"])
def test_a_renamed_row_runs_again_and_keeps_its_history_but_leaving_a_critical_type_blocks(repo, text):
    suite = land(repo, f'{CONFIG}{COMMAND}text = "{text}"\n')
    renamed = [FIRST[0] | {"id": "late-parcel"}, FIRST[1], *(each | {"type": "passport"} for each in FIRST[2:])]
    write(suite, renamed)
    report = suite.json("run")
    assert (report["verdict"], changes(report)) == ("pass", {"late-parcel": "renamed"})
    assert called(suite) == {"late-parcel", "visa-1", "visa-2", "visa-3"}
    assert {each["type"] for each in suite.json("show")["suites"][0]["types"]} == {"refund", "passport"}
    write(suite, [FIRST[0] | {"type": "visa"}, *FIRST[1:]])
    assert rules(suite.json("run"), "block") == {"critical-moved": ["refund-1"]}
    assert called(suite) == {"refund-1"}


@pytest.mark.parametrize("change", [{"id": "refund-9"}, {"type": "refund-late"}])
def test_a_break_that_comes_with_a_new_id_or_type_blocks(suite, monkeypatch, change):
    changed = FIRST[0] | change
    write(suite, [changed, *FIRST[1:]])
    monkeypatch.setenv("FAILING", changed["id"])
    assert rules(suite.json("run"), "block") == {"critical-regression": [changed["id"]]}


@pytest.mark.parametrize(
    ("path", "more"),
    [
        ("prompts/system.txt", " fine"),
        ("evals/notes.txt", "new"),
        ("evalstore.toml", "pass_at = 0.5\n"),
        ("evalstore.toml", None),
    ],
)
def test_any_other_change_reuses_nothing(suite, path, more):
    place = suite.root / path
    text = place.read_text() if place.exists() else ""
    suite.write(path, text + more if more else text.replace('"-S"', '"-S", "-B"'))
    write(suite, [*FIRST, row("visa-4")])
    assert suite.json("run")["carried"] == 0
    assert len(called(suite)) == 6


def test_two_branches_that_each_add_cases_need_no_call_after_a_rebase_and_a_prune(suite):
    suite.git("switch", "-c", "topic")
    write(suite, [*FIRST, row("visa-4")])
    suite.run("run")
    suite.commit()
    suite.git("switch", "main")
    write(suite, [row("refund-0"), *FIRST])
    suite.run("run")
    suite.commit()
    suite.git("switch", "topic")
    suite.git("rebase", "main")
    assert called(suite) == {"visa-4", "refund-0"}
    assert suite.json("run")["calls"] == 0
    suite.commit()
    before, version = stored(suite), suite.json("show")["suites"][0]["version"]
    suite.git("rm", "-r", *(each for each in suite.stored("?" * 16) if each.is_dir() and each.name != version))
    suite.commit()
    assert stored(suite) == before and len(before) == 7
    suite.run("verify")


def test_carried_trials_count_once_in_a_track_record(suite):
    from evalstore.baseline.choice import upcoming
    from evalstore.baseline.project import Project
    from evalstore.baseline.verdicts import outlook

    for added in range(1, 4):
        write(suite, [*FIRST, *(row(f"visa-1{n}") for n in range(added))])
        suite.run("run")
        suite.commit()
    project = Project(suite.root)
    comparison = outlook(project, project.suite(), upcoming(project, project.suite(), None, "HEAD")).comparison
    assert comparison.records(comparison.table.rows_of(["refund-1"]))[0].trials == 1


def test_a_crash_among_the_new_rows_is_taken_up_where_it_stopped(suite, monkeypatch):
    write(suite, [*FIRST, row("visa-4"), row("visa-5")])
    with monkeypatch.context() as crashing:
        crashing.setenv("CRASH_AFTER", "1")
        suite.run("run", code=2)
    assert (called(suite), suite.json("show")["suites"][0]["full"]) == ({"visa-4"}, False)
    suite.run("run", "--no-rerun")
    shown = suite.json("show")["suites"][0]
    assert (called(suite), shown["full"], shown["trials"]) == ({"visa-5"}, True, 7)


@pytest.mark.parametrize(
    "script",
    [
        HARNESS.replace('os.environ.get("EVALSTORE_CASES")', "None"),
        HARNESS.replace("if path :=", 'rows = [each | {"id": each["id"].lower()} for each in rows]\nif path :='),
    ],
    ids=["ignores the list", "names a row otherwise"],
)
def test_a_command_that_does_not_give_the_foreseen_cases_runs_the_whole_suite(suite, script):
    suite.write("evals/run.py", script)
    suite.run("run")
    suite.commit()
    write(suite, [*FIRST, row("visa-NEW")])
    report, shown = suite.json("run", "--no-rerun"), suite.json("show")["suites"][0]
    assert (report["calls"], report["carried"], shown["full"], shown["trials"]) == (6, 0, True, 6)


def test_cases_that_are_not_watched_are_an_error(suite):
    suite.write("evalstore.toml", CONFIG.replace("evals/*.jsonl", "data/cases.jsonl") + COMMAND)
    assert "matches no watched file" in suite.run("run", code=2)


def test_record_takes_just_the_changed_rows_and_no_file_for_a_removal(repo):
    repo.write("evalstore.toml", CONFIG)
    write(repo, FIRST)
    repo.record([each | {"passed": True} for each in FIRST])
    repo.commit()
    write(repo, [*FIRST, row("visa-4"), row("visa-5")])
    assert "have to run: visa-4, visa-5" in repo.run("record", code=2)
    assert "count as not run: visa-5" in repo.record([row("visa-4") | {"passed": True}])
    assert not repo.json("show")["suites"][0]["full"]
    assert "Carried 5" in repo.record([row(case) | {"passed": True} for case in ("visa-4", "visa-5")])
    assert changes(repo.json("diff")) == {"visa-4": "added", "visa-5": "added"}
    write(repo, [*FIRST, row("visa-4") | {"id": "visa-9"}])
    assert "have to run: visa-9" in repo.run("record", code=2)
    write(repo, [*FIRST, row("visa-4")])
    repo.run("record")
    assert changes(repo.json("diff")) == {"visa-4": "added"} and repo.json("show")["suites"][0]["full"]


def edited(draw, rows, step):
    rows = [dict(each) for each in rows]
    for number in range(draw.randint(1, 3)):
        name, target = f"{step}{number}", draw.choice(rows)
        other = draw.choice(rows)
        match draw.choice(["add", "copy", "edit", "rename", "retype", "remove", "swap"]):
            case "add":
                rows.append(row(f"{draw.choice(['refund', 'visa'])}-n{name}", draw.choice(["good", "bad"])))
            case "copy":
                rows.append(target | {"id": f"copy-{name}"})
            case "edit":
                target["input"] = f"{draw.choice(['good', 'bad'])} {name}"
            case "rename":
                target["id"] = f"renamed-{name}"
            case "retype":
                target["type"] = draw.choice(["refund", "visa", "other"])
            case "remove" if len(rows) > 2:
                rows.remove(target)
            case "swap":
                target["id"], other["id"] = other["id"], target["id"]
    draw.shuffle(rows)
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_on_a_deterministic_suite_reuse_gives_what_a_full_run_gives(suite, seed):
    draw, rows, carried = random.Random(seed), FIRST, 0
    for step in range(3):
        rows = edited(draw, rows, step)
        write(suite, rows)
        reused = suite.json("run", "--against", "HEAD"), stored(suite)
        suite.git("add", "--all")
        tree = suite.git("write-tree")
        full = suite.json("run", "--against", "HEAD", "--again"), stored(suite)
        assert reused[1] == full[1]
        assert (reused[0]["verdict"], rules(reused[0]), changes(reused[0])) == (
            full[0]["verdict"],
            rules(full[0]),
            changes(full[0]),
        )
        carried += reused[0]["carried"]
        suite.git("read-tree", "--reset", "-u", tree)
        if draw.random() < 0.6:
            suite.commit()
    assert carried >= 3


def test_another_branch_gives_nothing_and_a_measured_failure_outlives_a_rebase(suite, monkeypatch):
    def bad_hour(rows):
        write(suite, rows)
        with monkeypatch.context() as outage:
            outage.setenv("FAILING", "refund-1")
            suite.run("run", "--again", code=1)
        suite.commit()

    suite.git("switch", "-c", "topic")
    bad_hour([*FIRST, row("visa-4")])
    suite.git("switch", "main")
    for added in (["refund-0"], ["refund-0", "refund-00"], ["refund-0", "refund-00", "refund-000"]):
        write(suite, [*map(row, added), *FIRST])
        assert suite.json("run")["verdict"] == "pass"
        suite.commit()
    suite.git("switch", "topic")
    suite.git("rebase", "main")
    assert rules(suite.json("run", "--base", "main"), "block") == {"critical-regression": ["refund-1"]}


@pytest.mark.parametrize("given_up", ["reset", "stash", "deleted branch"])
def test_failures_of_an_attempt_that_was_given_up_are_measured_again(suite, monkeypatch, given_up):
    head = suite.json("show")["suites"][0]["version"]
    suite.git("switch", "-c", "topic")
    write(suite, [*FIRST, row("visa-4")])
    with monkeypatch.context() as outage:
        outage.setenv("FAILING", "refund-1")
        suite.run("run", "--again", code=1)
    if given_up == "deleted branch":
        suite.commit()
    suite.git(*(["stash"] if given_up == "stash" else ["reset", "--hard"]))
    suite.git("switch", "main")
    suite.git("branch", "-D", "topic")
    called(suite)
    write(suite, [*FIRST, row("visa-5")])
    assert f"Carrying 4 unchanged cases from version {head[:8]}" in suite.run("run")
    assert called(suite) == {"refund-1", "visa-5"}

    write(suite, [FIRST[0] | {"id": "refund-9"}, *FIRST[1:]])
    assert suite.json("run")["verdict"] == "pass"
    assert called(suite) == {"refund-9"}


def test_a_round_calls_an_added_case_new(suite):
    write(suite, [*FIRST, row("refund-3")])
    assert "Rerun round 1: 1 new case, " in suite.run("run")
