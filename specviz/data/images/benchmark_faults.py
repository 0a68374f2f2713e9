"""Why a benchmark cannot be read from its root, and what to do about it."""

from pathlib import Path

from specviz.data.benchmarks import Benchmark
from specviz.errors import InputError
from specviz.text import option

_LONGEST_REASON = 300


def check_downloadable(benchmark: Benchmark) -> None:
    if benchmark.by_hand:
        raise InputError(
            f"torchvision cannot download {benchmark.name}, so do not ask it to ("
            + option("download")
            + f"). {benchmark.by_hand}"
        )


def unreadable(benchmark: Benchmark, root: Path, download: bool, error: Exception) -> InputError:
    """Most readers say only that the data set was not found, whatever it lacks."""
    folder = root / benchmark.folder
    if root.is_file():
        return InputError(
            f"The root must be a folder, and {root} is a file (" + option("root") + ")."
        )
    if download and not isinstance(error, FileNotFoundError):
        return InputError(
            f"torchvision could not download and read {benchmark.name}: {_reason(error)}. If "
            f"{folder} holds a part of it, move that away and try again, or put a whole copy there."
        )
    if not folder.is_dir():
        return _absent(benchmark, root)
    for need in benchmark.needs:
        if not (folder / need).exists():
            return incomplete(benchmark, root, f"there is no {folder / need}.")
    if isinstance(error, FileNotFoundError) and error.filename:
        return incomplete(benchmark, root, f"there is no {error.filename}.")
    return incomplete(benchmark, root, f"torchvision says “{_reason(error)}”.")


def incomplete(benchmark: Benchmark, root: Path, cause: str) -> InputError:
    # A reader that finds its folder fetches nothing more.
    advice = (
        f"Put a whole copy there, or move {root / benchmark.folder} away and let torchvision "
        "download it again (" + option("download", True) + ")."
    )
    return InputError(
        f"{benchmark.name} in {root} is incomplete or damaged: {cause} "
        + (_by_hand(benchmark) or advice)
    )


def _absent(benchmark: Benchmark, root: Path) -> InputError:
    if root.is_dir() and root.name == benchmark.folder:
        return InputError(
            f"torchvision looks for {benchmark.folder} inside the root, so name the folder above "
            f"it, {root.parent} (" + option("root") + ")."
        )
    if benchmark.is_packed and any(root.glob("*-idx3-ubyte*")):
        return InputError(
            f"{root} holds IDX files, but not where torchvision looks for them. Give that folder "
            "itself as the images, in place of the name and the root (" + option("root") + ")."
        )
    missing = root / benchmark.folder if root.is_dir() else root
    advice = "Or let torchvision download it (" + option("download", True) + ")."
    return InputError(
        f"{benchmark.name} was not found: there is no folder {missing}. If it is elsewhere, name "
        "that root (" + option("root") + "). " + (_by_hand(benchmark) or advice)
    )


def _by_hand(benchmark: Benchmark) -> str:
    return f"torchvision cannot download it. {benchmark.by_hand}" if benchmark.by_hand else ""


def _reason(error: Exception) -> str:
    """Without the reader's advice, which names a keyword of its own."""
    reason = " ".join(str(error).split())[:_LONGEST_REASON]
    return reason.partition(" You ")[0].rstrip(".") or type(error).__name__
