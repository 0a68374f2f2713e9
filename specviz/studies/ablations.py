"""The ablations, as changes to the settings, and the terms that they move."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from specviz.analysis.description import bound_cells
from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.bounds.base import LESS_NOISE, WEIGHTS
from specviz.bounds.randomized import Randomized
from specviz.display.result import Result
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Details,
    Rate,
    Section,
    Table,
    rate,
)
from specviz.progress import Progress, silent, step
from specviz.quote import Quote
from specviz.studies.workbench import Workbench
from specviz.text import Text, bold

CENTER = "center"
FULL_METHOD = "full method"
_CLEAR_HARM = 0.005


@dataclass(frozen=True)
class Toggle:
    title: str
    meaning: str
    in_paper: bool = True


TOGGLES = {
    "isotropic": Toggle("isotropic prior", "The prior is equally wide in every direction (β = 0)."),
    "hard-pca": Toggle(
        "hard PCA", "Only the top d_eff directions are kept, and the prior is isotropic."
    ),
    "no-l2": Toggle("no l2", "The probe is fitted with no penalty, for up to 200 iterations."),
    "top-r": Toggle("top-r directions", "Only the top r directions are kept."),
    "no-water-filling": Toggle(
        "no water-filling", "Every direction gets the same noise. This ablation is ours.", False
    ),
    CENTER: Toggle("centre features", "The mean row is subtracted. This ablation is ours.", False),
}


def ablated(settings: Settings, toggles: Iterable[str]) -> Settings:
    """The paper's probe and prior (beta = 1) on the same split, with `toggles` switched on."""
    on = set(toggles)
    return replace(
        settings.for_ablations(),
        beta=1.0,
        ablate=tuple(on - {CENTER}),
        center=CENTER in on,
        top_r=settings.top_r if "top-r" in on else Settings.top_r,
    )


@dataclass(frozen=True)
class Ablations(Result):
    analyses: dict[str, Analysis]  # by the row's title, the full method first

    title = "Ablations"

    def answer(self, bold: Callable[[str], str] = str) -> str:
        """Which ablation harms the noisy-probe bound most."""
        return super().answer(bold)

    def sections(self) -> Iterator[Section]:
        yield Answer(self._most_harmful())
        yield from map(Caution, self.analyses[FULL_METHOD].warnings)
        yield Chart("ablation-rows", "ablations:ablation_rows", (self,))
        yield self._as_in_the_paper()
        yield Details("Every bound", lambda: [self.every_bound()])

    def every_bound(self) -> Table:
        """A column for each ablation."""
        measures: dict[str, dict[str, object]] = {}
        for title, analysis in self.analyses.items():
            column = {
                "features d": analysis.d,
                "d_eff of the prior rows": analysis.paper.d_eff,
                "held-out error": rate(analysis.test_error),
                **bound_cells(analysis),
                "the fit converged": analysis.probe.converged,
            }
            for measure, cell in column.items():
                measures.setdefault(measure, {"measure": measure})[title] = cell
        return Table("ablation-bounds", list(measures.values()))

    def _as_in_the_paper(self) -> Table:
        rows = [
            {
                "setting": title,
                "d": each.d,
                "d_eff": each.paper.d_eff,
                "paper_formula": rate(each.paper.bound),
                "test_error": rate(each.test_error),
                **{kind: certificate.quote for kind, certificate in each.certificates.items()},
            }
            for title, each in self.analyses.items()
        ]
        titles = {
            "setting": "setting",
            "d": "d",
            "d_eff": "d_eff",
            "paper_formula": "paper formula",
            "test_error": "held-out error",
            Randomized.key: Randomized.title,
        }
        caption = "The paper formula is no guarantee. The last column is proved, unless in doubt."
        return Table("ablation-rows", rows, titles, caption)

    def _most_harmful(self) -> Text:
        (_, full), *others = self.analyses.items()
        title = full.randomized.title
        if any(each.randomized.in_doubt for each in self.analyses.values()):
            return f"The {title} is " + bold("in doubt") + ", so it proves nothing."
        opening = f"The full method has a {title} of " + full.randomized.quote.in_sentence()
        name, worst = max(others, key=lambda row: row[1].randomized.bound)
        if worst.randomized.bound < full.randomized.bound + _CLEAR_HARM:
            return opening + f". No ablation raises it by as much as {_CLEAR_HARM}."
        harm = worst.randomized.quote.in_sentence()
        return opening + f". The most harmful ablation is “{name}”, with " + harm + "."


def paper_table(bench: Workbench, settings: Settings, progress: Progress = silent) -> Ablations:
    """The paper's five rows, measured here."""
    rows: dict[str, tuple[str, ...]] = {FULL_METHOD: ()}
    for name, toggle in TOGGLES.items():
        if toggle.in_paper:
            rows[toggle.title.replace("top-r", f"top-{settings.top_r}")] = (name,)
    analyses = {
        title: bench.analysis(ablated(settings, toggles), step(progress, index, len(rows), title))
        for index, (title, toggles) in enumerate(rows.items())
    }
    return Ablations(analyses)


def before_and_after(before: Analysis, after: Analysis) -> Table:
    changed = _terms(after)
    rows = [
        {"under": group, "term": term, "before": value, "after": changed[group][term]}
        for group, terms in _terms(before).items()
        for term, value in terms.items()
    ]
    return Table("ablation-terms", rows)


def _terms(analysis: Analysis) -> dict[str, dict[str, float | Quote | None]]:
    """Every term of the probe, the paper formula and the certificates, by group."""
    paper, randomized = analysis.paper, analysis.randomized
    return {
        "probe": {
            "features d": analysis.d,
            "d_eff of all rows": analysis.spectrum.d_eff,
            "mean margin": analysis.mean_margin,
            "score S": analysis.score,
            "train error": Rate(analysis.train_error),
            "held-out error": rate(analysis.test_error),
        },
        "paper formula": {
            "share below the mean margin, L": paper.margin_loss,
            "d_eff of the prior": paper.d_eff,
            "complexity Φ": paper.phi,
            "variance term T": paper.variance_term,
            "confidence (nats)": paper.confidence,
            "value": paper.bound,
            "value, in its tighter form": paper.kl_bound,
        },
        "certificate": {
            "noisy train error": randomized.empirical_loss,
            f"{WEIGHTS} (nats)": randomized.kl_mean,
            f"{LESS_NOISE} (nats)": randomized.kl_variance,
            "confidence (nats)": randomized.confidence,
            **{each.title: each.quote for each in analysis.certificates.values()},
        },
    }
