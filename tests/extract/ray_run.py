"""Run inside a network namespace: extract on a local Ray, and kill one of its workers."""

import json
import sys

import psutil

from specviz.extract.request import Request
from specviz.extract.run import extract

killed = []


def kill_a_worker(done, total):
    if done >= total // 5 and not killed:
        ours = [p for p in psutil.Process().children(recursive=True) if p.status() != "zombie"]
        workers = [p for p in ours if "MapWorker" in " ".join(p.cmdline())]
        workers[0].kill()
        killed.append(workers[0].pid)
        print(f"killed 1 of {len(workers)} workers")


if __name__ == "__main__":
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    extract(Request(**json.loads(sys.argv[1])), kill_a_worker, ray_address="local")
