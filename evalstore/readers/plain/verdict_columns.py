"""Which columns of a home-made table are verdicts, going by their names and their values."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evalstore.model.trial import ERROR, PASS, SKIP
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import EQUALS, verdict_of
from evalstore.readers.plain.survey import TableColumn

WEAK = ("success", "issuccess", "ok")
"""These may only say that the call worked."""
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
    free = [one for one in free if one.source != "scores" or one.kind != "number"]
    # Deep in something other than a grading, such as `steps.setup.passed`, a verdict is only that part's.
    free = [one for one in free if len(one.parents) < 2 or any(map(_is_grader, one.parents))]
    usual = [one for one in free if _is_usual_verdict(one)]
    holders = [one for one in free if holds_checks(one)]
    checks = checks_among(free)
    depth = min((len(one.steps) for one in usual), default=0)
    usual = [one for one in usual if len(one.steps) == depth]
    # A verdict among the checks is the verdict; one inside each check is only that check's.
    if holders and (not usual or (depth > len(holders[0].steps) + 1)):
        chosen = holders[:1]
    elif usual:
        chosen = _best(usual)
    elif len(overall := [one for one in checks if words.OVERALL.search(one.name)]) == 1:
        chosen = overall
    elif len(checks) == 1:
        chosen = [one for one in checks if one.kind == "outcome" or _is_decisive(one)]
    else:
        are_metrics = all(one.kind == "outcome" and words.is_score(one.name) for one in checks)
        chosen = checks if are_metrics else []
    is_inverted = any(words.FAULT.search(one.name) and one.kind != "outcome" for one in chosen)
    return [] if is_inverted else chosen


def checks_among(among: list[TableColumn]) -> list[TableColumn]:
    """Return the yes-or-no columns whose names speak of quality."""
    patterns = (words.CHECK, words.QUALITY, words.FAULT, words.VERDICT)
    return [
        one
        for one in among
        if one.is_yes_or_no
        and not is_count(one.name)
        and not _REMARKS.search(one.name)
        and (one.kind == "outcome" or any(pattern.search(one.name) for pattern in patterns))
        and (one.kind != "number" or words.CHECK.search(one.name))
    ]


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
    if column.is_yes_or_no and column.kind != "outcome" and words.FAULT.search(column.name):
        return f"{column.path}{EQUALS}false"
    if all(values.or_none(verdict_of, cell) for cell in column.cells):
        return column.path
    return _commonest(column)


def lists_faults(column: TableColumn) -> bool:
    """Whether a column lists what went wrong, so that a case with an empty list passes."""
    is_named = column.kind == "structure" and words.FAULT_LIST.search(column.name)
    return bool(is_named) and all(isinstance(values.structure(cell), list) for cell in column.cells)


def _commonest(column: TableColumn) -> str:
    labels = [label for label, _ in Counter(map(values.label, column.cells)).most_common()]
    good = [one for one in labels if values.or_none(values.verdict, one) == PASS or one.lower() in _GOOD_LABELS]
    return column.path + EQUALS + "|".join(good or labels[:1])


def go_together(labels: Sequence[object], scores: Sequence[float | None]) -> bool:
    """Whether the scores only number the labels. They do not if the label is the case's own class."""
    by_label: defaultdict[str, set[float]] = defaultdict(set)
    for label, score in zip(labels, scores, strict=True):
        spelled = values.bare(values.word(label))
        if spelled and score is not None and values.OUTCOME_WORDS.get(spelled) not in (ERROR, SKIP):
            by_label[spelled].add(score)
    good, bad = ([n for word in names for n in by_label.get(word, ())] for names in (_GOOD_LABELS, _BAD_LABELS))
    if good and bad:
        # Phoenix gives every label 0 if its template has no scores.
        return max(good) < min(bad) or max(bad) < min(good) or {*good, *bad} == {0}
    if good or bad:
        return set(good or bad) != {0, 1}
    return len(labels) > 2 and sorted(map(sorted, by_label.values())) == [[0], [1]]


def is_count(name: str) -> bool:
    return name.startswith(("n_", "num_")) or name.endswith(("_count", "_tokens", "_ms", "_total"))


def _is_usual_verdict(column: TableColumn) -> bool:
    key = fields.squash(column.name)
    if key in fields.SYNONYMS["passed"] or words.VERDICT.search(column.name):
        is_judged = not column.parents or all(map(_is_grader, column.parents))
        is_binary = column.is_yes_or_no or (column.kind == "number" and set(column.numbers) <= {0, 1})
        return is_binary and (is_judged or key not in (*WEAK, "match", "matched"))
    return column.kind == "outcome" and key in (*fields.SYNONYMS["status"], "score")


def _is_decisive(check: TableColumn) -> bool:
    """Whether a lone check is beyond doubt the verdict."""
    return bool(
        words.CHECK.search(check.name) or words.MAIN_SCORE.search(check.name) or any(map(_is_grader, check.parents))
    )


def _is_grader(step: str) -> bool:
    return bool(words.RESULT_HOLDER.search(step) or words.CHECK_HOLDER.search(step))


def _best(usual: list[TableColumn]) -> list[TableColumn]:
    """Prefer an overall verdict, then the likeliest name. Two systems' verdicts under one name give none."""
    ranks = [*fields.SYNONYMS["passed"][:-3], *fields.SYNONYMS["status"]]

    def rank(column: TableColumn) -> tuple[bool, bool, int]:
        key = fields.squash(column.name)
        return not words.OVERALL.search(column.name), key in WEAK, ranks.index(key) if key in ranks else len(ranks)

    first = min(map(rank, usual))
    best = [one for one in usual if rank(one) == first]
    are_checks = all(any(_is_grader(step) or words.is_score(step) for step in one.parents) for one in best)
    return best if len(best) == 1 or are_checks else []


def holds_checks(column: TableColumn) -> bool:
    if column.kind != "structure" or not words.CHECK_HOLDER.search(column.name):
        return False
    try:
        has_verdicts = any(list(map(verdict_of, column.cells)))
    except ValueError:
        return False
    names = {key for cell in column.cells for key, check in values.obj(cell).items() if isinstance(check, bool)}
    return has_verdicts and not any(words.FAULT.search(fields.snake(name)) for name in names)
