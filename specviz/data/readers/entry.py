"""An array in a file, known by its shape before it is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.errors import InputError


@dataclass(frozen=True)
class Entry:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Any]  # gives an array, or something that is indexed like one
    note: str = ""  # worth telling the user if this entry is taken

    @classmethod
    def of(cls, array: Any, note: str = "") -> "Entry":
        return cls(tuple(array.shape), array.dtype, lambda: array, note)

    @classmethod
    def refused(cls, shape: tuple[int, ...], dtype: Any, error: InputError) -> "Entry":
        """An entry whose fault matters only if it is the one that is wanted."""

        def read() -> Any:
            raise error

        return cls(shape, np.dtype(dtype), read)

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "fiub"


Entries = dict[str, Entry]

_CONVERSIONS = {
    "pickle": "import pickle, numpy as np; np.savez('plain.npz', **pickle.load(open({!r}, 'rb')))",
    "npy": "import numpy as np; a = np.load({!r}, allow_pickle=True).tolist(); "
    "np.savez('plain.npz', **a) if isinstance(a, dict) else np.save('plain.npy', a)",
    "npz": "import numpy as np; np.savez('plain.npz', "
    "**{{k: v.tolist() for k, v in np.load({!r}, allow_pickle=True).items()}})",
    "torch": "import torch; d = torch.load({!r}, weights_only=False, map_location='cpu'); "
    "torch.save({{k: v for k, v in (d if isinstance(d, dict) else vars(d)).items() "
    "if torch.is_tensor(v)}}, 'plain.pt')",
}


def refuse_pickle(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} holds pickled Python objects, which can run code, so specviz does not load it. "
        f'If you trust it, convert it: python -c "{_CONVERSIONS[kind].format(name)}"'
    )


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into one clear message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:160] or type(error).__name__
        raise InputError(f"{name} is cut short or is a damaged {kind} file ({reason}).") from None
