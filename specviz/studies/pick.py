"""The recommended encoder's tuned probe, as certified weights."""

from collections.abc import Sequence
from dataclasses import replace

from specviz.analysis.export import certified_weights
from specviz.errors import InputError
from specviz.progress import Progress, silent
from specviz.studies.alignment import align
from specviz.studies.comparison import Comparison
from specviz.studies.workbench import Workbench
from specviz.text import option


def weights_of_the_pick(
    benches: Sequence[Workbench], comparison: Comparison, progress: Progress = silent
) -> bytes:
    """Its held-out bound is the very one of the recommendation, since delta is divided alike."""
    if len(benches) == 1:
        raise InputError(
            "No weights were saved, since there is only one set to pick from. To save its probe, "
            "analyze it instead (" + option("tune", True) + ")."
        )
    found = comparison.recommendation
    if found is None or found.in_doubt:
        raise InputError("No weights were saved, since no encoder is recommended.")
    bench = align(benches)[comparison.contest.names.index(found.best)]
    settings = comparison.settings
    tuned = replace(settings.for_tuning(), delta=settings.delta / len(benches))
    analysis = bench.analysis(tuned, progress)
    return certified_weights(analysis, picked_among=len(benches))
