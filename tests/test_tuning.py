from itertools import count

import pytest
import yaml
from support import command, record, station_entry, write_catalog

from tidemend.catalog.settings import Fill
from tidemend.errors import TidemendError
from tidemend.fill.training import hold_out
from tidemend.fill.tuning import tune, validation_error
from tidemend.records.record import Record

HOURS, LEVEL = record(150)
POOR = {"method": "paper", "scenario_2": {"max_steps": 20, "learning_rate": 0.0003, "units": 8, "look_back": "336 h"}}


def test_the_tuned_settings_beat_poor_ones_when_trained_again():
    known = Record(HOURS, 4, LEVEL)
    tuned = tune(known, Fill(**POOR), 2, seconds=5.5, on_trial=lambda *_: None, clock=count().__next__)
    offered = Fill(method="paper", scenario_2={"max_steps": 20} | tuned.settings)
    poor, better = (validation_error(hold_out(known, fill, scenarios=(2,)), 2) for fill in (Fill(**POOR), offered))
    assert (tuned.trials, tuned.present_rmse, tuned.rmse) == (5, poor, better)
    assert better < 0.7 * poor


def test_the_command_prints_settings_for_the_catalog_and_stops_at_the_gate(tmp_path):
    stations = {
        "port": station_entry(tmp_path / "port.csv", HOURS, LEVEL, fill=POOR),
        "in_cm": station_entry(tmp_path / "in_cm.csv", HOURS, LEVEL * 100, fill=POOR),
    }
    options = ("--scenario", 2, "--minutes", 0, "--catalog", write_catalog(tmp_path, stations=stations))
    options += ("--store", tmp_path / "store")
    printed = yaml.safe_load(command("tune", "port", *options))
    assert Fill(**printed["fill"]).network(2) == Fill(**POOR).network(2)
    with pytest.raises(TidemendError, match="`units`"):
        command("tune", "in_cm", *options)
