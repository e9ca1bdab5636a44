"""A feature matrix with a known answer."""

import numpy as np

from oddfleet.hashing import id_keys


def planted(count=200, cases=30, width=12, seed=0):
    """Features, true labels and keys. The first entities are cases, and only the first three features show it."""
    random = np.random.default_rng(seed)
    truth = (np.arange(count) < cases).astype(float)
    features = random.normal(size=(count, width))
    features[:, :3] += 3 * truth[:, None]
    features[random.random(features.shape) < 0.02] = np.nan
    return features, truth, id_keys(map(str, range(count)), seed)
