"""The table that a ranking is written to: all at once, and never over a table of the user's own."""

import re
import secrets
import zlib
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from oddfleet.data.files.databases.addresses import Address, database_among, is_database, public_name
from oddfleet.data.files.databases.connections import Connection, connected
from oddfleet.data.notes import naming, quoted
from oddfleet.errors import InputError


@dataclass(frozen=True)
class Destination:
    address: Address
    table: str

    @classmethod
    def of(cls, name: str, data: Any) -> "Destination":
        """`name` is a table in the database that `data` names, or URL#TABLE. It is checked now, before any work."""
        if "#" in name or is_database(name):
            address = Address.of(name)
        elif source := database_among(data):
            address = replace(Address.of(source), query=name)
        else:
            raise InputError(f"--write-table {quoted(public_name(name))} needs a database: give it as URL#TABLE")
        if not re.fullmatch(r"\w[\w$. -]*", address.query or ""):
            raise InputError("--write-table is a table's name, or URL#TABLE, of letters, digits and underscores")
        destination = cls(address, str(address.query))
        with naming(address.name), connected(address, writing=True) as database:
            destination._mark(database)
        return destination

    def write(self, frame: pl.DataFrame) -> None:
        """Replace the table's rows in one transaction. While its columns fit, it keeps its views and grants."""
        frame = _storable(frame)
        mark = f"oddfleet_{_checksum(frame.columns)}_{_checksum([str(one.dtype.to_python()) for one in frame])}"
        with naming(self.address.name), connected(self.address, writing=True) as database:
            earlier = self._mark(database)
            fits = earlier is not None and earlier.startswith(mark)
            if earlier:
                database.run(f"{'DELETE FROM' if fits else 'DROP TABLE'} {database.quoted(self.table)}")
            database.write(self.table, frame, None if fits else f"{mark}_{secrets.token_hex(4)}")

    def __str__(self) -> str:
        return f"{self.address.name}#{self.table}"

    def _mark(self, database: Connection) -> str | None:
        """An index whose name sums up the columns shows that the table is ours, and that nobody has added one."""
        columns, indexes = database.described(self.table)
        mark = next((name for name in indexes if name.lower().startswith(f"oddfleet_{_checksum(columns)}_")), None)
        if columns and mark is None:
            raise InputError(
                f"the table {quoted(self.table)} is not as oddfleet wrote it, and is left alone; give --write-table "
                "another name, or drop the table"
            )
        return mark


def _checksum(names: list[str]) -> str:
    return f"{zlib.crc32(repr([name[:15].lower() for name in names]).encode()):08x}"  # Databases cut long names.


def _storable(frame: pl.DataFrame) -> pl.DataFrame:
    """SQL has no NaN, and takes names that differ only in case for one."""
    taken: list[str] = []
    for name in frame.columns:
        while name.lower() in map(str.lower, taken):
            name += "_"
        taken.append(name)
    frame = frame.rename(dict(zip(frame.columns, taken, strict=True)))
    frame = frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String, pl.Decimal: pl.Float64, pl.Null: pl.String})
    return frame.with_columns(pl.selectors.float().fill_nan(None), pl.selectors.duration().dt.to_string())
