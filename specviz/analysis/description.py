"""An analysis and a spectrum as sections. The Overview shows the same parts among its controls."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from specviz.analysis import named_classes, statements
from specviz.bounds import BOUNDS, by_need, titled
from specviz.bounds.deployed import Deployed
from specviz.bounds.deployed_gap import DeployedGap
from specviz.bounds.holdout import Holdout
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Details,
    Items,
    Paragraph,
    Rate,
    Section,
    Signpost,
    Table,
    rate,
)
from specviz.quote import percent
from specviz.text import Text, bold, joined, listed, named, option
from specviz.theory.powerlaw import fit_power_law
from specviz.words import capital

if TYPE_CHECKING:
    from specviz.analysis.perclass import PerClass
    from specviz.analysis.results import Analysis, Spectrum

# These diagnoses explain a figure, but name no one thing to do.
_NO_STEP = ("dominant-mean", "vacuous")
MOST_IN_A_MATRIX = 20  # classes, beyond which the cells of a confusion matrix cannot be read


def of_analysis(analysis: Analysis) -> Iterator[Section]:
    yield Answer(answer(analysis))
    yield from map(Caution, analysis.warnings)
    yield Paragraph(f"{_directions(analysis.spectrum)} The score S is {analysis.score:.3g}.")
    yield bounds_chart(analysis)
    yield certificates(analysis)
    yield Paragraph(analysis.paper.in_sentence())
    yield Paragraph(next_step(analysis))
    if advice := on_few_labels(analysis):
        yield Paragraph(advice)
    yield Signpost("The rest is in the details (" + option("details") + ").")
    yield Details("The rows and the probe", lambda: [Paragraph(_setup(analysis))])
    if (found := analysis.per_class) is not None:
        yield Details("By class", partial(_by_class, analysis, found))
    if analysis.clusters is not None:
        yield Details(
            "The clusters that name the classes", partial(named_classes.sections, analysis)
        )
    yield Details("Checks of the assumptions", lambda: [checks(analysis)])
    yield Details("What exactly each certificate says", partial(exact_statements, analysis))
    yield Details("Where the bounds come from", partial(_causes, analysis))
    yield Details("Spectrum", partial(_spectrum_in_full, analysis.spectrum))


def of_spectrum(spectrum: Spectrum) -> Iterator[Section]:
    yield Answer(
        "This is only the spectrum of "
        + named(spectrum.name)
        + f", from {spectrum.rows:,} rows. {_directions(spectrum)}"
    )
    yield from map(Caution, spectrum.warnings)
    yield from _spectrum_in_full(spectrum)


def answer(analysis: Analysis) -> Text:
    """The held-out error and what is proved with and without test labels, but nothing in doubt."""
    name, found = named(analysis.name), analysis.certificates
    doubted = sum(bool(each.in_doubt) for each in found.values())
    if doubted == len(found):
        return "Every certificate on " + name + " is in doubt, so nothing is proved yet."

    subject = f"The {analysis.subject} on " + name
    if analysis.test_error is None:
        sentences = [subject + " has no labelled test rows to be measured on."]
    else:
        error = bold(percent(analysis.test_error))
        sentences = [subject + " errs on " + error + f" of {analysis.population('held-out')}."]
    if (holdout := found.get(Holdout.key)) and not holdout.in_doubt:
        confidence = f"{100 * (1 - analysis.settings.delta):.10g}% confidence"
        limit = holdout.quote.in_sentence(as_percent=True)
        sentences.append(f"They prove, with {confidence}, an error of at most " + limit + ".")
    if best := analysis.best_without_test_labels:
        limit = analysis.quote_of(best).in_sentence(as_percent=True)
        proved = f"Without test labels, the best that is proved for this {analysis.subject} is"
        sentences.append(f"{proved} an error of at most " + limit + ".")
    if best := analysis.best_from_train_rows:
        limit = analysis.quote_of(best).in_sentence(as_percent=True)
        sentences.append("The train rows alone prove at most " + limit + ".")
    if doubted:
        verb = "are" if doubted > 1 else "is"
        sentences.append(bold(f"{doubted} of the certificates {verb} in doubt."))
    return joined(sentences)


def next_step(analysis: Analysis) -> str:
    if analysis.failed_checks:
        return "Next: settle the doubt above, as its warning says."
    for found in analysis.diagnoses:
        if found.cause not in _NO_STEP:
            return f"Next ({found.heading.lower()}): " + found.advice
    return "Next: try settings that may lower these bounds (" + option("remedies") + ")."


def on_few_labels(analysis: Analysis) -> Text:
    if analysis.failed_checks:
        return Text()
    settings, guess = analysis.settings, analysis.randomized.vacuous_at
    use = analysis.label_use
    return use.advice(settings, analysis.test_error, settings.delta, guess, analysis.unit)


def seldom_quoted(analysis: Analysis) -> list[str]:
    """The certificates that a first look can do without. They matter for a user's own head."""
    if analysis.settings.head is not None:
        return []
    best = analysis.best_without_test_labels
    quoted = best.kind if best else None
    loose = Deployed.key, DeployedGap.key
    return [kind for kind in loose if kind in analysis.certificates and kind != quoted]


