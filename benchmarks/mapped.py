"""Analysing a memory-mapped synthetic file in a process of its own, with its time and memory."""

import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import psutil

import specviz
from benchmarks.measure import report
from specviz.analysis import naming
from specviz.arrays import row_slices
from specviz.bounds.clusters import Clusters
from specviz.bounds.drawn import Drawn
from specviz.data.synthetic import Synthetic

# Parts of an analysis, each with its stages and the most that it may add to the time of the rest.
ADDITIONS = {
    "the drawn-probe bound": ([f"Evaluating the {Drawn.title}"], 0.25),
    "the cluster bound": ([naming.STAGE, f"Evaluating the {Clusters.title}"], 0.5),
    "the checks": (["Checking the assumptions"], 0.2),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the process's peak, without pages of mapped files
    longest_silence: float  # between progress reports, which is how long a cancel can take
    summary: str
    stages: dict[str, float]  # seconds

    def report_additions(self, work: str) -> None:
        for name, (stages, limit) in ADDITIONS.items():
            seconds = sum(self.stages[stage] for stage in stages)
            added = seconds / (self.seconds - seconds)
            report(f"{work}, {name}", f"adds {added:.0%}", f"at most {limit:.0%}", added <= limit)


def write(folder: Path, rows: int, source: Synthetic) -> Path:
    folder.mkdir()
    path = folder / "features.npy"
    features = np.lib.format.open_memmap(path, "w+", np.float16, (rows, source.d))
    labels = np.empty(rows, np.int32)
    for stream, run in enumerate(row_slices(rows, source.d, 1 << 24)):
        features[run], labels[run] = source.draw(run.stop - run.start, stream)
    features.flush()
    np.save(folder / "labels.npy", labels)
    return folder


def cost_of(folder: Path | str, device: str = "cpu") -> Cost:
    command = [sys.executable, "-m", "benchmarks.mapped", str(folder), device]
    return Cost(**json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def _measure(folder: str, device: str) -> Cost:
    peak, silence = 0, 0.0
    stages: dict[str, float] = defaultdict(float)
    current = ""
    start = last = printed = time.perf_counter()

    def watch() -> None:
        nonlocal peak
        while True:
            memory = psutil.Process().memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)

    def progress(stage: str, share: float) -> None:
        nonlocal last, silence, printed, current
        now = time.perf_counter()
        stages[current] += now - last
        current = stage
        silence, last = max(silence, now - last), now
        if now - printed > 60:
            printed = now
            print(f"    {now - start:5.0f} s {share:4.0%} {stage}", file=sys.stderr, flush=True)

    threading.Thread(target=watch, daemon=True).start()
    found = specviz.analyze(folder, device=device, progress=progress)
    progress("Done", 1)
    assert isinstance(found, specviz.Analysis)
    summary = (
        f"held-out error {found.test_error:.3f}, randomized {found.randomized.bound:.3f}, "
        f"clusters {found.certificates[Clusters.key].bound:.3f}, "
        f"probe converged: {found.probe.converged}"
    )
    return Cost(time.perf_counter() - start, peak / 1e6, silence, summary, dict(stages))


if __name__ == "__main__":
    print(json.dumps(asdict(_measure(*sys.argv[1:3]))))
