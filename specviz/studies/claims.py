"""The paper's empirical claims, each put to the loaded encoders by a rule that is stated."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.display.result import Result
from specviz.display.sections import (
    Answer,
    Section,
    Table,
)
from specviz.progress import Progress, silent, step, within
from specviz.quote import rounded_up
from specviz.studies.ablations import ablated
from specviz.studies.alignment import align
from specviz.studies.comparison import Comparison, compare
from specviz.studies.scoring import labelled_pool
from specviz.studies.workbench import Workbench
from specviz.theory.ranking import spearman
from specviz.theory.scores import SCORES, mean_margin

HOLDS = "holds"
FAILS = "does not hold"
MIXED = "holds for some"
UNKNOWN = "cannot tell"
_FEW_LABELS = 50
_CLEAR_ALPHA = 0.02
_NO_ORDER = "It takes 3 encoders of the same rows, and 2 pairs that the test rows tell apart."
_RIVALS = [key for key, kind in SCORES.items() if kind.reads_labels and key != "S"]


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Claims(Result):
    claims: list[Claim]

    title = "The paper's claims"

    def sections(self) -> Iterator[Section]:
        verdicts = Counter(claim.verdict for claim in self.claims)
        tally = "; ".join(f"{verdict}: {count}" for verdict, count in verdicts.items())
        yield Answer(f"These features test {len(self.claims)} claims of the paper ({tally}).")
        rows = [
            {"claim": c.text, "verdict": c.verdict, "measured": c.evidence, "rule": c.rule}
            for c in self.claims
        ]
        caption = (
            "Each verdict follows a rule of ours. The paper works on ImageNet with other encoders, "
            "so a verdict here is about these features only."
        )
        yield Table("claims", rows, caption=caption, asides=("measured", "rule"))


def reported(which: str) -> Table:
    """The paper's own "main" or "ablation" table: reported, not reproduced."""
    rows = [{key: cell or None for key, cell in row.items()} for row in demo.paper_table(which)]
    titles = {
        "row": "as reported by the paper",
        "paradigm": "training",
        "d": "d",
        "d_eff": "d_eff",
        "margin": "margin",
        "bound": "formula",
        "kl_bound": "kl form",
        "error": "error",
        "published_imagenet_error": "error published by the encoder's authors",
    }
    return Table(f"{which}-table", rows, titles).without_empty_columns()


