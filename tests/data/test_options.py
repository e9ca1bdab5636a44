import typer
from typer.testing import CliRunner

from oddfleet.cli.reading import with_options
from oddfleet.data.options import ReadOptions


def test_a_command_gets_every_reading_option():
    app, seen = typer.Typer(), []

    @app.command()
    @with_options(ReadOptions)
    def command(file: str, top: int = 3, **reading):
        seen.append((file, top, ReadOptions(**reading)))

    CliRunner().invoke(app, ["a.csv", "--top", "5", "--date-order", "dmy", "--separator", "tab", "--id", "till"])
    assert seen == [("a.csv", 5, ReadOptions(date_order="dmy", separator="\t", id="till"))]
    assert "receipt numbers" in CliRunner().invoke(app, ["--help"], env={"COLUMNS": "200"}).output
