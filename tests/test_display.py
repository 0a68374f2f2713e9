"""A result describes itself once, and every form follows from that."""

import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from html import escape

import numpy as np
import plotly.graph_objects as go
import pytest
from markdown_it import MarkdownIt

import specviz
from specviz import figures
from specviz.cli import main
from specviz.display import frames, html, latex, markdown, terminal
from specviz.display.result import Result
from specviz.display.sections import Answer, Caution, Chart, Details, Paragraph, Rate, Table
from specviz.figures.report import report
from specviz.quote import Quote, percent
from specviz.studies import codec
from specviz.studies.budget import Budget
from specviz.text import as_flag, named, option, with_flags
from tests.helpers import blobs, patients, unavailable

X, Y = blobs(400, 12, 3)
AWKWARD = [
    r"\input{x} 50% a_b & #1 $x^2$ ~",
    "[b] *a* <b>|</b> `c` --x",
    'é ü ç ł ą Ж 猫 "q" 🙂\x1b[2J',
    "1. [a](http://b.example) www.c.example",
]


@dataclass(frozen=True)
class Toy(Result):
    """All that a new study has to write."""

    def sections(self):
        yield Answer(named("<cats>") + " win, at most " + Quote(0.1231).in_sentence() + ".")
        yield Caution("Tune it (" + option("tune", True) + ").")
        yield Table("toy", [{"name": "<cats>", "error": Rate(0.12345), "bound": Quote(0.1231)}])
        yield Chart("toy", lambda: go.Figure(go.Bar(y=[4321])))
        yield Details("More", lambda: [Paragraph("The fine print.")])


def test_a_toy_study_gets_every_form_without_code_for_any():
    toy = Toy()
    assert str(toy) == repr(toy)
    assert str(toy).splitlines() == [
        "<cats> win, at most 0.124.",
        "Warning: Tune it (tune=True).",
        "",
        "  name    error  bound",
        "  <cats>  0.123  0.124",
    ]
    assert toy.to_text(details=True).endswith("More\nThe fine print.")
    assert toy.answer() == toy.to_dict()["answer"] == "<cats> win, at most 0.124."
    assert "<strong>&lt;cats&gt;</strong>" in toy._repr_html_()
    assert toy.to_frame().iloc[0].tolist() == ["<cats>", 0.12345, 0.1231]
    assert r"| \<cats\> | 0.123 | 0.124 |" in toy.to_markdown()
    assert r"& 0.123 & 0.124 \\" in toy.to_latex()
    page = report(toy, [], specviz.Settings()).partition("<body>")[2]
    assert all(part in page for part in ("<td>0.124", "4321", "The fine print.", "--tune"))


@pytest.mark.parametrize(
    ("quote", "sentence", "cell"),
    [
        (Quote(0.95, vacuous_at=0.9), "0.950, which is vacuous", "0.950 (vacuous)"),
        (Quote(0.2, in_doubt=True), "0.200, which is in doubt", "0.200 (in doubt)"),
        (Quote(0.2, counts_groups=True), "on new groups (each group counts once)", "0.200"),
        (Quote(0.2, only_like="test rows"), "on new rows like the test rows", "0.200"),
        (
            Quote(0.3, 0.25, covers="the drawn probe"),
            "for the drawn probe (held-out error 0.250)",
            "0.300 (errs on 0.250)",
        ),
    ],
)
def test_a_quote_brings_its_caveats(quote, sentence, cell):
    assert sentence in quote.in_sentence() and quote.in_table() == cell


def test_a_percentage_has_the_digits_of_the_table():
    for error in np.arange(401) / 400:
        assert f"{float(percent(error)[:-1]) / 100:.3f}" == f"{error:.3f}"


def test_only_a_quote_is_rounded_up_and_names_stay_text_in_a_spreadsheet():
    cells = ["=1+1", "@x", " -2", Rate(0.35831), Quote(0.00001)]
    table = Table("t", [{"=name": cell} for cell in cells])
    assert table.as_text()[-2:] == [["0.358"], ["0.001"]]
    lines = frames.to_csv(table).decode("utf-8-sig").splitlines()
    assert lines == ["'=name", "'=1+1", "'@x", "' -2", "0.35831", "1e-05"]


