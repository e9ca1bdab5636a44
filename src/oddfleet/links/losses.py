"""One parent's loss, as technical losses and what a few of its meters hide.

It fails where meters rise and fall alike: the evidence is then shared among them, and accuses none.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from oddfleet.links.fit import Fit

LEAST_HIDDEN = 0.1
"""Hidden use for each unit that a meter shows. Its own line and its tolerance can lose less than this."""
PRIOR, ENOUGH = 0.03, 5.0
"""The share of meters that may hide something, and the log likelihood ratio from which one is taken to."""
STARTS, MOST_TERMS = 24, 12
TECHNICAL = ((0.01, 0.03), (0.02, 0.03), (0.02, 0.04))
"""The likely share of the load, and its spread, of losses that are fixed, follow the load, and follow its square."""
SHOWN, DROP, FLICKER = 0, 1, (2, 3)
"""What a meter may hide: a share of its use; the drop that made it odd; or a share that changes with each reading."""
NO_METER = -1
PRECISION = 0.002
"""No balance is trusted to be finer than this share of the load."""


@dataclass(frozen=True)
class Term:
    """Between `start` and `stop`, the loss follows a series of one meter, or of `NO_METER`."""

    meter: int
    way: int
    start: int
    stop: int


@dataclass(frozen=True)
class Feeder:
    """Readings on the parent's own steps, with no gaps."""

    total: np.ndarray
    meters: np.ndarray
    """Meters x steps."""
    drops: np.ndarray
    """As `meters`: how far each fell short of its usual use, within the period that made it odd."""
    doubt: np.ndarray
    """The variance that guessed readings add to each step."""
    phase: np.ndarray
    """Each step's time of day, as a small number. Street lights follow it."""

    @property
    def loss(self) -> np.ndarray:
        return np.asarray(self.total - self.meters.sum(axis=0))


@dataclass(frozen=True)
class Losses:
    hidden: dict[int, Term]
    """By meter."""
    amounts: np.ndarray
    """Meters x steps: what each hides."""
    evidence: np.ndarray
    """For each meter, the log likelihood ratio that it hides something."""
    real_drops: np.ndarray
    """Whether the total fell with the meter, and so lacks what the meter dropped."""
    strays: list[int]
    """The meters whose use is no part of the total."""
    unmetered: list[Term]
    """Losses that came at some time, and follow no meter."""
    unmetered_amount: float
    absence: np.ndarray
    """For each meter, the log likelihood ratio that its use is no part of the total."""
    fit: Fit = field(repr=False)
    """Without the terms that may only stand in for a meter which is listed elsewhere."""
    slack: float

    def holds(self, use: np.ndarray) -> np.ndarray:
        """For meters that are listed elsewhere, the log likelihood ratio that their use is in this total."""
        shared, new = self.fit.whole(use)
        return np.asarray(self.fit.gain(shared, new, np.clip(shared / (new + 1e-12), 0.8, 2.5)) / self.slack - 1)


def explain(feeder: Feeder) -> Losses:
    """Choose terms one by one; then weigh the steps by what is left, and choose again."""
    search = _LossSearch(feeder)
    for _ in range(3):
        before = list(search.terms), list(search.strays)
        search.choose()
        if (search.terms, search.strays) == before:
            break
        search.reweigh()
    return search.result()


def _suspects(feeder: Feeder) -> np.ndarray:
    """Ways x meters and `NO_METER` x steps. Use with no meter follows the others' mean, or is steady."""
    shown, day = (
        feeder.meters,
        int(np.diff(np.flatnonzero(feeder.phase == feeder.phase[0]), append=len(feeder.phase))[0]),
    )
    padded = np.pad(shown, ((0, 0), (day, day)), "reflect")
    around = sum(padded[:, day + by : day + by + shown.shape[1]] for by in (-day, -1, 1, day)) / 4
    suspects = np.zeros((4, len(shown) + 1, shown.shape[1]))
    # A meter that hides a changing share shows most just when it hides least.
    suspects[:, :-1] = shown, feeder.drops, 1.6 * around - shown, 3 * around - shown
    suspects[SHOWN, NO_METER], suspects[DROP, NO_METER] = shown.mean(axis=0), np.abs(shown).mean()
    return suspects


