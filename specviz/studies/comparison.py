"""Several encoders side by side: the recommendation, ranks with ties, and how well scores rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from specviz.analysis.checks import DUPLICATES, REPEATS_ADVICE
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.analysis.statements import doubts
from specviz.arrays import Floats, Ints
from specviz.bounds.holdout import Holdout
from specviz.data.repeats import could_decide
from specviz.display.documents import strict
from specviz.display.result import Result
from specviz.display.sections import (
    Section,
    Table,
)
from specviz.errors import InputError
from specviz.extract.presets import paradigm_of
from specviz.progress import Progress, silent, step, within
from specviz.studies.alignment import align, unchecked_rows, unpaired_rows
from specviz.studies.comparison_description import as_in_the_paper, of_comparison
from specviz.studies.recommendation import (
    Candidate,
    Contest,
    Differences,
    Recommendation,
    hold_contest,
)
from specviz.studies.scoring import MOST_ROWS, Score, score_encoder
from specviz.studies.workbench import Workbench
from specviz.theory.ranking import half_width, spearman, tied_ranks, weighted_kendall
from specviz.theory.scores import SCORES

ENOUGH_ENCODERS = 8
UNPAIRED = "unpaired"


@dataclass(frozen=True)
class Encoder:
    name: str
    digest: str
    spectrum: Spectrum  # of the rows that the scores read
    analysis: Analysis | None  # under the user's settings; None without labels
    paper_probe: Analysis | None  # on which S is defined; by default the same
    scores: dict[str, Score]
    paradigm: str | None = None  # how it was trained, if that is known

    @property
    def test_error(self) -> float:
        return _test_error(self.analysis)

    @property
    def margin(self) -> float:
        return self.paper_probe.mean_margin if self.paper_probe else np.nan

    @property
    def s_score(self) -> float:
        return self.paper_probe.score if self.paper_probe else np.nan


def _test_error(analysis: Analysis | None) -> float:
    error = analysis.test_error if analysis else None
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
class Comparison(Result):
    encoders: list[Encoder]
    settings: Settings
    contest: Contest
    unchecked: list[str]
    unpaired: list[str]
    is_ordered: bool = False  # as layers or checkpoints are

    title = "A comparison of encoders"

    @property
    def mismatches(self) -> list[str]:
        return self.contest.mismatches

    @property
    def errors(self) -> Floats:
        """Of the probes that the settings ask for."""
        return np.array([encoder.test_error for encoder in self.encoders])

    @property
    def paper_errors(self) -> Floats:
        return np.array([_test_error(encoder.paper_probe) for encoder in self.encoders])

    @property
    def tuned_errors(self) -> Floats:
        return self.contest.errors

    @cached_property
    def recommendation(self) -> Recommendation | None:
        """Rows that are seen to depend on one another under one encoder do so under all."""
        if (found := self.contest.recommendation()) is None:
            return None
        causes = [UNPAIRED] if self.unpaired else []
        for analysis in self.analyses.values():
            causes += analysis.certificates[Holdout.key].in_doubt
        if self._repeats_decide:
            causes.append(DUPLICATES)
        holdouts = [each.certificates[Holdout.key] for each in self.analyses.values()]
        only_like = max((each.only_like for each in holdouts), default="")
        quote = replace(found.quote, in_doubt=bool(causes), only_like=only_like)
        return replace(found, quote=quote, in_doubt=tuple(dict.fromkeys(causes)))

    @property
    def analyses(self) -> dict[str, Analysis]:
        return {each.name: each.analysis for each in self.encoders if each.analysis}

    @property
    def _repeats_decide(self) -> bool:
        """The tuned probe's bound can be far lower than those that the checks have weighed."""
        found = self.contest.recommendation()
        if found is None or found.bound is None:
            return False
        analysis = self.analyses[found.best]
        check = next(each for each in analysis.checks if each.cause == DUPLICATES)
        is_told = bool(analysis.certificates[Holdout.key].in_doubt)
        return not is_told and could_decide(check.evidence.get("share", 0), found.bound)

    def differences(self, first: str, second: str) -> Differences:
        return self.contest.differences(first, second)

    @property
    def score_keys(self) -> list[str]:
        return [key for key in SCORES if any(key in encoder.scores for encoder in self.encoders)]

    @property
    def doubts(self) -> list[str]:
        """Why certificates are in doubt. Encoders with the same reason share its sentence."""
        names: dict[str, list[str]] = {}
        for name, analysis in self.analyses.items():
            reasons = doubts(analysis)
            if self._repeats_decide and DUPLICATES not in analysis.failed_checks:
                reasons.append(f"{analysis.spectrum.repeats.summary} " + REPEATS_ADVICE)
            for reason in reasons:
                names.setdefault(reason, []).append(name)
        return [f"{', '.join(own)}: " + reason for reason, own in names.items()]

    @property
    def faults(self) -> list[str]:
        """The warnings that bear on the recommendation."""
        obstacles = [each.obstacle for each in self.contest.candidates if each.obstacle]
        return self.mismatches + self.unpaired + obstacles + self.doubts

    @property
    def warnings(self) -> list[str]:
        return self.faults + self.remarks

    @property
    def remarks(self) -> list[str]:
        found = []
        if 1 < len(self.encoders) < ENOUGH_ENCODERS:
            found.append(
                f"With {len(self.encoders)} encoders, one swap moves a rank correlation a long "
                f"way. Use {ENOUGH_ENCODERS} or more before concluding that one score beats "
                "another."
            )
        if self.settings.cross_validate:
            found.append(
                "Errors and bounds use each encoder's cross-validated C. S compares only at equal "
                f"C, so it uses the paper's probe with C = {self.settings.C:g} for all."
            )
        if self.settings.balanced:
            found.append(
                "The probes weight the classes equally, but are compared on their overall error."
            )
        if any(np.isnan(e.scores["nleep"].value) for e in self.encoders if "nleep" in e.scores):
            found.append("NLEEP is left out where its mixture would be too large to fit.")
        return found if self.unpaired else found + self.unchecked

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

    def ranking(self, key: str, errors: Floats | None = None) -> Ranking:
        """The score's agreement is with `errors`; by default, with those under the settings."""
        accuracies = -(self.errors if errors is None else errors)
        scores = [encoder.scores.get(key, Score.bare(np.nan)) for encoder in self.encoders]
        sizes = max(score.sizes for score in scores)
        values = np.array([score.value for score in scores])
        widths = np.array([half_width(score.resamples, *score.sizes) for score in scores])
        merit = SCORES[key].merit
        merits = merit(values)
        resampled = merit(np.array([score.resamples for score in scores]))
        if self.mismatches:  # the resamples are of different rows, so they do not pair
            resolution = np.hypot.outer(widths, widths)
        else:
            resolution = half_width(resampled[:, None] - resampled[None], *sizes)
        return Ranking(
            values,
            widths,
            np.array([score.shuffled for score in scores]),
            *tied_ranks(merits, np.nan_to_num(resolution)),
            spearman(merits, accuracies),
            weighted_kendall(merits, accuracies),
            np.array([spearman(column, accuracies) for column in resampled.T]),
        )

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz compare --json`."""
        rankings = {key: self.ranking(key) for key in self.score_keys}
        document = {
            "recommendation": self.recommendation and self.recommendation.to_dict(),
            "models": [self._model(index, rankings) for index in range(len(self.encoders))],
            "scoreboard": self._scoreboard(self.errors),
            "tuned_scoreboard": self._scoreboard(self.tuned_errors),
            "warnings": self.warnings,
        }
        return dict(strict(document))

    def sections(self) -> Iterator[Section]:
        return of_comparison(self)

    def table_to_publish(self) -> Table:
        return as_in_the_paper(self)

    def _scoreboard(self, errors: Floats) -> dict[str, Any]:
        rankings = {key: self.ranking(key, errors) for key in self.score_keys}
        return {
            key: {
                "better": SCORES[key].better,
                "spearman": r.spearman,
                "weighted_kendall": r.kendall,
            }
            for key, r in rankings.items()
        }

    def _model(self, index: int, rankings: dict[str, Ranking]) -> dict[str, Any]:
        encoder = self.encoders[index]
        analysis = self.encoders[index].analysis
        cost, tuned = self.contest.candidates[index].cost, self.contest.candidates[index].tuned
        own = {key: ranking for key, ranking in rankings.items() if key in encoder.scores}
        return {
            "name": encoder.name,
            "digest": encoder.digest,
            "test_error": encoder.test_error,
            "tuned": tuned
            and {
                "C": tuned.C,
                "test_error": tuned.test_error,
                "interval": tuned.interval,
                "error_with_folds": tuned.error_with_folds,
            },
            "cost": vars(cost),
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


def compare(
    benches: Sequence[Workbench],
    settings: Settings,
    labels: int | None = None,
    scored: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """All encoders under one `settings`. The scores read at most `labels` labelled rows.

    Only the first `scored` encoders, by default all, get the slow resampled scores.
    """
    if labels is not None and (labels < 0 or 0 < labels < 4):
        raise InputError("Scores need no labels (0) or at least 4.")
    tuned_by = 0.5 if scored == 0 else 0.15
    aligned = align(benches, within(progress, 0, 0.02))
    contest = hold_contest(aligned, settings, within(progress, 0.02, tuned_by))
    encoders = []
    for index, (bench, candidate) in enumerate(zip(aligned, contest.candidates, strict=True)):
        report = step(within(progress, tuned_by, 1), index, len(benches), candidate.name)
        is_scored = (scored is None or index < scored) and not candidate.obstacle
        encoder = _analysed(bench, candidate, settings, within(report, 0, 0.2 if is_scored else 1))
        scores = _scores(bench, encoder, settings, labels, is_scored, within(report, 0.2, 1))
        paradigm = paradigm_of(bench.feature_set.provenance)
        encoders.append(replace(encoder, scores=scores, paradigm=paradigm))
        bench.release()
    sets = [bench.feature_set for bench in benches]
    are_layers = all("layer" in each.provenance for each in sets)
    return Comparison(
        encoders, settings, contest, unchecked_rows(sets), unpaired_rows(sets), are_layers
    )


def _analysed(
    bench: Workbench, candidate: Candidate, settings: Settings, progress: Progress
) -> Encoder:
    name = candidate.name
    digest = bench.feature_set.digest
    for_s = settings.for_s()
    if candidate.obstacle or not bench.feature_set.is_labelled:
        return Encoder(name, digest, bench.spectrum(for_s, progress), None, None, {})
    analysis = paper_probe = bench.analysis(settings, progress)
    if settings.cross_validate or settings.balanced or settings.unpenalised:
        paper_probe = bench.analysis(for_s, progress)
    return Encoder(name, digest, paper_probe.spectrum, analysis, paper_probe, {})


def _scores(
    bench: Workbench,
    encoder: Encoder,
    settings: Settings,
    labels: int | None,
    resampled: bool,
    progress: Progress,
) -> dict[str, Score]:
    """S and d_eff are those of the analysis, even where the others read a sample of its rows."""
    d_eff = encoder.spectrum.d_eff
    probe = encoder.paper_probe
    exact = {"d_eff": d_eff} | ({"S": probe.score} if probe else {})
    scores = {key: Score.bare(value) for key, value in exact.items()}
    if resampled:
        scores = score_encoder(bench, settings.for_s(), d_eff, None, progress)
        scores = scores | {key: replace(scores[key], value=value) for key, value in exact.items()}
    if labels is None or probe is None or labels >= min(probe.counted.train, MOST_ROWS):
        return scores
    label_free = {key: score for key, score in scores.items() if not SCORES[key].reads_labels}
    if labels and resampled:
        return score_encoder(bench, settings.for_s(), d_eff, labels, progress) | label_free
    return label_free
