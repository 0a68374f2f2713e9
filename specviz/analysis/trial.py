"""What a linear classifier could do on these rows, from a quick fit that is scored like the anchor.

It stands in for the tuned probe, which would take several times as long as the whole analysis.
"""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Array, Ints
from specviz.theory.confidence import chance_of_at_least
from specviz.theory.discriminant import discriminant
from specviz.theory.margins import balanced_error, class_errors
from specviz.theory.rows import Rows

_ROWS, _ROWS_A_CLASS, _MOST_VALUES = 4000, 30, 1 << 24


@dataclass(frozen=True)
class Trial:
    """Errors on the train rows that neither the anchor nor the quick classifier saw."""

    anchor_error: float
    error: float
    luck: float  # the chance of such a lead over the anchor, were the two equally good
    anchor_balanced_error: float
    balanced_error: float  # with the classes taken as equally likely
    balanced_spread: float  # its standard error
    balanced_chance: float  # the balanced error of a guess
    sure_rows: int  # the quarter of the rows of which it is surest
    sure_mistakes: int


def run_trial(
    seen: Rows, unseen: Rows, labels: tuple[Ints, Ints], classes: int, anchor_wrong: Array
) -> Trial:
    known, true = labels
    most = min(max(_ROWS, _ROWS_A_CLASS * classes), _MOST_VALUES // seen.width)
    picks = np.sort(np.random.default_rng(0).permutation(seen.count)[:most])
    weights, biases = discriminant(seen.take(picks), known[picks], classes)
    commonness = np.log(np.bincount(known, minlength=classes) + 0.5)

    top, balanced_top = np.empty((2, unseen.count), int)
    lead = np.empty(unseen.count)
    for run, block in unseen.blocks(classes):
        scores = unseen.backend.get(block) @ weights + biases
        balanced_top[run] = scores.argmax(axis=1)
        scores += commonness
        top[run], lead[run] = scores.argmax(axis=1), np.diff(np.sort(scores)[:, -2:])[:, 0]
    wrong, sure = top != true, np.argsort(-lead)[: max(1, unseen.count // 4)]
    mistakes, counts = class_errors(balanced_top != true, true, classes)
    rates, counts = ((mistakes + 1) / (counts + 2))[counts > 0], counts[counts > 0]
    return Trial(
        float(anchor_wrong.mean()),
        float(wrong.mean()),
        chance_of_at_least(int(np.sum(anchor_wrong & ~wrong)), int(np.sum(anchor_wrong != wrong))),
        balanced_error(anchor_wrong, true),
        balanced_error(balanced_top != true, true),
        float(np.sqrt(np.sum(rates * (1 - rates) / counts)) / len(counts)),
        1 - 1 / len(counts),
        len(sure),
        int(wrong[sure].sum()),
    )
