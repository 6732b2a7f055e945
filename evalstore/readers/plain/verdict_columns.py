"""Which columns of a home-made table are verdicts, going by their names and their values."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evalstore.model.trial import ERROR, PASS, SKIP
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import EQUALS, verdict_of
from evalstore.readers.plain.survey import TableColumn, holds_grades

WEAK = ("success", "issuccess", "ok")
"""These may only say that the call worked."""
_VERDICT_NAMES: list[str] = [name for name in fields.SYNONYMS["passed"] if name not in WEAK] + fields.SYNONYMS["status"]
"""The likeliest first."""
_REMARKS = words.LazyPattern(r"^(remarks?|notes?|comments?|observations?)$")
"""A lone "wrong" under these does not make them a verdict."""
_GOOD_LABELS = ("factual", "faithful", "grounded", "relevant", "non_toxic", "safe", "helpful", "good")
_BAD_LABELS = (
    "hallucinated",
    "unfaithful",
    "ungrounded",
    "irrelevant",
    "unrelated",
    "toxic",
    "unsafe",
    "unhelpful",
    "bad",
)


def guess_verdict(free: list[TableColumn]) -> list[TableColumn]:
    """Return the columns that are plainly the verdict, all of which must hold. Nothing if that is in doubt."""
    chosen = _likeliest_verdict(list(filter(_may_decide, free)))
    return [] if any(map(_flags_fault, chosen)) else chosen


def _may_decide(column: TableColumn) -> bool:
    if column.source == "scores" and column.kind == "number":
        return False
    # Deep in something other than a grading, such as `steps.setup.passed`, a verdict is only that part's.
    return len(column.parents) < 2 or any(map(holds_grades, column.parents))


def _flags_fault(column: TableColumn) -> bool:
    """Whether a yes in this column is bad, as under `hallucinated`."""
    return column.kind != "outcome" and bool(words.FAULT.search(column.name))


def _likeliest_verdict(columns: list[TableColumn]) -> list[TableColumn]:
    usual = list(filter(_is_usual_verdict, columns))
    holder = next(filter(holds_checks, columns), None)
    if usual:
        depth = min(len(column.steps) for column in usual)
        # A verdict among the checks is the verdict; one inside each check is only that check's.
        if holder is None or depth <= len(holder.steps) + 1:
            return _best([column for column in usual if len(column.steps) == depth])
    if holder:
        return [holder]
    checks = checks_among(columns)
    overall = [check for check in checks if words.OVERALL.search(check.name)]
    if len(overall) == 1:
        return overall
    if len(checks) == 1:
        return checks if _is_decisive(checks[0]) else []
    are_metrics = all(check.kind == "outcome" and words.is_score(check.name) for check in checks)
    return checks if are_metrics else []


def checks_among(among: list[TableColumn]) -> list[TableColumn]:
    """Return the yes-or-no columns whose names speak of quality."""
    return list(filter(_is_check, among))


def _is_check(column: TableColumn) -> bool:
    if not column.is_yes_or_no or is_count(column.name) or _REMARKS.search(column.name):
        return False
    if column.kind == "outcome" or words.CHECK.search(column.name):
        return True
    if column.kind == "number":
        return False
    return any(pattern.search(column.name) for pattern in (words.QUALITY, words.FAULT, words.VERDICT))


def label_check(label: TableColumn) -> str | None:
    """Return the entry of the map for a judge's label, if we know which of its words are good."""
    if label.kind == "outcome":
        return label.path
    spelled = {values.bare(values.word(cell)) for cell in label.cells}
    if spelled - values.OUTCOME_WORDS.keys() <= {*_GOOD_LABELS, *_BAD_LABELS}:
        return label.path + EQUALS + "|".join(_GOOD_LABELS)
    return None


def as_check(column: TableColumn) -> str:
    """Return the entry of the map under which a column is a verdict."""
    if lists_faults(column):
        return f"{column.path}{EQUALS}[]"
    if column.kind == "structure":
        return column.path
    if column.is_yes_or_no and _flags_fault(column):
        return f"{column.path}{EQUALS}false"
    if all(values.or_none(verdict_of, cell) for cell in column.cells):
        return column.path
    return _commonest(column)


def lists_faults(column: TableColumn) -> bool:
    """Whether a column lists what went wrong, so that a case with an empty list passes."""
    if column.kind != "structure" or not words.FAULT_LIST.search(column.name):
        return False
    return all(isinstance(values.structure(cell), list) for cell in column.cells)


def _commonest(column: TableColumn) -> str:
    """Return the check that passes a column's good labels, or its commonest if none is known to be good."""
    labels = [label for label, _ in Counter(map(values.label, column.cells)).most_common()]
    good = list(filter(_is_good_label, labels))
    return column.path + EQUALS + "|".join(good or labels[:1])


def _is_good_label(label: str) -> bool:
    return values.or_none(values.verdict, label) == PASS or label.lower() in _GOOD_LABELS


def go_together(labels: Sequence[object], scores: Sequence[float | None]) -> bool:
    """Whether the scores only number the labels. They do not if the label is the case's own class."""
    by_label: defaultdict[str, set[float]] = defaultdict(set)
    good, bad = set(), set()
    for label, score in zip(labels, scores, strict=True):
        spelled = values.bare(values.word(label))
        if not spelled or score is None or values.OUTCOME_WORDS.get(spelled) in (ERROR, SKIP):
            continue
        by_label[spelled].add(score)
        if spelled in _GOOD_LABELS:
            good.add(score)
        elif spelled in _BAD_LABELS:
            bad.add(score)
    if good and bad:
        # Phoenix gives every label 0 if its template has no scores.
        return max(good) < min(bad) or max(bad) < min(good) or good | bad == {0}
    if good or bad:
        return good | bad != {0, 1}
    is_one_label_each = list(by_label.values()) in ([{0}, {1}], [{1}, {0}])
    return len(labels) > 2 and is_one_label_each


def is_count(name: str) -> bool:
    return name.startswith(("n_", "num_")) or name.endswith(("_count", "_tokens", "_ms", "_total"))


def _is_usual_verdict(column: TableColumn) -> bool:
    key = fields.squash(column.name)
    if key not in fields.SYNONYMS["passed"] and not words.VERDICT.search(column.name):
        return column.kind == "outcome" and key in (*fields.SYNONYMS["status"], "score")
    # These words are a verdict only at the top, or inside a grading.
    if key in (*WEAK, "match", "matched") and not all(map(holds_grades, column.parents)):
        return False
    return column.is_yes_or_no or (column.kind == "number" and values.all_binary(column.numbers))


def _is_decisive(check: TableColumn) -> bool:
    """Whether a lone check is beyond doubt the verdict."""
    if check.kind == "outcome" or any(map(holds_grades, check.parents)):
        return True
    return bool(words.CHECK.search(check.name) or words.MAIN_SCORE.search(check.name))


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
    try:
        verdicts = list(map(verdict_of, column.cells))
    except ValueError:
        return False
    for cell in column.cells:
        for name, check in values.obj(cell).items():
            if isinstance(check, bool) and words.FAULT.search(fields.snake(name)):
                return False
    return any(verdicts)
