"""The page as a reader uses it, with the mouse, the keys and the address, in Chromium and in Firefox."""

import json
import random

import pytest
from made_up import HOSTILE, hostile_history

from evalstore.report.renderers.worddiff import pieces

LONG = "Northwind_Health_Plus_Benefits_Details_for_"
TYPES = ["refund", f"{LONG}families", f"{LONG}employees"]
SAMPLES = [f"sample_{number}" for number in range(29, 0, -1)]
BROKEN = ["sample_3", "sample_12", "sample_10"]

PROBLEMS_OF_LAYOUT = """(() => {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const box = (each) => each.getBoundingClientRect();
  const found = document.documentElement.scrollWidth > %d ? ["the page scrolls sideways"] : [];
  for (const each of shown(":is(section, .figure, .sheet) :not(#versions *, thead *, thead, option, wbr)")) {
    const card = box(each.closest("section, .figure, .sheet"));
    const outside = box(each).width && (box(each).right > card.right || box(each).left < card.left);
    if (outside) found.push(`outside its card: ${each.textContent}`);
  }
  for (const each of shown(".name, .what, tbody th, td, .trend .label, .case .id")) {
    if (each.scrollWidth > each.clientWidth + 1 && each.clientWidth) found.push(`cut: ${each.textContent}`);
  }
  const labels = shown(".timeline :is(.caption, .cell, .name, .ticks span)");
  for (const [at, a] of labels.map(box).entries()) {
    const touches = (b) => a.left < b.right + 1 && b.left < a.right + 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
    if (labels.slice(at + 1).map(box).some(touches)) found.push(`touching: ${labels[at].textContent}`);
  }
  return found;
})()"""
USE_ANY_CONTROL = """(() => {
  const root = document.querySelector("dialog[open]") ?? document;
  const controls = [...root.querySelectorAll("a, button:not(#theme, .more), summary, select, #critical")];
  const usable = controls.filter((each) => each.checkVisibility());
  const control = usable[Math.floor(%f * usable.length)];
  if (!control.options) return control.click();
  control.selectedIndex = Math.floor(%f * control.options.length);
  control.dispatchEvent(new Event("change"));
})()"""
ON_SHOW = "#trends, #readout, #outcome, #findings, #measures, #types, #patches, #kinds, #found, #problems, dialog[open]"


def results(version):
    """sample_1 fails in versions 2 and 3, sample_2 is flaky in 1, three cases break in 5, and scores fall in 6."""
    for case in SAMPLES:
        number = int(case.removeprefix("sample_"))
        failing = (case == "sample_1" and version in (2, 3)) or (case in BROKEN and version >= 5)
        relevance = {"sample_7": 1, "sample_8": 4, "sample_9": 3}.get(case, 5) if version == 6 else 5
        row = {
            "id": case,
            "type": TYPES[number % 3],
            "input": f"Question {number}, in {number % 2 + 1} días",
            "output": f"Answer {number} is {'wrong' if failing else 'right' if relevance == 5 else 'vague'}",
            "passed": not failing,
            "scores": {"relevance": relevance},
            "latency": 1 + version / 2,
            "cost": 0.002,
        }
        yield row
        if case == "sample_2" and version == 1:
            yield row | {"passed": False}


class Made:
    """The page takes a while to make and no test changes it, so it is made once."""

    page = None
    commits = None


@pytest.fixture
def made(request, tmp_path_factory):
    if Made.page is None:
        repo = request.getfixturevalue("repo")
        for version in range(7):
            repo.write("prompts/system.txt", f"draft {version}\n")
            repo.record(list(results(version)), "--label", f"v{version}")
            repo.commit(f"Draft {version}")
        page = tmp_path_factory.mktemp("page") / "report.html"
        repo.run("report", "--output", page)
        Made.page, Made.commits = page, repo.git("rev-list", "--reverse", "HEAD").split()
    return Made


def pair(browser):
    return browser.js("['old', 'new'].map((side) => Number(document.getElementById(side).value))")


def seen(browser):
    fields = browser.js("['search', 'type', 'order'].map((id) => document.getElementById(id).value)")
    return pair(browser), fields, browser.text("[aria-current=true]"), browser.text(".case .id")


