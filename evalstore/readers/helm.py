"""HELM's per_instance_stats.json: each instance has a list of statistics, of which a few are metrics."""

import re
from typing import Any

from evalstore.readers import plain, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

_BOOKKEEPING = re.compile(r"num_|finish_reason_|training_|prompt_truncated|batch_size|inference_|logprob|max_prob")
_COSTS = {"latency": "inference_runtime", "input_tokens": "num_prompt_tokens", "output_tokens": "num_output_tokens"}


def read(table: Table, options: ReadOptions) -> FileReading:
    return plain.read(table.rewritten(_plain_rows), options, format="HELM", preset={"scores": "stats"})


def _plain_rows(instance: dict[str, Any]) -> list[dict[str, Any]]:
    name = values.label(instance.get("instance_id"))
    # A perturbed copy of an instance keeps its id.
    perturbation = values.obj(instance.get("perturbation")).get("name")
    if perturbation:
        name += f" ({values.label(perturbation)})"
    stats = values.entries(instance.get("stats"))
    means = {key: values.obj(stat).get("mean") for key, stat in stats.items()}
    metrics = {key: mean for key, mean in means.items() if not _BOOKKEEPING.match(key)}
    row = {"instance_id": name, "trial": instance.get("train_trial_index"), "stats": metrics}
    for field, key in _COSTS.items():
        row[field] = means.get(key)
    return [row]
