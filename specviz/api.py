"""The functions that `import specviz` offers."""

import numbers
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, overload

from specviz.analysis.declaration import Number
from specviz.analysis.probes import FittedProbe as FittedProbe  # old pickles name it here
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import DECLARED, SettingKeywords, Settings
from specviz.arrays import Array
from specviz.data.arguments import is_pair, named_set, one_set, several_sets, take_choices
from specviz.data.atomic import atomic_file
from specviz.data.head import read_head
from specviz.data.keywords import CHOICES, ChoiceKeywords
from specviz.data.layers import layer_sets
from specviz.data.listing import Location, is_location
from specviz.data.outputs import check_outputs
from specviz.errors import InputError
from specviz.keywords import checks_keywords
from specviz.progress import Progress, silent
from specviz.progress_bar import reporting
from specviz.studies import budget, comparison
from specviz.studies import remedies as remedy_study
from specviz.studies.ablations import Ablations, paper_table
from specviz.studies.alignment import named_apart
from specviz.studies.claims import Claims, check_claims
from specviz.studies.label_spectrum import LabelSpectra, label_spectra
from specviz.studies.pick import weights_of_the_pick
from specviz.studies.shift import ShiftStudy, study_shift
from specviz.studies.workbench import Workbench

Sets = Sequence[Any] | Mapping[str, Any] | Location
Reporting = Progress | bool | None  # True shows a bar

_OF_ANY_SET = (*DECLARED, *CHOICES)
_OF_ONE_SET = (*_OF_ANY_SET, "test", "prior", "groups")


class Keywords(SettingKeywords, ChoiceKeywords):
    """The settings and the choices about reading."""


class OneSetKeywords(Keywords, total=False):
    test: tuple[Any, Any] | None
    prior: Any
    groups: Any
    head: Any


@overload
def analyze(
    features: Any, labels: Any, *, progress: Reporting = ..., **settings: Unpack[OneSetKeywords]
) -> Analysis: ...
@overload
def analyze(
    features: Array, *, progress: Reporting = ..., **settings: Unpack[OneSetKeywords]
) -> Spectrum: ...
@overload
def analyze(  # only reading tells whether it has labels, and `| Any` spares the caller that test
    features: Any, *, progress: Reporting = ..., **settings: Unpack[OneSetKeywords]
) -> Analysis | Any: ...
@checks_keywords(*_OF_ANY_SET)
def analyze(
    features: Any,
    labels: Any = None,
    *,
    test: tuple[Any, Any] | None = None,
    prior: Any = None,
    pooling: str | None = None,
    groups: Any = None,
    head: Any = None,
    progress: Reporting = silent,
    **settings: Any,
) -> Analysis | Spectrum:
    """Spectrum, probe, paper formula and certificates; for unlabelled rows, the spectrum alone.

    `features` is an (n, d) array or tensor, a DataFrame, or anything that `load` opens. With
    an array, `test=(features, labels)` and `prior=features` replace those shares of the split.
    `groups` tells for each row, and then for each test row, which patient or video it is from.
    `head` is a linear classifier of your own to certify: a fitted scikit-learn model, an
    `nn.Linear`, `(weight, bias)` or a file. The other keywords are the fields of `Settings`, and
    the choices that `load` takes. `progress=True` shows a bar.
    """
    bench, chosen = _job(features, labels, test, prior, pooling, groups, head, **settings)
    with reporting(progress) as report:
        if not bench.feature_set.is_labelled:
            return bench.spectrum(chosen, report)
        return bench.uncached(chosen, report)


@checks_keywords(*_OF_ONE_SET)
def remedies(
    features: Any,
    labels: Any = None,
    *,
    progress: Reporting = silent,
    **options: Unpack[OneSetKeywords],
) -> remedy_study.Remedies:
    """Try changes of settings on what `analyze` takes; `helping(kind)` lists the good ones."""
    bench, settings = _job(features, labels, **options)
    with reporting(progress) as report:
        return remedy_study.remedies(bench, settings, report)


@checks_keywords(*_OF_ONE_SET)
def label_budget(
    features: Any,
    labels: Any = None,
    *,
    progress: Reporting = silent,
    **options: Unpack[OneSetKeywords],
) -> budget.Budget:
    """Refit what `analyze` takes on fewer labels; `need(kind, target)` then looks ahead."""
    bench, settings = _job(features, labels, **options)
    with reporting(progress) as report:
        return budget.label_budget(bench, settings, report)


