"""Have Inspect's scorers grade stored outputs, and keep only the samples that they saw as in a real run.

`drive` starts the task once to list its samples, and once more for each distinct number of trials that a case has. A
stand-in solver restores the output, the conversation, and the choices that `multiple_choice` would mark. Sandboxes
still start, and the task's `setup` still runs. A sample runs again if a scorer fails, or reads:

- the sandbox, the store or the transcript's events;
- the choices or other scores, if the task has a solver of its own, or the metadata if that solver's code uses it;
- the output's usage, stop reason or logprobs, or the solver's tools;
- the prompt of a single exchange, as `include_history=True` does, or an image or a sound in the conversation.

So does a multiple-choice sample whose dataset shuffles the choices with no seed. With fewer than 20 such samples,
finding that out takes another listing. The whole task runs again if its own solver's file mentions `.scores`, or if a
scorer may read what tools or such a solver left behind; `leftovers.py` says when.
"""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, pairwise
from pathlib import Path
from typing import Any

import msgspec

from evalstore.api.outputs import StoredTrial
from evalstore.integrations.harnesses import inspect_samples
from evalstore.integrations.harnesses.driving import decline, own_suite, working_files
from evalstore.integrations.harnesses.inspect_samples import list_samples, samples_in
from evalstore.integrations.harnesses.leftovers import MAY_GRADE_LEFTOVERS, Leftovers
from evalstore.readers import chat
from evalstore.readers.values import obj, objects, text

Sample = dict[str, Any]
BySample = Mapping[str, Sequence[StoredTrial]]
"""The trials for each of Inspect's own ids, one for each epoch."""

_ENOUGH_TO_SEE_A_SHUFFLE = 20
"""So many samples with two choices each keep their order by chance once in a million times."""


def _by_sample(trials: Iterable[StoredTrial], listing: Path) -> BySample:
    own_ids = dict(inspect_samples.own_ids(listing))
    found = defaultdict(list)
    for trial in trials:
        if trial.id not in own_ids:
            continue
        if trial.variant:
            decline(trial.id, "an Inspect task has no variants of its own", trial.variant)
        else:
            found[own_ids[trial.id]].append(trial)
    return found


def _chosen_solver_files(words: Sequence[str]) -> list[str]:
    """Return the file of a solver that the command chooses. The stand-in takes its place, so Inspect never loads it."""
    chosen = [value for option, value in pairwise(words) if option == "--solver"]
    chosen += [word.removeprefix("--solver=") for word in words if word.startswith("--solver=")]
    chosen.append(os.environ.get("INSPECT_EVAL_SOLVER", ""))
    return [os.path.abspath(each.partition("@")[0]) for each in chosen if each]


def _score(words: Sequence[str], trials: BySample, output: Path, scratch: Path, *, uses_metadata: bool) -> int:
    """Start Inspect once for each number of trials, since all samples of a start have as many epochs."""
    solver = shutil.copy(Path(__file__).with_name("inspect_solver.py"), scratch / "evalstore_replay.py")
    (scratch / "replay.json").write_bytes(msgspec.json.encode(trials))
    environment = inspect_samples.empty_cache(scratch)
    environment |= {"EVALSTORE_REPLAY": str(scratch / "replay.json"), "EVALSTORE_DECLINED": str(scratch / "declined")}
    environment["EVALSTORE_SOLVER_FILES"] = json.dumps(_chosen_solver_files(words))
    environment["EVALSTORE_USES_METADATA"] = "1" if uses_metadata else ""
    words = [*words, "--solver", f"{solver}@evalstore_replay"]
    for epochs in sorted(set(map(len, trials.values()))):
        samples = [sample for sample, own in trials.items() if len(own) == epochs]
        status = inspect_samples.run_samples(words, samples, epochs, output, environment)
        if status or not all(map(inspect_samples.succeeded, output.glob("*.eval"))):
            return status
    return 0


def _guards_reasons(scratch: Path) -> dict[tuple[str, int], str]:
    """Return why the solver's guard stopped a scorer, by sample and epoch."""
    reasons = {}
    with suppress(FileNotFoundError), (scratch / "declined").open("rb") as file:
        for sample, epoch, reason in map(json.loads, file):
            reasons[sample, epoch] = reason
    return reasons


