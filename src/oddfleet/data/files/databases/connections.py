"""One transaction on a database: SQLite through Python's own driver, all others through SQLAlchemy."""

import os
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from oddfleet.data.files.databases.addresses import Address
from oddfleet.errors import InputError

BATCH_CELLS = 400_000
Batch = tuple[list[str], Sequence[Sequence[Any]]]


class Sqlite:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def quoted(self, table: str) -> str:
        return '"' + table.replace('"', '""') + '"'

    quoted_column = quoted

    def select(self, sql: str) -> Iterator[Batch]:
        cursor = self.connection.execute(sql)
        return _batches([column[0] for column in cursor.description or ()], cursor)

    def run(self, sql: str) -> None:
        self.connection.execute(sql)

    def tables(self) -> list[str]:
        return self._names("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'")

    def described(self, table: str) -> tuple[list[str], list[str]]:
        """The names of a table's columns and indexes; none if there is no such table."""
        columns, indexes = (f"SELECT name FROM pragma_{kind}(?)" for kind in ("table_info", "index_list"))
        return self._names(columns, table), self._names(indexes, table)

    def write(self, table: str, frame: pl.DataFrame, index: str | None) -> None:
        """Add the rows. With an `index`, first create the table, with that index on its first column."""
        name, types = self.quoted(table), {int: "INTEGER", bool: "INTEGER", float: "REAL"}
        if index:
            columns = (f"{self.quoted(one.name)} {types.get(one.dtype.to_python(), 'TEXT')}" for one in frame)
            self.run(f"CREATE TABLE {name} ({', '.join(columns)})")
            self.run(f"CREATE INDEX {index} ON {name} ({self.quoted(frame.columns[0])})")
        rows = frame.with_columns(pl.selectors.temporal().cast(pl.String).str.strip_suffix(".000000")).iter_rows()
        self.connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * frame.width)})", rows)

    def _names(self, sql: str, *values: str) -> list[str]:
        return [row[0] for row in self.connection.execute(sql, values)]


class Server:
    """As `Sqlite`. A table's name may begin with its schema."""

    def __init__(self, connection: Any) -> None:
        import sqlalchemy

        self.connection, self.inspector = connection, sqlalchemy.inspect(connection)

    def quoted(self, table: str) -> str:
        return ".".join(map(self.quoted_column, table.split(".")))

    def quoted_column(self, name: str) -> str:
        return self.connection.dialect.identifier_preparer.quote(name).replace("%%", "%")

    def select(self, sql: str) -> Iterator[Batch]:
        typed = {"stream_results": True, "max_row_buffer": 10_000, "no_parameters": True}
        result = self.connection.exec_driver_sql(sql, execution_options=typed)
        return _batches(list(result.keys()), result)

    def run(self, sql: str) -> None:
        self.connection.exec_driver_sql(sql)

    def tables(self) -> list[str]:
        return [*self.inspector.get_table_names(), *self.inspector.get_view_names()]

    def described(self, table: str) -> tuple[list[str], list[str]]:
        schema, _, name = table.rpartition(".")
        if not self.inspector.has_table(name, schema or None):
            return [], []
        columns, indexes = (
            get(name, schema or None) for get in (self.inspector.get_columns, self.inspector.get_indexes)
        )
        return [column["name"] for column in columns], [index["name"] or "" for index in indexes]

    def write(self, table: str, frame: pl.DataFrame, index: str | None) -> None:
        import sqlalchemy as sql

        types = {"int": sql.BigInteger, "float": sql.Double, "bool": sql.Boolean, "date": sql.Date, "time": sql.Time}
        types |= {"datetime": sql.DateTime}
        columns: list[Any] = [
            sql.Column(one.name, types.get(one.dtype.to_python().__name__, sql.UnicodeText), key=f"c{place}")
            for place, one in enumerate(frame)
        ]
        schema, _, name = table.rpartition(".")
        target = sql.Table(name, sql.MetaData(), *columns, sql.Index(index, columns[0]), schema=schema or None)
        if index:
            target.create(self.connection)
        for rows in frame.rename({column.name: column.key for column in columns}).iter_slices(10_000):
            self.connection.execute(target.insert(), rows.to_dicts())


Connection = Sqlite | Server


@contextmanager
def connected(address: Address, writing: bool = False) -> Iterator[Connection]:
    """Commits only if `writing`, and all went well."""
    with (_sqlite if address.scheme == "sqlite" else _server)(address, writing) as connection:
        yield connection


def _batches(names: list[str], cursor: Any) -> Iterator[Batch]:
    """At least one, so that the columns of an empty result are known."""
    size = max(1, BATCH_CELLS // max(1, len(names)))
    yield names, cursor.fetchmany(size)
    while rows := cursor.fetchmany(size):
        yield names, rows


@contextmanager
def _sqlite(address: Address, writing: bool) -> Iterator[Connection]:
    path = Path(os.path.expanduser(address.place))
    if not writing and not path.is_file():
        raise InputError("no such file; write sqlite:///relative.db, or sqlite:////absolute.db")
    try:
        target = f"{path.resolve().as_uri()}?mode={'rwc' if writing else 'ro'}"
        with closing(sqlite3.connect(target, timeout=30, isolation_level=None, uri=True)) as connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield Sqlite(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise _refusal(address, error) from None


@contextmanager
def _server(address: Address, writing: bool) -> Iterator[Connection]:
    try:
        import sqlalchemy
    except ImportError:
        raise InputError("this database needs an extra: pip install 'oddfleet[databases]'") from None
    scheme = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}.get(address.scheme, address.scheme)
    try:
        login = {"username": address.user, "password": address.password}
        url = sqlalchemy.make_url(f"{scheme}://{address.place}").update_query_string(address.parameters)
        url = url.set(**{name: unquote(text) for name, text in login.items() if text})  # type: ignore[arg-type]
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True)
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        raise InputError(
            f"its driver is not installed ({error}); install it, and name it as in mysql+pymysql://"
        ) from None
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise InputError("the URL cannot be read; write it as postgresql://user:password@host:port/database") from None
    try:
        with (
            engine.connect() as connection,
            warnings.catch_warnings(action="ignore", category=sqlalchemy.exc.SAWarning),
        ):
            yield Server(connection.execution_options(postgresql_readonly=not writing))
            if writing:
                connection.commit()
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise _refusal(address, getattr(error, "orig", None) or error) from None  # A driver's error may hold the URL.


def _refusal(address: Address, error: BaseException) -> InputError:
    cause = (address.scrubbed(str(error)).strip() or type(error).__name__).splitlines()[0][:300]
    return InputError(f"the database refused ({cause}); check the URL, your rights and the SQL")
