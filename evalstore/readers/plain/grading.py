"""Choose what decides a home-made table's outcomes, and which of its columns are scores."""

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
        return "passed" not in self._roles.mapped and key_of(self._fields.get("passed", "")) in WEAK

    def settle(self, new: list[TableColumn]) -> None:
        """Decide by the first chunk. Later ones can only add scores."""
        mapped = self._roles.mapped
        if self._roles.exported:
            return
        if self._metric:
            self._fields["score"] = self._metric_path(self._metric, new)
            mapped.add("score")
        free = self._roles.results(new)
        self._read_label(free)
        if not self.has_verdict() and "score" not in mapped and not self._score_suffices():
            self._guess_verdict(free)
        if not self.has_verdict() and "score" not in mapped:
            # Taken for the verdict after all, it is refused at its first odd cell rather than passed over.
            odd = [one for one in free if key_of(one.path) in fields.SYNONYMS["passed"]]
            if odd:
                self._fields["passed"] = odd[0].path
        self.add_scores(new)
        self._choose_score()
        named = "score" in mapped and (self.pass_at is not None or bool(self._metric))
        by_threshold = self.is_weak and self.pass_at is not None and self.deciding in self._fields
        self.score_wins = "passed" not in mapped and (named or by_threshold)
        self._find_reason(new)

    def add_scores(self, new: list[TableColumn]) -> None:
        holder = self._fields.get("scores")
        for field in words.COST_NAMES:
            if (column := self._roles.column(field)) and column.source == holder and field not in self._roles.mapped:
                self.spent.add(column.path.split(".")[1])
        for one in self._roles.results(new):
            is_named = words.is_score(one.name) or any(map(words.RESULT_HOLDER.search, one.parents[-1:]))
            is_plain = is_named and not words.NOT_A_SCORE.search(one.name) and not is_count(one.name)
            is_held = one.source == holder and len(one.steps) == 2
            if self._roles.exported or not (one.kind == "number" or (one.kind in ("blank", "flag") and is_plain)):
                continue
            if is_plain and (is_held or one.kind != "flag"):
                self.scores.append(one)
            is_other = not one.parents and fields.is_trait(one.name) and one.name != "version"
            if not is_held and one.kind != "flag" and not words.NOT_A_SCORE.search(one.name) and (is_plain or is_other):
                self._name_score(one)

    def _name_score(self, column: TableColumn) -> str:
        field = f"scores.{column.score_name}"
        if self._fields.setdefault(field, column.path) != column.path:
            field = f"scores.{fields.snake(column.path)}"
            self._fields[field] = column.path
        self._roles.columns.lenient.add(field)
        return field

    def _metric_path(self, metric: str, new: list[TableColumn]) -> str:
        if self._roles.columns.at(metric) is not None:
            return metric
        name = fields.snake(metric)
        numeric = [one for one in new if one.kind in ("number", "flag")]
        exact = [one for one in numeric if name in (one.name, one.score_name)]
        longer = [one for one in numeric if one.name.startswith(f"{name}_") and one.name.endswith("score")]
        if not exact and len(longer) != 1:
            raise fields.unmatched(self._roles.columns.table.name, "metric", metric, [one.name for one in numeric])
        return (exact or longer)[0].path

    def has_verdict(self) -> bool:
        status = self._roles.column("status")
        return "passed" in self._fields or (status is not None and status.is_yes_or_no)

    def _score_suffices(self) -> bool:
        score = self._roles.column("score")
        return score is not None and (self.pass_at is not None or set(score.numbers) <= {0, 1})

    def _read_label(self, free: list[TableColumn]) -> None:
        """A judge's label says which way is good, and the score beside it does not."""
        label = next((one for one in free if one.name == "label" and one.kind in ("text", "outcome")), None)
        others = {one.name for one in self._roles.found.values()}
        is_judged = others & {"score", "explanation"} and not any(name.startswith("pred") for name in others)
        if label is None or not is_judged or self.has_verdict() or "score" in self._roles.mapped:
            return
        score = self._roles.column("score")
        columns = self._roles.columns
        if (
            score
            and label.kind != "outcome"
            and not go_together(columns.at(label.path) or (), columns.numbers("score"))
        ):
            return
        if check := label_check(label):
            self._fields["passed"] = check
            if score and label.kind != "outcome":
                self._fields["scores.label_score"] = self._fields.pop("score")
        elif score:
            raise UnclearError(
                f"{self._roles.columns.table.name}: {score.path!r} only numbers the labels under {label.path!r}, "
                "and nothing says which of them is good.",
                f"Name the label that passes, or if 1 passes, give --map score={score.path}.",
                proposal={"passed": as_check(label)},
            )

    def _guess_verdict(self, free: list[TableColumn]) -> None:
        if chosen := [one.path for one in guess_verdict(free)]:
            self._fields["passed"] = fields.AND.join(chosen)
            self._roles.notes.append(
                f"The verdict comes from {fields.listed(chosen)}. Choose with --map passed=COLUMN."
            )

    def _choose_score(self) -> None:
        """Find the score that `pass_at` is for, or that is a verdict if it is all 0 or 1."""
        if "score" in self._fields or (self.has_verdict() and not self.is_weak):
            return
        rising = [one for one in self.scores if standard_direction(one.name) != "lower"]
        main = [one for one in rising if words.MAIN_SCORE.search(one.name)]
        main = [one for one in main if words.OVERALL.search(one.name) or one.name == "score"] or main
        main = [one for one in main if not one.parents] or main
        if len(main) != 1 and self.pass_at is not None:
            usual = [one for one in rising if standard_direction(one.name) and not one.parents]
            main = rising if len(rising) == 1 else usual[:1]
        elif len(main) != 1 and len(self.scores) == 1:
            main = [one for one in rising if words.is_score(one.name) and not words.CONTINUOUS.search(one.name)]
        if len(main) == 1:
            # Only a threshold says that higher is better. Until then it stays a named score.
            self.deciding = "score" if self.pass_at is not None else "deciding score"
            self._fields[self.deciding] = main[0].path
            self._roles.columns.lenient.add(self.deciding)
            if self.pass_at is not None:
                self._roles.notes.append(f"{main[0].path!r} decides pass or fail. Choose with --map score=COLUMN.")

    def _find_reason(self, new: list[TableColumn]) -> None:
        """Take the explanation and the error that stand beside whatever decides."""
        deciding = [*self._roles.columns.paths_of("passed"), self._fields.get(self.deciding, "")]
        stem = fields.snake(deciding[0]).removesuffix("_score").removesuffix("_passed")
        free = [one for one in self._roles.free(new) if one.kind in ("text", "blank")]
        reasons = [one for one in free if words.REASON.search(one.name) and one.name != "finish_reason"]
        beside = [one for one in reasons if fields.snake(one.path).startswith(stem)]
        if beside or len(reasons) == 1:
            self._fields.setdefault("reason", (beside or reasons)[0].path)
        for one in free:
            if stem and fields.snake(one.path) == f"{stem}_error":
                self._fields.setdefault("error", one.path)

    def has_scores(self) -> bool:
        is_mapped = any(field.partition(".")[0] == "scores" for field in self._roles.mapped)
        return self.deciding in self._fields or bool(self.scores) or is_mapped

    def lacks_grade(self) -> bool:
        return self.doubt() is not None or not (self.has_verdict() or self.has_scores())

    def doubt(self) -> tuple[str, TableColumn] | None:
        """Return why the first chunk's outcomes cannot be trusted, if so, and a column that may say better."""
        if "passed" in self._roles.mapped or self.score_wins or self._roles.exported:
            return None
        free = self._roles.results(list(self._roles.found.values()))
        checks = checks_among(free)
        if not self.has_verdict():
            return None if "score" in self._roles.mapped or self._score_suffices() else self._unsure(checks)
        verdicts = self._roles.columns.verdicts()
        errors = self._roles.columns.each("error", values.flag)
        if any(verdict == FAIL and not error for verdict, error in zip(verdicts, errors, strict=True)):
            return None
        rivals = [one for one in checks if one.name == "solved" or (self.is_weak and "correct" in one.name)]
        if self.is_weak and self.deciding not in self._fields:
            rivals += filter(holds_checks, free)
        for rival in rivals:
            if (PASS, FAIL) in zip(verdicts, self._said(rival), strict=True):
                return f"{self._fields['passed']!r} is true although {rival.path!r} fails", rival
        return None

    def held_checks(self) -> list[Outcome | None]:
        """Return what a column of checks that nothing uses says of each row."""
        free = self._roles.results(list(self._roles.found.values()))
        holder = next(filter(holds_checks, free), None)
        return self._said(holder) if holder else [None] * len(self._roles.columns.rows)

    def _said(self, column: TableColumn) -> list[Outcome | None]:
        return self._roles.columns.each("passed", lambda cell: values.or_none(verdict_of, cell), column.path)

    def _unsure(self, checks: list[TableColumn]) -> tuple[str, TableColumn] | None:
        unscored = [one for one in checks if one not in self.scores]
        if self.pass_at is not None and self.deciding in self._fields:
            return None
        if unscored:
            return "nothing says which columns make the verdict", unscored[0]
        if self.deciding in self._fields or not self.scores:
            return None
        if self.pass_at is not None:
            return "nothing says which score the threshold is for", self.scores[0]
        are_systems = all(not one.parents and not standard_direction(one.name) for one in self.scores)
        if are_systems and len(self.scores) > 1 and all(set(one.numbers) <= {0, 1} for one in self.scores):
            return "several scores are 0 or 1, and nothing says which is the verdict", self.scores[0]
        return None
