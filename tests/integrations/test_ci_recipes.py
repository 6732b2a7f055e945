import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from forge import ACTION, PATH, RECIPES, ROOT, Job, checkout, recipe, serving
from support import CASES, rows

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs Bash")


@pytest.fixture(autouse=True)
def local_remotes_only(own_git_settings, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


@pytest.fixture
def api():
    with serving() as server:
        yield server


@pytest.fixture
def forked(repo):
    """A branch that breaks refund-1, and a main that has since fixed visa-3: only the merge base pairs rightly."""
    repo.version("first")
    repo.git("switch", "-c", "feature")
    repo.version("second", {"refund-1": "0"})
    repo.commit("one more")
    repo.git("switch", "main")
    repo.version("other", {"visa-3": "1"}, file="other.txt")
    repo.git("push", "origin", "main")
    repo.git("switch", "feature")
    return repo


def pull_request(repo, api=None, token="writer", base="main"):
    head = repo.git("rev-parse", "HEAD")
    repo.git("switch", "--detach", base)
    repo.git("merge", "--no-ff", "--no-edit", head)
    repo.git("push", "--force", "origin", "HEAD:refs/pull/7/merge", f"{head}:refs/pull/7/head")
    job = checkout(repo, repo.git("rev-parse", "HEAD"))
    repo.git("switch", "-")
    event = {"pull_request.number": 7, "pull_request.head.sha": head, "repository.default_branch": "main"}
    context = {"github.event_name": "pull_request", "github.base_ref": base, "github.token": token}
    return Job(job, context | {f"github.event.{name}": value for name, value in event.items()}, api.url if api else "")


def push(repo, ref="refs/heads/main", depth=1):
    before = repo.git("ls-remote", "origin", ref).partition("\t")[0] or "0" * 40
    repo.git("push", "--force", "origin", f"HEAD:{ref}")
    name = ref.split("/", 2)[2]
    context = {"event_name": "push", "ref": ref, "ref_name": name, "event.before": before}
    context["event.repository.default_branch"] = "main"
    job = checkout(repo, repo.git("rev-parse", "HEAD"), name * ("heads" in ref), depth)
    return Job(job, {f"github.{key}": value for key, value in context.items()})


def test_a_pull_request_is_judged_from_a_shallow_checkout_and_keeps_one_comment(forked, api):
    planted = "<!-- evalstore report: -->\nsomeone else's"
    api.comments += [
        {"id": n, "body": "" if n else planted, "user": {"login": "x", "type": "User"}} for n in range(120)
    ]
    job = pull_request(forked, api)
    assert job.workflow("Evals") == 1, job.log
    assert "BLOCKED" in job.summary and "`refund-1`" in job.summary and "visa-3" not in job.summary
    assert "::error file=prompts/system.txt" in job.log and job.context["steps.check.outputs.verdict"] == "block"
    assert "<failure" in (Path(job.context["steps.check.outputs.reports"]) / "junit.xml").read_text()
    assert api.comments[120]["body"].endswith(job.summary)

    forked.run("approve", "refund-1", "--reason", "new policy")
    forked.commit()
    assert pull_request(forked, api).workflow("Evals") == 0
    assert "`new policy`" in api.comments[120]["body"]

    forked.write("evalstore.toml", "[")
    forked.commit()
    assert pull_request(forked, api).workflow("Evals") == 2
    assert "could not run" in api.comments[120]["body"] and "evalstore.toml" in api.comments[120]["body"]
    assert len(api.comments) == 121 and api.comments[0]["body"] == planted


def test_a_fork_keeps_its_verdict_without_a_comment(forked, api):
    forked.version("third")
    forked.write("evalstore/__init__.py", "raise SystemExit('the checkout was imported')")
    forked.commit()
    job = pull_request(forked, api, token="reader")
    assert job.workflow("Evals") == 0, job.log
    assert "No comment was written" in job.log and "PASS" in job.summary and not api.comments


def test_an_unrelated_pull_request_gets_no_comment_and_a_branch_name_is_not_code(forked, api):
    base = "x$(touch${IFS}ran)'\""
    forked.git("branch", base)
    forked.git("push", "origin", base)
    forked.write("README", "words")
    forked.commit()
    job = pull_request(forked, api, base=base)
    assert job.workflow("Evals") == 0, job.log
    assert not api.comments and "No comment" not in job.log and not (job.repo.root / "ran").exists()


def test_a_check_that_cannot_run_gets_a_comment(forked, api):
    forked.write("evalstore.toml", "watch = [")
    forked.commit()
    assert pull_request(forked, api).action(comment=True) == 2
    assert "evalstore.toml" in api.comments[0]["body"]


def test_a_tag_as_the_base_of_a_shallow_checkout(repo):
    repo.version("first")
    repo.git("push", "origin", "HEAD:refs/tags/v1.0")
    repo.version("second", {"refund-1": "0"})
    assert push(repo).action(base="v1.0") == 1


def test_a_base_branch_is_not_taken_for_a_tag(forked):
    job = pull_request(forked)
    job.repo.git("tag", "main")
    assert job.action(full=True) == 1 and "`refund-1`" in job.summary, job.log


@pytest.mark.parametrize("name", ["Evals", "Evals with keys"])
def test_a_required_check_runs_for_a_new_base_and_in_a_merge_queue(name):
    events = recipe(f"name: {name}\n")[True]  # YAML reads `on` as true.
    assert "merge_group" in events
    assert set(events["pull_request"]["types"]) == {"opened", "synchronize", "reopened", "edited"}


def test_a_first_push_is_judged_against_its_oldest_version(repo):
    repo.version("first")
    repo.version("second", {"refund-1": "0"})
    assert push(repo).workflow("Evals") == 1


def test_pushes(repo):
    repo.version("first")
    assert push(repo).workflow("Evals") == 0
    repo.version("second", {"refund-1": "0"})
    repo.commit("hides it")
    assert push(repo, "refs/heads/topic").workflow("Evals") == 1
    assert push(repo).workflow("Evals") == 1
    repo.version("third", {"refund-3": "1"})
    assert push(repo).action(full="yes") == 2
    repo.git("reset", "--hard", "HEAD~3")
    job = push(repo)
    assert job.workflow("Evals") == 1 and "`refund-3`" in job.summary


def test_a_push_to_the_branch_that_is_named_as_the_base_is_not_compared_with_itself(repo):
    repo.version("first")
    before = repo.git("rev-parse", "HEAD")
    repo.version("second", {"refund-1": "0"})
    repo.git("push", "origin", "main")
    job = push(repo)
    job.context["github.event.before"] = before
    assert job.action(base="main") == 1 and "`refund-1`" in job.summary


def test_a_release_with_commits_of_its_own_is_also_compared_with_the_default_branch(repo):
    repo.version("first")
    repo.git("push", "origin", "main")
    repo.git("switch", "-c", "hotfix")
    repo.version("second", {"refund-1": "0"})
    repo.git("tag", "v1")
    repo.commit("words")
    repo.git("push", "--tags", "origin", "hotfix")
    assert push(repo, "refs/tags/v2", depth=0).workflow("Release evals") == 1


def test_releases(repo):
    repo.version("first")
    repo.git("push", "origin", "main")
    assert push(repo, "refs/tags/v1", depth=0).workflow("Release evals") == 0
    repo.version("second", {"refund-1": "0"}, "--subset", "smoke")
    repo.git("push", "origin", "main")
    job = push(repo, "refs/tags/v2", depth=0)
    assert job.workflow("Release evals") == 1 and "full results are needed" in job.summary
    assert "From `v1`" in job.summary and "`refund-1`" in job.summary


def test_a_blocked_tag_does_not_excuse_the_next_release(repo):
    def release(tag):
        repo.commit(tag)
        repo.git("push", "origin", "main")
        return push(repo, f"refs/tags/{tag}", depth=0).workflow("Release evals")

    repo.git("rm", "--cached", "--ignore-unmatch", "evalstore.toml")
    repo.git("commit", "--allow-empty", "-m", "Before evalstore")
    repo.git("push", "origin", "main", "HEAD:refs/tags/v0")
    repo.version("first")
    assert release("v1") == 0
    repo.version("second", {"refund-1": "0"})
    assert [release("v2"), release("v3")] == [1, 1]
    repo.run("approve", "refund-1", "--against", "HEAD~3", "--reason", "new policy")
    assert [release("v4"), release("v5")] == [0, 0]


def test_a_release_cannot_lose_a_hotfix_that_was_never_merged(repo):
    repo.version("first", {"refund-1": "0"})
    repo.git("push", "origin", "main", "HEAD:refs/tags/v1.0")
    repo.git("switch", "-c", "hotfix")
    repo.version("mended")
    repo.git("push", "origin", "HEAD:refs/tags/v1.0.1")
    repo.git("switch", "main")
    repo.version("second", {"refund-1": "0"})
    repo.git("push", "origin", "main")
    job = push(repo, "refs/tags/v1.1", depth=0)
    assert job.workflow("Release evals") == 1 and "refund-1" in job.log
    repo.git("switch", "hotfix")
    repo.commit("words")
    assert push(repo, "refs/tags/v1.0.2", depth=0).workflow("Release evals") == 0


def test_gitlab(forked):
    def run(commit, **variables):
        job, script = checkout(forked, commit), "\n".join(recipe("evalstore:")["evalstore"]["script"])
        environment = os.environ | {"PATH": PATH, "CI_COMMIT_SHA": commit, "CI_COMMIT_BEFORE_SHA": "0" * 40} | variables
        code = subprocess.run(["sh", "-ec", script], cwd=job.root, env=environment, capture_output=True).returncode
        return code, (job.root / "evalstore.xml").read_text().count("<failure"), (job.root / "evalstore.md").read_text()

    forked.git("push", "origin", "feature")
    head, main, base = forked.git("rev-parse", "HEAD", "main", "main~").split()
    code, failures, report = run(head, CI_MERGE_REQUEST_DIFF_BASE_SHA=base)
    assert (code, failures) == (1, 2) and "`refund-1`" in report
    code, failures, report = run(main, CI_COMMIT_BEFORE_SHA=base)
    assert (code, failures) == (0, 0) and "`visa-3`" in report
    assert run(base)[:2] == (0, 0)
    # A train checks its own commit, which here loses main's fix, and not the harmless source branch.
    train = {"EVENT_TYPE": "merge_train", "TARGET_BRANCH_SHA": main, "SOURCE_BRANCH_SHA": main, "DIFF_BASE_SHA": base}
    code, _, report = run(base, **{f"CI_MERGE_REQUEST_{name}": value for name, value in train.items()})
    assert code == 1 and "`visa-3`" in report


def test_shards(repo):
    repo.version("first")
    repo.git("push", "origin", "main")
    repo.write("prompts/system.txt", "second")
    for number in range(3):
        repo.write(f"shards/{number + 1}.jsonl", "\n".join(map(json.dumps, rows(CASES)[number::3])))
    (script,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
    done = subprocess.run(["sh", "-ec", script], cwd=repo.root, env=os.environ | {"PATH": PATH}, capture_output=True)
    assert done.returncode == 0 and b"6 cases compared" in done.stdout


def test_no_action_runs_on_node_20():
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", (ROOT / "action.yml").read_text() + "".join(RECIPES))
    first_on_node_24 = {"checkout": 5, "setup-python": 6}
    assert used and all(int(version) >= first_on_node_24[name] for name, version in used)


def test_installing_with_a_python_that_cannot_find_its_library_by_itself(repo):
    """As setup-python's is on a self-hosted runner. The stand-in needs the path, and copies itself as the venv."""
    libraries = repo.write("tool cache/lib/libpython3.12.so.1.0", "").parent
    python = repo.write(
        "tool cache/bin/python",
        f"""#!/bin/sh
case :$LD_LIBRARY_PATH: in *":{libraries}:"*) ;; *) exit 127 ;; esac
if [ "$3" = venv ]; then mkdir "$4/bin" && cp "$0" "$4/bin/python"; else echo "$LD_LIBRARY_PATH"; fi
""",
    )
    python.chmod(0o755)
    job = Job(repo, {"steps.python.outputs.python-path": python})
    assert job.steps(step for step in ACTION["runs"]["steps"] if step.get("id") == "install") == 0, job.log
    own = job.context["steps.install.outputs.python"]
    done = subprocess.run([own], env=os.environ | {"LD_LIBRARY_PATH": "/job"}, capture_output=True, text=True)
    assert done.stdout == f"/job:{libraries}\n"


def test_no_script_of_the_action_holds_an_expression():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_recipes_and_their_use_of_the_action(repo):
    shutil.copy(ROOT / "action.yml", repo.root)
    workflows = [each for each in RECIPES if each.startswith("name:")]
    for number, text in enumerate(workflows):
        repo.write(f".github/workflows/{number}.yml", text.replace("OWNER/evalstore@REF", "./"))
    done = subprocess.run(["actionlint"], cwd=repo.root, capture_output=True, text=True)
    assert len(workflows) == 4 and done.returncode == 0, done.stdout + done.stderr
