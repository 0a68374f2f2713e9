"""The lowest bound on the fitted probe that reads no test label, with its choice paid for.

Each of the m candidates holds at delta / m, so by the union bound all hold at once at delta.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from specviz.bounds.base import Certificate
from specviz.bounds.problem import LABELLED_TEST, Problem


@dataclass(frozen=True)
class Best:
    kind: str
    bound: float  # at delta / among, so a little above that certificate's own figure
    among: int


def best_without_test_labels(
    problem: Problem, certificates: Mapping[str, Certificate]
) -> Best | None:
    """None if all of them are in doubt."""
    candidates = [
        each
        for each in certificates.values()
        if LABELLED_TEST not in each.reads and not each.is_noisy and each.own_probe is None
    ]
    if not (sound := [each for each in candidates if not each.in_doubt]):
        return None
    lowest = min(sound, key=lambda each: each.bound)
    among = len(candidates)
    stricter = replace(problem, certifier=replace(problem.certifier, delta=problem.delta / among))
    return Best(lowest.key, type(lowest).compute(stricter).bound, among)