def _orders(folder: Path) -> set[str]:
    """Return each multiple-choice question in a folder's logs, with its choices in their order."""
    samples = samples_in(sorted(folder.glob("*.eval")))
    return {text([chat.conversation(each["input"]), each["choices"]]) for each in samples if each.get("choices")}


def _shuffles_choices(words: Sequence[str], listing: Path, output: Path, scratch: Path) -> bool:
    """Whether the dataset orders its choices anew at each start, so that a stored letter means another choice."""
    listed, scored = _orders(listing), _orders(output)
    if not scored <= listed:
        return True
    has_seen_enough = len(scored) >= _ENOUGH_TO_SEE_A_SHUFFLE
    return bool(scored) and not has_seen_enough and _orders(list_samples(words, scratch)) != listed


def _fault(sample: Sample) -> str:
    """Return what the log shows against a sample's score, if anything."""
    scoring = dropwhile(lambda event: event.get("name") != "scorers", objects(sample.get("events")))
    if any(event.get("event") == "sandbox" for event in scoring):
        return "a scorer reads the sandbox, which is not stored"
    if sample.get("error"):
        message = text(obj(sample["error"]).get("message")).partition("\n")[0]
        return f"scoring failed with {message}"
    if sample.get("limit"):
        return "restoring it ran into one of the task's limits"
    if not sample.get("scores"):
        return "no scorer graded it"
    return ""


def _as_stored(sample: Sample, trial: StoredTrial) -> Sample:
    """Name a sample as its trial, whichever namesakes ran, and add the calls that its messages do not show."""
    calls = [
        {"event": "tool", "function": call.get("name"), "arguments": call.get("arguments")}
        for call in objects(trial.tool_calls)
    ]
    return sample | {"id": trial.id, "events": calls}


def _faithful(logs: Sequence[Path], trials: BySample, scratch: Path, *, shuffled: bool) -> Iterator[Sample]:
    reasons = _guards_reasons(scratch)
    for sample in samples_in(logs):
        own_id, epoch = str(sample["id"]), sample["epoch"]
        if epoch > len(trials.get(own_id, ())):  # The pattern for another id matched this one too.
            continue
        trial = trials[own_id][epoch - 1]
        reason = reasons.get((own_id, epoch)) or _fault(sample)
        if shuffled and sample.get("choices"):
            reason = "its choices are shuffled with no seed"
        if reason:
            decline(trial.id, reason)
        else:
            yield _as_stored(sample, trial)


def _made_calls(trial: StoredTrial) -> bool:
    return bool(trial.tool_calls) or any(obj(message).get("tool_calls") for message in trial.messages or ())


def grades_more() -> bool:
    """Whether a scorer may read more than is stored. Only a regrade shows for certain what it reads of the state."""
    leftovers = Leftovers(working_files(), own_suite())
    return leftovers.scorers_name_the_state() or (leftovers.has_own_solver_or_tool() and bool(leftovers.in_scorers()))


def replay(words: Sequence[str], options: list[str], trials: Sequence[StoredTrial], output: Path, scratch: Path) -> int:
    if not trials:
        return 0
    leftovers = Leftovers(working_files(), own_suite())
    can_act = leftovers.has_own_solver_or_tool() or any(map(_made_calls, trials))
    reason = leftovers.in_scorers() if can_act else ""
    if reason:
        decline("The task", f"a scorer {reason}, {MAY_GRADE_LEFTOVERS}")
        return 0
    listing = list_samples(words, scratch)
    by_sample = _by_sample(trials, listing)
    status = _score([*words, *options], by_sample, output, scratch, uses_metadata=leftovers.solvers_use_metadata())
    logs = sorted(output.glob("*.eval"))
    if not inspect_samples.are_one_run(logs):
        return status
    shuffled = _shuffles_choices(words, listing, output, scratch)
    samples = _faithful(logs, by_sample, scratch, shuffled=shuffled)
    first = next(samples, None)
    if first is None:
        shutil.rmtree(output)
    else:
        inspect_samples.join(logs, chain([first], samples))
    return status
