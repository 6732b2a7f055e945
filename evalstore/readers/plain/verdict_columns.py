"""Which columns of a home-made table are its verdict. Only a standard name says so, or a judge's label.

A lone check is the verdict if it is about the whole answer, as `answer_correct` is, or if the file has no other result,
as with a lone `sql_match` or `tone.passed`.
"""

from collections import defaultdict
from collections.abc import Sequence

from evalstore.model.trial import ERROR, SKIP
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import verdict_of
from evalstore.readers.plain.survey import TableColumn, holds_grades

WEAK = ("success", "issuccess", "ok")
"""These may only say that the call worked."""
_VERDICT_NAMES: list[str] = [name for name in fields.SYNONYMS["passed"] if name not in WEAK] + fields.SYNONYMS["status"]
"""The likeliest first."""
_GOOD_LABELS = "factual|faithful|grounded|relevant|non_toxic|safe|helpful|good"
_BAD_LABELS = "hallucinated|unfaithful|ungrounded|irrelevant|unrelated|toxic|unsafe|unhelpful|bad"


def standard_verdict(free: list[TableColumn]) -> list[TableColumn]:
    """Return the columns that are plainly the verdict, all of which must hold. Nothing if that is in doubt."""
    columns = list(filter(_may_decide, free))
    usual = list(filter(is_usual_verdict, columns))
    holder = next(filter(holds_checks, columns), None)
    if usual:
        depth = min(len(column.steps) for column in usual)
        shallowest = [column for column in usual if len(column.steps) == depth]
        # A verdict among the checks is the verdict; one inside each check is only that check's.
        if holder is None or (depth <= len(holder.steps) + 1 and not _are_mere_checks(shallowest, holder)):
            best = _best(shallowest)
            return best if _cover_the_case(best, free) else []
    if holder:
        return [holder]
    checks = checks_among(columns)
    overall = [check for check in checks if words.OVERALL.search(check.name)]
    if len(overall) == 1 and _says_passed(overall[0]):
        return overall
    if len(checks) == 1:
        return checks if _speaks_for_the_case(checks[0], free) else []
    are_metrics = all(check.kind == "outcome" and words.is_score(check.name) for check in checks)
    return checks if are_metrics else []


def _are_mere_checks(usual: list[TableColumn], holder: TableColumn) -> bool:
    """In the plain format's own `checks`, one that is named `correct` or `success` does not speak for the others."""
    if holder.path != "checks" or any(column.source != holder.source for column in usual):
        return False
    return not any(column.name in ("passed", "pass") or words.OVERALL.search(column.name) for column in usual)


def _cover_the_case(verdicts: list[TableColumn], free: list[TableColumn]) -> bool:
    """`evaluation.passed` is the case's verdict. `tone.passed` is that only if the row has no results elsewhere."""
    if all(map(words.WHOLE_GRADING.search, (column.parents[0] for column in verdicts if column.parents))):
        return True
    sources = {column.source for column in verdicts}
    return not any(_is_result(column) for column in free if column.source not in sources)


def _may_decide(column: TableColumn) -> bool:
    if column.source == "scores" and column.kind == "number":
        return False
    # Deep in something other than a grading, such as `steps.setup.passed`, a verdict is only that part's.
    return len(column.parents) < 2 or any(map(holds_grades, column.parents))


def checks_among(among: list[TableColumn]) -> list[TableColumn]:
    """Return the yes-or-no columns whose names speak of quality."""
    return list(filter(_is_check, among))


def _is_check(column: TableColumn) -> bool:
    if not column.is_yes_or_no or words.COUNT.search(column.name) or words.REMARK.search(column.name):
        return False
    if column.kind == "outcome" or words.CHECK.search(column.name):
        return True
    if column.kind == "number":
        return False
    return any(pattern.search(column.name) for pattern in (words.QUALITY, words.FAULT, words.VERDICT))


def _says_passed(check: TableColumn) -> bool:
    """Whether a yes is a pass, as under `sql_match`, and not under `hallucinated` or `correctly_refused`."""
    if check.kind == "outcome":
        return True
    if words.FAULT.search(check.name):
        return False
    if words.PASSED.search(check.name) or words.MAIN_SCORE.search(check.name):
        return True
    return bool(words.QUALITY.search(check.name)) and any(map(holds_grades, check.parents))


