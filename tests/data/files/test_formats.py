import datetime as dt
import sys
import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from data.exports import assert_same, meters, read, saved, tills

from oddfleet import InputError
from oddfleet.data.files import delimited, dialect
from oddfleet.data.files.frames import to_pandas
from oddfleet.data.files.table import read_cells, read_table
from oddfleet.data.files.writing import write_frame
from oddfleet.data.options import FileOptions

HOURS = meters(48)


@pytest.mark.parametrize("offset", ["+05:30", "-03:30", "+01:00"])
def test_parquet_with_an_offset_keeps_its_clock(offset, tmp_path):
    frame = HOURS.to_pandas()
    frame.assign(time=frame["time"].dt.tz_localize(offset)).to_parquet(path := tmp_path / "a.parquet")
    assert_same(read(path), read(HOURS))
    in_utc = HOURS.with_columns(pl.col("time") - dt.datetime.strptime(offset, "%z").utcoffset())
    assert_same(read(path, timezone="UTC"), read(in_utc))


def test_int96_times_are_instants_and_other_nanoseconds_are_not(tmp_path):
    table = HOURS.with_columns(pl.col("time").dt.cast_time_unit("ns")).to_arrow()
    for int96, hours in ((True, 9), (False, 0)):
        pq.write_table(table, path := tmp_path / "a.parquet", use_deprecated_int96_timestamps=int96, store_schema=False)
        moved = HOURS.with_columns(pl.col("time") + dt.timedelta(hours=hours))
        assert_same(read(path, timezone="Asia/Tokyo"), read(moved))


@pytest.mark.parametrize("frequency", ["D", "W", "W-WED", "M", "Q", "Q-MAR", "Y", "Y-JUN", "h", "15min"])
def test_pandas_periods_go_by_their_start(frequency, tmp_path):
    periods = pd.period_range("1969-11-05", periods=70, freq=frequency)
    frame = pd.DataFrame({"v": 1.0}, periods.rename("time"))
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, tmp_path / "a.parquet"):
        assert read_table(data).frame["time"].cast(pl.Datetime).to_list() == periods.start_time.to_list()


def test_uuids_are_ids(tmp_path):
    ids = [uuid.UUID(int=7**40 + at) for at in range(3)]
    pq.write_table(pa.table({"till": pa.array([one.bytes for one in ids], pa.uuid())}), tmp_path / "a.parquet")
    for data in (pd.DataFrame({"till": ids}), tmp_path / "a.parquet"):
        assert read_cells(data).frame["till"].to_list() == list(map(str, ids))


def test_folder_values_are_unescaped_and_may_be_absent(tmp_path):
    frame = pl.DataFrame({"site name": ["007", "A/2: ü", None], "v": [1, 2, 3]})
    pq.write_to_dataset(frame.to_arrow(), tmp_path / "x=1", partition_cols=["site name"])
    assert read_cells(tmp_path / "x=1").frame.select("site name", "v").equals(frame)
    assert read_cells(tmp_path / "x=1").frame.width == 2


def test_a_workbook_of_1904_and_errors_of_newer_excels(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"date_1904": True}) as book:
        sheet, (day, clock) = book.add_worksheet(), (book.add_format({"num_format": f}) for f in ("d.m.yy", "hh:mm"))
        sheet.write_row(0, 0, ["meter", "date", "time", "kwh"])
        for row, (meter, time, kwh) in enumerate(HOURS.rows(), 1):
            sheet.write_row(row, 0, [meter, None, None, kwh])
            sheet.write_datetime(row, 1, time.date(), day)
            sheet.write_number(row, 2, time.hour / 24, clock)
        sheet.write_formula(5, 3, "=1/0", None, "#DIV/0!")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#DIV/0!", b"#SPILL!"))
    assert_same(read(tmp_path / "b.xlsx"), read(HOURS.with_columns(HOURS["kwh"].clone().scatter(4, None))))


