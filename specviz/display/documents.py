"""Values as strict JSON."""

import math
from typing import Any

import numpy as np

from specviz.quote import Quote
from specviz.text import with_flags


def strict(value: Any) -> Any:
    """Plain Python values, with None for NaN and infinity, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Quote):
        caveats = {"vacuous": value.is_vacuous, "in_doubt": value.in_doubt}
        value = {"bound": value.bound, "own_error": value.own_error} | caveats
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return with_flags(value) if isinstance(value, str) else value
