"""What an analyst would assemble for a fleet: features of each series, then an isolation forest or neighbours."""

import numpy as np
import pycatch22
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.features.ratios import panel_features


def catch24(values):
    """Of each channel, with closed days left out."""
    return [[value for series in entity for value in _catch24(series[series == series])] for entity in values]


def _catch24(series):
    # The library crashes on a series that is too short.
    return pycatch22.catch22_all(series.tolist(), True)["values"] if len(series) > 4 else [np.nan] * 24


def peer_scores(features):
    features = np.nan_to_num(StandardScaler().fit_transform(np.nan_to_num(features)))
    yield -IsolationForest(random_state=0).fit(features).score_samples(features)
    yield NearestNeighbors(n_neighbors=10).fit(features).kneighbors()[0][:, -1]


def peers_of(path, time):
    """The entities, and each peer's scores for them. Counters stand as they were read."""
    panel = read_panel(path, ReadOptions(time=time, cumulative="none"))
    hypotheses, names, _ = panel_features(panel)
    scores = {"size alone": np.nan_to_num(hypotheses[:, names.index(f"{panel.channels[0]}: standard_deviation")])}
    for name, features in {"catch24": catch24(panel.values), "hypothesis features": hypotheses}.items():
        scores[f"{name} + isolation forest"], scores[f"{name} + kNN"] = peer_scores(features)
    return panel.entities, scores
