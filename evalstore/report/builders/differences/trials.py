"""Everything in which two trials of a case differ, apart from an output that is prose."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from evalstore.model.text import listed
from evalstore.model.transcript import Context, Message, calls_of, checks_of, contexts_of, messages_of
from evalstore.model.trial import Trial
from evalstore.report.builders.differences.calls import IsNoise, call_differences, paired, result_leaves, result_subject
from evalstore.report.builders.differences.values import ARROW, Leaf, contrasted, leaves, shown, structure_in
from evalstore.report.document import Difference

_OUTPUT = "output"
_NAMES_OF_CONTEXT = ("id", "doc_id", "chunk_id", "document_id")
_TEXTS_OF_CONTEXT = ("text", "content", "page_content", "chunk", "source", "url", "title", "name")


def _checks(old: Trial, new: Trial) -> Iterator[Difference]:
    passed_before = {check.name: check.passed for check in checks_of(old)}
    for check in checks_of(new):
        if check.passed is False and passed_before.get(check.name) is not False:
            why = f": {check.reason}" if check.reason else ""
            yield Difference("check", check.name, f"check {check.name} failed{why}")
        elif check.passed and passed_before.get(check.name) is False:
            yield Difference("check", check.name, f"check {check.name} now passes")


def _name_of(context: Context) -> str:
    """A retrieval score or a rank is no part of what was retrieved."""
    if isinstance(context, dict):
        for key in (*_NAMES_OF_CONTEXT, *_TEXTS_OF_CONTEXT):
            if context.get(key) not in (None, ""):
                return str(context[key])
    return str(context)


def _contexts(old: Trial, new: Trial) -> Iterator[Difference]:
    if not (old.contexts and new.contexts):
        return
    before, after = (dict.fromkeys(map(_name_of, contexts_of(trial))) for trial in (old, new))
    for name in before:
        if name not in after:
            yield Difference("context_gone", name, f"no longer retrieves {shown(name)}")
    for name in after:
        if name not in before:
            yield Difference("context_new", name, f"now retrieves {shown(name)}")


def _output_leaves(old: Trial, new: Trial) -> Iterator[Leaf]:
    """Yield nothing unless the outputs are JSON of one shape."""
    return (leaf for leaf in leaves(structure_in(old.output), structure_in(new.output)) if leaf.path)


def _spoken(trial: Trial) -> list[tuple[int, Message]]:
    """Return the turns with their numbers. The system prompt is the edit itself, and results go with their calls."""
    numbered = enumerate(messages_of(trial), 1)
    return [(number, turn) for number, turn in numbered if turn.role not in ("system", "developer", "tool")]


def _tools(turn: Message) -> list[str]:
    return [call.name for call in turn.tool_calls]


def _deed(turn: Message | None) -> str:
    if turn is None:
        return "(the end)"
    if turn.tool_calls:
        return f"calls {listed(_tools(turn), len(turn.tool_calls), 3)}"
    return shown(turn.content)


def _first_parting(old: Trial, new: Trial) -> Iterator[Difference]:
    """What a model says beside a call is left out, and so is a last turn that the outputs already show."""
    if not (old.messages and new.messages):
        return
    for (old_number, before), (number, after) in zip_longest(_spoken(old), _spoken(new), fillvalue=(0, None)):
        turn = after or before
        assert turn is not None
        where = f"turn {number or old_number}, {turn.role or 'text'}"
        if before is None or after is None or _tools(before) != _tools(after):
            yield Difference("turn", "", f"{where}: {_deed(before)} {ARROW} {_deed(after)}")
            return
        if not after.tool_calls and before.content != after.content:
            if (before.content, after.content) != (old.output, new.output):
                yield Difference("turn", "", f"{where}: {contrasted(before.content, after.content)}")
            return


def differences(old: Trial, new: Trial, is_noise: IsNoise) -> Iterator[Difference]:
    """A side that does not tell of its calls or contexts is not taken to have had none."""
    yield from _checks(old, new)
    if old.model and new.model and old.model != new.model:
        yield Difference("model", new.model, f"model: {old.model} {ARROW} {new.model}")
    old_calls, new_calls = calls_of(old), calls_of(new)
    if old_calls is not None and new_calls is not None:
        yield from call_differences(old_calls, new_calls, is_noise)
    for leaf in _output_leaves(old, new):
        if leaf.differs and not is_noise(_OUTPUT, leaf):
            yield Difference("output", leaf.place, leaf.described(_OUTPUT))
    yield from _contexts(old, new)
    yield from _first_parting(old, new)


def compared_values(old: Trial, new: Trial) -> Iterator[tuple[str, Leaf]]:
    """Yield each value that `differences` would ask `is_noise` about, equal or not, with its subject."""
    for pair in paired(calls_of(old) or (), calls_of(new) or ()):
        for leaf in leaves(pair.old.arguments, pair.new.arguments):
            yield pair.new.name, leaf
        for leaf in result_leaves(pair):
            yield result_subject(pair.new.name), leaf
    for leaf in _output_leaves(old, new):
        yield _OUTPUT, leaf
