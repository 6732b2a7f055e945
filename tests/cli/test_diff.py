"""Naming versions, narrowing a report, and comparing files."""

import json
from pathlib import Path

import pytest
from support import CASES, changes, evalstore, rows

HARNESS = Path(__file__).parents[1] / "data" / "harness"
BROKE = {"refund-1": "newly_failing"}


@pytest.fixture
def two(repo):
    repo.version("first", {}, "--label", "gpt-4o+cot")
    repo.git("tag", "-a", "v1", "-m", "v1")
    repo.version("second", {"refund-1": "0"}, "--label", "team/new")
    return repo


def test_every_way_to_name_a_version(two):
    version = two.json("show", "v1")["suites"][0]["version"]
    for old in ("v1", "HEAD~", two.git("rev-parse", "--short", "HEAD~"), "gpt-4o+cot", version[:6]):
        for new in ("main", "WORK", "team/new"):
            report = two.json("diff", old, new)
            assert changes(report) == BROKE
            assert report["suites"][0]["files"] == [{"path": "prompts/system.txt", "change": "edited"}]
    assert changes(two.json("diff", "v1..main")) == BROKE
    assert "same version and the same results" in two.run("diff")


def test_a_version_that_left_the_tree_opens_from_history(two):
    version = two.json("show", "v1")["suites"][0]["version"]
    two.git("rm", "-r", f".evalstore/default/{version}", ".evalstore/default/labels")
    two.commit()
    for old in ("v1", "gpt-4o+cot", version[:8]):
        assert changes(two.json("diff", old)) == BROKE


def test_a_name_for_two_versions_is_an_error_that_shows_both(two):
    versions = [two.json("show", name)["suites"][0]["version"] for name in ("v1", "main")]
    two.git("tag", "gpt-4o+cot")
    two.git("branch", "v1")
    for name in ("gpt-4o+cot", "v1"):
        output = two.run("diff", name, code=2)
        assert "ambiguous" in output and all(version in output for version in versions)


@pytest.mark.parametrize("name", ["nope", "HEAD~9", "@{u}", "a\nb", "abcdef", "HEAD:evalstore.toml"])
def test_an_unknown_name(two, name):
    assert "is not a revision" in two.run("diff", name, "HEAD", code=2)


def test_a_side_without_results_does_not_look_like_a_pass(repo):
    repo.commit()
    repo.version("second")
    assert repo.json("diff", "HEAD~", "HEAD")["verdict"] == "warn"
    assert repo.json("diff", "HEAD", "HEAD~")["verdict"] == "block"


def test_narrowing_changes_the_view_and_not_the_verdict(two):
    report = two.json("diff", "v1", "--type", "visa")
    assert (changes(report), report["verdict"], len(report["suites"][0]["types"])) == ({}, "block", 1)
    assert "Unchanged" in two.run("diff", "v1", "--case", "visa-1")
    for option, value in (("--type", "vias"), ("--case", "vias-1"), ("--by", "language")):
        assert repr(value) in two.run("diff", "v1", option, value, code=2)


def test_a_large_change_fits_one_screen_unless_all_is_asked_for(repo):
    for prompt, passed in (("first", True), ("second", False)):
        repo.write("prompts/system.txt", prompt)
        text = {"input": "long " * 200, "output": "alike " * 100 + prompt, "reason": "why"}
        repo.record([{"id": f"case-{n}", "type": f"type-{n % 40}", "passed": passed, **text} for n in range(500)])
        repo.commit()
    screen = repo.run("diff", "HEAD~").splitlines()
    assert len(screen) <= 45 and max(map(len, screen[1:])) <= 110
    assert any(line.endswith("alike second") for line in screen)
    assert repo.run("diff", "HEAD~", "--all").count("reason    why") == 500


