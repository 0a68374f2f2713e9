"""Keeping names from users as text."""

import re
from dataclasses import fields

from specviz.data.decision import Choices

_WORD_JOINER = "\u2060"
_CONTROLS = {
    "--tune --balanced": "“Tune the probe” with “Weight the classes equally”",
    "(--tune)": "in the sidebar",
    "--repeats drop": "under More settings, set “Exact repeats” to drop",
    "--repeats keep": "set “Exact repeats” to keep",
    "name it as the groups (--groups)": "group them by it",
    "say so (--groups none)": "say so",
    "as the groups (--groups)": "under Groups",
    "(--groups)": "(add the features again on the Features page, with their groups)",
    "(--labels)": "under “To read the images otherwise”",
    "(--weights-key)": "under “Backbone in a checkpoint”",
    "with --weights": "under “Checkpoints”",
    "(--class-level)": "under “Class level”",
    "(--pixel-range)": "under “Black level” and “White level”",
    "(--prior)": "(add them as a prior file on the Features page)",
    "(--remedies)": "in the Debugger",
    "(--budget)": "in the Debugger",
}


def markdown(text: object) -> str:
    """Text that Streamlit's Markdown shows as it is: no link, image, formula or emoji."""
    # Addresses and :codes: are found after escapes are undone, so those are broken invisibly.
    broken = re.sub(r"(:(?=\S)|@|(?i:www)(?=\.))", rf"\1{_WORD_JOINER}", str(text))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(broken.split()))


def bold(name: str) -> str:
    return f"**{markdown(name)}**"


def message(text: object) -> str:
    """A message of the library as Markdown, naming the dashboard's controls for its flags."""
    worded = str(text)
    for flag, control in _CONTROLS.items():
        worded = worded.replace(flag, control)
    for each in fields(Choices):
        flag = f"--{each.name.replace('_', '-')}"
        worded = worded.replace(f"({flag})", f"under “{each.metadata['title']}”")
        worded = worded.replace(f"{flag} ", f"set “{each.metadata['title']}” to ")
    return markdown(worded)
