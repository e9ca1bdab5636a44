"""Rules as text, such as `amount > 500 and country != FR`. They are matched, never run as code."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.detectors.columns import TableColumn
from oddfleet.errors import InputError

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_CONDITION = re.compile(
    r'\s*(?:(?P<gap>is missing)|(?P<sign><=|>=|!=|<|>|==?)\s*(?:"(?P<quoted>(?:[^"]|"")*)"|(?P<plain>[^"]+?)))'
    r"(?:\s+and\s+(?=\S)|\s*$)",
    re.IGNORECASE,
)
_EXAMPLES = {"number": "1500.5", "date": "2024-01-31", "moment": "2024-01-31 22:00", "clock": "22:00"}


@dataclass(frozen=True)
class Condition:
    column: int
    sign: str
    """A comparison, or "is missing". A missing value meets no comparison."""
    value: float = np.nan

    def holds(self, rows: np.ndarray) -> np.ndarray:
        values = rows[:, self.column]
        if self.sign == "is missing":
            return np.isnan(values)
        return _COMPARISONS[self.sign](values, self.value) & ~np.isnan(values)

    def text(self, columns: Sequence[TableColumn]) -> str:
        column = columns[self.column]
        if self.sign == "is missing":
            return f"{column.name} is missing"
        if column.kind == "category":
            value = column.categories[int(self.value)]
            value = value if re.fullmatch(r"[\w.-]+", value) else '"' + value.replace('"', '""') + '"'
        else:
            value = column.texts(np.array([self.value]), digits=12)[0]
        return f"{column.name} {self.sign} {value}"


@dataclass(frozen=True)
class Rule:
    text: str
    conditions: tuple[Condition, ...]
    weight: float = 1.0

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return np.logical_and.reduce([condition.holds(rows) for condition in self.conditions])


def parse_rule(text: str, columns: Sequence[TableColumn]) -> Rule:
    """Conditions joined by `and`. Each is a column's name, then a comparison and a value, or `is missing`."""
    conditions, rest = list[Condition](), text.strip()
    while rest or not conditions:
        named = [
            place for place, column in enumerate(columns) if rest[: len(column.name)].lower() == column.name.lower()
        ]
        named.sort(key=lambda place: (not rest.startswith(columns[place].name), -len(columns[place].name)))
        found = [(place, match) for place in named if (match := _CONDITION.match(rest, len(columns[place].name)))]
        if not found:
            raise InputError(
                f"cannot read the rule {text!r} from {rest[:40]!r} on: expected the name of a column in use, then "
                "<, <=, >, >=, = or != and a value, or 'is missing'"
            )
        place, match = found[0]
        conditions.append(_condition(text, place, columns[place], match))
        rest = rest[match.end() :]
    return Rule(text.strip(), tuple(conditions))


def _condition(rule: str, place: int, column: TableColumn, match: re.Match[str]) -> Condition:
    if match["gap"]:
        return Condition(place, "is missing")
    sign, value = match["sign"].replace("==", "="), match["plain"] or match["quoted"].replace('""', '"')
    if column.kind == "category" and sign not in ("=", "!="):
        raise InputError(f"the rule {rule!r}: {column.name!r} holds categories; compare it with = or !=")
    if column.kind == "category" and match["plain"] and re.search(r"\sor\s|[<>=]", value, re.IGNORECASE):
        raise InputError(f"the rule {rule!r}: put {value!r} in double quotes, or write a line for each side of an 'or'")
    try:
        return Condition(place, sign, column.value(value))
    except ValueError:
        raise InputError(f"the rule {rule!r}: write {value!r} like {_EXAMPLES[column.kind]}") from None
