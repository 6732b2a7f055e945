"""Home-made tables: one trial a row. Whole columns are converted at once, which is what makes it fast."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, repeat
from types import MappingProxyType
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, SKIP, Trial
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import Columns, key_of
from evalstore.readers.plain import trial_rows
from evalstore.readers.plain.compound_fields import CompoundFields
from evalstore.readers.plain.grading import Grading
from evalstore.readers.plain.outcomes import ChunkOutcomes, Outcomes
from evalstore.readers.plain.roles import Roles, holds_prose
from evalstore.readers.plain.verdict_columns import as_check
from evalstore.readers.reading import FileReading, ReadOptions, UnclearError
from evalstore.readers.source import explained
from evalstore.readers.tables import EXPORT_DIRECTIONS, EXPORT_MARKER, Chunk, Table

_Batch = list[Sequence[Any]]
"""A column for each field of `Trial`."""
_OUTCOME = Trial._fields.index("outcome")


def read(
    table: Table, options: ReadOptions, *, format: str = "plain", preset: Mapping[str, str] = MappingProxyType({})
) -> FileReading:
    """`preset` gives the columns of a known format. Like a guess, it yields to the user's map."""
    reading = FileReading(table.name, f"{format} {table.format}")
    batches = _PlainReader(table, options, reading, preset).batches()
    reading.trials = chain.from_iterable(map(_trials, batches))
    return reading


def _trials(batch: _Batch) -> Iterator[Trial]:
    make: Callable[..., Trial] = tuple.__new__  # Trial's own constructor is three times slower.
    return map(make, repeat(Trial), zip(*batch, strict=True))


def _holds_runs(chunk: Chunk) -> bool:
    """Some scripts append a line for each run, with its cases inside."""
    from evalstore.readers.json_likeness import SAMPLE, holds_cases

    return any(map(holds_cases, chunk.objects[:SAMPLE]))


