"""An entity that shares a change with many others, and cheats at another time, is told of its own change alone."""

import pytest
from fleet.shops import day, frame_of, name, takings

import oddfleet

CHEATS = [(60, 110, 0.55), (230, 300, 0.55), (230, 260, 0.7), (140, 210, 0.5)]


def test_a_member_that_cheats_gets_its_own_dates_and_total():
    honest = takings(160, 300)
    honest[:24, 170:] *= 1.3
    values = honest.copy()
    for shop, (start, stop, kept) in enumerate(CHEATS):
        values[shop, start:stop] *= kept
    rows = oddfleet.scan(frame_of(values.round(2))).ranking.sort("entity").to_dicts()
    for shop, (start, stop, kept) in enumerate(CHEATS):
        row = rows[shop]
        assert row["entity"] == name(shop) and "entities share this change from 19 Jun 2024" in row["reason"]
        assert abs(row["start"] - day(start)).days <= 2 and abs(row["end"] - day(stop - 1)).days <= 2
        assert row["observed"] / row["expected"] == pytest.approx(kept, abs=0.04)
    assert not any(row["flagged"] for row in rows[len(CHEATS) : 24])
