"""Written dates. The order of day, month and year is settled once for a whole column."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache

import numpy as np

from oddfleet.data.cells.words import plain
from oddfleet.data.notes import Note, noted, quoted
from oddfleet.errors import InputError

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_MONTHS = (
    "january januar jänner janvier enero janeiro gennaio januari styczeń stycznia ocak январь января",
    "february februar février febrero fevereiro febbraio februari luty lutego şubat февраль февраля",
    "march märz mrz mars marzo março maart mrt marzec marca mart март марта",
    "april avril abril aprile kwiecień kwietnia nisan апрель апреля",
    "may mai mayo maio maggio mei maj maja mayıs май мая",
    "june juni juin junio junho giugno czerwiec czerwca haziran июнь июня",
    "july juli juillet julio julho luglio lipiec lipca temmuz июль июля",
    "august août agosto augustus sierpień sierpnia ağustos август августа",
    "september septembre septiembre setembro settembre wrzesień września eylül сентябрь сентября",
    "october oktober octobre octubre outubro ottobre październik października ekim октябрь октября",
    "november novembre noviembre novembro listopad listopada kasım ноябрь ноября",
    "december dezember décembre diciembre dezembro dicembre grudzień grudnia aralık декабрь декабря",
)
_WEEKDAYS = (
    "monday tuesday wednesday thursday friday saturday sunday montag dienstag mittwoch donnerstag freitag samstag "
    "sonntag lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes miércoles jueves viernes sábado domingo "
    "segunda terça quarta quinta sexta lunedì martedì mercoledì giovedì venerdì sabato domenica maandag dinsdag "
    "woensdag donderdag vrijdag zaterdag zondag понедельник вторник среда четверг пятница суббота воскресенье "
    "пн вт ср чт пт сб вс"
)
_DAY_NAMES = "|".join(sorted({name[:length] for name in plain(_WEEKDAYS).split() for length in (2, 3, 4, 5, 20)}))
_WEEKDAY = rf"^(?:{_DAY_NAMES})(?:-feira)?[.,\s]+|[,\s]+(?:{_DAY_NAMES})\.?$|\s*(?:\(\D{{1,4}}\)|星期.|周.)$"
_FILLER = re.compile(r"st|nd|rd|th|of|at|de|del|er|m|г|года|[年月日]|" + plain("년|월|일"))
_BUDDHIST_YEARS, _BUDDHIST_LEAD = range(2530, 2600), 543

Readings = dict[str, date | None]


def read_dates(
    texts: Sequence[str], order: str | None, name: str
) -> tuple[list[date | None], str | None, tuple[Note, ...]]:
    """Each text's date or None, the order used if any date depended on it, and notes."""
    readings = [possible_dates(text) for text in texts]
    open_ones = {text: dates for text, dates in zip(texts, readings, strict=True) if dates and "" not in dates}
    used = _settle_order(open_ones, order, name) if open_ones else None
    days = [dates.get("") or dates.get(used or "") for dates in readings]
    fixed = {day for dates in readings if (day := dates.get(""))}
    swaps = _swapped_back(fixed, {day for dates in open_ones.values() if (day := dates.get(used or ""))})
    if not swaps:
        return days, used, ()
    note = noted(
        "swapped dates",
        "Swapped day and month back in {count:#date} of {column:quoted}, which a spreadsheet had misread while it left "
        "the others as text: {old} is {new}.",
        count=len(swaps),
        column=name,
        old=str(max(swaps)),
        new=str(swaps[max(swaps)]),
    )
    return [day and swaps.get(day, day) for day in days], used, (note,)


def check_one_order(days: Sequence[date], rows: Sequence[int], name: str) -> None:
    """Refuse where days 1 to 12 of a month are missing, and the same dates turned round have their rows."""
    counts = dict(zip(days, rows, strict=True))

    def around(day: date, reach: int) -> list[int]:
        return [counts.get(day + timedelta(apart), 0) for apart in range(-reach, reach + 1) if apart]

    turned = {date(day.year, day.day, day.month): day for day in counts if day.day <= 12}
    odd = {
        true: day
        for true, day in turned.items()
        if true not in counts and counts[day] > 1.5 * np.median(around(day, 3))
    }
    daily = sum(day + timedelta(1) in counts for day in counts) >= 0.6 * len(counts) > 10
    for true, day in sorted(odd.items()) if daily else ():
        if true + timedelta(1) in odd and true + timedelta(2) in odd and any(around(true, 3)):
            raise InputError(
                f"column {quoted(name)} seems to mix day-first dates with month-first ones: {true} and the next days "
                f"have no rows, and {day} has too many; write them all one way, or give --date-order if they are"
            )


def _swapped_back(fixed: set[date], written: set[date]) -> dict[date, date]:
    """A spreadsheet set to the other order turns days 1 to 12 into wrong dates, and leaves later days as text."""
    if len(fixed) < 3 or not written or any(day.day > 12 for day in fixed) or any(day.day <= 12 for day in written):
        return {}
    swaps = {day: date(day.year, day.day, day.month) for day in fixed}
    before, after = (max(days) - min(days) for days in (fixed | written, {*swaps.values(), *written}))
    return {day: back for day, back in swaps.items() if day != back} if after <= before else {}


