"""What a program can see of specviz, as plain values.

`python -m tests.released.surface FILE` records it. Do that once, at a release.
"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import specviz
from specviz import figures
from specviz.cli import main
from specviz.commands import analyze, compare, extract, serve, shift
from specviz.commands import inspect as inspect_command

COMMANDS = {
    "": serve,
    "analyze": analyze,
    "compare": compare,
    "extract": extract,
    "shift": shift,
    "inspect": inspect_command,
}
STORED = Path(__file__).parent.parent / "stored"
# The methods that the manual names, whose parameters are recorded too.
METHODS = {"answer", "differences", "helping", "need", "predict", "score", "statement", "verdict"}
METHODS |= {"to_dict", "to_frame"}


def rows(separation=0.7, count=600, width=12, classes=3):
    """Made here, so that no change to specviz's own generator can move the recorded values."""
    generator = np.random.RandomState(0)  # unlike default_rng, its stream is frozen for good
    labels = generator.randint(classes, size=count)
    centres = separation * generator.standard_normal((classes, width))
    noise = generator.standard_normal((count, width))
    return (centres[labels] + noise + 0.3) / np.arange(1, width + 1) ** 0.5, labels


def feature_set(separation):
    features, labels = rows(separation)
    return specviz.FeatureSet("", features, labels, ("a", "b", "c"), np.zeros(600, np.int8))


def encoders():
    return {"fair": feature_set(0.5), "good": feature_set(0.9), "poor": feature_set(0.2)}


def comparison(**options):
    return specviz.compare(encoders(), **options)


def near_copies():
    """Four noisy copies of each of 150 rows."""
    noise = 0.001 * np.random.RandomState(1).standard_normal(X.shape)
    return X[:150].repeat(4, axis=0) + noise, Y[:150].repeat(4)


def class_means():
    """A head that needs no fit."""
    weight = np.array([X[code == Y].mean(axis=0) for code in range(3)])
    return weight, -0.5 * (weight**2).sum(axis=1)


def table():
    frame = pd.DataFrame(X[:60].round(4)).add_prefix("f")
    return frame.assign(
        id=[f"row{row}" for row in range(60)],
        label=np.array(["a", "b", "c"])[Y[:60]],
        patient=[f"p{row // 2}" for row in range(60)],
        split=["train"] * 40 + ["test"] * 20,
        comment="none",
    )


def inspected_table():
    with tempfile.TemporaryDirectory() as folder:
        table().to_csv(path := Path(folder, "rows.csv"), index=False)
        return specviz.inspect(path, groups="patient")


def inspected_images():
    with tempfile.TemporaryDirectory() as folder:
        for shade, name in enumerate(["cat/0.png", "cat/1.png", "dog/0.png", "dog/1.png"]):
            path = Path(folder, "pets", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (8, 8), (50 * shade, 0, 0)).save(path)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main(["inspect", str(Path(folder, "pets")), "--json"])
    return json.loads(printed.getvalue())


