"""All that was settled about an input, so that more of it can be read in just the same way."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from oddfleet.data.cells.words import split_names
from oddfleet.data.layout.steps import Step
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.errors import InputError

VERSION = 1

# Columns added to the user's own while rows are read. No header has such names.
ENTITY, TIME, PART, OFFSET, SINCE = "\x1fentity", "\x1ftime", "\x1fpart", "\x1foffset", "\x1fsince"
# Stand in for a column where the id or the time is in the file's name, or the ids are in the header.
FILE_NAME, HEADER = "file name", "header"
VALUE = "value"


@dataclass(frozen=True)
class Shape:
    """Where the ids and times are."""

    form: str
    """`long`: a row per entity and time. `dated`: a column per date. `slots`: a column per numbered step or time of
    day, counted from the row's own time if it has one. `columns`: a column per entity."""
    id: tuple[str, ...]
    time: tuple[str, ...] = ()
    channel: str | None = None
    slots: tuple[str, ...] = ()
    slot_ticks: tuple[int, ...] = ()
    """Each slot's distance from the row's time: microseconds if that is a date, else its number."""
    first_period: int = 0
    decimal: str | None = None
    decimal_hint: str | None = None
    date_order: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    since: str | None = None
    """The column that starts each row's period, where `time` ends it and periods are uneven, as on bills."""

    @property
    def options(self) -> FileOptions:
        return FileOptions(
            decimal=self.decimal, date_order=self.date_order, date_format=self.date_format, timezone=self.timezone
        )


@dataclass(frozen=True)
class Lines:
    """The columns of receipt lines."""

    amount: str | None = None
    price: str | None = None
    quantity: str | None = None
    receipt: str | None = None
    payment: str | None = None
    cash: tuple[str, ...] = ()
    refund: tuple[str, ...] = ()
    """A column, and its value on refunds."""
    void: tuple[str, ...] = ()
    """A column, and its values on voided lines; or none, if they are the words for a void."""
    discount: str | None = None
    product: str | None = None
    operator: str | None = None
    trade: str | None = None
    """As the user named it: a column of the attributes. `embedding` too is the option as given."""
    embedding: str | None = None
    tallied: bool = False
    """False in histories from before tallies were kept, which go on with their totals alone."""


@dataclass(frozen=True)
class Layout:
    shape: Shape
    channels: tuple[str, ...]
    """The main channel comes first."""
    additive: tuple[bool, ...]
    cumulative: tuple[bool, ...]
    step: Step
    """The panel's step."""
    reading_step: Step | None
    """The step of the rows, or None if they are single events at any time."""
    repeats: str
    """For rows with one entity and time: as --repeats, or `newest`: copies count once, a later export of the same
    readings corrects an earlier one, and any others are refused."""
    sources: tuple[str, ...] = ()
    """The column that each channel comes from; none for receipt lines."""
    lines: Lines | None = None
    attributes: tuple[str, ...] = ()
    group: str | None = None
    encoding: str | None = None
    """Of the text files that were read, unless they were Unicode."""
    longest_wait: int = field(default=0, kw_only=True)
    """Where amounts are spread over uneven gaps: the steps that may well pass without a reading. Else 0."""
    totals: tuple[str, ...] = ()
    """Ids that only add up or average other entities, and are left out."""
    billed: bool = False
    """Does a row's amount cover the time since the row before, however long that is?"""
    context: tuple[str, ...] = ()
    """The channels that are stored like the others, but only explain them."""
    links: tuple[str, ...] = ()
    parent: str | None = None

    @property
    def judged(self) -> tuple[str, ...]:
        return tuple(name for name in self.channels if name not in self.context)

    def tied_as(self, options: ReadOptions) -> "Layout":
        """With the attributes that the options name: of peers, links and parents."""
        links = tuple(split_names(options.link)) or self.links
        return replace(self, group=options.group or self.group, links=links, parent=options.parent or self.parent)

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "Layout":
        try:
            stored = json.loads(text)
            if stored["version"] != VERSION:
                raise ValueError(f"its version is {stored['version']}, not {VERSION}")
            inner = {"shape": Shape, "step": Step, "reading_step": Step, "lines": Lines}
            return _built(
                cls, stored | {name: stored[name] and _built(kind, stored[name]) for name, kind in inner.items()}
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the stored layout cannot be read ({error}); scan the readings again") from error


def _built(kind: Any, stored: dict[str, Any]) -> Any:
    known = {own.name: stored[own.name] for own in fields(kind) if own.name in stored}
    return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in known.items()})
