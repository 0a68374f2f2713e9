"""The sentences that answer a comparison, shared by the page, the terminal and the report.

`name` marks an encoder's name in the output's own way, and keeps it text.
"""

from collections.abc import Callable

import numpy as np

from specviz.bounds.base import rounded_up
from specviz.studies.recommendation import Contest, Recommendation
from specviz.words import listed, population

Name = Callable[[str], str]


def answer(contest: Contest, found: Recommendation | None, shifted: bool, name: Name = str) -> str:
    """Which encoder to use, and what is proved. `shifted`: the test rows are from elsewhere."""
    if found is None:
        return ranking_alone(contest, name)
    if found.bound is None:
        return (
            f"No encoder can be recommended yet. {name(found.best)} has the lowest held-out error, "
            f"but a check of the rows failed ({', '.join(found.in_doubt)}), so the errors and ties "
            "may mislead and nothing is proved. The warning says what to do."
        )
    bound, new = f"at most {rounded_up(found.bound)}", population("new", contest.has_groups)
    if shifted:
        new += " like the test rows"
    if found.vacuous:
        proved = (
            f"All that is proved is an error of {bound} on {new}, which is no better than always "
            "naming the commonest class."
        )
    else:
        proved = (
            f"With probability {1 - contest.delta:.10g}, the tuned probe on {name(found.best)} "
            f"has an error of {bound} on {new}. That is "
            f"proved, and allows for picking the best of {len(contest.candidates)}."
        )
    return f"{ranking_alone(contest, name)} {proved}"


def ranking_alone(contest: Contest, name: Name = str) -> str:
    """What can be said before the assumptions have been checked."""
    if (found := contest.recommendation()) is None:
        return _why_none(contest, name)
    best, rows = name(found.best), len(contest.paired[0].test_rows)
    error = f"{np.min(contest.errors):.3f} on {rows:,} {population('test', contest.has_groups)}"
    low, high = found.lead_interval
    lead = (
        f"leads {name(found.runner_up)} by {found.lead:.3f}"
        if found.lead
        else f"is exactly level with {name(found.runner_up)}"
    ) + f" (95% paired interval {low:+.3f} to {high:+.3f})".replace("-", "−")
    if not found.tied_with:
        return f"Use {best}. Its tuned probe has the lowest error, {error}, and {lead}."
    level = listed([name(each) for each in (found.best, *found.tied_with)])
    several = " once all the comparisons are allowed for" * (low > 0)
    tie = f"{level} are tied: the test {contest.unit} cannot tell them apart{several}."
    if found.cheapest is not None:
        advice = "." if found.vacuous else ", so use that."
        tie += f" The cheapest is {name(found.cheapest)} ({_price(contest, found)}){advice}"
    return f"{tie} {best} has a tuned error of {error}, and {lead}."


def _price(contest: Contest, found: Recommendation) -> str:
    level = [contest.names.index(each) for each in (found.best, *found.tied_with)]
    (parameters, width), (next_parameters, _) = sorted(contest.prices(level))[:2]
    if parameters == next_parameters:
        return f"{width:,} features a row"
    return f"{parameters / 1e6:.3g} million parameters" if parameters else "no parameters"


def _why_none(contest: Contest, name: Name) -> str:
    if len(contest.candidates) == 1:
        return f"There is nothing to compare {name(contest.names[0])} with. Add other encoders."
    if contest.mismatches:
        return "No encoder is recommended, since the sets do not hold the same rows and labels."
    if any(each.obstacle for each in contest.candidates):
        return "No encoder is recommended, since not every set allows a probe."
    return "No encoder is recommended: without labelled test rows, only scores can be compared."
