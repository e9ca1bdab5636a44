"""What an entity is, and not what it read, as a ground for its rank."""

from dataclasses import dataclass

from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.phrases import Phrases


@dataclass(frozen=True)
class RaisedByAttribute(Clause):
    kind = Kind.ATTRIBUTE
    name: str
    value: str | None

    def words(self, phrases: Phrases) -> str:
        value = "blank" if self.value is None else self.value
        return f"raised by its {self.name} ({value}), an attribute and not a reading"
