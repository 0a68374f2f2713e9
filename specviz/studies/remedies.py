"""Changes that might tighten a bound, each with its effect recomputed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from specviz.analysis.settings import Settings
from specviz.bounds import CERTIFICATES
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
    keeps_rows: bool  # and so the prior: only W or the posterior changes
    bounds: dict[str, float]
    test_errors: dict[str, float | None]

    def is_covered(self, kind: str) -> bool:
        """Whether the certificate still holds if this is picked after seeing its value."""
        return self.keeps_rows and CERTIFICATES[kind].holds_for_all_weights


def remedies(bench: Workbench, settings: Settings, progress: Progress = silent) -> list[Remedy]:
    def compute() -> list[Remedy]:
        current = bench.analysis(settings)
        changes = dict(_changes(settings, current.probe.C, current.d))
        found = []
        for index, (title, changed) in enumerate(changes.items()):
            try:
                result = bench.analysis(changed, step(progress, index, len(changes), title))
            except InputError:  # too few rows for it
                continue
            if changed.prior_share != settings.prior_share and result.n_prior == current.n_prior:
                continue  # the user's own prior rows leave no share to change
            bounds = {kind: each.bound for kind, each in result.certificates.items()}
            errors = {kind: result.classifier(kind).test_error for kind in bounds}
            keeps_rows = changed.for_rows() == settings.for_rows()
            found.append(Remedy(title, changed, keeps_rows, bounds, errors))
        return found

    return bench.cached(("remedies", settings), compute)


def ranked(found: list[Remedy], kind: str) -> list[Remedy]:
    return sorted(found, key=lambda remedy: remedy.bounds[kind])


def _changes(now: Settings, C: float, d: int) -> Iterator[tuple[str, Settings]]:
    """Those that keep the rows come first, so that they share one reading of them."""
    for verb, wanted in (("Lower", C / 10), ("Raise", C * 10)):
        if (value := _nearest(CANDIDATES.tolist(), wanted)) != C:
            yield f"{verb} C to {value:g}", replace(now, C=value, cross_validate=False)
    if now.beta is None:
        yield "Pin β to 1, the paper's prior", replace(now, beta=1.0)
    else:
        yield "Search over β", replace(now, beta=None)
    if not now.train_on_bound:
        yield "Train on the bound", replace(now, train_on_bound=True)
    title = "Stop centring" if now.center else "Centre the features"
    yield title, replace(now, center=not now.center)
    cuts = [kept for kept in TRUNCATIONS if kept < min(d, 100)]
    for kept in cuts[-2:]:
        cut = replace(now, ablate=(*now.ablate, "top-r"), top_r=kept)
        yield f"Keep the top {kept} directions", cut
    for wanted in (now.prior_share + 0.2, now.prior_share - 0.1):
        share = _nearest(PRIOR_SHARES, wanted)
        if share != now.prior_share:
            yield f"Give the prior {share:.0%} of the rows", replace(now, prior_share=share)


def _nearest(offered: Sequence[float], wanted: float) -> float:
    """Among the values that the dashboard's controls offer, so that it can be applied there."""
    return min(offered, key=lambda value: abs(value - min(wanted, max(offered))))
