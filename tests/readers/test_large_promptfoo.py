"""A large promptfoo file is parsed a result at a time, and must read like a small one."""

import pytest


@pytest.mark.parametrize("name", ["before", "edge", "matrix-after", "repeat-after", "noid-after"])
@pytest.mark.parametrize(("old", "new"), [("", ""), ('"cost": 0', '"cost": NaN, "was": 0'), ("Lisbon", "\\ud83d")])
def test_size_makes_no_difference(name, old, new, load, harness_files):
    text = (harness_files / "promptfoo" / f"{name}.json").read_text("utf-8").replace(old, new)
    small, large = load(text), load(text + " " * 2_000_000)
    assert small.trials and vars(large) == vars(small)
