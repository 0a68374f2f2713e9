"""A few hundred rows, at the widths of a small and of a very large encoder."""

from functools import partial

import specviz
from benchmarks.measure import Options, median_times, report
from specviz.data.synthetic import Synthetic

_ROWS = 400


def run(options: Options) -> None:
    sets = {width: Synthetic(d=width, k=10).draw(_ROWS) for width in (256, 2048, 4096)}
    times = median_times({str(d): partial(specviz.analyze, *rows) for d, rows in sets.items()})
    for width in ("2048", "4096"):
        ratio = times[width] / times["256"]
        measured = f"{times[width]:.2f} s against {times['256']:.2f} s: {ratio:.1f} times"
        report(f"{_ROWS} rows of width {width}, against 256", measured, "at most 16", ratio <= 16)
