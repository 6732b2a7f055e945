"""Renaming a suite accepts nothing, whether or not its folder moves too."""

from datetime import date, timedelta

import pytest
from support import CASES, rows, rules

from evalstore.baseline.ancestry import REACH
from evalstore.model.lineage import LOOKBACK

RENAMED = 'critical = ["refund*"]\n[suites.chat]\nwatch = ["prompts/**"]\n'


def blocks(repo):
    return rules(repo.json("check", "--against", "origin/main"), "block")


def evaluate(repo, prompt, results):
    repo.write("prompts/system.txt", prompt)
    repo.record(results)
    repo.commit()


def rename(repo, results, *, move):
    repo.write("evalstore.toml", RENAMED)
    if move:
        repo.git("mv", ".evalstore/default", ".evalstore/chat")
    else:
        repo.record(results)
    repo.commit()
    repo.git("push")


def scored(value):
    return [row | {"scores": {"faithfulness": value if row["id"] == "refund-1" else 0.9}} for row in rows(CASES)]


@pytest.mark.parametrize("move", [False, True])
def test_a_reference_behind_a_gap_is_kept(pushed, move):
    outage = CASES | {"refund-1": "e"}
    evaluate(pushed, "second", outage)
    pushed.run("approve", "refund-1", "--reason", "an outage")
    pushed.commit()
    pushed.git("push")
    rename(pushed, outage, move=move)
    pushed.version("third", {"refund-1": "0"})
    assert blocks(pushed) == {"critical-regression": ["refund-1"]}


@pytest.mark.parametrize("move", [False, True])
@pytest.mark.parametrize("broken", [CASES | {"refund-1": "0"}, scored(0.1)], ids=["verdict", "score"])
def test_a_parking_still_ends(pushed, monkeypatch, move, broken):
    if isinstance(broken, list):
        evaluate(pushed, "scored", scored(0.9))
        pushed.git("push")
    evaluate(pushed, "second", broken)
    pushed.run("approve", "refund-1", "--until", str(date.today() + timedelta(7)), "--reason", "mend it next week")
    pushed.commit()
    pushed.git("push")
    rename(pushed, broken, move=move)
    evaluate(pushed, "third", broken)
    assert blocks(pushed) == {}

    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{date.today() + timedelta(30)}T00:00:00Z")
    evaluate(pushed, "fourth", broken)
    assert blocks(pushed) == {"parking-over": ["refund-1"]}


def test_a_landed_approval_does_not_count_again_in_a_moved_folder(pushed):
    pushed.version("second", {"refund-1": "0"})
    pushed.run("approve", "refund-1", "--reason", "for now")
    pushed.commit()
    for number in range(LOOKBACK + REACH):
        pushed.version(f"mended {number}")
    pushed.git("push")
    pushed.write("evalstore.toml", RENAMED)
    pushed.git("mv", ".evalstore/default", ".evalstore/chat")
    pushed.version("broken again", {"refund-1": "0"})
    assert "refund-1" in pushed.refused()


def test_a_break_in_the_renaming_push_is_not_called_a_removal(pushed):
    pushed.write("evalstore.toml", RENAMED)
    pushed.version("second", {"refund-1": "0"})
    said = pushed.refused()
    assert "refund-1" in said and "evalstore approve" in said and "are gone" not in said


def test_two_renamed_suites_that_share_their_cases_each_meet_their_own_results(repo):
    def record_as(first, second):
        suites = f'[suites.{first}]\nwatch = ["a.txt"]\n[suites.{second}]\nwatch = ["b.txt"]\n'
        repo.write("evalstore.toml", 'critical = ["refund*"]\n' + suites)
        repo.record(CASES | {"refund-1": "0"}, "--suite", first)
        repo.record(CASES, "--suite", second)
        repo.commit()

    repo.write("a.txt", "a")
    repo.write("b.txt", "b")
    record_as("a", "b")
    repo.git("push", "-u", "origin", "main")
    record_as("c", "d")
    assert repo.json("check", "--against", "origin/main")["verdict"] == "warn"


def test_results_recorded_under_the_old_name_cannot_be_passed_over(pushed):
    teammate = pushed.clone("teammate")
    rename(teammate, None, move=True)
    pushed.version("second", {"refund-1": "0"})
    pushed.git("pull", "--no-rebase", "--no-edit")
    pushed.run("approve", "--unevaluated", "--reason", "only a merge")
    pushed.commit()
    (stranded,) = (pushed.root / ".evalstore/default").iterdir()
    code, said = pushed.try_git("push")
    assert code and f"has results in .evalstore/default/{stranded.name}" in said
    pushed.git("mv", stranded, ".evalstore/chat/")
    pushed.commit()
    assert blocks(pushed) == {"critical-regression": ["refund-1"]}
