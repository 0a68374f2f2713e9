"""Whether the paper's score S orders a comparison's encoders as the tuned probe does."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from specviz.text import Text, named

if TYPE_CHECKING:
    from specviz.studies.comparison import Comparison


def on_s(comparison: Comparison) -> str:
    """Where the order by S departs from the tuned one, and why."""
    contest = comparison.contest
    scores = np.array(comparison.measure("S"))
    if not contest.paired:
        return "The order by S cannot be checked, since these sets have no shared held-out error."
    test = f"test {contest.unit}"
    clear = list(zip(*np.nonzero(contest.beats), strict=True))
    if not clear:
        return f"The order by S cannot be checked, since the {test} tell no two encoders apart."
    missed = [(better, worse) for better, worse in clear if scores[better] <= scores[worse]]
    pairs = f"the {len(clear)} pairs" if len(clear) > 1 else "the one pair"
    if not missed:
        return f"S agrees with the tuned probe on {pairs} that the {test} tell apart."

    tuned, plain = comparison.tuned_errors, comparison.paper_errors
    better, worse = max(missed, key=lambda pair: tuned[pair[1]] - tuned[pair[0]])
    one, other = comparison.encoders[better], comparison.encoders[worse]
    if plain[better] >= plain[worse]:
        why = "S is measured on the paper's probe, which under-fits " + named(one.name)
        why += f": that probe errs on {plain[better]:.3f} there."
    elif one.margin > max(other.margin, 0):
        why = "S divides by d_eff, which is larger for " + named(one.name)
        why += (
            f" ({one.spectrum.d_eff:.1f} against {other.spectrum.d_eff:.1f}), although that does "
            "its probe no harm."
        )
    else:
        why = Text(
            f"S rewards the mean margin of the paper's probe ({one.margin:.2f} against "
            f"{other.margin:.2f}), which can be small where most rows are narrowly right."
        )
    if len(clear) > 1:
        pairs = f"{len(missed)} of {pairs}"
    place = "level with" if scores[better] == scores[worse] else "below"
    verdict = f"S misses the order of {pairs} that the {test} tell apart. It puts "
    verdict += named(one.name) + f" {place} " + named(other.name)
    verdict += f", although their tuned errors are {tuned[better]:.3f} and {tuned[worse]:.3f}. "
    return verdict + why
