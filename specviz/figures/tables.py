"""Results as tables, and tables as text and CSV."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from html import escape
from typing import Any

import pandas as pd

from specviz.analysis.perclass import PerClass
from specviz.analysis.results import Analysis, Spectrum
from specviz.bounds.base import Quote, rounded_up
from specviz.data import demo
from specviz.studies import ablations
from specviz.studies.budget import Budget
from specviz.studies.claims import Claim
from specviz.studies.comparison import Comparison, Ranking
from specviz.studies.shift import ShiftStudy
from specviz.theory.powerlaw import fit_power_law
from specviz.theory.scores import SCORES

Table = pd.DataFrame


def to_csv(table: Table) -> bytes:
    """With text that a spreadsheet would run as a formula made plain by a leading apostrophe."""

    def inert(cell: Any) -> Any:
        runs = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{cell}" if runs else cell

    return (
        _unquoted(table, float)
        .map(inert)
        .rename(columns=inert)
        .to_csv(index=False)
        .encode("utf-8-sig")
    )


def cell_text(cell: Any) -> str:
    if isinstance(cell, Quote):
        own = "" if cell.own_error is None else f" (errs on {cell.own_error:.3f})"
        return cell.text(4) + own
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int | float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return str(cell)


def as_text(table: Table) -> Table:
    return table.astype(object).map(cell_text)


def sortable(table: Table) -> Table:
    """Numbers stay numbers, and a certificate is rounded up."""
    return _unquoted(table, lambda bound: float(rounded_up(bound, 4)))


def _unquoted(table: Table, number: Callable[[float], float]) -> Table:
    """Certificates as numbers, with their own probes' errors and their doubts in more columns."""
    plain = table.map(lambda cell: number(cell.bound) if isinstance(cell, Quote) else cell)
    for title, cells in table.items():
        errors = [cell.own_error if isinstance(cell, Quote) else None for cell in cells]
        if any(error is not None for error in errors):
            plain[f"{title}: its own held-out error"] = errors
        doubts = [isinstance(cell, Quote) and cell.in_doubt for cell in cells]
        if any(doubts):
            plain[f"{title}: in doubt"] = doubts
    return plain


def to_html(table: Table) -> str:
    """Every cell escaped, so that a name is never markup."""

    def row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

    body = "".join(row(cells, "td") for cells in as_text(table).itertuples(index=False))
    return f'<table class="results"><thead>{row(table.columns, "th")}<tbody>{body}</table>'


def certificates(analysis: Analysis) -> Table:
    return Table(
        {
            "certificate": kind,
            "bound": replace(certificate.quote, own_error=None),
            "vacuous": certificate.bound >= analysis.vacuous_at,
            "probe": "its own" if certificate.own_probe else "fitted",
            "trained on the bound": certificate.trained_on_bound,
            "its train error": analysis.classifier(kind).train.error,
            "its held-out error": analysis.classifier(kind).test_error,
        }
        for kind, certificate in analysis.certificates.items()
    )


def checks(analysis: Analysis) -> Table:
    return Table(
        {
            "check": check.title,
            "outcome": check.outcome,
            "what it saw": check.message,
            "puts in doubt": ", ".join(check.touches) or None,
        }
        for check in analysis.checks
    ).dropna(axis="columns", how="all")


def classes(found: PerClass) -> Table:
    """The worst first."""
    return Table(
        {
            "class": found.names[code],
            "tested": int(found.counts[code]),
            "wrong": int(found.mistakes[code]),
            "held-out error": round(float(found.errors[code]), 4),
            "error at most": found.quote(code),
        }
        for code in (-found.bounds).argsort(kind="stable")
    )


def _bounds(analysis: Analysis) -> dict[str, Any]:
    quotes = {kind: each.quote for kind, each in analysis.certificates.items()}
    return {analysis.paper.title: analysis.paper.bound, **quotes}


def spectra(
    named: Mapping[str, Spectrum], centered: bool = False, ranks: tuple[int, int] | None = None
) -> Table:
    rows = []
    for name, spectrum in named.items():
        fit = fit_power_law(spectrum.centered_values if centered else spectrum.values, ranks)
        rows.append(
            {
                "encoder": name,
                "rows": spectrum.rows,
                "d": spectrum.d,
                "d_eff": spectrum.d_eff,
                "centred d_eff": spectrum.d_eff_centered,
                "mean's share": spectrum.mean_share,
                "α": fit and fit.alpha,
                "R²": fit and fit.r_squared,
                "fitted ranks": fit and f"{fit.first} to {fit.last}",
            }
        )
    return Table(rows)


def ablation_terms(before: Analysis, after: Analysis) -> Table:
    changed = ablations.terms(after)
    return Table(
        {"under": group, "term": term, "before": value, "after": changed[group][term]}
        for group, terms in ablations.terms(before).items()
        for term, value in terms.items()
    )


