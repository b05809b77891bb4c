"""What becomes of stored readings when the files change. No store is needed: the policy is a pure function."""

from dataclasses import replace

import numpy as np
import pytest
from support import readings, record

from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality, uniform_quality
from tidemend.updates.decision import Request
from tidemend.updates.retention import Intake, with_stored_readings

HOURS, LEVEL = record(120)
TABLE = {"kind": "table", "path": ["port.csv"], "units": "m"}
STORED, ROLLED = slice(0, 2000), slice(1000, 2024)
OTHER_PORT = synthetic.sea_level(HOURS + 1003, seed=5) * 1.5


def intake(span, level=LEVEL, hours=HOURS, source=TABLE):
    series = readings(hours[span], level[span])
    return Intake((series,), (source,), (str(hash(series.level.tobytes() + series.hours.tobytes())),))


def joined(fresh, stored=None, **request):
    return with_stored_readings(fresh, stored or intake(STORED), Request(**request), latitude=4)


@pytest.mark.parametrize("held", [ROLLED, slice(0, 500), np.r_[0:700, 1444:2024], slice(2000, 2024)])
def test_readings_that_leave_a_file_are_kept_and_only_consent_drops_them(held):
    [kept], [dropped] = joined(intake(held)), joined(intake(held), accept_fewer=True)
    gone = np.setdiff1d(HOURS[STORED], HOURS[held])
    np.testing.assert_array_equal(kept.level, LEVEL[: len(kept.level)])
    np.testing.assert_array_equal(kept.kept_hours, gone)
    np.testing.assert_array_equal(dropped.hours, HOURS[held])
    assert f"kept {len(gone):,} reading(s)" in kept.warnings[0]
    assert f"dropped {len(gone):,} reading(s)" in dropped.warnings[0]


@pytest.mark.parametrize("held", [STORED, ROLLED, slice(1976, 2024)])
@pytest.mark.parametrize(
    ("level", "late", "cause"),
    [
        (LEVEL / 0.3048, 0, "by a factor of 3.28"),
        (LEVEL + 0.04, 0, r"by \+0.040 m, as if on another zero"),
        (LEVEL, 1, "stamped 1 h later"),
        (LEVEL, -0.5, "stamped 0.5 h earlier"),
        (OTHER_PORT, 0, "another station"),
    ],
    ids=["feet", "zero", "hour", "half an hour", "station"],
)
def test_a_large_revision_is_refused_with_its_cause_until_accepted(held, level, late, cause):
    fresh = intake(held, level, HOURS + late)
    named = cause if held.stop - held.start > 100 else ""
    with pytest.raises(TidemendError, match=f"{named}.*--accept-revision"):
        joined(fresh)
    [accepted] = joined(fresh, accept_revision=True)
    np.testing.assert_array_equal(accepted.level[-48:], level[held][-48:])
    assert len(accepted.hours) == pytest.approx(held.stop, abs=25 if held.start else 0)
    assert "was revised" in accepted.warnings[0]


def test_another_stations_file_is_refused_even_without_an_overlap():
    assert len(joined(intake(slice(2100, None)))[0].hours) == len(HOURS) - 100
    with pytest.raises(TidemendError, match="do not overlap the stored ones, and miss their tide"):
        joined(intake(slice(2100, None), OTHER_PORT))


def test_a_mended_week_and_rounding_are_ordinary():
    mended = np.where((HOURS[1200] < HOURS) & (HOURS[1368] > HOURS), LEVEL + 1, LEVEL.round(2))
    np.testing.assert_array_equal(joined(intake(STORED, mended))[0].level, mended[STORED])


def tiers(last_research, level=LEVEL):
    research = replace(readings(HOURS[:last_research], level[:last_research]), name="fast", datum="57")
    rest = readings(HOURS[last_research:], level[last_research:])
    rest = replace(
        rest, name="fast, provisional", datum="57", quality=uniform_quality(len(rest.hours), Quality.PROVISIONAL)
    )
    return Intake((research, rest), ({"kind": "uhslc", "id": 57},), (str(last_research),))


def test_provisional_readings_may_be_relevelled_promoted_and_withdrawn():
    revised = LEVEL + 0.06 * (HOURS[500] <= HOURS)
    revised[[900, 2500]] = np.nan
    research, provisional = joined(tiers(2000, revised), tiers(500))
    assert (len(research.hours), len(provisional.hours)) == (1999, len(HOURS) - 1999)
    assert provisional.hours[provisional.quality == Quality.BAD].tolist() == HOURS[[900, 2500]].tolist()
    with pytest.raises(TidemendError, match="another station"):
        joined(tiers(1, OTHER_PORT), tiers(2))


def test_a_change_of_settings_may_revise_what_the_files_hold_but_not_beside_readings_that_they_do_not():
    local = TABLE | {"timezone": "+01:00"}
    np.testing.assert_array_equal(joined(intake(STORED, hours=HOURS - 1, source=local))[0].hours, HOURS[STORED] - 1)
    with pytest.raises(TidemendError, match="975 older readings are only in the store"):
        joined(intake(ROLLED, hours=HOURS - 1, source=local))
    in_feet_and_declared = intake(ROLLED, source=TABLE | {"units": "ft"})
    assert len(joined(in_feet_and_declared)[0].hours) == 2024


def test_kept_readings_follow_their_source_through_the_catalog():
    radar = replace(readings(HOURS[2500:], LEVEL[2500:] + 3), name="radar")
    moved = replace(intake(ROLLED).series[0], source=2)
    fresh = Intake((radar, moved), (TABLE | {"path": ["radar.csv"]}, TABLE), ("new",))
    assert [len(series.kept_hours) for series in joined(fresh)] == [0, 1000]
    without = Intake((radar,), fresh.sources[:1], ("newer",))
    with pytest.raises(TidemendError, match=r"no longer lists gauge 1.*--accept-fewer"):
        joined(without, fresh)
    assert "dropped 1,024 reading(s)" in joined(without, fresh, accept_fewer=True)[0].warnings[0]
