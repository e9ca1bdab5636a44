import numpy as np
import pytest

from oddfleet.hashing import id_keys, stable_sample
from oddfleet.parallel import map_chunks, map_threads, thread_count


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
