"""Everything that an analysis depends on, besides the features."""

import math
import operator
from dataclasses import InitVar, dataclass, replace
from typing import Any

import numpy as np

from specviz.data.head import Head
from specviz.data.repeats import READINGS
from specviz.data.split import MIN_TRAIN_ROWS
from specviz.errors import InputError
from specviz.theory.probe import DEFAULT_C
from specviz.theory.waterfilling import BETAS

ABLATIONS = ("isotropic", "hard-pca", "no-l2", "top-r", "no-water-filling")
_NUMBERS: dict[str, type] = dict.fromkeys(("C", "delta", "beta", "prior_share"), float)
_NUMBERS |= dict.fromkeys(("seed", "top_r", "max_train", "max_labelled"), int)
_SWITCHES = ("cross_validate", "center", "train_on_bound", "intercept", "balanced")
TUNED = {"center": True, "intercept": True, "cross_validate": True}


@dataclass(frozen=True)
class Settings:
    C: float = DEFAULT_C
    cross_validate: bool = False  # choose C instead
    delta: float = 0.05
    seed: int = 0
    ablate: tuple[str, ...] = ()
    top_r: int = 50
    center: bool = False
    beta: float | None = None  # None searches all
    prior_share: float = 0.2
    max_train: int | None = None
    train_on_bound: bool = False
    device: str = "auto"
    intercept: bool = False
    balanced: bool = False  # weight the classes equally in the fit
    repeats: str | None = None  # "drop" or "keep"; None drops them, and doubts if there are many
    head: Head | None = None  # certify this instead of fitting a probe
    max_labelled: int | None = None  # share out only so many labelled rows, or groups
    tune: InitVar[bool] = False  # short for center, intercept and cross_validate

    def __post_init__(self, tune: bool) -> None:
        ablate = (self.ablate,) if isinstance(self.ablate, str) else self.ablate
        for name in ablate:
            if name not in ABLATIONS:
                raise InputError(f"Unknown ablation {name!r}; choose from {', '.join(ABLATIONS)}.")
        # One spelling for one meaning, since settings are also the keys of the caches.
        object.__setattr__(self, "ablate", tuple(name for name in ABLATIONS if name in ablate))
        object.__setattr__(self, "device", str(self.device))  # a torch.device will do
        if isinstance(self.C, str) and self.C == "cv":
            object.__setattr__(self, "cross_validate", True)
            object.__setattr__(self, "C", DEFAULT_C)
        for name, kind in _NUMBERS.items():
            self._make_number(name, kind)
        for name in _SWITCHES:
            object.__setattr__(self, name, _as_switch(name, getattr(self, name)))
        if _as_switch("tune", tune):
            if self.C != DEFAULT_C and not self.cross_validate:
                raise InputError(
                    "Tuning chooses C. To fix C yourself, ask for centring and an intercept."
                )
            for name, value in TUNED.items():
                object.__setattr__(self, name, value)
        fitting = self.center, self.intercept, self.cross_validate, self.balanced, self.unpenalised
        changes_probe = any(fitting) or self.train_on_bound or self._cuts
        checks = {
            f"Repeats are read as drop or keep, not {self.repeats}.": (
                self.repeats in (None, *READINGS)
            ),
            "A head is certified as it is, so nothing that changes the probe goes with it: no "
            "tuning, centring, intercept, balancing, truncation or training on the bound.": (
                self.head is None or not changes_probe
            ),
            "max_labelled must be positive.": self.max_labelled is None or self.max_labelled > 0,
            f"C must be at least 1e-9, not {self.C}.": self.C >= 1e-9,
            f"delta must lie between 0 and 1, not {self.delta}.": 1e-300 < self.delta < 1,
            f"The seed must be 0 or more, not {self.seed}.": self.seed >= 0,
            f"top-r must keep at least 1 direction, not {self.top_r}.": self.top_r >= 1,
            f"beta must be one of {BETAS}, not {self.beta}.": self.beta in (None, *BETAS),
            "The prior's share must lie between 0 and 0.75.": 0 < self.prior_share <= 0.75,
            f"At least {MIN_TRAIN_ROWS} train rows are needed.": (
                self.max_train is None or self.max_train >= MIN_TRAIN_ROWS
            ),
        }
        for message, holds in checks.items():
            if not holds:
                raise InputError(message)

    def _make_number(self, name: str, kind: type) -> None:
        value = getattr(self, name)
        if type(value) is int or (value is None and getattr(Settings, name) is None):
            return
        try:
            number = operator.index(value) if kind is int else float(value)
        except (TypeError, ValueError):
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"{name} must be {wanted}, not {value!r}.") from None
        object.__setattr__(self, name, number)

    @property
    def flags(self) -> str:
        """How `specviz analyze` gives these settings."""
        usual, tuned = Settings(), self.is_tuned
        wanted = {
            "--tune": tuned,
            "--C cv": self.cross_validate and not tuned,
            f"--C {self.C:.10g}": self.C != usual.C and not self.cross_validate,
            "--center": self.center and not tuned,
            "--intercept": self.intercept and not tuned,
            "--balanced": self.balanced,
            "--train-on-bound": self.train_on_bound,
            f"--beta {self.beta or 0:g}": self.beta is not None,
            **{f"--ablate {name}": True for name in self.ablate},
            f"--top-r {self.top_r}": "top-r" in self.ablate,
            f"--prior-share {self.prior_share:.10g}": self.prior_share != usual.prior_share,
            f"--delta {self.delta:.10g}": self.delta != usual.delta,
            f"--seed {self.seed}": self.seed != usual.seed,
            f"--repeats {self.repeats}": self.repeats is not None,
        }
        return " ".join(flag for flag, is_on in wanted.items() if is_on)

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

    def for_rows(self) -> "Settings":
        """Only what decides the rows and their spectrum, so that the rest can change for free."""
        return Settings(
            seed=self.seed,
            ablate=self._cuts,
            top_r=self.top_r if "top-r" in self._cuts else Settings.top_r,
            center=self.center,
            prior_share=self.prior_share,
            max_train=self.max_train,
            device=self.device,
            intercept=self.intercept,
            repeats=self.repeats,
            head=self.head,
            max_labelled=self.max_labelled,
        )

    def for_tuning(self) -> "Settings":
        """The tuned probe on these rows, by which encoders are judged."""
        return replace(self.for_rows(), tune=True, balanced=self.balanced)

    def for_s(self) -> "Settings":
        """The paper's probe on these rows. S compares encoders only at one C, so none is chosen."""
        fixed = replace(self.for_rows(), C=self.C)
        return replace(fixed, center=False, intercept=False) if self.is_tuned else fixed

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"head": self.head and self.head.digest, "tune": self.is_tuned}


# `tune` reads as what its three fields say. It must not be listed as a field, or `replace` would
# pass it on, and so undo a change to one of the three.
Settings.tune = Settings.is_tuned  # type: ignore[attr-defined]
del Settings.__dataclass_fields__["tune"]


def _as_switch(name: str, value: Any) -> bool:
    if value is not None and not (isinstance(value, int | np.generic) and value in (0, 1)):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
