"""A fetched store is untrusted, and damage never gives a wrong verdict."""

import random
import tracemalloc

import msgpack
import pytest
from support import CASES, changes, evalstore, rows

from evalstore.errors import DamageError
from evalstore.store import frames
from evalstore.store.run_files import PartChunk, files_of, is_text


@pytest.fixture
def broken(repo):
    """Two committed versions with every kind of part; the second breaks a critical case."""
    for prompt, changed in (("first", {"visa-1": "11"}), ("second", {"refund-1": "0", "visa-1": "11"})):
        repo.write("prompts/system.txt", prompt)
        extra = {"input": "q", "output": prompt, "score": 0.5, "tags": {"risk": "high"}}
        repo.record([row | extra for row in rows(CASES | changed)], "--label", prompt)
        repo.commit()
    return repo


def working_files(repo):
    return repo.stored(repo.json("show")["suites"][0]["version"] + "/*.msgpack")


def test_a_run_whose_name_is_all_digits_is_not_masked_as_a_card():
    path = ".evalstore/default/52c2fd26c9d0fd98/4111111111111111.cases.msgpack"
    assert path in str(DamageError(path, "it holds 4111111111111111"))
    assert str(DamageError(path, "it holds 4111111111111111")).count("4111111111111111") == 1


def test_a_flipped_bit_or_a_truncation_is_found(broken):
    chance = random.Random(0)
    for path in broken.stored():
        whole = path.read_bytes()
        flipped = [bytearray(whole) for _ in range(4)]
        for data in flipped:
            data[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        for data in [*flipped, whole[: len(whole) // 2], b""]:
            path.write_bytes(data)
            assert path.name in broken.run("verify", code=2)
            assert evalstore(broken.root, "check", "--base", "HEAD~", "--head", "WORK", code=None).exit_code in (1, 2)
        path.write_bytes(whole)
    broken.run("verify")


def test_a_missing_file_of_results_is_found(repo, monkeypatch):
    monkeypatch.setattr("evalstore.store.frames.CHUNK", 150)
    repo.record([row | {"score": 0.5} for row in rows(CASES)])
    for path in repo.stored("*.[0-9].msgpack"):
        whole = path.read_bytes()
        path.unlink()
        assert f"{path.name} is damaged: it is missing" in repo.run("verify", code=2)
        path.write_bytes(whole)
    assert len(repo.stored("*.[0-9].msgpack")) > 1


def test_absent_text_is_not_damage(broken):
    for path in broken.stored("*.text-*"):
        path.unlink()
    assert "not damage" in broken.run("verify")
    assert changes(broken.json("diff", "HEAD~")) == {"refund-1": "newly_failing"}


def test_a_newer_format_asks_for_an_upgrade(broken):
    for path in working_files(broken):
        path.write_bytes(frames.MAGIC + bytes([frames.FORMAT + 1]) + path.read_bytes()[len(frames.MAGIC) + 1 :])
    for output in (broken.run("verify", code=2), broken.run("diff", code=2), broken.record(code=2)):
        assert "Upgrade evalstore" in output


def test_damage_stops_a_push_and_its_repair_can_be_pushed(pushed):
    (table,) = pushed.stored("?" * 16 + ".msgpack")
    whole = table.read_bytes()
    table.write_bytes(whole[:-1])
    pushed.commit()
    code, output = pushed.try_git("push")
    assert code and "is damaged" in output
    pushed.git("push", "--no-verify")
    table.write_bytes(whole)
    pushed.commit()
    pushed.git("push")


def forge(repo, change):
    """Rewrite the working version's run with valid digests, as someone who knows the format could."""
    files = working_files(repo)
    chunks = {}
    for path in files:
        file = frames.Envelope("", path.read_bytes())
        chunks |= {frames.digest(chunk): msgpack.unpackb(chunk)[2] for chunk in map(file.chunk, range(len(file)))}
        path.unlink()
    (payload,) = chunks[files[0].name[:16]]["runs"]
    parts = {name: msgpack.unpackb(chunks[digest]) for name, (digest,) in payload["content"]["parts"].items()}
    change(payload, parts)
    packed = {name: frames.wrap(msgpack.packb(columns)) for name, columns in parts.items()}
    listed = payload["content"].get("parts") if isinstance(payload.get("content"), dict) else None
    if isinstance(listed, dict):
        listed |= {name: [frames.digest(data)] for name, data in packed.items() if name in listed}
    results, text = [], []
    for name, data in packed.items():
        (text if is_text(name) else results).append(PartChunk(frames.digest(data), data))
    for name, data in files_of([payload], results, text).items():
        files[0].with_name(name).write_bytes(bytes(data))


def test_forged_files_give_a_message_or_a_result_and_never_a_crash(broken):
    chance = random.Random(1)
    junk = [None, -1, 0, 7, 2**62, 1.5, float("nan"), "", "../../x", b"", [], [[]], ["a"], {}, {"a": 1}, True]

    def change(payload, parts):
        holder = chance.choice([payload, payload, parts])
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.9):
                break
            holder = holder[key]
        if isinstance(holder[key], bytes) and key != "sketch" and chance.random() < 0.8:
            raw = bytearray(frames.decompress(holder[key], 1 << 20))
            at = chance.randrange(len(raw) + 1)
            raw[at : at + chance.choice([0, 1, 8])] = chance.choice([b"", b"\0", b"\xff", b"+", b"1", b"\xff" * 8])
            holder[key] = frames.compress(bytes(raw))
        else:
            holder[key] = chance.choice(junk)

    originals = {path: path.read_bytes() for path in working_files(broken)}
    refused = 0
    for _ in range(60):
        forge(broken, change)
        refused += evalstore(broken.root, "verify", code=None).exit_code == 2
        for command in (["diff", "HEAD~", "--all"], ["diff", "HEAD~", "--format=json"], ["show", "--case", "visa-1"]):
            assert evalstore(broken.root, *command, code=None).exit_code in (0, 2)
        for path in next(iter(originals)).parent.iterdir():
            path.unlink()
        for path, data in originals.items():
            path.write_bytes(data)
    assert refused > 30


@pytest.mark.parametrize(
    ("part", "column"),
    [("cases", "ids"), ("cases", "tags"), ("cases", "fingerprints"), ("means", "score"), ("text-0", "cells")],
)
def test_a_decompression_bomb_is_refused_within_bounded_memory(broken, part, column):
    stream = frames.zstd.ZstdCompressor()  # A stream does not say how large it will get.
    bomb = b"".join(stream.compress(bytes(1 << 24)) for _ in range(24)) + stream.flush()
    forge(broken, lambda _, parts: parts[part].update({column: bomb}))
    tracemalloc.start()
    output = broken.run("verify", code=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "larger than it may be" in output and peak < 150 << 20


def test_an_absurd_length_is_refused(broken):
    forge(broken, lambda payload, _: payload["content"].update(cases=2**40, trials=2**40))
    assert "impossible number" in broken.run("diff", code=2)


@pytest.mark.parametrize("path", [".evalstore", ".evalstore/default", ".evalstore/default/labels"])
def test_nothing_is_written_through_a_link(repo, tmp_path, path):
    (tmp_path / "outside").mkdir()
    (repo.root / path).parent.mkdir(parents=True, exist_ok=True)
    (repo.root / path).symlink_to(tmp_path / "outside")
    assert "symbolic link" in repo.record(CASES, "--label", "x", code=2)
    assert not list((tmp_path / "outside").iterdir())
