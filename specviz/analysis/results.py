"""What an analysis finds. Results hold no feature rows, so they are cheap to keep."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from specviz.analysis import description
from specviz.analysis.few_labels import LabelUse
from specviz.analysis.perclass import PerClass
from specviz.analysis.reader import Transform
from specviz.analysis.settings import Settings
from specviz.analysis.trial import Trial
from specviz.arrays import Floats, Ints
from specviz.bounds import BOUNDS, CERTIFICATES
from specviz.bounds.anchored import Anchored
from specviz.bounds.base import Bound, Certificate
from specviz.bounds.best import Best
from specviz.bounds.clusters import Clusters
from specviz.bounds.deployed import Deployed
from specviz.bounds.deployed_gap import DeployedGap
from specviz.bounds.drawn import Drawn
from specviz.bounds.holdout import Holdout
from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.bounds.paper import PaperEstimate
from specviz.data.encoder_record import EncoderRecord
from specviz.data.featureset import Caveat
from specviz.data.repeats import Repeats
from specviz.data.split import Counts
from specviz.display.documents import strict
from specviz.display.result import Result
from specviz.display.sections import Section
from specviz.errors import InputError
from specviz.quote import Quote
from specviz.text import Text, bold, joined
from specviz.theory.basis import Eigenbasis
from specviz.theory.crossvalidation import RegularisationPath
from specviz.theory.margins import Classifier, majority_error, s_score
from specviz.theory.powerlaw import PowerLaw, fit_power_law
from specviz.theory.probe import Probe
from specviz.theory.search import Sample
from specviz.theory.spectrum import effective_dimension, numerical_rank
from specviz.theory.waterfilling import Family
from specviz.words import EACH_GROUP_ONCE, population


@dataclass(frozen=True)
class Spectrum(Result):
    """The reported spectrum: that of all distinct rows, after any transform."""

    values: Floats
    centered_values: Floats
    rows: int
    repeats: Repeats
    name: str = ""  # of the feature set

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

    def shares(self, centered: bool = False) -> Floats:
        """The eigenvalues above zero, as shares of their sum."""
        values = self.centered_values if centered else self.values
        return values[: max(numerical_rank(values), 1)] / (values.sum() or 1)

    @property
    def power_law(self) -> PowerLaw | None:
        return fit_power_law(self.values)

    @property
    def alpha(self) -> float | None:
        return None if (fit := self.power_law) is None else fit.alpha

    @property
    def warnings(self) -> list[str]:
        found = [self.repeats.summary] if self.repeats.summary else []
        if self.rows < 2 * self.d:
            found.append(
                f"With {self.rows:,} rows in {self.d:,} dimensions the tail of the spectrum "
                "is poorly measured, and alpha may read too high."
            )
        return found

    @property
    def title(self) -> str:
        return f"The spectrum of {self.name}"

    def sections(self) -> Iterator[Section]:
        return description.of_spectrum(self)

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
            "checks": [],
            "caveats": [],
            "repeats": {
                "dropped": len(repeats.dropped),
                "kept": repeats.kept,
                "conflicting": repeats.conflicting,
            },
            "spectrum": {
                "d_eff": self.d_eff,
                "d_eff_centered": self.d_eff_centered,
                "alpha": self.alpha,
                "r_squared": fit and fit.r_squared,
                "fit_ranks": fit and (fit.first, fit.last),
            },
        }
        absent = "probe paper certificates n_groups per_class confusion balanced"
        absent += " sensitivity specificity best_without_test_labels best_from_train_rows"
        return dict(strict(document)) | dict.fromkeys(absent.split())


class Finding(NamedTuple):
    message: str
    advice: str
    evidence: dict[str, Any]


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    message: str
    advice: str
    evidence: dict[str, Any]

    @property
    def heading(self) -> str:
        return self.cause.replace("-", " ").capitalize()

    def in_full(self) -> Text:
        return joined([bold(f"{self.heading}."), self.message, self.advice])


@dataclass(frozen=True)
class Check(Diagnosis):
    title: str
    passed: bool | None  # None if it could not be made
    touches: tuple[str, ...]  # the certificates that it puts in doubt

    @property
    def outcome(self) -> str:
        return {True: "passed", False: "FAILED", None: "not made"}[self.passed]


class CertificatesByKey:
    """What editors and type checkers know of an analysis's certificates.

    `| Any` stands for the None of one whose rows are absent. With it a caller may test for None,
    but need not.
    """

    drawn: Drawn | Any
    clusters: Clusters | Any
    deployed: Deployed | Any
    deployed_gap: DeployedGap | Any
    anchored: Anchored | Any
    holdout: Holdout | Any


@dataclass(frozen=True)
class Analysis(Result, CertificatesByKey):
    """Each certificate is also an attribute, under its key; it is None if its rows are absent."""

    settings: Settings
    digest: str
    classes: tuple[str, ...]
    rows: Counts
    n_groups: Counts | None
    prior_rows: Ints  # positions in the feature set
    train_rows: Ints  # the same, of one row a group
    train_labels: Ints
    test_rows: Ints
    test_labels: Ints
    transform: Transform
    spectrum: Spectrum
    family: Family  # holds the prior rows' eigenvalues
    prior_basis: Eigenbasis
    probe: Probe
    path: RegularisationPath | None
    fitted: Classifier
    sample: Sample  # scored by the classifier of the randomized certificate
    bounds: dict[str, Bound]
    best_without_test_labels: Best | None
    best_from_train_rows: Best | None
    checks: tuple[Check, ...]
    per_class: PerClass | None  # None without labelled test rows
    trial: Trial
    label_use: LabelUse
    columns: tuple[str, ...] | None  # these two as the feature set has them
    reordered: bool
    warnings: tuple[str, ...] = ()
    diagnoses: tuple[Diagnosis, ...] = ()
    caveats: tuple[Caveat, ...] = ()  # what the reader assumed that bears on a guarantee
    encoder: EncoderRecord | None = None  # what made the features, if they record it

    if not TYPE_CHECKING:  # or mypy would accept any misspelt attribute

        def __getattr__(self, key: str) -> Certificate | None:
            if key in CERTIFICATES:
                return self.bounds.get(key)
            return super().__getattribute__(key)

    @property
    def n_train(self) -> int:
        return self.rows.train

    @property
    def n_prior(self) -> int:
        return self.rows.prior

    @property
    def n_test(self) -> int:
        return self.rows.test

    @property
    def counted(self) -> Counts:
        """The independent draws that the certificates rest on: groups, or else rows."""
        return self.n_groups or self.rows

    @property
    def unit(self) -> str:
        return "groups" if self.n_groups else "rows"

    def population(self, which: str) -> str:
        """As in "new rows". With groups it says how they are counted."""
        return population(which, self.n_groups is not None)

    @property
    def subject(self) -> str:
        return "probe" if self.settings.head is None else "head"

    @property
    def origin(self) -> str:
        """How the probe was made."""
        if self.settings.head is not None:
            return "your own"
        flags = self.settings.center, self.settings.intercept, self.settings.balanced
        changes = list(
            compress(("centred", "with an intercept", "classes weighted equally"), flags)
        )
        if self.settings.all_labels:
            changes.append("fitted on the prior rows' labels too")
        return ", ".join([f"C = {self.probe.C:g}", *changes])

    @property
    def other_diagnoses(self) -> list[Diagnosis]:
        """Without the failed checks, which the warnings already tell."""
        return [each for each in self.diagnoses if each.cause not in self.failed_checks]

    @property
    def failed_checks(self) -> dict[str, Check]:
        return {check.cause: check for check in self.checks if check.passed is False}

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

    @property
    def prior_vectors(self) -> Floats:
        """(d, d) the prior's directions. With few prior rows this is made anew each time."""
        return self.prior_basis.columns(0, len(self.family.values))

    @cached_property
    def energy(self) -> Floats:
        """|W^T u_j|^2 of the fitted probe along each of the prior's directions."""
        return self.prior_basis.energy(self.fitted.weights)

    def bound(self, kind: str) -> Bound:
        if kind not in self.bounds:
            cause = f"needs {BOUNDS[kind].reads[-1]}" if kind in BOUNDS else "is not a bound"
            if kind == Clusters.key:
                cause = "is left out for your own head, and for the very largest sets"
            raise InputError(f"{kind!r} {cause}; choose from {', '.join(self.bounds)}.")
        return self.bounds[kind]

    def certificate(self, kind: str) -> Certificate:
        bound = self.bound(kind)
        if not isinstance(bound, Certificate):
            raise InputError(f"The {bound.title} is no certificate, so it guarantees nothing.")
        return bound

    def spectral(self, kind: str) -> SpectralCertificate:
        return cast(SpectralCertificate, self.bound(kind))

    def classifier(self, kind: str) -> Classifier:
        """The weights that the bound `kind` is about."""
        certificate = self.certificates.get(kind)
        return (certificate and certificate.own_probe) or self.fitted

    @property
    def kind_to_debug(self) -> str:
        """The certificate that advice starts from: the tightest from train rows alone."""
        best = self.best_from_train_rows
        return best.kind if best else Drawn.key

    def quote_of(self, best: Best) -> Quote:
        """With its choice paid for."""
        return replace(self.certificates[best.kind].quote, bound=best.bound)

    def covered_error(self, kind: str) -> float | None:
        """The held-out error of the very classifier that the bound `kind` is about."""
        certificate = self.certificates.get(kind)
        if certificate is None or certificate.own_error is None:
            return self.test_error
        return certificate.own_error

    def statement(self, kind: str, picked_among: int = 1) -> str:
        """The exact claim of a certificate, and what it is a claim about.

        If the encoder was picked among several, the settings' delta must be divided already.
        """
        certificate, counted = self.certificate(kind), self.counted
        sizes = counted.train, counted.test
        parts = [certificate.statement(*sizes, self.unit, self.subject, picked_among)]
        if picked_among > 1:
            parts.append(f"That allows for picking the encoder among {picked_among}.")
        if self.n_groups:
            parts.append(f"The error is that on a random row of a new group. {EACH_GROUP_ONCE}")
        if self.spectrum.repeats.summary:
            parts.append(self.spectrum.repeats.summary)
        return " ".join([*parts, self.scope(kind)]).strip()

    def scope(self, kind: str) -> str:
        """A sentence on which rows it is about, if train and test rows are seen to differ."""
        rows = self.certificate(kind).only_like
        return f"It holds only for rows like the {rows}." if rows else ""

    @property
    def name(self) -> str:
        """Of the feature set."""
        return self.spectrum.name

    @property
    def title(self) -> str:
        return f"Certificates on {self.name}"

    def sections(self) -> Iterator[Section]:
        return description.of_analysis(self)

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz analyze --json`. Its keys are public: add, never rename."""
        labelled = {
            "n_train": self.n_train,
            "n_prior": self.n_prior,
            "n_test": self.n_test,
            "n_groups": self.n_groups and asdict(self.n_groups),
            "k": self.k,
            "classes": self.classes,
            "score": self.score,
            "warnings": self.warnings,
            "diagnoses": [asdict(diagnosis) for diagnosis in self.diagnoses],
            "checks": [asdict(check) for check in self.checks],
            "caveats": [asdict(caveat) for caveat in self.caveats],
            **(self.per_class.to_dict() if self.per_class else {}),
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
            "best_without_test_labels": (best := self.best_without_test_labels) and asdict(best),
            "best_from_train_rows": (alone := self.best_from_train_rows) and asdict(alone),
            "vacuous_at": self.vacuous_at,
            "settings": self.settings.to_dict(),
            "digest": self.digest,
        }
        return self.spectrum.to_dict() | dict(strict(labelled))

    def _certificate_entry(self, kind: str) -> dict[str, Any]:
        if (certificate := self.certificates.get(kind)) is None:
            return {"bound": None, "in_doubt": []}
        return {
            "bound": certificate.bound,
            "in_doubt": certificate.in_doubt,
            "vacuous": certificate.quote.is_vacuous,
            "trained_on_bound": certificate.trained_on_bound,
            "train_error": self.classifier(kind).train.error,
            "test_error": self.classifier(kind).test_error,
            "statement": self.statement(kind),
        } | certificate.details()
