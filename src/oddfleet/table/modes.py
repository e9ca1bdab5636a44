"""Scores and flags for a table's rows: with nothing known, against known-normal rows, from labels, or by rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.detectors.ordinary.model import Blame, OrdinaryRows, fit_ordinary_rows
from oddfleet.detectors.sampling import content_order, sample_rows
from oddfleet.hashing import mix
from oddfleet.learning.calibration import Tail, discoveries
from oddfleet.learning.conformal import conformal_p_values, far_beyond, fewest_flags, fitting_size
from oddfleet.table.encoding import Encoded
from oddfleet.table.reasons import CAUSES, blame_by_replacing
from oddfleet.table.scorers import Method, Scorer

_BY_TAIL = "Flags come from a model of the ordinary scores, at a false discovery rate of {:.3g}."


@dataclass(frozen=True)
class Findings:
    scores: np.ndarray
    flagged: np.ndarray
    blame: Blame
    notes: tuple[str, ...]
    p_values: np.ndarray | None = None
    rules_met: tuple[tuple[str, np.ndarray], ...] = ()
    """Each rule's text, and which rows meet it."""


def unlabelled(table: Encoded, method: Method | None, fdr: float, seed: int) -> Findings:
    """Most rows are taken to be ordinary. `method` is None for the default detector."""
    model = fit_ordinary_rows(table.rows, table.categorical, seed)
    scores, blame = model.explain(table.rows, CAUSES)
    if method:
        scorer, scores = method.fit(table, table.rows)
        blame = blame_by_replacing(table.rows, scores, scorer, model, blame)
    evened = _evened(scores, method)
    flagged, notes = evened >= _ordinary_tail(evened, method).cut(evened, fdr), [_BY_TAIL.format(fdr)]
    if flagged.sum() > max(len(flagged) / 20, 20):
        notes.append("So many flags may be one group of rows of another kind. If it is honest, scan it apart.")
    return Findings(scores, flagged, blame, tuple(notes))


def against_normal(table: Encoded, count: int, method: Method | None, fdr: float, seed: int) -> Findings:
    """The first `count` rows are judged; the others are known to be normal."""
    rows, normal = table.rows[:count], table.rows[count:]
    fitting, held_out = np.split(normal[sample_rows(normal, len(normal), seed)], [fitting_size(len(normal))])
    model = fit_ordinary_rows(fitting, table.categorical, seed, all_normal=True)
    scorer: Scorer = model.score
    scores, blame = model.explain(rows, CAUSES)
    if method:
        scorer = method.fit(table, fitting)[0]
        scores = scorer(rows)
        blame = blame_by_replacing(rows, scores, scorer, model, blame)
    calibration = scorer(held_out)
    p_values = conformal_p_values(calibration, scores)
    flagged = discoveries(p_values, fdr)
    far = far_beyond(_evened(calibration, method), _evened(scores, method, like=calibration), fdr) & ~flagged
    notes = [
        f"Fitted on {len(fitting):,} known-normal rows. Flags come from conformal p-values against the other "
        f"{len(held_out):,}, at a false discovery rate of {fdr:.3g}."
    ]
    if far.any():
        notes.append(f"Flagged whatever their p-value, for lying far beyond all of those: {far.sum():,}.")
    if not flagged.any() and (beyond := int((p_values[~far] <= 1 / (1 + len(held_out))).sum())):
        notes.append(
            f"Stranger than all of those, yet not flagged: {beyond:,}. So few normal rows can prove no fewer than "
            f"{fewest_flags(len(held_out), count, fdr):,} flags: give more of them, or use --top."
        )
    return Findings(scores, flagged | far, blame, tuple(notes), p_values)


