"""The lowest of several certificates, with its choice paid for.

Each of the m candidates holds at delta / m, so by the union bound all hold at once at delta.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from specviz.bounds.base import Certificate
from specviz.bounds.problem import LABELLED_TEST, TRAIN, Problem


@dataclass(frozen=True)
class Best:
    kind: str
    bound: float  # at delta / among, so a little above that certificate's own figure
    among: int


def best_without_test_labels(
    problem: Problem, certificates: Mapping[str, Certificate]
) -> Best | None:
    """Of the bounds on the fitted probe."""
    candidates = [
        each
        for each in certificates.values()
        if LABELLED_TEST not in each.reads and not each.is_noisy and each.own_probe is None
    ]
    return _lowest(candidates, problem)


def best_from_train_rows(problem: Problem, certificates: Mapping[str, Certificate]) -> Best | None:
    """Of the bounds that need no test row and bring a fixed probe of their own."""
    candidates = [
        each
        for each in certificates.values()
        if each.reads == (TRAIN,) and each.other_probe and not each.is_noisy
    ]
    return _lowest(candidates, problem)


def _lowest(candidates: Sequence[Certificate], problem: Problem) -> Best | None:
    """None if all of them are in doubt."""
    if not (sound := [each for each in candidates if not each.in_doubt]):
        return None
    lowest = min(sound, key=lambda each: each.bound)
    among = len(candidates)
    return Best(lowest.key, lowest.shared_with(among - 1, problem), among)
