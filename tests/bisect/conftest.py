import json
import sys
from pathlib import Path

import pytest
from support import CONFIG

IDS = [f"{kind}-{number}" for kind, size in (("refund", 7), ("visa", 4), ("booking", 9)) for number in range(size)]


class Ruled:
    """A repository whose command is ruled.py. Its prompt has 20 lines, of which `edit` rewords the first 16."""

    refunds = IDS[:7]

    def __init__(self, repo):
        self.repo, self.outside = repo, repo.root.parent
        self.command = [sys.executable, "-S", str(Path(__file__).with_name("ruled.py")), str(self.outside)]
        self.configure()
        self.edit(0)
        self.world()

    def configure(self, more="", arguments=()):
        self.repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps([*self.command, *arguments])}\n{more}")

    def edit(self, lines=16):
        text = [f"Rule {line} is {'new' if line <= lines else 'old'}{line} here.\n" for line in range(1, 21)]
        self.repo.write("prompts/system.txt", "".join(text))

    @property
    def prompt(self):
        return (self.repo.root / "prompts/system.txt").read_text()

    def world(self, **facts):
        """Set how the harness behaves from now on, and forget its earlier starts."""
        (self.outside / "world.json").write_text(json.dumps({"cases": IDS} | facts))
        (self.outside / "log.json").write_text("[]")

    @property
    def starts(self):
        return json.loads((self.outside / "log.json").read_text())

    @property
    def calls(self):
        return sum(map(len, self.starts))

    def land(self, **facts):
        self.world(**facts)
        self.repo.run("run", "--repeat", "1")
        self.repo.commit()
        self.repo.git("push", "-u", "origin", "main")
        self.world(**facts)

    def block(self, **facts):
        """Evaluate the working files in this world, and return the commands that the block advises."""
        self.world(**facts)
        (report,) = self.repo.json("run")["suites"]
        assert report["verdict"] == "block"
        self.world(**facts)
        return report["commands"]

    def bisect(self, *options):
        return self.repo.json("bisect", *options)["suites"][0]


@pytest.fixture
def unruled(repo):
    return Ruled(repo)


@pytest.fixture
def ruled(unruled):
    """With a first version on the remote, and 16 lines edited since."""
    unruled.land()
    unruled.edit()
    return unruled
