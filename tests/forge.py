"""Enough of GitHub to run the action's and the recipes' own steps: runners, events, queues and a local API."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import mkdtemp
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import yaml
from support import Repo

ROOT = Path(__file__).parent.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RECIPES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


def recipe(start):
    return yaml.safe_load(next(each for each in RECIPES if each.startswith(start)))


def checkout(repo, commit, branch="", depth=1):
    """As a runner does it: one commit, no other branch, and no `origin/HEAD`."""
    job = Repo(mkdtemp(dir=repo.root.parent))
    job.git("init")
    job.git("remote", "add", "origin", repo.remote.root.as_uri())
    if depth:
        job.git("fetch", f"--depth={depth}", "--no-tags", "origin", f"+{commit}:refs/remotes/origin/{branch or 'pull'}")
    else:
        job.git("fetch", "--tags", "origin", "+refs/heads/*:refs/remotes/origin/*", commit)
    job.git("checkout", *(["-B", branch] if branch else ["--detach"]), commit)
    return job


class Job:
    """`context` has the values of expressions by their dotted names."""

    def __init__(self, repo, context, api=""):
        self.repo, self.context, self.log = repo, dict(context), ""
        self.temp = Path(mkdtemp(dir=repo.root.parent))
        self.environment = os.environ | {
            **{
                f"GITHUB_{name.upper()}": context.get(f"github.{name}", "")
                for name in ("event_name", "ref", "ref_name", "base_ref")
            },
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": api,
            "GITHUB_REPOSITORY": "org/app",
            "GITHUB_JOB": "gate",
            "GITHUB_RUN_ID": "1",
            "GITHUB_SERVER_URL": api,
            "no_proxy": "*",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "RUNNER_TEMP": str(self.temp),
            "PATH": PATH,
        }

    @property
    def summary(self):
        return (self.temp / "summary").read_text()

    def value(self, text):
        def first(match):
            return next((str(self.context[name]) for name in match[1].split(" || ") if self.context.get(name)), "")

        return re.sub(r"\$\{\{ (.*?) }}", first, json.dumps(text) if isinstance(text, bool) else text)

    def _holds(self, condition):
        tests = (term.partition(" == ") for term in condition.split(" && "))
        return all(self.context.get(name) == to.strip("'") if to else self.context.get(name) for name, _, to in tests)

    def _shell(self, step):
        assert "${{" not in step["run"]
        (self.temp / "output").write_text("")
        variables = {name: self.value(value) for name, value in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.repo.root / self.value(step.get("working-directory", ".")),
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        for name, value in re.findall("(.*?)=(.*)", (self.temp / "output").read_text()):
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode

    def action(self, **inputs):
        """The tests have no network, so the evalstore that runs them stands in for the one that would be installed."""
        given = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
        assert given.keys() == ACTION["inputs"].keys()
        self.context |= {f"inputs.{name}": self.value(value) for name, value in given.items()}
        self.context["steps.install.outputs.python"] = sys.executable
        return self.steps(step for step in ACTION["runs"]["steps"] if step.get("id") != "install")

    def steps(self, steps):
        for step in steps:
            code = 0
            if "/evalstore@" in step.get("uses", ""):
                self.environment |= {name: self.value(value) for name, value in step.get("env", {}).items()}
                code = self.action(**step.get("with", {}))
            elif not step.get("run", "pip").startswith("pip") and ("if" not in step or self._holds(step["if"])):
                code = self._shell(step)
            if code:
                return code
        return 0

    def workflow(self, name):
        (job,) = recipe(f"name: {name}\n")["jobs"].values()
        return self.steps(job["steps"])


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        url, comments = urlsplit(self.path), self.server.comments
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if url.path == "/user" or (sent and self.headers["Authorization"] != "Bearer writer"):
            return 403, {"message": "Resource not accessible by integration"}
        if url.path.startswith("/repos/org/app/statuses/") and self.command == "POST":
            self.server.posted.append(sent | {"id": len(self.server.posted), "sha": url.path.rpartition("/")[2]})
        elif commit := re.fullmatch(r"/repos/org/app/commits/(\w+)/status", url.path):
            newest = {each["context"]: each for each in self.server.posted if each["sha"] == commit[1]}
            return 200, {"statuses": list(newest.values())}
        elif self.command == "PATCH":
            comments[int(url.path.removeprefix("/repos/org/app/issues/comments/"))].update(sent)
        elif url.path != "/repos/org/app/issues/7/comments":
            return 404, {}
        elif self.command == "POST":
            comments.append(sent | {"id": len(comments), "user": BOT})
        else:
            page, size = (int(parse_qs(url.query)[name][0]) for name in ("page", "per_page"))
            return 200, comments[(page - 1) * size : page * size]
        return 200, {}

    def do_GET(self):
        status, data = self._answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass


class Api(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.comments, self.posted, self.url = [], [], f"http://127.0.0.1:{self.server_port}"

    @property
    def statuses(self):
        return {(each["sha"], each["context"]): each["state"] for each in self.posted}


@contextmanager
def serving():
    with Api() as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class GitHub:
    """Starts one workflow for a person's pushes. As on GitHub, a job's own push starts nothing."""

    def __init__(self, repo, api, workflow="Evals with keys"):
        self.repo, self.api, self.workflow = repo, api, workflow
        self.checks = {}

    def tip(self, branch):
        return self.repo.git("ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]

    def push(self, branch, *options, source="org/app"):
        """Push HEAD, and return the event. Any branch but main has the open pull request 7."""
        before, commit = self.tip(branch) or "0" * 40, self.repo.git("rev-parse", "HEAD")
        self.repo.git("push", *options, "origin", f"HEAD:refs/heads/{branch}")
        event = {"event_name": "push", "ref": "refs/heads/main", "event.before": before}
        if branch != "main":
            event = {"event_name": "pull_request", "ref": "refs/pull/7/merge", "base_ref": "main"}
            request = {"number": 7, "head.sha": commit, "head.ref": branch, "head.repo.full_name": source}
            event |= {f"event.pull_request.{name}": value for name, value in request.items()}
        event |= {"sha": commit, "event.repository.default_branch": "main"}
        event["token"] = "writer" if source == "org/app" else "reader"
        return {f"github.{name}": value for name, value in event.items()} | {"secrets.MODEL_API_KEY": "key"}

    def job(self, event):
        return Job(checkout(self.repo, event["github.sha"]), event, self.api.url)

    def run(self, event, job=None):
        job = job or self.job(event)
        job.code = job.workflow(self.workflow)
        self.checks[event["github.sha"]] = job.code
        return job

    def run_burst(self, events):
        """Run events that came while the first was still running. A concurrency group keeps only its last waiting."""
        jobs = [self.job(event) for event in events]
        groups = [job.value(recipe(f"name: {self.workflow}\n")["concurrency"]) for job in jobs]
        dropped = {n for n, group in enumerate(groups) if group in groups[:n] and group in groups[n + 1 :]}
        return [None if n in dropped else self.run(events[n], job) for n, job in enumerate(jobs)]

    def can_merge(self, branch):
        """`gate` is required on the newest commit. Where a check and a status have that name, both are."""
        tip = self.tip(branch)
        found = [self.checks[tip] == 0] if tip in self.checks else []
        if (tip, "gate") in self.api.statuses:
            found.append(self.api.statuses[tip, "gate"] == "success")
        return bool(found) and all(found)
