"""Choose what decides a home-made table's outcomes, and which of its columns are scores."""

from collections.abc import Callable
from functools import partial

from evalstore.model.metrics import standard_direction
from evalstore.model.trial import FAIL, PASS, Outcome
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import key_of, verdict_of
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn
from evalstore.readers.plain.verdict_columns import (
    WEAK,
    as_check,
    checks_among,
    go_together,
    guess_verdict,
    holds_checks,
    is_count,
    label_check,
)
from evalstore.readers.reading import UnclearError


class Grading:
    def __init__(self, roles: Roles, pass_at: float | None, metric: str | None) -> None:
        self._roles = roles
        self._fields = roles.columns.roles
        self.pass_at = pass_at
        self._metric = metric
        self.scores: list[TableColumn] = []
        """The columns that plainly measure quality."""
        self.deciding = "score"
        """The field that holds the score from which verdicts may come."""
        self.score_wins = False
        """Whether that score overrides a verdict that was only guessed at."""
        self.spent: set[str] = set()
        """The keys under `metrics` that turned out to be latency, tokens or cost."""

    @property
    def is_weak(self) -> bool:
        """Whether the verdict was guessed from a name, such as `ok`, that may only say that the call worked."""
        return "passed" not in self._roles.mapped and key_of(self._fields.get("passed", "")) in WEAK

    @property
    def has_deciding_score(self) -> bool:
        return self.deciding in self._fields

    def settle(self, new: list[TableColumn]) -> None:
        """Decide by the first chunk. Later ones can only add scores."""
        mapped = self._roles.mapped
        if self._roles.exported:
            return
        if self._metric:
            self._fields["score"] = self._metric_path(self._metric, new)
            mapped.add("score")
        if "score" not in mapped:
            self._find_verdict(self._roles.results(new))
        self.add_scores(new)
        self._choose_score()
        self.score_wins = self._overrides_verdict()
        self._find_reason(new)

    def _find_verdict(self, free: list[TableColumn]) -> None:
        if not self.has_verdict():
            self._read_label(free)
        if not self.has_verdict() and not self._score_suffices():
            self._guess_verdict(free)
        if not self.has_verdict():
            # Taken for the verdict after all, it is refused at its first odd cell rather than passed over.
            odd = [column for column in free if key_of(column.path) in fields.SYNONYMS["passed"]]
            if odd:
                self._fields["passed"] = odd[0].path

    def _overrides_verdict(self) -> bool:
        """A score that the user asked for overrides a guessed verdict, and a threshold overrides a weak one."""
        if "passed" in self._roles.mapped:
            return False
        if self._metric:
            return True
        if self.pass_at is None:
            return False
        return "score" in self._roles.mapped or (self.is_weak and self.has_deciding_score)

    def add_scores(self, new: list[TableColumn]) -> None:
        """Take the new columns that are scores. Those inside the column of scores are read with it."""
        holder = self._fields.get("scores")
        for field in words.COST_NAMES:
            cost = self._roles.column(field)
            if cost and cost.source == holder and field not in self._roles.mapped:
                self.spent.add(cost.path.split(".")[1])
        if self._roles.exported:
            return
        for column in self._roles.results(new):
            is_held = column.source == holder and len(column.steps) == 2
            if _is_named_like_score(column):
                if column.kind in ("number", "blank"):
                    self.scores.append(column)
                    if not is_held:
                        self._name_score(column)
                elif column.kind == "flag" and is_held:
                    self.scores.append(column)
            elif _is_other_measure(column):
                self._name_score(column)

    def _name_score(self, column: TableColumn) -> None:
        field = f"scores.{column.score_name}"
        if field in self._fields and self._fields[field] != column.path:
            field = f"scores.{fields.snake(column.path)}"
        self._fields[field] = column.path
        self._roles.columns.lenient.add(field)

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

    def has_verdict(self) -> bool:
        status = self._roles.column("status")
        return "passed" in self._fields or (status is not None and status.is_yes_or_no)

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
        score = self._roles.column("score")
        has_scored_words = score is not None and label.kind != "outcome"
        if has_scored_words and not go_together(columns.at(label.path) or (), columns.numbers("score")):
            return
        check = label_check(label)
        if check:
            self._fields["passed"] = check
            if has_scored_words:
                self._fields["scores.label_score"] = self._fields.pop("score")
        elif score:
            raise UnclearError(
                f"{columns.table.name}: {score.path!r} only numbers the labels under {label.path!r}, "
                "and nothing says which of them is good.",
                f"Name the label that passes, or if 1 passes, give --map score={score.path}.",
                proposal={"passed": as_check(label)},
            )

    def _judges_label(self, free: list[TableColumn]) -> TableColumn | None:
        """A judge's `label` has a score or an explanation beside it. Beside a prediction, it is the right answer."""
        names = {column.name for column in self._roles.found.values()}
        if not names & {"score", "explanation"} or any(name.startswith("pred") for name in names):
            return None
        for column in free:
            if column.name == "label" and column.kind in ("text", "outcome"):
                return column
        return None

    def _guess_verdict(self, free: list[TableColumn]) -> None:
        chosen = [column.path for column in guess_verdict(free)]
        if chosen:
            self._fields["passed"] = fields.AND.join(chosen)
            self._roles.notes.append(
                f"The verdict comes from {fields.listed(chosen)}. Choose with --map passed=COLUMN."
            )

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
        rising = [column for column in self.scores if standard_direction(column.name) != "lower"]
        main = [column for column in rising if words.MAIN_SCORE.search(column.name)]
        main = _preferring(main, _is_overall_score)
        main = _preferring(main, lambda column: not column.parents)
        if len(main) == 1:
            return main[0]
        if self.pass_at is not None:
            if len(rising) == 1:
                return rising[0]
            return next(filter(_is_usual_metric, rising), None)
        if len(self.scores) == 1 and rising:
            [only] = rising
            if words.is_score(only.name) and not words.CONTINUOUS.search(only.name):
                return only
        return None

    def _find_reason(self, new: list[TableColumn]) -> None:
        """Take the explanation and the error that stand beside whatever decides."""
        verdicts = self._roles.columns.paths_of("passed")
        deciding = verdicts[0] if verdicts else self._fields.get(self.deciding, "")
        stem = fields.snake(deciding).removesuffix("_score").removesuffix("_passed")
        free = [column for column in self._roles.free(new) if column.kind in ("text", "blank")]
        reasons = list(filter(_is_reason, free))
        beside = [column for column in reasons if fields.snake(column.path).startswith(stem)]
        if beside:
            self._fields.setdefault("reason", beside[0].path)
        elif len(reasons) == 1:
            self._fields.setdefault("reason", reasons[0].path)
        for column in free:
            if stem and fields.snake(column.path) == f"{stem}_error":
                self._fields.setdefault("error", column.path)

    def has_scores(self) -> bool:
        is_mapped = any(field.partition(".")[0] == "scores" for field in self._roles.mapped)
        return self.has_deciding_score or bool(self.scores) or is_mapped

    def lacks_grade(self) -> bool:
        return self.doubt() is not None or not (self.has_verdict() or self.has_scores())

    def doubt(self) -> tuple[str, TableColumn] | None:
        """Return why the first chunk's outcomes cannot be trusted, if so, and a column that may say better."""
        if "passed" in self._roles.mapped or self.score_wins or self._roles.exported:
            return None
        if self.has_verdict():
            return self._doubt_about_verdict()
        if "score" in self._roles.mapped or self._score_suffices():
            return None
        return self._doubt_without_verdict()

    def _doubt_about_verdict(self) -> tuple[str, TableColumn] | None:
        """A verdict that fails nothing is in doubt if another likely column does fail a case that it passes."""
        verdicts = self._roles.columns.verdicts()
        if self.fails_a_case(verdicts):
            return None
        free = self._roles.results()
        rivals = []
        for check in checks_among(free):
            if check.name == "solved" or (self.is_weak and "correct" in check.name):
                rivals.append(check)
        if self.is_weak and not self.has_deciding_score:
            rivals += filter(holds_checks, free)
        for rival in rivals:
            if (PASS, FAIL) in zip(verdicts, self._verdicts_in(rival), strict=True):
                return f"{self._fields['passed']!r} is true although {rival.path!r} fails", rival
        return None

    def _doubt_without_verdict(self) -> tuple[str, TableColumn] | None:
        if self.pass_at is not None and self.has_deciding_score:
            return None
        for check in checks_among(self._roles.results()):
            if check not in self.scores:
                return "nothing says which columns make the verdict", check
        if self.has_deciding_score or not self.scores:
            return None
        if self.pass_at is not None:
            return "nothing says which score the threshold is for", self.scores[0]
        if len(self.scores) > 1 and all(map(_may_be_systems_verdict, self.scores)):
            return "several scores are 0 or 1, and nothing says which is the verdict", self.scores[0]
        return None

    def fails_a_case(self, verdicts: list[Outcome | None]) -> bool:
        """Whether one of this chunk's verdicts fails a row that has no error."""
        errors = self._roles.columns.converted("error")
        return (FAIL, False) in zip(verdicts, errors, strict=True)

    def held_checks(self) -> list[Outcome | None]:
        """Return what a column of checks that nothing uses says of each row."""
        for column in self._roles.results():
            if holds_checks(column):
                return self._verdicts_in(column)
        return [None] * len(self._roles.columns.rows)

    def _verdicts_in(self, column: TableColumn) -> list[Outcome | None]:
        return self._roles.columns.each("passed", partial(values.or_none, verdict_of), column.path)


