"""The review's requests, through Flask's test client."""

import threading
from contextlib import closing
from io import BytesIO

import pytest
from shown_fleets import meters, noisy_fleet, save_run, tills, times_of
from verdicts.reviewed import fill_in, held
from verdicts.reviewed import folder as folder

import oddfleet
from oddfleet.api.review import open_scan
from oddfleet.features.custom import CustomFeature
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.review import desk
from oddfleet.review.app import build_app
from oddfleet.store import verdicts
from oddfleet.verdicts import ranker

ACTIONS = ("confirmed", "cleared", "assigned", "skipped")


@pytest.fixture
def client(folder, monkeypatch):
    monkeypatch.setattr(desk, "PATIENCE", 600)
    with closing(ranker.Ranker(folder, open_scan)) as ranking:
        client = build_app(ranking, "secret", "Ana").test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
        yield client


def verdict_on(client, entity, action, note=""):
    case = client.get("/api/case", query_string={"entity": entity}).json
    return {"entity": entity, "action": action, "note": note, "scan": case["scan"], "revision": case["revision"]}


def judge(client, *verdict):
    return client.post("/api/verdicts", json=verdict_on(client, *verdict))


def queue(client, search="", show="queue"):
    asked = {"rows": 100, "query": {"search": search, "filters": {"show": show}}}
    return [row["entity"] for row in client.post("/api/list", json=asked).json["rows"]]


def upload(client, content, name="mine.csv", **fields):
    return client.post("/api/labels", data={"file": (BytesIO(content), name), **fields})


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
    "bad",
    [
        {"action": "guilty"},
        {"action": "noted"},
        {"note": 5},
        {"note": "x" * 10_001},
        {"entity": "z"},
        {"revision": "0"},
    ],
)
def test_a_bad_verdict_is_refused(client, folder, bad):
    assert client.post("/api/verdicts", json=verdict_on(client, "T0001", "cleared") | bad).status_code == 400
    assert verdicts.history(folder) == []


@pytest.mark.parametrize("bad", [{"filters": {"show": "x"}}, {"filters": {"show": 1}}, {"sort": "column:^.*$"}, []])
def test_a_bad_query_is_refused(client, bad):
    assert client.post("/api/list", json={"query": bad}).status_code == 400


def test_the_queue_follows_the_verdicts_and_undo_restores_it(client, folder):
    before = queue(client)
    receipts = [judge(client, e, action).json["receipt"] for e, action in zip(before, ACTIONS, strict=False)]
    learnt = with_verdicts(tills(), {before[0]: 1, before[1]: 0}).ranking
    assert queue(client) == [entity for entity in learnt["entity"] if entity in before[4:]] != before[4:]
    assert [queue(client, show=action) for action in ACTIONS] == [[entity] for entity in before[:4]]
    assert queue(client, search=before[0].upper()) == before[:1]
    assert held(folder).judged[before[1]].period_end == str(learnt.filter(entity=before[1])["end"][0])
    assert client.post("/api/undo", json=receipts[0] | {"time": "that of another folder's"}).status_code == 409
    assert [client.post("/api/undo", json=receipt).status_code for receipt in receipts * 2] == [200] * 4 + [409] * 4
    assert queue(client) == before
    assert {(verdict.reviewer, verdict.undone_by) for verdict in verdicts.history(folder)} == {("Ana", "Ana")}


def test_the_next_case_may_lie_beyond_the_rows_that_are_shown(client):
    before = queue(client)
    client.post("/api/visits", json={"count": 55, "assign": True})
    assert client.post("/api/list", json={"query": {}}).json["next"] == before[55]


def test_a_verdict_is_acknowledged_while_the_ranking_is_still_learning(client, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(ranker, "with_verdicts", lambda *given: release.wait(600) and with_verdicts(*given))
    first, second, *_ = queue(client)
    monkeypatch.setattr(desk, "PATIENCE", 0.01)
    try:
        assert judge(client, first, "confirmed").status_code == judge(client, second, "cleared").status_code == 200
        answer = client.post("/api/list", json={}).json
    finally:
        release.set()
    assert not answer["settled"] and not {first, second} & {row["entity"] for row in answer["rows"]}


def test_a_change_that_was_reported_as_not_saved_is_refused_if_it_still_arrives(client, folder):
    verdict = verdict_on(client, "T0001", "cleared")
    assert client.post("/api/outcome", json={"key": "late"}).json == {"outcome": None}
    assert client.post("/api/verdicts?key=late", json=verdict).status_code == 409 and not verdicts.history(folder)
    saved = client.post("/api/verdicts?key=next", json=verdict).json
    assert client.post("/api/outcome", json={"key": "next"}).json == {"outcome": saved}


def test_a_scan_that_replaces_the_run_is_picked_up_and_keeps_the_verdicts(client, folder):
    judge(client, "T0001", "confirmed")
    stale = verdict_on(client, "T0020", "cleared")
    save_run(meters(), folder)
    assert client.post("/api/verdicts", json=stale).status_code == 409
    assert queue(client)[0] == "e00" and client.get("/api/fleet").json["scan"] != stale["scan"]
    save_run(tills(), folder)
    assert queue(client, show="confirmed") == ["T0001"] and queue(client, show="cleared") == []


def test_a_verdict_that_a_scan_used_can_be_undone_and_its_labels_stay(client, folder):
    readings = noisy_fleet(times_of("2024-01-01", 1, 40, "D"))
    oddfleet.scan(readings, out=folder, cases=1)
    receipt = judge(client, "e00", "confirmed").json["receipt"]
    oddfleet.scan(readings, ["e20"], out=folder, cases=1)
    assert sorted(queue(client, show="confirmed")) == ["e00", "e20"]
    client.post("/api/undo", json=receipt)
    assert queue(client, show="confirmed") == ["e20"] and "e00" in queue(client)


def test_a_scan_with_features_of_its_own_can_be_reviewed_without_them(client, folder):
    last = CustomFeature("last reading", lambda readings: readings[:, -1])
    oddfleet.scan(noisy_fleet(times_of("2024-01-01", 1, 40, "D")), features=[last], out=folder, cases=1)
    assert queue(client)[0] == "e00" and judge(client, "e00", "confirmed").status_code == 200
    assert client.get("/api/fleet").json["fleet"]["otherSettings"] == [["features", "last reading"]]


def test_an_upload_is_recorded_only_as_it_was_shown(client, folder):
    (name,) = client.post("/api/visits", json={"count": 2, "assign": False}).json["files"]
    assert client.get("/api/workbook", query_string={"name": name}).data == (folder / name).read_bytes()
    assert client.get("/api/workbook", query_string={"name": verdicts.FILE}).status_code == 404
    (entity,), filled = fill_in(folder / name, {"label": "confirmed"}), (folder / name).read_bytes()
    shown = upload(client, filled, "../done.xlsx").json
    assert shown["told"][0].startswith("done.xlsx: ") and shown["count"] == 1 and not verdicts.history(folder)
    judge(client, entity, "cleared")
    assert upload(client, filled, "done.xlsx", state=shown["state"]).status_code == 409
    upload(client, filled, "done.xlsx", state=upload(client, filled, "done.xlsx").json["state"])
    assert held(folder).labels == {entity: 1}


def test_a_bad_label_file_is_named(client):
    answer = upload(client, b"entity,label\nT0001,1\nT0020,7\n")
    assert answer.status_code == 400 and answer.json["error"].startswith("mine.csv: ")