class _PlainReader:
    def __init__(self, table: Table, options: ReadOptions, reading: FileReading, preset: Mapping[str, str]) -> None:
        self.mapping = fields.checked_map(options.map)
        metric = self.mapping.pop("metric", None)
        self.table = table
        self.options = options
        self.reading = reading
        self.columns = Columns(table, self.mapping)
        self.roles = Roles(self.columns, preset)
        self.grading = Grading(self.roles, options.pass_at, metric)
        self.outcomes = Outcomes(self.roles, self.grading, reading)
        self.compound = CompoundFields(self.columns)
        self.systems: list[str] = []
        self.count = 0

    def batches(self) -> Iterator[_Batch]:
        try:
            with closing(self.table), explained(self.table.name):
                table = trial_rows.without_summaries(self.table, self.reading)
                table = trial_rows.unfolded(table, self.mapping)
                yield from self.in_order(chunk for chunk in table.chunks if chunk.rows)
            self.finish()
        except UnclearError as error:
            from evalstore.readers.plain import advice

            raise advice.complete(error, self.roles, self.grading, self.options) from None

    def in_order(self, chunks: Iterator[Chunk]) -> Iterator[_Batch]:
        """Scores of 0 and 1 are verdicts only if the whole file has no others, so their rows wait for its end."""
        waiting: deque[tuple[_Batch, ChunkOutcomes]] = deque()
        for chunk in chunks:
            waiting.append(self.converted(chunk))
            while waiting:
                batch, decided = waiting[0]
                if decided.if_graded:
                    if not self.outcomes.graded:
                        break
                    batch[_OUTCOME] = decided.if_graded()
                waiting.popleft()
                yield batch
        while waiting:
            batch, _ = waiting.popleft()
            yield batch

    def converted(self, chunk: Chunk) -> tuple[_Batch, ChunkOutcomes]:
        new = self.roles.load(chunk)
        if self.count:
            self.grading.add_scores(new)
        else:
            self.grading.settle(new)
            self.refuse_summary(chunk)
            self.refuse_doubt()
            self.note_run()
        if new:
            self.systems = self.roles.systems()
        self.count += len(chunk.rows)
        get = self.columns.converted
        inputs = get("input")
        score = get("score")
        scores = self.compound.scores(without=self.grading.spent)
        deciding = score if self.grading.deciding == "score" else self.columns.numbers(self.grading.deciding)
        decided = self.outcomes.decide(chunk, deciding, scores)
        types, tags = self.compound.traits()
        ids = self.compound.ids(inputs)
        for path in self.systems:
            self.compound.refuse_matrix(ids, path)
        by_field = {
            "id": ids,
            "outcome": decided.outcomes,
            "type": types,
            "variant": get("variant"),
            "tags": tags,
            "input": inputs,
            "expected": get("expected"),
            "output": get("output"),
            "reason": self.compound.reasons(),
            "score": score,
            "scores": scores,
            "latency": get("latency"),
            "tokens": self.compound.tokens(),
            "cost": get("cost"),
            "trial": get("trial"),
            "rerun": get("rerun"),
            "row": chunk.rows,
        }
        return [by_field[field] for field in Trial._fields], decided

    def refuse_summary(self, chunk: Chunk) -> None:
        """Scores under a mere name, with no input, output or verdict, are as likely a run's as a case's."""
        if self.roles.mapped & {"id", "input"} or self.roles.exported:
            return
        roles = self.columns.roles
        _, first_row = next(chunk.records())
        names_cases = "id" in roles or "input" in roles
        is_sure = words.is_summary(first_row) or (not names_cases and _holds_runs(chunk))
        proposal = None
        if not is_sure:
            if not self.grading.scores or self.looks_like_cases():
                return
            if "id" in roles or self.roles.unique_texts():
                proposal = {"id": roles.get("id", "")}
        raise UnclearError(
            f"{self.table.name} looks like a summary, with a row for each run or group and none for each case.",
            "Record a file that has each case's own result. If these rows are the cases, give --map id=COLUMN.",
            proposal=proposal,
        )

    def looks_like_cases(self) -> bool:
        roles = self.columns.roles
        if roles.keys() & {"input", "output", "score", "passed", "status"}:
            return True
        if words.ID.search(fields.snake(roles.get("id", ""))):
            return True
        if any(map(holds_prose, self.roles.unique_texts())):
            return True
        has_checks = any(column.kind == "flag" and column.parents for column in self.roles.found.values())
        return has_checks and len(self.columns.rows) > 1

    def refuse_doubt(self) -> None:
        doubt = self.grading.doubt()
        if doubt is None:
            return
        self.columns.check_map()
        cause, column = doubt
        raise UnclearError(
            f"{self.table.name}: {cause}.",
            "Give --map passed=COLUMN for each check that must hold, or --map score=COLUMN.",
            proposal={"passed": as_check(column) if self.grading.has_verdict() else ""},
        )

    def note_run(self) -> None:
        """terminal-bench dates each trial, and Phoenix and our exports give scores their directions."""
        exported_directions = self.columns.at(EXPORT_DIRECTIONS)
        if self.roles.exported and exported_directions:
            for name, direction in values.obj(values.structure(exported_directions[0])).items():
                if direction in ("higher", "lower"):
                    self.reading.better[name] = direction
        started = self.columns.at("trial_started_at")
        if started:
            self.reading.began = min(filter(None, map(values.moment, started)), default=None)
        for column in self.roles.found.values():
            if column.name == "direction" and column.parents and column.cells:
                score_name = column.parents[-1]
                if all(cell == "maximize" for cell in column.cells):
                    self.reading.better[score_name] = "higher"
                elif all(cell == "minimize" for cell in column.cells):
                    self.reading.better[score_name] = "lower"

    def finish(self) -> None:
        if not self.count:
            raise EvalstoreError(f"{self.table.name} has no cases.", "Check that the eval ran to its end.")
        self.columns.check_map()
        missing = self.outcomes.missing
        if missing[SKIP] == self.count:
            raise UnclearError(
                f"{self.table.name} has no verdict or score for any case.", "Grade the run.", proposal={"passed": ""}
            )
        notes = self.reading.notes
        notes += self.roles.notes
        if missing[ERROR]:
            notes.append(f"Results with no verdict or score count as errors: {missing[ERROR]}.")
        if missing[SKIP] and not self.outcomes.has_only_scores:
            notes.append(f"Results with no verdict or score count as skipped: {missing[SKIP]}.")
        for path, cell in self.columns.unreadable.items():
            notes.append(f"Cells under {path!r} that are not numbers, such as {cell[:40]!r}, count as missing.")
        notes += self.notes_on_unused()

    def notes_on_unused(self) -> list[str]:
        roles = self.columns.roles
        ignored = self.ignored_columns()
        notes = []
        if "passed" in roles:
            verdict = roles["passed"]
            rivals = [name for name in ignored if key_of(name) in fields.SYNONYMS["passed"]]
            if self.grading.score_wins:
                notes.append(f"{roles['score']!r} decides pass or fail, not {verdict!r}.")
            elif rivals and "passed" not in self.mapping:
                others = fields.listed(rivals)
                notes.append(f"{verdict!r} decides pass or fail, not {others}. Choose with --map passed=COLUMN.")
        if ignored and self.reading.format.startswith("plain"):
            notes.append(f"Ignored {fields.listed(ignored)}. To use one: --map type=COLUMN, --map tags.NAME=COLUMN.")
        return notes

    def ignored_columns(self) -> list[str]:
        """Return the table's columns of which nothing is used, not even something nested."""
        free = self.roles.free()
        used = {column.source for column in self.roles.found.values() if column not in free}
        used |= {EXPORT_MARKER, EXPORT_DIRECTIONS}
        top_level = [column.path for column in free if column.is_top_level]
        return [name for name in top_level if name not in used]
