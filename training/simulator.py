"""Honest fleets of every kind: shops, households and machines, at steps from minutes to months.

Every fleet draws its own habits, so that nothing can be learnt from one level of noise or one calendar.
"""

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import MONTH, Calendar

DAY = 86_400


def honest_fleet(rng, size, steps, kind=None):
    """A fleet of `size` entities that is judged on `steps` steps: of one `kind`, or of any."""
    kinds = {shops: 5, households: 2, machines: 1.2}
    if 14 <= steps <= 120:
        kinds[sub_daily_households] = 1.2
    weights = np.array(list(kinds.values()))
    kind = kind or list(kinds)[rng.choice(len(kinds), p=weights / weights.sum())]
    values, additive, seconds = kind(rng, size, steps)
    lose_rows(rng, values, values.shape[2] // steps)
    if seconds is None or (values.shape[2] == steps and rng.random() < 0.05):
        calendar = Calendar(np.arange(steps), None)
    else:
        step = np.timedelta64(int(seconds), "s")
        calendar = Calendar(np.datetime64("2024-01-01", "us") + step * np.arange(values.shape[2]), seconds)
    entities = np.array([f"E{at:05}" for at in range(size)], object)
    return Panel(entities, tuple(f"c{at}" for at in range(len(additive))), calendar, values, additive)


def between(rng, low, high, shape=None):
    """Even on the log scale."""
    return low * (high / low) ** rng.random(shape)


def sometimes(rng, chance, low, high):
    return between(rng, low, high) if rng.random() < chance else 0.0


def lingering(rng, shape, memory):
    """Noise of unit size that forgets its past over `memory` steps."""
    out, kept = rng.standard_normal(shape), np.exp(-1 / memory)
    for step in range(1, shape[-1]):
        out[..., step] = kept * out[..., step - 1] + np.sqrt(1 - kept**2) * out[..., step]
    return out


def wander(rng, size, days, usual):
    """Slow honest movement in logs: drift, a trend, and steps or spells, such as a rival's opening or roadworks."""
    own = usual * rng.lognormal(0, rng.uniform(0.2, 0.6), (size, 1))
    drift = lingering(rng, (size, days), between(rng, 8, 200))
    trend = rng.standard_t(5, (size, 1)) * (np.arange(days) - days / 2) / 365 * rng.uniform(0, 2)
    height = rng.standard_t(3, (size, 1)) * 1.6 + 0.5
    moved = spells(rng, size, days, between(rng, 0.04, 0.35)) * (usual * height).clip(-1.3, 1.3)
    return own * (drift + trend) + moved


def spells(rng, size, days, share):
    """1 where something goes on, for a share of the entities: from some day on, or for some weeks."""
    start = rng.integers(days, size=(size, 1))
    stop = np.where(rng.random((size, 1)) < 0.5, days, start + between(rng, 7, 120, (size, 1)))
    rise = np.clip((np.arange(days) - start) / between(rng, 0.3, 30, (size, 1)), 0, 1)
    return rise * (np.arange(days) < stop) * (rng.random((size, 1)) < share)


def step_of(rng, steps):
    """Days in a step."""
    return int(rng.choice([1, 7, 30], p=[0.3, 0.1, 0.6] if steps < 20 else [0.7, 0.15, 0.15] if steps <= 40 else
                          [0.88, 0.12, 0] if steps <= 120 else [1, 0, 0]))  # fmt: skip


def custom(rng, size, days):
    """The relative demand at each shop on each day; 0 where it is closed."""
    day, trades, regions = np.arange(days) + rng.integers(365), rng.integers(1, 6), rng.integers(1, 9)
    trade, region, weekday = rng.integers(trades, size=size), rng.integers(regions, size=size), day % 7

    def degree(spread):
        return np.maximum(rng.normal(1, rng.uniform(0.1, spread), (size, 1)), 0)

    week = rng.normal(0, between(rng, 0.05, 0.4), 7) + rng.normal(0, between(rng, 0.02, 0.3), (trades, 7))
    own_week = between(rng, 0.03, 0.35)
    logs = (week[trade] + rng.normal(0, own_week, (size, 7)))[:, weekday]
    logs += (rng.normal(0, own_week * rng.uniform(0, 0.4), (size, 7)))[:, weekday] * lingering(rng, (size, days), 90)
    season = np.cos(2 * np.pi * (day / 365 + rng.random((trades, 1)))) * between(rng, 0.01, 0.3, (trades, 1))
    logs += season[trade] * degree(0.6)
    resorts = rng.random((size, 1)) < sometimes(rng, 0.5, 0.005, 0.05)
    logs += resorts * between(rng, 0.1, 0.6, (size, 1)) * np.cos(2 * np.pi * (day / 365 + rng.random())) ** 3
    logs += sometimes(rng, 0.6, 0.1, 0.6) * np.exp(-(((day % 365 - 352) / 10) ** 2)) * degree(0.7)
    logs += sometimes(rng, 0.4, 0.1, 0.4) * (day // 7 % 2) * (weekday < 5) * degree(0.4)
    logs += between(rng, 0.01, 0.15) * lingering(rng, (days,), between(rng, 0.3, 4)) * degree(0.5)
    logs += between(rng, 0.005, 0.08) * lingering(rng, (regions, days), between(rng, 0.3, 10))[region]
    holiday = (rng.random(days) < 0.025) | (rng.random((regions, days)) < 0.006)[region]
    logs += holiday * rng.normal(0, 0.3, (size, 1)) + np.roll(holiday, -1, axis=1) * rng.uniform(0, 0.3) * degree(0.7)
    logs += wander(rng, size, days, between(rng, 0.01, 0.13))
    shut = rng.random((size, 1)) < rng.choice([0, 0.4, 0.7, 0.97])
    rest_day = np.where(rng.random((size, 1)) < rng.choice([0.4, 1]), 6, rng.integers(7, size=(size, 1)))
    opens_anyway = rng.random((regions, days))[region] < sometimes(rng, 0.6, 0.02, 0.15)
    opens_anyway |= spells(rng, size, days, 0.03) > 0
    closed = shut & (((weekday == rest_day) & ~opens_anyway) | (holiday & (rng.random((size, 1)) < 0.8)))
    closed |= rng.random((size, days)) < sometimes(rng, 0.4, 0.01, 0.06) * rng.exponential(1, (size, 1))
    demand = np.exp(logs) * ~closed
    for row in np.flatnonzero(rng.random(size) < between(rng, 0.03, 0.4)):
        honest_story(rng, demand[row])
    return demand


def honest_story(rng, demand):
    """Something that happens to honest shops, in place."""
    days = len(demand)
    start, story = rng.integers(days), rng.random()
    since = np.arange(days - start)
    if story < 0.3:  # The owner's holiday.
        demand[start : start + rng.integers(3, 22)] = 0
    elif story < 0.45:  # A refit or a move, with a sale before it and a rush after.
        closed = rng.integers(7, 45)
        demand[max(0, start - 10) : start] *= rng.uniform(0.7, 1.5)
        demand[start:] *= (1 + rng.exponential(0.2) * (1 + 2 * np.exp(-np.abs(since - closed) / 4))) * (since >= closed)
    elif story < 0.65:  # A fair, roadworks or a storm.
        demand[start : start + rng.integers(1, 5)] *= between(rng, 0.3, 3.5)
    elif story < 0.87:  # Newly opened: custom builds up, or begins with a rush.
        start = rng.integers(max(1, days * 4 // 5))
        demand[:start] = np.nan
        demand[start:] *= 1 - rng.uniform(-0.5, 0.85) * np.exp(-np.arange(days - start) / between(rng, 5, 60))
    else:  # Closed for good.
        demand[max(start, days // 4) :] = np.nan
    # A shop that is still closed after some days sends nothing. Going on reporting zeros is no honest story.
    if (shut := days - 1 - np.flatnonzero(demand != 0).max(initial=-1)) > 5:
        demand[-shut:] = np.nan


def summed(values, days):
    return values.reshape(*values.shape[:-1], -1, days).sum(axis=-1)


def seconds_of(days):
    return MONTH if days == 30 else days * DAY


def shops(rng, size, steps):
    days = step_of(rng, steps)
    demand = custom(rng, size, steps * days)
    shape = demand.shape
    usual = between(rng, 4, 1000) if rng.random() < 0.9 else between(rng, 0.2, 4)
    noise = min(0.6, between(rng, 0.2, 2.5) * usual**-0.4) * rng.lognormal(0, rng.uniform(0.1, 0.35), (size, 1))
    skewed = rng.gamma(1 / noise**2, noise**2, shape) if rng.random() < 0.6 else rng.lognormal(0, noise, shape)
    odd_days = np.where(rng.random(shape) < between(rng, 0.001, 0.03), rng.lognormal(-0.3, 0.9, shape), 1)
    mean = np.nan_to_num(demand) * usual * rng.lognormal(0, rng.uniform(0.3, 0.9), (size, 1)) * skewed * odd_days
    count = rng.poisson(mean).astype(float)
    basket = rng.lognormal(2.3, between(rng, 0.12, 0.6), (size, 1))
    basket = basket * np.nan_to_num(demand + 0.01) ** rng.uniform(0, 0.3)
    bulk_buyer = 0.002 + spells(rng, size, shape[1], sometimes(rng, 0.8, 0.01, 0.06)) * rng.uniform(
        0.05, 0.4, (size, 1)
    )
    basket *= 1 + (rng.random(shape) < bulk_buyer) * rng.exponential(between(rng, 0.1, 1.5, (size, 1)), shape)
    basket = basket * np.exp(wander(rng, size, shape[1], between(rng, 0.004, 0.04)))
    basket *= rng.lognormal(0, np.hypot(between(rng, 0.01, 0.08), rng.uniform(0.4, 1) / np.sqrt(count + 1)))
    leaning = rng.normal(-0.5, 0.6, (size, 1)) + wander(rng, size, shape[1], 0.06)
    cash = rng.binomial(count.astype(int), 1 / (1 + np.exp(-leaning)))
    revenue, count, cash = (summed(each, days) for each in (count * basket, count, cash))
    with np.errstate(all="ignore"):
        price = revenue / count / rng.uniform(1, 4, (size, 1)) * rng.lognormal(0, 0.05, count.shape)
        channels = [revenue.round(rng.choice([0, 2])), count, (cash / count).round(3), price.round(2)]
    chosen = [[1], [0], [0, 1], [0, 1, 2, 3]][rng.choice(4, p=[0.35, 0.2, 0.33, 0.12])]
    values = np.stack([channels[at] for at in chosen], axis=1)
    absent = np.isnan(summed(demand, days)) | ((count == 0) & (rng.random() < 0.6))
    return np.where(absent[:, None], np.nan, values), tuple(at < 2 for at in chosen), seconds_of(days)


def home_life(rng, size, days):
    """How much each household is at home on each day, and how much it heats."""
    day = np.arange(days) + rng.integers(365)
    home = np.exp(rng.normal(0, between(rng, 0.03, 0.2), (size, 7))[:, day % 7])
    home *= np.exp(wander(rng, size, days, between(rng, 0.03, 0.22)))
    noise = between(rng, 0.08, 0.35) * rng.lognormal(0, 0.45, (size, 1))
    home *= np.exp(noise * lingering(rng, (size, days), between(rng, 0.3, 2)))
    for row in rng.integers(size, size=rng.poisson(size * days / between(rng, 120, 900))):
        start = rng.integers(days)
        home[row, start : start + round(between(rng, 2, 18))] *= 0.03
    empty = rng.random((size, 1)) < between(rng, 0.005, 0.04)  # Second homes, and new tenants.
    home *= np.where(empty, 0.02 + (lingering(rng, (size, days), between(rng, 5, 60)) > 0.4), 1)
    home[:, : rng.integers(days)] *= np.where(rng.random((size, 1)) < 0.012, 0.02, 1)
    weather = 9 * np.cos(2 * np.pi * day / 365) + 3.5 * lingering(rng, (days,), 4)
    cold = np.maximum(weather + rng.normal(4, 3, (size, 1)), 0) / 10
    heats = (rng.random((size, 1)) < rng.uniform(0, 0.7)) * between(rng, 0.2, 4, (size, 1))
    return home, (0.1 + heats) * cold * rng.lognormal(0, 0.12, (size, days))


def households(rng, size, steps):
    days = step_of(rng, steps)
    home, heating = home_life(rng, size, steps * days)
    use = (between(rng, 0.1, 0.8, (size, 1)) + home + heating) * rng.lognormal(1.5, rng.uniform(0.4, 1.1), (size, 1))
    if rng.random() < 0.1:  # Solar panels.
        sun = rng.beta(3, 2, use.shape[1]) * (1 - 0.7 * np.cos(2 * np.pi * np.arange(use.shape[1]) / 365))
        use -= (rng.random((size, 1)) < 0.15) * use.mean(axis=1, keepdims=True) * rng.uniform(0.5, 2, (size, 1)) * sun
    use = summed(use, days) * rng.lognormal(0, sometimes(rng, 0.6, 0.03, 0.25) * (days > 1), (size, steps))
    return use.round(rng.choice([0, 1, 2]))[:, None], (True,), seconds_of(days)


def sub_daily_households(rng, size, days):
    per_day = int(rng.choice([6, 24, 48, 96], p=[0.1, 0.4, 0.4, 0.1]))
    shape, hour = (size, days, per_day), (np.arange(per_day) + 0.5) * 24 / per_day
    home, heating = (each[..., None] for each in home_life(rng, size, days))
    busy = 0.1 + 0.25 * (hour > 7)
    for peak in 7.5, 12, 19:
        at = peak + rng.normal(0, 1, (size, 1, 1)) + rng.normal(0, 0.6, (size, days, 1))
        busy = busy + rng.lognormal(peak / 24 - 1, 0.7, (size, 1, 1)) * np.exp(-(((hour - at) / 1.6) ** 2))
    spikiness = between(rng, 0.3, 2, (size, 1, 1)) * (per_day / 48) ** 0.5
    use = home * busy * rng.gamma(1 / spikiness, spikiness, shape) * 2
    use += between(rng, 0.08, 0.7, (size, 1, 1)) * rng.lognormal(0, between(rng, 0.03, 0.4, (size, 1, 1)), shape)
    cycling = rng.random((size, 1, 1)) < 0.6
    running = np.where(cycling, 2 * (rng.random(shape) < heating / heating.max(axis=1, keepdims=True) / 1.5), 1)
    use += np.where(cycling, heating.max(axis=1, keepdims=True) * 0.7, heating) * running
    appliance = spells(rng, size, days, between(rng, 0.05, 0.3))[..., None] * between(rng, 0.1, 3, (size, 1, 1))
    use += appliance * (rng.random(shape) < between(rng, 0.03, 1.5, (size, 1, 1)))
    reset = spells(rng, size, days, 0.04)[..., None].round() * rng.integers(-3, 4, (size, 1, 1))
    since_timer = (hour - rng.choice([22, 23, 0, 1, 2], (size, 1, 1)) - reset) % 24
    boiler = np.clip((2.5 * np.sqrt(home) * rng.lognormal(0, 0.25, home.shape) - since_timer) * per_day / 24, 0, 1)
    use += (rng.random((size, 1, 1)) < rng.uniform(0, 0.6)) * between(rng, 2, 8, (size, 1, 1)) * boiler
    use *= rng.lognormal(-1.2, 0.6, (size, 1, 1)) * 48 / per_day
    return use.reshape(size, 1, -1).round(rng.choice([2, 3])), (True,), DAY / per_day


def machines(rng, size, steps):
    """Sensors that share a load and a little honest wear, and perhaps counts of errors."""
    sensors = int(between(rng, 1, 13))
    shape = (size, sensors, steps)
    load = lingering(rng, (size, 1, steps), between(rng, 0.5, 20)) * rng.normal(0, between(rng, 0.1, 2), (sensors, 1))
    age = rng.exponential(0.5, (size, 1, 1)) * (1 + rng.uniform(0, 0.6) * np.linspace(0, 1, steps))
    readings = rng.standard_t(rng.choice([4, 30]), shape)
    readings *= rng.lognormal(0, between(rng, 0.02, 0.3), (size, sensors, 1))
    readings += load + age * rng.normal(0, 1, (sensors, 1)) + rng.normal(0, between(rng, 0.3, 3), (size, sensors, 1))
    readings += between(rng, 0.03, 0.7) * lingering(rng, shape, between(rng, 5, 60))
    readings = (readings + between(rng, 8, 3000, (sensors, 1)) * (rng.random((sensors, 1)) < 0.85)).round(2)
    counters = rng.integers(1, 5) if rng.random() < 0.35 else 0
    prone = rng.gamma(0.1, between(rng, 0.02, 0.5, (counters, 1)), (size, counters, 1))
    errors = rng.poisson(prone * rng.gamma(0.3, 3, (size, counters, steps)))
    additive = (bool(rng.random() < 0.5),) * sensors + (True,) * counters
    seconds = [None, DAY, 60][rng.integers(3)]
    return np.concatenate([readings, errors], axis=1), additive, seconds


def wearing_machines(rng, steps, life_left):
    """Machines that all wear in one way, ever faster as their end nears. `life_left` is in lengths of the history."""
    size, counters = len(life_left), rng.integers(2, 7) if rng.random() < 0.4 else 0
    sensors = rng.integers(1, 3) if counters else rng.integers(3, 20)
    pace = between(rng, 0.4, 4) * rng.lognormal(0, 0.25, (size, 1, 1))
    wear = np.exp(pace * (np.linspace(-1, 0, steps) - life_left[:, None, None]))
    ways = rng.normal(0, 1, (sensors, 1)) * rng.normal(1, between(rng, 0.05, 1, (sensors, 1)), (size, sensors, 1))
    readings = (wear * between(rng, 2, 10) + rng.normal(0, between(rng, 0.2, 1.5), (size, 1, 1))) * ways
    readings += rng.normal(0, between(rng, 0.1, 1.5), (size, sensors, 1)) + rng.standard_normal(readings.shape)
    prone = rng.gamma(0.05, between(rng, 0.02, 2, (counters, 1)), (size, counters, 1))
    warning = wear**4 * between(rng, 0.3, 30, prone.shape) * (rng.random(prone.shape) < rng.random((counters, 1)))
    errors = rng.poisson((prone + warning) * rng.gamma(0.3, 3, warning.shape))
    readings = (readings + between(rng, 20, 3000, (sensors, 1))).round(2)
    return np.concatenate([readings, errors], axis=1), (True,) * (sensors + counters), [None, DAY][rng.integers(2)]


def lose_rows(rng, values, per_step):
    """Lost rows, outages, and entities that joined late or left, in place."""
    size, _, length = values.shape
    lost = rng.random((size, length)) < sometimes(rng, 0.7, 0.001, 0.08) * rng.lognormal(-0.3, 0.8, (size, 1))
    for row in np.flatnonzero(rng.random(size) < sometimes(rng, 0.6, 0.01, 0.2)):
        start, draw = rng.integers(length), rng.random()
        stop = start + per_step * round(between(rng, 1, max(2, min(30, length / per_step / 5))))
        lost[row, slice(start, stop) if draw < 0.6 else slice(start // 2) if draw < 0.85 else slice(stop, None)] = True
    np.copyto(values, np.nan, where=lost[:, None])
