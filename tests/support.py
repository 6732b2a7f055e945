"""Real repositories for tests. Commands run in this process, which is quicker; hooks run as Git runs them."""

import contextlib
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from evalstore.cli import cli
from evalstore.store import frames

CONFIG = 'watch = ["prompts/**"]\ncritical = ["refund*"]\n'
CASES = {"refund-1": "1", "refund-2": "1", "refund-3": "0", "visa-1": "1", "visa-2": "1", "visa-3": "0"}
"""Outcomes by id, a character per trial: 1 pass, 0 fail, e error, s skip. The type is the id less its number."""


def rows(outcomes):
    fields = {"1": {"passed": True}, "0": {"passed": False}, "e": {"error": "timeout"}, "s": {"skipped": True}}
    return [
        {"id": case, "type": case.rpartition("-")[0], **fields[mark]}
        for case, marks in outcomes.items()
        for mark in marks or ""
    ]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def rules(report, level=None):
    """Return {rule: sorted ids} of the first suite's findings."""
    findings = report["suites"][0]["findings"]
    return {each["rule"]: sorted(each["cases"]) for each in findings if level in (None, each["level"])}


def changes(report):
    return {change["id"]: change["change"] for change in report["suites"][0]["changes"]}


def evalstore(folder, *arguments, code=0, input=None):
    """Run a command in a folder, check its exit code (unless None), and return click's result."""
    with contextlib.chdir(folder):
        result = CliRunner().invoke(cli, [str(each) for each in arguments], input=input, catch_exceptions=False)
    assert "This is a bug" not in result.output, result.output + Path(result.output.split()[-1][:-1]).read_text()
    assert code in (None, result.exit_code), f"exit {result.exit_code}\n{result.output}"
    return result


class Repo:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, folder, *init_options, config=CONFIG):
        repo = cls(folder / "work")
        repo.root.mkdir(parents=True)
        repo.git("init", *init_options)
        repo.git("init", "--bare", *init_options, folder / "remote.git")
        repo.git("remote", "add", "origin", folder / "remote.git")
        repo.write("evalstore.toml", config)
        repo.write("prompts/system.txt", "first")
        return repo

    @property
    def remote(self):
        return Repo(self.git("remote", "get-url", "origin").removeprefix("file://"))

    def clone(self, name, *options):
        """Clone the remote beside this repository."""
        self.git("clone", *options, self.remote.root.as_uri(), self.root.parent / name)
        return Repo(self.root.parent / name)

    def try_git(self, *arguments, env=None):
        """Return Git's exit code and everything that it and its hooks printed."""
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.returncode, done.stdout.decode(errors="replace").strip()

    def git(self, *arguments):
        code, output = self.try_git(*arguments)
        assert code == 0, output
        return output

    def refused(self, *arguments):
        """Push, expecting the gate to refuse."""
        code, output = self.try_git("push", *arguments)
        assert code != 0 and "BLOCKED" in output, output
        return output

    def run(self, *arguments, code=0, input=None):
        return evalstore(self.root, *arguments, code=code, input=input).output

    def follow(self, command, code=0):
        """Type a command that evalstore advised, with a reason of one's own."""
        words = ["a reason" if word.startswith("why ") else word for word in shlex.split(command)]
        return self.run(*words[1:], code=code)

    def json(self, *arguments):
        result = evalstore(self.root, *arguments, "--format", "json", code=None)
        assert result.exit_code in (0, 1), result.output
        return json.loads(result.stdout)

    def write(self, path, text):
        place = self.root / path
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(text.encode() if isinstance(text, str) else text)
        return place

    def record(self, results=CASES, *options, code=0):
        """Record outcomes by id, or a list of plain rows."""
        lines = rows(results) if isinstance(results, dict) else results
        return self.run("record", "-", *options, code=code, input="".join(json.dumps(row) + "\n" for row in lines))

    def commit(self, message="change"):
        """Commit everything, without the hook."""
        self.git("add", "--all")
        self.git("commit", "--no-verify", "--allow-empty", "-m", message)

    def version(self, prompt, changed=None, *options, file="system.txt"):
        """Edit a prompt, record CASES with some changed (None removes one), and commit."""
        self.write(f"prompts/{file}", prompt)
        self.record(CASES | (changed or {}), *options)
        self.commit(prompt)

    def stored_bytes(self):
        """Everything in the store, as it is and decompressed."""
        everything = b"".join(path.read_bytes() for path in self.stored("*.*") if path.is_file())
        for path in self.stored():
            file = frames.Envelope("", path.read_bytes())
            for position in range(len(file)):
                payload = frames.unwrap("", file.chunk(position))
                columns = frames.unpack(payload).values() if isinstance(payload, bytes) else ()
                everything += file.chunk(position) + b"".join(frames.decompress(each, 1 << 20) for each in columns)
        return everything

    def stored(self, pattern="*.msgpack"):
        return sorted((self.root / ".evalstore").rglob(pattern))
