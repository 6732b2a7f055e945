"""What fields are called: usual synonyms, metadata keys, and the user's own map."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Final
lazy import difflib

from evalstore.errors import EvalstoreError, suggestion
from evalstore.model import run
from evalstore.readers import values
from evalstore.readers.reading import UnclearError

_SYNONYMS: Final = {
    "id": "id case_id test_id test_case_id sample_id example_id question_id task_id item_id eval_id qid "
    "case test_case case_name test_name test name",
    "type": "type case_type test_type category query_type question_type task_type kind group topic subject",
    "variant": "variant",
    "passed": "passed pass is_pass is_passed pass_fail correct is_correct matched match is_match exact_match "
    "success is_success ok",
    "status": "outcome verdict status result grade",
    "error": "error error_message error_msg exception err errored is_error",
    "skipped": "skipped skip",
    "trial": "trial trial_index repeat repeat_index repetition epoch",
    "rerun": "rerun",
    "score": "score",
    "scores": "scores metrics",
    "tags": "tags",
    "metadata": "metadata meta",
    "input": "input inputs user_input question query prompt",
    "expected": "expected expected_output expected_answer reference reference_answer ground_truth "
    "ground_truths reference_outputs target gold ideal truth",
    "output": "output actual_output model_output response completion prediction actual actual_answer answer",
    "reason": "reason explanation reasoning rationale feedback comment",
    "latency": "latency latency_s latency_sec latency_seconds latency_ms duration duration_s "
    "duration_seconds duration_ms elapsed elapsed_s elapsed_ms response_time response_time_ms time_ms",
    "tokens": "tokens total_tokens token_count tokens_used",
    "input_tokens": "input_tokens prompt_tokens",
    "output_tokens": "output_tokens completion_tokens",
    "cost": "cost cost_usd total_cost",
}
SYNONYMS: Final = {field: names.replace("_", "").split() for field, names in _SYNONYMS.items()}
"""Squashed names for each field, the likeliest first."""
_RANKS: Final[dict[str, tuple[int, str]]] = {}
"""For each of those names, its place among its field's synonyms, and that field."""
for _field, _names in SYNONYMS.items():
    for _rank, _name in enumerate(_names):
        _RANKS[_name] = (_rank, _field)
KNOWN: Final = frozenset(_RANKS)
AGENT_NAMES: Final = {
    "messages": ("messages", "conversation", "transcript", "trajectory", "traj"),
    "tool_calls": ("toolcalls", "toolscalled", "functioncalls", "actualtoolcalls", "calledtools", "toolsused"),
    "checks": ("checks", "checkresults", "assertions", "assertionresults", "criteria", "validations"),
    "contexts": (
        *("contexts", "retrievedcontexts", "retrievedcontext", "retrievalcontext", "retrieved"),
        *("retrieveddocs", "retrieveddocuments", "retrievedchunks", "retrievedids", "retrieveddocids", "context"),
    ),
    "model": ("model", "modelname", "modelid"),
}
"""Squashed names for the fields that only keep a copy of their column, the likeliest first."""
_SLICES: Final = ("language", "lang", "locale", "risk", "difficulty", "priority", "severity", "split")
_MAPPABLE: Final = (
    *("id", "type", "variant", "passed", "error", "skipped", "trial", "rerun", "score", "scores", "tags"),
    *("input", "expected", "output", "reason", "latency", "tokens", "cost", "metric", "filter", "rows"),
    *AGENT_NAMES,
)
AND: Final = run.AND
"""Joins the checks of a verdict in the map, or the signs of an error."""
EQUALS: Final = "=="
"""`passed==total` compares two columns, and `label==good|fine` a column with values."""
NOTHING: Final = "@none"
"""The path for a field that the file does not have, whatever its columns are called."""
_MAP_ALIASES: Final = {"scorer": "metric", "status": "passed", "outcome": "passed", "verdict": "passed"}
_NOT_A_TRAIT = (
    r"^_|(^|_)(u?u?id|idx|index|key|apikey|tokens?|secret|password|passwd|auth|authorization|credentials?"
    r"|cookie|session|config|url|path|hash|sha|commit|seed|time|timestamp|date|at|ms|run|trace|temperature"
    r"|latency|duration|cost|model|provider|email|unnamed|row)(_|$)"
)


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """Make "Case ID" and "caseId" into "case_id"."""
    split = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", split).strip("_").lower()


@lru_cache(maxsize=4096)
def squash(name: str) -> str:
    """Make "Case ID", "caseId" and "case_id" one name."""
    return snake(name).replace("_", "")


@lru_cache(maxsize=4096)
def is_trait(name: str) -> bool:
    """Whether a key may describe a case, rather than a secret, a setting or one run."""
    return bool(snake(name)) and not name.startswith("_") and not re.search(_NOT_A_TRAIT, snake(name))


def per_second(name: str) -> int:
    """Return how many of the time units that a name speaks of make a second."""
    return 1000 if squash(name).endswith(("ms", "millis", "milliseconds")) else 1


