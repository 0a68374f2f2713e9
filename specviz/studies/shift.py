"""One source against several targets of the same encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.analysis.statements import doubts
from specviz.arrays import Floats, Ints
from specviz.data.column_matching import places_of, sorted_on_reading
from specviz.data.encoder_record import encoder_difference, encoder_record, is_in_bfloat16
from specviz.data.featureset import FeatureSet
from specviz.display.documents import strict
from specviz.display.result import Result
from specviz.display.sections import Section, Table
from specviz.errors import DeviceError, InputError
from specviz.progress import Progress, silent, step, within
from specviz.studies.shift_advice import transfer_warnings
from specviz.studies.shift_description import measures, of_shift
from specviz.studies.shift_transfer import HeldOut, Transfer, source_mix, transfer
from specviz.studies.workbench import Workbench
from specviz.text import listed
from specviz.theory.basis import Eigenbasis
from specviz.theory.confidence import clopper_pearson_lower
from specviz.theory.ranking import spearman
from specviz.theory.shift import (
    Noise,
    Shift,
    ceiling,
    looks_unrelated,
    measure_shift,
    rows_to_label,
    unshifted,
)
from specviz.theory.spectrum import Moments, participation

DRAWS = 20
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Geometry:
    """Of all the rows of a set, with no transform: learnt on each set, that would hide shift."""

    basis: Eigenbasis
    d_eff_centered: float
    rows: int


@dataclass(frozen=True)
class Target:
    name: str
    rows: int
    values: Floats
    d_eff_centered: float
    shift: Shift
    noise: Noise | None  # None for the source itself
    analysis: Analysis | None  # of a probe fitted on the target; None if it cannot have one
    source_probe_error: float | None  # on the rows whose class the source knows by name
    transfer: Transfer | None = None  # None for the source itself, or if the source has no probe
    other_encoder: bool = False  # as the two sets record it

    @property
    def held_out(self) -> HeldOut | None:
        """The source's probe on this target, with its bound."""
        return self.transfer.held_out if self.transfer else None

    @property
    def is_unlabelled(self) -> bool:
        return self.transfer is not None and not self.transfer.labelled

    def exceeds_noise(self, measure: str) -> bool:
        """`measure` is "delta_shift" or "outside_mass"."""
        limit = ceiling(getattr(self.noise, measure)) if self.noise else np.inf
        return bool(getattr(self.shift, measure) > limit + _ROUNDING)

    @property
    def beyond_noise(self) -> bool:
        return self.exceeds_noise("delta_shift") or self.exceeds_noise("outside_mass")

    @property
    def own_probe_is_better(self) -> bool:
        """By its bound, since a few test rows can give it a low error by luck."""
        if self.analysis is None or self.analysis.holdout is None or self.held_out is None:
            return False
        own = self.analysis.holdout
        return bool(not own.in_doubt and own.bound < self.held_out.error)

    def to_dict(self) -> dict[str, Any]:
        noise, analysis, held_out = self.noise, self.analysis, self.held_out
        return {
            "name": self.name,
            "rows": self.rows,
            "delta_shift": self.shift.delta_shift,
            "outside_mass": self.shift.outside_mass,
            "d_eff": self.shift.d_eff,
            "d_eff_centered": self.d_eff_centered,
            "implied_c": self.shift.implied_c,
            "beyond_noise": self.beyond_noise,
            "noise": noise
            and {
                "rows": noise.rows,
                **{key: draws.mean() for key, draws in vars(noise).items() if key != "rows"},
                "delta_shift_at_most": ceiling(noise.delta_shift),
                "outside_mass_at_most": ceiling(noise.outside_mass),
            },
            "source_probe_error": self.source_probe_error,
            "source_probe": held_out
            and {
                "error": held_out.error,
                "bound": held_out.bound,
                "counted": held_out.count,
                "unknown_class": held_out.unknown,
                "partly_labelled": held_out.partly_labelled,
                "in_doubt": held_out.in_doubt,
            },
            "shared_rows": self.transfer and self.transfer.shared,
            "other_encoder": self.other_encoder,
            "test_error": analysis and analysis.test_error,
            "certificates": analysis and {k: c.bound for k, c in analysis.certificates.items()},
            "in_doubt": analysis and {k: c.in_doubt for k, c in analysis.certificates.items()},
        }

    @property
    def bound(self) -> float:
        """NaN where there is none to trust."""
        certificate = self.analysis and self.analysis.randomized
        return certificate.bound if certificate and not certificate.in_doubt else np.nan


