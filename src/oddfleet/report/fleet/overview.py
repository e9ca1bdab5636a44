"""The fleet as a whole, as plain data: what was read, the scores, the data's quality and the settings."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.notes import worded
from oddfleet.data.options import ReadOptions, flag
from oddfleet.fleet.reasons.status import STOPPED
from oddfleet.fleet.run import Run
from oddfleet.report.fleet.sample import Sample, within_life
from oddfleet.report.fleet.shared_moves import fleet_course
from oddfleet.report.packing import stretch_of

BINS = 48
MOST_CHANNELS = 50
MOST_FILES = 20
_TABLE = re.compile(r"<\w+>")
_SCORE_OPTIONS = ("since", "top", "sort", "fdr", "value", "visit_cost")
_SCAN_OPTIONS = (
    *(option.name for option in fields(ReadOptions)),
    *("labels", "direction", *_SCORE_OPTIONS, "method", "classifier", "detector", "seed"),
)


def overview_of(run: Run, sample: Sample) -> dict[str, Any]:
    """What verdicts do not change."""
    wording, calendar, timeline = run.phrases, run.calendar, run.model.observer.plan.timeline
    stretch = stretch_of(len(wording.dates))
    times = calendar.times[:: timeline.stride * stretch]
    return {
        "entities": len(run.blind),
        "channels": run.model.channels[:MOST_CHANNELS],
        "adds": run.model.observer.plan.additive[0],
        "first": wording.dates[0],
        "last": wording.dates[-1],
        "steps": len(wording.dates),
        "unit": wording.unit,
        "perDay": calendar.per_day,
        "stride": timeline.stride,
        "rhythm": timeline.rhythm,
        "stretch": stretch,
        "dated": calendar.dated,
        "x": times.astype("datetime64[ms]").astype(np.int64) / 1000 if calendar.dated else times,
        "notes": worded(run.notes),
        "statuses": run.blind["status"].value_counts().sort("count", "status", descending=True).rows(),
        "sampled": len(sample.main),
        "quality": _quality(sample),
        "course": fleet_course(run, sample),
        "settings": {name: run.settings.get(name) for name in ("top", "fdr", "method", "classifier")},
        "otherSettings": _other_settings(run.settings),
        "command": command_of(run.settings),
    }


def scores_of(run: Run) -> dict[str, Any]:
    """How the scores lie, and what the flagged have at stake."""
    ranking = run.ranking
    flagged = ranking.filter("flagged")
    shortfalls = flagged["shortfall"].fill_nan(None)
    short, over = shortfalls.filter(shortfalls > 0), shortfalls.filter(shortfalls < 0)
    # Those with no period have a token score, which would squeeze the rest into a corner.
    scores = ranking.filter(pl.col("start").is_not_null())["score"].drop_nulls().to_numpy()
    counts, edges = np.histogram(scores[np.isfinite(scores)], BINS)
    return {
        "flagged": len(flagged),
        "ongoing": flagged.filter(pl.col("status") != STOPPED)["ongoing"].sum(),
        "stopped": (flagged["status"] == STOPPED).sum(),
        "short": {"cases": len(short), "total": short.sum()},
        "over": {"cases": len(over), "total": -over.sum()},
        "learnt": len(run.labels),
        "cut": flagged["score"].min() if run.settings["top"] else run.cut,
        "counts": counts,
        "edges": edges,
    }


def command_of(settings: Mapping[str, Any]) -> str:
    """The command line for these settings. What was given as a table, not a file, is left as a word to fill in."""
    files = settings.get("files") or []
    words = ["oddfleet", *(["score", settings["model"]] if settings.get("model") else ["scan"])]
    words += files if 0 < len(files) <= MOST_FILES else ["FILE..."]
    for name in _SCORE_OPTIONS if settings.get("model") else _SCAN_OPTIONS:
        if (value := settings.get(name)) not in (None, []):
            given = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            words += [flag(name), "FILE" if _TABLE.fullmatch(given) else given]
    return shlex.join(words)


def _other_settings(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """What the command cannot say, such as schemes and features written in Python."""
    said = ("files", "model", *(_SCORE_OPTIONS if settings.get("model") else _SCAN_OPTIONS))
    others = {name: value for name, value in settings.items() if name not in said and value not in (None, [])}
    return [(name, ", ".join(map(str, v)) if isinstance(v, list) else str(v)) for name, v in others.items()]


def _quality(sample: Sample) -> list[dict[str, Any]]:
    """For each channel, the shares of absent, zero and negative readings between each entity's first and last."""
    values = sample.panel.values
    read = (values == values).any(axis=1)
    due = within_life(read).sum()
    return [
        {
            "channel": channel,
            "absent": 1 - (readings == readings).sum() / due,
            "zero": (readings == 0).sum() / due,
            "negative": (readings < 0).sum() / due,
            "least": np.fmin.reduce(readings, axis=None),
            "most": np.fmax.reduce(readings, axis=None),
        }
        for channel, readings in zip(sample.panel.channels[:MOST_CHANNELS], values.swapaxes(0, 1), strict=False)
        if due
    ]
