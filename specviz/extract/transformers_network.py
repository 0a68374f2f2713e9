"""Building a transformers network with the user's options, none of which may be ignored."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
import transformers

from specviz.errors import InputError, first_line
from specviz.extract import overrides
from specviz.extract.encoder import UnreachableModel

_SET_OTHERWISE = {
    "num_channels": "cannot be changed, since the images are given as red, green and blue",
    "mask_ratio": "cannot be changed, since the features are those of the whole image",
}


def fetch(
    name: str, options: Mapping[str, Any], has_own_weights: bool
) -> tuple[Any, Any, list[str]]:
    """The network, its image processor, and the names of the weights that did not come with it."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if options:
            config = _with_options(name, config, options)
        if hasattr(config, "mask_ratio"):
            config.mask_ratio = 0.0  # MAE drops three patches in four even in eval mode
        # AutoModel would build a vision tower without the projection that was saved with it.
        saved_as = next(
            (a for a in config.architectures or () if "WithProjection" in a), "AutoModel"
        )
        network, report = getattr(transformers, saved_as).from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=bool(options),
        )
    except InputError:
        raise
    except OSError:
        raise UnreachableModel(name) from None
    except Exception as error:  # transformers passes on whatever a weight reader raised
        reason = first_line(error, 200)
        if options:
            raise overrides.unusable(name, options, reason) from None
        raise InputError(f"{name} could not be loaded: {reason}") from None
    if report["mismatched_keys"] and not has_own_weights:
        raise overrides.needs_own_weights(name, options)
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError):
        raise InputError(f"{name} has no image processor; is it a vision model?") from None
    return network.eval(), processor, sorted(report["missing_keys"])


def _with_options(name: str, config: Any, options: Mapping[str, Any]) -> Any:
    """The options of a model with several towers are those of its vision tower."""
    vision = getattr(config, "vision_config", config)
    # A configuration keeps any name that it is given, so only those that it declares count.
    common = inspect.signature(transformers.PretrainedConfig).parameters
    declared = inspect.signature(type(vision)).parameters
    known = [key for key in declared if key not in common and key not in _SET_OTHERWISE]
    for key, value in options.items():
        if key in _SET_OTHERWISE:
            raise overrides.refusal(key, _SET_OTHERWISE[key])
        overrides.check_known(key, known, name)
        overrides.check_switch(key, value, isinstance(declared[key].default, bool))
    kept = {key: value for key, value in vision.to_dict().items() if key in (*declared, *common)}
    changed = type(vision)(**{**kept, **options})  # afresh, since some settings follow from others
    if vision is config:
        return changed
    config.vision_config = changed
    return config
