"""The manual's commands run and print what it shows, and the manual covers what there is.

In a `console` block, each `$` line is run. The lines below it must be among those that it prints, in that order.
The examples in ci.md, python.md and file-format.md are run by those features' own tests.
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import click
import pytest
from support import Repo

from evalstore import config
from evalstore.cli import COMMANDS, cli
from evalstore.config import metrics as metric_settings
from evalstore.gate import table
from evalstore.gate.finding import Rule

ROOT = Path(__file__).parent.parent
PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
PAGES = {path.relative_to(ROOT).as_posix().removeprefix("docs/"): path.read_text("utf-8") for path in PATHS}
PROMPTFOO = ROOT / "tests" / "data" / "harness" / "promptfoo"
IN_THE_DEMO = ["commands.md", "history.md", "hooks.md", "maintenance.md"]
WITH_A_TEST_OF_THEIR_OWN = [
    "tutorial.md",
    "running.md",
    "blocked.md",
    "scores.md",
    "harnesses.md",
    "graders.md",
    "bisect.md",
]
LEVELS = {
    "Always block": ("block", "block", "block"),
    "Block under the strict gate": ("block", "block", "warn"),
    'Block unless unreviewed is "warn"': ("block", "warn", "warn"),
    "Warn": ("warn", "warn", "warn"),
    "Note": ("note", "note", "note"),
}
"""By heading of rules.md: the level under the strict gate, there with unreviewed = "warn", and on work in progress."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def shell(folder, script, code=0):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert done.returncode == code, f"{script}\n{done.stdout.decode()}"
    return done.stdout.decode()


def assert_shows(shown, output):
    printed = (line.split() for line in output.splitlines())
    for line in shown:
        assert line.split() in printed, f"{line}\nis not in:\n{output}"


def follow(page, folder):
    """Run a page's console blocks. A command must succeed, unless the page shows it blocked."""
    steps = [step.splitlines() for block in blocks(page, "console") for step in re.split(r"(?m)^\$ ", block)[1:]]
    assert steps
    for command, *shown in steps:
        blocked = any(line.startswith("BLOCKED") for line in shown)
        assert_shows(shown, shell(folder, command, code=int(blocked)))


