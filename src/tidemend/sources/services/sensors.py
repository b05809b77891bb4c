"""Make a source of each sensor that one entry of the IOC's stands for."""

from collections.abc import Collection, Mapping

from pydantic import ValidationError

from tidemend.catalog.entries import Station
from tidemend.catalog.feeds import IocSource, Source
from tidemend.catalog.fields import explain
from tidemend.errors import TidemendError
from tidemend.sources.services.ioc import Ioc


def sensors_of(entry: IocSource, ioc: Ioc, station: Station, before: Station | None) -> list[IocSource]:
    """Those that the station had `before` keep their order, since the first gives its datum. New ones come last."""
    earlier = before.sources if before else ()
    sensors = [each.sensor for each in earlier if isinstance(each, IocSource) and _is_at(each, entry) and each.sensor]
    try:
        sensors += ioc.sensors(entry)
    except TidemendError:
        if not sensors:
            raise
    by_themselves = {each.sensor for each in station.sources if isinstance(each, IocSource) and _is_at(each, entry)}
    return [
        entry.model_copy(update={"sensor": sensor, "name": entry.name and f"{entry.name} {sensor}"})
        for sensor in dict.fromkeys(sensors)
        if sensor not in by_themselves
    ]


def _is_at(source: IocSource, entry: IocSource) -> bool:
    return str(source.code).lower() == str(entry.code).lower()


def with_sensors(station: Station, sensors: Mapping[str, Collection[IocSource]]) -> Station:
    """With the `sensors` in place of the entries of those names. A correction of such an entry is for all of them."""
    if not sensors:
        return station
    sources: list[Source] = []
    for name, source in zip(station.source_names, station.sources, strict=True):
        sources += sensors.get(name, [source])
    corrections = []
    for correction in station.corrections:
        given = correction.source
        meant = station.source_names[given - 1] if isinstance(given, int) else given
        names: list[str | None] = [meant]
        if meant and meant in sensors:
            names = [each.name or each.origin for each in sensors[meant]]
        corrections += [correction.model_copy(update={"source": each}) for each in names]
    expanded = station.model_copy(update={"sources": tuple(sources), "corrections": tuple(corrections)})
    try:
        return Station.model_validate(expanded.departures())
    except ValidationError as error:
        raise TidemendError(explain(error)) from None