def bounds_chart(analysis: Analysis, without: Collection[str] = ()) -> Chart:
    caption = (
        "Each solid bar is a certificate, and shorter is better. Hatched and empty bars are no "
        "guarantee."
    )
    picks = analysis.best_without_test_labels, analysis.best_from_train_rows
    if picked := [best for best in picks if best and best.among > 1]:
        which = listed([f"the {BOUNDS[best.kind].title} out of {best.among}" for best in picked])
        caption += (
            f" The sentences at the top pick the lowest of several ({which}). They pay for that by "
            "dividing δ, so they can be a little above their bars."
        )
    kinds = [kind for kind in analysis.bounds if kind not in without]
    caption += f" {_setup(analysis)}"
    return Chart("bounds", "bound_bars:some_bounds", (analysis, kinds), caption)


def certificates(analysis: Analysis, without: Collection[str] = ()) -> Table:
    rows = []
    for kind in by_need(kind for kind in analysis.certificates if kind not in without):
        each = analysis.certificates[kind]
        trained = " It is trained on this bound." if each.trained_on_bound else ""
        rows.append(
            {
                "key": kind,
                "certificate": each.title,
                "needs": each.reads[-1],
                "bound": replace(each.quote, own_error=None),  # that has a column of its own
                "vacuous": each.quote.is_vacuous,
                "test_error": rate(analysis.covered_error(kind)),
                "covers": f"{each.covers}{trained} {analysis.scope(kind)}".strip(),
                "quote_when": each.quote_when,
            }
        )
    titles = {
        "certificate": "certificate",
        "bound": "error at most",
        "test_error": "its probe's held-out error",
        "needs": "needs",
        "covers": "what it covers",
        "quote_when": "quote it when",
    }
    caption = (
        f"Each holds with probability {1 - analysis.settings.delta:.10g} by itself, and is vacuous "
        f"from {analysis.vacuous_at:.3f}."
    )
    if analysis.n_groups:
        caption += f" Each is about {analysis.population('new')}."
    table = Table("certificates", rows, titles, caption, asides=("covers", "quote_when"))
    return table.without_empty_columns()


def checks(analysis: Analysis) -> Table:
    rows = [
        {
            "check": check.title,
            "outcome": check.outcome,
            "what it saw": check.message,
            "puts in doubt": titled(check.touches) or None,
        }
        for check in analysis.checks
    ]
    caption = (
        "The proofs assume independent rows from one distribution. A check that passes saw no sign "
        "of its fault. None can see that rows are related, such as different scans of one "
        "patient, unless a column says so."
    )
    table = Table("checks", rows, caption=caption, asides=("puts in doubt",))
    return table.without_empty_columns()


def classes(found: PerClass) -> Table:
    """The worst first."""
    rows = [
        {
            "class": found.names[code],
            "tested": int(found.counts[code]),
            "wrong": int(found.mistakes[code]),
            "held-out error": Rate(found.errors[code]),
            "error at most": found.quote(code),
        }
        for code in (-found.bounds).argsort(kind="stable")
    ]
    return Table("classes", rows)


def confusion_chart(analysis: Analysis) -> Chart:
    """It needs labelled test rows."""
    draw = "confusion_matrix" if analysis.k <= MOST_IN_A_MATRIX else "commonest_mistakes"
    return Chart("confusion", f"drilldown:{draw}", (analysis,))


def exact_statements(analysis: Analysis) -> list[Section]:
    return [statement_items(analysis), *statements.assumptions()]


