import numpy as np
import pytest
from support import checked, found, readings, record

from tidemend.errors import TidemendError

HOURS, LEVEL = record(3 * 365)
INDEX = np.arange(len(HOURS))


def two_gauges(first_until, second_from, datums=("float", "radar"), second=None, factor=1, **settings):
    old = readings(HOURS[:first_until], LEVEL[:first_until], datum=datums[0])
    new = readings(HOURS[second_from:], factor * LEVEL[second_from:] + 0.85, datum=datums[1], source=2)
    return checked(old, new, sources=[{}, second or {}], **settings)


def shift_of_second(result):
    return np.nanmean((result.observed - LEVEL)[-2000:])


def test_an_overlap_gives_the_offset_and_the_earlier_source_wins_it():
    result = two_gauges(9000, 8500)
    np.testing.assert_allclose(result.observed, LEVEL, atol=1e-4)
    assert (result.harmonized.source == 1 + (INDEX >= 9000)).all()
    assert [finding.size for finding in found(result, "offset")] == [-0.85]
    assert result.harmonized.fit_for_trends


def test_the_station_can_take_a_later_sources_datum():
    np.testing.assert_allclose(two_gauges(9000, 8500, datum="radar").observed, LEVEL + 0.85, atol=1e-4)
    with pytest.raises(TidemendError, match="no source is on"):
        two_gauges(9000, 8500, datum="chart datum")


def test_a_declared_offset_beats_the_overlap_and_one_datum_is_never_shifted():
    assert shift_of_second(two_gauges(9000, 8500, second={"offset": -0.8})) == pytest.approx(0.05)
    assert shift_of_second(two_gauges(9000, 8500, ("zero", "zero"))) == pytest.approx(0.85)


def test_matching_means_marks_the_record_unfit_for_trends():
    result = two_gauges(12000, 12720)
    assert abs(shift_of_second(result)) < 0.05
    assert not result.harmonized.fit_for_trends
    assert "±" in found(result, "offset")[0].evidence


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"second_from": 18000}, "a year or more"),
        ({"datums": (None, None)}, "not both declared"),
        ({"factor": 3.28}, "variances differ"),
    ],
)
def test_a_doubtful_join_stops_with_the_estimate_and_the_choices(arguments, reason):
    arguments = {"first_until": 8700, "second_from": 9500} | arguments
    with pytest.raises(TidemendError, match=rf"{reason}.* ± .*`offset`.*two stations.*match_means"):
        two_gauges(**arguments)
    assert found(two_gauges(**arguments, second={"join": "match_means"}), "offset")


def test_an_overlap_in_the_wrong_time_zone_stops():
    with pytest.raises(TidemendError, match="timezone"):
        checked(readings(HOURS[:9000], LEVEL[:9000]), readings(HOURS[8500:] + 1, LEVEL[8500:], source=2))
