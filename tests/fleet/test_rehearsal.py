"""What keeps rehearsal honest: nobody is scored by trees that saw it, and probable cheats teach nothing."""

import numpy as np
import pytest

from oddfleet.fleet.evidence import rehearsed
from oddfleet.fleet.evidence.rehearsed import FOLDS, Lessons, Rehearsal
from oddfleet.fleet.rehearsal.copies import Copies

SIZE, COLUMNS = 600, 2
FOLD = np.arange(SIZE) % FOLDS


def fitted(features, copies):
    tampered = Copies(copies, np.arange(len(copies)) % SIZE, np.full(len(copies), "level"))
    nothing = np.zeros(COLUMNS)
    lessons = Lessons.of(features, FOLD, tampered.none(), tampered, np.arange(COLUMNS), nothing, nothing > 0, 0)
    return Rehearsal.fit(lessons, np.abs(features).max(axis=1))


def fleet():
    rng = np.random.default_rng(0)
    return rng.normal(size=(SIZE, COLUMNS)).astype(np.float32), rng.normal(size=(2 * SIZE, COLUMNS)).astype(np.float32)


def test_an_entity_is_scored_by_trees_that_saw_none_of_its_copies():
    """Only the copies of one fold have a mark. The trees of the other folds learn it; that fold's own cannot."""
    features, copies = fleet()
    copies[np.tile(FOLD, 2) == 0, 0] += 8
    marked = features.copy()
    marked[:, 0] += 8
    odds = fitted(features, copies).weigh(marked, FOLD).strength
    assert odds[FOLD == 0].mean() < 1 and odds[FOLD != 0].mean() > 3


def test_many_cheats_of_one_kind_do_not_vouch_for_each_other(monkeypatch):
    features, copies = fleet()
    features[:60, 0] += 8
    copies[:, 0] += 8
    assert fitted(features, copies).weigh(features, FOLD).strength[:60].mean() > 4
    # Left among the honest, a tenth of the fleet caps the odds at ten to one.
    monkeypatch.setattr(rehearsed, "trusted", lambda lessons, suspicion: np.ones(lessons.size))
    assert fitted(features, copies).weigh(features, FOLD).strength[:60].mean() == pytest.approx(np.log(10), abs=0.7)
