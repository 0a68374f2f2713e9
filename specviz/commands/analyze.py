"""`specviz analyze`: one feature set, from spectrum to certificates."""

import argparse
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from specviz.analysis.export import certified_weights
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import ABLATIONS
from specviz.bounds.base import rounded_up
from specviz.commands import shared
from specviz.data.load import load
from specviz.studies.workbench import Workbench


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="features: a file, a folder, demo:NAME or synthetic:d=64,...")
    add("--labels", metavar="FILE", help="labels, if they are in a file of their own")
    add("--test", metavar="FILE", help="your own test rows")
    add("--test-labels", metavar="FILE", help="their labels, if in a file of their own")
    add("--prior", metavar="FILE", help="your own prior rows; labels in it are not read")
    add("--ablate", action="append", choices=ABLATIONS, help="may be given several times")
    add("--top-r", type=int, metavar="R", help="directions that --ablate top-r keeps (50)")
    add("--beta", type=float, metavar="X", help="pin the prior's shape: 0, 0.25, 0.5, 0.75 or 1")
    add("--train-on-bound", action="store_true", help="fit W by minimising each certificate")
    add("--save-weights", type=Path, metavar="FILE", help="write the certified weights as .npz")
    shared.add_shared_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = shared.settings_from(arguments)
    shared.check_writable(arguments.report, arguments.save_weights)
    files = {name: getattr(arguments, name) for name in ("labels", "test", "test_labels", "prior")}
    feature_set = load(arguments.file, **files, **shared.reading_options(arguments))
    bench = Workbench(feature_set, shared.cache_from(arguments))
    with shared.progress_bar() as progress:
        needs_probe = feature_set.is_labelled or arguments.save_weights
        result: Analysis | Spectrum = (
            bench.analysis(settings, progress)
            if needs_probe
            else bench.spectrum(settings, progress)
        )
    for note in feature_set.notes:
        print(note, file=sys.stderr)
    if arguments.report:
        from specviz.figures.report import analysis_report

        shared.write(arguments.report, analysis_report(feature_set, result, settings).encode())
    if arguments.save_weights and isinstance(result, Analysis):
        shared.write(arguments.save_weights, certified_weights(result))
    if arguments.json:
        shared.print_json(result.to_dict())
    else:
        print(feature_set.name, *_summary(result), sep="\n")


def _summary(result: Analysis | Spectrum) -> Iterator[str]:
    spectrum = result.spectrum if isinstance(result, Analysis) else result
    alpha = "not fitted" if spectrum.alpha is None else f"{spectrum.alpha:.3f}"
    yield (
        f"  spectrum  d {spectrum.d}, d_eff {spectrum.d_eff:.2f} "
        f"({spectrum.d_eff_centered:.2f} centred), alpha {alpha}"
    )
    if isinstance(result, Analysis):
        yield from _bounds(result)
        for found in result.diagnoses:
            yield "\n" + _paragraph(f"Diagnosis {found.cause}: {found.message} {found.advice}")
    for warning in result.to_dict()["warnings"]:
        yield "\n" + _paragraph(f"Warning: {warning}")


def _bounds(analysis: Analysis) -> Iterator[str]:
    yield (
        f"  rows      {analysis.n_train:,} train, {analysis.n_prior:,} prior, "
        f"{analysis.n_test:,} test, in {analysis.k} classes"
    )
    errors = {"train": analysis.train_error, "test": analysis.test_error}
    errors["true"] = analysis.fitted.true_error
    known = ", ".join(f"{name} error {e:.4f}" for name, e in errors.items() if e is not None)
    yield f"  probe     C {analysis.probe.C:g}, {known}"
    yield f"  score     S {analysis.score:.4f}, from a mean margin of {analysis.mean_margin:.4f}"
    paper = analysis.paper
    value = "does not apply" if paper.bound is None else f"{paper.bound:.3f}"
    yield f"\nPaper formula (an estimate, not a guarantee): {value}"
    yield f"  margin loss {paper.margin_loss:.4f}, Phi {paper.phi:.4g}"
    yield (
        f"\nCertificates (proved; each holds with probability {1 - analysis.settings.delta:.10g}; "
        f"vacuous from {analysis.vacuous_at:.3f})"
    )
    for kind, certificate in analysis.certificates.items():
        remark = " Vacuous." if certificate.bound >= analysis.vacuous_at else ""
        remark += " Trained on the bound." if certificate.trained_on_bound else ""
        if (error := certificate.quote.own_error) is not None:
            remark += f" Its test error is {error:.4f}."
        yield f"  {kind:<13} {rounded_up(certificate.bound)}  {certificate.covers}{remark}"


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="  ")
