"""Finding a network's weights inside a training checkpoint, by their names and shapes."""

import argparse
import itertools
import pickle
import re
import zipfile
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from specviz.data.readers.entry import reading
from specviz.data.readers.formats import format_of
from specviz.data.readers.torch_files import numpy_parts
from specviz.errors import InputError
from specviz.extract.resampling import check_first_layer, positions_note, resampled_positions
from specviz.extract.wrappers import Unwrapped, unwrapped
from specviz.text import option

Tensors = dict[str, torch.Tensor]
Converter = Callable[[Tensors], Tensors]  # from another naming, or another input size
# Weights that change the features by being there, although they lie in no layer.
_STRUCTURAL = re.compile(r"reg_token|register_tokens|dist_token|cls_token|norm_pre\.")
_RECOMPUTED = re.compile(r"num_batches_tracked|_index$|attn_mask$|position_ids$|coords_table$")
_BUILT_OTHERWISE = (
    "Name another model, or give the settings in which yours differs ("
    + option("model_option")
    + ")."
)


@dataclass(frozen=True)
class Backbone:
    """What lies under one prefix, in the network's own names."""

    prefix: str
    tensors: Tensors  # those that fit
    missing: list[str]
    extra: list[str]
    saved: Tensors  # all, before a library's converter
    wrapper: Unwrapped | None  # where the names had to be taken out of one


def load_backbone(
    network: torch.nn.Module, path: Path, key: str | None, converters: Iterable[Converter]
) -> tuple[list[str], list[str]]:
    """Gives the names that the file lacks, and notes on what was loaded, ignored and changed."""
    saved = _read(path, network)
    wanted = network.state_dict()
    needed = {name: own.shape for name, own in wanted.items() if not _RECOMPUTED.search(name)}
    counts = Counter(name[: dot.end()] for name in saved for dot in re.finditer(r"^|\.", name))
    prefixes = [prefix for prefix, count in counts.items() if 2 * count >= len(needed)]
    if key is not None:
        prefixes = [prefix for prefix in prefixes if f".{key.strip('.')}." in f".{prefix}"]
        if not prefixes:
            raise InputError(f"{path.name} has no weights under {key!r}; it has {_grouped(saved)}.")
    converters = [dict, *converters]
    found = [_under(prefix, saved, network, needed, converters) for prefix in prefixes or [""]]
    best = _the_one(found, path.name)
    is_mostly_missing = 2 * len(best.missing) > len(needed)
    if best.wrapper and (best.wrapper.doubts or is_mostly_missing):
        doubt = next(iter(best.wrapper.doubts), "most do not fit this model's layer at their place")
        raise InputError(
            f"{path.name} gives its layers numbers in place of names, and they cannot be matched "
            f"for certain: {doubt}. If this is the right model, save the state_dict() of the "
            "network itself, without its wrapper."
        )
    if is_mostly_missing:
        raise lacking(path.name, best.missing)
    check_first_layer(network, best.saved, path.name)
    _check_extra(network, best, path.name)
    network.load_state_dict(best.tensors, strict=False)
    return best.missing, _notes(network, best, list(saved), path.name)


def _check_extra(network: torch.nn.Module, backbone: Backbone, source: str) -> None:
    """Refuse weights without a place, unless they come after the features, as a head does."""
    if "fc_norm.weight" in backbone.extra and hasattr(network, "fc_norm"):
        raise InputError(
            f"{source} has a norm after the pooling, fc_norm, and this model has none. A network "
            "gets it when it is trained on the mean of its patches, as a fine-tuned MAE is. Build "
            "the model in that way (" + option("model_option", "global_pool=avg") + ")."
        )
    own = {name.partition(".")[0] for name in network.state_dict() if not name.startswith("head")}
    if backbone.wrapper:  # all that it holds before its last matched layer takes part
        layers = [name for name, _ in network.named_children()]
        last = max((at for at, name in enumerate(layers) if name in own), default=0)
        own.update(layers[:last])
    if foreign := [n for n in backbone.extra if n.partition(".")[0] in own or _STRUCTURAL.match(n)]:
        raise InputError(
            f"{source} is of another architecture: this one has no place for {_some(foreign)}. "
            + _BUILT_OTHERWISE
        )


def _notes(network: torch.nn.Module, best: Backbone, saved: list[str], source: str) -> list[str]:
    where = f" under {best.prefix!r}" if best.prefix else ""
    loaded = f"Loaded {len(best.tensors):,} weights of {source}{where}."
    saved_as = {own: name for name, own in best.wrapper.names.items()} if best.wrapper else {}
    ignored = [name for name in saved if not name.startswith(best.prefix)]
    ignored += [best.prefix + saved_as.get(name, name) for name in best.extra]
    notes = [f"{loaded} Ignored: {_grouped(ignored, best.prefix)}." if ignored else loaded]
    if renamed := [own for own, name in saved_as.items() if own != name and own not in best.extra]:
        notes.append(
            "The layers were saved in a wrapper that numbers them, so they were matched in their "
            f"order, and by their shapes: {saved_as[renamed[0]]} is {renamed[0]}, and so on."
        )
    if resampled := resampled_positions(best.saved, best.tensors):
        notes.append(positions_note(network, best.saved, resampled))
    return notes


