"""`scan_table` beside untuned peers on labelled tables: mean ROC-AUC and average precision.

`--data` holds folders of Parquet files whose column `label` is 1 for an odd row, 0 for an ordinary one, or empty.
The second, fourth, ... file of each folder are also reported apart: no default was chosen on those of `wild`.
"""

from timing import THREADS, arguments

# isort: split
import numpy as np
import polars as pl
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from sklearn.metrics import average_precision_score, roc_auc_score

from oddfleet import scan_table

MOST_ROWS = 50_000
MOST_INDICATORS = 50


def oddfleet(frame):
    return scan_table(frame).ranking.sort("row")["score"].to_numpy()


def peer(score_rows):
    """On standardised numbers with the median in gaps, and a 0 or 1 for each of the commonest categories."""

    def score(frame):
        parts = []
        for column in frame:
            if column.dtype.is_numeric():
                column = column.cast(pl.Float64).fill_nan(None)
                values = column.fill_null(column.median() or 0).to_numpy()
                parts.append((values - values.mean()) / (values.std() or 1))
            else:
                commonest = column.drop_nulls().value_counts().sort("count", column.name, descending=True)[column.name]
                parts += [column.eq_missing(value).to_numpy() for value in commonest[:MOST_INDICATORS]]
        return score_rows(np.column_stack(parts).astype(float))

    return score


def isotree(rows):
    from isotree import IsolationForest

    return IsolationForest(nthreads=THREADS).fit(rows).predict(rows)


def unit_price(amount, quantity, product):
    """An auditor's rule: how far a row's unit price is from its product's median, on a log scale."""
    price = (pl.col(amount) / pl.col(quantity)).log()
    gap = (price - price.median().over(product)).abs().fill_nan(0).fill_null(0)
    return lambda frame: frame.select(gap).to_series().to_numpy()


METHODS = {
    "oddfleet": oddfleet,
    "ecod": peer(lambda rows: ECOD().fit(rows).decision_scores_),
    "forest": peer(lambda rows: IForest(random_state=0).fit(rows).decision_scores_),
    "knn": peer(lambda rows: KNN(n_neighbors=10, n_jobs=THREADS).fit(rows).decision_scores_),
    "isotree": peer(isotree),
}


def quality(score, path):
    frame = pl.read_parquet(path)
    frame = frame.gather_every(-(-len(frame) // MOST_ROWS)).sample(fraction=1, shuffle=True, seed=0)
    known = frame["label"].is_not_null().to_numpy()
    pair = frame["label"].to_numpy()[known], score(frame.drop("label"))[known]
    return roc_auc_score(*pair), average_precision_score(*pair)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--folders", nargs="*", default=["audits", "wild", "tables", "mixed"])
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--unit-price", nargs=3, metavar=("AMOUNT", "QUANTITY", "PRODUCT"), help="also this rule")
    given = parser.parse_args()
    methods = {name: METHODS[name] for name in given.methods}
    methods |= {"unit price": unit_price(*given.unit_price)} if given.unit_price else {}
    print("| Folder | Method | AUC, all | AP, all | AUC, every second | AP, every second |")
    for folder in given.folders:
        paths = sorted((given.data / folder).glob("*.parquet"))[: 2 if given.quick else None]
        for name, score in methods.items():
            found = np.array([quality(score, path) for path in paths])
            figures = (*found.mean(axis=0), *found[1::2].mean(axis=0))
            print(f"| {folder} | {name} | {' | '.join(f'{figure:.4f}' for figure in figures)} |", flush=True)
