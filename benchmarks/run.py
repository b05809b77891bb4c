"""Speed and memory against their budgets, which are for two cores.

    python benchmarks/run.py [NAME...]

Each benchmark starts cold, in an empty folder. `real` and `waves` need ../shared.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measure import Cost, Results, measure, run_all, tidemend
from stations import SHARED, coast, station

from tidemend import synthetic
from tidemend.records.hours import HOURS_PER_YEAR, hour_of, to_times


def run(folder: Path, store: str = "store", **catalog: dict) -> Cost:
    (folder / "catalog.yaml").write_text(yaml.safe_dump(catalog))
    return tidemend("run", "--catalog", "catalog.yaml", "--store", store, "--workers", 2, cwd=folder)


def within(label: str, cost: Cost, seconds: int) -> tuple[str, bool]:
    return f"{label}: {cost} (budget {seconds} s, 2 GB)", cost.seconds <= seconds and cost.largest_process_gb < 2


def demo(folder: Path) -> Results:
    yield within("demo", tidemend("demo", "--workers", 2, cwd=folder), 120)


def real(folder: Path) -> Results:
    for name, file, seconds in (("pointe_noire", "h234.nc", 120), ("dakar", "h223e.nc", 61)):
        entry = {"sources": [{"kind": "uhslc", "path": str(SHARED / "data" / "uhslc" / file)}]}
        yield within(name, run(folder, name, stations={name: entry}), seconds)


def reconstruct(folder: Path) -> Results:
    station(folder, "port", 2, longest_gap=30)
    code = (
        "import pandas, tidemend; "
        "tidemend.reconstruct(pandas.read_csv('port.csv', index_col=0, parse_dates=True)['level'], latitude=4)"
    )
    yield within("reconstruct on two years", measure([sys.executable, "-c", code], cwd=folder), 20)


def fill(folder: Path) -> Results:
    """`--workers` makes it use Prefect and Dask."""
    for name, longest_gap in (("no LSTM", 3), ("an LSTM", 30)):
        station(folder, f"port{longest_gap}", 2, longest_gap=longest_gap)
        arguments = ["fill", f"port{longest_gap}.csv", "--units", "m", "--timezone", "UTC", "--latitude", 4]
        inline = tidemend(*arguments, "--store", f"inline{longest_gap}", cwd=folder)
        served = tidemend(*arguments, "--store", f"served{longest_gap}", "--workers", 2, cwd=folder)
        ratio = inline.seconds / served.seconds
        yield f"`fill` on two years with {name} to train: {inline}; {ratio:.2f} of that on Prefect", ratio < 1


def network(folder: Path) -> Results:
    stations = {f"s{n}": station(folder, f"s{n}", 5, short_by_hours=24, longest_gap=30) for n in range(20)}
    four, twenty = run(folder, "four", stations=dict(list(stations.items())[:4])), run(folder, stations=stations)
    ratio = twenty.all_processes_gb / four.all_processes_gb
    yield f"4 stations: {four}; 20: {twenty}; memory ratio {ratio:.2f} (budget 1.5)", ratio <= 1.5
    unchanged = run(folder, stations=stations)
    yield within("20 unchanged stations", unchanged, 30)
    station(folder, "s7", 5, longest_gap=30)
    more = run(folder, stations=stations).seconds - unchanged.seconds
    yield f"one new day: {more:.1f} s more (budget 10 s)", more <= 10


def neighbours(folder: Path) -> Results:
    hours = int(hour_of("2024-01-01")) - np.arange(3 * HOURS_PER_YEAR)[::-1]
    shared_weather, stations = 3 * synthetic.weather(len(hours), np.random.default_rng(0)), {}
    for n in range(30):
        level = pd.Series(synthetic.sea_level(hours, seed=n + 1) + shared_weather, to_times(hours), name="level")
        level.to_csv(folder / f"s{n}.csv", index_label="time", float_format="%.3f")
        source = {"kind": "table", "path": f"s{n}.csv", "units": "m", "timezone": "UTC"}
        stations[f"s{n}"] = {"latitude": 4, "longitude": n / 10, "sources": [source], "fill": {"method": "none"}}
    ten, thirty = (run(folder, f"store{n}", stations=dict(list(stations.items())[:n])).seconds / n for n in (10, 30))
    yield f"a station among 10 neighbours: {ten:.1f} s; among 30: {thirty:.1f} s (budget no more)", thirty <= ten


def guided(folder: Path) -> Results:
    stations = {name: entry | {"fill": {"method": "none"}} for name, entry in coast(folder, 10, 5).items()}
    stations["s0"] |= {"fill": {}, "drivers": [{"kind": "table", "path": "weather.csv", "timezone": "UTC"}]}
    yield within("ten years with weather and four neighbours", run(folder, stations=stations), 180)


def century(folder: Path) -> Results:
    decade, hundred = (run(folder, f"store{n}", stations={"long": station(folder, "long", n)}) for n in (10, 100))
    yield f"10 years: {decade}", True
    yield within("100 years", hundred, round(12 * decade.seconds))
    megabytes = (folder / "store100" / "reports" / "stations" / "long.html").stat().st_size / 1e6
    yield f"the 100-year report: {megabytes:.1f} MB (budget 10 MB for 50 years)", megabytes < 10


def workers(folder: Path) -> Results:
    from tidemend.runtime.server import prefect_server
    from tidemend.runtime.warm_start import load_libraries

    with prefect_server(folder / "store", meanwhile=load_libraries):
        from prefect import flow

        from tidemend.catalog.settings import Fill
        from tidemend.fill.lstm.hybrid import HourPlan
        from tidemend.fill.lstm.training_set import build_training_set
        from tidemend.fill.training import hold_out, network_plans
        from tidemend.records.record import Record
        from tidemend.stages.sequence import train_networks
        from tidemend.tasks.executor import dask_cluster

        def timed(plans: list, count: int) -> float:
            with dask_cluster(workers=count, address=None) as cluster:
                for batch in (plans[:4], plans):  # the first starts the cluster
                    started = time.monotonic()
                    train_networks(cluster, "benchmark", batch)
                return time.monotonic() - started

        @flow
        def in_turns() -> list[list[float]]:
            """It makes its own data, since a flow's closure and parameters travel with each of its tasks."""
            hours = int(hour_of("2010-01-01")) + np.arange(10 * HOURS_PER_YEAR)
            record, rng = Record(hours, 4, synthetic.sea_level(hours)), np.random.default_rng(0)
            [plan] = network_plans(hold_out(record, Fill(), scenarios=(3,)))
            # The hourly models are planned here, since a run plans none if this sea teaches the shared one nothing.
            shared, data = plan.train().network, build_training_set(3, plan.gaussian, plan.record, plan.settings, rng)
            hourly = [HourPlan(shared, hour, data.daily(hour), seed=hour) for hour in range(24)]
            return [[timed(hourly, 1), timed(hourly, 2)] for _ in range(3)]

        one, two = np.median(in_turns(), axis=0)
    yield (
        f"24 hourly models: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f} times (budget 1.6)",
        one / two >= 1.6,
    )


