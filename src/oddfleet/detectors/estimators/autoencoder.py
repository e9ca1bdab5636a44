"""A small neural network that learns to copy ordinary rows through a narrow middle."""

import numpy as np
from sklearn.neural_network import MLPRegressor

from oddfleet.detectors.base import ScaledDetector

_BATCH = 128


class Autoencoder(ScaledDetector):
    """The error with which the network copies a row. Higher is stranger.

    Given many alike odd rows, or long enough, it learns to copy those too.

    Args:
        hidden: Units in the layers on either side of the middle.
        bottleneck: Units in the middle; by default a third of the columns, at most 8.
        steps: About how many batches it learns from.
    """

    def __init__(
        self, hidden: int = 32, bottleneck: int | None = None, steps: int = 300, random_state: int | None = 0
    ) -> None:
        self.hidden = hidden
        self.bottleneck = bottleneck
        self.steps = steps
        self.random_state = random_state

    def _fit(self, sample: np.ndarray) -> None:
        sample = self._standardise(sample)
        middle = self.bottleneck or int(np.clip(sample.shape[1] // 3, 1, 8))
        self.network_ = MLPRegressor(
            hidden_layer_sizes=(self.hidden, middle, self.hidden),
            activation="tanh",
            batch_size=_BATCH,
            learning_rate_init=0.003,
            random_state=np.random.RandomState(self._seed()),
        )
        # A small table is repeated, since each call has a fixed cost. Far values are clipped so as not to be learned.
        lesson = np.resize(sample.clip(-4, 4), (self._most_rows, sample.shape[1]))
        for _ in range(-(-self.steps * _BATCH // len(lesson))):
            self.network_.partial_fit(lesson, lesson if lesson.shape[1] > 1 else lesson[:, 0])

    def _score(self, rows: np.ndarray) -> np.ndarray:
        rows = self._standard(rows)
        return np.linalg.norm(rows - self.network_.predict(rows).reshape(rows.shape), axis=1).round(10)
