"""Run inside a network namespace: extract on a local Ray. The first argument names a mishap."""

import json
import sys

import psutil

from specviz.extract.request import Request
from specviz.extract.run import extract_all

killed = []


def kill_a_worker(done, total):
    if done >= total // 5 and not killed:
        ours = [p for p in psutil.Process().children(recursive=True) if p.status() != "zombie"]
        workers = [p for p in ours if "MapWorker" in " ".join(p.cmdline())]
        workers[0].kill()
        killed.append(workers[0].pid)
        print(f"killed 1 of {len(workers)} workers")


def change_the_weights(done, total):
    """The driver has read them, and no worker has started."""
    with open(requests[0].weights, "ab") as file:
        file.write(b"\0")


MISHAPS = {"kill": kill_a_worker, "change": change_the_weights, "none": lambda done, total: None}

if __name__ == "__main__":
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    requests = [Request(**json.loads(each)) for each in sys.argv[2:]]
    extract_all(requests, lambda request: MISHAPS[sys.argv[1]], ray_address="local")
