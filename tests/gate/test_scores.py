"""Scores have the safeguards that verdicts have. Each test pushes real commits to a protected branch."""

import json
import sys
import time

import pytest
from support import CONFIG, rules

SIZES = {"refund": 10, "faq": 30}
IDS = [f"{kind}-{number}" for kind, size in SIZES.items() for number in range(size)]


def usual(case):
    return 0.9 + int(case.partition("-")[2]) % 5 / 50


def scored(changed=None, name="recall", cases=IDS):
    """`changed` gives other scores by id or by type: a number, a function of the usual one, or None for no score."""
    rows = []
    for case in cases:
        kind = case.partition("-")[0]
        value = (changed or {}).get(case, (changed or {}).get(kind, usual(case)))
        value = value(usual(case)) if callable(value) else value
        scores = {"fluency": 0.9} | ({} if value is None else {name: round(value, 6)})
        rows.append({"id": case, "type": kind, "input": f"ask {case}", "scores": scores})
    return rows


def less(amount):
    return lambda value: value - amount


class Team:
    def __init__(self, repo, settings="", first=None):
        self.repo, self.edits = repo, 0
        repo.write("evalstore.toml", CONFIG + settings)
        self.land(first or scored())

    def commit(self, rows, *options):
        self.edits += 1
        self.repo.write("prompts/system.txt", f"edit {self.edits}")
        self.repo.record(rows, *options)
        self.repo.commit()

    def report(self):
        return self.repo.json("check", "--against", "origin/main")

    def blocks(self, rows=None, *options):
        """Return {rule: ids} of what would stop a push of these results."""
        if rows:
            self.commit(rows, *options)
        return rules(self.report(), "block")

    def force(self):
        self.repo.git("push", "-u", "origin", "main")

    def land(self, rows, *options):
        self.commit(rows, *options)
        assert self.edits == 1 or not self.blocks()
        self.force()

    def accept(self):
        self.repo.follow(self.report()["suites"][0]["commands"][-1])
        self.repo.commit()
        assert not self.blocks()


@pytest.fixture
def team(repo):
    return Team(repo)


def test_one_critical_case_that_loses_half_the_scale_breaks(team):
    assert team.blocks(scored({"refund-1": 0.41, "faq-1": 0})) == {"case-score-drop": ["refund-1"]}
    assert team.blocks(scored({"refund-1": 0.43, "faq-1": 0})) == {}


def test_an_approved_case_is_accepted_down_to_its_value_and_in_its_score_only(team):
    team.blocks(scored({"refund-1": 0.4}))
    team.accept()
    assert team.blocks(scored({"refund-1": 0.39})) == {}
    assert team.blocks(scored({"refund-1": 0.1})) == {"case-score-drop": ["refund-1"]}
    other = scored({"refund-1": 0.4})
    other[1]["scores"]["fluency"] = 0
    assert team.blocks(other) == {"case-score-drop": ["refund-1"]}


def test_an_accepted_failure_does_not_accept_a_later_collapse_of_the_score(repo):
    def results(score, passed):
        return [row | {"passed": passed or row["id"] != "refund-1"} for row in scored({"refund-1": score})]

    team = Team(repo, first=results(0.92, passed=True))
    assert "critical-regression" in team.blocks(results(0.92, passed=False))
    team.accept()
    assert team.blocks(results(0, passed=False)) == {"case-score-drop": ["refund-1"]}


@pytest.mark.parametrize("how", ["accepted", "forced"])
def test_a_break_that_landed_lowers_the_reference(team, how):
    team.blocks(scored({"refund-1": 0.4}))
    if how == "accepted":
        team.accept()
    team.force()
    team.land(scored({"refund-1": 0.35}))
    team.land(scored({"refund-1": 0.1}))


def test_one_case_cannot_slide_either(team):
    for value in (0.75, 0.6, 0.45):
        team.land(scored({"refund-1": value, "refund-2": lambda usual, value=value: min(1, usual + 0.92 - value)}))
    assert team.blocks(scored({"refund-1": 0.4, "refund-2": 1})) == {"case-score-drop": ["refund-1"]}
    (blamed,) = team.repo.json("blame", "refund-1")["suites"][0]["cases"]
    assert (blamed["standing"], blamed["fell"]["old"], blamed["fell"]["new"]) == ("broken", 0.92, 0.4)


