"""Home-made tables: one trial a row. Whole columns are converted at once, which is what makes it fast."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice, repeat
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.spool import Held, Spool
from evalstore.model.trial import AGENT_FIELDS, ERROR, SCORED, SKIP, Outcome, Trial
from evalstore.readers import fields, totals, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import Columns
from evalstore.readers.plain import trial_rows
from evalstore.readers.plain.compound_fields import CompoundFields
from evalstore.readers.plain.grading import Grading
from evalstore.readers.plain.measures import Measures
from evalstore.readers.plain.outcomes import ChunkOutcomes, Outcomes
from evalstore.readers.plain.roles import Roles, holds_prose
from evalstore.readers.plain.verdict_columns import is_usual_verdict
from evalstore.readers.reading import FileReading, ReadOptions, UnclearError
from evalstore.readers.source import explained
from evalstore.readers.tables import EXPORT_DIRECTIONS, EXPORT_MARKER, RECORDER_MARKER, Chunk, Table
lazy from evalstore.readers.json_likeness import SAMPLE, holds_cases
lazy from evalstore.readers.plain import advice

_Batch = list[Sequence[Any]]
"""A column for each field of `Trial`."""
_OUTCOME = Trial._fields.index("outcome")


def read(
    table: Table, options: ReadOptions, *, format: str = "plain", preset: Mapping[str, str] = frozendict()
) -> FileReading:
    """`preset` gives the columns of a known format. Like a guess, it yields to the user's map."""
    reading = FileReading(table.name, f"{format} {table.format}")
    batches = _PlainReader(table, options, reading, preset, format).batches()
    reading.trials = chain.from_iterable(map(_trials, batches))
    return reading


def _trials(batch: _Batch) -> Iterator[Trial]:
    make: Callable[..., Trial] = tuple.__new__  # Trial's own constructor is three times slower.
    return map(make, repeat(Trial), zip(*batch, strict=True))


def _without_bare_verdicts(batch: _Batch, decided: ChunkOutcomes) -> _Batch:
    """Take back the verdicts that scores of 0 and 1 gave."""
    for index in decided.bare:
        decided.outcomes[index] = SCORED
    batch[_OUTCOME] = decided.outcomes
    return batch


def _calls_or_none(calls: str, messages: str, outcome: Outcome | None) -> str:
    """In a table that has tool calls, an answer with a blank cell made none. That is how OpenAI says so."""
    if calls or messages or outcome in (ERROR, SKIP):
        return calls
    return "[]"


def _holds_runs(chunk: Chunk) -> bool:
    """Some scripts append a line for each run, with its cases inside."""
    return any(map(holds_cases, chunk.objects[:SAMPLE]))


