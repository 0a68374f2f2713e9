"""Running text in which each word of the glossary explains itself, on a hover, tap or focus."""

import re
from collections.abc import Callable
from html import escape

from specviz.bounds import CERTIFICATES
from specviz.glossary import GLOSSARY, Definition

_ENTRIES = [
    *(
        Definition(each.title, f"A proved bound on the error. {each.covers}")
        for each in CERTIFICATES.values()
    ),
    # The longest first, so that "prior rows" is not taken for "prior".
    *(GLOSSARY[word] for word in sorted(GLOSSARY, key=len, reverse=True)),
]
_WORDS = re.compile(rf"(?<![\w-])(?:{'|'.join(f'({each.spelt})' for each in _ENTRIES)})(?![\w-])")


def marker() -> Callable[[str], str]:
    """It adds HTML to Markdown whose names are escaped, for the first use of each word only."""
    seen: set[Definition] = set()

    def mark(match: re.Match[str]) -> str:
        entry = _ENTRIES[(match.lastindex or 0) - 1]
        if entry in seen:
            return match[0]
        seen.add(entry)
        meaning = escape(entry.sentence.replace("**", ""))
        return f'<span class="word" tabindex="0" data-meaning="{meaning}">{match[0]}</span>'

    return lambda text: _WORDS.sub(mark, text)


def marked(text: str) -> str:
    return marker()(text)
