"""Which new failures stand out, on seeded suites that flip as real ones do."""

from math import comb, exp, lgamma, log
from random import Random

import pytest
from edited import Edited

from evalstore.gate.compare import Comparison
from evalstore.gate.unusual import review_edit
from evalstore.model.lineage import Lineage, Past
from evalstore.stats.excess import Failures, log_likelihood_ratio


@pytest.mark.parametrize(("versions", "cases", "pushes"), [(2, 200, 100), (9, 200, 100), (9, 1000, 15)])
def test_harmless_edits_are_seldom_flagged(versions, cases, pushes):
    reviews = [Edited(seed, cases, versions).review() for seed in range(pushes)]
    assert all(review.groups or review.ordinary for review in reviews)
    assert sum(bool(review.groups) for review in reviews) <= 0.05 * pushes


@pytest.mark.parametrize(
    ("versions", "count", "among", "least"),
    [(2, 13, range(0, 200, 3), 17), (9, 13, range(0, 200, 3), 19), (9, 7, None, 15), (9, 10, None, 18)],
    ids=["type, no history", "type", "7 unrelated", "suite"],
)
def test_diffuse_breaks_are_caught(versions, count, among, least):
    suites = [Edited(seed, versions=versions) for seed in range(20)]
    assert sum(bool(suite.catch(suite.plant(count, among=among))) for suite in suites) >= least


def test_the_sentences_say_what_broke_and_why_the_rest_is_ordinary():
    suite = Edited(1)
    planted = suite.plant(7, type="refund-es")
    old, new = suite.versions[-2:]
    others = [at for at in range(200) if old[at] + new[at] == "10" and at not in planted]
    gained = sum(a + b == "01" for a, b in zip(old, new, strict=True))

    review = suite.review()
    (group,) = review.groups
    assert (group.kind, group.value, group.size, suite.named(group.rows)) == (
        "type",
        "refund-es",
        7,
        suite.ids(planted),
    )
    assert 0.05 < group.expected < 1
    passing = sum(marks == "1" for marks in old) - 7
    rest = f"{len(others)} of the {passing} other passing cases"
    assert group.sentence == f"all 7 cases of type refund-es broke, against {rest}"
    assert suite.named(review.ordinary) == suite.ids(others)
    assert review.routine_sentence(len(others)) == (
        f"Of the new failures, {len(others)} are routine: no pattern shows, and {gained} other cases newly pass."
    )
    records = [review.recent(row) for row in review.ordinary]
    assert sorted(records) == sorted("".join(version[at] for version in suite.versions[:-1]) for at in others)
    failures = [record.count("0") for record in records]
    assert failures == sorted(failures) and failures[0] < failures[-1]
    assert review.chance(review.ordinary[0]) < review.chance(review.ordinary[-1]) < 1


def test_two_breaks_are_told_apart():
    suite = Edited(2)
    first, second = suite.plant(7, type="small"), suite.plant(6, tags=(("channel", "voice"),))
    review = suite.review()
    assert {group.value: suite.named(group.rows) for group in review.groups} == {
        "small": suite.ids(first),
        "channel=voice": suite.ids(second),
    }


@pytest.mark.parametrize("versions", [2, 3, 9])
def test_one_failure_needs_a_look_where_nothing_else_has_moved_and_is_unusual_once_that_has_lasted(versions):
    suite = Edited(3, versions=versions, flips=False)
    planted = suite.plant(1)
    review = suite.review()
    assert review.needs_a_look and bool(review.groups) == (versions == 9)
    assert suite.named(review.groups[0].rows if review.groups else review.ordinary) == suite.ids(planted)


def test_landed_breaks_and_fixes_do_not_make_a_still_suite_move():
    suite = Edited(4, versions=3, flips=False)
    for count in (1, 30, 2):
        suite.plant(count, lasting=True)
        suite.broken.clear()
        suite.push()
        suite.push()
    suite.plant(1)
    assert suite.review().needs_a_look


def test_one_failure_is_ordinary_where_edits_move_cases():
    suite = Edited(5)
    suite.versions.append(list(suite.versions[-1]))
    planted = suite.plant(1)
    review = suite.review()
    assert not review.groups and suite.named(review.ordinary) == suite.ids(planted)


def test_edits_that_changed_no_result_do_not_make_a_suite_still():
    suite = Edited(1, versions=3)
    suite.versions[1:2] *= 9
    review = suite.review()
    assert review.ordinary and not review.groups


def carry(snapshot, but, origin="0" * 16):
    """Mark all cases but one as copied from an earlier version."""
    own = snapshot.table.rows_of(but)
    copied = snapshot.histories.map(lambda history: history._replace(carried=origin))
    snapshot.histories = copied.put(own, snapshot.histories.pick(own))


