"""What every result offers, once it has given its sections."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from specviz.brief import Brief
from specviz.display import frames, html, markdown, terminal
from specviz.display.documents import strict
from specviz.display.sections import Answer, Caution, Section, Table, unfolded
from specviz.text import as_keyword, rendered

if TYPE_CHECKING:
    import pandas as pd


class Result(Brief):
    """A subclass writes `sections`: an `Answer` first, and its main `Table` before any other."""

    @property
    def title(self) -> str:
        """What a report of it is called."""
        return type(self).__name__

    def sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def table(self) -> Table:
        tables = (each for each in unfolded(self.sections(), True) if isinstance(each, Table))
        return next(tables, Table("result", []))

    def table_to_publish(self) -> Table:
        return self.table()

    def cautions(self) -> list[str]:
        return [each.text for each in self.sections() if isinstance(each, Caution)]

    def answer(self, name: Callable[[str], str] = str) -> str:
        """The finding, in a few sentences. `name` may mark the stressed words and the names."""
        return rendered(self.finding(), stressed=lambda part: name(part.words))

    def finding(self) -> str:
        """The answer as a renderer takes it."""
        return next(each.text for each in self.sections() if isinstance(each, Answer))

    def headline(self) -> str:
        """The answer with its warnings."""
        return " ".join([self.answer(), *(f"Warning: {each}" for each in self.cautions())])

    def records(self) -> list[dict[str, Any]]:
        """The rows of the main table."""
        return [dict(row) for row in self.table().rows]

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON."""
        document = {"answer": self.answer(), "warnings": self.cautions(), "rows": self.records()}
        return dict(strict(document))

    def to_frame(self) -> "pd.DataFrame":
        """The main table with every digit, and with the columns that printing has no room for."""
        table = self.table()
        return frames.frame(table, {key: key for row in table.rows for key in row})

    def to_text(self, details: bool = False) -> str:
        return terminal.render(unfolded(self.sections(), details))

    def to_markdown(self, details: bool = False) -> str:
        return markdown.render(unfolded(self.sections(), details), as_keyword)

    def to_latex(self) -> str:
        """A `table` environment that needs no package, with the answer and warnings below it."""
        from specviz.display import latex  # slow to import, so not at start-up

        table = self.table_to_publish()
        warnings = ["Warning: " + each for each in self.cautions()]
        return latex.table(table, f"{self.title}.", [table.caption, self.finding(), *warnings])

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        inside = html.render(unfolded(self.sections(), False), as_keyword)
        # Jupyter would set a name between dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>'
