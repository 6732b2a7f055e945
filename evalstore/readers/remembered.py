"""The options that a suite's file was read with hold for its next file, until others are given."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from evalstore.errors import EvalstoreError
from evalstore.model.run import NAMED_SCORE
from evalstore.model.trial import Trial
from evalstore.readers import fields, values
from evalstore.readers.reading import MAPPED, FileReading, ReadOptions, Settled

DEFAULT = "@default"
"""The path that drops what was given for a field before."""
_DECIDING = ("passed", "score", "metric", "pass_at")
_NAMING = ("id", "input")


def _entries_of(options: ReadOptions) -> dict[str, str]:
    """Return the map, with the threshold as one more entry."""
    mapping = fields.checked_map(options.map)
    return mapping if options.pass_at is None else mapping | {"pass_at": repr(options.pass_at)}


def given_in(roles: Mapping[str, str]) -> dict[str, str]:
    """Return the entries that a file got on the command line, rather than from the config."""
    given = roles.get("given", "").split(fields.AND)
    return {field: roles[MAPPED + field] for field in given if MAPPED + field in roles}


def given_before(options: ReadOptions) -> dict[str, str]:
    """Return those of the last file that the present options leave standing."""
    now, roles = _entries_of(options), options.settled.roles
    changed = {field for field, path in now.items() if roles.get(MAPPED + field) != path}
    replaced = set(now)
    if changed & {"passed", "score", "metric"}:
        replaced.add("pass_at")
    if changed & {"passed", "metric"} or ("score" in changed and "pass_at" in now):
        replaced.update(["passed", "metric"])
    if changed.intersection(_NAMING):
        replaced.update(_NAMING)
    return {field: paths for field, paths in given_in(roles).items() if field not in replaced}


def without_defaults(options: ReadOptions) -> ReadOptions:
    """Have the fields that the map sets to `@default` read as in a suite's first file."""
    mapping, settled = fields.checked_map(options.map), options.settled
    dropped = {field for field, path in mapping.items() if path == DEFAULT}
    if not dropped:
        return options
    if "passed" in dropped:
        dropped.update(_DECIDING)
        settled = settled._replace(scores_only=False)
    roles = {key: path for key, path in settled.roles.items() if key.removeprefix(MAPPED) not in dropped}
    mapping = {field: path for field, path in mapping.items() if path != DEFAULT}
    return options._replace(map=mapping, settled=settled._replace(roles=roles))


def _as_typed(entries: Mapping[str, str]) -> str:
    words = []
    for field, paths in entries.items():
        if field == "pass_at":
            words.append(f"--pass-at {paths}")
        else:
            words += (f"--map {field}={path}" for path in paths.split(fields.AND))
    return " ".join(words)


def _columns_in(paths: str) -> list[str]:
    return paths.replace(fields.EQUALS, fields.AND).split(fields.AND)


@contextmanager
def named_in_errors(entries: Mapping[str, str]) -> Iterator[None]:
    """The user did not type these this time, so an error about one must say where it comes from."""
    try:
        yield
    except EvalstoreError as error:
        for field, paths in entries.items():
            if any(repr(column) in error.cause for column in _columns_in(paths)):
                typed = _as_typed({field: paths})
                error.explain(f"{typed} holds from this suite's last results. --map {field}={DEFAULT} drops it.")
        raise


def _named_while_read(trials: Iterable[Trial], entries: Mapping[str, str]) -> Iterator[Trial]:
    with named_in_errors(entries):
        yield from trials


def _has_own_name(field: str, paths: str, columns: Collection[str], settled: Settled) -> bool:
    """Whether a table has given up a column for a new one that is named as in the plain format."""
    names = set(map(fields.squash, columns))
    own = {"passed", "outcome"} if field == "passed" else {field}
    own -= {fields.squash(column.removeprefix(NAMED_SCORE)) for column in settled.columns}
    first = _columns_in(paths)[0]
    is_gone = names.isdisjoint(map(fields.squash, [first, first.partition(".")[0]]))
    return is_gone and not first.startswith("@") and not names.isdisjoint(own)


def read_as_before(
    reader: str, read: Callable[[ReadOptions], FileReading], options: ReadOptions, columns: Collection[str] = ()
) -> FileReading:
    """Call a reader with the earlier options too, and note all of them in its reading.

    `columns` are those of a table in the plain format.
    """
    entries = {}
    for field, paths in given_before(options).items():
        if not _has_own_name(field, paths, columns, options.settled):
            entries[field] = paths
    mapping = entries | _entries_of(options)
    roles = {MAPPED + field: paths for field, paths in mapping.items()} | {"reader": reader}
    options = options._replace(
        pass_at=values.or_none(values.number, mapping.pop("pass_at", None)),
        map=mapping,
        looks_for_outages=options.looks_for_outages and mapping.get("error") != fields.NOTHING,
    )
    with named_in_errors(entries):
        reading = read(options)
    if entries:
        reading.notes.insert(0, f"Read with {_as_typed(entries)}, as the last results were.")
        if not isinstance(reading.trials, list):
            reading.trials = _named_while_read(reading.trials, entries)
    reading.roles |= roles
    return reading