def _is_named_like_score(column: TableColumn) -> bool:
    if words.NOT_A_SCORE.search(column.name) or is_count(column.name):
        return False
    if words.is_score(column.name):
        return True
    return bool(column.parents and words.RESULT_HOLDER.search(column.parents[-1]))


def _is_other_measure(column: TableColumn) -> bool:
    """Whether a column has numbers that are worth keeping, though nothing says that they measure quality."""
    if column.kind != "number" or column.parents:
        return False
    return fields.is_trait(column.name) and column.name != "version" and not words.NOT_A_SCORE.search(column.name)


def _preferring(columns: list[TableColumn], is_preferred: Callable[[TableColumn], bool]) -> list[TableColumn]:
    """Return the preferred columns, or all if none is."""
    return list(filter(is_preferred, columns)) or columns


def _is_overall_score(column: TableColumn) -> bool:
    return column.name == "score" or bool(words.OVERALL.search(column.name))


def _is_usual_metric(column: TableColumn) -> bool:
    return not column.parents and bool(standard_direction(column.name))


def _is_reason(column: TableColumn) -> bool:
    return column.name != "finish_reason" and bool(words.REASON.search(column.name))


def _may_be_systems_verdict(score: TableColumn) -> bool:
    return not score.parents and not standard_direction(score.name) and values.all_binary(score.numbers)
