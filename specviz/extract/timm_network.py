"""Building a timm network with the user's options, none of which may be ignored."""

import inspect
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch

from specviz.errors import InputError, first_line
from specviz.extract import overrides
from specviz.extract.encoder import UnreachableModel
from specviz.extract.resampling import (
    POSITIONS,
    check_first_layer,
    positions_note,
    resampled_positions,
    resampling_note,
)
from specviz.text import option

_SET_OTHERWISE = {
    "img_size": "is set by the input size (" + option("size") + "), so leave it out",
    "in_chans": "cannot be changed, since the images are given as red, green and blue",
    "num_classes": "has no effect, since the features are taken before the classifier",
    "device": "cannot be changed, since the device is chosen for the whole extraction",
    "dtype": "cannot be changed, since the weights are kept as float32",
}


def create_network(
    name: str, size: int | None, has_head: bool, weights: str | None, options: Mapping[str, Any]
) -> tuple[Any, list[str]]:
    """With notes on what timm resampled. It loads published weights and those of JAX itself."""
    for key, value in options.items():
        if key in _SET_OTHERWISE:
            raise overrides.refusal(key, _SET_OTHERWISE[key])
        if value is None:
            raise overrides.refusal(key, "cannot be None, which timm takes for not given")
    fixed: dict[str, Any] = {} if has_head else {"num_classes": 0}
    if options:
        _check_options(name, size, fixed, options, has_own_weights=weights is not None)
    if weights is None:
        network = _built(name, size, True, {**fixed, **options})
        return network.eval(), _published_notes(network, size)
    if not weights.endswith(".npz"):
        return _built(name, size, False, {**fixed, **options}).eval(), []
    fixed["pretrained_cfg_overlay"] = {"file": weights, "custom_load": True}
    network = _built(name, size, True, {**fixed, **options}, jax_file=weights)
    return network.eval(), _jax_notes(network, Path(weights))


def settings_of(network: Any) -> dict[str, inspect.Parameter]:
    """What its class takes by name. Some classes swallow every other name."""
    found: dict[str, inspect.Parameter] = {}
    for kind in type(network).__mro__:
        parameters = inspect.signature(kind).parameters.values()
        named = [each for each in parameters if each.kind < each.VAR_POSITIONAL]
        found = {each.name: each for each in named} | found
        if not any(each.kind == each.VAR_KEYWORD for each in parameters):
            break
    return {name: each for name, each in found.items() if name not in _SET_OTHERWISE}


def _create(name: str, size: int | None, pretrained: bool, options: Mapping[str, Any]) -> Any:
    create = partial(timm.create_model, name, pretrained=pretrained, **options)
    network = create() if ":" in name else None  # only then is its configuration known
    if network is None:
        has_one_size = getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
    else:
        has_one_size = network.pretrained_cfg.get("fixed_input_size")
    if size is not None and has_one_size:
        return create(img_size=size)
    return create() if network is None else network


def _built(
    name: str, size: int | None, pretrained: bool, options: Mapping[str, Any], jax_file: str = ""
) -> Any:
    try:
        return _create(name, size, pretrained, options)
    except Exception as error:  # timm passes on whatever the hub or the unpickler raised
        reason = first_line(error, 200)
        if jax_file:
            raise InputError(f"{jax_file} could not be loaded into {name}: {reason}") from None
        if isinstance(error, OSError) or "hub" in type(error).__module__:
            raise UnreachableModel(name) from None
        raise InputError(f"{name} could not be built: {reason}") from None


def _check_options(
    name: str,
    size: int | None,
    fixed: Mapping[str, Any],
    options: Mapping[str, Any],
    has_own_weights: bool,
) -> None:
    """On random weights, so that a mistake costs no download."""
    plain = _built(name, size, False, fixed)
    settings = settings_of(plain)
    for key, value in options.items():
        overrides.check_known(key, list(settings), name)
        setting = settings[key]
        is_switch = isinstance(setting.default, bool) or setting.annotation in (bool, bool | None)
        overrides.check_switch(key, value, is_switch)
    shapes = {key: each.shape for key, each in plain.state_dict().items()}
    side = size or plain.pretrained_cfg["input_size"][-1]
    del plain
    try:
        network = _create(name, size, False, {**fixed, **options}).eval()
        with torch.no_grad():
            is_one_vector = network(torch.zeros(1, 3, side, side)).ndim == 2
    except Exception as error:  # timm checks its arguments by assertions, or not at all
        reason = first_line(error, 200) or "timm refuses that value."
        raise overrides.unusable(name, options, reason) from None
    if not is_one_vector:
        raise overrides.unusable(name, options, "it no longer gives one vector an image.")
    changed = {key: each.shape for key, each in network.state_dict().items()}
    if changed != shapes and not has_own_weights:
        raise overrides.needs_own_weights(name, options)


def _published_notes(network: Any, size: int | None) -> list[str]:
    config = network.pretrained_cfg
    trained_at = config["input_size"][-1]
    is_resized = config.get("fixed_input_size") and size not in (None, trained_at)
    if is_resized and any(POSITIONS.search(name) for name, _ in network.named_parameters()):
        return [resampling_note(trained_at)]
    return []


def _jax_notes(network: Any, path: Path) -> list[str]:
    saved = {}
    with np.load(path, allow_pickle=False) as arrays:
        for name in arrays:
            if name.endswith("embedding/kernel") and arrays[name].ndim == 4:
                saved["patch_embed.proj.weight"] = torch.empty(arrays[name].T.shape)
            elif name.endswith("pos_embedding"):
                saved["pos_embed"] = torch.empty(arrays[name].shape)
    check_first_layer(network, saved, path.name)
    if "pos_embed" in saved and (names := resampled_positions(saved, network.state_dict())):
        return [positions_note(network, saved, names)]
    return []
