"""`log`, `blame` and the page keep what a grader or a person changed apart from what an edit did."""

import contextlib
from collections import Counter

import pytest
from report.browser import CHROMIUM, Chromium

from evalstore.baseline.project import Project
from evalstore.gate.flakiness import Flakiness
from evalstore.history.graders import graded_alike
from evalstore.report.renderers.trends import Trend, TrendTable, trend_lines
from evalstore.report.view import View

PAIR = """(() => {
  const { cases, delta, grid } = compare(%d, %d);
  const kinds = cases.filter((each) => each.change || each.regrade).map((each) => [grid.ids[each.row], kindOf(each)]);
  return [Object.fromEntries(kinds), delta.estimate];
})()"""


def commit(judged):
    judged.repo.run("run", "--repeat", "1", code=None)
    judged.repo.commit()
    return judged.repo.git("rev-parse", "HEAD")[:7]


def grade(judged, case, verdict):
    judged.repo.run("grade", case, verdict, "--reason", "I read it")
    judged.repo.commit()


def versions(repo):
    return repo.json("log")["suites"][0]["versions"]


def counts(version):
    return {change: size for change, size in version["changes"].items() if size}


def blamed(repo, case):
    return repo.json("blame", case)["suites"][0]["cases"][0]


@pytest.fixture
def regraded(judged):
    """The second version's grader passes refund-3 and fails visa-2, and its prompt breaks visa-1."""
    judged.rubric("right", "vague")
    judged.answers({"visa-1": "wrong visa"})
    commit(judged)
    return judged


def test_log_and_blame_tell_the_grader_from_the_edit(regraded):
    repo = regraded.repo
    newest, first = versions(repo)
    in_diff = Counter(each["change"] for each in repo.json("diff", "HEAD~", "HEAD")["suites"][0]["changes"])
    assert counts(newest) == in_diff == {"newly_failing": 1}
    assert newest["new_grader"] == {"now_pass": 1, "now_fail": 1, "rescored": 0, "not_regraded": 0}
    assert first["new_grader"] is None
    log = repo.run("log")
    assert "(new grader)\n  the grader changed: on the same outputs, 1 now passes and 1 now fails" in log
    assert ["refund", "100.0%", "▁│█", "100.0%", "100.0%", "100.0%"] in [line.split() for line in log.splitlines()]

    by_grader, by_edit = blamed(repo, "visa-2"), blamed(repo, "visa-1")
    assert (by_grader["standing"], by_grader["broke"]) == ("regraded", None)
    assert (by_edit["standing"], by_edit["regraded"], by_edit["broke"]["may_be_the_grader"]) == ("broken", None, False)
    account = repo.run("blame", "visa-2")
    assert f"visa-2 fails. The grader changed in {newest['commit'][:7]}, and fails the output" in account
    assert "prompts/rubric.json" in account and "prompts/answers.json" not in account


def test_a_grader_that_passes_a_broken_output_has_not_fixed_it(judged):
    judged.answers({"visa-1": "sorry"})
    broke = commit(judged)
    judged.rubric("right", "terse", "sorry")
    lenient = commit(judged)
    assert judged.repo.run("blame", "visa-1").splitlines()[0] == (
        f"visa-1 passes. It last broke in {broke}. "
        f"The grader changed in {lenient}, and passes the output that had failed."
    )


def test_without_a_regrade_the_grader_stays_a_suspect(judged):
    judged.rubric("right")
    row = {"id": "visa-2", "type": "visa", "input": "Question visa-2", "output": "terse never", "passed": False}
    judged.repo.record([row], "--subset", "one", code=None)
    judged.repo.commit()
    assert "1 case was not regraded, so a change there may be its doing" in judged.repo.run("log")
    assert "That may be the doing of a new grader" in judged.repo.run("blame", "visa-2")


