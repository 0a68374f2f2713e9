"""One file a bound. To add one, write its class and list it here; everything else loops."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name

from specviz.bounds.base import Bound, Certificate
from specviz.bounds.problem import LABELLED_TEST, TRAIN, UNLABELLED_TEST
from specviz.quote import Quote
from specviz.text import listed

_LISTED = (
    "paper:PaperEstimate",
    "randomized:Randomized",
    "drawn:Drawn",
    "clusters:Clusters",
    "deployed:Deployed",
    "deployed_gap:DeployedGap",
    "anchored:Anchored",
    "holdout:Holdout",
)

BOUNDS: dict[str, type[Bound]] = {
    bound.key: bound for bound in (resolve_name(f"{__name__}.{name}") for name in _LISTED)
}
CERTIFICATES = {key: bound for key, bound in BOUNDS.items() if issubclass(bound, Certificate)}


def by_need(kinds: Iterable[str]) -> list[str]:
    """Certificates from the one that needs most rows to those that need only the train rows."""
    needs = TRAIN, UNLABELLED_TEST, LABELLED_TEST
    return sorted(kinds, key=lambda kind: needs.index(BOUNDS[kind].reads[-1]))[::-1]


def lowest_of_each_need(quotes: Mapping[str, Quote]) -> list[str]:
    """For a table without room for all: the lowest for each kind of rows, in the order of need."""
    lowest: dict[str, str] = {}
    for kind in sorted(quotes, key=lambda kind: (quotes[kind].in_doubt, quotes[kind].bound)):
        lowest.setdefault(BOUNDS[kind].reads[-1], kind)
    return by_need(lowest.values())


def titled(kinds: Iterable[str]) -> str:
    """As in "the margin bound and the held-out bound"."""
    return listed([f"the {BOUNDS[kind].title}" for kind in kinds])
