"""Detectors of odd rows, as scikit-learn estimators. Importing this package imports neither them nor scikit-learn."""

from typing import Any

from oddfleet.errors import InputError
from oddfleet.exports import on_first_use

_HOMES = {
    "AttributeSampling": "estimators.attribute_sampling",
    "Autoencoder": "estimators.autoencoder",
    "BayesianNetwork": "estimators.bayesian_network",
    "ClusterDistance": "estimators.kmeans",
    "HistogramDensity": "estimators.univariate",
    "InterquartileRange": "estimators.univariate",
    "IsolationForest": "estimators.forest",
    "LocalOutlierFactor": "estimators.neighbours",
    "NeighbourDistance": "estimators.neighbours",
    "OneClassSVM": "estimators.svm",
    "OrdinaryNeighbours": "estimators.default",
    "PCAResidual": "estimators.gaussian",
    "RobustGaussian": "estimators.gaussian",
    "Rules": "estimators.rules",
    "SubspaceForest": "estimators.subspace_forest",
    "ZScore": "estimators.univariate",
}
_RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("OrdinaryNeighbours", {}),
    "forest": ("IsolationForest", {}),
    "subspace-forest": ("SubspaceForest", {}),
    "subspace-forest-published": ("SubspaceForest", {"published": True}),
    "attribute-sampling": ("AttributeSampling", {}),
    "attribute-sampling-published": ("AttributeSampling", {"published": True}),
    "knn": ("NeighbourDistance", {}),
    "lof": ("LocalOutlierFactor", {}),
    "kmeans": ("ClusterDistance", {}),
    "zscore": ("ZScore", {}),
    "iqr": ("InterquartileRange", {}),
    "gaussian": ("RobustGaussian", {}),
    "histogram": ("HistogramDensity", {}),
    "pca": ("PCAResidual", {}),
    "svm": ("OneClassSVM", {}),
    "autoencoder": ("Autoencoder", {}),
    "bayesian-network": ("BayesianNetwork", {}),
}
DETECTORS = tuple(_RECIPES)
"""The names that `--detector` takes. Each of these needs nothing but rows."""

__all__ = ["DETECTORS", "make_detector", *_HOMES]
__getattr__ = on_first_use(__name__, _HOMES)


def make_detector(name: str, random_state: int = 0) -> Any:
    """A new estimator with `fit(X)`, `anomaly_score(X)` and `training_scores_`; higher is stranger."""
    if name not in _RECIPES:
        raise InputError(f"there is no detector {name!r}; give --detector one of {', '.join(DETECTORS)}")
    kind, settings = _RECIPES[name]
    return __getattr__(kind)(random_state=random_state, **settings)


def __dir__() -> list[str]:
    return sorted(__all__)
