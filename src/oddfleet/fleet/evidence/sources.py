"""The sources of evidence, fitted on a sample, and what they show of the fleet as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddfleet.errors import InputError
from oddfleet.fleet.evidence.outlyingness import Extremes, Misfit, Scales
from oddfleet.fleet.evidence.rehearsed import Lessons, Rehearsal
from oddfleet.fleet.evidence.source import EvidenceSource, Weighed
from oddfleet.fleet.evidence.standings import Breadth, Wear
from oddfleet.fleet.measures import contrasts, history
from oddfleet.fleet.measures.embedding import VERDICT
from oddfleet.fleet.measures.observer import Observer
from oddfleet.fleet.ordinary import Ordinary
from oddfleet.fleet.rehearsal.copies import Copies, make_copies
from oddfleet.fleet.rehearsal.library import HONEST_STORIES
from oddfleet.fleet.rehearsal.schemes import Scheme

OF_CHANGES = ("changes", "hours", "network", "custom")
OF_HISTORY = ("history", "catalogue", "custom")
"""The blocks of measures that see changes, and whole histories."""
NETWORK_LEAD = 0.5
"""How much of the network's log-odds rehearsal starts from."""
_CORE = (contrasts.RISE, contrasts.DROP, contrasts.CHANGE, contrasts.STEP_UP, contrasts.STEP_DOWN, contrasts.LATEST)
_ONE_SIDED = (
    history.VOLATILITY,
    history.OPENING,
    history.ZEROS,
    history.ABSENCE,
    history.REPEATS,
    history.ROUNDNESS,
    history.PEAK,
)
_WEARING = (history.LEVEL, history.RECENT, history.TREND, history.VOLATILITY, history.OPENING)


@dataclass(frozen=True)
class Rehearsed:
    """The copies of a sample."""

    stories: Copies
    changed: Copies
    lifelong: Copies
    steps: int
    """The length of their histories."""

    @classmethod
    def of(cls, ordinary: Ordinary, schemes: Sequence[Scheme], count: int, direction: int, seed: int) -> "Rehearsed":
        copy, stride = partial(make_copies, ordinary), ordinary.observer.plan.timeline.stride
        changed = copy(schemes, count, (seed, 1), OF_CHANGES, direction=direction)
        if not len(changed.source):
            raise InputError(
                "no scheme changed these readings in the direction asked for: check --direction and schemes"
            )
        always = [scheme for scheme in schemes if scheme.lifelong and (stride > 1 or not scheme.sub_daily)]
        lifelong = copy(always, count // 6, (seed, 2), OF_HISTORY, lifelong=True) if always else changed.none()
        stories = copy(HONEST_STORIES, count // 12, (seed, 0), OF_CHANGES + OF_HISTORY)
        return cls(stories, changed, lifelong, len(ordinary.sample.calendar) // stride)


@dataclass(frozen=True)
class Sources:
    """The first two see changes, and the others whole histories."""

    rehearsal: Rehearsal
    changes: Extremes
    lifelong: Rehearsal | None
    misfit: Misfit
    breadth: Breadth
    wear: Wear

    @classmethod
    def fit(cls, features: np.ndarray, fold: np.ndarray, observer: Observer, copies: Rehearsed, seed: int) -> "Sources":
        block, measure = (np.array([getattr(c, part) for c in observer.columns]) for part in ("block", "measure"))
        core = (block == "changes") & np.isin(measure, [contrasts.MEASURES[at] for at in _CORE])
        whole, plain, verdict = observer.positions(*OF_HISTORY), block == "history", measure == VERDICT
        changes = Extremes.fit(features, Scales.fit(features, copies.changed.features, np.flatnonzero(core), 0.7), 4)
        odd = np.vstack([copies.lifelong.features, copies.stories.features])
        misfit = Misfit.fit(features, Scales.fit(features, odd, observer.positions("history", "custom")))

        favoured = np.isin(block, ("hours", "custom"))

        def rehearse(tampered: Copies, columns: np.ndarray, lead: np.ndarray, suspicion: np.ndarray) -> Rehearsal:
            lessons = Lessons.of(features, fold, copies.stories, tampered, columns, lead, favoured, seed)
            return Rehearsal.fit(lessons, suspicion)

        seen, far = observer.positions(*OF_CHANGES), changes.weigh(features, fold)
        suspicion = NETWORK_LEAD * features[:, verdict][:, 0] + far.strength
        rehearsal = rehearse(copies.changed, seen, NETWORK_LEAD * verdict, suspicion)
        lifelong = None
        if len(copies.lifelong.source):
            alike = copies.lifelong.as_one_family()
            lifelong = rehearse(alike, whole, np.zeros(len(block)), misfit.weigh(features, fold).strength)
        wearing = plain & np.isin(measure, _WEARING)
        breadth = Breadth.fit(features, np.flatnonzero(plain), ~np.isin(measure[plain], _ONE_SIDED))
        wear = Wear.fit(features, np.flatnonzero(wearing), measure[wearing] == history.VOLATILITY)
        return cls(rehearsal, changes, lifelong, misfit, breadth, wear)

    def weigh(self, features: np.ndarray, fold: np.ndarray, history: bool = True) -> list[Weighed]:
        """Without `history`, the sources of whole histories give nothing."""
        nothing = Weighed(zeros := np.zeros(len(features)), zeros, np.zeros(0, int), np.zeros((len(features), 0)))
        sources: list[EvidenceSource | None] = list(vars(self).values())
        return [
            source.weigh(features, fold) if source and (history or at < 2) else nothing
            for at, source in enumerate(sources)
        ]

    def traits(self, weighed: Sequence[Weighed], fold: np.ndarray, observer: Observer, copies: Rehearsed) -> np.ndarray:
        """What the fleet itself shows, from its sample's evidence. The fusion sets its priors by these."""
        changed, plan = copies.changed, observer.plan
        skill = np.tanh(self.rehearsal.weigh(changed.features[::5], fold[changed.source[::5]]).strength / 4).mean()
        found = [np.mean(weighed[at].strength > 3) for at in (0, 2)] + [
            np.mean(weighed[at].beyond > 1) for at in (1, 3, 4)
        ]
        return np.array(
            [
                2 * skill - 1,
                np.log(len(fold) / 300).clip(-2, 1) / 2,
                np.log(len(plan.additive)).clip(0, 2.5) / 2,
                self.wear.coherence,
                np.log(copies.steps / 60).clip(-2, 2) / 2,
                *(np.log(np.array(found) + 0.01) / 2 + 1.7),
            ]
        )
