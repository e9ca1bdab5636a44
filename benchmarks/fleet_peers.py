"""What an analyst would assemble for a fleet: features of each series, then an isolation forest or neighbours."""

import numpy as np
import pycatch22
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler


def catch24(values):
    """On the first two channels, with closed days left out."""
    return [
        [value for series in entity[:2] for value in pycatch22.catch22_all(series[series == series], True)["values"]]
        for entity in values
    ]


def peer_scores(features):
    features = np.nan_to_num(StandardScaler().fit_transform(np.nan_to_num(features)))
    yield -IsolationForest(random_state=0).fit(features).score_samples(features)
    yield NearestNeighbors(n_neighbors=10).fit(features).kneighbors()[0][:, -1]
