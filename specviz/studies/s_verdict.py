"""Whether the paper's score S orders a comparison's encoders as the tuned probe does."""

import numpy as np

from specviz.studies.comparison import Comparison
from specviz.studies.verdicts import Name


def on_s(comparison: Comparison, name: Name = str) -> str:
    """Where the order by S departs from the tuned one, and why."""
    contest, scores = comparison.contest, np.array(comparison.measure("S"))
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
        why = (
            f"S is measured on the paper's probe, which under-fits {name(one.name)}: that probe "
            f"errs on {plain[better]:.3f} there."
        )
    elif one.margin > max(other.margin, 0):
        why = (
            f"S divides by d_eff, which is larger for {name(one.name)} ({one.spectrum.d_eff:.1f} "
            f"against {other.spectrum.d_eff:.1f}), although that does its probe no harm."
        )
    else:
        why = (
            f"S rewards the mean margin of the paper's probe ({one.margin:.2f} against "
            f"{other.margin:.2f}), which can be small where most rows are narrowly right."
        )
    count = f"{len(missed)} of " * (len(clear) > 1)
    place = "level with" if scores[better] == scores[worse] else "below"
    return (
        f"S misses the order of {count}{pairs} that the {test} tell apart. It puts "
        f"{name(one.name)} {place} {name(other.name)}, although their tuned errors are "
        f"{tuned[better]:.3f} and {tuned[worse]:.3f}. {why}"
    )
