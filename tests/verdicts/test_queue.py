"""The queue: what is new, what is found, and what verdicts move."""

from dataclasses import replace

import polars as pl
import pytest
from daily_fleets import daily_folder, days, readings, update
from fleet.shops import day
from verdicts.reviewed import NEW, RECOVERED, RETURNED, SILENT, STILL, decide, eventful_folder, ranked, rows_of
from verdicts.reviewed import folder as folder

from oddfleet.api.review import export_visits
from oddfleet.store import verdicts
from oddfleet.store.verdicts import Verdict
from oddfleet.verdicts.queue import Query, chosen, queue_of, tally
from oddfleet.verdicts.ranker import Moves


def found(folder, search="", **filters):
    return chosen(queue_of(ranked(folder)), Query(search, filters))["entity"].to_list()


def test_an_updates_changes_are_marked_and_a_silence_is_a_case_like_any_other(tmp_path):
    folder, feed = eventful_folder(tmp_path)
    update(folder, feed)
    news = {kind: sorted(found(folder, news=kind)) for kind in ("new", "returned", "recovered")}
    assert news == {"new": [NEW, SILENT], "returned": [RETURNED], "recovered": [RECOVERED]}
    flagged = sorted([NEW, RETURNED, SILENT, STILL])
    assert sorted(found(folder, show="queue")[:4]) == flagged and tally(queue_of(ranked(folder)))["flaggedLeft"] == 4
    assert sorted((row["entity"], row["evidence"]) for row in rows_of(export_visits(folder, 4))) == [
        (entity, "strong") for entity in flagged
    ]
    decide(folder, RETURNED, "cleared")
    assert found(folder, show="cleared") == [RETURNED] and RETURNED not in found(folder, flag="flagged")
    assert dict(ranked(folder).scan.flags["entity", "first_flagged"].rows())[NEW] == day(134)


def test_verdicts_outlast_the_horizon(tmp_path):
    folder = daily_folder(tmp_path)
    decide(folder, STILL, "cleared", "half the floor is let")
    decide(folder, NEW, "confirmed")
    for start, stop in ((100, 101), (101, 200)):
        result = update(folder, days(readings(), start, stop), horizon=90)
    assert result.run.labels == ranked(folder).labels == {STILL: 0, NEW: 1} and found(folder, "floor") == [STILL]


def test_a_skip_ends_with_new_readings(folder):
    first, second, *_ = found(folder, show="queue")
    verdicts.record(folder, [Verdict(first, "skipped", last_seen=str(ranked(folder).run.calendar.times[-2]))])
    decide(folder, second, "skipped")
    assert found(folder, show="skipped") == [second] and found(folder, show="queue")[0] == first


def test_a_note_is_found_after_a_later_verdict_and_judges_nothing(folder):
    decide(folder, "T0020", "noted", "Seal (cut) in May")
    assert found(folder, "may (CUT)", show="queue") == ["T0020"]
    decide(folder, "T0020", "cleared")
    assert found(folder, "seal") == found(folder, show="noted") == ["T0020"]


@pytest.mark.parametrize(
    ("search", "expected"),
    [("95", ["95", "950", "a"]), ("13", ["b"]), ("ely", ["950"]), ("1,095", ["b"])],
)
def test_an_exact_id_comes_first_and_a_number_is_found_whole(folder, search, expected):
    queue = queue_of(ranked(folder)).head(4)
    queue = queue.with_columns(
        entity=pl.Series(["a", "950", "b", "95"]),
        reason=pl.Series(["fell 95% in 2013", "rose 0.13", "1,095 less for 13 days", ""]),
        town=pl.Series(["Hull", "Ely", None, "Hull"]),
    )
    assert chosen(queue, Query(search, {}))["entity"].to_list() == expected


def test_moves_name_the_others_that_a_verdict_changed(folder):
    before = ranked(folder).run
    entities, ranking = before.blind["entity"].to_list(), before.ranking
    judged, weakest, lifted = ranking["entity"][0], ranking.filter("flagged")["entity"][-1], ranking["entity"][30]
    scores = before.scores.copy()
    scores[entities.index(weakest)], scores[entities.index(lifted)] = -5, 1000
    moves = Moves.between(before, replace(before, scores=scores, labels={judged: 0}))
    assert moves == Moves([lifted], [weakest], [(lifted, 31, 1)])
