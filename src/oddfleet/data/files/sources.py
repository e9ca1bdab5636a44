"""Paths, folders, patterns, archives and standard input, as a list of plain files."""

import glob
import gzip
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO
from urllib.parse import unquote

from oddfleet.data.files.databases.addresses import public_name
from oddfleet.data.files.limits import check_unpacked
from oddfleet.data.notes import first_line, naming
from oddfleet.errors import InputError

SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".gz", ".zip", ".parquet", ".pq", ".json", ".jsonl", ".ndjson"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    within: str = ""
    """The folder that was given, if the file lies in one."""

    @property
    def folder_columns(self) -> dict[str, str | None]:
        """Spark and its like keep a column in the names of folders: `date=2024-01-31/part-0.parquet`."""
        pairs = re.findall(r"([^/\\=]+)=([^/\\]*)[/\\]", self.name.removeprefix(self.within))
        return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def stem(self) -> str:
        """The file's name without its folders and endings, which may be an id or a date."""
        path = PurePath(self.name)
        while path.suffix.lower() in SUFFIXES:
            path = path.with_suffix("")
        return path.name

    def open(self) -> IO[bytes]:
        return BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def read(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def chunks(self, size: int) -> Iterator[bytes]:
        """Whole lines, about `size` bytes at a time."""
        with self.open() as file:
            while chunk := file.read(size):
                yield chunk + file.readline()


def find_sources(given: str | os.PathLike[str]) -> Iterator[Source]:
    for name in file_names(os.fspath(given)):
        with naming("standard input" if name == "-" else name):
            try:
                if name == "-":
                    source = Source("standard input", sys.stdin.buffer.read())
                else:  # A pipe can be read only once.
                    source = Source(name, Path(name) if os.path.isfile(name) else Path(name).read_bytes())
                unpacked = _unpacked(source)
            except (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
                cause = getattr(error, "strerror", None) or first_line(error)
                raise InputError(f"cannot be read ({cause}); check the file, or export it again") from error
        yield from (replace(source, within=given_part(given)) for source in unpacked)


def given_part(given: str | os.PathLike[str]) -> str:
    """The start of its files' names that a path or a pattern spells out."""
    path = os.path.expanduser(given)
    return (
        str(Path(path))
        if os.path.isdir(path)
        else path
        if os.path.exists(path)
        else re.sub(r"[^/\\]*[*?[].*", "", path)
    )


def file_names(given: str) -> list[str]:
    given = os.path.expanduser(given)
    if os.path.isdir(given):
        names = [str(path) for path in Path(given).rglob("*") if is_data(path.relative_to(given)) and path.is_file()]
        if not names:
            raise InputError(f"{given}: the folder has no CSV, Excel, Parquet or JSON file; name the files")
    elif given == "-" or os.path.exists(given):
        names = [given]
    elif not (names := [name for name in glob.glob(given, recursive=True) if os.path.isfile(name)]):
        raise InputError(f"{public_name(given)}: no such file; check the path")
    return sorted(names)


def is_data(path: PurePath) -> bool:
    """Not a read-me, a hidden file, or what Excel, macOS and Spark leave beside the data."""
    hidden = any(part.startswith((".", "~$", "__MACOSX", "_temporary", "_delta_log")) for part in path.parts)
    return path.suffix.lower() in SUFFIXES and not hidden and path.stem.lower() not in ("readme", "license")


def _unpacked(source: Source) -> list[Source]:
    start = source.read(4)
    if start[:2] == b"\x1f\x8b":
        with source.open() as packed, gzip.open(packed) as file:
            while file.read(1 << 22):  # Measure before holding any of it.
                check_unpacked(file.tell(), source.size)
            file.seek(0)
            return [Source(source.name, file.read())]
    if start != b"PK\x03\x04":
        return [source]
    with source.open() as packed, zipfile.ZipFile(packed) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), source.size)
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return [source]
        members = sorted(name for name in archive.namelist() if is_data(PurePath(name)))
        if not members:
            raise InputError("the archive has no CSV, Excel, Parquet or JSON file; unpack it and name the files")
        files = []
        for name in members:
            with archive.open(name) as member:  # The stated size is a bound only if it is asked for.
                files.append(Source(f"{source.name}/{name}", member.read(archive.getinfo(name).file_size + 1)))
        return files