@dataclass(frozen=True)
class ShiftStudy(Result):
    source: Target
    targets: list[Target]
    warnings: list[str]
    delta: float = Settings.delta
    source_mix: Floats | None = None  # predicted, on the source's rows that the probe did not fit

    @property
    def classes(self) -> tuple[str, ...]:
        return self.source.analysis.classes if self.source.analysis else ()

    @property
    def rows_to_label(self) -> int:
        return rows_to_label(self.delta)

    def mixes(self, targets: Sequence[Target]) -> Floats:
        """(targets, classes) the shares that the source's probe predicts."""
        return np.array([each.transfer.mix for each in targets if each.transfer])

    def most_changed(self, targets: Sequence[Target]) -> Ints:
        """The classes, by how far their predicted share in any target is from the source's."""
        assert self.source_mix is not None
        changes = np.abs(self.mixes(targets) - self.source_mix).max(axis=0)
        return np.argsort(-changes, kind="stable")

    def is_worse_on(self, target: Target) -> bool:
        """Whether the target's lower limit of error lies above the source's held-out bound."""
        found, source = target.held_out, self.source.analysis
        if found is None or source is None or source.holdout is None:
            return False
        least = clopper_pearson_lower(found.mistakes, found.count, self.delta)
        return bool(least > source.holdout.bound)

    def measures(self) -> dict[str, Floats]:
        rows = [
            (t.shift.delta_shift, t.shift.d_eff, t.bound, t.source_probe_error)
            for t in self.targets
        ]
        names = "Δ_shift", "target d_eff", "target's certificate", "source probe's error"
        return dict(zip(names, np.array(rows, dtype=float).T, strict=True))

    def correlations(self) -> list[tuple[str, str, float, int]]:
        """Spearman's correlation for each pair of measures, and how many targets have both."""
        return [
            (first, second, spearman(x, y), int(np.isfinite(x + y).sum()))
            for (first, x), (second, y) in combinations(self.measures().items(), 2)
        ]

    @property
    def title(self) -> str:
        return f"Shift from {self.source.name}"

    def sections(self) -> Iterator[Section]:
        return of_shift(self)

    def table(self) -> Table:
        return measures(self)

    def to_dict(self) -> dict[str, Any]:
        """The document of `specviz shift --json`."""
        keys = "measure", "against", "spearman", "targets"
        document = {
            "source": self.source.to_dict(),
            "targets": [target.to_dict() for target in self.targets],
            "correlations": [dict(zip(keys, row, strict=True)) for row in self.correlations()],
            "warnings": self.warnings,
            "answer": self.answer(),
            "delta": self.delta,
            "rows_to_label": self.rows_to_label,
            "predicted_mix": None
            if self.source_mix is None
            else {
                "classes": self.classes,
                "source": self.source_mix.tolist(),
                "targets": self.mixes(self.targets).tolist(),
            },
        }
        return dict(strict(document))


