"""Whatever a team does, no verdict, check or score of a critical case gets worse on main unless somebody accepted that.

Random habits meet the real push gate, and gate_model.py says when it must block and when it must pass.
"""

import copy
import os
import random
import shlex
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from time import gmtime

import pytest
from gate_model import CHECK, CRITICAL, OTHER, SCORE, VERDICT, Cell, Main, Push
from support import CONFIG, Repo

from evalstore.baseline.project import Project
from evalstore.baseline.remote import Remote
from evalstore.baseline.verdicts import assess_push

SEEDS = range(*map(int, os.environ["GATE_SEEDS"].split("-"))) if "GATE_SEEDS" in os.environ else range(4)
"""Set GATE_SEEDS=0-300 for a longer search."""
MEASURES = (VERDICT, CHECK, SCORE)
FIRST_DAY = datetime(2099, 1, 1, 12, tzinfo=UTC)


def healthy(cell):
    return 90 + cell.number % 5 * 2 if cell.measure == SCORE else 100


class Branch:
    """One person's work: the true value of each cell, how they spell ids, and what they have not pushed."""

    def __init__(self):
        cells = [Cell(type, n, measure) for type in (CRITICAL, OTHER) for n in range(10) for measure in MEASURES]
        self.truth = {cell: healthy(cell) for cell in cells}
        self.suffix, self.prompt, self.push = "", "system.txt", Push()


