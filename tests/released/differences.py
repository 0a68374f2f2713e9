"""Where a JSON document has lost or changed something that a release gave."""

import pytest

PROSE = {"statement", "message", "advice", "warnings", "title", "text"}  # may be reworded
PROSE |= {"notes", "remarks", "how", "reason"}
# These follow from where a search or a fit happens to stop, which rounding can move.
INCIDENTAL = {"iterations", "beta", "nu", "scale", "theta", "tau"}
INCIDENTAL |= {"kl_mean", "kl_variance", "empirical_loss", "correction", "log_ratio"}
# Lists that further entries may join, with the key that tells their entries apart.
OPEN_LISTS = {"diagnoses": "cause", "checks": "cause", "unused": "key"}
# The choice of an encoder, with its ties, is open to correction. So are the label budget's
# guesses and, below, the evidence of a check.
KEYS_ONLY = {"recommendation", "tuned", "tuned_scoreboard", "needs"}


def differences(old, new, path=(), slack=1e-4):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from _of_key(value, new[key], (*path, key), slack)
            else:
                yield f"{(*path, key)} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, index), slack)
    elif new != (pytest.approx(old, rel=2e-3, abs=slack) if isinstance(old, float) else old):
        yield f"{path} was {old} and is {new}"


def _of_key(old, new, path, slack):
    key = path[-1]
    if key in PROSE or key in INCIDENTAL:
        if type(new) is not type(old):
            yield f"{path} has another type"
    elif key in KEYS_ONLY or (key == "evidence" and "checks" in path):
        yield from _lost_keys(old, new, path)
    elif key in OPEN_LISTS:
        # A correction: `vacuous` was raised for the margin bound even where a better bound spoke.
        old = [entry for entry in old if entry.get("cause") != "vacuous"]
        yield from differences(_by(OPEN_LISTS[key], old), _by(OPEN_LISTS[key], new), path, slack)
    elif path[:-1] == ("remedies",):
        yield from differences(_by("flags", old), _by("flags", new), path, slack)
    elif key == "touches":
        if not set(old) <= set(new):
            yield f"{path} was {old} and is {new}"
    elif key == "best_without_test_labels" and old and new and new["among"] > old["among"]:
        yield from _lost_keys(old, new, path)  # a new candidate changes the price of choosing
    else:
        yield from differences(old, new, path, slack)


def _by(key, entries):
    return {entry[key]: entry for entry in entries}


def _lost_keys(old, new, path):
    if not isinstance(old, dict):
        return
    for key, value in old.items():
        if isinstance(new, dict) and key in new:
            yield from _lost_keys(value, new[key], (*path, key))
        else:
            yield f"{(*path, key)} is gone"
