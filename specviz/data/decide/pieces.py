"""Arrays that come in pieces: numbered shards, or a file or a dataset for each sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from specviz.arrays import Array
from specviz.data.decision import Choices
from specviz.data.folders import ALL_LEVELS, classes_of_folders
from specviz.data.labels import natural_key
from specviz.data.limits import check_shape, check_unpacked
from specviz.data.names import Kind, kind_of, may_name_classes, parent_of, title_of, words_of
from specviz.data.readers.entry import Entries, Entry
from specviz.data.views import pool, stack_pieces
from specviz.errors import InputError
from specviz.text import option

_FEWEST_SAMPLES = 8
_FREE = (Kind.FEATURES, Kind.UNKNOWN)
_TOTAL = r"\d[-_]of[-_](\d+)"
_RUNS_OF_ROWS = {"batch", "shard", "part", "chunk"}
# Arrays that are numbered so are versions of the same rows, or say something of their own.
_NOT_SHARDS = {"layer", "block", "epoch", "step", "ckpt", "checkpoint", "seed", "fold", "run"}
_NOT_SHARDS |= {"view", "class", "model", "v", "version", "stage", "level", "l", "aug", "crop"}

_Cut = Callable[[str, Entry], tuple[str, str]]  # -> the piece that holds it, and its name in there


def _by_file(key: str, entry: Entry) -> tuple[str, str]:
    return entry.file, key[len(entry.file) + 1 :] if entry.file else key


def _by_group(key: str, entry: Entry) -> tuple[str, str]:
    return parent_of(key), title_of(key)


def _by_array(key: str, entry: Entry) -> tuple[str, str]:
    return ("", key) if entry.is_column else (key, "")


def gather(entries: Entries, choices: Choices, source: str) -> Entries:
    """With each family of pieces as one entry, whose note says how they are joined."""
    if choices.pieces is None and choices.features_key in entries:
        return entries
    if choices.pieces != "stack":
        for cut in (_by_file, _by_group, _by_array):
            if samples := _as_samples(entries, cut, choices, source):
                return samples
    if choices.pieces == "samples":
        raise InputError(f"{source} does not hold a like array for each sample.")
    for cut in (_by_file, _by_group, _by_array):
        entries = _with_shards_stacked(entries, cut, choices.pieces == "stack", source)
    return entries


def _families(entries: Entries, cut: _Cut) -> dict[str, dict[str, str]]:
    """By the name inside a piece, the key in each piece that has it."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for key, entry in entries.items():
        piece, name = cut(key, entry)
        if piece:
            found[name][piece] = key
    return found


def _as_samples(entries: Entries, cut: _Cut, choices: Choices, source: str) -> Entries | None:
    def is_sample(entry: Entry) -> bool:
        is_pooled = bool(choices.pooling) and len(entry.shape) in (2, 3)
        if choices.pieces is None and len(entry.shape) == 3 and entry.shape[0] > 1:
            return False  # a shard of tokens
        is_one = len(entry.shape) == 1 or entry.shape[:1] == (1,)
        return entry.dtype.kind == "f" and not entry.is_column and (is_one or is_pooled)

    families = _families(entries, cut)
    found = {}
    used = set()
    for name, keys in families.items():
        shapes = {
            piece: entries[key].shape for piece, key in keys.items() if is_sample(entries[key])
        }
        if len(shapes) >= (2 if choices.pieces else _FEWEST_SAMPLES) and kind_of(name) in _FREE:
            found[name] = list(shapes)
    if not found:
        return None
    pieces = sorted(max(found.values(), key=lambda own: len(own)), key=natural_key)
    gathered: Entries = {}
    for name, keys in families.items():
        own = [entries[keys[piece]] for piece in pieces if piece in keys]
        if name in found and len(own) == len(pieces):
            gathered[name or "features"] = _sample_rows(
                dict(zip(pieces, own, strict=True)), choices, source
            )
        elif len(own) == len(pieces) and all(entry.shape in ((), (1,)) for entry in own):
            gathered[name] = Entry((len(own),), own[0].dtype, partial(_joined, own))
        else:
            continue
        used |= {keys[piece] for piece in pieces}
    rest = {key: entry for key, entry in entries.items() if key not in used}
    if choices.pieces is None and _has_rival(rest, cut, set(pieces)):
        return None
    gathered["id of the piece"] = Entry.of(np.array(pieces))
    if cut is _by_file:
        splits, classes = classes_of_folders(pieces, ALL_LEVELS)
        if any(classes):
            gathered["folder"] = Entry.of(np.array(classes))
        if any(splits):
            gathered["split"] = Entry.of(np.array(splits))
    return gathered | rest


