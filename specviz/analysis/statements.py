"""What each figure does and does not promise, in words that every output shares."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from specviz.bounds import CERTIFICATES, titled
from specviz.bounds.problem import TRAIN
from specviz.data.groups import WIDER_GROUPS
from specviz.data.split import TEST_SHARE
from specviz.display.sections import Items, Paragraph, Section
from specviz.quote import rounded_up
from specviz.text import joined
from specviz.theory.margins import class_errors
from specviz.words import capital

if TYPE_CHECKING:
    from specviz.analysis.results import Analysis, Check

_FOR_ALL_WEIGHTS = titled(key for key, c in CERTIFICATES.items() if c.holds_for_all_weights)
_ON_TEST_ROWS = titled(key for key, c in CERTIFICATES.items() if c.reads != (TRAIN,))

_ASSUMPTIONS = (
    "The rows, or the groups if you name any, are independent draws from the distribution that "
    "the error is measured on. The checks see exact repeats and near-copies; they cannot see rows "
    "that are merely related, such as different scans of one patient.",
    "The encoder was not trained on these rows, and the list of classes was known in advance.",
    "A separate test file comes from the same distribution as the train rows, and a head of your "
    "own has never seen it.",
    "Each certificate holds by itself. To quote the lowest of m, divide δ by m first.",
    f"Keeping the best of several C or β is covered for these alone: {_FOR_ALL_WEIGHTS}. Trying "
    "several seeds, prior or held-out shares, or transforms (centring, truncation) and keeping the "
    "best is not.",
    "Tuning anything while watching the test error voids the certificates that rest on untouched "
    f"test rows: {_ON_TEST_ROWS}.",
)

_ALMOST_NEVER, _ROWS_TO_TELL = 0.15, 5


def assumptions() -> list[Section]:
    return [Paragraph("Every certificate rests on these assumptions."), Items(_ASSUMPTIONS)]


def doubt(analysis: Analysis, check: Check) -> str:
    """Which certificates a failed check touches, why, and what to do."""
    if len(check.touches) == len(analysis.certificates):
        which = "Every certificate is"
    elif not check.touches:
        which = "Some bounds by class are"
    else:
        which = f"{capital(titled(check.touches))} {'are' if len(check.touches) > 1 else 'is'}"
    return joined([f"{which} in doubt.", check.message, check.advice])


def by_class(analysis: Analysis) -> str:
    """The balanced error, after the sensitivity and specificity if there are two classes."""
    found = analysis.per_class
    assert found is not None

    sentences, new = [], analysis.population("new")
    for rate, code in found.rates.items():
        name, count = found.names[code], found.counts[code]
        if not count:
            sentences.append(f"The {rate} is unknown, since no test row has the class {name}.")
            continue
        at_least = 1 - float(rounded_up(found.bounds[code]))
        limit = (
            "which is in doubt" if found.doubts[code] else f"and at least {at_least:.3f} on {new}"
        )
        sentences.append(
            f"The {rate} (the share found of the class {name}) is {1 - found.errors[code]:.3f} on "
            f"{count:,} test {analysis.unit}, {limit}."
        )
    limit = f"and at most {rounded_up(found.balanced_bound)} on {new}"
    sentences.append(
        f"The balanced error, which counts each class equally, is {found.balanced_error:.3f}, "
        f"{'which is in doubt' if found.balanced_doubts else limit}."
    )
    doubted = sum(map(bool, found.doubts))
    if doubted == analysis.k:
        return " ".join([*sentences, "No bound by class is proved."])
    confidence = f"{1 - analysis.settings.delta:.10g}"
    but = f", except for the {doubted:,} in doubt" if doubted else ""
    sentences.append(f"The bounds by class hold all at once, with probability {confidence}{but}.")
    if "shifted-test" in analysis.failed_checks:
        sentences.append("They hold only for rows like the test rows.")
    return " ".join(sentences)


def doubts(analysis: Analysis) -> list[str]:
    """The failed checks, and then what was assumed in reading, unless a check has told it."""
    failed = [doubt(analysis, check) for check in analysis.failed_checks.values()]
    caveats = [caveat for caveat in analysis.caveats if caveat.cause != WIDER_GROUPS]
    return failed + [caveat.message for caveat in caveats]


def warnings(analysis: Analysis) -> tuple[str, ...]:
    """The gravest first: certificates in doubt, then classes that are almost never found."""
    found = doubts(analysis)
    if (head := analysis.settings.head) is not None and head.warning:
        found.append(head.warning)
    found += _never_found(analysis)
    found += [each for each in analysis.spectrum.warnings if each not in "".join(found)]
    probe = analysis.probe
    if not probe.converged:
        cause = ""
        if analysis.settings.unpenalised:
            cause = "Without l2, separable rows have no finite optimum. "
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
    settings, use = analysis.settings, analysis.label_use
    if settings.test_share != TEST_SHARE and not use.held_out:
        found.append("You brought your own test rows, so the held-out share was not used.")
    if settings.all_labels and use.fitted == analysis.counted.train:
        found.append("Your own prior rows are read without labels, so there are no more to use.")
    if not analysis.n_test:
        found.append(
            "Your head may have been fitted on any of these rows, so there is no held-out error "
            "and only the certificates from train rows are given. For the others, add a test file "
            "that it has never seen."
        )
    elif analysis.test_error is None:
        found.append(
            "The test rows have no labels, so there is no held-out error or held-out bound."
        )
    return tuple(found)


def _never_found(analysis: Analysis) -> list[str]:
    if (by_class := analysis.per_class) is not None:
        role, mistakes, counts = "test", by_class.mistakes, by_class.counts
    else:
        wrong, role = analysis.fitted.train.wrong, "train"
        mistakes, counts = class_errors(wrong, analysis.train_labels, analysis.k)
    hits = counts - mistakes
    missed = np.flatnonzero((counts >= _ROWS_TO_TELL) & (hits <= _ALMOST_NEVER * counts))
    if not len(missed):
        return []
    worst = min(missed, key=lambda code: (hits[code] + 1) / counts[code])
    more = f" So it is with {len(missed) - 1:,} more of the classes." if len(missed) > 1 else ""
    return [
        f"The {analysis.subject} almost never finds the class {analysis.classes[worst]}: it gets "
        f"{hits[worst]:,} of its {counts[worst]:,} {role} {analysis.unit} right.{more} The overall "
        "error and the certificates do not show this."
    ]
