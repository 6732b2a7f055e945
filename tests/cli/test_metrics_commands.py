"""Metrics through the commands, in real repositories."""

import json
import shutil
import sys
from pathlib import Path
from random import Random

import pytest
from support import evalstore, rules

import evalstore as api

CONFIG = 'watch = ["prompts/**"]\ncritical = ["billing"]\n'


def scored(billing=0.9, cost=0.002, seed=0, **more):
    random = Random(seed)
    return [
        {
            "id": f"{kind}-{number}",
            "type": kind,
            "output": f"answer {level}",
            "scores": {"faithfulness": level + random.gauss(0, 0.01), **more},
            "cost": cost,
            "latency": 1 + number / 10 + seed * 1e-9,
        }
        for kind, level in (("billing", billing), ("faq", 0.9))
        for number in range(10)
    ]


def version(repo, name, rows):
    repo.write("prompts/system.txt", name)
    printed = repo.record(rows)
    repo.commit(name)
    return printed


@pytest.fixture
def rag(repo):
    repo.write("evalstore.toml", CONFIG)
    version(repo, "first", scored())
    repo.git("push", "origin", "main")
    return repo


def test_scores_with_no_verdicts_are_gated_and_shown_everywhere(rag):
    assert "would block this: faithfulness of billing fell" in version(rag, "worse", scored(0.5, cost=0.006, seed=1))
    suite = rag.json("check")["suites"][0]
    assert [(each["rule"], each["key"]) for each in suite["findings"]] == [
        ("critical-score-drop", "faithfulness@billing"),
        ("cost-rise", "cost"),
    ]
    faithfulness, cost, latency = suite["measures"]
    assert [(each["type"], each["outcome"]) for each in faithfulness["types"]] == [("billing", "worse"), ("faq", None)]
    assert (cost["relative"], latency["p95"]["new"]) == pytest.approx((2, 1.9))
    for options in ((), ("--format", "markdown")):
        assert "+200%" in rag.run("diff", "HEAD~", *options)
    narrowed = rag.json("diff", "HEAD~", "--type", "billing")["suites"][0]["measures"][0]
    assert (narrowed["new"], narrowed["delta"]["paired"]) == (pytest.approx(0.5, abs=0.02), 10)
    assert "metric of billing" in rag.run("diff", "HEAD~", "--type", "billing")
    assert "cost 0.002 -> 0.006" in rag.run("diff", "HEAD~", "--case", "faq-1")
    cases = rag.json("diff", "HEAD~", "--metric", "Faithfulness")["suites"][0]["metric_cases"]
    changes = [case["metrics"]["faithfulness"]["new"] - case["metrics"]["faithfulness"]["old"] for case in cases]
    assert changes == sorted(changes) and {case["type"] for case in cases[:10]} == {"billing"}
    assert "Did you mean 'faithfulness'" in rag.run("diff", "--metric", "faithfullness", code=2)

    shown, logged = rag.json("show")["suites"][0], rag.json("log")["suites"][0]["versions"][0]
    assert shown["metrics"] == logged["metrics"] == api.load(root=rag.root).metrics
    assert shown["metrics"]["faithfulness"]["mean"] == pytest.approx(faithfulness["new"])
    assert api.diff("HEAD~", root=rag.root).measures[1]["relative"] == pytest.approx(2)
    assert "faithfulness by type" in rag.run("log", "--metric", "faithfulness")
    version(rag, "later", scored(0.5, seed=2))
    fell = rag.json("blame", "billing-1")["suites"][0]["cases"][0]["fell"]
    assert (fell["subject"], fell["metric"], fell["recovered"]) == ("worse", "faithfulness", False)
    assert "+worse" in rag.run("blame", "billing-1")


def test_approving_a_finding_approves_nothing_else(rag):
    rag.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "cost"\nmax_rise = "20%"\n')
    version(rag, "worse", scored(0.5, cost=0.006, seed=1))
    rag.run("approve", "--finding", "cost", "--reason", "A larger model")
    rag.commit()
    assert list(rules(rag.json("check"))) == ["critical-score-drop"]
    rag.follow(rag.json("check")["suites"][0]["commands"][-1])
    rag.commit()
    assert rag.json("check")["verdict"] == "pass"


def test_an_unknown_direction_is_never_better_and_its_declaration_is_printed(repo):
    for name, level in (("a", 0.2), ("b", 0.7)):
        version(repo, name, scored(seed=ord(name), **{"Brand voice": level}))
    text = repo.run("diff", "HEAD~")
    table = text[: text.index("To say which way")]
    assert "higher" in table and "better" not in table
    declared = [line for line in text.splitlines() if line.startswith(("    [metrics", "    better"))]
    repo.write("evalstore.toml", CONFIG + "\n".join(declared))
    assert repo.json("diff", "HEAD~")["suites"][0]["measures"][0]["outcome"] == "better"


