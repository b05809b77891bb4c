"""Where a command's text goes."""

import sys
from collections.abc import Iterable
from pathlib import Path

from tidemend.disk import replacing
from tidemend.errors import TidemendError


def write_text(text: str | Iterable[str], output: Path | None) -> None:
    if output and output.suffix.lower() in (".nc", ".parquet"):
        raise TidemendError(f"this is written as text, so it cannot go to a {output.suffix} file")
    pieces = [text] if isinstance(text, str) else text
    if output:
        with replacing(output) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(pieces)
    else:
        sys.stdout.writelines(pieces)
