"""Combined selection as a loop of scipy.stats calls, and data for it. The benchmark times this too."""

import numpy as np
from scipy import stats


def labelled_features(count, width, cases, seed=0):
    """Families of related features, some skewed and some whole numbers, shifted among the cases by varied amounts."""
    random = np.random.default_rng(seed)
    labels = (np.arange(count) < cases).astype(float)
    causes = random.normal(size=(count, width // 4)) + labels[:, None] * random.uniform(0, 3, width // 4)
    features = np.repeat(causes, 4, axis=1) + random.normal(size=(count, width)) * random.uniform(0.1, 1, width)
    features[:, ::5] = np.exp(features[:, ::5])
    features[:, 1::5] = features[:, 1::5].round()
    return features, labels


def slow_anova(values, labels):
    if abs(stats.skew(values)) > 2:
        values = np.log(values if values.min() > 0 else values - values.min() + values.std() / 10)
    return stats.f_oneway(values[labels == 1], values[labels == 0]).pvalue


def slow_selection(features, labels, correlation=0.2, ks=0.05, anova=0.01, collinearity=0.8):
    strengths = {}
    for column, values in enumerate(features.T):
        strength = abs(stats.pearsonr(values, labels).statistic)
        if (
            strength > correlation
            and stats.ks_2samp(values[labels == 1], values[labels == 0]).pvalue < ks
            and slow_anova(values, labels) < anova
        ):
            strengths[column] = strength
    alike, kept = abs(np.corrcoef(features.T)) > collinearity, []
    for column in sorted(strengths, key=strengths.get, reverse=True):
        if not alike[column, kept].any():
            kept.append(column)
    return sorted(kept)
