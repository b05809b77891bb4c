"""Commands that list findings, and record decisions on them."""

import getpass
import json
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from typer import Argument, Option

from tidemend.catalog.decisions import Decision, Decisions
from tidemend.catalog.entries import Verdict
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.errors import TidemendError
from tidemend.store.versions import Entry, entries

_VERDICTS = (*get_args(Verdict), "undo")
_Catalog = Annotated[Path | None, Option("--catalog", help="By default the one that the station was last run from.")]


def findings(
    station: Annotated[str | None, Argument(help="A station's id. By default all.")] = None,
    store: options.Store = DEFAULT_STORE,
    catalog: _Catalog = None,
    decided: Annotated[bool, Option("--decided", help="List the decisions that stand instead.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the findings that wait for a decision. Those that change the results most come first."""
    from tidemend.cli.terminal import say
    from tidemend.report.findings import findings_of, headline

    chosen = _stations(store, station)
    standing = _standing(chosen, catalog)
    if decided:
        return _print_decisions([each for entry in chosen for each in standing[entry.id].values()], as_json=as_json)
    found = [(entry.id, each) for entry in chosen for each in findings_of(entry.attributes() or {}) if each.is_open]
    waiting = [(name, finding) for name, finding in found if finding.id not in standing[name]]
    waiting.sort(key=lambda pair: -pair[1].weight)
    if as_json:
        print(json.dumps([{"station": name, **finding.model_dump()} for name, finding in waiting], indent=2))
        return
    for name, finding in waiting:
        say(f"{name} {finding.id}  {headline(finding)}")
        say(f"    {finding.effect or finding.evidence}")
    say(f"{len(waiting)} finding(s) wait for a decision." if waiting else "No finding waits for a decision.")
    if len(found) > len(waiting):
        say(f"{len(found) - len(waiting)} more are decided, and the next run applies that.")


def _stations(store: Path, station: str | None) -> list[Entry]:
    if station:
        Entry(store, "stations", station).path()
        return [Entry(store, "stations", station)]
    if not entries(store):
        raise TidemendError(f"nothing has been run into {store}")
    return [entry for entry in entries(store) if entry.kind == "stations" and not entry.is_retired]


def _standing(chosen: list[Entry], catalog: Path | None) -> dict[str, dict[str, Decision]]:
    from tidemend.store.deciding import catalog_of

    catalogs = {entry.id: catalog or catalog_of(entry) for entry in chosen}
    by_catalog = {path: Decisions.beside(path).standing() if path else {} for path in set(catalogs.values())}
    return {name: by_catalog[path].get(name, {}) for name, path in catalogs.items()}


def _print_decisions(decisions: list[Decision], *, as_json: bool) -> None:
    from tidemend.cli.terminal import print_table
    from tidemend.report.findings import in_words

    if as_json:
        print(json.dumps([decision.departures() for decision in decisions], indent=2))
        return
    rows = [(d.station, d.id, in_words(d.as_correction()), d.who, f"{d.when:%Y-%m-%d %H:%M}", d.why) for d in decisions]
    print_table(["Station", "Id", "Decision", "Who", "When (UTC)", "Why"], rows)


def decide(
    station: options.StationId,
    words: Annotated[list[str], Argument(metavar="ID... correct|accept|reject|undo", help="Findings, and a verdict.")],
    why: Annotated[str, Option(help="The reason, which is kept with the decision.")] = "",
    who: Annotated[str | None, Option(help="Your name. By default that of your account.")] = None,
    start: options.Start = None,
    end: options.End = None,
    size: Annotated[float | None, Option(help="The metres or minutes to add, in place of those offered.")] = None,
    store: options.Store = DEFAULT_STORE,
    catalog: _Catalog = None,
) -> None:
    """Record a decision on one finding or several, which the next run applies."""
    from tidemend.cli.terminal import say
    from tidemend.report.findings import in_words
    from tidemend.store.deciding import Decider, catalog_of

    *ids, verdict = words
    if not ids or verdict not in _VERDICTS:
        raise TidemendError(f"give the ids of findings, and then one of {', '.join(_VERDICTS)}")
    given = {"start": options.moment(start), "end": options.moment(end), "size": size}
    changes = {key: value for key, value in given.items() if value is not None}
    if changes and (len(ids) > 1 or verdict == "undo"):
        raise TidemendError("--start, --end and --size change the correction of one finding")
    [entry] = _stations(store, station)
    if not (catalog := catalog or catalog_of(entry)):
        raise TidemendError(f"no catalog is known to list {station}. Give it an entry in one, and that as --catalog")
    for decision in Decider(entry, catalog, who or getpass.getuser(), why).decide(ids, cast(Any, verdict), changes):
        say(f"{decision.id}: {in_words(decision.correction) if decision.correction else 'undone'}")
    say(f"This is in {Decisions.beside(catalog).path}. The next run of {station} applies it.")
