"""Classifiers by name: the eight of the published method, and the survey's neural and Bayesian networks.

Names and `check_classifier` load no scikit-learn, so a command can refuse a wrong name at once.
"""

import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from oddfleet.errors import InputError

NEIGHBOURS = 7
# Boosters get one thread: beside any other work, more threads make small fits many times slower.
_PUBLISHED: dict[str, tuple[str, str, dict[str, Any]]] = {
    "logistic": ("sklearn.linear_model", "LogisticRegression", {"max_iter": 1000}),
    "tree": ("sklearn.tree", "DecisionTreeClassifier", {"max_depth": 5}),
    "bayes": ("sklearn.naive_bayes", "GaussianNB", {}),
    "knn": ("sklearn.neighbors", "KNeighborsClassifier", {"n_neighbors": NEIGHBOURS}),
    "svm": ("sklearn.svm", "SVC", {"kernel": "rbf"}),
    "forest": ("sklearn.ensemble", "RandomForestClassifier", {"n_estimators": 100}),
    "xgboost": ("xgboost", "XGBClassifier", {"n_jobs": 1}),
    "lightgbm": ("lightgbm", "LGBMClassifier", {"n_jobs": 1, "verbose": -1, "deterministic": True}),
}
_RECIPES = _PUBLISHED | {
    # On the few rows that have labels, L-BFGS converges where stochastic steps would need tuning.
    "neural": (
        "sklearn.neural_network",
        "MLPClassifier",
        {"hidden_layer_sizes": (32,), "solver": "lbfgs", "alpha": 1.0, "max_iter": 300},
    ),
    "bayesian-network": ("oddfleet.detectors.estimators.bayesian_network", "BayesianNetworkClassifier", {}),
}
CLASSIFIERS = tuple(_RECIPES)


def installed_classifiers() -> tuple[str, ...]:
    """Those of the published method's eight whose library is there."""
    return tuple(filter(_is_installed, _PUBLISHED))


def _is_installed(name: str) -> bool:
    return bool(find_spec(_RECIPES[name][0].partition(".")[0]))


def check_classifier(name: str) -> None:
    if name not in _RECIPES:
        raise InputError(f"There is no classifier {name!r}: choose from {', '.join(CLASSIFIERS)}.")
    if not _is_installed(name):
        raise InputError(f"The classifier {name!r} is not installed: run pip install 'oddfleet[boosters]'.")


def make_scaler() -> Any:
    """A pipeline that fills each NaN with its column's median, then standardises."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    return Pipeline([("fill", SimpleImputer(strategy="median", keep_empty_features=True)), ("scale", StandardScaler())])


def make_classifier(name: str, random_state: int = 0) -> Any:
    """An unfitted scikit-learn pipeline that accepts NaN: `make_scaler`'s steps, then the step "classify"."""
    from sklearn.pipeline import Pipeline

    check_classifier(name)
    module, kind, settings = _RECIPES[name]
    try:
        classifier = getattr(import_module(module), kind)(**settings)
    except OSError as error:
        raise InputError(f"The classifier {name!r} cannot load: install the system's OpenMP library.") from error
    if "random_state" in classifier.get_params():
        classifier.set_params(random_state=random_state)
    return Pipeline([*make_scaler().steps, ("classify", classifier)])


def fit_classifier(name: str, features: np.ndarray, labels: np.ndarray, random_state: int = 0) -> Any:
    """`make_classifier`, fitted on labels of 1 and 0, however few."""
    from sklearn.exceptions import ConvergenceWarning

    if len(np.unique(labels)) < 2:
        raise InputError("A classifier needs both kinds of label: give at least one confirmed case and one other.")
    model = make_classifier(name, random_state)
    if name == "knn":
        model.set_params(classify__n_neighbors=min(NEIGHBOURS, len(labels)))
    with warnings.catch_warnings():
        if name == "neural":  # Its bounded steps are a choice, and nothing for a user to mend.
            warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(features, labels.astype(int))


def classifier_scores(model: Any, features: np.ndarray) -> np.ndarray:
    """From 0 to 1, and above 0.5 where the fitted model predicts a case. Not a calibrated probability."""
    from scipy.special import expit

    if not hasattr(model, "predict_proba"):
        return expit(model.decision_function(features))
    # Naive Bayes divides by zero when no feature varies. It then knows nothing.
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(model.predict_proba(features)[:, 1].astype(float), nan=0.5)
