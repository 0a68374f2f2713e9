"""Spectra, linear probes and proved generalization bounds for the features of any encoder."""

from specviz.analysis.export import load_probe
from specviz.analysis.probes import fit_probe
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.api import (
    ablations,
    analyze,
    claims,
    compare,
    label_budget,
    label_spectrum,
    remedies,
    shift,
)
from specviz.bounds.base import Certificate
from specviz.bounds.paper import PaperEstimate
from specviz.data.featureset import FeatureSet
from specviz.data.load import inspect, load
from specviz.errors import InputError

# From here on `specviz.extract` is this function; its package is reached by `from ... import`.
from specviz.extract.in_python import extract

__version__ = "0.1.0"

__all__ = [
    "Analysis",
    "Certificate",
    "FeatureSet",
    "InputError",
    "PaperEstimate",
    "Settings",
    "Spectrum",
    "ablations",
    "analyze",
    "claims",
    "compare",
    "extract",
    "fit_probe",
    "inspect",
    "label_budget",
    "label_spectrum",
    "load",
    "load_probe",
    "remedies",
    "shift",
]
