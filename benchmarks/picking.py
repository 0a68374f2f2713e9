"""How much error the recommendation gives up with few labels, on the demo's five encoders."""

import numpy as np

import specviz
from benchmarks.measure import Options, report
from specviz.analysis.fitting import fit_with_anchor
from specviz.analysis.prepare import read_rows
from specviz.arrays import Floats
from specviz.data import demo
from specviz.data.load import from_arrays
from specviz.progress import silent
from specviz.studies.recommendation import hold_contest
from specviz.studies.workbench import Workbench

DRAWS = 24


def given_up(labels: int, draws: int = DRAWS) -> dict[str, Floats]:
    """For each rule and draw, the pick's error on the other rows, less that of the best probe."""
    sets = [specviz.load(address) for address in demo.ENCODERS]
    features, truth = [each.features[:].astype(np.float32) for each in sets], sets[0].labels
    settings = specviz.Settings()
    losses: dict[str, list[float]] = {"test rows plus folds": [], "test rows alone": []}
    for draw in range(draws):
        chosen, others = np.split(np.random.default_rng(draw).permutation(len(truth)), [labels])
        benches = [Workbench(from_arrays(rows[chosen], truth[chosen])) for rows in features]
        true_errors = []
        for bench, rows in zip(benches, features, strict=True):
            layout = bench.layout(settings.for_tuning())
            probe = fit_with_anchor(read_rows(layout, silent), settings.for_tuning(), silent).probe
            scores = layout.reader.transform.apply_to_raw(rows[others]) @ probe.weights
            true_errors.append(np.mean(scores.argmax(axis=1) != truth[others]))
        contest = hold_contest(benches, settings)
        picks = contest.order[0], int(contest.errors.argmin())
        for own, pick in zip(losses.values(), picks, strict=True):
            own.append(true_errors[pick] - min(true_errors))
    return {rule: np.array(own) for rule, own in losses.items()}


def run(options: Options) -> None:
    for labels in (100, 200, 400):
        ours, other = given_up(labels).values()
        spread = ours.std(ddof=1) / np.sqrt(len(ours))
        measured = f"{ours.mean():.4f} ± {spread:.4f}; by test rows alone {other.mean():.4f}"
        is_met = None if labels < 200 else bool(ours.mean() <= 0.01)
        report(f"error given up with {labels} labels", measured, "at most 0.01", is_met)
