"""What `report` puts in the page, and what it leaves out."""

import base64
import gzip
import re

import pytest
from support import CASES, CONFIG, rows

from evalstore.report.builders.page import numbers


def opened(chromium, repo, *options, fragment=""):
    repo.run("report", "--output", repo.root.parent / "report.html", *options)
    chromium.open(repo.root.parent / "report.html", fragment=fragment)


def data_of(page):
    return gzip.decompress(base64.b64decode(re.search(r'octet-stream">([^<]*)', page)[1])).decode()


def talk(repo, prompts=("one", "two", "three", "four")):
    for prompt in prompts:
        repo.write("prompts/system.txt", prompt + "\n")
        outcomes = CASES | {"visa-1": "0"} if prompt == prompts[-1] else CASES
        said = [row | {"output": f"The answer to {row['id']} is {prompt}"} for row in rows(outcomes)]
        repo.record(said, "--label", prompt)
        repo.commit(prompt)


def test_every_text_is_there_if_there_is_room_and_the_page_says_so_if_not(chromium, repo):
    talk(repo)
    early = "#one..two?case=visa-2"
    opened(chromium, repo, fragment=early)
    assert chromium.text(".case .pane .text") == ["The answer to visa-2 is one", "The answer to visa-2 is two"]
    assert not chromium.text("#notes")

    opened(chromium, repo, "--max-text", "0.0008", fragment=early)
    assert "not in the page" in chromium.text(".pane")[0] and "leaves out the text of" in chromium.text("#notes")[0]
    assert "visa-2 is two" in repo.follow(chromium.text(".command")[0])
    chromium.enter_address("#four")
    assert chromium.text(".case :is(del, ins)") == ["three", "four"]

    opened(chromium, repo, "-n", "2", "--max-text", "0")
    assert chromium.js("report.texts") == [""] and chromium.text(".case .id") == ["visa-1"]
    assert "2 older versions" in chromium.text("#notes")[0]


def test_local_text_is_left_out_unless_asked_for(repo):
    repo.write("evalstore.toml", CONFIG + 'text = "local"\n')
    for prompt in ("one", "two"):
        repo.write("prompts/system.txt", prompt)
        secret = {"input": "my diagnosis please", "output": "a private answer", "passed": prompt == "one"}
        plain = {"input": "hello", "passed": True}
        repo.record([{"id": f"{number * 7919:x}", **(secret if number % 9 == 0 else plain)} for number in range(90)])
        repo.commit(prompt)
    data = data_of(repo.run("report", "-o", "-"))
    assert "private" not in data and "diagnosis" not in data and "please" not in data
    assert "Give --local-text" in repo.run("report")
    assert "a private answer" in data_of(repo.run("report", "-o", "-", "--local-text"))


def test_unusual_groups_come_first(chromium, repo):
    for version in range(4):
        repo.write("prompts/system.txt", f"version {version}")
        cases = []
        for number in range(120):
            spanish = number % 15 == 14
            # Each edit flips a few of the first cases, some one way and some the other.
            passed = version < 3 if spanish else number >= 8 or (number + version) % 2 == 0
            asked = f"quiero un reembolso {number}" if spanish else f"I want my money {number}"
            answer = {"passed": passed, "output": "Yes." if passed else "English only."}
            cases.append({"id": f"case-{number:03}", "type": "visa", "input": asked, **answer})
        repo.record(cases)
        repo.commit(f"version {version}")
    opened(chromium, repo)
    group = [f"case-{number:03}" for number in range(14, 120, 15)]
    assert "all 8 cases" in chromium.text("#latest")[0]
    assert chromium.text("#latest .shared") == ["All 8 have the output “English only.”"]
    assert chromium.text("#findings .badge") == ["Blocks", "Blocks", "Blocks", "Routine"]
    assert sorted(chromium.text(".case .id")[:8]) == group and len(chromium.text(".case .id")) > 8
    chromium.click("#latest a", "See 8 cases")
    assert sorted(chromium.text(".case .id")) == group and chromium.in_view("#cases")
    chromium.choose("#old", "version 0")
    assert chromium.text("#problems") == [""] and "all 8 cases" not in chromium.text("#findings")[0]

    [word] = re.findall(r"input has '(.*?)'", chromium.text("#latest")[0])
    bare = data_of(repo.run("report", "-o", "-", "--max-text", "0"))
    assert "a pattern shows in 8 cases" in bare and f"'{word}'" not in bare and "English only" not in bare


@pytest.fixture
def scored(repo):
    for version, scores in enumerate(([0.9, 0.8, 0.1], [0.9, 0.8, 0.1], [0.4, None, 0.3])):
        repo.write("prompts/system.txt", f"version {version}")
        cases = [{"faithfulness": score, "toxicity": 0.1 * version * place} for place, score in enumerate(scores)]
        repo.record([{"id": f"q{at}", "scores": own} for at, own in enumerate(cases)], "--label", f"v{version}")
        repo.commit(f"version {version}")
    return repo


def test_a_suite_with_scores_and_no_verdicts(chromium, scored):
    opened(chromium, scored)
    assert chromium.text(".figure .large") == ["0.350", "\u22120.150", "+0.200"]
    assert chromium.text(".figure b") == ["faithfulness", "toxicity"]
    assert "pass" not in chromium.js("document.body.innerText").lower()
    assert chromium.text(".case .id") == ["q0", "q2"]
    chromium.click(".trend", "toxicity")
    assert chromium.text(".case .id") == ["q2", "q1"] and len(chromium.text(".case .badge.bad")) == 2
    assert not chromium.problems


