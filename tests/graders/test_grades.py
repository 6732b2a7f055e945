"""People's verdicts, and the grader's agreement with them."""

import json
import tomllib
from pathlib import Path

import pytest
from terminal import Terminal

DATA = Path(__file__).parent.parent / "data" / "harness"


def grade(judged, case, verdict, *options, code=0):
    return judged.repo.run("grade", case, f"--{verdict}", "--reason", "I read it", *options, code=code)


def blocks(report):
    return {each["rule"]: each["cases"] for each in report["findings"] if each["level"] == "block"}


def test_a_grade_overrides_the_grader_for_that_output_in_later_versions_and_for_no_other(unjudged):
    unjudged.rubric("right", "terse", scores={"right": 1, "terse": 1, "vague": 0.2, "wrong": 0, "brief": 0})
    unjudged.land("--repeat", "1")
    unjudged.answers({"refund-1": "brief 7 days"})
    assert unjudged.run()["verdict"] == "block"
    grade(unjudged, "refund-1", "pass")
    report = unjudged.check()
    assert report["headline"].startswith("1 critical case was passed by a person, against the grader")
    assert "::warning" in unjudged.repo.run("check", "--format", "github")
    unjudged.land()
    [file] = unjudged.repo.stored("*i-read-it*")
    [written] = tomllib.loads(file.read_text())["grades"]
    assert (written["id"], written["output"], written["reason"]) == ("refund-1", "brief 7 days", "I read it")
    assert written["who"].endswith(">")

    unjudged.answers({"refund-1": "brief 7 days", "visa-1": "right reworded"})
    assert unjudged.run()["headline"] == "6 cases compared, none newly failing"
    unjudged.land()
    unjudged.answers({"refund-1": "brief 8 days"})
    assert blocks(unjudged.run()) == {"critical-regression": ["refund-1"]}


def test_failing_a_new_output_blocks_what_the_grader_let_through(judged):
    judged.answers({"refund-1": "right but rude"})
    assert judged.run()["verdict"] == "pass"
    grade(judged, "refund-1", "fail")
    assert blocks(judged.run()) == {"critical-regression": ["refund-1"]}


def test_a_grade_of_an_output_that_has_landed_is_no_change_but_is_told(judged):
    grade(judged, "visa-1", "fail")
    judged.repo.run("install")
    judged.repo.commit()
    pushed = judged.repo.git("push")
    assert "PASS" in pushed and 'failed an output of visa-1 against the grader: "I read it"' in pushed
    assert judged.repo.json("show")["suites"][0]["passed"] == 3


def test_deleting_a_grade_is_seen(judged):
    grade(judged, "refund-3", "pass")
    judged.land()
    judged.repo.git("rm", "-r", ".evalstore/default/grades")
    assert "critical-regression" in blocks(judged.check())


def test_grades_of_two_branches_merge_and_the_later_one_stands(judged):
    repo = judged.repo
    for branch, verdict in (("one", "pass"), ("two", "fail")):
        repo.git("switch", "-c", branch, "main")
        grade(judged, "visa-3", verdict)
        grade(judged, "visa-2" if branch == "one" else "visa-1", "fail")
        repo.commit()
    repo.git("merge", "one")
    assert repo.json("show")["suites"][0]["passed"] == 2


def test_a_grade_is_about_the_calls_too_but_not_the_prompt_or_their_ids(repo):
    def version(prompt, amount, expected="19"):
        repo.write("prompts/system.txt", prompt)
        call = {
            "id": prompt,
            "type": "function",
            "function": {"name": "refund", "arguments": f'{{"amount": {amount}}}'},
        }
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": "Pay"}]
        messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "Done."}]
        repo.record(
            [
                {
                    "id": "a",
                    "input": "Pay",
                    "expected": expected,
                    "output": "Done.",
                    "messages": messages,
                    "passed": False,
                }
            ]
        )
        return repo.json("show")["suites"][0]["passed"]

    version("first", 19)
    repo.run("grade", "a", "--pass", "--reason", "Right amount")
    assert [version("second", 19), version("third", 190), version("fourth", 19, expected="20")] == [1, 0, 0]