class _PlainReader:
    def __init__(
        self, table: Table, options: ReadOptions, reading: FileReading, preset: Mapping[str, str], format: str
    ) -> None:
        self.mapping = fields.checked_map(options.map)
        metric = self.mapping.pop("metric", None)
        self.table = table
        self.options = options
        self.reading = reading
        self.columns = Columns(table, self.mapping)
        self.format = format
        earlier = options.settled.roles
        self.roles = Roles(self.columns, preset, earlier if earlier.get("format") == format else {})
        self.measures = Measures(self.roles, reading, options.settled.columns)
        self.grading = Grading(self.roles, self.measures, options, metric)
        self.outcomes = Outcomes(
            self.roles, self.measures, self.grading, reading, looks_for_outages=options.looks_for_outages
        )
        self.compound = CompoundFields(self.columns)
        self.systems: list[str] = []
        self.count = 0
        self.tally: Counter[str] = Counter()
        """The outcomes, if there are totals to hold them to."""

    def batches(self) -> Iterator[_Batch]:
        try:
            with closing(self.table), explained(self.table.name):
                table = trial_rows.without_summaries(self.table, self.reading)
                table = trial_rows.unfolded(table, self.mapping)
                for batch in self.in_order(chunk for chunk in table.chunks if chunk.rows):
                    if table.totals:
                        self.tally.update(batch[_OUTCOME])
                    yield batch
            self.finish()
        except UnclearError as error:
            raise advice.complete(error, self.roles, self.options) from None

    def in_order(self, chunks: Iterator[Chunk]) -> Iterator[_Batch]:
        """Scores of 0 and 1 are verdicts only if the whole file has no others, so their rows wait for its end."""
        waiting: list[tuple[Held, ChunkOutcomes]] = []
        spool = Spool()
        first_two = list(islice(chunks, 2))
        self.columns.has_every_row = len(first_two) < 2
        for chunk in chain(first_two, chunks):
            batch, decided = self.converted(chunk)
            if (waiting or decided.bare) and not self.outcomes.scores_are_graded:
                waiting.append((spool.hold(pickle.dumps(batch)), decided))
                continue
            for held, earlier in waiting:
                yield _without_bare_verdicts(pickle.loads(bytes(held)), earlier)
            waiting.clear()
            yield _without_bare_verdicts(batch, decided)
        for held, _ in waiting:
            yield pickle.loads(bytes(held))

    def converted(self, chunk: Chunk) -> tuple[_Batch, ChunkOutcomes]:
        new = self.roles.load(chunk)
        if self.count:
            self.measures.add(new)
        else:
            self.refuse_summary(chunk)
            self.grading.settle(new)
            self.refuse_scores_of_runs()
            self.refuse_doubt()
            self.note_directions()
        if new:
            self.outcomes.outages.add(new)
            self.systems = self.roles.systems()
            if self.options.settled.is_same_version or RECORDER_MARKER in chunk.names:
                # These are known to be repeats, and a router may give one to another model.
                self.systems = [path for path in self.systems if path != self.columns.roles.get("model")]
        self.count += len(chunk.rows)
        get = self.columns.converted
        inputs = get("input")
        score = get("score")
        scores = self.measures.by_row()
        deciding = score if self.grading.deciding == "score" else self.columns.numbers(self.grading.deciding)
        decided = self.outcomes.decide(chunk, deciding, scores)
        types, tags = self.compound.traits()
        ids = self.compound.ids(inputs)
        for path in self.systems:
            self.compound.refuse_matrix(ids, path)
        by_field: dict[str, Sequence[Any]] = {field: get(field) for field in AGENT_FIELDS}
        reasons = self.compound.reasons_of_checks(by_field["checks"]) if self.reason_is_a_checks() else get("reason")
        by_field |= {
            "id": ids,
            "outcome": decided.outcomes,
            "type": types,
            "variant": get("variant"),
            "tags": tags,
            "input": inputs,
            "expected": get("expected"),
            "output": get("output"),
            "reason": self.compound.reasons(reasons, decided.outages),
            "score": score,
            "scores": scores,
            "latency": get("latency"),
            "tokens": self.compound.tokens(),
            "cost": get("cost"),
            "trial": get("trial"),
            "rerun": get("rerun"),
            "row": chunk.rows,
            "counts": [None] * len(chunk.rows),
        }
        if "tool_calls" in self.columns.roles and not self.roles.exported:
            by_field["tool_calls"] = list(
                map(_calls_or_none, by_field["tool_calls"], by_field["messages"], decided.outcomes, strict=True)
            )
        return [by_field[field] for field in Trial._fields], decided

    def reason_is_a_checks(self) -> bool:
        """Whether the column that was taken for the reason is that of one check among the row's."""
        roles = self.columns.roles
        holder, _, _ = roles.get("reason", "").rpartition(".")
        is_inside = "checks" in roles and holder.startswith(f"{roles['checks']}.")
        return is_inside and "reason" not in self.roles.mapped

    def refuse_summary(self, chunk: Chunk) -> None:
        _, first_row = next(chunk.records())
        names_cases = self.columns.roles.keys() & {"id", "input"}
        if self.may_be_summary() and (words.is_summary(first_row) or (not names_cases and _holds_runs(chunk))):
            raise self.summary_error()

    def refuse_scores_of_runs(self) -> None:
        """Scores under a mere name, with no input, output or verdict, are as likely a run's as a case's."""
        if self.may_be_summary() and self.measures.scores and not self.looks_like_cases():
            raise self.summary_error()

    def may_be_summary(self) -> bool:
        return not self.roles.mapped & {"id", "input"} and not self.roles.exported

    def summary_error(self) -> UnclearError:
        return UnclearError(
            f"{self.table.name} looks like a summary, with a row for each run or group and none for each case.",
            "Record a file that has each case's own result. If these rows are the cases, give --map id=COLUMN.",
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
        doubt = self.grading.doubt() or self.grading.unstated_verdict()
        if doubt:
            self.columns.check_map()
            remedy = "Say what decides. Give --map passed= once for each check that must hold."
            raise UnclearError(f"{self.table.name}: {doubt}.", remedy, field="passed")

    def note_directions(self) -> None:
        """Phoenix and our exports give scores their directions."""
        exported_directions = self.columns.at(EXPORT_DIRECTIONS)
        if self.roles.exported and exported_directions:
            for name, direction in values.obj(values.structure(exported_directions[0])).items():
                if direction in ("higher", "lower"):
                    self.reading.better[name] = direction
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
        outcomes = self.outcomes
        self.columns.check_map(self.options.may_lack(only_errors=outcomes.states_only_errors))
        # In a suite that has had grades, this is an outage.
        if outcomes.ungraded == self.count and not self.roles.earlier:
            raise UnclearError(
                f"{self.table.name} has no verdict or score for any case.", "Grade the run.", field="passed"
            )
        self.check_totals()
        self.settle()
        notes = self.reading.notes
        notes += self.roles.notes
        if outcomes.outage_count:
            notes.append(f"Results that tell of an outage count as errors: {outcomes.outage_count}.")
        if outcomes.ungraded:
            notes.append(f"Results with no verdict or score count as errors: {outcomes.ungraded}.")
        if outcomes.undecided:
            notes.append(f"Results without the deciding score count as skipped: {outcomes.undecided}.")
        for path, cell in self.columns.unreadable.items():
            notes.append(f"Cells under {path!r} that are not numbers, such as {cell[:40]!r}, count as missing.")
        notes += self.notes_on_unused()

    def check_totals(self) -> None:
        """What the user asked for may differ from what the script counted, and is then only noted."""
        name = self.table.name
        missing = totals.missing_cases(self.table.totals, self.tally)
        if missing:
            remedy = "Record a file that has every case. If these are all that ran, say so under [map]: rows ="
            raise UnclearError(f"{name}: {missing}.", f'{remedy} "{self.table.path_of_rows}".')
        other = totals.other_passes(self.table.totals, self.tally)
        if other and (self.roles.mapped & {"passed", "score"} or self.grading.pass_at is not None):
            self.reading.notes.append(f"The file's own total differs: {other}.")
        elif other:
            raise UnclearError(f"{name}: {other}.", "Say what decides.", field="passed")

    def settle(self) -> None:
        """Say how the table was read, for the suite's next one."""
        if self.roles.exported:
            return
        self.reading.roles |= self.roles.what_names() | self.grading.what_decides() | {"format": self.format}

    def notes_on_unused(self) -> list[str]:
        roles = self.columns.roles
        ignored = self.ignored_columns()
        notes = []
        if "passed" in roles:
            verdict = roles["passed"]
            flat = [column for column in self.roles.results(with_measures=True) if not column.parents]
            rivals = [column.path for column in flat if is_usual_verdict(column)]
            if self.grading.score_wins:
                notes.append(f"{roles['score']!r} decides pass or fail, not {verdict!r}.")
            elif rivals and "passed" not in self.roles.mapped:
                others = fields.listed(rivals)
                notes.append(f"{verdict!r} decides pass or fail, not {others}. Choose with --map passed=COLUMN.")
        if ignored and self.reading.format.startswith("plain"):
            how = "--map type=COLUMN, tags.NAME=COLUMN or scores.NAME=COLUMN"
            notes.append(f"Ignored {fields.listed(ignored)}. To use one: {how}.")
        return notes

    def ignored_columns(self) -> list[str]:
        """Return the table's columns of which nothing is used, not even something nested."""
        free = self.roles.free()
        used = {column.source for column in self.roles.found.values() if column not in free}
        used |= {self.columns.roles.get(field, "").partition(".")[0] for field in AGENT_FIELDS}
        used |= {EXPORT_MARKER, EXPORT_DIRECTIONS, *self.outcomes.outages.telling}
        top_level = [column.path for column in free if column.is_top_level]
        return [name for name in top_level if name not in used]
