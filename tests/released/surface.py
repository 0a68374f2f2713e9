"""What a program can see of specviz, as plain values.

`python -m tests.released.surface FILE` records it. Do that once, at a release.
"""

import argparse
import dataclasses
import inspect
import json
import sys
from pathlib import Path

import numpy as np

import specviz
from specviz import figures
from specviz.commands import analyze, compare, extract, serve

COMMANDS = {"": serve, "analyze": analyze, "compare": compare, "extract": extract}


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


def comparison(**options):
    sets = {"fair": feature_set(0.5), "good": feature_set(0.9), "poor": feature_set(0.2)}
    return specviz.compare(sets, **options)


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
}


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _plain(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def _plain(default):
    return default.__name__ if callable(default) else repr(default)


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


def objects():
    analysis, ranked = specviz.analyze(X, Y), comparison()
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
    }


def attributes(value):
    names = {*dir(type(value)), *(field.name for field in dataclasses.fields(value))}
    return sorted(name for name in names if not name.startswith("_"))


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
        "flags": flags(),
        "documents": {name: result().to_dict() for name, result in RESULTS.items()},
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(record(), ensure_ascii=False) + "\n", "utf-8")
