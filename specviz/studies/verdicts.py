"""The sentences that answer a comparison."""

from dataclasses import replace

from specviz.studies.recommendation import NEARLY_AS_GOOD, Contest, Recommendation
from specviz.text import Text, joined, listed, named
from specviz.words import population

NOTHING_TO_GRADE_BY = "No score can be graded, since these sets have no shared held-out error."
_MOST_NAMED = 4


def answer(contest: Contest, found: Recommendation | None) -> Text:
    """Which encoder to use, what is proved of it, and how the others stand."""
    if found is None:
        return _why_none(contest)
    if found.in_doubt:
        return (
            "No encoder can be recommended yet. " + named(found.best) + " makes the fewest "
            "mistakes, but a check of the rows failed, so the errors and ties may mislead and "
            "nothing is proved. The warning says what to do."
        )
    proved = f"With probability {1 - contest.delta:.10g}, its error is at most "
    proved += found.quote.in_sentence()
    proved += f". That is proved, and allows for picking among {len(contest.candidates)}."
    return joined(
        [_pick(contest, found), proved, _others(contest, found), _cheaper(contest, found)]
    )


def ranking_alone(contest: Contest) -> Text:
    """What can be said before the assumptions have been checked."""
    if (found := contest.recommendation()) is None:
        return _why_none(contest)
    return joined([_pick(contest, found), _others(contest, found)])


def _pick(contest: Contest, found: Recommendation) -> Text:
    probe = contest.probe(found.best)
    if found.vacuous:
        pick = named(found.best) + " makes the fewest mistakes, but is not shown to beat a guess."
    else:
        pick = "Use " + named(found.best) + "."
    tested = f"{len(probe.test_rows):,} {population('test', contest.has_groups)}"
    return pick + f" Its tuned probe errs on {probe.test_error:.3f} of {tested}."


def _others(contest: Contest, found: Recommendation) -> Text:
    if not found.tied_with:
        low, high = found.lead_interval
        interval = f"{low:+.3f} to {high:+.3f}".replace("-", "−")
        lead = f" by {found.lead:.3f} (95% paired interval {interval})."
        return "It leads " + named(found.runner_up) + lead
    rivals = [named(each) for each in found.tied_with[:_MOST_NAMED]]
    if len(found.tied_with) > _MOST_NAMED:
        rivals.append(Text(f"{len(found.tied_with) - _MOST_NAMED} more"))
    unit = contest.unit
    tie = f"There are too few {unit} to tell it from " + listed(rivals)
    with_folds = [contest.probe(each).error_with_folds for each in (found.best, found.runner_up)]
    if with_folds[0] < with_folds[1]:
        tie += f", so it was picked by its mistakes on the test {unit} and in cross-validation"
    return (
        tie + f". About {found.more_rows:,} more test {unit} would show a difference of "
        f"{found.for_a_gap_of:g}."
    )


def _cheaper(contest: Contest, found: Recommendation) -> Text:
    if found.cheapest is None or found.vacuous:
        return Text()
    quote = replace(contest.quote(found.cheapest), only_like=found.quote.only_like)
    offer = named(found.cheapest) + f" is cheaper ({_price(contest, found)}), and is shown to be "
    offer += f"at most {NEARLY_AS_GOOD} worse. It errs on "
    offer += f"{contest.probe(found.cheapest).test_error:.3f}, and its own bound is "
    return offer + quote.in_sentence() + "."


def _price(contest: Contest, found: Recommendation) -> str:
    pair = [contest.names.index(str(each)) for each in (found.cheapest, found.best)]
    (parameters, width), (best_parameters, _) = contest.prices(pair)
    if parameters >= best_parameters:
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
