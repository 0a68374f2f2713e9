"""python recheck.py WEIGHTS.npz FEATURES.npz

Works out the cluster, drawn-probe and held-out bounds again, from the exported weights and the
features. It needs only NumPy, and follows proofs.md. It exits with 1 if the file claims too much.
"""

import json
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
ROUNDING = 5e-4  # the file was made in float32


def require(holds: Any, fault: str) -> None:
    if not holds:
        sys.exit(f"REJECTED: {fault}")


def unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-300)


def largest(is_possible: Callable[[float], bool], low: float) -> float:
    high = 1.0
    while high - low > 1e-10:
        middle = (low + high) / 2
        if is_possible(middle):
            low = middle
        else:
            high = middle
    return high


def klinv(q: float, budget: float) -> float:
    def kl(p: float) -> float:
        return sum(a * math.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a > 0)

    return largest(lambda p: kl(p) <= budget, q)


def clopper_pearson(errors: int, count: int, delta: float) -> float:
    i = np.arange(errors + 1)
    ways = np.array([math.log(math.comb(count, each)) for each in range(errors + 1)])

    def chance(p: float) -> float:
        return float(np.exp(ways + i * math.log(p) + (count - i) * math.log1p(-p)).sum())

    return largest(lambda p: chance(p) >= delta, errors / count)


