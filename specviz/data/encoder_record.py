"""Which encoder made a set's features, and whether two sets have the same one."""

import json
from collections.abc import Mapping
from typing import Any

EncoderRecord = dict[str, Any]
MIXED_BFLOAT16 = "mixed bfloat16"

_RECORDED = (
    *("model", "checkpoint", "weights", "weights_path", "layer", "pooling", "size"),
    *("preprocessing", "pixel_range", "precision", "library", "normalise", "model_option"),
)
# These name a library's classes, which change from one of its versions to the next.
_NO_PREPROCESSING = ("image_processor_type", "processor_class")


def encoder_record(provenance: Mapping[str, Any]) -> EncoderRecord | None:
    """As plain JSON values. Features that specviz did not extract have none."""
    if "checkpoint" not in provenance:
        return None
    kept = {key: provenance[key] for key in _RECORDED if key in provenance}
    return dict(json.loads(json.dumps(kept)))


def is_in_bfloat16(provenance: Mapping[str, Any]) -> bool:
    return provenance.get("precision") == MIXED_BFLOAT16


def encoder_title(record: EncoderRecord) -> str:
    title = str(record.get("model") or record["checkpoint"])
    if "weights" in record:
        title += f" with the weights of {record['weights']['file']}"
    if "layer" in record:
        title += f", layer {record['layer']}"
    return title


def encoder_difference(
    fitted_on: EncoderRecord, other: EncoderRecord, whose: str = "the probe's"
) -> str:
    """The first thing in which `other` departs, as a clause; nothing if they are the same."""
    ours, theirs = _facts(fitted_on), _facts(other)
    for name, value in ours.items():
        if name in theirs and theirs[name] != value:
            return f"the {name} is {theirs[name]}, and {whose} is {value}"
    return ""


def _facts(record: EncoderRecord) -> dict[str, Any]:
    weights = record.get("weights")
    facts: dict[str, Any] = {}
    if weights is None:
        facts["checkpoint"] = record["checkpoint"]
    else:  # known by its content, since it may be moved or renamed
        facts["checkpoint"] = f"a file with SHA-256 {weights['sha256'][:16]}"
        facts["key of the weights"] = weights.get("key", "not given")
    facts["layer"] = record.get("layer", "the model's output")
    options = sorted(record.get("model_option", {}).items())
    facts["choice of model options"] = ", ".join(f"{k}={v}" for k, v in options) or "none"
    for key in ("pooling", "size", "pixel_range"):
        if key in record:
            facts[key.replace("_", " ")] = record[key]
    # The normalisation is among these, by whatever name it was asked for.
    for key, value in record.get("preprocessing", {}).items():
        if key not in _NO_PREPROCESSING:
            facts[f"preprocessing's {key}"] = value
    return facts
