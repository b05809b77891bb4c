"""The nightly policy, on arrays. No model is fitted: the decision never looks inside one."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import START, with_gaps

from tidemend.catalog.settings import Fill
from tidemend.errors import TidemendError
from tidemend.fill.gaps import empty_gap_table
from tidemend.fill.routing import route_hours
from tidemend.records.record import Filled, Guide, GuideKind, Record
from tidemend.updates.decision import Action, Request, decide
from tidemend.updates.keeping import with_published_fills
from tidemend.updates.provenance import Provenance
from tidemend.updates.published import Published, Trained, TrainingBasis

EARLY, LATE = 1000, 9000
GAPS = (EARLY, 48), (LATE, 48)


def flat(size=10_000, gaps=GAPS, near=None, **fields):
    guides = () if near is None else (Guide("near", GuideKind.GAUGE, START, near),)
    return Record(START + np.arange(size), 4, with_gaps(np.ones(size), *gaps), guides=guides, **fields)


def raised(record, start, length, metres=0.05):
    index = np.arange(len(record.hours))
    return replace(record, observed=record.observed + metres * ((start <= index) & (index < start + length)))


def publish(record, settings=Fill(), trained=None, small_changes=None):  # noqa: B008
    level = np.where(record.missing, 7.0, record.observed)
    filled = Filled(level, level - 1, level + 1, route_hours(record.missing, settings))
    model = SimpleNamespace(scenarios=(1,), gaussian=SimpleNamespace(guides=record.guides))
    trained = trained or Trained(model, None, TrainingBasis.of(record, settings, 1))
    return Published(
        record, filled, empty_gap_table(record).assign(route="scenario_1"), trained, small_changes=small_changes or {}
    )


def decided(record, published=None, fill=None, **request):
    return decide(published or publish(flat()), record, Fill(**fill or {}), Request(**request))


def kept(decision):
    return [start - START for start in decision.kept_gaps]


def test_a_first_version_is_trained_unless_there_is_nothing_to_fill():
    assert decide(None, flat(), Fill(), Request()).reason == "trained, because there was no model of this method"
    assert decide(None, flat(), Fill(method="none"), Request()).action is Action.LEAVE_GAPS
    assert decide(None, flat(335, ()), Fill(), Request()).action is Action.LEAVE_GAPS
    assert decide(None, flat(336, ()), Fill(), Request()).action is Action.RETRAIN


@pytest.mark.parametrize(
    ("record", "action", "gaps_kept", "changes"),
    [
        (flat(), Action.KEEP, [EARLY, LATE], ()),
        (raised(flat(), 0, 10_000, metres=0.001), Action.KEEP, [EARLY, LATE], ()),
        (flat(10_024), Action.KEEP, [EARLY, LATE], ("24 hours added",)),
        (raised(flat(), EARLY - 721, 1), Action.KEEP, [EARLY, LATE], ("1 hours revised",)),
        (raised(flat(), EARLY - 720, 1), Action.REFILL, [LATE], ("1 hours revised",)),
        (flat(gaps=[*GAPS, (5000, 3)]), Action.REFILL, [EARLY, LATE], ("3 hours removed",)),
        (flat(gaps=[(EARLY, 48), (LATE, 40)]), Action.REFILL, [EARLY], ("8 hours added",)),
    ],
    ids=["same", "rounding", "new day", "far revision", "near revision", "new gap", "shrunken gap"],
)
def test_only_gaps_near_a_change_are_refilled(record, action, gaps_kept, changes):
    decision = decided(record)
    assert (decision.action, kept(decision), decision.changes) == (action, gaps_kept, changes)
    assert decision.reason == "reused the models of version 1"


def test_new_days_refill_a_recent_gap_each_time_that_they_have_doubled_and_a_revision_at_once():
    def after(days):
        return flat(LATE + 48 + 24 * days)

    refills = [day for day in range(2, 40) if LATE not in kept(decided(after(day), publish(after(day - 1))))]
    assert refills == [2, 4, 8, 15, 30]
    assert kept(decided(raised(after(20), LATE + 300, 1), publish(after(19)))) == [EARLY]


def test_a_neighbours_new_data_refill_the_gaps_beside_them():
    published = publish(flat(near=with_gaps(np.ones(10_000), (LATE, 100))))
    decision = decided(flat(near=np.ones(10_000)), published)
    assert (decision.action, kept(decision)) == (Action.REFILL, [EARLY])
    assert decision.changes == ("100 hours changed at neighbours",)


@pytest.mark.parametrize(
    ("record", "fill", "reason"),
    [
        (flat(10_991), {}, "the record has grown"),
        (raised(flat(), 3000, 199), {}, "over 2%"),
        (flat(), {"seed": 1}, "settings"),
        (flat(near=np.ones(10_000)), {}, "guides"),
        (flat(censored=True), {}, "changed"),
        (flat(10_800, [*GAPS, (10_000, 721)]), {}, "needs a scenario"),
    ],
)
def test_what_calls_for_retraining(record, fill, reason):
    decision = decided(record, fill=fill)
    assert (decision.action, decision.reused, kept(decision)) == (Action.RETRAIN, None, [])
    assert reason in decision.reason


def test_growth_counts_from_a_tenth_or_in_a_long_record_from_a_year():
    assert decided(flat(10_990)).action is Action.KEEP
    long = publish(flat(200_000))
    assert [decided(flat(200_000 + more), long).action for more in (8766, 8767)] == [Action.KEEP, Action.RETRAIN]
    guided = publish(flat(near=np.ones(5000)))
    assert "near has grown" in decided(flat(near=np.ones(5501)), guided).reason


def with_wind(values):
    return replace(flat(), guides=(Guide("wind", GuideKind.WIND, START, values),))


WIND = np.exp(1j * np.arange(10_000))


@pytest.mark.parametrize(
    ("start", "change", "gaps_kept"),
    [
        (EARLY + 10, 1j, [LATE]),
        (EARLY - 100, np.nan, [LATE]),
        (EARLY + 300, 1, [EARLY, LATE]),
        (EARLY, 0.001, [EARLY, LATE]),
    ],
)
def test_a_revised_or_late_driver_refills_just_the_gaps_that_it_touches(start, change, gaps_kept):
    before = WIND.copy()
    before[start : start + 20] += change
    assert kept(decided(with_wind(WIND), publish(with_wind(before)))) == gaps_kept


def test_a_driver_calls_for_retraining_only_if_much_of_it_is_new_or_other():
    published = publish(with_wind(WIND[:8000]))
    assert kept(decided(with_wind(WIND * np.where(np.arange(10_000) > 7000, 2, 1)), published)) == [EARLY]
    assert decided(with_wind(WIND[:8000] * 2), published).action is Action.RETRAIN
    assert decided(with_wind(WIND), publish(with_wind(WIND[:6000]))).action is Action.RETRAIN


def test_a_level_that_creeps_by_a_millimetre_a_night_counts_in_the_end():
    published, actions = publish(flat()), []
    for _ in range(4):
        record = raised(published.record, EARLY - 5, 5, metres=0.0009)
        decision = decided(record, published)
        published = publish(record, small_changes=decision.small_changes)
        actions.append(decision.action)
    assert actions == [Action.KEEP, Action.KEEP, Action.REFILL, Action.KEEP]


def test_small_revisions_add_up_over_the_nights():
    first = raised(flat(), 3000, 150)
    decision = decided(first)
    assert decision.action is Action.KEEP
    assert decided(raised(first, 5000, 150), publish(first, trained=decision.reused)).action is Action.RETRAIN


@pytest.mark.parametrize("fill", [{}, {"method": "none"}])
@pytest.mark.parametrize(
    ("record", "told"),
    [
        (flat(9810), ""),
        (flat(9800), "200 hours removed"),
        (flat(10_500, [*GAPS, (4000, 400)]), "400 hours removed"),
        (raised(flat(), 0, 10_000), "9,904 hours revised"),
    ],
)
def test_a_large_change_of_the_record_is_told(record, told, fill):
    assert [told in warning for warning in decided(record, fill=fill).warnings] == [True] * bool(told)


def test_rejected_readings_are_no_loss():
    decision = decided(flat(gaps=[*GAPS, (4000, 400)], raw=flat().observed))
    assert (decision.action, decision.changes) == (Action.RETRAIN, ("400 hours rejected",))


def test_an_observation_that_comes_into_doubt_refills_the_gap_beside_it():
    assert kept(decided(flat(is_doubtful=np.arange(10_000) == EARLY - 1))) == [LATE]


def test_a_backfill_retrains_and_keeps_the_fills_that_reach_outside_its_span():
    assert (decided(flat(), retrain=True).action, kept(decided(flat(), retrain=True))) == (Action.RETRAIN, [])
    assert kept(decided(flat(), retrain=True, span=(START + LATE, np.inf))) == [EARLY]
    assert kept(decided(flat(), retrain=True, span=(START + EARLY + 1, START + LATE + 47))) == [EARLY, LATE]


def test_a_span_is_refused_if_observations_outside_it_were_revised():
    span = (START + 5000, np.inf)
    with pytest.raises(TidemendError, match="from 2018-07-28T07:00:00Z to 2018-07-28T07:00:00Z have changed outside"):
        decided(raised(flat(), 4999, 2), retrain=True, span=span)
    assert decided(raised(flat(), 5000, 2), retrain=True, span=span).action is Action.RETRAIN


def test_published_fills_return_to_their_hours_in_a_record_that_starts_earlier():
    hours, fresh = START - 10 + np.arange(10_010), np.zeros(10_010)
    published = publish(flat())
    result = with_published_fills(Filled(fresh, fresh, fresh, fresh), hours, published, published.gaps[1:])
    assert (hours[result.level == 7] - START).tolist() == list(range(LATE, LATE + 48))
    assert (result.upper.sum(), result.routes.sum()) == (48 * 8, 48 * 2)


def test_a_version_is_current_if_inputs_and_settings_are_the_same_and_a_backfill_has_made_it():
    old = Provenance(inputs={"port": [("a.csv", "1")]}, settings={"port": {"latitude": 4}}, backfill="first")

    def is_current(**changes):
        return old.model_copy(update={"backfill": None} | changes).is_met_by(old)

    assert is_current()
    assert is_current(backfill="first", software="9.9")
    assert not is_current(backfill="second")
    assert not is_current(inputs={"port": [("a.csv", "2")]})
    assert not is_current(settings={"port": {"latitude": 5}})
    assert not is_current(method_version=0)
    assert not is_current(archives={"port": "1"})


def test_neither_a_default_that_is_written_out_nor_a_change_to_the_checks_retrains(monkeypatch):
    published = publish(flat())
    monkeypatch.setattr("tidemend.updates.provenance.METHOD_VERSION", 99)
    defaults = {"seed": 0, "max_gap": "5 years", "scenario_1": {"patience": 5, "units": 32}}
    assert decided(flat(), published, defaults).action is Action.KEEP
    assert decided(flat(), published, {"scenario_1": {"patience": 10}}).action is Action.RETRAIN