def possible_dates(text: str) -> Readings:
    """The date under each order that gives one; under the key "" if it is written so that order cannot matter."""
    text = plain(text[:60]).strip()
    try:  # As it stands first: "mar" is a month, and also Tuesday.
        readings = _readings(text) or _readings(re.sub(_WEEKDAY, "", text))
    except ValueError:
        return {}
    return {order: day for order, day in readings.items() if day}


def _readings(text: str) -> Readings:
    if found := re.fullmatch(r"(\d{4})[- ]?w(\d\d?)(?:-(\d))?", text):
        return {"": date.fromisocalendar(int(found[1]), int(found[2]), int(found[3] or 1))}
    if found := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", text):
        return {"": date(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)}
    if found := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text):
        return {"": _day(*found.groups())}
    numbers = re.findall(r"\d+", text)
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not _FILLER.fullmatch(word)]
    if re.search(r"[^\w\s./,'-]", text) or not all(len(number) in (1, 2, 4) for number in numbers):
        return {}
    if words:
        month = _month_names().get(words[0]) if len(words) == 1 else None
        if month is None or len(numbers) not in (1, 2):
            return {}
        if len(numbers) == 1:  # "Jan-24" is a month, but "24-Jan" and "Jan 24" are days that lack their year.
            return {"": _day(numbers[0], month, "1")} if re.search(r"\d{4}|[-'/]\d\d$", text) else {}
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return {"": _day(year, month, day)}
    if len(numbers) == 2 and re.fullmatch(
        r"(?:19|20)\d\d(?:[-/m]\d\d?|\s?年\s?\d\d?\s?月)|\d\d?[-/](?:19|20)\d\d", text
    ):
        return {"": _day(max(numbers, key=len), min(numbers, key=len), "1")}
    if len(numbers) != 3:
        return {}
    first, second, third = numbers
    if len(first) == 4:
        return {"": _day(first, second, third)}
    return {"dmy": _day(third, second, first), "mdy": _day(third, first, second), "ymd": _day(first, second, third)}


def month_number(name: str) -> int:
    """From 1; 0 if it is no month's name."""
    return int(_month_names().get(plain(name).strip(" .")) or 0)


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    century -= _BUDDHIST_LEAD * (int(year) in _BUDDHIST_YEARS)
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None


@cache
def _month_names() -> dict[str, str | None]:
    """Every name and abbreviation. One that two months share means nothing."""
    months: dict[str, str | None] = {}
    for number, names in enumerate(_MONTHS, 1):
        for start in {name[:length] for name in plain(names).split() for length in (3, 4, 5, len(name))}:
            months[start] = None if start in months else str(number)
    return months


def _settle_order(readings: dict[str, Readings], given: str | None, name: str) -> str:
    days = {order: [day for dates in readings.values() if (day := dates.get(order))] for order in ORDERS}
    most = max(map(len, days.values()))
    if given and len(days[given]) < 0.9 * most:
        example = next(text for text, dates in readings.items() if given not in dates)
        raise InputError(f"column {quoted(name)} has {quoted(example)}, which is not {given}; change --date-order")
    orders = [given] if given else [order for order in ORDERS if len(days[order]) == most]
    if "ymd" in orders and len(orders) > 1:  # Taking days for years scatters the dates over decades.
        spans = {order: (max(days[order]) - min(days[order])).days for order in orders}
        others = min(span for order, span in spans.items() if order != "ymd")
        orders = ["ymd"] if spans["ymd"] < others else orders[:-1]
    only = {
        order: [text for text, dates in readings.items() if order in dates and other not in dates]
        for order, other in (("dmy", "mdy"), ("mdy", "dmy"))
    }
    # Even one date in the other order means that days 1 to 12 may be in it too, where nothing shows it.
    if orders[0] != "ymd" and all(only.values()):
        raise InputError(
            f"column {quoted(name)} mixes day-first dates ({quoted(only['dmy'][0])}) with month-first ones "
            f"({quoted(only['mdy'][0])}); write them all one way"
        )
    if len(orders) == 2 and days["dmy"] != days["mdy"]:
        orders = _break_tie(days, list(readings), name)
    return orders[0]


def _break_tie(days: dict[str, list[date]], texts: list[str], name: str) -> list[str]:
    if all(re.search(r"\d\.\s?\d+\.", text) for text in texts):  # No country writes month.day.year.
        return ["dmy"]
    even = [order for order in ("dmy", "mdy") if _evenly_stepped(days[order])]
    if len(even) == 1:
        return even
    example = next(text for text, one, other in zip(texts, days["dmy"], days["mdy"], strict=False) if one != other)
    raise InputError(
        f"column {quoted(name)} has dates such as {quoted(example)}, which may be day first or month first; "
        "give --date-order dmy or --date-order mdy"
    )


def _evenly_stepped(days: list[date]) -> bool:
    gaps = np.diff(np.unique([day.toordinal() for day in days]))
    return len(gaps) >= 3 and bool(gaps.max() <= 4 * gaps.min())
