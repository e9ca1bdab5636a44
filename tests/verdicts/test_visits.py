"""Visit lists, and their way through a real spreadsheet program."""

import subprocess
from dataclasses import replace
from datetime import date

import openpyxl
import polars as pl
import pytest
from browser import installed
from shown_fleets import FORMULA, MARKUP, save_run, tills
from verdicts.reviewed import decide, fill_in, held, ranked, rows_of
from verdicts.reviewed import folder as folder

from oddfleet import InputError
from oddfleet.api.review import deal_visits, export_labels, export_visits, import_labels, undo_last
from oddfleet.store import verdicts
from oddfleet.verdicts.queue import Query
from oddfleet.verdicts.visits import write_visits


def entities(workbook):
    return [row["entity"] for row in rows_of(workbook)]


def with_columns(folder, settings=(), **columns):
    now = ranked(folder)
    run = replace(now.run, blind=now.run.blind.with_columns(**columns), settings=now.run.settings | dict(settings))
    return replace(now, run=run)


def test_the_workbook_lists_the_next_open_cases_skipped_ones_too(folder):
    done = [entity for entity in tills().ranking["entity"] if entity not in (MARKUP, FORMULA)][:3]
    for entity, action in zip(done, ("confirmed", "assigned", "skipped"), strict=True):
        decide(folder, entity, action)
    rows = rows_of(workbook := export_visits(folder, 25, assign=True))
    due = [row for row in ranked(folder).run.ranking.to_dicts() if row["entity"] not in done[:2]][:25]
    assert [(row["entity"], row["revenue at stake"]) for row in rows] == [(d["entity"], d["shortfall"]) for d in due]
    assert ["fills the budget" in row["evidence"] for row in rows] == [not row["flagged"] for row in due]
    assert FORMULA in entities(workbook)
    assert not any(cell.data_type == "f" for row in openpyxl.load_workbook(workbook).active for cell in row)
    heights = openpyxl.load_workbook(workbook).active.row_dimensions
    assert all(heights[at].height > 15 * len(row["reason"]) / 52 for at, row in enumerate(rows, 2))
    assert len(held(folder).pending) == 26
    assert export_visits(folder, 3).name == f"visits-{date.today()}-2.xlsx"


def test_with_a_fixed_budget_the_evidence_still_decides_what_is_filler(tmp_path):
    save_run(replace(tills(), settings={**tills().settings, "top": 30}), tmp_path)
    strong = [row["evidence"] == "strong" for row in rows_of(export_visits(tmp_path, 30))]
    assert sum(strong) == tills().ranking["flagged"].sum() < 30


def test_the_list_follows_the_search_and_the_sites_columns(folder):
    assert sorted(entities(export_visits(folder, 50, search="t007"))) == sorted(
        entity for entity in tills().blind["entity"] if entity.startswith("T007")
    )
    with pytest.raises(InputError, match="nothing to visit"):
        export_visits(folder, 5, where={"town": "Hull"})
    with pytest.raises(InputError, match="no column 'city'"):
        export_visits(folder, 5, where={"city": "Hull"})


def test_inspectors_take_turns_and_each_has_a_workbook(folder):
    first, books = tills().ranking["entity"][:5].to_list(), deal_visits(folder, 5, ["Ana Ruiz", "../Bø"])
    assert books == [folder / f"visits-{date.today()}-{name}.xlsx" for name in ("Ana-Ruiz", "Bø")]
    assert list(map(entities, books)) == [first[::2], first[1::2]]
    again = write_visits(ranked(folder), 9, Query(filters={"show": "assigned"}), assign=True)
    assert list(map(entities, again.paths)) == [first[::2], first[1::2]] and not again.assigned
    fill_in(books[1], {"label": "confirmed"})
    import_labels(folder, books[1])
    assert held(folder).judged[first[1]].inspector == "../Bø"
    undo_last(folder), undo_last(folder)
    assert not held(folder).pending


def test_a_sites_column_never_passes_for_the_inspectors(folder):
    now = with_columns(folder, Label=pl.lit("1"), note=pl.lit("corner"), recovered=pl.lit(5))
    assert import_labels(folder, write_visits(now, 3, Query()).paths[0])[-1] == "Recorded nothing."


def test_visits_go_by_expected_recovery_and_what_they_recovered_is_set_beside_it(folder, tmp_path):
    now = with_columns(folder, {"visit_cost": 765}, expected_recovery=10.0 * pl.int_range(pl.len()))
    (workbook,) = write_visits(now, 5, Query()).paths
    shown = [(row["expected recovery"], row["pays for the visit"]) for row in rows_of(workbook)]
    assert shown == [(790, "yes"), (780, "yes"), (770, "yes"), (760, "no"), (750, "no")]
    assert [bool(cell.border.top.style) for cell in openpyxl.load_workbook(workbook).active["A"]].index(True) == 4
    paid = fill_in(workbook, {"label": "confirmed", "recovered": "€ 1,200.50"}, {"label": "cleared", "recovered": 0})
    assert "The 2 with a prediction recovered 1,200.50; 1,570.00 was predicted." in import_labels(folder, workbook)
    export_labels(folder, tmp_path / "labels.csv")
    kept = pl.read_csv(tmp_path / "labels.csv")["entity", "predicted", "recovered"]
    assert sorted(kept.rows()) == sorted([(paid[0], 790, 1200.5), (paid[1], 780, 0)])


@pytest.mark.parametrize("ending", ["xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"], ids=["xlsx", "csv"])
def test_a_workbook_goes_through_libreoffice_and_comes_back(folder, tmp_path, ending):

    def save_as(path, ending):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        words = [installed("soffice"), profile, "--headless", "--convert-to", ending, "--outdir", tmp_path, path]
        subprocess.run(words, check=True, capture_output=True, timeout=300)
        return tmp_path / f"{path.stem}.{ending.partition(':')[0]}"

    (workbook,), note = deal_visits(folder, 8, ["Ana"]), 'Siegel geöffnet; "neu"\nsince May'
    visited = fill_in(workbook, *[{"label": "confirmed", "note": note, "recovered": 12.5}] * 7, {"note": "nobody in"})
    assert {MARKUP, FORMULA} <= set(visited)
    listed = held(folder).pending
    import_labels(folder, save_as(save_as(workbook, "ods"), ending))
    assert held(folder).labels == dict.fromkeys(visited[:7], 1) and list(held(folder).pending) == visited[7:]
    for verdict in held(folder).judged.values():
        assert (verdict.note, verdict.recovered, verdict.inspector) == (note, 12.5, "Ana")
        assert verdict.readings == listed[verdict.entity].readings
    assert verdicts.history(folder)[-1].note == "nobody in"
