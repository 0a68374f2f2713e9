"""Finding a network's weights inside a training checkpoint, by their names and shapes."""

import argparse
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
from specviz.text import option

Tensors = dict[str, torch.Tensor]
Converter = Callable[[Tensors], Tensors]  # from another naming, or another input size
# Weights that change the features by being there, although they lie in no layer.
_STRUCTURAL = re.compile(r"reg_token|register_tokens|dist_token|cls_token|norm_pre\.")
_RECOMPUTED = re.compile(r"num_batches_tracked|_index$|attn_mask$|position_ids$|coords_table$")


@dataclass(frozen=True)
class Backbone:
    """What lies under one prefix, in the network's own names."""

    prefix: str
    tensors: Tensors  # those that fit
    missing: list[str]
    extra: list[str]


def load_backbone(
    network: torch.nn.Module, path: Path, key: str | None, converters: Iterable[Converter]
) -> tuple[list[str], str]:
    """Gives the names that the file lacks, and a sentence on what was loaded and ignored."""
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
    found = [_under(prefix, saved, needed, converters) for prefix in prefixes or [""]]
    best = _the_one(found, path.name)
    if 2 * len(best.missing) > len(needed):
        raise lacking(path.name, best.missing)
    own = {name.partition(".")[0] for name in needed if not name.startswith("head")}
    if foreign := [n for n in best.extra if n.partition(".")[0] in own or _STRUCTURAL.match(n)]:
        raise InputError(
            f"{path.name} is of another architecture: this one has no place for {_some(foreign)}."
        )
    network.load_state_dict(best.tensors, strict=False)
    ignored = [name for name in saved if not name.startswith(best.prefix)]
    ignored += [best.prefix + name for name in best.extra]
    where = f" under {best.prefix!r}" if best.prefix else ""
    rest = f"Ignored: {_grouped(ignored, best.prefix)}." if ignored else "Nothing was ignored."
    return best.missing, f"Loaded {len(best.tensors):,} weights of {path.name}{where}. {rest}"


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
        f"another shape, namely {_some(missing)}."
    )


def _under(
    prefix: str, saved: Tensors, needed: Mapping[str, torch.Size], converters: list[Converter]
) -> Backbone:
    own = {name[len(prefix) :]: each for name, each in saved.items() if name.startswith(prefix)}
    tried = []
    for convert in converters:
        try:
            named = convert(dict(own))
        except Exception:  # a library's converter expects its own kind of checkpoint
            continue
        fitting = {name: each for name, each in named.items() if needed.get(name) == each.shape}
        extra = [name for name in named if name not in needed and not _RECOMPUTED.search(name)]
        tried.append(Backbone(prefix, fitting, [n for n in needed if n not in fitting], extra))
        if not tried[-1].missing:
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
