"""Format 1 named a version after its watched files alone, and so did its approvals of unevaluated versions."""

from pathlib import Path

from support import Repo, rules

BUNDLE = Path(__file__).parents[1] / "data" / "format-1-command.bundle"
PROMPT = "a typo mended\n"
APPROVAL = """\
reason = "Only a typo"
who = "test <test@example.com>"
when = "2027-01-02T15:57:47+00:00"
unevaluated = "37d40957fc3b610c"
"""
"""What `approve --unevaluated` wrote in format 1, for the bundle's last commit with that prompt."""


def test_an_unevaluated_approval_counts_until_the_command_changes(tmp_path):
    Repo(tmp_path).git("clone", "--branch=main", BUNDLE, "clone")
    repo = Repo(tmp_path / "clone")
    repo.write("prompts/system.txt", PROMPT)
    repo.commit("mend a typo")
    assert list(rules(repo.json("check"), "block")) == ["unevaluated"]

    repo.write(".evalstore/default/approvals/2027-01-02-only-a-typo-fef9e1.toml", APPROVAL)
    repo.commit("approve")
    assert repo.json("check")["verdict"] == "pass"
    assert repo.json("run")["calls"] == 0

    config = (repo.root / "evalstore.toml").read_text()
    repo.write("evalstore.toml", config.replace("eval.sh big", "eval.sh mini"))
    repo.commit("another model")
    assert list(rules(repo.json("check"), "block")) == ["unevaluated"]
