"""Choose what decides a home-made table's outcomes: the map, what decided the last time, or a standard name.

`success` may only mean that the call worked. So it yields to `pass_at`, and a file is refused if `success` is true
beside a score of 0, or fails nothing although a check does.
"""

from collections.abc import Callable
from itertools import filterfalse

from evalstore.model.metrics import standard_direction
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import key_of
from evalstore.readers.plain.measures import Measures
from evalstore.readers.plain.predictions import possible_verdict
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn
from evalstore.readers.plain.verdict_columns import (
    WEAK,
    checks_among,
    go_together,
    has_verdicts,
    holds_checks,
    is_only_result,
    label_check,
    standard_verdict,
)
from evalstore.readers.reading import ReadOptions, UnclearError
from evalstore.readers.tables import RECORDER_MARKER

_OWN_NAMES = ("passed", "outcome")
"""The plain format's own, which any row may have or lack."""


class Grading:
    def __init__(self, roles: Roles, measures: Measures, options: ReadOptions, metric: str | None) -> None:
        self._roles = roles
        self._fields = roles.columns.roles
        self._measures = measures
        self._metric = metric
        self._had_only_scores = options.settled.scores_only
        self._is_part = options.settled.is_part
        self.pass_at = options.pass_at
        self.deciding = "score"
        """The field that holds the score from which verdicts may come."""
        self.score_wins = False
        """Whether that score overrides a verdict that only its name gave."""
        self.lost = ""
        """The verdict that the last results had, if this table lacks it."""

    @property
    def is_weak(self) -> bool:
        """Whether the verdict has a name, such as `ok`, that may only say that the call worked."""
        return "passed" not in self._roles.mapped and key_of(self._fields.get("passed", "")) in WEAK

    @property
    def has_deciding_score(self) -> bool:
        return self.deciding in self._fields

    @property
    def scores_stay_scores(self) -> bool:
        """Whether even scores that are all 0 or 1 give no verdicts."""
        return self._had_only_scores or "passed" in self._roles.columns.absent

    def has_verdict(self) -> bool:
        status = self._roles.column("status")
        return "passed" in self._fields or (status is not None and status.is_yes_or_no)

    def settle(self, new: list[TableColumn]) -> None:
        """Decide by the first chunk. Later ones can only add scores."""
        if self._metric and not self._roles.exported:
            self._fields["score"] = self._metric_path(self._metric, new)
            self._roles.mapped.add("score")
        if not self._roles.exported and not self._follow_earlier(new) and not self._roles.mapped & {"passed", "score"}:
            self._find_verdict(self._roles.results(new))
        self._measures.add(new)
        if not self._roles.exported:
            self._choose_score()
            self.score_wins = self._overrides_verdict()
            self._find_reason(new)

    def _follow_earlier(self, new: list[TableColumn]) -> bool:
        """Let what decided the last time decide again, unless the user now says otherwise. Return whether it does."""
        roles = self._roles
        is_overruled = self._metric or ("score" in roles.mapped and self.pass_at is not None)
        if is_overruled or "passed" in roles.mapped or "passed" in roles.preset:
            return False
        if "passed" in roles.earlier:
            return self._follow_verdict(new)
        return "score" not in roles.mapped and self._follow_score()

    def _follow_verdict(self, new: list[TableColumn]) -> bool:
        roles, verdict = self._roles, self._roles.earlier["passed"]
        paths = [check.partition(fields.EQUALS)[0] for check in verdict.split(fields.AND)]
        named = self._fields.get("passed") or self._fields.get("status", "")
        enough = any if self._is_part else all
        if not enough(map(roles.columns.has, paths)):
            may_lack_it = key_of(verdict) in _OWN_NAMES and not self.has_verdict()
            if not may_lack_it and key_of(named) not in _OWN_NAMES and self.pass_at is None:
                self.lost = self._fields["passed"] = verdict
            return bool(self.lost)
        if verdict not in (named, self._fields.get("status")):
            if key_of(named) == "passed":
                raise self._misfit(f"has 'passed', but so far {verdict!r} was this suite's verdict")
            self._fields["passed"] = verdict
            self._check_meaning([column for column in new if column.path in paths])
        return True

    def _check_meaning(self, verdicts: list[TableColumn]) -> None:
        """Read a label as its words now say, and refuse checks that are no longer all good when true."""
        for column in verdicts:
            if column.name == "label" and column.kind != "blank":
                self._take_label(column)
            elif column.kind == "structure" and has_verdicts(column) and not holds_checks(column):
                raise self._misfit(f"has a check under {column.path!r} for which true may be bad")

    def _misfit(self, what: str) -> UnclearError:
        cause = f"{self._roles.columns.table.name} {what}."
        return UnclearError(cause, "Say what decides from now on.", field="passed")

    def _follow_score(self) -> bool:
        """Beside a score that gives verdicts, a new check is only a check. The plain format's own verdict wins."""
        roles, earlier = self._roles, self._roles.earlier
        if "score" not in earlier or not roles.columns.has(earlier["score"]):
            return False
        if not self._had_only_scores and key_of(self._fields.get("passed", "")) not in ("passed", *WEAK):
            self._fields.pop("passed", None)
        return True

    def _find_verdict(self, free: list[TableColumn]) -> None:
        if not self.has_verdict():
            self._read_label(free)
        if not self._score_suffices() and (not self.has_verdict() or self._is_mostly_blank()):
            paths = [column.path for column in standard_verdict(list(filterfalse(self._roles.is_count, free)))]
            if paths:
                self._fields["passed"] = fields.AND.join(paths)
                self._roles.notes.append(
                    f"The verdict comes from {fields.listed(paths)}. Choose with --map passed=COLUMN."
                )
        odd = [column for column in free if key_of(column.path) in fields.SYNONYMS["passed"]]
        if not odd or self.has_verdict():
            return
        if odd[0].kind == "number":
            cause = f"{self._roles.columns.table.name}: {odd[0].path!r} is a count or a score, and not a verdict."
            raise UnclearError(cause, "Say what decides.", field="passed")
        # Taken for the verdict after all, it is refused at its first odd cell rather than passed over.
        self._fields["passed"] = odd[0].path

    def _is_mostly_blank(self) -> bool:
        """Whether the verdict is a `success` that the script wrote only where it crashed."""
        column = self._roles.column("passed")
        return self.is_weak and column is not None and 2 * len(column.cells) < len(self._roles.columns.rows)

    def _overrides_verdict(self) -> bool:
        """A score that the user asked for overrides a verdict by name, and a threshold overrides a weak one."""
        if "passed" in self._roles.mapped:
            return False
        if self._metric:
            return True
        if self.pass_at is None:
            return False
        return "score" in self._roles.mapped or (self.is_weak and self.has_deciding_score)

    def _metric_path(self, metric: str, new: list[TableColumn]) -> str:
        """Return the column that the map's `metric` means."""
        if self._roles.columns.at(metric) is not None:
            return metric
        name = fields.snake(metric)
        numeric = [column for column in new if column.kind in ("number", "flag")]
        longer = []
        for column in numeric:
            if name in (column.name, column.score_name):
                return column.path
            if column.name.startswith(f"{name}_") and column.name.endswith("score"):
                longer.append(column)
        if len(longer) != 1:
            known = [column.name for column in numeric]
            raise fields.unmatched(self._roles.columns.table.name, "metric", metric, known)
        return longer[0].path

    def _score_suffices(self) -> bool:
        score = self._roles.column("score")
        if score is None:
            return False
        return self.pass_at is not None or values.all_binary(score.numbers)

    def _read_label(self, free: list[TableColumn]) -> None:
        """A judge's label says which way is good, and the score beside it does not."""
        label = self._judges_label(free)
        if label is None:
            return
        columns = self._roles.columns
        has_scored_words = "score" in self._fields and label.kind != "outcome"
        if not has_scored_words or go_together(columns.at(label.path) or (), columns.numbers("score")):
            self._take_label(label)

    def _take_label(self, label: TableColumn) -> None:
        check = label_check(label)
        if check:
            self._fields["passed"] = check
            if "score" in self._fields and "score" not in self._roles.mapped and label.kind != "outcome":
                self._fields["scores.label_score"] = self._fields.pop("score")
        elif self._fields.keys() & {"score", "passed"}:
            cause = f"{self._roles.columns.table.name}: nothing says which of the labels under {label.path!r} is good."
            raise UnclearError(cause, "Name the label that passes.", field="passed")

    def _judges_label(self, free: list[TableColumn]) -> TableColumn | None:
        """A judge's `label` has a score or an explanation beside it. Beside a prediction, it is the right answer."""
        names = {column.name for column in self._roles.found.values()}
        if not names & {"score", "explanation"} or any(name.startswith("pred") for name in names):
            return None
        for column in free:
            if column.name == "label" and column.kind in ("text", "outcome"):
                return column
        return None

    def _choose_score(self) -> None:
        """Find the score that `pass_at` is for, or that is a verdict if it is all 0 or 1."""
        if "score" in self._fields or (self.has_verdict() and not self.is_weak):
            return
        main = self._main_score()
        if main is None:
            return
        # Only a threshold says that higher is better. Until then it stays a named score.
        self.deciding = "score" if self.pass_at is not None else "deciding score"
        self._fields[self.deciding] = main.path
        self._roles.columns.lenient.add(self.deciding)
        if self.pass_at is not None:
            self._roles.notes.append(f"{main.path!r} decides pass or fail. Choose with --map score=COLUMN.")

    def _main_score(self) -> TableColumn | None:
        scores = self._measures.scores
        for column in scores:
            if column.path == self._roles.earlier.get("score"):
                return column
        rising = [column for column in scores if standard_direction(column.name) != "lower"]
        main = [column for column in rising if words.MAIN_SCORE.search(column.name)]
        main = _preferring(main, _is_overall_score)
        main = _preferring(main, lambda column: not column.parents)
        if len(main) == 1:
            return main[0]
        if self.pass_at is not None:
            if len(rising) == 1:
                return rising[0]
            return next(filter(_is_usual_metric, rising), None)
        if len(scores) != 1:
            return None
        [only] = scores
        if standard_direction(only.name) != "higher" or words.CONTINUOUS.search(only.name):
            return None
        return only if is_only_result(only, self._roles.results(with_measures=True)) else None

    def _find_reason(self, new: list[TableColumn]) -> None:
        """Take the explanation and the error that stand beside whatever decides."""
        verdicts = self._roles.columns.paths_of("passed")
        deciding = verdicts[0] if verdicts else self._fields.get(self.deciding, "")
        stem = fields.snake(deciding).removesuffix("_score").removesuffix("_passed")
        free = [column for column in self._roles.free(new) if column.kind in ("text", "blank")]
        reasons = list(filter(_is_reason, free))
        beside = [column for column in reasons if fields.snake(column.path).startswith(stem)]
        if beside:
            self._roles.give("reason", beside[0].path)
        elif len(reasons) == 1:
            self._roles.give("reason", reasons[0].path)
        for column in free:
            if stem and fields.snake(column.path) == f"{stem}_error":
                self._roles.give("error", column.path)

    def has_grades(self) -> bool:
        return self.has_verdict() or self.has_deciding_score or self._measures.exist

    def doubt(self) -> str:
        """Return why a table with no verdict cannot be read by its scores alone, if so."""
        is_named = self._roles.exported or self._roles.mapped & {"passed", "score"}
        if is_named or self.has_verdict() or self._score_suffices():
            return ""
        if self.pass_at is not None and self.has_deciding_score:
            return ""
        if self.pass_at is not None and self._measures.scores:
            return "nothing says which score the threshold is for"
        if self._had_only_scores or "score" in self._roles.earlier:
            return ""
        checks = checks_among(self._roles.results(with_measures=True))
        # Several checks of 0 and 1 are as likely a table of metrics. A lone one may well be meant as the verdict.
        is_lone = len(checks) == 1 and words.PASSED.search(checks[0].name) and not self.has_deciding_score
        if is_lone or any(check not in self._measures.scores for check in checks):
            return "nothing says which columns make the verdict"
        return ""

    def unstated_verdict(self) -> str:
        """Return why a suite's first table may have a verdict, although it seems to have only scores."""
        roles = self._roles
        is_known_format = roles.exported or roles.preset or roles.columns.has(RECORDER_MARKER)
        is_settled = self._had_only_scores or roles.earlier.keys() & {"passed", "score"} or "passed" in roles.mapped
        is_decided = self.score_wins or self.has_verdict() or self.has_deciding_score
        if is_known_format or is_settled or is_decided or not self._measures.exist:
            return ""
        return possible_verdict(roles)

    def what_decides(self) -> dict[str, str]:
        """Return the entries of a map that would decide as this did."""
        if "passed" in self._roles.columns.absent:
            return {}
        if "passed" in self._roles.preset and not self._roles.mapped & {"passed", "score"}:
            return {}  # The format's own reader says so each time.
        decided = {}
        if self.has_verdict() and not self.score_wins:
            decided["passed"] = self._fields.get("passed") or self._fields["status"]
        if self.has_deciding_score and (not decided or "score" in self._roles.mapped):
            decided["score"] = self._fields[self.deciding]
        return decided


def _preferring(columns: list[TableColumn], is_preferred: Callable[[TableColumn], bool]) -> list[TableColumn]:
    """Return the preferred columns, or all if none is."""
    return list(filter(is_preferred, columns)) or columns


def _is_overall_score(column: TableColumn) -> bool:
    return column.name == "score" or bool(words.OVERALL.search(column.name))


def _is_usual_metric(column: TableColumn) -> bool:
    return not column.parents and bool(standard_direction(column.name))


def _is_reason(column: TableColumn) -> bool:
    return column.name != "finish_reason" and bool(words.REASON.search(column.name))
