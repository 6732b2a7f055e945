"""Grading code gets stored outputs only if it cannot read what an agent left behind."""

from contextlib import closing

import pytest

from evalstore.git.client import Git
from evalstore.integrations.harnesses.leftovers import Leftovers
from evalstore.integrations.harnesses.setups import WorkingFiles

FILES = {
    "rubric.md": "import this",
    "rubrics/refund.txt": "",
    "agent.js": 'const orders = require("./orders.js"); exports.callApi = () => orders.push(1);',
    "orders.js": "module.exports = [];",
    "words.py": "import re",
    "bank.py": "import psycopg",
    "shop.py": "ORDERS = {}",
}


def leftovers(repo, files):
    for path, text in (FILES | files).items():
        repo.write(path, text)
    with closing(Git(repo.root)) as git:
        return Leftovers(WorkingFiles(git), [*FILES, *files])


def test_an_assertion_may_only_compute_and_read_watched_files(repo):
    scripts = [
        ("py", "import json, os\nfrom openai import OpenAI\nfrom words import *\n# import redis", ""),
        ("py", 'RUBRIC = Path(__file__).with_name("rubric.md")\ntext = RUBRIC.read_text()', ""),
        ("py", 'open(HERE / "rubrics" / name)\nopen(os.environ["LOG"], "a").write("asked")', ""),
        ("js", 'const fs = require("node:fs");\nfs.readFileSync(__dirname + "/rubric.md");', ""),
        ("py", "import json, sqlite3 as db", "imports sqlite3"),
        ("py", "def check():\n    from urllib.request import (\n        urlopen)", "imports urllib.request"),
        ("py", "import bank", "imports psycopg"),
        ("py", 'json.load(open(os.environ["LEDGER"]))', "reads a file"),
        ("py", 'RULES = "rubric.md"\nask(open(RULES).read() + open("ledger.json").read())', "reads a file"),
        ("py", "not os.path.exists(f'outbox/{order}')", "reads a file"),
        ("js", 'import pg from "pg";', "imports pg"),
        ("js", "await fetch(shop);", "uses fetch"),
        ("js", 'require("./orders").length < 2;', "shares orders.js"),
    ]
    found = leftovers(repo, {f"check{at}.{kind}": code for at, (kind, code, _) in enumerate(scripts)})
    for at, (kind, code, reason) in enumerate(scripts):
        said = found.in_script(f"check{at}.{kind}")
        assert said.startswith(reason) and bool(said) == bool(reason), (code, said)


TASK = """\
import json, os
import sqlite3
import shop, words
from inspect_ai import Task, task
LIMIT = 5
RUBRIC = open("rubric.md").read()
refunds = []
made = 0

@tool
def refund():
    global made
    made += 1
    sqlite3.connect("bank.db"), refunds.append(LIMIT), shop.ORDERS.clear()

def helper():
    return CHECK

@scorer(metrics=[])
def fair(book=None):
    for row in []:
        return helper() and row

@task
def support():
    rows = [json.loads(row) for row in open(os.environ["CASES"])]
    ledger = {}
    return Task(rows, solver=use_tools(refund(ledger)), scorer=fair(ARGUMENT))
"""


@pytest.mark.parametrize(
    ("check", "argument", "reason"),
    [
        ("words.count(RUBRIC) < LIMIT", "", ""),
        ("sqlite3.connect('bank.db')", "", "imports sqlite3"),
        ("len(refunds) < 2", "", "shares `refunds = []`"),
        ("made < 2", "", "shares `made = 0`"),
        ("shop.ORDERS", "", "shares shop.py"),
        ("True", "ledger", "shares `ledger = {}`"),
    ],
)
def test_a_scorer_is_told_from_the_tools_in_its_file(repo, check, argument, reason):
    task = TASK.replace("CHECK", check).replace("ARGUMENT", argument)
    found = leftovers(repo, {"support.py": task})
    assert found.has_own_solver_or_tool()
    assert found.in_scorers().startswith(reason) and bool(found.in_scorers()) == bool(reason)