def tide(folder: Path) -> Results:
    import utide

    from tidemend.tides.fit import fit_tide

    hours = int(hour_of("1980-01-01")) + np.arange(40 * HOURS_PER_YEAR)
    level = synthetic.sea_level(hours, latitude=41)  # another latitude, so that nothing of the fit is cached
    started = time.monotonic()
    ours = fit_tide(hours, level, latitude=40)
    predicted, between = ours.predict(hours), time.monotonic()
    solution = utide.solve(
        to_times(hours), level, lat=40, constit=list(ours.names), trend=False, conf_int="none", verbose=False
    )
    theirs = utide.reconstruct(to_times(hours), solution, min_SNR=0, verbose=False).h
    seconds, difference = (between - started, time.monotonic() - between), np.abs(predicted - theirs).max()
    text = (
        f"40 years of tide: {seconds[0]:.1f} s against UTide's {seconds[1]:.1f} s, "
        f"at most {difference * 1000:.2f} mm apart"
    )
    yield f"{text} (budget 3 times, 1 mm)", seconds[1] >= 3 * seconds[0] and difference <= 0.001


def minutes(folder: Path) -> Results:
    for years in (2, 20):
        with (folder / "minutes.csv").open("w") as file:
            file.write("time,level\n")
            for year in range(years):
                hours = hour_of("2000-01-01") + (year * HOURS_PER_YEAR + np.arange(HOURS_PER_YEAR * 60) / 60)
                rows = zip(
                    np.datetime_as_string(to_times(hours)).tolist(),
                    synthetic.tide().predict(hours).tolist(),
                    strict=True,
                )
                file.writelines(f"{time},{level:.3f}\n" for time, level in rows)
        cost = tidemend("inspect", "minutes.csv", "--units", "m", "--timezone", "UTC", cwd=folder)
        yield f"reading {years} years at one minute: {cost} (budget 4 GB)", cost.largest_process_gb < 4
    source = {"kind": "table", "path": "minutes.csv", "units": "m", "timezone": "UTC"}
    cost = run(folder, stations={"dense": {"latitude": 4, "sources": [source]}})
    yield f"the pipeline on them: {cost} (budget 4 GB)", cost.largest_process_gb < 4