class _LossSearch:
    def __init__(self, feeder: Feeder) -> None:
        self.feeder, self.suspects, self.steps = feeder, _suspects(feeder), len(feeder.total)
        self.edges = np.unique(np.linspace(0, self.steps, STARTS + 1).astype(int))
        self.terms: list[Term] = []
        self.strays: list[int] = []
        self.fits: dict[tuple[object, ...], Fit] = {}
        self.weighed: dict[Fit, np.ndarray] = {}
        self.reweigh()

    def series(self, terms: list[Term]) -> np.ndarray:
        inside = np.zeros((len(terms), self.steps))
        for row, term in zip(inside, terms, strict=True):
            row[term.start : term.stop] = self.suspects[term.way, term.meter, term.start : term.stop]
        return inside

    def fit(self, terms: list[Term]) -> Fit:
        if (key := (*terms, *self.strays)) not in self.fits:
            target = self.feeder.loss + self.feeder.meters[self.strays].sum(axis=0) - self.likely
            self.fits[key] = Fit(target, self.technical, self.series(terms), self.noise)
        return self.fits[key]

    def reweigh(self) -> None:
        """Technical losses follow the load that the meters account for: the total itself holds the loss's noise."""
        feeder, size, series = self.feeder, np.abs(self.feeder.total).mean(), self.series(self.terms)
        hidden = series * self.fit(self.terms).rates[:, None] if self.terms else series
        load = np.delete(feeder.meters, self.strays, axis=0).sum(axis=0) + hidden.sum(axis=0)
        shapes = np.stack([np.full(self.steps, size), load, load**2 * size / np.mean(feeder.total**2)])
        (means, spreads), times = np.transpose(TECHNICAL), np.unique(feeder.phase)
        lights = (feeder.phase == times[:, None]) * spreads[0] * size if len(times) > 1 else shapes[:0]
        self.likely, self.technical = means @ shapes, np.vstack([spreads[:, None] * shapes, lights])
        # Noise grows with the load, and with what is hidden, whose share need not be steady.
        sources, shares = np.vstack([np.abs(load) + 0.3 * size, hidden]) ** 2, np.r_[1e-4, np.full(len(hidden), 0.01)]
        known = feeder.doubt + (PRECISION * size) ** 2
        for _ in range(2):
            self.noise, self.fits = np.sqrt(shares @ sources + known), {}
            left = (fit := self.fit(self.terms)).residual * self.noise * np.sqrt(self.steps / fit.freedom)
            for _ in range(5):
                variance = shares @ sources + known
                shares *= (sources @ (np.minimum(left**2 / variance, 16) / variance) + 1e-12) / (
                    sources @ (1 / variance) + 1e-12
                )
        # Wild steps count for less. So do all, where what is left moves slowly and so repeats itself.
        self.noise, self.fits, self.weighed = np.sqrt(shares @ sources + known), {}, {}
        self.noise *= np.sqrt(np.maximum(np.abs(left) / self.noise / 3, 1))
        left = left / self.noise
        echo = np.clip(left[1:] @ left[:-1] / (left @ left + 1e-12), 0, 0.9)
        self.slack = float((1 + echo) / (1 - echo))

    def weigh(self, fit: Fit) -> np.ndarray:
        """Ways x meters and `NO_METER`: the evidence that each is in the loss, with the way's prior."""
        if fit in self.weighed:
            return self.weighed[fit].copy()
        evidence = self.weighed[fit] = np.full(self.suspects.shape[:2], -np.inf)
        shared, own, along = fit.trial(np.vstack([self.suspects[SHOWN], self.suspects[DROP, NO_METER]]), self.edges)
        starts = fit.evidence(shared, own - (along**2).sum(axis=2), LEAST_HIDDEN, 10) / self.slack
        starts[:, 1:] -= np.log(starts.shape[1] - 1)
        starts[-2:, 0] = -np.inf  # That would be a technical loss.
        *evidence[SHOWN], evidence[DROP, NO_METER] = np.logaddexp.reduce(starts, axis=1) + np.log(0.4)
        dropped = np.flatnonzero(self.feeder.drops.any(axis=1))
        evidence[DROP, dropped] = fit.evidence(*fit.whole(self.suspects[DROP, dropped]), 0.5, 1.5) / self.slack
        for way in FLICKER:
            evidence[way, :-1] = fit.evidence(
                *fit.whole(self.suspects[way, :-1]), LEAST_HIDDEN, 2
            ) / self.slack + np.log(0.1)
        evidence[:, self.strays] = -np.inf
        return evidence.copy()

    def best(self, fit: Fit) -> tuple[float, Term]:
        evidence = self.weigh(fit)
        evidence[:, [term.meter for term in self.terms if term.meter != NO_METER]] = -np.inf
        way, meter = map(int, np.unravel_index(evidence.argmax(), evidence.shape))
        return float(evidence.max()), Term(meter if meter < len(self.feeder.meters) else NO_METER, way, 0, self.steps)

    def choose(self) -> None:
        for _ in range(min(2 * MOST_TERMS, self.steps // 3)):
            evidence, term = self.best(fit := self.fit(self.terms))
            stray, strayed = self.likeliest_stray(fit)
            if strayed > max(evidence, 2 * ENOUGH):
                self.strays.append(stray)
            elif evidence > ENOUGH and len(self.terms) < MOST_TERMS:
                self.terms.append(self.dated(term, fit))
            else:
                break
        for term in (
            list(self.terms) if len(self.terms) > 1 else ()
        ):  # An early choice may have stood in for later ones.
            self.terms.remove(term)
            evidence, other = self.best(fit := self.fit(self.terms))
            self.terms += [self.dated(other, fit)] if evidence > ENOUGH else []
        self.terms.sort(key=lambda term: (term.meter, term.start))

    def likeliest_stray(self, fit: Fit) -> tuple[int, float]:
        shared, new = fit.whole(self.feeder.meters)
        gain = np.where(np.abs(shared + new) < 0.4 * new, fit.gain(shared, new, -1.0) / self.slack, -np.inf)
        gain[[*self.strays, *(term.meter for term in self.terms if term.meter != NO_METER)]] = -np.inf
        return int(gain.argmax()), float(gain.max())

    def dated(self, term: Term, fit: Fit) -> Term:
        """The term with its best start and stop. Either must earn its place."""
        series = self.series([term])
        if term.way == DROP and term.meter != NO_METER:
            return replace(term, start=int(np.flatnonzero(series)[0]), stop=int(np.flatnonzero(series)[-1]) + 1)
        days = np.flatnonzero(np.r_[True, np.diff(self.feeder.phase) <= 0])
        edges = np.r_[days[:: -(-len(days) // 120)], self.steps]
        shared, own, along = (np.concatenate([sums[0], 0 * sums[0, :1]]) for sums in fit.trial(series, edges))
        (start, stop), alike = np.triu_indices(len(edges), 1), along @ along.T
        new = own[start] - own[stop] - alike[start, start] - alike[stop, stop] + 2 * alike[start, stop]
        gain = fit.evidence(shared[start] - shared[stop], new, LEAST_HIDDEN, 10) / self.slack
        best = (gain - (np.log(len(edges)) + 1) * (1.0 * (start > 0) + (stop < len(edges) - 1))).argmax()
        return replace(term, start=int(edges[start[best]]), stop=int(edges[stop[best]]))

    def result(self) -> Losses:
        meters, fit = self.feeder.meters, self.fit(self.terms)
        ways, amounts = self.weigh(fit)[:, :-1], np.zeros_like(meters)
        evidence, real = _by_meter(ways), np.isfinite(ways[DROP]) & (ways[DROP] < -ENOUGH)
        series = self.series(self.terms) * fit.rates[:, None]
        hidden, own = {term.meter: term for term in self.terms if term.meter != NO_METER}, {}
        for meter, term in hidden.items():
            without, amounts[meter] = (
                self.fit([other for other in self.terms if other != term]),
                series[self.terms.index(term)],
            )
            rivals, bounded = _by_meter(self.weigh(without)), without.whole(self.series([term]))
            alone = max(
                rivals[meter], without.evidence(*bounded, LEAST_HIDDEN, 10)[0] / self.slack - 2 * np.log(STARTS)
            )
            rivals[list(hidden)] = -np.inf
            # Whoever could have been chosen in its place shares the evidence.
            own[meter] = alone - np.logaddexp.reduce(np.r_[0, rivals + np.log(PRIOR)])
            evidence = np.maximum(evidence, rivals[:-1] - np.logaddexp(0, alone + np.log(PRIOR)))
        evidence[list(own)], evidence[self.strays] = list(own.values()), 0
        absence = fit.gain(*fit.whole(meters), -1.0) / self.slack
        absence[self.strays] = -fit.gain(*fit.whole(meters[self.strays]), 1.0) / self.slack
        sure = self.fit([term for meter, term in hidden.items() if evidence[meter] > 3 * ENOUGH])
        unmetered = [term for term in self.terms if term.meter == NO_METER]
        amount = float(series[: len(unmetered)].sum())
        return Losses(hidden, amounts, evidence, real, self.strays, unmetered, amount, absence, sure, self.slack)


def _by_meter(evidence: np.ndarray) -> np.ndarray:
    return np.asarray(np.logaddexp.reduce(evidence, axis=0))
