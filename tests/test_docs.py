"""The docs stay true: examples run, links lead somewhere, options exist, and the reference misses no public name."""

import doctest
import importlib
import re
from pathlib import Path

import pytest
import typer

from oddfleet.cli import build_app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
REFERENCE = ROOT / "docs" / "reference.md"
PUBLIC_PACKAGES = "oddfleet", "oddfleet.detectors", "oddfleet.features", "oddfleet.selection"
COMMANDS = typer.main.get_command(build_app()).commands
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def text_of(path):
    return path.read_text(encoding="utf-8")


def examples(page):
    return [found for found in FENCED.finditer(text_of(page)) if found[1] == "python"]


def prose(page):
    return FENCED.sub("", text_of(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each file that the page links to, and the heading there."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def modules_with_doctests():
    paths = (path for path in sorted((ROOT / "src").rglob("*.py")) if ">>> " in text_of(path))
    return [".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__") for path in paths]


def referenced():
    """The names in the reference's table, by module."""
    names = {}
    for module, cell in re.findall(r"^\| `(oddfleet[\w.]*)` \| ([^|]*)\|", text_of(REFERENCE), re.M):
        names.setdefault(module, set()).update(re.findall(r"`(\w+)", cell))
    return names


@pytest.mark.parametrize("module", modules_with_doctests())
def test_doctests(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order_in_an_empty_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for found in examples(page):
        lines_before = found.string.count("\n", 0, found.start(2))
        exec(compile("\n" * lines_before + found[2], page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [(to.name, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))]
    assert not broken


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {to for to, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


def test_named_scripts_exist():
    named = {name for page in PAGES for name in re.findall(r"(?:benchmarks|training)/\w+\.py", text_of(page))}
    assert named and not [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_shown_commands_have_their_options(page):
    for name, rest in re.findall(r"(?:^|`|\| )oddfleet ([a-z]+) ([^`\n#]*--[^`\n#]*)", text_of(page), re.M):
        options = {
            option for parameter in COMMANDS[name].params for option in parameter.opts + parameter.secondary_opts
        }
        assert set(re.findall(r"--[\w-]+", rest)) <= {*options, "--help"}, name


def test_the_reference_names_only_what_exists():
    for module, names in referenced().items():
        assert not [name for name in names if not hasattr(importlib.import_module(module), name)], module


def test_the_reference_misses_no_public_name():
    public = {(package, name) for package in PUBLIC_PACKAGES for name in importlib.import_module(package).__all__}
    for page in PAGES:
        for module, names in re.findall(r"^from (oddfleet[\w.]*) import (.*)", text_of(page), re.M):
            public |= {(module, name) for name in names.split(", ")}
    assert not public - {(module, name) for module, names in referenced().items() for name in names}
    assert not [name for name in COMMANDS if f"| `{name}` |" not in text_of(REFERENCE)]
