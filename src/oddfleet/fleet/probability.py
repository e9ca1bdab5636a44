"""A run's probabilities of a case, and the note that tells where they come from."""

from dataclasses import replace

import numpy as np

from oddfleet.data.notes import Note, noted
from oddfleet.fleet.run import Run
from oddfleet.learning.calibration import EVEN_AT, Tail
from oddfleet.learning.chances import Chances, estimated

KIND = "probability"


def unlabelled_chances(run: Run) -> Chances | None:
    """From the label-free scores alone. None if no entity has a score."""
    if not len(scores := run.blind["score"].drop_nulls().to_numpy()):
        return None
    if not run.settings.get("detector"):
        return estimated(scores, run.model.tail)
    # A named detector has a scale of its own, on which only its cut is known.
    tail, cut = Tail.of(scores), run.cut if run.blind_cut is None else run.blind_cut
    tail = Tail(tail.anchor, max(tail.scale, (cut - tail.anchor) / np.log(len(scores) / run.settings["fdr"])))
    return estimated(scores, tail, cut - tail.scale * np.log(EVEN_AT / run.settings["fdr"]))


def with_chances(run: Run, chances: Chances | None) -> Run:
    notes = tuple(note for note in run.notes if isinstance(note, str) or note.kind != KIND)
    return replace(run, chances=chances, notes=(*notes, _note(run, chances)) if chances else notes)


def _note(run: Run, chances: Chances) -> Note:
    if chances.labels:
        wording = "Probabilities are calibrated on {count:,} labels, each held out; by them {share} are cases."
    elif run.labels or run.taught:
        wording = (
            "Probabilities come from the fleet's estimated share of cases, {share}: the labels are too few, or too "
            "selected, to calibrate them."
        )
    else:
        wording = "Probabilities come from the fleet's estimated share of cases, {share}; no labels calibrate them."
    return noted(KIND, wording, count=chances.labels, share=f"{chances.share:.1%}")
