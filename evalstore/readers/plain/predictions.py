"""Notice a table of scores whose verdict may be that a predicted label equals the right one."""

from evalstore.model.trial import PASS
from evalstore.readers import values
from evalstore.readers import vocabulary as words
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn


def possible_verdict(roles: Roles) -> str:
    """Return a sentence that names such a pair of columns, if there is one."""
    texts = [column for column in roles.found.values() if column.kind == "text"]
    for truth in filter(_holds_right_labels, texts):
        for predicted in filter(_holds_predictions, texts):
            if PASS in roles.columns.check(predicted.path, truth.path):
                return f"the verdict may be whether {predicted.path!r} equals {truth.path!r}"
    return ""


def _holds_right_labels(column: TableColumn) -> bool:
    """Labels recur. A right answer that does not is one for a scorer to compare."""
    if not words.TRUTH.search(column.name):
        return False
    return 2 * len(set(map(values.text, column.cells))) <= len(column.cells)


def _holds_predictions(column: TableColumn) -> bool:
    """The plain format's own `output` comes with its own `passed`, if there is a verdict."""
    if column.path == "output" or words.TRUTH.search(column.name):
        return False
    return bool(words.PREDICTED.search(column.name))
