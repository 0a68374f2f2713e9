"""Rows with equal stored values: copies to leave out, or independent draws that coincide."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from specviz.arrays import Array, Floats, Ints
from specviz.data.featureset import FeatureSet, Role
from specviz.errors import InputError

READINGS = ("drop", "keep")
_ROLE_NAMES = {Role.FREE: "train", Role.PRIOR: "prior", Role.TEST: "test"}
_TOLERATED = 0.1  # the share of rows that may go unasked, as a part of the bound that is about them


@dataclass(frozen=True)
class Repeats:
    dropped: Ints  # rows to leave out, ascending
    conflicting: int = 0  # how many repeats were labelled otherwise than their first copy
    across_roles: int = 0  # how many had another role than that copy
    kept: int = 0  # how many stay, because the user says that they are independent

    @property
    def summary(self) -> str:
        """One sentence, or none if no row repeats."""
        across = f", {self.across_roles:,} across roles" if self.across_roles else ""
        details = f"({self.conflicting:,} with conflicting labels{across})"
        if self.kept:
            return f"{self.kept:,} repeated rows were kept as independent draws {details}."
        if len(self.dropped):
            return (
                f"{len(self.dropped):,} repeated rows were left out {details}, so the figures "
                "describe the distinct rows."
            )
        return ""


def first_equal(keys: Array) -> Ints:
    """For each row, the first row that has the same key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def equal_under_all(twins_by_encoder: Sequence[Ints]) -> Ints:
    """Rows that only some encoders collapse are those encoders' weakness, and no copies."""
    shared = twins_by_encoder[0]
    for twins in twins_by_encoder[1:]:
        shared = first_equal(shared * len(twins) + twins)
    return shared


def find_repeats(feature_set: FeatureSet, twins: Ints, reading: str | None) -> Repeats:
    """`twins` gives each row's first equal row. Copies within one group need no reading."""
    labels = feature_set.labels
    roles = feature_set.roles
    groups = feature_set.group_codes
    # The copy that stays is the first with a usable label; which label it is plays no part.
    order = np.argsort((labels < 0) | (roles == Role.PRIOR), kind="stable")
    original = np.empty_like(order)
    original[order] = order[first_equal(twins[order])]
    copies = np.flatnonzero(groups != groups[original])
    conflicting = int(np.sum((labels[copies] != labels[original[copies]]) & (labels[copies] >= 0)))
    across_roles = int(np.sum(roles[copies] != roles[original[copies]]))
    if reading == "keep":
        return Repeats(copies[:0], conflicting, across_roles, kept=len(copies))
    return Repeats(copies, conflicting, across_roles)


def check_not_all_copies(feature_set: FeatureSet, twins: Ints, dropped: Ints) -> None:
    """A role that is emptied by leaving out copies of another has leaked, and is not just small."""
    stays = np.ones(feature_set.n, dtype=bool)
    stays[dropped] = False
    for role, other in permutations(Role, 2):
        own = feature_set.roles == role
        if not own.any() or np.sum(own & stays) >= 2:
            continue
        copies = np.isin(twins[own], twins[stays & (feature_set.roles == other)])
        if copies.mean() > 0.5:
            ours, theirs = _ROLE_NAMES[role], _ROLE_NAMES[other]
            raise InputError(
                f"Of the {len(copies):,} {ours} rows, {copies.sum():,} are copies of {theirs} "
                f"rows. A certificate needs the two to be separate draws, so give {ours} rows "
                f"that are not among the {theirs} rows, or give all the rows once, without a split."
            )


@dataclass(frozen=True)
class DroppedShares:
    """How much was left out of the rows that a figure can be about. Each group counts once."""

    overall: float
    by_class: Floats  # (k,)


def dropped_shares(feature_set: FeatureSet, dropped: Ints) -> DroppedShares:
    """The larger of the shares among the rows that are shared out, and among an own test file's."""
    labels = feature_set.labels
    roles = feature_set.roles
    groups = feature_set.group_codes
    k = len(feature_set.classes)
    is_dropped = np.zeros(feature_set.n)
    is_dropped[dropped] = 1
    overall = 0.0
    by_class = np.zeros(k)
    for is_counted in ((roles == Role.FREE) & (labels >= 0), roles == Role.TEST):
        rows = np.flatnonzero(is_counted)
        if not len(rows):
            continue
        weights = 1 / np.bincount(groups[rows])[groups[rows]]
        overall = max(overall, float(np.average(is_dropped[rows], weights=weights)))
        codes = labels[rows] + 1  # the unlabelled rows go into a first bin, which is cut off
        lost = np.bincount(codes, weights * is_dropped[rows], k + 1)[1:]
        held = np.bincount(codes, weights, k + 1)[1:]
        by_class = np.maximum(by_class, lost / np.where(held > 0, held, 1))
    return DroppedShares(overall, by_class)


def could_decide(share: float, bound: float) -> bool:
    """Whether rows that were left out, were they all mistakes, would matter beside the bound."""
    return share > _TOLERATED * bound