def eigenpairs(rows: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.maximum(values[::-1], 0), vectors[:, ::-1]


def transformed(raw: Array, saved: Array) -> Array:
    """Whatever was learnt must follow from the prior rows alone."""
    prior = saved["rows_prior"]
    if "raw_constant" in saved:
        raw = np.column_stack([raw, np.full(len(raw), saved["raw_constant"])])
    rows = unit(raw)
    if "mean" in saved:
        require(np.allclose(saved["mean"], rows[prior].mean(axis=0), atol=1e-6), "wrong mean")
        rows = unit(rows - saved["mean"])
    if "projection" in saved:
        kept = rows @ saved["projection"]
        top = eigenpairs(rows[prior])[0][: kept.shape[1]]
        moment = kept[prior].T @ kept[prior] / len(prior)
        require(np.allclose(np.linalg.norm(saved["projection"], axis=0), 1), "wrong projection")
        require(np.allclose(moment, np.diag(top), atol=1e-5), "wrong projection")
        rows = unit(kept)
    if "constant" in saved:
        rows = unit(np.column_stack([rows, np.full(len(rows), saved["constant"])]))
    return rows


def mistakes(weights: Array, rows: Array, labels: Array) -> int:
    """A tie is a mistake."""
    scores = rows @ weights
    require(np.isfinite(scores).all(), "a probe's scores are not all numbers")
    own = scores[np.arange(len(rows)), labels]
    return int(np.sum(np.sum(scores >= own[:, None], axis=1) > 1))


def cluster_nats(saved: Array, claim: Array, rows: Array) -> float:
    """After building the weights again from the rows that name each class."""
    prior, k = saved["rows_prior"], len(saved["classes"])
    m = min(len(prior), max(5000, 50 * k))
    pool = prior[np.arange(m) * len(prior) // m]
    values, vectors = eigenpairs(rows[prior])
    require(claim["power"] in (0.5, 1), "the power is neither 1/2 nor 1")
    rho = values[1:].sum() / max(len(values) - 1, 1) + 1e-12
    whiten = vectors * (values + rho) ** (-claim["power"] / 2)
    x = unit(rows[pool] @ whiten)
    sums, nats = np.zeros((k, len(values))), 0.0
    for code in range(k):
        own = saved["naming_classes"] == code
        names = saved["naming_rows"][own]
        require(len(set(names)) == len(names) > 0, "a class has no name, or one name twice")
        nats += math.log(math.comb(m, len(names))) + len(names) * math.log(2)
        for name, members in zip(names, saved["naming_clusters"][own], strict=True):
            inside = np.isin(pool, members)
            require(name in pool and inside.sum() == max(2, m // (2 * k)), "wrong cluster size")
            likeness = x @ x[pool == name][0]
            is_nearest = likeness[inside].min() >= likeness[~inside].max(initial=-1) - 1e-4
            require(is_nearest, "a cluster is not the rows nearest to its name")
            sums[code] += unit(x[inside].sum(axis=0))
    built = whiten @ unit(sums).T
    is_equal = np.allclose(saved["weights_clusters"], built, atol=1e-4 * np.abs(built).max())
    require(is_equal, "the cluster probe is not the one that its rows name")
    return nats


def drawn_nats(saved: Array, claim: Array, rows: Array, seed: int) -> float:
    """The log density ratio and the price of the draws, after finding the noise in the seed's."""
    weights, basis, spread = saved["weights_drawn"], saved["basis"], saved["posterior_std"]
    (d, k), n = weights.shape, len(saved["rows_train"])
    require(np.allclose(basis.T @ basis, np.eye(d), atol=1e-5), "the basis is not orthonormal")
    noise = basis.T @ (weights - saved["scale"] * saved["weights_randomized"]) / spread[:, None]
    draws = np.random.default_rng([seed, 0x6472_6177_6E00]).standard_normal((claim["draws"], d, k))
    sizes = np.sort(np.abs(draws - draws.mean(axis=2, keepdims=True)))
    miss = np.abs(sizes - np.sort(np.abs(noise))).mean(axis=(1, 2)).min()
    require(miss < 1e-3, "the drawn probe's noise is none of the seed's draws")

    values, vectors = eigenpairs(rows[saved["rows_prior"]])
    require(claim["beta"] in (0, 0.25, 0.5, 0.75, 1), "beta is none of the five")
    variances = (values + 1e-6) ** claim["beta"]
    variances /= values @ variances
    ratio = np.sum((vectors.T @ weights) ** 2 / variances[:, None]) / 2 - np.sum(noise**2) / 2
    ratio -= (k - 1) * (np.log(spread).sum() - np.log(variances).sum() / 2)
    return float(ratio) + math.log(2 * math.sqrt(n) * 5 * claim["draws"])


def recheck(weights_file: str, features_file: str) -> None:
    saved, given = np.load(weights_file), np.load(features_file)
    require("rows_train" in saved, "the file is from a release that did not record the rows")
    about, raw = json.loads(str(saved["about"])), given["features"].astype(float)
    claims, settings = about["certificates"], about["settings"]
    names = given["labels"]
    if "classes" in given:
        names = np.append(given["classes"], "")[names]
    code_of = {str(name): code for code, name in enumerate(saved["classes"])}
    labels = np.array([code_of.get(str(name), -1) for name in names])
    train, test = saved["rows_train"], saved["rows_test"]

    kinds = [kind for kind in ("clusters", "drawn", "holdout") if claims[kind]["bound"] is not None]
    for kind in kinds:
        require(f"weights_{kind}" in saved, f"the {kind} bound has no weights")
    used = np.concatenate([saved["rows_prior"], train, test])
    require(len(np.unique(used)) == len(used), "a row has two roles")
    is_inside = used.min() >= 0 and used.max() < len(raw)
    require(is_inside, "the features lack some rows; give those of all roles in one file")
    require(np.all(labels[train] >= 0), "a train row has none of the file's classes")
    copy_of = np.unique(raw, axis=0, return_inverse=True)[1]
    unused = np.sum(~np.isin(copy_of, copy_of[used]) & (labels >= 0))
    print(f"{unused} labelled rows have no role and are no copy of a row that has one.")
    may_skip = about["has_groups"] or settings["max_train"] or settings["max_labelled"]
    require(may_skip or not unused, "rows were left out for no reason")

    rows, delta, found = transformed(raw, saved), settings["delta"], {}
    nats = {"drawn": drawn_nats(saved, claims["drawn"], rows, settings["seed"])}
    if "clusters" in kinds:
        nats["clusters"] = cluster_nats(saved, claims["clusters"], rows) + math.log(2)
    for kind, price in nats.items():
        error = mistakes(saved[f"weights_{kind}"], rows[train], labels[train]) / len(train)
        found[kind] = klinv(error, max(price - math.log(delta), 0) / len(train))
    if "holdout" in kinds:
        require(np.all(labels[test] >= 0), "a test row has none of the file's classes")
        require(np.array_equal(saved["weights"], saved["weights_holdout"]), "two fitted probes")
        wrong = mistakes(saved["weights"], rows[test], labels[test])
        found["holdout"] = clopper_pearson(wrong, len(test), delta)
    for kind, bound in found.items():
        claimed = claims[kind]["bound"]
        doubt = ", but it is IN DOUBT" if claims[kind]["in_doubt"] else ""
        print(f"{kind}: {bound:.4f} at delta {delta:g}; the file has {claimed:.4f}{doubt}")
        require(bound <= claimed + ROUNDING, f"the file's {kind} bound is too low")
    print("These bounds are confirmed. The file's other certificates were not checked.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    recheck(sys.argv[1], sys.argv[2])
