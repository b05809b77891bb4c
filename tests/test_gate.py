import numpy as np
import pytest
from support import record

from tidemend.errors import TidemendError
from tidemend.quality.gate import gate_harmonized, gate_result

HOURS, LEVEL = record(5)
GOOD = np.ones(len(HOURS), int)


@pytest.mark.parametrize(
    ("arrays", "expectation"),
    [
        ((HOURS[:0], LEVEL[:0], GOOD[:0]), "expect_table_row_count_to_be_between"),
        ((HOURS, LEVEL * np.nan, GOOD * 9), "expect_column_sum_to_be_between"),
        ((HOURS, LEVEL * 100, GOOD), "expect_column_stdev_to_be_between"),
        ((HOURS + 10**6, LEVEL, GOOD), "future"),
        ((HOURS, LEVEL, np.where(HOURS % 3, 4, 1)), "half of the readings"),
    ],
)
def test_a_bad_series_fails_by_name(arrays, expectation):
    with pytest.raises(TidemendError, match=expectation):
        gate_harmonized(*arrays, now_hour=HOURS[-1])


def result():
    gap = np.arange(len(HOURS)) == 50
    bounds = {name: np.where(gap, LEVEL + shift, np.nan) for name, shift in (("lower", -0.1), ("upper", 0.1))}
    return {
        "observed": np.where(gap, np.nan, LEVEL),
        "filled": LEVEL.copy(),
        "flag": 1 + 7 * gap,
        "method": gap * 1,
        "due": gap,
        **bounds,
    }


@pytest.mark.parametrize(
    ("array", "hour", "value", "meaning"),
    [
        ("filled", 3, 1.0, "no observation is changed"),
        ("flag", 50, 1, "has flag 8"),
        ("method", 50, 0, "has flag 8"),
        ("upper", 50, -9, "ordered interval"),
        ("lower", 50, np.nan, "ordered interval"),
        ("filled", 50, np.nan, "is filled"),
        ("filled", 50, 99, "wild"),
    ],
)
def test_a_bad_result_fails_by_name(array, hour, value, meaning):
    arrays = result()
    arrays[array][hour] = value
    with pytest.raises(TidemendError, match=meaning):
        gate_result(**arrays)


def test_sound_data_pass():
    verdicts = gate_harmonized(HOURS, LEVEL, GOOD, now_hour=HOURS[-1]) + gate_result(**result())
    assert [verdict.passed for verdict in verdicts] == [True] * 15
