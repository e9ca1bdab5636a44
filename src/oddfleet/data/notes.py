"""The wording of notes and refusals."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from oddfleet.errors import InputError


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