X, Y = rows()
RESULTS = {
    "defaults": lambda: specviz.analyze(X, Y),
    "unlabelled": lambda: specviz.analyze(X),
    "two classes": lambda: specviz.analyze(*rows(classes=2), C=10, delta=0.01, seed=3),
    "own files": lambda: specviz.analyze(X[:400], Y[:400], test=(X[500:], None), prior=X[400:500]),
    "cross-validated": lambda: specviz.analyze(X, Y, cross_validate=True, center=True),
    "trained on the bound": lambda: specviz.analyze(X, Y, train_on_bound=True),
    "cut": lambda: specviz.analyze(X, Y, ablate=["top-r", "no-water-filling"], top_r=6),
    "isotropic": lambda: specviz.analyze(X, Y, ablate=["isotropic", "no-l2"], prior_share=0.3),
    "few rows": lambda: specviz.analyze(X, Y, beta=1, max_train=60),
    "compare": comparison,
    "compare on 50 labels": lambda: comparison(labels=50),
    "tuned": lambda: specviz.analyze(*rows(classes=2), tune=True, balanced=True),
    "groups": lambda: specviz.analyze(*near_copies(), groups=np.arange(600) // 4),
    "in doubt": lambda: specviz.analyze(*near_copies()),
    "head": lambda: specviz.analyze(X, Y, head=class_means()),
    "remedies": lambda: specviz.remedies(X, Y),
    "budget": lambda: specviz.label_budget(X, Y),
    "shift": lambda: specviz.shift((X, Y), {"turned": (X[:200, ::-1], Y[:200]), "bare": X[:200]}),
    "inspect": inspected_table,
}
DOCUMENTS = [*RESULTS, "inspect images"]


@cache
def result(name):
    return RESULTS[name]()


@cache
def document(name):
    if name == "inspect images":
        return inspected_images()
    arguments = [0.2] if name == "budget" else []
    return json.loads(json.dumps(result(name).to_dict(*arguments)))


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _plain(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def _plain(default):
    return default.__name__ if callable(default) else repr(default)


@cache
def functions():
    """The parameters of every exported function, and of the classes that a user builds."""
    exported = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (specviz, figures)
        for name in module.__all__
    }
    built = specviz.Settings, specviz.FeatureSet, specviz.Certificate
    return {
        name: parameters(each) if inspect.isfunction(each) or each in built else []
        for name, each in exported.items()
    }


@cache
def objects():
    analysis, ranked = result("defaults"), result("compare")
    remedies, budget, moved = result("remedies"), result("budget"), result("shift")
    reading, claims = result("inspect"), specviz.claims(encoders())
    label_spectra = specviz.label_spectrum(encoders())
    return {
        "analysis": analysis,
        "spectrum": analysis.spectrum,
        "paper": analysis.paper,
        "fitted": analysis.fitted,
        "settings": analysis.settings,
        "comparison": ranked,
        "encoder": ranked.encoders[0],
        "probe": specviz.fit_probe(X, Y),
        "feature set": feature_set(1),
        **analysis.certificates,
        "best": analysis.best_without_test_labels,
        "check": analysis.checks[0],
        "per class": analysis.per_class,
        "recommendation": ranked.recommendation,
        "differences": ranked.differences("good", "poor"),
        "ablations": specviz.ablations(X, Y, top_r=6),
        "remedies": remedies,
        "remedy": remedies.now,
        "budget": budget,
        "need": budget.need("holdout", 0.2),
        "claims": claims,
        "claim": claims.claims[0],
        "label spectra": label_spectra,
        "shares": label_spectra.shares["good"],
        "shift": moved,
        "target": moved.targets[0],
        "shift measures": moved.targets[0].shift,
        "reading": reading,
        "decision": reading.decision,
        "saved probe": specviz.load_probe(STORED / "version-2-weights.npz"),
    }


def attributes(value):
    names = {*dir(type(value)), *(field.name for field in dataclasses.fields(value))}
    return sorted(name for name in names if not name.startswith("_"))


def methods():
    return {
        f"{of}.{name}": parameters(getattr(value, name))
        for of, value in objects().items()
        for name in sorted(METHODS)
        if inspect.isfunction(getattr(type(value), name, None))
    }


def frame_columns():
    """Without the remarks, such as "drawn: its own held-out error", which come and go."""
    return {
        of: [column for column in value.to_frame().columns if ": " not in column]
        for of, value in objects().items()
        if hasattr(value, "to_frame")
    }


def flags():
    found = {}
    for name, module in COMMANDS.items():
        module.add_arguments(parser := argparse.ArgumentParser())
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                found[f"{name} {flag}".strip()] = {
                    "takes": action.nargs,
                    "default": repr(action.default),
                    "choices": list(action.choices or ()),
                    "required": action.required,
                }
    return found


def record():
    return {
        "functions": functions(),
        "attributes": {name: attributes(value) for name, value in objects().items()},
        "methods": methods(),
        "frames": frame_columns(),
        "flags": flags(),
        "documents": {name: document(name) for name in DOCUMENTS},
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(record(), ensure_ascii=False) + "\n", "utf-8")
