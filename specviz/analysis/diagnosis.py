"""Plain causes of a loose bound, each with the measurements that point to it.

Advice names a change of settings only where a fit has shown that it helps. Other changes are left
to the remedies, which recompute them.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import special

from specviz.analysis import breakdown
from specviz.analysis.results import Analysis, Check, Diagnosis, Finding
from specviz.bounds import lowest_of_each_need, titled
from specviz.bounds.holdout import Holdout
from specviz.quote import Quote, rounded_up
from specviz.text import Text, joined, option
from specviz.theory.confidence import clopper_pearson_lower
from specviz.theory.spectrum import cumulative_share

_REMEDIES = "The remedies (" + option("remedies") + ") recompute"
_BUDGET = "the label budget (" + option("budget") + ")"
_ENOUGH_TO_BE_VACUOUS = {"few-labels", "under-fitted", "weak-features", "noisy-labels"}


def diagnose(analysis: Analysis) -> tuple[Diagnosis, ...]:
    found = [
        Diagnosis(c.cause, c.message, c.advice, c.evidence) for c in analysis.checks if c.advice
    ]
    for cause, look in DIAGNOSES.items():
        if finding := look(analysis):
            found.append(Diagnosis(cause, *finding))
    # A loose certificate is no fault while a better one from the same rows says something.
    best = analysis.best_from_train_rows
    that_matter = [best.kind] if best else []
    if analysis.holdout:
        that_matter.append(Holdout.key)
    vacuous = [kind for kind in that_matter if fair_quote(analysis, kind).is_vacuous]
    if vacuous and _ENOUGH_TO_BE_VACUOUS.isdisjoint(each.cause for each in found):
        found.append(why_vacuous(analysis, vacuous[0]))
    return tuple(found)


def fair_quote(analysis: Analysis, kind: str) -> Quote:
    """With δ divided, if it is the certificate that is picked for the user."""
    best = analysis.best_from_train_rows
    if best and best.kind == kind:
        return analysis.quote_of(best)
    return analysis.certificates[kind].quote


def lower_elsewhere(kind: str, quotes: Mapping[str, Quote]) -> str:
    """A sentence on the certificates that do better. It gives no figure, since it picks them."""
    lower = {
        key: quote
        for key, quote in quotes.items()
        if not quote.caveat and quote.bound < quotes[kind].bound
    }
    if not lower:
        return ""
    return f"For a lower certificate that is not vacuous, see {titled(lowest_of_each_need(lower))}."


def doubt_about(kind: str, failed: Iterable[Check]) -> Text:
    """What puts a certificate in doubt and how to settle it, or nothing."""
    return joined(joined([each.message, each.advice]) for each in failed if kind in each.touches)


def why_vacuous(analysis: Analysis, kind: str) -> Diagnosis:
    """The cause and a next step, whether or not a known fault shows."""
    certificate, guess = analysis.certificates[kind], analysis.vacuous_at
    bound = fair_quote(analysis, kind).bound
    probe = analysis.classifier(kind)
    error = max(probe.train.error, analysis.covered_error(kind) or 0)
    message = (
        f"The {certificate.title}, {rounded_up(bound)}, is vacuous: always naming the commonest "
        f"class errs on {guess:.3f}. Its classifier errs on {error:.3f}"
    )
    if error >= 0.9 * guess:
        message += ", and no bound can lie below the true error."
        advice: str = (
            "It takes a better classifier. " + _REMEDIES + " whether a setting gives one. If "
        )
        advice += "none does, it takes more or cleaner labels, or another encoder."
        if analysis.per_class and analysis.per_class.balanced_bound < 0.9 * (1 - 1 / analysis.k):
            advice = "With classes this unequal, quote the bounds by class, which are not vacuous."
    else:
        term, size = max(breakdown.steps(analysis, kind)[1:], key=lambda step: step[1])
        message += (
            f". The proof on {analysis.counted.train:,} train {analysis.unit} has a price too, "
            f"and the largest part of that, {size:.2f}, is {term.meaning}."
        )
        advice = "More labels lower that price, and " + _BUDGET + " estimates how many. "
        advice += _REMEDIES + " what a change of settings gives."
    quotes = {key: fair_quote(analysis, key) for key in analysis.certificates}
    advice = joined([advice, lower_elsewhere(kind, quotes)])
    return Diagnosis("vacuous", message, advice, {"bound": bound, "vacuous_at": guess})


def _few_labels(analysis: Analysis) -> Finding | None:
    n, each = analysis.counted.train, analysis.counted.train / analysis.k
    if each >= 30 and n >= 200:
        return None
    price = analysis.randomized.bound - analysis.randomized.empirical_loss
    return Finding(
        f"There are {n:,} train {analysis.unit}, {each:.0f} a class. Complexity and confidence, "
        f"which shrink as labels are added, put {price:.2f} on the {analysis.randomized.title}.",
        f"Label more {analysis.unit}; " + _BUDGET + " estimates how many rows.",
        {"n_train": n, "rows_per_class": each, "price": price},
    )


def _under_fitted(analysis: Analysis) -> Finding | None:
    trial, settings = analysis.trial, analysis.settings
    gain = trial.anchor_error - trial.error
    is_clear = gain >= max(0.03, 0.2 * trial.anchor_error) and trial.luck < 0.01
    # A balanced probe gives up overall error on purpose, and a low train error is over-fitting.
    is_meant = settings.balanced and trial.anchor_balanced_error - trial.balanced_error < 0.03
    could_fit_more = analysis.train_error > trial.error and not settings.is_tuned
    evidence = {"held_out_error": trial.anchor_error, "attainable_error": trial.error}
    advice = "Tune the probe (" + option("tune", True) + ")."
    if _is_swamped(analysis):
        return Finding(
            f"The rows share a mean that takes {analysis.spectrum.mean_share:.1%} of their "
            "variance, so they look alike to this probe, which does little better than to name "
            "one class for all. That says nothing yet about the features or the labels.",
            advice + " Tuning takes the mean away.",
            evidence,
        )
    if not (is_clear and could_fit_more) or is_meant or settings.head is not None:
        return None
    return Finding(
        f"On train rows that it did not see, a probe with these settings errs on "
        f"{trial.anchor_error:.0%}, and a quick linear classifier with centring and an intercept "
        f"errs on {trial.error:.0%}. The features hold more than this probe uses.",
        advice,
        evidence,
    )


def _is_swamped(analysis: Analysis) -> bool:
    """Whether a shared mean leaves the probe all but constant. It can foil the trial too."""
    trial, settings = analysis.trial, analysis.settings
    only_guesses = trial.anchor_balanced_error >= 0.75 * trial.balanced_chance
    can_be_centred = settings.head is None and not settings.is_tuned
    return analysis.spectrum.mean_share >= 0.9 and only_guesses and can_be_centred


def _weak_features(analysis: Analysis) -> Finding | None:
    trial = analysis.trial
    error = min(trial.balanced_error, trial.anchor_balanced_error)
    too_few_to_tell = _few_labels(analysis) or analysis.counted.train < analysis.d
    is_weak = error - trial.balanced_spread >= 0.75 * trial.balanced_chance
    if not is_weak or too_few_to_tell or _is_swamped(analysis):
        return None
    return Finding(
        f"On train rows that they did not see, the better of two linear classifiers misses "
        f"{error:.0%} of the average class, where a guess misses {trial.balanced_chance:.0%}. "
        "Either the features hardly hold the classes, or the labels are mostly noise.",
        "No bound can lie below the true error. Check that the labels line up with the rows, and "
        "if they do, try another encoder.",
        {
            "held_out_error": trial.anchor_error,
            "majority_error": analysis.vacuous_at,
            "balanced_error": error,
        },
    )


def _noisy_labels(analysis: Analysis) -> Finding | None:
    """Where classes merely overlap, mistakes lie near the boundary. Wrong labels lie anywhere."""
    trial = analysis.trial
    error = min(analysis.train_error, trial.error)
    least_when_sure = clopper_pearson_lower(trial.sure_mistakes, trial.sure_rows, 0.05)
    when_sure = trial.sure_mistakes / trial.sure_rows
    # Naming the commonest class is no yardstick here: with unequal classes it errs little.
    is_high = error >= 0.5 * trial.balanced_chance
    is_suspect = (when_sure if is_high else least_when_sure) >= 0.3 * trial.error
    if not is_suspect or error < 0.1 or _weak_features(analysis) or _under_fitted(analysis):
        return None
    worst = [each.row for each in breakdown.worst_rows(analysis, analysis.paper.key, 10)]
    return Finding(
        f"The train error is {analysis.train_error:.0%}, and a linear classifier errs on "
        f"{when_sure:.0%} even of the rows that it is surest of. Noisy labels are a possible "
        "cause; classes that the features do not separate are the other.",
        f"Check the labels of the worst rows, counting from 0: {', '.join(map(str, worst))}.",
        {"train_error": analysis.train_error, "error_when_sure": when_sure, "worst_rows": worst},
    )


def _few_prior_rows(analysis: Analysis) -> Finding | None:
    on_train = analysis.sample.squares.mean(axis=0)
    unseen = float(on_train[on_train > 10 * analysis.family.values].sum())
    if unseen < 0.03 or analysis.n_prior >= 2 * analysis.d:
        return None
    return Finding(
        f"The prior rests on {analysis.n_prior:,} rows in {analysis.d:,} dimensions, and "
        f"{unseen:.0%} of the train rows' variance lies in directions that those rows all but "
        "miss.",
        "Unlabelled rows join the prior and cost no labels ("
        + option("prior")
        + "). "
        + _REMEDIES
        + " whether a larger share of the rows at hand helps.",
        {"n_prior": analysis.n_prior, "d": analysis.d, "unseen_variance": unseen},
    )


def _tail_weights(analysis: Analysis) -> Finding | None:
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
    return Finding(
        f"{share:.0%} of the probe's weight lies beyond direction {head}, where only 5% of the "
        "variance is (the first direction aside). Weight there is dear under the spectral prior.",
        _REMEDIES + " whether a lower C, fewer directions or training on the bound helps.",
        {"weight_share": share, "first_tail_direction": head + 1},
    )


def _dominant_mean(analysis: Analysis) -> Finding | None:
    spectrum = analysis.spectrum
    if spectrum.mean_share < 0.5:
        return None
    return Finding(
        f"The mean row takes {spectrum.mean_share:.0%} of the variance. It decides d_eff alone "
        f"({spectrum.d_eff:.1f}, against {spectrum.d_eff_centered:.1f} centred).",
        "Compare encoders by the centred d_eff. " + _REMEDIES + " whether centring, which needs an "
        "intercept, helps the bound.",
        {
            "mean_share": spectrum.mean_share,
            "d_eff": spectrum.d_eff,
            "d_eff_centered": spectrum.d_eff_centered,
        },
    )


def _class_imbalance(analysis: Analysis) -> Finding | None:
    counts = np.bincount(analysis.train_labels, minlength=analysis.k)
    chi_squared = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    could_be_chance = special.chdtrc(analysis.k - 1, chi_squared) > 1e-4
    if counts.max() < 5 * counts.min() or could_be_chance:
        return None
    trial = analysis.trial
    advice = "The certificates bound the overall error, so read the errors by class too."
    gain = trial.anchor_balanced_error - trial.balanced_error
    if gain > max(0.05, trial.balanced_spread) and analysis.settings.head is None:
        advice += (
            f" Weighting the classes equally took the balanced error from "
            f"{trial.anchor_balanced_error:.0%} to {trial.balanced_error:.0%} in a quick trial, "
            "though it can raise the overall error. To try it, tune the probe ("
        )
        advice += option("tune", True) + ") and balance it (" + option("balanced", True) + ")."
    return Finding(
        f"The largest class has {counts.max():,} train rows and the smallest {counts.min():,}. "
        f"A certificate must get below {analysis.vacuous_at:.2f} to beat naming the largest.",
        advice,
        {"largest": int(counts.max()), "smallest": int(counts.min())},
    )


def _not_converged(analysis: Analysis) -> Finding | None:
    if analysis.probe.converged:
        return None
    return Finding(
        f"The fit stopped after {analysis.probe.iterations} iterations short of an optimum, so "
        "the margin, S and Φ depend on where it stopped.",
        "Use a finite, smaller C.",
        {"iterations": analysis.probe.iterations},
    )


DIAGNOSES = {
    "not-converged": _not_converged,
    "under-fitted": _under_fitted,
    "weak-features": _weak_features,
    "noisy-labels": _noisy_labels,
    "few-labels": _few_labels,
    "few-prior-rows": _few_prior_rows,
    "dominant-mean": _dominant_mean,
    "tail-weights": _tail_weights,
    "class-imbalance": _class_imbalance,
}
