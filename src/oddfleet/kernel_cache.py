"""numba's cache of machine code, made harmless: whatever is wrong with it, the kernel is compiled again."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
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