def test_a_break_within_a_push_that_was_partly_mended_lowers_nothing(team):
    team.commit(scored({"refund-1": 0}))
    team.land(scored({"refund-1": 0.6}))
    assert team.blocks(scored({"refund-1": 0.3})) == {"case-score-drop": ["refund-1"]}


def test_reruns_clear_a_score_and_leave_its_reference_as_it_was(team):
    team.blocks(scored({"refund-1": 0}))
    team.repo.record(scored(cases=["refund-1"] * 3), "--rerun")
    team.repo.commit()
    assert team.blocks() == {}
    team.force()
    assert team.blocks(scored({"refund-1": 0})) == {"case-score-drop": ["refund-1"]}


def test_one_lucky_retry_does_not_clear_a_score(team):
    team.blocks(scored({"refund-1": 0}))
    team.repo.record(scored(cases=["refund-1"]), "--subset", "again")
    team.repo.commit()
    assert team.blocks() == {"replaced-failure": ["refund-1"]}


def test_a_score_that_only_a_rerun_gave_is_gated(team):
    team.commit([row if row["id"] != "refund-1" else row | {"error": "timeout", "scores": {}} for row in scored()])
    team.repo.record(scored({"refund-1": 0}, cases=["refund-1"]), "--rerun")
    team.repo.commit()
    assert team.blocks() == {"case-score-drop": ["refund-1"]}


HARNESS = """
import json, os
ids = json.load(open(os.environ["EVALSTORE_CASES"])) if os.environ.get("EVALSTORE_CASES") else None
prompt = open("prompts/system.txt").read()
with open(os.environ["EVALSTORE_OUTPUT"], "w") as output:
    for case in ids or [f"refund-{number}" for number in range(6)]:
        hurt = case == "refund-1" and (prompt == "broken" or (prompt != "first" and not ids))
        scores = {"fluency": 0.9} | ({} if hurt and prompt == "outage" else {"recall": 0.1 if hurt else 0.9})
        print(json.dumps({"id": case, "type": "refund", "scores": scores}), file=output)
"""


@pytest.mark.parametrize(
    ("prompt", "verdict", "calls"), [("broken", "block", 8), ("noisy", "pass", 12), ("outage", "pass", 7)]
)
def test_run_reruns_a_score_as_it_does_a_verdict(repo, prompt, verdict, calls):
    repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps([sys.executable, '-S', 'run.py'])}\n")
    repo.write("run.py", HARNESS)
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.write("prompts/system.txt", prompt)
    report = repo.json("run")
    assert (report["verdict"], report["calls"]) == (verdict, calls)


@pytest.mark.parametrize(("prompt", "blocks"), [("broken", {"case-score-drop": ["refund-1"]}), ("noisy", {})])
def test_one_collapse_in_a_steady_suite_is_named_and_rerun_rather_than_blamed_on_its_group(repo, prompt, blocks):
    repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps([sys.executable, '-S', 'run.py'])}\n")
    repo.write("run.py", HARNESS)
    repo.run("run", "--repeat", "5")
    repo.commit()
    repo.write("prompts/system.txt", prompt)
    assert rules(repo.json("run", "--repeat", "1"), "block") == blocks


@pytest.mark.parametrize("gap", [1, 14])
def test_accepting_a_gap_accepts_nothing_behind_it(team, gap):
    assert team.blocks(scored({"refund-1": None})) == {"score-missing": ["refund-1"]}
    team.accept()
    assert team.blocks(scored({"refund-1": 0})) == {"case-score-drop": ["refund-1"]}
    team.repo.git("reset", "--hard", "HEAD~")
    team.force()
    for _ in range(gap):
        team.land(scored({"refund-1": None}))
    team.repo.run("prune", "--keep", "1")
    team.repo.commit()
    team.force()
    assert team.blocks(scored({"refund-1": 0})) == {"case-score-drop": ["refund-1"]}


def test_accepting_an_outage_accepts_nothing_behind_it(repo):
    team = Team(repo)
    outage = [row | {"error": "timeout", "scores": {}} if row["type"] == "faq" else row for row in scored()]
    assert list(team.blocks(outage)) == ["error"]
    team.accept()
    assert list(team.blocks(scored({"faq": 0}))) == ["score-drop"]


def test_a_subset_does_not_land_an_earlier_fall_of_this_push(team):
    team.commit(scored({"faq": 0.1}))
    assert list(team.blocks(scored(cases=IDS[:10]), "--subset", "fast")) == ["score-drop"]


