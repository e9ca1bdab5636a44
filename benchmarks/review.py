"""The review loop at 100,000 entities, over HTTP: how soon a verdict is acknowledged, and what re-ranking costs.

The history is short, 60 days, which makes the scan cheap and so is the harder test of the ratio.
"""

import json
import statistics
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from timing import arguments, timed

import oddfleet
from oddfleet.api.review import review
from oddfleet.fleet.simulation import simulate_tills
from oddfleet.fleet.verdicts import with_verdicts
from oddfleet.report.fleet import render_fleet
from oddfleet.store.verdicts import LABELS, history


def ask(url, path, body=None):
    address = urlsplit(url)
    headers = {"Authorization": f"Bearer {address.fragment.removeprefix('token=')}", "Content-Type": "application/json"}
    with closing(HTTPConnection(address.netloc)) as server:
        server.request("POST" if body else "GET", f"/api/{path}", body and json.dumps(body), headers)
        answer = server.getresponse()
        assert answer.status == 200, answer.read()
        return json.load(answer)


def settled_queue(url):
    while not (answer := ask(url, "list", {"rows": 50}))["settled"]:
        pass
    return [row["entity"] for row in answer["rows"]]


def inspect(url, entity, guilty):
    """Judge one case as the page does. Return the seconds to show it, to acknowledge, and to list the new queue."""
    shown, case = timed(lambda: ask(url, "case?" + urlencode({"entity": entity})))
    verdict = {**case, "entity": entity, "action": "confirmed" if guilty else "cleared", "note": ""}
    verdict = {name: verdict[name] for name in ("entity", "action", "note", "scan", "revision")}
    acknowledged, _ = timed(lambda: ask(url, "verdicts", verdict))
    listed, queue = timed(lambda: settled_queue(url))
    return (shown, acknowledged, listed), queue


def main():
    tills = 2000 if arguments(__doc__).parse_args().quick else 100_000
    fleet = simulate_tills(tills, days=60)
    guilty = set(fleet.truth.filter(label=1)["entity"])
    warm = oddfleet.scan(simulate_tills(60, days=60).readings).run
    with_verdicts(warm, {"T0001": 1, "T0002": 0})
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = Path(scratch), time.perf_counter()
        run = oddfleet.scan(fleet.readings, out=folder).run
        scan = time.perf_counter() - started
        drawn, page = timed(lambda: render_fleet(run))
        print(f"scan of {tills:,} tills: {scan:.1f} s, of which the report {drawn:.2f} s ({len(page) / 1e6:.1f} MB)")
        with review(folder, browser=False) as server:
            queue, times = settled_queue(server.url), []
            for turn in range(10):  # Every third is cleared, so that both kinds of verdict are learnt from.
                seconds, queue = inspect(server.url, queue[0], queue[0] in guilty and turn % 3 < 2)
                times.append(seconds)
        labels = {verdict.entity: LABELS[verdict.action] for verdict in history(folder)}
        rerank, ranking = timed(lambda: with_verdicts(run, labels).ranking)
    assert queue == [entity for entity in ranking["entity"].head(len(queue) + 10) if entity not in labels][: len(queue)]
    steps = ("a case is shown", "a verdict is acknowledged", "the re-ranked queue is listed")
    for step, seconds in zip(steps, zip(*times, strict=True), strict=True):
        middle = statistics.median(seconds)
        print(
            f"{step}: median {1000 * middle:.0f} ms, most {1000 * max(seconds):.0f} ms; {middle / scan:.2%} of the scan"
        )
    print(f"re-ranking alone: {rerank:.2f} s, {rerank / scan:.1%} of the scan (the target is under 10%)")


if __name__ == "__main__":
    main()
