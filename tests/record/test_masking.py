import json
import sys
from hashlib import sha256

import pytest
from support import CONFIG, changes, rules

import evalstore
from evalstore.masking import Masker

ANN, BOB = "ann@example.com", "bob@example.com"
QUESTION = f"I am {ANN}, my word is tangerine-dream, and order CUST-42 is late. Bearer aB3dE6gH9jK2mN5pQ8sT1v"


def exported(repo):
    return [json.loads(line) for line in repo.run("export", "WORK").splitlines()]


def record(repo, prompt, *rows):
    repo.write("prompts/system.txt", prompt)
    return repo.record([{"passed": True, "type": "refund", "output": f"for {len(prompt)}"} | row for row in rows])


def edited(repo):
    return rules(repo.json("diff")).get("edited", [])


def test_details_are_numbered_across_a_cases_fields_and_trials(repo):
    first = {"id": "a", "input": f"Mail {ANN}", "expected": ANN, "output": f"{BOB} or help@example.com"}
    record(
        repo, "Sign as help@example.com", first, first | {"output": f"c@example.com {BOB}"}, {"id": "b", "input": BOB}
    )
    one, two, other = exported(repo)
    assert (one["input"], one["expected"], one["output"]) == (
        "Mail [email-1]",
        "[email-1]",
        "[email-2] or help@example.com",
    )
    assert (two["output"], other["input"]) == ("[email-3] [email-2]", "[email-1]")


def test_the_key_turns_personal_masking_off(repo):
    repo.write("evalstore.toml", CONFIG + "mask_personal = false\n")
    record(repo, "one", {"id": ANN, "input": f"{BOB} password=hunter2"})
    assert [(row["id"], row["input"]) for row in exported(repo)] == [(ANN, f"{BOB} password=[masked]")]


def test_no_field_keeps_a_private_value(repo, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "tangerine-dream")
    text = f"{ANN} tangerine-dream"
    fields = dict.fromkeys(("id", "type", "variant", "input", "expected", "output", "reason"), text)
    record(repo, "one", fields | {"tags": {"user": text}, "scores": {text: 1}})
    everything = repo.stored_bytes()
    assert b"[email-1] [masked]" in everything
    assert b"ann@" not in everything and b"tangerine" not in everything


def _watch_the_value(repo, patch):
    repo.write("prompts/contacts.txt", ANN)


def _set_a_variable(repo, patch):
    patch.setenv("ACME_TOKEN", "tangerine-dream")


def _turn_personal_off(repo, patch):
    repo.write("evalstore.toml", CONFIG + "mask_personal = false\n")


def _add_a_pattern(repo, patch):
    repo.write("evalstore.toml", CONFIG + "mask = ['CUST-\\d+']\n")


def _know_no_rules(repo, patch):
    patch.setattr(Masker, "_find", lambda self, text: [])


@pytest.mark.parametrize("undo", [False, True])
@pytest.mark.parametrize("change", [_watch_the_value, _set_a_variable, _turn_personal_off, _add_a_pattern])
def test_other_masking_changes_neither_id_nor_fingerprint(repo, monkeypatch, change, undo):
    row = {"id": f"ticket {ANN} tangerine-dream", "input": QUESTION, "expected": QUESTION}
    if undo:
        change(repo, monkeypatch)
    record(repo, "one", row)
    repo.commit()
    [before] = exported(repo)
    if undo:
        monkeypatch.delenv("ACME_TOKEN", raising=False)
        repo.write("evalstore.toml", CONFIG)
        repo.write("prompts/contacts.txt", "")
    else:
        change(repo, monkeypatch)
    record(repo, "three", row)
    assert [row["id"] for row in exported(repo)] == [before["id"]]
    assert changes(repo.json("diff")) == {} and edited(repo) == []


@pytest.mark.parametrize("text", ["all", "none"])
def test_results_from_before_a_rule_are_not_edited_but_a_real_edit_is(repo, monkeypatch, text):
    repo.write("evalstore.toml", CONFIG + f'text = "{text}"\n')
    with monkeypatch.context() as patch:
        _know_no_rules(repo, patch)
        record(repo, "one", *({"id": case, "input": QUESTION} for case in "abc"))
    repo.commit()
    inputs = {"a": QUESTION, "b": QUESTION.replace(ANN, BOB), "c": QUESTION.replace("late", "lost")}
    record(repo, "three", *({"id": case, "input": text} for case, text in inputs.items()))
    assert edited(repo) == ["b", "c"]


