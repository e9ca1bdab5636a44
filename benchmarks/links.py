"""Moves, restarts, context, random links and balanced networks, on simulated fleets of 600 entities."""

from timing import arguments  # isort: skip

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import oddfleet

COUNT, DAYS, FIRST = 600, 364, np.datetime64("2024-01-01")
IDS = [f"E{at:03}" for at in range(COUNT)]


def long(values, name, key="entity", names=IDS):
    dates = np.tile(FIRST + np.arange(values.shape[1]), len(values))
    return pl.DataFrame({key: np.repeat(names, values.shape[1]), "date": dates, name: values.ravel()}).drop_nans()


def wandering(rng, count, size):
    return size * rng.normal(size=(count, DAYS)).cumsum(axis=1) / np.sqrt(DAYS)


def tills(rng, count=COUNT):
    course = np.resize([1, 0.9, 0.9, 1, 1.2, 1.4, 0.7], DAYS) * rng.lognormal(0, 0.05, DAYS)
    return rng.lognormal(7, 0.4, (count, 1)) * course * rng.lognormal(wandering(rng, count, 0.06), 0.15)


def moves(rng):
    """8 tills move often, 10 hand turnover to another of their owner's, and 6 skim; 40 honestly move or restart."""
    values, order, days = tills(rng), rng.permutation(COUNT // 3) * 3, rng.integers(60, 300, COUNT)
    rows = [(name, None, f"{at} Main St", f"O{at // 3}") for at, name in enumerate(IDS)]
    hoppers, givers, skimmers, movers, restarted = np.split(order[:64], [8, 18, 24, 54])
    for at in (*hoppers, *movers):
        for day in sorted(rng.choice(np.arange(30, 330), rng.integers(3, 7) if at in hoppers else 1, replace=False)):
            rows.append((IDS[at], str(FIRST + day), f"{at}/{day} Side St", f"O{at // 3}"))
            values[at, day:] *= rng.lognormal(0, 0.05 if at in hoppers else 0.5)
    for at in givers:
        handed = rng.uniform(0.2, 0.4) * values[at, days[at] :]
        values[at : at + 2, days[at] :] += np.outer([-1, 1], handed)
    for at in (*skimmers, *restarted):
        values[at, days[at] :] *= rng.uniform(0.4, 0.7)
    sites = pl.DataFrame(rows, dict.fromkeys(["entity", "from", "address", "owner"], pl.String), orient="row")
    restarts = pl.DataFrame({"entity": np.take(IDS, restarted), "date": FIRST + days[restarted]})
    told = {"sites": sites, "link": "owner,address", "restarts": restarts}
    return long(values, "revenue"), told, [*hoppers, *givers, *(givers + 1), *skimmers]


def context(rng):
    """60 weather stations, each with spells of its own. A third of the homes heat with power, and 24 steal."""
    season = 9 - 9 * np.cos(np.arange(DAYS) * 2 * np.pi / 365) + rng.normal(0, 2, DAYS)
    weather = season + rng.normal(0, 1, (60, DAYS))
    for station, day in zip(weather, rng.integers(0, DAYS - 40, 60), strict=True):
        station[day : day + rng.integers(14, 60)] += rng.normal(0, 5)
    station, heating = np.arange(COUNT) % 60, rng.uniform(0.5, 2, (COUNT, 1)) * (rng.random((COUNT, 1)) < 1 / 3)
    use = (rng.lognormal(2.2, 0.3, (COUNT, 1)) + heating * (16 - weather[station]).clip(0)) * rng.lognormal(
        wandering(rng, COUNT, 0.06), 0.15
    )
    for at in (thieves := rng.choice(COUNT, 24, replace=False)):
        use[at, (day := rng.integers(30, 300)) : day + rng.integers(45, 240)] *= rng.uniform(0.5, 0.8)
    stations = long(weather, "temperature", "station", [f"S{at}" for at in range(60)])
    sites = pl.DataFrame({"entity": IDS, "station": [f"S{at}" for at in station]})
    return long(use, "kwh"), {"sites": sites, "context": stations}, thieves


def random_links(rng):
    sites = pl.DataFrame({"entity": IDS, "owner": rng.integers(1, 150, COUNT), "phone": rng.integers(1, 500, COUNT)})
    return long(tills(rng), "revenue"), {"sites": sites, "link": "owner,phone"}, []


def totals_of(use, rng, size=25):
    load = use.reshape(-1, size, DAYS).sum(axis=1)
    return (1.02 * load + 0.02 * load**2 / load.mean(axis=1, keepdims=True)) * rng.normal(1, 0.01, load.shape)


def balanced(rng):
    use, parents = tills(rng), [f"P{at}" for at in range(COUNT // 25)]
    sites = pl.DataFrame({"entity": IDS, "feeder": np.repeat(parents, 25)})
    totals = long(totals_of(use, rng), "kwh", "feeder", parents)
    return long(use, "kwh"), {"sites": sites, "parent": "feeder", "totals": totals}, []


def figures(ranking, cases):
    truth = ranking["entity"].is_in([IDS[at] for at in cases]).to_numpy()
    flagged = ranking["flagged"].to_numpy()
    precision = average_precision_score(truth, -ranking["rank"].to_numpy()) if truth.any() else np.nan
    return precision, (flagged & truth).sum(), (flagged & ~truth).sum()


def main():
    seeds = range(1 if arguments(__doc__).parse_args().quick else 3)
    print("| Fleet | Told | Average precision | True flags | False flags |\n|---|---|---|---|---|")
    for make in (moves, context, random_links, balanced):
        fleets = [make(np.random.default_rng(seed)) for seed in seeds]
        for told in (False, True):
            found = [
                figures(oddfleet.scan(data, **(options if told else {})).ranking, cases)
                for data, options, cases in fleets
            ]
            precision, true, false = np.mean(found, axis=0)
            name, precision = make.__name__.replace("_", " "), f"{precision:.2f}".replace("nan", "")
            print(f"| {name} | {'yes' if told else 'no'} | {precision} | {true:.1f} | {false:.1f} |", flush=True)


if __name__ == "__main__":
    main()
