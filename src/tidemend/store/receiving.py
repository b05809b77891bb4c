"""Add one delivery to its source in the archive: for use, or to wait. The caller commits the index."""

from dataclasses import replace

from tidemend.catalog.feeds import Feed, Served
from tidemend.records.archived import (
    ArchivedSource,
    Batch,
    Delivery,
    Description,
    State,
    Tables,
    first_change,
    in_use,
    overlaid,
)
from tidemend.records.readings import disagreement
from tidemend.store.archive import Archive, Index
from tidemend.store.changed_blocks import completed, narrowed
from tidemend.updates.admission import Admission, Terms, admit, admit_span, differing
from tidemend.updates.provenance import METHOD_VERSION
from tidemend.updates.restamping import account, hours_to_move, restamped
from tidemend.updates.revisions import bears_out


def receive(
    archive: Archive, index: Index, source: ArchivedSource, feed: Feed, delivery: Delivery, terms: Terms
) -> Admission:
    # While it was in doubt which source these files continue, their readings were archived under their path.
    strays = [other for other in index.sources if other.standing == "new" and other.origin == feed.origin]
    strays = strays if feed.name == source.name and source.standing != "new" else []
    moves = hours_to_move(source, delivery, feed.way_of_reading)
    moved: Tables = {}
    of_span = None if strays or moves else _judge_span(archive, source, feed, delivery, terms)
    if of_span:
        archived, delivery, admission = of_span
    else:
        archived = archive.newest(source.blocks)
        delivery = completed(delivery, archived)
        of_strays = overlaid(*(archive.newest(stray.blocks) for stray in strays))
        delivery = replace(delivery, tables=_after(of_strays, delivery.tables))
        moved = restamped(archived, moves)
        terms = _terms(source, feed, delivery, terms, is_restamped=bool(moved))
        admission = _judge(overlaid(archived, moved), archive.waiting(source), delivery, terms)
    if admission.refusal:
        hold_back(archive, source, delivery)
        return admission

    for stray in strays:
        source.batches += [batch.model_copy(update={"use": "unused"}) for batch in archive.batches(stray)]
        index.sources.remove(stray)
    _stop_waiting(source)
    if rows := overlaid(moved, admission.rows):
        archive.add(source, rows, _changed_files(source, delivery), first_change(archived, rows))
    descriptions = delivery.descriptions
    if source.way_of_reading == feed.way_of_reading:
        descriptions = _with_earlier_doubts(source, archived, delivery)
    if source.is_driver and feed.origin and source.way_of_reading != feed.way_of_reading:
        source.descriptions = {}  # a column that is no longer named is no longer used
    earlier = {series: each for series, each in source.descriptions.items() if series not in delivery.descriptions}
    source.descriptions = descriptions | earlier
    source.files, source.method_version = delivery.files, METHOD_VERSION
    if feed.origin:
        source.origin, source.way_of_reading = feed.origin, feed.way_of_reading
    return replace(admission, restamping=account(moves)) if moved else admission


def hold_back(archive: Archive, source: ArchivedSource, delivery: Delivery) -> None:
    """Earlier deliveries go on waiting with it only if it bears them out."""
    if not bears_out(archive.waiting(source), delivery.tables):
        _stop_waiting(source)
    if rows := differing(archive.waiting(source), delivery.tables):
        source.batches.append(Batch(tables=archive.write(rows), files=_changed_files(source, delivery), use="waiting"))


def _terms(source: ArchivedSource, feed: Feed, delivery: Delivery, terms: Terms, *, is_restamped: bool) -> Terms:
    digests_then = sorted(digest for _, digest in source.files)
    digests_now = sorted(digest for _, digest in delivery.files)
    known = [series for series in delivery.descriptions if series in source.descriptions]
    differences = (disagreement(source.descriptions[s].identity, delivery.descriptions[s].identity) for s in known)
    return replace(
        terms,
        is_driver=source.is_driver,
        may_withdraw=not (isinstance(feed, Served) and feed.is_fetched),
        has_same_files=bool(digests_now) and digests_now == digests_then,
        has_new_settings=is_restamped or (bool(feed.origin) and source.way_of_reading != feed.way_of_reading),
        other_identity=next(filter(None, differences), ""),
    )


def _judge_span(
    archive: Archive, source: ArchivedSource, feed: Feed, delivery: Delivery, terms: Terms
) -> tuple[Tables, Delivery, Admission] | None:
    """The archived rows and the delivery in the blocks that it changes, and the verdict, if those can give one."""
    if not source.blocks or any(batch.use == "waiting" for batch in source.batches):
        return None
    chosen, part = narrowed(source, delivery)
    archived = archive.newest(chosen)
    part = completed(part, archived)
    admission = admit_span(archived, part.tables, _terms(source, feed, delivery, terms, is_restamped=False))
    return (archived, part, admission) if admission else None


def _judge(archived: Tables, waiting: Tables, delivery: Delivery, terms: Terms) -> Admission:
    """One that continues the waiting deliveries is judged with them, since a rolling file soon hides the fault."""
    alone = admit(archived, delivery.tables, terms)
    if not bears_out(waiting, delivery.tables):
        return alone
    if not alone.refusal and not alone.revision and bears_out(in_use(archived), delivery.tables):
        return alone
    return admit(archived, _after(waiting, delivery.tables), terms)


def _with_earlier_doubts(source: ArchivedSource, archived: Tables, delivery: Delivery) -> dict[str, Description]:
    """A provider's doubt of the datum stays, unless the files that no longer have it go back to the first reading."""
    descriptions = dict(delivery.descriptions)
    for series, rows in in_use(archived).items():
        was_doubted = series in source.descriptions and source.descriptions[series].is_datum_doubted
        if was_doubted and series in descriptions and not (delivery.tables[series]["time"] <= rows["time"][0]).any():
            descriptions[series] = descriptions[series].model_copy(update={"is_datum_doubted": True})
    return descriptions


def _after(earlier: Tables, tables: Tables) -> Tables:
    """Two deliveries as one."""
    earlier = in_use(earlier)
    for rows in earlier.values():
        rows["state"] = State.LEFT_FILES
    return overlaid(earlier, tables)


def _stop_waiting(source: ArchivedSource) -> None:
    for batch in source.batches:
        if batch.use == "waiting":
            batch.use = "unused"


def _changed_files(source: ArchivedSource, delivery: Delivery) -> list[str]:
    return sorted(name for name, _ in set(delivery.files) - set(source.files))