def sensors(folder: Path) -> Results:
    """Three sensors at one minute, with spikes, of which one steps. The time is that of `analyse` alone."""
    script = Path(__file__).with_name("sensors.py")
    year, decade = (measure([sys.executable, script, years], cwd=folder) for years in (1, 10))
    one, ten = (float((folder / f"{years}.txt").read_text()) for years in (1, 10))
    memory = year.largest_process_gb
    yield f"a year of three sensors: {one:.1f} s, {memory:.2f} GB (budget 15 s, 1 GB)", one <= 15 and memory <= 1
    yield f"ten years: {ten / one:.1f} times as long (budget 10), {decade.largest_process_gb:.2f} GB", ten <= 10 * one


def fetching(folder: Path) -> Results:
    """Three sensors at one minute, from the tests' stand-in for the IOC. `fetching.py` leaves out the waits."""
    script = Path(__file__).with_name("fetching.py")
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from fake_services import FakeServices

    with FakeServices() as server:
        server.minutes, server.sensors = 1, ["rad", "prs", "flt"]
        year, four = (measure([sys.executable, script, years, server.url], cwd=folder) for years in (1, 4))
    seconds, ratio = float((folder / "1.txt").read_text()), four.largest_process_gb / year.largest_process_gb
    yield f"a year of three sensors is fetched and archived in {seconds:.0f} s (budget 30 s)", seconds <= 30
    yield f"four years take {four.largest_process_gb:.2f} GB, {ratio:.2f} times a year's (budget 1.3)", ratio <= 1.3


def exports(folder: Path) -> Results:
    """One station of 30 years is published a hundred times, each time a day later than the last."""
    from tidemend.store.versions import Entry

    run(folder, stations={"s0": station(folder, "s0", 30) | {"longitude": 9, "fill": {"method": "none"}}})
    first = Entry(folder / "store", "stations", "s0")
    root, gaps = first.open(), first.open("gaps")
    for number in range(1, 100):
        copy = root.assign_coords(time=root["time"] + np.timedelta64(number, "D")).assign_attrs(station=f"s{number}")
        Entry(folder / "store", "stations", f"s{number}").publish({"": copy, "gaps": gaps}, keep=0)
    for name in ("all.nc", "all.parquet", "all.csv"):
        cost = tidemend("export", "--all", "--output", name, cwd=folder)
        size = (folder / name).stat().st_size / 1e9
        (folder / name).unlink()
        yield (
            f"100 stations of 30 years to {name}: {cost}, {size:.2f} GB on disk (budget 1 GB)",
            cost.all_processes_gb < 1,
        )
    code = "import tidemend; tidemend.open_network('store')['observed'].mean('time').compute()"
    cost = measure([sys.executable, "-c", code], cwd=folder)
    yield f"their mean levels through open_network: {cost} (budget 1 GB)", cost.all_processes_gb < 1


def waves(folder: Path) -> Results:
    from tidemend import open_forecaster
    from tidemend.store.versions import Entry
    from tidemend.waves.masking import lose_windows

    files = {
        key: str(SHARED / "data" / "hos_nwt" / "ss1" / name)
        for key, name in (("path", "probes.dat.gz"), ("positions", "prob.inp"))
    }
    entry = {"kind": "hos_nwt", **files, "scale": 70, "targets": [f"p{n}" for n in range(19, 25)]}
    yield within(
        "ss1, gaussian only", run(folder, "gaussian", wave_runs={"ss1": entry | {"models": ["gaussian"]}}), 120
    )
    forecaster, rng = open_forecaster(folder / "gaussian", "ss1"), np.random.default_rng(0)
    history, seconds = Entry(folder / "gaussian", "waves", "ss1").open()["elevation"][-240:].to_pandas(), []
    for _ in range(50):
        degraded, started = history.where(np.isfinite(lose_windows(history.to_numpy(), 0.5, 50, rng))), time.monotonic()
        forecaster.predict(degraded)
        seconds.append(time.monotonic() - started)
    yield f"a forecast with a new mask: {np.median(seconds):.3f} s (budget 0.1 s)", bool(np.median(seconds) < 0.1)
    yield within("ss1, all models", run(folder, wave_runs={"ss1": entry}), 900)


if __name__ == "__main__":
    # `workers` comes last, because it leaves this process tied to a Prefect server that has stopped.
    on_real_records = [real, waves] if SHARED.is_dir() else []
    short = [demo, reconstruct, fill, network, neighbours, guided]
    run_all([*short, century, tide, minutes, sensors, fetching, exports, *on_real_records, workers])
