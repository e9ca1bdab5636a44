"""Learn how to fuse the sources of evidence, on simulated fleets, and write the weights into the package.

    python training/train_fusion.py    # about 5 minutes on one core; run it after train_network.py

Half the fleets do not rehearse the family that their cases come from, as real thieves resemble no scheme exactly.
"""

import argparse
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp
from simulator import between, honest_fleet, wearing_machines
from sklearn.metrics import average_precision_score

import oddfleet.fleet.network
from oddfleet import InputError
from oddfleet.fleet.baseline.timeline import Timeline
from oddfleet.fleet.evidence.fusion import DRAWS_ON, strengths
from oddfleet.fleet.evidence.sources import Rehearsed, Sources
from oddfleet.fleet.model import folds_of
from oddfleet.fleet.ordinary import Ordinary
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Precision, choose_period, choose_scheme, plant

WEIGHTS = Path(oddfleet.fleet.network.__file__).with_name("fusion.npz")
LENGTHS = (12, 18, 26, 30, 42, 49, 60, 91, 120, 182, 270, 365)
COPIES = 1500
SHRINK = 1.5e-3
FOUND_TRAITS = 5
"""The last of a fleet's traits say how many entities each source finds."""


def with_oddballs(rng, fleet, steps):
    """Real fleets have honest members that were always unlike the rest: a kiosk, a depot, a stall on market days."""
    values, precision, step = fleet.values.copy(), Precision.of(fleet.values), np.arange(steps)
    for row in np.flatnonzero(rng.random(len(fleet)) < between(rng, 0.005, 0.05)):
        ways = (
            np.full(steps, rng.lognormal(0, 2)),
            rng.lognormal(0, 0.6, 7)[step % 7] * (rng.random(7) < 0.85)[step % 7],
            rng.lognormal(0, between(rng, 0.1, 0.5), steps),
            np.exp(between(rng, 0.1, 0.7) * np.cos(2 * np.pi * (step / 365 + rng.random()))),
        )
        factor = np.repeat(ways[rng.integers(len(ways))], values.shape[2] // steps)
        values[row] = precision.keep(values[row] * np.where(np.c_[list(fleet.additive)], factor, 1), values[row], rng)
    return replace(fleet, values=values)


def with_cheats(rng, fleet, steps):
    """The fleet with schemes planted, who has one, and the schemes that it is to rehearse."""
    timeline, precision = Timeline.of(fleet.calendar, fleet.values[:, 0]), Precision.of(fleet.values)
    schemes = rehearsed = SCHEMES
    if rng.random() < 0.5:
        family = SCHEMES[choose_scheme(SCHEMES[:-1], timeline, rng, 1)[0]].family
        schemes = [scheme for scheme in SCHEMES if scheme.family == family]
        rehearsed = [scheme for scheme in SCHEMES if scheme.family not in (family, "composed")]
    # The shorter the history, the more of the cheats began before it. In some fleets all did.
    earlier = rng.beta(0.6, 0.6 * steps / 15)
    if rng.random() < 0.2 and (always := [s for s in schemes if s.lifelong and not s.sub_daily]):
        earlier, schemes = 1, always
    values = fleet.values.copy()
    for row in np.flatnonzero(rng.random(len(fleet)) < between(rng, 0.02, 0.12)):
        scheme = schemes[choose_scheme(schemes, timeline, rng, 1)[0]]
        worked = np.flatnonzero((np.abs(values[row, 0]) > 0).reshape(steps, -1).any(axis=1))
        if len(worked) >= 10:
            life, shows = (worked[0], worked[-1] + 1), scheme.lifelong or scheme.name in ("rescale", "offset")
            period = life if shows and rng.random() < earlier else choose_period(*life, rng)
            other = fleet.values[rng.integers(len(fleet))]
            plant(scheme, values[row], other, period, fleet.additive, timeline.stride, precision, rng)
    cases = (np.nan_to_num(values) != np.nan_to_num(fleet.values)).any(axis=(1, 2))
    return replace(fleet, values=values), cases, rehearsed


def fleet_with_cases(rng):
    size, steps = round(between(rng, 40, 1200)), int(rng.choice(LENGTHS))
    if rng.random() < 0.78:
        return with_cheats(rng, with_oddballs(rng, honest_fleet(rng, size, steps), steps), steps)
    steps, life_left = min(steps, 120), rng.random(size) / between(rng, 0.03, 0.3)
    fleet = honest_fleet(rng, size, steps, lambda *_: wearing_machines(rng, steps, life_left))
    return fleet, life_left < 1, SCHEMES


def example(rng):
    """A fleet's traits, its entities' evidence, and which of them are cases."""
    fleet, cases, schemes = fleet_with_cases(rng)
    ordinary = Ordinary.of(fleet)
    features, fold = ordinary.features(), folds_of(ordinary.sample.entities, 0)
    copies = Rehearsed.of(ordinary, schemes, COPIES, 0, 0)
    sources = Sources.fit(features, fold, ordinary.observer, copies, 0)
    weighed = sources.weigh(features, fold)
    traits = sources.traits(weighed, fold, ordinary.observer, copies)
    return traits, strengths(weighed), cases[np.isin(fleet.entities, ordinary.sample.entities)]


def examples(seeds):
    for seed in seeds:
        try:
            found = example(np.random.default_rng([2, seed]))
        except InputError:  # Too few entities have a history.
            continue
        if found[2].any():
            yield found


def scores(learnt, traits, evidence):
    return logsumexp((learnt["weights"] * evidence[:, None]).sum((2, 3)) + learnt["priors"] @ np.append(traits, 1), 1)


def train(found, draws_on=DRAWS_ON):
    """Every fleet counts alike. Its true share of cases is given, so that the scores are likelihood ratios."""
    traits, evidence, cases = zip(*found, strict=True)
    fleet = np.repeat(np.arange(len(found)), [len(some) for some in cases])
    given = np.column_stack([traits, np.ones(len(found))])[fleet]
    evidence, cases = np.concatenate(evidence).reshape(len(fleet), -1), np.concatenate(cases)
    count = np.bincount(fleet, cases)
    share, weight = logit(count / np.bincount(fleet))[fleet], 1 / (count[fleet] + 3) / len(found)
    free = np.hstack([draws_on.repeat(2, axis=1), np.ones((len(draws_on), given.shape[1]))])
    # What the sources find may shift the other explanations against that of a change, but not all of them at once.
    free[0, -1 - FOUND_TRAITS : -1] = 0
    rows, shrunk = np.hstack([evidence, given]), np.append(np.full(free.shape[1] - 1, SHRINK), 0)

    def loss(flat):
        learnt = flat.reshape(free.shape) * free
        odds = rows @ learnt.T
        fused = logsumexp(odds, axis=1)
        pull = (weight * (expit(fused + share) - cases))[:, None] * np.exp(odds - fused[:, None])
        misfit = weight @ (np.logaddexp(0, fused + share) - cases * (fused + share))
        return misfit + (shrunk * learnt**2).sum(), ((pull.T @ rows + 2 * shrunk * learnt) * free).ravel()

    width = evidence.shape[1]
    start = np.tile(np.r_[np.full(width, 0.4), np.zeros(given.shape[1] - 1), -2], len(free))
    bounds = ([(0, None)] * width + [(None, None)] * given.shape[1]) * len(free)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 100}).x.reshape(free.shape) * free
    return {"weights": best[:, :width].reshape(len(free), -1, 2), "priors": best[:, width:]}


def held_out(found, draws_on=DRAWS_ON):
    """The mean average precision on each half of the fleets, with weights from the other half."""
    halves = ((train(found[half::2], draws_on), found[1 - half :: 2]) for half in (0, 1))
    return np.mean([average_precision_score(c, scores(learnt, t, e)) for learnt, rest in halves for t, e, c in rest])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fleets", type=int, default=260)
    parser.add_argument("--ablate", action="store_true", help="also leave out each source in turn")
    options = parser.parse_args()
    found = list(examples(range(options.fleets)))
    print(f"Average precision on fleets held out: {held_out(found):.3f}")
    for at, source in enumerate(fields(Sources) if options.ablate else ()):
        print(f"  without {source.name}: {held_out(found, DRAWS_ON * (np.arange(DRAWS_ON.shape[1]) != at)):.3f}")
    np.savez(WEIGHTS, **train(found))


if __name__ == "__main__":
    main()
