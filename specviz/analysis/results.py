"""What an analysis finds. Results hold no feature rows, so they are cheap to keep."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from specviz.analysis.prepare import Transform
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.data.scan import Repeats
from specviz.theory.certificates import (
    AnchoredCertificate,
    Certificate,
    GapCertificate,
    SpectralCertificate,
)
from specviz.theory.crossvalidation import RegularisationPath
from specviz.theory.margins import Predictions, majority_error, s_score
from specviz.theory.paper import PaperEstimate
from specviz.theory.powerlaw import PowerLaw, fit_power_law
from specviz.theory.probe import Probe
from specviz.theory.search import Sample
from specviz.theory.spectrum import effective_dimension
from specviz.theory.waterfilling import Family, weight_energy

SPECTRAL_KINDS = ("randomized", "deployed", "deployed_gap")
CERTIFICATE_KINDS = (*SPECTRAL_KINDS, "anchored", "holdout")


@dataclass(frozen=True)
class Spectrum:
    """The reported spectrum: that of all distinct rows, after any transform."""

    values: Floats
    centered_values: Floats
    rows: int
    repeats: Repeats

    @property
    def d(self) -> int:
        return len(self.values)

    @property
    def d_eff(self) -> float:
        return effective_dimension(self.values)

    @property
    def d_eff_centered(self) -> float:
        return effective_dimension(self.centered_values)

    @property
    def mean_share(self) -> float:
        """The share of the trace that the mean row takes."""
        return max(0.0, 1 - float(self.centered_values.sum() / self.values.sum()))

    @property
    def power_law(self) -> PowerLaw | None:
        return fit_power_law(self.values)

    @property
    def alpha(self) -> float | None:
        return None if (fit := self.power_law) is None else fit.alpha

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz analyze --json`, with null for all that needs labels."""
        from specviz.analysis.document import spectrum_document

        return spectrum_document(self)


@dataclass(frozen=True)
class Classifier:
    """A weight matrix and how it does."""

    weights: Floats  # (d, k), for rows after the analysis's transform
    train: Predictions
    test_error: float | None  # None if the test rows have no labels
    true_error: float | None  # on fresh rows; known for synthetic data only


@dataclass(frozen=True)
class Analysis:
    settings: Settings
    digest: str
    classes: tuple[str, ...]
    n_prior: int
    n_test: int
    train_rows: Ints  # positions in the feature set
    train_labels: Ints
    transform: Transform
    spectrum: Spectrum
    family: Family  # holds the prior rows' eigenvalues
    prior_vectors: Floats
    probe: Probe
    path: RegularisationPath | None
    fitted: Classifier
    trained: dict[str, Classifier]  # by certificate, if trained on the bound
    sample: Sample  # scored by the classifier of the randomized certificate
    paper: PaperEstimate
    randomized: SpectralCertificate
    deployed: SpectralCertificate
    deployed_gap: GapCertificate
    anchored: AnchoredCertificate
    holdout: Certificate | None

    @property
    def n_train(self) -> int:
        return len(self.train_labels)

    @property
    def d(self) -> int:
        return self.spectrum.d

    @property
    def k(self) -> int:
        return len(self.classes)

    @property
    def train_error(self) -> float:
        return self.fitted.train.error

    @property
    def test_error(self) -> float | None:
        return self.fitted.test_error

    @property
    def mean_margin(self) -> float:
        return self.fitted.train.mean_margin

    @property
    def score(self) -> float:
        """S = gamma^2 / d_eff."""
        return s_score(self.mean_margin, self.spectrum.d_eff)

    @property
    def vacuous_at(self) -> float:
        return majority_error(self.train_labels)

    @property
    def certificates(self) -> dict[str, Certificate]:
        found = {kind: getattr(self, kind) for kind in CERTIFICATE_KINDS}
        return {kind: certificate for kind, certificate in found.items() if certificate is not None}

    @cached_property
    def energy(self) -> Floats:
        """|W^T u_j|^2 of the fitted probe along each of the prior's directions."""
        return weight_energy(self.prior_vectors, self.fitted.weights)

    def spectral(self, kind: str) -> SpectralCertificate:
        found: SpectralCertificate = getattr(self, kind)
        return found

    def classifier(self, kind: str) -> Classifier:
        """The weights that the certificate `kind` is about."""
        return self.trained.get(kind, self.fitted)

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz analyze --json`."""
        from specviz.analysis.document import analysis_document

        return analysis_document(self)
