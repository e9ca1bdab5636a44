import numpy as np
import pytest

from oddfleet.fleet.baseline.day_shape import MEASURES, day_shapes
from oddfleet.fleet.measures import contrasts, fades


def find(streams, wander=0.0):
    count = streams.shape[1]
    return contrasts.find_changes(streams.astype(np.float32), np.full(count, wander), np.ones(count))


def slow_contrast(row, start, stop, wander):
    inside = np.zeros(len(row), bool)
    inside[start:stop] = True
    within, without = row[inside & (row == row)], row[~inside & (row == row)]
    worth = len(within) * len(without) / (len(within) + len(without))
    size = within.mean() - without.mean()
    return size, size * worth / np.sqrt(worth * (1 + wander * np.sqrt(worth)) + 3)


@pytest.mark.parametrize(("start", "stop"), [(41, 97), (150, 200), (193, 200), (30, 200)])
def test_period_and_its_measures(start, stop):
    rng = np.random.default_rng(0)
    streams = rng.normal(size=(1, 5, 200))
    streams[0, 2, start:stop] -= 8
    streams[0, 3, rng.random(200) < 0.3] = np.nan
    streams[0, 4] = np.nan
    (measures,), (span,) = find(streams, wander=0.2)
    assert span.tolist() == [0, start, stop, 200]
    for m in range(4):
        slow = slow_contrast(streams[0, m], start, stop, 0.2)
        assert measures[[contrasts.SIZE, contrasts.CHANGE], m] == pytest.approx(slow, abs=1e-3)
    assert not measures[:, 4].any()


def test_sharpest_jumps():
    row = np.random.default_rng(1).normal(size=120)
    jumps = [(row[t : t + 14].sum() - row[t - 14 : t].sum()) * 14 / np.sqrt(14 * 14 * 28 + 1) for t in range(14, 107)]
    measures, _ = find(row[None, None])
    assert measures[0, [contrasts.STEP_UP, contrasts.STEP_DOWN], 0] == pytest.approx(
        [max(jumps), -min(jumps)], abs=1e-3
    )


def test_a_later_rise_is_not_an_earlier_drop():
    row = np.random.default_rng(2).normal(size=200) + 5 * (np.arange(200) >= 40)
    measures, spans = find(row[None, None])
    assert spans[0, 1:3].tolist() == [40, 200]
    assert measures[0, contrasts.SIZE, 0] > 4


def test_fades_against_least_squares():
    steps, rng = np.arange(96), np.random.default_rng(3)
    row = rng.normal(size=96) - 0.2 * np.where(steps < 80, np.maximum(steps - 40, 0), 0)
    row = (row - row.mean()).astype(np.float32)
    fits = {}
    for start in range(4, 96, 4):
        for stop in range(start + 4, 97, 4):
            ramp = np.where(steps < stop, np.maximum(steps - start, 0), 0)
            fits[start, stop] = row @ ramp / np.linalg.norm(ramp - ramp.mean())
    measures, periods = fades.find_fades(row[None, None], np.array([[0, 55, 80, 96]]))
    assert measures[0, :2, 0] == pytest.approx([-min(fits.values()), max(fits.values())], abs=1e-3)
    assert tuple(periods[0, 0]) == min(fits, key=fits.get) == (40, 80)


def test_day_shapes_against_plain_numpy():
    rng = np.random.default_rng(4)
    days = rng.gamma(2, 1, (1, 20, 24)).round(1) * (rng.random((1, 20, 24)) > 0.1)
    days[0, 19], fleet_day = np.nan, rng.normal(size=24)
    shapes = dict(zip(MEASURES, day_shapes(days, True, fleet_day)[0], strict=True))
    assert all(np.isnan(values[19]) for values in shapes.values())
    full = days[0, :19]
    swing, ordered = np.abs(full - full.mean(1, keepdims=True)).mean(1), np.sort(full)
    away = (full - ordered[:, [12]]) / swing[:, None]
    form = away / (1 + np.abs(away))
    usual = [form[:14].sum(0) - form[d] * (d < 14) for d in range(19)]
    slow = {
        "level": full.sum(1),
        "base load": ordered[:, 1],
        "peak": full.max(1),
        "swing": swing,
        "roughness": np.abs(np.diff(full)).sum(1) / (24 * swing),
        "idle share": (full == 0).mean(1),
        "likeness to its usual day": [np.corrcoef(*pair)[0, 1] for pair in zip(form, usual, strict=True)],
        "likeness to its peers' day": [np.corrcoef(day, fleet_day)[0, 1] for day in form],
    }
    for measure, values in slow.items():
        np.testing.assert_allclose(shapes[measure][:19], values, atol=1e-9, err_msg=measure)


def test_lost_hours_do_not_lower_a_days_level():
    days = np.tile(np.arange(1.0, 25), (1, 20, 1))
    days[0, 5, :6] = np.nan
    assert day_shapes(days, True, np.zeros(24))[0, 0, 5] == pytest.approx(300, rel=0.01)
