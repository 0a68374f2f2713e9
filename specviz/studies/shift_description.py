"""A shift study as sections. The Shift page shows the same parts among its controls."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from specviz.analysis import statements
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Details,
    Heading,
    Rate,
    Section,
    Table,
    rate,
)
from specviz.text import Text, listed, named

if TYPE_CHECKING:
    from specviz.studies.shift import ShiftStudy, Target

_MEASURES = {
    "name": "target",
    "delta_shift": "misalignment",
    "noise.delta_shift": "by chance",
    "outside_mass": "variance outside",
    "noise.outside_mass": "outside by chance",
    "beyond_noise": "beyond noise",
}


def of_shift(study: ShiftStudy) -> Iterator[Section]:
    yield Answer(_answer(study))
    yield from map(Caution, study.warnings)
    yield Chart("shift-and-noise", "shift:beside_noise", (study,))
    yield measures(study)
    yield from probes(study)
    yield Details("Do they rise together?", partial(correlations, study))
    yield Details("Spectra", lambda: [Chart("shift-spectra", "shift:overlaid_spectra", (study,))])
    yield Details("Assumptions", statements.assumptions)


def measures(study: ShiftStudy) -> Table:
    caption = (
        "Values by chance are means over parts of the source of the target's size, each held "
        "against the rest of the source. Centring or truncation would hide shift, so none is used."
    )
    return Table("shift", [_row(target) for target in study.targets], _MEASURES, caption)


def probes(study: ShiftStudy) -> Iterator[Section]:
    rows = []
    for each in (study.source, *study.targets):
        row: dict[str, Any] = {"feature set": _name(study, each)}
        row["source probe's error"] = rate(each.source_probe_error)
        if (analysis := each.analysis) is not None:
            row["own probe's error"] = rate(analysis.test_error)
            row[analysis.randomized.title] = analysis.randomized.quote
            row[analysis.paper.title] = rate(analysis.paper.bound)
        rows.append(row)
    caption = (
        "A certificate on the source says nothing about a target, so each target's comes from a "
        "probe fitted on that target. The source probe's error is measured where class names "
        "match. The paper formula is no guarantee."
    )
    yield Heading("What does it do to a probe?")
    yield Table("shift-probes", rows, caption=caption).without_empty_columns()


def correlations(study: ShiftStudy) -> Iterator[Section]:
    sizes = [
        {
            "feature set": _name(study, each),
            "rows": each.rows,
            "d_eff": each.shift.d_eff,
            "centred d_eff": each.d_eff_centered,
            "centred d_eff if unshifted": each.noise and each.noise.d_eff_centered.mean(),
            "rise of d_eff per misalignment": (
                each.shift.implied_c if each.exceeds_noise("delta_shift") else None
            ),
        }
        for each in (study.source, *study.targets)
    ]
    yield Table("shift-d_eff", sizes)
    titles = {"Δ_shift": "misalignment"}
    rows = [
        {"measure": titles.get(one, one), "against": other, "Spearman": rho, "targets": count}
        for one, other, rho, count in study.correlations()
    ]
    caption = (
        "The paper claims that the first three measures do. A few targets prove little either way."
    )
    yield Table("shift-correlations", rows, caption=caption)


def _answer(study: ShiftStudy) -> Text:
    source = named(study.source.name)
    moved = [target for target in study.targets if target.beyond_noise]
    if not moved:
        return "No target lies further from " + source + " than sampling noise would put it."
    turned = [target for target in moved if target.exceeds_noise("delta_shift")]
    measure = "delta_shift" if turned else "outside_mass"

    def beside_noise(target: Target) -> tuple[float, float]:
        return getattr(target.shift, measure), getattr(target.noise, measure).mean()

    furthest = max(turned or moved, key=lambda each: beside_noise(each)[0] - beside_noise(each)[1])
    value, usual = beside_noise(furthest)
    if turned:
        how = f"its top directions are {value:.1%} out of line"
    else:
        how = f"{value:.1%} of its variance lies outside the source's top directions"
    verb = "moves furthest" if len(study.targets) > 1 else "has moved"
    answer = named(furthest.name) + f" {verb} from " + source
    answer += f": {how}, where unshifted rows would read about {usual:.1%}."
    if still := [named(target.name) for target in study.targets if not target.beyond_noise]:
        answer += " Sampling noise explains what is seen in " + listed(still) + "."
    return answer


def _row(target: Target) -> dict[str, Any]:
    """Its object in the JSON, with a column for each key inside another."""
    row: dict[str, Any] = {}
    for key, value in target.to_dict().items():
        if isinstance(value, dict):
            row |= {f"{key}.{inner}": each for inner, each in value.items()}
        else:
            row[key] = value
    rates = {key: Rate(row[key]) for key in _MEASURES if isinstance(row[key], float)}
    return row | rates


def _name(study: ShiftStudy, each: Target) -> str:
    return f"{each.name} (source)" if each is study.source else each.name
