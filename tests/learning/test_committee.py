import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from oddfleet.hashing import id_keys
from oddfleet.learning.calibration import Tail, chance_of
from oddfleet.learning.chances import calibrated, estimated
from oddfleet.learning.committee.attributes import learn_attributes
from oddfleet.learning.committee.forest import Forest, _grow, grow_forest
from oddfleet.learning.verdicts import learn_verdicts

COUNT = 4000
KEYS = id_keys(map(str, range(COUNT)))


def world():
    """Cases are common where two features agree in sign and are large, which no likeness shows, and in one zone."""
    rng = np.random.default_rng(0)
    features, zone = rng.normal(size=(COUNT, 12)), rng.integers(30, size=COUNT)
    truth = rng.random(COUNT) < chance_of(-4.5 + 5 * (features[:, 0] * features[:, 1] > 1) + 4 * (zone == 7))
    sites = pl.DataFrame({"zone": zone.astype(str), "name": np.arange(COUNT).astype(str), "same": np.ones(COUNT)})
    return features, rng.normal(size=COUNT), truth, sites


def taught_on(count, attributes=True):
    features, prior, truth, sites = world()
    labels, sites = np.where(np.arange(COUNT) < count, truth, np.nan), sites if attributes else None
    taught = learn_verdicts(features, prior, labels, KEYS, attributes=sites)
    return taught, taught.scores(features, prior, sites)[2500:], truth[2500:]


def test_the_ranking_grows_with_the_labels_and_with_attributes():
    few, many, bare = (average_precision_score(*taught_on(*given)[:0:-1]) for given in [(150,), (2500,), (2500, False)])
    assert many > max(2 * few, bare + 0.01)


def test_enough_labels_calibrate_each_fifth():
    taught, scores, truth = taught_on(2500)
    assert taught.chances.labels == 2500
    assert [one.name for one in taught.joined.attributes] == ["zone"]
    for fifth in np.array_split(np.argsort(scores), 5):
        assert taught.chances.of(scores[fifth]).mean() == pytest.approx(truth[fifth].mean(), abs=0.05)


def test_rows_without_a_prior_are_ranked_once_enough_of_them_have_labels():
    features, prior, truth, _ = world()
    prior[::10] = -np.inf
    for count, ranked in (200, False), (400, True):
        taught = learn_verdicts(features, prior, np.where(np.arange(COUNT) < count, truth, np.nan), KEYS)
        assert set(np.isfinite(taught.scores(features, prior)[::10])) == {ranked}


@pytest.mark.parametrize(("cases", "cleared"), [(200, 200), (150, 600)])
def test_labels_picked_for_their_outcome_do_not_calibrate(cases, cleared):
    truth = np.arange(COUNT) < 200
    scores, labels = np.random.default_rng(0).normal(size=COUNT) + 2 * truth, np.full(COUNT, np.nan)
    labels[:cases], labels[200 : 200 + cleared] = 1, 0
    assert calibrated(scores, scores, labels) is None
    assert estimated(scores, Tail.of(scores), None, scores, labels).share == pytest.approx(0.05, abs=0.04)


def test_inspections_of_the_leads_calibrate_without_accusing_the_rest():
    rng = np.random.default_rng(0)
    truth = rng.random(COUNT) < chance_of(2 * (scores := rng.normal(size=COUNT)) - 4)
    chances = calibrated(scores, scores, np.where(scores > 1.2, truth, np.nan))
    assert chances.of(scores[scores > 1.2]).mean() == pytest.approx(truth[scores > 1.2].mean(), abs=0.03)
    assert chances.of(scores[scores < 0]).mean() < 0.08


def test_an_attribute_never_encodes_its_own_label_and_takes_any_type():
    rng = np.random.default_rng(0)
    target, days = (rng.random(2000) < 0.3).astype(float), rng.integers(900, size=2000)
    sites = pl.DataFrame({"street": days.astype(str), "built": pl.Series(days).cast(pl.Date), "none": [None] * 2000})
    learnt, own = learn_attributes(sites, target, np.ones(2000), np.arange(2000) % 10)
    assert [one.name for one in learnt] == ["street", "built"]
    assert abs(np.corrcoef(own[:, 0], target)[0, 1]) < 0.08
    assert [one.of(pl.DataFrame({"street": ["new"]}))[0] for one in learnt] == [0, 0]


def test_the_forest_votes_as_a_plain_walk_does():
    features, _, truth, _ = world()
    forest = grow_forest(points := features[:200].astype(np.float32), truth[:200] * 1.0, np.ones(200), np.arange(12))[0]

    def walk(tree, row, at=0):
        child, value = forest.child[tree, at], forest.value[tree, at]
        return walk(tree, row, child + (row[forest.feature[tree, at]] > value)) if child else value

    assert forest.votes(points)[:5].tolist() == [[walk(tree, row) for row in points] for tree in range(5)]
    with pytest.raises(ValueError, match="do not describe trees"):
        forest.votes(points[:, :2])


def test_each_leaf_holds_the_weighted_share_of_its_own_rows():
    rng, (features, _, truth, _) = np.random.default_rng(0), world()
    points, target, weight = features[:300].astype(np.float32), truth[:300] * 1.0, rng.uniform(0.2, 1, 300)
    feature, child, value = np.zeros((1, 601), np.int32), np.zeros((1, 601), np.int32), np.zeros((1, 601), np.float32)
    tree = feature[0], child[0], value[0]
    _grow(points.T.copy(), target, weight, np.arange(300), np.arange(12), rng.random(999), 4, 5, *tree)
    numbered = np.where(child == 0, np.arange(601, dtype=np.float32), value)
    leaves = Forest(feature, child, numbered).votes(points)[0].astype(int)
    assert len(set(leaves)) > 5 and np.bincount(leaves)[leaves].min() >= 5
    shares = [np.average(target[leaves == leaf], weights=weight[leaves == leaf]) for leaf in leaves]
    np.testing.assert_allclose(value[0, leaves], shares, atol=1e-6)
