"""Dials that are read now and then, and bills for uneven periods: how they were spread is no evidence."""

import numpy as np
import polars as pl
import pytest
from fleet.shops import MONDAY, frame_of, name

import oddfleet

METERS, CHEAT, GONE = 150, 3, 4


def use(days):
    rng = np.random.default_rng(0)
    daily = rng.lognormal(2.3, 0.3, (METERS, 1)) * rng.lognormal(0, 0.2, (METERS, days))
    if days > 730:  # In a shorter history, how far a meter follows the seasons is known only roughly.
        daily *= 1 + 0.3 * np.cos(np.arange(days) / 58)
    daily[CHEAT, int(0.7 * days) :] *= 0.4
    daily[GONE, int(0.55 * days) :] = np.nan
    return daily


def dials(share, days):
    read = np.random.default_rng(1).random((METERS, days)) < share
    return frame_of(np.where(read, use(days).cumsum(axis=1).round(2), np.nan)).rename({"revenue": "kwh"})


def bills(days):
    """Now and then a month is skipped, and every tenth account is billed half as often."""
    rng, rows = np.random.default_rng(1), []
    for meter, daily in enumerate(use(days)):
        ends = np.cumsum(rng.integers(22, 40, 50) + 30 * (rng.random(50) < 0.05) + 30 * (meter % 10 == 0))
        for start, stop in zip(ends, ends[1:][ends[1:] < days], strict=False):
            rows.append(
                (name(meter), (MONDAY + start).item(), (MONDAY + stop - 1).item(), daily[start:stop].sum().round())
            )
    return pl.DataFrame(rows, ["account", "from", "to", "kwh"], orient="row").drop_nans("kwh")


@pytest.mark.parametrize(("share", "days"), [(0.6, 200), (0.25, 200), (0.1, 400), (0.03, 1200), (None, 900)])
def test_only_the_cheat_stands_out_and_only_the_one_that_left_has_stopped(share, days):
    result = oddfleet.scan(dials(share, days) if share else bills(days))
    ranking, exempt = result.ranking, result.run.readings_of([name(CHEAT)]).exempt
    assert ranking["entity"][0] == name(CHEAT) and not ranking["flagged"][1:].any()
    # The period takes in the whole gap in which the theft began, so only the shortfall can be exact.
    cheat = ranking.row(0, named=True)
    counted = use(days)[CHEAT] * (1 if exempt is None else ~exempt[0])
    stolen = 1.5 * counted[int(0.7 * days) : (cheat["end"] - MONDAY.item()).days + 1].sum()
    assert cheat["shortfall"] == pytest.approx(stolen, rel=0.1) and cheat["ongoing"] and "drift" not in cheat["reason"]
    assert ranking.filter(status="stopped")["entity"].to_list() == [name(GONE)]
    assert not ranking["reason"].str.contains("repeated|round number|stuck|flat").any()


def test_an_update_is_as_patient_as_the_scan(tmp_path):
    frame, last = dials(0.03, 1200), pl.col("date") >= (MONDAY + 1140).item()
    oddfleet.scan(frame.filter(~last), out=tmp_path, cases=1)
    ranking = oddfleet.update(tmp_path, frame.filter(last)).ranking
    assert ranking.filter(status="stopped")["entity"].to_list() == [name(GONE)]
