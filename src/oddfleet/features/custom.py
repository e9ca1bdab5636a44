"""Features of the user's own."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.errors import InputError
from oddfleet.features.catalogue import CATALOGUE, Feature
from oddfleet.features.formulas import READINGS, VERSUS_PEERS, Formula


@dataclass(frozen=True)
class CustomFeature:
    """A feature computed beside the built-in ones, for each channel and ratio.

    `function` takes a read-only array of series x time, with NaN for an absent reading, and returns one number for
    each series (NaN where undefined). It is called on batches, so a series' value must not depend on the others.
    """

    name: str
    function: Callable[[np.ndarray], np.ndarray]
    hypothesis: str = "custom"
    formula: Formula | None = None
    """A discovered formula, which is computed in place of `function`, and is saved with a model."""


def catalogue_with(custom: Sequence[CustomFeature]) -> tuple[Feature, ...]:
    """The built-in features, then the user's."""
    features = (*CATALOGUE, *(Feature(feature.name, feature.hypothesis, feature.name) for feature in custom))
    name, uses = Counter(feature.name for feature in features).most_common(1)[0]
    if uses > 1:
        raise InputError(f"Two features are named {name!r}: give the custom feature another name.")
    return features


def custom_features(
    series: np.ndarray, custom: Sequence[CustomFeature], departures: np.ndarray | None = None
) -> np.ndarray:
    """Series x custom features. An infinite value becomes NaN. Formulas may use the `departures` from peers."""
    readings = series.view()
    readings.flags.writeable = False
    sources = {READINGS: readings, VERSUS_PEERS: readings * np.nan if departures is None else departures}
    features = np.empty((len(series), len(custom)))
    for column, feature in enumerate(custom):
        values = np.asarray(feature.formula.of(sources) if feature.formula else feature.function(readings), float)
        if values.shape != (len(series),):
            raise InputError(
                f"The feature {feature.name!r} gave shape {values.shape} for {len(series)} series: "
                "return one number for each row, as with axis=1."
            )
        features[:, column] = np.where(np.isfinite(values), values, np.nan)
    return features
