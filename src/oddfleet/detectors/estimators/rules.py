"""Readable rules, given by the user or learned from labels."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from oddfleet.detectors.base import Detector
from oddfleet.detectors.columns import TableColumn
from oddfleet.detectors.estimators.conditions import Condition, Rule, parse_rule
from oddfleet.errors import InputError

_UNKNOWN_WEIGHT = 0.2
"""An unknown row counts as this much of a cleared one: it is probably ordinary, but may be a case not yet found."""
_LEAST_LIFT = 3


class Rules(Detector):
    """The summed weights of the rules that a row meets; 0 if it meets none. Higher is stranger.

    It finds only what its rules foresee. A given rule weighs 1. Rules are learned one after another, each covering as
    many of the remaining confirmed rows and as few others as it can; such a rule weighs the share of cases among the
    rows that meet it. With neither rules nor labels, each column gets Tukey's outer fences.

    Args:
        rules: Texts such as "x0 > 500 and x3 is missing".
        columns: What each column is called and holds. By default, numbers under a dataframe's names, or x0, x1, ...

    Attributes:
        rules_: The rules, each with its `text` and `weight`.

    >>> Rules(["x0 > 5 and x1 <= 0"]).fit([[9, 0], [9, 1], [1, 0]]).training_scores_.tolist()
    [1.0, 0.0, 0.0]
    """

    _takes_gaps = True

    def __init__(
        self,
        rules: Sequence[str] = (),
        columns: Sequence[TableColumn] | None = None,
        max_rules: int = 10,
        max_conditions: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.rules = rules
        self.columns = columns
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.random_state = random_state

    def learn(self, X: Any, y: Any) -> Self:
        """Add rules learned from `y` to the given ones: 1 is confirmed, 0 cleared, NaN unknown."""
        rows, labels = self._validated(X, reset=True), np.asarray(y, dtype=float)
        if labels.shape != (len(rows),) or not (labels == 1).any():
            raise InputError("learning rules needs a label for each row, and at least one confirmed case")
        self.rules_ = self._given() + list(self._cover(rows, labels))
        self._remember(rows)
        return self

    def _fit(self, sample: np.ndarray) -> None:
        self.rules_ = self._given() or list(self._fences(sample))

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return sum((rule.weight * rule.holds(rows) for rule in self.rules_), np.zeros(len(rows)))

    def _remember(self, rows: np.ndarray, scores: np.ndarray | None = None) -> None:
        self.training_scores_, self.offset_ = self._score_rows(rows), -1e-12

    def _columns(self) -> Sequence[TableColumn]:
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)])
        return self.columns or [TableColumn(name) for name in names]

    def _given(self) -> list[Rule]:
        return [parse_rule(text, self._columns()) for text in self.rules]

    def _rule(self, conditions: Sequence[Condition], weight: float) -> Rule:
        return Rule(" and ".join(part.text(self._columns()) for part in conditions), tuple(conditions), weight)

    def _fences(self, sample: np.ndarray) -> Iterator[Rule]:
        for place, column in enumerate(self._columns()):
            present = sample[~np.isnan(sample[:, place]), place]
            if column.kind != "category" and len(present):
                low, high = np.quantile(present, [0.25, 0.75])
                reach = 3 * (high - low or present.std())
                yield self._rule([Condition(place, "<", low - reach)], 1)
                yield self._rule([Condition(place, ">", high + reach)], 1)

    def _cover(self, rows: np.ndarray, labels: np.ndarray) -> Iterator[Rule]:
        is_case = labels == 1
        against = np.where(np.isnan(labels), _UNKNOWN_WEIGHT, labels == 0)
        uncovered, usual_odds = is_case.copy(), is_case.sum() / max(against.sum(), 1)
        for _ in range(self.max_rules):
            conditions: list[Condition] = []
            inside = uncovered | ~is_case
            while len(conditions) < self.max_conditions and uncovered.any():
                best = _best_condition(rows[inside], uncovered[inside], against[inside], self._columns())
                if best is None:
                    break
                conditions.append(best)
                inside &= best.holds(rows)
            cases, others = (inside & uncovered).sum(), against[inside].sum()
            if not conditions or cases < min(2, is_case.sum()) or cases < min(_LEAST_LIFT * usual_odds, 1) * others:
                return
            yield self._rule(conditions, float(cases / (cases + others + 1)))
            uncovered &= ~inside


def _best_condition(
    rows: np.ndarray, is_case: np.ndarray, against: np.ndarray, columns: Sequence[TableColumn]
) -> Condition | None:
    """The condition with the most FOIL gain: the cases kept, times the rise in the log of their share."""
    before = np.log(is_case.sum() / (is_case.sum() + against.sum() + 1))
    # A condition has to earn more than chance would give the best of so many columns.
    best, most = None, 1 + 0.5 * np.log(len(columns))
    for place, column in enumerate(columns):
        values = rows[:, place]
        present = ~np.isnan(values)
        distinct, codes = np.unique(values[present], return_inverse=True)
        counts = np.array([np.bincount(codes, weight[present], len(distinct)) for weight in (is_case, against)])
        totals = counts.sum(axis=1, keepdims=True)
        below = counts.cumsum(axis=1)[:, :-1]
        options = (
            {"=": counts, "!=": totals - counts} if column.kind == "category" else {"<=": below, ">": totals - below}
        )
        options["is missing"] = np.array([[is_case[~present].sum()], [against[~present].sum()]])
        for sign, (cases, others) in options.items():
            gains = (cases * (np.log(cases.clip(1e-9) / (cases + others + 1)) - before)).round(9)
            if gains.max(initial=0) > most:
                at, most = int(gains.argmax()), gains.max()
                value = np.nan if sign == "is missing" else distinct[at]
                best = Condition(place, sign, _roundest(value, distinct[at + 1]) if sign in ("<=", ">") else value)
    return best


def _roundest(low: float, high: float) -> float:
    """A number with few digits in [low, high), near the middle."""
    middle = low + (high - low) / 2
    return next((cut for digits in range(17) if low <= (cut := float(f"{middle:.{digits}e}")) < high), low)
