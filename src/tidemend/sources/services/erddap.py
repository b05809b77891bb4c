"""Any dataset of an ERDDAP server's tabledap. Its metadata give the units, the position, the flags and the licence."""

import io
import math
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import pandas as pd

from tidemend.catalog.feeds import ErddapSource
from tidemend.catalog.fields import METRES_IN
from tidemend.errors import TidemendError
from tidemend.records.archived import Description, as_rows
from tidemend.records.hours import HOURS_PER_DAY, iso, to_hours
from tidemend.records.readings import Quality
from tidemend.sources.parsed import length_unit
from tidemend.sources.services.months import LEVEL
from tidemend.sources.services.shape import Asker, Position, Span, position, understanding
from tidemend.sources.services.windows import Answer, TooMuch, Windowed
from tidemend.sources.web import Manners, Reply

Metadata = dict[str, dict[str, str]]  # by variable, and NC_GLOBAL: its attributes, and under "" its type
_NO_ROWS, _NO_STATION = "Your query produced no matching results", "There are no matching stations"
_LASTING = (_NO_ROWS, "Query error", "Unrecognized", "unknown datasetID")
_QARTOD = {1: Quality.FINAL, 2: Quality.PROVISIONAL, 3: Quality.DOUBTFUL, 4: Quality.BAD, 9: Quality.BAD}
_LONGEST_LICENCE = 400
_MOST_CONFLICTING_SHARE = 0.02


def _pause(reply: Reply, usual: float | None) -> float | None:
    """Old servers give status 500 for what is no failure of theirs. Repeating a wrong request earns a ban."""
    if reply.status == httpx.codes.FORBIDDEN:
        return math.inf
    return None if usual is None or any(words in reply.words for words in _LASTING) else usual


_MANNERS = Manners(at_once=1, seconds_apart=2, pause=_pause)


def _read_metadata(path: Path) -> Metadata:
    metadata: Metadata = defaultdict(dict)
    with understanding("ERDDAP's description of a dataset"):
        table = pd.read_csv(path, encoding="latin-1", dtype=str, keep_default_na=False)
        for kind, variable, attribute, data_type, value in table[list(table)[:5]].itertuples(index=False):
            metadata[variable][attribute] = data_type if kind == "variable" else value
    if "time" not in metadata:
        raise TidemendError("it is not ERDDAP's description of a dataset with a `time`")
    return dict(metadata)


class Erddap(Windowed[ErddapSource]):
    OVERLAP_HOURS = 3 * HOURS_PER_DAY
    WINDOW_HOURS = 90 * HOURS_PER_DAY

    def _metadata(self, feed: ErddapSource) -> Metadata:
        return self.listed(f"{_base(feed)}/info/{feed.dataset}/index.csv", _read_metadata, _MANNERS)

    def locate(self, feed: ErddapSource) -> Position | None:
        """Only if the whole dataset is of one place."""
        metadata = self._metadata(feed)
        ranges = [metadata.get(name, {}).get("actual_range", "").split(",") for name in ("latitude", "longitude")]
        if any(len({end.strip() for end in ends}) > 1 for ends in ranges):
            return None
        with understanding("a position"):
            return position(*(ends[0] for ends in ranges))

    def ask(self, feed: ErddapSource, asker: Asker, span: Span) -> Answer:
        metadata, level = self._metadata(feed), str(feed.level)
        if unknown := [name for name in (level, *feed.where) if name not in metadata]:
            known = ", ".join(name for name in metadata if name != "NC_GLOBAL")
            raise TidemendError(f"the dataset has no variable {unknown[0]}; it has {known}")
        metres, flag = _metres_in_unit(feed, metadata[level]), _flag_of(level, metadata)
        variables = [
            "time",
            level,
            *filter(None, [flag]),
            *(each for each in ("latitude", "longitude") if each in metadata),
        ]
        conditions = [f"{name}={_literal(value, metadata[name])}" for name, value in feed.where.items()]
        conditions += [f"time>={iso(span[0])}", f"time<={iso(span[1])}"]
        query = "&".join(quote(part, safe=",=:") for part in [",".join(variables), *conditions])
        reply = self.cache.web.get(f"{_base(feed)}/tabledap/{feed.dataset}.csv?{query}", _MANNERS)
        about = Description(name=feed.origin, credit=_credit(metadata.get("NC_GLOBAL", {}), feed))
        if reply.status == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            raise TooMuch(str(reply))
        if reply.status != httpx.codes.OK:
            if _NO_ROWS in reply.words and _NO_STATION not in reply.words:
                return Answer({}, about)
            raise TidemendError(str(reply))
        with understanding("ERDDAP's table"):
            table = _table(reply.body, variables).dropna(subset=["time", level])
            return _answer(table, table[level].to_numpy(float) * metres, flag, about)


