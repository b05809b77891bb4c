import numpy as np
import pytest
from support import record

from tidemend.errors import TidemendError
from tidemend.quality.gate import judge_harmonized, judge_result, judge_waves
from tidemend.quality.verdicts import enforce
from tidemend.records.record import Filled, Guide, GuideKind, Record

HOURS, LEVEL = record(5)
GOOD = np.ones(len(HOURS), int)


def assert_fail(verdicts, *meanings):
    """Those verdicts, and no others, have failed; and that stops the entry with their names."""
    failed = [verdict.meaning for verdict in verdicts if not verdict.passed]
    assert len(failed) == len(meanings), failed
    assert all(meaning in text for meaning, text in zip(meanings, failed, strict=True)), failed
    with pytest.raises(TidemendError, match=".*".join(meanings)):
        enforce(verdicts)


@pytest.mark.parametrize(
    ("arrays", "meanings"),
    [
        ((HOURS[:11], LEVEL[:11], GOOD[:11]), ["12 hours"]),
        ((HOURS * 2 - HOURS[-1], LEVEL, GOOD), ["consecutive"]),
        ((HOURS, LEVEL * 100, GOOD), ["`units`"]),
        ((HOURS + 25, LEVEL, GOOD), ["future"]),
        ((HOURS, LEVEL, np.where(HOURS % 3, 4, 1)), ["half of the readings"]),
    ],
)
def test_a_bad_series_fails_by_name(arrays, meanings):
    assert_fail(judge_harmonized(*arrays, now_hour=HOURS[-1]), *meanings)


def test_an_empty_series_fails():
    assert not judge_harmonized(HOURS[:0], LEVEL[:0], GOOD[:0], now_hour=0)[0].passed


def judged_result(array="flag", hour=0, value=1, guides=()):
    gap = np.arange(len(HOURS)) == 50
    lower, upper = (np.where(gap, LEVEL + shift, np.nan) for shift in (-0.1, 0.1))
    arrays = {"level": LEVEL.copy(), "lower": lower, "upper": upper, "routes": gap * 1, "flag": 1 + 7 * gap}
    arrays[array][hour] = value
    flag = arrays.pop("flag")
    known = Record(HOURS, 4, np.where(gap, np.nan, LEVEL), guides=guides)
    return judge_result(Filled(**arrays), known, tide=LEVEL, flag=flag, due=gap)


@pytest.mark.parametrize(
    ("change", "meanings"),
    [
        (("level", 3, 1.0), ["no observation is changed"]),
        (("flag", 50, 1), ["has flag 8"]),
        (("routes", 50, 0), ["has flag 8"]),
        (("upper", 50, -9), ["ordered interval"]),
        (("lower", 50, np.nan), ["ordered interval"]),
        (("level", 50, np.nan), ["has flag 8", "is filled", "flagged bad or missing"]),
        (("level", 50, LEVEL.max() + 0.7), ["ordered interval", "far outside"]),
        (("level", 50, LEVEL.min() - 0.7), ["ordered interval", "far outside"]),
    ],
)
def test_a_bad_result_fails_by_name(change, meanings):
    assert_fail(judged_result(*change), *meanings)


def test_a_fill_may_pass_the_observed_range_where_a_neighbour_saw_a_storm():
    storm = Guide("near", GuideKind.GAUGE, HOURS[0], np.where(HOURS[50] == HOURS, LEVEL.max() + 1, LEVEL))
    assert_fail(judged_result("level", 50, LEVEL.max() + 1.5, guides=(storm,)), "ordered interval")


def test_wrong_units_are_named_in_plain_words():
    with pytest.raises(TidemendError, match=r"^the harmonized series fails the check that the levels vary .*`units`"):
        enforce(judge_harmonized(HOURS, LEVEL * 100, GOOD, now_hour=HOURS[-1]))


def test_a_dead_probe_fails_by_name():
    elevation = np.random.default_rng(0).normal(size=(200, 3)) * [1, 0, 1]
    assert_fail(judge_waves(np.arange(200), elevation, ("a", "b", "c"), least_rows=200), "b moves like the other")


def test_sound_data_pass():
    verdicts = judge_harmonized(HOURS, LEVEL, GOOD, now_hour=HOURS[-1]) + judged_result()
    assert [verdict.passed for verdict in verdicts] == [True] * 15
    enforce(verdicts)
