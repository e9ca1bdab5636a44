import datetime as dt
import errno

import openpyxl
import polars as pl
import pytest
from data.exports import read, tills

from oddfleet import InputError
from oddfleet.data.files.writing import FORMATS, write_frame, write_text
from oddfleet.data.known.labels import read_labels

IDS = ["=SUM(A1)", "'=SUM(A1)", "+1", "-2", "@x", "007", "{=1}", "https://example.org", 'a "b", c']
RANKING = pl.DataFrame(
    {
        "entity": IDS,
        "label": [1, 0, 1, 0, 1, 0, 1, 0, 1],
        "=score": [-1.5, float("nan"), *range(7)],
        "start": dt.date(2024, 1, 2),
    },
    strict=False,
)


@pytest.mark.parametrize("kind", FORMATS)
def test_ids_come_back_as_labels(kind, tmp_path):
    write_frame(RANKING, tmp_path / f"ranking.{kind}")
    assert read_labels(tmp_path / f"ranking.{kind}", IDS).values.tolist() == RANKING["label"].to_list()


def test_ids_come_back_as_readings(tmp_path):
    frame = tills(ids=["=A1", "-5", "x"])
    write_frame(frame, tmp_path / "data.csv")
    assert read_labels(["=A1", "-5"], read(tmp_path / "data.csv").entities).values[:2].tolist() == [1, 1]


def test_no_cell_is_a_formula(tmp_path):
    write_frame(RANKING, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[:2] == [
        "entity,label,'=score,start",
        "'=SUM(A1),1,-1.5,2024-01-02",
    ]
    write_frame(RANKING, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(id, "s") for id in IDS]
    assert [cell.value for cell in sheet[3]][1:] == [0, None, dt.datetime(2024, 1, 2)]


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_up(self, file, **options):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    write_text("old", tmp_path / "a.csv")
    monkeypatch.setattr(pl.DataFrame, "write_csv", fill_up)
    with pytest.raises(InputError, match="a.csv: .*No space"):
        write_frame(RANKING, tmp_path / "a.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_unwritable_targets(tmp_path):
    write_text("", tmp_path / "file")
    with pytest.raises(InputError, match="cannot be written"):
        write_text("x", tmp_path / "file" / "report.html")
    with pytest.raises(InputError, match="--format"):
        write_frame(RANKING, tmp_path / "a.pdf")
