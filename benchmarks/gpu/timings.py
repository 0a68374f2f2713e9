"""The device against the CPU. Each work runs once, since the checks have warmed both up."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import specviz
from benchmarks.gpu import inputs
from benchmarks.gpu.features import extracted
from benchmarks.gpu.session import Session
from benchmarks.measure import median_times, report


def run(session: Session) -> None:
    _time_extraction(session)
    sizes = session.sizes
    rows = sizes.timed.make()
    fit = partial(specviz.fit_probe, rows.features, rows.labels)
    _time(session, f"fit_probe, {sizes.timed}", fit)
    _time(session, f"analyze, {sizes.timed}", partial(specviz.analyze, rows))
    tuned = partial(specviz.analyze, sizes.timed_tuned.make(), tune=True)
    _time(session, f"analyze, tuned, {sizes.timed_tuned}", tuned)
    trained = partial(specviz.analyze, sizes.timed_trained.make(), train_on_bound=True)
    _time(session, f"analyze, trained on the bound, {sizes.timed_trained}", trained)


def _time(session: Session, what: str, work: Callable[..., object]) -> None:
    rivals = {device: partial(work, device=device) for device in (session.device, "cpu")}
    seconds = median_times(rivals, rounds=1)
    ours, theirs = seconds[session.device], seconds["cpu"]
    report(what, f"{ours:.2f} s against the CPU's {theirs:.2f}: {theirs / ours:.1f} times as fast")


def _time_extraction(session: Session) -> None:
    sizes, folder = session.sizes, session.folder
    images = inputs.write_photos(folder / "timed", sizes.timed_images)
    for name in (sizes.convolutional, sizes.vit):
        request = inputs.timm_request(name, images, folder)
        on_cpu = replace(request, device="cpu", limit=sizes.timed_images_on_cpu)
        theirs = extracted(on_cpu, folder).images_a_second
        for precision in ("mixed", "full"):
            own = replace(request, device=session.device, full_precision=precision == "full")
            ours = extracted(own, folder).images_a_second
            report(
                f"extraction, {name}, {precision} precision",
                f"{ours:.1f} images/s against the CPU's {theirs:.1f}: "
                f"{ours / theirs:.1f} times as fast",
            )
