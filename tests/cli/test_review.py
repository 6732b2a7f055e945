import random

import pytest
from support import CASES, rows, rules
from terminal import Terminal

from evalstore.report.renderers import worddiff


@pytest.fixture
def broken(repo):
    def answers(outcomes, output):
        return [row | {"input": "Why?\n" * 30, "expected": "Yes", "output": output} for row in rows(outcomes)]

    repo.record(answers(CASES, "You may have a refund today"))
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    repo.write("prompts/system.txt", "second")
    repo.record(answers(dict.fromkeys(CASES, "0"), "You may not have a refund \x1b[2J"))
    return repo


def blocking(repo):
    return sorted({case for cases in rules(repo.json("check", "--head", "WORK"), "block").values() for case in cases})


def test_stepping_through(broken):
    terminal = Terminal(broken, "approve")
    assert "group 1 of 2" in terminal.press("e")
    first = terminal.press("m")
    assert "case 1 of 2" in first and "refund-1 (refund, critical)" in first and "expected | Yes" in first
    assert "You may {+not +}have a refund [-today-]{+\\x1b[2J+}" in first and first.count("Why?") == 3
    assert terminal.approve("").count("Why?") == 30
    assert "case 1 of 2" in terminal.approve("new policy")
    assert "case 2 of 2" in terminal.press("s")
    assert "group 2 of 2" in terminal.approve("")
    terminal.until("Approved 3 of 4 cases.")
    assert terminal.wait() == 0 and blocking(broken) == ["refund-2"]
    (file,) = broken.stored("*.toml")
    assert broken.git("ls-files", "*/approvals/*").endswith(file.name) and "new policy" in file.read_text()
    assert not broken.git("diff", "--", ".evalstore")


@pytest.mark.parametrize("killed", [False, True])
def test_an_interruption_keeps_what_was_approved(broken, killed):
    terminal = Terminal(broken, "approve", "--reason", "given")
    terminal.approve("")
    if killed:
        terminal.until("[q]uit ")
        terminal.process.kill()
    else:
        terminal.press("\x03")
        terminal.until("Approved 2 of 4 cases.")
    assert terminal.wait() == (-9 if killed else 130) and blocking(broken) == ["visa-1", "visa-2"]


def test_without_a_terminal_it_prints_commands_that_work(repo):
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\n')
    ids = ["-dash", "it's $(x)", "plain", "two\nlines"]
    repo.record([{"id": case, "passed": True} for case in ids])
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.record([{"id": case, "passed": False} for case in ids])
    lines = repo.run("approve", "--against", "HEAD").splitlines()
    commands = [line for line in lines if not line.startswith("#")]
    assert len(commands) == 4 and not repo.stored("*.toml")
    for command, left in zip(commands, (3, 2, 1, 0), strict=True):
        repo.follow(command)
        assert len(rules(repo.json("diff")).get("regression", [])) == left
    assert "No case needs approval" in repo.run("approve", "--against", "HEAD")
    repo.run("approve", "--reason", "nothing named", code=2)


def test_a_block_without_cases_is_not_called_nothing(pushed):
    pushed.write("prompts/system.txt", "second")
    output = pushed.run("approve")
    assert "has no results" in output and "approve --unevaluated" in output


def test_a_word_diff_holds_both_texts():
    rng = random.Random(0)
    for _ in range(300):
        old, new = ("".join(rng.choices(["a", "bc", " ", "\n", ".", "日"], k=rng.randrange(20))) for _ in "12")
        found = worddiff.pieces(old, new)
        assert ["".join(text for sign, text in found if sign != other) for other in "+-"] == [old, new]


@pytest.mark.parametrize("others", [0.9, 0.6], ids=["alone", "with its type"])
def test_a_case_that_broke_by_a_score_is_reviewed_with_its_text(repo, others):
    for prompt, score, rest in (("good", 0.9, 0.9), ("poor", 0.0, others)):
        repo.write("prompts/system.txt", prompt)
        steady = [{"id": f"refund-{number}", "type": "refund", "score": rest} for number in range(2, 12)]
        case = {"id": "refund-1", "type": "refund", "score": score, "input": "Why?", "output": f"A {prompt} answer"}
        repo.record([case, *steady])
        repo.commit(prompt)
    terminal = Terminal(repo, "approve", "--against", "HEAD~1")
    screen = terminal.press("q")
    assert "Broken by a score: refund-1 (refund, critical): score 0.900 -> 0.000" in screen
    assert "input    | Why?" in screen and "A [-good -]{+poor +}answer" in screen
    assert terminal.wait() == 0