def _has_rival(rest: Entries, cut: _Cut, pieces: set[str]) -> bool:
    """Whether a matrix outside the pieces could be the features instead."""
    lengths = {entry.length for entry in rest.values() if entry.is_vector} - {len(pieces)}
    for key, entry in rest.items():
        is_outside = entry.is_matrix and cut(key, entry)[0] not in pieces
        if is_outside and (kind_of(key) is Kind.FEATURES or entry.length in lengths):
            return True
    return False


def _sample_rows(samples: Entries, choices: Choices, source: str) -> Entry:
    first = next(iter(samples.values()))
    is_map = len(first.shape) == 3 and first.shape[0] > 1
    axis = 0 if choices.channels == "first" or (is_map and choices.channels is None) else -1
    width = Counter(entry.shape[axis] for entry in samples.values()).most_common(1)[0][0]
    is_pooled = any(not entry.is_vector for entry in samples.values())

    def read() -> Array:
        check_shape(len(samples), width)
        check_unpacked(source, (len(samples), width), 4)
        rows = np.empty((len(samples), width), np.result_type(first.dtype, np.float32))
        for at, (piece, entry) in enumerate(samples.items()):
            if entry.shape[axis] != width or 0 in entry.shape:
                raise InputError(
                    f"In {source}, {piece} has shape {entry.shape}, and the others are {width} "
                    "wide."
                )
            values = np.asarray(entry.read())
            if not entry.is_vector and choices.pooling is None:
                raise InputError(
                    f"In {source}, {piece} has shape {entry.shape}. Choose a pooling ("
                    + option("pooling")
                    + ")."
                )
            batch = values if len(values) == 1 else values[None]
            rows[at] = (
                values.ravel()
                if entry.is_vector
                else pool(batch, str(choices.pooling), choices.channels)
            )
        return rows

    pooled = f", pooled by {choices.pooling}" if is_pooled else ""
    note = (
        f"In {source}, each of {len(samples):,} pieces is one row{pooled}, in the order of their "
        "names."
    )
    return Entry((len(samples), width), first.dtype, read, note)


def _with_shards_stacked(entries: Entries, cut: _Cut, is_asked: bool, source: str) -> Entries:
    entries = dict(entries)
    for name, keys in _families(entries, cut).items():
        by_pattern = defaultdict(list)
        for piece in sorted(keys, key=natural_key):
            by_pattern[re.sub(r"\d+", "*", piece)].append(piece)
        if is_asked and all(len(pieces) == 1 for pieces in by_pattern.values()):
            alike = defaultdict(list)
            for (piece,) in by_pattern.values():
                alike[kind_of(piece), entries[keys[piece]].shape[1:]].append(piece)
            by_pattern = defaultdict(list, {f"{own[0]} and others": own for own in alike.values()})
        for pattern, pieces in by_pattern.items():
            shards = [entries[keys[piece]] for piece in pieces]
            if len(pieces) < 2 or not all(shard.shape for shard in shards):
                continue
            if is_asked or _are_shards(pattern, pieces, shards, cut is _by_file):
                key = f"{pattern}/{name}".rstrip("/")
                own = {piece: entries.pop(keys[piece]) for piece in pieces}
                entries[key] = stack = _stacked(key, own, source)
                if not is_asked and (gap := _gap(pattern, pieces, shards)):
                    advice = (
                        "Add them, join these as they are ("
                        + option("pieces", "stack")
                        + "), or choose one ("
                        + option("features_key")
                        + ")."
                    )
                    error = InputError(f"{source} {gap}. " + advice)
                    entries[key] = replace(stack, read=Entry.refused((), float, error).read)
    return entries


