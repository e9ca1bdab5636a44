"""Average precision on schemes that the scan was not told about, beside untuned outlier detection.

A built-in family is withheld from rehearsal, but the network met it in pretraining. The "outside" schemes are made of
none of the built-in parts, so nothing has met them. All run for a period, and then, where that could show at all, from
the first reading to the last.
"""

from timing import arguments  # isort: skip

from dataclasses import replace

import numpy as np
from fleet_peers import catch24, peer_scores
from sklearn.metrics import average_precision_score

from oddfleet.data.readings import read_panel
from oddfleet.features.ratios import panel_features
from oddfleet.fleet.model import fit
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Precision, Scheme, choose_period, plant
from oddfleet.fleet.scoring import apply
from oddfleet.fleet.simulation import simulate_tills

TAMPERED = 0.04


def book_late(scene):
    """Part of each day's takings is booked on the next."""
    late = np.nan_to_num(scene.readings) * scene.rng.uniform(0, 0.7, scene.steps)
    return scene.readings - late + np.roll(late, 1, axis=1)


def squeeze(scene):
    """The more is taken, the larger the share that is hidden."""
    low = np.nanquantile(scene.readings[0], 0.1) + 1e-9
    scene.readings[0] = low * (scene.readings[0] / low) ** scene.rng.uniform(0.2, 0.5)
    return scene.readings


def saw(scene):
    """The cut deepens through each month, and begins again."""
    return scene.readings * (1 - scene.rng.uniform(0.4, 0.8) * (np.arange(scene.steps) % 30) / 30)


def lose_a_digit(scene):
    scene.readings[0] /= np.where(scene.draws() < 0.12, 10, 1)
    return scene.readings


OUTSIDE = [Scheme(how.__name__, how, "outside", lifelong=True) for how in (book_late, squeeze, saw, lose_a_digit)]


def with_family(panel, schemes, lifelong, rng):
    """The panel with the family's schemes planted in a few entities, and who they are."""
    values, precision, truth = panel.values.copy(), Precision.of(panel.values), np.zeros(len(panel), bool)
    for turn, row in enumerate(rng.permutation(len(panel))[: round(TAMPERED * len(panel))]):
        seen = np.flatnonzero(~np.isnan(values[row, 0]))
        life, other = (seen[0], seen[-1] + 1), panel.values[rng.integers(len(panel))]
        period = life if lifelong else choose_period(*life, rng)
        plant(schemes[turn % len(schemes)], values[row], other, period, panel.additive, 1, precision, rng)
        truth[row] = not np.array_equal(values[row], panel.values[row], equal_nan=True)
    return replace(panel, values=values), truth


def main():
    options = arguments(__doc__).parse_args()
    tills = 200 if options.quick else 1000
    fleets = {
        "quiet": read_panel(simulate_tills(tills, rented=0).readings),
        "noisy": read_panel(simulate_tills(tills, rented=0, receipts=5).readings),
    }
    if (real := options.data / "fleets" / "untouched_1" / "data.parquet").exists() and not options.quick:
        fleets["drugstores"] = read_panel(real)
    for lifelong in False, True:
        print_figures(fleets, lifelong)


def print_figures(fleets, lifelong):
    schemes = [scheme for scheme in (*SCHEMES, *OUTSIDE) if not scheme.sub_daily and (scheme.lifelong or not lifelong)]
    families = sorted({scheme.family for scheme in schemes} - {"composed"})
    print("| Fleet |", " | ".join(families), "| Mean |\n" + "|---" * (len(families) + 2) + "|")
    for name, clean in fleets.items():
        rng, untampered, figures = np.random.default_rng(0), np.array(catch24(clean.values)), []
        for family in families:
            panel, truth = with_family(clean, [s for s in schemes if s.family == family], lifelong, rng)
            model = fit(panel, schemes=[scheme for scheme in SCHEMES if scheme.family not in (family, "composed")])
            ours = apply(model, model.course, panel).frame["score"].fill_null(strategy="min")
            catch = untampered.copy()
            catch[truth] = catch24(panel.values[truth])
            peers = [*peer_scores(catch), *peer_scores(panel_features(panel)[0])]
            figures.append([average_precision_score(truth, scores) for scores in (ours, *peers)])
        rows = np.array([(ours, max(peers)) for ours, *peers in figures])
        cells = [f"{ours:.2f} / {peer:.2f}" for ours, peer in (*rows, rows.mean(axis=0))]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
