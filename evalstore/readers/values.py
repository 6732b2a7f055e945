"""Single values, however they are spelled. A value that makes no sense raises ValueError."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from math import isfinite
from typing import Any, Final
from unicodedata import normalize
lazy import ast
lazy from datetime import datetime

lazy import msgspec

from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP, Outcome
from evalstore.readers.source import loads

BLANKS: Final = frozenset(["", "-", "null", "none", "nan", "na", "n/a", "#n/a", "<na>"])
_WORDS: Final[dict[Outcome, str]] = {
    PASS: "pass passed passing correct",
    FAIL: "fail failed failing failure incorrect wrong partial partially_correct partial_pass",
    ERROR: "error errored err exception timeout crashed not_parsable provider_error api_error judge_error rate_limited",
    SKIP: "skip skipped xfail xfailed not_applicable not_evaluated",
    SCORED: "scored",
}
OUTCOME_WORDS: Final[dict[str, Outcome]] = {}
for _outcome, _words in _WORDS.items():
    OUTCOME_WORDS.update(dict.fromkeys(_words.split(), _outcome))
# Spreadsheets translate TRUE and FALSE.
_TRUE = "true t yes y 1 1.0 1.00 1,0 1,00 wahr vrai verdadero verdadeiro vero waar ✓ ✔ ✅"
_FALSE = "false f no n 0 0.0 0.00 0,0 0,00 falsch faux falso onwaar ✗ ✘ ❌"
BOOLEAN_WORDS: Final = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
SUCCESS_WORDS: Final = frozenset(["ok", "success", "succeeded", "successful"])

ENTRY_SCORES: Final = ("score", "value", "mean")
_ENTRY_NAMES: Final = ("name", "metric_name", "metric", "key", "check", "criterion", "evaluator", "scorer", "grader")
_NUMBERS: Final = (int, float)
_UNITS: Final = {"%": 100, "ms": 1000, "s": 1, "": 1}
_AMOUNT = r"[$€£]?\s*([-+]?[\d.,][\d.,' ]*(?:e[-+]?\d+)?)\s*(?:(%|ms|s)|[$€£])?"
_PRINTED_ITEM = r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\d}])(\s+(?=['"{\d]))?"""
_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, default=str).encode


def or_none[T](convert: Callable[[Any], T | None], value: object) -> T | None:
    try:
        return convert(value)
    except ValueError:
        return None


def obj(value: object) -> dict[str, Any]:
    """Return a JSON object as it is, and an empty one for anything else."""
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    """Return the JSON objects in a list, and none for anything but a list."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def text(value: object) -> str:
    """Structures become JSON with sorted keys, so that equal inputs give equal text."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and value != value):
        return ""
    return _canonical(value)


def spelling(value: object) -> str:
    """Like `text`, but quick rather than canonical."""
    return _encoder()(value).decode() if isinstance(value, dict | list) else text(value)


@cache
def _encoder() -> Callable[[object], bytes]:
    return msgspec.json.Encoder().encode


