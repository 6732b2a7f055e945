"""A critical case that breaks by a score, or after it was added, is shown as a newly failing one is."""

import pytest
from support import CASES, CONFIG, rows

IDS = [f"{kind}-{number}" for kind in ("refund", "visa") for number in range(10)]


def scored(prompt, changed=None, metric="faithfulness"):
    """`changed` has some cases' scores, one for each trial. The output names the version and the score."""
    return [
        {
            "id": case,
            "type": case.split("-")[0],
            "input": f"Ask {case}",
            "output": f"{prompt} {case} at {score}",
            "reason": f"graded {case} {score}",
            "scores": {metric: score, "relevance": 0.9},
        }
        for case in IDS
        for score in (changed or {}).get(case, [0.9])
    ]


def version(repo, prompt, results, *options):
    repo.write("prompts/system.txt", prompt)
    repo.record(results, *options)
    repo.commit(prompt)


def test_a_score_break_shows_the_most_typical_trial_in_the_terminal_and_in_markdown(repo):
    version(repo, "one", scored("one"))
    version(repo, "two", scored("two", {"refund-1": [0.2, 0.0]}))
    assert (
        "Broken by a score (1)\n"
        "  - refund-1 (refund, critical): faithfulness 0.900 -> 0.100; 1 trial before and 2 now, of which the most "
        "typical are shown\n"
        "    input     Ask refund-1\n"
        "    before    one refund-1 at 0.9\n"
        "    now       two refund-1 at 0.0\n"
        "    reason    graded refund-1 0.0\n"
    ) in repo.run("diff", "HEAD~1")
    markdown = repo.run("diff", "HEAD~1", "--format", "markdown")
    assert "<details open><summary><b>Broken by a score (1)</b>" in markdown
    assert "- before   | one refund-1 at 0.9\n  + now      | two refund-1 at 0.0" in markdown
    assert "Broken by a score" not in repo.run("diff", "HEAD~1", "--type", "visa")
    assert repo.json("diff", "HEAD~1")["suites"][0]["changes"] == []
    repo.run("approve", "refund-1", "--against", "HEAD~1", "--reason", "It is expected.")
    assert "Broken by a score" not in repo.run("diff", "HEAD~1")


def test_the_old_output_is_the_one_that_got_the_reference(repo):
    version(repo, "one", scored("one"))
    version(repo, "gap", scored("gap", {"refund-1": [None]}))
    version(repo, "two", scored("two", {"refund-1": [0.0]}))
    first = repo.json("show", "HEAD~2")["suites"][0]["version"][:8]
    shown = repo.run("diff", "HEAD~1")
    assert f"faithfulness 0.900 (in version {first}) -> 0.000" in shown and "before    one refund-1 at 0.9" in shown


def test_a_move_of_unknown_direction_is_shown_too(repo):
    version(repo, "one", scored("one", metric="zing"))
    version(repo, "two", scored("two", {"refund-1": [0.0]}, metric="zing"))
    assert "zing 0.900 -> 0.000\n    input     Ask refund-1" in repo.run("diff", "HEAD~1")


@pytest.mark.parametrize(("kind", "order"), [("refund", ["Newly", "Broken"]), ("visa", ["Broken", "Newly"])])
def test_breaks_share_one_screen_with_new_failures(repo, kind, order):
    failing = [f"{kind}-{number}" for number in range(4, 10)]
    version(repo, "one", [row | {"passed": True} for row in scored("one")])
    results = scored("two", {"refund-1": [0.0]})
    version(repo, "two", [row | {"passed": row["id"] not in failing} for row in results])
    shown = repo.run("diff", "HEAD~1")
    assert shown.count("    input     ") == 3 and "now       two refund-1 at 0.0" in shown
    assert [line.split()[0] for line in shown.splitlines() if line.startswith(("Newly", "Broken"))] == order


def test_a_new_critical_case_shows_the_output_with_which_it_passed(repo):
    repo.version("one")
    for prompt, passed in (("two", True), ("three", False)):
        added = {"id": "refund-9", "type": "refund", "passed": passed, "input": "Why?", "output": f"Answer {prompt}"}
        version(repo, prompt, [*rows(CASES), added])
    shown = repo.run("diff", "HEAD~2")
    assert (
        "Added, then broken (1)\n"
        "  - refund-9 (refund, critical): passed 1 of 1 earlier in this push, 0 of 1 now\n"
        "    input     Why?\n"
        "    before    Answer two\n"
        "    now       Answer three\n"
    ) in shown
    assert "Added (1)" not in shown
    assert "- before   | Answer two" in repo.run("diff", "HEAD~2", "--format", "markdown")


def test_a_missing_score_is_evaluated_again_or_accepted(repo):
    version(repo, "one", scored("one"))
    version(repo, "two", scored("two", {"refund-1": [None]}))
    shown = repo.run("diff", "HEAD~1")
    assert "Evaluate this version again:\n    evalstore record RESULTS_FILE\nOr accept the change:" in shown
    repo.record(scored("two"))
    repo.run("diff", "HEAD~1", "--exit-code")


def test_three_good_reruns_clear_a_score_break_as_the_advice_says(repo):
    version(repo, "one", scored("one"))
    version(repo, "two", scored("two", {"refund-1": [0.0]}))
    assert "record 3 more trials of each: refund-1" in repo.run("diff", "HEAD~1")
    repo.record([row for row in scored("two") if row["id"] == "refund-1"] * 3, "--rerun")
    repo.run("diff", "HEAD~1", "--exit-code")


def test_no_list_of_moved_cases_is_offered_where_it_would_be_empty(repo):
    repo.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "faithfulness"\nmax_drop = 0.03\n')
    version(repo, "one", scored("one"))
    version(repo, "two", scored("two", {case: [0.1] for case in IDS if case.startswith("visa")}))
    assert "The cases that moved most" in repo.run("diff", "HEAD~1")
    version(repo, "three", [row for row in scored("three") if row["type"] == "refund"], "--subset", "smoke")
    shown = repo.run("diff", "HEAD~2", "--exit-code", code=1)
    assert "The cases that moved most" not in shown
