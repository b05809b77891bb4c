"""Commands that work on files, with no catalog to write."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import yaml
from typer import Argument, Option

from tidemend.catalog.entries import Catalog, Station
from tidemend.catalog.feeds import Source
from tidemend.catalog.loading import load_written_catalog
from tidemend.cli import options
from tidemend.cli.drivers import Drivers, driver_entry
from tidemend.cli.reading import Reading, sources_of, with_reading_options
from tidemend.disk import write_atomically
from tidemend.errors import TidemendError
from tidemend.records.hours import iso, to_times
from tidemend.records.readings import STOOD_BY
from tidemend.records.text import printable
from tidemend.store.versions import Entry

if TYPE_CHECKING:
    from tidemend.records.readings import Readings


def _entry(path: Path, sources: list[Source], **station: Any) -> tuple[str, dict[str, Any]]:
    """An id made from the file's name, and a catalog with that one station."""
    name = re.sub(r"\W+", "_", path.name.partition(".")[0]).strip("_").lower()[:80] or "station"
    name = station.pop("id", None) or name
    return name, {"stations": {name: station | {"sources": list(map(_listed, sources))}}}


def _listed(source: Source) -> dict[str, Any]:
    listed = source.model_dump(mode="json", exclude_unset=True)
    listed["path"] = listed["path"][0] if len(listed["path"]) == 1 else listed["path"]
    return {"kind": source.kind} | listed


def _yaml(catalog: dict[str, Any]) -> str:
    return yaml.safe_dump(catalog, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200)


@with_reading_options
def inspect(
    files: Annotated[list[Path], Argument(help="Files of one gauge, or one file of a wave tank's.")],
    reading: Reading,
    rows: Annotated[
        bool, Option("--rows", help="Print the readings that the provider stands by, as CSV in UTC and metres.")
    ] = False,
) -> None:
    """Show how files are read, and a catalog entry for them."""
    from tidemend.cli.terminal import say
    from tidemend.cli.wave_files import inspect_waves, is_wave_file
    from tidemend.sources.files import read_file
    from tidemend.sources.station import read_source

    if len(files) == 1 and reading.keys() <= {"units"} and is_wave_file(files[0]):
        return inspect_waves(files[0], reading.get("units"), rows)
    sources = sources_of(files, reading)
    if rows and len(sources) > 1:
        sensors = ", ".join(str(source.name) for source in sources)
        raise TidemendError(f"{files[0].name} holds several sensors. Set --level to one of {sensors}")
    series = [
        replace(readings, name=f"{source.name} in {readings.name}") if source.name else readings
        for source in sources
        for readings in read_source(source, map(read_file, files))
    ]
    if rows:
        return _print_rows(series)
    for readings in series:
        spacing = (
            f", usually {np.median(np.diff(readings.hours)) * 60:.3g} minutes apart" if len(readings.hours) > 1 else ""
        )
        say(
            f"{readings.name}: {len(readings.hours):,} readings from {iso(readings.hours[0])} to "
            f"{iso(readings.hours[-1])}{spacing}"
        )
        if len(level := readings.level[np.isin(readings.quality, STOOD_BY)]):
            print(f"  levels from {level.min():.3f} to {level.max():.3f} m, with a mean of {level.mean():.3f} m")
        for line in (*[f"on the datum {readings.datum}"] * bool(readings.datum), *readings.notes, *readings.warnings):
            say(f"  {line}")
    position = (
        dict(zip(("latitude", "longitude"), np.round(series[0].position, 4).tolist(), strict=True))
        if series[0].position
        else {"latitude": None}
    )
    print(
        "\n"
        + _yaml(_entry(files[0], sources, **position)[1]).replace(
            "latitude: null", "latitude:  # degrees north: please fill in"
        ),
        end="",
    )


def _print_rows(series: list["Readings"]) -> None:
    for warning in (warning for readings in series for warning in readings.warnings):
        print(printable(warning), file=sys.stderr)
    if len(datums := dict.fromkeys(readings.datum for readings in series)) > 1:
        print(f"the levels are on different datums: {printable(', '.join(map(str, datums)))}", file=sys.stderr)
    series = [readings.part(np.isin(readings.quality, STOOD_BY)) for readings in series]
    hours, first = np.unique(np.concatenate([readings.hours for readings in series]), return_index=True)
    levels = np.concatenate([readings.level for readings in series])[first].round(7) + 0.0
    print("time,level")
    for start in range(0, len(hours), 100_000):
        times = np.datetime_as_string(to_times(hours[start : start + 100_000])).tolist()
        sys.stdout.writelines(
            f"{time}Z,{level}\n" for time, level in zip(times, levels[start : start + 100_000].tolist(), strict=True)
        )


