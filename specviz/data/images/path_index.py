"""The images that a name in a list could mean."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from unicodedata import normalize

from specviz.data.id_matching import loosely
from specviz.data.images.containers import is_image

_Spelling = Callable[[str], str]
_Places = dict[str, list[int]]


class PathIndex:
    """A name or a path may lack outer folders, but those that both have must be the same."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self._by_spelling: dict[_Spelling, tuple[_Places, _Places]] = {}

    def meant_by(self, name: str) -> list[int]:
        """The places of the paths that it fits, by the strictest spelling that finds any."""
        for spelling in (_as_path, _without_ending, _without_case_or_zeros):
            whole, ends = self._places(spelling)
            own = spelling(name)
            fits = [whole.get(own), ends.get(own), *map(whole.get, _ends_of(own))]
            if found := next(filter(None, fits), None):
                return found
        return []

    def _places(self, spelling: _Spelling) -> tuple[_Places, _Places]:
        if spelling not in self._by_spelling:
            whole: _Places = defaultdict(list)
            ends: _Places = defaultdict(list)
            for at, path in enumerate(map(spelling, self._paths)):
                whole[path].append(at)
                for end in _ends_of(path):
                    ends[end].append(at)
            self._by_spelling[spelling] = whole, ends
        return self._by_spelling[spelling]


def _as_path(name: str) -> str:
    parts = normalize("NFC", name.strip()).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def _without_ending(name: str) -> str:
    path = _as_path(name)
    return path.rpartition(".")[0] if is_image(path) else path


def _without_case_or_zeros(name: str) -> str:
    return loosely(_without_ending(name))


def _ends_of(path: str) -> list[str]:
    """Without its first folder, without its first two, and so on."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts))]