def test_a_new_case_is_held_to_its_score_earlier_in_the_push(team):
    team.commit(scored(cases=[*IDS, "refund-77"]))
    assert team.blocks(scored({"refund-77": 0}, cases=[*IDS, "refund-77"])) == {"case-score-drop": ["refund-77"]}


@pytest.mark.parametrize(("kind", "step", "pushes"), [("refund", 0.019, 2), ("faq", 0.019, 6)])
def test_a_slide_blocks_once_and_then_starts_afresh(team, kind, step, pushes):
    for number in range(1, pushes):
        team.land(scored({kind: less(step * number)}))
    assert len(team.blocks(scored({kind: less(step * pushes)}))) == 1
    assert "step by step since version" in team.report()["suites"][0]["headline"]
    team.accept()
    team.force()
    team.land(scored({kind: less(step * (pushes + 1))}))


def test_a_slide_is_found_beyond_the_recent_versions(team):
    slid = 0
    while not team.blocks(scored({"refund": less(slid)})):
        team.force()
        slid += 0.0009
        assert slid < 0.03
    assert slid >= 0.02


def test_a_margin_bounds_a_slide_too(repo):
    team = Team(repo, '[[rules]]\nmetric = "recall"\ntypes = ["refund"]\nmax_drop = 0.05\n')
    team.land(scored({"refund": less(0.04)}))
    assert list(team.blocks(scored({"refund": less(0.08)}))) == ["max-drop"]


@pytest.mark.parametrize("strays", [{"faq-7": 85}, {"faq-7": -85}, {"faq-7": 1.9}, dict.fromkeys(IDS[15:], 90)])
def test_stray_values_set_no_scale_and_drown_no_fall(team, strays):
    assert "critical-score-drop" in team.blocks(scored({"refund": less(0.1)} | strays))
    assert rules(team.report())["score-outside"] == sorted(strays)


def test_a_stray_value_does_not_show_a_critical_case_to_hold(team):
    assert team.blocks(scored({"refund-1": 10})) == {"score-missing": ["refund-1"]}


def test_a_push_cannot_bring_the_range_that_excuses_it(team):
    team.repo.write("evalstore.toml", CONFIG + "[metrics.recall]\nrange = [0, 100]\n")
    assert list(team.blocks(scored({"refund": 0}))) == ["critical-score-drop"]


def test_a_score_of_unknown_direction_blocks_until_that_is_declared(repo):
    team = Team(repo, first=scored({"refund": 0.1}, "tone"))
    assert team.blocks(scored({"refund": 0.1, "refund-1": 0.9}, "tone")) == {"metric-moved": ["refund-1"]}
    for better, blocks in (("higher", []), ("neither", []), ("lower", ["case-score-drop"])):
        repo.write("evalstore.toml", f'{CONFIG}[metrics.tone]\nbetter = "{better}"\n')
        repo.commit()
        assert list(team.blocks()) == blocks


def test_an_approval_with_no_value_covers_nothing(team):
    team.repo.write(".evalstore/default/approvals/dip.toml", 'reason = "A dip"\nfindings = ["recall@refund"]\n')
    assert list(team.blocks(scored({"refund": 0}))) == ["critical-score-drop"]


def test_groups_with_similar_names_have_keys_of_their_own(repo):
    def results(fall):
        kinds = {"refund": "refund cases", "faq": "critical"}
        rows = scored({"refund": less(fall), "faq": less(fall)})
        return [row | {"type": kinds[row["type"]], "tags": {"n": row["id"][-1]}} for row in rows]

    team = Team(repo, first=results(0))
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\ncritical = ["refund*", "n=1", "n=2"]\n')
    team.commit(results(0.2))
    keys = [finding["key"] for finding in team.report()["suites"][0]["findings"] if finding["level"] == "block"]
    assert sorted(keys) == ["recall@critical", "recall@critical:non-critical", "recall@refund cases"]


def test_a_broken_limit_blocks_again_only_if_it_gets_worse(repo):
    team = Team(repo, '[[rules]]\nmetric = "recall"\nmin = 0.9\n')
    assert list(team.blocks(scored({"faq": less(0.15)}))) == ["limit"]
    team.accept()
    team.force()
    team.land(scored({"faq": less(0.1)}))
    assert list(team.blocks(scored({"faq": less(0.12)}))) == ["limit"]


