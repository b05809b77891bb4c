"""Fetch and archive YEARS from the IOC at URL, and write the processor's seconds to YEARS.txt. `run.py` calls it."""

import sys
import time
from pathlib import Path

import pandas as pd

from tidemend.catalog.entries import Catalog
from tidemend.flows.run import Run
from tidemend.stages.executor import Inline

if __name__ == "__main__":
    years, url = sys.argv[1:]
    since = pd.Timestamp.now("UTC") - pd.DateOffset(years=int(years))
    catalog = Catalog(stations={"port": {"sources": [{"kind": "ioc", "code": "abcd", "url": url, "since": since}]}})
    started = time.process_time()
    archived = Run(catalog, Path(), Path(f"store{years}"), Inline()).archived("port")
    if archived.problem or archived.warnings:
        sys.exit(f"{archived.problem} {archived.warnings}")
    Path(f"{years}.txt").write_text(str(time.process_time() - started))
