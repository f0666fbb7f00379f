"""Prometheus metrics. Each process writes to files in one folder, and any of them can report the sum."""

import time
from functools import cache
from typing import Any

from plait.database import Database

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # prometheus_client reads it when it is imported
BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


@cache
def _durations() -> Any:
    from prometheus_client import Histogram

    labels = ("protocol", "operation", "status")
    return Histogram(
        "plait_request_duration_seconds", "Time spent on requests.", labels, buckets=BUCKETS, registry=None
    )


@cache
def _series(protocol: str, operation: str, status: str) -> Any:
    return _durations().labels(protocol, operation, status)


def record(protocol: str, operation: str, status: str, started: float) -> None:
    _series(protocol, operation, status).observe(time.perf_counter() - started)


def report(db: Database) -> bytes:
    from prometheus_client import CollectorRegistry, generate_latest, metrics_core, multiprocess

    class Objects:
        def collect(self) -> list[Any]:
            family = metrics_core.GaugeMetricFamily("plait_objects", "Objects stored.", labels=["collection"])
            for name in db.names():
                if (collection := db.find(name)) is not None:
                    family.add_metric([name], len(collection))
            return [family]

    multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
    registry.register(Objects())
    return generate_latest(registry)
