import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.exports import noted, saved

from oddfleet import InputError
from oddfleet.data.known.labels import read_labels
from oddfleet.data.options import ReadOptions

ENTITIES = np.array(["007", "1", "12", "K-9"], object)
NAN = np.nan


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("entity,label\n007,1\n12,0\nK-9,\n", [1, NAN, 0, NAN]),
        ("Urteil;Kasse\nja;7\nNein;k-9\n", [1, NAN, NAN, 0]),
        ("till,verdict,note,time\n1, Confirmed ,x,01/02/2024\n12,CLEARED,no,01/03/2024\n", [NAN, 1, 0, NAN]),
        ("label,id\n1,12\n0,1\n", [NAN, 0, 1, NAN]),
        ("K-9,yes\n007,no\n", [0, NAN, NAN, 1]),
        ("1,0\n12,1\n", [NAN, 0, 1, NAN]),
        ("K-9\n007\n", [1, NAN, NAN, 1]),
        ("K-9\n12\n1\n", [NAN, 1, 1, 1]),
        ("12", [NAN, NAN, 1, NAN]),
        ("K-9,007,12\n", [1, NAN, 1, 1]),
        ("till\n12\n\n1\n", [NAN, 1, 1, NAN]),
        ("till,date,note\n12,2024-01-05,rented\n", [NAN, NAN, 1, NAN]),
        ("entity,rank,score,flagged,label\n12,1,9.5,true,\n1,2,3.5,true,0\n007,3,1.5,false,1\n", [1, 0, NAN, NAN]),
        ("entity,label\n", [NAN] * 4),
    ],
)
def test_label_files(text, expected, tmp_path):
    np.testing.assert_array_equal(
        read_labels(saved(tmp_path, text), ENTITIES, ReadOptions(separator="|")).values, expected
    )


@pytest.mark.parametrize(
    "labels",
    [
        [1, "K-9"],
        {"1", "K-9"},
        np.array(["1", "K-9"]),
        pl.Series(["1", "K-9"]),
        pd.Series(["1", "K-9"]),
        {1: True, "K-9": "yes", 12: None},
        pd.Series({"1": 1, "K-9": 1}),
        [(1, 1), ("K-9", 1.0)],
        pd.DataFrame({"till": ["1", "K-9"], "label": [True, True]}),
    ],
)
def test_labels_from_python(labels):
    np.testing.assert_array_equal(read_labels(labels, ENTITIES).values, [NAN, 1, NAN, 1])


def test_unknown_ids_and_conflicts_are_reported():
    labels = read_labels([("1", 1), ("1", 0), ("12", 1), ("12", 1), ("gone", 1)], ENTITIES)
    np.testing.assert_array_equal(labels.values, [NAN, NAN, 1, NAN])
    assert noted(labels, "1 label", "'gone'") and noted(labels, "conflicting", "'1'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("entity,label\n1,1\n12,perhaps\n", "'perhaps', which is no label"),
        ("entity,rank,score,flagged\n1,1,2.5,true\n", "ranking has no column of labels"),
        ("entity,tulos\n1,petos\n12,puhdas\n", "no column holds labels"),
        ("entity,label\nx,1\ny,0\n", "no id in 'entity'"),
    ],
)
def test_what_could_be_misread_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        read_labels(saved(tmp_path, text), ENTITIES)
