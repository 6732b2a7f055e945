"""GitHub's REST API, as the action's steps reach it."""

import json
import os
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

FAILURES = (OSError, HTTPException, ValueError, LookupError, TypeError)
"""What a broken connection, a refusal or an answer of another shape can raise."""


def call(method: str, path: str, fields: Mapping[str, str] | None = None) -> Any:
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json", "User-Agent": "evalstore"}
    data = None if fields is None else json.dumps(fields).encode()
    request = Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['TOKEN'].strip()}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def is_refusal(error: Exception) -> bool:
    return isinstance(error, HTTPError) and error.code in (401, 403, 404)
