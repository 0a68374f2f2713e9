"""Everything that an analysis depends on, besides the features."""

import math
from dataclasses import dataclass

from specviz.data.split import MIN_TRAIN_ROWS
from specviz.errors import InputError
from specviz.theory.probe import DEFAULT_C
from specviz.theory.waterfilling import BETAS

ABLATIONS = ("isotropic", "hard-pca", "no-l2", "top-r", "no-water-filling")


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

    def __post_init__(self) -> None:
        ablate = (self.ablate,) if isinstance(self.ablate, str) else self.ablate
        for name in ablate:
            if name not in ABLATIONS:
                raise InputError(f"Unknown ablation {name!r}; choose from {', '.join(ABLATIONS)}.")
        # One spelling for one meaning, since settings are also the keys of the caches.
        object.__setattr__(self, "ablate", tuple(name for name in ABLATIONS if name in ablate))
        object.__setattr__(self, "C", float(self.C))
        checks = {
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
        cuts = tuple(name for name in self.ablate if name in ("hard-pca", "top-r"))
        return Settings(
            seed=self.seed,
            ablate=cuts,
            top_r=self.top_r if "top-r" in cuts else Settings.top_r,
            center=self.center,
            prior_share=self.prior_share,
            max_train=self.max_train,
            device=self.device,
        )
