"""A harness whose cases break by rules about the words in the prompts. It logs each start.

world.json, beside the repository, has the rules: a case fails if the prompts hold all the words of one of its rules,
where "!word" asks that they lack it.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

outside = Path(sys.argv[1])
world = json.loads((outside / "world.json").read_text())
starts = json.loads((outside / "log.json").read_text())
listing = os.environ.get("EVALSTORE_CASES")
asked = json.loads(Path(listing).read_text()) if listing and not world.get("ignores") else world["cases"]
asked = [case for case in asked if case in world["cases"]]
(outside / "log.json").write_text(json.dumps([*starts, asked]))
files = sorted(Path(world.get("reads", "prompts")).glob("*"))
words = {*sys.argv[2:], *(word for file in files for word in file.read_text(errors="replace").split())}


def holds(rules):
    return any(all((word.lstrip("!") in words) != word.startswith("!") for word in rule) for rule in rules)


if holds(world.get("crashes", ())) or not Path(world.get("needs", ".")).exists():
    sys.exit("the script broke")
rows, answer = [], "Take it" if world.get("reworded") in words else "Here you are"
for case in asked:
    rules = [rule for kind, own in world.get("breaks", {}).items() if case.startswith(kind) for rule in own]
    for variant in world.get("variants", [""]):
        is_broken = (holds(rules) and variant != "steady") or not Path(world.get("fails_without", ".")).exists()
        row = {"id": case, "type": case.rpartition("-")[0], "variant": variant, "input": f"Question {case}"}
        if "scores" in world:
            row["scores"] = {"correctness": world["scores"][is_broken]}
        elif is_broken and "error" in world:
            row["error"] = f"{world['error']} in {Path.cwd()}"
        else:
            row |= {"passed": not is_broken, "output": "No idea" if is_broken else answer}
        rows.append(row)
Path(os.environ["EVALSTORE_OUTPUT"]).write_text("".join(json.dumps(row) + "\n" for row in rows))
if world.get("interrupt") == len(starts) + 1:
    os.killpg(0, signal.SIGINT)
    time.sleep(30)
