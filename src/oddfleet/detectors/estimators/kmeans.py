"""Rows far from a large cluster."""

import numpy as np
from sklearn.cluster import KMeans

from oddfleet.detectors.base import ScaledDetector
from oddfleet.detectors.nearest import nearest

_LARGE_CLUSTERS_HOLD = 0.9


class ClusterDistance(ScaledDetector):
    """k-means: ordinary rows lie near the centre of a large cluster. Higher is stranger.

    It fails on long or curved clusters. There are fewer than `n_clusters` if there are fewer distinct rows.

    Args:
        init: The start: "k-means++", "forgy" (random rows) or "random-partition" (the means of random parts).
        by: "distance" to the nearest centre; the "size" of the row's cluster; or "both", the distance to the nearest
            of the large clusters, which together hold nine rows in ten.
    """

    _most_rows = 16_384

    def __init__(
        self, n_clusters: int = 8, init: str = "k-means++", by: str = "both", random_state: int | None = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.by = by
        self.random_state = random_state

    def _fit(self, sample: np.ndarray) -> None:
        if self.init not in ("k-means++", "forgy", "random-partition") or self.by not in ("distance", "size", "both"):
            raise ValueError("init is 'k-means++', 'forgy' or 'random-partition'; by is 'distance', 'size' or 'both'")
        sample = self._standardise(sample)
        distinct = np.sort(np.unique(sample, axis=0, return_index=True)[1])
        count = min(self.n_clusters, len(distinct))
        # The sample is in a random order already.
        starts = {
            "k-means++": "k-means++",
            "forgy": sample[distinct[:count]],
            "random-partition": np.array([sample[part::count].mean(axis=0) for part in range(count)]),
        }
        model = KMeans(count, init=starts[self.init], n_init=1, random_state=self._seed()).fit(sample)
        sizes = np.bincount(model.labels_, minlength=count)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        self.cluster_centers_, self.cluster_shares_ = model.cluster_centers_[order], sizes[order] / len(sample)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        large = 1 + np.searchsorted(self.cluster_shares_.cumsum(), _LARGE_CLUSTERS_HOLD)
        centres = self.cluster_centers_[:large] if self.by == "both" else self.cluster_centers_
        distances, found = nearest(centres, self._standard(rows), 1)
        return -np.log(self.cluster_shares_[found[:, 0]]) if self.by == "size" else distances[:, 0]