def _speaks_for_the_case(check: TableColumn, free: list[TableColumn]) -> bool:
    """Whether the only check is the verdict: it is about the whole answer, or else the file has no other result."""
    if not _says_passed(check):
        return False
    if check.kind == "outcome" or words.WHOLE_ANSWER.search(check.name) or words.MAIN_SCORE.search(check.name):
        return True
    return not words.WORKED.search(check.name) and is_only_result(check, free)


def is_only_result(column: TableColumn, among: list[TableColumn]) -> bool:
    return not any(_is_result(other) for other in among if other.path != column.path)


def _is_result(column: TableColumn) -> bool:
    if words.DESCRIPTIVE.search(column.name) or words.COUNT.search(column.name):
        return False
    return column.is_yes_or_no or (column.kind == "number" and words.is_score(column.name))


def is_usual_verdict(column: TableColumn) -> bool:
    key = fields.squash(column.name)
    if key not in fields.SYNONYMS["passed"] and not words.VERDICT.search(column.name):
        return column.kind == "outcome" and key in (*fields.SYNONYMS["status"], "score")
    # These words are a verdict only at the top, or inside a grading.
    if key in (*WEAK, "match", "matched") and column.parents and not _is_inside_grading(column):
        return False
    return column.is_yes_or_no or (column.kind == "number" and values.all_binary(column.numbers))


def _best(usual: list[TableColumn]) -> list[TableColumn]:
    """Return the columns of the best rank. Two systems' verdicts under one name give none."""
    best_rank = min(map(_rank, usual))
    best = [column for column in usual if _rank(column) == best_rank]
    if len(best) == 1 or all(map(_is_inside_grading, best)):
        return best
    return []


def _rank(column: TableColumn) -> tuple[bool, bool, int]:
    """Lower is better: an overall verdict, then one whose name is not weak, then the likeliest name."""
    key = fields.squash(column.name)
    place = _VERDICT_NAMES.index(key) if key in _VERDICT_NAMES else len(_VERDICT_NAMES)
    return not words.OVERALL.search(column.name), key in WEAK, place


def _is_inside_grading(column: TableColumn) -> bool:
    return any(holds_grades(step) or words.is_score(step) for step in column.parents)


def holds_checks(column: TableColumn) -> bool:
    """Whether each cell is a collection of checks that should all hold."""
    if column.kind != "structure" or not words.CHECK_HOLDER.search(column.name):
        return False
    for cell in column.cells:
        for name, check in values.obj(cell).items():
            if isinstance(check, bool) and words.FAULT.search(fields.snake(name)):
                return False
    return has_verdicts(column)


def has_verdicts(column: TableColumn) -> bool:
    try:
        return any(list(map(verdict_of, column.cells)))
    except ValueError:
        return False


def label_check(label: TableColumn) -> str | None:
    """Return the entry of the map for a judge's label, if we know which of its words are good."""
    if label.kind == "outcome":
        return label.path
    spelled = {values.bare(values.word(cell)) for cell in label.cells}
    if spelled - values.OUTCOME_WORDS.keys() <= {*_GOOD_LABELS.split("|"), *_BAD_LABELS.split("|")}:
        return label.path + fields.EQUALS + _GOOD_LABELS
    return None


def go_together(labels: Sequence[object], scores: Sequence[float | None]) -> bool:
    """Whether the scores only number the labels. They do not if the label is the case's own class."""
    by_label: defaultdict[str, set[float]] = defaultdict(set)
    for label, score in zip(labels, scores, strict=True):
        spelled = values.bare(values.word(label))
        if spelled and score is not None and values.OUTCOME_WORDS.get(spelled) not in (ERROR, SKIP):
            by_label[spelled].add(score)
    good = set().union(*(by_label.get(label, ()) for label in _GOOD_LABELS.split("|")))
    bad = set().union(*(by_label.get(label, ()) for label in _BAD_LABELS.split("|")))
    if good and bad:
        # Phoenix gives every label 0 if its template has no scores.
        return max(good) < min(bad) or max(bad) < min(good) or good | bad == {0}
    if good or bad:
        return good | bad != {0, 1}
    is_one_label_each = list(by_label.values()) in ([{0}, {1}], [{1}, {0}])
    return len(labels) > 2 and is_one_label_each