class Team:
    def __init__(self, folder, seed, monkeypatch):
        self.chance, self.monkeypatch = random.Random(seed), monkeypatch
        unreviewed = "warn" if seed % 4 == 3 else "block"
        config = f'{CONFIG}unreviewed = "{unreviewed}"\n[metrics.{CHECK}]\nbetter = "higher"\n'
        self.repo = Repo.create(folder, config=config)
        self.main, self.branch = Main(unreviewed), Branch()
        self.steps, self.last_cell, self.cases_by_id = 10, None, {}
        self.diary, self.seen = [], Counter()
        self.evaluate()
        self.land()

    def pick(self, measures=MEASURES):
        """Choose a cell. It is often the last one again, so that habits meet."""
        last = self.last_cell
        if last in self.branch.truth and last.measure in measures and self.chance.random() < 0.5:
            return last
        type = self.chance.choice([CRITICAL, CRITICAL, OTHER])
        newest = max(cell.number for cell in self.branch.truth if cell.type == type)
        self.last_cell = Cell(type, self.chance.choice([0, 1, newest]), self.chance.choice(measures))
        return self.last_cell

    def cells_like(self, model):
        return [cell for cell in self.branch.truth if (cell.type, cell.measure) == (model.type, model.measure)]

    def evaluate(self, missing=(), stray=None, unanswered=None, subset=None):
        """Edit the prompt, record the truth and commit. `unanswered` maps cases to the fields of an error or a skip."""
        self.steps += 1
        version, rows = {}, []
        for case in subset or sorted({cell.case for cell in self.branch.truth}):
            row = {"id": f"{case[0]}-{case[1]}{self.branch.suffix}", "type": case[0], "input": str(case)}
            self.cases_by_id[row["id"]] = case
            cells = [Cell(*case, measure) for measure in MEASURES]
            version |= dict.fromkeys(cells)
            if unanswered and case in unanswered:
                rows.append(row | unanswered[case])
                continue
            scores = {}
            for cell in cells:
                if cell == stray:
                    scores[cell.measure] = 85
                elif cell not in missing:
                    version[cell] = self.branch.truth[cell]
                    scores[cell.measure] = version[cell] / 100
            rows.append(row | {"passed": bool(scores.pop(VERDICT)), "scores": scores})
        self.repo.write(f"prompts/{self.branch.prompt}", f"edit {self.steps}")
        self.repo.record(rows, *(["--subset", "smoke"] if subset else []))
        self.repo.commit(f"edit {self.steps}")
        self.branch.push.add(version)

    def lower(self, cells, amount):
        for cell in cells:
            self.branch.truth[cell] = max(0, self.branch.truth[cell] - amount)
        self.diary.append(f"  {len(cells)} like {cells[0]} to {self.branch.truth[cells[0]]}")
        self.evaluate()

    # What people do between pushes.

    def break_a_case(self):
        cell = self.pick()
        self.lower([cell], self.chance.choice([55, 90]) if cell.measure == SCORE else 100)

    def lower_a_type(self):
        self.lower(self.cells_like(self.pick([SCORE])), self.chance.choice([5, 15, 30]))

    def slide(self, cells, step):
        for _ in range(5):
            self.lower(cells, step)
            if not self.try_to_push():
                return

    def slide_a_case(self):
        self.slide([self.pick([SCORE])], self.chance.choice([12, 20]))

    def slide_a_type(self):
        cell = self.pick([SCORE])
        self.slide(self.cells_like(cell), 1 if cell.type == CRITICAL else 4)

    def fix_everything(self):
        self.branch.truth = {cell: healthy(cell) for cell in self.branch.truth}
        self.evaluate()

    def win_half_back(self):
        for cell, value in self.branch.truth.items():
            if cell.measure == SCORE:
                self.branch.truth[cell] = (value + healthy(cell)) // 2
        self.evaluate()

    def lose_scores(self):
        cell = self.pick([CHECK, SCORE])
        missing = self.chance.choice([[cell], self.cells_like(cell)])
        self.diary.append(f"  {len(missing)} like {cell}")
        self.evaluate(missing=missing)

    def err_or_skip(self):
        unanswered = {self.pick().case: self.chance.choice([{"error": "timeout"}, {"skipped": True}])}
        self.diary.append(f"  {unanswered}")
        self.evaluate(unanswered=unanswered)

    def write_a_stray_score(self):
        cell = self.pick([SCORE])
        self.diary.append(f"  {cell}")
        self.evaluate(stray=cell)

    def land_a_gap_and_break_behind_it(self):
        self.do(self.chance.choice([Team.lose_scores, Team.err_or_skip, Team.write_a_stray_score]))
        self.insist()
        self.lower([self.last_cell], 100)

    def run_a_subset(self):
        cases = sorted({cell.case for cell in self.branch.truth})
        subset = self.chance.choice([cases[::2], cases[1::2], cases[:10], cases[-10:]])
        self.diary.append(f"  {subset}")
        self.evaluate(subset=subset)

    def rename_the_cases(self):
        self.branch.suffix = f"r{self.steps}"
        self.evaluate()

    def add_a_case(self):
        type = self.pick().type
        for measure in MEASURES:
            cell = Cell(type, self.steps, measure)
            self.branch.truth[cell] = self.chance.choice([healthy(cell)] * 4 + [0])
            self.diary.append(f"  {cell} at {self.branch.truth[cell]}")
        self.last_cell = Cell(type, self.steps, self.chance.choice(MEASURES))
        self.evaluate()

    def merge_a_topic_branch(self):
        self.repo.git("switch", "-C", "topic")
        self.do(self.chance.choice(EDITS))
        self.repo.git("switch", "main")
        self.repo.git("merge", self.chance.choice(["--no-ff", "--squash"]), "--no-edit", "topic")
        self.repo.commit("merge")

    def merge_a_colleagues_push(self):
        mine, before = self.branch, self.landed.truth
        self.branch = copy.deepcopy(self.landed)
        self.branch.prompt = "colleague.txt"
        self.repo.git("switch", "-C", "colleague", "origin/main")
        self.do(self.chance.choice(EDITS))
        self.insist()
        self.branch, self.landed.prompt = mine, mine.prompt
        self.repo.git("switch", "main")
        self.repo.git("merge", "--no-edit", "origin/main")
        for cell, value in self.landed.truth.items():
            if value != before.get(cell):
                mine.truth[cell] = value
        mine.push.surely_accepted.clear()
        self.diary.append("merged")
        self.evaluate()

    def let_a_week_go_by(self):
        self.main.today += 7
        now = (FIRST_DAY + timedelta(self.main.today)).timestamp()
        self.monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{now:.0f} +0000")
        # The working directory has no commit date, so `approve` goes by the clock.
        self.monkeypatch.setattr(time, "gmtime", lambda moment=None: gmtime(moment or now))
        self.evaluate()

    # What people do when they are blocked.

    def advised_approval(self):
        (self.report,) = self.repo.json("check", "--against", "origin/main")["suites"]
        advised = [command for command in self.report["commands"] if command.startswith("evalstore approve")]
        assert len(advised) == 1, self.story(f"The advice is {self.report['commands']}")
        return advised[0]

    def is_reported(self, cell):
        """Whether the last report says that a cell got worse, and not just that it has no value."""
        for finding in self.report["findings"]:
            key = finding["key"] or ""
            if cell.measure == VERDICT:
                is_about_it = finding["rule"] in ("unresolved", "added-failing")
            else:
                is_about_it = key.startswith(cell.measure) and ":missing" not in key
            if is_about_it and cell.case in map(self.cases_by_id.get, finding["cases"]):
                return True
        return False

    def ordinary_cases(self):
        """The cases that are not critical, and whose verdict or check has flipped."""
        findings = self.report["findings"]
        failures = [
            each["cases"] for each in findings if "non-critical" in each["message"] and "newly fail" in each["message"]
        ]
        return {self.cases_by_id[case] for cases in failures for case in cases}

    def is_named(self, cell, words):
        keys = {cell.measure, f"{cell.measure}@{cell.type}", f"{cell.measure}:cases"}
        if "--type" in words:
            keys.add(cell.type)
        if "--ordinary" in words and cell.case in self.ordinary_cases():
            keys.add("--ordinary")
        return cell.case in map(self.cases_by_id.get, words) or not keys.isdisjoint(words)

    def approve(self, command):
        self.diary.append(f"  {command}")
        self.repo.follow(command)
        self.repo.commit("approve")
        push, words = self.branch.push, shlex.split(command)
        named = {cell for cell in self.branch.truth if self.is_named(cell, words)}
        seen = {cell for cell in named if push.versions[-1].get(cell) is not None or self.is_reported(cell)}
        push.accept(named, seen, self.main.troubles(push))

    def approve_as_advised(self):
        self.approve(self.advised_approval())
        assert not self.is_blocked(), self.story("The advised approval does not lift the block")

    def approve_and_go_on(self):
        self.approve(self.advised_approval())
        self.do(self.chance.choice(EDITS))

    def approve_one_case(self):
        ids = [word for word in shlex.split(self.advised_approval()) if word in self.cases_by_id]
        if ids:
            self.approve(f"evalstore approve {self.chance.choice(ids)} --reason known")

    def park_a_case(self):
        """That parks what is wrong with it: what is below its reference or has no value, and a verdict that fails."""
        push, main = self.branch.push, self.main
        broken = sorted(main.breaks(push) - push.gaps)
        if not broken:
            return
        type, number = case = self.chance.choice(broken).case
        if Cell(*case, VERDICT) not in push.versions[-1]:
            return  # A subset has left it out.
        for cell in (Cell(*case, measure) for measure in MEASURES):
            has_fallen = cell in push.values and main.loss(push, cell, main.high) > 0
            fails = cell.measure == VERDICT and not push.values.get(cell)
            if has_fallen or fails or cell in push.gaps or cell in main.parked | push.parked:
                push.parked[cell] = main.today + 3
        self.diary.append(f"  {case}")
        until = (FIRST_DAY + timedelta(main.today + 3)).date()
        self.repo.run("approve", f"{type}-{number}{self.branch.suffix}", "--until", until, "--reason", "known")
        self.repo.commit("park")

    def force_the_push(self):
        self.land(forced=True)

    def start_again(self):
        self.repo.git("reset", "--hard", "origin/main")
        self.branch = copy.deepcopy(self.landed)
        self.evaluate()

    # The push.

    def do(self, habit):
        self.diary.append(habit.__name__)
        habit(self)

    def story(self, ending):
        return "\n".join([*self.diary, ending, f"The repository is {self.repo.root}"])

    def is_blocked(self):
        project = Project(self.repo.root)
        tip, landed = self.repo.git("rev-parse", "HEAD", "origin/main").split()
        return assess_push(project, Remote(project.git, "origin"), "refs/heads/main", tip, landed).verdict == "block"

    def try_to_push(self):
        """Hold the gate to the model, and return whether the push landed."""
        push = self.branch.push
        if not push.versions:
            return True
        expected = self.main.verdict(push)
        found = "block" if self.is_blocked() else "pass"
        self.diary.append(f"PUSH: {found}, where the model says {expected}")
        assert expected in (found, "open"), self.story(f"Reasons to block: {self.main.reasons_to_block(push)}")
        self.seen[expected] += 1
        if found == "pass":
            self.land()
        return found == "pass"

    def insist(self):
        """Push, with an approval if the gate asks for one."""
        if not self.try_to_push():
            self.do(Team.approve_as_advised)
            self.try_to_push()

    def land(self, forced=False):
        self.repo.git("push", "origin", "HEAD:main")
        self.main.land(self.branch.push, forced)
        self.branch.push = Push()
        self.landed = copy.deepcopy(self.branch)


