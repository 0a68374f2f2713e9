"""Changes that might tighten a bound, each with its effect recomputed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from specviz.analysis.diagnosis import doubt_about, lower_elsewhere
from specviz.analysis.results import Analysis, Check
from specviz.analysis.settings import PRIOR_SHARES, TRUNCATIONS, TUNED, Settings
from specviz.bounds import CERTIFICATES, by_need, lowest_of_each_need, titled
from specviz.bounds.drawn import Drawn
from specviz.display.result import Result
from specviz.display.sections import (
    Answer,
    Details,
    Section,
    Table,
    rate,
)
from specviz.errors import DeviceError, InputError
from specviz.progress import Progress, silent, step
from specviz.quote import Quote
from specviz.studies.workbench import Workbench
from specviz.text import Text, joined, option
from specviz.theory.crossvalidation import CANDIDATES

LEAST_GAIN = 0.005  # of the certificate
MOST_HARM = 0.02  # to the held-out error
_PICKING = (
    "Unless picking it is covered, a figure is a certificate only if you had chosen that change "
    "beforehand. To pick the best of five, say, divide δ by five, or confirm your pick on new rows."
)


@dataclass(frozen=True)
class Remedy:
    title: str
    settings: Settings
    keeps_rows: bool  # and so the prior: only W or the posterior changes
    quotes: dict[str, Quote]
    test_errors: dict[str, float | None]  # of the probe that each certificate covers
    errors: dict[str, float]  # the same, or the train error where there are no test labels
    vacuous_at: float
    test_error: float | None  # of the fitted probe

    @classmethod
    def of(cls, title: str, analysis: Analysis, before: Settings) -> "Remedy":
        probes = {kind: analysis.classifier(kind) for kind in analysis.certificates}
        return cls(
            title,
            analysis.settings,
            analysis.settings.for_rows() == before.for_rows(),
            {kind: each.quote for kind, each in analysis.certificates.items()},
            {kind: probe.test_error for kind, probe in probes.items()},
            {k: p.train.error if p.test_error is None else p.test_error for k, p in probes.items()},
            analysis.vacuous_at,
            analysis.test_error,
        )

    @property
    def flags(self) -> str:
        """How the command gives this probe."""
        return self.settings.flags or "the defaults"

    def is_covered(self, kind: str) -> bool:
        """Whether the certificate still holds if this is picked after seeing its value."""
        return self.keeps_rows and CERTIFICATES[kind].holds_for_all_weights


@dataclass(frozen=True)
class Remedies(Result):
    now: Remedy
    tried: list[Remedy]
    lead: str = Drawn.key  # the certificate that the answer is about
    failed_checks: tuple[Check, ...] = ()

    def helping(self, kind: str) -> list[Remedy]:
        """Those that lower the certificate without harming the probe, the best first."""

        if self.now.quotes[kind].in_doubt:
            return []

        def helps(remedy: Remedy) -> bool:
            quote, error = remedy.quotes[kind], remedy.errors[kind]
            is_lower = quote.bound <= self.now.quotes[kind].bound - LEAST_GAIN
            # A vacuous bound on a probe that only guesses is no better for being lower.
            says_something = not quote.is_vacuous or error < 0.9 * remedy.vacuous_at
            is_harmless = error <= self.now.errors[kind] + MOST_HARM
            return is_lower and says_something and is_harmless and not quote.in_doubt

        return sorted(filter(helps, self.tried), key=lambda remedy: remedy.quotes[kind].bound)

    def verdict(self, kind: str) -> str:
        title = CERTIFICATES[kind].title
        if self.now.quotes[kind].in_doubt:
            opening = f"The {title} is in doubt, and no remedy mends that."
            return joined([opening, doubt_about(kind, self.failed_checks)])
        if not (helping := self.helping(kind)):
            opening = (
                f"Nothing helps the {title}: none of the {len(self.tried)} changes tried lowers "
                "it without harming its probe."
            )
            rest = "What is left for it is more labels (" + option("budget") + "), cleaner labels "
            return joined([opening, rest + "or another encoder.", self._elsewhere(kind)])
        best = helping[0]
        verdict = Text(
            f"{len(helping)} of the {len(self.tried)} changes tried can lower the {title}. "
            f"“{best.title}” takes it from {self.now.quotes[kind].text()} to ",
            best.quotes[kind].in_sentence(),
            ".",
        )
        if not best.is_covered(kind):
            verdict += " As the best of several, that figure is a guide, and not yet proved at δ."
        return joined([verdict, self._elsewhere(kind)]) if best.quotes[kind].caveat else verdict

    def _elsewhere(self, kind: str) -> str:
        """The other certificates that are lower, and those that a change helps."""
        helped = {
            key: helping[0].quotes[key]
            for key in self.now.quotes
            if key != kind and (helping := self.helping(key))
        }
        useful = lowest_of_each_need({key: q for key, q in helped.items() if not q.caveat})
        changes = f"Some changes do help {titled(useful)}." if useful else ""
        return joined([lower_elsewhere(kind, self.now.quotes), changes])

    title = "Remedies"

    def sections(self) -> Iterator[Section]:
        kinds = lowest_of_each_need(self.now.quotes)
        yield Answer(self.verdict(self.lead))
        shown = {kind: CERTIFICATES[kind].title for kind in (*kinds, self.lead)}
        rows = [
            {"change": remedy.title, "test_error": rate(remedy.test_error), **remedy.quotes}
            for remedy in (self.now, *self.tried)
        ]
        titles = {"change": "change", "test_error": "error"} | shown
        yield Table("changes", rows, titles, f"Each row is a whole analysis. {_PICKING}")
        yield Details("What helps each certificate", lambda: [self.helping_table(self.now.quotes)])

    def helping_table(self, kinds: Iterable[str]) -> Table:
        rows = [
            {
                "certificate": CERTIFICATES[kind].title,
                "lowered to": remedy.quotes[kind],
                "error": rate(remedy.test_error),
                "by": remedy.title,
                "picking it is covered": remedy.is_covered(kind),
                "settings": remedy.settings.options or "the defaults",
            }
            for kind in by_need(kinds)
            for remedy in self.helping(kind)
        ]
        return Table(
            "remedies", rows, caption=_PICKING if rows else "Nothing helps.", asides=["by"]
        )

    def to_dict(self) -> dict[str, Any]:
        """For each certificate, what helps it."""
        return {
            kind: [
                {
                    "title": remedy.title,
                    "flags": remedy.flags,
                    "settings": remedy.settings.to_dict(),
                    "bound": remedy.quotes[kind].bound,
                    "test_error": remedy.test_errors[kind],
                    "covered": remedy.is_covered(kind),
                }
                for remedy in self.helping(kind)
            ]
            for kind in self.now.quotes
        }


def remedies(bench: Workbench, settings: Settings, progress: Progress = silent) -> Remedies:
    def compute() -> Remedies:
        current = bench.analysis(settings)
        changes = dict(_changes(settings, current.probe.C, current.d))
        tried = []
        for index, (title, change) in enumerate(changes.items()):
            report = step(progress, index, len(changes), title)
            try:
                result = bench.analysis(replace(settings, **change), report)
            except DeviceError:
                raise
            except InputError:  # too few rows for it, or it would change the user's head
                continue
            if "prior_share" in change and result.n_prior == current.n_prior:
                continue  # the user's own prior rows leave no share to change
            tried.append(Remedy.of(title, result, settings))
        return Remedies(
            Remedy.of("As it is", current, settings),
            tried,
            current.kind_to_debug,
            tuple(current.failed_checks.values()),
        )

    return bench.cached(("remedies", settings), compute)


def _changes(now: Settings, C: float, d: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Those that read the same rows come together, so that they share one reading of them."""
    for verb, wanted in (("Lower", C / 10), ("Raise", C * 10)):
        if now.head is None and (value := _nearest(CANDIDATES.tolist(), wanted)) != C:
            yield f"{verb} C to {value:g}", {"C": value, "cross_validate": False}
    if now.beta is not None:
        yield "Search over β", {"beta": None}
    if not now.train_on_bound:
        yield "Train on the bound", {"train_on_bound": True}
    if not now.intercept:
        yield "Add an intercept", {"intercept": True}
    if now.center:
        yield "Stop centring", {"center": False}
    else:
        yield "Centre, with an intercept", {"center": True, "intercept": True}
    if not now.is_tuned:
        yield "Tune the probe", TUNED
    cuts = [kept for kept in TRUNCATIONS if kept < min(d, 100)]
    for kept in cuts[-2:]:
        yield f"Keep the top {kept} directions", {"ablate": (*now.ablate, "top-r"), "top_r": kept}
    for wanted in (now.prior_share + 0.2, now.prior_share - 0.1):
        if (share := _nearest(PRIOR_SHARES, wanted)) != now.prior_share:
            yield f"Give the prior {share:.0%} of the rows", {"prior_share": share}


def _nearest(offered: Sequence[float], wanted: float) -> float:
    """Among the values that the dashboard's controls offer, so that it can be applied there."""
    return min(offered, key=lambda value: abs(value - min(wanted, max(offered))))
