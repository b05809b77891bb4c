"""Keep what is known of a source's files from one night to the next, for as long as the archive agrees with it."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tidemend.catalog.entries import Station
from tidemend.records.archived import ArchivedSource
from tidemend.sources.delivering import KnownFiles
from tidemend.sources.remembering import notes_folder, recall, remember
from tidemend.store.archive import Archive
from tidemend.updates.provenance import METHOD_VERSION, fingerprint
from tidemend.version import __version__

_KNOWN_FILES = TypeAdapter(KnownFiles)


def load_known_files(archive: Archive, station: Station, name: str, source: ArchivedSource) -> KnownFiles:
    text = recall(_path(archive, name), _key(station, name, source))
    try:
        return _KNOWN_FILES.validate_json(text or "{}")
    except ValidationError:
        return {}


def save_known_files(archive: Archive, station: Station, name: str, source: ArchivedSource, known: KnownFiles) -> None:
    """Of a delivery that the source has just taken into use."""
    if known:
        text = _KNOWN_FILES.dump_json(known, exclude_defaults=True).decode()
        remember(_path(archive, name), _key(station, name, source), text)


def _path(archive: Archive, name: str) -> Path:
    return notes_folder(archive.store, archive.id) / f"excerpts-{fingerprint(name)}"


def _key(station: Station, name: str, source: ArchivedSource) -> str:
    """It changes with all that decides what the files give, and with what the archive holds of them."""
    feed = station.feeds[name]
    position = (station.latitude, station.longitude) if source.is_driver else None
    settings = feed.origin, feed.way_of_reading, position
    archived = source.origin, source.way_of_reading, source.files, [batch.seal for batch in source.in_use[-1:]]
    return fingerprint(__version__, METHOD_VERSION, source.method_version, settings, archived)
