import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from evalstore.cli import story
from evalstore.cli.common import json_option, say, screen
from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.report.renderers.json import dumps
from evalstore.report.renderers.terminal import paint

_INTRODUCTION = (
    "A travel assistant has 200 eval cases. Its model is scripted, so the demo needs no key and no network.",
    "The commits, hooks and pushes are real.",
)


def _own_environment() -> dict[str, str]:
    """Keep the user's own Git settings (hooks, signing) and any enclosing repository out of the demo."""
    environment = {}
    for name, value in os.environ.items():
        if not name.startswith("GIT_") or name == "GIT_EXEC_PATH":
            environment[name] = value
    return environment | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Stage:
    """A scratch repository with a remote, in which the real commands are run. A `quiet` one prints nothing."""

    def __init__(self, folder: Path, *, quiet: bool) -> None:
        self._quiet = quiet
        self.steps: list[dict[str, object]] = []
        """The commands that the story shows. Their output is kept only if it was not printed."""
        self.root = folder / "travel-assistant"
        self.root.mkdir(parents=True)
        self._env = _own_environment()
        for command in (
            "git init --bare -b main ../remote.git",
            "git init -b main",
            "git config user.name demo",
            "git config user.email demo@example.com",
            "git config core.hooksPath .git/hooks",
            "git remote add origin ../remote.git",
        ):
            self.run(command, shown=False)
        (self.root / "prompts").mkdir()
        (self.root / ".gitignore").write_text("results.jsonl\n")

    def run(self, command: str, *, shown: bool = True, refused: bool = False) -> None:
        words = shlex.split(command)
        if words[0] == "evalstore":
            words[:1] = [sys.executable, "-P", "-m", "evalstore"]
        output: int | None = subprocess.PIPE
        if shown and not self._quiet:
            say([paint(f"$ {command}", "bold", screen().colour)])
            output = None
        done = subprocess.run(
            words, cwd=self.root, env=self._env, stdout=output, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
        if shown:
            self.steps.append({"command": command, "exit": done.returncode, "output": done.stdout})
        if bool(done.returncode) != refused:
            raise EvalstoreError(
                f"The demo did not expect `{command}` to exit {done.returncode}. {done.stdout or ''}",
                "It needs Git 2.31 or later.",
            )

    def evaluate(self, prompt: str, *, shown: bool = True) -> None:
        (self.root / "prompts" / "system.txt").write_text(prompt)
        (self.root / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in story.evaluate(prompt)))
        self.run("evalstore record results.jsonl", shown=shown)
        self.run("git add --all", shown=False)

    def tell(self, text: str) -> None:
        if not self._quiet:
            say(["", paint(f"# {text}", "bold yellow", screen().colour)])


def _play(stage: Stage) -> None:
    (stage.root / "prompts" / "system.txt").write_text(story.PROMPT)
    stage.run("evalstore init --watch 'prompts/**' --critical 'refund-*'", shown=False)
    stage.tell("1. Refunds are marked critical. Record the first version, tag it v1 and push it.")
    stage.evaluate(story.PROMPT)
    for command in ("git commit -m 'Add the first prompt'", "git tag v1", "git push -u origin main"):
        stage.run(command, shown=False)
    stage.tell("2. An edit fixes 4 visa cases and breaks the 7 Spanish ones. As edits do, it flips a few others.")
    stage.evaluate(story.BROKEN_PROMPT)
    stage.run("git commit -q -m 'Mention transit rules; reply in plain English'")
    stage.run("git tag v2", shown=False)
    stage.tell("3. An average or a significance test would let that pass. The hook singles out the Spanish cases.")
    stage.run("git push -q origin main", refused=True)
    stage.tell("4. Put the language rule back. Only routine flips are left: accept them, and the push succeeds.")
    stage.evaluate(story.FIXED_PROMPT, shown=False)
    stage.run("evalstore approve --ordinary")
    stage.run("git commit -m 'Reply in the language of the customer again'", shown=False)
    stage.run("git tag v3", shown=False)
    stage.run("git push -q origin main")
    stage.tell("5. In another clone, evalstore starts the eval itself. A rewrite of 16 lines is blocked. Which did it?")
    stage.run("git clone -c user.name=demo -c user.email=demo@example.com ../remote.git ../rewrite", shown=False)
    stage.root = stage.root.with_name("rewrite")
    config = stage.root / CONFIG
    config.write_text(f"command = {json.dumps([sys.executable, '-IS', story.__file__])}\n{config.read_text()}")
    (stage.root / "prompts" / "system.txt").write_text(story.REWRITTEN_PROMPT)
    stage.run("evalstore run", shown=False, refused=True)
    stage.run("evalstore bisect")


@click.command(short_help="Watch a bad push get blocked, in a scratch repository.")
@click.option(
    "--keep", is_flag=False, flag_value="", metavar="[DIR]", help="Keep the repository, in DIR or a temporary folder."
)
@json_option
def demo(keep: str | None, format: str) -> None:
    """Play a short story with real commits and pushes. It needs no key and no network."""
    with ExitStack() as stack:
        if keep is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        else:
            folder = Path(keep or tempfile.mkdtemp(prefix="evalstore-demo-"))
        if folder.exists() and any(folder.iterdir()):
            raise EvalstoreError(f"{folder} is not empty.", "Name a new folder.")
        if format == "text":
            say(_INTRODUCTION)
        stage = Stage(folder, quiet=format == "json")
        root = stage.root
        _play(stage)
    if format == "json":
        say([dumps({"steps": stage.steps, "kept": None if keep is None else str(root)})])
    elif keep is None:
        stage.tell("To explore this repository yourself: evalstore demo --keep DIR")
    else:
        stage.tell(f"The repository is kept. Try: cd {shlex.quote(str(root))} && evalstore diff v1 v2")
