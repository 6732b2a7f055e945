"""Everything in which two trials of a case differ, apart from an output that is prose.

Some things are no difference:

- Call ids, the order of one turn's calls, and the system prompt, which the patch shows.
- Turns before the one that holds the case's `input`, such as examples.
- Numbers, ids and times at a place where they differ in every run, as a request id does. Repeats show which places
  those are. Without repeats, it takes a timing or a value of 8 characters that differs in nearly all unbroken cases.
"""

from collections.abc import Iterator
from itertools import zip_longest

from evalstore.model.text import listed
from evalstore.model.transcript import Message, calls_of, checks_of, contexts_of, own_messages
from evalstore.model.trial import Trial
from evalstore.report.builders.differences.values import Leaf, contrasted, leaves, shown, structure_in
from evalstore.report.document import ARROW, Difference
lazy from evalstore.report.builders.differences.calls import (
    IsNoise,
    call_differences,
    may_hide_a_difference,
    paired,
    result_leaves,
    result_subject,
)
lazy from evalstore.report.builders.differences.contexts import context_differences

_OUTPUT = "output"


def _checks(old: Trial, new: Trial) -> Iterator[Difference]:
    passed_before = {check.name: check.passed for check in checks_of(old)}
    for check in checks_of(new):
        if check.passed is False and passed_before.get(check.name) is not False:
            why = f": {check.reason}" if check.reason else ""
            yield Difference("check", check.name, f"check {check.name} failed{why}")
        elif check.passed and passed_before.get(check.name) is False:
            yield Difference("check", check.name, f"check {check.name} now passes")


def _output_leaves(old: Trial, new: Trial) -> Iterator[Leaf]:
    """Yield nothing unless the outputs are JSON of one shape, and more than the tool calls over again."""
    if '"name"' in new.output and any(f'"{call.name}"' in new.output for call in calls_of(new) or ()):
        return iter(())
    return (leaf for leaf in leaves(structure_in(old.output), structure_in(new.output)) if leaf.path)


def _spoken(trial: Trial) -> Iterator[tuple[int, Message]]:
    """Yield the messages, each with the number of the model's turn that it is or leads to.

    The system prompt is the edit itself, and results go with their calls.
    """
    number = 1
    for message in own_messages(trial):
        if message.role not in ("system", "developer", "tool"):
            yield number, message
        number += message.role == "assistant"


def _tools(turn: Message) -> list[str]:
    return sorted(call.name for call in turn.tool_calls)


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
        if len(before.citations) != len(after.citations):
            yield Difference("turn", "", f"{where}: citations {len(before.citations)} {ARROW} {len(after.citations)}")
            return


def differences(old: Trial, new: Trial, is_noise: IsNoise) -> Iterator[Difference]:
    """A side that does not tell of its calls or contexts is not taken to have had none."""
    yield from _checks(old, new)
    if old.model and new.model and old.model != new.model:
        yield Difference("model", new.model, f"model: {old.model} {ARROW} {new.model}")
    old_calls, new_calls = calls_of(old), calls_of(new)
    if old_calls is not None and new_calls is not None:
        yield from list(call_differences(old_calls, new_calls, is_noise)) or may_hide_a_difference(new_calls)
    for leaf in _output_leaves(old, new):
        if leaf.differs and not is_noise(_OUTPUT, leaf):
            yield Difference("output", leaf.place, leaf.described(_OUTPUT))
    if old.contexts and new.contexts:
        yield from context_differences(contexts_of(old), contexts_of(new))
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
