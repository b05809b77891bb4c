import numpy as np
import pytest
from support import checked, found, readings, record, with_gaps

from tidemend import synthetic
from tidemend.records.flags import Check, Flag
from tidemend.records.hours import hour_of, iso

HOURS, LEVEL = record(3 * 365)
INDEX = np.arange(len(HOURS))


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
    assert ((result.flag == Flag.SUSPECT) == ((moment > INDEX) if moment < 10000 else (moment <= INDEX)))[
        moment != INDEX
    ].all()
    mended = checked(stepped, corrections=[step.correction])
    assert np.ptp(mended.observed - LEVEL) < 0.03
    assert not found(mended, "step")
    accept = {"kind": "accept", "start": iso(HOURS[moment - 24]), "end": iso(HOURS[moment + 24])}
    assert not (checked(stepped, corrections=[accept]).flag == Flag.SUSPECT).any()


def test_the_side_without_a_benchmark_is_the_suspect_one_even_if_longer():
    result = checked(readings(HOURS, LEVEL + 0.3 * (INDEX >= 20000), untied=((HOURS[0], HOURS[19998]),)))
    assert (result.flag[:20000] == Flag.SUSPECT).all()
    assert (result.flag[20001:] == 1).all()


def test_a_clock_error_is_reported_and_its_correction_mends_it():
    late = (INDEX >= 9000) & (INDEX < 10000)
    series = readings(HOURS, np.where(late, np.roll(LEVEL, 1), LEVEL))
    result = checked(series)
    [error] = found(result, "clock")
    assert error.size == 60
    assert abs(hour_of(error.start) - HOURS[9000]) <= 3 >= abs(hour_of(error.end) - HOURS[10000])
    assert (result.flag[9005:9995] == Flag.SUSPECT).all()
    assert np.std((series.level - result.fault_offset - LEVEL)[late]) < 0.03
    np.testing.assert_allclose(
        checked(series, corrections=[error.correction]).observed[9005:9990], LEVEL[9005:9990], atol=1e-4
    )


def test_a_rivers_floods_and_lags_are_no_faults():
    flood = sum(3 * np.exp(-(((INDEX - peak) / 500) ** 2)) for peak in (3000, 11500, 20500))
    tide = synthetic.tide()
    level = LEVEL - tide.predict(HOURS) + flood + (tide.predict(HOURS - flood / 4) - tide.mean) / (1 + flood)
    result = checked(readings(HOURS, level))
    assert not result.findings
    assert (result.flag < Flag.SUSPECT).all()


def test_spikes_and_flat_lines_are_rejected_and_a_hurricane_is_not():
    level = LEVEL + 2.5 * np.exp(-np.abs(INDEX - 15000) / 4)
    level[[1000, 2000, 2001, 3000]] += [0.5, -1, -1, 40]
    level[5001:5020] = level[5000]
    result = checked(readings(HOURS, level))
    assert np.flatnonzero(result.flag == Flag.BAD).tolist() == [1000, 2000, 2001, 3000, *range(5001, 5020)]
    assert result.failed_checks[[1000, 3000, 5010]].tolist() == [Check.SPIKE, Check.RANGE, Check.FLAT_LINE]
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
