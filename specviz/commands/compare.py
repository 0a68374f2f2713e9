"""`specviz compare`: recommend, score and rank several encoders."""

import argparse

from specviz.commands import shared
from specviz.studies.comparison import Comparison, compare
from specviz.studies.s_verdict import on_s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        metavar="FILE",
        nargs="+",
        help="features of the same images, or a folder of such sets",
    )
    add("--labels", metavar="FILE", help="labels for all of them, if in a file of their own")
    add("--max-labels", type=int, metavar="N", help="let the scores read only N labels")
    add("--quick", action="store_true", help="all but the resampled rival scores")
    add("--ordered", action="store_true", help="in the report, draw the sets as lines in order")
    shared.add_shared_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = shared.settings_from(arguments)
    shared.check_files(arguments, *arguments.files)
    benches = shared.benches_from(arguments.files, arguments)
    with shared.progress_bar() as progress:
        scored = 0 if arguments.quick else None
        comparison = compare(benches, settings, arguments.max_labels, scored, progress)
    shared.print_notes(comparison.warnings, "Warning: ")
    if arguments.report:
        from specviz.figures.report import comparison_report

        sets = [bench.feature_set for bench in benches]
        page = comparison_report(
            sets,
            comparison,
            ordered=arguments.ordered or all("layer" in each.provenance for each in sets),
        )
        shared.write(arguments.report, page)
    if arguments.json:
        shared.print_json(comparison.to_dict())
    else:
        _print(comparison, arguments.quick)


def _print(comparison: Comparison, quick: bool) -> None:
    from specviz.figures import compare_tables as tables

    print(shared.paragraph(comparison.answer(), 0))
    shared.print_table("By the tuned probe", tables.tuned(comparison.contest))
    print("", shared.paragraph(on_s(comparison), 0), sep="\n")
    shared.print_table("By S", tables.s_beside_tuned(comparison))
    title = "Bounds (certificates follow the paper formula, which is no guarantee)"
    shared.print_table(title, tables.bounds(comparison))
    if not quick:
        errors = comparison.tuned_errors
        shared.print_table("Scores", tables.scores(comparison))
        shared.print_table("Ranks", tables.ranks(comparison, errors))
        for probe, own in (("tuned", errors), ("paper's", comparison.paper_errors)):
            title = f"Agreement with the {probe} probe's held-out accuracy"
            shared.print_table(title, tables.scoreboard(comparison, own))
