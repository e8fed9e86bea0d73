import logging

import dask
import pandas as pd
import pytest
from distributed import LocalCluster

from explore_core import InputError, progress, sweep
from explore_core.analysis import cluster


def start_cluster(worker_count, **options):
    dashboard = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return LocalCluster(n_workers=worker_count, threads_per_worker=1, host="127.0.0.1", **dashboard, **options)


def test_cluster_sweep_equals_local_sweep(small):
    with start_cluster(2) as local_cluster:
        actual = sweep(small, "mmr,xquad,dum", local_cluster.scheduler_address, trials=2)
    pd.testing.assert_frame_equal(actual, sweep(small, "mmr,xquad,dum", trials=2), check_exact=True)


def test_cluster_without_workers_raises_input_error(small, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT_SECONDS", 0.3)
    with start_cluster(0) as empty_cluster, pytest.raises(InputError, match="no worker"):
        sweep(small, scheduler=empty_cluster.scheduler_address)


def test_lost_scheduler_raises_input_error_and_logs_no_traceback(small, caplog, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 2)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    short_timeout = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
    with short_timeout, start_cluster(1, processes=False, protocol="tcp://") as local_cluster:

        def close_scheduler(fraction, text):
            if text.startswith("Sweeping on the cluster"):
                local_cluster.sync(local_cluster.scheduler.close)

        with progress.use_listener(close_scheduler), pytest.raises(InputError, match="lost the Dask scheduler"):
            sweep(small, scheduler=local_cluster.scheduler_address, seed=1)
    assert [record for record in caplog.records if record.name == "distributed.client"] == []
