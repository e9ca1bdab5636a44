"""The review's requests, through Flask's test client."""

import threading
from contextlib import closing
from dataclasses import replace
from datetime import date
from io import BytesIO

import openpyxl
import polars as pl
import pytest
from shown_fleets import FORMULA, MARKUP, meters, noisy_fleet, save_run, tills, times_of

import oddfleet
from oddfleet import InputError
from oddfleet.api.result import ScanResult
from oddfleet.api.review import export_labels, export_visits, import_labels
from oddfleet.api.update import update
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.review import desk, ranker
from oddfleet.review.app import build_app
from oddfleet.store import verdicts
from oddfleet.store.verdicts import Verdict


@pytest.fixture
def folder(tmp_path):
    save_run(tills(), tmp_path / "out")
    return tmp_path / "out"


@pytest.fixture
def client(folder, monkeypatch):
    monkeypatch.setattr(desk, "PATIENCE", 600)
    with closing(ranker.Ranker(folder)) as ranking:
        client = build_app(desk.Desk(ranking), "secret").test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
        yield client


def judge(client, entity, action, note="", **more):
    case = client.get("/api/case", query_string={"entity": entity}).json
    seen = {"end": case["row"]["end"], "last_seen": case["row"]["last_seen"], "revision": case["revision"]}
    return client.post("/api/verdicts", json={"entity": entity, "action": action, "note": note, **seen, **more})


def queue(client, **asked):
    return [row["entity"] for row in client.get("/api/list", query_string={"rows": 100, **asked}).json["rows"]]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer sécret"}, 401),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.invalid"}, 400),
    ],
)
def test_every_request_for_data_is_guarded(client, folder, headers, status):
    if "Authorization" in headers:
        client.environ_base["HTTP_AUTHORIZATION"] = headers["Authorization"]
    body = {"entity": "T0001", "action": "cleared", "note": "", "revision": 0, "count": 5, "assign": True, "id": 1}
    rules = [rule for rule in client.application.url_map.iter_rules() if rule.rule != "/"]
    assert len(rules) >= 8
    for rule in rules:
        method = "POST" if "POST" in rule.methods else "GET"
        answer = client.open(rule.rule + "?entity=T0001", method=method, headers=headers, json=body)
        assert (answer.status_code, list(answer.json)) == (status, ["error"])
    assert verdicts.history(folder) == []


def test_the_page_holds_no_data_and_cannot_be_framed(client):
    answer = client.get("/")
    assert "T0001" not in answer.text and "secret" not in answer.text
    assert answer.headers["Content-Security-Policy"] == "frame-ancestors 'none'"


@pytest.mark.parametrize(
    "bad", [{"action": "guilty"}, {"note": 5}, {"note": "x" * 10_001}, {"end": "soon"}, {"revision": "0"}]
)
def test_a_bad_verdict_is_refused(client, folder, bad):
    good = {"entity": "T0001", "action": "cleared", "note": "", "revision": 0}
    assert client.post("/api/verdicts", json=good | bad).status_code == 400
    assert client.post("/api/verdicts", json=good | {"entity": "zz"}).status_code == 400
    assert verdicts.history(folder) == []


def test_the_queue_follows_the_verdicts_and_undo_restores_it(client, folder):
    before = queue(client)
    ids = [judge(client, e, action).json["id"] for e, action in zip(before, verdicts.ACTIONS[:4], strict=False)]
    learnt = with_verdicts(tills(), {before[0]: 1, before[1]: 0}).ranking
    assert queue(client) == [entity for entity in learnt["entity"] if entity in before[4:]] != before[4:]
    assert [queue(client, show=action) for action in verdicts.ACTIONS[:4]] == [[entity] for entity in before[:4]]
    assert queue(client, search=before[0].upper()) == before[:1]
    assert verdicts.judgements(folder)[before[1]].period_end == str(learnt.filter(entity=before[1])["end"][0])
    for id in ids:
        assert client.post("/api/undo", json={"id": id}).status_code == 200
    assert queue(client) == before


