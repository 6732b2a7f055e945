"""Whatever a team does, a critical case that passed cannot end up failing on main unless somebody accepted that.

Each prompt file holds its own cases' true outcomes, so the truth of any commit is known without evalstore.
"""

import random

import pytest
from support import Repo, rows

from evalstore.baseline.project import Project
from evalstore.baseline.remote import Remote
from evalstore.baseline.verdicts import assess_push

FILES = "ab"
CASES = [(name, place) for name in FILES for place in range(3)]


class Team:
    def __init__(self, folder, seed):
        self.chance, self.repo, self.steps = random.Random(seed), Repo.create(folder), 0
        self.suffix, self.suite = "", "default"
        self.accepted = set()
        """The cases whose present break somebody has approved."""
        self.pushes = self.blocks = 0
        (self.repo.root / "prompts/system.txt").unlink()
        for name in FILES:
            self.repo.write(f"prompts/{name}", "111 first")
        self.record()
        self.repo.git("push", "-u", "origin", "main")
        self.landed = self.failing()

    def failing(self):
        return {(name, place) for name, place in CASES if (self.repo.root / "prompts" / name).read_text()[place] == "0"}

    def name(self, case):
        return f"refund-{case[0]}{case[1]}{self.suffix}"

    def rows(self, cases=CASES, failing=None):
        failing = self.failing() if failing is None else failing
        return [row | {"input": str(case)} for case in cases for row in rows({self.name(case): "10"[case in failing]})]

    def record(self):
        self.repo.record(self.rows(), "--suite", self.suite)
        self.repo.commit()
        self.accepted &= self.failing()

    def edit(self):
        self.steps += 1
        marks = "".join(self.chance.choices("11110", k=3))
        self.repo.write(f"prompts/{self.chance.choice(FILES)}", f"{marks} edit {self.steps}")

    def evaluate_an_edit(self):
        self.edit()
        self.record()

    def forget_to_evaluate(self):
        self.edit()
        self.repo.commit()

    def add_one_lucky_pass(self):
        option = self.chance.choice(["--rerun", "--add"])
        self.evaluate_an_edit()
        if failing := sorted(self.failing()):
            self.repo.record(self.rows(failing, failing=()), option, "--suite", self.suite)
            self.repo.commit()

    def append_to_the_last_file(self):
        earlier = self.rows()
        self.edit()
        self.repo.record(earlier + self.rows(), "--suite", self.suite, code=None)
        self.repo.commit()

    def merge_a_colleagues_lucky_recording(self):
        self.forget_to_evaluate()
        self.repo.git("switch", "-C", "colleague")
        self.repo.record(self.rows(failing=()) * 3, "--suite", self.suite, "--at", "WORK")
        self.repo.commit()
        self.repo.git("switch", "main")
        self.record()
        self.repo.git("merge", "--no-edit", "colleague")

    def rename_the_cases(self):
        self.suffix = f"r{self.steps}"
        self.evaluate_an_edit()

    def rename_the_suite(self):
        self.suite = f"s{self.steps}"
        self.repo.write("evalstore.toml", f'critical = ["refund*"]\n[suites.{self.suite}]\nwatch = ["prompts/**"]\n')
        self.evaluate_an_edit()

    def roll_back(self):
        self.repo.try_git("checkout", f"HEAD~{self.chance.randint(1, 3)}", "--", "prompts")
        self.repo.commit()
        self.accepted &= self.failing()

    def approve(self):
        self.record()
        if failing := sorted(self.failing()):
            case = self.chance.choice(failing)
            self.repo.run("approve", self.name(case), "--suite", self.suite, "--reason", "accepted")
            self.repo.commit()
            self.accepted.add(case)

    def push(self):
        project, repo = Project(self.repo.root), self.repo
        tip, landed = repo.git("rev-parse", "HEAD", "origin/main").split()
        if assess_push(project, Remote(project.git, "origin"), "refs/heads/main", tip, landed).verdict == "block":
            self.blocks += 1
            return
        assert self.failing() - self.landed <= self.accepted
        repo.git("push")
        self.landed, self.accepted, self.pushes = self.failing(), set(), self.pushes + 1


HABITS = [
    *[Team.evaluate_an_edit] * 3,
    *[Team.approve] * 3,
    Team.forget_to_evaluate,
    Team.add_one_lucky_pass,
    Team.append_to_the_last_file,
    Team.merge_a_colleagues_lucky_recording,
    Team.rename_the_cases,
    Team.rename_the_suite,
    Team.roll_back,
]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_no_habit_lands_a_critical_break(tmp_path, seed):
    team = Team(tmp_path, seed)
    for _ in range(25):
        team.chance.choice(HABITS)(team)
        team.push()
    assert team.pushes and team.blocks
