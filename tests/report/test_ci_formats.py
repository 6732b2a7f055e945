import json
import random
import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from support import CASES, CONFIG, evalstore, rows

from evalstore.model.text import safe
from evalstore.report.renderers import github, junit, markdown

AWKWARD = [
    *("<script>x</script>", "</details>", "<!-- a", "<img src=x>", "&amp;", "]]>", "**b**", "_i_", "~~s~~", "# h"),
    *("[a](http://example.com)", "![a](b)", "www.example.com", "a@example.com", "|", "\\|", "\\\\|", "\\", "`", "```"),
    *(
        "\n```\n",
        "\n\n",
        "\r",
        "\x1b[31m",
        "\x07",
        "\x85",
        "\u202e",
        "\u2028",
        "\uffff",
        "\ufffe",
        "\n::error::x",
        "%0A",
    ),
    *(
        "##[error]x",
        "@octocat",
        "#123",
        "GH-12",
        ":smile:",
        "$x$",
        "\n/merge",
        "[[ATTACHMENT|x]]",
        "é日本",
        " ",
        ",",
        "::",
    ),
]


class Page(HTMLParser):
    """Markdown as GitHub's own parser renders it, with raw HTML let through."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.open, self.prose, self.code, self.cells = set(), [], "", [], []
        self.feed(
            cmarkgfm.markdown_to_html_with_extensions(
                text, Options.CMARK_OPT_UNSAFE, ["table", "autolink", "strikethrough"]
            )
        )

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "code" in self.open:
            self.code.append(data)
            self.cells += [data] * ("td" in self.open)
        else:
            self.prose += data


def output(repo, format, *options, command="check", code=None):
    return evalstore(repo.root, command, "--format", format, *options, code=code).stdout


def annotations(text):
    found = [re.fullmatch(r"::(error|warning|notice) ([^:]*)::(.*)", line) for line in text.splitlines()]
    assert all(found), text
    return [(each[1], dict(pair.split("=", 1) for pair in each[2].split(",")), unquote(each[3])) for each in found]


def results(text):
    root = ElementTree.fromstring(text)
    assert int(root.get("failures")) == len(root.findall(".//failure"))
    assert int(root.get("tests")) == len(root.findall(".//testcase"))
    kinds = {"failure": "failure", "skipped": "skipped", "system-out": "pass"}
    return {test.get("name"): kinds[test[0].tag] if len(test) else "pass" for test in root.iter("testcase")}


@pytest.mark.parametrize("seed", range(6))
def test_users_text_stays_text(repo, seed):
    rng = random.Random(seed)
    pool = rng.sample(AWKWARD, len(AWKWARD)) * 9

    def text():
        return "".join(pool.pop() for _ in range(3))

    cases = [{"id": f"{n}{text()}z", "type": f"refund{text()}{n}", "input": text()} for n in range(15)]
    critical = json.dumps(["refund*", "no " + text()])
    repo.write("evalstore.toml", f'watch = ["prompts/**"]\nmask_personal = false\ncritical = {critical}\n')
    repo.record([case | {"passed": True, "output": text(), "scores": {"@s|`": 0.5}} for case in cases])
    repo.commit()
    repo.git("push", "origin", "main")
    repo.write("prompts/@octocat #1 `a`,[b](c)%.txt", "new")
    repo.record(
        [case | {"passed": False, "output": text(), "reason": text(), "scores": {"@s|`": 0.2}} for case in cases]
    )
    repo.run("approve", "--reason", "a" + text(), "--", cases[0]["id"])
    repo.commit()

    source = output(repo, "markdown", code=1)
    page = Page(source)
    ours = {"h3", "p", "ul", "li", "strong", "b", "code", "pre", "details", "summary"}
    assert page.tags <= ours | {"table", "thead", "tbody", "tr", "th", "td"} and not page.open
    assert not re.search(r"[@#$<>`|\\*_\[]|GH-|:smile:|/merge|example", page.prose.replace("p < 0.001", ""))
    assert {safe(case["id"]) for case in cases} <= set(page.code)
    assert {safe(case["type"]) for case in cases} | {"@s|`"} == set(page.cells) - {"the critical cases"}

    xml, commands = output(repo, "junit", code=1), output(repo, "github", code=1)
    assert list(results(xml).values()).count("failure") == 15 and "[[ATTACHMENT|" not in xml
    errors = [each for each in annotations(commands) if each[0] == "error"]
    assert unquote(errors[0][1]["file"]) == "prompts/@octocat #1 `a`,[b](c)%.txt"
    assert len(errors) == github.MOST and "Not shown: 6 more" in errors[-1][2]
    for each in (source, xml, commands):
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]|##\[", each)
    assert not re.search(r"^\s*::", source + xml, re.MULTILINE)


@pytest.mark.parametrize(
    ("changed", "options", "verdict"),
    [
        ({}, (), "pass"),
        ({"visa-3": "1"}, (), "pass"),
        ({"visa-1": None}, (), "warn"),
        ({"visa-1": "0"}, (), "block"),
        ({"refund-1": None}, (), "block"),
        ({"refund-1": "e"}, (), "block"),
        ({"refund-1": "0"}, ("--type", "visa"), "block"),
        ({"refund-1": "0"}, ("--case", "visa-1", "--stats", "--bootstrap"), "block"),
        (None, (), "block"),
    ],
)
def test_every_format_agrees_with_the_verdict(pushed, changed, options, verdict):
    pushed.write("prompts/system.txt", "second")
    if changed is not None:
        pushed.record(CASES | changed)
    pushed.commit()
    assert pushed.json("check")["verdict"] == verdict
    code = int(verdict == "block")
    title = {"pass": "PASS", "warn": "WARNING", "block": "BLOCKED"}[verdict]
    assert output(pushed, "markdown", *options, code=code).startswith(f"### evalstore {title}: ")
    assert ("failure" in results(output(pushed, "junit", *options, code=code)).values()) == bool(code)
    worst = annotations(output(pushed, "github", *options, code=code))[0][0]
    assert worst == {"pass": "notice", "warn": "warning", "block": "error"}[verdict]


def test_junit_fails_only_what_blocks(pushed):
    pushed.version("second", {"refund-1": "0", "visa-1": "0", "visa-3": "1"})
    pushed.run("approve", "visa-1", "--reason", "fine")
    pushed.commit()
    assert list(results(output(pushed, "junit")).items()) == [
        ("evalstore gate", "failure"),
        ("refund-1", "failure"),
        ("visa-1", "skipped"),
        ("visa-3", "pass"),
        ("refund-2", "pass"),
        ("refund-3", "skipped"),
        ("visa-2", "pass"),
    ]


def test_diff_of_two_files_shows_where_long_outputs_part(tmp_path):
    for name, passed, end in (("a.jsonl", True, "yes"), ("b.jsonl", False, "no")):
        (tmp_path / name).write_text(json.dumps({"id": "q", "passed": passed, "output": "line\n" * 500 + end}))
    text = evalstore(tmp_path, "diff", "a.jsonl", "b.jsonl", "--format", "markdown").stdout
    assert "WOULD BLOCK" in text and "- before   | ...yes\n" in text and "+ now      | ...no\n" in text


def test_large_reports_fit_and_count_what_they_leave_out(repo, monkeypatch):
    monkeypatch.setattr(junit, "MOST_CASES", 100)
    wide = "日" * 450
    cases = [{"id": f"{n}{wide}", "type": f"{n}{wide}", "input": wide, "expected": wide} for n in range(400)]
    repo.record([case | {"passed": True, "output": "a" + wide} for case in cases])
    repo.commit()
    repo.git("push", "origin", "main")
    repo.write("prompts/system.txt", "second")
    repo.record([case | {"passed": False, "output": "b" + wide} for case in cases])
    repo.commit()
    for options, limit in (((), 65_536), (("--all",), 1 << 20)):
        text = output(repo, "markdown", *options)
        page = Page(text)
        assert limit / 4 < len(text.encode()) < limit and not page.open
        assert len(page.cells) + int(re.search(r"Not shown: (\d+) rows", page.prose)[1]) == 400
        assert "evalstore approve --all" in page.code[-1]
    assert "Not listed: 300 cases" in output(repo, "junit")
    assert all(len(message) < 4096 for _, _, message in annotations(output(repo, "github")))


def test_the_blocked_suite_comes_first_and_is_the_last_to_be_left_out(repo, monkeypatch):
    repo.write("evalstore.toml", "".join(f"[suites.{name}]\n{CONFIG}" for name in "abc"))
    for prompt in ("first", "second"):
        repo.write("prompts/system.txt", prompt)
        for name in "abc":
            repo.record(rows(CASES | {"refund-1": "0" if (prompt, name) == ("second", "c") else "1"}), "--suite", name)
        repo.commit()
    monkeypatch.setattr(markdown, "COMMENT_BYTES", 1_500)
    text = output(repo, "markdown", "--base", "HEAD~")
    assert text.startswith("### evalstore `c` BLOCKED") and text.endswith("Not shown: 2 suites.\n")
