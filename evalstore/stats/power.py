"""Sample sizes for a paired comparison, at 95% confidence and 80% power.

- Cases needed for a change `δ` at disagreement `q` are `(z·sqrt(q) + z'·sqrt(q - δ²))² / δ²`, by Connor's formula. Real
  edits move more cases than reruns do, so this is the best case.
- For a score, `power` uses the gate's t test and budget. Noise comes from the last edit that was neither a break nor a
  fix, else from repeats. With `--variance`, it is `(z + z')² · variance / δ²`.

At `q = 0.15` and `δ = 0.05`, Connor's 469 cases give McNemar's test 78% power; 80% takes 498. The common `q(1-q)`
formula asks for 400, which give 70%.

Here z is 1.96 and z' is 0.842.
"""

from math import ceil, sqrt

from evalstore.stats.distributions import Z_POWER, Z


def cases_needed(disagreement: float, effect: float) -> int | None:
    """Connor's formula. None if the effect exceeds the share of cases that differ, which is impossible."""
    if not 0 < effect <= disagreement:
        return None
    return ceil(((Z * sqrt(disagreement) + Z_POWER * sqrt(disagreement - effect**2)) / effect) ** 2)


def detectable(disagreement: float, cases: int) -> float | None:
    """Solve the same formula for the effect. None if no possible effect fits."""
    size = cases + Z_POWER**2
    if size < Z * Z:
        return None
    effect = sqrt(disagreement) * (Z * sqrt(cases) + Z_POWER * sqrt(size - Z * Z)) / size
    return effect if 0 < effect <= disagreement else None


def cases_needed_for_scores(variance: float, effect: float) -> int:
    """`variance` is that of the per-case differences."""
    return ceil((Z + Z_POWER) ** 2 * variance / effect**2)


def detectable_for_scores(variance: float, cases: int) -> float:
    return (Z + Z_POWER) * sqrt(variance / cases)
