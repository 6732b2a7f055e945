"""A command on a real pseudo-terminal, and the person at its keyboard."""

import os
import select
import subprocess
import sys
import time

import pytest

termios = pytest.importorskip("termios")
fcntl = pytest.importorskip("fcntl")


def _take_the_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, repo, *arguments, **variables):
        self.master, slave = os.openpty()
        environment = os.environ | {"NO_COLOR": "1", "COLUMNS": "100", "LINES": "24", "CI": ""} | variables
        self.process = subprocess.Popen(
            [sys.executable, "-m", "evalstore", *map(str, arguments)],
            cwd=repo.root,
            env=environment,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=_take_the_terminal,
        )
        os.close(slave)
        self.unread = b""

    def until(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], 60)[0], self.unread
            self.unread += os.read(self.master, 65536)
        seen, _, self.unread = self.unread.partition(text.encode())
        return seen.decode()

    def press(self, key, after="[q]uit "):
        """Return the screen, and press a key once single keys are being read: anything earlier is discarded."""
        seen = self.until(after)
        while termios.tcgetattr(self.master)[3] & termios.ICANON and self.process.poll() is None:
            time.sleep(0.005)
        os.write(self.master, key.encode())
        return seen

    def answer(self, text, after="): "):
        self.until(after)
        os.write(self.master, text.encode() + b"\n")

    def approve(self, reason, after="[q]uit "):
        seen = self.press("a", after)
        self.answer(reason)
        return seen

    def wait(self):
        code = self.process.wait(60)
        os.close(self.master)
        return code
