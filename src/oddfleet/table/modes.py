"""Scores and flags for a table's rows: with nothing known, against known-normal rows, from labels, or by rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.detectors.sampling import content_order, sample_rows
from oddfleet.hashing import mix
from oddfleet.learning.calibration import Tail, discoveries
from oddfleet.learning.conformal import conformal_p_values, far_beyond, fewest_flags, fitting_size
from oddfleet.table.blame import Explainer, explainer
from oddfleet.table.causes import Cause, MeetsRule
from oddfleet.table.encoding import Encoded
from oddfleet.table.groups import judge_groups_apart
from oddfleet.table.model import RowEvidence, fit_table, ordinary_tail
from oddfleet.table.relations.payments import payment_departures
from oddfleet.table.scorers import Method, Scorer

_BY_TAIL = "Flags come from a model of the ordinary scores, at a false discovery rate of {:.3g}."


@dataclass(frozen=True)
class RowScores:
    scores: np.ndarray
    flagged: np.ndarray
    explain: Explainer
    notes: tuple[str, ...]
    p_values: np.ndarray | None = None


def unlabelled(table: Encoded, method: Method | None, fdr: float, seed: int) -> RowScores:
    """Most rows are taken to be ordinary. `method` is None for the default detector."""
    evidence = _evidence(table, seed)
    notes: list[str] = []
    if method:
        scorer, scores = method.fit(table, table.rows)
        explain, tail = explainer(table, evidence, (scorer, scores)), _tail(_evened(scores, method), method)
    else:
        (scores, explain, notes), tail = judge_groups_apart(table, evidence, fdr, seed), evidence.tail
    evened = _evened(scores, method)
    flagged = evened >= tail.cut(evened, fdr)
    notes.append(_BY_TAIL.format(fdr))
    if flagged.sum() > max(len(flagged) / 20, 20):
        notes.append("So many flags may be one group of rows of another kind. If it is honest, scan it apart.")
    return RowScores(scores, flagged, explain, tuple(notes))


def against_normal(table: Encoded, count: int, method: Method | None, fdr: float, seed: int) -> RowScores:
    """The first `count` rows are judged; the others are known to be normal."""
    new, normal = table[:count], count + sample_rows(table.rows[count:], len(table) - count, seed)
    fitting, held_out = (table[rows] for rows in np.split(normal, [fitting_size(len(normal))]))
    model = fit_table(fitting, seed, all_normal=True)
    usual = model.assess(held_out)
    evidence, ranker = model.assess(new, payment_departures(new), usual.tail), None
    scores, calibration = evidence.scores, usual.scores
    if method:
        scorer = method.fit(table, fitting.rows)[0]
        scores, calibration = scorer(new.rows), scorer(held_out.rows)
        ranker = scorer, scores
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
    return RowScores(scores, flagged | far, explainer(table, evidence, ranker), tuple(notes), p_values)


def from_labels(
    table: Encoded, labels: np.ndarray, method: Method | None, classifier: str | None, fdr: float, seed: int
) -> RowScores:
    """`labels` are 1 confirmed, 0 cleared or NaN unknown. A cleared row is never flagged."""
    evidence = _evidence(table, seed)
    keys = np.empty(len(labels), np.uint64)
    keys[content_order(table.rows)] = mix(np.arange(len(labels), dtype=np.uint64), seed)
    note = _BY_TAIL.format(fdr)
    if classifier:
        scorer, cut = _classified(table, labels, keys, classifier, seed), np.nextafter(0.5, 1)
        scores, note = scorer(table.rows), f"Flagged are the rows that the {classifier} classifier takes for cases."
    elif method and method.learns_weights:
        scorer, scores = method.fit(table, table.rows, labels)
        evened = _evened(scores, method)
        cut = scores[evened >= _tail(evened, method).cut(evened, fdr)].min(initial=np.inf)
    else:
        scorer, scores, cut = _taught(table, labels, keys, evidence, method, fdr, seed)
    return RowScores(scores, (scores >= cut) & (labels != 0), explainer(table, evidence, (scorer, scores)), (note,))


def by_rules(table: Encoded, rules: Sequence[str], labels: np.ndarray | None, seed: int) -> RowScores:
    """Rows that meet the given rules, and those learned from `labels`, come first; the default orders equals."""
    from oddfleet.detectors.estimators.rules import Rules

    detector = Rules(rules, table.columns)
    detector = detector.fit(table.rows) if labels is None else detector.learn(table.rows, labels)
    found = unlabelled(table, None, 0.05, seed)
    met = tuple((rule.text, rule.holds(table.rows)) for rule in detector.rules_)
    notes = [f"Rule: {text} (rows that meet it: {rows.sum():,})." for text, rows in met]
    flagged = (detector.training_scores_ > 0) & (True if labels is None else labels != 0)

    def explain(rows: np.ndarray) -> list[tuple[Cause, ...]]:
        others = zip(rows, found.explain(rows), strict=True)
        return [(*(MeetsRule(text) for text, meets in met if meets[row]), *causes) for row, causes in others]

    return replace(
        found,
        scores=detector.training_scores_ + 1e-3 * (0.5 + np.arctan(found.scores / 5) / np.pi),
        flagged=flagged,
        notes=(*notes, "Flagged are the rows that meet a rule." if met else "No rule sets the confirmed rows apart."),
        explain=explain,
    )


def _evidence(table: Encoded, seed: int) -> RowEvidence:
    return fit_table(table, seed).assess(table, payment_departures(table))


def _classified(table: Encoded, labels: np.ndarray, keys: np.ndarray, classifier: str, seed: int) -> Scorer:
    from oddfleet.learning.published import Published, fit_published

    settings = Published(classifier, selector="none", spread=False, seed=seed)
    fitted = fit_published(table.as_numbers(table.rows), labels, keys, settings)
    return lambda rows: fitted.scores(table.as_numbers(rows))


def _taught(
    table: Encoded,
    labels: np.ndarray,
    keys: np.ndarray,
    evidence: RowEvidence,
    method: Method | None,
    fdr: float,
    seed: int,
) -> tuple[Scorer, np.ndarray, float]:
    from oddfleet.learning.verdicts import learn_verdicts

    if method:
        unaided, scores = method.fit(table, table.rows)
    else:
        unaided, scores = evidence.model.ordinary.score, judge_groups_apart(table, evidence, fdr, seed)[0]
    prior, features = _evened(scores, method), table.as_numbers(table.rows)
    tail = _tail(prior, method) if method else evidence.tail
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


def _tail(scores: np.ndarray, method: Method) -> Tail:
    """The other detectors' scores are often skewed even when no row is odd."""
    skewed = min(1.3 * np.abs(scores - np.median(scores)).mean(), 2 * Tail.of(scores).scale)
    return ordinary_tail(scores, max(skewed, method.least_tail_scale))
