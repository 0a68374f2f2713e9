"""Sentences that know which of their words are stressed, are users' names, or name an option.

Join them with `+` or `joined`. An f-string keeps only the words.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

# What a flag does in the terminal, a function or a method does in Python.
_IN_PYTHON = {
    "remedies": "specviz.remedies",
    "budget": "specviz.label_budget",
    "details": "to_text(details=True)",
}
_FLAG_IN_BRACKETS = re.compile(
    r"(?:(?<=\()|(?<=, or ))--(?P<flag>[a-z-]+)(?: (?P<value>[^(),]+))?(?=\)|, or --)"
)


@dataclass(frozen=True)
class Stressed:
    words: str
    is_name: bool = False  # a user's, in which no word is ours to explain


@dataclass(frozen=True)
class Option:
    """Something that the user can set. `name` is its keyword in Python."""

    name: str
    value: str | float | bool | tuple[str, ...] | None = None

    @property
    def as_keyword(self) -> str:
        if self.name in _IN_PYTHON:
            return _IN_PYTHON[self.name]
        return f"{self.name}={'…' if self.value is None else repr(self.value)}"

    @property
    def as_flag(self) -> str:
        flag = f"--{self.name.replace('_', '-')}"
        if isinstance(self.value, tuple):
            return " ".join(f"{flag} {each}" for each in self.value)
        return flag if self.value is None or self.value is True else f"{flag} {self.value}"


Fragment = str | Stressed | Option


class Text(str):
    """As a string it reads as a Python user should see it. Other front ends use its `parts`."""

    parts: tuple[Fragment, ...]

    def __new__(cls, *pieces: Fragment) -> Self:
        parts: list[Fragment] = []
        for piece in pieces:
            parts += piece.parts if isinstance(piece, Text) else [piece]
        text = super().__new__(cls, _rendered(parts, str, _unstressed, as_keyword))
        text.parts = tuple(parts)
        return text

    def __add__(self, other: str) -> "Text":
        return Text(self, other)

    def __radd__(self, other: str) -> "Text":
        return Text(other, self)


def bold(words: str) -> Text:
    return Text(Stressed(words))


def named(name: str) -> Text:
    """The name of a user's set, class or column."""
    return Text(Stressed(name, is_name=True))


def option(name: str, value: str | float | bool | None = None) -> Text:
    """It reads best in brackets, after a sentence that says what to do in plain words."""
    return Text(Option(name, value))


def joined(texts: Iterable[str], between: str = " ") -> Text:
    """Like `between.join(texts)`, without the empty ones."""
    pieces = [piece for text in texts if text for piece in (between, text)]
    return Text(*pieces[1:])


def listed(texts: Sequence[str]) -> Text:
    """As in "a, b and c"."""
    return joined([joined(texts[:-1], ", "), *texts[-1:]], " and ")


def _unstressed(part: Stressed) -> str:
    return part.words


def as_keyword(part: Option) -> str:
    return part.as_keyword


def as_flag(part: Option) -> str:
    return part.as_flag


def _rendered(
    parts: Iterable[Fragment],
    plain: Callable[[str], str],
    stressed: Callable[[Stressed], str],
    spelt: Callable[[Option], str],
) -> str:
    words = []
    for part in parts:
        if isinstance(part, Stressed):
            words.append(stressed(part))
        elif isinstance(part, Option):
            words.append(spelt(part))
        else:
            words.append(plain(part))
    return "".join(words)


def rendered(
    text: str,
    plain: Callable[[str], str] = str,
    stressed: Callable[[Stressed], str] = _unstressed,
    spelt: Callable[[Option], str] = as_keyword,
) -> str:
    """An ordinary string, in which each kind of part is written by its own function."""
    return _rendered(Text(text).parts, plain, stressed, spelt)


def with_flags(text: str) -> str:
    """As the command, the JSON and stored files spell it."""
    parts = list(Text(text).parts)
    for at in range(1, len(parts) - 1):
        is_between_options = isinstance(parts[at - 1], Option) and isinstance(parts[at + 1], Option)
        if is_between_options and parts[at] == ", ":
            parts[at] = " "  # so that a list of flags can be pasted
    return rendered(Text(*parts), spelt=as_flag)


def from_flags(text: str, names: Collection[str]) -> Text:
    """Undo `with_flags` for the options of these names, where they stand in brackets."""
    parts: list[Fragment] = []
    end = 0
    for found in _FLAG_IN_BRACKETS.finditer(text):
        name = found["flag"].replace("-", "_")
        if name in names:
            parts += [text[end : found.start()], Option(name, found["value"])]
            end = found.end()
    return Text(*parts, text[end:])


def printable(text: str) -> str:
    """A user's name must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
