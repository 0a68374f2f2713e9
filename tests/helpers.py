import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from specviz.bounds.pac_bayes import certify
from specviz.cli import main
from specviz.data.synthetic import Synthetic
from specviz.theory import probe
from specviz.theory.basis import eigenbasis
from specviz.theory.certifier import Certifier
from specviz.theory.margins import predict
from specviz.theory.rows import Rows, unit_length
from specviz.theory.spectrum import moments_of
from specviz.theory.training import Aim, Posterior
from specviz.theory.waterfilling import Family

ROOT = Path(__file__).parent.parent


def blobs(n=1500, d=24, k=4, separation=0.6, **more):
    return Synthetic(n=n, d=d, k=k, separation=separation, **more).draw(n)


def fitted_certifier(prior, train, labels, k, C=0.316, delta=0.05):
    basis = eigenbasis(moments_of([unit_length(prior)], prior.shape[1]).second_moment)
    rows = Rows.of(unit_length(train))
    certifier = Certifier(Family(basis.values, k), basis, rows, labels, delta)
    return certifier, probe.fit(rows, labels, k, C).weights


def certified(certifier, weights, choice, factor=1.0):
    return certify(certifier, Posterior(weights, Aim(choice, factor)))


def search_around(certifier, weights):
    return certifier.search(weights, predict(certifier.train, weights, certifier.labels).margins)


def bounds_of(analysis):
    return {kind: certificate.bound for kind, certificate in analysis.certificates.items()}


def unavailable(reason):
    """Skip where something is not installed; in CI, where it must be, fail."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def run_json(capsys, *arguments):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=refuse)


def write_images(folder, classes=("cat", "dog"), each=6, size=(40, 32)):
    """Class folders of distinct images, in which brightness tells the class."""
    generator = np.random.default_rng(0)
    for code, name in enumerate(classes):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for index in range(each):
            pixels = generator.integers(0, 60, (size[1], size[0], 3)) + 60 * code
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{name}{index:03d}.png")
    return folder


def rare_positives(count=6000):
    """5% positives, which the paper's probe almost never finds."""
    generator = np.random.default_rng(0)
    labels = (generator.random(count) < 0.05).astype(int)
    rows = generator.standard_normal((count, 32)) + 2
    rows[:, 0] += 2.2 * labels
    return rows, np.array(["healthy", "ill"])[labels]


def patients(generator, count=200, copies=8, width=64):
    """Jittered scans of patients with random labels, on which every classifier errs on half."""
    rows = generator.standard_normal((count, width)).repeat(copies, axis=0)
    rows += 0.05 * generator.standard_normal(rows.shape)
    groups = np.arange(count).repeat(copies)
    return rows, generator.integers(2, size=count)[groups], groups