def check_claims(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> Claims:
    comparison = compare(benches, settings, progress=within(progress, 0, 0.8))
    isotropic, margins = [], []
    for index, bench in enumerate(align(benches, within(progress, 0.8, 0.8))):
        if comparison.encoders[index].analysis:
            report = step(within(progress, 0.8, 1), index, len(benches), bench.feature_set.name)
            isotropic.append(_isotropic_is_vacuous(bench, settings, report))
            margins.append(_margin_settles(bench, settings, report))
            bench.release()
    spectra = [(encoder.name, encoder.spectrum) for encoder in comparison.encoders]
    alphas = [(s.alpha > 1, f"{name} {s.alpha:.2f}") for name, s in spectra if s.alpha is not None]
    sizes = [(s.d_eff <= s.d / 10, f"{name} {s.d_eff:.1f} of {s.d}") for name, s in spectra]
    claims = [
        _formula_is_not_vacuous(comparison),
        _for_each("The spectrum falls with α above 1", "α > 1 for each encoder", alphas),
        _for_each("d_eff is far below d", "d_eff ≤ d / 10 for each encoder", sizes),
        _smaller_is_better(comparison),
        _mae_is_flattest(comparison, benches),
        _s_ranks_best(comparison),
        _for_each(
            "The isotropic prior is vacuous",
            "the noisy-probe bound is vacuous at β = 0 and not at β = 1",
            [found for found in isotropic if found is not None],
        ),
        _for_each(
            f"The mean margin settles by {_FEW_LABELS} labels",
            f"γ of a probe on {_FEW_LABELS} labels is within 20% of γ on all, at the same C "
            "or at the same penalty per row",
            [found for found in margins if found is not None],
        ),
    ]
    return Claims(claims)


def _for_each(text: str, rule: str, found: list[tuple[bool, str]]) -> Claim:
    if not found:
        return Claim(text, rule, UNKNOWN, "No loaded encoder allows the measurement.")
    held = sum(holds for holds, _ in found)
    verdict = _verdict(in_full=held == len(found), in_part=held > 0)
    return Claim(text, rule, verdict, f"{held} of {len(found)}: {'; '.join(e for _, e in found)}.")


def _formula_is_not_vacuous(comparison: Comparison) -> Claim:
    found = []
    for encoder in comparison.encoders:
        if (analysis := encoder.paper_probe) is not None:
            value = analysis.paper.bound
            line = analysis.vacuous_at
            shown = "does not apply" if value is None else f"{value:.2f} against {line:.2f}"
            found.append((value is not None and value < line, f"{encoder.name} {shown}"))
    rule = "the paper formula is below the error of always naming the commonest class"
    return _for_each("The paper formula is non-vacuous", rule, found)


def _isotropic_is_vacuous(
    bench: Workbench, settings: Settings, progress: Progress
) -> tuple[bool, str] | None:
    full = replace(ablated(settings, ()), center=settings.center)
    spectral = bench.analysis(full, step(progress, 0, 2))
    flat = bench.analysis(replace(full, ablate=("isotropic",)), step(progress, 1, 2))
    if flat.randomized.in_doubt or spectral.randomized.in_doubt:
        return None
    holds = flat.randomized.quote.is_vacuous and not spectral.randomized.quote.is_vacuous
    bounds = " against ".join(rounded_up(each.randomized.bound, 2) for each in (flat, spectral))
    return holds, f"{bench.feature_set.name} {bounds}"


def _margin_settles(
    bench: Workbench, settings: Settings, progress: Progress
) -> tuple[bool, str] | None:
    fixed = settings.for_s()
    full = bench.analysis(fixed, progress)
    if full.counted.train <= 2 * _FEW_LABELS:
        return None

    def margins() -> list[float]:
        rows = labelled_pool(bench, fixed, _FEW_LABELS, progress)[:2]
        # At one C, fewer rows mean more penalty a row, so the claim gets a kinder C too.
        return [mean_margin(*rows, full.k, fixed.C * f) for f in (1, full.n_train / _FEW_LABELS)]

    few = bench.cached(("margin of a few", fixed), margins)
    gamma = full.mean_margin
    holds = any(abs(value - gamma) <= 0.2 * abs(gamma) for value in few)
    return holds, f"{bench.feature_set.name} {few[0]:.2f} or {few[1]:.2f} against {gamma:.2f}"


def _clear_pairs(comparison: Comparison) -> list[tuple[int, int]]:
    """(better, worse) by the tuned probe, or none if they are too few to grade an order."""
    pairs = [(int(better), int(worse)) for better, worse in np.argwhere(comparison.contest.beats)]
    return pairs if len(pairs) >= 2 else []


def _orders(comparison: Comparison, key: str, pairs: list[tuple[int, int]]) -> tuple[int, int]:
    """How many pairs a score gets right and wrong, beyond its own ties."""
    ranking = comparison.ranking(key)
    merits = SCORES[key].merit(ranking.values)
    leads = [
        merits[one] - merits[other] for one, other in pairs if other not in ranking.tied_with[one]
    ]
    return int(np.sum(np.greater(leads, 0))), int(np.sum(np.less(leads, 0)))


def _smaller_is_better(comparison: Comparison) -> Claim:
    text = "A smaller d_eff means better accuracy"
    rule = (
        "of each pair that the tuned probe tells apart, the better encoder has the smaller d_eff; "
        "it fails if that is wrong at least as often as right"
    )
    if not (pairs := _clear_pairs(comparison)):
        return Claim(text, rule, UNKNOWN, _NO_ORDER)
    right, wrong = _orders(comparison, "d_eff", pairs)
    verdict = _verdict(in_full=right == len(pairs), in_part=right > wrong)
    errors = comparison.tuned_errors
    centred = [encoder.spectrum.d_eff_centered for encoder in comparison.encoders]
    evidence = (
        f"Right on {right} and wrong on {wrong} of {len(pairs)} pairs. Its correlation with the "
        f"tuned error is {spearman(comparison.measure('d_eff'), errors):+.2f}, and that of the "
        f"centred d_eff is {spearman(centred, errors):+.2f}."
    )
    return Claim(text, rule, verdict if right + wrong else UNKNOWN, evidence)


def _mae_is_flattest(comparison: Comparison, benches: Sequence[Workbench]) -> Claim:
    text = "MAE has the flattest spectrum"
    rule = f"an MAE has the smallest α, by {_CLEAR_ALPHA} or more"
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
    other_kind = next(name for name in order if is_mae[name] != is_mae[order[0]])
    verdict = HOLDS if is_mae[order[0]] else FAILS
    is_clear = alphas[other_kind] - alphas[order[0]] >= _CLEAR_ALPHA
    return Claim(text, rule, verdict if is_clear else UNKNOWN, evidence + ".")


def _s_ranks_best(comparison: Comparison) -> Claim:
    text = "S ranks encoders best"
    rule = (
        "on the pairs that the tuned probe tells apart, S has more right, less those wrong, than "
        "any rival"
    )
    if not (pairs := _clear_pairs(comparison)):
        return Claim(text, rule, UNKNOWN, _NO_ORDER)
    orders = {key: _orders(comparison, key, pairs) for key in ("S", *_RIVALS)}
    net = {key: right - wrong for key, (right, wrong) in orders.items()}
    lead = net["S"] - max(net[key] for key in _RIVALS)
    counts = "; ".join(
        f"{SCORES[k].title} {right} and {wrong}" for k, (right, wrong) in orders.items()
    )
    tie = " S is level with a rival, not ahead." if lead == 0 else ""
    verdict = UNKNOWN
    if lead != 0:
        verdict = HOLDS if lead > 0 else FAILS
    return Claim(text, rule, verdict, f"Right and wrong of {len(pairs)} pairs: {counts}.{tie}")


def _verdict(in_full: bool, in_part: bool) -> str:
    if in_full:
        return HOLDS
    return MIXED if in_part else FAILS
