"""Spectra, linear probes and proved generalization bounds for the features of any encoder."""

import sys

from specviz.analysis.export import load_probe
from specviz.analysis.perclass import PerClass
from specviz.analysis.probes import FittedProbe, SavedProbe, fit_probe
from specviz.analysis.results import Analysis, Check, Diagnosis, Spectrum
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
from specviz.bounds.best import Best
from specviz.bounds.paper import PaperEstimate
from specviz.data.featureset import FeatureSet
from specviz.data.load import Reading, inspect, load
from specviz.display.result import Result
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Code,
    Details,
    Heading,
    Items,
    Paragraph,
    Rate,
    Section,
    Table,
)
from specviz.errors import InputError
from specviz.extract.in_python import extract
from specviz.prediction import Predictions, predict
from specviz.quote import Quote
from specviz.studies.ablations import Ablations
from specviz.studies.budget import Budget, Need
from specviz.studies.claims import Claim, Claims
from specviz.studies.comparison import Comparison
from specviz.studies.label_spectrum import LabelSpectra
from specviz.studies.recommendation import Differences, Recommendation
from specviz.studies.remedies import Remedies, Remedy
from specviz.studies.shift import ShiftStudy

# The function hides the package of its name. It shares the package's attributes, so that
# `import specviz.extract.run as run` finds the module all the same.
extract.__dict__ = vars(sys.modules["specviz.extract"])

__version__ = "0.1.0"

__all__ = [
    "Ablations",
    "Analysis",
    "Answer",
    "Best",
    "Budget",
    "Caution",
    "Certificate",
    "Chart",
    "Check",
    "Claim",
    "Claims",
    "Code",
    "Comparison",
    "Details",
    "Diagnosis",
    "Differences",
    "FeatureSet",
    "FittedProbe",
    "Heading",
    "InputError",
    "Items",
    "LabelSpectra",
    "Need",
    "PaperEstimate",
    "Paragraph",
    "PerClass",
    "Predictions",
    "Quote",
    "Rate",
    "Reading",
    "Recommendation",
    "Remedies",
    "Remedy",
    "Result",
    "SavedProbe",
    "Section",
    "Settings",
    "ShiftStudy",
    "Spectrum",
    "Table",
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
    "predict",
    "remedies",
    "shift",
]
