"""The one-class support vector machine."""

import numpy as np
from sklearn import svm

from oddfleet.detectors.base import ScaledDetector


class OneClassSVM(ScaledDetector):
    """How far a row lies outside the region that an RBF machine draws around the training rows. Higher is stranger.

    It is sensitive to `gamma` (by default 1 / columns, on standardised columns). Training time is quadratic, so the
    machine is fitted on a sample of `max_samples` rows. The score is minus the log of the machine's kernel sum, which
    ranks new rows as its decision function does but goes on rising far from the training rows.
    """

    def __init__(
        self, nu: float = 0.5, gamma: float | None = None, max_samples: int = 1024, random_state: int | None = 0
    ) -> None:
        self.nu = nu
        self.gamma = gamma
        self.max_samples = max_samples
        self.random_state = random_state

    def _sample_size(self) -> int:
        return self.max_samples

    def _fit(self, sample: np.ndarray) -> None:
        self.gamma_ = self.gamma or 1 / sample.shape[1]
        machine = svm.OneClassSVM(nu=self.nu, gamma=self.gamma_, tol=1e-7).fit(self._standardise(sample))
        self.support_vectors_, self.dual_coef_ = machine.support_vectors_, machine.dual_coef_[0]

    def _score(self, rows: np.ndarray) -> np.ndarray:
        rows, vectors = self._standard(rows), self.support_vectors_
        squares = rows @ (-2 * vectors.T)
        squares += (vectors**2).sum(axis=1)
        squares += (rows**2).sum(axis=1)[:, None]
        if len(vectors) > 1:  # A support vector must not vouch for itself.
            own = np.flatnonzero(squares.min(axis=1) < 1e-9)
            squares[own, (squares[own] < 1e-9).argmax(axis=1)] = np.inf
        least = squares.min(axis=1)
        squares -= least[:, None]
        squares *= -self.gamma_
        sums = np.exp(squares, out=squares) @ self.dual_coef_ / self.dual_coef_.sum()
        return (self.gamma_ * least - np.log(sums)).round(10)
