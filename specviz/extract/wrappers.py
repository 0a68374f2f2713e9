"""Names that differ from a network's own only by a wrapper.

A wrapper keeps layers by number. So a number that the network does not have stands for the layer
at that place in the network's own order, provided that no other reading is possible.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import torch

_Names = dict[str, str]  # from what is left of a name, to the whole name as it was saved


@dataclass
class Unwrapped:
    names: dict[str, str] = field(default_factory=dict)  # from the saved name to the network's
    doubts: list[str] = field(default_factory=list)  # each is a clause


def unwrapped(network: torch.nn.Module, saved: list[str]) -> Unwrapped:
    found = Unwrapped()
    _walk(network, "", {name: name for name in saved}, found)
    return found


def _walk(module: torch.nn.Module, path: str, names: _Names, found: Unwrapped) -> None:
    children = dict(module.named_children())
    groups = _by_first_part(names)
    if _is_in_chunks(children, names):
        groups = _out_of_chunks(groups, path, len(children), found)
    by_number = {str(at): name for at, name in enumerate(children) if name not in groups}
    is_a_list = any(map(str.isdecimal, children))
    for key, inside in groups.items():
        if key in by_number and not is_a_list:
            key = by_number[key]
            if twin := _twin(children, key):
                found.doubts.append(f"{path}{key} and {path}{twin} have equal shapes")
        if key in children:
            _walk(children[key], f"{path}{key}.", inside, found)
        else:
            for rest, whole in inside.items():
                found.names[whole] = f"{path}{key}.{rest}".rstrip(".")


def _by_first_part(names: _Names) -> dict[str, _Names]:
    groups: dict[str, _Names] = defaultdict(dict)
    for name, whole in names.items():
        first, _, rest = name.partition(".")
        groups[first][rest] = whole
    return groups


def _twin(children: dict[str, torch.nn.Module], key: str) -> str | None:
    """Another layer whose weights would fit in the place of this one's."""
    shapes = {
        name: {inner: each.shape for inner, each in child.state_dict().items()}
        for name, child in children.items()
    }
    twins = (name for name in children if name != key and shapes[name] == shapes[key])
    return next(twins, None) if shapes[key] else None


def _is_in_chunks(children: dict[str, torch.nn.Module], names: _Names) -> bool:
    """Whether the blocks of a list have two numbers each, where the network gives them one."""
    if not all(map(str.isdecimal, children)):
        return False
    in_a_block = {name.split(".")[0] for child in children.values() for name in child.state_dict()}
    for name in names:
        parts = name.split(".")
        if len(parts) < 3 or not (parts[0].isdecimal() and parts[1].isdecimal()):
            return False
        if parts[1] in in_a_block or parts[2] not in in_a_block:
            return False
    return True


def _out_of_chunks(
    chunks: dict[str, _Names], path: str, count: int, found: Unwrapped
) -> dict[str, _Names]:
    """The blocks are numbered either straight through, or from 0 in each chunk."""
    blocks = []
    numbers = []
    from_zero = []
    for chunk in sorted(chunks, key=int):
        inside = _by_first_part(chunks[chunk])
        for place, number in enumerate(sorted(inside, key=int)):
            blocks.append(inside[number])
            numbers.append(int(number))
            from_zero.append(place)
    is_straight = numbers == list(range(len(blocks)))
    if not is_straight and (numbers != from_zero or len(blocks) < count):
        found.doubts.append(f"the chunks of {path.rstrip('.')} have gaps or another order")
    return {str(place): block for place, block in enumerate(blocks)}
