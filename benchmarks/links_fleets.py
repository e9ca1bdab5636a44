"""Rings and feeders, on each folder of DATA/links: data.parquet, sites.csv, truth.csv and any totals.parquet."""

from timing import arguments  # isort: skip

import polars as pl
from sklearn.metrics import average_precision_score

import oddfleet


def main():
    asked = arguments(__doc__).parse_args()
    folders = sorted(path.parent for path in asked.data.glob("links/*/truth.csv"))
    print("| Fleet | Average precision | Precision | Recall |\n|---|---|---|---|")
    for folder in folders[:1] if asked.quick else folders:
        ties, totals = pl.read_csv(folder / "sites.csv").columns[1:], folder / "totals.parquet"
        options = {"parent": ties[0], "totals": totals} if totals.exists() else {"link": ties}
        ranking = oddfleet.scan(folder / "data.parquet", sites=folder / "sites.csv", **options).ranking
        rows = ranking.join(pl.read_csv(folder / "truth.csv", schema_overrides={"entity": pl.String}), on="entity")
        precision, recall = rows.filter("flagged")["label"].mean() or 0, rows.filter(label=1)["flagged"].mean()
        average = average_precision_score(rows["label"], -rows["rank"])
        print(f"| {folder.name} | {average:.2f} | {precision:.2f} | {recall:.2f} |", flush=True)


if __name__ == "__main__":
    main()
