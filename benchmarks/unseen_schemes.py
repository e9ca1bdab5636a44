"""Average precision on a family of schemes that rehearsal was not told about, beside unsupervised peers.

The schemes run for a period, and then, where that could show at all, from the first reading to the last.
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
from oddfleet.fleet.rehearsal.schemes import Precision, choose_period, plant
from oddfleet.fleet.scoring import apply
from oddfleet.fleet.simulation import simulate_tills

TAMPERED = 0.04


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
    schemes = [scheme for scheme in SCHEMES if not scheme.sub_daily and (scheme.lifelong or not lifelong)]
    families = sorted({scheme.family for scheme in schemes})
    print("| Fleet |", " | ".join(families), "| Mean |\n" + "|---" * (len(families) + 2) + "|")
    for name, clean in fleets.items():
        rng, untampered, figures = np.random.default_rng(0), np.array(catch24(clean.values)), []
        for family in families:
            panel, truth = with_family(clean, [s for s in schemes if s.family == family], lifelong, rng)
            model = fit(panel, schemes=[scheme for scheme in SCHEMES if scheme.family != family])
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
