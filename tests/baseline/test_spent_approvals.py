"""An approval is for one break. Once that is mended, the next one needs its own."""

import pytest
from two_suites import SUITES, blocked, case, evaluate, land_both, others, sound


@pytest.fixture
def two(repo):
    return land_both(repo)


def lowered(by):
    return [row | {"scores": {"recall": row["scores"]["recall"] - by}} for row in sound()[:8]] + sound()[8:]


def costing(cost):
    return [row | {"cost": cost} for row in sound()]


BREAKS = {
    "verdict": ([case("refund-0", passed=False), *sound()[1:]], ["refund-0"]),
    "score": ([case("refund-0", 0.1), *sound()[1:]], ["refund-0"]),
    "group by its finding": (lowered(0.2), ["--finding", "recall@refund"]),
    "group by its cases": (lowered(0.2), [f"refund-{n}" for n in range(8)]),
}


def only_try(repo, results, suite="a"):
    repo.write("a.txt", (repo.root / "a.txt").read_text() + "?")
    repo.record(results, "--suite", suite)


def break_and_approve(repo, broken, names):
    evaluate(repo, "a", broken)
    assert blocked(repo)
    repo.run("approve", *names, "--suite", "a", "--reason", "known")
    repo.commit()
    assert not blocked(repo)


@pytest.mark.parametrize("what", BREAKS)
@pytest.mark.parametrize("committed", [False, True])
def test_a_fix_spends_it(two, what, committed):
    broken, names = BREAKS[what]
    break_and_approve(two, broken, names)
    evaluate(two, "a", broken)
    assert not blocked(two)
    only_try(two, sound())
    if committed:
        two.commit()
    evaluate(two, "a", broken)
    assert blocked(two)
    break_and_approve(two, broken, names)


@pytest.mark.parametrize("what", BREAKS)
def test_a_fix_that_was_tried_before_it_does_not(two, what):
    broken, names = BREAKS[what]
    evaluate(two, "a", broken)
    only_try(two, sound())
    two.git("checkout", "a.txt")
    two.run("approve", *names, "--suite", "a", "--reason", "the fix costs too much")
    two.commit()
    evaluate(two, "a", broken)
    assert not blocked(two)


def test_a_group_that_wins_back_a_part_keeps_it(two):
    break_and_approve(two, *BREAKS["group by its finding"])
    evaluate(two, "a", lowered(0.1))
    evaluate(two, "a", lowered(0.2))
    assert not blocked(two)


@pytest.mark.parametrize(
    ("rule", "key"),
    [("max_rise = 0.5", "cost"), ("max = 1.5", "cost:max"), ('max = 1.5\nstat = "each"', "cost:each:max")],
)
def test_meeting_a_rule_again_spends_it(two, rule, key):
    two.write("evalstore.toml", f'{SUITES}[[suites.a.rules]]\nmetric = "cost"\n{rule}\n')
    evaluate(two, "a", costing(1))
    two.git("push")
    break_and_approve(two, costing(2), ["--finding", key])
    evaluate(two, "a", costing(2))
    assert not blocked(two)
    evaluate(two, "a", costing(1))
    evaluate(two, "a", costing(2))
    assert blocked(two)


@pytest.mark.parametrize("what", BREAKS)
@pytest.mark.parametrize("fixed", ["never", "before", "after"])
def test_it_follows_a_suite_that_is_renamed_without_its_folder(two, what, fixed):
    broken, names = BREAKS[what]
    break_and_approve(two, broken, names)
    if fixed == "before":
        evaluate(two, "a", sound())
    two.write("evalstore.toml", SUITES.replace("suites.a", "suites.c"))
    for results in [sound(), broken] if fixed == "after" else [broken]:
        only_try(two, results, "c")
        two.commit()
    assert bool(blocked(two)) == (fixed != "never")


BROKEN = BREAKS["verdict"][0]


def test_a_fix_in_one_variant_spends_it_there_alone(two):
    def matrix(*failing):
        rows = [row | {"variant": variant} for row in sound() for variant in ("small", "large")]
        return [row | {"passed": row["id"] != "refund-0" or row["variant"] not in failing} for row in rows]

    evaluate(two, "a", matrix())
    two.git("push", "--no-verify")
    break_and_approve(two, matrix("small", "large"), ["refund-0"])
    for _ in range(2):
        evaluate(two, "a", matrix("small"))
        assert not blocked(two)
    break_and_approve(two, matrix("small", "large"), ["refund-0"])


def test_a_fix_under_another_id_spends_it(two):
    break_and_approve(two, BROKEN, ["refund-0"])
    renamed = [BROKEN[0] | {"id": "refund-x"}, *BROKEN[1:]]
    evaluate(two, "a", renamed)
    assert not blocked(two)
    evaluate(two, "a", [renamed[0] | {"passed": True}, *BROKEN[1:]])
    evaluate(two, "a", renamed)
    assert blocked(two)


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("returns", [False, True])
def test_it_follows_a_case_to_another_suite(two, fixed, returns):
    break_and_approve(two, BROKEN, ["refund-0"])
    evaluate(two, "a", BROKEN[1:])
    evaluate(two, "b", [*others(), BROKEN[0] | {"passed": fixed}])
    evaluate(two, "b", others() if returns else [*others(), BROKEN[0]])
    if returns:
        evaluate(two, "a", BROKEN)
    assert bool(blocked(two)) == fixed


def test_it_does_not_cover_a_twin_suites_case(two):
    evaluate(two, "b", sound())
    two.git("push", "--no-verify")
    break_and_approve(two, BROKEN, ["refund-0"])
    evaluate(two, "b", sound())
    evaluate(two, "a", BROKEN)
    assert not blocked(two)
    evaluate(two, "b", BROKEN)
    assert blocked(two)
