"""Distances from windows to their nearest matches at other times, in a bounded sample of windows."""

from dataclasses import dataclass

import numpy as np

from oddfleet.parallel import kernel

_TILE = 256
_PARTS = 16
MATCHES = 3


@dataclass(frozen=True)
class WindowSample:
    """Described windows in time order, as tiles x features x windows, their starts, and into how many stretches of
    time they are divided."""

    tiles: np.ndarray
    starts: np.ndarray
    parts: int

    @classmethod
    def of(cls, features: np.ndarray, starts: np.ndarray, most_parts: int) -> "WindowSample":
        size = -(-len(starts) // _TILE) * _TILE
        filled = np.arange(size) * len(starts) // size
        tiles = _padded(features)[filled].reshape(len(filled) // _TILE, _TILE, -1).transpose(0, 2, 1)
        parts = max(1, min(most_parts, _PARTS, len(tiles)))
        return cls(np.ascontiguousarray(tiles), starts[filled].astype(np.int32).reshape(-1, _TILE), parts)

    def distances(self, features: np.ndarray, starts: np.ndarray, apart: int) -> np.ndarray:
        """Each window's root mean square difference from its matches, among those that start `apart` steps away.

        It is the mean over the best matches in several separate stretches of time, so that an oddity is not excused
        for having happened twice. NaN where there is nothing to compare with.
        """
        least = _least_by_part(_padded(features), starts.astype(np.int32), self.tiles, self.starts, apart, self.parts)
        matches = min(MATCHES, (self.parts + 1) // 2)
        best = np.sqrt(np.sort(least.view(np.float32), axis=1)[:, :matches] / features.shape[1], dtype=float)
        best = np.where(np.isinf(best), best[:, :1], best).mean(axis=1)
        return np.where(np.isinf(best), np.nan, best)


def _padded(features: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(features), -(-features.shape[1] // 4) * 4), np.float32)
    padded[:, : features.shape[1]] = features
    return padded


@kernel(reorder=True)
def _least_by_part(
    features: np.ndarray, starts: np.ndarray, tiles: np.ndarray, tile_starts: np.ndarray, apart: int, parts: int
) -> np.ndarray:
    """The bits of the least squared distances: an integer minimum vectorises, and orders positive floats alike."""
    least = np.full((len(features), parts), np.float32(np.inf).view(np.int32), np.int32)
    squared = np.empty(_TILE, np.float32)
    for tile in range(len(tiles)):
        part = tile * parts // len(tiles)
        for row in range(len(features)):
            early, late = np.int32(starts[row] - apart), np.int32(starts[row] + apart)
            for lane in range(_TILE):
                overlaps = (tile_starts[tile, lane] > early) & (tile_starts[tile, lane] < late)
                squared[lane] = np.float32(np.inf) if overlaps else np.float32(0)
            for quad in range(features.shape[1] // 4):
                at = 4 * quad
                a, b, c, d = features[row, at], features[row, at + 1], features[row, at + 2], features[row, at + 3]
                for lane in range(_TILE):
                    squared[lane] += (
                        (a - tiles[tile, at, lane]) ** 2
                        + (b - tiles[tile, at + 1, lane]) ** 2
                        + (c - tiles[tile, at + 2, lane]) ** 2
                        + (d - tiles[tile, at + 3, lane]) ** 2
                    )
            best = least[row, part]
            for lane in range(_TILE):
                best = min(best, np.float32(squared[lane]).view(np.int32))
            least[row, part] = best
    return least
