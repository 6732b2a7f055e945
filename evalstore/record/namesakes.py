"""Cases of one name in several files of a run. They are repeats of one case, or different cases.

In several files of one run, a shared name is a repeat if the inputs are the same. Without inputs, it is one if the
files share nine tenths of the smaller one's cases. Otherwise each case gets its file's name in brackets.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import PurePath

from evalstore.readers.shards import placed_name

_NEARLY_ALL = 0.9
"""Two runs of one suite share this much of their cases, though each may have lost a few."""


def told_apart(ids: Sequence[str], inputs: Sequence[int], files: Mapping[str, range]) -> dict[int, str]:
    """Return new ids, by trial, for the namesakes that are different cases. Each gets its file's name in brackets.

    `inputs` has a checksum of each trial's input, or 0 where it has none. `files` has their trials.
    """
    cases = {name: {ids[trial]: inputs[trial] for trial in trials} for name, trials in files.items()}
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for name, own in cases.items():
        for case in own:
            holders[case].append(name)
    shared = {case: names for case, names in holders.items() if len(names) > 1}
    unlike = _unlike_files(cases, {tuple(names) for names in shared.values()})
    renamed = {}
    for case, names in shared.items():
        own_inputs = {cases[name][case] for name in names}
        differ = tuple(names) in unlike
        if all(own_inputs):
            differ = len(own_inputs) > 1
        if differ:
            places = {name: _place(name) for name in names}
            for name in names:
                renamed[name, case] = placed_name(case, places[name], set(places.values()))
    new_ids = {}
    for name, trials in files.items():
        for trial in trials:
            if (name, ids[trial]) in renamed:
                new_ids[trial] = renamed[name, ids[trial]]
    return new_ids


def _unlike_files(cases: Mapping[str, Mapping[str, int]], groups: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Return the groups of files among which two are not runs of the same cases, nor one a retry of the other's."""
    unlike = set()
    for names in groups:
        for one, other in combinations(names, 2):
            common = cases[one].keys() & cases[other].keys()
            smaller = min(len(cases[one]), len(cases[other]))
            if len(common) < _NEARLY_ALL * smaller:
                unlike.add(names)
                break
    return unlike


def _place(name: str) -> tuple[str, ...]:
    """The file's name, then its folders from the inside out."""
    path = PurePath(name)
    steps = [path.stem, *reversed(path.parent.parts), "", "", ""]
    return tuple(steps[:4])
