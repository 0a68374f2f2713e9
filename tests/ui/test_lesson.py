"""The lesson's page and its order of words. Its claims are held in test_lesson_claims.py."""

import re

import pytest

import specviz
from specviz.data import demo
from specviz.data.images.thumbnails import thumbnails
from specviz.data.synthetic import RANGES
from specviz.glossary import GLOSSARY
from specviz.studies import lesson
from specviz.ui import tooltips, wording
from specviz.ui.lesson_experiments import TELLING
from specviz.ui.lesson_text import STEPS
from tests.helpers import ROOT
from tests.ui.driving import checked, press, text_of, visit


def tried(step, **controls):
    """The page of a step, with its experiment open."""
    app = visit("learn", step=step, **{key: str(value) for key, value in controls.items()})
    assert not app.warning
    if step in TELLING and not controls:
        press(app, "Open it without predicting")
    return app


def figures_in(app):
    """The bold figures of the sentence under a step's controls."""
    said = text_of(app).partition("**Try it.**")[2]
    return [float(each.replace(",", "")) for each in re.findall(r"\*\*([\d.,]+).*?\*\*", said)]


def test_no_word_of_the_glossary_is_used_before_the_paragraph_that_explains_it():
    texts = [
        text
        for step in STEPS.values()
        for text in (*step.paragraphs, step.question, *step.choices, step.because)
    ]
    used = set()
    for word, entry in GLOSSARY.items():
        spelt = re.compile(rf"(?<![\w-])(?:{entry.spelt})(?![\w-])")
        if first := next((text for text in texts if spelt.search(text.replace("*", ""))), None):
            assert entry.sentence in first, (word, first)
            used.add(word)
    assert used >= {"eigenvalue", "KL", "nat", "margin", "certificate", "L", "Φ", "T"}


def test_the_lesson_from_start_to_end():
    app = visit("learn", draws="20")
    for at, step in enumerate(STEPS.values()):
        assert step.because not in text_of(app)
        for choice in step.choices:
            text = text_of(checked(app.main.radio[0].set_value(choice).run()))
            assert ("**Right.**" in text) == (choice == step.choices[step.right])
            assert step.because in text and app.get("plotly_chart")
        assert app.main.button[-1].label.startswith("Next") == (at + 1 < len(STEPS))
        checked(app.main.button[-1].click().run())


@pytest.mark.parametrize("key", TELLING)
def test_an_experiment_that_shows_the_answer_waits_for_the_prediction(key):
    app = visit("learn", step=key)
    assert not app.get("plotly_chart") and not figures_in(app)
    press(app, "Open it without predicting")
    assert app.get("plotly_chart") and STEPS[key].because not in text_of(app)
    controls = [*app.main.slider, *app.main.select_slider, *app.main.selectbox]
    controls += app.main.get("button_group")
    assert {control.key for control in controls} == {"step", *TELLING[key]}


# By step: the controls before and after, and what the page must then say.
TRIALS = {
    "puzzle": ({"width": 64}, {"width": 128}, lambda a, b: b[0] == 2 * a[0]),
    "few-directions": ({}, {"decay": 2}, lambda a, b: b[0] < a[0] / 2),
    "noise": ({"shake": 0}, {}, lambda a, b: b[0] - a[0] > 3 * (b[1] - a[1]) > 0),
    "price-of-learning": ({}, {"squeeze": 100}, lambda a, b: b[0] < a[0] / 2 and b[1] > a[1]),
    "water-filling": ({}, {"even": "true"}, lambda a, b: b[0] > 2 * a[0]),
    "kl-to-bound": ({}, {"nats": 400, "rows": 4000}, lambda a, b: abs(a[0] - b[0]) < 0.02),
    "chain": ({}, {"steepness": 2}, lambda a, b: all(b[i] < a[i] / 4 for i in range(3))),
    "real-images": ({}, {"train_rows": 300}, lambda a, b: a[2] < b[2] < 0.8),
    "pointing": ({}, {"pointed": "Coat"}, lambda a, b: a == b and a[0] > 200 > 2 * a[1]),
    "summary": ({}, {"other": "ResNet-18"}, lambda a, b: a[0] < a[2] / 4 and a[:2] != b[:2]),
    "flaw-in-the-formula": (
        {},
        {"noise_seed": 1},
        lambda a, b: a[1] == 0.695 and b[1] < b[0] == 0.99 <= b[2],
    ),
    "back-to-the-probe": ({}, {"theta": 2}, lambda a, b: 1 < b[0] < a[0] == 2),
    "confidence": (
        {"draws": 20},
        {"draws": 20, "risk": 0.5},
        lambda a, b: b[0] > a[0] and b[1] == 0,
    ),
}


