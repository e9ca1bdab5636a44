"""The command as a user starts it."""

import os
import subprocess
import sys

import polars as pl


def run(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_help_imports_no_numeric_library():
    result = run("-X", "importtime", "-m", "oddfleet", "--help")
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "scan" in result.stdout and "typer" in imported
    assert not imported & {"numpy", "polars", "numba", "scipy", "sklearn", "pandas", "pyarrow"}


def test_demo_says_that_it_is_simulated_and_leaves_its_input(tmp_path):
    result = run("-m", "oddfleet", "demo", "--tills", "100", cwd=tmp_path)
    assert result.returncode == 0 and "simulated" in result.stdout and "not a finding of guilt" in result.stdout
    folder = tmp_path / "oddfleet-demo"
    assert pl.read_csv(folder / "simulated-tills.csv")["till"].n_unique() == len(pl.read_csv(folder / "ranking.csv"))
    assert pl.read_csv(folder / "lines" / "ranking.csv").filter("flagged")["reason"].str.contains("declared as").any()


def test_bad_input_gets_one_line_and_no_output(tmp_path):
    (tmp_path / "notes.csv").write_text("name,colour\nanna,red\nben,blue\n")
    result = run("-m", "oddfleet", "scan", "notes.csv", cwd=tmp_path)
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 1 and "notes.csv" in result.stderr
    assert os.listdir(tmp_path) == ["notes.csv"]


def test_kernels_run_where_no_cache_can_be_written():
    # This locator serves only notebook cells, so none is left for a file: the state of a read-only install.
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import numpy; from oddfleet.fleet.baseline import filters as f"
    code += "; print(f.mean_of(numpy.ones((1, 3))), f._mean._cache)"
    output = run("-c", code, env=environment).stdout
    assert "[1.]" in output and "NullCache" in output