def test_a_new_critical_case_without_a_value_does_not_meet_a_limit(repo):
    team = Team(repo, '[[rules]]\nmetric = "recall"\ntypes = ["refund"]\nstat = "each"\nmin = 0.8\n')
    assert team.blocks(scored({"refund-77": None}, cases=[*IDS, "refund-77"])) == {"limit": ["refund-77"]}
    team.accept()


@pytest.mark.parametrize("ends_by", ["date", "deletion"])
def test_a_score_that_broke_while_parked_blocks_once_the_parking_ends(team, monkeypatch, ends_by):
    def day(ahead):
        return time.strftime("%Y-%m-%d", time.gmtime(time.time() + 86400 * ahead))

    team.repo.run("approve", "refund-1", "--until", day(5), "--reason", "borderline")
    team.land(scored({"refund-1": 0}))
    if ends_by == "date":
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day(9)}T12:00:00Z")
    else:
        team.repo.git("rm", *team.repo.stored("*.parked.toml"))
    assert team.blocks(scored({"refund-1": 0})) == {"parking-over": ["refund-1"]}
    team.accept()
    team.force()
    team.land(scored({"refund-1": 0}))


def test_a_broken_limit_that_has_landed_may_not_get_worse_by_a_collapse(repo):
    team = Team(repo, '[[rules]]\nmetric = "recall"\nmin = 0.9\n')
    team.commit(scored({"faq": less(0.15)}))
    team.force()
    assert team.blocks(scored({"faq": less(0.15)})) == {}
    assert "limit" in team.blocks(scored({"faq": less(0.15), "faq-1": 0, "faq-2": 0, "faq-3": 0}))


def test_an_earlier_version_of_the_push_hides_no_gap_under_a_rule(repo):
    few = IDS[:4] + IDS[-4:]
    team = Team(repo, '[[rules]]\nmetric = "recall"\nmax_drop = 0.03\n', first=scored(cases=few))
    team.commit(scored(cases=few))
    assert team.blocks(scored({"faq": None}, cases=few)) == {"score-missing": few[4:]}


def test_an_earlier_version_of_the_push_does_not_water_down_a_subset(team):
    team.commit(scored())
    assert "score-drop" in team.blocks(scored({"faq": less(0.3)}, cases=IDS[:18]), "--subset", "fast")


def test_accepting_a_groups_fall_accepts_its_broken_case_only_down_to_its_value(team):
    team.blocks(scored({"refund": less(0.15), "refund-1": 0.22}))
    team.accept()
    assert team.blocks(scored({"refund": less(0.15), "refund-1": 0})) == {"case-score-drop": ["refund-1"]}


def test_an_error_does_not_hide_a_check_that_broke_earlier_in_the_push(repo):
    def results(changed=None):
        return [row | {"passed": True} for row in scored({"refund": 1, "faq": 1} | (changed or {}))]

    team = Team(repo, first=results())
    team.commit(results({"refund-1": 0}))
    erring = results()
    erring[1] = {"id": "refund-1", "type": "refund", "input": "ask refund-1", "error": "timeout"}
    assert team.blocks(erring) == {"critical-error": ["refund-1"], "case-score-drop": ["refund-1"]}


def with_verdicts(rows, failing=()):
    return [row | {"passed": row["id"] not in failing} for row in rows]


def test_approving_one_score_of_a_case_lowers_no_other_reference(team):
    def results(recall, fluency):
        rows = scored({"refund-1": recall})
        rows[1]["scores"]["fluency"] = fluency
        return rows

    team.land(results(0.55, 0.9))
    team.blocks(results(0.55, 0.2))
    team.accept()
    team.force()
    assert team.blocks(results(0.15, 0.2)) == {"case-score-drop": ["refund-1"]}


def test_an_approval_is_spent_once_the_score_is_mended(team):
    team.blocks(scored({"refund-1": 0.2}))
    team.accept()
    assert team.blocks(scored({"refund-1": 0.2})) == {}
    team.commit(scored())
    assert team.blocks(scored({"refund-1": 0.2})) == {"case-score-drop": ["refund-1"]}


def test_a_value_that_was_accepted_behind_a_gap_is_the_reference(team):
    team.commit(scored({"refund": less(0.3)}))
    team.blocks(scored(cases=IDS[10:]), "--subset", "fast")
    team.accept()
    team.force()
    for value in (0.5, 0.35, 0.2):
        team.land(scored({"refund": less(0.3), "refund-4": value}))
    assert team.blocks(scored({"refund": less(0.3), "refund-4": 0.1})) == {"case-score-drop": ["refund-4"]}


