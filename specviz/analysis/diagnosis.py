"""Plain causes of a loose bound, each with the measurements that point to it."""

import numpy as np
from scipy import special

from specviz.analysis.results import Analysis, Diagnosis
from specviz.bounds.anchored import Anchored
from specviz.theory.spectrum import cumulative_share

_Finding = tuple[str, str, dict[str, float]] | None  # the message, the advice and the evidence


def diagnose(analysis: Analysis) -> tuple[Diagnosis, ...]:
    found = {cause: check(analysis) for cause, check in DIAGNOSES.items()}
    return tuple(Diagnosis(cause, *finding) for cause, finding in found.items() if finding)


def _few_labels(analysis: Analysis) -> _Finding:
    n, each = analysis.n_train, analysis.n_train / analysis.k
    if each >= 30 and n >= 200:
        return None
    price = analysis.randomized.bound - analysis.randomized.empirical_loss
    return (
        f"There are {n:,} train rows, {each:.0f} a class. Complexity and confidence, which shrink "
        f"as labels are added, put {price:.2f} on the randomized certificate.",
        "Label more rows; the label budget estimates how many.",
        {"n_train": n, "rows_per_class": each, "price": price},
    )


def _few_prior_rows(analysis: Analysis) -> _Finding:
    on_train = analysis.sample.squares.mean(axis=0)
    unseen = float(on_train[on_train > 10 * analysis.family.values].sum())
    if unseen < 0.03 or analysis.n_prior >= 2 * analysis.d:
        return None
    return (
        f"The prior rests on {analysis.n_prior:,} rows in {analysis.d:,} dimensions, and "
        f"{unseen:.0%} of the train rows' variance lies in directions that those rows all but "
        "miss.",
        "Add unlabelled rows, which cost no labels, or give the prior a larger share.",
        {"n_prior": analysis.n_prior, "d": analysis.d, "unseen_variance": unseen},
    )


def _weak_features(analysis: Analysis) -> _Finding:
    # The anchor's error is held out, yet needs no test label.
    error, guess = analysis.bounds[Anchored.key].details()["anchor_error"], analysis.vacuous_at
    if error < 0.8 * guess:
        return None
    return (
        f"On train rows that it did not see, a probe errs on {error:.0%}; always naming the "
        f"commonest class errs on {guess:.0%}. The labels are hardly predicted.",
        "No bound can be below the true error. Check that labels line up with rows, raise C, "
        "or try another encoder.",
        {"held_out_error": error, "majority_error": guess},
    )


def _tail_weights(analysis: Analysis) -> _Finding:
    # The train rows' own variance, so that a prior of too few rows is not blamed on the weights.
    values = analysis.sample.squares.mean(axis=0)
    order = np.argsort(-values)
    values, energy = values[order], analysis.energy[order]
    if len(values) < 4 or energy.sum() <= 0:
        return None
    # The first direction is left out of the variance, since a shared mean can take nearly all.
    head = 2 + int(np.searchsorted(cumulative_share(values[1:]), 0.95))
    share = float(energy[head:].sum() / energy.sum())
    if share < 0.4:
        return None
    return (
        f"{share:.0%} of the probe's weight lies beyond direction {head}, where only 5% of the "
        "variance is (the first direction aside). Weight there is dear under the spectral prior.",
        "Lower C, keep only the top directions, or train on the bound.",
        {"weight_share": share, "first_tail_direction": head + 1},
    )


def _dominant_mean(analysis: Analysis) -> _Finding:
    spectrum = analysis.spectrum
    if spectrum.mean_share < 0.5:
        return None
    return (
        f"The mean row takes {spectrum.mean_share:.0%} of the variance. It decides d_eff alone "
        f"({spectrum.d_eff:.1f}, against {spectrum.d_eff_centered:.1f} centred) and leaves the "
        "probe less to work with at this C.",
        "Centre the features.",
        {
            "mean_share": spectrum.mean_share,
            "d_eff": spectrum.d_eff,
            "d_eff_centered": spectrum.d_eff_centered,
        },
    )


def _duplicates(analysis: Analysis) -> _Finding:
    repeats = analysis.spectrum.repeats
    if not len(repeats.dropped):
        return None
    return (
        f"{len(repeats.dropped):,} rows repeat others and were left out; "
        f"{repeats.conflicting:,} of them had a conflicting label.",
        "Where there are exact copies there are often near-copies, which cannot be seen here and "
        "make every certificate too optimistic. Check the source.",
        {"dropped": len(repeats.dropped), "conflicting": repeats.conflicting},
    )


def _class_imbalance(analysis: Analysis) -> _Finding:
    counts = np.bincount(analysis.train_labels, minlength=analysis.k)
    chi_squared = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    could_be_chance = special.chdtrc(analysis.k - 1, chi_squared) > 1e-4
    if counts.max() < 5 * counts.min() or could_be_chance:
        return None
    return (
        f"The largest class has {counts.max():,} train rows and the smallest {counts.min():,}. "
        f"A certificate must get below {analysis.vacuous_at:.2f} to beat naming the largest.",
        "The certificates bound the overall error and say little of rare classes; "
        "look at the loss by class.",
        {"largest": int(counts.max()), "smallest": int(counts.min())},
    )


def _not_converged(analysis: Analysis) -> _Finding:
    if analysis.probe.converged:
        return None
    return (
        f"The fit stopped after {analysis.probe.iterations} iterations short of an optimum, so "
        "the margin, S and Φ depend on where it stopped.",
        "Use a finite, smaller C.",
        {"iterations": analysis.probe.iterations},
    )


DIAGNOSES = {
    "not-converged": _not_converged,
    "weak-features": _weak_features,
    "few-labels": _few_labels,
    "few-prior-rows": _few_prior_rows,
    "dominant-mean": _dominant_mean,
    "tail-weights": _tail_weights,
    "class-imbalance": _class_imbalance,
    "duplicates": _duplicates,
}
