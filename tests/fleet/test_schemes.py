import numpy as np
import pytest
from fleet.shops import takings

from oddfleet import InputError
from oddfleet.fleet.rehearsal.library import HONEST_STORIES, SCHEMES
from oddfleet.fleet.rehearsal.schemes import Precision, Scheme, choose_period, plant


@pytest.mark.parametrize("scheme", SCHEMES + HONEST_STORIES, ids=lambda scheme: scheme.name)
def test_a_scheme_keeps_to_its_period_and_to_the_recorded_precision(scheme):
    rng, per_step, changed = np.random.default_rng(0), 8 if scheme.sub_daily else 1, 0
    revenue = takings(2, 80 * per_step)
    values = np.stack([revenue, (revenue / 9).round(), rng.random(revenue.shape).round(3)], axis=1)
    values[:, :, rng.random(80 * per_step) < 0.1] = np.nan
    precision = Precision.of(values)
    for _ in range(20):
        copy, (start, stop) = values[0].copy(), choose_period(0, 80, rng)
        plant(scheme, copy, values[1], (start, stop), (True, True, False), per_step, precision, rng)
        outside = np.r_[: start * per_step, stop * per_step : 80 * per_step]
        np.testing.assert_array_equal(copy[:, outside], values[0][:, outside])
        for channel, decimals in zip(copy, (2, 0, 3), strict=True):
            np.testing.assert_array_equal(channel, channel.round(decimals))
        assert np.nanmin(copy) >= 0 and np.nanmax(copy[2]) <= 1
        changed += not np.array_equal(copy, values[0], equal_nan=True)
    assert changed >= 10


def test_rounding_keeps_the_mean_of_small_counts():
    counts, rng = np.ones((1, 1, 50)), np.random.default_rng(0)
    kept = [Precision.of(counts).keep(0.3 * counts[0], counts[0], rng).mean() for _ in range(1000)]
    assert np.mean(kept) == pytest.approx(0.3, abs=0.05)


def test_a_scheme_of_the_wrong_shape_is_named():
    values, scheme = takings(1, 30), Scheme("mine", lambda scene: scene.readings[0])
    with pytest.raises(InputError, match="'mine' must return"):
        plant(scheme, values, values, (5, 20), (True,), 1, Precision.of(values[None]), np.random.default_rng(0))