def test_a_grade_that_an_edited_case_loses_is_named(repo):
    for expected in ("7 days", "14 days"):
        repo.write("prompts/system.txt", expected)
        repo.record([{"id": "a", "expected": expected, "output": "A week", "passed": False}])
        if expected == "7 days":
            repo.run("grade", "a", "--pass", "--reason", "A week is 7 days")
            repo.commit()
    assert "grades no longer hold for the cases with a new input or expected answer: a." in repo.run("diff")


def test_a_correction_in_an_inspect_log_becomes_a_grade_once(repo):
    log = json.loads((DATA / "inspect" / "corrected.json").read_text())
    repo.write("evalstore.toml", 'watch = ["prompts/**"]')
    for _ in range(2):
        repo.run("record", DATA / "inspect" / "corrected.json", "--at", "WORK")
    [file] = repo.stored("*.toml")
    [kept] = tomllib.loads(file.read_text())["grades"]
    assert [kept[key] for key in ("id", "passed", "who", "reason")] == ["refund-1", True, "reviewer", "Seven is 7"]
    repo.commit()
    repo.write("prompts/system.txt", "second")
    log["samples"][0]["scores"]["includes"] = {"value": "I"}
    repo.run("record", repo.write("../later.json", json.dumps(log)), "--at", "WORK")
    report = repo.json("diff")["suites"][0]
    assert (report["verdict"], report["new"]["passed"], report["grader"]["agreement"]["too_strict"]) == ("pass", 2, 1)


def test_a_grade_follows_a_renamed_case(repo):
    for case in ("old", "new"):
        repo.write("prompts/system.txt", case)
        repo.record([{"id": case, "input": "Where?", "output": "Here", "passed": False}])
        if case == "old":
            repo.run("grade", case, "--pass", "--reason", "Right")
    assert repo.json("show")["suites"][0]["passed"] == 1


@pytest.mark.parametrize(
    ("rows", "config", "cause"),
    [
        ([{"output": "Mail ana.perez@gmail.com", "passed": False}], "", "masked or was not kept"),
        ([{"passed": False}], "", "masked or was not kept"),
        ([{"output": "Hi", "passed": False}], 'text = "local"', "text is not committed"),
        ([{"output": "Hi", "error": "timeout"}], "", "no verdict"),
        ([{"output": "Hi", "score": 0.4}], "", "Set pass_at"),
        ([{"output": "Hi", "passed": False}, {"output": "Ho", "passed": False}], "", "several different outputs"),
    ],
)
def test_an_output_that_cannot_be_told_is_refused(repo, rows, config, cause):
    repo.write("evalstore.toml", f'watch = ["prompts/**"]\n{config}')
    repo.record([{"id": "a"} | row for row in rows])
    assert cause in repo.run("grade", "a", "--pass", "--reason", "Right", code=2)
    assert not repo.stored("*.toml")