def check_not_needed(
    network: torch.nn.Module, missing: list[str], features: Callable[[], torch.Tensor], source: str
) -> None:
    """With NaN in each missing weight, the features stay finite only if they read none of them."""
    state = network.state_dict()
    with torch.no_grad():
        for name in missing:
            if state[name].is_floating_point():
                state[name].fill_(torch.nan)
        if missing and not features().isfinite().all():
            raise lacking(source, missing)


def lacking(source: str, missing: list[str]) -> InputError:
    return InputError(
        f"{source} does not fit this model: {len(missing):,} of the weights are missing or have "
        f"another shape, namely {_some(missing)}. " + _BUILT_OTHERWISE
    )


def _under(
    prefix: str,
    saved: Tensors,
    network: torch.nn.Module,
    needed: Mapping[str, torch.Size],
    converters: list[Converter],
) -> Backbone:
    own = {name[len(prefix) :]: each for name, each in saved.items() if name.startswith(prefix)}
    readings: list[tuple[Tensors, Unwrapped | None]] = [(own, None)]
    wrapper = unwrapped(network, list(own))
    if any(name != new for name, new in wrapper.names.items()):
        readings.append(({new: own[name] for name, new in wrapper.names.items()}, wrapper))
    tried = []
    for (tensors, used), convert in itertools.product(readings, converters):
        try:
            named = convert(dict(tensors))
        except Exception:  # a library's converter expects its own kind of checkpoint
            continue
        fitting = {name: each for name, each in named.items() if needed.get(name) == each.shape}
        extra = [name for name in named if name not in needed and not _RECOMPUTED.search(name)]
        missing = [name for name in needed if name not in fitting]
        tried.append(Backbone(prefix, fitting, missing, extra, tensors, used))
        if not missing:
            break
    return min(tried, key=lambda backbone: len(backbone.missing))


def _the_one(found: list[Backbone], source: str) -> Backbone:
    fewest = min(len(each.missing) for each in found)
    distinct: list[Backbone] = []
    for each in sorted(found, key=lambda backbone: -backbone.prefix.count(".")):
        if len(each.missing) == fewest and not any(_are_equal(each, other) for other in distinct):
            distinct.append(each)
    if len(distinct) > 1 and len(distinct[0].tensors) > fewest:
        options = " and ".join(repr(each.prefix.rstrip(".")) for each in distinct)
        raise InputError(
            f"In {source}, {options} each fit this model. Choose one ("
            + option("weights_key")
            + ")."
        )
    return distinct[0]


def _are_equal(one: Backbone, other: Backbone) -> bool:
    return one.tensors.keys() == other.tensors.keys() and all(
        torch.equal(each.float(), other.tensors[name].float()) for name, each in one.tensors.items()
    )


def _read(path: Path, network: torch.nn.Module) -> Tensors:
    kind = format_of(path)
    if kind.name not in ("torch", "safetensors"):
        raise InputError(
            f"{path.name} is {kind.name}, and weights must be in a torch or safetensors file."
        )
    with reading(path.name, "checkpoint"):
        saved = load_file(path) if kind.name == "safetensors" else _unpickled(path)
    # Compiling or sharding a module wraps it in another, whose name starts with an underscore.
    own = {part for name in network.state_dict() for part in name.split(".")}
    return {
        ".".join(part for part in name.split(".") if part in own or not part.startswith("_")): each
        for name, each in _flattened(saved).items()
    }


def _unpickled(path: Path) -> Any:
    """Settings and schedulers of unknown classes become empty dicts, so none of their code runs."""
    is_zip = zipfile.is_zipfile(path)
    known = [argparse.Namespace, *numpy_parts()]
    with torch.serialization.safe_globals(known):
        unknown = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zip else []
        try:
            with torch.serialization.safe_globals([(_Inert, name) for name in unknown]):
                return torch.load(path, map_location="cpu", weights_only=True, mmap=is_zip)
        except pickle.UnpicklingError:
            raise InputError(
                f"{path.name} holds pickled Python objects, which can run code. If you trust it, "
                "load it yourself, and save only the model's state_dict()."
            ) from None


class _Inert:
    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return OrderedDict()


def _flattened(value: Any, lead: str = "") -> Tensors:
    if isinstance(value, torch.Tensor):
        return {lead[:-1]: value}
    children = value.items() if isinstance(value, Mapping) else ()
    return {n: t for key, child in children for n, t in _flattened(child, f"{lead}{key}.").items()}


def _grouped(names: Iterable[str], beside: str = "") -> str:
    """By the first part of each name in which it departs from `beside`."""

    def group(name: str) -> str:
        parts, shared = name.split("."), beside.split(".")
        same = next((at for at, part in enumerate(parts) if shared[at : at + 1] != [part]), 0)
        return ".".join(parts[: same + 1])

    return _some([f"{name} ({count:,})" for name, count in Counter(map(group, names)).items()])


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    return ", ".join(names[:8]) + more
