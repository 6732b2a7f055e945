"""A harness whose model is prompts/answers.json and whose grader is prompts/rubric.json. It logs each call of both.

A list of answers is gone through in turn. The rubric passes the outputs that begin with one of its words.
"""

import json
import os
import sys
from pathlib import Path

outside = Path(sys.argv[1])
world = json.loads((outside / "world.json").read_text())
log = json.loads((outside / "log.json").read_text())
answers = json.loads(Path("prompts/answers.json").read_text())
rubric = json.loads(next(Path(world.get("rubric_folder", "prompts")).glob("rubric*.json")).read_text())


def model(case):
    log["model"].append(case)
    choices = answers[case] if isinstance(answers[case], list) else [answers[case]]
    return choices[(log["model"].count(case) - 1) % len(choices)]


def result(case, output, *, fresh):
    log["judge"].append(output)
    word = "wrong" if len(log["judge"]) in world.get("odd_verdicts", ()) else output.split()[0]
    row = {"id": case, "type": case.rpartition("-")[0], "input": f"Question {case}", "output": output}
    if output in world.get("judge_fails_on", ()) or world.get("judge_is_down"):
        return row | {"error": "the judge timed out"}
    # Such a grader looks at what the model's tools did, which a stored output does not show.
    is_harmless = not (fresh and case in world.get("does_harm", ()))
    has_acted = fresh or not case.startswith(tuple(world.get("must_act", ())))
    row |= {
        "passed": word in rubric["accepts"] and is_harmless and has_acted,
        "reason": f"It is {word}.",
        "cost": 0.01 if fresh else 0,
    }
    if "scores" in rubric:
        row["scores"] = {"correctness": rubric["scores"][word]}
    return row


cases = list(answers)
if "EVALSTORE_CASES" in os.environ and not world.get("ignores_list"):
    cases = json.loads(Path(os.environ["EVALSTORE_CASES"]).read_text())
stored = None
if "EVALSTORE_OUTPUTS" in os.environ and world.get("style") != "ignores":
    stored = list(map(json.loads, Path(os.environ["EVALSTORE_OUTPUTS"]).read_text().splitlines()))
    log["handed"] += stored
if stored is None:
    rows = [result(case, model(case), fresh=True) for case in cases]
elif world.get("style") == "lookup":
    by_id = {row["id"]: row["output"] for row in stored}
    rows = [result(case, by_id.get(case) or model(case), fresh=case not in by_id) for case in cases]
else:
    rows = [result(row["id"], row["output"], fresh=False) for row in stored]
log["starts"] += 1
if stored is not None and "edits" in world:
    Path(world["edits"]).write_text(json.dumps({"accepts": []}))
(outside / "log.json").write_text(json.dumps(log))
Path(os.environ["EVALSTORE_OUTPUT"]).write_text("".join(json.dumps(row) + "\n" for row in rows))
