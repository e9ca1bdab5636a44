"""Files that oddfleet can show to be its own, and getting them safely onto the disk."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from oddfleet.data.files.databases import is_database, public_name
from oddfleet.errors import InputError, WriteError

Folder = str | os.PathLike[str]


def place_of(folder: Folder) -> Path:
    """A database's URL, given by mistake, would become folders that are named after its password."""
    if is_database(folder):
        raise InputError(f"{public_name(folder)} is a database, where a folder is needed; see --write-table")
    return Path(folder)


def fresh_name(name: str) -> str:
    """A new name that ends in a hash of the rest, which nobody else's file does by chance."""
    return _sealed(f"{Path(name).stem}-{secrets.token_hex(6)}", Path(name).suffix)


def is_fresh_name(name: str) -> bool:
    """Also for what a file writer calls such a file until it is whole."""
    if name.startswith(".") and name.endswith(".part"):
        name = name[1:].rsplit(".", 2)[0]
    return name == _sealed(Path(name).stem[:-12], Path(name).suffix)


def _sealed(start: str, suffix: str) -> str:
    return start + hashlib.sha256(os.fsencode(f"oddfleet {start}{suffix}")).hexdigest()[:12] + suffix


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def flush(path: Path) -> None:
    """Reach the disk before the next step does, so that a power cut cannot reorder them."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network shares cannot do it.
            raise
    finally:
        os.close(descriptor)


@contextmanager
def writing_to(folder: Folder) -> Iterator[None]:
    """A failure of the disk, in whatever words a library has for it, becomes a `WriteError`."""
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise WriteError(f"{folder}: cannot be written ({cause}); free some space, or write elsewhere") from error


@contextmanager
def as_disk_failure() -> Iterator[None]:
    """The file writers name the file that failed, which here is a draft that the user never asked for."""
    try:
        yield
    except InputError as error:
        if isinstance(error.__cause__, OSError | pl.exceptions.ComputeError):
            raise OSError(getattr(error.__cause__, "strerror", None) or str(error.__cause__)) from error
        raise