@lru_cache(maxsize=64)
def keys_of(keys: tuple[str, ...]) -> dict[str, str]:
    """For each field that is there, the key that most likely holds it."""
    ranked = []
    for key in keys:
        if squash(key) in _RANKS:
            rank, field = _RANKS[squash(key)]
            ranked.append((rank, field, key))
    # The likeliest key of a field comes last, and so replaces the others.
    return {field: key for _, field, key in sorted(ranked, reverse=True)}


def key_of(field: str, keys: Iterable[str]) -> str | None:
    return keys_of(tuple(keys)).get(field)


def is_slice(name: str) -> bool:
    """Whether a column's name marks it as a way to slice results."""
    return squash(name) in _SLICES or squash(name) in SYNONYMS["type"]


def is_scattered(name: str, distinct: int, cases: int) -> bool:
    """Whether metadata differs for so many cases that it is no way to slice a report."""
    return distinct > max(10, cases / 2) and not is_slice(name)


def pick(field: str, record: Mapping[str, object]) -> object:
    """Return a record's value for a field, under whichever synonym it has."""
    key = key_of(field, record)
    return None if key is None else record[key]


def traits(metadata: Mapping[str, object]) -> tuple[str, dict[str, str]]:
    """Return the type and the tags that a case's metadata gives."""
    if not metadata:
        return "", {}
    labels = {}
    for key, value in metadata.items():
        if isinstance(value, str | int):
            label = values.label(value)
            if 0 < len(label) <= 200:
                labels[key] = label
    type_key = key_of("type", labels)
    case_type = "" if type_key is None else labels.pop(type_key)
    tags = {}
    for key, label in labels.items():
        if len(label) <= 40 and _is_tag(key):
            tags[key] = label
    if "tags" in metadata:
        tags |= values.tag_pairs(metadata["tags"])
    return case_type, tags


@lru_cache(maxsize=4096)
def _is_tag(key: str) -> bool:
    names_another_field = squash(key) in KNOWN and squash(key) not in SYNONYMS["type"]
    return is_trait(key) and not names_another_field


def checked_map(given: Mapping[str, str]) -> dict[str, str]:
    """Return a copy of the user's map with each field under its usual name. Refuse a field that there is not."""
    mapping = {_MAP_ALIASES.get(field, field): path for field, path in given.items()}
    for field, path in mapping.items():
        if field not in ("passed", "error") and AND in path:
            raise EvalstoreError(
                f"The map gives {field} several columns: {listed(path.split(AND))}.",
                "Keep one. Only `passed` and `error` take several.",
            )
        if field not in _MAPPABLE and not re.fullmatch(r"(tags|scores)\..+", field):
            raise EvalstoreError(
                f"Cannot map {field!r}: there is no such field.",
                f"{suggestion(field, _MAPPABLE)}The fields are {', '.join(_MAPPABLE)}, tags.NAME and "
                "scores.NAME; write --map FIELD=COLUMN.",
            )
    return mapping


def members(value: object) -> dict[str, object]:
    """What a path's next step can name: an object's keys, or a list's positions and named entries."""
    value = values.structure(value)
    if isinstance(value, list):
        return values.entries(value) | {str(index): item for index, item in enumerate(value)}
    return values.obj(value)


def dig(value: object, path: str) -> object:
    """Follow a dotted path, whose keys may hold dots themselves. None if it leads nowhere."""
    found = value if isinstance(value, dict) else members(value)
    if path in found:
        return found[path]
    dot = path.find(".")
    while dot >= 0:
        if path[:dot] in found:
            return dig(found[path[:dot]], path[dot + 1 :])
        dot = path.find(".", dot + 1)
    return None


def leaves(record: object, depth: int = 4) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield every value down to a depth, structures too, with the keys that lead to it."""
    for key, value in values.entries(record).items():
        yield (key,), value
        if depth > 1 and isinstance(value, dict | list):
            for inner_keys, leaf in leaves(value, depth - 1):
                yield (key, *inner_keys), leaf


def paths(record: object) -> Iterator[str]:
    return (".".join(keys) for keys, _ in leaves(record))


def listed(names: Iterable[str], most: int = 12) -> str:
    """Quote some names for a message, and count the rest."""
    unique = list(dict.fromkeys(names))
    shown = ", ".join(repr(name[:60]) for name in unique[:most])
    if len(unique) > most:
        shown += f" and {len(unique) - most} more"
    return shown


def _closest(path: str, known: list[str]) -> str | None:
    """Return the path that was most likely meant. The commonest slip is to leave out its start."""
    for other in known:
        if other.endswith(f".{path}"):
            return other
    similar = difflib.get_close_matches(path, known, n=1)
    return similar[0] if similar else None


def unmatched(name: str, field: str, path: str, known: Iterable[str]) -> UnclearError:
    """Return the error for an entry of the map whose path is not among those that the file has."""
    known = list(known)
    meant = _closest(path, known)
    remedy = f"It has {listed(known, 20)}." if known else "Remove that entry."
    if meant:
        remedy = f"Did you mean {meant!r}? {remedy}"
    return UnclearError(f"{name} has nothing at {path!r}, which the map gives for {field}.", remedy)
