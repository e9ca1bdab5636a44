"""SQLite, and the PostgreSQL server that .ci/run starts and names in ODDFLEET_TEST_POSTGRES."""

import os
import secrets
import sqlite3
from contextlib import closing

import polars as pl
import pytest

POSTGRES = os.environ.get("ODDFLEET_TEST_POSTGRES")


class Database:
    def __init__(self, url, connection, mark):
        self.url, self.connection, self.mark = url, connection, mark

    def run(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else None

    def fill(self, table, columns, frame):
        self.run(f"CREATE TABLE {table} ({columns})")
        marks = ", ".join([self.mark] * frame.width)
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", frame.cast(pl.String).rows())


@pytest.fixture
def postgres():
    if not POSTGRES:
        pytest.skip("ODDFLEET_TEST_POSTGRES names no server")
    import psycopg

    schema = f"test_{secrets.token_hex(4)}"
    url = f"{POSTGRES}?options=-csearch_path%3D{schema}%20-cTimeZone%3DEurope/Zurich"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield Database(url, connection, "%s")
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my shop.db", isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield Database(f"sqlite:///{path}", connection, "?")
