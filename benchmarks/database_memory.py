"""Peak memory while a query's result is read into shards: `python benchmarks/database_memory.py URL TILLS`.

The query makes up a year of rows for each till, on SQLite or PostgreSQL, and stores nothing in the database.
"""

import resource
import sys

from oddfleet.data.options import ReadOptions
from oddfleet.engines.opening import open_fleet
from oddfleet.engines.survey import Settled

QUERY = """
WITH RECURSIVE tills(till) AS (SELECT 1 UNION ALL SELECT till + 1 FROM tills WHERE till < {tills}),
days(step) AS (SELECT 1 UNION ALL SELECT step + 1 FROM days WHERE step < 365)
SELECT till, step, 500 + (till * 31 + step * 17) % 211 AS revenue, 20 + (till + step * 7) % 43 AS receipts
FROM tills CROSS JOIN days
"""

if __name__ == "__main__":
    url, tills = sys.argv[1], int(sys.argv[2])
    options = ReadOptions(query=QUERY.format(tills=tills), id="till", time="step")
    with open_fleet(url, options, "auto", None, Settled(), None, lambda step: None) as fleet:
        usage = resource.getrusage(resource.RUSAGE_SELF)
        print(f"{len(fleet.entities) * 365:,} rows: {usage.ru_maxrss >> 10:,} MB, {usage.ru_utime:.0f} s of CPU")