def test_the_address_holds_the_view_and_back_returns_to_each_earlier_one(browser, made):
    browser.open(made.page)
    views = [seen(browser)]
    for action in (
        lambda: browser.choose("#old", "Draft 1"),
        lambda: browser.choose("#type", "families"),
        lambda: browser.click(".chip", "All cases"),
        lambda: browser.click(".case summary", "sample_4"),
    ):
        action()
        views.append(seen(browser))
    assert views[-1][0] == [1, 6] and len(views[-1][-1]) == 10
    browser.click("nav a", "Compare")
    address = browser.js("location.hash")
    browser.back()
    for earlier in views[-2::-1]:
        browser.back()
        assert seen(browser) == earlier
    browser.forward()
    assert seen(browser) == views[1]

    browser.open(made.page, fragment=address)
    assert seen(browser) == views[-1]
    assert "sample_4" in browser.text(".case[open] .id")


def test_whatever_was_clicked_the_address_alone_gives_the_same_page(chromium, made):
    def page():
        return (
            chromium.text(ON_SHOW),
            chromium.text(".case summary")[:12],
            chromium.text(".case[open] .id"),
            seen(chromium)[:3],
        )

    chance = random.Random(1)
    chromium.open(made.page)
    for _ in range(8):
        for _ in range(5):
            chromium.js(USE_ANY_CONTROL % (chance.random(), chance.random()))
        assert not chromium.problems
        clicked = page()
        chromium.open(made.page, fragment=chromium.js("location.hash"))
        assert page() == clicked, chromium.js("location.hash")


def test_a_link_resolves_or_says_why_not(browser, made):
    first, third = made.commits[0], made.commits[2]
    browser.open(made.page, fragment=f"#{first[:7]}..{third[:7]}")
    assert pair(browser) == [0, 2] and browser.text("#problems") == [""]
    for fragment, expected in ((f"#{third}..{first[:10]}", [2, 0]), ("#v1...v4", [1, 4]), ("#v3", [2, 3])):
        browser.enter_address(fragment)
        assert pair(browser) == expected and browser.text("#problems") == [""]
    for fragment, problem in (
        (f"#{first[:7]}..fffffff", "no version “fffffff”"),
        ("#v5..v6?case=absent&type=%", "no type “%”. This page has no case “absent”"),
    ):
        browser.enter_address(fragment)
        assert pair(browser) == [5, 6] and problem in browser.text("#problems")[0] and browser.in_view("#problems")


def test_a_version_has_one_name(chromium, made):
    chromium.open(made.page, fragment="#v4..v5?table=open")
    old, new = (commit[:7] for commit in made.commits[4:6])
    chromium.click("#swap")
    assert chromium.js("location.hash").startswith(f"#{new}..{old}?")
    hashes = chromium.js("document.body.innerText.match(/\\b[0-9a-f]{7,}\\b/g)")
    assert set(hashes) == {commit[:7] for commit in made.commits}


def test_the_cases_whose_score_fell_most_come_first_with_both_texts(browser, made):
    browser.open(made.page)
    assert browser.text(".case .id") == ["sample_7", "sample_9", "sample_8"]
    assert browser.text(".case:first-child .number") == ["5 → 1 \u22124"]
    assert browser.text(".case:first-child .pane .text") == ["Answer 7 is right", "Answer 7 is vague"]
    browser.choose("#order", "relevance: rose most")
    assert browser.text(".case .id") == ["sample_8", "sample_9", "sample_7"]
    assert browser.text(".trend .label") == ["pass rate", "relevance", "cost", "latency p95"]
    browser.click(".trend", "latency")
    assert browser.text("#readout b") == ["4\xa0s"]
    assert browser.text("#measures tr:last-child td")[:2] == ["3.5\xa0s", "4\xa0s"]
    assert browser.text("#measures tr:last-child td")[2].startswith("+14.3%")


