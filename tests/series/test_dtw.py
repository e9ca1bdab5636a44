import numpy as np
import pytest
from series_samples import noise

from oddfleet.series.aligned import aligned_matrix
from oddfleet.series.dtw import dtw, dtw_matrix, nearest_by_dtw
from oddfleet.series.fast_dtw import fast_dtw, fast_dtw_matrix


def walks(count, length, seed=0):
    return noise(count * length, seed).reshape(count, length).cumsum(axis=1)


def slow_dtw(first, second, band):
    table = np.full((len(first) + 1, len(second) + 1), np.inf)
    table[0, 0] = 0
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            if -band - max(len(first) - len(second), 0) <= j - i <= band + max(len(second) - len(first), 0):
                table[i + 1, j + 1] = (a - b) ** 2 + min(table[i, j], table[i, j + 1], table[i + 1, j])
    return np.sqrt(table[-1, -1])


@pytest.mark.parametrize("band", [0, 3, 100])
@pytest.mark.parametrize("length", [1, 9, 14, 20])
def test_equals_the_whole_table(band, length):
    series, others = walks(2, 14), walks(35, length, 1)
    expected = [[slow_dtw(row, other, band) for other in others] for row in series]
    np.testing.assert_allclose(dtw_matrix(series, others, band=band), expected)


def test_all_pairs_equal_the_pairs_one_by_one():
    series = walks(70, 20)
    np.testing.assert_allclose(dtw_matrix(series, band=4), dtw_matrix(series, series, band=4))


def test_pruning_loses_no_neighbour():
    series, others = walks(20, 60), walks(150, 60, 1)
    np.testing.assert_allclose(nearest_by_dtw(series, others, 5, 6), np.sort(dtw_matrix(series, others, band=6))[:, :5])


def test_unequal_lengths_are_finite_and_symmetric():
    long, short = noise(100), noise(10, 1)
    assert dtw(long, short, 2) == pytest.approx(dtw(short, long, 2)) == pytest.approx(slow_dtw(long, short, 2))
    assert dtw(long, short) - 1e-9 <= fast_dtw(long, short) < np.inf


@pytest.mark.parametrize("distance", [dtw, fast_dtw])
def test_gaps_are_bridged_and_no_readings_are_no_match(distance):
    assert distance([1, np.nan, 3], [1, 2, 3]) == 0
    assert np.isnan(distance([np.nan] * 30, [np.nan] * 30))
    assert np.isnan(distance(noise(30), [np.nan] * 30))


@pytest.mark.parametrize("lengths", [(101, 101), (64, 150), (33, 17)])
def test_the_approximation_is_close_and_never_below(lengths):
    series, others = walks(6, lengths[0]), walks(9, lengths[1], 1)
    ratio = fast_dtw_matrix(series, others) / dtw_matrix(series, others)
    assert ratio.min() > 1 - 1e-9 and np.median(ratio) < 1.05
    np.testing.assert_allclose(fast_dtw_matrix(series, others, 200), dtw_matrix(series, others))


def test_alignment_finds_the_lag():
    walk = noise(110).cumsum()
    early, late = walk[None, :100], walk[None, 7:107]
    assert aligned_matrix(early, late, 7) == aligned_matrix(late, early, 7) == 0
    assert aligned_matrix(early, late, 6) > 1
    assert aligned_matrix(early, late, 0)[0, 0] == pytest.approx(np.linalg.norm(early - late))