@checks_keywords(*_OF_ONE_SET)
def ablations(
    features: Any,
    labels: Any = None,
    *,
    progress: Reporting = silent,
    **options: Unpack[OneSetKeywords],
) -> Ablations:
    """The paper's five ablation rows on what `analyze` takes, with the paper's probe and prior."""
    bench, settings = _job(features, labels, **options)
    if settings != settings.for_ablations():
        followed = [name for name, each in DECLARED.items() if each.ablations_follow]
        raise InputError(f"The ablations set the probe and prior; they take {', '.join(followed)}.")
    with reporting(progress) as report:
        return paper_table(bench, settings, report)


@checks_keywords(*_OF_ANY_SET)
def compare(
    feature_sets: Sets | Array,
    *,
    labels: Any = None,
    groups: Any = None,
    quick: bool = False,
    by_layer: bool = False,
    save_weights: Location | None = None,
    progress: Reporting = silent,
    **settings: Unpack[Keywords],
) -> comparison.Comparison:
    """Recommend, score and rank encoders, given in a list or by name in a dict.

    Each is a `FeatureSet`, a path, a pair `(features, labels)` or features alone. `labels` are the
    labels of all such features, or else a number, which limits how many labelled rows the scores
    may read. `groups` serves all the sets. `quick` leaves out the resampled rival scores.
    With `by_layer`, give one array (n, layers, d) or a folder of `layer_N` files instead.
    `save_weights` names a file for the recommended encoder's tuned probe and its bound.
    """
    most_labels = None
    if isinstance(labels, numbers.Number):
        most_labels = int(Number(whole=True).checked("labels", labels))
        labels = None
    benches, chosen = _benches(feature_sets, groups, labels, by_layer, **settings)
    if save_weights is not None:
        given = list(feature_sets.values()) if isinstance(feature_sets, Mapping) else feature_sets
        inputs = given if isinstance(given, list | tuple) else [given]
        files = [str(each) for each in (*inputs, labels, groups) if is_location(each)]
        check_outputs({"weights": Path(save_weights).expanduser()}, files)
    scored = 0 if quick else None
    with reporting(progress) as report:
        found = comparison.compare(benches, chosen, most_labels, scored, report)
        if save_weights is not None:
            weights = weights_of_the_pick(benches, found, report)
            with atomic_file(Path(save_weights).expanduser()) as file:
                file.write(weights)
    return replace(found, is_ordered=True) if by_layer else found


@checks_keywords(*_OF_ANY_SET)
def claims(
    feature_sets: Sets,
    *,
    groups: Any = None,
    progress: Reporting = silent,
    **settings: Unpack[Keywords],
) -> Claims:
    """Put each of the paper's empirical claims to the sets, which are given as for `compare`."""
    benches, chosen = _benches(feature_sets, groups, **settings)
    with reporting(progress) as report:
        return check_claims(benches, chosen, report)


@checks_keywords(*_OF_ANY_SET)
def label_spectrum(
    feature_sets: Sets,
    *,
    groups: Any = None,
    progress: Reporting = silent,
    **settings: Unpack[Keywords],
) -> LabelSpectra:
    """How much of the labels the top directions explain, for sets given as for `compare`."""
    benches, chosen = _benches(feature_sets, groups, **settings)
    with reporting(progress) as report:
        return label_spectra(benches, chosen, report)


@checks_keywords(*_OF_ANY_SET)
def shift(
    source: Any,
    targets: Any,
    *,
    groups: Any = None,
    progress: Reporting = silent,
    **settings: Unpack[Keywords],
) -> ShiftStudy:
    """What becomes of the source's probe on each target, and how far the features differ.

    The source is one set, and the targets are one or several, as `compare` takes them.
    """
    if is_pair(targets) or not isinstance(targets, list | tuple | Mapping):
        targets = [targets]
    keywords: dict[str, Any] = dict(settings)
    reading = take_choices(keywords) | {"groups": groups}
    sets = [named_set(source, "source", **reading)]
    sets += named_apart(*several_sets(targets, "target", **reading))
    benches = [Workbench(each) for each in named_apart(sets, [each.name for each in sets])]
    with reporting(progress) as report:
        return study_shift(benches, Settings(**keywords), report)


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
        warnings.warn("Cross-validation chooses C, so the C that you gave is unused.", stacklevel=4)
    return Workbench(feature_set), chosen


def _benches(
    sources: Any, groups: Any, labels: Any = None, by_layer: bool = False, **settings: Any
) -> tuple[list[Workbench], Settings]:
    reading = take_choices(settings) | {"groups": groups, "labels": labels}
    if by_layer:
        sets, origins = layer_sets(sources, **reading)
    else:
        sets, origins = several_sets(sources, "set", **reading)
    return [Workbench(each) for each in named_apart(sets, origins)], Settings(**settings)
