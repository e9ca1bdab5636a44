"""The thread pool and the kernel decorator.

Kernels are serial and release the GIL; threads run them on chunks. numba's own `parallel=True` can kill the process
under concurrent calls or after a fork.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np

from oddfleet.errors import InputError
from oddfleet.kernel_cache import keep_on_disk

Item = TypeVar("Item")
Result = TypeVar("Result")

# Lets sums vectorise. Blanket fastmath would also assume that there is no NaN.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
_worker = threading.local()
_first_process = 0

# glibc keeps twice as much freed memory as the largest block that it has seen freed, up to 32 MB. Without this block,
# every chunk's arrays go back to the system and are faulted in again, which costs a third of a scan.
np.empty(31 << 20, np.uint8)


def kernel(function: Callable[..., Any] | None = None, *, reorder: bool = False, inline: bool = False) -> Any:
    """Compile on first call, and keep the machine code on disk where that is possible.

    The cache misses edits to other files, so a kernel calls only kernels of its own file. `reorder` allows
    floating-point sums to be regrouped.
    """
    if function is None:
        return partial(kernel, reorder=reorder, inline=inline)
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath=_REORDER if reorder else False,
        inline="always" if inline else "never",
    )
    if compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is.
        keep_on_disk(compiled)
    return compiled


def check_process() -> None:
    """Call before any work with polars. Its threads do not survive a fork, and the child would wait for them."""
    global _first_process
    if (_first_process := _first_process or os.getpid()) != os.getpid():
        raise InputError(
            "oddfleet cannot run in a forked child of a process that has used it; start workers with "
            "multiprocessing.get_context('spawn'), or use threads"
        )


def thread_count() -> int:
    """`ODDFLEET_THREADS`, or the cores that this process may use. Work inside a worker stays on its thread."""
    if getattr(_worker, "busy", False):
        return 1
    return max(1, int(os.environ.get("ODDFLEET_THREADS") or vars(numba.config)["NUMBA_DEFAULT_NUM_THREADS"]))


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Call `function` on each item, side by side, and return the results in order."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        return list(pool.map(function, items))


def map_chunks(function: Callable[[slice], Result], length: int, size: int) -> list[Result]:
    """Call `function` on slices of `range(length)`. The cuts ignore the thread count, so results do too."""
    return map_threads(function, (slice(start, min(start + size, length)) for start in range(0, length, size)))
