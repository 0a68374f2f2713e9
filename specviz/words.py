"""Helps for computed sentences."""

from collections.abc import Sequence

EACH_GROUP_ONCE = "Each group counts once, however many rows it has."


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def population(which: str, are_groups: bool) -> str:
    """As in "new rows". An error on groups can be far from that on their rows, so it says so."""
    return f"{which} groups (each group counts once)" if are_groups else f"{which} rows"
