"""What is said about the fast mode, and the rule that no set is only partly in bfloat16."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from specviz.data.encoder_record import is_in_bfloat16
from specviz.errors import InputError
from specviz.extract.request import DELETE_OR_MOVE
from specviz.text import option

Remark = Callable[[str], None]
"""Called with a sentence about the run that cannot wait for its end."""

IN_BFLOAT16 = (
    "The network ran in bfloat16 ("
    + option("fast", True)
    + "), so the features differ slightly from those of float32."
)
_LONG_SECONDS = 120
_SECONDS_TO_JUDGE = 5


class FailsInBfloat16(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            "This model works in float32, but not in bfloat16. Extract it without the fast mode ("
            + option("fast", True)
            + f"). The cause was: {reason}"
        )


def changed_nothing(reason: str) -> str:
    return "The fast mode (" + option("fast", True) + f") changed nothing, since {reason}."


def check_one_precision(place: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """float16 is close enough to float32 to share a set with it. bfloat16 has three bits less."""
    if is_in_bfloat16(stored) == is_in_bfloat16(wanted):
        return
    if is_in_bfloat16(stored):
        way_on = "use the fast mode on a CPU that has bfloat16"
    else:
        way_on = "leave out the fast mode"
    raise InputError(
        f"{place} was computed in {stored.get('precision', 'float32')}, and this run would use "
        f"{wanted['precision']}. One set cannot have both. To keep it, {way_on} ("
        + option("fast", True)
        + "). Or start afresh. "
        + DELETE_OR_MOVE
    )


class LongJobHint:
    """Mentions the fast mode once, as soon as the pace shows that the job is long."""

    def __init__(self, total: int, remark: Remark) -> None:
        self._total = total
        self._remark = remark
        self._started = time.monotonic()
        self._has_judged = False

    def see(self, done: int) -> None:
        seconds = time.monotonic() - self._started
        if self._has_judged or seconds < _SECONDS_TO_JUDGE:
            return
        self._has_judged = True
        if seconds * (self._total - done) > _LONG_SECONDS * done:
            self._remark(
                "This will take a while. The processor has bfloat16, so the fast mode should "
                "shorten it, with slightly different features ("
                + option("fast", True)
                + "). To use it, stop this extraction and discard its unfinished work."
            )
