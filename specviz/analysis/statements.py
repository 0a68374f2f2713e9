"""What each figure does and does not promise, in words that every output shares."""

import numpy as np

from specviz.analysis.results import Analysis, Spectrum
from specviz.theory.waterfilling import GRID_SIZE

PAPER = "paper formula"

COVERS = {
    PAPER: "Nothing: an estimate that can fall below the true error.",
    "randomized": "A noisy copy of the probe, from train rows alone.",
    "deployed": "The probe itself, from train rows alone.",
    "deployed_gap": "The probe itself, with unlabelled test rows.",
    "anchored": "The probe itself, by a second probe and unlabelled test rows.",
    "holdout": "The probe itself, from labelled test rows.",
}

ASSUMPTIONS = (
    "The rows are independent draws from the distribution that the error is measured on. Exact "
    "repeats are removed; near-copies and augmented views cannot be seen, and void this.",
    "The encoder was not trained on these rows, and the list of classes was known in advance.",
    "A separate test file comes from the same distribution as the train rows.",
    "Each certificate holds by itself. To quote the lowest of m, divide δ by m first.",
    "Choosing C, β or training on the bound is covered for randomized and deployed. Trying several "
    "seeds, prior shares or transforms (centring, truncation) and keeping the best is not.",
    "Tuning anything while watching the test error voids holdout and anchored, and deployed_gap "
    "too, since all three rest on untouched test rows.",
)


def statement(analysis: Analysis, kind: str) -> str:
    """The exact claim of one certificate, with its bound rounded up."""
    certificate = analysis.certificates[kind]
    n, m, delta = analysis.n_train, analysis.n_test, certificate.delta
    probe = f"the probe trained on the {kind} bound" if kind in analysis.trained else "the probe"
    subject, draw = f"the error of {probe}", f"{n:,} train rows and {m:,} unlabelled test rows"
    if kind in ("randomized", "deployed"):
        draw = f"{n:,} train rows"
    if kind == "holdout":
        draw, method = f"{m:,} test rows", "the one-sided Clopper-Pearson limit"
    elif kind == "anchored":
        method = (
            "Clopper-Pearson limits, at δ/2 each, on an anchor's error "
            f"({analysis.anchored.anchor_error:.4f}) and on its disagreement with the probe "
            f"({analysis.anchored.disagreement:.4f})"
        )
    else:
        spectral = analysis.spectral(kind)
        choice = spectral.choice
        method = (
            f"PAC-Bayes-kl over {GRID_SIZE:,} grid points, at β = {choice.beta:g}, "
            f"ν = {choice.nu:.6g}, t = {choice.scale:.6g}, θ = {choice.theta:g}, with loss "
            f"{spectral.empirical_loss:.5f} and KL {spectral.kl_mean + spectral.kl_variance:.2f}"
        )
    if kind == "randomized":
        subject = f"the error averaged over classifiers drawn from the posterior around {probe}"
    if kind == "deployed_gap":
        method += (
            f", and the empirical Bernstein inequality at τ = {analysis.deployed_gap.tau:.2f}, "
            "each at δ/2"
        )
    return (
        f"With probability at least {1 - delta:.10g} over the draw of the {draw}, {subject} is at "
        f"most {rounded_up(certificate.bound, 4)}. Method: {method}."
    )


def rounded_up(bound: float, digits: int = 3) -> str:
    """A bound that is rounded down would claim more than was proved."""
    return f"{np.ceil(bound * 10**digits - 1e-9) / 10**digits:.{digits}f}"


def spectrum_warnings(spectrum: Spectrum) -> list[str]:
    found = []
    repeats = spectrum.repeats
    if len(repeats.dropped):
        across = f", {repeats.across_roles:,} across roles" if repeats.across_roles else ""
        found.append(
            f"{len(repeats.dropped):,} repeated rows were left out ({repeats.conflicting:,} with "
            f"conflicting labels{across}). The figures describe the distinct rows."
        )
    if spectrum.rows < 2 * spectrum.d:
        found.append(
            f"With {spectrum.rows:,} rows in {spectrum.d:,} dimensions the tail of the spectrum "
            "is poorly measured, and alpha may read too high."
        )
    return found


def warnings(analysis: Analysis) -> list[str]:
    found = spectrum_warnings(analysis.spectrum)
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
    return found
