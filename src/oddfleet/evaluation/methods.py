"""The published pipeline and the approaches that it is compared with, as methods for `cross_validate`."""

import numpy as np
from sklearn.cluster import KMeans

from oddfleet.evaluation.validation import Method, Prediction
from oddfleet.learning.classifiers import make_scaler
from oddfleet.learning.published import Published, fit_published

CLUSTERS = 8


def published_method(settings: Published | None = None) -> Method:
    """Its details: the `features` (or components) that the classifier got, and whether selection `fell_back`."""

    def method(features: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> Prediction:
        model = fit_published(features, labels, keys, settings)
        scores = model.scores(features)
        details = {"features": model.classifier.n_features_in_, "fell_back": model.fell_back}
        return Prediction(scores, scores > 0.5, details)

    return method


def z_score(features: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> Prediction:
    """The most standard deviations that any feature lies from its mean; a case beyond 3. Uses no labels."""
    scores = abs(make_scaler().fit_transform(features)).max(axis=1)
    return Prediction(scores, scores > 3)


def interquartile(features: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> Prediction:
    """The most interquartile ranges that any feature lies outside its quartiles; a case beyond 1.5. Uses no labels."""
    scaled = make_scaler().fit_transform(features)
    low, high = np.quantile(scaled, [0.25, 0.75], axis=0)
    outside = np.maximum(low - scaled, scaled - high) / np.where(high > low, high - low, np.inf)
    scores = outside.max(axis=1)
    return Prediction(scores, scores > 1.5)


def target_cluster(features: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> Prediction:
    """The share of confirmed cases in the entity's k-means cluster; a case in the cluster that holds the most."""
    scaled = make_scaler().fit_transform(features)
    ordered = scaled[np.argsort(keys, kind="stable")]
    count = min(CLUSTERS, len(np.unique(ordered, axis=0)))
    clusters = KMeans(count, n_init=3, random_state=0).fit(ordered).predict(scaled)
    cases = np.bincount(clusters, labels == 1)
    return Prediction(cases[clusters] / np.bincount(clusters)[clusters], clusters == cases.argmax())
