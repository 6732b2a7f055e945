"""What the words in a home-made name suggest. Every pattern is for a name in snake case."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Final

from evalstore.model.metrics import standard_direction
from evalstore.readers import fields, values


class LazyPattern:
    """Compiled at its first use: a file with usual names needs few, and all of them take longer than reading it."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def search(self, name: str) -> re.Match[str] | None:
        return self._compiled.search(name)

    def match(self, name: str) -> re.Match[str] | None:
        return self._compiled.match(name)


def _word(choices: str) -> LazyPattern:
    return LazyPattern(rf"(^|_)({choices})(_|$)")


def _whole(choices: str) -> LazyPattern:
    return LazyPattern(rf"^({choices})$")


_REPLY = "answer|response|output|reply|completion|prediction|text|sql|label|summary|code|translation|value"
_PASSED = "pass|passed|passes|correct|match|matched|matches|solved|resolved|success|succeeded|ok"
_TRUTH = "expected|expect|reference|ref|gold|golden|correct|true|ground_truth|gt|ideal|target"

ID: Final = _whole(
    r"(\w+_)?u?id|(case|test|task|scenario|question)_(key|name|no|num|number)|case|test|test_case|slug|scenario|fixture"
)
NOT_AN_ID: Final = _word(
    "run|trace|span|session|request|response|experiment|user|thread|trial|attempt|job|batch|model|provider|project"
    "|system|config|method|metric|strategy|pipeline|variant|version|dataset|benchmark|epoch|log|date|time|timestamp"
    "|at|ts|created|notes?|details?|error|reason|retrieved|predicted|actual|got|top|best|context|contexts|sources?"
    f"|answer|output|reply|generated|{_TRUTH}"
)
INPUT: Final = _whole(
    r"instruction|utterance|problem|q|(user|test)_(query|question|message|prompt)|(question|query|input|prompt)_text"
    r"|pregunta|pergunta|frage|vraag|domanda|pertanyaan|soru|вопрос|问题|質問|질문"
)
OUTPUT: Final = _whole(
    rf"(generated|model|llm|agent|bot|chatbot|rag|system|assistant|actual|predicted|pred|final|raw|ai)_({_REPLY})"
    r"|(answer|response|output|reply)_(text|preview|snippet|excerpt|generated)|outputs|reply|predicted|pred|got"
    rf"|generation|generated|sql|(?!({_TRUTH}|judge|grader)_)\w+_(answer|response|output|reply)"
)
EXPECTED: Final = _whole(rf"({_TRUTH})_({_REPLY})|gt")
REASON: Final = LazyPattern(r"(^|_)(reasons?|reasoning|explanation|rationale|justification|comment|failure_mode)$")
LATENCY: Final = _whole(
    r"((total|overall|e2e|end_to_end|wall|wall_clock|response|execution|inference|processing|query|answer|run)_)?"
    r"(latency|duration|elapsed|runtime|time|elapsed_time|time_taken|time_elapsed|took|seconds|secs|ms)"
    r"(_(in_)?(s|sec|secs|seconds|ms|millis|milliseconds))?"
)
COST_NAMES: Final = {
    "latency": LATENCY,
    "tokens": _whole(r"(n|num|usage)_(total_)?tokens|tokens_total|total_tokens?_(count|est|used)|token_usage"),
    "input_tokens": _whole(r"((n|num|total|usage)_)?(input|prompt|in)_tokens?(_count|_est)?|tokens_(in|input|prompt)"),
    "output_tokens": _whole(
        r"((n|num|total|usage)_)?(output|completion|out)_tokens?(_count|_est)?|tokens_(out|output)"
    ),
    "cost": _whole(r"((total|estimated|est|api|llm)_)*cost(_(usd|dollars|estimate))*|usd"),
}

