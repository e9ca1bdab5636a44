"""`oddfleet series`."""

import csv
import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddfleet.cli.printing import printable, progress, say, show_table
from oddfleet.cli.reading import with_options
from oddfleet.data.options import FileOptions, ReadOptions
from oddfleet.errors import InputError

SHOWN = 10
_DETECTORS = (
    "matrix-profile, matrix-profile-euclidean, seasonal, autoregressive, arima, spectral, hmm, hmm-discrete, "
    "or a row detector on windows, such as forest, knn, pca or svm."
)
_TRAIN = "Clean readings: a number of rows from the start, the date before which all is well, or a file."


@with_options(FileOptions)
def series(
    files: Annotated[list[str], typer.Argument(help="The series: files, a database URL, or - for standard input.")],
    train: Annotated[str | None, typer.Option(help=_TRAIN)] = None,
    time: Annotated[str | None, typer.Option(help="The column of times.")] = None,
    values: Annotated[str | None, typer.Option(help="The columns of readings, with commas.")] = None,
    channel: Annotated[str | None, typer.Option(help="The column that names each row's register, if any.")] = None,
    cumulative: Annotated[str | None, typer.Option(help="Channels that are dials, or 'none'.")] = None,
    detector: Annotated[str, typer.Option(help=_DETECTORS)] = "default",
    window: Annotated[int | None, typer.Option(help="Steps in a window, for the detectors that use one.")] = None,
    period: Annotated[int | None, typer.Option(help="Steps in a cycle, if the one found is wrong.")] = None,
    labels: Annotated[str | None, typer.Option(help="Known odd stretches (start, end) to learn from.")] = None,
    classifier: Annotated[str | None, typer.Option(help="What learns from the labels; forest by default.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Print events as the lines come; write no files.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for the scores, events and report.")] = Path("oddfleet-out"),
    format: Annotated[Literal["csv", "xlsx", "parquet", "json"], typer.Option(help="The files' format.")] = "csv",
    seed: Annotated[int, typer.Option(help="Fixes every sample.")] = 0,
    **reading: Any,
) -> None:
    """Find the odd stretches of one series."""
    reading |= {"time": time, "values": values, "channel": channel, "cumulative": cumulative}
    if follow:
        if detector != "default" or window or labels or classifier or format not in ("csv", "json"):
            raise InputError("--follow takes no --detector, --window, --labels or --classifier, and prints csv or json")
        if files != ["-"] or reading["query"] or not (train or "0").isdecimal():
            raise InputError(
                "--follow reads standard input (-), and its --train is the number of readings to warm up on"
            )
        _follow(ReadOptions(**reading), format, warm_up=int(train or 200), period=period, seed=seed)
        return
    from oddfleet.api.series import scan_series

    with progress() as step:
        step("Reading and scoring")
        method: dict[str, Any] = {"detector": detector, "window": window, "period": period, "seed": seed}
        result = scan_series(files, train, labels=labels, classifier=classifier, **method, **reading)
        step("Writing")
        placed = result._write(out, format)
    count = len(result.events)
    say(*result.notes, f"Events: {count:,}." if count else "No events: nothing stands out from this series' noise.")
    if count:
        shown = result.events.head(SHOWN).select("start", "end", "channel", "kind", "reason")
        show_table(shown.columns, shown.rows())
    elif (scores := result.scores["score"]).n_unique() > 2:
        say(f"The highest score is at {result.scores['time'][scores.arg_max() or 0]}; the report plots them all.")
    say(*placed.notes, f"Wrote {', '.join(map(str, placed.paths))}.")


def _follow(options: ReadOptions, format: str, **settings: Any) -> None:
    import polars as pl

    from oddfleet.data.files.writing import escaped
    from oddfleet.series.events.reasons import Event
    from oddfleet.series.reading.lines import LineReader
    from oddfleet.series.stream import SeriesStream

    def tell(text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def show(events: Iterable[Event]) -> None:
        for event in events:
            if format == "json":
                print(json.dumps(asdict(event), default=str), flush=True)
                continue
            cells = asdict(event).values()
            write([escaped(pl.Series([printable(cell)]))[0] if isinstance(cell, str) else cell for cell in cells])

    def write(cells: list[Any]) -> None:
        rounded = (f"{cell:.10g}" if isinstance(cell, float) else cell for cell in cells)
        csv.writer(sys.stdout, lineterminator="\n").writerow(rounded)
        sys.stdout.flush()

    SeriesStream(**settings)  # Bad settings are refused before any waiting.
    tell(f"Warming up: the first {settings['warm_up']:,} readings are not judged.")
    lines = LineReader(sys.stdin.buffer, options, settings["warm_up"])  # type: ignore[arg-type]
    stream, warming_up = SeriesStream(lines.names, **settings), True
    for note in lines.notes:
        tell(str(note))
    if format == "csv":
        write([column.name for column in fields(Event)])
    for line in lines:
        for fault in line.faults:
            tell(f"{fault}; taken as a gap.")
        if lines.timed and line.time is None:  # The next time shows the gap, if there was one.
            continue
        scored = stream.update(line.values, line.time)
        if warming_up and not scored.warming_up:
            tell("Warmed up.")
        warming_up = scored.warming_up
        show(scored.events)
    show(stream.finish())
    if warming_up:
        tell("The input ended during the warm-up, so nothing was judged.")
