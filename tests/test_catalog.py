from pathlib import Path

import pytest

from tidemend.catalog.loading import load_catalog
from tidemend.errors import TidemendError

SOURCE = "sources: [{kind: uhslc, id: 057}]"


def load(tmp_path, text):
    (tmp_path / "catalog.yaml").write_text(text)
    return load_catalog(tmp_path / "catalog.yaml")


def test_the_shipped_catalog():
    catalog = load_catalog(Path(__file__).parents[1] / "data_catalog.yaml")
    assert {name: station.sources[0].id for name, station in catalog.stations.items()} == {
        "dakar": 223,
        "pointe_noire": 234,
    }


def test_values_as_people_write_them(tmp_path):
    corrections = "corrections: [{kind: offset, start: 2020-03-02T09:00Z, end: 2021-01-01, add: -0.2}]"
    station = load(tmp_path, f"stations:\n  057:\n    {SOURCE}\n    max_age: 3 days\n    {corrections}").stations["57"]
    assert (station.sources[0].id, station.max_age) == (57, 72)
    assert station.corrections[0].end.isoformat() == "2021-01-01T00:00:00+00:00"


@pytest.mark.parametrize(
    ("stations", "message"),
    [
        (f"a: {{{SOURCE}, lattitude: 3}}", "stations.a.lattitude: unknown key"),
        (f"a: {{{SOURCE}}}, a: {{{SOURCE}}}", "'a' is given twice"),
        (f"../a: {{{SOURCE}}}", "is no id"),
        (f"a: {{{SOURCE}, neighbours: [b]}}", "not another station"),
        (f"a: {{{SOURCE}, fill: {{max_gap: 5}}}}", "with its unit"),
        (f"a: {{{SOURCE}, corrections: [{{kind: clock, add: 1}}]}}", "belongs to kind offset"),
        ("a: {sources: [{kind: table, path: x, timezone: +10:00}]}", "in quotes"),
        ("a: {sources: [{kind: table, path: x, timezone: Mars/Olympus}]}", "no time zone"),
        ("a: {sources: [{kind: uhslc}]}", "say where its files are"),
        ("a: {sources: [{kind: uhslc, id: 1, path: x}]}", "either `id`"),
        ("a: {sources: [{kind: table, path: x}, {kind: table, path: y, name: x}]}", "both known as 'x'"),
        (f"a: {{{SOURCE}, corrections: [{{kind: reject, source: radar}}]}}", "no source has that name"),
        (f"a: {{{SOURCE}, corrections: [{{kind: reject, start: 2024-02-30}}]}}", "2024-02-30: day .* range"),
    ],
)
def test_mistakes_are_named(tmp_path, stations, message):
    with pytest.raises(TidemendError, match=message):
        load(tmp_path, f"stations: {{{stations}}}")
