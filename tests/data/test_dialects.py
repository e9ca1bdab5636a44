"""Write a panel in a random dialect, and read the same panel back."""

import csv
import datetime as dt
import gzip
import io
import random
import zipfile

import numpy as np
import pytest
import xlsxwriter
from data.exports import noted, read

LANGUAGES = [
    (("till", "date", "revenue", "receipts"), "Shop", "Total", ("utf-8", "utf-8-sig", "utf-16")),
    (("Kasse", "Datum", "Umsatz", "Belege"), "Bäckerei Müller ", "Summe", ("utf-8", "cp1252", "utf-16")),
    (("Касса", "Дата", "Выручка", "Чеки"), "Магазин ", "Итого", ("utf-8", "cp1251")),
    (("门店", "日期", "销售额", "笔数"), "北京分店", "合计", ("utf-8", "gbk")),
    (("Myymälä", "Päivä", "Myynti", "Kuitit"), "Kauppa ", "Yhteensä", ("utf-8", "cp1252")),
]
EPOCH = dt.datetime(1970, 1, 1)
DATES = [
    *(lambda t, p=p: t.strftime(p) for p in ("%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d")),
    *(lambda t, p=p: t.strftime(p) for p in ("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %B %Y", "%m/%d/%y")),
    lambda t: f"{t.month}/{t.day}/{t.year}",
    lambda t: f"{t.year}年{t.month}月{t.day}日",
]
CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%H:%M:%S.000", "%H:%M:%S+02:00"]
COUNTED = [
    lambda t: f"{(t - EPOCH).total_seconds() / 86400 + 25569:.11g}",
    lambda t: str(int((t - EPOCH).total_seconds())),
]
MARKS = [(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]


def written(number, decimals, marks, money, negative):
    text = f"{abs(number):,.{decimals}f}".translate({ord(","): marks[1], ord("."): marks[0]})
    return (negative if number < 0 else "{}").format(money.format(text))


def rows_in_dialect(draw, ids, times, values, names, total, encoding):
    marks, absent = draw.choice(MARKS), draw.choice(["", "n/a", "#N/A", "-", "NULL"])
    money, negative = draw.choice(["{}", "{}", "${}", "{} EUR"]), draw.choice(["-{}", "({})", "{}-"])
    date = draw.choice(DATES if encoding.startswith(("utf", "gbk")) else DATES[:-1])
    marks = (marks[0], " ") if encoding == "gbk" and marks[1] == "\xa0" else marks
    hourly, clock = times[1] - times[0] < dt.timedelta(1), draw.choice(CLOCKS)
    apart = hourly and "+" not in clock and draw.random() < 0.4
    moment = (lambda t: f"{date(t)} {t.strftime(clock)}") if hourly else date
    moment = draw.choice(COUNTED) if draw.random() < 0.2 else moment

    def cell(value, channel):
        return (
            absent if np.isnan(value) else written(value, 2 - 2 * channel, marks, "{}" if channel else money, negative)
        )

    if values.shape[1] == 1 and not hourly and draw.random() < 0.6:
        return [[names[0], *map(moment, times)]] + [
            [id, *(cell(v, 0) for v in values[e, 0])] for e, id in enumerate(ids)
        ]
    header = [names[0], names[1], *(["hh:mm"] if apart else []), *names[2 : 2 + values.shape[1]]]
    rows = [
        [
            id,
            *([date(t), t.strftime(clock)] if apart else [moment(t)]),
            *(cell(v, c) for c, v in enumerate(values[e, :, s])),
        ]
        for e, id in enumerate(ids)
        for s, t in enumerate(times)
    ]
    rows += draw.sample(rows, draw.choice([0, 0, 30]))
    draw.shuffle(rows)
    if draw.random() < 0.3:
        rows.append([total, "", *([""] * apart), *(cell(v, c) for c, v in enumerate(np.nansum(values, axis=(0, 2))))])
    if draw.random() < 0.2:
        rows.insert(0, ["", "", *([""] * apart), "EUR", "pcs"][: len(header)])
    return [header, *rows]


def save(draw, rows, folder, encoding):
    if draw.random() < 0.3:
        rows = [[draw.choice([cell, f" {cell} "]) for cell in row] for row in rows]
    if draw.random() < 0.3:
        rows.insert(draw.randrange(3, len(rows)), [])
    if draw.random() < 0.3:
        rows = [["Report, all shops"], ["Made:", "2024-06-01"], [], *rows]
    kind = draw.choice(["csv", "csv", "csv", "csv.gz", "zip", "xlsx"])
    path = folder / f"data.{kind}"
    if kind == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        return path
    text = io.StringIO()
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(
        text, delimiter=draw.choice(",;\t|"), quoting=quoting, lineterminator=draw.choice(["\n", "\r\n"])
    ).writerows(rows)
    content = text.getvalue().encode(encoding)
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("export/data.csv", content)
    else:
        path.write_bytes(gzip.compress(content) if kind == "csv.gz" else content)
    return path


@pytest.mark.parametrize("seed", range(120))
def test_any_dialect_gives_the_same_panel(seed, tmp_path):
    draw, numbers = random.Random(seed), np.random.default_rng(seed)
    names, prefix, total, encodings = draw.choice(LANGUAGES)
    ids = sorted(draw.choice([f"{prefix}{{}}", "{:05}", "{}"]).format(n) for n in draw.sample(range(1, 3000), 6))
    step = dt.timedelta(hours=draw.choice([24, 24, 24, 168, 6]))
    start = dt.datetime(2023, 1, 1) + dt.timedelta(draw.randrange(500))
    times = [start + n * step for n in range(64 if step.days == 0 else 35)]
    values = np.stack(
        [numbers.normal(1500, 900, (6, len(times))).round(2), numbers.integers(1, 2500, (6, len(times)))], 1
    )
    values = values[:, : draw.choice([1, 2])]
    values[numbers.random(values.shape) < 0.03] = np.nan
    encoding = draw.choice(encodings)

    path = save(draw, rows_in_dialect(draw, ids, times, values, names, total, encoding), tmp_path, encoding)
    panel = read(path)
    if encoding == "cp1251" and noted(panel, "Read the text as cp1252"):  # No-break spaces can outweigh the letters.
        panel = read(path, encoding=encoding)

    assert panel.entities.tolist() == ids
    assert panel.calendar.times.astype("M8[us]").tolist() == times
    np.testing.assert_array_equal(panel.values, values)
