"""A Spark session: the user's own, which is left as it is, or one that lives as long as some scan needs it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_LOCK = threading.Lock()
_HOLDS: list[Any] = []
"""The session that was started here, once for each scan that is using it."""


@contextmanager
def spark_session(master: str | None) -> Iterator[Any]:
    with _LOCK:
        own = None if _HOLDS else _users_session()
        if own is None:
            _HOLDS.append(_HOLDS[0] if _HOLDS else _start(master))
        session = own or _HOLDS[0]
    try:
        yield session
    finally:
        with _LOCK, suppress(ConnectionError):  # Java has died, and the scan's own error says why.
            if own is None and _HOLDS.pop() and not _HOLDS:
                session.stop()


def _users_session() -> Any:
    """The active session belongs to one thread. `active` also finds the process's, and stopping ends any context."""
    from pyspark import SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    with suppress(PySparkException):
        return SparkSession.active()
    return SparkSession.builder.getOrCreate() if SparkContext._active_spark_context else None


def _start(master: str | None) -> Any:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.appName("oddfleet").config("spark.sql.session.timeZone", "UTC")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    if not master and "PYSPARK_GATEWAY_PORT" not in os.environ:  # Under spark-submit, its --master holds.
        master = "local[*]"
    if master and master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
        builder = builder.config("spark.driver.memory", "4g")  # It is the executor too, and the default is 1g.
    session = (builder.master(master) if master else builder).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session
