"""Label files and filled-in visit lists, in and out."""

import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
from fleet.shops import frame_of, name, takings
from shown_fleets import FORMULA, MARKUP, save_run, till_readings, tills
from verdicts.reviewed import decide, fill_in, held, rows_of
from verdicts.reviewed import folder as folder

import oddfleet
from oddfleet import InputError
from oddfleet.api.review import export_labels, export_visits, import_labels, undo_last
from oddfleet.cli.commands.review import review as command
from oddfleet.data.known.labels import read_labels
from oddfleet.store import verdicts
from oddfleet.verdicts.importing import plan_import


def file_of(folder, text):
    (path := folder.parent / "mine.csv").write_text(text, "utf-8")
    return path


def actions(folder):
    return [(verdict.entity, verdict.action, verdict.note) for verdict in verdicts.history(folder)]


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx", "labels.parquet", "labels.json"])
def test_labels_go_out_and_come_back_with_their_notes(folder, tmp_path, name):
    given = [(MARKUP, "confirmed", 'said "no",\nthen left'), (FORMULA, "cleared", "=SUM(A1)"), ("T0020", "cleared", "")]
    for verdict in (*given, ("T0030", "assigned")):
        decide(folder, *verdict)
    assert export_labels(folder, tmp_path / name) == 3
    save_run(tills(), other := tmp_path / "other")
    for _ in range(2):
        import_labels(other, tmp_path / name)
    assert sorted(actions(other)) == sorted(given)


def test_a_later_verdict_does_not_blank_the_note(folder, tmp_path):
    for verdict in (("noted", "seal cut"), ("assigned", "ring first"), ("confirmed", "")):
        decide(folder, "T0020", *verdict)
    export_labels(folder, tmp_path / "labels.csv")
    assert pl.read_csv(tmp_path / "labels.csv")["entity", "label", "note"].rows() == [("T0020", 1, "seal cut")]


def test_a_workbook_imported_again_adds_only_its_new_rows(folder):
    workbook, confirm = export_visits(folder, 5, assign=True), {"label": "confirmed", "note": "seal cut"}
    reversed_, revisited = fill_in(workbook, confirm, confirm)
    assert "Closing a visit: 2" in " ".join(import_labels(folder, workbook))
    decide(folder, reversed_, "cleared")
    decide(folder, revisited, "assigned")
    *_, late = fill_in(copy := shutil.copy(workbook, folder / "renamed.xlsx"), {}, {}, {"label": "cleared"})
    assert import_labels(folder, copy)[-1] == "Recorded 1 verdict."
    assert held(folder).labels == {reversed_: 0, revisited: 1, late: 0} and revisited in held(folder).pending
    import_labels(folder, copy, overrule=True)
    assert held(folder).labels[reversed_] == 1


def test_a_plain_file_imported_again_reverses_nothing_but_a_dict_is_of_today(folder):
    path = file_of(folder, "entity,label\nT0020,1\n")
    import_labels(folder, path)
    decide(folder, "T0020", "cleared")
    assert import_labels(folder, path)[-1] == "Recorded nothing."
    assert "Reversing an earlier verdict" in " ".join(import_labels(folder, {"T0020": 1}))
    assert held(folder).labels == {"T0020": 1}


def test_a_file_may_correct_its_own_rows_back_and_forth(folder):
    for label in (1, 0, 1):
        import_labels(folder, file_of(folder, f"entity,label\nT0020,{label}\n"))
        assert held(folder).labels == {"T0020": label}


def test_the_password_of_a_database_is_not_kept_with_its_labels(folder):
    read = read_labels({"T0020": 1}, tills().blind["entity"])
    (verdict,) = plan_import(held(folder), read, "postgresql://ana:sesame@db.invalid#labels").verdicts
    assert "sesame" not in verdict.source and verdict.source.endswith("labels")


@pytest.mark.parametrize(
    "text",
    [
        "entity,note\nT0020,nobody in\nT0021,\n",
        "till;Comment\nt0020;nobody in\n",
        "entity,label,note\nT0020,,nobody in\n",
    ],
)
def test_a_note_without_a_label_is_kept_once_and_confirms_nobody(folder, text):
    for _ in range(2):
        import_labels(folder, file_of(folder, text))
    assert actions(folder) == [("T0020", "noted", "nobody in")]


