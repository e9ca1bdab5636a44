"""The one-class support vector machine."""

import numpy as np
from sklearn import svm

from oddfleet.detectors.base import ScaledDetector


class OneClassSVM(ScaledDetector):
    """How far a row lies outside the region that an RBF machine draws around the training rows. Higher is stranger.

    It is sensitive to `gamma` (by default 1 / columns, on standardised columns). Training time is quadratic, so the
    machine is fitted on a sample of `max_samples` rows. The score is minus the log of the machine's kernel sum, which
    ranks rows as its decision function does but goes on rising far from the training rows.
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
        exponents = rows @ (2 * self.gamma_ * vectors.T)
        exponents += np.log(self.dual_coef_ / self.dual_coef_.sum()) - self.gamma_ * (vectors**2).sum(axis=1)
        peaks = exponents.max(axis=1)
        exponents -= peaks[:, None]
        sums = np.exp(exponents, out=exponents).sum(axis=1)
        return (self.gamma_ * (rows**2).sum(axis=1) - peaks - np.log(sums)).round(10)
