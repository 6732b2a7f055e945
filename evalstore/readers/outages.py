"""The words in which a home-made file tells of an outage of the provider or the judge."""

from collections.abc import Sequence

from evalstore.readers.vocabulary import LazyPattern

_SERVICE = (
    "provider|api|judge|grader|grading|scorer|evaluator|llm|vlm|inference|infra|infrastructure|harness|network"
    "|connection|transport|http|server|upstream"
)
_BROKE = "error|failure|exception|timeout|unavailable|failed|crashed"
_NAMED = rf"(({_SERVICE})([ _-]?(call|request|parse|parsing))?[ _-]?({_BROKE})|eval(uation)?[ _]error)"
_LIMITED = r"(rate[ _-]?limit(ed|[ _]?error|[ _]exceeded)|quota[ _]exceeded|resource[ _]exhausted)"
_SIGNS = (
    r"too many requests|rate.?limit|quota|overloaded|resource.exhausted|service unavailable|bad gateway"
    r"|internal server error|connection (error|refused|reset|aborted)|request timed out"
)
_OUTAGE = LazyPattern(
    # `provider_error`, `judge_error: 429`, `Judge failed to parse the reply`
    rf"(?i)\W*(\w+\.)*({_NAMED}|{_LIMITED})(\W*$|\s*[:(\]-]| to (parse|respond|connect)| after )"
    # `Error code: 429`, `ERROR: the model is overloaded`
    rf"|\W*(?!assert)[\w.]*(error|exception)(\W+(code|http|status))?\W+(429|50[0234]|529)\b"
    rf"|\W*(?!assert)[\w.]*(error|exception)\W*[:(\]].{{0,120}}?({_SIGNS})"
)
"""Only the start of a text counts: a reason may well go on to speak of an error in the answer."""
MAY_EXPLAIN = LazyPattern(
    r"fail|error|reason|status|outcome|result|verdict|note|detail|message|comment|explanation|rationale|judge|cause"
)
"""The names of the columns in which to look for one."""
HOLDS_OUTAGE = LazyPattern(rf"^({_SERVICE})_(error|exception)(_message|_msg)?$")
"""Under these names, anything that is set is one."""

MISHAP = LazyPattern(r"(?i)error|exception|time[ d_]*out|rate.?limit|failed to|_fail|exceeded|pars")
"""A far looser sign, for the reason of a row that lacks its grade anyway."""
_HINTS = ("error", "exception", "fail", "timeout", "unavailable", "crashed", "limit", "quota", "exhausted")
_START = 80


def told_in(cells: Sequence[object]) -> list[int]:
    """Return the positions of the cells that tell of an outage."""
    starts = [cell[:_START] if isinstance(cell, str) else "" for cell in cells]
    joined = "".join(starts).lower()
    if not any(hint in joined for hint in _HINTS):  # Far quicker than the pattern, which few files then need.
        return []
    return [index for index, cell in enumerate(cells) if isinstance(cell, str) and _OUTAGE.match(cell)]
