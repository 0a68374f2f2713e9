"""Results as tables, and tables as text and CSV."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from specviz.analysis.display import unquoted
from specviz.analysis.perclass import PerClass
from specviz.analysis.results import Analysis, Spectrum
from specviz.bounds import BOUNDS, by_need, titled
from specviz.bounds.base import rounded_up
from specviz.data import demo
from specviz.studies import ablations
from specviz.studies.budget import Budget
from specviz.studies.shift import ShiftStudy, Target
from specviz.theory.powerlaw import fit_power_law
from specviz.words import capital

Table = pd.DataFrame


def to_csv(table: Table) -> bytes:
    """With text that a spreadsheet would run as a formula made plain by a leading apostrophe."""

    def inert(cell: Any) -> Any:
        runs = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{cell}" if runs else cell

    return (
        unquoted(table, float)
        .map(inert)
        .rename(columns=inert)
        .to_csv(index=False)
        .encode("utf-8-sig")
    )


def sortable(table: Table) -> Table:
    """Numbers stay numbers, and a certificate is rounded up."""
    return unquoted(table, lambda bound: float(rounded_up(bound, 4)))


def certificates(analysis: Analysis) -> Table:
    return Table(
        {
            "certificate": capital(BOUNDS[kind].title),
            "error at most": analysis.certificates[kind].quote,
            "what it covers": BOUNDS[kind].covers
            + " It is trained on this bound." * analysis.certificates[kind].trained_on_bound,
            "quote it when": analysis.certificates[kind].quote_when,
        }
        for kind in by_need(analysis.certificates)
    )


def checks(analysis: Analysis) -> Table:
    return Table(
        {
            "check": check.title,
            "outcome": check.outcome,
            "what it saw": check.message,
            "puts in doubt": titled(check.touches) or None,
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
    quotes = {each.title: each.quote for each in analysis.certificates.values()}
    return {analysis.paper.title: analysis.paper.bound, **quotes}


def spectra(
    named: Mapping[str, Spectrum], centered: bool = False, ranks: tuple[int, int] | None = None
) -> Table:
    rows = []
    for name, spectrum in named.items():
        fit = fit_power_law(spectrum.shares(centered), ranks)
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


def ablation_rows(found: ablations.Ablations) -> Table:
    """A column for each ablation."""
    columns = {
        title: {
            "features d": analysis.d,
            "d_eff of the prior rows": analysis.paper.d_eff,
            "held-out error": analysis.test_error,
            **bound_columns(analysis),
            "the fit converged": analysis.probe.converged,
        }
        for title, analysis in found.analyses.items()
    }
    return Table(columns, dtype=object).reset_index(names="measure")


def phi_by_direction(analysis: Analysis) -> Table:
    phi = analysis.paper.phi_terms
    columns = {
        "direction": np.arange(1, len(phi) + 1),
        "eigenvalue": analysis.family.values,
        "weight": analysis.energy,
        "part of Φ": phi,
        "share of Φ": phi / (phi.sum() or 1),
    }
    return Table(columns)


def reported(which: str) -> Table:
    """The paper's own "main" or "ablation" table: reported, not reproduced."""
    titles = {"row": "", "kl_bound": "kl form", "bound": "formula", "paradigm": "training"}
    titles["published_imagenet_error"] = "error published by the encoder's authors"
    table = Table(demo.paper_table(which)).drop(columns="table").rename(columns=titles)
    table = table.rename(columns={"": "as reported by the paper"})
    return table.loc[:, (table != "").any()]


def shift(study: ShiftStudy) -> Table:
    def beside_noise(target: Target, measure: str, value: float) -> dict[str, Any]:
        title = {"delta_shift": "misalignment", "outside_mass": "variance outside"}[measure]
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
            "rise of d_eff per misalignment": each.shift.implied_c
            if each.exceeds_noise("delta_shift")
            else None,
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
            "noisy-probe bound": each.analysis and each.analysis.randomized.quote,
        }
        for each in (study.source, *study.targets)
    )


def shift_correlations(study: ShiftStudy) -> Table:
    table = Table(study.correlations(), columns=["measure", "against", "Spearman", "targets"])
    return table.replace("Δ_shift", "misalignment")


def label_needs(budget: Budget, target: float) -> Table:
    return Table(
        {
            "certificate": capital(BOUNDS[kind].title),
            "now": quotes[-1],
            "labelled rows to stop being vacuous": budget.need(kind, budget.vacuous_at).text,
            f"labelled rows to reach {target:g}": budget.need(kind, target).text,
        }
        for kind, quotes in budget.quotes.items()
    )
