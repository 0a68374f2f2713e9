"""Work on the demo that is done ahead, so that visitors need not wait for it."""

import gc
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from specviz import figures
from specviz.analysis.settings import Settings
from specviz.data import demo, library
from specviz.errors import Cancelled
from specviz.progress import Progress
from specviz.studies.ablations import paper_table
from specviz.studies.comparison import compare
from specviz.studies.directions import prior_direction, reported_direction
from specviz.studies.label_spectrum import label_spectra
from specviz.studies.recommendation import hold_contest
from specviz.studies.shift import study_shift
from specviz.studies.workbench import Workbench, spectra_of
from specviz.ui import catalog, compare_tabs, row_images, shell, show, tasks  # noqa: F401

_QUIET_SECONDS = 4


def warm_up() -> None:
    """The first page and the recommendation now, and the rest when visitors leave time."""
    library.remove_killed_copies()
    analysis = _benches([demo.DEFAULT])[0].analysis(Settings())
    hold_contest(_benches(demo.ENCODERS), Settings())
    for draw in (figures.bounds, figures.class_heat_map):  # Plotly loads each kind on first use
        draw(analysis).to_json()
    gc.freeze()  # the modules never go, so no collection need walk through them
    threading.Thread(target=when_quiet, args=(prepare_pages,), daemon=True).start()


def prepare_pages(progress: Progress) -> None:
    """What each page opens with."""
    settings = Settings()
    # Made anew for each job, since a bench holds on to the rows that it has read.
    encoders = partial(_benches, dict.fromkeys([demo.DEFAULT, *demo.ENCODERS]))
    compare(encoders(), settings, None, 0, progress)
    spectra_of(encoders(), settings, progress)
    label_spectra(encoders(), settings, progress)
    own = _benches([demo.DEFAULT])[0]
    own.landscape(settings, own.analysis(settings, progress).randomized.choice.beta, progress)
    reported_direction(own, settings, row_images.FIRST_RANK, False, progress)
    prior_direction(own, settings, row_images.FIRST_RANK, progress)
    paper_table(own, settings, progress)
    study_shift(_benches([demo.DEFAULT, *demo.TARGETS]), settings, progress)


def when_quiet(work: Callable[[Progress], None]) -> None:
    """Stops `work` for any visitor, and starts it again later. What it had finished is cached.

    It cannot just pause, since the visitor may be waiting for the very result that it holds.
    """

    def give_way(stage: str, share: float) -> None:
        if tasks.quiet_seconds() < _QUIET_SECONDS:
            raise Cancelled

    while True:
        while tasks.quiet_seconds() < _QUIET_SECONDS:
            time.sleep(_QUIET_SECONDS / 8)
        try:
            return work(give_way)
        except Cancelled:
            continue


def _benches(addresses: Iterable[str]) -> list[Workbench]:
    titles = demo.ENCODERS | demo.TARGETS
    return [catalog.Source(titles[address], address).bench() for address in addresses]
