"""A scan into a folder that holds something already."""

import numpy as np
import polars as pl
import pytest
from daily_fleets import contents
from fleet.shops import frame_of, name, takings

import oddfleet
from oddfleet import InputError
from oddfleet.store import verdicts

VALUES = takings(20, 120)
VALUES[4, 90:] *= 0.3
ROWS = frame_of(VALUES)
MINE = (
    "report.html", "ranking.csv", "saved/invoice-4000123412341234.pdf", "saved/backup-20240131120000123/ledger.xlsx",
    "saved/readings-9d1c86abb6ffebc9.parquet", "earlier-1/notes.txt",
)  # fmt: skip


def scan(rows, folder, labels=None):
    return oddfleet.scan(rows, labels, out=folder, cases=1)


def test_the_users_files_outlast_a_refused_scan_and_a_good_one(tmp_path):
    for mine in MINE:
        (tmp_path / mine).parent.mkdir(exist_ok=True)
        (tmp_path / mine).write_text(mine)
    before = contents(tmp_path)
    with pytest.raises(InputError):
        scan(tmp_path / "absent.csv", tmp_path)
    assert contents(tmp_path) == before
    assert [path.name for path in scan(ROWS, tmp_path).written] == ["scan-ranking.csv", "scan-report.html"]
    assert before.items() <= contents(tmp_path).items()


@pytest.mark.parametrize("mine", ["state.json", "lock"])
def test_another_programs_state_is_refused(tmp_path, mine):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved" / mine).write_text('{"state": "Ohio"}' * 10)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not written by oddfleet"):
        scan(ROWS, tmp_path)
    assert contents(tmp_path) == before


def test_labels_typed_into_the_ranking_are_kept_and_so_is_that_file(tmp_path):
    scan(ROWS, tmp_path)
    typed = pl.read_csv(tmp_path / "ranking.csv").head(2).with_columns(label=np.array([1, 0]), note=pl.lit("Seen"))
    typed.write_csv(tmp_path / "ranking.csv")
    labels = scan(ROWS, tmp_path, tmp_path / "ranking.csv").run.labels
    assert pl.read_csv(tmp_path / "ranking-kept-1.csv")["note"].to_list() == ["Seen", "Seen"]
    assert len(labels) == 2 and scan(ROWS, tmp_path).run.labels == labels
    assert [verdict.note for verdict in verdicts.history(tmp_path)] == ["Seen", "Seen"]


def test_a_clearance_hides_no_later_fraud_and_stays_with_its_own_fleet(tmp_path):
    scan(frame_of(VALUES[:, :60]), tmp_path, {name(4): 0, name(5): 0})
    rescan = scan(ROWS, tmp_path)
    assert rescan.ranking["entity", "flagged"].row(0) == (name(4), True) and rescan.run.labels == {name(5): 0}
    other = scan(frame_of(takings(20, 60, seed=5)).rename({"revenue": "kwh"}), tmp_path)
    assert not other.run.labels and "earlier-1" in other.notes[-1]
    assert verdicts.history(tmp_path / "earlier-1") == verdicts.history(tmp_path) != []
