"""Approvals: small TOML files that people read in review.

An approval has `reason`, `who` and `when`. It may have `version`, `unevaluated`, `until`, `cases`, `findings` and
`only`. `only` lists `[case, variant, kind]`, where the kind is `failing`, `erroring`, `removed` or `passing`. Runs from
its `clock` on were recorded after it. Random comments stop Git from seeing renames.

Parked ones are named `*.parked.toml`. Their `measures` lists `[case, variant, metric]`, with `passed` for the verdict.
A case with no entry is parked whole.

`seen` lists `[key, case, value, limit]`, with an empty case for a whole group. A finding is covered up to `limit`: its
value, plus its noise or the smallest move that matters. A key with no entry is not covered, except that of
`verdict-changed`, which has no value. A grader's agreement with people stands under `grader:agreement`. A case's scores
stand under `METRIC:cases`, and a score that it lost under `METRIC:missing`, with 0 for both numbers.
"""

import re
from collections.abc import Callable, Iterable
lazy import tomllib

from evalstore.errors import EvalstoreError
from evalstore.model.approval import Approval, Parked, Reading

PARKED = ".parked.toml"
"""How the name of an approval with `until` ends, so that those can be found without reading all."""


def file_name(path: str) -> str:
    """Return the part of an approval's path that stays when its suite's folder moves."""
    return path.rpartition("/")[2]


def dumps(approval: Approval, stamp: str) -> bytes:
    lines = []
    for key in ("reason", "who", "when"):
        lines.append(f"{key} = {quoted(getattr(approval, key))}")
    for key in ("version", "unevaluated", "until"):
        value = getattr(approval, key)
        if value:
            lines.append(f"{key} = {quoted(value)}")
    if approval.clock:
        lines.append(f"clock = {approval.clock}")
    lines += array_lines("cases", map(quoted, approval.cases))
    lines += array_lines("findings", map(quoted, approval.findings))
    lines += array_lines("only", map(_inline_names, approval.only))
    lines += array_lines("measures", map(_inline_names, approval.measures))
    lines += array_lines("seen", map(_inline_reading, approval.seen))
    return stamped(lines, stamp)


def stamped(lines: Iterable[str], stamp: str) -> bytes:
    """End each line in `stamp`, or Git would take one file for another that was renamed, and see conflicts."""
    return "".join(f"{line}  # {stamp}\n" for line in lines).encode(errors="replace")


def array_lines(key: str, items: Iterable[str]) -> list[str]:
    """Write an array with one item a line, or nothing if it is empty."""
    lines = [f"  {item}," for item in items]
    if not lines:
        return []
    return [f"{key} = [", *lines, "]"]


def _inline_names(names: Iterable[str]) -> str:
    return "[" + ", ".join(map(quoted, names)) + "]"


def _inline_reading(reading: Reading) -> str:
    return f"[{quoted(reading.key)}, {quoted(reading.case)}, {reading.value!r}, {reading.limit!r}]"


def quoted(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text) + '"'


def _is_list_of(value: object, is_item: Callable[[object], bool]) -> bool:
    return isinstance(value, list) and all(map(is_item, value))


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_three_names(value: object) -> bool:
    return isinstance(value, list) and len(value) == 3 and _is_names(value)


def _is_reading(value: object) -> bool:
    if not (isinstance(value, list) and len(value) == 4):
        return False
    return _is_names(value[:2]) and all(type(number) in (int, float) for number in value[2:])


def parse(path: str, data: bytes) -> Approval:
    remedy = 'It needs reason = "..." and cases = ["..."]. Correct it, or delete it and approve again.'
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise EvalstoreError(f"{path} is not valid TOML: {error}.", remedy) from None
    reason = table.get("reason")
    cases = table.get("cases", [])
    findings = table.get("findings", [])
    unevaluated = table.get("unevaluated", "")
    has_reason = isinstance(reason, str) and reason.strip() != ""
    well_typed = _is_names(cases) and _is_names(findings) and isinstance(unevaluated, str)
    accepts_something = any((cases, findings, unevaluated))
    if not (has_reason and well_typed and accepts_something):
        raise EvalstoreError(f"{path} is not a valid approval.", remedy)
    only = table.get("only", [])
    if not _is_list_of(only, _is_three_names):
        raise EvalstoreError(f"{path}: only is {only!r}.", 'Write it as [["CASE", "VARIANT", "removed"], ...].')
    seen = table.get("seen", [])
    if not _is_list_of(seen, _is_reading):
        raise EvalstoreError(f"{path}: seen is {seen!r}.", 'Write it as [["KEY", "CASE", VALUE, LIMIT], ...].')
    measures = table.get("measures", [])
    if not _is_list_of(measures, _is_three_names):
        raise EvalstoreError(f"{path}: measures is {measures!r}.", 'Write it as [["CASE", "VARIANT", "METRIC"], ...].')
    clock = table.get("clock", 0)
    if type(clock) is not int:
        raise EvalstoreError(f"{path}: clock is {clock!r}.", "Write a whole number, or delete the line.")
    until = str(table.get("until", ""))
    if until and not re.fullmatch(r"\d{4}-\d\d-\d\d", until):
        raise EvalstoreError(f"{path}: until is {until!r}.", 'Write a date, such as until = "2030-01-31".')
    return Approval(
        reason=str(reason),
        cases=tuple(cases),
        findings=tuple(findings),
        unevaluated=unevaluated,
        until=until,
        version=str(table.get("version", "")),
        only=tuple(map(tuple, only)),
        seen=tuple(map(Reading._make, seen)),
        measures=tuple(map(Parked._make, measures)),
        clock=clock,
        who=str(table.get("who", "")),
        when=str(table.get("when", "")),
        path=path,
    )