VERDICT: Final = _whole(
    r"(is_)?(solved|resolved)"
    r"|(all|both|overall|final|test|case|task|eval|sample|scenario)_(checks_)?(pass|passed|correct|ok|verdict)"
)
CHECK: Final = _word(f"{_PASSED}|correctly|em")
PASSED: Final = LazyPattern(rf"(^|_)({_PASSED}|em)(_y_n)?$|^(is_)?correct_({_REPLY})$")
WHOLE_ANSWER: Final = _whole(
    rf"((is|was|answer|response|output|prediction|result|judge|judged|llm|grader|eval|task|test|case)_)*({_PASSED})"
    rf"(_y_n|_({_REPLY}))?"
)
"""A check under such a name is about the case as a whole, rather than one side of it."""
WORKED: Final = LazyPattern(r"(^|_)(ok|success|succeeded)$")
REMARK: Final = _whole("remarks?|notes?|comments?|observations?|name|key|metric")
"""A lone "wrong" under these does not make them a result."""
HOW_CALLED: Final = _word("cached?|stream|streamed|streaming")
PREDICTED: Final = _word("pred|predicted|prediction|actual|got|output|answer|response")
TRUTH: Final = LazyPattern(rf"^(?!correct$)({_TRUTH}|truth|should)(_|$)|_(expected|gold|true)$|^label$")
PASSED_COUNT: Final = _word("passed|passes|pass|correct|score|points")
OUT_OF: Final = _word("total|max|possible")
COUNT: Final = LazyPattern(r"^(n|num)_|_(count|tokens|ms|total)$")
BOOKKEEPING: Final = _word(
    "usage|tokens?|cost|timings?|times?|latency|latencies|duration|elapsed|runtime|seconds|secs|s|ms|perf|timestamp"
    "|metadata|meta|config|settings|params|parameters|args|arguments|secret|password|pin|auth|credentials?"
)
QUALITY: Final = LazyPattern(
    r"(^|_)(accura|ground|faithful|relevan|valid|hit|found|complian|factual|helpful|correct|safe(_|$)|good|right"
    r"|supported|acceptable|satisf|coheren|consisten)"
)
FAULT: Final = LazyPattern(r"(^|_)(hallucinat|leak|violat|toxic|unsafe|jailbr|fail|wrong|incorrect|mismatch|false_)")
FAULT_LIST: Final = LazyPattern(r"(^|_)(fails|failures|failed_\w+|violations|mismatches|problems|issues|errors)$")
NOT_A_RESULT: Final = _word(
    "expected|expect|expects|should|gold|golden|reference|truth|gt|required|threshold|config|settings|params|allowed"
)
DESCRIPTIVE: Final = LazyPattern(
    r"answerable|abstain|ambiguous|escalat|cache|stream|truncat|fallback|retr(y|ied)|asked|confidence|rank|status"
    r"|(^|_)(used|use|k)(_|$)"
)
"""These describe the case or the call, and are no measure of how well it went."""
OVERALL: Final = _word("overall|final|all|total")
MAIN_SCORE: Final = _whole(
    r"((overall|final|total|judge|llm|eval|evaluation|avg|mean|composite|weighted|answer)_)*"
    r"(score|accuracy|acc|reward|grade|rating|correctness(_score)?)|overall|answer_correctness_v\d_score"
)
CONTINUOUS: Final = LazyPattern(r"similar|bleu|rouge|f1|recall|precision|faithful|relevan|mrr|ndcg|coverage")
_SCORE: Final = LazyPattern(r"(^|_)(scores?|rating|reward|grade|acc|em|sim|rr)(_|$|\d)|^(bleu|rouge|hit|recall|ndcg)")
NOT_A_SCORE: Final = LazyPattern(r"(^|_)(threshold|line_number|max_score|max_points|(status|code|weight|position)$)")
MET_EXPECTATION: Final = LazyPattern(
    rf"^({_TRUTH}|required)_(\w+_)?(recall|precision|f1|similarity|overlap|coverage|covered|match|matched|hit|found"
    r"|called|cited|retrieved|present|mentioned)$"
)
"""Such a column is a result, though its name starts like that of something expected."""

