"""The comparisons of "Formation of a feature space for the anomaly detection problems in the behavior of objects
with the use of data streams", on the user's data. All methods of a comparison meet the same folds.

Each function but `compare` gives named methods, so that a caller can add its own, drop slow ones or count them:

    compare(trial, selector_methods()).table
    compare(trial, {**approach_methods(), "default": method}).curves()

The best of many rows is flattered by having been picked: its interval does not allow for that.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from oddfleet.evaluation.methods import interquartile, published_method, target_cluster, z_score
from oddfleet.evaluation.validation import Method, Trial, Validation, cross_validate
from oddfleet.learning.classifiers import installed_classifiers
from oddfleet.learning.published import Published
from oddfleet.selection.rivals import SELECTORS

PAPER = Published()
SWEEP = {
    "correlation": (0.05, 0.1, 0.2, 0.3),
    "ks": (0.001, 0.05, 0.2),
    "anova": (0.0001, 0.01, 0.1),
    "collinearity": (0.6, 0.8, 0.95),
}


@dataclass(frozen=True)
class Comparison:
    table: pl.DataFrame
    """A row per method: `method`; each metric, with its `_low` and `_high`; then the methods' details."""
    validations: dict[str, Validation]

    def curves(self) -> pl.DataFrame:
        """Every method's `Validation.curves`, under a column `method`."""
        named = self.validations.items()
        return pl.concat(result.curves().select(pl.lit(name).alias("method"), pl.all()) for name, result in named)


def compare(trial: Trial, methods: Mapping[str, Method], progress: Callable[[str], None] | None = None) -> Comparison:
    """Cross-validate each method. `progress` is told each name as its turn begins."""
    rows, validations = [], {}
    for name, method in methods.items():
        if progress:
            progress(name)
        validations[name] = cross_validate(trial, method)
        row: dict[str, object] = {"method": name}
        for metric, value, low, high in validations[name].metrics().iter_rows():
            row |= {metric: value, f"{metric}_low": low, f"{metric}_high": high}
        rows.append(row | validations[name].details)
    return Comparison(pl.DataFrame(rows, infer_schema_length=None), validations)


def selector_methods(settings: Published = PAPER) -> dict[str, Method]:
    """The paper's Tables 2 and 3."""
    return {name: published_method(replace(settings, selector=name)) for name in SELECTORS}


def classifier_methods(settings: Published = PAPER) -> dict[str, Method]:
    """The paper's Table 4, without the boosters where they are not installed."""
    return {name: published_method(replace(settings, classifier=name)) for name in installed_classifiers()}


def approach_methods(settings: Published = PAPER) -> dict[str, Method]:
    """The paper's Table 5. "supervised" is its classifier on the given labels, with no spreading or selection."""
    return {
        "z-score": z_score,
        "iqr": interquartile,
        "k-means": target_cluster,
        "supervised": published_method(replace(settings, spread=False, selector="none")),
        "published": published_method(settings),
    }


def threshold_methods(settings: Published = PAPER, sweep: Mapping[str, Sequence[float]] = SWEEP) -> dict[str, Method]:
    """The combined selector with one threshold moved at a time, named like "correlation=0.1"."""
    return {
        f"{stage}={value:g}": published_method(
            replace(settings, selector="combined", selection={**settings.selection, stage: value})
        )
        for stage, values in sweep.items()
        for value in values
    }
