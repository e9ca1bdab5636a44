"""A scanned folder for each test, and what stands in it."""

import numpy as np
import openpyxl
import pytest
from daily_fleets import CHEAT, daily_folder, days, readings, update
from fleet.shops import name
from shown_fleets import save_run, tills

from oddfleet.api.review import open_scan
from oddfleet.store import verdicts
from oddfleet.store.verdicts import Verdict
from oddfleet.verdicts.ranker import Ranked
from oddfleet.verdicts.seen import as_seen


@pytest.fixture
def folder(tmp_path):
    save_run(tills(), tmp_path / "out")
    return tmp_path / "out"


def ranked(folder):
    return Ranked.as_saved(open_scan(folder)).caught_up()


def held(folder):
    return open_scan(folder).standing()


def decide(folder, entity, action, note=""):
    verdicts.record(folder, as_seen(open_scan(folder).run, [Verdict(entity, action, note)]))


def rows_of(workbook):
    header, *cells = openpyxl.load_workbook(workbook).active.values
    return [dict(zip(header, row, strict=True)) for row in cells]


def fill_in(workbook, *rows):
    """Type these cells into the first rows, as an inspector would. Return those rows' entities."""
    book = openpyxl.load_workbook(workbook)
    header = next(book.active.values)
    for row, cells in enumerate(rows, 2):
        for column, cell in cells.items():
            book.active.cell(row, header.index(column) + 1, cell)
    book.save(workbook)
    return [row["entity"] for row in rows_of(workbook)[: len(rows)]]


NEW, RETURNED, RECOVERED, SILENT, STILL = map(name, (9, 10, 11, 12, CHEAT))


def eventful_folder(tmp_path):
    """A folder in daily use, and the readings of an update that will bring one change of each kind."""
    folder, values = daily_folder(tmp_path), readings()
    values[11, 100:114] *= 0.3
    values[9:11, 122:] *= 0.3
    values[12, 121:] = np.nan
    update(folder, days(values, 100, 114))
    decide(folder, RETURNED, "cleared", "a refit")
    return folder, days(values, 114, 135)