def test_findings_about_metrics_lead_to_their_cases_and_errors_have_a_trend(chromium, repo):
    for version in range(2):
        repo.write("prompts/system.txt", f"version {version}")
        trials = [{"id": f"q{number}", "type": "visa", "passed": True, "cost": 1 + version} for number in range(40)]
        for trial in trials[:12]:
            trial |= {"type": "refund", "scores": {"faithfulness": 0.9 - 0.4 * version}}
        repo.record(
            [*trials, {"id": "late", "type": "visa", **({"error": "timeout"} if version else {"passed": True})}]
        )
        repo.commit(f"version {version}")
    opened(chromium, repo)
    assert chromium.text("#latest .badge") == ["Blocks", "Blocks", "Warns"]
    assert chromium.text(".trend b") == ["100.0%", "0.500", "2", "2.44%"]
    chromium.click("#latest .list a")
    assert chromium.js("view.metric") == "faithfulness"
    assert len(chromium.text(".case")) == 12 and len(chromium.text(".plot .alert")) == 1


def test_the_top_names_what_moved_and_what_was_approved(chromium, repo):
    def commit(prompt, cost, correctness, failing=""):
        repo.write("prompts/system.txt", prompt)
        scores = {"visa-1": {"correctness": correctness}}
        cases = rows(CASES | {failing: "0"} if failing else CASES)
        repo.record([row | {"cost": cost, "scores": {"accuracy": 1} | scores.get(row["id"], {})} for row in cases])
        repo.commit(prompt)

    commit("one", 1, 0.93)
    commit("wrong", 1, 0)
    commit("dear", 5, 0)
    opened(chromium, repo)
    assert (chromium.text(".figure b"), chromium.text(".figure .large")[1]) == (["cost"], "+400.0%")
    assert len(chromium.text(".case")) == len(CASES)
    chromium.click("#earlier")
    assert chromium.text(".case .id") == ["visa-1"] and "correctness" in chromium.text("#found")[0]
    chromium.enter_address("#?follow=visa-1")
    assert chromium.text(".culprit p")[0].startswith("Its correctness went from 0.930 to 0 between")
    assert "Its cost ranged from 1 to 5." in chromium.text(".stretch")[0]

    repo.git("push", "-u", "origin", "main")
    commit("broken", 5, 0, failing="refund-1")
    opened(chromium, repo)
    assert chromium.text("#latest p")[1] == "1 critical case newly fails."
    assert "would be blocked" in chromium.text("#latest")[0]
    repo.run("approve", "refund-1", "--against", "HEAD~", "--reason", "It is expected.")
    opened(chromium, repo)
    assert chromium.text("#latest .badge") == ["Approved"] * 2 and "would pass" in chromium.text("#latest")[0]
    assert chromium.text("#latest p")[1] == "1 critical case was accepted as broken."


def test_an_earlier_break_that_has_not_landed_shows_at_the_top_and_between_the_ends(chromium, repo):
    def commit(prompt, correctness, **outcome):
        repo.write("prompts/system.txt", prompt)
        cases = [row | {"correctness": correctness if row["id"] == "refund-1" else 0.9} for row in rows(CASES)]
        repo.record([row | outcome if row["id"] == "visa-1" else row for row in cases])
        repo.commit(prompt)

    commit("one", 0.9)
    repo.git("push", "-u", "origin", "main")
    commit("wrong", 0, error="timeout")
    commit("harmless", 0, error="timeout")
    opened(chromium, repo)
    top = chromium.text("#latest p")
    assert re.match("The gate blocks the files as they are now, against origin/main: .* critical case", top[0])
    chromium.js("go({ old: 0, new: 2 })")
    assert chromium.text("#findings p")[0] == "1 critical case lost half the scale of correctness, or more."
    chromium.enter_address("#?follow=visa-1")
    assert re.fullmatch(r"It began to error between \w+ and \w+: wrong", chromium.text(".culprit p")[0])


def test_a_version_that_diff_refuses_is_in_the_page_without_findings(chromium, repo):
    repo.version("one")
    repo.version("two", {"visa-1": "0"})
    repo.write(".evalstore/default/approvals/typo.toml", "[[")
    repo.git("add", "--all")
    repo.git("commit", "--amend", "--no-edit")
    opened(chromium, repo)
    assert "The gate's findings about version" in chromium.text("#notes")[0] and chromium.text("#latest") == [""]
    assert chromium.text(".case .id") == ["visa-1"] and "evalstore diff" in chromium.text("#findings")[0]


def test_it_says_when_the_scores_of_single_cases_do_not_fit(chromium, scored, monkeypatch):
    monkeypatch.setattr(numbers, "MOST_NUMBERS", 1)
    opened(chromium, scored, fragment="#v0..v2")
    assert "no scores of single cases" in chromium.text("#measures")[0]
    assert "For 1 older version" in chromium.text("#notes")[0] and len(chromium.text(".plot .point")) == 3


def test_one_version_with_no_verdict_makes_a_page(chromium, repo):
    repo.record({"visa-1": "e"})
    opened(chromium, repo)
    assert chromium.text(".case .id") == ["visa-1"] and not chromium.problems


def test_the_command(repo):
    assert "No version in this history has results" in repo.run("report", code=2)
    repo.version("one")
    assert "Wrote evalstore-report.html: 1 version" in repo.run("report")
    assert repo.run("report", "-o", "-") == (repo.root / "evalstore-report.html").read_text("utf-8")
    assert "Cannot read absent.csv" in repo.run("report", "-o", "new.html", "--production", "absent.csv", code=2)
    assert not (repo.root / "new.html").exists()