def test_a_list_that_comes_back_late_clears_only_what_it_showed(tmp_path):
    values = takings(60, 180)
    values[1:3, 70:] *= 0.5
    values[1, 140:] *= 0.3
    oddfleet.scan(frame_of(values[:, :100]), out=tmp_path, cases=1)
    workbook = export_visits(tmp_path, 2, assign=True)
    assert sorted(fill_in(workbook, {"label": "cleared"}, {"label": "cleared"})) == [name(1), name(2)]
    oddfleet.scan(frame_of(values), out=tmp_path, cases=1)
    assert f"later than what was cleared: 1 ('{name(1)}')" in " ".join(import_labels(tmp_path, workbook))
    assert (held(tmp_path).labels, list(held(tmp_path).overtaken)) == ({name(2): 0}, [name(1)])

    oddfleet.scan(frame_of(takings(20, 100, seed=1)), out=tmp_path / "other", cases=1)
    assert "other readings than this folder's: 2" in " ".join(import_labels(tmp_path / "other", workbook))
    assert actions(tmp_path / "other") == []


def test_verdicts_that_a_scan_of_later_days_does_not_use_can_still_be_exported(folder, tmp_path):
    decide(folder, "T0020", "confirmed", "seal cut")
    oddfleet.scan(till_readings()[0].with_columns(pl.col("date").dt.offset_by("364d")), out=folder, cases=1)
    export_labels(folder, tmp_path / "labels.csv")
    assert pl.read_csv(tmp_path / "labels.csv")["entity", "note"].rows() == [("T0020", "seal cut")]
    assert not held(folder).labels


def test_an_import_is_shown_first_and_undone_as_one(folder, monkeypatch, capsys):
    decide(folder, "T0019", "confirmed")
    path = file_of(folder, "entity,label\nT0019,0\nT0020,1\n")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question: False)
    for options in ({"dry_run": True, "yes": True}, {}):
        command(folder, import_labels=path, **options)
        assert "its history: 1 ('T0019')" in capsys.readouterr().out and len(actions(folder)) == 1
    command(folder, import_labels=path, yes=True, reviewer="Ana")
    assert [verdict.reviewer for verdict in verdicts.history(folder)] == [verdicts.login_name(), "Ana", "Ana"]
    assert "'T0019', 'T0020'" in undo_last(folder) and held(folder).labels == {"T0019": 1}


def test_a_row_copied_for_another_entity_is_a_verdict_of_today(folder):
    workbook = export_visits(folder, 1)
    fill_in(workbook, {"entity": "T0020", "label": "confirmed"})
    import_labels(folder, workbook)
    assert held(folder).labels == {"T0020": 1} and rows_of(workbook)[0]["seen"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("entity,label\nT0001,1\nT0020,7\n", "no label"),
        ("entity,label,recovered\nT0001,1,20\nT0020,1,lots\n", "'lots', which is no amount"),
        ("entity,label,seen\nT0001,1,oddfleet:cut\n", "was changed"),
        (f"entity,label,note\nT0001,1,{'x' * 10_001}\n", "10,000 letters"),
    ],
    ids=["label", "amount", "stamp", "note"],
)
def test_a_bad_file_records_nothing(folder, text, message):
    with pytest.raises(InputError, match=f"mine.csv: .*{message}"):
        import_labels(folder, file_of(folder, text))
    assert actions(folder) == []


def test_a_mistyped_folder_does_not_pass_for_one_without_verdicts(tmp_path):
    with pytest.raises(InputError, match="no saved scan"):
        export_labels(tmp_path / "mistyped", tmp_path / "labels.csv")


def test_a_folder_of_the_first_release_keeps_its_verdict_and_its_scans_label(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "store" / "format_1.zip", tmp_path)
    stored = (file := (folder := tmp_path / "folder") / verdicts.FILE).read_bytes()
    assert export_labels(folder, tmp_path / "labels.csv") == 2 and file.read_bytes() == stored
    import_labels(folder, {"shop03": 1})
    assert actions(folder) == [
        ("shop02", "cleared", "Road works"),
        ("shop01", "confirmed", ""),
        ("shop03", "confirmed", ""),
    ]
    assert held(folder).labels == {"shop01": 1, "shop02": 0, "shop03": 1}
