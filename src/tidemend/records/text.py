"""Users' text on its way to a terminal."""

import re

# Control characters, but for the tab and the line feed; and those that reverse the direction of the text.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """With each character that a terminal would obey spelt out, as in \\x1b."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
