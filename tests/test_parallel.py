import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import oddfleet
from oddfleet.hashing import id_keys, stable_sample
from oddfleet.parallel import check_process, kernel, map_chunks, map_threads, thread_count


def test_chunks_come_back_in_order_and_workers_do_not_fan_out(monkeypatch):
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    assert map_chunks(lambda part: (part.start, part.stop, thread_count()), 5, 2) == [(0, 2, 1), (2, 4, 1), (4, 5, 1)]


def test_a_workers_error_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("ODDFLEET_THREADS", "2")
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda number: 1 / number, [1, 0])


def test_a_sample_does_not_depend_on_order():
    ids = np.array([f"till {number}" for number in range(100)], object)
    forward, backward = (list(some[stable_sample(id_keys(some), 10)]) for some in (ids, ids[::-1]))
    assert forward == backward != list(ids[stable_sample(id_keys(ids, seed=1), 10)])


def run_kernel(tmp_path, **environment):
    script = tmp_path / "doubling.py"
    if not script.exists():
        script.write_text("from oddfleet.parallel import kernel\n@kernel\ndef twice(x): return 2 * x\nprint(twice(21))")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
    return subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True).stdout


def test_kernels_run_with_no_compiler(tmp_path):
    assert run_kernel(tmp_path, NUMBA_DISABLE_JIT="1") == "42\n"


def twice(number):
    return 2 * number


HARMS = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-30]),
    "overwritten": lambda path: path.write_bytes(path.read_bytes()[:300] + bytes(200) + path.read_bytes()[500:]),
    "unwritable": lambda path: path.unlink() or path.mkdir(),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch, harm, suffix):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(twice)(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    HARMS[harm](path)
    assert kernel(twice)(21) == 42
    assert (again := kernel(twice))(2) == 4 and bool(again.stats.cache_hits) == (harm != "unwritable")


def test_a_forked_child_gets_an_error_where_it_would_hang(monkeypatch):
    check_process()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    for call in (lambda: oddfleet.scan("a.csv"), lambda: oddfleet.load("a"), lambda: oddfleet.update("a", "a.csv")):
        with pytest.raises(oddfleet.InputError, match="forked child.*spawn"):
            call()
