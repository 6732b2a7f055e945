"""Mask an error message, which may quote a result file and often ends up in a public log.

Every error is masked here, those about the config too. So this package imports no other of evalstore's, and the two
keys that it needs from the config are read as plain TOML.
"""

import re
import tomllib
from pathlib import Path
from typing import Any

from evalstore.masking import Masker
from evalstore.masking.project_files import CONFIG

_STORED_RUN = re.compile(r"((?<=/)[0-9a-f]{16}/[0-9a-f]{16}(?=[\w.-]*\.msgpack))")
"""A version and a run. Now and then one is all digits, and would be taken for a card's number."""


def _nearest_config() -> dict[str, Any]:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / CONFIG).is_file():
            return tomllib.loads((folder / CONFIG).read_text("utf-8-sig"))
    return {}


def _patterns(table: dict[str, Any]) -> list[str]:
    """Return a table's `mask`, without the patterns that match an empty text."""
    patterns = table.get("mask", [])
    if isinstance(patterns, str):
        patterns = [patterns]
    return [pattern for pattern in patterns if not re.match(pattern, "")]


def _masker_for_all_suites(config: dict[str, Any]) -> Masker:
    suites = [config | own for own in config.get("suites", {}).values()] or [config]
    patterns = _patterns(config)
    for suite in suites:
        patterns += _patterns(suite)
    personal = any(suite.get("mask_personal", True) for suite in suites)
    return Masker(list(dict.fromkeys(patterns)), personal=personal)


def masked(message: str) -> str:
    """Mask whatever a suite of the nearest config would. If that config is broken, the defaults apply."""
    try:
        masker = _masker_for_all_suites(_nearest_config())
    except OSError, ValueError, TypeError, AttributeError, re.error:
        masker = Masker()
    parts = _STORED_RUN.split(message)
    parts[::2] = map(masker.text, parts[::2])
    return "".join(parts)
