"""Steps through the dashboard, in Chromium and without a browser."""

import re

from streamlit.testing.v1 import AppTest

from specviz.ui.navigation import SECTIONS
from tests.helpers import ROOT

IDLE = '[data-testid=stApp][data-test-script-state="notRunning"]'
SYNTHETIC = {"set": "Synthetic", "syn_n": "500", "syn_d": "16", "syn_k": "3"}


def answer(page):
    return page.locator(".st-key-answer")


def go_to(page, title):
    page.wait_for_selector(IDLE)
    if section := next(name for name, pages in SECTIONS.items() if title in pages.values()):
        page.get_by_role("button", name=section).click()
    page.get_by_role("menuitem" if section else "link", name=title, exact=True).click()


def visit(stem, **query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=240)
    app.switch_page(f"pages/{stem}.py")
    app.query_params.update({key: value for key, value in query.items() if value is not None})
    return checked(app.run())


def checked(app):
    assert not app.exception, (app.exception[0].message, app.exception[0].stack_trace)
    return app


def text_of(app):
    """What is said, without the notes of the glossary."""
    return re.sub(r"</?span[^>]*>", "", " ".join(each.value for each in app.markdown))


def press(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())
