"""The clauses that are true of one spell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.reasons.clauses import Clause, Kind, absence, hours, texture
from oddfleet.fleet.reasons.clauses.levels import AsUsual, GradualDrift, Level, MoreChannels, OddSteps, SuddenStep
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.record import channel_of
from oddfleet.fleet.reasons.spells.edges import Contrast
from oddfleet.fleet.reasons.spells.spell import CLEAR, Spell

LEVELS = (Kind.LEVEL, Kind.STEP, Kind.DRIFT, Kind.ODD_STEPS, Kind.GAPS)
"""The kinds that give a signal's level over a whole spell."""


@dataclass(frozen=True)
class SpellClauses:
    expectation: Expectation
    spell: Spell
    credit: np.ndarray
    least: float
    """The t statistic that a change of level needs."""

    def clauses(self, brief: bool, minor: bool) -> list[Clause]:
        """What is true of one spell. The first clause has its dates."""
        expectation, spell, record = self.expectation, self.spell, self.expectation.record
        when, contrast = runs_of(spell.steps), Contrast.of(record, spell.steps, expectation.outside)
        if spell.form in (Kind.BREAK, Kind.GAPS):
            return [absence.absence_in(expectation, spell.steps, when), *([] if brief else self._usual(contrast, {0}))]
        levels = self._levels(contrast)
        if spell.form == Kind.ODD_STEPS:
            told: list[Clause] = [OddSteps(*expectation.level(spell.signal, spell.steps), self._oddest())]
            told += [level for level in levels if level.signal != told[0].signal][:1]
        elif (pattern := self._pattern(levels)) and pattern.kind != Kind.DAY_PATTERN:
            # Readings that have all but vanished are round or shifted only by the way.
            aside = pattern.kind in (Kind.ROUNDED, Kind.CLOCK) and levels and 0 <= levels[0].seen < levels[0].usual / 4
            told = [levels[0], pattern] if aside else [pattern, *levels[:1]]
        elif spell.form == Kind.DRIFT and levels and (drift := self._drift()):
            told = [drift, *(level for level in levels if level.signal != drift.signal)]
        elif minor and not levels:
            told = []
        else:
            told = [*levels, *filter(None, [pattern or self._movement(contrast, bool(levels))])]
            if levels and spell.form == Kind.STEP and levels[0].signal == record.name(spell.signal):
                told[0] = SuddenStep(**vars(levels[0]))
        if not told:
            return []
        named = {at for at in record.measured if any(c.signal == record.name(at) and c.kind in LEVELS for c in told)}
        if brief:
            told = told[: 1 if told[0].kind in LEVELS else 2]
        else:
            told += [*self._usual(contrast, named, told), *self._more(contrast, named)]
        return [replace(told[0], when=when), *told[1:]]

    def _levels(self, contrast: Contrast) -> list[Level]:
        """The signals whose level clearly moved: the spell's own, the main channel, and the next clearest."""
        record, spell = self.expectation.record, self.spell
        size = np.abs(contrast.shift) / contrast.usual_spread
        clear = [at for at in record.measured if contrast.clarity[at] >= self.least and size[at] >= 0.4]
        clear.sort(key=lambda at: (at != spell.signal, at != 0, -contrast.clarity[at]))
        found = []
        for at in clear[: 3 if 0 in clear[1:] and len(clear) > 3 else 2]:
            level = Level(*self.expectation.level(at, spell.steps))
            # The mean in the user's units can go against the mean of logs. Then neither tells the story.
            if (level.seen - level.usual) * contrast.shift[at] > 0 and size[at] >= 0.15 * size[clear[0]]:
                found.append(level)
        return found

    def _usual(self, contrast: Contrast, named: set[int], told: Sequence[Clause] = ()) -> list[Clause]:
        """A leading channel that did not move, which tells a change of prices from one of custom."""
        record = self.expectation.record
        telling = bool(record.plan.ratios) or record.plan.timeline.stride > 1
        for at in range(min(2, len(record.plan.additive)) * telling):
            if at in record.measured and at not in named and contrast.shift[at]:
                _, seen, usual, relative = self.expectation.level(at, self.spell.steps)
                still = abs(contrast.shift[at]) < 0.5 * contrast.usual_spread[at]
                if relative and still and abs(seen - usual) < 0.05 * abs(usual):
                    return [AsUsual(record.name(at), any(clause.signal == record.name(at) for clause in told))]
        return []

    def _more(self, contrast: Contrast, named: set[int]) -> list[Clause]:
        """A machine that wears out moves many sensors a little."""
        record = self.expectation.record
        channels = [at for at in record.measured if at < len(record.plan.additive) and at not in named]
        moved = sorted((at for at in channels if contrast.clarity[at] >= CLEAR), key=lambda at: -contrast.clarity[at])
        up, down = ([record.name(at) for at in moved if side * contrast.shift[at] > 0] for side in (1, -1))
        return [MoreChannels("", up, down)] if named and len(moved) > 1 else []

    def _oddest(self) -> list[int]:
        steps = np.flatnonzero(self.spell.steps)
        away = self.spell.side * self.expectation.record.departure[self.spell.signal, steps]
        return sorted(steps[np.argsort(-away, kind="stable")[:5]].tolist())

    def _drift(self) -> GradualDrift | None:
        """With the level at its far end: the last sixth, or the first."""
        expectation, spell = self.expectation, self.spell
        steps = np.flatnonzero(spell.steps & ~np.isnan(expectation.record.signals[spell.signal]))
        edge = np.zeros_like(spell.steps)
        edge[steps[:: 1 if spell.fading else -1][: max(2, len(steps) // 6)]] = True
        name, seen, usual, relative = expectation.level(spell.signal, spell.steps)
        at_edge = expectation.level(spell.signal, edge)[1:3]
        relative = relative and min(usual, at_edge[1]) > 0
        on_average, at_end = (seen - usual) / (abs(usual) if relative else 1), at_edge[0] - at_edge[1]
        if not 0 < on_average**2 < on_average * at_end / (abs(at_edge[1]) if relative else 1):
            return None
        return GradualDrift(name, seen, usual, relative, *at_edge, spell.fading)

    def _pattern(self, levels: list[Level]) -> Clause | None:
        """Made-up readings, or a change within the day, in the channel that scored most or else in the main one."""
        plan, inside = self.expectation.record.plan, self.spell.steps
        gross = any(abs(level.seen - level.usual) > 0.25 * abs(level.usual) for level in levels)
        for channel in dict.fromkeys([channel_of(plan, int(self.credit.argmax())), 0]):
            if channel not in plan.rare and (
                found := texture.made_up(self.expectation, channel, inside)
                or (plan.timeline.stride > 1 and hours.within_days(self.expectation, channel, inside, gross))
            ):
                return found
        return None

    def _movement(self, contrast: Contrast, levelled: bool) -> Clause | None:
        """The weaker signs. Beside a change of level, only those that it does not bring about by itself."""
        expectation, inside, record = self.expectation, self.spell.steps, self.expectation.record
        if found := absence.extra_work(expectation, inside):
            return found
        scored = int(self.credit.argmax())
        for signal in dict.fromkeys([scored, 0]):
            found_now = texture.movement(expectation, signal, inside, self.least) if signal in record.measured else None
            if found_now and (not levelled or (found_now.kind == Kind.RHYTHM and abs(contrast.shift[signal]) < 1)):
                return found_now
        shapes = [at for at, signal in enumerate(record.plan.signals) if signal.kind == "shape"]
        if (
            shapes
            and not levelled
            and contrast.clarity[at := shapes[contrast.clarity[shapes].argmax()]] >= max(self.least, 4)
        ):
            channel = record.name(channel_of(record.plan, at))
            return hours.DayShape(record.name(at), channel, bool(contrast.shift[at] > 0))
        return None