def test_a_type_cannot_slide_one_case_at_a_time(repo):
    few = IDS[:5] + IDS[10:]
    team = Team(repo, first=scored(cases=few))
    for fallen in range(1, 5):
        blocks = team.blocks(scored(dict.fromkeys(IDS[:fallen], less(0.45)), cases=few))
        if blocks:
            break
        team.force()
    assert list(blocks) == ["critical-score-drop"]


def test_a_failing_critical_case_may_not_lose_its_scores_unseen(repo):
    team = Team(repo, first=with_verdicts(scored(), failing=["refund-1"]))
    others = [case for case in IDS if case != "refund-1"]
    assert team.blocks(with_verdicts(scored(cases=others))) == {"score-missing": ["refund-1"]}
    team.accept()


@pytest.mark.parametrize(("score", "rules_that_block"), [(0.9, []), (0.1, ["unpaired"])])
def test_accepting_a_removal_accepts_no_worse_case_in_its_place(team, score, rules_that_block):
    team.commit(scored({"refund-11": score}, cases=[*IDS[1:], "refund-11"]))
    team.repo.run("approve", "refund-0", "--reason", "Reworded")
    team.repo.commit()
    assert list(team.blocks()) == rules_that_block
    if rules_that_block:
        team.accept()


def test_a_suite_of_scores_may_gain_verdicts(team):
    assert team.blocks(with_verdicts(scored())) == {}


def test_declaring_the_range_lifts_a_block_for_values_outside_the_guessed_one(repo):
    team = Team(repo, first=scored({"refund": 4, "faq": 3}, name="quality"))
    assert "score-missing" in team.blocks(scored({"refund": 10, "faq": 9}, name="quality"))
    repo.write("evalstore.toml", f"{CONFIG}[metrics.quality]\nrange = [0, 10]\n")
    repo.commit()
    assert team.blocks() == {}


def test_blame_names_the_first_break_of_a_slide_and_no_noise(team):
    team.commit(scored({"refund-2": 0}))
    team.repo.record(scored(cases=["refund-2"] * 3), "--rerun")
    team.repo.commit()
    for value in (0.7, 0.55, 0.4, 0.2, 0):
        team.commit(scored({"refund-1": value}))
    (slid,) = team.repo.json("blame", "refund-1")["suites"][0]["cases"]
    assert (slid["fell"]["old"], slid["fell"]["new"]) == (0.92, 0.4)
    (noisy,) = team.repo.json("blame", "refund-2")["suites"][0]["cases"]
    assert noisy["fell"] is None


def test_a_strict_margin_on_each_case_does_not_let_one_slide(repo):
    team = Team(repo, '[[rules]]\nmetric = "recall"\ntypes = ["refund"]\nstat = "each"\nmax_drop = 0.2\n')
    for value in (0.77, 0.62, 0.47):
        team.land(scored({"refund-1": value}))
    assert team.blocks(scored({"refund-1": 0.32})) == {"case-score-drop": ["refund-1"]}


def test_the_scores_of_accepted_failures_are_no_slide(repo):
    def results(drop):
        failing = IDS[10:20]
        return with_verdicts(scored({"faq": less(drop)} | dict.fromkeys(failing, 0.1)), failing)

    team = Team(repo, first=with_verdicts(scored()))
    team.commit(results(0))
    repo.run("approve", *IDS[10:20], "--reason", "Intended")
    repo.commit()
    team.force()
    assert team.blocks(results(0.001)) == {}


FEW = IDS[:20]
"""Ten critical cases and ten others: too few for a test of ranks to outvote one large move."""


def test_one_large_gain_hides_no_fall_of_the_others(repo):
    team = Team(repo, first=scored({"refund-1": 0.4}, cases=FEW))
    assert list(team.blocks(scored({"refund": less(0.04), "refund-1": 0.96}, cases=FEW))) == ["critical-score-drop"]
    assert "leaving out 1 case that moved far more" in team.report()["suites"][0]["headline"]
    team.accept()


