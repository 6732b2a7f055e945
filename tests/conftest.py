import gc
import os
import signal
import sys

import pytest
from support import Repo


def pytest_collection_finish():
    # A background job ignores Ctrl-C, and so would every process that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.freeze()  # Each test ends with a collection, which need not look at the imported modules.


@pytest.fixture(autouse=True)
def own_git_settings(monkeypatch, tmp_path_factory):
    """Keep the developer's Git settings, and any hook that runs these tests, away from the test repositories."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "PRE_COMMIT", "EVALSTORE_", "GITHUB_")) and name != "GIT_EXEC_PATH":
            monkeypatch.delenv(name)
    settings = tmp_path_factory.getbasetemp() / "gitconfig"
    settings.write_text(
        "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[advice]\ndetachedHead = false\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
    yield
    gc.collect(1)  # Ends the Git processes of commands that ran in this process. They are among the young objects.


@pytest.fixture
def quiet_harnesses(monkeypatch, tmp_path):
    """Switch off their telemetry and update checks, and keep their files in the test's folder."""
    for name in ("DO_NOT_TRACK", "PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("PROMPTFOO_CONFIG_DIR", str(tmp_path / "promptfoo"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def repo(tmp_path):
    """A repository with a config, a prompt and an empty bare remote. No commit, no results, no hooks."""
    return Repo.create(tmp_path)


@pytest.fixture
def pushed(repo):
    """The same, with a first version (`support.CASES`) on the remote's main, and the hooks installed."""
    repo.version("first")
    repo.git("push", "-u", "origin", "main")
    repo.run("install")
    return repo
