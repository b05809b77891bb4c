"""The paper's experiment at one station."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from operator import attrgetter
from pathlib import Path
from typing import Annotated, NamedTuple

import pandas as pd
from prefect import flow
from prefect.artifacts import create_table_artifact
from pydantic import Field, PositiveInt

from tidemend.catalog.loading import load_catalog
from tidemend.catalog.selection import select
from tidemend.catalog.settings import Fill
from tidemend.disk import local_store, write_atomically
from tidemend.fill import experiment
from tidemend.flows.run import Run
from tidemend.flows.station import guided_record
from tidemend.records.record import Record
from tidemend.runtime.lifetime import flow_run_lifetime
from tidemend.stages.executor import Executor
from tidemend.stages.progress import tell
from tidemend.stages.sequence import train_model
from tidemend.tasks.executor import dask_cluster


class _Scores(NamedTuple):
    injected: pd.DataFrame
    growing: pd.DataFrame


@flow(name="tidemend-evaluate", persist_result=False)
def evaluation(
    station: str,
    catalog: str = "data_catalog.yaml",
    store: str = "store",
    trials: Annotated[int, Field(ge=2, le=10)] = 5,
    gaps: Annotated[int, Field(ge=1, le=100)] = 30,
    methods: list[experiment.Variant] | None = None,
    workers: PositiveInt | None = None,
    dask_address: str | None = None,
) -> dict[str, pd.DataFrame]:
    """Train on the first 60% of a record, inject gaps into the rest, and score each method's fills. Publishes nothing.

    Args:
        station: Station id.
        catalog: Path of the catalog.
        store: Folder of the store. The tables go to its evaluations folder.
        trials: Independent placings of the gaps. The paper uses 5 to 10.
        gaps: Gaps of each length in a trial, where the record has room. The paper uses 30 to 100.
        methods: Methods to score beside the baselines. By default all.
        workers: Local Dask worker processes. By default one a core, up to 8.
        dask_address: Address of an existing Dask scheduler whose workers can read the input files.
    """
    listed, root = load_catalog(Path(catalog)), local_store(store).resolve()
    select(listed, [station], [])
    variants = experiment.variants(listed.stations[station].fill, methods)
    design = experiment.Design(trials, gaps, with_baselines=next(iter(variants)))
    with (
        flow_run_lifetime(root),
        ThreadPoolExecutor(len(variants)) as threads,  # the cluster goes first, so that an error ends their waits
        dask_cluster(workers=workers, address=dask_address) as cluster,
    ):
        run = Run(listed, Path(catalog).absolute().parent, root, cluster)
        record, _ = guided_record(run, station)
        turns = [
            threads.submit(copy_context().run, _score, cluster, name, record, settings, design)
            for name, settings in variants.items()
        ]
        injected, growing = zip(*(turn.result() for turn in turns), strict=True)
    tables = {
        "injected_gaps": experiment.summarize(pd.concat(injected)),
        "growing_gap": pd.concat(growing, ignore_index=True),
    }
    for name, table in tables.items():
        write_atomically(root / "evaluations" / station / f"{name}.csv", table.to_csv(index=False, float_format="%.5g"))
        create_table_artifact(table.round(4).to_dict("records"), key=name.replace("_", "-"))
    return tables


def _score(executor: Executor, name: str, record: Record, settings: Fill, design: experiment.Design) -> _Scores:
    tell(name, "hiding gaps", 0.05)
    holdout = executor.submit(name, experiment.training_holdout, record, settings)
    model = executor.compute(attrgetter("model"), train_model(executor, name, holdout))
    tell(name, "filling injected gaps", 0.8)
    trials = [
        executor.submit(
            f"{name}, trial {trial}", experiment.injected_gaps, name, trial, model, record, settings, design
        )
        for trial in range(design.trials)
    ]
    growing = executor.submit(name, experiment.growing_gap, name, model, record, settings)
    scores = _Scores(pd.concat([trial.result() for trial in trials]), growing.result())
    tell(name, "done", 1)
    return scores