def _are_shards(pattern: str, pieces: list[str], shards: list[Entry], are_files: bool) -> bool:
    before_numbers = {word for text in pattern.split("*")[:-1] for word in words_of(text)[-1:]}
    if before_numbers & _RUNS_OF_ROWS or re.search(_TOTAL, pieces[0]):
        return True
    starts_at_one = all(run.min() <= 1 for run in _varying_numbers(pieces))
    return are_files and starts_at_one and not before_numbers & _NOT_SHARDS


def _gap(pattern: str, pieces: list[str], shards: list[Entry]) -> str:
    """What is missing of a numbered run, in words."""
    own, *others = _varying_numbers(pieces) or [np.zeros(1)]
    first = min(own[0], 1)
    total = re.search(_TOTAL, pieces[0])
    expected = int(total[1]) if total else int(own[-1] - first) + 1
    if others or len(pieces) >= expected or _are_offsets(own, shards):
        return ""
    absent = next((first + at for at, number in enumerate(own) if number != first + at), None)
    which = "" if absent is None else f", such as number {absent:.0f}"
    return f"has {len(own):,} of the {expected:,} pieces {pattern}, so some are missing{which}"


def _varying_numbers(pieces: list[str]) -> list[Array]:
    numbers = np.array([[float(run) for run in re.findall(r"\d+", piece)] for piece in pieces]).T
    return [run for run in numbers if np.ptp(run)]


def _are_offsets(numbers: Array, shards: list[Entry]) -> bool:
    """Whether each shard is named after its first row."""
    return bool(numbers[0] <= 1 and np.diff(numbers).tolist() == [e.shape[0] for e in shards[:-1]])


def _stacked(key: str, shards: Entries, source: str) -> Entry:
    names = list(shards)
    parts = list(shards.values())
    first = parts[0]
    rows = sum(part.shape[0] for part in parts)
    if may_name_classes(key) and not first.is_numeric and not first.is_column:
        if all(np.array_equal(part.values, first.values) for part in parts):
            return first
        if all(part.distinct == part.length for part in parts):
            raise InputError(
                f"In {source}, the pieces {key} list different classes. Number them alike."
            )
    odd = next((name for name in names if shards[name].shape[1:] != first.shape[1:]), None)
    if odd is not None:
        error = InputError(
            f"In {source}, {odd} has shape {shards[odd].shape} and {names[0]} has {first.shape}."
        )
        return Entry.refused((rows, *first.shape[1:]), first.dtype, error)

    def read() -> Any:
        return stack_pieces([part.read for part in parts]) if first.is_matrix else _joined(parts)

    note = (
        f"In {source}, {len(parts):,} pieces are stacked in order, from {names[0]} to {names[-1]}."
    )
    fault = next(filter(None, (part.fault for part in parts)), "")
    dtype = (
        np.result_type(*{p.dtype for p in parts})
        if all(p.is_numeric for p in parts)
        else np.dtype(object)
    )
    stack = replace(first, shape=(rows, *first.shape[1:]), dtype=dtype, read=read)
    pieces = tuple((name, shard.shape[0]) for name, shard in shards.items())
    file = re.sub(r"\d+", "*", first.file)
    return replace(stack, note=note, fault=fault, file=file, pieces=pieces)


def _joined(parts: list[Entry]) -> Array:
    arrays = [np.atleast_1d(np.asarray(part.read())) for part in parts]
    is_mixed = len({array.dtype.kind in "fiub" for array in arrays}) > 1
    return np.concatenate(arrays, dtype=object if is_mixed else None)