def statement_items(analysis: Analysis) -> Items:
    return Items(
        [
            bold(f"The {each.title} ({kind}).") + f" {analysis.statement(kind)}"
            for kind, each in analysis.certificates.items()
        ]
    )


def bound_cells(analysis: Analysis) -> dict[str, object]:
    """For a table with a column for each bound."""
    quotes = {each.title: each.quote for each in analysis.certificates.values()}
    return {analysis.paper.title: rate(analysis.paper.bound), **quotes}


def phi_by_direction(analysis: Analysis) -> Table:
    terms, total = analysis.paper.phi_terms, analysis.paper.phi or 1
    rows = [
        {
            "direction": at + 1,
            "eigenvalue": analysis.family.values[at],
            "weight": analysis.energy[at],
            "part of Φ": term,
            "share of Φ": term / total,
        }
        for at, term in enumerate(terms)
    ]
    return Table("complexity", rows)


def spectra(
    by_name: Mapping[str, Spectrum], centered: bool = False, ranks: tuple[int, int] | None = None
) -> Table:
    rows = []
    for name, spectrum in by_name.items():
        fit = fit_power_law(spectrum.shares(centered), ranks)
        rows.append(
            {
                "name": name,
                "rows": spectrum.rows,
                "d": spectrum.d,
                "d_eff": spectrum.d_eff,
                "d_eff_centered": spectrum.d_eff_centered,
                "mean_share": Rate(spectrum.mean_share),
                "alpha": fit and fit.alpha,
                "r_squared": fit and Rate(fit.r_squared),
                "fit_ranks": fit and f"{fit.first} to {fit.last}",
            }
        )
    titles = {
        "name": "encoder",
        "rows": "rows",
        "d": "d",
        "d_eff": "d_eff",
        "d_eff_centered": "centred d_eff",
        "mean_share": "mean's share",
        "alpha": "α",
        "r_squared": "R²",
        "fit_ranks": "fitted ranks",
    }
    return Table("spectra", rows, titles)


def _directions(spectrum: Spectrum) -> str:
    decay = "" if spectrum.alpha is None else f", and fall off with α = {spectrum.alpha:.2f}"
    return (
        f"The {spectrum.d:,} features act like d_eff = {spectrum.d_eff:.1f} directions "
        f"({spectrum.d_eff_centered:.1f} once centred){decay}."
    )


def _setup(analysis: Analysis) -> str:
    counts, unit = analysis.counted, analysis.unit
    true = analysis.fitted.true_error
    known = "" if true is None else f" Its true error, on fresh synthetic rows, is {true:.3f}."
    return (
        f"There are {analysis.k:,} classes, with {counts.train:,} train {unit}, {counts.prior:,} "
        f"prior {unit} and {counts.test:,} test {unit}. The {analysis.subject} ({analysis.origin}) "
        f"has a train error of {analysis.train_error:.3f} and a mean margin of "
        f"{analysis.mean_margin:.3g}.{known}"
    )


def _by_class(analysis: Analysis, found: PerClass) -> Iterator[Section]:
    yield Paragraph(statements.by_class(analysis))
    yield classes(found)
    yield confusion_chart(analysis)


def _causes(analysis: Analysis) -> Iterator[Section]:
    paper, kind = analysis.paper, Deployed.key
    if analysis.other_diagnoses:
        yield Items([found.in_full() for found in analysis.other_diagnoses])
    about = f"{capital(titled([kind]))}, term by term."
    yield Chart("waterfall", "bound_bars:waterfall", (analysis, kind), about)
    yield Chart("margins", "drilldown:margin_histogram", (analysis, kind))
    yield Chart("loss-by-class", "drilldown:loss_by_class", (analysis, kind))
    yield Paragraph(
        f"In the paper formula, {paper.margin_loss:.3f} of the train rows lie below the mean "
        f"margin, and the complexity Φ is {paper.phi:.4g}."
    )
    if paper.bound is not None:
        yield Chart("paper-waterfall", "bound_bars:paper_waterfall", (analysis,))
    yield Chart("complexity", "phi:complexity", (analysis,))


def _spectrum_in_full(spectrum: Spectrum) -> Iterator[Section]:
    yield Chart("spectrum", "eigenvalues:spectra", ({spectrum.name: spectrum},))
    yield spectra({spectrum.name: spectrum})
