"""The options that a suite's file was read with hold for its next file, until others are given.

- `--pass-at` and each `--map` hold until you give another: in any format, and across a merge, a rollback or a rename of
  the suite. `--map FIELD=@default` drops one, and `--map passed=@default` all that decides. They are stored with the
  results, so one is undone if its results are reverted or put aside. `[map]` is the place for lasting ones.
- What the config says holds while it is there. An option overrides it for one file only.
- If another score or another harness decides, you are asked for `--pass-at` again. `id=@row` ends with its format.
- No map applies to what the Python API or the pytest plugin writes. A threshold applies where that is a score with no
  verdict.
- A file is refused if it has lost the suite's verdict column, or gained `passed` beside one that the config does not
  name. Two changes need no option: a move to `passed` or `outcome`, and rows that have neither but have scores. A
  subset or a rerun may lack some of several checks.
- Results that an earlier release recorded say only whether the suite has verdicts.
- A score that has been only 0 and 1 becomes a plain score with its first other value, and stays one. Versions on either
  side are compared by that score. To keep verdicts, set `pass_at`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from evalstore.errors import EvalstoreError
from evalstore.model.run import DECIDING, MAPPED, MAY_OMIT, NAMED_SCORE
from evalstore.model.trial import Trial
from evalstore.readers import fields, values
from evalstore.readers.columns import ROW_NUMBER
from evalstore.readers.reading import FileReading, ReadOptions, Settled, UnclearError

DEFAULT = "@default"
"""The path that drops what was given for a field before."""
_NAMING = ("id", "input")


def _entries_of(options: ReadOptions) -> dict[str, str]:
    """Return the map, with the threshold as one more entry."""
    mapping = fields.checked_map(options.map)
    return mapping if options.pass_at is None else mapping | {"pass_at": repr(options.pass_at).removesuffix(".0")}


def given_in(roles: Mapping[str, str]) -> dict[str, str]:
    """Return the entries that a file got on the command line, rather than from the config."""
    given = roles.get("given", "").split(fields.AND)
    return {field: roles[MAPPED + field] for field in given if MAPPED + field in roles}


def _changed(options: ReadOptions) -> set[str]:
    roles = options.settled.roles
    return {field for field, path in _entries_of(options).items() if roles.get(MAPPED + field) != path}


def given_before(options: ReadOptions) -> dict[str, str]:
    """Return those of the last file that the present options leave standing."""
    now, changed = _entries_of(options), _changed(options)
    replaced = set(now)
    if "passed" in changed:
        replaced.add("pass_at")
    if changed & {"passed", "metric"} or ("score" in changed and "pass_at" in now):
        replaced.update(["passed", "metric"])
    if changed.intersection(_NAMING):
        replaced.update(_NAMING)
    return {field: paths for field, paths in given_in(options.settled.roles).items() if field not in replaced}


def without_defaults(options: ReadOptions) -> ReadOptions:
    """Have the fields that the map sets to `@default` read as in a suite's first file."""
    mapping, dropped = {}, set()
    for field, paths in fields.checked_map(options.map).items():
        others = [path for path in paths.split(fields.AND) if path != DEFAULT]
        if DEFAULT in paths.split(fields.AND):
            dropped.add(field)
        if others:
            mapping[field] = fields.AND.join(others)
    if not dropped:
        return options
    settled = options.settled
    if "passed" in dropped:
        dropped.update(DECIDING)
        settled = settled._replace(scores_only=False)
    roles = {key: path for key, path in settled.roles.items() if key.removeprefix(MAPPED) not in dropped}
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
            is_asked_for = paths == fields.NOTHING and f"--map {field}=" in error.remedy
            if is_asked_for or any(repr(column) in error.cause for column in _columns_in(paths)):
                typed = _as_typed({field: paths})
                error.explain(f"{typed} holds from this suite's last results. --map {field}={DEFAULT} drops it.")
        raise


def _has_new(names: Iterable[str], paths: str, columns: Collection[str], settled: Settled) -> bool:
    """Whether a table has a column of one of these names that neither an entry nor the last results had."""
    known = [*_columns_in(paths), *(column.removeprefix(NAMED_SCORE) for column in settled.columns)]
    return not set(names).difference(map(fields.squash, known)).isdisjoint(map(fields.squash, columns))


def _is_outdated(field: str, paths: str, reader: str, columns: Collection[str], settled: Settled) -> bool:
    """Whether an earlier entry gives way to a column that has the field's own name, or to another reader's ids."""
    if paths == ROW_NUMBER:
        return settled.roles.get("reader") != reader
    if paths == fields.NOTHING:
        return field == "passed" and _has_new([field], paths, columns, settled)
    first = _columns_in(paths)[0]
    is_gone = set(map(fields.squash, columns)).isdisjoint(map(fields.squash, [first, first.partition(".")[0]]))
    return is_gone and _has_new(["passed", "outcome"] if field == "passed" else [field], paths, columns, settled)