def test_a_search_puts_the_very_id_first_and_leads_to_its_history(browser, made):
    browser.open(made.page)
    for key in "/sample_1":
        browser.press(key)
    assert browser.text(".case .id")[0] == "sample_1" and len(browser.text(".case .id")) == 11
    browser.click(".case .follow")
    assert browser.text(".stretch :is(del, ins)") == ["wrong", "right", "right", "wrong"]
    assert browser.text(".stretch .head code") == [made.commits[at][:7] for at in (4, 2, 0)]
    assert browser.text(".culprit :is(b code, dd)") == [made.commits[1][:7], made.commits[2][:7], "Answer 1 is right"]
    browser.back()
    assert not browser.js("document.querySelector('dialog').open")
    browser.forward()
    browser.click(".stretch.fail a")
    assert pair(browser) == [1, 2] and browser.in_view(".case[open]")
    browser.click(".case .follow")
    browser.press("Escape")
    browser.js("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert "follow" not in browser.js("location.hash")


def test_filters_and_the_patch_stay_while_the_versions_change(browser, made):
    browser.open(made.page)
    browser.choose("#type", "refund")
    browser.click("#earlier")
    assert pair(browser) == [4, 5] and browser.text(".case .id") == ["sample_12", "sample_3"]
    browser.click("#swap")
    assert browser.text(".patch :is(.removed, .added)") == ["-draft 4", "+draft 5"]
    assert "undone" in browser.text("#patches .badge")[0]
    browser.click(".plot", across=2.5 / 7)
    browser.press("ArrowLeft")
    assert pair(browser) == [0, 1] and browser.js("document.getElementById('type').value") == "refund"

    browser.click("#flaky a", "sample_2")
    assert browser.text(".case[open] .id") == ["sample_2"] and browser.in_view(".case[open]")
    assert seen(browser)[1][:2] == ["", "All types"]
    browser.click("#later")
    browser.click("#later")
    browser.choose("#order", "relevance")
    assert pair(browser) == [2, 3] and browser.text(".kept .id") == ["sample_2"]


def test_the_top_tells_what_blocks_and_leads_to_the_edit(chromium, made):
    chromium.open(made.page)
    assert "would be blocked" in chromium.text("#latest")[0] and "Draft 6" in chromium.text("#latest")[0]
    chromium.click("#latest a", "See the edit")
    assert chromium.in_view(".patch") and chromium.js("document.activeElement.id") == "patches"


def test_versions_further_apart_have_their_own_facts_and_no_verdict(chromium, made):
    chromium.open(made.page, fragment="#v0..v6")
    assert chromium.text("#findings div p") == [
        "Newly failing: 2 critical cases.",
        "1 critical case lost half the scale of relevance, or more.",
        "latency rose from 1\xa0s to 4\xa0s (+300.0%).",
        "relevance fell from 5 to 4.76 (\u22120.24).",
    ]
    assert chromium.text("#findings .command") == [f"evalstore diff {made.commits[0][:7]} {made.commits[6][:7]}"]
    chromium.click("#findings a", "See 2 cases")
    assert chromium.text(".case .id") == ["sample_12", "sample_3"]


def test_open_cases_outlast_a_filter_and_are_in_the_address(chromium, made):
    chromium.open(made.page, fragment="#v5?kind=all")
    chromium.click(".case summary", "sample_27")
    chromium.choose("#type", "refund")
    for case in ("sample_12", "sample_3", "sample_15"):
        chromium.click(".case summary", case)
    assert chromium.text(".case[open] .id") == ["sample_27"]
    chromium.open(made.page, fragment=chromium.js("location.hash"))
    assert chromium.text(".case[open] .id") == ["sample_27"] and chromium.in_view(".case[open]")
    chromium.click("nav a", "Compare")
    assert chromium.in_view("#compare") and chromium.js("document.activeElement.id") == "compare"


def test_a_search_keeps_the_order_and_marks_words_and_phrases(browser, made):
    def marked():
        return set(browser.js("[...CSS.highlights.get('match')].map(String)"))

    browser.open(made.page, fragment="#v6?metric=relevance&q=DIAS")
    assert browser.text(".case .id")[:3] == ["sample_7", "sample_9", "sample_8"] and marked() == {"días"}
    browser.enter_address("#v6?metric=relevance&q=sample_2")
    assert browser.text(".case .id")[0] != "sample_2" and marked() == {"sample_2"}
    browser.enter_address('#v6?q="7 is vague"')
    assert browser.text(".case .id") == ["sample_7"] and marked() == {"7 is vague"}


def test_a_type_with_no_changes_leads_to_its_cases(chromium, made):
    chromium.open(made.page, fragment=f"#v5?metric=relevance&type={TYPES[2]}")
    assert chromium.text(".empty") == ["No case's relevance moved. Show 10 cases"]
    chromium.click(".empty a")
    assert len(chromium.text(".case")) == 10


def test_the_word_diff_finds_small_changes_in_long_texts_and_in_chinese(chromium, made):
    def marks(before, after):
        found = "[...prose(side).querySelectorAll('del, ins')].map((each) => each.textContent)"
        return chromium.js(f"wordDiff(...{json.dumps([before, after])}).map((side) => {found})")

    chromium.open(made.page)
    words = " ".join(f"w{number % 97}" for number in range(2000))
    assert marks(f"So {words} do not go {words} now", f"{words} do go {words}") == [["So", "not", "now"], []]
    assert marks("退款不需要七天。", "退款需要五天。") == [["不", "七"], ["五"]]


def test_the_terminal_finds_the_changed_sentences_of_a_long_text():
    rules = " ".join(f"Rule {number} is to ask first." for number in range(400))
    found = pieces(f"So. {rules} Do not go. {rules} Now", f"{rules} Do go. {rules} End")
    assert [sign + text for sign, text in found if sign] == ["-So. ", "-Do not go. ", "+Do go. ", "-Now", "+End"]


def test_a_phone_reads_out_the_cell_and_clips_no_text(chromium, made):
    chromium.open(made.page, width=390, height=600, fragment="#v5")
    chromium.click(".heat", across=6.5 / 7)
    assert chromium.text("#readout .values")[0].startswith("refund77.8%")
    chromium.js("fill(document.querySelector('.pane .text'), 'A long answer. '.repeat(500)) && null")
    assert chromium.js(
        "[...document.querySelectorAll('.text')].every((each) => each.scrollHeight <= each.clientHeight)"
    )

    chromium.enter_address("#?follow=sample_1")
    assert chromium.js("(byId('followed').scrollTop = 200, byId('followed').scrollTop)") == 200
    chromium.enter_address("#?follow=sample_3")
    assert chromium.js("byId('followed').scrollTop") == 0


def test_the_keyboard_keeps_its_place(chromium, made):
    chromium.open(made.page, fragment="#v5")
    chromium.js("document.querySelector('#kinds a:last-child').focus()")
    chromium.press("Enter")
    assert chromium.js("[document.activeElement.textContent, document.activeElement.ariaCurrent]") == [
        "All cases29",
        "true",
    ]
    chromium.click("#critical")
    assert chromium.text("#kinds a:last-child") == ["All cases9"] and not chromium.problems


def test_the_theme_outlives_a_reload(browser, made):
    ground = "getComputedStyle(document.body).backgroundColor"
    browser.open(made.page)
    first = browser.js(ground)
    browser.click("#theme")
    second = browser.js(ground)
    browser.open(made.page)
    assert browser.js(ground) == second != first
    browser.js("localStorage.clear()")


@pytest.mark.parametrize("width", [320, 390, 768, 920, 1280])
def test_nothing_is_cut_or_overlaps(chromium, made, width):
    chromium.open(made.page, width=width, fragment="#v0..v6?table=open")
    assert sorted(chromium.text(".timeline .name")) == sorted(["★ refund", *TYPES[1:]])
    assert chromium.js(PROBLEMS_OF_LAYOUT % width) == []
    chromium.enter_address("#v6?metric=relevance&follow=sample_1")
    assert chromium.js(PROBLEMS_OF_LAYOUT % width) == []


def test_nothing_is_cut_or_overlaps_in_firefox(firefox, made):
    firefox.open(made.page, width=500)
    assert firefox.js(PROBLEMS_OF_LAYOUT % firefox.js("innerWidth")) == []


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (360, "dark")])
def test_users_text_stays_text_and_nothing_is_loaded(chromium, repo, width, theme):
    hostile_history(repo)
    repo.run("approve", "__proto__", "--against", "HEAD~1", "--reason", HOSTILE[0])
    samples = repo.write("../samples.json", json.dumps([{"type": text, "passed": True} for text in HOSTILE]))
    page = repo.root.parent / "report.html"
    repo.run("report", "--output", page, "--production", samples)
    chromium.open(page, width=width, theme=theme, fragment="#?table=open&follow=__proto__&case=__proto__")
    chromium.js("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    chromium.js("new Promise((done) => setTimeout(done, 50))")
    places = ".case .id, .pane, .patch, .approval, #production, #versions, #readout, .name, .stretch"
    for selector in places.split(", "):
        assert any(HOSTILE[0] in text for text in chromium.text(selector)), selector
    assert not set("".join(chromium.text("#page, dialog"))) & set("\x1b\x07\x9b\r\u202e")
    assert chromium.js("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert not chromium.problems and len(chromium.requests) == 1
    assert chromium.js("document.documentElement.scrollWidth") <= width
    assert (chromium.js("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 22)") == (theme == "dark")
    # Were a bug to hand text to the parser, the policy would refuse it.
    assert chromium.js("try { document.body.innerHTML = '<b>' } catch (error) { error.name }") == "TypeError"
