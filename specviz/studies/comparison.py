"""Several encoders side by side: ranks with ties, and how well each score ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specviz.analysis.results import Analysis, Spectrum, strict
from specviz.analysis.settings import Settings
from specviz.analysis.statements import doubt
from specviz.arrays import Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.data.repeats import equal_under_all
from specviz.errors import InputError
from specviz.progress import Progress, silent, step, within
from specviz.studies.scoring import Score, score_encoder
from specviz.studies.workbench import Workbench
from specviz.theory.ranking import half_width, spearman, tied_ranks, weighted_kendall
from specviz.theory.scores import SCORES

ENOUGH_ENCODERS = 8


@dataclass(frozen=True)
class Encoder:
    name: str
    digest: str
    spectrum: Spectrum
    analysis: Analysis | None  # None without labels
    margin: float  # gamma at the C that all encoders share; NaN without labels
    s_score: float  # at that C too
    scores: dict[str, Score]  # empty until they are asked for

    @property
    def test_error(self) -> float:
        error = self.analysis.test_error if self.analysis else None
        return np.nan if error is None else error


@dataclass(frozen=True)
class Ranking:
    """One score across the encoders, in their order. NaN where an encoder has no such score."""

    values: Floats
    half_widths: Floats
    shuffled: Floats
    ranks: Ints
    tied_with: list[list[int]]
    spearman: float  # with accuracy, after turning the score so that more is better
    kendall: float
    resampled_spearman: Floats


@dataclass(frozen=True)
class Comparison:
    encoders: list[Encoder]
    settings: Settings
    mismatches: list[str]

    @property
    def errors(self) -> Floats:
        return np.array([encoder.test_error for encoder in self.encoders])

    @property
    def score_keys(self) -> list[str]:
        return [key for key in SCORES if any(key in encoder.scores for encoder in self.encoders)]

    @property
    def doubts(self) -> list[str]:
        """Why certificates are in doubt. Encoders with the same reason share its sentence."""
        names: dict[str, list[str]] = {}
        for encoder in self.encoders:
            if (analysis := encoder.analysis) is not None:
                for check in analysis.failed_checks.values():
                    names.setdefault(doubt(analysis, check), []).append(encoder.name)
        return [f"{', '.join(own)}: {reason}" for reason, own in names.items()]

    @property
    def warnings(self) -> list[str]:
        found = self.mismatches + self.doubts
        if 1 < len(self.encoders) < ENOUGH_ENCODERS:
            found.append(
                f"With {len(self.encoders)} encoders, one swap moves a rank correlation a long "
                f"way. Use {ENOUGH_ENCODERS} or more before concluding that one score beats "
                "another."
            )
        if self.settings.cross_validate:
            found.append(
                "Errors and bounds use each encoder's cross-validated C. S compares only at equal "
                f"C, so it uses C = {self.settings.C:g} for all."
            )
        if any(np.isnan(e.scores["nleep"].value) for e in self.encoders if "nleep" in e.scores):
            found.append("NLEEP is left out where its mixture would be too large to fit.")
        return found

    def leaders(self) -> tuple[str | None, str | None]:
        """The names of the encoders with the highest S and with the lowest held-out error."""

        def first(merits: Floats) -> str | None:
            return None if np.isnan(merits).all() else self.encoders[np.nanargmax(merits)].name

        return first(np.array(self.measure("S"))), first(-self.errors)

    def measure(self, name: str) -> list[float]:
        """Each encoder's "S" or "d_eff"."""
        return [e.s_score if name == "S" else e.spectrum.d_eff for e in self.encoders]

    def correlation_with_error(self, values: Sequence[float]) -> float:
        return spearman(values, self.errors)

    def ranking(self, key: str) -> Ranking:
        known = next(encoder.scores[key] for encoder in self.encoders if key in encoder.scores)
        unknown = Score(np.nan, np.nan, known.resamples * np.nan, known.sizes)
        scores = [encoder.scores.get(key, unknown) for encoder in self.encoders]
        values = np.array([score.value for score in scores])
        widths = np.array([half_width(score.resamples, *score.sizes) for score in scores])
        merit = SCORES[key].merit
        merits, resampled = merit(values), merit(np.array([score.resamples for score in scores]))
        if self.mismatches:  # the resamples are of different rows, so they do not pair
            resolution = np.hypot.outer(widths, widths)
        else:
            resolution = half_width(resampled[:, None] - resampled[None], *known.sizes)
        return Ranking(
            values,
            widths,
            np.array([score.shuffled for score in scores]),
            *tied_ranks(merits, np.nan_to_num(resolution)),
            spearman(merits, -self.errors),
            weighted_kendall(merits, -self.errors),
            np.array([spearman(column, -self.errors) for column in resampled.T]),
        )

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz compare --json`."""
        rankings = {key: self.ranking(key) for key in self.score_keys}
        scoreboard = {
            key: {
                "better": SCORES[key].better,
                "spearman": r.spearman,
                "weighted_kendall": r.kendall,
            }
            for key, r in rankings.items()
        }
        models = [self._model(index, rankings) for index in range(len(self.encoders))]
        return dict(strict({"models": models, "scoreboard": scoreboard, "warnings": self.warnings}))

    def _model(self, index: int, rankings: dict[str, Ranking]) -> dict[str, Any]:
        encoder, analysis = self.encoders[index], self.encoders[index].analysis
        own = {key: ranking for key, ranking in rankings.items() if key in encoder.scores}
        return {
            "name": encoder.name,
            "digest": encoder.digest,
            "test_error": encoder.test_error,
            "d_eff": encoder.spectrum.d_eff,
            "C": analysis and analysis.probe.C,
            "certificates": analysis and {k: c.bound for k, c in analysis.certificates.items()},
            "in_doubt": analysis and {k: c.in_doubt for k, c in analysis.certificates.items()},
            "certificate_test_errors": analysis
            and {kind: analysis.classifier(kind).test_error for kind in analysis.certificates},
            "scores": {
                key: own[key].values[index] if key in own else None
                for key in SCORES
                if key != "d_eff"
            },
            "intervals": {
                key: [r.values[index] + sign * r.half_widths[index] for sign in (-1, 1)]
                for key, r in own.items()
            },
            "shuffled": {k: r.shuffled[index] for k, r in own.items() if SCORES[k].reads_labels},
            "ranks": {key: r.ranks[index] for key, r in own.items()},
            "tied_with": {
                key: [self.encoders[other].name for other in r.tied_with[index]]
                for key, r in own.items()
            },
        }


def align(benches: Sequence[Workbench], progress: Progress = silent) -> list[Workbench]:
    """Where all sets are of the same rows, only those that repeat in every set are repeats."""
    if mismatches([bench.feature_set for bench in benches]):
        return list(benches)
    own = [bench.twins(step(progress, i, len(benches))) for i, bench in enumerate(benches)]
    shared = equal_under_all(own)
    return [
        bench if np.array_equal(rows, shared) else bench.with_twins(shared)
        for bench, rows in zip(benches, own, strict=True)
    ]


def compare(
    benches: Sequence[Workbench],
    settings: Settings,
    labels: int | None = None,
    scored: bool = True,
    progress: Progress = silent,
) -> Comparison:
    """All encoders under one `settings`. `scored=False` leaves out the slow rival scores."""
    if labels is not None and (labels < 0 or 0 < labels < 4):
        raise InputError("Scores need no labels (0) or at least 4.")
    if settings.head is not None:
        raise InputError("A head belongs to one encoder, so a comparison cannot take one.")
    encoders = []
    for index, bench in enumerate(align(benches, within(progress, 0, 0.02))):
        feature_set = bench.feature_set
        report = step(within(progress, 0.02, 1), index, len(benches), feature_set.name)
        first = within(report, 0, 0.1 if scored else 1)
        analysis = bench.analysis(settings, first) if feature_set.is_labelled else None
        spectrum = analysis.spectrum if analysis else bench.spectrum(settings, first)
        scores = score_encoder(bench, settings, labels, within(report, 0.1, 1)) if scored else {}
        shared = analysis
        if analysis and (settings.cross_validate or settings.balanced):
            shared = bench.analysis(replace(settings.for_rows(), C=settings.C), first)
        margin, score = (shared.mean_margin, shared.score) if shared else (np.nan, np.nan)
        name, digest = feature_set.name, feature_set.digest
        encoders.append(Encoder(name, digest, spectrum, analysis, margin, score, scores))
        bench.release()
    return Comparison(encoders, settings, mismatches([bench.feature_set for bench in benches]))


def mismatches(feature_sets: Sequence[FeatureSet]) -> list[str]:
    first = feature_sets[0]
    return [
        f"{other.name} and {first.name} have different {difference}, so their figures are not "
        "directly comparable."
        for other in feature_sets[1:]
        if (difference := _difference(first, other))
    ]


def _difference(one: FeatureSet, other: FeatureSet) -> str:
    if one.n != other.n:
        return f"numbers of rows ({other.n:,} and {one.n:,})"
    if one.classes != other.classes or not np.array_equal(one.labels, other.labels):
        return "labels"
    if not np.array_equal(one.roles, other.roles):
        return "splits"
    if not np.array_equal(one.group_codes, other.group_codes):
        return "groups"
    sources = [each.provenance.get("images", {}).get("digest") for each in (one, other)]
    if all(sources):
        return "images" if sources[0] != sources[1] else ""
    if one.ids is not None and other.ids is not None and not np.array_equal(one.ids, other.ids):
        return "row ids"
    return ""
