"""The Dask recipe when cases kill their workers."""

import os
import runpy
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dask import config
from distributed import Client

RECIPE = Path(__file__).parents[1] / "examples" / "dask_cohort.py"


def test_only_the_cases_that_kill_their_workers_fail() -> None:
    def process(case: Any, model: Any, masks: Any) -> Any:
        if case.id == "deadly":
            os._exit(1)
        # Long enough to be at work still when a neighbour kills the worker.
        time.sleep(0.05)
        return SimpleNamespace(id=case.id, status="ok", notes=[])

    on_dask = runpy.run_path(str(RECIPE))["on_dask"]
    on_dask.__globals__["process"] = process
    ids = ["deadly" if case in range(0, 14, 2) else str(case) for case in range(40)]
    settings = {
        "distributed.scheduler.allowed-failures": 0,
        "distributed.deploy.lost-worker-timeout": "1 hour",
    }
    with (
        config.set(settings),
        Client(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
        ) as client,
    ):
        outcomes = list(on_dask(client, [SimpleNamespace(id=id) for id in ids], None, None))
    assert [(one.id, one.status) for one in outcomes] == [
        (id, "failed" if id == "deadly" else "ok") for id in ids
    ]
    assert "KilledWorker" in outcomes[2].notes[0]
