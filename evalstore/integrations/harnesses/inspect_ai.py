"""Run Inspect AI on a list of cases, or on stored outputs.

Without ids, `drive` first starts the task to number its samples. That calls no model, but starts its sandboxes.
`--limit` and `--sample-shuffle` are dropped for a list of cases.
"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from evalstore.api.rows import case_list
from evalstore.integrations.harnesses import inspect_samples
from evalstore.integrations.harnesses.driving import call, mark_grading_of_more, trials_to_replay
from evalstore.integrations.harnesses.inspect_replay import grades_more, replay
from evalstore.integrations.harnesses.inspect_samples import empty_cache
from evalstore.model.cases import shared_name


def _run_cases(words: Sequence[str], options: list[str], cases: Counter[str], output: Path, scratch: Path) -> int:
    samples, listing = list(cases), None
    if inspect_samples.may_be_renamed(cases):
        listing = inspect_samples.list_samples(words, scratch)
        # Namesakes run together, or the one that ran alone would lose the suffix of its id.
        names = set(map(shared_name, cases))
        samples = [own for case, own in inspect_samples.own_ids(listing) if shared_name(case) in names]
    # Every sample gets the same number of epochs; `run` asks again for those that need more.
    epochs = min(cases.values(), default=1)
    status = inspect_samples.run_samples([*words, *options], samples, epochs, output, empty_cache(scratch))
    logs = sorted(output.glob("*.eval"))
    if (len(logs) > 1 or listing) and inspect_samples.are_one_run(logs):
        inspect_samples.join(logs, inspect_samples.samples_in(logs), listing)
    return status


def drive(words: Sequence[str], output: str) -> int:
    options = ["--log-dir", output, "--no-fail-on-error", "--display", "plain"]
    with tempfile.TemporaryDirectory(prefix="evalstore-", ignore_cleanup_errors=True) as scratch:
        trials = trials_to_replay()
        if trials is not None:
            return replay(words, options, trials, Path(output), Path(scratch))
        if grades_more():
            mark_grading_of_more()
        cases = case_list()
        if cases is None:
            return call([*words, *options], empty_cache(Path(scratch)))
        return _run_cases(words, options, cases, Path(output), Path(scratch))