def test_one_of_several_outputs_is_named_by_a_part_of_it(repo):
    repo.record([{"id": "a", "output": output, "passed": False} for output in ("In 7 days", "In 9 days")])
    assert "In 9 days" in repo.run("grade", "a", "--pass", "--reason", "Right", "--output", "9")
    assert repo.json("show")["suites"][0]["passed"] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,passed\nvisa-1,false\nvisa-2,true\nvisa-3,\n"),
        ("a.csv", "\ufeffOur review;\r\nID;Passed\r\nvisa-1;No\r\n;\r\nvisa-2;YES\r\n"),
        ("a.jsonl", '{"id": "visa-1", "passed": false}\n{"id": "visa-2", "passed": true, "output": "terse  no"}\n'),
    ],
)
def test_a_file_gives_many_grades(judged, name, text):
    report = judged.repo.json("grade", "--file", judged.repo.write(name, text))
    assert [(each["id"], each["passed"]) for each in report["grades"]] == [("visa-1", False), ("visa-2", True)]
    assert (report["agreement"]["agrees"], report["agreement"]["too_lenient"]) == (1, 1)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("visa-9,true,", "There is no case 'visa-9'"),
        ("visa-2,maybe,", "neither a pass nor a failure"),
        ("visa-1,false,", "both passed and failed"),
        ("visa-2,true,terse", "no such output"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(judged, row, cause):
    output = judged.repo.run(
        "grade", "--file", judged.repo.write("a.csv", f"id,passed,output\nvisa-1,true,\n{row}\n"), code=2
    )
    assert "row 3" in output and cause in output and not judged.repo.stored("*.toml")


def test_a_damaged_grade_is_refused_and_can_be_mended_once_it_has_landed(judged):
    grade(judged, "visa-1", "fail")
    [file] = judged.repo.stored("*.toml")
    file.write_text(file.read_text().replace("passed = false", 'passed = "no"'))
    assert "grade 1, needs passed = true" in judged.repo.run("verify", code=None)
    judged.repo.commit()
    assert "needs passed = true" in judged.repo.run("check", code=2)
    judged.repo.git("push")
    file.write_text(file.read_text().replace('passed = "no"', "passed = false"))
    assert judged.check()["verdict"] == "pass"


def test_text_that_was_graded_before_a_mask_is_not_committed(judged):
    grade(judged, "visa-3", "fail")
    judged.configure('mask = ["Peru"]')
    judged.repo.git("add", "--all")
    assert "git rm -f .evalstore/default/grades/" in judged.repo.run("hook", "pre-commit", code=2)


def test_graded_outputs_outlive_their_versions_and_measure_each_new_grader(judged):
    labelled = {f"visa-{number}": "vague" if number % 2 else "right" for number in range(10, 22)}
    judged.answers({case: f"{word} then" for case, word in labelled.items()})
    judged.run()
    rows = [{"id": case, "passed": word == "right"} for case, word in labelled.items()]
    judged.repo.run("grade", "--file", judged.repo.write("../labels.json", json.dumps(rows)))
    judged.land()
    judged.answers(dict.fromkeys(labelled, "right now") | {"refund-3": "right now"})
    judged.land()
    for version in judged.repo.json("log")["suites"][0]["versions"][1:]:
        judged.repo.git("rm", "-r", f".evalstore/default/{version['version']}")
    judged.land()

    judged.rubric("right", "terse", "vague")
    report = judged.run()
    assert judged.log["model"] == [] and list(blocks(report)) == ["grader-agreement"]
    assert "on 6 of 12 (50.0%" in report["headline"] and "it passes 6 that they fail" in report["headline"]
    assert (
        "0 now fail, not counting 6 changed verdicts that people's grades override" in report["findings"][1]["message"]
    )
    judged.repo.git("rm", "--force", *judged.repo.stored("*graded-in*"))
    assert list(blocks(judged.check())) == ["grader-agreement"]
    judged.repo.follow(report["commands"][-1])
    assert judged.check()["verdict"] != "block"


def test_prune_keeps_grades(judged):
    grade(judged, "visa-3", "pass")
    judged.land()
    before = judged.repo.stored("*.toml")
    judged.repo.run("prune", "--keep", "1")
    assert judged.repo.stored("*.toml") == before != []


def test_the_review_offers_a_grade_for_a_failure_and_for_a_new_graders_flip(judged):
    judged.answers({"refund-1": "brief 7 days"})
    judged.rubric("right", "terse", "vague", "wrong")
    judged.run()
    terminal = Terminal(judged.repo, "approve")
    assert "the [g]rader is wrong" in terminal.press("g")
    terminal.answer("Brief is fine")
    assert "vague perhaps" in terminal.press("e")
    terminal.press("s")
    assert "Peru" in terminal.press("g")
    terminal.answer("Not Peru")
    terminal.approve("Better on the whole")
    assert "Graded 2 outputs." in terminal.until("Staged") and terminal.wait() == 0
    report = judged.check()
    assert report["verdict"] != "block" and report["grader"]["now_pass"] == ["refund-3"]
    assert {each["id"]: each["passed"] for each in report["grader"]["new_grades"]} == {
        "refund-1": True,
        "visa-3": False,
    }
