import json
import random
from collections import Counter

import pytest

from evalstore.run.bisect.edits import is_well_formed, split, undone


def edits_of(old, new, path="a.txt"):
    found = split({path: old.encode()}, {path: new.encode()})
    return [(edit.line, b"|".join(edit.removed).decode(), b"|".join(edit.added).decode()) for edit in found]


def test_a_reworded_line_is_paired_with_its_old_self_among_new_neighbours():
    old, new = (
        "Be brief.\nReply in the user's language.\n",
        "Be brief.\nGreet them.\nReply in the English language.\nSign.\n",
    )
    assert edits_of(old, new) == [
        (2, "", "Greet them."),
        (3, "Reply in the user's language.", "Reply in the English language."),
        (4, "", "Sign."),
    ]


def test_a_removed_line_is_not_paired_with_an_unrelated_one():
    assert edits_of("Be kind.", "Use euros.\nSign off.") == [
        (1, "Be kind.", ""),
        (1, "", "Use euros."),
        (2, "", "Sign off."),
    ]


def test_a_line_after_one_without_a_newline_is_one_edit():
    assert edits_of("a", "a\nb") == [(2, "", "b")]


def test_a_statement_of_several_lines_is_one_edit():
    new = "A = 1\nB = [\n    1,\n    2,\n]\nC = 3\n"
    assert edits_of("A = 1\n", new, "a.py") == [(2, "", "B = [|    1,|    2,|]"), (6, "", "C = 3")]
    old, new = (json.dumps(each, indent=1) for each in ({"a": 1, "b": 2}, {"a": 3, "b": 2, "c": 4}))
    assert [line for line, _, _ in edits_of(old, new, "a.json")] == [2, 3]
    assert not is_well_formed("a.json", b'{"a": 1,}')


def test_a_moved_line_is_one_edit_and_takes_no_others_place():
    old, new = {"a": b"rule a\none\ntwo\nrule b\n"}, {"a": b"rule b\none\ntwo\n"}
    move, removal = split(old, new)
    assert undone(new, [removal]) == {"a": b"rule b\nrule a\none\ntwo\n"}
    assert undone(new, [move]) == {"a": b"one\ntwo\nrule b\n"}


def test_a_line_that_a_new_section_has_too_was_not_moved():
    old, new = {"a": b"# A\nCite.\nOne\n# B\nTwo\n"}, {"a": b"# A\nOne\n# B\nTwo\n# C\nCite.\nThree\n"}
    assert undone(new, split(old, new)[:1])["a"].count(b"Cite.") == 2


def test_a_line_that_was_reworded_in_a_moved_passage_is_put_back_there():
    old, new = {"a": b"# A\n\nrule a\nend a\n# B\nb1\nb2\nb3\n"}, {"a": b"# B\nb1\nb2\nb3\n# A\n\nrule X\nend a\n"}
    (reworded,) = (edit for edit in split(old, new) if b"rule X" in edit.added)
    assert undone(new, [reworded])["a"] == new["a"].replace(b"rule X", b"rule a")


@pytest.mark.parametrize("seed", range(3))
def test_moves_and_edits_within_them_are_all_undone(seed):
    chance = random.Random(seed)
    for _ in range(300):
        lines = [b"line %d" % number if chance.random() < 0.8 else b"" for number in range(10)]
        first, second = sorted(chance.sample(range(10), 2))
        changed = [*lines[first:second], *lines[:first], *lines[second:]]
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(changed))
            changed[at : at + chance.randrange(2)] = chance.choice([[], [b"new %d" % at]])
        old, new = {"a": b"\n".join(lines)}, {"a": b"\n".join(changed)}
        edits = split(old, new)
        assert undone(new, edits) == old
        for edit in edits:
            expected = Counter(changed) + Counter(edit.removed) - Counter(edit.added if edit.kind == "lines" else ())
            assert Counter(undone(new, [edit])["a"].split(b"\n")) == expected


def test_a_new_yaml_node_is_one_edit():
    new = "k: 2\nassert:\n  - type: contains\n    value: x\nmore: 1\n"
    assert [line for line, _, _ in edits_of("k: 5\n", new, "a.yaml")] == [1, 2, 5]


def test_new_line_endings_are_no_edits_and_stay():
    new = {"a": b"one\r\nTWO\r\n"}
    assert undone(new, split({"a": b"one\ntwo\n"}, new)) == {"a": b"one\r\ntwo\r\n"}


def test_the_lines_of_a_renamed_file_are_still_told_apart():
    old, new = {"v1.txt": b"a\nb\nc\n", "v2.txt": None}, {"v1.txt": None, "v2.txt": b"a\nB\nc\n"}
    renaming, line = split(old, new)
    assert undone(new, [renaming]) == {"v1.txt": b"a\nB\nc\n", "v2.txt": None}
    assert undone(new, [line]) == {"v1.txt": None, "v2.txt": b"a\nb\nc\n"}


@pytest.mark.parametrize("seed", range(5))
def test_undoing_all_gives_the_old_files_and_undoing_some_changes_only_their_lines(seed):
    chance = random.Random(seed)
    words = [b"", b"a b", b"a c", b"x = (", b")", b"y = 1", b"\xff", b"a b c d", b"k:", b"  - v"]

    def content():
        lines = chance.choices(words, k=chance.randrange(9))
        return chance.choices([b"\n".join(lines), None, b"\0" + b"".join(lines)], [10, 2, 1])[0]

    for _ in range(200):
        old, new = ({path: content() for path in ("a.txt", "b.py", "c.yaml")} for _ in range(2))
        edits = split(old, new)
        assert undone(new, edits) == old and undone(new, []) == new
        some = [edit for edit in edits if edit.kind == "lines" and chance.random() < 0.5]
        for path, mixed in undone(new, some).items():
            gained = sum(len(edit.removed) - len(edit.added) for edit in some if edit.file == path)
            assert (mixed or b"").count(b"\n") == max(0, (new[path] or b"").count(b"\n") + gained)
