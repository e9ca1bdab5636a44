"""Re-rank a scanned fleet from verdicts, without recomputing any feature."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.notes import Note, listed, noted
from oddfleet.errors import InputError
from oddfleet.fleet.probability import KIND as PROBABILITY
from oddfleet.fleet.probability import unlabelled_chances, with_chances
from oddfleet.fleet.published import PUBLISHED_CUT, learn_published, published_scores
from oddfleet.fleet.ranking import attributes_of
from oddfleet.fleet.reasons.likeness import likeness_reasons, published_reasons
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import NO_EVIDENCE
from oddfleet.hashing import id_keys
from oddfleet.learning.calibration import TAIL_SHARE, Tail
from oddfleet.learning.chances import are_enough
from oddfleet.learning.classifiers import check_classifier
from oddfleet.learning.likeness import GOOD_FAITH
from oddfleet.learning.saved_classifier import SavedClassifier
from oddfleet.learning.verdicts import Taught, learn_verdicts

METHODS = ("default", "published")
FAILING = 1 / 3
"""Once more than this share of the judged leads are cleared, a lead's flag is no longer kept for its own sake."""
_KIND = "verdicts"


def check_method(method: str, classifier: str | None = None) -> None:
    if method not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {method!r}")
    if classifier is not None:
        check_classifier(classifier)


def is_published(settings: Mapping[str, Any]) -> bool:
    return bool(settings.get("classifier")) or settings.get("method") == "published"


def with_verdicts(run: Run, labels: Mapping[str, int], method: str | None = None, classifier: str | None = None) -> Run:
    """The run as it is with these verdicts and no others: 1 confirmed, 0 cleared. Unknown ids are left out.

    The method is the run's own, unless one is named. A `classifier` implies the published method.
    """
    asked = {"method": method, "classifier": classifier} if method or classifier else run.settings
    check_method(asked.get("method") or "default", asked.get("classifier"))
    if not set(labels.values()) <= {0, 1}:
        raise InputError("a verdict is 1 for confirmed or 0 for cleared; leave unknown entities out")
    verdicts = _by_row(run, labels)
    known = np.flatnonzero(verdicts == verdicts)
    given = dict(zip(run.blind["entity"].gather(known), map(int, verdicts[known]), strict=True))
    inherited = run.taught if run.settings.get("model") else None
    run, pooled = replace(_untaught(run), labels=given), verdicts[run.pool]
    # What came with a model was learnt from other labels, which this folder's first few must not replace.
    if inherited and not are_enough(pooled):
        return with_taught(run, inherited)
    if is_published(asked):
        saved, steps = learn_published(run, pooled, pool_keys(run), asked.get("classifier") or "forest")
        return with_taught(run, saved, [noted(_KIND, "Verdicts: {steps}", steps=" ".join(steps))])
    taught = _learn(run, pooled, pool_keys(run)) if _teaching(run, pooled) else None
    moved = np.isfinite(np.where((prior := _prior(run)) == -np.inf, taught.stand_in if taught else np.nan, prior))
    return with_taught(run, taught, _left_out(len(given) - int((moved & (pooled == pooled)).sum())))


def with_taught(run: Run, taught: Taught | SavedClassifier | None, notes: Sequence[Note] = ()) -> Run:
    """Apply what verdicts taught, perhaps on other entities. The run's own `labels` stay marked."""
    run = replace(_untaught(run), labels=run.labels, taught=taught)
    if taught is None:
        run = _settled(run, run.scores, run.cut, notes) if run.labels else run
        return with_chances(run, unlabelled_chances(run))
    if isinstance(taught, SavedClassifier):
        run = _settled(run, published_scores(run, taught), PUBLISHED_CUT, [*_published_notes(run, taught), *notes])
        return with_chances(replace(run, reasons=published_reasons(run, taught)), taught.chances)
    scores, cut = _rescored(run, taught, pool_labels(run))
    run = _settled(run, scores, cut, [*_taught_notes(run, taught), *notes])
    reasons = likeness_reasons(run, taught, _prior(run, run.blind["score"].to_numpy()), _attributes(run))
    return with_chances(replace(run, reasons=reasons), taught.chances)


def scores_from(run: Run, labels: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, float]:
    """The default's scores and cut alone, from a label (or NaN) and a key for each entity of the pool."""
    run = _untaught(run)
    return _rescored(run, _learn(run, labels, keys), labels) if _teaching(run, labels) else (run.scores, run.cut)


def pool_labels(run: Run) -> np.ndarray:
    return _by_row(run, run.labels)[run.pool]


def without_verdict_notes(notes: tuple[Note | str, ...]) -> tuple[Note | str, ...]:
    return tuple(note for note in notes if isinstance(note, str) or note.kind not in (_KIND, PROBABILITY))


def pool_keys(run: Run) -> np.ndarray:
    return id_keys(run.blind["entity"].gather(run.pool).to_list(), run.model.seed)


