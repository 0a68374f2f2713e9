"""Work done before the server starts, so that the first visitor need not wait for it."""

import gc

from specviz import figures
from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.figures import report  # noqa: F401  (loads the rest of what the pages import)
from specviz.ui import catalog, shell, show  # noqa: F401


def warm_up() -> None:
    bench = catalog.Source(demo.ENCODERS[demo.DEFAULT], demo.DEFAULT).bench()
    figures.bounds(bench.analysis(Settings())).to_json()
    gc.freeze()  # the modules never go, so no collection need walk through them
