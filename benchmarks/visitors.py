"""Twenty visitors at once on a loopback server, speaking the protocol that a browser speaks."""

import random
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.measure import Options, report
from benchmarks.server import serving
from specviz import cli
from specviz.analysis import pipeline
from specviz.ui.navigation import PAGES

VISITORS, INTERACTIONS = 20, 50
_TOGGLES = ("Centre the features", "isotropic prior", "hard PCA")
_MARK = "analysed"
_TRACEBACK = r"Traceback.*\n(?: .*\n)*.*"


def run(options: Options) -> None:
    command = sys.executable, "-m", "benchmarks.visitors", "--read-only", "--port"
    root = {"PYTHONPATH": str(Path(__file__).parent.parent)}
    with serving(options.scratch, command, root) as server, ThreadPoolExecutor(VISITORS) as pool:
        visits = [pool.submit(_visit, server.url, seed) for seed in range(VISITORS)]
        memory = []
        while wait(visits, timeout=0.25).not_done:
            used = psutil.Process(server.pid).memory_info()
            memory.append((used.rss - getattr(used, "shared", 0)) / 1e6)
        results = [visit.result() for visit in visits]
        log = server.log.read_text()
    waits = [seconds for own, _ in results for seconds in own]
    errors = [error for _, own in results for error in own] + re.findall(_TRACEBACK, log)
    measured = f"{len(errors)} errors; median wait {statistics.median(waits):.2f} s"
    report(f"{len(waits):,} interactions", measured, "no error", not errors)
    for error in dict.fromkeys(errors):
        print(error)
    half = len(memory) // 2
    early, late = max(memory[:half]), max(memory[half:])
    measured = f"peak {early:.0f} MB in the first half and {late:.0f} MB in the second"
    report("memory", measured, "no growth beyond a quarter", late <= 1.25 * early)
    analyses = [line for line in log.splitlines() if line.startswith(_MARK)]
    measured = f"{len(analyses)} run, {len(set(analyses))} distinct"
    report("analyses", measured, "each once", 0 < len(analyses) == len(set(analyses)))


def _visit(url: str, seed: int) -> tuple[list[float], list[str]]:
    generator, page = random.Random(seed), ""
    waits, errors = [], []
    shown: list[str] = []
    switched: dict[str, bool] = {}
    stream = url.replace("http", "ws") + "/_stcore/stream"
    with connect(stream, max_size=None, proxy=None, ping_interval=None) as socket:
        for _ in range(INTERACTIONS):
            if shown and generator.random() < 0.4:
                toggle = generator.choice(shown)
                switched[toggle] = not switched.get(toggle, False)
            else:
                page = generator.choice(list(PAGES))
            request = BackMsg()
            request.rerun_script.page_name = page
            for toggle, on in switched.items():
                request.rerun_script.widget_states.widgets.add(id=toggle, bool_value=on)
            start = time.perf_counter()
            socket.send(request.SerializeToString())
            elements = _elements(socket)
            waits.append(time.perf_counter() - start)
            shown = [each.checkbox.id for each in elements if each.checkbox.label in _TOGGLES]
            errors += [f"On /{page}: {each}" for each in elements if _is_error(each)]
            if not shown:
                errors.append(f"On /{page}: the sidebar is missing")
    return waits, errors


def _is_error(element: Any) -> bool:
    return bool(element.HasField("exception") or element.alert.format == element.alert.ERROR)


def _elements(socket: Any) -> list[Any]:
    """Like a browser, wait on when the script starts itself again."""
    elements: list[Any] = []
    while True:
        message = ForwardMsg.FromString(socket.recv(600))
        if not message.HasField("script_finished"):
            elements.append(message.delta.new_element)
        elif message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            return elements


def _serve_and_log_analyses() -> None:
    analyse = pipeline.run

    def logged(prepared: Any, settings: Any, progress: Any) -> Any:
        result = analyse(prepared, settings, progress)
        sys.stderr.write(f"{_MARK} {result.digest} {settings}\n")
        return result

    pipeline.run = logged  # type: ignore[assignment]
    cli.main()


if __name__ == "__main__":
    _serve_and_log_analyses()
