"""Progress as a person in a terminal or a notebook sees it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from tqdm import tqdm

from specviz.errors import InputError
from specviz.progress import Progress, silent
from specviz.text import printable


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error that appears once the work has taken a second."""
    layout = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"
    with tqdm(total=1.0, delay=1, leave=False, miniters=0, mininterval=1, bar_format=layout) as bar:

        def report(stage: str, share: float) -> None:
            bar.set_description_str(printable(stage), refresh=False)
            bar.update(max(min(share, 0.999) - bar.n, 0))

        yield report


def reporting(progress: Progress | bool | None) -> AbstractContextManager[Progress]:
    """What the keyword `progress` asks for: a bar, silence, or calls of the user's function."""
    if callable(progress):
        return nullcontext(progress)
    if progress not in (True, False, None):
        raise InputError(
            f"progress must be True, False or a function of a stage and a share, not {progress!r}."
        )
    return progress_bar() if progress else nullcontext(silent)
