"""From tampered copies to one explanation for each scheme: the log likelihood ratio that a book shows it."""

from dataclasses import dataclass

import numpy as np

CHEATS = 0.03
"""The share of the real entities that may show a scheme themselves, and so must not teach that it is ordinary."""
PENALTY = 1.0
FEWEST = 8


@dataclass(frozen=True)
class Explanation:
    """A logistic regression, on so few measures that it cannot learn single entities."""

    scheme: str
    prior: float
    columns: np.ndarray
    centre: np.ndarray
    weights: np.ndarray
    offset: float

    @classmethod
    def learn(
        cls, scheme: str, prior: float, columns: np.ndarray, real: np.ndarray, copies: np.ndarray, free: np.ndarray
    ) -> "Explanation | None":
        """Weights are never negative, but for the `free` columns. None if too few books have the measures."""
        from scipy.optimize import minimize

        real, copies = (rows[~np.isnan(rows).any(axis=1)] for rows in (real[:, columns], copies[:, columns]))
        if not len(columns) or min(len(real), len(copies)) < FEWEST:
            return None
        centre = np.median(real, axis=0)
        unit = np.maximum(np.quantile(real, 0.85, axis=0) - centre, 0.5)
        rows = np.column_stack([(np.vstack([real, copies]) - centre) / unit, np.ones(len(real) + len(copies))])
        copied, more = np.arange(len(rows)) >= len(real), np.log(len(copies) / len(real))

        penalty = PENALTY * np.sqrt(len(columns))

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds, slopes = rows @ weights, np.append(weights[:-1], 0)
            as_real = np.logaddexp(np.log1p(-CHEATS), np.log(CHEATS) + odds)
            either = np.logaddexp(as_real, odds + more)
            pull = np.exp(odds - either) * (CHEATS + np.exp(more))
            pull -= np.where(copied, 1, np.exp(np.log(CHEATS) + odds - as_real))
            lost = (either - np.where(copied, odds + more, as_real)).sum()
            return lost + penalty * slopes @ slopes / 2, rows.T @ pull + penalty * slopes

        bounds = [(None if either_way else 0, None) for either_way in (*free[columns], True)]
        found = minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(scheme, prior, columns, centre, found[:-1] / unit, float(found[-1]))

    def parts(self, features: np.ndarray) -> np.ndarray:
        """Rows x its columns. With `offset`, they add up to the log likelihood ratio; NaN where one is lacking."""
        return (features[:, self.columns] - self.centre) * self.weights


def moved(sources: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Which measures a scheme raises: in a third of its copies, by enough to notice."""
    return (copies - sources > 0.5).mean(axis=0) > 1 / 3