def test_blame_takes_no_rescoring_for_a_fall(unjudged):
    for terse in (1, 0.1):
        unjudged.rubric("right", "terse", scores={"right": 1, "vague": 0.5, "terse": terse, "wrong": 0})
        where = commit(unjudged)
    headline = unjudged.repo.run("blame", "visa-2").splitlines()[0]
    assert headline == f"visa-2 passes. The grader changed in {where}, and scores the same output differently."


def test_a_grade_completes_its_version_and_neither_fixes_nor_breaks(judged):
    repo = judged.repo
    judged.answers({"refund-1": "right in a week"})
    commit(judged)
    grade(judged, "visa-3", "--pass")
    grade(judged, "visa-2", "--fail")
    grade(judged, "refund-3", "--pass")
    newest, _ = versions(repo)
    assert (newest["rate"], counts(newest)) == (pytest.approx(5 / 6), {})
    assert repo.git("rev-parse", "HEAD").startswith(newest["name"])
    failed = blamed(repo, "visa-2")
    assert (failed["standing"], failed["broke"], failed["regraded"]["by"]) == ("regraded", None, "person")
    assert "visa-3 passes. A person passed the output that had failed" in repo.run("blame", "visa-3")
    assert "no commit in this history" not in repo.run("log")


def test_a_malformed_grade_that_was_mended_does_not_close_history(judged):
    broken = judged.repo.write(".evalstore/default/grades/typo.toml", "[[grades")
    judged.repo.commit()
    broken.unlink()
    judged.repo.commit()
    (suite,) = judged.repo.json("log")["suites"]
    assert len(suite["versions"]) == 1


def test_a_grader_and_its_revert_are_no_evidence_of_noise(judged):
    judged.rubric("right")
    commit(judged)
    judged.rubric("right", "terse", note="back")
    commit(judged)
    with contextlib.chdir(judged.repo.root):
        project = Project()
        side = project.side(project.work, project.suite())
        noise = Flakiness(side.results, graded_alike(side))
        assert (len(noise.versions), noise.cases(), noise.same_output()) == (1, [], [])


def test_a_bar_never_mixes_graders():
    table = TrendTable("Rates", "type", [Trend("visa", [0] * 31 + [1] * 29, "", "", "", "")], [], [31])
    assert list(trend_lines(table, View()))[-1].split() == ["visa", "▁" * 15 + "│" + "█" * 15]


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_the_page_calls_no_regrade_a_fix_or_a_break(regraded, tmp_path_factory):
    repo, page = regraded.repo, regraded.outside / "report.html"
    for wording in ("right in a week", "right in seven days"):
        regraded.answers({"visa-1": "wrong visa", "refund-1": wording})
        commit(regraded)
    grade(regraded, "visa-3", "--pass")
    repo.run("report", "--output", page)
    in_diff = repo.json("diff", "HEAD~4", "HEAD~3")["suites"][0]["delta"]["estimate"]
    with contextlib.closing(Chromium(tmp_path_factory.mktemp("profile"))) as browser:
        browser.open(page)
        step = {"refund-3": "now_pass", "visa-2": "now_fail", "visa-1": "newly_failing"}
        assert browser.js(PAIR % (0, 1)) == [step, pytest.approx(in_diff)]
        assert browser.js(PAIR % (0, 2)) == [dict.fromkeys(step, "other_grader"), None]
        for pair in ((2, 3), (1, 3), (3, 1)):
            assert browser.js(PAIR % pair) == [{"visa-3": "graded"}, 0]
        assert len(browser.text(".plot .line")) == 2 and len(browser.text(".plot .new-grader")) == 1
        assert browser.text("#grader") == [""]
        browser.js("go({ old: 0, new: 1 })")
        assert "On the same outputs, 1 now passes and 1 now fails." in browser.text("#grader")[0]
        browser.js("go({ old: 0, new: 3 })")
        assert "have different graders" in browser.text("#grader")[0] and not browser.text("#outcome .badge")
        assert not browser.problems
