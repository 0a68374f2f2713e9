"""The keywords about reading, for editors and type checkers. A test holds them to `Choices`."""

from dataclasses import fields
from typing import Any, TypedDict

from specviz.data.decision import Choices

CHOICES = tuple(each.name for each in fields(Choices))


class FurtherChoices(TypedDict, total=False):
    """Those that `load` does not list in its signature."""

    ids_key: str | None
    groups_key: str | None
    split_key: str | None
    channels: str | None
    pieces: str | None
    join: str | None
    minus_one: str | None
    spellings: str | None


class ChoiceKeywords(FurtherChoices, total=False):
    features_key: str | None
    labels_key: str | None
    pooling: str | None


class ReadingKeywords(ChoiceKeywords, total=False):
    labels: Any
    test: Any
    test_labels: Any
    prior: Any
    groups: Any
