import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import START

from tidemend.harmonize.grid import to_hourly


def m2(hours, phase=0.0):
    return 1.5 * np.cos(2 * np.pi * hours / 12.4206 + phase)


def on_grid(result):
    return result.first_hour + np.arange(len(result.level))


@given(
    minutes=st.sampled_from([1, 5, 6, 10, 15, 30, 60]),
    offset=st.floats(0, 1),
    jitter=st.sampled_from([0, 0.04]),
    phase=st.floats(0, 6.3),
    days=st.sampled_from([2, 20]),
)
def test_the_tide_keeps_its_amplitude_and_timing(minutes, offset, jitter, phase, days):
    steps = np.arange(days * 1440 // minutes)
    hours = np.round((START + (steps + offset + jitter * np.sin(steps * 2.1)) * minutes / 60) * 60) / 60
    result = to_hourly(hours, m2(hours, phase), latitude=10)
    error = (result.level - m2(on_grid(result), phase))[3:-3]
    assert np.abs(error).max() < 0.005 * 1.5


@given(period_minutes=st.floats(8, 65))
def test_a_seiche_does_not_alias(period_minutes):
    hours = START + np.arange(20 * 720) / 30
    result = to_hourly(hours, m2(hours) + 0.3 * np.cos(2 * np.pi * hours * 60 / period_minutes), latitude=10)
    assert np.abs(result.level - m2(on_grid(result)))[3:-3].max() < 0.06 * 0.3


@given(seed=st.integers(0, 999))
def test_readings_on_the_hour_pass_untouched(seed):
    rng = np.random.default_rng(seed)
    hours, level = START + np.sort(rng.choice(500, 300, replace=False)).astype(float), rng.normal(size=300)
    result = to_hourly(hours, level, latitude=10)
    np.testing.assert_array_equal(result.level[np.isfinite(result.level)], level)
    assert not result.regridded.any()


def test_a_wide_spacing_is_not_bridged_but_its_readings_still_guide():
    hours = np.delete(START + np.arange(720) + 1 / 3, [100, 101])
    result = to_hourly(hours, m2(hours), latitude=10)
    assert np.flatnonzero(np.isnan(result.level)).tolist() == [0, 100, 101, 102]
    assert result.off_hour_level[102] == pytest.approx(m2(START + 102), abs=0.01)


def test_a_sub_hourly_spike_is_not_smeared_and_a_stuck_sensor_stays_stuck():
    hours = START + np.arange(20 * 144) / 6
    level = m2(hours)
    level[601] += 3
    level[1200:1290] = level[1200]
    result = to_hourly(hours, level, latitude=10)
    assert hours[601] in result.spikes
    assert result.level[100] == pytest.approx(m2(START + 100), abs=0.02)
    assert (result.level[201:214] == level[1200]).all()
