"""Results as strict JSON. The keys are public: add to them, never rename."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from specviz.analysis import statements
from specviz.analysis.diagnosis import diagnose
from specviz.analysis.results import CERTIFICATE_KINDS, Analysis, Spectrum
from specviz.theory.certificates import AnchoredCertificate, GapCertificate, SpectralCertificate


def strict(value: Any) -> Any:
    """Plain Python values, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def spectrum_document(spectrum: Spectrum) -> dict[str, Any]:
    fit, repeats = spectrum.power_law, spectrum.repeats
    no_labels = "There are no labels, so only the spectrum is reported."
    document: dict[str, Any] = strict(
        {
            "n_train": 0,
            "n_prior": spectrum.rows,
            "n_test": 0,
            "d": spectrum.d,
            "k": 0,
            "classes": [],
            "score": None,
            "warnings": [no_labels, *statements.spectrum_warnings(spectrum)],
            "diagnoses": [],
            "repeats": {"dropped": len(repeats.dropped), "conflicting": repeats.conflicting},
            "spectrum": {
                "d_eff": spectrum.d_eff,
                "d_eff_centered": spectrum.d_eff_centered,
                "alpha": spectrum.alpha,
                "r_squared": fit and fit.r_squared,
                "fit_ranks": fit and (fit.first, fit.last),
            },
            "probe": None,
            "paper": None,
            "certificates": None,
        }
    )
    return document


def analysis_document(analysis: Analysis) -> dict[str, Any]:
    paper, path = analysis.paper, analysis.path
    labelled = {
        "n_train": analysis.n_train,
        "n_prior": analysis.n_prior,
        "n_test": analysis.n_test,
        "k": analysis.k,
        "classes": analysis.classes,
        "score": analysis.score,
        "warnings": statements.warnings(analysis),
        "diagnoses": [asdict(diagnosis) for diagnosis in diagnose(analysis)],
        "probe": {
            "C": analysis.probe.C,
            "train_error": analysis.train_error,
            "test_error": analysis.test_error,
            "true_error": analysis.fitted.true_error,
            "mean_margin": analysis.mean_margin,
            "converged": analysis.probe.converged,
            "iterations": analysis.probe.iterations,
            "path": path and {"C": path.candidates, "error": path.errors},
        },
        "paper": {
            "margin_loss": paper.margin_loss,
            "phi": paper.phi,
            "bound": paper.bound,
            "kl_bound": paper.kl_bound,
            "d_eff": paper.d_eff,
            "variance_term": paper.variance_term,
        },
        "certificates": {kind: _certificate(analysis, kind) for kind in CERTIFICATE_KINDS},
        "vacuous_at": analysis.vacuous_at,
        "settings": asdict(analysis.settings),
        "digest": analysis.digest,
    }
    return spectrum_document(analysis.spectrum) | dict(strict(labelled))


def _certificate(analysis: Analysis, kind: str) -> dict[str, Any]:
    certificate = analysis.certificates.get(kind)
    if certificate is None:
        return {"bound": None}
    classifier = analysis.classifier(kind)
    entry = {
        "bound": certificate.bound,
        "vacuous": certificate.bound >= analysis.vacuous_at,
        "trained_on_bound": kind in analysis.trained,
        "train_error": classifier.train.error,
        "test_error": classifier.test_error,
        "statement": statements.statement(analysis, kind),
    }
    if isinstance(certificate, SpectralCertificate):
        entry |= asdict(certificate.choice) | {
            "empirical_loss": certificate.empirical_loss,
            "kl_mean": certificate.kl_mean,
            "kl_variance": certificate.kl_variance,
        }
    if isinstance(certificate, GapCertificate):
        entry |= {"tau": certificate.tau, "correction": certificate.correction}
    if isinstance(certificate, AnchoredCertificate):
        entry |= {
            "anchor_error": certificate.anchor_error,
            "disagreement": certificate.disagreement,
        }
    return entry