@pytest.mark.parametrize("case", ["faq-9", "refund-9"])
@pytest.mark.parametrize("further", [0.1, 0.2, 0.3, 0.45, 0.8])
def test_a_slide_that_blocks_still_does_when_one_case_gets_worse(repo, case, further):
    team = Team(repo, first=scored(cases=FEW))
    for amount in (0.04, 0.08):
        team.land(scored({"faq": less(amount)}, cases=FEW))
    assert "score-drop" in team.blocks(scored({"faq": less(0.12), case: 0.86 - further}, cases=FEW))


def test_a_slide_that_was_forced_through_gives_up_every_level_before_it(team):
    for amount in (0.04, 0.08):
        team.land(scored({"faq": less(amount)}))
    assert team.blocks(scored({"faq": less(0.12)}))
    team.force()
    for amount in (0.16, 0.2):
        team.land(scored({"faq": less(amount)}))
    assert list(team.blocks(scored({"faq": less(0.24)}))) == ["score-drop"]


def test_a_bad_try_that_was_undone_gives_up_no_level(team):
    team.commit(scored({"faq": less(0.3)}))
    team.land(scored({"faq": less(0.08)}))
    assert list(team.blocks(scored({"faq": less(0.12)}))) == ["score-drop"]


def checked(failing=(), verdicts=None):
    """Results with the check `grounded`. `verdicts` names the cases that fail; with None there are no verdicts."""
    rows = scored({case: int(case not in failing) for case in IDS}, name="grounded")
    return rows if verdicts is None else [row | {"passed": row["id"] not in verdicts} for row in rows]


@pytest.mark.parametrize("verdicts", [None, ()])
def test_a_check_that_goes_from_pass_to_fail_breaks_any_case(repo, verdicts):
    team = Team(repo, first=checked(["faq-2"], verdicts))
    assert team.blocks(checked(["faq-1"], verdicts)) == {"case-score-drop": ["faq-1"]}
    assert "faq-1 (faq): grounded 1.000 -> 0.000" in repo.run("check", code=1)
    team.accept()
    team.force()
    team.land(checked(["faq-1"], verdicts))


@pytest.mark.parametrize(
    "settings", ['unreviewed = "unusual"', 'unreviewed = "warn"', '[[rules]]\nmetric = "grounded"\nmax_drop = 0.5']
)
def test_a_failed_check_goes_by_the_policy_unless_its_case_is_critical(repo, settings):
    team = Team(repo, settings, first=checked())
    assert team.blocks(checked(["faq-1", "refund-1"])) == {"case-score-drop": ["refund-1"]}


def test_a_check_only_explains_a_verdict_that_fails(repo):
    team = Team(repo, first=checked(["faq-2"], verdicts=["faq-1"]))
    assert team.blocks(checked(["faq-1", "faq-2"], verdicts=["faq-1"])) == {}


def test_a_verdict_that_flaked_once_hides_no_broken_check(repo):
    team = Team(repo, first=checked(verdicts=["none"]) * 5)
    trials = checked(["faq-1"], verdicts=["faq-1"]) + checked(["faq-1"], verdicts=["none"]) * 4
    assert team.blocks(trials) == {"case-score-drop": ["faq-1"]}


@pytest.mark.parametrize("choice", [["--all"], ["--type", "faq"]])
def test_approving_other_cases_leaves_a_critical_one_with_the_same_broken_check(repo, choice):
    team = Team(repo, first=checked())
    team.commit(checked(["faq-1", "refund-1"]))
    repo.run("approve", *choice, "--reason", "the answers changed")
    repo.commit()
    assert team.blocks() == {"case-score-drop": ["refund-1"]}


def test_reruns_clear_a_check(repo):
    team = Team(repo, first=checked())
    team.commit(checked(["faq-1"]))
    repo.record(checked()[11:12], "--rerun")
    repo.commit()
    assert team.blocks() == {}


def test_a_pass_rate_cannot_slide_within_each_steps_noise(repo):
    def results(failures):
        """Twenty critical cases of ten trials each. The failures are dealt out in turn."""
        cases = [f"refund-{number}" for number in range(20)]
        return [{"id": case, "type": "refund", "passed": at >= failures} for at, case in enumerate(cases * 10)]

    team = Team(repo, first=results(20))
    for failures in (30, 40):
        team.land(results(failures))
    assert list(team.blocks(results(50))) == ["critical-type-drop"]
    assert "fell by 15.0 points step by step since version" in team.report()["suites"][0]["headline"]
    team.accept()
    team.force()
    team.land(results(55))
