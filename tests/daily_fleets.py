"""A small fleet in daily use. Fitting is the slow part, so one folder is made once and copied for each test."""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from fleet.shops import day, frame_of, takings
from polars.testing import assert_frame_equal

import oddfleet
from oddfleet.store.runs import load_run

SHOPS, STORED = 60, 100
"""The folder holds the days before STORED."""
CHEAT = 3
"""This shop has kept back half of its takings since day 70."""


def readings():
    values = takings(SHOPS, 220)
    values[CHEAT, 70:] = (values[CHEAT, 70:] / 2).round(2)
    return values


def days(values, start, stop=None):
    return frame_of(values).filter(pl.col("date").is_between(day(start), day((stop or start + 1) - 1)))


@cache
def _made():
    place = TemporaryDirectory()
    oddfleet.scan(days(readings(), 0, STORED - 1), out=place.name, cases=1)
    oddfleet.update(place.name, days(readings(), STORED - 1), cases=1)
    return place


def daily_folder(tmp_path, name="daily"):
    return Path(shutil.copytree(_made().name, tmp_path / name))


def update(folder, data, **options):
    return oddfleet.update(folder, data, **{"cases": 1, "refit": "never"} | options)


def stored_values(folder):
    run = load_run(folder)
    return run.readings_of(run.blind["entity"].to_list()).values[:, 0]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same(one, other):
    assert_frame_equal(one, other, rel_tol=1e-9, abs_tol=1e-9)
