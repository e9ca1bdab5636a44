import numpy as np

from oddfleet.hashing import id_keys
from oddfleet.learning.folds import stratified_folds

KEYS = id_keys(map(str, range(100)))
LABELS = np.repeat([1, 0, np.nan], [7, 53, 40])


def test_folds_are_even_and_leave_unknowns_out():
    folds = stratified_folds(LABELS, KEYS)
    assert np.bincount(folds[:60]).tolist() == [12] * 5
    assert sorted(np.bincount(folds[:7])) == [1, 1, 1, 2, 2]
    assert (folds[60:] == -1).all()


def test_folds_follow_the_entity_and_the_repeat():
    order = np.random.default_rng(0).permutation(100)
    folds = stratified_folds(LABELS, KEYS)
    assert (stratified_folds(LABELS[order], KEYS[order]) == folds[order]).all()
    assert (stratified_folds(LABELS, KEYS, repeat=1) != folds).sum() > 30