def test_long_ids_keep_their_digits_in_our_workbooks(tmp_path):
    write_frame(pl.DataFrame({"id": [871687120012345671, 5], "n": [10**15 - 1, 5]}), tmp_path / "a.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)
    assert rows[1:] == [("871687120012345671", 10**15 - 1), ("5", 5)]


@pytest.mark.parametrize("large", [100, 1 << 23])
def test_inch_marks_far_down_join_no_rows(large, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_BYTES", large)
    for module in (delimited, dialect):
        monkeypatch.setattr(module, "HEAD_BYTES", 3000)
    lines = [f"T{at},pizza{' 12' + chr(34) if at in (400, 407) else ''},{at}.5" for at in range(500)]
    assert read_cells(saved(tmp_path, "till,item,revenue\n" + "\n".join(lines))).frame.height == 500


def test_each_row_knows_its_line(tmp_path):
    text = 'Report\n\nitem,amount\na,1\n"b\nc",2\n\nd,3\nitem,amount\ne,4\n'
    book = openpyxl.Workbook()
    for row, cells in {3: ["item", "amount"], 4: ["f", 5], 6: ["g", 6]}.items():
        for column, cell in enumerate(cells, 2):
            book.active.cell(row, column, cell)
    book.save(tmp_path / "b.xlsx")
    pl.DataFrame({"item": ["h"], "amount": [7]}).write_parquet(tmp_path / "c.parquet")
    saved(tmp_path, text, "a.csv")
    origins = read_table(tmp_path).origins()
    assert origins["line"].to_list() == [4, 5, 8, 10, 4, 6, 1]
    assert [name[-5:] for name in origins["file"][3:5]] == ["a.csv", ".xlsx"]


def test_a_streams_dialect_is_the_files():
    found = dialect.find_dialect("Pump 3\r\ntime;flow\r\n2024-01-01;1.201\r\n2024-01-02;1,5\r\n", FileOptions())
    assert (found.separator, found.names, found.first_row) == (";", ["time", "flow"], 2)
    assert found.cells('2024-01-03;"1;5"\n') == ["2024-01-03", "1;5"]


def test_a_bare_column_of_decimal_commas_is_not_split(tmp_path):
    table = read_table(saved(tmp_path, "10,012\n-9,5\n11\n"), FileOptions(decimal=","))
    assert table.frame.to_series().to_list() == [10.012, -9.5, 11] and table.frame.width == 1


def nem12(*records):
    return "\r\n".join(["100,NEM12,202406010000,MDP,RETAILER", *records, "900"])


def register(meter, suffix, unit, days, value):
    cells = ",".join([str(value)] * 48)
    return "\r\n".join(
        [
            f"200,{meter},E1E2B1,1,{suffix},N1,SERIAL,{unit},30,",
            *(f"300,202405{d:02},{cells},A,,,20240601000000," for d in days),
        ]
    )


def test_nem12_adds_up_registers_of_a_kind_in_one_unit(tmp_path):
    pytest.importorskip("nemreader")
    days = range(1, 8)
    records = [
        register("NMI0000001", "B1", "kWh", days[:3], 0.25),
        register("NMI0000001", "B1", "kWh", days[3:], 0.5),
        register("NMI0000001", "E1", "kWh", days, 1),
        register("NMI0000001", "E2", "WH", days, 500),
        register("NMI0000002", "E1", "KWH", days, 2),
        register("NMI0000002", "E1", "KWH", [3], 3).replace(",A,", ",V,") + "\r\n400,1,2,N,,\r\n400,3,48,A,,",
    ]
    panel = read(saved(tmp_path, nem12(*records)))
    assert panel.entities.tolist() == ["NMI0000001", "NMI0000002"] and panel.calendar.seconds == 1800
    assert (panel.channels, panel.additive) == (("import kWh", "export kWh"), (True, True))
    assert panel.values[0].sum(axis=1).tolist() == [1.5 * 7 * 48, (0.25 * 3 + 0.5 * 4) * 48]
    np.testing.assert_array_equal(panel.values[1, 0, 95:99], [2, np.nan, np.nan, 3])
    with pytest.raises(InputError, match="1 of its 300 records"):
        read(saved(tmp_path, nem12(*records, "300,20240509,1,2")))


def test_nem12_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nemreader", None)
    with pytest.raises(InputError, match=r"NEM12.*oddfleet\[nem12\]"):
        read(saved(tmp_path, nem12(register("NMI0000001", "E1", "kWh", [1], 1))))


def test_a_ranking_merges_onto_a_pandas_frame_by_its_own_ids():
    ranking = pl.DataFrame({"entity": ["7 / 01", "12 / 02"], "known": [True, None], "start": dt.date(2024, 1, 1)})
    frame = pd.DataFrame({"store": [12, 7, 7], "till": ["02", "01", "01"]})
    merged = frame.merge(to_pandas(ranking, {"store": True, "till": True}), on=["store", "till"])
    assert merged["entity"].tolist() == ["12 / 02", "7 / 01", "7 / 01"] and merged["known"].dtype == "boolean"
    assert to_pandas(tills(1).rename({"till": "entity"}), {"till": False})["till"][0] == "007"
