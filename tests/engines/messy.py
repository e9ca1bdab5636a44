"""One small fleet, saved in the ways that people and programs really save it."""

import datetime as dt
import gzip

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from data.exports import assert_same, tills

from oddfleet.data.options import ReadOptions
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled

IDS = ("007", "0123", "1050", "A/2", "K-12", "Köln: Süd")
ROWS = tills(40, IDS)
LATE = pl.col("date") >= dt.date(2024, 1, 25)


def opened(data, engine, **options):
    """The whole panel, the fleet's notes, and the entities that its partitions hold."""
    with open_fleet(data, ReadOptions(**options), engine, None, Settled(), None, lambda step: None) as fleet:
        mapped = np.sort(np.concatenate(list(fleet.map(lambda panel: panel.entities))))
        assert mapped.tolist() == fleet.entities.tolist()
        return fleet(list(fleet.entities)), fleet.notes


def assert_clean(data, engine, **options):
    panel, clean = opened(data, engine, **options)[0], opened(ROWS, "memory")[0]
    assert_same(panel, clean)
    assert panel.channels == clean.channels


def with_totals(name="Total"):
    totals = ROWS.group_by("date").agg(pl.sum("revenue").round(2), pl.sum("receipts"))
    return pl.concat([ROWS, totals.with_columns(till=pl.lit(name))], how="diagonal").sort("date")


def total_rows(folder):
    with_totals().write_csv(folder / "a.csv")


def totals_by_another_name(folder):
    with_totals("Alle zusammen").write_parquet(folder / "a.parquet")


def swapped_columns(folder):
    ROWS.filter(~LATE).write_csv(folder / "1.csv")
    late = ROWS.filter(LATE).select("date", "till", "receipts", Revenue="revenue")
    late.write_csv(folder / "2.csv", separator="\t")


def german_report(folder):
    """Titles, semicolons, decimal commas, cp1252, a blank line, the header again and a closing total."""
    text = with_totals().write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y").splitlines()
    lines = ["Umsätze für München", "", *text[:90], "", text[0], *text[90:], f"Summe;;{ROWS['revenue'].sum():.0f};"]
    (folder / "a.csv").write_bytes("\r\n".join(lines).encode("cp1252"))


def zeros_lost(folder):
    lost = pl.when(LATE).then(pl.col("till").str.strip_chars_start("0")).otherwise("till")
    ROWS.with_columns(till=lost).write_csv(folder / "a.csv")


def overlapping_exports(folder):
    ROWS.filter(pl.col("date") < dt.date(2024, 2, 1)).write_csv(folder / "1.csv")
    (folder / "2.csv.gz").write_bytes(gzip.compress(ROWS.filter(LATE).write_csv().encode()))


def inches_and_line_breaks(folder):
    remarks = {100: 'pizza 12"', 150: '"two\nlines"', 151: '"a, ""b"""', 200: 'pizza 14"'}
    head, *lines = ROWS.write_csv().splitlines()
    lines = [f"{line},{remarks.get(at, 'none')}" for at, line in enumerate(lines)]
    (folder / "a.csv").write_text("\n".join([f"{head},remark", *lines]), encoding="utf-8", newline="")


def utf16(folder):
    (folder / "a.txt").write_bytes(ROWS.write_csv(separator="\t").encode("utf-16"))


def folders_of_ids(folder):
    pq.write_to_dataset(ROWS.to_arrow(), folder, partition_cols=["till"])


def dotted_names_and_nanoseconds(folder):
    rows = ROWS.with_columns(pl.col("date").cast(pl.Datetime("ns")), pl.lit("x").alias("site.kind"))
    rows.write_parquet(folder / "a.parquet")


def zoned_times(folder):
    zoned = pl.col("date").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    ROWS.with_columns(zoned).write_parquet(folder / "a.parquet")


def a_stray_year(folder):
    pl.concat([ROWS, ROWS.head(1).with_columns(date=dt.date(2042, 1, 1))]).write_parquet(folder / "a.parquet")


def a_day_in_each_file_name(folder):
    for (day,), rows in ROWS.group_by("date"):
        rows.drop("date").write_csv(folder / f"sales_{day}.csv")


MESSES = [
    total_rows,
    totals_by_another_name,
    swapped_columns,
    german_report,
    zeros_lost,
    overlapping_exports,
    inches_and_line_breaks,
    utf16,
    folders_of_ids,
    dotted_names_and_nanoseconds,
    zoned_times,
    a_stray_year,
    a_day_in_each_file_name,
]
