"""The paper's empirical claims, each put to the loaded encoders by a rule that is stated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.settings import Settings
from specviz.bounds.base import rounded_up
from specviz.progress import Progress, silent, step, within
from specviz.studies.ablations import ablated
from specviz.studies.comparison import Comparison, align, compare
from specviz.studies.scoring import labelled_pool
from specviz.studies.workbench import Workbench
from specviz.theory.scores import SCORES, mean_margin

HOLDS, FAILS, MIXED, UNKNOWN = "holds", "does not hold", "holds for some", "cannot tell"
_FEW_LABELS = 50
_RIVALS = [key for key, kind in SCORES.items() if kind.reads_labels and key != "S"]


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    verdict: str
    evidence: str


def check_claims(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> list[Claim]:
    comparison = compare(benches, settings, progress=within(progress, 0, 0.8))
    isotropic, margins = [], []
    for index, bench in enumerate(align(benches)):
        if bench.feature_set.is_labelled:
            name = bench.feature_set.name
            report = step(within(progress, 0.8, 1), index, len(benches), name)
            isotropic.append(_isotropic_is_vacuous(bench, settings, report))
            margins.append(_margin_settles(bench, settings))
            bench.release()
    spectra = [(encoder.name, encoder.spectrum) for encoder in comparison.encoders]
    alphas = [(s.alpha > 1, f"{name} {s.alpha:.2f}") for name, s in spectra if s.alpha is not None]
    sizes = [(s.d_eff <= s.d / 10, f"{name} {s.d_eff:.1f} of {s.d}") for name, s in spectra]
    return [
        _for_each("The spectrum falls with α above 1", "α > 1 for each encoder", alphas),
        _for_each("d_eff is far below d", "d_eff ≤ d / 10 for each encoder", sizes),
        _smaller_is_better(comparison),
        _mae_is_flattest(comparison, benches),
        _s_ranks_best(comparison),
        _for_each(
            "The isotropic prior is vacuous",
            "the randomized certificate is vacuous at β = 0 and not at β = 1",
            [found for found in isotropic if found is not None],
        ),
        _for_each(
            f"The mean margin settles by {_FEW_LABELS} labels",
            f"γ of a probe on {_FEW_LABELS} labels is within 20% of γ on all, at the same C "
            "or at the same penalty per row",
            [found for found in margins if found is not None],
        ),
    ]


def _for_each(text: str, rule: str, found: list[tuple[bool, str]]) -> Claim:
    if not found:
        return Claim(text, rule, UNKNOWN, "No loaded encoder allows the measurement.")
    held = sum(holds for holds, _ in found)
    verdict = HOLDS if held == len(found) else MIXED if held else FAILS
    return Claim(text, rule, verdict, f"{held} of {len(found)}: {'; '.join(e for _, e in found)}.")


def _isotropic_is_vacuous(
    bench: Workbench, settings: Settings, progress: Progress
) -> tuple[bool, str] | None:
    full = replace(ablated(settings, ()), center=settings.center)
    spectral = bench.analysis(full, step(progress, 0, 2))
    flat = bench.analysis(replace(full, ablate=("isotropic",)), step(progress, 1, 2))
    if flat.randomized.in_doubt or spectral.randomized.in_doubt:
        return None
    holds = flat.randomized.bound >= flat.vacuous_at > spectral.randomized.bound
    bounds = " against ".join(rounded_up(each.randomized.bound, 2) for each in (flat, spectral))
    return holds, f"{bench.feature_set.name} {bounds}"


def _margin_settles(bench: Workbench, settings: Settings) -> tuple[bool, str] | None:
    fixed = replace(settings.for_rows(), C=settings.C)
    full = bench.analysis(fixed)
    if full.counted.train <= 2 * _FEW_LABELS:
        return None

    def margins() -> list[float]:
        rows = labelled_pool(bench, fixed, _FEW_LABELS)
        # At one C, fewer rows mean more penalty a row, so the claim gets a kinder C too.
        return [mean_margin(*rows, full.k, fixed.C * f) for f in (1, full.n_train / _FEW_LABELS)]

    few, gamma = bench.cached(("margin of a few", fixed), margins), full.mean_margin
    holds = any(abs(value - gamma) <= 0.2 * abs(gamma) for value in few)
    return holds, f"{bench.feature_set.name} {few[0]:.2f} or {few[1]:.2f} against {gamma:.2f}"


def _smaller_is_better(comparison: Comparison) -> Claim:
    text = "A smaller d_eff means better accuracy"
    rule = "Spearman correlation of d_eff with error ≥ 0.5, over at least 3 encoders"
    rho = comparison.ranking("d_eff").spearman
    if np.isfinite(comparison.errors).sum() < 3 or np.isnan(rho):
        return Claim(text, rule, UNKNOWN, "It takes 3 encoders with differing held-out errors.")
    centred = comparison.correlation_with_error(
        [encoder.spectrum.d_eff_centered for encoder in comparison.encoders]
    )
    evidence = f"Correlation {rho:+.2f}; with the centred d_eff, {centred:+.2f}."
    return Claim(text, rule, HOLDS if rho >= 0.5 - 1e-9 else FAILS, evidence)


def _mae_is_flattest(comparison: Comparison, benches: Sequence[Workbench]) -> Claim:
    text, rule = "MAE has the flattest spectrum", "an MAE has the smallest α"
    alphas, is_mae = {}, {}
    for encoder, bench in zip(comparison.encoders, benches, strict=True):
        if encoder.spectrum.alpha is not None:
            alphas[encoder.name] = encoder.spectrum.alpha
            known_as = f"{encoder.name} {bench.feature_set.provenance.get('checkpoint')}"
            is_mae[encoder.name] = bool(re.search(r"(?<![a-z])mae(?![a-z])", known_as.lower()))
    if len(set(is_mae.values())) < 2:
        return Claim(text, rule, UNKNOWN, "It takes an MAE and another encoder.")
    order = sorted(alphas, key=alphas.__getitem__)
    evidence = "α, flattest first: " + "; ".join(f"{name} {alphas[name]:.2f}" for name in order)
    return Claim(text, rule, HOLDS if is_mae[order[0]] else FAILS, evidence + ".")


def _s_ranks_best(comparison: Comparison) -> Claim:
    text = "S ranks encoders best"
    rule = "no rival's Spearman correlation with accuracy is above that of S"
    rho = {k: comparison.ranking(k).spearman for k in ("S", *_RIVALS) if k in comparison.score_keys}
    if np.isfinite(comparison.errors).sum() < 3 or np.isnan(rho["S"]):
        return Claim(text, rule, UNKNOWN, "It takes 3 encoders with differing held-out errors.")
    rho = {key: value for key, value in rho.items() if np.isfinite(value)}
    level = [key for key in _RIVALS if key in rho and abs(rho[key] - rho["S"]) < 1e-9]
    is_best = rho["S"] >= max(rho.values()) - 1e-9
    evidence = "; ".join(f"{SCORES[key].title} {value:+.2f}" for key, value in rho.items())
    tie = " S is level with a rival, not ahead." if is_best and level else ""
    return Claim(text, rule, HOLDS if is_best else FAILS, f"{evidence}.{tie}")
