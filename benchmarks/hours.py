"""Where one tampered meter ranks among real households, when only some hours are cut, or its clock is shifted.

python benchmarks/hours.py --data FOLDER    # reads the untampered meters of FOLDER/fleets/meters_1
"""

from timing import arguments  # isort: skip

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.readings import read_panel
from oddfleet.fleet.model import fit
from oddfleet.fleet.scoring import apply

METERS = 100


def evening(days, left):
    hour = np.arange(days.shape[-1]) * 24 / days.shape[-1]
    return days * np.where((hour >= 17) & (hour < 22), left, 1)


def shifted(days, hours):
    return np.roll(days, hours * days.shape[-1] // 24, axis=-1)


WAYS = {
    "17:00 to 22:00 halved": lambda days: evening(days, 0.5),
    "17:00 to 22:00 cut by 80%": lambda days: evening(days, 0.2),
    "clock 2 hours late": lambda days: shifted(days, 2),
    "clock 6 hours late": lambda days: shifted(days, 6),
}


def main():
    folder = arguments(__doc__).parse_args().data / "fleets" / "meters_1"
    panel, truth = read_panel(folder / "data.parquet"), pl.read_csv(folder / "truth.csv", infer_schema=False)
    panel = panel.take(np.flatnonzero(np.isin(panel.entities, truth.filter(label="0")["entity"].to_list())))
    model, some = fit(panel), panel.take(slice(METERS))
    honest = apply(model, model.course, panel).frame["score"].to_numpy()
    for name, tamper in WAYS.items():
        days = some.values.reshape(len(some), -1, panel.calendar.per_day).copy()
        days[:, days.shape[1] // 2 :] = tamper(days[:, days.shape[1] // 2 :]).round(3)
        tampered = replace(some, values=days.reshape(some.values.shape))
        scores = apply(model, model.course, tampered).frame["score"].to_numpy()
        print(f"{name}: median rank {np.median(1 + (honest > scores[:, None]).sum(axis=1)):.0f} of {len(panel)}")


if __name__ == "__main__":
    main()
