"""A shift study as sections. The Shift page shows the same parts among its controls."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from specviz.analysis import statements
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Details,
    Heading,
    Paragraph,
    Rate,
    Section,
    Table,
    rate,
)
from specviz.studies import shift_advice
from specviz.text import option

if TYPE_CHECKING:
    from specviz.studies.shift import ShiftStudy, Target

MOST_CLASSES = 12
_MEASURES = {
    "name": "target",
    "delta_shift": "misalignment",
    "noise.delta_shift": "by chance",
    "outside_mass": "variance outside",
    "noise.outside_mass": "outside by chance",
    "beyond_noise": "beyond noise",
}


def of_shift(study: ShiftStudy) -> Iterator[Section]:
    yield Answer(shift_advice.answer(study))
    yield from map(Caution, study.warnings)
    yield from what_to_do(study)
    yield Heading("How far do the features differ?")
    yield Chart("shift-and-noise", "shift:beside_noise", (study,))
    yield measures(study)
    if study.source_mix is not None:
        yield Details("The predicted mix of every class", lambda: [mix(study, study.targets)])
    yield Details("Probes fitted on each set", partial(probes, study))
    yield Details("Do they rise together?", partial(correlations, study))
    yield Details("Spectra", lambda: [Chart("shift-spectra", "shift:overlaid_spectra", (study,))])
    yield Details("Assumptions", statements.assumptions)


def what_to_do(study: ShiftStudy) -> Iterator[Section]:
    """The source probe's error on the labelled targets, and what it predicts for the others."""
    if any(each.held_out for each in study.targets):
        yield errors(study)
    if step := shift_advice.next_step(study):
        yield Paragraph(step)
    if bare := [each for each in study.targets if each.is_unlabelled]:
        yield Heading("Which classes does the probe see?")
        yield Chart("shift-mix", "shift:predicted_mix", (study, bare))
        yield mix(study, bare, MOST_CLASSES)


def errors(study: ShiftStudy) -> Table:
    rows = []
    for each in study.targets:
        if (found := each.held_out) is not None:
            row: dict[str, Any] = {"target": each.name, "tested on": found.count}
            row["source probe's error"] = rate(found.error)
            row["held-out bound"] = found.quote
            row["own probe's error"] = rate(each.analysis.test_error) if each.analysis else None
            rows.append(row)
    caption: str = (
        "The source's probe is tested on labelled rows that it never saw, one of each group. A "
        f"bound holds by itself with probability {1 - study.delta:.10g}, for rows like those."
    )
    if len(rows) > 1:
        caption += f" For all to hold at once, divide δ by {len(rows)} (" + option("delta") + ")."
    if any(row["own probe's error"] is not None for row in rows):
        caption += " A target's own probe is fitted on that target."
    return Table("shift-errors", rows, caption=caption).without_empty_columns()


def mix(study: ShiftStudy, targets: Sequence[Target], most: int | None = None) -> Table:
    assert study.source_mix is not None
    shares = [study.source_mix, *study.mixes(targets)]
    names = [_name(study, each) for each in (study.source, *targets)]
    order = study.most_changed(targets)
    parts = [(study.classes[code], [code]) for code in order[:most]]
    if len(rest := order[len(parts) :]):
        parts.append((f"(the other {len(rest):,})", list(rest)))
    keys = [f"share in {name}" for name in names]
    rows = [
        {"class": title}
        | {key: Rate(each[codes].sum()) for key, each in zip(keys, shares, strict=True)}
        for title, codes in parts
    ]
    caption = (
        "These are the shares that the source's probe predicts, with the largest change first. The "
        "source's are from rows that it was not fitted on. A change can come from another mix of "
        "classes or from new mistakes, and an equal mix does not show that the probe is right."
    )
    titles = {"class": "predicted class"} | dict(zip(keys, names, strict=True))
    return Table("shift-mix", rows, titles, caption)


def measures(study: ShiftStudy) -> Table:
    caption = (
        "Misalignment is how far the top directions have turned, from 0 to 1. Variance outside is "
        "the share of the target that the source's top directions miss. Neither measures harm: an "
        "easier mix of classes can read as high as blur. By chance is what unshifted parts of "
        "the source would read."
    )
    return Table("shift", [_row(target) for target in study.targets], _MEASURES, caption)


def probes(study: ShiftStudy) -> Iterator[Section]:
    rows = []
    for each in (study.source, *study.targets):
        if (analysis := each.analysis) is not None:
            row: dict[str, Any] = {"feature set": _name(study, each)}
            row["own probe's error"] = rate(analysis.test_error)
            row[analysis.randomized.title] = analysis.randomized.quote
            row[analysis.paper.title] = rate(analysis.paper.bound)
            rows.append(row)
    if not rows:
        yield Paragraph("No set has enough labels for a probe.")
        return
    caption = (
        "Each row is about a probe fitted on that set, so a set without enough labels has none. "
        "The paper formula is no guarantee."
    )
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
    explained = (
        "The paper claims that d_eff rises with misalignment, and calls the rise per misalignment "
        "c_T. It is given where the misalignment is beyond noise, and is negative where d_eff fell."
    )
    yield Table("shift-d_eff", sizes, caption=explained).without_empty_columns()
    titles = {"Δ_shift": "misalignment"}
    rows = [
        {"measure": titles.get(one, one), "against": other, "Spearman": rho, "targets": count}
        for one, other, rho, count in study.correlations()
        if not math.isnan(rho)
    ]
    if not rows:
        yield Paragraph("There are too few targets to tell whether the measures rise together.")
        return
    caption = (
        "The paper claims that misalignment, d_eff and the certificate do. A few targets prove "
        "little either way."
    )
    yield Table("shift-correlations", rows, caption=caption)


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
