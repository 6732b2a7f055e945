"""Reading `cases` files, and deciding from their rows what has to run."""

import json

import pytest

from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.model.recorded import Recorded
from evalstore.model.trial import Trial
from evalstore.readers import case_id
from evalstore.record.build import Builder
from evalstore.record.reuse.matching import CarrySource, match
from evalstore.record.reuse.rows import CaseFile, content, parse

TWO = [{"id": "a", "input": "x, y"}, {"id": "b", "input": "z"}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, TWO))),
        ("c.JSON", json.dumps(TWO, indent=2)),
        ("c.json", json.dumps({"version": 2, "cases": TWO})),
        ("c.json", '{"a": {"input": "x, y"}, "b": {"input": "z"}}'),
        ("c.csv", 'id,input\na,"x, y"\n\n,\nb,z\n'),
        ("c.csv", "Our cases;\nid;input\r\na;x, y\r\nb;z\r\n"),
        ("c.tsv", "id\tinput\na\tx, y\nb\tz"),
        ("c.yaml", "# ours\n- id: a\n  input: x, y\n- {id: 'b', input: z}\n"),
        ("c.yml", "id: a\ninput: x, y\n---\nid: b\ninput: z\n"),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(name, text):
    assert parse(name, text.encode()).rows == TWO


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("c.csv", "id,input\na,x", "id,input\na,x "),
        ("c.jsonl", '{"n": 1}', '{"n": 1.0}'),
        ("c.jsonl", '{"n": 1}', '{"n": true}'),
        ("c.jsonl", '{"input": {"a": 1, "b": 2}}', '{"input": {"b": 2, "a": 1}}'),
        ("c.json", '{"judge": "a", "cases": [{}]}', '{"judge": "b", "cases": [{}]}'),
        ("c.yaml", "- n: yes", "- n: true"),
        ("c.yaml", "- n: 5", "- n: '5'"),
        ("c.yaml", "- n: no", "- n: 'no'"),
    ],
)
def test_whatever_a_harness_could_tell_apart_differs(name, one, other):
    assert content(parse(name, one.encode())) != content(parse(name, other.encode()))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("c.jsonl", b"{}\n{", "line 2"),
        ("c.yaml", b"- [", "line"),
        ("c.yaml", b"&a [*a]", "recursion"),
        ("c.csv", b"a,a\n1,2", "one name"),
        ("c.csv", b"a,b\n\xff,2", "utf-8"),
        ("c.json", b'{"a": [{}], "b": [{}]}', "one list"),
        ("c.py", b"", ".jsonl"),
    ],
)
def test_a_file_that_has_no_clear_rows_is_named_with_the_cause(name, data, cause):
    with pytest.raises(EvalstoreError, match=f"{name} .*{cause}"):
        parse(name, data)


def row(case, **more):
    return {"id": case, "type": "faq", "input": f"about {case}"} | more


ROWS = [row("a"), row("b"), row("c")]


def plan(new, ids=("a", "b", "c"), old=ROWS, outcomes=None, type="faq"):
    """Return the carried ids with their types, and the ids to run; None for a whole run."""
    builder = Builder(Suite())
    builder.add([Trial(case, (outcomes or {}).get(case, "1"), type) for case in ids], "test")
    results = Recorded([builder.finish()])
    source = CarrySource(results=results, ids=results.table.ids, files={"c": CaseFile(old)})
    reuse = match({"c": CaseFile(new)}, [source], {})
    return reuse and ({case.id: results.table[case.row].type for case in reuse.carried}, sorted(reuse.to_run))


def test_new_and_edited_rows_run_and_the_order_of_rows_does_not_matter():
    assert plan([row("d"), row("b", expected="more"), row("a")]) == ({"a": "faq"}, ["b", "d"])


def test_a_row_with_another_id_or_type_runs_and_so_does_a_copy():
    new = [row("a", id="x"), row("b", type="help"), row("c"), row("c", id="z")]
    assert plan(new) == ({"c": "faq"}, ["b", "x", "z"])


def test_ids_that_trade_places_run():
    assert plan([row("a", id="b"), row("b", id="a"), row("c")])[1] == ["a", "b"]


def test_a_case_that_only_errored_and_a_case_that_no_row_gave_run_again():
    assert plan(ROWS[:2], ["a", "b", "c", "overall"], outcomes={"b": "e"}) == ({"a": "faq"}, ["b", "overall"])


def test_each_test_that_takes_a_row_is_asked_for():
    ids = [f"t.py::test_{test}[{case}]" for test in ("tone", "facts") for case in "abc"]
    assert plan([*ROWS, row("d")], ids)[1] == ["t.py::test_facts[d]", "t.py::test_tone[d]"]


def test_an_id_that_is_the_input_is_never_renamed():
    old = [{"question": "one"}, {"question": "two"}]
    assert plan([old[0], {"question": "2"}], ["t[one]", "t[two]"], old)[1] == ["t[2]"]
    assert plan([old[0], {"question": "2"}], [case_id("one"), case_id("two")], old)[1] == [case_id("2")]


@pytest.mark.parametrize(
    ("why", "ids", "old", "added"),
    [
        ("the ids have nothing to do with the rows", ["x", "y", "z"], ROWS, row("d")),
        ("only some rows have a second case", ["a", "b", "c", "a/es"], ROWS, row("d")),
        ("the harness takes only some rows", ["a", "b"], ROWS, row("d")),
        ("the ids are positions", ["n-0", "n-1", "n-2"], [row(1), row(2), row(3)], row(4)),
        ("the new row has a namesake", ["a", "b", "c"], ROWS, row("a", input="other")),
    ],
)
def test_in_doubt_everything_runs(why, ids, old, added):
    assert plan([*old, added], ids, old) is None, why
