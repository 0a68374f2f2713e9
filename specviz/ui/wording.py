"""The library's sentences as the dashboard's Markdown, with controls in the place of options."""

from dataclasses import fields

from specviz.analysis.settings import DECLARED
from specviz.data.decision import Choices
from specviz.display.markdown import escaped, strong
from specviz.text import Option, rendered
from specviz.ui import tooltips

_CONTROLS = {each.name: each.metadata["title"] for each in fields(Choices)}
_CONTROLS |= {name: each.control.label for name, each in DECLARED.items() if each.control}
_CONTROLS |= {
    "labels": "Table of file names and labels",
    "test": "List of the test files",
    "class_level": "Class level",
    "weights": "Checkpoints, one path a line",
    "weights_key": "Backbone in a checkpoint",
    "normalise": "Normalisation",
    "model_option": "Model options, one a line",
    "size": "Size in pixels",
    "out": "Name",
    "root": "Root folder",
    "download": "Download the benchmark",
    "class_names": "File of class names",
    "update": "Update the set of this name",
    "fast": "Use bfloat16 for speed",
}
# Options that are no single control.
_PLACES = {
    "groups": "“Groups” on the Features page",
    "pixel_range": "“Black level” and “White level”",
    "prior": "a prior file on the Features page",
    "by_layer": "in a terminal",
    "ablate": "a switch on the Ablations page",
    "remedies": "“Remedies” in the Debugger",
    "budget": "“Label budget” in the Debugger",
}


def control_for(option: Option) -> str:
    if option.name in _PLACES:
        return _PLACES[option.name]
    if option == Option("C", "cv"):
        option = Option("cross_validate", True)
    if option.name not in _CONTROLS:
        return option.as_flag
    control = f"“{_CONTROLS[option.name]}”"
    if option.value is None or option.value is True:
        return control
    return f"set {control} to {option.value}"


def markdown(text: str) -> str:
    """Nothing in `text` is taken for markup."""
    return rendered(text, escaped, strong, lambda option: escaped(control_for(option)))


def with_tooltips(text: str) -> str:
    """The same with HTML, in which each word of the glossary explains itself."""
    mark = tooltips.marker()
    return rendered(
        text,
        lambda words: mark(escaped(words)),
        lambda part: strong(part) if part.is_name else mark(strong(part)),
        lambda option: escaped(control_for(option)),
    )
