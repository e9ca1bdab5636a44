import numpy as np

from oddfleet.fleet.periods import Periods


def test_an_entity_has_any_number_of_periods():
    inside = np.array([[0, 1, 1, 0, 0, 1], [0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0]], bool)
    periods = Periods(inside, np.array([1, 0, 0]), np.array([6, 6, 3]))
    assert [periods.runs(row) for row in range(3)] == [[(1, 3), (5, 6)], [], [(0, 1)]]
    assert (periods.start.tolist(), periods.stop.tolist()) == ([1, 0, 0], [6, 0, 1])
    assert periods.life.sum(axis=1).tolist() == [5, 6, 3]
    assert periods.take(np.array([2])).last.tolist() == [3]


def test_one_start_and_stop_make_one_period_or_none():
    periods = Periods.between(np.array([2, 4]), np.array([5, 4]), np.zeros(2, int), np.full(2, 8), 8)
    assert [periods.runs(0), periods.runs(1)] == [[(2, 5)], []]
