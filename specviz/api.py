"""The functions that `import specviz` offers."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specviz.analysis.export import SavedProbe
from specviz.analysis.prepare import check_labels
from specviz.analysis.reader import Reader, Transform
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.arrays import Array
from specviz.brief import Brief
from specviz.data import library
from specviz.data.featureset import FeatureSet
from specviz.data.groups import group_names, with_groups
from specviz.data.head import read_head
from specviz.data.listing import is_location, sets_in
from specviz.data.load import from_arrays, load
from specviz.data.scan import row_lengths
from specviz.data.scratch import ScratchFile
from specviz.errors import InputError
from specviz.progress import Progress, silent
from specviz.studies import budget, comparison
from specviz.studies import remedies as remedy_study
from specviz.studies.ablations import FOLLOWED, Ablations, paper_table
from specviz.studies.alignment import named_apart
from specviz.studies.claims import Claims, check_claims
from specviz.studies.label_spectrum import LabelSpectra, label_spectra
from specviz.studies.shift import ShiftStudy, study_shift
from specviz.studies.workbench import Workbench
from specviz.theory import probe
from specviz.theory.backend import NUMPY, Backend, choose_backend, took_over
from specviz.theory.rows import Rows


def analyze(
    features: Any,
    labels: Any = None,
    *,
    test: tuple[Any, Any] | None = None,
    prior: Any = None,
    pooling: str | None = None,
    groups: Any = None,
    head: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> Analysis | Spectrum:
    """Spectrum, probe, paper formula and certificates; for unlabelled rows, the spectrum alone.

    `features` is an (n, d) array or tensor, a `FeatureSet`, or anything that `load` opens. With
    an array, `test=(features, labels)` and `prior=features` replace those shares of the split.
    `groups` tells for each row, and then for each test row, which patient or video it is from.
    `head` is a linear classifier of your own to certify: a fitted scikit-learn model, an
    `nn.Linear`, `(weight, bias)` or a file. The other keywords are the fields of `Settings`.
    """
    bench, chosen = _job(features, labels, test, prior, pooling, groups, head, **settings)
    if not bench.feature_set.is_labelled:
        return bench.spectrum(chosen, progress)
    analysis = bench.uncached(chosen, progress)
    # Arrays have no other place where a lost class would be seen.
    lost = [note for note in bench.feature_set.notes if "--minus-one" in note]
    return replace(analysis, warnings=(*lost, *analysis.warnings))


def remedies(
    features: Any, labels: Any = None, *, progress: Progress = silent, **options: Any
) -> remedy_study.Remedies:
    """Try changes of settings on what `analyze` takes; `helping(kind)` lists the good ones."""
    return remedy_study.remedies(*_job(features, labels, **options), progress)


def label_budget(
    features: Any, labels: Any = None, *, progress: Progress = silent, **options: Any
) -> budget.Budget:
    """Refit what `analyze` takes on fewer labels; `need(kind, target)` then looks ahead."""
    return budget.label_budget(*_job(features, labels, **options), progress)


def ablations(
    features: Any, labels: Any = None, *, progress: Progress = silent, **options: Any
) -> Ablations:
    """The paper's five ablation rows on what `analyze` takes, with the paper's probe and prior."""
    bench, settings = _job(features, labels, **options)
    followed = {name: getattr(settings, name) for name in (*FOLLOWED, "top_r")}
    if settings != Settings(**followed):
        raise InputError(f"The ablations set the probe and prior; they take {', '.join(followed)}.")
    return paper_table(bench, settings, progress)


def compare(
    feature_sets: Sequence[Any] | Mapping[str, Any],
    *,
    labels: int | None = None,
    groups: Any = None,
    quick: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> comparison.Comparison:
    """Recommend, score and rank encoders, given in a list or by name in a dict.

    Each is a `FeatureSet`, a path or a pair `(features, labels)`. `labels` limits how many
    labelled rows the scores may read. `groups` serves all the sets. `quick` leaves out the
    resampled rival scores.
    """
    benches = [Workbench(each) for each in _several(feature_sets, groups)]
    scored = 0 if quick else None
    return comparison.compare(benches, Settings(**settings), labels, scored, progress)


def claims(
    feature_sets: Sequence[Any] | Mapping[str, Any],
    *,
    groups: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> Claims:
    """Put each of the paper's empirical claims to the sets, which are given as for `compare`."""
    benches = [Workbench(each) for each in _several(feature_sets, groups)]
    return check_claims(benches, Settings(**settings), progress)


