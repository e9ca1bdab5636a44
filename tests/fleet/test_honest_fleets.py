"""Changes that many honest entities share are events, and flag nobody. A lone cheat among them is still found."""

import numpy as np
import pytest
from fleet.shops import frame_of, name, takings

import oddfleet

SHOPS, DAYS, CHEAT = 160, 300, 100
TIME = np.arange(DAYS)


def price_rise(values):
    values[:18, 170:] *= 1.3


def season(values):
    rng = np.random.default_rng(0)
    values[:22] *= np.exp(rng.uniform(0.5, 0.9, (22, 1)) * np.cos((TIME - rng.normal(170, 8, (22, 1))) / 58))


def openings(values):
    since = TIME - np.random.default_rng(0).integers(20, 220, (18, 1))
    values[:18] *= np.where(since < 0, np.nan, 1 - 0.7 * np.exp(-np.abs(since) / 30))


def scanned(story):
    values = takings(SHOPS, DAYS)
    story(values)
    values[CHEAT, 90:150] *= 0.55
    return oddfleet.scan(frame_of(values.round(2)))


@pytest.mark.parametrize("story", [season, openings])
def test_only_the_cheat_is_flagged(story):
    assert scanned(story).ranking.filter("flagged")["entity"].to_list() == [name(CHEAT)]


def test_a_shared_change_is_told_once_with_its_date():
    result = scanned(price_rise)
    assert result.ranking.filter("flagged")["entity"].to_list() == [name(CHEAT)]
    assert [note for note in result.notes if "share a" in note] == [
        "18 entities share a change in revenue from 2024-06-19: an event, which counts against none of them."
    ]
    assert "18 entities share this change from 19 Jun 2024" in result.ranking.filter(entity=name(3))["reason"].item()


def test_cheats_of_one_kind_with_days_of_their_own_are_no_event():
    values = takings(SHOPS, DAYS)
    for shop, start in enumerate(range(80, 260, 10)):
        values[shop, start:] *= 0.5
    ranking = oddfleet.scan(frame_of(values.round(2))).ranking
    assert sorted(ranking.filter("flagged")["entity"]) == [name(shop) for shop in range(18)]


def test_falling_to_zero_is_flagged_as_falling_nearly_so_is():
    values = takings(150, 49)
    values[:3, 30:], values[3:6, 30:] = 0, values[3:6, 30:] * 0.02
    flagged = oddfleet.scan(frame_of(values.round(2))).ranking.filter("flagged")
    assert sorted(flagged["entity"]) == [name(shop) for shop in range(6)]
