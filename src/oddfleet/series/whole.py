"""Detectors of odd series among many, by name. Importing this module imports neither them nor scikit-learn."""

from typing import Any

from oddfleet.errors import InputError

DISTANCES = ("euclidean", "aligned", "dtw", "fastdtw")
WHOLE_SERIES_DETECTORS = (
    *(f"{distance}-{kind}" for distance in DISTANCES for kind in ("neighbour", "centre")),
    "hmm",
    "hmm-discrete",
)


def make_whole_series_detector(name: str, random_state: int = 0) -> Any:
    """A new estimator for an array of series x time, with `fit(X)`, `anomaly_score(X)` and `training_scores_`."""
    if name not in WHOLE_SERIES_DETECTORS:
        raise InputError(f"there is no whole-series detector {name!r}; give one of {', '.join(WHOLE_SERIES_DETECTORS)}")
    from oddfleet.series.whole_detectors import SeriesCentreDistance, SeriesLikelihood, SeriesNeighbourDistance

    first, _, second = name.partition("-")
    if first == "hmm":
        return SeriesLikelihood(emissions=second or "gaussian", random_state=random_state)
    kind = SeriesNeighbourDistance if second == "neighbour" else SeriesCentreDistance
    return kind(distance=first, random_state=random_state)
