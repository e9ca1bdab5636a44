"""numba's cache of machine code, made harmless: whatever is wrong with it, the kernel is compiled again."""

import pickle
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code may still unpickle, and then kills the process. Pickle ignores the checksum behind it."""

    def _dump(self, data: Any) -> bytes:
        content = super()._dump(data)
        return content + _seal(content)

    def _load_data(self, name: str) -> Any:
        content = Path(self._data_path(name)).read_bytes()
        return None if content.endswith(b"#") and _seal(content[:-5]) != content[-5:] else pickle.loads(content)


def _seal(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4) + b"#"


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self._forget()  # The index is written first, and may now point to an earlier version's code.

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


def keep_on_disk(compiled: Any) -> None:
    with suppress(RuntimeError, OSError):  # Nowhere is writable: compile in every process.
        compiled._cache = _Cache(compiled.py_func)
