import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from oddfleet.hashing import id_keys
from oddfleet.learning import verdicts
from oddfleet.learning.blending import _places
from oddfleet.learning.calibration import Tail
from oddfleet.learning.likeness import Space
from oddfleet.learning.verdicts import learn_verdicts

COUNT, CASES = 800, 50
TRUTH = np.arange(COUNT) < CASES
KEYS = id_keys(map(str, range(COUNT)))


def world(seed=0, seen=1.0):
    """Features and a prior. The cases differ in six of sixty features; the prior lifts them by `seen`."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(COUNT, 60))
    features[TRUTH, :6] += 2
    features[rng.random(features.shape) < 0.02] = np.nan
    return features, rng.normal(size=COUNT) + seen * TRUTH


def labelled(confirmed, cleared=0):
    labels = np.full(COUNT, np.nan)
    labels[:confirmed], labels[CASES : CASES + cleared] = 1, 0
    return labels


def scores_of(features, prior, labels, keys=KEYS):
    return learn_verdicts(features, prior, labels, keys).scores(features, prior)


def precisions(labels, seen=1.0, worlds=4):
    """Mean average precision on the rows with no label: of the prior, and with the labels."""
    unknown, figures = np.isnan(labels), []
    for seed in range(worlds):
        features, prior = world(seed, seen)
        both = prior, scores_of(features, prior, labels)
        figures.append([average_precision_score(TRUTH[unknown], scores[unknown]) for scores in both])
    return np.mean(figures, axis=0)


@pytest.mark.parametrize(
    ("confirmed", "cleared", "least_gain"), [(1, 0, 0), (2, 0, 0.03), (5, 0, 0.4), (10, 30, 0.6), (25, 375, 0.6)]
)
def test_more_labels_teach_more(confirmed, cleared, least_gain):
    before, after = precisions(labelled(confirmed, cleared))
    assert after >= before + least_gain


def test_all_labels_teach_a_model_for_new_rows():
    taught, fresh = learn_verdicts(*world(), TRUTH.astype(float), KEYS), world(1)
    assert average_precision_score(TRUTH, taught.scores(*fresh)) > 0.9


def test_every_row_confirmed_or_cleared_gives_finite_scores():
    for label in 0.0, 1.0:
        assert np.isfinite(scores_of(*world(), np.full(COUNT, label))).all()


def test_one_label_in_ten_wrong_costs_little():
    labels = labelled(10, 30)
    right = precisions(labels)[1]
    labels[[9, 20, 21]], labels[CASES] = 0, 1
    assert precisions(labels)[1] > right - 0.08


@pytest.mark.parametrize("seen", [0, 1, 4])
def test_shuffled_labels_give_no_gain_and_little_loss(seen):
    shuffles = [np.random.default_rng(seed).permutation(labelled(10, 30)) for seed in range(6)]
    before, after = np.mean([precisions(labels, seen, 2) for labels in shuffles], axis=0)
    # A shuffle confirms a true case or two by chance, and a forest can use even that.
    assert before - 0.02 <= after <= before + 0.03


def test_confirming_one_kind_does_not_bury_another():
    features, prior = world(seen=0)
    others = np.arange(COUNT) >= COUNT - 15
    prior[others] += 12
    scores = scores_of(features, prior, labelled(10))
    assert scores[others].min() > scores[~others & ~TRUTH].max()


def test_cleared_leads_lower_their_like_and_leave_the_rest():
    features, prior = world(seen=8)
    features[TRUTH, :20] += 3
    labels = np.where(np.arange(COUNT) < 10, 0, np.nan)
    taught = learn_verdicts(features, prior, labels, KEYS)
    change = taught.scores(features, prior) - prior
    assert taught.weights == (0, 0)
    assert np.median(change[10:CASES]) < -0.5
    assert np.abs(change[~TRUTH & (prior > 0)]).mean() < 0.1


def test_ordinary_rows_keep_the_scale_of_the_prior():
    features, prior = world()
    features[TRUTH, :12] += 4
    scores = scores_of(features, prior, labelled(10))
    flagged = scores >= Tail.of(prior).cut(scores, 0.1)
    # Likeness is pinned to it. The committee is pinned on held-out scores, which differ a little from the final ones.
    assert np.quantile(scores_of(features, prior, labelled(4)), 0.8) == pytest.approx(np.quantile(prior, 0.8))
    assert np.quantile(scores, 0.8) == pytest.approx(np.quantile(prior, 0.8), abs=0.05)
    assert flagged[10:].sum() >= 10 and TRUTH[flagged].mean() >= 0.9


@pytest.mark.parametrize("sample", [verdicts.SAMPLE_SIZE, 200])
def test_row_order_units_and_threads_do_not_matter(sample, monkeypatch):
    monkeypatch.setattr(verdicts, "SAMPLE_SIZE", sample)
    monkeypatch.setattr(verdicts, "MOST_LEADS", 50)
    monkeypatch.setattr(verdicts, "CHUNK_CELLS", 6000)
    (features, prior), labels = world(), labelled(10, 30)
    monkeypatch.setenv("ODDFLEET_THREADS", "1")
    scores = scores_of(features, prior, labels)
    assert average_precision_score(TRUTH, scores) > 0.8
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    changed = features[::-1] * np.geomspace(1e-3, 1e3, 60) + 7
    np.testing.assert_allclose(scores_of(changed, prior[::-1], labels[::-1], KEYS[::-1])[::-1], scores, atol=1e-9)


def test_a_row_scores_the_same_alone_and_among_its_copies():
    features, prior = world()
    taught, copies = learn_verdicts(features, prior, labelled(10), KEYS), np.full(100, 20)
    np.testing.assert_allclose(taught.scores(features[copies], prior[copies]), taught.scores(features, prior)[20])


def test_gaps_constants_and_infinities_give_finite_scores_but_no_prior_gives_none():
    features, prior = world()
    features[:, 10], features[:, 11], features[3], features[4, 12], prior[[0, 100]] = np.nan, 5, np.nan, np.inf, np.nan
    assert np.array_equal(np.isfinite(scores_of(features, prior, labelled(10, 30))), np.isfinite(prior))


@pytest.mark.parametrize("shape", [(2, 1), (3, 50), (30, 4)])
def test_tiny_tables_of_equal_rows_stay_tied(shape):
    labels = np.r_[1, np.full(shape[0] - 1, np.nan)]
    scores = scores_of(np.ones(shape), np.zeros(shape[0]), labels, KEYS[: shape[0]])
    assert np.isfinite(scores).all() and np.ptp(scores) == 0


def test_the_parts_name_the_features_that_the_confirmed_share():
    features, prior = world()
    taught = learn_verdicts(features, prior, labelled(10), KEYS)
    assert (taught.parts(features[10:CASES], prior[10:CASES])[:, :60].argmax(axis=1) < 6).mean() > 0.9


def test_whitening_is_a_ridge_inverse_of_the_correlations():
    features = np.random.default_rng(0).normal(size=(200, 8)).cumsum(axis=1)
    space = Space.of(features)
    points = space.place(features)
    slow = points @ np.linalg.inv(np.eye(8) + np.corrcoef(points.T) / 2)
    np.testing.assert_allclose(space.whiten(points, 2), slow, atol=1e-9)


def test_places_are_weighted_shares_of_the_rows_above():
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(9, size=(40, 3)).astype(float), rng.uniform(1, 5, 40)
    slow = [[weights @ ((column > one) + (column == one) / 2) for one in column] for column in scores.T]
    np.testing.assert_allclose(_places(scores, weights), np.transpose(slow) / weights.sum())