def label_spectrum(
    feature_sets: Sequence[Any] | Mapping[str, Any],
    *,
    groups: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> LabelSpectra:
    """How much of the labels the top directions explain, for sets given as for `compare`."""
    benches = [Workbench(each) for each in _several(feature_sets, groups)]
    return label_spectra(benches, Settings(**settings), progress)


def shift(
    source: Any, targets: Any, *, groups: Any = None, progress: Progress = silent, **settings: Any
) -> ShiftStudy:
    """How far each target lies from the source, beside what sampling noise alone would give.

    The source is one set, and the targets are one or several, as `compare` takes them.
    """
    is_several = isinstance(targets, list | tuple | Mapping) and not _is_pair(targets)
    sets = [_one_of_several(source, "source", groups)]
    sets += _several(targets if is_several else [targets], groups, "target")
    benches = [Workbench(each) for each in named_apart(sets, [each.name for each in sets])]
    return study_shift(benches, Settings(**settings), progress)


@dataclass(frozen=True)
class FittedProbe(probe.Probe, Brief):
    classes: tuple[str, ...]  # the class of each column of `weights`

    def __str__(self) -> str:
        stop = "converged" if self.converged else "stopped without converging"
        return f"{self._applied} It has C = {self.C:g}, and {stop} at iteration {self.iterations}."

    def predict(self, features: Any) -> Array:
        """The class name of each row."""
        return self._applied.predict(features)

    def score(self, features: Any, labels: Any) -> float:
        """The accuracy on the labelled rows."""
        return self._applied.score(features, labels)

    @property
    def _applied(self) -> SavedProbe:
        return SavedProbe(self.weights, self.classes, Transform(), {})


def fit_probe(
    features: Any,
    labels: Any,
    C: float = probe.DEFAULT_C,
    *,
    tolerance: float = 3e-6,
    device: str = "auto",
) -> FittedProbe:
    """Fit the probe on all labelled rows, scaled to unit length. `weights` is (d, k).

    `tolerance` is roughly how far above its minimum the objective may stop, relative.
    """
    settings = Settings(C=C, device=device)
    if settings.cross_validate:
        raise InputError('fit_probe takes a number for C; analyze(..., C="cv").probe.C gives one.')
    feature_set = from_arrays(features, labels)
    check_labels(feature_set)
    used, classes = np.flatnonzero(feature_set.labels >= 0), feature_set.classes
    shape = len(used), feature_set.d
    reader = Reader(feature_set, row_lengths(feature_set))

    def fitted_on(backend: Backend) -> probe.Probe:
        fits = backend.has_room_for(4 * shape[0] * shape[1])
        rows = Rows(reader.blocks(used), shape, backend, None if fits else ScratchFile)
        with backend.full_precision():
            problem = rows, feature_set.labels[used], len(classes), settings.C
            return probe.fit(*problem, tolerance=tolerance)

    backend = choose_backend(settings.device, shape[0] * shape[1] * len(classes))
    try:
        fitted = fitted_on(backend)
    except RuntimeError as error:
        if device != "auto" or backend is NUMPY:
            raise
        warnings.warn(took_over(backend, error), stacklevel=2)
        fitted = fitted_on(NUMPY)
    return FittedProbe(**vars(fitted), classes=classes)


def _job(
    features: Any,
    labels: Any = None,
    test: tuple[Any, Any] | None = None,
    prior: Any = None,
    pooling: str | None = None,
    groups: Any = None,
    head: Any = None,
    **settings: Any,
) -> tuple[Workbench, Settings]:
    if not isinstance(features, FeatureSet | str | os.PathLike):
        reading = {key: settings.pop(key, None) for key in ("channels", "minus_one")}
        features = from_arrays(features, labels, test, prior, pooling, **reading)
    elif any(more is not None for more in (labels, test, prior, pooling)):
        raise InputError("For files, give labels, test, prior and pooling to specviz.load.")
    feature_set = _opened(features, groups)
    if isinstance(head, FittedProbe):
        head = {"weight": head.weights.T, "classes": np.array(head.classes)}
    own = None if head is None else read_head(head, feature_set)
    return Workbench(feature_set), Settings(head=own, **settings)


def _several(sources: Any, groups: Any, noun: str = "set") -> list[FeatureSet]:
    if is_location(sources) and len(inside := sets_in(sources)) > 1:
        sources = inside
    if isinstance(sources, str | os.PathLike | FeatureSet) or hasattr(sources, "shape"):
        raise InputError(f"Give the {noun}s in a list, or by name in a dict.")
    if isinstance(sources, Mapping):
        origins, given = [str(name) for name in sources], list(sources.values())
    else:
        given = [each for source in sources for each in sets_in(source)]
        origins = [
            os.fspath(each) if isinstance(each, str | os.PathLike) else f"{noun} {place}"
            for place, each in enumerate(given, 1)
        ]
    if not given:
        raise InputError("There is nothing to compare.")
    sets = [_one_of_several(*pair, groups) for pair in zip(given, origins, strict=True)]
    if isinstance(sources, Mapping):
        sets = [replace(each, name=name) for each, name in zip(sets, origins, strict=True)]
    return named_apart(sets, origins)


def _one_of_several(source: Any, name: str, groups: Any) -> FeatureSet:
    if not isinstance(source, FeatureSet | str | os.PathLike):
        try:
            source = replace(from_arrays(*(source if _is_pair(source) else [source])), name=name)
        except InputError as error:
            raise InputError(f"In {name}: {error}") from None
    return _opened(source, groups)


def _is_pair(source: Any) -> bool:
    """Whether it is `(features, labels)`, and not two sets."""
    if not isinstance(source, tuple | list) or len(source) != 2 or isinstance(source[0], tuple):
        return False
    first, second = source
    has_shapes = hasattr(first, "shape") and (isinstance(source, tuple) or np.ndim(second) < 2)
    return has_shapes or (isinstance(first, list) and isinstance(source, tuple))


def _opened(source: Any, groups: Any) -> FeatureSet:
    source = library.resolved(source)
    if isinstance(groups, str | os.PathLike):
        return load(source, groups=groups)
    opened = source if isinstance(source, FeatureSet) else load(source)
    return opened if groups is None else with_groups(opened, group_names(groups))