def _refuse_second_verdict(name: str, verdict: str, columns: Collection[str], settled: Settled) -> None:
    if _has_new(["passed"], verdict, columns, settled):
        raise UnclearError(
            f"{name} has 'passed', but so far {verdict!r} was this suite's verdict.",
            f"Say what decides from now on: --map passed=passed, or {_as_typed({'passed': verdict})}.",
        )


def _refuse_other_score(reading: FileReading, threshold: str, options: ReadOptions) -> None:
    """A threshold says nothing about a score that may have another scale."""
    earlier, named = options.settled.roles, _changed(options) & {"score", "metric"}
    is_other = any(_entries_of(options)[field] != earlier.get(field) for field in named)
    if reading.pass_at is not None and (is_other or earlier.get("reader") != reading.roles["reader"]):
        raise UnclearError(
            f"{reading.name} is decided by another score than the one that --pass-at {threshold} was for.",
            f"Give --pass-at again, or drop it with --map passed={DEFAULT}.",
        )


def _checked(
    reading: FileReading, trials: Iterable[Trial], entries: Mapping[str, str], options: ReadOptions
) -> Iterator[Trial]:
    with named_in_errors(entries):
        yield from trials
    if "pass_at" in entries:
        _refuse_other_score(reading, entries["pass_at"], options)


def _notes(entries: Mapping[str, str], mapping: Mapping[str, str], earlier: Mapping[str, str]) -> Iterator[str]:
    if entries:
        yield f"Read with {_as_typed(entries)}, as the last results were."
    before = {field: earlier[MAPPED + field] for field in (*DECIDING, "error") if MAPPED + field in earlier}
    ended = {field: paths for field, paths in before.items() if mapping.get(field) != paths}
    if ended:
        yield f"The last results were read with {_as_typed(ended)}, and these are not."


def read_as_before(
    reader: str, read: Callable[[ReadOptions], FileReading], options: ReadOptions, columns: Collection[str] = ()
) -> FileReading:
    """Call a reader with the earlier options too, and note all of them in its reading.

    `columns` are those of a table in the plain format.
    """
    entries = {}
    for field, paths in given_before(options).items():
        if not _is_outdated(field, paths, reader, columns, options.settled):
            entries[field] = paths
    mapping = entries | _entries_of(options)
    with named_in_errors(entries):
        reading = read(_with_entries(options, mapping))
    reading.roles |= {MAPPED + field: paths for field, paths in mapping.items()} | {"reader": reader}
    if "passed" in entries:
        _refuse_second_verdict(reading.name, entries["passed"], columns, options.settled)
    reading.notes[:0] = _notes(entries, mapping, options.settled.roles)
    if entries:
        checked = _checked(reading, reading.trials, entries, options)
        reading.trials = list(checked) if isinstance(reading.trials, list) else checked
    return reading


def _with_entries(options: ReadOptions, entries: Mapping[str, str]) -> ReadOptions:
    return options._replace(
        pass_at=values.or_none(values.number, entries.get("pass_at")),
        map={field: paths for field, paths in entries.items() if field != "pass_at"},
        looks_for_outages=options.looks_for_outages and entries.get("error") != fields.NOTHING,
    )


def _holding(options: ReadOptions) -> dict[str, str]:
    return given_before(options) | _entries_of(options)


def standing(options: ReadOptions) -> dict[str, str]:
    """Return the map and the threshold that hold, as entries of a reading's roles."""
    return {MAPPED + field: paths for field, paths in _holding(without_defaults(options)).items()}


def _left_standing(options: ReadOptions) -> dict[str, str]:
    """Return the roles for a file that we wrote. No map is about its columns, and the options hold for later files."""
    return standing(options) | {"reader": options.settled.roles.get("reader", "plain")}


def read_recorded(read: Callable[[ReadOptions], FileReading], options: ReadOptions) -> FileReading:
    """Read the rows of a `Recorder`. All that can be in question is which of their scores decides, and where."""
    earlier = options.settled.roles
    settled = options.settled._replace(roles={key: earlier[key] for key in ("format", "score") if key in earlier})
    reading = read(_with_entries(options, _holding(options))._replace(map={}, settled=settled))
    reading.roles |= _left_standing(options)
    return reading


def read_exported(read: Callable[[ReadOptions], FileReading], options: ReadOptions) -> FileReading:
    """Read an export. It says nothing of the harness's columns, so those keep their roles."""
    reading = read(options._replace(map={}))
    columns = {key: path for key, path in options.settled.roles.items() if not key.startswith((MAPPED, MAY_OMIT))}
    reading.roles |= columns | _left_standing(options)
    return reading
