"""Notes on what a run found and did, as values; and the wording of notes and refusals."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from string import Formatter
from typing import Any

from oddfleet.errors import InputError


@dataclass(frozen=True)
class Note:
    """One line of a run's summary. Code looks at `kind` and `facts`; only output asks for the sentence, with `str`.

    A field of the wording can be `quoted`, `listed`, or counted in a noun that follows `#`.

    >>> str(noted("untimed", "Left out {count:#row} of {column:quoted}.", count=1200, column="date"))
    "Left out 1,200 rows of 'date'."
    """

    kind: str
    wording: str
    facts: dict[str, Any] = field(default_factory=dict)
    """`count` is a number of rows or cells, which adds up over the parts of an input."""
    source: str = ""
    """The file that it is about, where there are several."""
    lost: float | None = None
    """How much of the main channel's total was left out, if that is what it tells."""

    def __str__(self) -> str:
        sentence = _Wording().format(self.wording, **self.facts)
        lost = f" That takes {round(self.lost, 3):,.15g} off the total." if self.lost else ""
        return (f"{self.source}: " if self.source else "") + sentence + lost

    def about(self, source: str) -> "Note":
        return replace(self, source=source)


def noted(kind: str, wording: str, /, **facts: Any) -> Note:
    """Users' text goes in the facts, never in the wording."""
    return Note(kind, wording, facts)


def retold(kind: str, sentence: str) -> Note:
    """A note of which only the kind and the sentence were kept."""
    return noted(kind, "{sentence}", sentence=sentence)


def worded(notes: Iterable[object]) -> tuple[str, ...]:
    return tuple(map(str, notes))


def merged(notes: Iterable[Note]) -> tuple[Note, ...]:
    """The notes of an input's parts as those of the whole: counts and losses add up, and the first example stays."""
    alike: dict[tuple[str, ...], Note] = {}
    for note in notes:
        key = note.kind, note.wording, note.source, str(note.facts.get("column"))
        if (first := alike.get(key)) is not None:
            counts = {"count": first.facts["count"] + note.facts["count"]} if "count" in note.facts else {}
            lost = None if first.lost is None else first.lost + (note.lost or 0)
            note = replace(first, facts=first.facts | counts, lost=lost)
        alike[key] = note
    return tuple(alike.values())


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("#"):
            return counted(int(value), format_spec[1:])
        if format_spec.startswith("listed"):
            return listed(value, int(format_spec[6:] or 6))
        return quoted(value) if format_spec == "quoted" else format(value, format_spec)


def counted(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("ty") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def quoted(value: object) -> str:
    """A user's text, short and on one line."""
    text = "" if value is None else str(value)
    return repr(text if len(text) <= 50 else text[:47] + "...")


def listed(values: Iterable[object], most: int = 6) -> str:
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + rest


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160]


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before any refusal raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
