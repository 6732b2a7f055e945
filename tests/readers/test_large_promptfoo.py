"""The quick ways of reading a promptfoo file, such as a result at a time, must change nothing."""

import pytest


@pytest.mark.parametrize("name", ["before", "edge", "matrix-after", "repeat-after", "noid-after"])
@pytest.mark.parametrize(("old", "new"), [("", ""), ('"cost": 0', '"cost": NaN, "was": 0'), ("Lisbon", "\\ud83d")])
def test_size_makes_no_difference(name, old, new, load, harness_files):
    text = (harness_files / "promptfoo" / f"{name}.json").read_text("utf-8").replace(old, new)
    small, large = load(text), load(text + " " * 2_000_000)
    assert small.trials and vars(large) == vars(small)


def test_tests_that_differ_only_in_the_file_of_their_system_prompt_are_two_cases(load):
    tests = [{"vars": {"q": "Hello", "systemPrompt": f"file://{name}.txt"}} for name in ("formal", "casual")]
    rows = [{"success": True, "testCase": test, "vars": test["vars"]} for test in tests]
    assert len({trial.id for trial in load({"results": {"version": 3, "results": rows}}).trials}) == 2
