"""Where an extraction writes, and whether it may."""

from collections.abc import Iterator
from pathlib import Path

from specviz.data import store
from specviz.data.atomic import try_writing
from specviz.data.names import is_hidden
from specviz.data.outputs import is_same_file
from specviz.errors import InputError
from specviz.extract.parts import is_workspace_file
from specviz.extract.request import ALL_LAYERS, CHOOSE_ANOTHER, Request
from specviz.text import option


def is_one_set(request: Request) -> bool:
    """Whether `out` is the set itself, and not a folder of sets."""
    has_several = (
        request.name is not None or len(request.layers) > 1 or ALL_LAYERS in request.layers
    )
    is_a_file = request.out.lower().endswith(".npz")
    if is_a_file and has_several:
        raise InputError(
            "Several sets need a folder, and not a file ending in .npz (" + option("out") + ")."
        )
    return is_a_file or not (has_several or request.layers)


def out_path(request: Request) -> Path:
    return Path(request.out).expanduser().resolve()


def parts_folder(request: Request) -> Path:
    out = out_path(request)
    if is_one_set(request):
        return out.with_name(f"{out.name}.partial")
    if out.is_file() or store.is_stored_folder(out):
        raise InputError(f"{out} exists and holds something else. " + CHOOSE_ANOTHER)
    return out / f"{request.name or 'layers'}.partial"


def check_destination(request: Request) -> None:
    """All that can be told before the images are listed and the encoder is loaded."""
    out, folder = out_path(request), parts_folder(request)
    target = out if is_one_set(request) else out / (request.name or "layers")
    if any(is_same_file(target, path) for path in request.inputs):
        raise InputError(f"{target} is one of the inputs. " + CHOOSE_ANOTHER)
    # In this order, since a merging shard writes the manifest and then removes the parts.
    is_filled = not request.layers and target.is_dir() and any(target.iterdir())
    if is_filled and not folder.exists() and not store.is_stored_folder(target):
        raise InputError(f"{target} exists and holds something else. " + CHOOSE_ANOTHER)
    if folder.is_file() or any(_foreign_files(folder)):
        raise InputError(
            f"{folder} is needed for the unfinished work, but it exists and holds something else. "
            + CHOOSE_ANOTHER
        )
    if not target.exists():
        nearest = next(parent for parent in folder.parents if parent.exists())
        try:
            try_writing(nearest / folder.name)
        except OSError as error:
            raise InputError(f"{out} cannot be written: {error.strerror}.") from None


def _foreign_files(folder: Path) -> Iterator[Path]:
    """They would be deleted with the folder, once its parts are merged."""
    for file in folder.glob("*"):
        if not is_hidden(file.name) and not is_workspace_file(file):
            yield file
