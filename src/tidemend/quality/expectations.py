"""Run Great Expectations on a table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.datasource.fluent.pandas_datasource import DataFrameAsset
from great_expectations.exceptions import DataContextRequiredError

from tidemend.quality.verdicts import Verdict


def judge(gate: str, table: pd.DataFrame, suite: Mapping[str, Any]) -> list[Verdict]:
    """A verdict on the table for each expectation of the `suite`, which is keyed by what each means."""
    with _private_context() as context:
        # The context writes its whole configuration as YAML at each addition, so there is only one.
        source = context.data_sources.add_pandas(gate, assets=[DataFrameAsset(name=gate, type="dataframe")])
        asset = source.get_asset(gate)
        batch = asset.get_batch(asset.build_batch_request({"dataframe": table}))
        for meaning, expectation in suite.items():
            expectation.meta = {"meaning": meaning}
        results = batch.validate(gx.ExpectationSuite(gate, list(suite.values()))).results
    by_meaning = {result.expectation_config.meta["meaning"]: result for result in results}
    return [_verdict(gate, meaning, by_meaning[meaning]) for meaning in suite]


def _verdict(gate: str, meaning: str, result: Any) -> Verdict:
    value = result.result.get("observed_value")
    observed = f"{result.result.get('unexpected_count', 'all')} unexpected" if value is None else f"{value:,.6g}"
    return Verdict(gate, result.expectation_config.type, meaning, bool(result.success), observed)


@contextmanager
def _private_context() -> Iterator[Any]:
    """One that writes and reports nothing. Great Expectations keeps a context for the process; the caller's returns."""
    try:
        callers = project_manager.get_current_project()
    except DataContextRequiredError:
        callers = None
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    try:
        yield gx.get_context(project_config=config, mode="ephemeral")
    finally:
        project_manager.set_project(callers)
