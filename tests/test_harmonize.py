import numpy as np
import pytest
from support import checked, found, readings, record, with_gaps

from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.quality.checks import BAD, CHECKS, SUSPECT
from tidemend.series import hour_of, iso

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


def test_a_sound_record_has_no_findings_and_no_doubtful_hour():
    result = checked(readings(HOURS, LEVEL))
    assert not result.findings
    assert (result.flag == 1).all()


@pytest.mark.parametrize("moment", [5000, 20000])
def test_a_step_is_reported_and_mended_only_on_request(moment):
    stepped = readings(HOURS, LEVEL + 0.25 * (moment <= INDEX))
    result = checked(stepped)
    [step] = found(result, "step")
    assert (hour_of(step.start), step.size) == (HOURS[moment], pytest.approx(0.25, abs=0.03))
    np.testing.assert_allclose(result.observed, stepped.level, atol=1e-4)
    assert ((result.flag == SUSPECT) == ((moment > INDEX) if moment < 10000 else (moment <= INDEX)))[
        moment != INDEX
    ].all()
    mended = checked(stepped, corrections=[step.correction])
    assert np.ptp(mended.observed - LEVEL) < 0.03
    assert not found(mended, "step")
    accept = {"kind": "accept", "start": iso(HOURS[moment - 24]), "end": iso(HOURS[moment + 24])}
    assert not (checked(stepped, corrections=[accept]).flag == SUSPECT).any()


def test_the_side_without_a_benchmark_is_the_suspect_one_even_if_longer():
    result = checked(readings(HOURS, LEVEL + 0.3 * (INDEX >= 20000), untied=((HOURS[0], HOURS[19998]),)))
    assert (result.flag[:20000] == SUSPECT).all()
    assert (result.flag[20001:] == 1).all()


def test_a_clock_error_is_reported_and_its_correction_mends_it():
    late = (INDEX >= 9000) & (INDEX < 10000)
    series = readings(HOURS, np.where(late, np.roll(LEVEL, 1), LEVEL))
    result = checked(series)
    [error] = found(result, "clock")
    assert error.size == 60
    assert abs(hour_of(error.start) - HOURS[9000]) <= 3 >= abs(hour_of(error.end) - HOURS[10000])
    assert (result.flag[9005:9995] == SUSPECT).all()
    assert np.std((series.level - result.distortion - LEVEL)[late]) < 0.03
    np.testing.assert_allclose(
        checked(series, corrections=[error.correction]).observed[9005:9990], LEVEL[9005:9990], atol=1e-4
    )


def test_a_rivers_floods_and_lags_are_no_faults():
    flood = sum(3 * np.exp(-(((INDEX - peak) / 500) ** 2)) for peak in (3000, 11500, 20500))
    tide = synthetic.tide()
    level = LEVEL - tide.predict(HOURS) + flood + (tide.predict(HOURS - flood / 4) - tide.mean) / (1 + flood)
    result = checked(readings(HOURS, level))
    assert not result.findings
    assert (result.flag < SUSPECT).all()


def test_spikes_and_flat_lines_are_rejected_and_a_hurricane_is_not():
    level = LEVEL + 2.5 * np.exp(-np.abs(INDEX - 15000) / 4)
    level[[1000, 2000, 2001, 3000]] += [0.5, -1, -1, 40]
    level[5001:5020] = level[5000]
    result = checked(readings(HOURS, level))
    assert np.flatnonzero(result.flag == BAD).tolist() == [1000, 2000, 2001, 3000, *range(5001, 5020)]
    assert result.failed_checks[[1000, 3000, 5010]].tolist() == [CHECKS["spike"], CHECKS["range"], CHECKS["flat_line"]]
    np.testing.assert_allclose(result.harmonized.raw, level, atol=1e-4)


def test_reject_and_accept_overrule_the_checks():
    level = LEVEL + 0.6 * (INDEX == 1000)
    spans = {"accept": (990, 1010), "reject": (2000, 2010)}
    corrections = [
        {"kind": kind, "start": iso(HOURS[a]), "end": iso(HOURS[b]), "note": "seen"} for kind, (a, b) in spans.items()
    ]
    result = checked(readings(HOURS, level), corrections=corrections)
    assert np.flatnonzero(np.isnan(result.observed)).tolist() == [*range(2000, 2010)]


@pytest.mark.parametrize(
    ("kept", "cause"),
    [
        (np.quantile(LEVEL, 0.2) < LEVEL, "follow the tide"),
        (np.isin(HOURS % 24, [6, 9, 12, 15, 18]), "follow the clock"),
    ],
)
def test_gaps_that_follow_the_tide_or_the_clock_are_found(kept, cause):
    assert cause in found(checked(readings(HOURS[kept], LEVEL[kept])), "censored")[0].evidence


def test_random_gaps_are_not_censoring():
    starts = np.random.default_rng(0).integers(1, len(HOURS) - 10, 600)
    assert not checked(readings(HOURS, with_gaps(LEVEL, *((start, 3) for start in starts)))).censored
