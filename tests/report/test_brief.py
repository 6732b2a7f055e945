"""What hooks print fits one screen, and overrides are in the first line of every format."""

import re
from random import Random
from xml.etree.ElementTree import fromstring

import pytest
from support import CASES, CONFIG, rows

from evalstore.report.renderers.terminal import rows_taken


def results(ids, failing=(), text="answer"):
    return [
        {
            "id": case,
            "type": case.partition("-")[0],
            "passed": case not in failing,
            "input": f"{case}?\n" * 40,
            "output": f"{text} {case} " * 50,
            "reason": f"{case} is wrong " * 30 if case in failing else "",
        }
        for case in ids
    ]


@pytest.mark.parametrize(("suites", "refs", "id_length"), [(1, 1, 3), (1, 3, 70), (12, 3, 3)])
def test_hooks_keep_to_their_lines(repo, suites, refs, id_length):
    random = Random(suites + refs)
    names = [f"s{number}" for number in range(suites)]
    ids = [f"{type}-{number:0{id_length}}" for type in ("refund", "visa", "hotel") for number in range(12)]
    repo.write("evalstore.toml", CONFIG + "".join(f"[suites.{name}]\n" for name in names))
    for name in names:
        repo.record(results(ids, ids[-3:]), "--suite", name)
    repo.commit()
    branches = [f"main:{branch}" for branch in ("main", "master", "develop")[:refs]]
    repo.git("push", "origin", *branches)
    repo.run("install")
    repo.write("prompts/system.txt", "second")
    for name in names:
        failing = [ids[0], *random.sample(ids, 18)]
        repo.record(results([*ids[:-5], "visa-new"], failing, "other"), "--suite", name)
    commit = repo.try_git("commit", "--all", "--quiet", "-m", "edit")[1]
    assert rows_taken(commit.splitlines(), 100) <= 10 and "Newly failing" in commit

    refusal = repo.refused("origin", *branches)
    assert rows_taken(refusal.splitlines(), 100) <= 24
    assert re.search(r"Worst case: refund-.*?\n    before +answer.*\n    now +other", refusal, re.S)
    assert "evalstore record --suite s0 RESULTS_FILE" in refusal
    assert refusal.count("BLOCKED") + sum(map(int, re.findall(r"of which (\d+) blocking", refusal))) == suites * refs
    full = repo.follow(re.search("Full report: (.*)", refusal)[1])
    assert "before (95%)" in full and full.splitlines()[0].endswith(refusal.splitlines()[0].partition(": ")[2])


def test_the_worst_case_of_a_fall_is_the_one_that_moved_most(repo):
    def scored(fall):
        trials = [
            (number, 0.9 - fall * (2 if number == 6 else 1) + off) for number in range(12) for off in (-0.02, 0, 0.02)
        ]
        return [{"id": f"r{n}", "type": "refund", "output": f"at {s:.2f}", "scores": {"recall": s}} for n, s in trials]

    repo.record(scored(0))
    repo.commit()
    repo.git("push", "origin", "main")
    repo.run("install")
    repo.write("prompts/system.txt", "second")
    repo.record(scored(0.15))
    repo.commit()
    refusal = " ".join(repo.refused("origin", "main").split())
    assert "Worst case: r6 (refund, critical): recall 0.900 -> 0.600" in refusal
    assert "3 trials before and 3 now" in refusal and "before at 0.90 now at 0.60" in refusal


def first_lines(repo):
    def shown(format):
        return repo.run("check", "--against", "origin/main", "--format", format)

    assert shown("github").startswith("::warning ")
    lines = [shown(format).splitlines()[0] for format in ("text", "markdown", "github")]
    lines.append(fromstring(shown("junit")).find(".//system-out").text.splitlines()[0])
    return [*lines, repo.json("check", "--against", "origin/main")["headline"]]


@pytest.mark.parametrize("parking", [[], ["--until", "2099-01-01"]])
def test_accepted_critical_breaks_are_counted_in_every_first_line(pushed, parking):
    pushed.version("second", {"refund-1": "0", "refund-2": "e", "visa-1": "0"})
    assert pushed.json("status")["suites"][0]["next"].startswith("evalstore diff ")
    pushed.run("approve", "refund-1", "refund-2", "refund-3", "visa-1", "--reason", "Known", *parking)
    pushed.commit()
    assert all("2 critical cases were accepted as broken" in line for line in first_lines(pushed))
    assert pushed.json("check")["suites"][0]["overrides"]["broken"] == ["refund-1", "refund-2"]
    assert pushed.git("push").startswith("PASS push to main: 2 critical cases were accepted as broken")