def _base(feed: ErddapSource) -> str:
    return str(feed.url).rstrip("/").removesuffix("/erddap") + "/erddap"


def _literal(value: str, attributes: dict[str, str]) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"' if attributes.get("") in ("String", "char") else value


def _metres_in_unit(feed: ErddapSource, attributes: dict[str, str]) -> float:
    stated = length_unit(attributes.get("units", ""))
    if stated and feed.units and stated != feed.units:
        raise TidemendError(f"the dataset gives {feed.level} in {stated}, and the catalog says {feed.units}")
    if not (units := stated or feed.units):
        raise TidemendError(f"{feed.level} has the units {attributes.get('units')!r}. If it is a level, set `units`")
    return METRES_IN[units]


def _flag_of(level: str, metadata: Metadata) -> str | None:
    """The variable that sums up QARTOD's tests. That of each test by itself is a string of digits."""
    related = [f"{level}_qc_agg", *metadata[level].get("ancillary_variables", "").split()]
    for name in (name for name in related if name in metadata):
        if name.endswith("_qc_agg") or metadata[name].get("standard_name") == "aggregate_quality_flag":
            return name
    return None


def _credit(attributes: dict[str, str], feed: ErddapSource) -> str:
    licence = " ".join(attributes.get("license", "").replace("\\n", " ").split())
    licence = licence if len(licence) <= _LONGEST_LICENCE else f"{licence[:_LONGEST_LICENCE]} [...]"
    source = ", ".join(filter(None, [attributes.get("institution"), f"ERDDAP dataset {feed.dataset}"]))
    return f"{source}. Its licence: {licence}" if licence else source


def _table(body: bytes, variables: list[str]) -> pd.DataFrame:
    """A server that fails midway may add its error to the rows, or just stop."""
    if not body.endswith(b"\n") or b"\nError {" in body:
        raise ValueError
    table = pd.read_csv(io.BytesIO(body), encoding="latin-1", skiprows=[1])  # that row has the units
    return table[variables]


def _answer(table: pd.DataFrame, levels: np.ndarray, flag: str | None, about: Description) -> Answer:
    times = pd.to_datetime(table["time"], format="ISO8601", utc=True).dt.tz_localize(None)
    # Times that are stored as days can fall a second short of their minute.
    hours = to_hours(times.mask(times.dt.second == 59, times.dt.ceil("min")))
    places = table.filter(["latitude", "longitude"]).dropna().round(2).drop_duplicates()
    conflicts = (pd.Series(levels).groupby(hours).nunique() > 1).sum()
    if len(places) > 1 or conflicts > max(1, _MOST_CONFLICTING_SHARE * len(hours)):
        raise TidemendError("it holds several stations or sensors. Pick one with `where`")
    verdicts = table[flag].map(_QARTOD).fillna(Quality.PROVISIONAL).to_numpy(int) if flag else Quality.FINAL
    if places.shape == (1, 2):
        about = about.model_copy(update={"position": position(*table.loc[places.index[0], list(places)])})
    return Answer({LEVEL: as_rows(hours, levels, verdicts)}, about)
