"""The search for unusual losses, on stored results and on result files."""

import json

import pytest
from edited import Edited, sentence
from support import evalstore, rules


def refunds_break():
    suite = Edited(1, versions=2)
    return suite, suite.ids(suite.plant(5, input=[f"{sentence(suite.random)} Reembolso." for _ in range(5)]))


def results(suite, version, trials=1):
    marks = suite.versions[version]
    return [case | {"passed": mark == "1"} for case, mark in zip(suite.cases, marks, strict=True)] * trials


def push_both(repo, suite, *, trials=1, settings=""):
    repo.write("evalstore.toml", f'watch = ["prompts/**"]\nunreviewed = "unusual"\n{settings}')
    for version in range(2):
        repo.write("prompts/system.txt", f"version {version}")
        repo.record(results(suite, version, trials))
        repo.commit()
        if version == 0:
            repo.git("push", "-u", "origin", "main")


@pytest.mark.parametrize("trials", [1, 3])
def test_a_shared_word_is_read_from_the_store(repo, trials):
    suite, planted = refunds_break()
    push_both(repo, suite, trials=trials)
    assert rules(repo.json("check"), "block") == {"unusual": sorted(planted)}
    assert "all 5 cases whose input has 'reembolso' broke" in repo.run("check", code=1)


def test_inputs_are_found_in_every_recording_of_a_version(repo):
    suite, planted = refunds_break()
    push_both(repo, suite)
    everything = results(suite, 1)
    repo.write("prompts/system.txt", "in two parts")
    repo.record(everything[:100])
    repo.record(everything[100:], "--add")
    repo.commit()
    assert rules(repo.json("check"), "block") == {"unusual": sorted(planted)}


@pytest.mark.parametrize("later", ['text = "local"\n', ""])
def test_text_that_is_not_committed_decides_nothing(repo, later):
    suite, _ = refunds_break()
    push_both(repo, suite, settings='text = "local"\n')
    repo.write("evalstore.toml", f'watch = ["prompts/**"]\nunreviewed = "unusual"\n{later}')
    repo.commit()
    assert "Reembolso" in repo.run("diff", "origin/main", "HEAD", "--all", code=None)
    report = repo.json("check")
    assert "regression" in rules(report) and "unusual" not in rules(report)


def test_two_result_files_need_no_history(tmp_path):
    suite, planted = refunds_break()
    for name, version in (("old.json", 0), ("new.json", 1)):
        (tmp_path / name).write_text(json.dumps(results(suite, version)))
    report = json.loads(evalstore(tmp_path, "diff", "old.json", "new.json", "--format", "json", code=None).stdout)
    assert rules(report)["unusual"] == sorted(planted)
