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
from specviz.studies.shift import ShiftStudy, Target
from specviz.theory.powerlaw import fit_power_law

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


def bound_columns(analysis: Analysis) -> dict[str, Any]:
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
            **bound_columns(analysis),
            "fit converged": analysis.probe.converged,
        }
        for title, analysis in analyses.items()
    )


def reported(which: str) -> Table:
    """The paper's own "main" or "ablation" table: reported, not reproduced."""
    titles = {"row": "", "kl_bound": "kl form", "bound": "formula", "paradigm": "training"}
    titles["published_imagenet_error"] = "error published by the encoder's authors"
    table = Table(demo.paper_table(which)).drop(columns="table").rename(columns=titles)
    table = table.rename(columns={"": "as reported by the paper"})
    return table.loc[:, (table != "").any()]


def shift(study: ShiftStudy) -> Table:
    def beside_noise(target: Target, measure: str, value: float) -> dict[str, Any]:
        title = {"delta_shift": "Δ_shift", "outside_mass": "outside mass"}[measure]
        usual = round(getattr(target.noise, measure).mean(), 3) if target.noise else None
        return {title: round(value, 3) + 0.0, f"{title} unshifted": usual}

    return Table(
        {
            "feature set": each.name + (" (source)" if each is study.source else ""),
            "rows": each.rows,
            "beyond noise": each.beyond_noise if each.noise else None,
            **beside_noise(each, "delta_shift", each.shift.delta_shift),
            **beside_noise(each, "outside_mass", each.shift.outside_mass),
            "d_eff": each.shift.d_eff,
            "centred d_eff": each.d_eff_centered,
            "centred d_eff unshifted": each.noise and each.noise.d_eff_centered.mean(),
            "implied c_T": each.shift.implied_c if each.exceeds_noise("delta_shift") else None,
        }
        for each in (study.source, *study.targets)
    )


def shift_probes(study: ShiftStudy) -> Table:
    return Table(
        {
            "feature set": each.name + (" (source)" if each is study.source else ""),
            "source probe's error": each.source_probe_error,
            "own probe's held-out error": each.analysis and each.analysis.test_error,
            "train rows": each.analysis and each.analysis.n_train,
            "paper formula": each.analysis and each.analysis.paper.bound,
            "randomized certificate": each.analysis and each.analysis.randomized.quote,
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
