"""The evenly stepped time axis that all entities of a fleet share."""

import json
from dataclasses import dataclass

import numpy as np

DAY = 86_400.0
MONTH = 30.4375 * DAY


@dataclass(frozen=True)
class Calendar:
    """When each reading of a panel was due.

    `times` is `datetime64[D]` for steps of a day or more, `datetime64[us]` on the local wall clock for shorter ones,
    and `int64` for numbered steps, for which no dates are invented. `seconds` is the length of a step (a multiple of
    `MONTH` for months), or None if unknown. A step shorter than a day divides the day, and the calendar then holds
    whole days, so that readings reshape to days x `per_day`.
    """

    times: np.ndarray
    seconds: float | None

    def __len__(self) -> int:
        return len(self.times)

    @property
    def dated(self) -> bool:
        return self.times.dtype.kind == "M"

    @property
    def per_day(self) -> int:
        """Readings in a day; 1 for daily, longer and unknown steps."""
        return max(1, round(DAY / (self.seconds or DAY)))

    @property
    def days_per_step(self) -> float:
        """The step in days. An unknown step counts as a day."""
        return (self.seconds or DAY) / DAY

    def to_json(self) -> str:
        ticks = self.times.astype(np.int64).tolist()
        return json.dumps({"version": 1, "dtype": str(self.times.dtype), "ticks": ticks, "seconds": self.seconds})

    @classmethod
    def from_json(cls, text: str) -> "Calendar":
        stored = json.loads(text)
        return cls(np.array(stored["ticks"], np.int64).astype(stored["dtype"]), stored["seconds"])