def test_a_limit_needs_no_baseline_and_once_landed_stops_no_unrelated_push(repo):
    repo.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "latency"\nstat = "p95"\nmax = 1.5\n')
    version(repo, "first", scored())
    assert "p95 latency is 1.9 s, over the limit max = 1.5" in repo.run("check", code=1)
    repo.git("push", "origin", "main")
    repo.commit("unrelated")
    assert repo.json("check")["verdict"] == "warn"


def test_a_rule_is_checked_as_soon_as_it_is_written(rag):
    rag.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "faithfullness"\nmax_drop = 0.1\n')
    assert "Did you mean 'faithfulness'" in rag.run("diff", "--exit-code", code=1)


def test_pass_at_gives_verdicts_without_recording_again_and_holds_until_its_loosening_lands(rag):
    def threshold(value):
        rag.write("evalstore.toml", f"{CONFIG}[metrics.faithfulness]\npass_at = {value}\n")

    threshold(0.8)
    assert rag.json("show")["suites"][0]["passed"] == 20
    rag.commit("threshold")
    rag.git("push", "origin", "main")
    assert rag.json("log")["suites"][0]["versions"][0]["rate"] == 1
    threshold(0.3)
    rows = scored(seed=1)
    rows[0]["scores"]["faithfulness"], rows[1]["passed"] = 0.7, False
    assert "19 passed, 1 failed" in version(rag, "worse", rows)
    found = rules(rag.json("check"))
    assert found["critical-regression"] == ["billing-0", "billing-1"] and "policy-weakened" in found
    assert "faithfulness is 0.7, below pass_at 0.8." in rag.run("diff", "HEAD~")
    assert rag.json("blame", "billing-0")["suites"][0]["cases"][0]["standing"] == "broken"
    assert rag.json("log")["suites"][0]["versions"][0]["changes"]["newly_failing"] == 2


def test_pass_at_grades_each_repeat_and_rerun(repo):
    repo.write("evalstore.toml", CONFIG + "[metrics.toxicity]\npass_at = 0.2\n[metrics.recall]\npass_at = 0.5\n")
    trials = [("a", 0.2, 0.5), ("a", 0.3, 1), ("a", None, 0.4), ("b", None, 1), ("c", None, None)]
    repo.record([{"id": case, "score": 0.5, "scores": {"toxicity": bad, "recall": good}} for case, bad, good in trials])
    repo.record([{"id": "b", "scores": {"toxicity": 0.9}}], "--rerun")
    cases = repo.json("show", "--case", "a", "--case", "b", "--case", "c")["suites"][0]["results"]
    assert [[trial["outcome"] for trial in case["trials"]] for case in cases] == [
        ["pass", "fail", "fail"],
        ["pass", "fail"],
        ["scored"],
    ]
    assert [sorted(case["outcomes"]) for case in cases] == [["fail", "fail", "pass"], ["pass"], ["scored"]]


def test_a_subset_is_compared_in_its_own_cases(rag):
    rag.write("prompts/system.txt", "second")
    rag.record(scored(0.5, seed=1)[:10], "--subset", "fast")
    assert list(rules(rag.json("diff"))) == ["critical-score-drop"]


def test_the_log_shows_errors_beside_the_pass_rate(repo):
    repo.version("first", dict.fromkeys(["refund-3", "visa-2", "visa-3"], "e"))
    assert "errors" in (text := repo.run("log")) and "50.0%" in text


def test_the_grader_is_blamed_only_if_every_output_is_the_same(repo):
    def trials(passed, **outputs):
        return [{"id": case, "passed": passed, "output": text} for case, texts in outputs.items() for text in texts]

    version(repo, "a", trials(True, grader="xxxxx", model="abcdx"))
    version(repo, "b", trials(False, grader="x", model="x"))
    changes = repo.json("diff", "HEAD~")["suites"][0]["changes"]
    assert {change["id"]: change["same_output"] for change in changes} == {"grader": True, "model": False}


def write(folder, name, rows):
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_compare_ranks_files_and_says_which_are_too_close(tmp_path):
    for seed, (name, level) in enumerate({"base": 0.6, "worse": 0.3, "good": 0.9, "close": 0.899}.items()):
        write(tmp_path, f"{name}.jsonl", scored(level, seed=seed))
    names = ("base.jsonl", "worse.jsonl", "good.jsonl", "close.jsonl")
    found = json.loads(evalstore(tmp_path, "compare", *names, "--format", "json").stdout)
    assert found["metric"] == "faithfulness" and found["candidates"][2]["name"] == "worse.jsonl"
    assert [each["close_to_best"] for each in found["candidates"]] == [True, True, False]
    assert "Clearly worse than the baseline: worse.jsonl." in evalstore(tmp_path, "compare", *names).output
    assert "| `worse.jsonl` |" in evalstore(tmp_path, "compare", *names, "--format", "markdown").output
    assert "Did you mean 'good.jsonl'" in evalstore(tmp_path, "compare", names[0], "god.jsonl", code=2).output