def study_shift(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> ShiftStudy:
    """The first is the source. The settings shape the probes, and not the measures of shift."""
    source, *targets = benches
    if not targets:
        raise InputError("A shift needs at least one target.")
    if settings.head is not None:
        raise InputError("A shift fits its own probes, so it cannot take a head.")
    differences = [_difference(source.feature_set, each.feature_set) for each in benches]
    warnings = [each for each in differences if each]
    warnings += _mixed_rounding([each.feature_set for each in benches])
    benches = [source, *(_in_order_of(source.feature_set, each, warnings) for each in targets)]
    # No other setting changes which rows are kept, and the geometry reads them all.
    plain = Settings(seed=settings.seed, repeats=settings.repeats, device=settings.device)
    origin = _geometry(source, plain, within(progress, 0, 0))
    own = _analysis(source, settings, warnings, step(progress, 0, len(benches)))
    key = ("shift from", source.feature_set.digest, plain)
    found = []
    for index, bench in enumerate(benches):
        report = step(progress, index, len(benches), bench.feature_set.name)
        geometry = _geometry(bench, plain, report)
        shift = bench.cached(key, partial(measure_shift, origin.basis, geometry.basis))
        name = bench.feature_set.name
        noise = carried = None
        analysis = own
        error = own.test_error if own else None
        if index:
            size = min(geometry.rows, origin.rows // 2)
            noise = _noise(source, plain, size, len(shift.angles), report)
            analysis = None
            if bench.feature_set.is_labelled:
                analysis = _analysis(bench, settings, warnings, report)
            carried = transfer(source, own, bench, plain, report) if own else None
            error = carried.known_error if carried else None
            warnings += transfer_warnings(name, carried) if carried else []
        target = Target(
            name=name,
            rows=geometry.rows,
            values=geometry.basis.values,
            d_eff_centered=geometry.d_eff_centered,
            shift=shift,
            noise=noise,
            analysis=analysis,
            source_probe_error=error,
            transfer=carried,
            other_encoder=bool(differences[index]),
        )
        found.append(target)
        warnings += _unrecorded_encoder(source.feature_set, bench.feature_set, target)
        bench.release()
    if larger := [target.name for target in found[1:] if target.rows > origin.rows // 2]:
        warnings.append(
            f"The source is too small to spare as many rows as there are in {listed(larger)}. The "
            f"noise is that of {origin.rows // 2:,} rows, so it is overstated."
        )
    mix = source_mix(source, own, within(progress, 1, 1)) if own else None
    return ShiftStudy(found[0], found[1:], warnings, settings.delta, mix)


def _geometry(bench: Workbench, settings: Settings, progress: Progress) -> Geometry:
    def compute() -> Geometry:
        scatter = bench.layout(settings, progress).whole_scatter(progress)
        return Geometry(scatter.basis(), participation(scatter.matrix(True)), scatter.count)

    return bench.cached(("geometry", settings), compute)


def _noise(source: Workbench, settings: Settings, size: int, top: int, progress: Progress) -> Noise:
    """Parts of the source, of whole groups, each held against the rest of it."""

    def compute() -> Noise:
        layout = source.layout(settings, progress)
        generator = np.random.default_rng(settings.seed)
        whole = layout.whole_scatter(progress)
        rows = layout.kept_rows
        tick = within(progress, 0, 0)
        draws = []
        for _ in range(DRAWS):
            turn = generator.permutation(source.feature_set.n)[source.feature_set.group_codes[rows]]
            chosen, others = map(np.sort, np.split(rows[np.argsort(turn)], [size]))
            if isinstance(whole, Moments):
                part = layout.moments(chosen, tick)
                draws.append(unshifted(whole - part, part, top))
            else:
                draws.append(
                    unshifted(layout.scatter(others, tick), layout.scatter(chosen, tick), top)
                )
        return Noise(size, *np.array(draws).T)

    return source.cached(("noise", settings, size), compute)


def _difference(ours: FeatureSet, theirs: FeatureSet) -> str:
    """In how the two sets say that they were made; nothing if they agree or do not say."""
    if theirs.d != ours.d:
        raise InputError(
            f"{theirs.name} is {theirs.d} wide and {ours.name} is {ours.d}; "
            "source and target must come from one encoder."
        )
    source, target = encoder_record(ours.provenance), encoder_record(theirs.provenance)
    if source and target and (clause := encoder_difference(source, target)):
        return f"For {theirs.name}, {clause}."
    return ""


def _mixed_rounding(sets: Sequence[FeatureSet]) -> list[str]:
    rounded = [each.name for each in sets if is_in_bfloat16(each.provenance)]
    if len(rounded) in (0, len(sets)):
        return []
    return [
        "Of these sets, bfloat16 is recorded only for "
        + listed(rounded)
        + ". A small shift between such a set and another may be only that rounding."
    ]


def _unrecorded_encoder(ours: FeatureSet, theirs: FeatureSet, target: Target) -> list[str]:
    if encoder_record(ours.provenance) and encoder_record(theirs.provenance):
        return []
    if not target.exceeds_noise("outside_mass") or not looks_unrelated(target.shift, ours.d):
        return []
    return [
        f"The features of {theirs.name} are as unrelated to the source's as another encoder's "
        "would be. Check that both come from one encoder, with their columns in one order."
    ]


def _in_order_of(source: FeatureSet, bench: Workbench, warnings: list[str]) -> Workbench:
    """With the target's columns in the source's order, where both have names."""
    target = bench.feature_set
    if source.columns is None or target.columns is None:
        if source.reordered != target.reordered:
            table = source if source.reordered else target
            warnings.append(
                f"The columns of {source.name} and {target.name} are paired by position, but those "
                f"of {table.name} {sorted_on_reading(table.columns)}."
            )
        return bench
    places = places_of(source.columns, target.columns, source.name, target.name)
    if np.array_equal(places, np.arange(target.d)):
        return bench
    features = np.asarray(target.features)[:, places]
    return bench.with_rows(replace(target, features=features, columns=source.columns))


def _analysis(
    bench: Workbench, settings: Settings, warnings: list[str], progress: Progress
) -> Analysis | None:
    try:
        analysis = bench.analysis(settings, progress)
    except DeviceError:
        raise
    except InputError as error:
        warnings.append(f"No probe for {bench.feature_set.name}. " + error.message)
        return None
    for doubt in doubts(analysis):
        warnings.append(f"{bench.feature_set.name}: " + doubt)
    return analysis
