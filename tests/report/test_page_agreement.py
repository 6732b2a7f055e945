"""Whatever the page works out for itself, it works out as `diff` does."""

import json
import random
import sys
from itertools import product

import pytest
from made_up import random_history
from support import CONFIG, rows

from evalstore.report.words import span

COMPARE = """(() => {
  // A version against its parent comes from the gate itself. The table must say the same, so it is asked too.
  const version = report.versions[%(new)d];
  const [parent, found] = [version.parent, compare(%(old)d, %(new)d)];
  version.parent = null;
  const fromTable = compare(%(old)d, %(new)d);
  version.parent = parent;
  const delta = ({ paired, estimate, interval }) => [paired, estimate, ...(interval ?? [])];
  const id = (each) => idAt(found.grid, each.after.marks ? found.newAt : found.oldAt, each.row);
  const changes = ({ cases }) => cases.filter((each) => each.change);
  return {
    changes: changes(found).map((each) =>
      [id(each), each.type, each.change, each.critical, each.edited, Boolean(each.approval)]),
    fromTable: changes(fromTable).map((each) => [id(each), each.change]),
    deltas: [["", delta(found.delta)], ...[...found.types].map(([name, each]) => [name, delta(each.delta)])],
    shown: found.delta.interval?.map(signed).join(" to ") ?? "",
    verdict: stepBetween(found.oldAt, found.newAt)?.verdict,
    findings: found.findings.map(({ level, sentence, rows }) =>
      [level, sentence, found.cases.filter((each) => rows.includes(each.row)).map(id), rows.length]),
    measures: report.metrics.map((metric) => [metric.name, measure(found, metric), intervalOf(found, metric) ?? null]),
    isStep: parent === %(old)d,
  };
})()"""

NOISY_HARNESS = """\
import json, os, random
rows = [json.loads(line) for line in open("cases.jsonl")]
if path := os.environ.get("EVALSTORE_CASES"):
    rows = [row for case in json.load(open(path)) for row in rows if row["id"] == case]
random.seed(open("prompts/system.txt").read())
with open(os.environ["EVALSTORE_OUTPUT"], "w") as results:
    for row in rows * 3:
        print(json.dumps(row | {"passed": random.random() < 0.7}), file=results)
"""


def opened(chromium, repo, *options):
    repo.run("report", "--output", repo.root.parent / "report.html", *options)
    chromium.open(repo.root.parent / "report.html")


def check_measures(found, expected):
    means = {each["metric"]: each for each in expected["measures"] if each["metric"] != "passed"}
    for name, sums, interval in found["measures"]:
        if theirs := means.pop(name, None):
            mine = [sums["paired"], sums["before"], sums["after"]]
            assert mine == pytest.approx([theirs["delta"]["paired"], theirs["old"], theirs["new"]], abs=1e-6), name
            assert not found["isStep"] or interval == theirs["delta"]["interval"]
    assert not means


def check_findings(found, expected):
    """Every case that a finding counts is one that its link can list."""
    assert all(len(cases) == size for _, _, cases, size in found["findings"])
    mine = [(level, sentence) for level, sentence, _, _ in found["findings"] if level in ("block", "warn")]
    theirs = [(each["level"], each["message"]) for each in expected["findings"] if each["level"] != "note"]
    assert (found["verdict"], sorted(mine)) == (expected["verdict"], sorted(theirs))


def check_culprit(chromium, repo, case):
    """Return whether the case ever broke."""
    blamed = repo.json("blame", case)["suites"][0]["cases"][0]
    chromium.enter_address(f"#?follow={case}")
    culprit = blamed["broke"] or blamed["fell"] or blamed["regraded"]
    assert chromium.text(".culprit a") == ([culprit["commit"][:7]] if culprit else []), case
    return bool(culprit)


def check_every_pair(chromium, repo):
    """Return the kinds of change that came up."""
    opened(chromium, repo)
    seen = set()
    revisions = chromium.js("report.versions.map((each) => each.revision)")
    for (i, old), (j, new) in product(enumerate(revisions), repeat=2):
        found, expected = chromium.js(COMPARE % {"old": i, "new": j}), repo.json("diff", old, new)["suites"][0]
        fields = ("id", "type", "change", "critical", "edited", "approved")
        for change in expected["changes"]:
            change["approved"] &= found["isStep"]  # Only there does the page know.
        assert sorted(found["changes"]) == sorted([each[key] for key in fields] for each in expected["changes"]), (i, j)
        assert sorted(found["fromTable"]) == sorted([each["id"], each["change"]] for each in expected["changes"])
        for name, delta in [("", expected["delta"]), *((each["type"], each["delta"]) for each in expected["types"])]:
            figures = [delta["paired"], delta["estimate"], *(delta["interval"] or ())]
            assert dict(found["deltas"]).get(name, [0, None]) == pytest.approx(figures)
        assert found["shown"].replace("\u2212", "-") == span(expected["delta"]["interval"], signed=True).strip("()")
        check_measures(found, expected)
        if found["isStep"]:
            check_findings(found, expected)
        seen |= {each["change"] for each in expected["changes"]}
    return seen


