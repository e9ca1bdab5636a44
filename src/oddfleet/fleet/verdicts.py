"""Re-rank a scanned fleet from verdicts, without recomputing any feature."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.notes import Note, noted
from oddfleet.errors import InputError
from oddfleet.fleet.reasons.likeness import likeness_reasons, published_reasons
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import NO_EVIDENCE
from oddfleet.hashing import id_keys
from oddfleet.learning.calibration import TAIL_SHARE, Tail
from oddfleet.learning.classifiers import check_classifier
from oddfleet.learning.verdicts import Taught, learn_verdicts

METHODS = ("default", "published")
_KIND = "verdicts"


def check_method(method: str, classifier: str | None = None) -> None:
    if method not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {method!r}")
    if classifier is not None:
        check_classifier(classifier)


def with_verdicts(run: Run, labels: Mapping[str, int], method: str = "default", classifier: str | None = None) -> Run:
    """The run as it is with these verdicts and no others: 1 confirmed, 0 cleared. Unknown ids are left out.

    A `classifier` implies the published method, whose model is not plain arrays and so leaves `taught` empty.
    """
    check_method(method, classifier)
    if not set(labels.values()) <= {0, 1}:
        raise InputError("a verdict is 1 for confirmed or 0 for cleared; leave unknown entities out")
    verdicts = _by_row(run, labels)
    known = np.flatnonzero(verdicts == verdicts)
    given = dict(zip(run.blind["entity"].gather(known), map(int, verdicts[known]), strict=True))
    run, pooled = replace(_untaught(run), labels=given), verdicts[run.pool]
    if method == "published" or classifier:
        return _with_published(run, pooled, classifier or "forest")
    if not (teaching := _teaching(run, pooled)):
        return _settled(run, run.scores, run.cut, _left_out(len(given))) if given else run
    run = with_taught(run, _learn(run, pooled, pool_keys(run)))
    return replace(run, notes=(*run.notes, *_left_out(len(given) - teaching)))


def with_taught(run: Run, taught: Taught) -> Run:
    """Apply what verdicts taught, perhaps on other entities. The run's own `labels` stay marked."""
    run = replace(_untaught(run), labels=run.labels)
    note = noted(
        _KIND,
        "Verdicts: likeness to the confirmed cases has {weight:.0%} of the weight in the ranking.",
        weight=taught.say,
    )
    if not len(taught.likeness.confirmed):
        note = noted(_KIND, "Verdicts: none confirms a case, so they only lower the entities like a cleared lead.")
    run = replace(_settled(run, *_rescored(run, taught), [note]), taught=taught)
    return replace(run, reasons=likeness_reasons(run, taught))


def scores_from(run: Run, labels: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, float]:
    """The default's scores and cut alone, from a label (or NaN) and a key for each entity of the pool."""
    run = _untaught(run)
    return _rescored(run, _learn(run, labels, keys)) if _teaching(run, labels) else (run.scores, run.cut)


def without_verdict_notes(notes: tuple[Note | str, ...]) -> tuple[Note | str, ...]:
    return tuple(note for note in notes if isinstance(note, str) or note.kind != _KIND)


def pool_keys(run: Run) -> np.ndarray:
    return id_keys(run.blind["entity"].gather(run.pool).to_list(), run.model.seed)


def hypothesis_columns(run: Run) -> np.ndarray:
    """The positions of the features that the published method sees."""
    return run.model.observer.positions("catalogue", "custom")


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


def _prior(run: Run) -> np.ndarray:
    """The pool's scores, with NaN where no verdict may move one, as for a period before `--since`."""
    return np.where(run.scores == NO_EVIDENCE, np.nan, run.scores)[run.pool]


def _tail(run: Run) -> Tail | None:
    """A named detector's scores have a scale of their own."""
    return None if run.settings.get("detector") else run.model.tail


def _teaching(run: Run, labels: np.ndarray) -> int:
    return int(np.count_nonzero(~np.isnan(labels + _prior(run))))


def _learn(run: Run, labels: np.ndarray, keys: np.ndarray) -> Taught:
    return learn_verdicts(run.features, _prior(run), labels, keys, _tail(run))


def _rescored(run: Run, taught: Taught) -> tuple[np.ndarray, float]:
    scores, learnt = run.scores.copy(), taught.scores(run.features, _prior(run))
    scores[run.pool] = np.where(np.isnan(learnt), scores[run.pool], learnt)
    return scores, tail.cut(scores, run.settings["fdr"]) if (tail := _tail(run)) else run.cut


def _settled(run: Run, scores: np.ndarray, cut: float, notes: list[Note]) -> Run:
    """A cleared entity scores as an ordinary one at most, so that it takes no place among the leads."""
    if (cleared := _by_row(run, run.labels) == 0).any() and (known := scores[scores == scores]).size:
        ordinary = min(float(np.quantile(known, 1 - TAIL_SHARE)), np.nextafter(cut, -np.inf))
        scores = np.where(cleared, np.minimum(scores, ordinary), scores)
    return replace(run, scores=scores, cut=cut, blind_cut=run.cut, notes=(*run.notes, *notes))


def _left_out(count: int) -> list[Note]:
    wording = (
        "Verdicts: {count:,} marked, but not learnt from: no period of the kind asked about, or no stored features."
    )
    return [noted(_KIND, wording, count=count)] if count else []


def _with_published(run: Run, labels: np.ndarray, classifier: str) -> Run:
    from oddfleet.learning.published import Published, fit_published

    columns, scored = hypothesis_columns(run), np.flatnonzero(~np.isnan(run.scores[run.pool]))
    features = run.features[np.ix_(scored, columns)].astype(float)
    settings = Published(classifier=classifier, seed=run.model.seed)
    model = fit_published(features, labels[scored], pool_keys(run)[scored], settings)
    scores = np.where(np.isnan(run.scores), np.nan, 0.0)
    scores[run.pool[scored]] = model.scores(features)
    wording = "Verdicts: scores come from the published method, with the {classifier} classifier. {steps}"
    notes = [noted(_KIND, wording, classifier=classifier, steps=" ".join(model.notes))]
    if outside := len(run.blind) - len(run.pool):
        wording = "Verdicts: {count:#entity} that the default ranks low have no stored features, and score 0."
        notes.append(noted(_KIND, wording, count=outside))
    run = _settled(run, scores, float(np.nextafter(0.5, 1)), notes)
    return replace(run, reasons=published_reasons(run, columns[model.selected]))
