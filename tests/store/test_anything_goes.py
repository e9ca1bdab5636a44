"""Scans, updates, verdicts, imports, undos and kills in a seeded random order, against a simple model of the folder."""

import os
import random
import shutil
from contextlib import contextmanager, nullcontext
from itertools import count

import numpy as np
import polars as pl
import pytest
from daily_fleets import contents, days
from fleet.shops import name, takings

import oddfleet
from oddfleet import InputError
from oddfleet.api.review import import_labels, undo_last
from oddfleet.daily import fitting
from oddfleet.daily.opening import open_run
from oddfleet.errors import SuspectFeedError
from oddfleet.store import verdicts
from oddfleet.store.findings import findings_in
from oddfleet.store.history import History
from oddfleet.store.state import State
from oddfleet.verdicts.seen import as_seen

SHOPS, SCANNED, STEPS = 16, 42, 40
FLEETS = [takings(SHOPS, 400, seed=seed) for seed in (1, 2)]
for values in FLEETS:
    values[2, 30:] *= 0.4
    values[5, 44:] *= 0.2
    values[7, 52:] *= 0.2
NAMES = (
    "ranking.csv",
    "changes.csv",
    "scan-report.html",
    "saved/photo-9e107d9d372bb682.jpg",
    "earlier-2/my.txt",
    "my.txt",
)
_MODELS = {}


@pytest.fixture(autouse=True)
def fit_each_fleet_once(monkeypatch):
    def fit(sample, fit=fitting.fit, **options):
        if (key := sample.values.tobytes()) not in _MODELS:
            _MODELS[key] = fit(sample, **options)
        return _MODELS[key]

    monkeypatch.setattr(fitting, "fit", fit)


def stored(folder):
    history = History.load(State.of(folder))
    return history.panel(history.index["entity"].to_list(), history.contents.calendar).values[:, 0]


def same(one, other):
    return np.array_equal(one, other, equal_nan=True)


