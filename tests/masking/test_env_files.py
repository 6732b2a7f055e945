"""The secrets in `.env` files are masked like those in the environment."""

import os
import subprocess
import sys

import pytest

import evalstore
from evalstore.errors import EvalstoreError
from evalstore.masking import Masker

KEY = "3f9a1c7e5b2d4f608a1c3e5b7d9f0a2c"
DENIED = f"401: invalid subscription {KEY}"
MASKED = "401: invalid subscription [masked]"


def masked(repo, text=DENIED):
    return Masker(folder=repo.root).text(text)


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        ".env.local",
        ".env.production.local",
        ".envrc",
        "staging.env",
        "evals/deep/.env",
        "ignored/.env",
        "../.env",
    ],
)
def test_a_key_is_not_stored_wherever_its_file_is(repo, path):
    repo.write(".gitignore", ".env*\nignored/\n")
    repo.write(path, f"AZURE_OPENAI_API_KEY={KEY}\n")
    repo.record([{"id": f"a {KEY}", "passed": True}, {"id": "b", "error": DENIED}])
    exported = repo.run("export")
    assert MASKED in exported and KEY not in exported


@pytest.mark.parametrize(
    "content",
    [
        f"export ACME_KEY={KEY}",
        f"ACME_KEY = '{KEY}'  # staging",
        f'\ufeffACME_KEY="{KEY}"\r\nMODEL=small\r\n',
        f"VALUE={KEY}\nACME_KEY=${{VALUE}}",
        f"DATABASE_URL=postgres://app:{KEY}@db/app",
        f"ACME_KEYS=9b8c7d6e5f4a3b2c1d0e9f8a7b6c5d4e,{KEY}",
        f'ACME_KEYS=["{KEY}", "9b8c7d6e5f4a3b2c1d0e9f8a7b6c5d4e"]',
        f"# ACME_KEY={KEY}",
        f"ACME_KEY={KEY}\nACME_KEY=9b8c7d6e5f4a3b2c1d0e9f8a7b6c5d4e",
        f"EMPTY\nsource_up if present\nACME_KEY={KEY}",
        b"NAME=caf\xe9\0\nACME_KEY=" + KEY.encode(),
    ],
)
def test_a_key_is_found_however_it_is_written(repo, caplog, content):
    repo.write(".env", content)
    assert masked(repo) == MASKED
    assert not caplog.records and "ACME_KEY" not in os.environ


def test_a_linked_worktree_masks_the_keys_of_the_main_checkout(repo):
    repo.commit()
    linked = repo.root.parent / "linked"
    repo.git("worktree", "add", "-b", "other", linked)
    repo.write(".env", f"ACME_KEY={KEY}")
    assert Masker(folder=linked).text(DENIED) == MASKED


def test_each_file_and_the_environment_keep_their_own_value_of_a_name(repo, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "tangerine-dream")
    repo.write(".env", "ACME_TOKEN=apricot-morning\nMODEL=small-model")
    repo.write(".env.local", "ACME_TOKEN=damson-evening")
    text = "tangerine-dream apricot-morning damson-evening small-model"
    assert masked(repo, text) == "[masked] [masked] [masked] small-model"


@pytest.mark.parametrize("path", [".env.example", "node_modules/tool/.env", "venv/lib/.env"])
def test_templates_and_dependencies_are_not_read(repo, path):
    repo.write("venv/pyvenv.cfg", "")
    repo.write(path, f"ACME_KEY={KEY}")
    assert masked(repo) == DENIED


@pytest.mark.skipif(os.name == "nt", reason="needs named pipes and links")
def test_a_link_is_followed_and_what_is_no_file_is_passed_over(repo):
    os.mkfifo(repo.root / ".env")
    (repo.root / ".env.gone").symlink_to("nowhere")
    (repo.root / ".env.local").symlink_to(repo.write("../elsewhere/keys", f"ACME_KEY={KEY}"))
    assert masked(repo) == MASKED


def test_messages_are_masked_from_any_folder(repo, monkeypatch):
    repo.write("evals/.env", f"ACME_KEY={KEY}")
    assert MASKED in repo.record([{"id": "a", "passed": DENIED}], code=2)
    monkeypatch.chdir(repo.root / "prompts")
    assert str(EvalstoreError(DENIED)) == MASKED


def test_a_recorder_reads_the_files_of_its_root(repo):
    repo.write("evals/.env", f"ACME_KEY={KEY}")
    with evalstore.Recorder(root=repo.root) as recorder:
        recorder.add("a", error=DENIED)
        [journal] = (repo.root / ".git" / "evalstore").rglob("*.jsonl")
        assert MASKED in journal.read_text()
    assert MASKED in repo.run("export")


def test_the_parser_is_imported_only_for_a_file(repo):
    check = "import sys, evalstore.masking as m; m.Masker(); print('dotenv' in sys.modules)"

    def imports_it():
        return subprocess.check_output([sys.executable, "-c", check], cwd=repo.root, text=True).strip()

    assert imports_it() == "False"
    repo.write(".env", "MODEL=small")
    assert imports_it() == "True"
