"""HELM's per_instance_stats.json: each instance has a list of statistics, of which a few are metrics."""

import re
from typing import Any

from evalstore.readers import plain, scorers, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table, chunk_of

_BOOKKEEPING = re.compile(r"num_|finish_reason_|training_|prompt_truncated|batch_size|inference_|logprob|max_prob")
_COSTS = {"latency": "inference_runtime", "input_tokens": "num_prompt_tokens", "output_tokens": "num_output_tokens"}
_VERDICTS = ("chain_of_thought_correctness", "exact_match")
"""These are 0 or 1 by definition. The first that a run has decides."""


def read(table: Table, options: ReadOptions) -> FileReading:
    # HELM writes an instance once for each of the run's metric classes.
    numbers = []
    rows: dict[str, dict[str, Any]] = {}
    for number, instance in scorers.records(table):
        key = values.text([instance.get(name) for name in ("instance_id", "perturbation", "train_trial_index")])
        if key not in rows:
            numbers.append(number)
            rows[key] = _empty_row(instance)
        _add_stats(rows[key], instance)
    metrics: set[str] = set()
    for row in rows.values():
        metrics.update(row["stats"])
    preset = {"scores": "stats"}
    verdict = next((name for name in _VERDICTS if name in metrics), None)
    if verdict:
        preset["passed"] = f"stats.{verdict}"
    for row in rows.values():
        if metrics and not row["stats"]:
            row["error"] = "No metric gave a result."
    chunk = chunk_of(numbers, list(rows.values()), f"{table.name}, {table.unit}")
    return plain.read(table._replace(chunks=iter([chunk])), options, format="HELM", preset=preset)


def _empty_row(instance: dict[str, Any]) -> dict[str, Any]:
    name = values.label(instance.get("instance_id"))
    # A perturbed copy of an instance keeps its id.
    perturbation = values.obj(instance.get("perturbation")).get("name")
    if perturbation:
        name += f" ({values.label(perturbation)})"
    return {"instance_id": name, "trial": instance.get("train_trial_index"), "stats": {}}


def _add_stats(row: dict[str, Any], instance: dict[str, Any]) -> None:
    stats = values.entries(values.structure(instance.get("stats")))
    means = values.named_numbers({name: values.obj(stat).get("mean") for name, stat in stats.items()})
    for name, mean in means.items():
        if not _BOOKKEEPING.match(name):
            row["stats"][name] = mean
    for field, name in _COSTS.items():
        if name in means:
            row[field] = means[name]