def ablation_rows(analyses: Mapping[str, Analysis]) -> Table:
    return Table(
        {
            "setting": title,
            "d": analysis.d,
            "d_eff of the prior": analysis.paper.d_eff,
            "held-out error": analysis.test_error,
            **_bounds(analysis),
            "fit converged": analysis.probe.converged,
        }
        for title, analysis in analyses.items()
    )


def ranking_by_s(comparison: Comparison) -> Table:
    rows = []
    for encoder in comparison.encoders:
        row: dict[str, Any] = {"encoder": encoder.name, "S": None, "d_eff": encoder.spectrum.d_eff}
        if (analysis := encoder.analysis) is not None:
            row |= {
                "S": encoder.s_score,
                "margin γ": encoder.margin,
                "C": analysis.probe.C,
                "held-out error": analysis.test_error,
                **_bounds(analysis),
            }
        rows.append(row)
    return Table(rows).sort_values("S", ascending=False, ignore_index=True)


def ranks(comparison: Comparison) -> Table:
    """Each encoder's rank under each score."""
    columns: dict[str, Any] = {"encoder": [encoder.name for encoder in comparison.encoders]}
    columns["held-out error"] = comparison.errors
    for key in comparison.score_keys:
        ranking = comparison.ranking(key)
        columns[SCORES[key].title] = [_rank(ranking, at) for at in range(len(ranking.ranks))]
    return Table(columns).sort_values("held-out error", ignore_index=True)


def scores(comparison: Comparison) -> Table:
    names, rows = [encoder.name for encoder in comparison.encoders], []
    for key in comparison.score_keys:
        ranking = comparison.ranking(key)
        rows += [
            {
                "score": SCORES[key].title,
                "better": SCORES[key].better,
                "encoder": name,
                "value": ranking.values[at],
                "± (95%)": ranking.half_widths[at],
                "on shuffled labels": ranking.shuffled[at],
                "tied with": ", ".join(names[other] for other in ranking.tied_with[at]),
            }
            for at, name in enumerate(names)
        ]
    return Table(rows)


def scoreboard(comparison: Comparison) -> Table:
    rankings = {key: comparison.ranking(key) for key in comparison.score_keys}
    return Table(
        {
            "score": SCORES[key].title,
            "better": SCORES[key].better,
            "reads labels": SCORES[key].reads_labels,
            "Spearman": round(ranking.spearman, 3),
            "weighted Kendall": round(ranking.kendall, 3),
            "worst resample": round(pd.Series(ranking.resampled_spearman).min(), 3),
            "best resample": round(pd.Series(ranking.resampled_spearman).max(), 3),
        }
        for key, ranking in rankings.items()
    ).sort_values("Spearman", ascending=False, kind="stable", ignore_index=True)


def claims(found: list[Claim]) -> Table:
    return Table(
        {"claim": c.text, "verdict": c.verdict, "measured": c.evidence, "rule": c.rule}
        for c in found
    )


def reported(which: str) -> Table:
    """The paper's own "main" or "ablation" table: reported, not reproduced."""
    titles = {"row": "", "kl_bound": "kl form", "bound": "formula", "paradigm": "training"}
    titles["published_imagenet_error"] = "error published by the encoder's authors"
    table = Table(demo.paper_table(which)).drop(columns="table").rename(columns=titles)
    table = table.rename(columns={"": "as reported by the paper"})
    return table.loc[:, (table != "").any()]


def shift(study: ShiftStudy) -> Table:
    return Table(
        {
            "feature set": each.name + (" (source)" if each is study.source else ""),
            "Δ_shift": round(each.shift.delta_shift, 6) + 0.0,
            "outside mass": each.shift.outside_mass,
            "d_eff": each.shift.d_eff,
            "implied c_T": each.shift.implied_c,
            "train rows": each.analysis and each.analysis.n_train,
            "paper formula": each.analysis and each.analysis.paper.bound,
            "randomized certificate": each.analysis and each.analysis.randomized.quote,
            "source probe's error": each.source_probe_error,
        }
        for each in (study.source, *study.targets)
    )


def shift_correlations(study: ShiftStudy) -> Table:
    return Table(study.correlations(), columns=["measure", "against", "Spearman", "targets"])


def label_needs(budget: Budget, target: float) -> Table:
    return Table(
        {
            "certificate": kind,
            "now": quotes[-1],
            "labelled rows to stop being vacuous": budget.need(kind, budget.vacuous_at).text,
            f"labelled rows to reach {target:g}": budget.need(kind, target).text,
        }
        for kind, quotes in budget.quotes.items()
    )


def _rank(ranking: Ranking, at: int) -> str | None:
    if math.isnan(ranking.values[at]):
        return None
    return f"{ranking.ranks[at]}{' (tied)' if ranking.tied_with[at] else ''}"
