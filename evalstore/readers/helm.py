"""HELM's per_instance_stats.json: each instance has a list of statistics, of which a few are metrics."""

import re
from typing import Any

from evalstore.readers import plain, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

_BOOKKEEPING = re.compile(r"num_|finish_reason_|training_|prompt_truncated|batch_size|inference_|logprob|max_prob")
_COSTS = {"latency": "inference_runtime", "input_tokens": "num_prompt_tokens", "output_tokens": "num_output_tokens"}


def read(table: Table, options: ReadOptions) -> FileReading:
    return plain.read(table.rewritten(_standard), options, format="HELM", preset={"scores": "stats"})


def _standard(instance: dict[str, Any]) -> list[dict[str, Any]]:
    stats = values.entries(instance.get("stats"))
    name = values.label(instance.get("instance_id"))
    # A perturbed copy of an instance keeps its id.
    if perturbation := values.obj(instance.get("perturbation")).get("name"):
        name += f" ({values.label(perturbation)})"
    row = {
        "instance_id": name,
        "trial": instance.get("train_trial_index"),
        "stats": {key: values.obj(stat).get("mean") for key, stat in stats.items() if not _BOOKKEEPING.match(key)},
    }
    return [row | {field: values.obj(stats.get(key)).get("mean") for field, key in _COSTS.items()}]
