"""Giving each row one role, without looking at its features or its class."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Ints
from specviz.data.featureset import FeatureSet, Role
from specviz.errors import InputError

TEST_SHARE = 0.2
ANCHOR_SHARE = 0.8
MIN_TRAIN_ROWS = 8  # PAC-Bayes-kl needs as many


@dataclass(frozen=True)
class Split:
    prior: Ints
    train: Ints  # the anchor's rows, then the rest; each part ascending, for orderly reading
    test: Ints
    spare: Ints  # train rows left out to try a smaller label budget
    anchor_rows: int


def split_rows(
    feature_set: FeatureSet,
    dropped: Ints,
    seed: int,
    prior_share: float,
    max_train: int | None = None,
) -> Split:
    kept = np.ones(feature_set.n, dtype=bool)
    kept[dropped] = False
    roles, labelled = feature_set.roles, feature_set.labels >= 0
    test = kept & (roles == Role.TEST)
    if (test & labelled).any():  # a test file with no label at all still serves two certificates
        test &= labelled
    free = kept & labelled & (roles == Role.FREE)
    prior = kept & ~test & ~free

    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(free))
    more_prior = 0 if (roles == Role.PRIOR).any() else round(prior_share * len(shuffled))
    more_test = 0 if (roles == Role.TEST).any() else round(TEST_SHARE * len(shuffled))
    # The test rows come first, so that they stay the same when the prior's share changes.
    test[shuffled[:more_test]] = True
    prior[shuffled[more_test : more_test + more_prior]] = True
    pool = shuffled[more_test + more_prior :][::-1]
    train, spare = pool[:max_train], pool[len(pool[:max_train]) :]
    anchor_rows = int(ANCHOR_SHARE * len(train))
    train = np.concatenate([np.sort(train[:anchor_rows]), np.sort(train[anchor_rows:])])
    return Split(np.flatnonzero(prior), train, np.flatnonzero(test), np.sort(spare), anchor_rows)


def check_enough_rows(split: Split, dropped: int) -> None:
    if len(split.train) < MIN_TRAIN_ROWS or min(len(split.prior), len(split.test)) < 2:
        after = f" once {dropped:,} repeated rows are left out" if dropped else ""
        raise InputError(
            f"Too few rows: the split has {len(split.train)} train, {len(split.prior)} prior and "
            f"{len(split.test)} test rows{after}, and a certificate needs at least "
            f"{MIN_TRAIN_ROWS}, 2 and 2. Give at least 14 distinct labelled rows."
        )
