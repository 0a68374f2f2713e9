"""Everything that an analysis depends on, besides the features.

A setting's flag, control, link parameter, printed command and cache key follow from its field.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, fields, replace
from typing import Any, Literal, TypedDict

from specviz.analysis.declaration import (
    Control,
    Declaration,
    Flag,
    FromFile,
    Name,
    Number,
    OneOf,
    SeveralOf,
    Switch,
    setting,
)
from specviz.data.head import Head
from specviz.data.repeats import READINGS
from specviz.data.split import MIN_TRAIN_ROWS, TEST_SHARE
from specviz.errors import InputError
from specviz.glossary import explain
from specviz.keywords import checks_keywords
from specviz.text import Option, Text, joined, option
from specviz.theory.crossvalidation import CANDIDATES
from specviz.theory.probe import DEFAULT_C
from specviz.theory.waterfilling import BETAS

ABLATIONS = ("isotropic", "hard-pca", "no-l2", "top-r", "no-water-filling")
TRUNCATIONS = (10, 20, 50, 100, 200)
PRIOR_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5)
TEST_SHARES = (0.1, 0.2, 0.3, 0.4)
TUNED = {"center": True, "intercept": True, "cross_validate": True}


@dataclass(frozen=True)
class Settings:
    C: float = setting(
        DEFAULT_C,
        Number(at_least=1e-9, or_word="cv"),
        changes_rows=False,
        goes_with_head=False,
        ablations_follow=True,
        flag=Flag("inverse l2 strength, or cv to choose it"),
        control=Control(
            "C (larger means less penalty)",
            CANDIDATES.tolist(),
            help=explain("C"),
            is_slider=True,
            is_folded=False,
        ),
        place=10,
    )
    cross_validate: bool = setting(
        False,
        Switch(),
        changes_rows=False,
        goes_with_head=False,
        ablations_follow=False,
        control=Control("Choose C by cross-validation", link="cv", is_folded=False),
        place=15,
    )
    delta: float = setting(
        0.05,
        Number(above=1e-300, below=1),
        changes_rows=False,
        goes_with_head=True,
        ablations_follow=True,
        flag=Flag("chance that a certificate fails"),
        control=Control(
            "δ, the chance that a certificate fails",
            (0.001, 0.01, 0.05, 0.1),
            help=explain("confidence"),
        ),
        place=60,
    )
    seed: int = setting(
        0,
        Number(whole=True, at_least=0),
        changes_rows=True,
        goes_with_head=True,
        ablations_follow=True,
        flag=Flag("seed of the split"),
        control=Control("Seed of the split"),
        place=65,
    )
    ablate: tuple[str, ...] = setting(
        (),
        SeveralOf(ABLATIONS),
        changes_rows=True,
        goes_with_head=False,
        ablations_follow=False,
        flag=Flag("may be given several times", ("analyze",)),
        place=45,
    )
    top_r: int = setting(
        50,
        Number(whole=True, at_least=1),
        changes_rows=True,
        goes_with_head=False,
        ablations_follow=True,
        flag=Flag("directions that the ablation top-r keeps", ("analyze",)),
        control=Control(
            "Directions kept", TRUNCATIONS, help=explain("direction"), link="top", unset="all"
        ),
        place=50,
    )
    center: bool = setting(
        False,
        Switch(),
        changes_rows=True,
        goes_with_head=False,
        ablations_follow=False,
        flag=Flag("subtract the prior rows' mean"),
        control=Control(
            "Centre the features",
            help=f"{explain('centred')} With unequal classes, add the intercept too.",
            is_folded=False,
        ),
        place=20,
    )
    beta: float | None = setting(
        None,  # searches all
        Number(among=BETAS),
        changes_rows=False,
        goes_with_head=True,
        ablations_follow=False,
        flag=Flag("pin the prior's shape: 0, 0.25, 0.5, 0.75 or 1", ("analyze", "shift")),
        control=Control(
            "Prior's shape β (1 is the paper's)", BETAS, help=explain("prior", "β"), unset="search"
        ),
        place=40,
    )
    prior_share: float = setting(
        0.2,
        Number(above=0, at_most=0.75),
        changes_rows=True,
        goes_with_head=True,
        ablations_follow=True,
        flag=Flag("share of rows that shape the prior"),
        control=Control("Prior's share of the rows", PRIOR_SHARES, help=explain("prior rows")),
        place=55,
    )
    max_train: int | None = setting(
        None,
        Number(whole=True, at_least=MIN_TRAIN_ROWS),
        changes_rows=True,
        goes_with_head=True,
        ablations_follow=True,
    )
    train_on_bound: bool = setting(
        False,
        Switch(),
        changes_rows=False,
        goes_with_head=False,
        ablations_follow=False,
        flag=Flag("fit W by minimising each certificate", ("analyze", "shift")),
        control=Control(
            "Train on the bound",
            help="Fit a further probe for each bound that uses KL, by making that bound small.",
            link="on_bound",
            is_folded=False,
        ),
        place=35,
    )
    device: str = setting(
        "auto",
        Name(),  # a torch.device will do
        changes_rows=True,  # they are held on it
        goes_with_head=True,
        ablations_follow=True,
        flag=Flag("auto, cpu, cuda, cuda:1, mps or torch:cpu", is_printed=False),
        control=Control(
            "Device",
            ("auto", "cpu", "cuda", "mps"),
            help="Auto takes a GPU for large sets, and goes back to the CPU if that fails.",
        ),
        place=200,
    )
    intercept: bool = setting(
        False,
        Switch(),
        changes_rows=True,
        goes_with_head=False,
        ablations_follow=False,
        flag=Flag("give the probe an intercept"),
        control=Control("Add an intercept", is_folded=False),
        place=25,
    )
    balanced: bool = setting(
        False,
        Switch(),
        changes_rows=False,
        goes_with_head=False,
        ablations_follow=False,
        flag=Flag("weight the classes equally in the fit"),
        control=Control(
            "Weight the classes equally",
            help="A rare class then counts as much in the fit as a common one.",
            is_folded=False,
        ),
        place=30,
    )
    repeats: str | None = setting(
        None,  # drops them, and doubts if there are many
        OneOf(READINGS),
        changes_rows=True,
        goes_with_head=True,
        ablations_follow=True,
        flag=Flag("equal rows are copies (drop) or separate draws (keep)"),
        control=Control(
            "Exact repeats",
            READINGS,
            help="Drop them if they are copies of one measurement. Keep them if they are separate "
            "draws that happen to be equal, such as blank frames.",
        ),
        place=70,
    )
    head: Head | None = setting(
        None,
        FromFile(),
        changes_rows=True,
        goes_with_head=True,
        ablations_follow=False,
        flag=Flag(
            "certify your own linear head: its weight (k x d) and bias",
            ("analyze",),
            is_printed=False,
        ),
    )
    # Share out only so many labelled rows, or groups.
    max_labelled: int | None = setting(
        None,
        Number(whole=True, at_least=1),
        changes_rows=True,
        goes_with_head=True,
        ablations_follow=True,
    )
    # Short for the three of TUNED.
    tune: InitVar[bool] = setting(
        False,
        Switch(),
        changes_rows=False,
        goes_with_head=False,
        ablations_follow=False,
        flag=Flag("centre, add an intercept and cross-validate C"),
        control=Control("Tune the probe", help=explain("tuned"), is_folded=False),
        place=5,
    )
    _: KW_ONLY  # new settings go below, since those above may be given by position
    all_labels: bool = setting(
        False,
        Switch(),
        changes_rows=True,
        goes_with_head=False,
        ablations_follow=True,
        flag=Flag("fit the probe on the labels of the prior rows too"),
        control=Control(
            "Use every label",
            help="The probe also learns from the labels of the prior rows. The prior never reads "
            "them, so every certificate still holds.",
            is_folded=False,
        ),
        place=32,
    )
    test_share: float = setting(
        TEST_SHARE,
        Number(above=0, at_most=0.75),
        changes_rows=True,
        goes_with_head=False,
        ablations_follow=True,
        flag=Flag("share of the labelled rows that is held out"),
        control=Control("Held-out share of the rows", TEST_SHARES, help=explain("held-out")),
        place=57,
    )

    def __post_init__(self, tune: bool) -> None:
        if isinstance(self.C, str) and self.C == "cv":
            self._set("cross_validate", True)
            self._set("C", DEFAULT_C)
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                self._set(each.name, DECLARED[each.name].kind.checked(each.name, value))
        if DECLARED["tune"].kind.checked("tune", tune):
            if self.C != DEFAULT_C and not self.cross_validate:
                raise InputError(
                    "Tuning chooses C. To fix C yourself, ask for centring and an intercept."
                )
            for name, value in TUNED.items():
                self._set(name, value)
        if self.prior_share + self.test_share >= 1:
            raise InputError(
                "The prior's share ("
                + option("prior_share")
                + ") and the held-out share ("
                + option("test_share")
                + ") leave no train rows."
            )
        if self.head is not None and self._changes_probe():
            raise InputError(
                "A head is certified as it is, so nothing that changes the probe goes with it: no "
                "tuning, centring, intercept, balancing, truncation or training on the bound, and "
                "no other use of the labels."
            )

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _changes_probe(self) -> bool:
        if self.unpenalised or self._cuts:
            return True
        for each in fields(self):
            # What is left of these three is either unused by a head, or about its prior.
            if DECLARED[each.name].goes_with_head or each.name in ("C", "ablate", "top_r"):
                continue
            if getattr(self, each.name) != each.default:
                return True
        return False

    def as_given(self) -> dict[str, Any]:
        """As a user would put them: `tune` stands for its three, and an unused `top_r` is None."""
        given = {name: getattr(self, name) for name in DECLARED}
        if self.is_tuned:
            given |= dict.fromkeys(TUNED, False)
        if "top-r" not in self.ablate:
            given["top_r"] = None
        return given

    @property
    def options(self) -> Text:
        """What differs from the defaults, for each front end to spell in its own way."""
        return joined([Text(each) for each in self._options()], ", ")

    @property
    def flags(self) -> str:
        """How `specviz analyze` gives these settings."""
        return " ".join(each.as_flag for each in self._options())

    def _options(self) -> list[Option]:
        given, usual = self.as_given(), Settings().as_given()
        if self.cross_validate:
            given["C"] = usual["C"] if self.is_tuned else "cv"
        options = []
        for name, value in given.items():
            flag = DECLARED[name].flag
            if flag is not None and flag.is_printed and value != usual[name]:
                is_whole = isinstance(value, float) and value.is_integer()
                options.append(Option(name, int(value) if is_whole else value))
        return options

    @property
    def is_tuned(self) -> bool:
        return self.center and self.intercept and self.cross_validate

    @property
    def _cuts(self) -> tuple[str, ...]:
        return tuple(name for name in self.ablate if name in ("hard-pca", "top-r"))

    @property
    def isotropic(self) -> bool:
        return "isotropic" in self.ablate or "hard-pca" in self.ablate

    @property
    def water_filled(self) -> bool:
        return "no-water-filling" not in self.ablate

    @property
    def unpenalised(self) -> bool:
        return "no-l2" in self.ablate or math.isinf(self.C)

    @property
    def betas(self) -> tuple[float, ...]:
        if self.isotropic:
            return (0.0,)
        if not self.water_filled:
            return (1.0,)
        return BETAS if self.beta is None else (float(self.beta),)

    def _only(self, is_kept: Callable[[Declaration], bool]) -> "Settings":
        """The others go back to their defaults."""
        kept = [name for name, declaration in DECLARED.items() if is_kept(declaration)]
        return Settings(**{name: getattr(self, name) for name in kept})

    def for_rows(self) -> "Settings":
        """Only what decides the rows and their spectrum, so that the rest can change for free."""
        top_r = self.top_r if "top-r" in self.ablate else Settings.top_r
        return replace(self._only(lambda each: each.changes_rows), ablate=self._cuts, top_r=top_r)

    def for_head(self, head: Head) -> "Settings":
        """With the head, and without all that would change a probe."""
        return replace(self._only(lambda each: each.goes_with_head), head=head)

    def for_ablations(self) -> "Settings":
        """Without what the ablations set themselves."""
        return self._only(lambda each: each.ablations_follow)

    def for_tuning(self) -> "Settings":
        """The tuned probe on these rows, by which encoders are judged."""
        return replace(self.for_rows(), tune=True, balanced=self.balanced)

    def for_s(self) -> "Settings":
        """The paper's probe on these rows. S compares encoders only at one C, so none is chosen."""
        fixed = replace(self.for_rows(), C=self.C)
        return replace(fixed, center=False, intercept=False) if self.is_tuned else fixed

    def to_dict(self) -> dict[str, Any]:
        digest = None if self.head is None else self.head.digest
        return vars(self) | {"head": digest, "tune": self.is_tuned}


class SettingKeywords(TypedDict, total=False):
    """The same for editors and type checkers, without the head. A test holds the two equal."""

    C: float | Literal["cv"]
    cross_validate: bool
    delta: float
    seed: int
    ablate: str | Sequence[str]
    top_r: int
    center: bool
    beta: float | None
    prior_share: float
    max_train: int | None
    train_on_bound: bool
    device: Any  # a name or a torch.device
    intercept: bool
    balanced: bool
    repeats: str | None
    max_labelled: int | None
    tune: bool
    all_labels: bool
    test_share: float


def _declarations() -> dict[str, Declaration]:
    found = {
        name: each.metadata[Declaration] for name, each in Settings.__dataclass_fields__.items()
    }
    return dict(sorted(found.items(), key=lambda item: item[1].place))


DECLARED = _declarations()

# `tune` reads as what its three fields say. It must not be listed as a field, or `replace` would
# pass it on, and so undo a change to one of the three.
Settings.tune = Settings.is_tuned  # type: ignore[attr-defined]
del Settings.__dataclass_fields__["tune"]
Settings.__init__ = checks_keywords()(Settings.__init__)  # type: ignore[method-assign]
