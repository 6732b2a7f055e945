"""Any command's data, as JSON."""

import json
from typing import Any

SCHEMA = 1


def dumps(data: dict[str, Any]) -> str:
    return json.dumps({"schema": SCHEMA} | data, allow_nan=False)
