"""Plotly figures of results, for the dashboard, the report and notebooks alike."""

from specviz.figures.ablations import ablation_rows
from specviz.figures.bound_bars import bounds, paper_waterfall, waterfall
from specviz.figures.budget import label_budget
from specviz.figures.clusters import cluster_errors
from specviz.figures.compare import against_error, regularisation_paths, score_intervals
from specviz.figures.directions import where_labels_live
from specviz.figures.drilldown import (
    commonest_mistakes,
    confusion_matrix,
    loss_by_class,
    margin_histogram,
)
from specviz.figures.eigenvalues import cumulative_variance, spectra
from specviz.figures.phi import class_heat_map, complexity
from specviz.figures.recommendation import differences, error_against_cost, in_order
from specviz.figures.waterfilling import water_filling

__all__ = [
    "ablation_rows",
    "against_error",
    "bounds",
    "class_heat_map",
    "cluster_errors",
    "commonest_mistakes",
    "complexity",
    "confusion_matrix",
    "cumulative_variance",
    "differences",
    "error_against_cost",
    "in_order",
    "label_budget",
    "loss_by_class",
    "margin_histogram",
    "paper_waterfall",
    "regularisation_paths",
    "score_intervals",
    "spectra",
    "water_filling",
    "waterfall",
    "where_labels_live",
]