def add_result_files(folder):
    for name, source in (("old", "before"), ("new", "after"), ("results", "before")):
        # As if the eval had just run: `record` refuses one that began before the watched files were written.
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        text = (PROMPTFOO / f"{source}.json").read_text("utf-8")
        (folder / f"{name}.json").write_text(re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", now, text), "utf-8")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, "-m", "evalstore", "demo", "--keep", folder]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return folder, output.decode()


@pytest.fixture
def after_the_demo(demo, tmp_path):
    return Repo(shutil.copytree(demo[0], tmp_path / "copy") / "travel-assistant")


def test_the_readme_shows_real_output(demo):
    (shown,) = blocks("README.md", "text")
    assert_shows(shown.splitlines()[1:], demo[1])


def test_the_readmes_three_commands_make_a_gate(repo):
    (repo.root / "evalstore.toml").unlink()
    add_result_files(repo.root)
    for script in blocks("README.md", "sh")[1:]:
        shell(repo.root, script)
    repo.git("push", "-u", "origin", "main")
    repo.write("prompts/system.txt", "second")
    repo.run("record", "new.json", "--at", "WORK")
    repo.commit()
    assert "refund-es-plazo" in repo.refused()


def test_the_readmes_accuracy_is_that_of_the_manual():
    def cells(row):
        return re.findall(r"\| ([\d.]+) (?=\|)", row)

    full = [cells(row) for row in PAGES["accuracy.md"].splitlines() if row.startswith("| 200, 8 versions")]
    rows = [row for row in PAGES["README.md"].splitlines() if cells(row)]
    assert full and list(map(cells, rows[: len(full)])) == [[*row[:3], row[-1]] for row in full]
    assert rows[len(full) :] and set(rows[len(full) :]) <= set(PAGES["accuracy.md"].splitlines())


def test_the_tutorial_and_the_guide_that_continues_it(tmp_path):
    shell(tmp_path, "".join(blocks("tutorial.md", "sh")))
    repo = Repo(tmp_path / "helpdesk")
    follow("tutorial.md", repo.root)
    assert "BLOCKED push to main" in PAGES["tutorial.md"]
    assert repo.git("ls-remote", "origin", "main").split()[0] == repo.git("rev-parse", "HEAD")
    follow("running.md", repo.root)
    assert "refund" in (repo.root / "prompt.txt").read_text("utf-8")


def test_the_guide_to_a_blocked_push(after_the_demo):
    after_the_demo.git("reset", "--hard", "v2")
    after_the_demo.git("push", "--no-verify", "--force", "origin", "v1^{commit}:main")
    follow("blocked.md", after_the_demo.root)


def test_the_guide_to_bisect(after_the_demo):
    follow("bisect.md", after_the_demo.root.with_name("rewrite"))


def test_the_guide_to_scores(repo):
    shutil.copytree(ROOT / "examples" / "rag", repo.root, dirs_exist_ok=True)
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    settings = (repo.root / "agent/settings.toml").read_text("utf-8")
    repo.write("agent/settings.toml", re.sub(r'"billing",? ?', "", settings))
    repo.run("run", code=1)
    repo.commit()
    follow("scores.md", repo.root)


def test_the_guide_to_harnesses(repo):
    (repo.root / "evalstore.toml").unlink()
    app = "import pytest\ndef answer(question): return open('prompts/system.txt').read()\n"
    (test,) = blocks("harnesses.md", "python")
    repo.write("test_support.py", app + test)
    repo.write("prompts/system.txt", "Offer a refund.")
    shell(repo.root, blocks("harnesses.md", "sh")[0] + "git push -u origin main")
    repo.write("prompts/system.txt", "Say no.")
    repo.run("run", code=1)
    repo.commit()
    assert "test_late_parcel" in repo.refused()
    add_result_files(repo.root)
    follow("harnesses.md", repo.root)


def test_the_guide_to_graders(repo):
    repo.write("evalstore.toml", blocks("graders.md", "toml")[0])
    repo.write("evaluate.py", blocks("graders.md", "python")[0])
    repo.run("install")
    follow("graders.md", repo.root)


@pytest.mark.parametrize(("judge", "verdict"), [("len(a) > len(b)", "block"), ("True", "pass")])
def test_the_recipe_for_old_against_new_blocks_a_loser_and_ties_a_biased_judge(repo, judge, verdict):
    repo.write(
        "evalstore.toml",
        'watch = ["*.py", "old.jsonl"]\ncommand = "python evaluate.py"\n' + blocks("graders.md", "toml")[1],
    )
    repo.write("evaluate.py", blocks("graders.md", "python")[1])
    repo.write("old.jsonl", '{"id": "a", "output": "In 7 days"}')
    app = f"CASES = [dict(id='a', question='When?')]\ndef prefers_first(case, a, b): return {judge}\n"
    for reply, expected in (("In 7 working days", "pass"), ("No", verdict)):
        repo.write("app.py", f"{app}def ask(question): return {reply!r}")
        assert repo.json("run", "--repeat", "1")["verdict"] == expected
        repo.commit()


@pytest.mark.parametrize("page", IN_THE_DEMO)
def test_a_pages_commands_run_in_the_demos_repository(after_the_demo, page):
    add_result_files(after_the_demo.root)
    follow(page, after_the_demo.root)


def test_no_console_block_goes_untested():
    assert {page for page in PAGES if blocks(page, "console")} == {*IN_THE_DEMO, *WITH_A_TEST_OF_THEIR_OWN}


def options_of(name):
    command = cli.get_command(click.Context(cli), name)
    return {"--help", *(option for param in command.params for option in (*param.opts, *param.secondary_opts))}


def unknown_commands_and_options(text):
    """Look at code that follows `evalstore`, or that starts with a command's name."""
    fenced = re.findall(r"```(?:sh|console|yaml|text)\n(.*?)```", text, re.DOTALL)
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    code = [line.partition(" #")[0] for block in fenced for line in block.splitlines()]
    code += [f"evalstore {span}" if span.split()[0] in COMMANDS else span for span in spans]
    unknown = []
    for line in code:
        for name, rest in re.findall(r"(?:^|[\s/(])evalstore ([a-z][a-z-]*)([^|&]*)", " ".join(line.split())):
            if name not in COMMANDS:
                unknown.append(name)
            elif name != "drive":
                unknown += set(re.findall(r" (--[a-z-]+)", rest.partition(" -- ")[0])) - options_of(name)
    return unknown


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_command_and_option_that_a_page_names_exists(page):
    # That is the name of a test in JUnit reports.
    assert unknown_commands_and_options(PAGES[page].replace("`evalstore gate`", "")) == []


@pytest.mark.parametrize(
    "text",
    [
        "Type `evalstore frobnicate`.",
        "```sh\ngit pull && evalstore frobnicate\n```",
        "```console\n$ evalstore diff --frobnicate\n```",
        "Type `diff\n--frobnicate`.",
    ],
)
def test_an_unknown_command_or_option_is_noticed(text):
    assert [each.lstrip("-") for each in unknown_commands_and_options(text)] == ["frobnicate"]


def test_every_option_that_stands_alone_exists():
    of_other_programs = {"--no-verify", "--no-textconv", "--filter-range", "--limit", "--sample-shuffle", "--lf"}
    of_other_programs |= {"--log", "--only"}
    plugin = (ROOT / "evalstore/pytest_plugin/__init__.py").read_text("utf-8")
    known = of_other_programs.union(*map(options_of, COMMANDS), re.findall(r"--evalstore[a-z-]*", plugin))
    named = {option for text in PAGES.values() for option in re.findall(r"`(--[a-z-]+)", text)}
    assert len(named) > 30 and named - known == set()


def defined(text):
    """Return the names in code with which the items of a list begin."""
    heads = re.findall(r"^- ((?:`[^`]+`(?:, )?)+):", text, re.MULTILINE)
    return [name for head in heads for name in re.findall(r"`\[*([a-z_-]+)[^`]*`", head)]


def test_the_list_of_commands_is_complete():
    visible = [name for name in COMMANDS if not cli.get_command(click.Context(cli), name).hidden]
    assert sorted(defined(PAGES["commands.md"])) == sorted(visible)


def test_the_list_of_config_keys_is_complete():
    keys = [*config.Suite._fields[1:], "suites", *metric_settings._METRIC_KEYS, *metric_settings._RULE_KEYS]
    assert sorted(defined(PAGES["configuration.md"])) == sorted(keys)


def test_every_rule_is_listed_under_its_levels():
    cells = set()
    for value in vars(table).values():
        cells.update(value if isinstance(value, table.Row) else [value] if isinstance(value, Rule) else [])
    pushes = [("strict", "block"), ("strict", "warn"), ("wip", "block")]
    in_code = {
        (cell.id, tuple(table.level_of(cell.severity, mode, config.Suite(unreviewed=way)) for mode, way in pushes))
        for cell in cells
    }
    sections = [section.split("\n", 1) for section in PAGES["rules.md"].split("\n## ")[1:]]
    listed = {(name, LEVELS[heading]) for heading, text in sections if heading in LEVELS for name in defined(text)}
    assert listed == in_code and {cell.id for cell in cells} == set(table.ORDER)


def test_the_manuals_configs_parse():
    examples = [block for page in PAGES for block in blocks(page, "toml")]
    for example in examples:
        assert config.parse((example if "watch" in example else 'watch = ["x"]\n' + example).encode())
    assert len(examples) >= 4


@pytest.mark.parametrize("path", sorted(PATHS), ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(path):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / link if link else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_links_to_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", PAGES["README.md"])) == {path.name for path in ROOT.glob("docs/*.md")}


def test_the_pages_that_the_source_names_exist():
    sources = [path for folder in ("evalstore", "benchmarks", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"\bdocs/([\w-]+\.md)", path.read_text("utf-8"))}
    assert named and named <= PAGES.keys()


def test_the_files_that_the_development_page_names_exist():
    named = re.findall(r"`((?:\w+/)+(?:\w+\.py)?|\w+\.py)`", PAGES["development.md"])
    missing = [path for path in named if not ((ROOT / "evalstore" / path).exists() or (ROOT / path).exists())]
    assert named and missing == []
