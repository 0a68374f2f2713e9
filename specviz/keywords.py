"""A mistyped keyword is bad input like any other, and its message suggests the right one."""

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

from specviz.errors import InputError

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")


def check_keywords(function: Callable[..., Any], given: Iterable[str], more: Iterable[str]) -> None:
    """`more` are the names that the function's `**` takes."""
    parameters = inspect.signature(function).parameters.values()
    named = {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}
    known = named.union(more) - {"self"}
    unknown = sorted(set(given) - known)
    if not unknown:
        return
    title = function.__qualname__.removesuffix(".__init__")
    message = f"{title} has no keyword {unknown[0]!r}."
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(unknown[0].lower(), by_lower_case, n=1)
    if close:
        raise InputError(f"{message} Did you mean {by_lower_case[close[0]]!r}?")
    raise InputError(f"{message} It takes {', '.join(sorted(known, key=str.lower))}.")


def checks_keywords(
    *more: str,
) -> Callable[[Callable[Parameters, Value]], Callable[Parameters, Value]]:
    """The same as a decorator. It adds one to the `stacklevel` that a warning needs."""

    def decorate(function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
        @functools.wraps(function)
        def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Value:
            check_keywords(function, keywords, more)
            return function(*arguments, **keywords)

        return checked

    return decorate
