import datetime as dt
import gzip
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from data.exports import noted, saved, tills
from polars.testing import assert_frame_equal

from oddfleet import InputError
from oddfleet.data.files import delimited, limits
from oddfleet.data.files.table import find_time_column, read_table
from oddfleet.data.options import FileOptions


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v\n1\n\n3\n\n", {"v": [1, None, 3]}),
        ("1.5\n2.5\n3.5\n", {"column 1": [1.5, 2.5, 3.5]}),
        ("1,2.5\n7,3.5\n4,1\n", {"column 1": [1, 7, 4], "column 2": [2.5, 3.5, 1]}),
        ("0,1,2\n5,6,9\n7,1,1\n", {"0": [5, 7], "1": [6, 1], "2": [9, 1]}),
        ("wert\n1,5\n2,25\n3\n", {"wert": [1.5, 2.25, 3]}),
        ("a b c\n1 2 3.5\n4 5 6\n", {"a": [1, 4], "b": [2, 5], "c": [3.5, 6]}),
        ("a,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,a,\n1,2,\n3,4,\n", {"a": [1, 3], "a (2)": [2, 4]}),
        (",v\n0,5\n1,7\n", {"column 1": [0, 1], "v": [5, 7]}),
        ("id,v\n#1,5\n#2,7\n", {"id": ["#1", "#2"], "v": [5, 7]}),
        ('n,v\n5" pipe,1\n6" pipe,2\nrod,3\n', {"n": ['5" pipe', '6" pipe', "rod"], "v": [1, 2, 3]}),
        ('n,v\n"a\nb",1\n"c ""d""",2\n', {"n": ["a b", 'c "d"'], "v": [1, 2]}),
        ("land,v\nNA,1\nn/a,NA\nDE,3\n", {"land": ["NA", None, "DE"], "v": [1, None, 3]}),
        ("zip,ok\n01234,TRUE\n98765,false\n", {"zip": ["01234", "98765"], "ok": [True, False]}),
        ("n\n12345678901234567890\n12345678901234567891\n", {"n": ["12345678901234567890", "12345678901234567891"]}),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("n,v\nx,1\ny,2\nTotal,3\n", {"n": ["x", "y"], "v": [1, 2]}),
        ("n,v\nEsso,1\nShell,2\nTotal,9\n", {"n": ["Esso", "Shell", "Total"], "v": [1, 2, 9]}),
        ("id,v\nA1,n/a\n2,5\n3,6\n4,7\n", {"id": ["A1", "2", "3", "4"], "v": [None, 5, 6, 7]}),
        ("id,v\nA1,-\n2,5\n3,6\n4,7\n", {"id": ["A1", "2", "3", "4"], "v": [None, 5, 6, 7]}),
        ('"a,b,c"\n"x,1,2"\n"y,3,4"\n', {"a": ["x", "y"], "b": [1, 3], "c": [2, 4]}),
        ('{"meta": {"n": 2}, "data": [{"v": 1}, {"v": 5}]}', {"v": [1, 5]}),
        ("room,sales\nR12,R 1.50\nR13,R 20\n", {"room": ["R12", "R13"], "sales": [1.5, 20]}),
        ("a,b,c\n1,2,3\n4,5\n", {"a": [1, 4], "b": [2, 5], "c": [3, None]}),
        ("a,b,c\nx,?,3\ny,2,4\nz,5,6\n", {"a": ["x", "y", "z"], "b": [None, 2, 5], "c": [3, 4, 6]}),
        ("^a.*$,*\n1,5\n2,7\n", {"(^a.*$)": [1, 2], "(*)": [5, 7]}),
    ],
)
def test_any_table_is_read(text, expected, tmp_path):
    assert read_table(saved(tmp_path, text)).frame.to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\nx,1\ny,1,234\nz,3\n", "row 3 .* more cells"),
        ('a,b\nx,1\n"y,2\nz,3\nw,4\n', "row 3 has a quote"),
        ("a;b\nx;1.234\ny;2.345\n", "'b' .*--decimal"),
        ("d,v\n01/02/2024,1\n01/03/2024,2\n", "'d' .*--date-order"),
        ("<html><table></table></html>", "not a table"),
        ("a,b\n1," + "x" * 200_000 + "\n", "limit"),
        (",".join(["c"] * 60_000) + "\n", "limit"),
        ("x" * 3_000_000, "limit"),
        (",".join(["c"] * 1000) + "\n1" * 60_000, "nearly all empty"),
        ("PAR1 and no more", "Parquet"),
        ("PK\x03\x04 and no more", "cannot be read"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_gets_one_line_that_names_the_file(text, message, tmp_path):
    with pytest.raises(InputError, match=f"^.*data.csv: .*{message}") as refusal:
        read_table(saved(tmp_path, text))
    assert "\n" not in str(refusal.value)


def test_random_bytes_are_refused_or_read_but_never_crash(tmp_path):
    random, refused = np.random.default_rng(0), 0
    for number in range(60):
        letters = np.frombuffer(b'a1,;."\n\r \t-', np.uint8) if number % 3 else np.arange(256, dtype=np.uint8)
        (tmp_path / "noise.csv").write_bytes(random.choice(letters, random.integers(1, 200)).tobytes())
        try:
            assert read_table(tmp_path / "noise.csv").frame.width
        except InputError:
            refused += 1
    assert refused


def test_options_settle_what_is_ambiguous(tmp_path):
    path = saved(tmp_path, "x;y\nd;v\n01/02/2024;1.234\n01/03/2024;2.345\n")
    frame = read_table(path, FileOptions(decimal=",", date_order="dmy", header=2)).frame
    assert frame.row(1) == (dt.date(2024, 3, 1), 2345)


def test_a_guessed_encoding_is_printed_and_can_be_overridden(tmp_path):
    plain = "name,v\n" + "plain,1\n" * 40_000
    assert not read_table(saved(tmp_path, plain)).notes
    assert read_table(saved(tmp_path, plain + "Müller,2\n")).frame["name"][-1] == "Müller"
    path = saved(tmp_path, plain + "Müller,2\n", encoding="cp1252")
    assert noted(read_table(path), "--encoding")
    assert read_table(path, FileOptions(encoding="cp1252")).frame["name"][-1] == "Müller"
    with pytest.raises(InputError, match="line 40,002 .*--encoding"):
        read_table(path, FileOptions(encoding="utf-8"))


def test_typed_tables_pass_through():
    frame = tills().with_columns(kind=pl.lit("3"), gap=pl.lit(None, pl.Float64))
    for data in (frame, frame.lazy(), frame.to_arrow()):
        assert_frame_equal(read_table(data).frame, frame)


def test_pandas_keeps_its_index_and_mixed_columns():
    frame = pd.DataFrame({0: [1.5, "n/a", 2], "k": pd.Categorical(["a", None, "b"])}, pd.date_range("2024", periods=3))
    table = read_table(frame).frame
    assert table["0"].to_list() == [1.5, None, 2] and table["k"].to_list() == ["a", None, "b"]
    assert find_time_column(table) == "index"


def test_ten_thousand_columns(tmp_path):
    frame = pl.DataFrame(np.random.default_rng(0).random((5, 10_000)).round(4))
    frame.write_csv(tmp_path / "wide.csv")
    assert read_table(tmp_path / "wide.csv").frame.equals(frame)


@pytest.mark.parametrize("late", ["", "77,2024-02-01,n/a,5\n", "0077,2024-02-01,1.5,5\n", "\nTotal,,1.5,5\n"])
def test_the_quick_way_for_large_files_reads_the_same(late, tmp_path, monkeypatch):
    path = saved(tmp_path, tills(ids=[1, 2, 3, 4]).write_csv() + late)
    expected = read_table(path)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    assert_frame_equal(read_table(path).frame, expected.frame)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a,b\n1,2\n"))))
    assert read_table("-").frame.rows() == [(1, 2)]


def test_files_of_different_formats_and_spellings_stack(tmp_path):
    frame = tills()
    frame[:80].write_parquet(tmp_path / "a.parquet")
    frame[80:160].select(reversed(frame.columns)).rename(str.upper).write_csv(tmp_path / "b.tsv", separator="\t")
    frame[160:].write_ndjson(tmp_path / "c.jsonl")
    saved(tmp_path, "Not data.", "README.txt")
    assert_frame_equal(read_table(tmp_path).frame, frame)
    assert read_table(str(tmp_path / "[ab].*")).frame.height == 160
    saved(tmp_path, "entity,label\n1,1\n", "labels.csv")
    with pytest.raises(InputError, match="labels.csv: its columns"):
        read_table(tmp_path)


def test_workbook_cells_keep_their_values(tmp_path):
    rows = [["d", "t", "v", "w"], *([dt.date(2024, 1, 2), dt.time(0, 30 * n), 1e-12, 1.234] for n in (0, 1))]
    path = workbook(tmp_path / "a.xlsx", data=[*rows, [dt.date(2024, 1, 3), dt.time(1), 0.123456789012, "2,5"]])
    frame = read_table(path).frame
    assert frame.row(0) == (dt.date(2024, 1, 2), dt.time(0), 1e-12, 1.234)
    assert frame.row(2)[2:] == (0.123456789012, 2.5)


def test_sheets(tmp_path):
    table = [["a", "b"], *([n, n * n] for n in range(20))]
    assert read_table(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=table)).frame.height == 20
    path = workbook(tmp_path / "b.xlsx", Jan=table, Feb=table[:3])
    with pytest.raises(InputError, match="'Jan', 'Feb' .*--sheet"):
        read_table(path)
    assert [read_table(path, FileOptions(sheet=sheet)).frame.height for sheet in ("feb", 1, "all")] == [2, 20, 22]


def test_a_far_cell_in_a_sheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "a", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1000000, past the limit"):
        read_table(tmp_path / "far.xlsx")


def test_parquet_and_json_that_would_fill_memory_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_CELLS", 100_000)
    pl.DataFrame({"v": np.zeros(1_000_000)}).write_parquet(tmp_path / "a.parquet", row_group_size=1_000_000)
    saved(tmp_path, '{"a": 1}\n' * 20_000 + "".join(f'{{"k{n}": 1}}\n' for n in range(500)), "a.jsonl")
    for name in ("a.parquet", "a.jsonl"):
        with pytest.raises(InputError, match="limit"):
            read_table(tmp_path / name)


def test_what_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1 << 20)
    content = b"a,b\n" + b"1,2\n" * 500_000
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    for name in ("a.gz", "a.zip"):
        with pytest.raises(InputError, match="unpacks to more"):
            read_table(tmp_path / name)
