"""What `specviz analyze` prints."""

from collections.abc import Iterator

import numpy as np

from specviz.analysis import statements
from specviz.analysis.display import printable
from specviz.analysis.results import Analysis, Spectrum
from specviz.bounds.base import rounded_up
from specviz.commands.shared import paragraph
from specviz.studies.budget import Budget
from specviz.studies.remedies import Remedies
from specviz.words import capital

_MOST_CLASSES = 12


def of_analysis(name: str, result: Analysis | Spectrum) -> Iterator[str]:
    """Warnings come first, so that nobody reads a figure without them."""
    for warning in result.to_dict()["warnings"]:
        yield paragraph(f"Warning: {warning}") + "\n"
    yield printable(name)
    spectrum = result.spectrum if isinstance(result, Analysis) else result
    alpha = "not fitted" if spectrum.alpha is None else f"{spectrum.alpha:.3f}"
    yield (
        f"  spectrum  d {spectrum.d}, d_eff {spectrum.d_eff:.2f} "
        f"({spectrum.d_eff_centered:.2f} centred), alpha {alpha}"
    )
    if not isinstance(result, Analysis):
        return
    yield from _probe(result)
    yield from _bounds(result)
    yield from _classes(result)
    yield "\nChecks of the assumptions"
    for check in result.checks:
        detail = "See the warning above." if check.passed is False else check.message
        yield paragraph(f"  {check.outcome:<9} {check.title}. {detail}", 12)
    for found in result.other_diagnoses:
        yield "\n" + paragraph(f"Diagnosis {found.cause}: {found.message} {found.advice}")


def of_remedies(remedies: Remedies) -> Iterator[str]:
    yield "\nRemedies"
    for kind in remedies.now.quotes:
        yield paragraph(f"  {remedies.verdict(kind)}", 4)
        for remedy in remedies.helping(kind):
            covered = "" if remedy.is_covered(kind) else " *"
            error = remedy.covered_error(kind)
            held_out = "" if error is None else f" (its probe errs on {error:.3f})"
            yield f"      {remedy.quotes[kind].text()}  {remedy.flags}{held_out}{covered}"
    yield "  * A certificate only if chosen beforehand. To pick the best of m, divide --delta by m."


def of_budget(budget: Budget, target: float) -> Iterator[str]:
    yield f"\nLabelled rows for a certificate of {target:g} (an estimate, not a guarantee)"
    for kind in budget.quotes:
        yield f"  {kind:<13} {budget.need(kind, target).text}"


def _probe(analysis: Analysis) -> Iterator[str]:
    for unit, counts in (("rows", analysis.rows), ("groups", analysis.n_groups)):
        if counts is not None:
            classes = f", in {analysis.k} classes" * (unit == "rows")
            yield (
                f"  {unit:<9} {counts.train:,} train, {counts.prior:,} prior, {counts.test:,} "
                f"test{classes}"
            )
    errors = {"train": analysis.train_error, "test": analysis.test_error}
    errors["true"] = analysis.fitted.true_error
    known = ", ".join(f"{name} error {e:.4f}" for name, e in errors.items() if e is not None)
    yield f"  {analysis.subject:<9} {analysis.origin}, {known}"
    yield f"  score     S {analysis.score:.4f}, from a mean margin of {analysis.mean_margin:.4f}"


def _bounds(analysis: Analysis) -> Iterator[str]:
    paper = analysis.paper
    value = "does not apply" if paper.bound is None else f"{paper.bound:.3f}"
    yield f"\nPaper formula (an estimate, not a guarantee): {value}"
    yield f"  margin loss {paper.margin_loss:.4f}, Phi {paper.phi:.4g}"
    proved, doubted = [], []
    for kind, certificate in analysis.certificates.items():
        start = f"  {kind:<13} {rounded_up(certificate.bound)}  "
        if certificate.in_doubt:
            doubted.append(f"{start}IN DOUBT: {', '.join(certificate.in_doubt)}")
            continue
        remark = " Vacuous." if certificate.bound >= analysis.vacuous_at else ""
        remark += " Trained on the bound." if certificate.trained_on_bound else ""
        if (error := certificate.quote.own_error) is not None:
            remark += f" Its test error is {error:.4f}."
        covers = f"{certificate.covers}{remark} {analysis.scope(kind)}".rstrip()
        proved.append(f"{start}{capital(certificate.title)}. {covers}")
    if proved:
        yield (
            f"\nCertificates (proved; each holds with probability "
            f"{1 - analysis.settings.delta:.10g}; vacuous from {analysis.vacuous_at:.3f})"
        )
        yield from proved
    if doubted:
        yield "\nIn doubt (no guarantee, since an assumption is seen to fail)"
        yield from doubted


def _classes(analysis: Analysis) -> Iterator[str]:
    if (found := analysis.per_class) is None:
        return
    yield "\nBy class\n" + paragraph(f"  {statements.by_class(analysis)}")
    if found.rates:
        return
    for code in np.argsort(-found.bounds, kind="stable")[:_MOST_CLASSES]:
        yield (
            f"  {found.mistakes[code]:>6,} wrong of {found.counts[code]:<6,} at most "
            f"{found.quote(code).text()}  {printable(found.names[code])}"
        )
    if analysis.k > _MOST_CLASSES:
        yield f"  These are the worst of {analysis.k:,} classes; --json lists them all."
