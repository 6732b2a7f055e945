import os
import random
import re
import shutil

from support import evalstore

from evalstore.report.builders import stored
from evalstore.store import frames

ROWS = [
    {"id": "good", "type": "visa", "passed": True, "score": 0.9, "tags": {"risk": "high"}},
    {"id": "bad\x1b[2J", "type": "refund", "passed": False, "score": 0.1, "output": "No\x07.\n::error::x"},
]


def test_git_prints_every_kind_of_file_as_text(repo):
    repo.run("init")
    repo.record(ROWS, "--label", "one")
    repo.commit()
    repo.git("rm", "-r", ".evalstore/default")
    repo.record(ROWS[:1])
    repo.commit()
    shown = repo.git("show", "HEAD~")
    for line in (
        "+trials: 1 pass, 1 fail\n+fail   bad\\x1b[2J (refund)\n+pass   good (visa, risk=high)",
        "+score: 2 values, mean 0.5, from 0.1 to 0.9",
        "+    1| No\\x07.\n+     | \\x3a:error::x",
        "+label one of version",
    ):
        assert line in shown
    repo.run("uninstall")
    assert "Binary files" in repo.git("show")
    assert "diff.evalstore" not in repo.git("config", "--local", "--name-only", "-l")


def test_git_goes_on_when_a_file_is_damaged_or_evalstore_is_gone(pushed, tmp_path):
    pushed.stored("?" * 16 + ".msgpack")[0].write_bytes(b"\0damaged")
    assert "+This file is damaged" in pushed.git("diff")
    pushed.git("config", "evalstore.python", tmp_path / "gone" / "python")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    code, output = pushed.try_git("diff", env=os.environ | {"PATH": str(tmp_path / "bin")})
    assert code == 0 and "+evalstore is not installed" in output and "not found" not in output


def test_a_run_alone_shows_its_outcomes(repo, tmp_path):
    repo.record(ROWS)
    copy = shutil.copy(repo.stored("?" * 16 + ".msgpack")[0], tmp_path / "XYZ_copy")
    assert evalstore(tmp_path, "textconv", copy).output.endswith("(refund)\npass   good (visa, risk=high)\n")


def test_any_bytes_give_safe_lines(repo, monkeypatch, tmp_path):
    repo.record(ROWS, "--label", "one")
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    samples = [b"", frames.wrap(None), frames.wrap(b"\x81"), frames.MAGIC + b"\x09\xc0"]
    for data in map(bytearray, [path.read_bytes() for path in repo.stored()] * 30):
        data[rng.randrange(len(data))] = rng.randrange(256)
        samples.append(bytes(data[: rng.choice([None, None, rng.randrange(len(data))])]))
    for data in samples:
        lines = stored.describe(data)
        assert len(lines) > 1 and not re.search("[\x00-\x1f\x7f-\x9f]", "".join(lines))


def test_long_files_are_cut_and_say_so(repo, monkeypatch):
    monkeypatch.setattr(stored, "MOST_LINES", 5)
    repo.record([{"id": f"c{n}", "passed": True, "output": "x"} for n in range(20)])
    for path in repo.stored():
        lines = repo.run("textconv", path).splitlines()
        assert len(lines) == 7 and "evalstore export" in lines[-1]
