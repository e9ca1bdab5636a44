"""Writing results costs the user no file."""

import os

import polars as pl
import pytest

from oddfleet.errors import WriteError
from oddfleet.store.disk import fresh_name, is_fresh_name
from oddfleet.store.results import LIST, write_results


def write(folder, text, command="table"):
    return write_results(folder, command, {"ranking.csv": pl.DataFrame({text: [1]}), "report.html": text})


def shown(folder):
    return {path.name: path.read_text().split()[0] for path in folder.iterdir() if path.name != LIST}


def test_a_command_replaces_its_own_results(tmp_path):
    write(tmp_path, "first")
    placed = write(tmp_path, "second")
    assert shown(tmp_path) == {"ranking.csv": "second", "report.html": "second"}
    assert (placed.paths, placed.notes) == ((tmp_path / "ranking.csv", tmp_path / "report.html"), ())


def test_a_strangers_file_and_another_commands_stay_in_place(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    for text in ("first", "second"):
        write(tmp_path, text)
        placed = write(tmp_path, "series", "series")
    assert shown(tmp_path) == {
        "report.html": "mine", "ranking.csv": "second", "table-report.html": "second",
        "series-ranking.csv": "series", "series-report.html": "series",
    }  # fmt: skip
    assert "series-report.html" in placed.notes[1]


def test_an_edited_result_is_kept_each_time(tmp_path):
    for edit in ("labels", "notes"):
        write(tmp_path, "fresh")
        (tmp_path / "ranking.csv").write_text(edit)
    assert "ranking-kept-2.csv" in write(tmp_path, "fresh").notes[0]
    assert shown(tmp_path) == {
        "ranking.csv": "fresh", "report.html": "fresh", "ranking-kept-1.csv": "labels", "ranking-kept-2.csv": "notes",
    }  # fmt: skip


def test_an_open_result_has_a_stand_in_until_it_is_closed(tmp_path):
    write(tmp_path, "first")
    replace = os.replace

    def held(source, target):
        if os.path.basename(target) == "ranking.csv":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", held)
        write(tmp_path, "second")
    assert shown(tmp_path) == {"ranking.csv": "first", "table-ranking.csv": "second", "report.html": "second"}
    write(tmp_path, "third")
    assert shown(tmp_path) == {"ranking.csv": "third", "report.html": "third"}


def test_results_from_before_there_was_a_list_give_up_their_names(tmp_path):
    (tmp_path / "report.html").write_text("Made by oddfleet 0.1.0.")
    write(tmp_path, "new")
    assert shown(tmp_path) == {"ranking.csv": "new", "report.html": "new", "report-kept-1.html": "Made"}


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(WriteError, match="cannot be written"):
        write(tmp_path / "file", "new")


def test_only_our_own_names_pass_for_ours():
    name = fresh_name("readings.parquet")
    assert is_fresh_name(name) and is_fresh_name(fresh_name("partitions"))
    others = name.replace(".", " - Copy."), name + ".bak", "old " + name, "invoice-4000123412341234.pdf", "notes"
    assert not any(map(is_fresh_name, others))