@pytest.mark.parametrize(("seed", "noisy"), [(0, True), (1, True), (3, True), (6, False)])
def test_the_picker_agrees_with_diff_on_every_pair(chromium, repo, seed, noisy):
    random_history(repo, seed, noisy)
    seen = check_every_pair(chromium, repo)
    assert seen >= {"newly_failing", "newly_passing", "added"} and ("flaky" in seen or not noisy)
    if not noisy:
        assert {check_culprit(chromium, repo, f"refund-{number}") for number in range(8)} == {True, False}


def test_it_agrees_where_the_number_of_suspects_decides(chromium, repo):
    others = [f"visa-{number}" for number in range(1, 60)]
    for prompt, outcomes in (
        ("steady", dict.fromkeys(["visa-0", *others], "1" * 10)),
        ("one suspect", dict.fromkeys(others, "1") | {"visa-0": "0000001"}),
        ("many suspects", dict.fromkeys(others, "0") | {"visa-0": "0000001"}),
    ):
        repo.write("prompts/system.txt", prompt)
        repo.record(outcomes)
        repo.commit(prompt)
    check_every_pair(chromium, repo)
    assert [chromium.js(f"compare(0, {new}).cases[0].change") for new in (1, 2)] == ["newly_failing", "flaky"]


def test_it_agrees_across_thresholds_approvals_and_reverts(chromium, repo):
    for prompt, bar, score in (("one", "0.8", 0.9), ("two", "0.5", 0.6), ("three", "0.8", 0.7)):
        repo.write("prompts/system.txt", prompt)
        repo.record([{"id": "a", "score": score}, {"id": "b", "score": 1}], "--pass-at", bar)
        repo.commit(prompt)
    repo.run("approve", "a", "--against", "HEAD~2", "--reason", "It is expected.")
    repo.commit("approve")
    repo.write("prompts/system.txt", "one")
    repo.commit("back")
    check_every_pair(chromium, repo)
    assert chromium.js("compare(0, 1).changes") == {"newly_failing": 1}
    assert chromium.text(".approval .text") == ["It is expected."]


def test_it_agrees_where_many_critical_cases_are_flaky(chromium, repo):
    chance = random.Random(5)
    repo.write("evalstore.toml", CONFIG + 'command = "x"\n')
    for version in range(4):
        repo.write("prompts/system.txt", f"version {version}")
        odds = {f"refund-{number}": 0.3 if number < 3 + 3 * version else 1 for number in range(12)}
        repo.record({case: "".join(chance.choices("10", [odds[case], 1 - odds[case]], k=2)) for case in odds})
        repo.commit(f"version {version}")
    assert check_every_pair(chromium, repo) >= {"newly_failing", "flaky"}


def test_it_agrees_on_the_means_of_metrics(chromium, repo):
    chance = random.Random(2)
    for version in range(4):
        repo.write("prompts/system.txt", f"version {version}")
        cases = chance.sample(range(20), 8 if version == 2 else 18)
        trials = [
            {"id": f"q{case}", "scores": {"recall": chance.choice([0.25, 0.5, 1, None]), "length": 3}, "cost": cost}
            for case in cases
            for cost in [chance.random()] * chance.choice([1, 2])
        ]
        repo.record(trials, *(["--subset", "smoke"] if version == 2 else []))
        repo.commit(f"version {version}")
    check_every_pair(chromium, repo)
    assert chromium.js("[rounded(4.125, 2), rounded(4.375, 2), signed(0.0625)]") == [f"{4.125:.2f}", "4.38", "+6.2"]


def test_it_agrees_where_metrics_give_the_verdicts(chromium, repo):
    chance = random.Random(4)
    for version, bar in enumerate((None, 0.5, 0.8, 0.3)):
        repo.write("evalstore.toml", CONFIG + (f"[metrics.recall]\npass_at = {bar}\n" if bar else ""))
        repo.write("prompts/system.txt", f"version {version}")
        repo.record([{"id": f"q{case}", "scores": {"recall": chance.random()}} for case in [*range(20), 0, 1]])
        repo.commit(f"version {version}")
    repo.write("evalstore.toml", CONFIG + "[metrics.recall]\npass_at = 0.6\n")
    repo.commit("only the threshold")
    assert check_every_pair(chromium, repo) >= {"newly_failing", "newly_passing"}


