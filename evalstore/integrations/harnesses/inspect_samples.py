"""List an Inspect task's samples, run some of them, and join the logs."""

import glob
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.integrations.harnesses.driving import call, naming_options, without
from evalstore.readers import read
from evalstore.readers.inspect_ai import unpack
from evalstore.readers.source import SourceFile

_LISTER = """\
from inspect_ai.scorer import Score
from inspect_ai.solver import solver


@solver
def evalstore_list():
    async def solve(state, generate):
        state.scores = {"listed": Score(value="C")}
        return state

    return solve
"""
"""Stands in for the task's solver, so that a log of every sample costs no model call."""
_DERIVED = re.compile(r"[0-9a-f]{16}|.* #[0-9a-f]{8}")
_LONGEST_ARGUMENT = 30_000 if os.name == "nt" else 120_000
"""In bytes. Linux allows 128 KiB for one argument, and Windows 32,767 characters for all."""
_NO_OTHER_SELECTION = {"INSPECT_EVAL_LIMIT": "", "INSPECT_EVAL_SAMPLE_SHUFFLE": ""}
"""Inspect refuses --sample-id beside these, and beside their options."""


def _header(log: Path) -> dict[str, Any]:
    source = SourceFile(str(log))
    with source.file:
        return unpack(source)[0]


def samples_in(logs: Sequence[Path]) -> Iterator[dict[str, Any]]:
    for log in logs:
        source = SourceFile(str(log))
        with source.file:
            for _, sample in unpack(source)[1]:
                yield sample


def _epochs(number: int) -> list[str]:
    """A reducer such as pass_at_3 refuses fewer epochs, and only each epoch's own score is read."""
    return ["--epochs", str(number), "--no-epochs-reducer"]


def list_samples(words: Sequence[str], scratch: Path) -> Path:
    """Return the folder of a log that has every sample."""
    (scratch / "lister.py").write_text(_LISTER, "utf-8")
    logs = Path(tempfile.mkdtemp(dir=scratch))
    options = ["--solver", f"{scratch / 'lister.py'}@evalstore_list", "--no-score", *_epochs(1)]
    options += ["--log-dir", str(logs), "--log-format", "eval", "--display", "none"]
    status = call([*words, *options], {}, quiet=True)
    if status:
        raise EvalstoreError(f"Inspect could not list the task's samples (status {status}).", "See its messages above.")
    return logs


def own_ids(listing: Path) -> list[tuple[str, str]]:
    """Return each sample's id in evalstore, and in Inspect. Where it numbers samples, we go by their input."""
    options = naming_options()
    ours = read(str(listing), options).trials
    theirs = read(str(listing), options._replace(map={"id": "id"})).trials
    return [(trial.id, own.id) for trial, own in zip(ours, theirs, strict=True)]


def may_be_renamed(cases: Iterable[str]) -> bool:
    """Whether Inspect may know some of these cases by other ids."""
    return naming_options().map.get("id", "id") != "id" or any(map(_DERIVED.fullmatch, cases))


def _pattern(sample: str) -> str:
    """--sample-id takes globs, splits them at commas, trims them, and takes what is before a colon for a task."""
    return re.sub(r",|^\s|\s$", "?", glob.escape(sample)).replace(":", "[:]")


def _batches(samples: Sequence[str]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for pattern in map(_pattern, samples):
        length = len(os.fsencode(pattern)) + 1
        if batch and size + length > _LONGEST_ARGUMENT:
            yield ",".join(batch)
            batch, size = [], 0
        batch.append(pattern)
        size += length
    if batch:
        yield ",".join(batch)


def succeeded(log: Path) -> bool:
    """Inspect can exit 0 after Ctrl-C."""
    return _header(log).get("status") == "success"


def empty_cache(scratch: Path) -> dict[str, str]:
    """A solver can turn the cache on whatever the options say, so it is given an empty one."""
    return {"INSPECT_CACHE_DIR": str(scratch / "cache")}


def run_samples(
    words: Sequence[str], samples: Sequence[str], epochs: int, output: Path, environment: Mapping[str, str]
) -> int:
    """Run samples by Inspect's own ids, in as many starts as it takes. Return the exit status of the last."""
    words = [*without(words, "--limit", "--sample-shuffle"), *_epochs(epochs), "--log-format", "eval"]
    status = 0
    for batch in _batches(samples):
        earlier = set(output.glob("*.eval"))
        status = call([*words, f"--sample-id={batch}"], {**environment, **_NO_OTHER_SELECTION})
        new_logs = set(output.glob("*.eval")) - earlier
        if status or not all(map(succeeded, new_logs)):
            break
    return status


def join(logs: Sequence[Path], samples: Iterable[dict[str, Any]], listing: Path | None = None) -> None:
    """Replace the logs of one list of cases by a single log with these samples."""
    parts = list(map(_header, logs))
    unfinished = [part for part in parts if part.get("status") != "success"]
    whole = unfinished[0] if unfinished else parts[0]
    # Whether numbers are taken for the author's own ids depends on the lowest of them, which may not have run.
    planned = list(map(_header, listing.glob("*.eval"))) if listing else parts
    ids: list[str | int] = []
    for part in planned:
        ids += part["eval"]["dataset"].get("sample_ids") or []
    whole["eval"]["dataset"]["sample_ids"] = ids
    with zipfile.ZipFile(logs[0].with_stem(f"{logs[0].stem}-joined"), "w") as joined:
        joined.writestr("header.json", json.dumps(whole))
        for number, sample in enumerate(samples):
            joined.writestr(f"samples/{number}.json", json.dumps(sample))
    for log in logs:
        log.unlink()


def are_one_run(logs: Sequence[Path]) -> bool:
    """Logs of different tasks or models are not to be joined, so that the reader can say so."""
    return len({(part["eval"]["task"], part["eval"]["model"]) for part in map(_header, logs)}) == 1
