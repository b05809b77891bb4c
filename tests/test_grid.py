import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import START

from tidemend.harmonize import grid
from tidemend.records.events import Leap
from tidemend.tides.fit import fit_tide


def to_hourly(hours, level, leaps=()):
    return grid.to_hourly(hours, level, fit_tide(hours, m2(hours) if leaps else level, latitude=10), leaps)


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
    result = to_hourly(hours, m2(hours, phase))
    error = (result.level - m2(on_grid(result), phase))[3:-3]
    assert np.abs(error).max() < 0.005 * 1.5


@given(period_minutes=st.floats(8, 65))
def test_a_seiche_does_not_alias(period_minutes):
    hours = START + np.arange(20 * 720) / 30
    result = to_hourly(hours, m2(hours) + 0.3 * np.cos(2 * np.pi * hours * 60 / period_minutes))
    assert np.abs(result.level - m2(on_grid(result)))[3:-3].max() < 0.06 * 0.3


@given(seed=st.integers(0, 999))
def test_readings_on_the_hour_pass_untouched(seed):
    rng = np.random.default_rng(seed)
    hours, level = START + np.sort(rng.choice(500, 300, replace=False)).astype(float), rng.normal(size=300)
    result = to_hourly(hours, level)
    np.testing.assert_array_equal(result.level[np.isfinite(result.level)], level)
    assert not result.regridded.any()


def test_a_wide_spacing_is_not_bridged_but_its_readings_still_guide():
    hours = np.delete(START + np.arange(720) + 1 / 3, [100, 101])
    result = to_hourly(hours, m2(hours))
    assert np.flatnonzero(np.isnan(result.level)).tolist() == [0, 100, 101, 102]
    assert result.off_hour_level[102] == pytest.approx(m2(START + 102), abs=0.01)


def test_a_leap_is_not_spread_over_the_hours_beside_it():
    hours = START + np.arange(20 * 144) / 6
    result = to_hourly(hours, m2(hours) + (hours >= hours[601]), [Leap(hours[601], 1.0, 0.01)])
    whole = on_grid(result)
    assert np.abs(result.level - m2(whole) - (whole > START + 100))[:-1].max() < 0.01