RESULT_HOLDER: Final = _whole(
    r"(\w+_)?(scores?|metrics?|stats|evals?|evaluations?|results?|feedback|grades?|grading|judge|judge?ment|judges"
    r"|verdict|ragas)|outputs"
)
WHOLE_GRADING: Final = _whole(
    r"((llm|ai|auto|final|overall|test|case|eval|evaluation|judge|grader|grading|check|validation|verifier)_)*"
    r"(scores?|metrics?|evals?|evaluations?|results?|feedback|grades?|grading|graders?|judge|judge?ment|judges|verdict"
    r"|response|checks|assertions|criteria|validations?|verification|assessment|outcome|summary|overall)"
)
CHECK_HOLDER: Final = _whole(r"(\w+_)?(checks|assertions|criteria|graders|validations)(_results)?|check_results|turns")
REPEATS: Final = _whole(r"(per_)?(runs?|trials?|repeats?|repetitions|reps|epochs|rollouts|seeds?)(_results|_details)?")
ATTEMPTS: Final = _whole("attempts|samples|iterations|generations|responses|results|completions")
"""Under these, a case may hold repeats, but just as well retries or steps."""
CASES: Final = _whole(
    r"(\w+_)?(results|cases|rows|trials|tests|data|details|items|records|samples|questions|queries|tasks)"
    r"|per_(case|question|query|item|sample|task|example|test)"
)
SUMMARY: Final = _word(
    "summary|summaries|aggregates?|aggregated|overall|totals|averages|config|configuration|settings|thresholds|meta"
    "|metadata|breakdown|(by|per)_(category|type|class|tag|model|difficulty|language|label|group|topic|metric|check)"
)
SYSTEM: Final = _whole(
    r"(model|provider|system|llm|mode|method|strategy|approach|pipeline|retriever|config|condition|arm)(_name|_id)?"
    r"|prompt_(version|name|variant)|(metric|check|evaluator|scorer|criterion)(_name)?|(judge|grader)_model"
)
"""Under these, a table with several rows a case says which system, or which check, each is for."""
EXCERPT: Final = LazyPattern(r"fail|err|skip|miss|worst|best|wrong|regress")
"""A list under such a name holds only some of the cases."""

_TOTAL = LazyPattern(
    r"^(total|n|count|support|std|mean|median|metric)$"
    r"|^(total|n|num)_(cases|tests|questions|samples|queries|items|examples|tasks)$"
    r"|(^|_)(pass|success|hit)_rate$|^(avg|average|mean)_"
)
_CASE_FIELDS = {"input", "output", "expected"}


def is_score(name: str) -> bool:
    """Whether a number under this name plainly measures quality."""
    if name == "overall":
        return True
    return bool(_SCORE.search(name) or QUALITY.search(name) or standard_direction(name))


def is_summary(row: Mapping[str, object]) -> bool:
    """Whether a row describes a run or a group of cases, rather than one case."""
    keys = fields.keys_of(tuple(row))
    filled = {field for field, key in keys.items() if row[key] not in (None, "")}
    names = [fields.snake(key) for key, value in row.items() if value not in (None, "")]
    if filled & _CASE_FIELDS or any(map(_names_a_text, names)):
        return False
    if "id" in filled and fields.squash(keys["id"]) != "name":
        return False
    verdict = row.get(keys.get("passed", ""))
    if isinstance(verdict, bool) or values.word(verdict).isalpha():
        return False
    if not filled & {"id", "passed", "status", "score", "error"}:
        # The row may say what it is, as {"type": "summary"} and {"summary": {...}} do.
        kind = values.word(row.get("type") or row.get("record_type") or row.get("kind"))
        if any(map(SUMMARY.search, [kind, *names[:1]])):
            return True
    return any(map(_TOTAL.search, names))


def _names_a_text(name: str) -> bool:
    return bool(INPUT.search(name) or OUTPUT.search(name))
