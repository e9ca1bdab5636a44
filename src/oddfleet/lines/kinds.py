"""Kinds of goods: clusters of the fleet's names under a pretrained embedding. An unseen name joins the nearest."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.lines.embedding import embedder
from oddfleet.lines.terms import plain_names

MOST_KINDS, NAMES_A_KIND, CLUSTERED = 200, 8, 5000
_AT_ONCE = 20_000


@dataclass(frozen=True)
class Kinds:
    model: str
    centres: np.ndarray

    @classmethod
    def fit(cls, model: str, names: pl.Series, seed: int) -> "Kinds":
        """The commonest `names` come first."""
        from sklearn.cluster import KMeans

        vectors = embedder(model)(_wording(names).unique(maintain_order=True).head(CLUSTERED).to_list())
        count = int(np.clip(len(vectors) // NAMES_A_KIND, min(2, len(vectors)), MOST_KINDS))
        centres = KMeans(count, n_init=1, random_state=seed).fit(vectors).cluster_centers_
        return cls(model, centres / np.linalg.norm(centres, axis=1, keepdims=True))

    def of(self, names: pl.Series) -> np.ndarray:
        """Each name's kind, from 1; 0 for a null."""
        wording, kinds = _wording(names), np.zeros(len(names), np.uint32)
        for start in range(0, len(names), _AT_ONCE):
            vectors = embedder(self.model)(wording[start : start + _AT_ONCE].to_list())
            kinds[start : start + _AT_ONCE] = 1 + (vectors @ self.centres.T).argmax(axis=1)
        return kinds * names.is_not_null().to_numpy()


def _wording(names: pl.Series) -> pl.Series:
    """Sizes and codes say nothing of the kind, and without them far fewer names need the model."""
    return plain_names(names).str.replace_all(r"\b\d\w*|\d+", " ").str.replace_all(" +", " ").str.strip_chars()
