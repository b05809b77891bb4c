"""The paper's experiment at one station."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Annotated

import pandas as pd
from prefect import flow
from prefect.artifacts import create_table_artifact
from pydantic import Field, PositiveInt

from tidemend.catalog import load_catalog
from tidemend.fill import experiment
from tidemend.fill.record import Record
from tidemend.flows.cluster import Cluster, dask_cluster
from tidemend.flows.progress import tell
from tidemend.flows.selection import select
from tidemend.flows.station import fetch_with_neighbours, train_networks
from tidemend.settings import Fill
from tidemend.sources.download import Cache
from tidemend.sources.uhslc_archive import Archive
from tidemend.store.versions import write_atomically
from tidemend.tasks.evaluate import calibrate_variant, grow, inject, plan_variant
from tidemend.tasks.prepare import prepare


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
    listed, root = load_catalog(Path(catalog)), Path(store).resolve()
    select(listed, [station], [])
    archive = Archive(listed.uhslc_url, Cache(root / "cache"))
    fetched = fetch_with_neighbours(listed, Path(catalog).absolute().parent, archive, station)
    variants = experiment.variants(listed.stations[station].fill, methods)
    design = experiment.Design(trials, gaps, with_baselines=next(iter(variants)))
    with dask_cluster(workers=workers, address=dask_address) as cluster, ThreadPoolExecutor(len(variants)) as threads:
        record = cluster.run(prepare, fetched.own, fetched.neighbours, fetched.warnings).record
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


def _score(
    cluster: Cluster, name: str, record: Record, settings: Fill, design: experiment.Design
) -> tuple[pd.DataFrame, pd.DataFrame]:
    tell(name, "planning", 0.05)
    trial = cluster.run(plan_variant, name, record, settings)
    model = cluster.run(calibrate_variant, name, trial, train_networks(cluster, name, trial))
    tell(name, "filling injected gaps", 0.8)
    waiting = [cluster.submit(inject, name, number, model, record, settings, design) for number in range(design.trials)]
    tables = pd.concat([result() for result in waiting]), cluster.run(grow, name, model, record, settings)
    tell(name, "done", 1)
    return tables