def from_labels(
    table: Encoded, labels: np.ndarray, method: Method | None, classifier: str | None, fdr: float, seed: int
) -> Findings:
    """`labels` are 1 confirmed, 0 cleared or NaN unknown. A cleared row is never flagged."""
    model = fit_ordinary_rows(table.rows, table.categorical, seed)
    prior, blame = model.explain(table.rows, CAUSES)
    keys = np.empty(len(labels), np.uint64)
    keys[content_order(table.rows)] = mix(np.arange(len(labels), dtype=np.uint64), seed)
    note = _BY_TAIL.format(fdr)
    if classifier:
        scorer, cut = _classified(table, labels, keys, classifier, seed), np.nextafter(0.5, 1)
        scores, note = scorer(table.rows), f"Flagged are the rows that the {classifier} classifier takes for cases."
    elif method and method.learns_weights:
        scorer, scores = method.fit(table, table.rows, labels)
        evened = _evened(scores, method)
        cut = scores[evened >= _ordinary_tail(evened, method).cut(evened, fdr)].min(initial=np.inf)
    else:
        scorer, scores, cut = _taught(table, labels, keys, model, prior, method, fdr)
    blame = blame_by_replacing(table.rows, scores, scorer, model, blame)
    return Findings(scores, (scores >= cut) & (labels != 0), blame, (note,))


def by_rules(table: Encoded, rules: Sequence[str], labels: np.ndarray | None, seed: int) -> Findings:
    """Rows that meet the given rules, and those learned from `labels`, come first; the default orders equals."""
    from oddfleet.detectors.estimators.rules import Rules

    detector = Rules(rules, table.columns)
    detector = detector.fit(table.rows) if labels is None else detector.learn(table.rows, labels)
    found = unlabelled(table, None, 0.05, seed)
    met = tuple((rule.text, rule.holds(table.rows)) for rule in detector.rules_)
    notes = [f"Rule: {text} (rows that meet it: {rows.sum():,})." for text, rows in met]
    flagged = (detector.training_scores_ > 0) & (True if labels is None else labels != 0)
    return replace(
        found,
        scores=detector.training_scores_ + 1e-3 * (0.5 + np.arctan(found.scores / 5) / np.pi),
        flagged=flagged,
        notes=(*notes, "Flagged are the rows that meet a rule." if met else "No rule sets the confirmed rows apart."),
        rules_met=met,
    )


def _classified(table: Encoded, labels: np.ndarray, keys: np.ndarray, classifier: str, seed: int) -> Scorer:
    from oddfleet.learning.published import Published, fit_published

    settings = Published(classifier, selector="none", spread=False, seed=seed)
    fitted = fit_published(table.as_numbers(table.rows), labels, keys, settings)
    return lambda rows: fitted.scores(table.as_numbers(rows))


def _taught(
    table: Encoded,
    labels: np.ndarray,
    keys: np.ndarray,
    model: OrdinaryRows,
    prior: np.ndarray,
    method: Method | None,
    fdr: float,
) -> tuple[Scorer, np.ndarray, float]:
    from oddfleet.learning.verdicts import learn_verdicts

    unaided, scores = method.fit(table, table.rows) if method else (model.score, prior)
    prior, features = _evened(scores, method), table.as_numbers(table.rows)
    tail = _ordinary_tail(prior, method)
    taught = learn_verdicts(features, prior, labels, keys, tail)

    def scorer(rows: np.ndarray) -> np.ndarray:
        return taught.scores(table.as_numbers(rows), _evened(unaided(rows), method, like=scores))

    final = taught.scores(features, prior)
    return scorer, final, tail.cut(final, fdr)


def _evened(scores: np.ndarray, method: Method | None, like: np.ndarray | None = None) -> np.ndarray:
    """On a scale where the ordinary rows' tail falls at least exponentially."""
    if not (method and method.is_long_tailed):
        return scores
    usual = scores if like is None else like
    return np.log(scores.clip(0) + (np.quantile(usual, 0.8) or usual.mean() or 1))


def _ordinary_tail(scores: np.ndarray, method: Method | None) -> Tail:
    tail = Tail.of(scores)
    scales = [tail.scale]
    # Where many rows score the same, the bulk says nothing about how fast the tail falls.
    if np.unique(scores.round(9), return_counts=True)[1].max() > max(len(scores) / 10, 1):
        scales.append(scores.std())
    if method:  # The other detectors' scores are often skewed even when no row is odd.
        scales.append(min(1.3 * np.abs(scores - np.median(scores)).mean(), 2 * tail.scale))
        scales.append(method.least_tail_scale)
    return Tail(tail.anchor, float(max(scales)))