def test_users_text_stays_text(repo):
    hostile = "::error::x\x1b[2J\x9b\u202e\r\n::stop-commands::y ##[error]z"
    for prompt, passed in (("first", True), ("second", False)):
        repo.write("prompts/system.txt", prompt)
        fields = dict.fromkeys(("id", "type", "input", "output", "reason"), hostile)
        outputs = [repo.record([fields | {"passed": passed}])]
        repo.commit()
    outputs += [repo.run("diff", "HEAD~", *more) for more in ([], ["--all"], ["--case", hostile])]
    outputs += [repo.run("show", *more) for more in ([], ["--all"], ["--case", hostile])]
    for output in outputs:
        assert "error::x" in output
        assert not set(output) & set("\x1b\x9b\u202e\r") and "##[" not in output
        assert not any(line.lstrip().startswith("::") for line in output.splitlines())


def test_an_identical_output_with_another_verdict_is_the_graders_noise(repo):
    for prompt, passed in (("first", True), ("second", False)):
        repo.write("prompts/system.txt", prompt)
        repo.record([{"id": "a", "passed": passed, "output": "same"}, {"id": "b", "passed": passed, "output": prompt}])
        repo.commit()
    assert [each["same_output"] for each in repo.json("diff", "HEAD~")["suites"][0]["changes"]] == [True, False]
    assert repo.run("diff", "HEAD~").count("verdict: look at the grader") == 1
    assert "(look at the grader): a\n" in repo.run("diff", "HEAD", "HEAD~")


def test_latency_is_compared_in_pairs(repo):
    for prompt, extra in (("first", 0), ("second", 1)):
        repo.write("prompts/system.txt", prompt)
        repo.record([{"id": f"c{n}", "passed": True, "latency": 10 * n + extra * (1 + n % 2)} for n in range(4)])
        repo.commit()
    (measure,) = repo.json("diff", "HEAD~")["suites"][0]["measures"]
    assert measure["delta"]["interval"] == pytest.approx([0.5813, 2.4187], abs=1e-4)
    assert "15 s  16.5 s  +10% (+4% to +16%)  higher" in repo.run("diff", "HEAD~")


def test_a_file_can_be_compared_with_a_version(two):
    path = two.write("../new.jsonl", "".join(json.dumps(row) + "\n" for row in rows(CASES | {"refund-1": "0"})))
    assert changes(two.json("diff", "v1", path)) == BROKE


@pytest.mark.parametrize(
    "pair",
    [
        "promptfoo/*.json",
        "promptfoo/*.csv",
        "promptfoo/*.junit.xml",
        "inspect/*.eval",
        "deepeval/*.json",
        "pytest/*.xml",
    ],
)
def test_two_harness_files_need_no_repository(tmp_path, pair):
    old, new = (HARNESS / pair.replace("*", name) for name in ("before", "after"))
    expected = next(
        p for p in json.loads((old.parent / "expected.json").read_bytes())["pairs"] if p["before"] == old.name
    )
    found = changes(json.loads(evalstore(tmp_path, "diff", old, new, "--format", "json").stdout))
    for change in ("newly_failing", "newly_passing", "added", "removed"):
        assert sorted(case.rpartition("::")[2] for case in found if found[case] == change) == expected[change]
    assert "missing.json" in evalstore(tmp_path, "diff", old, "missing.json", code=2).stderr


def test_results_recorded_later_and_pruned_since_still_open_by_revision(two):
    two.write("prompts/system.txt", "third")
    two.commit()
    two.git("tag", "v3")
    two.version("fourth")
    two.record(dict.fromkeys(CASES, "0"), "--at", "v3")
    two.commit()
    two.git("revert", "--no-edit", "HEAD")
    assert two.json("show", "v3")["suites"][0]["failed"] == 6


def test_a_patch_is_masked(two):
    two.write("prompts/model.env", "KEY=sk-" + "a1B2" * 10)
    output = two.run("diff", "--patch")
    assert "+KEY=" in output and "a1B2" not in output
