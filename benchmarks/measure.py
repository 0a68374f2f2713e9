"""Timing and reporting."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    scratch: Path
    data: Path | None
    device: str


def hundred_classes_beside(folder: Path | None) -> Path | None:
    """The features of CIFAR-100, if they lie beside those of CIFAR-10 under the like name."""
    if folder is None:
        return None
    beside = folder.with_name(folder.name.replace("cifar10-", "cifar100-"))
    return beside if "cifar100" in beside.name and beside.is_dir() else None


def median_times(
    rivals: Mapping[str, Callable[[], object]], rounds: int = 7, rest: float = 0.2
) -> dict[str, float]:
    """Rivals take turns, so that a slow spell of the machine hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, work in rivals.items():
            time.sleep(rest)  # the last one's BLAS threads spin for a moment
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def report(work: str, measured: str, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else f"  [{'met' if met else 'MISSED'}: {target}]"
    print(f"  {work}: {measured}{verdict}", flush=True)
