"""The name, hypothesis and meaning of each feature, in the order of the kernel's columns."""

from dataclasses import dataclass

CONCENTRATION_DAYS = (5, 10, 15, 30, 60, 90)
LAG_DAYS = (1, 7, 14)


@dataclass(frozen=True)
class Feature:
    name: str
    hypothesis: str
    description: str


_BY_HYPOTHESIS = {
    "level and spread": {
        "mean": "Mean of the readings",
        "median": "Median of the readings",
        "standard_deviation": "Standard deviation, dividing by the number of readings",
        "variation_coefficient": "Standard deviation over the mean, if the mean is positive",
        "skewness": "Sample skewness, corrected for bias",
        "kurtosis": "Sample excess kurtosis, corrected for bias",
        "minimum": "Smallest reading",
        "maximum": "Largest reading",
        "range": "Maximum less minimum",
        "interquartile_range": "Third quartile less first quartile",
        "maximum_over_mean": "Maximum over the mean, if the mean is positive",
        "maximum_over_median": "Maximum over the median, if the median is positive",
        "share_above_mean": "Share of the readings above their mean",
        "share_above_median": "Share of the readings above their median",
        "mean_log": "Mean natural logarithm of the positive readings",
        "median_log": "Median natural logarithm of the positive readings",
    },
    "runs": {
        f"{measure}_{side}_{level}": f"{words} {side} {reference}"
        for level, reference in (("mean", "the mean"), ("running_mean", "the mean of all readings so far"))
        for side in ("above", "below")
        for measure, words in (("longest_run", "Most readings in a row"), ("runs", "Number of runs"))
    },
    "concentration": {
        f"share_in_{end}_{days}": f"Share of the total in the {words} {days}/365 of the readings"
        for end, words in (("top", "largest"), ("bottom", "smallest"))
        for days in CONCENTRATION_DAYS
    },
    "two modes": {
        "mode_gap": "Gap between the centres of the best split of the readings in two (exact 2-means)",
        "mode_separation": "That gap over the root of the two modes' summed variances, at most 1,000",
        "small_mode_share": "Share of the readings in the mode that has fewer",
        "large_mode_share": "Share of the readings in the mode that has more",
        "small_mode_share_of_total": "Share of the total in the mode that has fewer readings",
    },
    "idleness": {
        "idle_count": "Number of idle readings: zeros, or a positive minimum that repeats",
        "idle_share": "Share of the readings that are idle",
        "longest_idle_run": "Most idle readings in a row",
        "absent_count": "Readings absent while peers reported, between the entity's first and last",
        "absent_share": "Those absences over the absences and readings together",
        "longest_absent_run": "Most such absences in a row",
    },
    "rhythm": {f"autocorrelation_{days}": f"Autocorrelation at a {days}-day lag" for days in LAG_DAYS},
}

CATALOGUE = tuple(
    Feature(name, hypothesis, description)
    for hypothesis, features in _BY_HYPOTHESIS.items()
    for name, description in features.items()
)
