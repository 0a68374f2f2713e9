"""Keeping names from users as text."""

import re

_WORD_JOINER = "\u2060"


def markdown(text: object) -> str:
    """Text that Streamlit's Markdown shows as it is: no link, image, formula or emoji."""
    # Addresses and :codes: are found after escapes are undone, so those are broken invisibly.
    broken = re.sub(r"(:(?=\S)|@|(?i:www)(?=\.))", rf"\1{_WORD_JOINER}", str(text))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(broken.split()))
