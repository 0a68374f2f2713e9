"""ImageNet's shape, on synthetic features. Needs 6 GB of disk."""

from benchmarks import mapped
from benchmarks.measure import Options, report
from specviz.data.synthetic import Synthetic


def run(options: Options) -> None:
    source = Synthetic(d=768, k=1000, alpha=1.0, separation=0.28)
    folder = mapped.write(options.scratch / "imagenet", 1_281_167, source)
    cost = mapped.cost_of(folder, options.device)
    report(
        "1,281,167 x 768 in float16, k = 1000",
        f"{cost.seconds:.0f} s, {cost.megabytes:.0f} MB beyond the mapped file, at most "
        f"{cost.longest_silence:.1f} s between progress reports; {cost.summary}",
        "within 4 GB",
        cost.megabytes <= 4000,
    )
    cost.report_additions("ImageNet's shape")
