"""What an analysis finds. Results hold no feature rows, so they are cheap to keep."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from specviz.analysis.reader import Transform
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.bounds import BOUNDS, CERTIFICATES
from specviz.bounds.base import Bound, Certificate
from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.bounds.paper import PaperEstimate
from specviz.data.scan import Repeats
from specviz.errors import InputError
from specviz.theory.crossvalidation import RegularisationPath
from specviz.theory.margins import Classifier, majority_error, s_score
from specviz.theory.powerlaw import PowerLaw, fit_power_law
from specviz.theory.probe import Probe
from specviz.theory.search import Sample
from specviz.theory.spectrum import effective_dimension
from specviz.theory.waterfilling import Family, weight_energy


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

    @property
    def warnings(self) -> list[str]:
        found, repeats = [], self.repeats
        if len(repeats.dropped):
            across = f", {repeats.across_roles:,} across roles" if repeats.across_roles else ""
            found.append(
                f"{len(repeats.dropped):,} repeated rows were left out ({repeats.conflicting:,} "
                f"with conflicting labels{across}). The figures describe the distinct rows."
            )
        if self.rows < 2 * self.d:
            found.append(
                f"With {self.rows:,} rows in {self.d:,} dimensions the tail of the spectrum "
                "is poorly measured, and alpha may read too high."
            )
        return found

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz analyze --json`, with null for all that needs labels."""
        fit, repeats = self.power_law, self.repeats
        document = {
            "n_train": 0,
            "n_prior": self.rows,
            "n_test": 0,
            "d": self.d,
            "k": 0,
            "classes": [],
            "score": None,
            "warnings": ["There are no labels, so only the spectrum is reported.", *self.warnings],
            "diagnoses": [],
            "repeats": {"dropped": len(repeats.dropped), "conflicting": repeats.conflicting},
            "spectrum": {
                "d_eff": self.d_eff,
                "d_eff_centered": self.d_eff_centered,
                "alpha": self.alpha,
                "r_squared": fit and fit.r_squared,
                "fit_ranks": fit and (fit.first, fit.last),
            },
        }
        return dict(strict(document), probe=None, paper=None, certificates=None)


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    message: str
    advice: str
    evidence: dict[str, float]


@dataclass(frozen=True)
class Analysis:
    """Each certificate is also an attribute, under its key; it is None if its rows are absent."""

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
    sample: Sample  # scored by the classifier of the randomized certificate
    bounds: dict[str, Bound]
    warnings: tuple[str, ...] = ()
    diagnoses: tuple[Diagnosis, ...] = ()

    if not TYPE_CHECKING:  # or mypy would accept any misspelt attribute

        def __getattr__(self, key: str) -> Certificate | None:
            return self.bounds.get(key) if key in CERTIFICATES else super().__getattribute__(key)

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
        return {key: each for key, each in self.bounds.items() if isinstance(each, Certificate)}

    @property
    def paper(self) -> PaperEstimate:
        return cast(PaperEstimate, self.bounds[PaperEstimate.key])

    @property
    def randomized(self) -> SpectralCertificate:
        """The certificate whose posterior the water-filling shows."""
        return self.spectral("randomized")

    @property
    def trained(self) -> dict[str, Classifier]:
        return {k: self.classifier(k) for k, c in self.certificates.items() if c.trained_on_bound}

    @cached_property
    def energy(self) -> Floats:
        """|W^T u_j|^2 of the fitted probe along each of the prior's directions."""
        return weight_energy(self.prior_vectors, self.fitted.weights)

    def bound(self, kind: str) -> Bound:
        if kind not in self.bounds:
            cause = "needs labelled test rows" if kind in BOUNDS else "is not a bound"
            raise InputError(f"{kind!r} {cause}; choose from {', '.join(self.bounds)}.")
        return self.bounds[kind]

    def spectral(self, kind: str) -> SpectralCertificate:
        return cast(SpectralCertificate, self.bound(kind))

    def classifier(self, kind: str) -> Classifier:
        """The weights that the bound `kind` is about."""
        certificate = self.certificates.get(kind)
        return (certificate and certificate.own_probe) or self.fitted

    def statement(self, kind: str) -> str:
        return self.certificates[kind].statement(self.n_train, self.n_test)

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz analyze --json`. Its keys are public: add, never rename."""
        labelled = {
            "n_train": self.n_train,
            "n_prior": self.n_prior,
            "n_test": self.n_test,
            "k": self.k,
            "classes": self.classes,
            "score": self.score,
            "warnings": self.warnings,
            "diagnoses": [asdict(diagnosis) for diagnosis in self.diagnoses],
            "probe": {
                "C": self.probe.C,
                "train_error": self.train_error,
                "test_error": self.test_error,
                "true_error": self.fitted.true_error,
                "mean_margin": self.mean_margin,
                "converged": self.probe.converged,
                "iterations": self.probe.iterations,
                "path": self.path and {"C": self.path.candidates, "error": self.path.errors},
            },
            "paper": self.paper.details(),
            "certificates": {kind: self._certificate_entry(kind) for kind in CERTIFICATES},
            "vacuous_at": self.vacuous_at,
            "settings": asdict(self.settings),
            "digest": self.digest,
        }
        return self.spectrum.to_dict() | dict(strict(labelled))

    def _certificate_entry(self, kind: str) -> dict[str, Any]:
        if (certificate := self.certificates.get(kind)) is None:
            return {"bound": None}
        return {
            "bound": certificate.bound,
            "vacuous": certificate.bound >= self.vacuous_at,
            "trained_on_bound": certificate.trained_on_bound,
            "train_error": self.classifier(kind).train.error,
            "test_error": self.classifier(kind).test_error,
            "statement": self.statement(kind),
        } | certificate.details()


def strict(value: Any) -> Any:
    """Plain Python values, with None for NaN and infinity, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
