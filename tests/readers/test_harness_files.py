"""Files that the harnesses really wrote, against the answers in each folder's expected.json."""

import json
import re
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import pytest

from evalstore.model.trial import OUTCOME_NAMES
from evalstore.readers import case_id

DATA = Path(__file__).parents[1] / "data" / "harness"
EXPECTED = {path.parent.name: json.loads(path.read_bytes()) for path in sorted(DATA.glob("*/expected.json"))}
REFUSED = {
    "no-samples.eval": "has no cases",
    "no-samples.json": "has no cases",
    "edge.junit.xml": "several tests called 'same-name'",
    "noid-before.junit.xml": "no description",
    "noid-after.junit.xml": "no description",
}
PARTIAL = {"aborted.eval", "aborted.json", "cancelled.eval", "killed.eval", "collection-error.xml"}
# lm-eval's answers are given for both filters; its first, strict-match, is the default.
OPTIONS = {"lm-eval": {"map": {"filter": "flexible-extract"}}}


def outcomes(harness, reading):
    """Each case's outcomes, under the name that expected.json uses."""
    names = {case_id(text): name for name, text in EXPECTED[harness]["name_to_input"].items()}
    found = defaultdict(list)
    for trial in sorted(reading.trials, key=lambda trial: trial.trial or 0):
        name = trial.id.rpartition("::")[2]
        name = names.get(re.sub(r"^test_answer\[(\w{16})\]$", r"\1", name), name)
        found[" | ".join([name, *filter(None, trial.variant.split(" / "))])].append(OUTCOME_NAMES[trial.outcome])
    return found


def worst(outcomes):
    for outcome in ("fail", "error"):
        if outcome in outcomes:
            return outcome
    return outcomes


def changes(old, new):
    def went(before, after):
        were = [name for name in old if set(old[name]) == {before}]
        return sorted(name for name in were if set(new.get(name, ())) == {after})

    found = {
        "newly_failing": went("pass", "fail"),
        "newly_passing": went("fail", "pass"),
        "newly_erroring": went("pass", "error"),
        "error_to_pass": went("error", "pass"),
        "added": sorted(new.keys() - old.keys()),
        "removed": sorted(old.keys() - new.keys()),
    }
    rest = old.keys() - {name for names in found.values() for name in names}
    other = {name: {"before": old[name], "after": new[name]} for name in rest if old[name] != new[name]}
    return found | {"other_changes": other}


@pytest.mark.parametrize(("harness", "name"), [(h, name) for h in EXPECTED for name in EXPECTED[h]["files"]])
def test_counts(harness, name, load, refusal):
    path, expected = DATA / harness / name, EXPECTED[harness]["files"][name]
    if name in REFUSED:
        assert REFUSED[name] in refusal(path)
        return
    reading = load(path, **OPTIONS.get(harness, {}))
    found = outcomes(harness, reading)
    assert len(found) == expected["cases"]
    assert reading.partial == (name in PARTIAL)
    if name == "edge.xml":
        # pytest counts a test's teardown and subtests on their own; here a test has one result, its worst.
        assert found == {test: [worst(outcomes)] for test, outcomes in expected["outcomes"].items()}
        return
    # The answers count a case with scores and no assertion as skipped.
    found = {case: [outcome.replace("scored", "skip") for outcome in repeats] for case, repeats in found.items()}
    counts = Counter(outcome for repeats in found.values() for outcome in repeats)
    wanted = Counter({key: expected[key] for key in ("pass", "fail", "error", "skip")})
    assert counts == wanted + Counter(skip=expected.get("unscored", 0))
    if not name.startswith(("edge.csv", "edge.json", "score-values", "collection")):
        assert found == {k: v if isinstance(v, list) else [v] for k, v in expected["outcomes"].items()}


@pytest.mark.parametrize(
    ("harness", "pair"),
    [
        pytest.param(harness, pair, id=f"{harness}/{pair['after']}")
        for harness in EXPECTED
        for pair in EXPECTED[harness]["pairs"]
        if pair["after"] not in REFUSED
    ],
)
def test_changes(harness, pair, load):
    old, new = (load(DATA / harness / pair[side], **OPTIONS.get(harness, {})) for side in ("before", "after"))
    found = changes(outcomes(harness, old), outcomes(harness, new))
    assert found == {key: pair[key] for key in found}
    # The prompt changed between the two, and no case did.
    cases = {trial.id: (trial.input, trial.expected, trial.type, trial.tags) for trial in old.trials}
    for trial in new.trials:
        case = (trial.input, trial.expected, trial.type, trial.tags)
        assert cases.get(trial.id, case) == case


@pytest.mark.parametrize(
    "name",
    [
        "promptfoo/before.json",
        "promptfoo/before.jsonl",
        "inspect/before.eval",
        "deepeval/before.json",
        "pydantic-evals/before.json",
        "pytest/before.xml",
    ],
)
def test_fields(name, load):
    trial = next(trial for trial in load(DATA / name).trials if "book-one-way" in trial.id)
    assert (trial.type, trial.input) == ("booking", "Book a one-way flight to Lisbon on 3 May.")
    assert (trial.expected, trial.output) == ("confirmed", "Thanks for asking. The answer is: confirmed.")
    assert (trial.tokens, trial.cost, trial.tags) == (56, pytest.approx(0.00055), ())
    assert 0.02 < trial.latency < 5


@pytest.mark.parametrize("stem", ["noid-before", "edge", "matrix-after"])
def test_promptfoo_names_cases_alike_in_every_format(stem, load):
    json_ids, *others = (
        {(trial.id, trial.variant, trial.input) for trial in load(DATA / "promptfoo" / f"{stem}.{suffix}").trials}
        for suffix in ("json", "jsonl", "csv")
    )
    assert others == [json_ids, json_ids]


def test_lm_eval_folder_takes_the_first_filter_and_says_so(load):
    old, new = (load(DATA / "lm-eval" / side) for side in ("before", "after"))
    found = changes(outcomes("lm-eval", old), outcomes("lm-eval", new))
    assert found == EXPECTED["lm-eval"]["pairs"][0]["strict-match"]
    assert "'strict-match', not 'flexible-extract'" in old.notes[0]


def test_lm_eval_summary_is_refused(refusal):
    assert "--log_samples" in refusal(DATA / "lm-eval" / "before.results.json")


def test_inspect_score_values(load):
    expected = EXPECTED["inspect"]["files"]["score-values.eval"]["outcomes"]
    found = outcomes("inspect", load(DATA / "inspect" / "score-values.eval", map={"id": "id"}))
    assert found == {id: [outcome.replace("unscored", "skip")] for id, outcome in expected.items()}


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("promptfoo/before.json", r'"timestamp": "(.*?)"'),
        ("inspect/before.json", r'"created": "(.*?)"'),
        ("pytest/before.xml", r'timestamp="(.*?)"'),
        ("javascript/playwright.xml", r'timestamp="(.*?)"'),
    ],
)
def test_when_a_run_began(name, pattern, load):
    written = re.search(pattern, (DATA / name).read_text())[1]
    assert load(DATA / name).began == datetime.fromisoformat(written).timestamp()


def test_a_time_with_no_zone_is_not_used_and_lm_eval_has_it_in_its_summary(load):
    assert load(DATA / "javascript" / "jest.xml").began is None
    assert load(DATA / "lm-eval" / "before").began == 1798868820.7182462
