"""Put the page together. No text of a user's is ever part of its markup."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

_SCRIPTS = """dom words data compare address worddiff plot heatmap timeline figures summary findings patch
    fields conversation casecard search caselist culprit follow sections main"""
"""The files of scripts/, in order. They share one scope, and only main.js runs anything by itself."""


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()


def page(content: Mapping[str, Any]) -> str:
    style = _source("page.css")
    script = "\n".join(_source(f"scripts/{name}.js") for name in _SCRIPTS.split())
    data = json.dumps(content, separators=(",", ":"), allow_nan=False).encode()
    return Template(_source("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=b64encode(gzip.compress(data, 4, mtime=0)).decode(),
    )
