"""A group is named only if it says something, and a suite's own swings are noise."""

from hashlib import sha256
from random import Random

import pytest
from edited import Edited
from support import rules

IDS = [f"q{number}" for number in range(60)]


def record(repo, failing, prompt=None, crashing=()):
    if prompt:
        repo.write("prompts/system.txt", prompt)
    output = {case: "Traceback\nKeyError: 'tool'" if case in crashing else f"{prompt} {case}" for case in IDS}
    repo.record([{"id": case, "passed": case not in {*failing, *crashing}, "output": output[case]} for case in IDS])
    repo.commit()


def groups(repo):
    (suite,) = repo.json("diff", "HEAD~1")["suites"]
    return [(group["kind"], sorted(group["cases"])) for group in suite["edit"]["unusual"]]


@pytest.fixture
def plain(repo):
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\n')
    return repo


def test_hashes_have_no_telling_prefix():
    suite = Edited(1)
    for case in suite.cases:
        case["id"] = sha256(case["id"].encode()).hexdigest()[:12]
    suite.mark([at for at, case in enumerate(suite.cases) if case["id"].startswith("d")], "0")
    assert {group.kind for group in suite.review().groups} == {"suite"}


def test_a_fall_all_over_the_suite_is_seldom_pinned_on_some_of_it():
    suites = [Edited(seed) for seed in range(30)]
    for suite in suites:
        suite.plant(30)
    assert sum([group.kind for group in suite.review().groups] == ["suite"] for suite in suites) >= 28


def test_losses_with_one_new_output_are_a_group(plain):
    record(plain, IDS[:5], "one")
    record(plain, IDS[2:7], "two")
    record(plain, IDS[4:9], "three", crashing=IDS[20:23])
    assert groups(plain) == [("output", IDS[20:23])]
    assert "3 cases broke with the same new output: 'KeyError: 'tool''" in plain.run("diff", "HEAD~1")
    record(plain, IDS[:5], "four", crashing=[*IDS[20:23], *IDS[30:33]])
    assert groups(plain) == []


@pytest.mark.parametrize("swings", [True, False])
def test_what_swings_between_recordings_of_one_version_is_routine(plain, swings):
    random, together = Random(1), IDS[:12]
    for number in range(6):
        record(plain, [*random.sample(IDS[50:], 2), *(together if swings and number % 2 == 0 else ())])
    record(plain, [*together, *IDS[50:52]], "an edit")
    assert bool(groups(plain)) != swings
    assert set(together) <= set(rules(plain.json("diff", "HEAD~1"), "block")["regression"])


@pytest.mark.parametrize("recordings", [[0, 20, 21, 0], [0, 20, 0, 21, 0]], ids=["one, retried", "two"])
def test_outages_excuse_no_break_of_other_cases(plain, recordings):
    for failing in recordings:
        record(plain, IDS[:failing])
    record(plain, IDS[30:42], "an edit")
    assert groups(plain) == [("suite", IDS[30:42])]


@pytest.mark.parametrize(
    "spell", [[IDS[:24], IDS[:12]], [IDS[:16], IDS[8:24]], [IDS[:24]]], ids=["easing", "moving", "once"]
)
def test_one_bad_spell_is_no_swing_even_for_its_own_cases(plain, spell):
    for failing in ([], *spell, []):
        record(plain, failing)
    record(plain, IDS[:14], "an edit")
    assert groups(plain)


def test_empty_answers_are_a_group_where_there_were_none(plain):
    record(plain, IDS[:5], "one")
    record(plain, IDS[2:7], "two")
    silent = IDS[20:23]
    plain.write("prompts/system.txt", "three")
    plain.record([{"id": c, "passed": c not in [*IDS[4:9], *silent], "output": "" if c in silent else c} for c in IDS])
    plain.commit()
    assert groups(plain) == [("output", silent)]


def test_swings_do_not_excuse_the_cases_that_kept_out_of_them(plain):
    for number in range(6):
        record(plain, IDS[:12] if number % 2 == 0 else IDS[50:52])
    record(plain, IDS[15:45], "an edit")
    assert groups(plain) == [("suite", sorted(IDS[15:45]))]
