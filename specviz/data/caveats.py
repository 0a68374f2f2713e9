"""What a reading left out or assumed, where that bears on a guarantee."""

from collections.abc import Iterator, Mapping

import numpy as np

from specviz.data.decision import NONE, Choices, Decision, Join
from specviz.data.featureset import Caveat
from specviz.data.groups import WIDER_GROUPS
from specviz.data.listing import Listing
from specviz.data.names import Kind, kind_of
from specviz.text import option

_ABOUT_LABELS = ("minus_one", "spellings", "unmatched_rows")


def caveats_of(
    decision: Decision, listings: Mapping[str, Listing], choices: Choices
) -> Iterator[Caveat]:
    """Those that the notes on the decision tell already, in other words."""
    for given_as, labels in (("path", "labels"), ("test", "test_labels")):
        if given_as in listings and (stored := listings[given_as].stored):
            outdated = list(_ABOUT_LABELS) if labels in listings else []
            if "groups" in listings:
                outdated.append(WIDER_GROUPS)
            yield from (caveat for caveat in stored.caveats if caveat.cause not in outdated)
    has_split = "test" in listings or any(join.what == "split" for join in decision.joins)
    if not has_split and choices.split_key != NONE:
        for given_as in ("path", "labels"):
            if given_as in listings:
                yield from unused_splits(listings[given_as])
    for join in decision.joins:
        if join.what != "groups" and join.places is not None and np.any(join.places < 0):
            yield unmatched(join, int(np.sum(join.places < 0)))


def unused_splits(listing: Listing) -> Iterator[Caveat]:
    for key, entry in listing.entries.items():
        is_split = kind_of(key) is Kind.SPLIT and entry.is_vector and entry.is_readable
        if is_split and entry.distinct > 1:
            yield Caveat(
                "unused_split",
                f"{key!r} of {listing.name} is not used, so the test rows are not the ones that it "
                "names. To split the rows by it, choose it (" + option("split_key") + ").",
            )


def unmatched(join: Join, count: int) -> Caveat:
    outcome = "they count as train rows"
    if join.what == "labels":
        outcome = "they count as unlabelled, and the certificates are about the others only"
    message = f"There is no line in {join.source} for {count:,} of the rows, so {outcome}."
    return Caveat("unmatched_rows", message)
