"""Changes that might tighten a bound, each with its effect recomputed."""

from dataclasses import dataclass, replace
from typing import Any

from specviz.analysis.results import SPECTRAL_KINDS
from specviz.analysis.settings import Settings
from specviz.errors import InputError
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench
from specviz.theory.crossvalidation import CANDIDATES

TRUNCATIONS = (10, 20, 50, 100, 200)
PRIOR_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class Remedy:
    title: str
    settings: Settings
    keeps_prior: bool  # the rows and the prior stay, and only W or the posterior changes
    bounds: dict[str, float]
    test_errors: dict[str, float | None]

    def is_covered(self, kind: str) -> bool:
        """Whether the certificate still holds if this is picked after seeing its value."""
        return self.keeps_prior and kind != "deployed_gap"  # that one's value reads test rows


def remedies(bench: Workbench, settings: Settings, progress: Progress = silent) -> list[Remedy]:
    def compute() -> list[Remedy]:
        current = bench.analysis(settings)
        candidates = _candidates(settings, current.probe.C, current.d)
        found = []
        for index, (title, keeps_prior, change) in enumerate(candidates):
            changed = replace(settings, **change)
            try:
                result = bench.analysis(changed, step(progress, index, len(candidates), title))
            except InputError:  # too few rows for it
                continue
            bounds = {kind: result.spectral(kind).bound for kind in SPECTRAL_KINDS}
            errors = {kind: result.classifier(kind).test_error for kind in SPECTRAL_KINDS}
            if result.n_prior != current.n_prior or "prior_share" not in change:
                found.append(Remedy(title, changed, keeps_prior, bounds, errors))
        return found

    return bench.cached(("remedies", settings), compute)


def ranked(found: list[Remedy], kind: str) -> list[Remedy]:
    return sorted(found, key=lambda remedy: remedy.bounds[kind])


def _candidates(settings: Settings, C: float, d: int) -> list[tuple[str, bool, dict[str, Any]]]:
    """Those that keep the rows come first, so that they share one reading of them."""
    found: list[tuple[str, bool, dict[str, Any]]] = []
    grid = CANDIDATES.tolist()
    tenth, tenfold = [c for c in grid if c < C][-2:][:1], [c for c in grid if c > C][:2][-1:]
    for value in tenth + tenfold:
        title = f"{'Lower' if value < C else 'Raise'} C to {value:g}"
        found.append((title, True, {"C": value, "cross_validate": False}))
    if settings.beta is not None:
        found.append(("Search over β", True, {"beta": None}))
    else:
        found.append(("Pin β to 1, the paper's prior", True, {"beta": 1.0}))
    if not settings.train_on_bound:
        found.append(("Train on the bound", True, {"train_on_bound": True}))
    title = "Stop centring" if settings.center else "Centre the features"
    found.append((title, False, {"center": not settings.center}))
    for kept in [r for r in TRUNCATIONS if r < min(d, 100)][-2:]:
        change = {"ablate": (*settings.ablate, "top-r"), "top_r": kept}
        found.append((f"Keep the top {kept} directions", False, change))
    larger = [share for share in PRIOR_SHARES if share > settings.prior_share][:2][-1:]
    smaller = [share for share in PRIOR_SHARES if share < settings.prior_share][-1:]
    for share in larger + smaller:
        found.append((f"Give the prior {share:.0%} of the rows", False, {"prior_share": share}))
    return found
