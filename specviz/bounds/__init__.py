"""One file a bound. To add one, write its class and list it here; everything else loops."""

from pkgutil import resolve_name

from specviz.bounds.base import Bound, Certificate

_LISTED = (
    "paper:PaperEstimate",
    "randomized:Randomized",
    "drawn:Drawn",
    "deployed:Deployed",
    "deployed_gap:DeployedGap",
    "anchored:Anchored",
    "holdout:Holdout",
)

BOUNDS: dict[str, type[Bound]] = {
    bound.key: bound for bound in (resolve_name(f"{__name__}.{name}") for name in _LISTED)
}
CERTIFICATES = {key: bound for key, bound in BOUNDS.items() if issubclass(bound, Certificate)}
