"""Tell UHSLC's formats apart, and sort what its files hold into versions and tiers."""

from collections.abc import Iterable
from dataclasses import replace

from tidemend.catalog.feeds import TableFormat, Where
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality, Readings
from tidemend.sources.files import InputFile, reading
from tidemend.sources.formats import read_levels
from tidemend.sources.merging import merge
from tidemend.sources.netcdf import SIGNATURES
from tidemend.sources.providers import uhslc_monthly
from tidemend.sources.table.series import refuse_where
from tidemend.sources.uhslc import legacy, netcdf, tables
from tidemend.sources.uhslc.parts import CREDIT, Part, Version


def is_self_describing(file: InputFile) -> bool:
    """Whether its content shows the file to be UHSLC's, so that its units and time zone are known."""
    if file.data.startswith(SIGNATURES):
        return netcdf.is_uhslcs(file)
    return legacy.recognises(file) or tables.is_erddaps(file)


def read_parts(file: InputFile, where: Where | None = None) -> list[Part]:
    where = where or {}
    with reading(file):
        if file.data.startswith(SIGNATURES) or file.name.endswith(".nc"):
            parts = netcdf.read(file, where)
        elif uhslc_monthly.recognises(file):
            parts = [Part(read_levels(file, TableFormat(where=where)), None, Quality.PROVISIONAL)]
        elif legacy.recognises(file):
            refuse_where(where)
            parts = list(legacy.read(file))
        else:
            parts = list(tables.read(file, where))
    if not parts:
        raise TidemendError(f"{file.name} holds no readings: every level is missing")
    return parts


def read_uhslc(files: Iterable[InputFile], where: Where | None = None) -> list[Readings]:
    return series_of(part for file in files for part in read_parts(file, where))


def series_of(all_parts: Iterable[Part]) -> list[Readings]:
    """A series for each version and tier: the latest version first, and fast delivery last."""
    groups: dict[tuple[Version | None, Quality], list[Part]] = {}
    for part in all_parts:
        groups.setdefault((part.version, part.tier), []).append(part)
    versions = {version for version, _ in groups if version}
    if len({version.station for version in versions}) > 1:
        raise TidemendError(
            f"these are readings of different stations: {', '.join(sorted(map(str, versions)))}. "
            "From a table of ERDDAP's, pick one with `where` (--where), as in `where: {uhslc_id: 223}`"
        )
    series = {key: _merged(parts, has_other_versions=len(versions) > 1) for key, parts in groups.items()}
    ends = {version: readings.hours[-1] for (version, _), readings in sorted(series.items(), key=lambda s: s[0][1])}

    def precedence(key: tuple[Version | None, Quality]) -> tuple[bool, float, str, bool]:
        version, tier = key
        return not version or bool(version.letter), ends[version], str(version), tier == Quality.FINAL

    return [series[key] for key in sorted(series, key=precedence, reverse=True)]


def _merged(parts: list[Part], *, has_other_versions: bool) -> Readings:
    """Files of one version whose reference offsets differ are put on the first one's zero."""
    first, files = parts[0], []
    for part in parts:
        level = part.rows.readings.level + part.reference_offset - first.reference_offset
        files.append(replace(part.rows, readings=replace(part.rows.readings, level=level)))
    merged = merge(files)
    datum = str(first.version) if first.version and has_other_versions else merged.datum
    tier = ", provisional" if first.tier == Quality.PROVISIONAL else ""
    return replace(merged, name=(datum or merged.name) + tier, datum=datum, credit=CREDIT)
