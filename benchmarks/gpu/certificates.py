"""Every certificate from the device against the same from the CPU.

Two fits stop at slightly different weights, so their bounds agree only roughly. The arithmetic that
a proof rests on is therefore checked apart, at the device's own weights, and far more closely.
"""

from contextlib import ExitStack
from typing import Any
from unittest import mock

import numpy as np
import torch

import specviz
from benchmarks.gpu.session import Session, careless_caller
from specviz import Analysis, FeatureSet
from specviz.arrays import Floats
from specviz.bounds import CERTIFICATES
from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.bounds.problem import TRAIN
from specviz.theory import loss
from specviz.theory.backend import TorchBackend

# As a share of the longest class vector. float32 rounds to 6e-8, and TF32 to 5e-4.
_MARGINS = 2e-5
_SPECTRUM = 1e-9  # as a share of the top eigenvalue; it is summed in float64 on every device
_BOUND = 0.002  # between torch and NumPy on one CPU, the bounds differ by about 1e-5
_ROWS_THAT_MAY_FLIP = 2  # each of n rows that lies on the boundary moves a bound by about 1 / n
_TRAINED = 0.01  # training on the bound stops early, at a point that rounding can move


def check(session: Session) -> None:
    sizes = session.sizes
    demo = specviz.load("demo:dinov2-small")
    telling = check_case(session, "plain", demo)
    telling |= check_case(session, "tuned", demo, tune=True)
    telling |= check_case(session, "trained", sizes.trained.make(), train_on_bound=True)
    telling |= check_case(session, "more features than rows", sizes.wide.make())
    telling |= check_case(session, "rows that do not fit", sizes.spilled.make(), has_room=False)
    # Two bounds that are both cut off at 1 agree, whatever the device did.
    missed = ", ".join(sorted(set(CERTIFICATES) - telling))
    session.expect("every certificate was below 1 in some case", not missed, missed or "yes")


def check_case(
    session: Session, case: str, rows: FeatureSet, has_room: bool = True, **settings: Any
) -> set[str]:
    """Returns the certificates that were below 1."""
    expected = specviz.analyze(rows, device="cpu", **settings)
    found = _on_the_device(session, case, rows, has_room, settings)
    spectrum = expected.spectrum.values
    gap = np.abs(found.spectrum.values - spectrum).max() / spectrum.max()
    session.expect_close(f"{case}, spectrum", gap, _SPECTRUM)

    train = found.transform.apply_to_raw(rows.features[:][found.train_rows].astype(np.float64))
    margin_gaps = [_margin_gap(found, kind, train) for kind in found.certificates]
    session.expect_close(f"{case}, margins", np.max(margin_gaps), _MARGINS)
    loss_gaps = [
        _loss_gap(found, kind, train)
        for kind, certificate in found.certificates.items()
        if isinstance(certificate, SpectralCertificate)
    ]
    # Every certificate adds this much to its loss, for the errors of computing it.
    session.expect_close(f"{case}, losses", np.max(loss_gaps), loss.TOLERANCE)

    if expected.path is not None:
        choices = f"C = {found.probe.C:g}, and {expected.probe.C:g} on the CPU"
        session.expect(f"{case}, choice of C", found.probe.C == expected.probe.C, choices)
    slack = _TRAINED if expected.settings.train_on_bound else _BOUND
    for kind, certificate in expected.certificates.items():
        bound = found.certificates[kind].bound if kind in found.certificates else np.nan
        count = expected.n_train if certificate.reads == (TRAIN,) else expected.n_test
        most = slack + _ROWS_THAT_MAY_FLIP / count
        what = f"{case}, {certificate.title} of {certificate.bound:.4f}"
        session.expect_close(what, abs(bound - certificate.bound), most)
    return {kind for kind, each in expected.certificates.items() if each.bound < 1}


def _on_the_device(
    session: Session, case: str, rows: FeatureSet, has_room: bool, settings: dict[str, Any]
) -> Analysis:
    read_from: set[str] = set()
    get = TorchBackend.get

    def watched(backend: TorchBackend, values: torch.Tensor) -> Any:
        read_from.add(values.device.type)
        return get(backend, values)

    with ExitStack() as stack:
        stack.enter_context(careless_caller())
        stack.enter_context(mock.patch.object(TorchBackend, "get", watched))
        if not has_room:
            stack.enter_context(mock.patch.object(TorchBackend, "has_room_for", return_value=False))
        found: Analysis = specviz.analyze(rows, device=session.device, **settings)
    session.expect_on_the_device(case, read_from)
    return found


def _leads(analysis: Analysis, kind: str, train: Floats) -> Floats:
    smoothed = loss.SmoothedLoss(analysis.k)
    leads: Floats = smoothed.leads(train @ analysis.classifier(kind).weights, analysis.train_labels)
    return leads


def _margin_gap(analysis: Analysis, kind: str, train: Floats) -> float:
    classifier = analysis.classifier(kind)
    gaps = np.abs(classifier.train.margins - _leads(analysis, kind, train).min(axis=1))
    return float(gaps.max() / np.linalg.norm(classifier.weights, axis=0).max())


def _loss_gap(analysis: Analysis, kind: str, train: Floats) -> float:
    certificate = analysis.spectral(kind)
    sharpness = loss.sharpness_of(certificate.choice.scale, certificate.row_noise)
    leads = _leads(analysis, kind, train).astype(np.float32)
    losses = loss.SmoothedLoss(analysis.k)(leads, sharpness, certificate.choice.theta)
    return float(np.abs(certificate.row_losses - losses).mean())
