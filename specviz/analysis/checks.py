"""Checks of what the proofs assume. A failed one puts the certificates that it touches in doubt.

A check that passes proves nothing: it only saw no sign of that one fault.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from specviz.analysis.layout import Layout
from specviz.analysis.reader import Reader
from specviz.analysis.results import Check, Finding
from specviz.analysis.settings import Settings
from specviz.arrays import Ints
from specviz.bounds.base import Certificate, rounded_up
from specviz.bounds.problem import LABELLED_TEST, TRAIN, Problem
from specviz.data.featureset import Role
from specviz.theory.confidence import chance_of_at_least, clopper_pearson_lower
from specviz.theory.discriminant import discriminant
from specviz.theory.neighbours import FAR_RANK, are_near_copies, nearest_distances

LEVEL = 0.001
MANY_REPEATS = 0.01
MANY_NEAR_COPIES = 0.05
_QUERIES = 128  # of each role
_ROWS_TO_TELL_APART = 2000  # of each role
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class _Case:
    layout: Layout
    settings: Settings
    problem: Problem
    certificates: Mapping[str, Certificate]

    @property
    def reader(self) -> Reader:
        """Untransformed, so that no setting can hide a fault."""
        return Reader(self.layout.reader.feature_set, self.layout.reader.lengths)

    def sample(self, rows: Ints, most: int) -> Ints:
        return np.random.default_rng([self.settings.seed, 2]).permutation(rows)[:most]


# The keys of the certificates in doubt, or None where the check cannot be made.
_Outcome = tuple[tuple[str, ...] | None, Finding]


def run_checks(
    layout: Layout, settings: Settings, problem: Problem, certificates: Mapping[str, Certificate]
) -> tuple[Check, ...]:
    case = _Case(layout, settings, problem, certificates)
    checks = []
    for cause, (title, check) in CHECKS.items():
        touched, finding = check(case)
        passed = None if touched is None else not touched
        checks.append(Check(cause, *finding, title, passed, touched or ()))
    return tuple(checks)


def _duplicates(case: _Case) -> _Outcome:
    repeats, rows = case.layout.repeats, case.reader.feature_set
    evidence = {"dropped": len(repeats.dropped), "conflicting": repeats.conflicting}
    if not len(repeats.dropped) or case.settings.repeats is not None:
        return (), Finding(repeats.summary or "No row had to be left out.", "", evidence)
    # By role too, or a flood of unlabelled rows could hide a test file that is mostly copies.
    kinds = 2 * rows.roles + (rows.labels >= 0)
    shares = [np.sum(kinds[repeats.dropped] == k) / np.sum(kinds == k) for k in set(kinds.tolist())]
    advice = (
        "Say what they are: --repeats drop if they are copies of one measurement, or --repeats "
        "keep if they are separate draws that happen to be equal, such as blank frames."
    )
    touched = tuple(case.certificates) if max(shares) >= MANY_REPEATS else ()
    return touched, Finding(repeats.summary, advice, evidence)


def _near_copies(case: _Case) -> _Outcome:
    split, reader = case.layout.split, case.reader
    counted = np.concatenate([split.train, split.test])
    # Exact repeats that stay have been declared independent.
    distinct = np.sort(counted[np.unique(case.layout.twins[counted], return_index=True)[1]])
    if len(distinct) < _FEWEST_ROWS:
        return None, Finding("There are too few rows to look for near-copies.", "", {})
    is_test = np.isin(distinct, split.test)
    samples = [case.sample(distinct[role], _QUERIES) for role in (~is_test, is_test)]
    distances = nearest_distances(
        reader.read(np.concatenate(samples)),
        reader.blocks(distinct, lambda *_: case.problem.certifier.tick()),
        2 * min(FAR_RANK, len(distinct) // 4),
    )
    marks = are_near_copies(distances)
    evidence = {"sampled": len(marks), "near_copies": int(marks.sum())}
    count = f"{marks.sum()} of {len(marks)} sampled rows"
    by_role = np.split(marks, [len(samples[0])])
    if all(own.sum() < max(4, MANY_NEAR_COPIES * len(own)) for own in by_role):
        return (), Finding(f"{count} lie unusually close to another row.", "", evidence)
    return tuple(case.certificates), Finding(
        f"{count} are near-copies of another row, so the rows are not independent, and the "
        "held-out error is probably too low as well.",
        "Say which rows belong together (--groups), such as the scans of one patient, the frames "
        "of one video or the views of one image, or keep only one of each.",
        evidence,
    )


def _shifted_test(case: _Case) -> _Outcome:
    split, reader = case.layout.split, case.reader
    if not len(split.test):
        return None, Finding("There are no test rows.", "", {})
    if Role.TEST not in reader.feature_set.roles:
        return (), Finding("The test rows were split off at random from the others.", "", {})
    half = min(len(split.train), len(split.test), _ROWS_TO_TELL_APART) // 2
    if 2 * half < _FEWEST_ROWS:
        return None, Finding("There are too few rows to tell train from test rows.", "", {})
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
        return (), Finding(f"{told}, which is within chance.", "", evidence)
    mixing = [k for k, c in case.certificates.items() if TRAIN in c.reads and len(c.reads) > 1]
    return tuple(mixing), Finding(
        f"{told}, where chance is 50%, so the test rows come from another distribution. A "
        "certificate that mixes the two holds for neither, and each other one holds only for "
        "rows like those that it read.",
        "For the error on rows like the test rows, quote the held-out bound. For the other "
        "certificates, leave the test file out, or analyze it by itself.",
        evidence,
    )


def _contradicted(case: _Case) -> _Outcome:
    problem = case.problem
    if not problem.has(LABELLED_TEST):
        return None, Finding("There are no labelled test rows to compare with.", "", {})
    refuted = {}
    for key, certificate in case.certificates.items():
        least = clopper_pearson_lower(certificate.test_mistakes(problem), problem.test.count, LEVEL)
        if certificate.bound < least:
            refuted[key] = least
    if not refuted:
        return (), Finding("No certificate lies clearly below its own held-out error.", "", {})
    claims = "; ".join(
        f"the {case.certificates[key].title} claims {rounded_up(case.certificates[key].bound)}, "
        f"and its classifier errs on at least {least:.3f}"
        for key, least in refuted.items()
    )
    return tuple(refuted), Finding(
        f"The test rows contradict a certificate, so an assumption has failed: {claims}.",
        "Check that the test rows come from the same source and were labelled in the same way "
        "as the train rows, and that no train rows belong together (--groups).",
        refuted,
    )


CHECKS: dict[str, tuple[str, Callable[[_Case], _Outcome]]] = {
    "duplicates": ("Exact repeats", _duplicates),
    "near-copies": ("Near-copies", _near_copies),
    "shifted-test": ("Test rows from elsewhere", _shifted_test),
    "contradicted": ("Contradiction by the test rows", _contradicted),
}
