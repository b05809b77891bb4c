"""Words for a station's zero."""

import re


def datum_note(datum: str) -> str:
    """What a station's zero is, if tidemend has made up its name; or nothing."""
    if re.match(r"UHSLC \d+", datum):
        return "the gauge's own zero in that record of UHSLC's, and no chart datum or land datum"
    return ""
