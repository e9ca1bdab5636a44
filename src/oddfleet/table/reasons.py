"""Why a row scored as it did: the columns to blame, with the values seen and expected."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddfleet.detectors.columns import Column
from oddfleet.detectors.ordinary.model import Blame, OrdinaryRows
from oddfleet.table.scorers import Scorer

CAUSES = 2
_WORTH_TELLING = 0.3
"""A further cause is told if it weighs this much beside the first."""
_REAL_RELIEF = 0.2
"""Of a row's score above the median."""
_TESTED_ROWS = 1000
_TESTED_COLUMNS = 32
_TESTED_CELLS = 20_000_000


def blame_by_replacing(
    rows: np.ndarray, scores: np.ndarray, scorer: Scorer, model: OrdinaryRows, blame: Blame
) -> Blame:
    """For the strangest rows, blame the columns whose expected value would lower this scorer's score the most.

    The other rows keep the default model's blame.
    """
    count = min(_TESTED_COLUMNS, rows.shape[1])
    most = int(np.clip(_TESTED_CELLS // (count * rows.shape[1]), 50, _TESTED_ROWS))
    top = (
        np.flatnonzero(scores > np.partition(scores, -most - 1)[-most - 1])
        if most < len(rows)
        else np.arange(len(rows))
    )
    if not len(top):
        return blame
    suspects, each = model.explain(rows[top], count)[1], np.arange(len(top))
    trials = np.repeat(rows[top][None], count, axis=0)
    for trial, columns, expected in zip(trials, suspects.columns.T, suspects.expected.T, strict=True):
        trial[each, columns] = np.where(np.isnan(trial[each, columns]), np.nan, expected)
    relief = (scores[top] - scorer(trials.reshape(-1, rows.shape[1])).reshape(count, -1)).T.clip(0).round(9)
    # Where no single value brings real relief (correcting one may break a relation), the default's order stays.
    relief[relief.max(axis=1) < _REAL_RELIEF * (scores[top] - np.median(scores))] = 0
    best = np.argsort(-relief, axis=1, kind="stable")[:, : blame.columns.shape[1]]
    total = relief.sum(axis=1, keepdims=True)
    shares = np.where(total > 0, relief / total.clip(1e-30), suspects.shares)
    tested = Blame(blame.columns.copy(), blame.shares.copy(), blame.expected.copy())
    for ours, theirs in (
        (tested.columns, suspects.columns),
        (tested.shares, shares),
        (tested.expected, suspects.expected),
    ):
        ours[top] = np.take_along_axis(theirs, best, axis=1)
    return tested


def reasons(
    rows: np.ndarray, columns: Sequence[Column], blame: Blame, rules_met: Sequence[tuple[str, np.ndarray]] = ()
) -> pl.Series:
    """A sentence for each row, such as "amount is 9500, expected about 120; country is KP, expected FR"."""
    names = pl.Series([f"{column.name} is " for column in columns])
    links = pl.Series([", expected " if column.kind == "category" else ", expected about " for column in columns])
    phrases = [pl.when(pl.Series(met)).then(pl.lit(f"meets the rule {text}")) for text, met in rules_met]
    for cause, told in enumerate(worth_telling(rows, blame).T):
        blamed, expected = blame.columns[:, cause], blame.expected[:, cause]
        seen = rows[np.arange(len(rows)), blamed]
        seen_text, expected_text = texts(columns, blamed, seen), texts(columns, blamed, expected, digits=3)
        # Three digits are enough for an expectation, unless they hide how it differs.
        if len(close := np.flatnonzero(np.abs(seen - expected) < 0.02 * np.abs(expected))):
            expected_text.scatter(close, texts(columns, blamed[close], expected[close]))
        parts = names.gather(blamed), seen_text, links.gather(blamed), expected_text
        phrases.append(pl.when(pl.Series(told)).then(pl.concat_str([pl.lit(part) for part in parts])))
    sentences = pl.select(pl.concat_str(phrases, separator="; ", ignore_nulls=True)).to_series()
    return sentences.replace("", "nothing stands out").alias("reason")


def worth_telling(rows: np.ndarray, blame: Blame) -> np.ndarray:
    """rows x causes: those that weigh enough, and whose value does differ from the expected one."""
    seen = np.take_along_axis(rows, blame.columns, axis=1)
    differs = (seen != blame.expected) & ~(np.isnan(seen) & np.isnan(blame.expected))
    return differs & (blame.shares > 0) & (blame.shares >= _WORTH_TELLING * blame.shares[:, :1])


def texts(columns: Sequence[Column], places: np.ndarray, values: np.ndarray, digits: int = 6) -> pl.Series:
    """Each value, written as the column at its place writes it."""
    written = Column("").texts(values, digits)
    special = np.flatnonzero(np.array([column.kind != "number" for column in columns])[places])
    special = special[np.argsort(places[special], kind="stable")]
    if len(special):
        groups = np.split(special, np.flatnonzero(np.diff(places[special])) + 1)
        written.scatter(
            special, pl.concat([columns[places[group[0]]].texts(values[group], digits) for group in groups])
        )
    return written