def test_a_harness_is_asked_for_a_masked_id_in_its_own_spelling(repo, tmp_path):
    harness = tmp_path / "harness.py"
    harness.write_text(f"""
import json, os, pathlib
ids = json.load(open(os.environ["EVALSTORE_CASES"])) if "EVALSTORE_CASES" in os.environ else [{ANN!r}, "plain"]
assert set(ids) <= {{{ANN!r}, "plain"}}
flake = pathlib.Path({str(tmp_path / "flake")!r})
with open(os.environ["EVALSTORE_OUTPUT"], "w") as file:
    for case in ids:
        print(json.dumps({{"id": case, "passed": case == "plain" or not flake.exists()}}), file=file)
flake.unlink(missing_ok=True)
""")
    repo.write("evalstore.toml", f'watch = ["prompts/**"]\ncommand = {json.dumps([sys.executable, str(harness)])}\n')
    repo.run("run")
    repo.commit()
    repo.write("prompts/system.txt", "second")
    (tmp_path / "flake").touch()
    repo.run("run", code=None)
    masked = [row for row in exported(repo) if row["id"] != "plain"]
    assert masked[0]["id"].startswith("[email-1]#") and any(row["passed"] for row in masked)


def test_a_loop_resumes_and_selects_by_masked_ids(repo, tmp_path, monkeypatch):
    with evalstore.Recorder(root=repo.root) as recorder:
        recorder.add(ANN, True, input=QUESTION)
    [row] = exported(repo)
    assert ANN not in json.dumps(row)
    with evalstore.Recorder(root=repo.root, resume=True) as recorder:
        assert recorder.select([ANN, BOB]) == [BOB]
    for spelling in (ANN, row["id"]):
        (tmp_path / "cases.json").write_text(json.dumps([spelling]))
        monkeypatch.setenv("EVALSTORE_CASES", str(tmp_path / "cases.json"))
        with evalstore.Recorder(root=repo.root) as recorder:
            assert recorder.select([ANN, BOB]) == [ANN]


def test_a_refusal_does_not_quote_a_secret(repo):
    output = repo.record([{"id": "a", "passed": "password=hunter2"}], code=2)
    assert "password=[masked]" in output and "hunter2" not in output


@pytest.mark.parametrize("field", ["id", "type", "variant"])
def test_names_that_would_be_stored_alike_are_refused(repo, field):
    rows = [{"id": "x", "passed": True, field: "a\0b"}, {"id": "y", "passed": True, field: "a\u2400b"}]
    assert "would both be stored as" in repo.record(rows, code=2)
    assert not repo.stored()


def test_scores_that_few_cases_share_are_kept_as_text(repo):
    rows = [{"id": f"c{n:04}", "passed": True, "scores": {"all": 1, f"own{n}": 0.5}} for n in range(2100)]
    assert "2,100 score names" in repo.record(rows)
    first = exported(repo)[0]
    assert (first["scores"], first["reason"]) == ({"all": 1}, "own0: 0.5")
    repo.write("evalstore.toml", CONFIG + 'text = "none"\n')
    assert 'text = "local"' in repo.record(rows, code=2)


def _two_that_fit():
    """Return two social security numbers that share the 20 bits by which they enter a digest."""
    seen = {}
    for number in range(123_450_001, 124_000_000):
        other = seen.setdefault(sha256(b"%d" % number).hexdigest()[:5], number)
        if other != number:
            break
    return [f"{text[:3]}-{text[3:5]}-{text[5:]}" for text in map(str, (other, number))]


def test_a_masked_id_fits_other_numbers_and_still_keeps_cases_apart():
    one, other = _two_that_fit()
    assert Masker().names([one], set()) == Masker().names([other], set())
    both = Masker().names([one, other, one], set())
    assert both[0] == both[2] != both[1] and Masker().names([other], set(both)) == [both[1]]
    assert len(set(Masker().names(["+1 415 555 0123", "+14155550123"], set()))) == 2


def test_a_masked_id_keeps_the_digest_that_format_2_gave_it():
    stored = "[ssn-1]#" + sha256(b"123-45-6789").hexdigest()[:12]
    assert Masker().names(["123-45-6789"], {stored}) == [stored] != Masker().names(["123-45-6789"], set())


@pytest.mark.parametrize("number", ["+1 415 555 0123", "4242 4242 4242 4242", "PIN: 4821", "password=hunter2"])
def test_an_unnamed_case_is_refused_if_its_id_would_give_away_a_masked_number(repo, number):
    row = {"input": f"Use {number}", "passed": True}
    assert "could be found again" in repo.record([row], code=2) and not repo.stored()
    record(repo, "one", row | {"id": "named"})
    record(repo, f"We use {number}", row)
    repo.commit()
    record(repo, "The id is in the store by now", row)


def test_an_id_is_refused_if_its_digest_would_give_away_a_short_password(repo):
    row = {"id": "login password=hunter2", "passed": True}
    assert "could be found again" in repo.record([row], code=2) and not repo.stored()
    record(repo, "Log in with hunter2", row)
