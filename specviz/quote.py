"""A proved figure together with all that must be said beside it."""

import math
from dataclasses import dataclass

from specviz.text import Text, bold
from specviz.words import population


@dataclass(frozen=True)
class Quote:
    """Tables and sentences take a certificate in this form, so none can leave a caveat out."""

    bound: float
    own_error: float | None = None  # held out, if it covers another probe than the fitted one
    in_doubt: bool = False
    vacuous_at: float = 1
    covers: str = ""  # that other probe, as in "the drawn probe"
    counts_groups: bool = False
    only_like: str = ""  # as in "test rows", where train and test rows are seen to differ

    @property
    def is_vacuous(self) -> bool:
        return self.bound >= self.vacuous_at

    @property
    def caveat(self) -> str:
        if self.in_doubt:
            return "in doubt"
        return "vacuous" if self.is_vacuous else ""

    def text(self, digits: int = 3) -> str:
        """For a label in a figure."""
        figure = rounded_up(self.bound, digits)
        return f"{figure} ({self.caveat})" if self.caveat else figure

    def in_table(self) -> str:
        remarks = [self.caveat] if self.caveat else []
        if self.own_error is not None:
            remarks.append(f"errs on {self.own_error:.3f}")
        figure = rounded_up(self.bound)
        return f"{figure} ({'; '.join(remarks)})" if remarks else figure

    def in_sentence(self, as_percent: bool = False) -> Text:
        """It can end a sentence that runs "… an error of at most" or "… the bound is"."""
        figure = f"{rounded_up(100 * self.bound, 1)}%" if as_percent else rounded_up(self.bound)
        if self.in_doubt:
            return Text(f"{figure}, which is in doubt")
        words = bold(figure)
        if self.counts_groups or self.only_like:
            words += f" on {population('new', self.counts_groups)}"
        if self.only_like:
            words += f" like the {self.only_like}"
        if self.covers:
            words += f" for {self.covers}"
        if self.own_error is not None:
            error = percent(self.own_error) if as_percent else f"{self.own_error:.3f}"
            words += f" (held-out error {error})"
        if self.is_vacuous:
            words += ", which is vacuous: no better than a guess"
        return words


def rounded_up(bound: float, digits: int = 3) -> str:
    """A bound that is rounded down would claim more than was proved."""
    return f"{math.ceil(bound * 10**digits - 1e-9) / 10**digits:.{digits}f}"


def percent(error: float) -> str:
    """With the very digits that a table shows, which rounding 100 times the error may not give."""
    return f"{round(float(error), 3):.1%}"
