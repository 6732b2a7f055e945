"""What a critical case is held to does not fade with time, or get lost on the way to another suite."""

import pytest
from two_suites import SUITES, blocked, case, evaluate, land_both, others, sound

from evalstore.model.lineage import LOOKBACK


@pytest.fixture
def two(repo):
    land_both(repo).run("uninstall")
    return repo


def land(repo, suite, results):
    evaluate(repo, suite, results)
    repo.git("push")


def at(level, size=8):
    return [case(f"refund-{n}", level) for n in range(size)] + sound()[size:]


@pytest.mark.parametrize(("size", "start", "fall"), [(8, 0.5, 0.02), (1, 0.2, 0.5)], ids=["group", "case"])
@pytest.mark.parametrize("pruned", [False, True])
def test_a_slow_slide_is_measured_from_its_peak(two, size, start, fall, pruned):
    for _ in range(5):
        land(two, "a", at(start, size))
    # Most of it comes at once, so that no later version can stand in for the peak.
    levels = [0.99, *(0.99 - fall * (0.6 + 0.01 * step) for step in range(2 * LOOKBACK))]
    for level in levels:
        land(two, "a", at(level, size))
    if pruned:
        assert "Removed" in two.run("prune", "--keep", "1")
        two.commit()
        two.git("push")
    evaluate(two, "a", at(0.99 - 0.95 * fall, size))
    assert not blocked(two)
    evaluate(two, "a", at(0.99 - 1.05 * fall, size))
    assert blocked(two) == {"critical-score-drop" if size > 1 else "case-score-drop"}


def test_a_groups_levels_go_with_it_to_another_suite(two):
    land(two, "a", at(0.95))
    land(two, "a", at(0.938))
    evaluate(two, "a", [*sound()[8:], case("refund-stays")])
    land(two, "b", [*others(), *at(0.938)[:8]])
    evaluate(two, "b", [*others(), *at(0.926)[:8]])
    assert blocked(two) == {"critical-score-drop"}


BROKEN = [case("refund-0", passed=False), case("refund-0", 0.1)]


@pytest.mark.parametrize("broken", BROKEN, ids=["verdict", "score"])
@pytest.mark.parametrize(("suite", "pruned"), [("a", False), ("b", False), ("a", True)])
def test_a_removed_case_comes_back_to_its_reference(two, broken, suite, pruned):
    land(two, "a", sound())
    for _ in range(2):
        evaluate(two, "a", sound()[1:])
    two.run("approve", "refund-0", "--suite", "a", "--reason", "not for now")
    for _ in range(LOOKBACK + 2):
        evaluate(two, "a", sound()[1:])
    two.git("push")
    if pruned:
        assert "Removed" in two.run("prune", "--keep", "1")
        two.commit()
        two.git("push")
    evaluate(two, suite, [broken, *(sound()[1:] if suite == "a" else others())])
    assert blocked(two)
    two.run("approve", "refund-0", "--suite", suite, "--reason", "it is back as it is")
    two.commit()
    assert not blocked(two)
    two.git("push")
    evaluate(two, suite, [broken, *(sound()[1:] if suite == "a" else others())])
    assert not blocked(two)


@pytest.mark.parametrize("broken", BROKEN, ids=["verdict", "score"])
@pytest.mark.parametrize("breaks_first", [False, True])
def test_a_new_case_cannot_break_unseen_by_moving(two, broken, breaks_first):
    broken = broken | {"id": "refund-new", "input": "q refund-new"}
    evaluate(two, "a", [*sound(), case("refund-new")])
    if breaks_first:
        evaluate(two, "a", [*sound(), broken])
    two.git("checkout", "origin/main", "--", "a.txt")
    evaluate(two, "b", [*others(), broken])
    assert blocked(two)


@pytest.mark.parametrize(("first", "second"), [(False, True), (True, False)])
def test_a_suite_that_gets_an_old_name_back_is_compared_with_its_last_self(two, first, second):
    def name_it(name, passed):
        two.write("evalstore.toml", SUITES.replace("suites.a", f"suites.{name}"))
        two.write("a.txt", (two.root / "a.txt").read_text() + "!")
        two.record([case("refund-0", passed=passed), *sound()[1:]], "--suite", name)
        two.commit()

    for name, passed in [("a", first), ("c", first), ("c", second)]:
        name_it(name, passed)
        two.git("push")
    name_it("a", False)
    assert blocked(two) == ({"critical-regression"} if second else set())


def timed_out(row):
    return {"id": row["id"], "type": row["type"], "input": row["input"], "error": "timeout"}


@pytest.mark.parametrize("broken", BROKEN, ids=["verdict", "score"])
def test_an_error_on_the_way_to_another_suite_hides_no_break(two, broken):
    evaluate(two, "a", sound()[1:])
    evaluate(two, "b", [*others(), timed_out(broken)])
    two.run("approve", "refund-0", "--suite", "b", "--reason", "an outage")
    land(two, "b", [*others(), timed_out(broken)])
    evaluate(two, "b", [*others(), broken])
    assert blocked(two)


@pytest.mark.parametrize(("names", "config_first"), [("ca", False), ("ca", True), ("cd", False), ("dc", False)])
def test_nor_does_one_at_a_second_renaming(two, names, config_first):
    failing = [BROKEN[0], *sound()[1:]]
    land(two, "a", failing)
    for name, results in zip(names, [sound(), [timed_out(failing[0]), *failing[1:]]], strict=True):
        two.write("evalstore.toml", SUITES.replace("suites.a", f"suites.{name}"))
        if config_first:
            two.commit()
        two.write("a.txt", names + name)
        two.record(results, "--suite", name)
        two.commit()
        two.git("push")
    two.write("a.txt", "last")
    two.record(failing, "--suite", name)
    two.commit()
    assert blocked(two) == {"critical-regression"}


def test_a_new_case_that_fails_cannot_lose_its_score_unseen(two):
    new = case("refund-new", passed=False)
    evaluate(two, "a", [*sound(), new])
    evaluate(two, "a", [*sound(), timed_out(new)])
    assert blocked(two) == {"score-missing"}


def test_a_suite_whose_folder_moves_keeps_its_past_beside_a_retired_ones(two):
    two.write("evalstore.toml", SUITES.partition("[suites.b]")[0])
    two.commit()
    two.write("evalstore.toml", SUITES.partition("[suites.b]")[0].replace("suites.a", "suites.c"))
    two.git("mv", ".evalstore/a", ".evalstore/c")
    for text, results in [("gap", [timed_out(sound()[0]), *sound()[1:]]), ("break", [BROKEN[0], *sound()[1:]])]:
        two.git("push")
        two.write("a.txt", text)
        two.record(results)
        two.commit()
    assert blocked(two) == {"critical-regression"}