def test_it_agrees_where_trials_were_carried_over(chromium, repo):
    command = json.dumps([sys.executable, "-S", "run.py"])
    repo.write("evalstore.toml", f'watch = ["prompts/**", "cases.jsonl"]\ncases = ["cases.jsonl"]\ncommand = {command}')
    repo.write("run.py", NOISY_HARNESS)
    said = ""
    for prompt, size in (("one", 12), ("one", 13), ("one", 14), ("two", 14)):
        repo.write("prompts/system.txt", prompt)
        repo.write("cases.jsonl", "".join(json.dumps({"id": f"q{n}", "input": f"Ask {n}"}) + "\n" for n in range(size)))
        said += repo.run("run", "--no-rerun", "--repeat", "1", code=None)
        repo.commit(f"{prompt}, {size}")
    assert said.count("Carrying") == 2
    check_every_pair(chromium, repo)
    assert chromium.js("compare(0, 2).changes") == {"added": 2}


def test_it_follows_a_case_through_its_names(chromium, repo):
    for prompt, cases in (
        ("one", {"old-1": "1", "old-2": "1", "kept-3": "1"}),
        ("two", {"new-1": "1", "new-2": "0", "kept-3": "1"}),
        ("three", {"last-1": "1", "new-2": "1", "more-4": "0"}),
    ):
        repo.write("prompts/system.txt", prompt)
        repo.record([row | {"type": "visa", "input": f"Question {row['id'][-1]}"} for row in rows(cases)])
        repo.commit(prompt)
    assert check_every_pair(chromium, repo) >= {"renamed", "newly_failing", "removed", "added"}
    chromium.enter_address("#?follow=old-1")
    assert chromium.text("#followed-title") == ["last-1"]
    assert chromium.text(".stretch dd") == ["new-1", "old-1"]


def test_an_approval_ends_when_its_case_is_fixed_or_its_date_is_past(chromium, repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T12:00:00Z")
    repo.version("one")
    repo.version("two", {"visa-1": "0", "refund-1": "0"})
    repo.run("approve", "visa-1", "--against", "HEAD~1", "--reason", "It is expected.")
    repo.run("approve", "refund-1", "--against", "HEAD~1", "--until", "2090-02-01", "--reason", "The grader is off.")
    repo.commit("approve")
    repo.version("three", {"refund-1": "0"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-03-01T12:00:00Z")
    repo.version("four", {"visa-1": "0", "refund-1": "0"})
    check_every_pair(chromium, repo)
    approved = "compare(parentOf(%(new)d), %(new)d).cases.filter((each) => each.approval).length"
    assert [chromium.js(approved % {"new": new}) for new in (1, 2, 3)] == [2, 1, 0]
    opened(chromium, repo, "-n", "1")
    assert chromium.text("#parked tbody :is(th, td)")[:4] == ["refund-1", "2090-02-01", "", "✗ fail"]


def test_after_a_merge_the_headline_the_comparison_and_diff_agree(chromium, repo):
    broken = {"visa-1": "0", "visa-2": "0"}
    repo.version("one")
    repo.git("switch", "-c", "topic")
    repo.version("topic", broken, file="topic.txt")
    repo.git("switch", "main")
    repo.version("two")
    repo.git("merge", "--no-commit", "topic")
    repo.version("two", broken)
    check_every_pair(chromium, repo)
    assert len(repo.json("diff", "HEAD~1", "HEAD")["suites"][0]["changes"]) == 2
    assert chromium.text(".figure .tone-bad") == ["2 broke"]
    assert chromium.text("#outcome .badge") == chromium.text("#readout .badge") == ["▼ 2 broke"]
    assert "as in the log, 0 broke" in chromium.text("#outcome")[0]
    assert check_culprit(chromium, repo, "visa-1") and "topic" in chromium.text(".culprit p")[0]


def test_it_agrees_after_a_merge_across_a_change_of_grader(chromium, repo):
    repo.write("evalstore.toml", CONFIG + 'graders = ["prompts/rubric.txt"]\n')
    repo.write("prompts/rubric.txt", "lenient")
    repo.version("one")
    repo.git("switch", "-c", "topic")
    repo.version("strict", {"visa-1": "0"}, file="rubric.txt")
    repo.git("switch", "main")
    repo.version("two", {"visa-2": "0"})
    repo.git("merge", "--no-commit", "topic")
    repo.version("two", {"visa-1": "0", "visa-2": "0"})
    opened(chromium, repo)
    old, new = chromium.js("[parentOf(3), 3]")
    check_findings(chromium.js(COMPARE % {"old": old, "new": new}), repo.json("diff", "HEAD~", "HEAD")["suites"][0])
    assert "The grader changed" in chromium.text("#latest")[0] and "not regraded" in chromium.text("#grader")[0]
    assert check_culprit(chromium, repo, "visa-2") and not chromium.problems
