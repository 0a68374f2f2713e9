"""The terms in which a setting is declared. The command and the dashboard only read them."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from specviz.errors import InputError
from specviz.text import option

EVERY_COMMAND = ("analyze", "compare", "shift")


@dataclass(frozen=True)
class Switch:
    """It is off by default, and its flag turns it on."""

    def checked(self, name: str, value: Any) -> bool:
        is_truth_value = isinstance(value, int | np.generic) and value in (0, 1)
        if value is not None and not is_truth_value:
            raise InputError(f"{name} must be True or False, not {value!r}.")
        return bool(value)


@dataclass(frozen=True)
class Number:
    whole: bool = False
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    among: tuple[float, ...] = ()
    or_word: str = ""  # which its flag takes in place of a number

    def checked(self, name: str, value: Any) -> float:
        number = self._as_number(name, value)
        limits = self._limits(number)
        if not all(limits.values()):
            wanted = " and ".join(limits)
            raise InputError(f"The value must be {wanted}, not {number} (" + option(name) + ").")
        return number

    def _as_number(self, name: str, value: Any) -> float:
        if type(value) is int:
            return value
        try:
            return operator.index(value) if self.whole else float(value)
        except (TypeError, ValueError):
            wanted = "a whole number" if self.whole else "a number"
            raise InputError(f"{name} must be {wanted}, not {value!r}.") from None

    def _limits(self, number: float) -> dict[str, bool]:
        """Each in words, and whether the number keeps to it."""
        limits = {}
        if self.at_least is not None:
            limits[f"at least {self.at_least:g}"] = number >= self.at_least
        if self.above is not None:
            limits[f"above {self.above:g}"] = number > self.above
        if self.at_most is not None:
            limits[f"at most {self.at_most:g}"] = number <= self.at_most
        if self.below is not None:
            limits[f"below {self.below:g}"] = number < self.below
        if self.among:
            numbers = ", ".join(f"{each:g}" for each in self.among)
            limits[f"one of {numbers}"] = number in self.among
        return limits


@dataclass(frozen=True)
class OneOf:
    words: tuple[str, ...]

    def checked(self, name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in self.words:
            raise InputError(f"{name} takes one of {', '.join(self.words)}, not {value!r}.")
        return value


@dataclass(frozen=True)
class SeveralOf:
    words: tuple[str, ...]

    def checked(self, name: str, value: Any) -> tuple[str, ...]:
        """In one order, so that equal settings share a result."""
        given = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
        for each in given:
            OneOf(self.words).checked(name, each)
        return tuple(word for word in self.words if word in given)


@dataclass(frozen=True)
class Name:
    def checked(self, name: str, value: Any) -> str:
        return str(value)


@dataclass(frozen=True)
class FromFile:
    """Its flag names a file, which the command reads by itself."""

    def checked(self, name: str, value: Any) -> Any:
        return value


Kind = Switch | Number | OneOf | SeveralOf | Name | FromFile


@dataclass(frozen=True)
class Flag:
    help: str
    commands: tuple[str, ...] = EVERY_COMMAND
    is_printed: bool = True  # in the command that repeats a result


@dataclass(frozen=True)
class Control:
    """In the sidebar. A switch is a toggle, and a number that offers no values is typed in."""

    label: str
    offers: Sequence[Any] = ()
    help: str | None = None
    link: str = ""  # its parameter in the page's address, if that is not the setting's name
    unset: str = ""  # the first option, which stands for None
    is_slider: bool = False
    is_folded: bool = True  # under "More settings"


@dataclass(frozen=True)
class Declaration:
    kind: Kind
    changes_rows: bool
    goes_with_head: bool
    ablations_follow: bool
    flag: Flag | None
    control: Control | None
    place: int


def setting(
    default: Any,
    kind: Kind,
    *,
    changes_rows: bool,
    goes_with_head: bool,
    ablations_follow: bool,
    flag: Flag | None = None,
    control: Control | None = None,
    place: int = 100,
) -> Any:
    """A field of `Settings`. With a default of None, it may also be left unset.

    `changes_rows` says whether it changes their roles, transform or spectrum. This and the next
    two have no default, because a wrong guess would drop the setting in silence. `place` orders
    the controls and the printed flags, since the order of the fields is released.
    """
    declaration = Declaration(
        kind, changes_rows, goes_with_head, ablations_follow, flag, control, place
    )
    return field(default=default, metadata={Declaration: declaration})
