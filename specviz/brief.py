"""Results that print as a few lines."""


class Brief:
    """Its `repr` is its `str`, where a dataclass would print every array that it holds."""

    def __init_subclass__(cls) -> None:
        # Set on each subclass, since the dataclass decorator replaces a `repr` that is inherited.
        cls.__repr__ = lambda self: self.__str__()  # type: ignore[method-assign]

    def __str__(self) -> str:
        return type(self).__name__
