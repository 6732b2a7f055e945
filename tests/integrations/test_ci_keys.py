"""Keys that exist only in CI: the recipes against a local remote and a mock forge. The harness counts the calls."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from forge import ACTION, PATH, GitHub, Job, checkout, recipe, serving
from support import CONFIG

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs Bash")
HARNESS = """\
import json, os, pathlib, subprocess
os.environ["MODEL_API_KEY"]
prompt = pathlib.Path("prompts/system.txt").read_text()
cases = ["refund-1", "visa-1", "visa-2"]
if listed := os.environ.get("EVALSTORE_CASES"):
    cases = json.loads(pathlib.Path(listed).read_text())
with open(os.environ["EVALSTORE_OUTPUT"], "w") as results, open(os.environ["CALLS"], "a") as calls:
    for case in cases:
        print(case, file=calls)
        print(json.dumps({"id": case, "type": case[:-2], "passed": f"break {case}" not in prompt}), file=results)
pathlib.Path("harness.log").write_text(prompt)
if meanwhile := os.environ.get("MEANWHILE"):
    subprocess.run(meanwhile, shell=True, check=True)
"""


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    """Main has results, and the developer is on a new branch."""
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    repo.write("evalstore.toml", f"{CONFIG}command = {json.dumps([sys.executable, 'harness.py'])}\n")
    repo.write("harness.py", HARNESS)
    repo.write("harness.log", "a tracked file that the eval writes over")
    repo.record({"refund-1": "11111", "visa-1": "11111", "visa-2": "11111"})
    repo.commit()
    repo.git("push", "origin", "main")
    repo.git("switch", "-c", "topic")
    with serving() as api:
        yield GitHub(repo, api)


def calls(repo):
    """Return the number of calls since the last look."""
    log = repo.root.parent / "calls"
    count = len(log.read_text().splitlines()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


def edit(repo, text, path="prompts/system.txt"):
    repo.write(path, text)
    repo.commit(text)


@pytest.mark.parametrize("drifted", [False, True])
def test_the_nightly_recipe_keeps_a_pass_and_fails_on_drift(github, drifted):
    repo = github.repo
    before = github.tip("main")
    job = Job(
        checkout(repo, before, "main", depth=0), {"github.ref": "refs/heads/main", "secrets.MODEL_API_KEY": "key"}
    )
    if drifted:  # The harness is not watched, so this stands for a change at the provider.
        job.repo.write("harness.py", HARNESS.replace(".read_text()\ncases", '.read_text() + "break refund-1"\ncases'))
    repo.commit("lands during the night")
    before = github.push("main")["github.sha"]
    assert job.workflow("Nightly evals") == drifted, job.log
    assert ("No watched file changed" in job.log, github.tip("main") == before) == (drifted, drifted)


def test_one_edit_is_paid_for_once_from_pull_request_to_main(github):
    repo = github.repo
    edit(repo, "break refund-1")
    event = github.push("topic")
    job = github.run(event)
    assert job.code == 1 and calls(repo) >= 3, job.log
    assert "`refund-1`" in github.api.comments[0]["body"] and "git pull" in github.api.comments[0]["body"]
    results = github.tip("topic")
    assert github.api.statuses == {(results, "gate"): "failure"} and not github.can_merge("topic")

    github.api.posted.clear()
    assert (github.run(event).code, calls(repo), github.tip("topic")) == (1, 0, results)
    assert github.api.statuses == {(results, "gate"): "failure"}

    repo.git("pull", "origin", "topic")
    assert all(path.startswith(".evalstore/") for path in repo.git("diff", "--name-only", "HEAD~").splitlines())
    repo.run("approve", "refund-1", "--reason", "new policy")
    edit(repo, "a typo", "README")
    assert github.run(github.push("topic")).code == 0 and github.can_merge("topic")

    repo.git("switch", "main")
    repo.git("merge", "--squash", "topic")
    repo.commit()
    assert github.run(github.push("main")).code == 0
    assert (calls(repo), github.tip("main")) == (0, repo.git("rev-parse", "HEAD"))


def test_quick_pushes_to_a_pull_request_pay_only_for_the_newest(github):
    events = []
    for text in ("one", "break visa-1", "three"):
        edit(github.repo, text)
        events.append(github.push("topic"))
    first, dropped, last = github.run_burst(events)
    assert "newer commit" in first.summary and dropped is None and last.code == 0, last.log
    assert calls(github.repo) == 3 and github.tip("topic") not in github.checks and github.can_merge("topic")


def test_a_push_during_the_eval_keeps_the_results_and_gets_its_own_verdict(github):
    repo = github.repo
    edit(repo, "harmless")
    event = github.push("topic")
    edit(repo, "break refund-1")
    job = github.job(event)
    job.environment["MEANWHILE"] = f"git -C '{repo.root}' push -q origin topic"
    assert github.run(event, job).code == 0 and calls(repo) == 3, job.log
    assert repo.remote.git("rev-parse", "topic~") == repo.git("rev-parse", "HEAD")
    assert github.api.statuses == {(github.tip("topic"), "gate"): "failure"}

    second = repo.git("rev-parse", "HEAD")
    job = github.run(event | {"github.sha": second, "github.event.pull_request.head.sha": second})
    assert job.code == 1 and "`refund-1`" in job.summary and not github.can_merge("topic"), job.log


def test_each_of_three_pushes_to_main_is_judged_and_a_version_is_paid_for_once(github):
    repo, events = github.repo, []
    for text, path in (("one", "prompts/system.txt"), ("break refund-1", "prompts/system.txt"), ("words", "README")):
        edit(repo, text, path)
        events.append(github.push("main"))
    jobs = github.run_burst(events)
    assert [job.code for job in jobs] == [0, 1, 0], jobs[-1].log
    assert {name for _, name in github.api.statuses} == {"gate (push)"}  # A pull request from main has its own.
    assert (repo.root.parent / "calls").read_text().count("visa-2") == 2
    repo.git("pull", "origin", "main")
    assert repo.json("show")["suites"][0]["failed"] == 1


def test_with_a_job_for_each_suite_the_tip_gets_every_status(github):
    repo, api = github.repo, github.api
    settings = (repo.root / "evalstore.toml").read_text()
    edit(repo, "".join(f"[suites.{name}]\n{settings}" for name in ("default", "new")), "evalstore.toml")
    event = github.push("topic")
    for name, description in (("tests", "Passed"), ("retargeted", "The eval gate passes for a merge into lower.")):
        status = {"sha": event["github.sha"], "context": name, "state": "success", "description": description}
        api.posted.append(status | {"id": len(api.posted), "target_url": ""})

    # This job has nothing to commit. It sets its status once before the other job's push, and once after.
    slow, steps = github.job(event), {step.get("name"): step for step in ACTION["runs"]["steps"]}
    slow.context |= {"steps.install.outputs.python": sys.executable, "inputs.token": "writer", "inputs.run": "true"}
    slow.context |= {"inputs.suite": "default", "inputs.check-name": "slow", "inputs.working-directory": "."}
    slow.environment["MODEL_API_KEY"] = "key"
    assert slow.steps([steps["Evaluate"]]) == 0 and github.tip("topic") == event["github.sha"], slow.log
    slow.context["steps.check.outputs.results-code"] = "1"
    assert slow.steps([steps["Status"]]) == 0, slow.log

    job = github.job(event)
    job.environment["MODEL_API_KEY"] = "key"
    assert job.action(run=True, suite="new") == 0, job.log
    tip = github.tip("topic")

    def on_tip():
        return {name: state for (commit, name), state in api.statuses.items() if commit == tip}

    assert on_tip() == {"gate": "success", "slow": "failure"}
    slow.context["steps.check.outputs.results-code"] = "0"
    assert slow.steps([steps["Status"]]) == 0 and on_tip() == {"gate": "success", "slow": "success"}


def test_a_fork_is_checked_and_its_code_is_not_run(github):
    edit(github.repo, "anything")
    event = github.push("topic", source="someone/app")
    job = github.run(event)
    assert (job.code, calls(github.repo), github.tip("topic")) == (1, 0, event["github.sha"])
    assert "A fork gets no keys" in job.summary


@pytest.mark.parametrize(("obstacle", "code", "spent"), [("no write access", 1, 0), ("protected", 2, 3)])
def test_results_that_cannot_reach_the_branch_do_not_pass(github, obstacle, code, spent):
    edit(github.repo, "harmless")
    event = github.push("topic")
    job = github.job(event)
    if obstacle == "protected":
        github.repo.remote.write("hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)
    else:
        job.repo.git("config", "remote.origin.pushurl", job.temp / "nowhere")
    assert (github.run(event, job).code, calls(github.repo)) == (code, spent), job.log
    assert "could not be pushed" in job.summary and not github.can_merge("topic")


def test_a_missing_key_is_an_error_and_a_merge_queue_is_not_pushed_to(github):
    edit(github.repo, "harmless")
    event = github.push("topic")
    job = github.job(event)
    assert job.action(run=True) == 2 and "did not finish" in job.summary

    queued = {"github.event_name": "merge_group", "github.ref": "refs/heads/topic", "github.token": "writer"}
    queued |= {"github.sha": event["github.sha"], "github.event.merge_group.base_ref": "refs/heads/main"}
    job = github.run(queued)
    assert (job.code, calls(github.repo), github.tip("topic")) == (0, 3, event["github.sha"]), job.log


def test_gitlab(github):
    repo = github.repo

    def pipeline(commit, source="1", kind="detached"):
        lines = [*recipe("resource_group:")["before_script"][1:], *recipe("evalstore:")["evalstore"]["script"]]
        request = {"DIFF_BASE_SHA": github.tip("main"), "SOURCE_BRANCH_NAME": "topic", "SOURCE_PROJECT_ID": source}
        request |= {"EVENT_TYPE": kind, "TARGET_BRANCH_SHA": github.tip("main")}
        variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}
        variables |= {"CI_PROJECT_ID": "1", "CI_COMMIT_SHA": commit, "CI_SERVER_HOST": "example.com", "PATH": PATH}
        variables |= {"RESULTS_URL": str(repo.remote.root), "MODEL_API_KEY": "key"}
        folder = checkout(repo, commit, depth=0).root
        done = subprocess.run(["sh", "-ec", "\n".join(lines)], cwd=folder, env=os.environ | variables)
        return done.returncode, calls(repo)

    edit(repo, "harmless")
    commit = github.push("topic")["github.sha"]
    assert pipeline(commit, source="2") == (1, 0)
    assert pipeline(commit, kind="merge_train") == (0, 3) and github.tip("topic") == commit
    assert pipeline(commit) == (0, 3)
    results = github.tip("topic")
    assert results != commit and pipeline(results) == (0, 0) and github.tip("topic") == results
