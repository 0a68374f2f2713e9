"""Checks of what the proofs assume. A failed one puts the certificates that it touches in doubt.

A check that passes proves nothing: it only saw no sign of that one fault.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from specviz.analysis.layout import Layout
from specviz.analysis.perclass import PerClass
from specviz.analysis.reader import Reader
from specviz.analysis.results import Check
from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, Ints
from specviz.bounds.base import Certificate
from specviz.bounds.holdout import Holdout
from specviz.bounds.problem import LABELLED_TEST, TRAIN, Problem
from specviz.data.decision import NONE
from specviz.data.featureset import Role
from specviz.data.groups import WIDER_GROUPS
from specviz.data.repeats import could_decide, dropped_shares
from specviz.quote import rounded_up
from specviz.text import joined, option
from specviz.theory.confidence import chance_of_at_least, clopper_pearson_lower
from specviz.theory.discriminant import discriminant
from specviz.theory.neighbours import FAR_RANK, are_near_copies, nearest_distances

LEVEL = 0.001
MANY_REPEATS = 0.01
MANY_NEAR_COPIES = 0.05
DUPLICATES, SHIFTED_TEST, UNGROUPED = "duplicates", "shifted-test", "ungrouped"
NEAR_COPIES = "near-copies"
REPEATS_ADVICE = (
    "Say whether they are copies of one measurement (" + option("repeats", "drop") + "), or "
    "separate draws that happen to be equal, such as blank frames ("
    + option("repeats", "keep")
    + ")."
)
_QUERIES = 128  # of each role
_ROWS_TO_TELL_APART = 2000  # of each role
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class _Case:
    layout: Layout
    settings: Settings
    problem: Problem
    certificates: Mapping[str, Certificate]
    by_class: PerClass | None

    @property
    def reader(self) -> Reader:
        """Untransformed, so that no setting can hide a fault."""
        return Reader(self.layout.reader.feature_set, self.layout.reader.lengths)

    def sample(self, rows: Ints, most: int) -> Ints:
        return np.random.default_rng([self.settings.seed, 2]).permutation(rows)[:most]


@dataclass(frozen=True)
class _Outcome:
    message: str
    advice: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    touches: tuple[str, ...] = ()  # the keys of the certificates in doubt
    # The bounds by class that are in doubt. If None, they all go as the held-out bound goes.
    classes: tuple[int, ...] | None = None
    balanced: bool = False
    was_made: bool = True


def run_checks(
    layout: Layout,
    settings: Settings,
    problem: Problem,
    certificates: Mapping[str, Certificate],
    by_class: PerClass | None,
) -> tuple[tuple[Check, ...], dict[str, Certificate], PerClass | None]:
    """The checks, and the same figures marked with those that they failed."""
    case = _Case(layout, settings, problem, certificates, by_class)
    checks, marked = [], dict(certificates)
    for cause, (title, check) in CHECKS.items():
        found = check(case)
        failed = bool(found.touches or found.classes or found.balanced)
        passed = not failed if found.was_made else None
        checks.append(
            Check(cause, found.message, found.advice, found.evidence, title, passed, found.touches)
        )
        for key in found.touches:
            marked[key] = replace(marked[key], in_doubt=(*marked[key].in_doubt, cause))
        if cause == SHIFTED_TEST and failed:
            for key in marked.keys() - found.touches:
                marked[key] = replace(marked[key], only_like=marked[key].reads[0])
        if by_class is not None:
            by_class = _with_doubt(by_class, cause, found)
    return tuple(checks), marked, by_class


def _with_doubt(by_class: PerClass, cause: str, found: _Outcome) -> PerClass:
    if found.classes is not None:
        doubted, balanced = set(found.classes), found.balanced
    elif Holdout.key in found.touches:
        doubted, balanced = set(range(len(by_class.names))), True
    else:
        return by_class
    doubts = [(*own, cause) if code in doubted else own for code, own in enumerate(by_class.doubts)]
    if balanced:
        by_class = replace(by_class, balanced_doubts=(*by_class.balanced_doubts, cause))
    return replace(by_class, doubts=tuple(doubts))


def _duplicates(case: _Case) -> _Outcome:
    repeats, rows = case.layout.repeats, case.reader.feature_set
    evidence: dict[str, Any] = {"dropped": len(repeats.dropped), "conflicting": repeats.conflicting}
    if not len(repeats.dropped) or case.settings.repeats is not None:
        return _Outcome(repeats.summary or "No row had to be left out.", "", evidence)
    # By role too, or a flood of unlabelled rows could hide a test file that is mostly copies.
    kinds = 2 * rows.roles + (rows.labels >= 0)
    by_kind = [np.sum(kinds[repeats.dropped] == k) / np.sum(kinds == k) for k in np.unique(kinds)]
    shares = dropped_shares(rows, repeats.dropped)
    evidence["share"] = shares.overall
    if max(shares.overall, *by_kind) >= MANY_REPEATS:
        return _Outcome(repeats.summary, REPEATS_ADVICE, evidence, tuple(case.certificates))

    message = repeats.summary
    touches = tuple(
        key for key, each in case.certificates.items() if could_decide(shares.overall, each.bound)
    )
    if touches:
        message += f" They are {shares.overall:.2%} of the rows, which matters to so low a bound."
    classes, balanced = [], False
    if (found := case.by_class) is not None:
        pairs = zip(shares.by_class, found.bounds, strict=True)
        classes = [code for code, pair in enumerate(pairs) if could_decide(*pair)]
        balanced = could_decide(float(shares.by_class.mean()), found.balanced_bound)
    if classes:
        worst = max(classes, key=lambda code: shares.by_class[code])
        message += (
            f" The class {rows.classes[worst]} lost {shares.by_class[worst]:.1%} of its rows."
        )
    return _Outcome(message, REPEATS_ADVICE, evidence, touches, tuple(classes), balanced)


def _ungrouped(case: _Case) -> _Outcome:
    rows = case.reader.feature_set
    if wider := [caveat.message for caveat in rows.caveats if caveat.cause == WIDER_GROUPS]:
        return _Outcome(
            joined(wider),
            "Name the widest source as the groups (" + option("groups") + "), such as the patient "
            "and not the slide. If sharing that column ties no rows together, take it out of the "
            "input.",
            touches=tuple(case.certificates),
        )
    if rows.groups is not None:
        return _Outcome("The groups are named, and each of them counts once.")
    if not rows.possible_groups:
        return _Outcome("No unused column is waiting to be named as the groups.")
    counts = {
        title: len(np.unique(names[names != ""])) for title, names in rows.possible_groups.items()
    }
    first = next(iter(counts))
    columns = [
        f"The unused column “{title}” has {count:,} values on {rows.n:,} rows."
        for title, count in counts.items()
    ]
    return _Outcome(
        f"{' '.join(columns)} That looks like an identifier that repeats. Rows of one patient or "
        "video are not independent, and would make the held-out error too low as well.",
        f"If rows that share “{first}” belong together, name it as the groups ("
        + option("groups", first)
        + "). If the rows are independent, say so ("
        + option("groups", NONE)
        + ").",
        {"columns": counts},
        tuple(case.certificates),
    )


def _near_copies(case: _Case) -> _Outcome:
    split, reader, twins = case.layout.split, case.reader, case.layout.twins
    counted = np.concatenate([split.train, split.test])
    # Exact repeats that stay have been declared independent.
    distinct = _one_for_each(counted, twins)
    if len(distinct) < _FEWEST_ROWS:
        return _Outcome("There are too few rows to look for near-copies.", was_made=False)
    prior = split.prior[~np.isin(twins[split.prior], twins[counted])]
    prior = _one_for_each(_one_for_each(prior, twins), reader.feature_set.group_codes)
    is_test = np.isin(distinct, split.test)
    samples = [case.sample(distinct[role], _QUERIES) for role in (~is_test, is_test)]
    queries, depth = reader.read(np.concatenate(samples)), 2 * min(FAR_RANK, len(distinct) // 4)

    def nearest_among(rows: Ints, count: int) -> Floats:
        blocks = reader.blocks(rows, lambda *_: case.problem.certifier.tick())
        return nearest_distances(queries, blocks, count)

    def are_many(marks: Array) -> bool:
        by_role = np.split(marks, [len(samples[0])])
        return any(own.sum() >= max(4, MANY_NEAR_COPIES * len(own)) for own in by_role)

    to_counted = nearest_among(distinct, depth + 1)[:, 1:]  # the nearest is the row itself
    to_prior = nearest_among(prior, depth)
    to_all = np.sort(np.hstack([to_counted, to_prior]), axis=1)[:, :depth]
    marks = are_near_copies(to_counted)
    in_prior = are_near_copies(to_all) & (to_prior[:, 0] < to_counted[:, 0])
    evidence = {
        "sampled": len(marks),
        "near_copies": int(marks.sum()),
        "in_prior": int(in_prior.sum()),
    }
    if are_many(marks):
        advice: str = (
            "Say which rows belong together (" + option("groups") + "), such as the scans of one "
            "patient, the frames of one video or the views of one image, or keep only one of each."
        )
        if reader.feature_set.possible_groups:
            advice = "Naming the unused column as the groups may settle that."
        elif reader.feature_set.groups is not None:
            advice = (
                "These copies lie in different groups. Join the groups that share a source, or "
                "keep only one of each copy."
            )
        return _Outcome(
            f"{marks.sum()} of {len(marks)} sampled rows are near-copies of another row, so the "
            "rows are not independent, and the held-out error is probably too low as well.",
            advice,
            evidence,
            tuple(case.certificates),
        )
    if are_many(in_prior):
        return _Outcome(
            f"{in_prior.sum()} of {len(marks)} sampled train and test rows have a near-copy among "
            "the prior rows. The prior, and any centring or truncation, must not know those rows.",
            "Take the copies of labelled and test rows out of the prior file and the unlabelled "
            "rows, or leave the prior file out.",
            evidence,
            tuple(case.certificates),
        )
    close = np.sum(marks | in_prior)
    return _Outcome(
        f"{close} of {len(marks)} sampled rows lie unusually close to another row.", "", evidence
    )


def _one_for_each(rows: Ints, keys: Ints) -> Ints:
    return np.sort(rows[np.unique(keys[rows], return_index=True)[1]])


def _shifted_test(case: _Case) -> _Outcome:
    split, reader = case.layout.split, case.reader
    if not len(split.test):
        return _Outcome("There are no test rows.", was_made=False)
    if Role.TEST not in reader.feature_set.roles:
        return _Outcome("The test rows were split off at random from the others.")
    half = min(len(split.train), len(split.test), _ROWS_TO_TELL_APART) // 2
    if 2 * half < _FEWEST_ROWS:
        return _Outcome("There are too few rows to tell train from test rows.", was_made=False)
    samples = np.stack([case.sample(rows, 2 * half) for rows in (split.train, split.test)], axis=1)
    # Rows alternate between the roles, so each half holds as many of one as of the other.
    seen, unseen = np.split(reader.read(samples.ravel()), 2)
    roles = np.tile([0, 1], half)
    weights, biases = discriminant(seen, roles, 2)
    right = int(np.sum((unseen @ weights + biases).argmax(axis=1) == roles))
    chance = chance_of_at_least(right, len(roles))
    evidence = {"accuracy": right / len(roles), "p_value": chance}
    told = f"A probe tells train rows from test rows {right / len(roles):.0%} of the time"
    if chance > LEVEL:
        return _Outcome(f"{told}, which is within chance.", "", evidence)
    mixing = [k for k, c in case.certificates.items() if TRAIN in c.reads and len(c.reads) > 1]
    return _Outcome(
        f"{told}, where chance is 50%, so the test rows come from another distribution. A "
        "certificate that mixes the two holds for neither, and each other one holds only for "
        "rows like those that it read.",
        "For the error on rows like the test rows, quote the held-out bound. For the other "
        "certificates, leave the test file out, or analyze it by itself.",
        evidence,
        tuple(mixing),
    )


def _contradicted(case: _Case) -> _Outcome:
    problem = case.problem
    if not problem.has(LABELLED_TEST):
        return _Outcome("There are no labelled test rows to compare with.", was_made=False)
    refuted = {}
    for key, certificate in case.certificates.items():
        least = clopper_pearson_lower(certificate.test_mistakes(problem), problem.test.count, LEVEL)
        if certificate.bound < least:
            refuted[key] = least
    if not refuted:
        return _Outcome("No certificate lies clearly below its own held-out error.")
    claims = "; ".join(
        f"the {case.certificates[key].title} claims {rounded_up(case.certificates[key].bound)}, "
        f"and its classifier errs on at least {least:.3f}"
        for key, least in refuted.items()
    )
    return _Outcome(
        f"The test rows contradict a certificate, so an assumption has failed: {claims}.",
        "Check that the test rows come from the same source and were labelled in the same way "
        "as the train rows, and that no train rows belong together (" + option("groups") + ").",
        refuted,
        tuple(refuted),
    )


CHECKS: dict[str, tuple[str, Callable[[_Case], _Outcome]]] = {
    DUPLICATES: ("Exact repeats", _duplicates),
    NEAR_COPIES: ("Near-copies", _near_copies),
    SHIFTED_TEST: ("Test rows from elsewhere", _shifted_test),
    "contradicted": ("Contradiction by the test rows", _contradicted),
    UNGROUPED: ("Groups that were not named", _ungrouped),
}