def _by_row(run: Run, labels: Mapping[str, int]) -> np.ndarray:
    ids, values = pl.Series(list(labels), dtype=pl.String), pl.Series(np.array(list(labels.values()), float))
    return run.blind["entity"].replace_strict(ids, values, default=np.nan, return_dtype=pl.Float64).to_numpy()


def _untaught(run: Run) -> Run:
    return replace(
        run,
        scores=run.blind["score"].to_numpy(),
        cut=run.cut if run.blind_cut is None else run.blind_cut,
        notes=without_verdict_notes(run.notes),
        labels={},
        taught=None,
        blind_cut=None,
        reasons={},
    )


def _prior(run: Run, scores: np.ndarray | None = None) -> np.ndarray:
    """The pool's scores: minus infinity for none, or NaN where `--since` or `--direction` forbids moving it."""
    scores = (run.scores if scores is None else scores)[run.pool]
    return np.where(
        (scores == scores) & (scores != NO_EVIDENCE), scores, np.nan if run.since or run.model.direction else -np.inf
    )


def _attributes(run: Run) -> pl.DataFrame | None:
    attributes = attributes_of(run.blind)
    return attributes[run.pool] if attributes.width and run.settings.get("attributes") is not False else None


def _tail(run: Run) -> Tail | None:
    """A named detector's scores have a scale of their own."""
    return None if run.settings.get("detector") else run.model.tail


def _teaching(run: Run, labels: np.ndarray) -> bool:
    return bool(np.isfinite(labels + _prior(run)).any())


def _learn(run: Run, labels: np.ndarray, keys: np.ndarray) -> Taught:
    own = run.model.observer.positions("custom").tolist()
    return learn_verdicts(run.features, _prior(run), labels, keys, _tail(run), _attributes(run), own)


def _rescored(run: Run, taught: Taught, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """A lead keeps its flag, however unlike the confirmed it is, until cleared leads speak against it."""
    prior, scores, fdr = _prior(run), run.scores.copy(), run.settings["fdr"]
    learnt = taught.scores(run.features, prior, _attributes(run))
    scores[run.pool] = np.where(np.isnan(learnt), scores[run.pool], learnt)
    if taught.chances and taught.chances.labels:
        cut = taught.chances.cut(scores, fdr)
    else:
        cut = tail.cut(scores, fdr) if (tail := _tail(run)) else run.cut
    leads = np.flatnonzero(prior >= run.cut)
    if (labels[leads] == 0).sum() <= FAILING * ((labels[leads] >= 0).sum() + GOOD_FAITH):
        margin = prior[leads] + taught.discounts(run.features[leads]) - run.cut
        kept = run.pool[leads[margin >= 0]]
        scores[kept] = np.maximum(scores[kept], cut + 1e-3 * margin[margin >= 0])
    return scores, cut


def _settled(run: Run, scores: np.ndarray, cut: float, notes: Sequence[Note]) -> Run:
    """A cleared entity scores as an ordinary one at most, so that it takes no place among the leads."""
    scores = run.with_spread(scores)
    if (cleared := _by_row(run, run.labels) == 0).any() and (known := scores[scores == scores]).size:
        ordinary = min(float(np.quantile(known, 1 - TAIL_SHARE)), np.nextafter(cut, -np.inf))
        scores = np.where(cleared, np.minimum(scores, ordinary), scores)
    return replace(run, scores=scores, cut=cut, blind_cut=run.cut, notes=(*run.notes, *notes))


def _left_out(count: int) -> list[Note]:
    wording = (
        "Verdicts: {count:,} marked, but not learnt from: no period of the kind asked about, or no stored features."
    )
    return [noted(_KIND, wording, count=count)] if count else []


def _taught_notes(run: Run, taught: Taught) -> list[Note]:
    if not len(taught.likeness.confirmed):
        return [noted(_KIND, "Verdicts: none confirms a case, so they only lower the entities like a cleared lead.")]
    wording = (
        "Verdicts: likeness to the confirmed cases has {likeness:.0%} of the weight in the ranking, and classifiers "
        "trained on the labels have {committee:.0%}."
    )
    notes = [noted(_KIND, wording, likeness=taught.weights[0], committee=taught.weights[1])]
    names = [attribute.name for attribute in taught.joined.attributes] if taught.joined else []
    if used := [name for name in names if name in run.blind.columns]:
        wording = "Verdicts: the classifiers also see {names}; --no-attributes leaves attributes out."
        notes.append(noted(_KIND, wording, names=listed(used)))
    if absent := [name for name in names if name not in used]:
        wording = "Verdicts: the model also learnt from {names}, which these entities lack; give them in --sites."
        notes.append(noted(_KIND, wording, names=listed(absent)))
    return notes


def _published_notes(run: Run, saved: SavedClassifier) -> list[Note]:
    wording = "Verdicts: scores come from the published method, with the {classifier} classifier."
    notes = [noted(_KIND, wording, classifier=saved.name)]
    if outside := len(run.blind) - len(run.pool):
        wording = "Verdicts: {count:#entity} that the default ranks low have no stored features, and score 0."
        notes.append(noted(_KIND, wording, count=outside))
    return notes
