"""Stable hashes, from which samples, folds and draws come: row order, partitions and versions cannot move them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def mix(keys: np.ndarray, salt: int) -> np.ndarray:
    """A new, independent 64-bit key for each key and salt (the SplitMix64 finaliser)."""
    mixed = keys + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def id_keys(ids: Iterable[str], seed: int = 0) -> np.ndarray:
    """A 64-bit key for each id."""
    digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in ids)
    return mix(np.frombuffer(digests, "<u8"), seed)


def stable_sample(keys: np.ndarray, size: int) -> np.ndarray:
    """Positions of the `size` smallest keys, in the keys' order."""
    chosen = np.arange(len(keys)) if size >= len(keys) else np.flatnonzero(keys <= np.partition(keys, size)[size])
    return chosen[np.argsort(keys[chosen], kind="stable")][:size]
