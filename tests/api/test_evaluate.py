from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from fleet.late_bookers import REHEARSED, SHOPS, blind, readings, verdicts
from fleet.shops import frame_of, name, takings

import oddfleet
from oddfleet import InputError
from oddfleet.evaluation.methods import published_method
from oddfleet.evaluation.scans import blind_method, default_method, trial_of
from oddfleet.evaluation.validation import cross_validate
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.learning.published import Published


def evaluate(labels=None, **options):
    return oddfleet.evaluate(readings(), labels, schemes=REHEARSED, **{"folds": 3, "repeats": 1, **options})


@cache
def limits():
    return evaluate()


def shuffled_auc(method_of, cleared):
    """The mean over several draws of labels that were given to random shops."""
    figures = []
    for seed in range(10):
        shops = map(name, np.random.default_rng(seed).permutation(SHOPS))
        run = with_verdicts(blind(), dict(zip(shops, verdicts(20, cleared).values(), strict=False)))
        figures.append(cross_validate(trial_of(run, 2, 1), method_of(run)).metrics()["value"][0])
    return np.mean(figures)


def test_the_default_is_measured_beside_the_scan_without_labels(tmp_path):
    result = evaluate(verdicts(20, 60), out=tmp_path, k=5)
    taught, without = result.metrics.to_dicts()
    assert (taught["method"], without["method"]) == ("default", "without labels")
    assert taught["average_precision"] > max(0.8, without["average_precision"] + 0.1)
    assert taught["roc_auc_low"] < taught["roc_auc"] <= taught["roc_auc_high"]
    assert "top 5" in result.notes[0] and "120 unknown entities are not scored" in result.notes[1]
    assert pl.read_csv(tmp_path / "evaluation-metrics.csv")["roc_auc"].to_list() == result.metrics["roc_auc"].to_list()
    assert "unknown entities are not scored" in (tmp_path / "evaluation.html").read_text("utf-8")


def test_every_comparison_runs_from_confirmed_cases_alone():
    result = evaluate(list(verdicts(24)), classifier="logistic", keep=10, compare="all", folds=2, rounds=2)
    compared = ["metrics", "approaches", "selectors", "classifiers", "thresholds"]
    assert list(result.tables) == [*compared, "stability", "bootstrap", "hypotheses", "features"]
    assert result.curves["table"].unique(maintain_order=True).to_list() == compared
    assert result.metrics.select("method", "features").row(0) == ("published", 10)
    assert "176 unknown entities count as negative" in result.notes[1]
    assert result.tables["hypotheses"]["hypothesis"][0] in ("rhythm", "runs")
    assert "Importance by hypothesis" in result.to_html()


@pytest.mark.parametrize("cleared", [0, 60])
@pytest.mark.parametrize("selection", [{}, {"keep": 10}])
def test_shuffled_labels_give_the_published_method_chance(selection, cleared):
    method = published_method(Published("logistic", selection=selection))
    assert shuffled_auc(lambda run: method, cleared) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("cleared", [0, 60])
def test_shuffled_labels_give_the_default_no_gain(cleared):
    # Whatever the scan without labels scores here is luck, which the default need not keep.
    luck = shuffled_auc(blind_method, cleared)
    assert min(luck, 0.5) - 0.03 <= shuffled_auc(default_method, cleared) <= luck + 0.03


def test_a_folds_scores_do_not_depend_on_its_own_labels():
    run = with_verdicts(blind(), verdicts(20, 60))
    trial = trial_of(run, 3, 1)
    tested = trial.folds[0] == 0
    flipped = replace(trial, labels=np.where(tested, 1 - trial.labels, trial.labels))
    taught, mistaught = (cross_validate(one, default_method(run)).scores[0] for one in (trial, flipped))
    assert np.array_equal(taught[tested[trial.scored]], mistaught[tested[trial.scored]])
    assert not np.array_equal(taught, mistaught)


def test_without_labels_larger_and_longer_tampering_is_caught_more():
    cuts = limits().metrics.filter(scheme="revenue cut")
    longest = cuts.filter(length=30).sort("size")["flagged"]
    assert longest[0] < 0.1 and longest[-1] > 0.9
    assert cuts.filter(length=3)["flagged"].mean() < longest.mean()
    assert (cuts["top"] >= cuts["flagged"]).all()
    assert limits().tables["schemes"]["scheme"].unique().to_list() == ["rescale"]
    assert limits().unit == "days" and limits().curves is None


def test_a_scan_for_rises_is_tried_on_rises():
    result = oddfleet.evaluate(frame_of(takings(40, 30)), direction="high", schemes=REHEARSED)
    assert result.metrics["scheme"].str.contains("raised").all()
    assert result.metrics["top"].max() > 0.8


def test_one_confirmed_case_is_too_few_to_measure_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="at least 2 confirmed cases"):
        evaluate(verdicts(1), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "selectors, colours"}, "not 'colours'"),
        ({"compare": "all"}, "give --labels"),
        ({"keep": 3}, "give --labels"),
        ({"folds": 1}, "--folds must be 2 or more"),
        ({"unknowns": "zero"}, "--unknowns must be one of"),
        ({"classifier": "oracle"}, "oracle"),
        ({"format": "pdf"}, "--format must be one of"),
        ({"top": 10}, "give k"),
    ],
)
def test_bad_options_are_refused_before_any_reading(options, message):
    with pytest.raises(InputError, match=message):
        oddfleet.evaluate("no such file.csv", **options)
