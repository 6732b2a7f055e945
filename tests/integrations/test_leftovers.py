"""Grading code gets stored outputs only if it cannot read what an agent left behind."""

from contextlib import closing

import pytest

from evalstore.config import Suite
from evalstore.git.client import Git
from evalstore.integrations.harnesses.leftovers import Leftovers
from evalstore.integrations.harnesses.setups import WorkingFiles

FILES = {
    "rubric.md": "import this",
    "rubrics/refund.txt": "",
    "agent.js": 'const orders = require("./orders.js"); exports.callApi = (_, { vars }) => (vars.paid = 1);',
    "other.js": 'require("./mock"); require("./made"); exports.callApi = () => 1;',
    "mock.js": "module.exports = { refunds: [] };",
    "made.js": "const db = createDb();\nmodule.exports = { db };",
    "orders.js": "module.exports = [];",
    "data/ledger.json": "[]",
    "settings.py": 'LIMIT = 5\nLOG = logging.getLogger("shop")',
    "words.py": "import re",
    "bank.py": "import psycopg",
    "shop.py": "ORDERS = {}\nMOST = 3",
}


def leftovers(repo, files):
    for path, text in (FILES | files).items():
        repo.write(path, text)
    with closing(Git(repo.root)) as git:
        return Leftovers(WorkingFiles(git), Suite(watch=(*FILES, *files), graders=("rubric*", "judge.py")))


def test_an_assertion_may_only_compute_and_read_watched_files(repo):
    scripts = [
        ("py", "import json, os\nfrom openai import OpenAI\nfrom words import *\n# import redis", ""),
        ("py", 'RUBRIC = Path(__file__).with_name("rubric.md")\ntext = RUBRIC.read_text()', ""),
        ("py", 'open(HERE / "rubrics" / name)\nopen(os.environ["LOG"], "a").write("asked")', ""),
        ("js", 'const fs = require("node:fs");\nfs.readFileSync(__dirname + "/rubric.md");', ""),
        ("py", 'def load(name):\n    with open(join(HERE, name)) as f: ...\nload("rubric.md")', ""),
        ("py", '''"""From \'policy\'."""\nPATH = join(\n    HERE, "data", "ledger.json"\n)\nopen(PATH)''', ""),
        ("js", "fs.readFileSync(\n  path.join(__dirname, `rubrics/${kind}.txt`),\n  'utf8',\n);", ""),
        ("py", 'import requests\nrequests.post(HOST + "/v1/chat/completions")', ""),
        ("py", 'import requests\nrequests.get(SHOP + "/orders")', "imports requests"),
        ("py", 'copy = Path("work") / row["order"] / "ledger.json"\ncopy.exists()', "reads a file"),
        ("py", 'WORK = tempfile.mkdtemp()\nopen(join(WORK, "ledger.json"))', "reads a file"),
        ("py", 'open(f"data/{order}.json")', "reads a file"),
        ("js", "context.vars.paid < 2", "reads `vars`"),
        ("js", "require('fs').readFileSync('rubric.md')", ""),
        ("js", 'require("./mock").refunds', "shares the variables of mock.js"),
        ("js", 'require("./made").db', "shares the variables of made.js"),
        ("py", "import json, sqlite3 as db", "imports sqlite3"),
        ("py", "def check():\n    from urllib.request import (\n        urlopen)", "imports urllib.request"),
        ("py", "import bank", "imports psycopg"),
        ("py", 'json.load(open(os.environ["LEDGER"]))', "reads a file"),
        ("py", 'RULES = "rubric.md"\nask(open(RULES).read() + open("ledger.json").read())', "reads a file"),
        ("py", "not os.path.exists(f'outbox/{order}')", "reads a file"),
        ("js", 'import pg from "pg";', "imports pg"),
        ("js", "await fetch(shop);", "uses fetch"),
        ("js", 'require("./orders").length < 2;', "shares the variables of orders.js"),
    ]
    found = leftovers(repo, {f"check{at}.{kind}": code for at, (kind, code, _) in enumerate(scripts)})
    for at, (kind, code, reason) in enumerate(scripts):
        said = found.in_script(f"check{at}.{kind}")
        assert said.startswith(reason) and bool(said) == bool(reason), (code, said)


def test_a_judge_of_ones_own_may_use_http_but_no_database(repo):
    assert leftovers(repo, {"judge.py": "import httpx\ndef call_api(): ..."}).in_judges() == ""
    assert leftovers(repo, {"judge.py": "import sqlite3\ndef call_api(): ..."}).in_judges() == "imports sqlite3"


TASK = """\
import json, os
import sqlite3
import shop, words, settings
from inspect_ai import Task, task
LIMIT = 5
RUBRIC = open("rubric.md").read()
refunds = []
made = 0

@tool
def refund():
    global made
    made += 1
    sqlite3.connect("bank.db"), refunds.append(LIMIT), shop.ORDERS.clear(), book_of(), settings.LIMIT

@cache
def book_of():
    return []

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
        ("words.count(RUBRIC) < LIMIT < settings.LIMIT < shop.MOST", "", ""),
        ("book_of()", "", "shares `@cache def book_of"),
        ("sqlite3.connect('bank.db')", "", "imports sqlite3"),
        ("len(refunds) < 2", "", "shares `refunds = []`"),
        ("made < 2", "", "shares `made = 0`"),
        ("shop.ORDERS", "", "shares the variables of shop.py"),
        ("True", "ledger", "shares `ledger = {}`"),
    ],
)
def test_a_scorer_is_told_from_the_tools_in_its_file(repo, check, argument, reason):
    task = TASK.replace("CHECK", check).replace("ARGUMENT", argument)
    found = leftovers(repo, {"support.py": task})
    assert found.has_own_solver_or_tool()
    assert found.in_scorers().startswith(reason) and bool(found.in_scorers()) == bool(reason)


@pytest.mark.parametrize(("check", "is_named"), [("LIMIT", False), ("store().get('paid')", True), ("sandbox()", True)])
def test_a_scorer_that_names_inspects_own_state_grades_more_than_is_stored(repo, check, is_named):
    task = TASK.replace("CHECK", check).replace("ARGUMENT", "")
    assert leftovers(repo, {"support.py": task}).scorers_name_the_state() == is_named


@pytest.mark.parametrize(
    ("helper", "is_used"), [("MOST = 3", False), ("def note(state): state.metadata.clear()", True)]
)
def test_metadata_counts_as_changed_also_by_a_module_that_a_tool_uses(repo, helper, is_used):
    task = TASK.replace("CHECK", "state.metadata").replace("ARGUMENT", "")
    assert leftovers(repo, {"support.py": task, "shop.py": helper}).solvers_use_metadata() == is_used
