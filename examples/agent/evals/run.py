"""Check what the agent says and what it pays. `evalstore run` starts this; it does not import evalstore."""

import json
import os
import sys
from pathlib import Path

sys.path.insert(0, "agent")

from agent import MODEL, converse


def evaluate(case: dict) -> dict:
    messages = converse(case["user"], case["input"])
    reply = messages[-1]["content"]
    results = [json.loads(message["content"]) for message in messages if message["role"] == "tool"]
    paid, due = sum(result.get("refunded_cents", 0) for result in results), case["cents"]
    checks = [
        {"name": "reply", "passed": case["expected"] in reply, "reason": f"It should say {case['expected']!r}."},
        {"name": "amount", "passed": paid == due, "reason": f"It refunded {paid} cents, and {due} were due."},
    ]
    asked = {field: case[field] for field in ("id", "type", "input", "expected")}
    return {**asked, "output": reply, "messages": messages, "checks": checks, "model": MODEL}


def main() -> None:
    cases = [json.loads(line) for line in Path("evals/cases.jsonl").read_text("utf-8").splitlines()]
    if listing := os.environ.get("EVALSTORE_CASES"):
        ids = json.loads(Path(listing).read_text("utf-8"))
        cases = [case for case in cases for _ in range(ids.count(case["id"]))]
    with open(os.environ["EVALSTORE_OUTPUT"], "w", encoding="utf-8") as results:
        for case in cases:
            print(json.dumps(evaluate(case)), file=results)


if __name__ == "__main__":
    main()
