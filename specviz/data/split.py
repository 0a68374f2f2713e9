"""Giving each group of rows one role, without looking at its features or its classes.

Without groups, each row is a group of its own.
"""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Array, Ints
from specviz.data.featureset import FeatureSet, Role
from specviz.errors import InputError
from specviz.text import option

TEST_SHARE = 0.2
ANCHOR_SHARE = 0.8
MIN_TRAIN_ROWS = 8  # PAC-Bayes-kl needs as many


@dataclass(frozen=True)
class Counts:
    prior: int
    train: int
    test: int


@dataclass(frozen=True)
class Split:
    """Train rows come as the anchor's, then the rest; each part ascends, for orderly reading."""

    prior: Ints
    fit: Ints  # every labelled row of the train groups, and of the prior's if those are used
    train: Ints  # one row of each train group: what the certificates count
    test: Ints  # one row of each test group
    anchor_fit: int  # how many of `fit` are the anchor's
    anchor_train: int  # and how many of `train`
    rows: Counts
    groups: Counts
    wants_test: bool


@dataclass(frozen=True)
class SplitShares:
    prior: float
    test: float = TEST_SHARE
    most_train: int | None = None  # groups
    most_shared_out: int | None = None  # groups, to see what fewer labels would give
    fits_prior: bool = False  # whether the probes learn from the prior rows' labels too


def split_rows(feature_set: FeatureSet, dropped: Ints, seed: int, shares: SplitShares) -> Split:
    kept = np.ones(feature_set.n, dtype=bool)
    kept[dropped] = False
    roles = feature_set.roles
    labelled = feature_set.labels >= 0
    groups = feature_set.group_codes
    own_test = kept & (roles == Role.TEST)
    if (own_test & labelled).any():  # a test file with no label at all still serves two bounds
        own_test &= labelled
    free = kept & labelled & (roles == Role.FREE)

    generator = np.random.default_rng(seed)
    shuffled = generator.permutation(np.unique(groups[free]))[: shares.most_shared_out]
    to_prior = 0 if (roles == Role.PRIOR).any() else round(shares.prior * len(shuffled))
    to_test = 0 if (roles == Role.TEST).any() else round(shares.test * len(shuffled))
    # The test groups come first, so that they stay the same when the prior's share changes.
    test_groups, prior_groups, pool = np.split(shuffled, [to_test, to_test + to_prior])
    train_groups = pool[::-1][: shares.most_train]
    anchor_groups = int(ANCHOR_SHARE * len(train_groups))

    def rows_of(wanted: Ints) -> Array:
        is_wanted = np.zeros(feature_set.n, dtype=bool)
        is_wanted[wanted] = True
        return is_wanted[groups]

    def one_of_each(rows: Ints) -> Ints:
        if feature_set.groups is None:
            return rows
        mixed = generator.permutation(rows)
        return np.sort(mixed[np.unique(groups[mixed], return_index=True)[1]])

    # An unlabelled row of a train or test group may not shape the prior, so it goes unused.
    prior = np.flatnonzero(kept & (rows_of(prior_groups) | ~rows_of(groups[free | own_test])))
    test = np.flatnonzero(own_test | (free & rows_of(test_groups)))
    parts = [np.flatnonzero(free & rows_of(g)) for g in np.split(train_groups, [anchor_groups])]
    # The prior's labels go with the anchor's rows, which no certificate takes for unseen.
    lent = np.flatnonzero(free & rows_of(prior_groups) & shares.fits_prior)
    fit = np.concatenate([np.sort(np.concatenate([lent, parts[0]])), parts[1]])
    counted_test = one_of_each(test)
    return Split(
        prior,
        fit,
        np.concatenate([one_of_each(part) for part in parts]),
        counted_test,
        len(lent) + len(parts[0]),
        anchor_groups,
        Counts(len(prior), len(fit) - len(lent), len(test)),
        Counts(len(np.unique(groups[prior])), len(train_groups), len(counted_test)),
        bool(shares.test or (roles == Role.TEST).any()),
    )


def check_enough_rows(split: Split, dropped: int) -> None:
    counts = split.groups
    unit = "rows" if split.groups == split.rows else "groups"
    if (
        counts.train < MIN_TRAIN_ROWS
        or split.rows.prior < 2
        or (split.wants_test and counts.test < 2)
    ):
        after = f" once {dropped:,} repeated rows are left out" if dropped else ""
        message = (
            f"Too few {unit}: the split has {counts.train} train, {counts.prior} prior and "
            f"{counts.test} test {unit}{after}, and a certificate needs at least "
            f"{MIN_TRAIN_ROWS}, 2 and 2. Give at least 14 distinct labelled {unit}."
        )
        if dropped:
            message += (
                " If the repeats are independent draws, keep them ("
                + option("repeats", "keep")
                + ")."
            )
        raise InputError(message)