def test_compare_counts_the_approvals_that_diff_counts(rag):
    version(rag, "second", scored(0.5, seed=1))
    assert "HEAD would block: faithfulness of billing fell" in rag.run("compare", "origin/main", "HEAD")
    rag.run("approve", "--finding", "faithfulness@billing", "--reason", "The judge is stricter")
    rag.commit("approved")
    assert rag.json("diff", "origin/main", "HEAD")["verdict"] != "block"
    assert "would block" not in rag.run("compare", "origin/main", "HEAD")


def test_compare_ranks_versions_and_variants_and_names_broken_critical_cases(repo):
    passing = {"old": range(12), "bold": range(1, 30), "safe": range(20)}
    matrix = [
        {"id": f"c{n}", "type": "refund" if n < 3 else "visa", "variant": variant, "passed": n in cases}
        for variant, cases in passing.items()
        for n in range(30)
    ]
    for variant in passing:
        version(repo, variant, [row for row in matrix if row["variant"] == variant])
        repo.git("tag", f"with-{variant}")
    version(repo, "matrix", matrix)
    write(repo.root.parent, "matrix.jsonl", matrix)
    for names in (["with-old", "with-safe", "with-bold"], ["old"], ["old", "safe", "bold"], ["old", "../matrix.jsonl"]):
        found = repo.json("compare", *names)
        ranked = [(each["name"].removeprefix("with-"), each["critical_broken"]) for each in found["candidates"]]
        assert ranked == [("bold", ["c0"]), ("safe", [])], names
        assert any("harms no critical case is" in each and "safe" in each for each in found["conclusions"])
    assert "Did you mean 'bold'" in repo.run("compare", "old", "bolt", code=2)


def test_the_rag_example_goes_as_its_readme_says(repo):
    shutil.copytree(Path(__file__).parents[2] / "examples/rag", repo.root, dirs_exist_ok=True)
    config, settings = (repo.root / name for name in ("evalstore.toml", "agent/settings.toml"))
    config.write_text(config.read_text().replace('"python evals/run.py"', json.dumps([sys.executable, "evals/run.py"])))
    original = settings.read_text()
    repo.run("run")
    repo.commit()
    repo.git("push", "origin", "main")
    for old, new, key in (('"billing", ', "", "faithfulness@billing"), ("top_k = 3", "top_k = 8", "cost")):
        settings.write_text(original.replace(old, new))
        findings = repo.json("run")["suites"][0]["findings"]
        assert key in [each["key"] for each in findings if each["level"] == "block"]


def test_a_parked_finding_is_named_and_covers_no_further_fall(rag):
    version(rag, "a little worse", scored(0.8, seed=1))
    parked = rag.run("approve", "--finding", "faithfulness@billing", "--until", "2099-01-01", "--reason", "Known")
    assert "Parked 1 finding until 2099-01-01" in parked
    rag.commit()
    assert rag.json("check")["verdict"] == "pass"
    rag.git("push", "origin", "main")
    assert "parked   faithfulness@billing: through" in rag.run("status")
    version(rag, "far worse", scored(0.1, seed=2))
    assert "beyond what was approved" in rag.run("check", code=1)
    rag.follow(rag.json("check")["suites"][0]["commands"][-1])
    rag.commit()
    assert rag.json("check")["verdict"] == "pass"


def test_repeats_of_an_earlier_version_show_that_a_suite_is_exact(repo):
    repo.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "cost"\nmax_rise = "20%"\n')
    version(repo, "first", scored() * 3)
    version(repo, "second", scored(seed=1))
    repo.git("push", "origin", "main")
    version(repo, "third", [scored(cost=0.2)[0], *scored(seed=2)[1:]])
    assert "which is worse than max_rise = 20% allows" in repo.run("check", code=1)


def test_a_rule_on_each_case_says_when_it_has_too_few_trials(repo):
    repo.write("evalstore.toml", CONFIG + '[[rules]]\nmetric = "passed"\nstat = "each"\nmin = 0.8\n')
    version(repo, "first", [{"id": "a", "passed": False}])
    assert "with under 5 trials one failure is enough" in " ".join(repo.run("check", code=1).split())


def test_a_fall_of_one_point_is_singular(repo):
    for name in "ab":
        version(repo, name, [{"id": str(n), "passed": (name, n) != ("b", 0)} for n in range(100)])
    messages = [each["message"] for each in repo.json("diff", "HEAD~")["suites"][0]["findings"]]
    assert "the pass rate of the paired cases fell by 1 point" in messages


def test_a_mangled_value_in_an_approval_is_named(rag):
    version(rag, "worse", scored(0.8, seed=1))
    rag.write(
        ".evalstore/default/approvals/a.toml", 'reason = "r"\nfindings = ["cost"]\nseen = [["cost", "", 1, "2"]]\n'
    )
    rag.commit()
    assert "a.toml: seen is" in rag.run("check", code=2)