def label(value: object) -> str:
    """An id, type or name. pandas turns the id 7 into 7.0 as soon as its column has a gap."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return text(value).strip()


def word(value: object) -> str:
    """Return the text in lower case, or "" if it is a way to say that there is none."""
    spelled = text(value).strip().lower()
    return "" if spelled in BLANKS else spelled


def name_if_any(value: object) -> str:
    """Like `label`, but empty for a word such as "none"."""
    return label(value) if word(value) else ""


def bare(spelled: str) -> str:
    """Make "✅ pass" and "not applicable" one plain word each."""
    return re.sub(r"[ -]", "_", normalize("NFKC", spelled).strip("✓✔✅✗✘❌⚠\ufe0f ."))


def says_yes_or_no(value: object) -> bool:
    """Whether a JSON value is a boolean, or a word for passing or failing."""
    if isinstance(value, str):
        return len(value) < 20 and OUTCOME_WORDS.get(bare(value.lower())) in (PASS, FAIL)
    return isinstance(value, bool)


def verdict(value: object) -> Outcome | None:
    spelled = word(value)
    if not spelled:
        return None
    if spelled not in BOOLEAN_WORDS and spelled not in OUTCOME_WORDS:
        spelled = bare(spelled)
    if spelled in OUTCOME_WORDS:
        return OUTCOME_WORDS[spelled]
    if spelled in BOOLEAN_WORDS:
        return PASS if BOOLEAN_WORDS[spelled] else FAIL
    if spelled in SUCCESS_WORDS:
        return PASS
    raise ValueError("is not a verdict (true, false, pass, fail, error or skip)")


def has_passed(outcome: Outcome | None) -> bool | None:
    return outcome == PASS if outcome in (PASS, FAIL) else None


def flag(value: object) -> bool:
    """Whether a field such as `error` or `skipped` is set: by a yes, or by any message."""
    if not value:
        return False
    spelled = word(value)
    if spelled in BOOLEAN_WORDS:
        return BOOLEAN_WORDS[spelled]
    return spelled not in ("", "[]", "{}")


def message(value: object) -> str:
    """The text of such a field, if it has more to say than yes or no."""
    if not flag(value) or word(value) in BOOLEAN_WORDS:
        return ""
    return text(obj(value).get("message") or value)


def finite(value: object) -> float | None:
    """A JSON number or boolean as a float, and None for anything else."""
    if value is not None and isinstance(value, _NUMBERS):
        try:
            return float(value) if isfinite(value) else None
        except OverflowError:
            return None
    return None


def all_hold(verdicts: Iterable[Outcome | None]) -> Outcome | None:
    """Return the verdict of several checks. One that is blank or skipped does not apply."""
    found = tuple(verdicts)
    for outcome in (FAIL, ERROR, PASS, SKIP):
        if outcome in found:
            return outcome
    return None


def all_binary(scores: Iterable[float | None]) -> bool:
    return set(scores) <= {None, 0, 1}


def number(value: object, decimal_comma: bool = False, whole: bool = False, per: int = 1) -> float | None:
    """Parse a number as people write it. Without a unit of its own, it is divided by `per`."""
    if isinstance(value, _NUMBERS):
        plain = finite(value)
        return None if plain is None else plain / per
    spelled = normalize("NFKC", word(value)).replace("\u2212", "-").replace("\u2019", "'")
    spelled = " ".join(spelled.split())
    if spelled.lstrip("+-") in ("", "inf", "infinity"):
        return None
    if spelled in ("true", "false"):
        return float(spelled == "true")
    fraction = re.fullmatch(r"(\d{1,6}(?:\.\d{1,6})?) ?/ ?([1-9]\d{0,5})", spelled)
    if fraction:
        return float(fraction[1]) / int(fraction[2])
    amount = re.fullmatch(_AMOUNT, spelled) if len(spelled) < 400 else None
    if not amount:
        raise ValueError("is not a number")
    digits, unit = amount.groups()
    digits = _without_thousands_marks(digits, decimal_comma=decimal_comma, whole=whole)
    divisor = _UNITS[unit] if unit else per
    try:
        return finite(float(digits.replace(",", ".")) / divisor)
    except ValueError:
        raise ValueError("is not a number") from None


def _without_thousands_marks(digits: str, *, decimal_comma: bool, whole: bool) -> str:
    digits = re.sub("[' ]", "", digits)
    # A single mark before three digits could be of either kind.
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", digits):
        has_comma = "," in digits
        if whole and (has_comma or decimal_comma):
            return re.sub("[.,]", "", digits)
        if has_comma and not decimal_comma:
            raise ValueError("is ambiguous: the comma may mark decimals or thousands")
        return digits
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]\d+)?", digits)
    if grouped:
        return digits.replace(grouped[1], "")
    return digits


def ordinal(value: object) -> int | None:
    found = number(value)
    if found is None:
        return None
    if not (found.is_integer() and 0 <= found < 2**31):
        raise ValueError("is not a whole number from 0 up")
    return int(found)


def moment(value: object) -> float | None:
    """Seconds since the epoch, from those or from ISO 8601. None unless the time zone is beyond doubt."""
    if isinstance(value, str):
        with suppress(ValueError, OverflowError):
            parsed = datetime.fromisoformat(value)
            return parsed.timestamp() if parsed.tzinfo else None
    seconds = finite(value)
    if seconds and 1e9 < seconds < 1e10:
        return seconds
    return None


def earliest(*stamps: object) -> float | None:
    """Return the first of these ISO times in seconds since the epoch. One with no zone could be hours out."""
    found = []
    for stamp in stamps:
        seconds = moment(stamp) if isinstance(stamp, str) else None
        # Some writers give the epoch itself for a part that never started.
        if seconds is not None and seconds > 0:
            found.append(seconds)
    return min(found, default=None)


def _with_comma(item: re.Match[str]) -> str:
    """NumPy prints an array with no commas, and Python would join its texts."""
    return f"{item[1]}, " if item[2] else item[1]


def structure(value: object) -> object:
    """Undo a table's flattening of an object or list into a cell, as JSON or as pandas prints it."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return loads(value)
        with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings(action="ignore"):
            bare_values = re.sub(r"\bnp\.\w+\(", "(", value)  # Such as np.str_('a').
            return loads(json.dumps(ast.literal_eval(re.sub(_PRINTED_ITEM, _with_comma, bare_values))))
    return value


def entries(value: object) -> dict[str, Any]:
    """An object as it is, or a list of named entries, such as [{"name": "f1", "value": 1}], by name."""
    if not isinstance(value, list):
        return obj(value)
    named = {}
    for entry in value:
        name = _entry_name(obj(entry))
        if not isinstance(name, str):
            return {}
        named[name] = entry
    return named


def _entry_name(entry: dict[str, Any]) -> object:
    for key in _ENTRY_NAMES:
        if key in entry:
            name = entry[key]
            return obj(name).get("name", name)  # HELM's name is an object with a name of its own.
    return None


def entry_score(value: object) -> object:
    """The number of an entry such as {"score": 1, "reason": "…"}. Anything else stands for itself."""
    if isinstance(value, dict):
        for key in ENTRY_SCORES:
            if key in value:
                return value[key]
    return value


def named_scores(value: object) -> dict[str, float]:
    """Like `named_numbers`, for a cell that may hold entries."""
    found = entries(structure(value))
    numbers = named_numbers(found)
    if len(numbers) == len(found):
        return numbers
    return named_numbers({name: entry_score(entry) for name, entry in found.items()})


def named_numbers(value: object) -> dict[str, float]:
    """Return the members of an object that are numbers."""
    numbers = {}
    for name, item in obj(value).items():
        found = finite(item)
        if found is not None:
            numbers[name] = found
    return numbers


def tag_pairs(value: object) -> dict[str, str]:
    """Tags from an object, a list, or text such as "risk=high, smoke"."""
    value = structure(value)
    if isinstance(value, Mapping):
        return {key: label(item) for key, item in value.items() if item is not None}
    items = value if isinstance(value, list) else re.split("[,;|]", text(value))
    pairs = {}
    for item in items:
        key, _, rest = label(item).partition("=")
        if key.strip():
            pairs[key.strip()] = rest.strip()
    return pairs