def test_a_verdict_is_acknowledged_while_the_ranking_is_still_learning(client, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(ranker, "with_verdicts", lambda *given: release.wait(600) and with_verdicts(*given))
    first, second, *_ = queue(client)
    monkeypatch.setattr(desk, "PATIENCE", 0.01)
    try:
        assert judge(client, first, "confirmed").status_code == judge(client, second, "cleared").status_code == 200
        answer = client.get("/api/list").json
    finally:
        release.set()
    assert not answer["settled"] and not {first, second} & {row["entity"] for row in answer["rows"]}


def test_a_scan_that_replaces_the_run_is_picked_up_and_keeps_the_verdicts(client, folder):
    judge(client, "T0001", "confirmed")
    name = client.get("/api/list").json["scan"]
    save_run(meters(), folder)
    assert queue(client)[0] == "e00" and client.get("/api/fleet").json["scan"] != name
    save_run(tills(), folder)
    assert queue(client, show="confirmed") == ["T0001"]


def test_a_verdict_that_a_scan_used_can_be_undone_and_its_label_file_stays(client, folder):
    id = judge(client, "T0001", "confirmed").json["id"]
    ScanResult(with_verdicts(tills(), {"T0001": 1, "T0020": 1}), given=[Verdict("T0020", "confirmed")]).save(
        folder, cases=1
    )
    assert sorted(queue(client, show="confirmed")) == ["T0001", "T0020"]
    client.post("/api/undo", json={"id": id})
    assert queue(client, show="confirmed") == ["T0020"] and "T0001" in queue(client)


def test_a_cleared_entity_that_an_update_brings_back_is_in_the_queue_again(client, folder):
    readings, day = noisy_fleet(times_of("2024-01-01", 1, 120, "D")), pl.date(2024, 3, 15)
    readings = readings.with_columns(pl.col("load") / pl.when(pl.col("time") > day, id="e07").then(5).otherwise(1))
    oddfleet.scan(readings.filter(pl.col("time") <= day), out=folder, cases=1)
    queue(client)
    assert judge(client, "e07", "cleared").status_code == 200 and "e07" not in queue(client)
    flagged = update(folder, readings.filter(pl.col("time") > day), cases=1).ranking.filter("flagged")["entity"]
    assert "e07" in flagged and "e07" in queue(client)
    judge(client, "e07", "skipped")
    judge(client, "e20", "cleared")
    assert queue(client, show="skipped") == ["e07"] and set(flagged) <= set(queue(client, show="flagged"))


def test_a_scan_with_features_of_its_own_can_be_reviewed_without_them(client, folder):
    last = CustomFeature("last reading", lambda readings: readings[:, -1])
    oddfleet.scan(noisy_fleet(times_of("2024-01-01", 1, 40, "D")), features=[last], out=folder, cases=1)
    assert queue(client)[0] == "e00" and judge(client, "e00", "confirmed").status_code == 200
    assert client.get("/api/fleet").json["fleet"]["otherSettings"] == [["features", "last reading"]]


def test_a_skip_ends_with_new_readings(client, folder):
    first = queue(client)[0]
    verdicts.record(folder, [Verdict(first, "skipped", last_seen="2024-12-31")])
    assert queue(client)[0] == first


def test_the_workbook_lists_the_next_open_cases_and_comes_back_filled_in(client, folder):
    done = [entity for entity in queue(client) if entity not in (MARKUP, FORMULA)][:3]
    for entity, action in zip(done, ("confirmed", "assigned", "skipped"), strict=True):
        judge(client, entity, action)
    answer = client.post("/api/visits", json={"count": 25, "assign": True})
    assert answer.headers["Content-Disposition"].endswith(f"visits-{date.today()}.xlsx")
    book = openpyxl.load_workbook(BytesIO(answer.data))
    header, *cells = book.active.values
    rows = [dict(zip(header, row, strict=True)) for row in cells]
    learnt = with_verdicts(tills(), {done[0]: 1}).ranking
    due = [row for row in learnt.to_dicts() if row["entity"] not in done[:2]][:25]
    assert [(row["entity"], row["revenue at stake"]) for row in rows] == [(d["entity"], d["shortfall"]) for d in due]
    assert ["fills the budget" in row["evidence"] for row in rows] == [not row["flagged"] for row in due]
    assert FORMULA in {row["entity"] for row in rows}
    assert not any(cell.data_type == "f" for row in book.active for cell in row)
    assert len(queue(client, show="assigned")) == 26
    assert export_visits(folder, 3).name == f"visits-{date.today()}-2.xlsx"

    for row, (label, note) in enumerate([("confirmed", "seal cut"), ("cleared", None)], 2):
        book.active.cell(row, len(header) - 1, label)
        book.active.cell(row, len(header), note)
    book.save(filled := BytesIO())
    told = client.post("/api/labels", data={"file": (BytesIO(filled.getvalue()), "../done.xlsx")}).json["told"]
    assert "Recorded 2 verdicts" in told
    assert verdicts.stored_labels(folder) == {done[0]: 1, rows[0]["entity"]: 1, rows[1]["entity"]: 0}
    assert verdicts.judgements(folder)[rows[0]["entity"]].note == "seal cut"


def test_with_a_fixed_budget_the_evidence_still_decides_what_is_filler(tmp_path):
    save_run(replace(tills(), settings={**tills().settings, "top": 30}), tmp_path)
    header, *rows = openpyxl.load_workbook(export_visits(tmp_path, 30)).active.values
    assert sum(row[header.index("evidence")] == "strong" for row in rows) == tills().ranking["flagged"].sum() < 30


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_labels_go_out_and_come_back_with_their_notes(folder, tmp_path, name):
    given = {MARKUP: ("confirmed", 'said "no",\nthen left'), FORMULA: ("cleared", "=SUM(A1)"), "T0020": ("cleared", "")}
    verdicts.record(folder, [*(Verdict(entity, *rest) for entity, rest in given.items()), Verdict("T0030", "assigned")])
    assert export_labels(folder, tmp_path / name) == 3
    save_run(tills(), other := tmp_path / "other")
    for _ in range(2):
        import_labels(other, tmp_path / name)
    assert len(verdicts.history(other)) == 3
    assert {verdict.entity: (verdict.action, verdict.note) for verdict in verdicts.history(other)} == given


def test_a_bad_label_file_is_named_and_records_nothing(client, folder, tmp_path):
    answer = client.post("/api/labels", data={"file": (BytesIO(b"entity,label\nT0001,1\nT0020,7\n"), "mine.csv")})
    assert answer.status_code == 400 and answer.json["error"].startswith("mine.csv: ")
    assert verdicts.history(folder) == []
    with pytest.raises(InputError, match="no saved scan"):
        export_labels(tmp_path / "mistyped", tmp_path / "labels.csv")
