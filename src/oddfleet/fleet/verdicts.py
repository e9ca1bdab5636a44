"""Re-rank a scanned fleet from verdicts, without recomputing any feature."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.hashing import id_keys
from oddfleet.learning.calibration import Tail
from oddfleet.learning.classifiers import check_classifier
from oddfleet.learning.verdicts import Taught, learn_verdicts

METHODS = ("default", "published")
_NOTE = "Verdicts: "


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
    run = _untaught(run)
    given = pl.Series(list(labels), dtype=pl.String)
    verdicts = run.blind["entity"].replace_strict(given, list(labels.values()), default=None, return_dtype=pl.Float64)
    known = verdicts.is_not_null()
    run = replace(
        run, labels=dict(zip(run.blind["entity"].filter(known), map(int, verdicts.drop_nulls()), strict=True))
    )
    pooled = verdicts.to_numpy()[run.pool]
    if method == "published" or classifier:
        return _with_published(run, pooled, classifier or "forest")
    if not run.labels:
        return run
    keys = id_keys(run.blind["entity"].gather(run.pool), run.model.seed)
    return with_taught(run, learn_verdicts(run.features, run.scores[run.pool], pooled, keys, _tail(run)))


def with_taught(run: Run, taught: Taught) -> Run:
    """Apply what verdicts taught, perhaps on other entities. The run's own `labels` stay marked."""
    run = replace(_untaught(run), labels=run.labels)
    scores = run.scores.copy()
    scores[run.pool] = taught.scores(run.features, scores[run.pool])
    cut = run.cut if run.settings.get("detector") else run.model.tail.cut(scores, run.settings["fdr"])
    return replace(run, scores=scores, cut=cut, blind_cut=run.cut, taught=taught)


def _untaught(run: Run) -> Run:
    return replace(
        run,
        scores=run.blind["score"].to_numpy(),
        cut=run.cut if run.blind_cut is None else run.blind_cut,
        notes=tuple(note for note in run.notes if not note.startswith(_NOTE)),
        labels={},
        taught=None,
        blind_cut=None,
        reasons={},
    )


def _tail(run: Run) -> Tail | None:
    return None if run.settings.get("detector") else run.model.tail


def _with_published(run: Run, labels: np.ndarray, classifier: str) -> Run:
    from oddfleet.learning.published import Published, fit_published

    features = run.features[:, [column.signal >= 0 for column in run.model.observer.columns]].astype(float)
    keys = id_keys(run.blind["entity"].gather(run.pool), run.model.seed)
    model = fit_published(features, labels, keys, Published(classifier=classifier, seed=run.model.seed))
    scores = 0 * run.scores
    scores[run.pool] += model.scores(features)
    notes = (*run.notes, *(_NOTE + note for note in model.notes))
    return replace(run, scores=scores, cut=float(np.nextafter(0.5, 1)), blind_cut=run.cut, notes=notes)
