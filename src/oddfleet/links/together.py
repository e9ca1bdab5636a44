"""How likely it is that linked entities made one change together, from the means of even stretches of their steps.

It sees changes that come at once. Entities that drift apart slowly, even in step, show nothing here.
"""

from dataclasses import dataclass

import numpy as np

BLOCKS = 52
SIZES = (2.5, 4.0, 7.0, 12.0, 24.0)
"""Changes to try, in units of the least that the fleet's noise lets one see."""
ALONE = 0.15
"""The share of honest entities with such a change of their own."""
TAKING_PART = (0.35, 0.85)
"""The shares of a group that may be in its ring."""
TRUST = 8
"""How many stretches' worth the fleet's noise counts for in an entity's own."""


def block_edges(steps: int, rhythm: int) -> np.ndarray:
    """Each stretch's first step, and the last one's stop. They hold whole weeks where there are enough."""
    size = -(-steps // (BLOCKS + 1))
    size = -(-size // rhythm) * rhythm if 2 * size > rhythm else size
    return np.r_[np.arange(0, steps - size // 2, size), steps]


def block_moves(departure: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The change from each stretch to the next, along the last axis. A stretch with no value changes nothing."""
    count = np.add.reduceat(departure == departure, edges[:-1], axis=-1, dtype=np.float32)
    means = np.add.reduceat(np.nan_to_num(departure), edges[:-1], axis=-1) / np.maximum(count, 1)
    latest = np.maximum.accumulate(np.where(count > 0, np.arange(count.shape[-1]), 0), axis=-1)
    latest = np.maximum(latest, (count > 0).argmax(axis=-1)[..., None])
    return np.diff(np.take_along_axis(means, latest, axis=-1), axis=-1).astype(np.float32)


@dataclass(frozen=True)
class Wander:
    """How honest entities move from stretch to stretch in one signal."""

    precision: np.ndarray

    @classmethod
    def of(cls, moves: np.ndarray) -> "Wander":
        """Tyler's estimate, in which every entity counts alike, drawn towards one that is the same at all times."""
        moves, width = moves[moves.any(axis=1)].astype(float), moves.shape[1]
        if len(moves) < 2:
            return cls(np.zeros((width, width)))
        precision, lag = np.eye(width), np.abs(np.arange(width) - np.arange(width)[:, None])
        own = len(moves) / (len(moves) + 10 * width)
        for _ in range(4):
            units = moves / np.sqrt(((moves @ precision) * moves).sum(axis=1, keepdims=True))
            seen = units.T @ units
            steady = (np.bincount(lag.ravel(), seen.ravel()) / np.r_[width, np.full(width - 1, 2 * width)])[lag]
            precision = np.linalg.inv(own * seen + (1 - own) * steady + 0.01 * steady[0, 0] * np.eye(width))
        return cls(precision * width / np.median(((moves @ precision) * moves).sum(axis=1)))

    def ratios(self, moves: np.ndarray) -> np.ndarray:
        """Entities x (down, up) x edges: the likelihood ratio of a lasting change at about that edge."""
        width, sharp = moves.shape[1], np.diag(self.precision)
        if not sharp.any():
            return np.ones((len(moves), 2, width))
        pull = moves @ self.precision
        misfit = (pull * moves).sum(axis=1, keepdims=True) + TRUST
        # A change within a stretch shows at both of its edges.
        halves = (pull[:, 1:] + pull[:, :-1]) / 2, (sharp[1:] + sharp[:-1]) / 4 + np.diag(self.precision, 1) / 2
        found = []
        for shared, own in ((pull, sharp), halves):
            sizes = (np.array([[-1], [1]]) * SIZES / np.sqrt(np.median(sharp))).T[:, None, :, None]
            left = 1 - (2 * sizes * shared[:, None] - sizes**2 * own) / misfit[:, None]
            found.append((np.maximum(left, 1e-4) ** (-(width + TRUST) / 2)).mean(axis=0))
        on, between = np.pad(found[0], ((0, 0), (0, 0), (1, 1))), np.pad(found[1], ((0, 0), (0, 0), (1, 1)))
        return np.asarray(
            0.3 * found[0] + 0.25 * (between[..., 1:] + between[..., :-1]) + 0.1 * (on[..., 2:] + on[..., :-2])
        )


def beyond_own(ratios: np.ndarray) -> np.ndarray:
    """Entities x signals x 2 x edges. A change counts only as far as it is less likely to be the entity's own."""
    return (ratios / (1 - ALONE + ALONE * ratios.mean(axis=(2, 3), keepdims=True))).astype(np.float32)


def shared_evidence(ratios: np.ndarray, starts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Groups x changes: log of the prior times the likelihood ratio that two or more of a group made the change.

    `ratios` is members x changes, with each group's members together from its place in `starts`.
    """
    found, sizes = [], np.diff(starts, append=len(ratios))[:, None]
    for share in TAKING_PART:
        odds = ratios.astype(float) * (share / (1 - share))
        every, single = np.add.reduceat(np.log1p(odds), starts), np.log1p(np.add.reduceat(odds, starts))
        several = every + np.log(np.maximum(-np.expm1(single - every), 1e-300)) + sizes * np.log(1 - share)
        found.append(several - np.log1p(-((1 - share) ** sizes) - sizes * share * (1 - share) ** (sizes - 1)))
    return np.asarray(np.logaddexp(*found) + np.log(prior / 2))


def chances(evidence: np.ndarray, groups: int) -> np.ndarray:
    """The log odds that each is a ring, given how many of all the `groups` of this link seem to be."""
    prior = 0.1 / groups
    for _ in range(5):
        rings = np.exp(-np.logaddexp(0, -evidence - np.log(prior)))
        # A group is no witness for itself.
        prior = np.minimum((0.1 + rings.sum() - rings) / (groups + 10), 0.1)
    return np.asarray(evidence + np.log(prior))
