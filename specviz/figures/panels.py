"""Figures that belong side by side. A page stacks them where it is narrow."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from plotly.subplots import make_subplots

from specviz.figures.style import Figure

_GAP_ACROSS = 0.1  # a share of the width
_GAP_DOWN = 100  # pixels


@dataclass(frozen=True)
class Panels:
    figures: Sequence[Figure]
    columns: int = 2
    same_rows: bool = False  # their y axes name the same things, so joined they need do so once

    def joined(self) -> Figure:
        """As one figure, for a report or a notebook."""
        first = self.figures[0].layout
        columns = min(self.columns, len(self.figures))
        rows = ceil(len(self.figures) / columns)
        margins = first.margin.t + first.margin.b
        plots_height = rows * (first.height - margins) + (rows - 1) * _GAP_DOWN
        whole = make_subplots(
            rows,
            columns,
            horizontal_spacing=_GAP_ACROSS,
            vertical_spacing=_GAP_DOWN / plots_height if rows > 1 else 0,
        )
        for index, panel in enumerate(self.figures):
            row, column = divmod(index, columns)
            cell = {"row": row + 1, "col": column + 1}
            for trace in panel.data:
                whole.add_trace(trace, **cell)
            for shape in panel.layout.shapes:
                whole.add_shape(shape, **cell)
            whole.update_xaxes(panel.layout.xaxis, **cell)
            whole.update_yaxes(panel.layout.yaxis, **cell)
            if self.same_rows and column > 0:
                whole.update_yaxes(showticklabels=False, **cell)
        return whole.update_layout(
            template=first.template,
            margin=first.margin,
            legend=first.legend,
            barmode=first.barmode,
            height=plots_height + margins,
        )


def as_one(drawn: Figure | Panels) -> Figure:
    return drawn.joined() if isinstance(drawn, Panels) else drawn
