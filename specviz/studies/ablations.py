"""The ablations, as changes to the settings, and the terms that they move."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.bounds.base import Quote
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench

CENTER = "center"
FULL_METHOD = "full method"


@dataclass(frozen=True)
class Toggle:
    title: str
    meaning: str
    in_paper: bool = True


TOGGLES = {
    "isotropic": Toggle("isotropic prior", "The same prior variance in every direction (β = 0)."),
    "hard-pca": Toggle("hard PCA", "Keep the top ⌈d_eff⌉ directions, refit, isotropic prior."),
    "no-l2": Toggle("no l2", "Fit the probe with no penalty (C = ∞), up to 200 iterations."),
    "top-r": Toggle("top-r directions", "Keep the top r directions, refit, spectral prior."),
    "no-water-filling": Toggle(
        "no water-filling", "One posterior variance for all directions (ours).", False
    ),
    CENTER: Toggle("centre features", "Subtract the prior rows' mean and rescale (ours).", False),
}


def ablated(settings: Settings, toggles: Iterable[str]) -> Settings:
    """The full method, which has the paper's prior (beta = 1), with `toggles` switched on."""
    on = set(toggles)
    return replace(
        settings,
        beta=1.0,
        ablate=tuple(on - {CENTER}),
        center=CENTER in on,
        top_r=settings.top_r if "top-r" in on else Settings.top_r,
        train_on_bound=False,
    )


def paper_table(
    bench: Workbench, settings: Settings, progress: Progress = silent
) -> dict[str, Analysis]:
    """The paper's five rows, measured here."""
    rows: dict[str, tuple[str, ...]] = {FULL_METHOD: ()}
    for name, toggle in TOGGLES.items():
        if toggle.in_paper:
            rows[toggle.title.replace("top-r", f"top-{settings.top_r}")] = (name,)
    return {
        title: bench.analysis(ablated(settings, toggles), step(progress, index, len(rows), title))
        for index, (title, toggles) in enumerate(rows.items())
    }


def terms(analysis: Analysis) -> dict[str, dict[str, float | Quote | None]]:
    """Every term of the probe, the paper formula and the certificates, by group."""
    paper, randomized = analysis.paper, analysis.randomized
    return {
        "probe": {
            "dimensions d": analysis.d,
            "d_eff of all rows": analysis.spectrum.d_eff,
            "mean margin γ": analysis.mean_margin,
            "S": analysis.score,
            "train error": analysis.train_error,
            "held-out error": analysis.test_error,
        },
        "paper formula": {
            "margin loss L": paper.margin_loss,
            "d_eff of the prior": paper.d_eff,
            "Φ": paper.phi,
            "T": paper.variance_term,
            "confidence (nats)": paper.confidence,
            "value": paper.bound,
            "value, kl form": paper.kl_bound,
        },
        "certificate": {
            "loss with noise": randomized.empirical_loss,
            "kl_mean (nats)": randomized.kl_mean,
            "kl_variance (nats)": randomized.kl_variance,
            "confidence (nats)": randomized.confidence,
            **{kind: each.quote for kind, each in analysis.certificates.items()},
        },
    }
