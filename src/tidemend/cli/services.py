"""Commands that ask the services, and store nothing."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from tidemend.catalog.entries import Catalog, Station
from tidemend.catalog.feeds import Served
from tidemend.catalog.loading import load_written_catalog
from tidemend.catalog.selection import select
from tidemend.cli import options
from tidemend.errors import TidemendError
from tidemend.records.findings import catalog_line
from tidemend.records.hours import hour_of
from tidemend.records.places import distance_km

if TYPE_CHECKING:
    from tidemend.records.archived import Delivery

_SAME_GAUGE_KM = 2  # the lists give positions to about a minute of arc
_PROBED = timedelta(days=14)


def find(
    near: Annotated[str, Option(metavar="LAT,LON", help="Degrees north and east, such as 14.68,-17.42.")],
    within: Annotated[float, Option(metavar="KM", min=0, help="How far to look.")] = 50,
) -> None:
    """List the gauges of UHSLC, the IOC and NOAA near a place, each with its source for the catalog."""
    from tidemend.cli.terminal import say
    from tidemend.sources.download import Cache
    from tidemend.sources.services.known import Services

    place, gauges, failures = _place(near), [], 0
    with tempfile.TemporaryDirectory() as folder:
        for kind, service in Services(Cache(Path(folder)), Catalog().uhslc_url).by_kind.items():
            try:
                gauges += [(each.position, each) for each in service.gauges() if each.position]
            except TidemendError as error:
                say(f"The gauges of {kind} are missing: {error}", is_error=True)
                failures += 1
    found = sorted(
        (pair for pair in gauges if distance_km(place, pair[0]) <= within), key=lambda pair: distance_km(place, pair[0])
    )
    for position, gauge in found:
        remark = f" ({gauge.remark})" if gauge.remark else ""
        say(f"{distance_km(place, position):.1f} km: {gauge.name}{remark}, at {position[0]:.3f}, {position[1]:.3f}")
        say(f"  - {catalog_line(gauge.entry)}")
        twins = [
            other for there, other in found if other is not gauge and distance_km(position, there) <= _SAME_GAUGE_KM
        ]
        if twins:
            names = (" ".join(map(str, twin.entry.values())) for twin in twins)
            say(f"  It is probably the same gauge as {' and '.join(names)}. List them as sources of one station.")
    if not found:
        say(f"No gauge is listed within {within:g} km.")
    raise Exit(1 if failures else 0)


def _place(text: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, text.split(","))
        if abs(latitude) <= 90 and abs(longitude) <= 360:
            return latitude, longitude
    except ValueError:
        pass
    raise TidemendError(f"{text!r} is no place: give the latitude and the longitude, such as 14.68,-17.42")


def probe(station: options.StationId, catalog: options.CatalogFile = options.DEFAULT_CATALOG) -> None:
    """Ask each of a station's services for its last fortnight, and say what came. Exits with 1 if one gave nothing."""
    from tidemend.cli.terminal import say
    from tidemend.sources.delivering import deliver
    from tidemend.sources.download import Cache
    from tidemend.sources.gathering import Gatherer, Held
    from tidemend.sources.remembering import Digests
    from tidemend.sources.services.known import Services
    from tidemend.sources.services.shape import Asker
    from tidemend.sources.station import with_position

    listed = load_written_catalog(catalog)
    select(listed, [station], [])
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        gatherer = Gatherer(catalog.parent, Services(Cache(Path(folder)), listed.uhslc_url), Digests(Path(folder)))
        recent = _of_the_last_days(listed.stations[station])
        inputs = gatherer.fetch(station, recent.model_copy(update={"drivers": ()}), Held())
        placed, today = inputs.station, datetime.now(UTC)
        for name, feed in inputs.station.model_copy(update={"drivers": recent.drivers}).feeds.items():
            asker = Asker(placed.position, (hour_of(today - _PROBED), hour_of(today)))
            found = inputs.files.get(name) or gatherer.files_of(feed, asker, is_held=False)
            delivery = deliver(feed, found, placed, {})[0]
            placed = with_position(placed, [delivery])
            failures += bool(delivery.problem or found.warnings)
            for line in (*_described(delivery), *found.warnings):
                say(f"{name}: {line}")
    raise Exit(1 if failures else 0)


def _of_the_last_days(station: Station) -> Station:
    """With nothing older to fetch, and no correction that could name a sensor which is silent now."""
    feeds: dict[str, list] = {"sources": list(station.sources), "drivers": list(station.drivers)}
    for listed in feeds.values():
        for place, feed in enumerate(listed):
            if isinstance(feed, Served) and feed.is_fetched:
                listed[place] = feed.model_copy(update={"since": (feed.until or datetime.now(UTC)) - _PROBED})
    return station.model_copy(update={key: tuple(listed) for key, listed in feeds.items()} | {"corrections": ()})


def _described(delivery: "Delivery") -> list[str]:
    from tidemend.records.archived import counted

    lines = [delivery.problem] if delivery.problem else []
    for series, rows in delivery.tables.items():
        values, about = rows["value"], delivery.descriptions[series]
        where = f", at {about.position[0]:.3f}, {about.position[1]:.3f}" if about.position else ""
        lines.append(
            f"{series}: {counted(rows['time'], 'value')}, between {values.min():g} and {values.max():g}{where}"
        )
    return lines + list(
        dict.fromkeys(f"credit: {each.credit}" for each in delivery.descriptions.values() if each.credit)
    )