@pytest.mark.parametrize("key", STEPS)
def test_a_steps_sentence_follows_its_controls(key):
    before, after, is_seen = TRIALS[key]
    assert is_seen(figures_in(tried(key, **before)), figures_in(tried(key, **after)))


def test_guessing_among_ten_equal_classes_errs_on_nine_tenths_however_few_the_rows():
    few, every = (text_of(tried("real-images", train_rows=rows)) for rows in (100, "all"))
    assert "Guessing errs on about 0.9." in few and "Guessing errs on about 0.9." in every
    assert "(vacuous)" in few and "counts as vacuous because" in few
    assert "3,840 weights" in every and "vacuous" not in every


def test_the_lesson_says_why_the_paper_formula_does_not_apply():
    said = text_of(tried("flaw-in-the-formula", noise_classes=5))
    assert "does not apply, since it needs a mean margin above zero" in said
    assert lesson.counterexample(5)[0].fitted.train.mean_margin <= 0


def test_the_pictures_are_those_that_are_pointed_at():
    clothes = specviz.load(demo.DEFAULT)
    naming = specviz.analyze(clothes).clusters.naming
    shown = [
        re.findall(r'<img src="([^"]+)"', each.proto.body)
        for each in tried("pointing", pointed="Bag").get("html")
    ]
    named, cluster, *_ = filter(None, shown)
    assert named == list(thumbnails(clothes, naming.rows).values())
    members = naming.members[naming.classes == clothes.classes.index("Bag")][0]
    assert set(cluster) == set(thumbnails(clothes, members[: len(cluster)]).values())


def test_a_fault_in_the_hidden_sidebar_does_not_block_the_lesson():
    link = {"set": "Synthetic"} | {f"syn_{name}": f"{RANGES[name][1]:.0f}" for name in "nd"}
    app = visit("learn", **link)
    assert app.get("plotly_chart") and not app.error
    assert "at most" in visit("overview", **link).error[0].value


def test_steps_are_numbered_in_order_and_referred_to_by_their_numbers():
    numbers = {key: int(step.title.partition(".")[0]) for key, step in STEPS.items()}
    assert list(numbers.values()) == list(range(1, len(STEPS) + 1))
    overview = (ROOT / "pages" / "overview.py").read_text("utf-8")
    assert f"Step {numbers['flaw-in-the-formula']} of the lesson" in overview
    assert f"(step {numbers['back-to-the-probe']})" in STEPS["real-images"].paragraphs[-1]


def test_a_word_is_explained_once_and_never_inside_a_name():
    text = tooltips.marker()(
        f"The KL of {wording.markdown('DINOv2-S <i>')} is a KL, and S is high."
    )
    assert re.findall(r">(\w+)</span>", text) == ["KL", "S"]
    assert "is high" in text.rpartition("</span>")[2] and "\\<i" in text


@pytest.mark.parametrize(
    ("released", "key"),
    [
        ("5 Margins", "back-to-the-probe"),
        ("3 Clouds", "price-of-learning"),
        ("6 kl inversion", "kl-to-bound"),
        ("8. Real images", "real-images"),
        ("9. Summary", "summary"),
        ("10. The flaw in the paper's formula", "flaw-in-the-formula"),
        ("11. Back to the probe itself (extra)", "back-to-the-probe"),
        ("12. What confidence means (extra)", "confidence"),
    ],
)
def test_a_released_link_opens_its_step(released, key):
    app = visit("learn", step=released, draws="20")
    assert app.selectbox(key="step").value == key and not app.warning


def test_a_link_under_another_spelling_still_has_its_refusals_told():
    app = visit("learn", step="2 d_eff", decay="99", delta="7")
    assert app.selectbox(key="step").value == "few-directions"
    assert "decay = 99" in app.warning[0].value and "delta = 7" in app.warning[0].value
    assert not checked(app.run()).warning
