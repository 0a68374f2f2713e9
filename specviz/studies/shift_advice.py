"""What a shift study answers, what it warns of, and what to do next."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from specviz.analysis.checks import DUPLICATES, NEAR_COPIES, REPEATS_ADVICE, UNGROUPED
from specviz.quote import percent
from specviz.studies.shift_transfer import ALTERED_COPIES, HeldOut, Transfer
from specviz.text import Text, bold, joined, listed, named, option
from specviz.theory.shift import MARGIN
from specviz.words import counted

if TYPE_CHECKING:
    from specviz.studies.shift import ShiftStudy, Target

_MOST_NAMES = 4
_DOUBTS = {
    DUPLICATES: "Rows that repeat each other or the source's were left out. " + REPEATS_ADVICE,
    UNGROUPED: "An unused column looks like an identifier that repeats. Name the widest source as "
    "the groups (" + option("groups") + ").",
    NEAR_COPIES: "Many of its rows are near-copies of each other. Keep one of each, or put those "
    "of one source into one group.",
    ALTERED_COPIES: "Its rows seem to be altered copies of rows that the probe learnt from, so "
    "the error is probably too low. Make the target from images that the source does not hold.",
}


def answer(study: ShiftStudy) -> Text:
    foreign = [each for each in study.targets if each.other_encoder]
    targets = [each for each in study.targets if not each.other_encoder]
    sentences: list[str] = []
    if foreign:
        sentences.append(
            "The features of " + _names(foreign) + " were not made as the source's were, so the "
            "difference says nothing about the images. Extract them with the source's encoder."
        )
    sentences += [_errors(study, targets), _unlabelled(study, targets), _unbounded(targets)]
    if study.source.analysis is None:
        sentences.append("The source has no probe, so no error can be bounded.")
    if not any(each.held_out for each in targets):
        sentences.append(_geometry(study, targets))
    return joined(sentences)


def next_step(study: ShiftStudy) -> Text:
    """For the targets that have a bound. The answer says what to do for the others."""
    sound = [
        (each, each.held_out)
        for each in study.targets
        if each.held_out and not each.held_out.in_doubt and not each.other_encoder
    ]
    sentences: list[str] = []
    if harmed := [each for each, _ in sound if study.is_worse_on(each)]:
        sentences.append(
            "The probe errs more on " + _names(harmed) + " than on the source, beyond chance."
        )
    if refitted := [each for each in harmed if each.own_probe_is_better]:
        sentences.append(
            "For " + _names(refitted) + ", a probe fitted on the target erred less, so analyze "
            "the target by itself."
        )
    if others := [each for each in harmed if not each.own_probe_is_better]:
        sentences.append(
            "For " + _names(others) + ", fitting on the target's labels alone is not shown to "
            "help, so label more rows like those."
        )
    if loose := [each for each, found in sound if found.bound - found.error > MARGIN]:
        sentences.append(
            f"For a bound within {MARGIN} of the measured error on " + _names(loose) + ", label "
            f"{_sample(study, loose)} in all, and run the shift again."
        )
    if any(found.partly_labelled for _, found in sound):
        sentences.append(
            "A bound from some of a target's rows holds for the whole target only if those rows "
            "were picked at random."
        )
    return joined(sentences)


def transfer_warnings(name: str, found: Transfer) -> list[str]:
    warnings: list[str] = []
    if found.shared:
        warnings.append(
            f"The bound leaves out {counted(found.shared, 'labelled row')} of {name}, since the "
            "source's probe learnt from equal rows, or from a group of the same name."
        )
    if (held_out := found.held_out) is None:
        return warnings
    lead = f"The bound on {name} is in doubt. "
    warnings += [lead + _DOUBTS[cause] for cause in held_out.in_doubt if cause in _DOUBTS]
    if (other := found.renumbering) is not None:
        warnings.append(
            f"{lead}Its classes may be numbered or named otherwise than the source's: the probe "
            f"takes its class {other.given} for {other.predicted}, and with the classes paired "
            f"anew it would err on about {other.error:.0%}. Classes are matched by name, so give "
            "both sets the same names."
        )
    if held_out.unknown:
        warnings.append(
            f"In {name}, the source lacks the class of {counted(held_out.unknown, found.unit)}. "
            "The probe cannot name such a class, so each counts as a mistake."
        )
    return warnings


def _errors(study: ShiftStudy, targets: list[Target]) -> Text:
    measured = [(each, each.held_out) for each in targets if each.held_out]
    if not measured:
        return Text()
    # The highest bound holds without dividing δ; see docs/proofs.md.
    sound = [pair for pair in measured if not pair[1].in_doubt]
    target, found = max(sound or measured, key=lambda pair: pair[1].bound)
    text = "On " + named(target.name) + f" the source's probe errs on {_measured(found)}"
    if (own := study.source.source_probe_error) is not None:
        text += f", against {percent(own)} on " + named(study.source.name)
    if found.in_doubt:
        text += ". The bound on its error there is "
    else:
        text += f". With probability {1 - study.delta:.10g}, its error there is at most "
    text += found.quote.in_sentence(as_percent=True) + "."
    if len(sound) > 1:
        text += f" None of the {len(sound)} targets with a proved bound has a higher one."
    if doubted := [each for each, own in measured if own.in_doubt and each is not target]:
        text += " The bound is in doubt for " + _names(doubted) + "."
    return text


def _measured(found: HeldOut) -> str:
    unit = "group" if found.counts_groups else "row"
    return f"{percent(found.error)} of {counted(found.count, unit)}"


def _unlabelled(study: ShiftStudy, targets: list[Target]) -> Text:
    bare = [each for each in targets if each.is_unlabelled]
    if not bare:
        return Text()
    text = "Without labels, the source's certificate " + bold("does not carry over") + " to "
    text += _names(bare) + f". Label {_sample(study, bare)}{' of each' if len(bare) > 1 else ''} "
    text += f"and run the shift again, for a new bound within {MARGIN} of the error on them."
    small = [each for each in bare if each.transfer and each.transfer.draws < study.rows_to_label]
    if small:
        text += " There are fewer in " + _names(small) + ", so label all of those or gather more."
    return text + " " + _largest_change(study, bare)


def _largest_change(study: ShiftStudy, targets: list[Target]) -> Text:
    usual, mixes = study.source_mix, study.mixes(targets)
    assert usual is not None
    changes = np.abs(mixes - usual)
    at, code = np.unravel_index(changes.argmax(), changes.shape)
    text = "The predicted mix differs most in the class " + named(study.classes[code])
    text += f": {percent(mixes[at, code])} of " + named(targets[at].name)
    return text + f", and {percent(usual[code])} of the source."


def _unbounded(targets: list[Target]) -> Text:
    unmatched, seen = [], []
    for each in targets:
        if each.transfer is None or each.is_unlabelled or each.held_out:
            continue
        if each.transfer.shared:
            seen.append(each)
        else:
            unmatched.append(each)
    sentences = []
    if unmatched:
        sentences.append(
            "There is no bound for " + _names(unmatched) + ", where no class has the name of one "
            "of the source's. If they are the same classes, give them the same names."
        )
    if seen:
        sentences.append(
            "There is no bound for " + _names(seen) + ", since the probe has seen every labelled "
            "row or its group. Label new rows, or rename groups that only share a name."
        )
    return joined(sentences)


def _geometry(study: ShiftStudy, targets: list[Target]) -> Text:
    if not targets:
        return Text()
    source = named(study.source.name)
    if differing := [each for each in targets if each.beyond_noise]:
        return (
            "The features of " + _names(differing) + " differ from those of " + source + " beyond "
            "sampling noise, as they would for harder images, easier ones or another encoder."
        )
    text = "The features of " + _names(targets) + " lie no further from " + source
    return text + " than sampling noise would put them, which proves nothing about the error."


def _sample(study: ShiftStudy, targets: list[Target]) -> str:
    count = f"{study.rows_to_label:,}"
    if any(each.transfer and each.transfer.has_groups for each in targets):
        return f"one random row from each of {count} random groups"
    return f"{count} random rows"


def _names(targets: list[Target]) -> Text:
    names = [named(each.name) for each in targets]
    if len(names) > _MOST_NAMES + 1:
        return listed([*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES} more"])
    return listed(names)
