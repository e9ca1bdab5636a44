"""A folder's ranking, kept up with its verdicts and with any scan that replaces it."""

import os
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from oddfleet.daily.opening import open_run
from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.report.fleet.sample import Sample
from oddfleet.store.daily import standing_labels
from oddfleet.store.state import State


@dataclass
class Scan:
    """One saved run, and what the views have drawn from it so far."""

    state: State
    run: Run
    sparks: dict[tuple[str, str], Any] = field(default_factory=dict)

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.run)

    @property
    def name(self) -> str:
        """Changes whenever a scan or update replaces the run."""
        return self.state.revision


@dataclass(frozen=True)
class Ranked:
    scan: Scan
    run: Run
    labels: dict[str, int]
    """The labels that it was asked to learn from, some perhaps of entities that the run lacks."""
    trouble: str | None = None
    """Why it has not learnt from them, if it has not."""
    settled: bool = True


class Ranker:
    """Re-ranks on a thread of its own, so that recording a verdict never waits for it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.latest = self._loaded(State.of(folder))
        self._worker = ThreadPoolExecutor(1, "re-rank")
        self._job: Future[None] | None = None

    def ranked(self, patience: float | None = None) -> Ranked:
        """The ranking with every verdict so far; or, if that takes over `patience` seconds, the one before it."""
        job = self.start()
        if not wait([job], patience).done:
            return replace(self.latest, settled=False)
        job.result()
        return self.latest

    def start(self) -> Future[None]:
        """A job that has not begun will see the newest verdicts anyway, so a burst of them costs one re-ranking."""
        job = self._job
        if job is None or job.running() or job.done():
            job = self._job = self._worker.submit(self._refresh)
        return job

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _loaded(self, state: State) -> Ranked:
        run = open_run(self.folder)
        return Ranked(Scan(state, run), run, dict(run.labels))

    def _refresh(self) -> None:
        state, latest = State.of(self.folder), self.latest
        if state != latest.scan.state:
            latest = self._loaded(state)
        saved = latest.scan.run
        if (labels := standing_labels(self.folder)) != latest.labels:
            try:
                method, classifier = saved.settings.get("method") or "default", saved.settings.get("classifier")
                latest = Ranked(latest.scan, with_verdicts(saved, labels, method, classifier), labels)
            except InputError as error:  # The published method needs more labels than the default does.
                latest = Ranked(latest.scan, saved, labels, str(error))
        latest.run.ranking  # noqa: B018 - cached here, not in a request
        self.latest = latest