def _refuse_other_files(entry: Entry, paths: list[Path]) -> None:
    """An id that was made from a file's name may be another gauge's. It is the same one if they share a file."""
    from tidemend.sources.files import digest
    from tidemend.store.archive import Archive
    from tidemend.store.migration import migrated_index

    archive = Archive(entry.store, entry.id)
    with archive.lock():
        index = migrated_index(archive)
    if not index.station:
        return
    before = [path for source in index.station.sources for path in source.path]
    shares_a_path = {Path(path).resolve() for path in before} & {path.resolve() for path in paths}
    shares_content = {sha256 for source in index.sources for _, sha256 in source.files} & set(map(digest, paths))
    if not shares_a_path and not shares_content:
        raise TidemendError(
            f"{entry.store} already holds a station {entry.id}, made from {before[0] if before else 'other files'}. "
            f"Give this one another id with --station, or add to that one with --station {entry.id}"
        )


def _merged(before: Catalog, name: str, entry: dict[str, Any]) -> dict[str, Any]:
    """What was added to an earlier catalog, such as corrections, stays. Other files continue its one source."""
    catalog = before.model_dump(mode="json", exclude_unset=True)
    if name in before.stations and len(before.stations[name].sources) == len(entry["sources"]) == 1:
        [earlier], [source] = before.stations[name].source_names, entry["sources"]
        if earlier != Station.model_validate(entry).source_names[0]:
            entry = entry | {"sources": [{"name": earlier} | source]}
    stations = catalog.get("stations", {})
    return catalog | {"stations": stations | {name: stations.get(name, {}) | entry}}


@with_reading_options
def fill(
    files: Annotated[list[Path], Argument(help="Files of one gauge, on one zero.")],
    reading: Reading,
    latitude: Annotated[
        float | None, Option("--latitude", help="Degrees north. Needed unless the files give it.")
    ] = None,
    longitude: Annotated[float | None, Option("--longitude", help="Degrees east. Needed for ERA5.")] = None,
    drivers: Drivers = None,
    station: Annotated[
        str | None, Option("--station", help="The id to publish under. By default from the first file's name.")
    ] = None,
    store: options.Store = options.DEFAULT_STORE,
    accept_revision: options.AcceptRevision = False,
    workers: Annotated[
        int | None, Option("--workers", min=1, help="Use Prefect, and so many Dask workers. It pays for long records.")
    ] = None,
) -> None:
    """Run the pipeline on files. The catalog that it writes for them is yours to extend."""
    from tidemend.cli.runs import run_inline, run_pipeline
    from tidemend.sources.files import read_file
    from tidemend.sources.station import read_source

    paths = [file.absolute() for file in files]
    sources = sources_of(paths, reading)
    if not read_source(sources[0], map(read_file, paths))[0].position and latitude is None:
        raise TidemendError("the files give no position: add --latitude, which the tide's nodal corrections need")
    given = {"latitude": latitude, "longitude": longitude, "drivers": [*map(driver_entry, drivers or ())] or None}
    name, catalog = _entry(paths[0], sources, id=station, **{k: v for k, v in given.items() if v is not None})
    Catalog.model_validate(catalog)
    if station is None:
        _refuse_other_files(Entry(store, "stations", name), paths)
    path = store / "catalogs" / f"{name}.yaml"
    if path.exists():
        catalog = _merged(load_written_catalog(path), name, catalog["stations"][name])
    write_atomically(path, _yaml(catalog))
    print(f"Catalog: {path}")
    if workers:
        run_pipeline(path, store, accept_revision=accept_revision, workers=workers)
    else:
        run_inline(path, store, accept_revision=accept_revision)
    print(
        f"For a CSV file: tidemend export {name}"
        + (f" --store {store}" if store != options.DEFAULT_STORE else "")
        + f" -o {name}_filled.csv"
    )
