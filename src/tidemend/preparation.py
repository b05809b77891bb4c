"""From checked stations to the record that the fill methods are given."""

from collections.abc import Mapping
from pathlib import Path

from tidemend.catalog import Catalog
from tidemend.fill.record import Record
from tidemend.harmonize.station import Checked, check, harmonize
from tidemend.series import realign
from tidemend.sources.download import Cache
from tidemend.sources.station import gather, read_station
from tidemend.sources.uhslc_archive import Archive


def to_record(checked: Checked, neighbours: Mapping[str, Checked], *, latitude: float) -> Record:
    """Of the neighbours only the observations are taken, never their fills."""
    hours = checked.harmonized.hours
    levels = {
        name: realign(other.observed - other.distortion, other.harmonized.hours[0], hours)
        for name, other in neighbours.items()
    }
    return Record(
        hours, latitude, checked.observed, checked.hints, checked.distortion, checked.doubt, checked.censored, levels
    )


def prepare_alone(catalog: Catalog, base: Path, store: Path, station_id: str) -> Record:
    """A station's record, without Prefect, Dask or the gate."""
    archive = Archive(catalog.uhslc_url, Cache(store / "cache"))

    def checked(name: str) -> tuple[float, Checked]:
        station, series = read_station(gather(name, catalog.stations[name], base, archive))
        return station.latitude or 0.0, check(station, series, harmonize(station, series))

    latitude, own = checked(station_id)
    return to_record(
        own, {name: checked(name)[1] for name in catalog.stations[station_id].neighbours}, latitude=latitude
    )
