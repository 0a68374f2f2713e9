"""Helps for computed sentences."""

EACH_GROUP_ONCE = "Each group counts once, however many rows it has."


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def population(which: str, are_groups: bool) -> str:
    """As in "new rows". An error on groups can be far from that on their rows, so it says so."""
    return f"{which} groups (each group counts once)" if are_groups else f"{which} rows"
