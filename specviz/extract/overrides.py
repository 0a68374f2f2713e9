"""What the user may say about a model that its weights cannot: normalisation and settings."""

import ast
import difflib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from specviz.errors import InputError
from specviz.text import Text, option


class Normalisation(NamedTuple):
    """For red, green and blue, of pixels that run from 0 to 1."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


NORMALISATIONS = {
    "imagenet": Normalisation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "half": Normalisation((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    "clip": Normalisation(
        (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
    ),
}
ModelOptions = str | Sequence[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Overrides:
    normalisation: Normalisation | None = None
    options: dict[str, Any] = field(default_factory=dict)


NO_OVERRIDES = Overrides()


def read_normalisation(given: object) -> Normalisation:
    text = str(given).strip().lower()
    if text in NORMALISATIONS:
        return NORMALISATIONS[text]
    try:
        mean, std = map(_of_each_colour, text.split("/"))
    except ValueError:
        raise InputError(
            f"The normalisation {given!r} is unknown. Give {', '.join(NORMALISATIONS)}, or the "
            "mean and the standard deviation, as in 0.5/0.25 or 0.49,0.48,0.45/0.25,0.24,0.26 ("
            + option("normalise")
            + ")."
        ) from None
    if not (all(0 <= each <= 1 for each in mean) and all(0 < each <= 1 for each in std)):
        raise InputError(
            "Pixels run from 0 to 1 here, so a mean lies in that range, and a standard deviation "
            "is above 0 and at most 1. Divide values for 8-bit pixels by 255 ("
            + option("normalise")
            + ")."
        )
    return Normalisation(mean, std)


def _of_each_colour(text: str) -> tuple[float, ...]:
    values = tuple(map(float, text.split(",")))
    red, green, blue = values * 3 if len(values) == 1 else values
    return red, green, blue


def read_model_options(given: ModelOptions | None) -> dict[str, Any]:
    """As plain JSON values, so that they are the same again once they have been stored."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else given or ()
        pairs = [_key_and_value(str(text)) for text in texts]
    found: dict[str, Any] = {}
    for key, value in pairs:
        try:
            plain = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError):
            raise refusal(key, "must be a number, a word, true, false or a list of those") from None
        if found.setdefault(str(key), plain) != plain:
            raise refusal(key, "is given twice, with different values")
    return dict(sorted(found.items()))


def _key_and_value(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key.isidentifier():
        raise refusal(repr(text), "is not a name and a value, as in num_heads=12")
    for read in (json.loads, ast.literal_eval):
        try:
            return key, read(value)
        except (ValueError, SyntaxError, TypeError):
            continue
    return key, value


def as_texts(options: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(f"{key}={json.dumps(value)}" for key, value in options.items())


def refusal(key: str, why: str) -> InputError:
    return InputError(f"The model option {key} " + why + " (" + option("model_option") + ").")


def check_known(key: str, known: Collection[str], model: str) -> None:
    if key not in known:
        close = difflib.get_close_matches(key, known, n=3)
        offered = f"The nearest are {', '.join(close)}" if close else f"It has {', '.join(known)}"
        raise refusal(key, f"is not one of {model}. {offered}")


def check_switch(key: str, value: Any, is_switch: bool) -> None:
    """Any word, "no" too, would count as true."""
    if is_switch and not isinstance(value, bool):
        raise refusal(key, f"is true or false, and not {value!r}")


def unusable(model: str, options: Mapping[str, Any], reason: str) -> InputError:
    given = f"{model} does not work with {', '.join(as_texts(options))} ("
    return InputError(given + option("model_option") + f"): {reason}")


def needs_own_weights(model: str, options: Mapping[str, Any]) -> InputError:
    return InputError(
        f"With {', '.join(as_texts(options))}, the weights that come with {model} no longer have "
        "the right shapes. Give a checkpoint that was trained so (" + option("weights") + ")."
    )


def assumptions(
    normalisation: Normalisation | None, heads: tuple[str, list[int]] | None, size: int | None
) -> list[str]:
    """The note on what a checkpoint cannot tell. What the user has given is None here.

    `heads` is the model option that sets them, and their numbers in the order of the layers.
    """
    sentences = []
    if normalisation is not None:
        sentences.append(_assumed_normalisation(normalisation))
    if heads is not None and heads[1]:
        key, counts = heads
        setting = f"{key}={counts[0]}" if key and len(counts) == 1 else None
        numbers = ", then ".join(map(str, counts))
        sentences.append(
            f"The number of attention heads is {numbers} (" + option("model_option", setting) + ")."
        )
    if size is not None:
        sentences.append(f"The input size is {size} px (" + option("size") + ").")
    if not sentences:
        return []
    note = Text("A checkpoint does not say how it was trained, so check what was assumed.")
    for sentence in sentences:
        note += " " + sentence
    return [note]


def _assumed_normalisation(used: Normalisation) -> Text:
    mean, std = (", ".join(f"{each:.3g}" for each in values) for values in used)
    text = f"The pixels are normalised with mean {mean} and standard deviation {std}"
    if used == NORMALISATIONS["imagenet"]:
        return f"{text}, which are ImageNet's (" + option("normalise") + ")."
    return (
        f"{text}, but DINO, MAE and MoCo use ImageNet's (" + option("normalise", "imagenet") + ")."
    )
