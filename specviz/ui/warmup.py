"""Work done while the server starts, so that the first visitor need not wait for it."""

import threading

from specviz import figures
from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.ui import catalog


def warm_up() -> None:
    def first_chart() -> None:
        bench = catalog.Source(demo.ENCODERS[demo.DEFAULT], demo.DEFAULT).bench()
        figures.bounds(bench.analysis(Settings())).to_json()

    threading.Thread(target=first_chart, daemon=True).start()
