"""The sentences that answer a comparison."""

import numpy as np

from specviz.studies.recommendation import Contest, Recommendation
from specviz.text import Text, listed, named
from specviz.words import population

NOTHING_TO_GRADE_BY = "No score can be graded, since these sets have no shared held-out error."


def answer(contest: Contest, found: Recommendation | None) -> Text:
    """Which encoder to use, and what is proved."""
    if found is None:
        return ranking_alone(contest)
    best = named(found.best)
    if found.in_doubt:
        return (
            "No encoder can be recommended yet. " + best + " has the lowest held-out error, but a "
            "check of the rows failed, so the errors and ties may "
            "mislead and nothing is proved. The warning says what to do."
        )
    proved = f" With probability {1 - contest.delta:.10g}, the tuned probe on " + best
    proved += " has an error of at most " + found.quote.in_sentence()
    proved += f". That is proved, and allows for picking the best of {len(contest.candidates)}."
    return ranking_alone(contest) + proved


def ranking_alone(contest: Contest) -> Text:
    """What can be said before the assumptions have been checked."""
    if (found := contest.recommendation()) is None:
        return _why_none(contest)
    best = named(found.best)
    count = len(contest.paired[0].test_rows)
    error = f"{np.min(contest.errors):.3f} on {count:,} {population('test', contest.has_groups)}"
    low, high = found.lead_interval
    if found.lead:
        lead = "leads " + named(found.runner_up) + f" by {found.lead:.3f}"
    else:
        lead = "is exactly level with " + named(found.runner_up)
    lead += f" (95% paired interval {low:+.3f} to {high:+.3f}).".replace("-", "−")
    if not found.tied_with:
        return "Use " + best + f". Its tuned probe has the lowest error, {error}, and " + lead
    tie = listed([named(each) for each in (found.best, *found.tied_with)])
    tie += f" are tied: the test {contest.unit} cannot tell them apart"
    tie += " once all the comparisons are allowed for. " if low > 0 else ". "
    if found.cheapest is not None:
        tie += "The cheapest is " + named(found.cheapest) + f" ({_price(contest, found)})"
        tie += ". " if found.vacuous else ", so use that. "
    return tie + best + f" has a tuned error of {error}, and " + lead


def _price(contest: Contest, found: Recommendation) -> str:
    level = [contest.names.index(each) for each in (found.best, *found.tied_with)]
    (parameters, width), (next_parameters, _) = sorted(contest.prices(level))[:2]
    if parameters == next_parameters:
        return f"{width:,} features a row"
    return f"{parameters / 1e6:.3g} million parameters" if parameters else "no parameters"


def _why_none(contest: Contest) -> Text:
    if len(contest.candidates) == 1:
        only = named(contest.names[0])
        return "There is nothing to compare " + only + " with. Add other encoders."
    if contest.mismatches:
        reason = ", since the sets do not hold the same rows and labels"
    elif any(each.obstacle for each in contest.candidates):
        reason = ", since not every set allows a probe"
    else:
        reason = ": without labelled test rows, only scores can be compared"
    return Text(f"No encoder is recommended{reason}.")
