"""Weighted least squares of a loss, from which any further series can be tried at little cost."""

import numpy as np


class Fit:
    """Weighted least squares on the technical losses and the terms so far, ready to try any other series."""

    def __init__(self, target: np.ndarray, technical: np.ndarray, terms: np.ndarray, noise: np.ndarray) -> None:
        """`technical` is in units of its prior's spread, so that one row of ones for each stands for that prior."""
        known, steps = np.vstack([technical, terms]) / noise, len(target)
        gram = known @ known.T
        gram[np.diag_indices(len(known))] *= 1 + 1e-9
        gram[np.diag_indices(len(known))] += np.r_[np.ones(len(technical)), np.full(len(terms), 1e-9)]
        root = np.linalg.inv(np.linalg.cholesky(gram))
        self.noise, self.axes = noise, root @ known
        along = self.axes @ (target / noise)
        self.rates, self.residual = (root.T @ along)[len(technical) :], target / noise - along @ self.axes
        self.misfit, self.freedom = float(self.residual @ (target / noise)), max(steps - len(terms), 1)

    def trial(self, series: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sums of each row from each edge on: with the residual, with itself, and with each of the axes."""
        weighed, stretches = series / self.noise, list(zip(edges[:-1], edges[1:], strict=True))
        shared, own = (np.add.reduceat(weighed * other, edges[:-1], axis=1) for other in (self.residual, weighed))
        along = np.stack([weighed[:, start:stop] @ self.axes[:, start:stop].T for start, stop in stretches], axis=1)
        return _from_each(shared), _from_each(own), _from_each(along)

    def whole(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, its sum with the residual, and the size of what is new in it."""
        weighed = series / self.noise
        return weighed @ self.residual, (weighed**2).sum(axis=1) - ((weighed @ self.axes.T) ** 2).sum(axis=1)

    def gain(self, shared: np.ndarray, new: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
        """The log likelihood ratio of a series at this rate. The noise's size is unknown, but never next to none."""
        left = np.maximum(self.misfit - 2 * rate * shared + rate**2 * new, 0)
        least = 0.1 * self.freedom
        return np.asarray(self.freedom / 2 * np.log((self.misfit + least) / (left + least)))

    def evidence(self, shared: np.ndarray, new: np.ndarray, least: np.ndarray | float, most: float) -> np.ndarray:
        """As `gain`, for a rate that is only known to lie between two bounds."""
        new = np.maximum(new, 1e-12)
        rate = np.clip(shared / new, least, most)
        spread = np.sqrt(max(self.misfit / self.freedom, 0.1) / new)
        return np.asarray(self.gain(shared, new, rate) - np.log1p(rate * np.log(most / least) / (2.5 * spread)))


def _from_each(sums: np.ndarray) -> np.ndarray:
    return np.cumsum(sums[:, ::-1], axis=1)[:, ::-1]
