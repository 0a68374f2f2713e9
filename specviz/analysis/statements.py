"""What each figure does and does not promise, in words that every output shares."""

import numpy as np

from specviz.analysis.results import Analysis
from specviz.bounds import CERTIFICATES
from specviz.bounds.base import TRAIN

_FOR_ALL_WEIGHTS = ", ".join(key for key, c in CERTIFICATES.items() if c.holds_for_all_weights)
_ON_TEST_ROWS = ", ".join(key for key, c in CERTIFICATES.items() if c.reads != (TRAIN,))

ASSUMPTIONS = (
    "The rows are independent draws from the distribution that the error is measured on. Exact "
    "repeats are removed; near-copies and augmented views cannot be seen, and void this.",
    "The encoder was not trained on these rows, and the list of classes was known in advance.",
    "A separate test file comes from the same distribution as the train rows.",
    "Each certificate holds by itself. To quote the lowest of m, divide δ by m first.",
    f"Keeping the best of several C or β is covered for these alone: {_FOR_ALL_WEIGHTS}. Trying "
    "several seeds, prior shares or transforms (centring, truncation) and keeping the best is not.",
    "Tuning anything while watching the test error voids the certificates that rest on untouched "
    f"test rows: {_ON_TEST_ROWS}.",
)


def warnings(analysis: Analysis) -> tuple[str, ...]:
    found = analysis.spectrum.warnings
    probe = analysis.probe
    if not probe.converged:
        cause = (
            "Without l2, separable rows have no finite optimum. " * analysis.settings.unpenalised
        )
        found.append(
            f"{cause}The fit stopped after {probe.iterations} iterations without converging. "
            "The certificates hold for the weights at which it stopped."
        )
    if analysis.paper.bound is None:
        found.append("The mean margin is not positive, so the paper formula does not apply.")
    absent = np.flatnonzero(np.bincount(analysis.train_labels, minlength=analysis.k) == 0)
    if len(absent):
        found.append(
            f"{len(absent)} of {analysis.k} classes have no train row, "
            f"such as {analysis.classes[absent[0]]}."
        )
    spellings = {name.casefold(): name for name in analysis.classes}
    if twins := [name for name in analysis.classes if spellings[name.casefold()] != name]:
        found.append(
            f"{twins[0]} and {spellings[twins[0].casefold()]} differ only in letter case, "
            "and count as two classes."
        )
    if analysis.test_error is None:
        found.append("The test rows have no labels, so there is no held-out error or holdout.")
    return tuple(found)
