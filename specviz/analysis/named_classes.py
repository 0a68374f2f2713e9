"""The cluster bound class by class: the rows that name each, their price, and how they do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from specviz.arrays import Ints
from specviz.bounds.clusters import Clusters
from specviz.display.sections import Chart, Paragraph, Section, Table, rate
from specviz.quote import percent
from specviz.text import Text, bold, joined, named
from specviz.theory.margins import Predictions
from specviz.words import counted

if TYPE_CHECKING:
    from specviz.analysis.results import Analysis


@dataclass(frozen=True)
class Outcome:
    """How the cluster probe does on one class's train or test rows."""

    count: int
    error: float | None  # None without such rows
    taken_for: str | None  # the class that most of its mistakes go to


@dataclass(frozen=True)
class NamedClass:
    name: str
    rows: Ints  # (r,) positions in the feature set
    members: Ints  # (r, q) the cluster of each, the nearest row first
    nats: float
    train: Outcome
    test: Outcome

    @property
    def judged(self) -> Outcome:
        """On its test rows, if it has labelled ones."""
        return self.test if self.test.count else self.train

    @property
    def judged_on(self) -> str:
        return "held-out" if self.test.count else "train"


def worst_first(analysis: Analysis) -> list[NamedClass]:
    """By the error that each is judged on, and then by the train error."""
    certificate = analysis.bound(Clusters.key)
    assert isinstance(certificate, Clusters)
    naming, probe = certificate.naming, analysis.classifier(Clusters.key)
    nats = naming.nats_by_class
    found = [
        NamedClass(
            name,
            naming.rows[naming.classes == code],
            naming.members[naming.classes == code],
            float(nats[code]),
            _outcome(probe.train, analysis.train_labels, code, analysis.classes),
            _outcome(probe.test, analysis.test_labels, code, analysis.classes),
        )
        for code, name in enumerate(analysis.classes)
    ]
    return sorted(found, key=lambda each: (-(each.judged.error or 0), -(each.train.error or 0)))


def _outcome(found: Predictions, labels: Ints, code: int, classes: tuple[str, ...]) -> Outcome:
    own = np.flatnonzero(labels == code)
    if not len(own):
        return Outcome(0, None, None)
    top = found.top[own]
    others = top[top != code]
    taken_for = classes[np.bincount(others).argmax()] if len(others) else None
    return Outcome(len(own), float(np.mean(found.margins[own] <= 0)), taken_for)


def finding(analysis: Analysis) -> Text:
    """What the names cost, and what they prove."""
    certificate = analysis.clusters
    naming = certificate.naming
    pointed_at = len(np.unique(naming.rows))
    opening = (
        "On "
        + named(analysis.name)
        + f", pointing at {pointed_at:,} of {naming.pool:,} prior rows names the {analysis.k:,} "
        + "classes for "
        + bold(f"{certificate.nats:,.0f} nats")
    )
    if certificate.in_doubt:
        return opening + ", but the cluster bound is " + bold("in doubt") + " and proves nothing."
    limit = certificate.quote.in_sentence(as_percent=True)
    return (
        opening + f", so the train {analysis.unit} alone prove an error of at most " + limit + "."
    )


def beside_drawn(analysis: Analysis) -> Text:
    """Which of the two to quote. Nothing if that choice cannot be made."""
    clusters, drawn, best = analysis.clusters, analysis.drawn, analysis.best_from_train_rows
    if best is None or drawn is None or clusters.in_doubt or drawn.in_doubt:
        return Text()
    opening = f"The {drawn.title} describes each class along every direction instead, and proves "
    rival = Text(opening, drawn.quote.in_sentence(as_percent=True), ".")
    picked = analysis.quote_of(best)
    if picked.is_vacuous:
        return rival
    lower = analysis.certificates[best.kind].title
    figure = percent(float(picked.text()))
    return rival + f" To pick the lower of the two, δ is divided: quote {figure}, by the {lower}."


def table(analysis: Analysis) -> Table:
    rows = [
        {
            "class": each.name,
            "naming rows": len(each.rows),
            "nats": each.nats,
            "train error": rate(each.train.error),
            "held-out error": rate(each.test.error),
            "most often taken for": each.judged.taken_for,
        }
        for each in worst_first(analysis)
    ]
    caption = "The errors are those of the cluster probe, and no bounds. The worst class is first."
    if analysis.n_groups:
        caption += " Each group counts once."
    return Table("clusters", rows, caption=caption).without_empty_columns()


def in_words(each: NamedClass, unit: str) -> str:
    """One class's error. `unit` is "rows" or "groups"."""
    judged = each.judged
    if judged.error is None:
        return "It has no train or test rows."
    rows = counted(judged.count, f"{each.judged_on} {unit.removesuffix('s')}")
    sentence = f"Errs on {percent(judged.error)} of {rows}"
    if judged.taken_for is not None:
        sentence += f", most often taken for {judged.taken_for}"
    elif judged.error:
        sentence += ", in ties with another class"
    if not each.train.count:
        sentence += ". It has no train rows, so its name is arbitrary"
    return sentence + "."


def turns_out(each: NamedClass, labels: Ints, classes: tuple[str, ...]) -> dict[str, float]:
    """Each class's share of the labelled rows in its clusters, the largest first."""
    found = labels[np.unique(each.members)]
    counts = np.bincount(found[found >= 0])
    order = np.argsort(-counts, kind="stable")
    return {classes[code]: counts[code] / counts.sum() for code in order if counts[code]}


def sections(analysis: Analysis) -> Iterator[Section]:
    yield Paragraph(joined([finding(analysis), beside_drawn(analysis)]))
    yield Chart("clusters", "clusters:cluster_errors", (analysis,))
    yield table(analysis)