def test_an_option_survives_the_cache_for_each_front_end(tmp_path):
    with (tmp_path / "t.npz").open("wb") as file:
        codec.dump("Say so (" + option("minus_one", "class") + ").", file)
    restored = codec.restore(tmp_path / "t.npz")
    assert restored == "Say so (minus_one='class')."
    assert with_flags(restored) == "Say so (--minus-one class)."


@pytest.mark.parametrize("name", AWKWARD)
def test_markdown_shows_a_name_as_it_is(name):
    sections = [Paragraph(name), Table("t", [{"name": name}])]
    page = MarkdownIt("commonmark").enable("table").render(markdown.render(sections, str))
    shown = escape(name.replace("\x1b", r"\x1b"))
    assert page.replace("\u2060", "").count(f">{shown}<") == 2


@cache
def awkward_comparison():
    sets = {name: (X[:, : 4 + 2 * at], Y) for at, name in enumerate(AWKWARD)}
    return specviz.compare(sets, quick=True)


def compiled(folder, document):
    """The words of the PDF."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        unavailable("pdflatex or pdftotext is not installed")
    (folder / "t.tex").write_text(document, "ascii")
    run = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    log = subprocess.run(run, cwd=folder, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0 and "Overfull" not in log.stdout, log.stdout[-2000:]
    return subprocess.check_output(["pdftotext", "-layout", folder / "t.pdf", "-"], text=True)


@pytest.mark.slow
def test_latex_compiles_with_names_as_text_and_the_papers_columns(tmp_path):
    found = awkward_comparison()
    words = compiled(tmp_path, latex.document(found.to_latex()))
    for part in (r"\input{x} 50%", "[b] *a* <b>|</b>", "--x", "[U+732B]", "paradigm", "kl form"):
        assert part in words
    probe = found.encoders[0].paper_probe
    assert probe.holdout.quote.text() in words and f"{probe.paper.bound:.3f}" in words


@pytest.mark.slow
def test_the_latex_of_every_study_fits_a_portrait_page_without_any_package(tmp_path):
    sets = {"a_1": (X, Y), "b&c": (X[:, :5], Y)}
    results = [
        specviz.analyze(X, Y),
        specviz.analyze(X),
        specviz.analyze(*patients(np.random.default_rng(0), 40)[:2]),
        specviz.ablations(X, Y),
        specviz.label_budget(X, Y),
        specviz.label_spectrum(sets),
        specviz.shift((X, Y), {"a_1": (X + 1, Y)}),
    ]
    body = "\\clearpage\n".join(each.to_latex() for each in results)
    words = compiled(tmp_path, latex.document(body))
    assert "Every certificate is in doubt" in words and "top-50 directions" in words


@pytest.mark.slow
def test_a_wide_table_goes_on_below_with_its_names(tmp_path):
    demo = specviz.load("demo:mae-base")
    sets = [replace(demo, name=name, features=demo.features[:][:, :8]) for name in ("MAE-B", "W")]
    found = specviz.compare(sets, quick=True)
    first, second = compiled(tmp_path, latex.document(found.to_latex())).split("encoder ")[1:3]
    assert "generative SSL" in first and "tuned" in second
    assert "MAE-B" in first and "MAE-B" in second


def test_the_papers_table_names_the_paradigm_only_of_published_weights():
    demo = specviz.load("demo:mae-base")
    known = replace(demo, features=demo.features[:][:, :8])
    own = replace(known, name="own", provenance=known.provenance | {"weights": {"file": "x"}})
    rows = specviz.compare([known, own], quick=True).table_to_publish().rows
    assert [row["paradigm"] for row in rows] == ["generative SSL", None]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["demo:dinov2-small", "synthetic:k=100,d=64,n=4000"])
def test_analyze_is_short_and_gives_the_answer_first(source, capsys):
    assert main(["analyze", source]) == 0
    text, analysis = capsys.readouterr().out, specviz.analyze(source)
    assert len(text.splitlines()) <= 25 and max(map(len, text.splitlines())) <= 100
    assert " ".join(text.split()).startswith(analysis.answer())
    marks = "errs on", "d_eff", "error at most", "paper formula, which", "Next"
    assert sorted(marks, key=text.index) == list(marks)
    rows = [line for line in text.splitlines() if line.startswith("  ") and "bound " in line]
    assert len(rows) >= 6 and set(rows) <= set(str(analysis).splitlines())
    assert main(["analyze", source, "--details"]) == 0
    details = capsys.readouterr().out
    assert details.startswith(text.rpartition("The rest is")[0]) and "--details" not in details
    assert "Near-copies" in details


def test_a_comparisons_frame_holds_its_printed_table():
    found = awkward_comparison()
    frame, table = found.to_frame(), found.table()
    assert frame["name"].tolist() == AWKWARD and set(table.columns) <= set(frame.columns)
    assert all(f"{error:.3f}" in str(found) for error in frame["tuned_error"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "start"), [(".md", "# "), (".TEX", r"\documentclass"), (".html", "<!doctype")]
)
@pytest.mark.parametrize("command", ["analyze", "compare", "shift"])
def test_the_ending_picks_the_form_of_a_report(command, ending, start, tmp_path):
    sets = ["synthetic:n=300,d=8,k=3", "synthetic:n=300,d=8,k=3,separation=1"]
    path = tmp_path / f"report{ending}"
    assert main([command, *sets[: 1 if command == "analyze" else 2], "--report", str(path)]) == 0
    assert path.read_text("utf-8").startswith(start)


@pytest.mark.slow
def test_sets_of_other_rows_are_not_said_to_share_them_nor_used_to_grade_scores():
    found = specviz.compare([(X, Y), (X[:300, :5], Y[:300]), (X[:200, :3], Y[:200])])
    page = report(found, [], found.settings).partition("<body>")[2]
    assert "share their test rows" not in page and "Spearman" not in page
    marks = [trace.marker.symbol for trace in figures.error_against_cost(found).data]
    assert marks == ["circle-open"] * 3


@pytest.mark.parametrize("renderer", [terminal, html, markdown])
def test_each_front_end_spells_an_option_in_a_cell(renderer):
    table = Table("t", [{"how": option("seed", 3)}])
    assert "--seed 3" in renderer.render([table], as_flag)
    assert table.as_text()[1] == ["seed=3"]


def test_sentences_in_a_table_wrap_within_their_column():
    lines = terminal.render([Table("t", [{"check": "a", "saw": "word " * 60}])]).splitlines()
    assert max(map(len, lines)) <= terminal.WIDTH
    assert [line.index("word") for line in lines[1:]] == [9] * 4


def test_the_answer_says_that_its_best_bound_is_of_the_fitted_probe():
    analysis = specviz.analyze(X[:100], Y[:100])
    assert analysis.drawn.bound < analysis.best_without_test_labels.bound
    assert "the best that is proved for this probe is" in analysis.answer()


@pytest.mark.slow
def test_remedies_show_the_certificate_that_they_speak_of_and_keywords_in_python():
    found = specviz.remedies(X[:100], Y[:100])
    titles = [title for title in found.table().columns.values() if title.endswith("bound")]
    assert any(f"the {title}" in found.answer().split(".")[0] for title in titles)
    text = found.to_text(details=True)
    assert "train_on_bound=True" in text and "--" not in text


def test_the_budget_does_not_trust_one_lucky_figure():
    quotes = [Quote(bound, vacuous_at=0.5) for bound in (0.45, 0.6, 0.4, 0.3)]
    counts, errors = np.array([50, 100, 200, 400]), np.zeros(4)
    budget = Budget(counts, errors, {"drawn": quotes}, errors, 0.5, 0.1)
    assert budget.answer().endswith("It is not vacuous from 200 labelled rows on.")


def test_the_fewest_rows_that_were_tried_are_not_called_a_turning_point():
    quotes = [Quote(bound, vacuous_at=0.5) for bound in (0.45, 0.42, 0.4, 0.3)]
    counts, errors = np.array([50, 100, 200, 400]), np.zeros(4)
    budget = Budget(counts, errors, {"drawn": quotes}, errors, 0.5, 0.1)
    assert budget.answer().endswith("It is not vacuous even with 50, the fewest that were tried.")
    assert figures.label_budget(budget).data[-1].name == "not vacuous even at 50"


def test_a_comparison_names_no_code_of_a_check_and_no_probe_that_it_lacks():
    near_copies = np.vstack([X[:150], X[:150] + 1e-5]), np.tile(Y[:150], 2)
    doubted = specviz.compare({"a": near_copies, "b": near_copies}, quick=True)
    assert "a check of the rows failed, so" in doubted.answer()
    assert "tuned probe" not in str(specviz.compare([X, X[:, :6]], quick=True))
