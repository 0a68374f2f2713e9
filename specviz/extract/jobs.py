"""Extractions that run in a process of their own, and outlive the page that started them.

A job is a folder with its request and its status. Its process holds the folder's lock while it
lives, so a job that was killed is told from one that runs without trusting a process id.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from filelock import FileLock, Timeout

from specviz.data import library
from specviz.data.atomic import write_json
from specviz.data.home import home_folder
from specviz.data.images.containers import Folder
from specviz.errors import InputError
from specviz.extract.request import Request
from specviz.text import from_flags, named, with_flags

_START_SECONDS = 30
_starting = threading.Lock()


@dataclass(frozen=True)
class Status:
    state: str = "starting"  # then running, and done, cancelled, failed or interrupted
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    message: str = ""
    sets: Sequence[str] = ()  # the library's new entries, once it is done
    summary: str = ""  # of an update
    notes: Sequence[str] = ()  # on the encoder, which the form could not show beforehand
    stage: str = ""  # what it is doing before the first image
    share: float = 0  # of that stage

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")


@dataclass(frozen=True)
class Job:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def request(self) -> Request:
        return Request(**json.loads((self.folder / "request.json").read_text()))

    @property
    def order(self) -> dict[str, str]:
        """The name that was asked for, and the state of the inputs at that time."""
        path = self.folder / "order.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def is_for(self, request: Request) -> bool:
        try:
            own = self.request
        except InputError:  # its weights or class names are gone
            return False
        return replace(own, out=request.out, name=request.name, place=request.place) == request

    def status(self) -> Status:
        alive = self._is_locked()  # first, so that a job that ends just now is not "interrupted"
        path = self.folder / "status.json"
        status = Status(**json.loads(path.read_text()))
        options = [each.name for each in fields(Request)]
        notes = [from_flags(note, options) for note in status.notes]
        status = replace(status, message=from_flags(status.message, options), notes=notes)
        if alive:  # whatever it said last, it cannot be resumed or discarded until it has ended
            return status if status.is_active else replace(status, state="running")
        is_new = status.state == "starting" and time.time() - path.stat().st_mtime < _START_SECONDS
        return replace(status, state="interrupted") if status.is_active and not is_new else status

    def sets(self) -> list[str]:
        """Those that are still in the library."""
        status = self.status()
        own = (status.sets or [self.name]) if status.state == "done" else []
        return [name for name in own if name in library.names()]

    def launch(self) -> None:
        """Start, or go on from the parts that are written."""
        if self._is_locked():
            return
        (self.folder / "cancel").unlink(missing_ok=True)
        self._report(Status())
        # A checkout that is run without being installed must be found by the child too.
        paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        with (self.folder / "log.txt").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", __spec__.name, str(self.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
                start_new_session=True,  # this on POSIX, and the flag on Windows, let it outlive us
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
        threading.Thread(target=process.wait, daemon=True).start()

    def cancel(self) -> None:
        (self.folder / "cancel").touch()

    def discard(self) -> None:
        """Forget the job and its unfinished parts. A finished feature set stays."""
        out = home_folder("library") / self.name
        shutil.rmtree(out.with_name(f"{out.name}.partial"), ignore_errors=True)
        if self.name not in library.names():
            shutil.rmtree(out, ignore_errors=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def work(self) -> None:
        """What the job's own process does."""
        from specviz.extract.run import extract
        from specviz.extract.update import NEW_BOUND

        status = Status("running")
        first = None
        reported = 0.0

        def report_now_and_then() -> None:
            nonlocal reported
            if time.monotonic() - reported > 0.5:
                reported = time.monotonic()
                self._report(status)

        def progress(stage: str, share: float) -> None:
            nonlocal status, reported
            if stage != status.stage:
                reported = 0.0
            status = replace(status, stage=stage, share=share)
            report_now_and_then()

        def remark(sentence: str) -> None:
            nonlocal status
            status = replace(status, notes=[*status.notes, with_flags(sentence)])
            self._report(status)

        def count(done: int, total: int) -> None:
            nonlocal status, first
            now = time.monotonic()
            first = first or (now, done)
            left = (
                (total - done) * (now - first[0]) / (done - first[1]) if done > first[1] else None
            )
            status = replace(status, done=done, total=total, seconds_left=left)
            report_now_and_then()

        def watch() -> None:
            while not (self.folder / "cancel").exists():
                time.sleep(0.2)
            # Parts are written whole, so stopping at any point is safe, even in a download.
            self._report(replace(status, state="cancelled"))
            os._exit(0)

        with FileLock(self.folder / "lock", timeout=5):
            self._report(status)
            threading.Thread(target=watch, daemon=True).start()
            try:
                outcome = extract(self.request, count, progress=progress, remark=remark)
                summary = str(outcome.changes or "")
                if outcome.changes and outcome.changes.replaced:
                    summary += " " + NEW_BOUND
                sets = [path.name for path in outcome.sets]
                notes = [with_flags(note) for note in outcome.encoder_notes]
                if self.request.fast:  # or else its remark is a hint, which comes too late now
                    notes += status.notes
                self._report(replace(status, state="done", sets=sets, summary=summary, notes=notes))
            except InputError as error:
                self._report(replace(status, state="failed", message=with_flags(error.message)))
            except Exception as error:
                self._report(replace(status, state="failed", message=str(error)))
                raise

    def _report(self, status: Status) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def _is_locked(self) -> bool:
        try:
            with FileLock(self.folder / "lock", timeout=0):
                return False
        except Timeout:
            return True


def start(request: Request, name: str) -> Job:
    """Extract into a new entry of the library, unless this very extraction is already listed.

    It is not the same one under another name, or once a file that it reads has been touched.
    An update goes to the entry of that name, if there is one.
    """
    order = {"name": name, "inputs": _stamp(request)}
    if request.update:
        order["update"] = "yes"
    with _starting:
        for job in all_jobs():
            if not job.is_for(request):
                continue
            if job.order == order and (job.status().is_active or job.sets()):
                return job
            if job.order.get("inputs") != order["inputs"] and job.status().state == "done":
                job.discard()  # its card would offer the old features; they stay in the library
        return _start(request, name, order)


def _stamp(request: Request) -> str:
    """By sizes and times, which is quick. A false alarm costs only a second extraction."""
    hasher = hashlib.sha256()
    for path in request.inputs:
        files = [path / name for name in Folder(path).names()] if path.is_dir() else [path]
        for file in filter(Path.exists, files):
            found = file.stat()
            times = found.st_mtime_ns, found.st_ctime_ns
            hasher.update(ascii((str(file), found.st_size, times)).encode())
    return hasher.hexdigest()


def _start(request: Request, name: str, order: dict[str, str]) -> Job:
    out = library.folder_for(name) if request.update else library.claim(name)
    job = Job(home_folder("jobs") / out.name)
    if job in all_jobs() and job.status().is_active:
        raise InputError(named(job.name) + " is still being extracted. Wait for it, or cancel it.")
    out.mkdir(parents=True, exist_ok=True)
    job.folder.mkdir(parents=True, exist_ok=True)
    write_json(
        job.folder / "request.json", asdict(replace(request, out=str(out.parent), name=out.name))
    )
    write_json(job.folder / "order.json", order)
    job.launch()
    return job


def all_jobs() -> list[Job]:
    return [Job(file.parent) for file in sorted(home_folder("jobs").glob("*/status.json"))]


if __name__ == "__main__":
    Job(Path(sys.argv[1])).work()
