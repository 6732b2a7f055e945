"""Align the tool calls of two trials, and say what is left over."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from evalstore.model.graded import is_masked
from evalstore.model.transcript import Call
from evalstore.report.builders.differences.values import Leaf, leaves, shown, structure_in
from evalstore.report.document import ARROW, Difference

IsNoise = Callable[[str, Leaf], bool]
"""Given a tool's name, or another subject, and a place in its values: whether that differs in every run."""
_ERROR = re.compile(r"""(?i)\s*(error\s*(:|$|executing|calling)|\{\s*"error"\s*:\s*("[^"]|\{\s*"|true))""")
_TIMES = "\N{MULTIPLICATION SIGN}"
_MOST_ALIGNED = 30
"""The calls of one tool that are compared each with each. Any further ones are paired in their order."""


class CallPair(NamedTuple):
    old_position: int
    new_position: int
    old: Call
    new: Call


def result_subject(tool: str) -> str:
    return f"{tool} result"


def _positions_by_tool(calls: Sequence[Call]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, call in enumerate(calls):
        positions[call.name].append(position)
    return positions


def _changed_arguments(old: Call, new: Call) -> list[Leaf]:
    return [leaf for leaf in leaves(old.arguments, new.arguments) if leaf.differs]


def paired(old: Sequence[Call], new: Sequence[Call]) -> list[CallPair]:
    """Pair the calls of each tool, those with the most alike arguments first. Return them in the new order."""
    pairs = []
    old_positions = _positions_by_tool(old)
    for tool, theirs in _positions_by_tool(new).items():
        mine = old_positions.get(tool, [])
        candidates = [(one, other) for one in mine[:_MOST_ALIGNED] for other in theirs[:_MOST_ALIGNED]]
        if len(candidates) > 1:
            candidates.sort(key=lambda two: len(_changed_arguments(old[two[0]], new[two[1]])))
        candidates += zip(mine[_MOST_ALIGNED:], theirs[_MOST_ALIGNED:], strict=False)
        free_old, free_new = set(mine), set(theirs)
        for one, other in candidates:
            if one in free_old and other in free_new:
                free_old.remove(one)
                free_new.remove(other)
                pairs.append(CallPair(one, other, old[one], new[other]))
    return sorted(pairs, key=lambda pair: pair.new_position)


def result_leaves(pair: CallPair) -> Iterator[Leaf]:
    """A result that is missing was not recorded, and so is no change."""
    if pair.old.result and pair.new.result:
        yield from leaves(structure_in(pair.old.result), structure_in(pair.new.result))


def _has_failed(call: Call) -> bool:
    """OpenAI's messages have no flag for it, so tools say so in their results."""
    return call.error or bool(_ERROR.match(call.result))


def _in_pair(pair: CallPair, is_noise: IsNoise) -> Iterator[Difference]:
    tool = pair.new.name
    arguments = [leaf for leaf in _changed_arguments(pair.old, pair.new) if not is_noise(tool, leaf)]
    for leaf in arguments:
        yield Difference("argument", tool, leaf.described(tool), leaf.place)
    failed_before, fails = _has_failed(pair.old), _has_failed(pair.new)
    if fails and not failed_before:
        why = f": {shown(structure_in(pair.new.result))}" if pair.new.result else ""
        yield Difference("tool_error", tool, f"{tool} now fails{why}")
    elif arguments:
        return  # They explain another result.
    elif failed_before and not fails:
        yield Difference("result", tool, f"{tool} no longer fails")
    elif pair.old.result != pair.new.result:
        subject = result_subject(tool)
        for leaf in result_leaves(pair):
            if leaf.differs and not is_noise(subject, leaf):
                yield Difference("result", tool, leaf.described(subject), leaf.place)


def _with_arguments(words: str, calls: Sequence[Call]) -> str:
    """Add the calls' arguments, if they all have the same."""
    arguments = calls[0].arguments
    if arguments and all(call.arguments == arguments for call in calls):
        return f"{words} {shown(arguments)}"
    return ""


def _left_over(old: Sequence[Call], new: Sequence[Call], pairs: Sequence[CallPair]) -> Iterator[Difference]:
    paired_old, paired_new = {pair.old_position for pair in pairs}, {pair.new_position for pair in pairs}
    before, after = _positions_by_tool(old), _positions_by_tool(new)
    for tool in before | after:
        gone = [old[position] for position in before[tool] if position not in paired_old]
        added = [new[position] for position in after[tool] if position not in paired_new]
        times = f"{tool} {_TIMES}{len(before[tool])} {ARROW} {_TIMES}{len(after[tool])}"
        if not after[tool]:
            yield Difference("call_gone", tool, f"no longer calls {tool}")
        elif not before[tool]:
            how_often = f" {_TIMES}{len(added)}" if len(added) > 1 else ""
            yield Difference("call_new", tool, f"now calls {tool}{how_often}{_with_arguments('', added)}")
        elif len(after[tool]) < len(before[tool]):
            yield Difference("fewer_calls", tool, times + _with_arguments(", without", gone))
        elif len(after[tool]) > len(before[tool]):
            yield Difference("more_calls", tool, times + _with_arguments(", with", added))


def _swaps(pairs: Sequence[CallPair]) -> Iterator[Difference]:
    """Tell of the first swap among the tools that are called once, and of each other tool's own calls."""
    by_tool = _positions_by_tool([pair.new for pair in pairs])
    once = [pair for pair in pairs if len(by_tool[pair.new.name]) == 1]
    for first, second in pairwise(once):
        if first.old_position > second.old_position:
            text = f"{first.new.name} now comes before {second.new.name}"
            yield Difference("order", first.new.name, text, second.new.name)
            break
    for tool, positions in by_tool.items():
        if any(pairs[one].old_position > pairs[other].old_position for one, other in pairwise(positions)):
            yield Difference("own_order", tool, f"the calls of {tool} come in another order")


def call_differences(old: Sequence[Call], new: Sequence[Call], is_noise: IsNoise) -> Iterator[Difference]:
    pairs = paired(old, new)
    yield from _left_over(old, new, pairs)
    for pair in pairs:
        yield from _in_pair(pair, is_noise)
    yield from _swaps(pairs)


def may_hide_a_difference(calls: Sequence[Call]) -> Iterator[Difference]:
    """Two addresses read alike once they are masked."""
    for call in calls:
        if is_masked(str(call.arguments)):
            yield Difference("masked", call.name, f"{call.name} has a masked argument, which may differ")
            return
