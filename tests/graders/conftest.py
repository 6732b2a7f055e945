import json
import sys
from pathlib import Path

import pytest
from support import CONFIG

ANSWERS = {
    "refund-1": "right 7 days",
    "refund-2": "right in full",
    "refund-3": "vague perhaps",
    "visa-1": "right no visa",
    "visa-2": "terse no",
    "visa-3": "wrong ask Peru",
}


class Judged:
    """A repository whose command is judged.py."""

    def __init__(self, repo):
        self.repo, self.outside = repo, repo.root.parent
        self.command = [sys.executable, "-S", str(Path(__file__).with_name("judged.py")), str(self.outside)]
        self.configure()
        self.answers()
        self.rubric("right", "terse")
        self.world()

    def configure(self, more="", graders='["prompts/rubric.json"]'):
        declared = f"graders = {graders}\n" if graders else ""
        self.repo.write("evalstore.toml", f"{CONFIG}{declared}command = {json.dumps(self.command)}\n{more}")

    def answers(self, changed=None):
        answers = {case: text for case, text in (ANSWERS | (changed or {})).items() if text}
        self.repo.write("prompts/answers.json", json.dumps(answers))

    def rubric(self, *accepts, **more):
        self.repo.write("prompts/rubric.json", json.dumps({"accepts": accepts, **more}))

    def world(self, **facts):
        """Set how the harness behaves from now on, and forget its calls."""
        (self.outside / "world.json").write_text(json.dumps(facts))
        (self.outside / "log.json").write_text(json.dumps({"model": [], "judge": [], "handed": [], "starts": 0}))

    @property
    def log(self):
        return json.loads((self.outside / "log.json").read_text())

    def run(self, *options):
        """Return the report of the only suite, with the calls."""
        report = self.repo.json("run", *options)
        return report["suites"][0] | {"calls": report["calls"]}

    def check(self):
        """Commit, and return what CI would find."""
        self.repo.commit()
        return self.repo.json("check")["suites"][0]

    def land(self, *options):
        self.repo.run("run", *options)
        assert self.check()["verdict"] != "block"
        self.repo.git("push", "-u", "origin", "main")
        self.world()

    def accept_grader(self):
        return self.repo.run("approve", "--finding", "grader-changed", "--reason", "A better rubric")


@pytest.fixture
def unjudged(repo):
    return Judged(repo)


@pytest.fixture
def judged(unjudged):
    """With a first version, of one trial per case, on the remote."""
    unjudged.land("--repeat", "1")
    return unjudged
