"""Detection with no labels, on fleets with known cases: each folder of DATA/fleets has data.parquet and truth.csv."""

from timing import arguments  # isort: skip

import numpy as np
import polars as pl
from labels_fleets import kind_of
from sklearn.metrics import average_precision_score, roc_auc_score

import oddfleet


def overlap(hits):
    """The median intersection over union of the true and the reported period."""
    edges = pl.col("start", "end", "start_true", "end_true").cast(pl.String).str.head(10).str.to_date()
    days = hits.select(edges.cast(pl.Int32)).to_numpy()
    starts, ends = days[:, ::2], days[:, 1::2] + 1
    return float(np.median((ends.min(1) - starts.max(1)).clip(0) / (ends.max(1) - starts.min(1))))


def figures(folder):
    truth = pl.read_csv(folder / "truth.csv", infer_schema=False).cast({"label": int})
    found = oddfleet.scan(folder / "data.parquet").ranking.join(truth, on="entity", suffix="_true").sort("rank")
    row, cases = {"fleet": kind_of(folder.name), "flagged": found["flagged"].mean()}, found["label"]
    if cases.sum():
        row |= {"auc": roc_auc_score(cases, -found["rank"]), "ap": average_precision_score(cases, -found["rank"])}
        row["top 30"] = cases[:30].mean()
    if len(hits := found.filter("flagged", label=1)):
        row |= {"precision": len(hits) / found["flagged"].sum(), "recall": len(hits) / cases.sum()}
        row["period"] = overlap(hits) if "start_true" in hits else None
    return row


def main():
    options = arguments(__doc__).parse_args()
    if not (truths := sorted((options.data / "fleets").glob("*/truth.csv"))):
        raise SystemExit(f"no fleets in {options.data}: give --data")
    rows = pl.DataFrame([figures(truth.parent) for truth in truths[: 1 if options.quick else None]])
    with pl.Config(tbl_cols=-1, float_precision=3, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True):
        print(rows.group_by("fleet", maintain_order=True).mean())


if __name__ == "__main__":
    main()
