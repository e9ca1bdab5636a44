"""With no labels: plant tampering in copies of the fleet's own entities, and count how much the scan would catch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.errors import InputError
from oddfleet.fleet.rehearsal.schemes import Precision, Scene, Scheme, plant
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.hashing import id_keys, mix, stable_sample

COPIES = 60
SIZES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.8)
LENGTHS = (3, 7, 14, 30, 90, 180, 365)
"""In steps. The four longest that fit are used."""
LONGEST_SHARE = 0.65
"""Of an entity's life. Any more, and the tampered readings are its normal."""
TOP_SHARE = 0.05
_SALT = 1 << 45
_Sized = tuple[Callable[[float, Scene], np.ndarray], int]
"""What tampers by a given share, and the sign of the change."""


@dataclass(frozen=True)
class Limits:
    """Both tables end in `planted`, and the shares of those that were `flagged` and flagged or in the `top` 5%."""

    sizes: pl.DataFrame
    """By `scheme`, `size` (the share by which readings are changed) and `length` (in steps)."""
    schemes: pl.DataFrame
    """The rehearsed schemes, at the sizes that they draw themselves, by `scheme` and `length`."""
    unit: str
    """What a step is."""
    notes: tuple[str, ...]


def detection_limits(run: Run, schemes: Sequence[Scheme], progress: Callable[[str], None]) -> Limits:
    """Each copy keeps its entity's id, so it is scored by trees that saw neither the entity nor its rehearsals."""
    hosts = _Hosts.of(run)
    lengths = [length for length in LENGTHS if (hosts.lives * LONGEST_SHARE >= length).mean() >= 0.5][-4:] or [2]
    sizes, rehearsed = [], []
    for name, (tamper, sign) in _sized_schemes(hosts.panel, run.model.direction).items():
        progress(f"Planting: {name}")
        for size in SIZES:
            scheme = Scheme(name, partial(tamper, sign * size))
            sizes += [{"scheme": name, "size": size, **hosts.caught(scheme, length)} for length in lengths]
    for scheme in schemes:
        if hosts.stride > 1 or not scheme.sub_daily:
            progress(f"Planting: {scheme.name}")
            rehearsed += [{"scheme": scheme.name, **hosts.caught(scheme, length)} for length in lengths[-3::2]]
    notes = (
        f"No labels were given, so tampering was planted in copies of {len(hosts.panel)} active entities that are not "
        "flagged, one scheme at a time, and each copy was scored against the fleet as it stands.",
        "Each copy must pass today's cut by itself. Where many entities cheat at once, the cut falls and flags more.",
        f"A share of {len(hosts.panel)} copies can be off by up to {98 / np.sqrt(len(hosts.panel)):.0f} points. The "
        "scan rehearses schemes like these: tampering of a kind that nobody foresaw is harder to catch.",
    )
    shares = {"flagged": pl.Float64, "top": pl.Float64}
    tables = (pl.DataFrame(rows, schema_overrides=shares) for rows in (sizes, rehearsed))
    return Limits(next(tables), next(tables), _unit(run), notes)


@dataclass(frozen=True)
class _Hosts:
    """The entities that are tampered with."""

    run: Run
    panel: Panel
    stride: int
    first: np.ndarray
    lives: np.ndarray
    precision: Precision
    top: float

    @classmethod
    def of(cls, run: Run) -> "_Hosts":
        ids = run.blind.filter((pl.col("status") == "active") & (pl.col("score") < run.cut))["entity"]
        if ids.is_empty():
            raise InputError("no entity is both active and unflagged, so there is none to plant in: give --labels")
        chosen = stable_sample(mix(id_keys(ids, run.model.seed), _SALT), COPIES)
        panel, stride = run.readings_of(ids.gather(chosen).to_list()), run.model.observer.plan.timeline.stride
        seen = (panel.values == panel.values).any(axis=1).reshape(len(panel), -1, stride).any(axis=2)
        first, stop = seen.argmax(axis=1), seen.shape[1] - seen[:, ::-1].argmax(axis=1)
        top = float(np.nanquantile(run.scores, 1 - TOP_SHARE))
        return cls(run, panel, stride, first, stop - first, Precision.of(panel.values), top)

    def caught(self, scheme: Scheme, length: int) -> dict[str, float | None]:
        """Half the periods are still going on, or all of them if the scan asks only about recent ones."""
        run, panel, values = self.run, self.panel, self.panel.values.copy()
        rng = np.random.default_rng([run.model.seed, length])
        earliness = np.maximum(rng.uniform(-0.8, 0.8, len(panel)), 0) * (not run.since)
        stops = self.first + self.lives - (earliness * (self.lives - length)).astype(int)
        for row in np.flatnonzero(self.lives * LONGEST_SHARE >= length):
            period, other = (int(stops[row]) - length, int(stops[row])), panel.values[row - 1]
            plant(scheme, values[row], other, period, panel.additive, self.stride, self.precision, rng)
        changed = np.flatnonzero((np.nan_to_num(values) != np.nan_to_num(panel.values)).any(axis=(1, 2)))
        if not len(changed):
            return {"length": length, "planted": 0, "flagged": None, "top": None}
        scored = apply(run.model, run.course, replace(panel, values=values).take(changed), run.since)
        scores = scored.frame["score"].to_numpy()
        flagged = scores >= run.cut
        top = flagged | (scores > self.top)
        return {"length": length, "planted": len(changed), "flagged": float(flagged.mean()), "top": float(top.mean())}


def _steady(change: float, scene: Scene) -> np.ndarray:
    scene.readings[0] *= 1 + change
    return scene.readings


def _all_amounts(change: float, scene: Scene) -> np.ndarray:
    scene.readings[scene.additive] *= 1 + change
    return scene.readings


def _gradual(change: float, scene: Scene) -> np.ndarray:
    scene.readings[0] *= 1 + change * np.linspace(0, 1, scene.readings.shape[1])
    return scene.readings


def _one_in_three(change: float, scene: Scene) -> np.ndarray:
    scene.readings[0] *= 1 + change * scene.spread_out(scene.rng.permutation(scene.steps) % 3 == 0)
    return scene.readings


def _sized_schemes(panel: Panel, direction: int) -> dict[str, _Sized]:
    """Cuts, unless the scan asks only about rises."""
    main, (word, sign) = panel.channels[0], ("raised", 1) if direction > 0 else ("cut", -1)
    schemes: dict[str, _Sized] = {
        f"{main} {word}": (_steady, sign),
        f"{main} {word} gradually": (_gradual, sign),
        f"{main} {word} a third of the time": (_one_in_three, sign),
    }
    if sum(panel.additive) > 1:
        schemes[f"all amounts {word} alike"] = (_all_amounts, sign)
    elif not direction:
        schemes[f"{main} raised"] = (_steady, 1)
    return schemes


def _unit(run: Run) -> str:
    days = run.model.observer.plan.timeline.days_per_step if run.calendar.dated else 0
    return {1: "days", 7: "weeks", 30: "months"}.get(round(days), "steps") if days >= 1 else "steps"