class Story:
    """The folder, and all that it should hold."""

    def __init__(self, place, seed):
        self.place, self.folder, self.random, self.numbers = place, place / "out", random.Random(seed), count()
        self.fleet, self.readings = 0, []  # After the scan, and after each update that can be undone.
        self.updated, self.set_aside = False, []
        self.verdicts, self.fleet_of, self.undone, self.notes = [], {}, set(), set()
        self.foreign, self.edits, self.told = {}, set(), set()

    # Each writer may be killed: the folder is then as it was at one of its steps on the disk.
    @contextmanager
    def perhaps_killed(self):
        """Yield a list that holds, afterwards, whether the writer finished."""
        steps, last, finished, left = count(), self.random.randrange(200), [], self.place / "left"

        def wrapped(call):
            def step(*arguments, **options):
                if next(steps) == last:
                    shutil.copytree(self.folder, left)
                return call(*arguments, **options)

            return step

        with pytest.MonkeyPatch.context() as patch:
            for call in ("fsync", "replace", "rename", "unlink", "link") if self.readings else ():
                patch.setattr(os, call, wrapped(getattr(os, call)))
            before = State.of(self.folder).revision if self.readings else None
            yield finished
        finished.append(not left.exists())
        if left.exists():
            shutil.rmtree(self.folder)
            left.rename(self.folder)
        self.committed = State.of(self.folder).revision != before

    def scan(self):
        fleet = self.random.choice([self.fleet, self.fleet, 1 - self.fleet])
        labels = self.label_file() if self.random.random() < 0.4 else None
        with self.perhaps_killed() as finished:
            result = oddfleet.scan(days(FLEETS[fleet], 0, SCANNED), labels, out=self.folder, cases=1)
        self.adopt_verdicts(fleet, labels if self.committed else None)
        if self.committed:
            self.set_aside += self.readings[-1:] if self.updated else []
            self.fleet, self.readings, self.updated = fleet, [FLEETS[fleet][:, :SCANNED]], False
            self.told = set(result.ranking.filter("flagged")["entity"])
        if finished[0]:
            self.check_labels(result)

    def update(self):
        old = self.readings[-1]
        start, stop = old.shape[1] - self.random.randrange(3), old.shape[1] + self.random.randint(1, 7)
        feed = FLEETS[self.fleet][:, :stop].copy()
        feed[self.random.randrange(SHOPS), start] += self.random.choice([0, 1, np.nan])
        new = np.pad(old, ((0, 0), (0, stop - old.shape[1])), constant_values=np.nan)
        new[:, start:] = np.where(np.isnan(feed), new, feed)[:, start:]
        with self.perhaps_killed() as finished:
            result = oddfleet.update(self.folder, days(feed, start, stop), cases=1, refit="never")
        if self.committed:
            self.readings, self.updated = [*self.readings, new][-8:], True
        if finished[0] or (self.committed and not State.of(self.folder).is_untold):
            self.told |= set(result.newly_flagged["entity"])
            assert set(findings_in(self.folder).flags) <= self.told
            self.check_labels(result)

    def undo_update(self):
        if len(self.readings) == 1:
            return self.refused(InputError, lambda: oddfleet.update(self.folder, undo=True))
        first = State.of(self.folder).earlier[0].has("changes")
        with self.perhaps_killed():
            oddfleet.update(self.folder, undo=True, cases=1)
        if self.committed:
            self.readings, self.updated = self.readings[:-1], first

    def refused(self, error, call):
        findings_in(self.folder)  # Puts a killed writer's results in place.
        before = contents(self.folder)
        with pytest.raises(error) if error else nullcontext():
            call()
        assert contents(self.folder) == before

    def come_to_nothing(self):
        today = days(FLEETS[self.fleet], self.readings[-1].shape[1])
        error, call = self.random.choice(
            [
                (InputError, lambda: oddfleet.scan(self.place / "absent.csv", out=self.folder)),
                (SuspectFeedError, lambda: oddfleet.update(self.folder, today.with_columns(pl.col("revenue") * 100))),
                (None, lambda: oddfleet.update(self.folder, today, dry_run=True, refit="never")),
            ]
        )
        self.refused(error, call)

    def judge(self):
        action, entity = self.random.choice([verdicts.CONFIRMED, verdicts.CLEARED]), name(self.random.randrange(8))
        self.notes.add(note := f"note {next(self.numbers)}")
        verdicts.record(self.folder, as_seen(open_run(self.folder), [verdicts.Verdict(entity, action, note)]))
        self.adopt_verdicts(self.fleet, None)

    def import_labels(self):
        import_labels(self.folder, labels := self.label_file())
        self.adopt_verdicts(self.fleet, labels)

    def undo_verdicts(self):
        if standing := [verdict for verdict in self.verdicts if verdict.id not in self.undone]:
            undo_last(self.folder)
            self.undone |= {verdict.id for verdict in standing if verdict.batch == standing[-1].batch}

    def put_a_file(self):
        path, text = self.folder / self.random.choice(NAMES), f"mine {next(self.numbers)}".encode()
        if path in self.foreign or (path.exists() and path.read_bytes() in self.edits):
            return
        was_listed = path.exists() or f'"{path.name}"' in (self.folder / ".oddfleet-results.json").read_text()
        self.edits.add(text) if was_listed else self.foreign.update({path: text})
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text)

    def label_file(self):
        ids = [name(number) for number in self.random.sample(range(8), 3)]
        notes = [f"note {next(self.numbers)}" for _ in ids]
        path = self.place / f"labels-{next(self.numbers)}.csv"
        pl.DataFrame({"shop": ids, "label": [1, 0, None], "note": notes}).write_csv(path)
        return path

    def adopt_verdicts(self, fleet, labels):
        new = verdicts.history(self.folder)[len(self.verdicts) :]
        self.verdicts += new
        self.fleet_of |= {verdict.id: fleet for verdict in new}
        self.notes |= set(pl.read_csv(labels)["note"] if labels else ())

    def check_labels(self, result):
        """Confirmations stand, on their own fleet alone. A clearance may have been overtaken."""
        own = (v for v in self.verdicts if self.fleet_of[v.id] == self.fleet and v.id not in self.undone)
        expected = {v.entity: verdicts.LABELS[v.action] for v in own if v.action in verdicts.LABELS}
        flagged = set(result.ranking.filter("flagged")["entity"])
        assert result.run.labels.items() <= expected.items()
        assert all(
            not expected[entity] and entity in self.told | flagged
            for entity in expected.keys() - result.run.labels.keys()
        )

    def check(self):
        assert same(stored(self.folder), self.readings[-1])
        earlier = [stored(path.parent.parent) for path in self.folder.glob("earlier-*/saved/state.json")]
        assert all(any(same(values, kept) for kept in earlier) for values in self.set_aside)
        history = verdicts.history(self.folder)
        assert [(v.id, v.entity, v.action, v.note) for v in history] == [
            (v.id, v.entity, v.action, v.note) for v in self.verdicts
        ]
        assert {v.id for v in history if v.undone} == self.undone and self.notes <= {v.note for v in history}
        assert all(path.read_bytes() == text for path, text in self.foreign.items())
        assert self.edits <= set(contents(self.folder).values())


WEIGHTS = {
    Story.scan: 2, Story.update: 8, Story.undo_update: 3, Story.come_to_nothing: 2, Story.judge: 3,
    Story.import_labels: 2, Story.undo_verdicts: 2, Story.put_a_file: 4,
}  # fmt: skip


@pytest.mark.parametrize("seed", range(int(os.environ.get("ODDFLEET_STORIES", 3))))
def test_nothing_is_lost(tmp_path, seed):
    story = Story(tmp_path, seed)
    story.scan()
    for act in story.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(act.__name__)
        act(story)
        story.check()
