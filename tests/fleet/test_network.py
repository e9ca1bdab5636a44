"""The network's inputs and forward pass, against slow and obvious versions."""

import numpy as np
import pytest
from fleet.shops import panel_of, takings

from oddfleet.fleet.network import forward, inputs
from oddfleet.fleet.ordinary import Ordinary
from oddfleet.fleet.periods import runs_of


def slow_read(by_step, by_series, block):
    """One entity, a step at a time."""
    weights = {name: array.astype(float) for name, array in forward.shipped("weights").items()}

    def layer(name, *parts):
        return np.concatenate(parts) @ weights[f"{name}.weight"] + weights.get(f"{name}.bias", 0)

    def leaky(x):
        return np.where(x > 0, x, 0.1 * x)

    def weighed(name, rows):
        grown = np.exp([layer(name, row)[0] for row in rows])
        return grown / grown.sum()

    summaries, marks = [], []
    for series, whole in zip(by_step, by_series, strict=True):
        steps = np.array([np.maximum(layer("step", step), 0) for step in series.T])
        blocks = [steps[at : at + block] for at in range(0, len(steps), block)]
        x = np.array([layer("block", some.mean(0), some.max(0)) + layer("series", whole) for some in blocks])
        for at, apart in enumerate(forward.DILATIONS):
            padded, overall = np.pad(x, ((apart, apart), (0, 0))), layer(f"body.whole.{at}", x.mean(0), x.max(0))
            near = [layer(f"body.near.{at}", *padded[t : t + 2 * apart + 1 : apart]) for t in range(len(x))]
            x = x + leaky(near + overall)
        summaries.append(leaky(layer("summary", weighed("focus", x) @ x, x.mean(0), x[-1])))
        mark = [layer("mark", x[t // block]) for t in range(len(steps))]
        marks.append([own[0] + step @ own[1:] / 4 for own, step in zip(mark, steps, strict=True)])
    credit = weighed("credit", summaries)
    embedding = leaky(layer("entity", credit @ summaries, np.mean(summaries, 0), [np.log(len(summaries))]))
    return layer("verdict", embedding)[0], credit @ marks


@pytest.mark.parametrize(("series", "steps", "block"), [(1, 6, 1), (3, 70, 7)])
def test_the_forward_pass(series, steps, block):
    rng = np.random.default_rng(0)
    by_step = rng.normal(0, 0.3, (4, series, inputs.STEP_INPUTS, steps)).astype(np.float32)
    by_series = rng.normal(0, 0.5, (4, series, inputs.SERIES_INPUTS)).astype(np.float32)
    found = forward.read(by_step, by_series, block)
    odds, marks = slow_read(by_step[2], by_series[2], block)
    assert found.odds[2] == pytest.approx(odds, abs=1e-3) and found.marks[2] == pytest.approx(marks, abs=1e-3)
    np.testing.assert_array_equal(forward.read(by_step[2:3], by_series[2:3], block).marks[0], found.marks[2])


def test_echo():
    values, out = np.random.default_rng(0).normal(size=(2, 17)).astype(np.float32)
    inputs._echo(values, 7, out)
    slow = [values[t] * sum(values[u] for u in range(t % 7, 17, 7) if u != t) / 2 for t in range(17)]
    assert out == pytest.approx(slow, abs=1e-5)


@pytest.mark.parametrize("lag", [1, 7])
def test_split(lag):
    rng, out = np.random.default_rng(0), np.zeros(60, np.float32)
    there = (rng.random(60) < 0.8).astype(np.float32)
    values = rng.normal(size=60).astype(np.float32) * there
    inputs._split(values, there, lag, out)
    gaps = []
    for phase in range(lag):
        steps = np.array([t for t in range(phase, 60, lag) if there[t]])
        before, after = values[steps[steps <= 30]], values[steps[steps > 30]]
        pairs = len(before) * len(after)
        gaps.append((after.mean() - before.mean()) * pairs / np.sqrt(len(steps) * (pairs + 1)))
    assert out[30] == pytest.approx(gaps[0] if lag == 1 else np.sqrt(np.mean(np.square(gaps))), abs=1e-4)


def observed(values):
    ordinary = Ordinary.of(panel_of(values))
    return ordinary.observer.observe(ordinary.course, ordinary.sample).blocks["network"]


def test_unfitted_it_finds_a_cut_and_marks_each_of_two_periods():
    values = takings(60, 240)
    values[7, 50:90] *= 0.5
    values[7, 170:210] *= 0.5
    found = observed(values.round(2))
    assert found.measures[0].values.argmax() == 7
    assert np.ravel(runs_of(found.marks[7])) == pytest.approx([50, 90, 170, 210], abs=3)


def test_units_do_not_matter():
    values = takings(30, 60)
    assert observed(values * 1000).measures[0].values == pytest.approx(observed(values).measures[0].values, abs=0.01)