EDITS = [
    *[Team.break_a_case] * 4,
    *[Team.fix_everything] * 2,
    Team.win_half_back,
    Team.lower_a_type,
    Team.lose_scores,
    Team.err_or_skip,
    Team.write_a_stray_score,
    Team.run_a_subset,
    Team.add_a_case,
]
HABITS = [
    *EDITS,
    Team.land_a_gap_and_break_behind_it,
    Team.slide_a_case,
    Team.slide_a_type,
    Team.rename_the_cases,
    Team.merge_a_topic_branch,
    Team.merge_a_colleagues_push,
    Team.let_a_week_go_by,
]
ANSWERS = [
    *[Team.approve_as_advised] * 2,
    Team.approve_and_go_on,
    Team.approve_one_case,
    Team.park_a_case,
    Team.force_the_push,
    Team.fix_everything,
    Team.start_again,
]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gate_blocks_what_got_worse_and_passes_what_held(tmp_path, monkeypatch, seed):
    team = Team(tmp_path, seed, monkeypatch)
    for _ in range(10):
        for _ in range(team.chance.choice([1, 1, 2, 3])):
            team.do(team.chance.choice(HABITS))
        if not team.try_to_push():
            team.do(team.chance.choice(ANSWERS))
            team.try_to_push()
    assert team.seen["block"] + team.seen["pass"] >= 3