def test_versions_that_only_edited_cases_are_not_edits():
    suite = Edited(5, versions=2)
    suite.versions += [list(suite.versions[-1]) for _ in range(9)]
    planted = suite.ids(suite.plant(1))
    made = suite.compare()
    lineage = list(made.past.landed.recent())
    for snapshot in lineage[:8]:
        carry(snapshot, but=suite.ids([0]))
    assert not review_edit(Comparison(lineage[0], made.new, made.suite, Past(Lineage(lineage)))).groups
    carry(made.new, but=planted)
    (group,) = review_edit(Comparison(lineage[0], made.new, made.suite, Past(Lineage(lineage)))).groups
    assert group.sentence == "1 case broke, though only files of cases were edited"


@pytest.mark.parametrize("planted", [0, 7])
def test_adding_a_case_after_an_edit_changes_nothing_about_the_edit(planted):
    suite = Edited(1)
    suite.plant(planted, type="small")
    made = suite.compare()
    lineage = list(made.past.landed.recent())

    def outcome():
        review = review_edit(Comparison(lineage[0], made.new, made.suite, Past(Lineage(lineage))))
        return review.groups, review.ordinary, review.routine_sentence(1), list(map(review.recent, review.ordinary))

    measured = outcome()
    assert measured[1] and len(measured[0]) == bool(planted)
    carry(made.new, but=suite.ids([0]))
    assert outcome() == measured
    # Nor once such edits are history, though no commit has the versions that they were run on.
    for at, snapshot in enumerate(lineage, 1):
        carry(snapshot, but=suite.ids([0]), origin=f"{at:016}")
    assert outcome() == measured


@pytest.mark.parametrize("seed", range(4))
def test_an_approval_changes_nothing_about_the_other_cases(seed):
    suite = Edited(seed)
    suite.plant(7, type="small")
    suite.plant(3 * seed)
    review = suite.review()
    unusual, ordinary = suite.named(row for g in review.groups for row in g.rows), suite.named(review.ordinary)
    for approved in (ordinary, unusual, set(sorted(unusual)[1:]), set(sorted(ordinary | unusual)[::2])):
        review = suite.review(approved)
        assert suite.named(row for group in review.groups for row in group.rows) == unusual - approved
        assert suite.named(review.ordinary) == ordinary - approved


def test_critical_losses_are_evidence_and_never_ordinary():
    suite = Edited(1)
    planted = suite.plant(7, type="small")
    review = suite.review(critical=("*",))
    assert [suite.named(group.rows) for group in review.groups] == [suite.ids(planted)]
    assert not review.ordinary


@pytest.mark.parametrize("count", [7, 60])
def test_a_break_that_landed_is_not_flagged_again(count):
    flagged = 0
    for seed in range(5):
        suite = Edited(seed)
        suite.plant(count, lasting=True, type="dropped")
        for _ in range(6):
            suite.push()
            flagged += bool(suite.review().groups)
    assert flagged <= 2


@pytest.mark.parametrize(("count", "fields"), [(7, {"type": "small"}), (60, {})])
def test_a_break_that_landed_and_was_fixed_does_not_excuse_the_next(count, fields):
    for seed in range(5):
        suite = Edited(seed, versions=4)
        planted = suite.plant(count, lasting=True, **fields)
        for _ in range(5):
            suite.push()
        suite.broken.clear()
        suite.push()
        suite.mark(planted, "1")
        suite.push()
        again = planted[:14]
        suite.mark(again, "0")
        assert suite.catch(again)


@pytest.mark.parametrize("seed", range(3))
def test_a_slide_of_a_point_a_push_is_caught_once(seed):
    suite = Edited(seed, cases=400)
    for _ in range(10):
        suite.push()
        planted = suite.plant(4, lasting=True)
        if (group := suite.catch(planted)) and group.kind == "slide":
            break
    else:
        pytest.fail("ten points went unnoticed")
    assert "the pass rate has slid" in group.sentence
    for _ in range(4):
        suite.push()
        assert "slide" not in [group.kind for group in suite.review().groups]


def test_cases_that_reruns_cleared_are_not_losses():
    suite = Edited(1)
    planted = suite.plant(7, type="small")
    assert [group.value for group in suite.review(command="eval").groups] == ["small"]
    suite.mark(planted, "0+11")
    review = suite.review(command="eval")
    assert not review.groups and review.ordinary and not suite.named(review.ordinary) & suite.ids(planted)


def test_repeats_and_gaps_in_the_history():
    suite = Edited(6, trials=3)
    planted = suite.plant(7, type="small")
    for version in range(7):
        suite.mark(suite.random.sample(range(200), 60), "eee", version)
        suite.mark(suite.random.sample(range(200), 20), "101", version)
    assert suite.catch(planted).value == "small"


def in_variants(suite, names):
    suite.cases = [case | {"variant": name} for name in names for case in suite.cases]
    suite.versions = [version * len(names) for version in suite.versions]
    return suite


