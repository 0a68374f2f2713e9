"""The functions that `import specviz` offers."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from specviz.analysis.probes import FittedProbe as FittedProbe  # old pickles name it here
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.data.arguments import is_pair, named_set, one_set, several_sets, take_choices
from specviz.data.head import read_head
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

    `features` is an (n, d) array or tensor, a DataFrame, or anything that `load` opens. With
    an array, `test=(features, labels)` and `prior=features` replace those shares of the split.
    `groups` tells for each row, and then for each test row, which patient or video it is from.
    `head` is a linear classifier of your own to certify: a fitted scikit-learn model, an
    `nn.Linear`, `(weight, bias)` or a file. The other keywords are the fields of `Settings`, and
    the choices that `load` takes.
    """
    bench, chosen = _job(features, labels, test, prior, pooling, groups, head, **settings)
    if not bench.feature_set.is_labelled:
        return bench.spectrum(chosen, progress)
    return bench.uncached(chosen, progress)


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
    benches, chosen = _benches(feature_sets, groups, **settings)
    scored = 0 if quick else None
    return comparison.compare(benches, chosen, labels, scored, progress)


def claims(
    feature_sets: Sequence[Any] | Mapping[str, Any],
    *,
    groups: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> Claims:
    """Put each of the paper's empirical claims to the sets, which are given as for `compare`."""
    return check_claims(*_benches(feature_sets, groups, **settings), progress)


def label_spectrum(
    feature_sets: Sequence[Any] | Mapping[str, Any],
    *,
    groups: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> LabelSpectra:
    """How much of the labels the top directions explain, for sets given as for `compare`."""
    return label_spectra(*_benches(feature_sets, groups, **settings), progress)


def shift(
    source: Any, targets: Any, *, groups: Any = None, progress: Progress = silent, **settings: Any
) -> ShiftStudy:
    """How far each target lies from the source, beside what sampling noise alone would give.

    The source is one set, and the targets are one or several, as `compare` takes them.
    """
    is_several = isinstance(targets, list | tuple | Mapping) and not is_pair(targets)
    reading = take_choices(settings) | {"groups": groups}
    sets = [named_set(source, "source", **reading)]
    sets += named_apart(*several_sets(targets if is_several else [targets], "target", **reading))
    benches = [Workbench(each) for each in named_apart(sets, [each.name for each in sets])]
    return study_shift(benches, Settings(**settings), progress)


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
    reading = take_choices(settings) | {"pooling": pooling, "groups": groups}
    feature_set = one_set(features, labels, test, prior, **reading)
    own = None if head is None else read_head(head, feature_set)
    chosen = Settings(head=own, **settings)
    if chosen.cross_validate and chosen.C != Settings.C:
        warnings.warn("Cross-validation chooses C, so the C that you gave is unused.", stacklevel=3)
    return Workbench(feature_set), chosen


def _benches(sources: Any, groups: Any, **settings: Any) -> tuple[list[Workbench], Settings]:
    sets, origins = several_sets(sources, "set", groups=groups, **take_choices(settings))
    return [Workbench(each) for each in named_apart(sets, origins)], Settings(**settings)
