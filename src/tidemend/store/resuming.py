"""Whether a station's checks can go on from its current version."""

from functools import partial

from tidemend.errors import TidemendError
from tidemend.quality.network.reference import Reference
from tidemend.stages.executor import Inline
from tidemend.stages.night import Start
from tidemend.stages.sequence import first_pass
from tidemend.store.checksums import Damaged
from tidemend.store.ingesting import Archived, read_archive
from tidemend.store.reading import read_attributes
from tidemend.store.settled import load_assessment, load_earlier
from tidemend.store.tide import stored_tide
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request
from tidemend.updates.provenance import METHOD_VERSION, Provenance
from tidemend.updates.settling import changed_settings


def start_of(archived: Archived, request: Request) -> Start:
    entry = Entry(archived.archive.store, "stations", archived.archive.id)
    start, path = Start(partial(read_archive, archived)), entry.current_path()
    if path is None:
        return start
    if request.retrain:
        return start.in_full("a backfill asked for it")
    try:
        published, earlier = Provenance.of(read_attributes(path)), load_earlier(path)
    except Damaged:
        return start.in_full("its version is damaged")
    if earlier is None or published.method_version != METHOD_VERSION:
        return start.in_full("the method changed")
    if entry.id not in published.settings:
        return start.in_full("it was renamed")
    if keys := changed_settings(published.settings[entry.id], archived.station.departures()):
        return start.in_full(f"its settings changed ({', '.join(keys)})")
    changed_from = archived.changed_since(published.marks.get(entry.id))
    return Start(start.read, earlier, changed_from=changed_from, load_witness=partial(_whole_witness, entry, start))


def _whole_witness(entry: Entry, in_full: Start) -> Reference:
    """A station's current version as a reference series for its neighbours."""
    try:
        path = entry.path()
        return Reference.of_assessment(entry.id, load_assessment(path), stored_tide(read_attributes(path)).tide)
    except TidemendError:  # it has been damaged, or another has been restored
        return first_pass(Inline().call, entry.id, in_full).as_witness()