def test_a_case_that_flips_in_every_variant_counts_once():
    assert sum(bool(in_variants(Edited(seed, versions=5), "abcd").review().groups) for seed in range(15)) <= 1


def test_a_break_in_one_variant_is_named():
    suite = in_variants(Edited(7), "ab")
    planted = suite.plant(25, among=range(200, 400))
    assert (suite.catch(planted).kind, suite.catch(planted).value) == ("variant", "b")


def test_any_results_give_each_new_failure_exactly_one_place():
    texts = ["", " ", "\0", "é", "退款", "a  b", "\x1b[2J x", "ß" * 300, "1", "😀 ok", "\u0301"]
    for seed in range(150):
        random = Random(seed)
        suite = Edited(seed, cases=random.choice([1, 2, 5, 12, 40]), versions=random.randint(2, 14))
        marks = random.sample(["1", "1", "1", "0", "0", "e", "s", "10", "0+11", "0+00"], random.randint(2, 6))
        suite.versions = [random.choices(marks, k=len(suite.cases)) for _ in suite.versions]
        if seed % 3 == 0:
            suite.mark(range(len(suite.cases)), "1", -2)
        for case in suite.cases:
            case["input"] = random.choice(texts)
        review = suite.review()
        placed = sorted([*review.ordinary, *(row for group in review.groups for row in group.rows)])
        assert placed == suite.compare().states.where(lambda state: state.change == "newly_failing")
        assert all(group.sentence.isprintable() for group in review.groups)


@pytest.mark.parametrize(
    ("failed", "cases", "rate", "shape", "broken"), [(7, 7, 0.05, 9, 0.9), (9, 150, 0.01, 1.5, 0.06)]
)
def test_the_likelihood_ratio_matches_numerical_integration(failed, cases, rate, shape, broken):
    other = shape * (1 - rate) / rate

    def likelihood(share):
        total = 0.0
        for step in range(20_000):
            p = (step + 0.5) / 20_000
            density = exp((shape - 1) * log(p) + (other - 1) * log(1 - p) + lgamma(shape + other) - lgamma(other))
            fails = p + share * (1 - p)
            total += density * comb(cases, failed) * fails**failed * (1 - fails) ** (cases - failed)
        return total

    ratio = log_likelihood_ratio(Failures(failed=failed, cases=cases, rate=rate, shape=shape), broken)
    assert ratio == pytest.approx(log(likelihood(broken) / likelihood(0)), abs=0.01)


def small(types, *versions):
    suite = Edited(0, cases=len(types), versions=0)
    for case, name in zip(suite.cases, types, strict=True):
        case["type"] = name
    suite.versions = [list(version) for version in versions]
    return suite


@pytest.mark.parametrize(
    ("types", "last", "broken", "sentence"),
    [
        ("aabccc", "001111", [0, 1], "all 2 cases of type a broke, and none newly passes"),
        ("aaabbb", "001001", [0, 1, 3, 4], "4 of"),
    ],
)
def test_a_whole_type_or_most_of_a_small_suite_is_never_ordinary(types, last, broken, sentence):
    suite = small(types, "011011", "101101", "010110", "101001", "111111", last)
    review = suite.review()
    (group,) = review.groups
    assert suite.named(group.rows) == suite.ids(broken) and not review.ordinary
    assert group.sentence.startswith(sentence)


def test_a_lack_of_gains_is_never_given_as_a_reason_for_looking_ordinary():
    review = small("aaabbb", "101110", "101111", "111101", "111110", "011110").review()
    assert review.routine_sentence(1).endswith("no pattern shows, and cases flipped in earlier versions too.")


def test_the_only_case_of_a_type_is_no_group_but_needs_a_look():
    review = small("aabccc", "011011", "101101", "010110", "101001", "111111", "110111").review()
    assert review.needs_a_look and not review.groups
    assert review.routine_sentence(1) == "This is a routine review, but a type has lost its last passing case."


@pytest.mark.parametrize("versions", [2, 9])
@pytest.mark.parametrize("share", [1, 0.95, 0.7])
def test_a_ruined_prompt_is_one_finding_about_the_suite(versions, share):
    for seed in range(3):
        suite = Edited(seed, versions=versions)
        suite.mark(suite.random.sample(range(200), int(200 * share)), "0")
        review = suite.review()
        (group,) = review.groups
        assert group.kind == "suite" and group.expected < 15 and not review.ordinary
        assert group.sentence.startswith("all " if share == 1 else f"{group.lost} of ")


def test_two_large_broken_types_are_named_and_do_not_excuse_each_other():
    suite = Edited(1)
    suite.mark([at for at in range(200) if at % 3], "0")
    groups = suite.review().groups
    assert {group.value for group in groups} == {"type-1", "type-2"}
    assert all(group.expected < 8 for group in groups)
