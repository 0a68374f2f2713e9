"""The lesson: its order of words, and that trying each step bears out its right answer."""

import re

import pytest

from specviz.glossary import GLOSSARY
from specviz.ui import tooltips, wording
from specviz.ui.lesson_text import STEPS
from tests.ui.driving import checked, text_of, visit


def outcome(step, **controls):
    """The bold figures of the sentence under a step's controls."""
    app = visit("learn", step=step, **{key: str(value) for key, value in controls.items()})
    assert not app.warning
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
        assert app.get("plotly_chart") and step.because not in text_of(app)
        for choice in step.choices:
            text = text_of(checked(app.main.radio[0].set_value(choice).run()))
            assert ("**Right.**" in text) == (choice == step.choices[step.right])
            assert step.because in text
        assert app.main.button[-1].label.startswith("Next") == (at + 1 < len(STEPS))
        checked(app.main.button[-1].click().run())


# By step: the right answer, the controls before and after, and what must then be seen.
TRIALS = {
    "puzzle": ("Twice", {"width": 64}, {"width": 128}, lambda a, b: b[0] == 2 * a[0]),
    "few-directions": ("It falls", {}, {"decay": 2}, lambda a, b: b[0] < a[0] / 2),
    "noise": ("top 4", {}, {"shake": 1}, lambda a, b: b[0] - a[0] > 3 * (b[1] - a[1]) > 0),
    "price-of-learning": (
        "Fewer mistakes and more KL",
        {},
        {"squeeze": 100},
        lambda a, b: b[0] < a[0] and b[1] > a[1],
    ),
    "water-filling": ("Over twice", {}, {"even": "true"}, lambda a, b: b[0] > 2 * a[1]),
    "kl-to-bound": (
        "the same",
        {},
        {"nats": 400, "rows": 4000},
        lambda a, b: abs(a[0] - b[0]) < 0.02,
    ),
    "chain": (
        "It falls for 1",
        {},
        {"steepness": 2},
        lambda a, b: all(b[i] < a[i] / 4 for i in range(3)),
    ),
    "real-images": (
        "below that of guessing",
        {},
        {"train_rows": 300},
        lambda a, b: a[2] < b[2] < 0.8,
    ),
    "summary": ("No", {}, {"other": "MAE-B"}, lambda a, b: b[0] < b[2] / 4 and b[1] > b[3]),
    "flaw-in-the-formula": (
        "At least 0.99",
        {},
        {"noise_seed": 1},
        lambda a, b: a[1] == 0.695 and b[1] < b[0] == 0.99 <= b[2],
    ),
    "back-to-the-probe": ("falls towards 1", {}, {"theta": 2}, lambda a, b: 1 < b[0] < a[0] == 2),
    "confidence": (
        "fails more often",
        {"draws": 20},
        {"draws": 20, "risk": 0.5},
        lambda a, b: b[0] > a[0] and b[1] == 0,
    ),
}


@pytest.mark.parametrize("key", STEPS)
def test_trying_a_step_shows_its_right_answer(key):
    right, before, after, is_seen = TRIALS[key]
    assert right in STEPS[key].choices[STEPS[key].right]
    assert is_seen(outcome(key, **before), outcome(key, **after))


def test_what_the_answers_add_is_true_too():
    _, kl, steep, flat = outcome("chain", steepness=2, home=100)
    assert steep > flat and kl > 4 * outcome("chain", steepness=2)[1]
    assert "(vacuous)" in text_of(visit("learn", step="real-images", train_rows="100"))
    real = text_of(visit("learn", step="real-images")).partition("**Try it.**")[2]
    assert "3,840 weights" in real and "vacuous" not in real


def test_a_word_is_explained_once_and_never_inside_a_name():
    text = tooltips.marker()(
        f"The KL of {wording.markdown('DINOv2-S <i>')} is a KL, and S is high."
    )
    assert re.findall(r">(\w+)</span>", text) == ["KL", "S"]
    assert "is high" in text.rpartition("</span>")[2] and "\\<i" in text


@pytest.mark.parametrize(
    ("released", "number"), [("5 Margins", 11), ("3 Clouds", 4), ("6 kl inversion", 6)]
)
def test_a_released_link_opens_its_step(released, number):
    app = visit("learn", step=released)
    assert STEPS[app.selectbox(key="step").value].title.startswith(f"{number}. ")
    assert not app.warning
