"""Certified weights, with all that is needed to apply them."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from specviz.analysis.results import Analysis, strict

_RECIPE = (
    "Scale each row z to unit length. If 'mean' is present, subtract it and rescale. If "
    "'projection' is present, multiply by it and rescale. Predict classes[argmax(z @ W)], with W = "
    "weights_<certificate>. The randomized certificate is about W = scale * weights_randomized + "
    "basis @ (posterior_std[:, None] * standard normal noise of W's shape), drawn afresh each "
    "time. weights_drawn is one such draw, kept: use it as it is."
)


def certified_weights(analysis: Analysis) -> bytes:
    """The content of an .npz file."""
    choice = analysis.randomized.choice
    about = {
        "recipe": _RECIPE,
        "statements": {kind: analysis.statement(kind) for kind in analysis.certificates},
        "settings": asdict(analysis.settings),
        "digest": analysis.digest,
    }
    arrays: dict[str, Any] = {
        "classes": np.array(analysis.classes),
        **{f"weights_{kind}": analysis.classifier(kind).weights for kind in analysis.certificates},
        **{name: value for name, value in vars(analysis.transform).items() if value is not None},
        "scale": choice.scale,
        "basis": analysis.prior_vectors,
        "posterior_std": np.sqrt(analysis.family.posterior(choice.beta, choice.nu)),
        "about": np.array(json.dumps(strict(about))),
    }
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()
