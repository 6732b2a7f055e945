import pickle
import random

import pytest
from mask_corpus import AROUND_CHOSEN, AROUND_GENERATED, CHOSEN, EXACTLY, GENERATED, ORDINARY
from support import CONFIG

from evalstore.errors import EvalstoreError
from evalstore.masking import Masker, environment

BODY = GENERATED[0]


@pytest.mark.parametrize(("secrets", "forms"), [(GENERATED, AROUND_GENERATED), (CHOSEN, AROUND_CHOSEN)])
def test_secrets_are_masked_once_and_their_neighbours_are_not(secrets, forms):
    masker = Masker()
    for text in ("see " + form.replace("§", secret) for form in forms for secret in secrets):
        before, masked, after = masker.secrets(["before", text, "after"])
        assert not any(secret[:4] in masked or secret[-4:] in masked for secret in secrets), masked
        assert (before, masked[:4], after) == ("before", "see ", "after")
        assert masker.text(masked) == masked
        once = masker.names([text])
        assert masker.names(once) == once


def test_just_the_value_is_masked():
    assert [Masker().text(text) for text, _ in EXACTLY] == [expected for _, expected in EXACTLY]


def test_ordinary_ids_and_text_are_left_alone():
    assert [Masker().text(text) for text in ORDINARY] == ORDINARY
    assert Masker().names(ORDINARY, set()) == ORDINARY


def test_a_cell_is_masked_alike_whatever_stands_beside_it():
    chance, masker = random.Random(1), Masker()
    whole = [*ORDINARY, *(text for text, _ in EXACTLY), *(form.replace("§", BODY) for form in AROUND_GENERATED)]
    cells = []
    for text in chance.choices(whole, k=600):
        cut = chance.randrange(len(text))
        cells += [text[:cut], text[cut:]]
    _, together = masker.search(cells)
    assert [together.get(row) for row in range(len(cells))] == [masker.search([cell])[1].get(0) for cell in cells]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "sunshine"),
        ("PGPASSWORD", 'correct "horse" é/battery'),
        ("ACME_TOKEN", "plainlowercaseword"),
        ("acme_api_key_2", "/x9Kd3Lm7Qp2Zt5Vb8Nc1"),
        ("MINIMAX_KEY", "plainlowercaseword"),
        ("APIM_PRIMARY_KEY", "3f9a1c7e5b2d4f608a1c3e5b7d9f0a21"),
        ("AUTOMATION_BYPASS_SECRET", "3f9a1c7e5b2d4f608a1c3e5b7d9f0a22"),
        ("SIGNING_SECRET", "line one\nline two"),
        ("SLACK_WEBHOOK_URL", "https://example.invalid/in/abc"),
    ],
)
def test_the_environments_secrets_are_masked_in_any_shape(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    for spelling in environment.secrets({name: value}) | {value.encode()}:
        assert Masker().text(f"got <{spelling.decode()}> back") == "got <[masked]> back"


def test_settings_in_the_environment_are_no_secrets():
    settings = {
        "USE_TOKEN": "1",
        "HAS_SECRET": "true",
        "AUTH": "disabled",
        "MAX_TOKENS": "1000000",
        "TOKENIZERS_PARALLELISM": "whatever",
        "GOOGLE_APPLICATION_CREDENTIALS": "/home/ann/keys/service.json",
        "SSH_KEY": "~/.ssh/id_ed25519",
        "PWD": "anywhere",
        "GIT_AUTHOR_NAME": "Somebody",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "SECRET_NAME": "billing-production",
        "POSTGRES_PASSWORD": "postgres",
        "OPENAI_API_KEY": "",
        "SORT_KEY": "created_at",
    }
    assert environment.secrets(settings) == set()
    assert environment.secrets({"DATABASE_URL": "postgres://app:open%20sesame@db/app"}) >= {b"open sesame"}


def test_personal_details_stay_if_they_are_watched_or_wanted():
    text = "help@example.com +44 20 7946 0958 ann@example.com"
    watched = [b"Write to Help@example.com or call +442079460958. Not to joann@example.com."]
    assert Masker(watched=lambda: watched).text(text) == "help@example.com +44 20 7946 0958 [email-1]"
    assert Masker(personal=False).text(text) == text


def test_a_suites_pattern_counts_characters_and_leaves_masks_alone():
    masker = Masker([r"\d+"])
    assert masker.text("für 42 € an ann@example.com") == "für [masked] € an [email-1]"
    assert masker.text("für [masked] € an [email-1]") == "für [masked] € an [email-1]"


def test_an_error_is_masked_however_it_is_read(tmp_path, monkeypatch):
    (tmp_path / "evalstore.toml").write_text("mask = ['CUST-\\d+']")
    monkeypatch.chdir(tmp_path)
    error = EvalstoreError(f"It holds 'sk-{BODY}' and ann@example.com.", "Ask CUST-4242.")
    assert (error.cause, error.remedy) == ("It holds 'sk-[masked]' and [email-1].", "Ask [masked].")
    assert str(pickle.loads(pickle.dumps(error))) == str(error) == f"{error.cause}\n{error.remedy}"
    assert BODY not in repr([error, error.args])


def test_no_field_of_the_store_keeps_a_secret(repo):
    repo.write("evalstore.toml", CONFIG + "mask = ['CUST-\\d+']\n")
    secret = f"sk-{BODY} CUST-4242"
    fields = dict.fromkeys(("type", "variant", "input", "expected", "output", "reason"), secret)
    lines = [fields | {"id": f"{secret}{n}", "passed": True, "tags": {"api_key": BODY}} for n in range(2)]
    assert "Masked" in repo.record([line | {"scores": {secret: 1}} for line in lines], "--label", "x")
    (case, _) = repo.json("show", "--all")["suites"][0]["results"]
    repo.run("approve", case["id"], "--reason", secret)

    everything = repo.stored_bytes()
    assert b"sk-[masked] [masked]" in everything
    assert BODY.encode() not in everything and b"CUST-4242" not in everything
