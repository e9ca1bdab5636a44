"""The share of false flags on simulated fleets of 1,000 tills, at the default false discovery rate."""

from timing import arguments  # isort: skip

import numpy as np

import oddfleet
from oddfleet.fleet.simulation import simulate_tills


def main():
    seeds = range(1 if arguments(__doc__).parse_args().quick else 5)
    print("| Fleet | Tampered | Flags | False share | Recall |\n|---|---|---|---|---|")
    for name, receipts in (("quiet", 90), ("noisy", 5)):
        for share in (0, 0.01, 0.1):
            figures = []
            for seed in seeds:
                fleet = simulate_tills(1000, rented=share, receipts=receipts, seed=seed)
                labels = oddfleet.scan(fleet.readings).ranking.filter("flagged").join(fleet.truth, on="entity")["label"]
                figures.append((len(labels), 1 - labels.mean() if len(labels) else 0, labels.sum()))
            flags, false, found = np.mean(figures, axis=0)
            recall = f"{found / (1000 * share):.2f}" if share else ""
            print(f"| {name} | {share:.0%} | {flags:.1f} | {false:.2f} | {recall} |", flush=True)


if __name__ == "__main__":
    main()
