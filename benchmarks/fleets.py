"""Detection with no labels, beside untuned outlier detection, on fleets with known cases.

Each folder of DATA/fleets has data.parquet and truth.csv (entity, label; start and end if known). Folders named
KIND_1, KIND_2, ... are averaged.
"""

from timing import arguments  # isort: skip

import numpy as np
import polars as pl
from fleet_peers import peers_of
from sklearn.metrics import average_precision_score, roc_auc_score

import oddfleet


def overlap(hits):
    """The median intersection over union of the true and the reported period."""
    edges = pl.col("start", "end", "start_true", "end_true").cast(pl.String).str.head(10).str.to_date()
    days = hits.select(edges.cast(pl.Int32)).to_numpy()
    starts, ends = days[:, ::2], days[:, 1::2] + 1
    return float(np.median((ends.min(1) - starts.max(1)).clip(0) / (ends.max(1) - starts.min(1))))


def quality(cases, scores):
    return {"auc": roc_auc_score(cases, scores), "ap": average_precision_score(cases, scores)}


def ours(path, truth, time):
    found = oddfleet.scan(path, time=time).ranking.join(truth, on="entity", suffix="_true").sort("rank")
    row, cases = {"method": "oddfleet", "flagged": found["flagged"].mean()}, found["label"]
    if cases.sum():
        row |= quality(cases, -found["rank"]) | {"top 30": cases[:30].mean()}
    if len(hits := found.filter("flagged", label=1)):
        row |= {"precision": len(hits) / found["flagged"].sum(), "recall": len(hits) / cases.sum()}
        row["period"] = overlap(hits) if "start_true" in hits else None
    yield row


def peers(path, truth, time):
    if truth["label"].sum():
        entities, scores = peers_of(path, time)
        cases = pl.Series(entities.tolist()).replace_strict(truth["entity"], truth["label"])
        yield from ({"method": name, **quality(cases, scores[name])} for name in scores)


SIDES = {"oddfleet": [ours], "peers": [peers], "both": [ours, peers]}


def figures(folder, options):
    path, truth = folder / "data.parquet", pl.read_csv(folder / "truth.csv", infer_schema=False).cast({"label": int})
    time = next((name for name in pl.read_parquet_schema(path) if name in options.time), None)
    for side in SIDES[options.side]:
        yield from ({"fleet": folder.name.rsplit("_", 1)[0], **row} for row in side(path, truth, time))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the fleets whose names start so")
    parser.add_argument("--time", nargs="+", default=[], help="columns that are the time, in the fleets that have them")
    parser.add_argument("--side", choices=SIDES, default="both")
    options = parser.parse_args()
    folders = [truth.parent for truth in sorted((options.data / "fleets").glob("*/truth.csv"))]
    if not (folders := [folder for folder in folders if folder.name.startswith(tuple(options.only))]):
        raise SystemExit(f"no such fleets in {options.data}: give --data")
    rows = [row for folder in folders[: 1 if options.quick else None] for row in figures(folder, options)]
    means = pl.DataFrame(rows, infer_schema_length=None).group_by("fleet", "method", maintain_order=True).mean()
    print(means.write_csv(float_precision=3))


if __name__ == "__main__":
    main()
