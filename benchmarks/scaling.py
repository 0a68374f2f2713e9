"""Ten times the rows."""

from benchmarks import mapped
from benchmarks.measure import Options, report
from specviz.data.synthetic import Synthetic


def run(options: Options) -> None:
    source = Synthetic(d=384, k=10)
    costs = {
        rows: mapped.cost_of(mapped.write(options.scratch / str(rows), rows, source))
        for rows in (24_000, 100_000, 240_000, 1_000_000)
    }
    for rows in (24_000, 100_000):
        small, large = costs[rows], costs[10 * rows]
        slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
        work = f"{rows:,} to {10 * rows:,} rows"
        seconds = f"{small.seconds:.2f} s to {large.seconds:.2f} s: {slower:.1f} times"
        report(work, seconds, "at most 12", slower <= 12)
        memory = f"{small.megabytes:.0f} MB to {large.megabytes:.0f} MB: {larger:.2f} times"
        report(work, memory, "at most 2", larger <= 2)
    for rows, cost in costs.items():
        cost.report_additions(f"{rows:,} rows")
