import numpy as np
import pytest

from oddfleet import InputError
from oddfleet.detectors import Rules
from oddfleet.detectors.columns import TableColumn
from oddfleet.detectors.estimators.conditions import parse_rule

COLUMNS = (
    TableColumn("rent and bills"),
    TableColumn("rent"),
    TableColumn("country", "category", ("FR", "Trinidad and Tobago")),
    TableColumn("day", "date"),
    TableColumn("time", "clock"),
)
ROWS = np.array([[600, 1, 0, 19723, 23], [400, 2, 1, 19724, 9.5], [np.nan, 3, np.nan, 19725, 12]])


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("rent and bills > 500", [0]),
        ("rent>=2 AND Rent and bills<=400", [1]),
        ("rent and bills is missing and rent == 3", [2]),
        ("country != fr", [1]),
        ('country = "Trinidad and Tobago" and time < 09:31', [1]),
        ("country = KP", []),
        ("day > 2024-01-01", [1, 2]),
    ],
)
def test_rules_are_read_as_written(text, met):
    assert np.flatnonzero(parse_rule(text, COLUMNS).holds(ROWS)).tolist() == met


@pytest.mark.parametrize(
    "text", ["", "wage > 1", "rent > many", "rent", "country > FR", "day > 1/2/24", "country = FR or rent > 1"]
)
def test_a_bad_rule_is_refused(text):
    with pytest.raises(InputError, match="the rule"):
        parse_rule(text, COLUMNS)


def test_learned_rules_are_short_and_can_be_read_back():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.uniform(0, 1000, (2000, 2)), random.random(2000) < 0.2])
    is_case = (rows[:, 1] > 900) & (rows[:, 2] == 1)
    learned = Rules(columns=COLUMNS[:3]).learn(rows, np.where(is_case & (np.arange(2000) < 1000), 1, np.nan))
    assert [sorted(part.column for part in rule.conditions) for rule in learned.rules_] == [[1, 2]]
    assert ((learned.training_scores_ > 0) != is_case).sum() <= 5
    again = Rules([rule.text for rule in learned.rules_], COLUMNS[:3])
    np.testing.assert_array_equal(again.fit_predict(rows), learned.predict(rows))
