"""A folder's ranking, kept up with its verdicts and with any scan or update that replaces it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from oddfleet.errors import InputError
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.store import verdicts
from oddfleet.store.findings import Findings
from oddfleet.store.state import State
from oddfleet.store.verdicts import Verdict
from oddfleet.verdicts.flags import flags_of
from oddfleet.verdicts.kept import KeptVerdicts
from oddfleet.verdicts.standing import Standing, standing


class Scan:
    """The run that a folder holds, with its flags' dates and rules."""

    def __init__(self, state: State, run: Run, findings: Findings) -> None:
        self.folder, self.revision, self.run, self._state = state.folder, state.revision, run, state
        self.flags, self._raised = flags_of(findings), findings.flags
        self._shown: dict[int, bool] = {}
        self._held: tuple[int, Standing] | None = None
        self._reading = threading.Lock()

    def is_current(self) -> bool:
        return State.of(self.folder).revision == self.revision

    def history(self) -> Sequence[Verdict]:
        return KeptVerdicts.of(self._state, self.folder).verdicts

    def standing(self) -> Standing:
        """The verdicts as they are on the disk now."""
        with self._reading:
            revision = verdicts.revision(self.folder)
            if self._held is None or self._held[0] != revision:
                self._held = revision, standing(self.run, self.history(), self._raised, self._shown)
            return self._held[1]


@dataclass(frozen=True)
class Moves:
    """What the latest verdicts did to the other entities."""

    flagged: list[str]
    unflagged: list[str]
    risen: list[tuple[str, int, int]]
    """Those among the leaders that rose most, with their ranks before and after."""

    @classmethod
    def between(cls, before: Run, after: Run, leaders: int = 50) -> "Moves":
        judged = [*before.labels, *after.labels]
        rows = after.ranking.select("entity", "rank", "flagged").filter(~pl.col("entity").is_in(judged))
        rows = rows.join(before.ranking.select("entity", was="flagged", place="rank"), "entity").sort("rank")
        # Among the unjudged alone, since all of them gain a place when one above them is cleared.
        gain = pl.col("place").rank("ordinal").cast(pl.Int64) - pl.col("rank").rank("ordinal")
        risen = rows.with_columns(gain=gain).head(leaders).filter(pl.col("gain") > 1, pl.col("rank") < pl.col("place"))
        return cls(
            rows.filter("flagged", was=False)["entity"].to_list(),
            rows.filter("was", flagged=False)["entity"].to_list(),
            risen.sort("gain", descending=True, maintain_order=True).head(3)["entity", "place", "rank"].rows(),
        )


@dataclass(frozen=True)
class Ranked:
    scan: Scan
    run: Run
    labels: Mapping[str, int]
    """The labels that it was asked to learn from."""
    trouble: str | None = None
    """Why it has not learnt from them, if it has not."""
    moves: Moves | None = None
    turn: int = 0
    """Rises with each re-ranking."""
    settled: bool = True

    @classmethod
    def as_saved(cls, scan: Scan) -> "Ranked":
        return cls(scan, scan.run, scan.run.labels)

    def caught_up(self) -> "Ranked":
        """With the verdicts that stand now."""
        if (labels := self.scan.standing().labels) == self.labels:
            return self
        saved, turn = self.scan.run, self.turn + 1
        try:
            run = with_verdicts(saved, labels)
        except InputError as error:  # The published method needs more labels than the default does.
            return Ranked(self.scan, saved, labels, trouble=str(error), turn=turn)
        return Ranked(self.scan, run, labels, moves=Moves.between(self.run, run), turn=turn)


class Ranker:
    """Re-ranks on a thread of its own, so that recording a verdict never waits for it."""

    def __init__(self, folder: verdicts.Folder, open_scan: Callable[[Path], Scan]) -> None:
        self.folder, self._open_scan = Path(folder), open_scan
        self.latest = Ranked.as_saved(open_scan(self.folder))
        self._worker = ThreadPoolExecutor(1, "re-rank")
        self._job: Future[None] | None = None

    def ranked(self, patience: float | None = None) -> Ranked:
        """The ranking with every verdict so far; or, if that takes over `patience` seconds, the one before it.

        It never gives a scan that has been replaced.
        """
        job = self.start()
        if not wait([job], patience).done and self.latest.scan.is_current():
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

    def _refresh(self) -> None:
        latest = self.latest
        if not latest.scan.is_current():
            latest = replace(Ranked.as_saved(self._open_scan(self.folder)), turn=latest.turn)
        latest = latest.caught_up()
        latest.run.ranking  # noqa: B018 - cached here, not in a request
        self.latest = latest
