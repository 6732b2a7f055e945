"""The words in which a home-made file tells of an outage of the provider or the judge."""

import re
from collections.abc import Sequence

from evalstore.readers.vocabulary import LazyPattern

_SERVICE = (
    "provider|api|judge|grader|grading|scorer|evaluator|llm|vlm|infra|infrastructure|harness|network"
    "|connection|transport|http|server|upstream"
)
_BROKE = "error|failure|exception|timeout|unavailable|failed|crashed"
_NAMED = (
    rf"({_SERVICE})([ _-]?(call|request|parse|parsing))?[ _-]?({_BROKE})|eval(uation)?[ _]error"
    r"|rate[ _-]?limit(ed|[ _]?error|[ _]exceeded)|quota[ _]exceeded|resource[ _]exhausted"
)
_SERVER_SAID = (
    r"too many requests|rate.?limit(error|.(reached|exceeded))|quota.exceeded|exceeded your current quota|overloaded"
    r"|resource.exhausted|service unavailable|bad gateway|internal.?server.?error|request timed out"
    r"|connection (error|refused|reset|aborted)|(error|code|http|status)\W+(429|50[234]|529)\b"
    r"|error code\W+500\b|api(timeout|connection|status)error|error\W+timeout after"
)
_LABEL = LazyPattern(rf"(?i)\W*({_NAMED}|error)\W*$")
"""Such as `provider_error`. As an output, it may be a classifier's answer."""
_MESSAGE = LazyPattern(
    r"(?is)(?!.{0,200}\b(expected|assert))\W*("
    # `judge_error: 429`, `Judge failed to parse the reply`
    rf"(\w+\.)*({_NAMED})(\s*[:(\]-]| to (parse|respond|connect)| after )"
    # `Error code: 429`, `Error generating answer: 429 Resource exhausted`
    rf"|(?=([\w.]+\W+){{0,2}}[\w.]*(error|exception)\b).{{0,200}}?({_SERVER_SAID})"
    r"|(429|50[0234]|529)\W+(too many|resource|service|internal|bad gateway)|rate limit reached|request timed out\W*$"
    r"|failed to (generate|get) (an? )?(response|answer|reply|completion)\s*(:|\W*$))"
)
"""Only a text that starts like an error counts: a reason may well go on to speak of an error in the answer."""
_HINTS = "error exception fail timeout timed unavailable crashed limit quota exhausted requests gateway"
"""Each sign has one of these near its start. They are far quicker to look for than the patterns."""
_START = 80

MAY_EXPLAIN = LazyPattern(
    r"fail|error|reason|status|stage|outcome|result|verdict|note|detail|message|comment|explanation|rationale|judge"
)
"""The names of the columns in which to look for one."""
UNDER_TEST = LazyPattern(r"(^|_)(tools?|mock|mocked|actual|simulated|injected|got|observed)(_|$)")
"""An error under these names is part of what the case is about."""
HOLDS_OUTAGE = LazyPattern(
    rf"^({_SERVICE}|eval|evaluation|run|agent|generation|inference)_(error|exception)(_message|_msg)?$"
)
"""Under these names, anything that is set is one."""
MISHAP = LazyPattern(r"(?i)error|exception|time[ d_]*out|rate.?limit|failed to|_fail|exceeded|pars")
"""A far looser sign, for the reason of a row that lacks its grade anyway."""
OWN_FAULT = LazyPattern(
    r"(?i)^\W*(assertionerror|expected\b)|no such (column|table|function)|syntax ?error|ambiguous column|unknown column"
    r"|(binder|parser|catalog) error|(column|relation) \S+ does not exist|misuse of aggregate"
)
"""An `error` that is the answer's own fault, such as its SQL naming no real column."""


def told_in(cells: Sequence[object], *, is_output: bool = False) -> dict[int, str]:
    """Return the texts that tell of an outage, by position. A cell may be a list of messages."""
    texts = [cell if isinstance(cell, str) else _last_message(cell) for cell in cells]
    starts = "".join([text[:_START] for text in texts]).lower()
    hints = [hint for hint in _HINTS.split() if hint in starts]
    if not hints:
        return {}
    has_hint = re.compile("|".join(hints)).search
    found = {}
    for position, text in enumerate(texts):
        if has_hint(text[:_START].lower()) and (_MESSAGE.match(text) or (not is_output and _LABEL.match(text))):
            found[position] = text
    return found


def _last_message(cell: object) -> str:
    if isinstance(cell, list) and cell and isinstance(cell[-1], str):
        return cell[-1]
    return ""
