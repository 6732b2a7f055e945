"""Mask an error message, which may quote a result file and often ends up in a public log."""

from __future__ import annotations

import re
import tomllib
from contextlib import suppress
from pathlib import Path

from evalstore.config import CONFIG
from evalstore.masking import Masker


def _masker() -> Masker:
    """Follow every suite of the nearest config. It is read as plain TOML, since the error may be about it."""
    with suppress(OSError, ValueError, TypeError, AttributeError, re.error):
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / CONFIG).is_file():
                top = tomllib.loads((folder / CONFIG).read_text("utf-8-sig"))
                suites = [top | own for own in top.get("suites", {}).values()]
                patterns: list[str] = []
                for table in (top, *suites):
                    own = table.get("mask", [])
                    patterns += [own] if isinstance(own, str) else own
                usable = [pattern for pattern in dict.fromkeys(patterns) if not re.match(pattern, "")]
                return Masker(usable, personal=any(table.get("mask_personal", True) for table in suites or [top]))
    return Masker()


def masked(message: str) -> str:
    return _masker().text(message)
