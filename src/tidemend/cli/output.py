"""Where a command's text goes."""

import sys
from pathlib import Path

from tidemend.disk import replacing
from tidemend.errors import TidemendError


def write_text(text: str, output: Path | None) -> None:
    if output and output.suffix.lower() in (".nc", ".parquet"):
        raise TidemendError(f"this is written as text, so it cannot go to a {output.suffix} file")
    if output:
        with replacing(output) as scratch:
            scratch.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
