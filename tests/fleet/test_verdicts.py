import numpy as np
import polars as pl
import pytest
from fleet.late_bookers import CASES, HALVED, NEWCOMER, REHEARSED, SHOPS, blind, readings, verdicts
from fleet.shops import name
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score

import oddfleet
from oddfleet import InputError
from oddfleet.features import CATALOGUE
from oddfleet.fleet.published import hypothesis_columns
from oddfleet.fleet.verdicts import with_taught, with_verdicts


def precision(run, labels):
    """Average precision on the shops that have no label."""
    rest = run.ranking.filter(~pl.col("entity").is_in([*labels, HALVED]))
    return average_precision_score(rest["entity"] < name(CASES), -rest["rank"])


def row_of(run, entity):
    return run.ranking.filter(entity=entity).row(0, named=True)


@pytest.mark.parametrize("labels", [verdicts(5), verdicts(10), verdicts(10, 30)])
def test_a_few_confirmed_cases_of_an_unrehearsed_scheme_halve_the_error(labels):
    assert 1 - precision(with_verdicts(blind(), labels), labels) < (1 - precision(blind(), labels)) / 2


def test_one_label_does_no_harm():
    assert precision(with_verdicts(blind(), verdicts(1)), verdicts(1)) >= precision(blind(), verdicts(1))


def test_with_all_labels_no_cleared_shop_is_flagged_and_none_is_new():
    ranking = with_verdicts(blind(), verdicts(CASES, SHOPS - CASES)).ranking
    assert ranking["known"].null_count() == 0
    assert set(ranking.filter("flagged")["known"]) == {"confirmed"}


def test_one_label_in_ten_wrong_still_halves_the_error():
    labels = verdicts(10, 30) | {name(9): 0, name(10): 0, name(CASES): 1, name(CASES + 1): 1}
    assert 1 - precision(with_verdicts(blind(), labels), labels) < (1 - precision(blind(), labels)) / 2


def test_labels_given_to_random_shops_give_no_gain():
    gains = []
    for seed in range(30):
        shops = map(name, np.random.default_rng(seed).permutation(SHOPS))
        labels = dict(zip(shops, verdicts(10, 30).values(), strict=False))
        gains.append(precision(with_verdicts(blind(), labels), labels) - precision(blind(), labels))
    assert np.mean(gains) == pytest.approx(0, abs=0.03)


def test_a_case_unlike_the_confirmed_stays_flagged_with_its_own_reason():
    after, before = row_of(with_verdicts(blind(), verdicts(10)), HALVED), row_of(blind(), HALVED)
    assert after["flagged"] and after["reason"] == before["reason"]


def test_known_shops_are_marked_and_new_leads_say_what_they_share():
    run = with_verdicts(blind(), verdicts(10, 3))
    assert dict(run.ranking["known"].value_counts().rows()) == {"confirmed": 10, "cleared": 3, None: SHOPS - 13}
    leads = run.ranking.filter(pl.col("known").is_null(), pl.col("entity") < name(CASES)).head(8)
    assert leads["reason"].str.contains("like the confirmed cases in the .* of revenue").sum() >= 6
    assert "of the weight in the ranking" in " ".join(map(str, run.notes))


@pytest.mark.parametrize("method", ["default", "published"])
def test_a_cleared_lead_leaves_the_top(method):
    cleared = row_of(with_verdicts(blind(), verdicts(5) | {HALVED: 0}, method), HALVED)
    assert not cleared["flagged"] and cleared["rank"] > SHOPS / 10


def test_verdicts_replace_earlier_ones_so_undo_restores_the_scan():
    taught = with_verdicts(blind(), verdicts(10, 30))
    assert_frame_equal(with_verdicts(taught, verdicts(3)).ranking, with_verdicts(blind(), verdicts(3)).ranking)
    undone = with_verdicts(taught, {})
    assert_frame_equal(undone.ranking, blind().ranking)
    assert (undone.notes, undone.cut) == (blind().notes, blind().cut)


def test_what_was_taught_scores_a_run_that_has_no_labels():
    taught = with_verdicts(blind(), verdicts(10))
    np.testing.assert_array_equal(with_taught(blind(), taught.taught).scores, taught.scores)


def test_a_label_on_a_shop_with_too_little_history_only_marks_it():
    run = with_verdicts(blind(), {NEWCOMER: 1, "no such shop": 1})
    np.testing.assert_array_equal(run.scores, blind().scores)
    assert run.labels == {NEWCOMER: 1}
    assert "1 marked, but not learnt from" in " ".join(map(str, run.notes))


def test_a_scan_reports_unknown_ids_and_conflicts_whatever_the_row_order():
    labels = [*verdicts(10).items(), ("nowhere", 1), (name(11), 1), (name(11), 0)]
    result = oddfleet.scan(readings().reverse(), labels[::-1], schemes=REHEARSED)
    notes = " ".join(result.notes)
    assert "not in the readings: 'nowhere'" in notes and "conflicting labels as unknown: 'shop0011'" in notes
    assert_frame_equal(result.ranking, with_verdicts(blind(), verdicts(10)).ranking)


def test_a_classifier_implies_the_published_method():
    run = with_verdicts(blind(), verdicts(12, 30), classifier="logistic")
    assert "published method, with the logistic classifier" in " ".join(map(str, run.notes))
    assert precision(run, verdicts(12, 30)) > 0.5
    assert run.ranking["score"].drop_nulls().is_between(0, 1).all() and row_of(run, NEWCOMER)["score"] is None


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ({name(0): 2}, {}, "1 for confirmed or 0 for cleared"),
        ({name(0): 1}, {"method": "best"}, "--method must be one of"),
        ({name(0): 0}, {"method": "published"}, "at least one confirmed case"),
    ],
)
def test_bad_verdicts_are_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        with_verdicts(blind(), labels, **options)


def test_the_published_method_sees_the_papers_features_alone():
    columns = blind().model.observer.columns
    seen = {columns[at].name.rpartition(": ")[2] for at in hypothesis_columns(blind())}
    assert seen == {feature.name for feature in CATALOGUE}
