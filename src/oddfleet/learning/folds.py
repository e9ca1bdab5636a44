"""Folds that depend on the entities' keys and labels, never on the order of the rows."""

import numpy as np

from oddfleet.hashing import mix


def stratified_folds(labels: np.ndarray, keys: np.ndarray, folds: int = 5, repeat: int = 0) -> np.ndarray:
    """Each entity's fold, from 0; -1 where its label is NaN. `keys` come from `hashing.id_keys`.

    Entities are dealt out like cards, class after class, so folds differ by at most one in size and in each class.
    Each `repeat` is another shuffle.
    """
    known = np.flatnonzero(~np.isnan(labels))
    dealt = known[np.lexsort((mix(keys[known], repeat), -labels[known]))]
    assigned = np.full(len(labels), -1)
    assigned[dealt] = np.arange(len(dealt)) % folds
    return assigned
