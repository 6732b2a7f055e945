"""What a config can say about metrics, and what their names alone say."""

import re
from collections.abc import Iterable
from math import ceil, inf
from typing import Final, Literal, NamedTuple

from evalstore.model.trial import COUNTS

Better = Literal["higher", "lower", "neither"]
Stat = Literal["mean", "p50", "p95", "each"]
Bound = Literal["max_drop", "max_rise", "min", "max"]

RATES: Final = ("passed", "errors")
"""The metrics that come from outcomes: the share of a case's trials that passed, or that errored."""
BUILT_IN: Final = (*RATES, "score", "latency", "tokens", "cost")
ANY_VALUE: Final = (-inf, inf)


class MetricSettings(NamedTuple):
    """One `[metrics.NAME]` table."""

    name: str
    better: Better | None = None
    range: tuple[float, float] | None = None
    passing: tuple[float, float] = ANY_VALUE
    """The lowest and the highest value that passes: `pass_at` is one of the two."""
    shared: bool = False
    """It is at the top of a config with named suites, not all of which need have the metric."""
    removed: bool = False
    """Only the baseline's config has it. It applies until that change has landed."""
    unlanded: tuple[str, ...] = ()
    """The keys that only the candidate's config sets. Until they land, they cannot loosen what the results say."""


class MetricRule(NamedTuple):
    """One bound of a `[[rules]]` table."""

    metric: str
    bound: Bound
    amount: float
    relative: bool = False
    """The amount is a share of the baseline's value."""
    types: tuple[str, ...] = ()
    stat: Stat = "mean"
    unsure: Literal["warn", "block"] = "warn"
    level: Literal["warn", "block"] = "block"
    change: Literal["", "added", "tightened", "removed"] = ""
    """What the candidate's config did to the rule. A removed one applies until that has landed."""
    built_in: bool = False
    """It is one of the checks that need no setting. Its margin is the smallest move that matters."""
    by_case: bool = False
    """It bounds the pass rate of all variants together, and approving the cases that fell lifts it."""

    @property
    def is_limit(self) -> bool:
        return self.bound in ("min", "max")

    @property
    def sign(self) -> int:
        """The direction that the rule guards against: 1 for up, -1 for down."""
        return 1 if self.bound in ("max_rise", "max") else -1

    @property
    def setting(self) -> str:
        """Such as `max_rise = 20%`."""
        amount = f"{100 * self.amount:g}%" if self.relative else f"{self.amount:g}"
        return f"{self.bound} = {amount}"

    def trials_to_forgive(self, failures: int) -> int | None:
        """For a `min` on each case's passes: the trials among which so many failures would meet it."""
        if (self.metric, self.stat, self.bound) != ("passed", "each", "min") or self.amount >= 1:
            return None
        return ceil(failures / (1 - self.amount) - 1e-9)

    def __str__(self) -> str:
        subject = self.metric if self.stat == "mean" else f"{self.metric} ({self.stat})"
        scope = f" in {', '.join(self.types)}" if self.types else ""
        return f"{self.setting} on {subject}{scope}"


def metric_name(column: str) -> str:
    """A named score keeps its prefix where a built-in metric has its name."""
    short = column.removeprefix("scores.")
    return column if short in BUILT_IN else short


def columns_by_name(columns: Iterable[str]) -> dict[str, str]:
    """Return each metric's column. A named score such as `turns` takes the place of our own count of that name."""
    counts_first = sorted(columns, key=lambda column: column not in COUNTS)
    return {metric_name(column): column for column in counts_first}


def plain_name(name: str) -> str:
    """Return a name without its case and punctuation, so that `answer_relevancy` finds "Answer Relevancy"."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """Return the metric that a user means. A named score may also be written `scores.NAME`."""
    known = list(names)
    if wanted in known:
        return wanted
    short = wanted.removeprefix("scores.")
    if short in known and short not in BUILT_IN:
        return short
    plain = plain_name(short)
    for name in sorted(known, key=len):
        if plain_name(name.removeprefix("scores.")) == plain:
            return name
    return None


_HIGHER = """accuracy adherence bertscore bleu chrf coherence completeness completion conciseness correct correctness
    coverage f1 factuality faithfulness fluency grounded groundedness helpfulness hit match meteor mrr ndcg precision
    quality recall relevance relevancy rouge rougel rougelsum similarity
    acc accurate complete compliance compliant consistency em factual faithful helpful matched ok pass passed ragas
    relevant resolved reward safe safety solved succeeded success valid validity"""
_WHOLE_SCORE = r"((overall|final|total|judge|llm|eval|evaluation|avg|mean|composite|weighted|answer)_)+score|overall"
_LOWER = """bias cer harmfulness hallucinated hallucination hallucinations leakage loss mae maliciousness mse
    perplexity rmse toxic toxicity wer harmful incorrect leaked unsafe wrong"""
_SPENDING = "cost duration latency tokens ttft"
_SUFFIXES = """at avg geval k l mean metric ms rate reference s score seconds usd with without
    final judge llm norm normalized overall pct percent rating ratio raw strict top v value"""
_NEGATIONS = """anti avoid avoids inverse inverted lack low missing no non not per without
    attack cache exploit false injection jailbreak"""
"""Any of these may turn a name's sense round, or take it away."""


def _subject(name: str) -> str:
    """Return the word that says what a name measures: the last, less units and the like. Negations have none."""
    before_brackets = re.sub(r"[(\[].*", "", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", before_brackets)  # camelCase is two words.
    words: list[str] = re.findall(r"f1|[a-z]+", spaced.casefold())
    while len(words) > 1 and words[-1] in _SUFFIXES.split():
        words.pop()
    if not words or set(words) & set(_NEGATIONS.split()):
        return ""
    if words[-2:] == ["noise", "sensitivity"]:
        return "noise sensitivity"
    return words[-1]


def is_spending(name: str) -> bool:
    """Whether a metric is time, tokens or money, of which a share of the baseline is the natural measure."""
    return _subject(name) in _SPENDING.split()


def standard_direction(name: str) -> Better | None:
    subject = _subject(name)
    if name in ("score", "scores.score") or subject in _HIGHER.split() or re.fullmatch(_WHOLE_SCORE, name):
        return "higher"
    if name == "errors" or subject in (*_LOWER.split(), "noise sensitivity") or is_spending(name):
        return "lower"
    return None
