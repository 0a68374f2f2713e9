"""A torch network run by ONNX Runtime, in float32 and on as many threads as torch has."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch


def is_installed() -> bool:
    return all(map(find_spec, ("onnx", "onnxscript", "onnxruntime")))


def exported(
    network: torch.nn.Module, example: torch.Tensor, path: Path
) -> Callable[[torch.Tensor], Any]:
    """It takes batches of the example's shape."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # in case a later version than ours is installed
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    torch.onnx.export(network, (example,), path, input_names=["images"], verbose=False)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])

    def forward(batch: torch.Tensor) -> Any:
        return session.run(None, {"images": batch.numpy()})[0]

    with torch.inference_mode():
        np.testing.assert_allclose(forward(example), network(example), rtol=1e-3, atol=1e-3)
    return forward