def scores(fall=(), failing=()):
    ids = [*(f"refund-{n}" for n in range(5)), "es-1", "es-2", *(f"faq-{n}" for n in range(40))]
    found = [{"id": case, "type": case.partition("-")[0]} for case in ids]
    return [
        row | {"scores": {"recall": 0.1 if row["id"] in fall else 0.9, "accuracy": int(row["id"] not in failing)}}
        for row in found
    ]


@pytest.fixture
def scored(repo):
    repo.record(scores())
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.write("prompts/system.txt", "second")
    return repo


@pytest.mark.parametrize("approved", [1, 2, 5])
def test_only_the_score_breaks_that_were_approved_are_counted(scored, approved):
    broken = [f"refund-{n}" for n in range(5)]
    scored.record(scores(fall=broken))
    scored.run("approve", *broken[:approved], "--reason", "Known")
    overrides = scored.json("check", "--head", "WORK")["suites"][0]["overrides"]
    assert (overrides["broken"], overrides["findings"]) == (broken[:approved], [])


def test_a_checks_flips_are_routine_unless_a_group_fell_with_them(scored):
    scored.record(scores(fall=["es-1", "es-2"], failing=["es-1", "es-2"]))
    scored.run("approve", "--ordinary", code=2)
    scored.write("prompts/system.txt", "third")
    scored.record(scores(failing=["faq-1"]))
    scored.run("approve", "--ordinary")
    assert scored.json("check", "--head", "WORK")["headline"] == "47 cases compared, 1 change approved"


def test_a_limit_can_be_approved_on_a_first_push(repo):
    repo.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "passed"\nmin = 0.9\n')
    repo.version("first")
    repo.run("install")
    repo.follow(re.search("evalstore approve.*", repo.refused("origin", "main"))[0])
    repo.commit()
    repo.git("push", "origin", "main")


def test_other_approvals_are_not_loud(pushed):
    pushed.version("second", {"visa-1": "0"})
    pushed.run("approve", "visa-1", "refund-1", "--reason", "Known")
    pushed.commit()
    assert pushed.run("check", "--format", "github").startswith("::notice ")


def test_a_version_that_was_let_through_unevaluated_says_so_first(pushed):
    pushed.write("prompts/system.txt", "a typo mended")
    pushed.run("approve", "--unevaluated", "--reason", "A typo")
    pushed.commit()
    assert all("was not evaluated" in line for line in first_lines(pushed))


def test_with_the_same_files_nothing_speaks_of_an_edit(pushed):
    pushed.record(CASES | {"refund-1": "0", "visa-1": "0", "visa-2": "0"})
    pushed.commit()
    refusal = pushed.refused()
    assert "No watched file changed" in refusal
    assert not re.search(r"\bedits?\b", refusal)


def test_an_edit_that_landed_unevaluated_is_not_cleared(pushed):
    pushed.write("prompts/system.txt", "second")
    pushed.run("approve", "--unevaluated", "--reason", "A typo")
    pushed.commit()
    pushed.git("push")
    pushed.version("second", {"refund-1": "0"})
    assert "No watched file changed" not in pushed.refused()


def test_the_gravest_suite_is_first_and_its_line_counts_the_overrides_of_the_others(repo):
    def version(prompt, **changed):
        repo.write("prompts/system.txt", prompt)
        for name in "abc":
            repo.record(CASES | changed.get(name, {}), "--suite", name)
        repo.commit()

    repo.write("evalstore.toml", CONFIG + "[suites.a]\n[suites.b]\n[suites.c]\n")
    version("one")
    repo.git("push", "origin", "main")
    version("two", a={"visa-1": "0"}, b={"refund-1": "0"}, c={"refund-1": "0", "refund-2": "0"})
    repo.run("approve", "--suite", "c", "--type", "refund", "--reason", "Known")
    assert repo.run("check", "--head", "WORK", code=1).splitlines()[0] == (
        "BLOCKED suite b: 1 critical case newly fails; in other suites, 2 critical cases were accepted as broken"
    )


def test_before_is_a_pass_even_if_the_baseline_only_errored(repo):
    for prompt, mark in (("one", "1"), ("two", "e"), ("three", "0")):
        repo.write("prompts/system.txt", prompt)
        repo.record([row | {"output": prompt} for row in rows(CASES | {"refund-1": mark})])
        repo.commit(prompt)
    assert "    before    one\n    now       three\n" in repo.run("diff", "HEAD~1")
