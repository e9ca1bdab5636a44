"""The `oddfleet` command. Nothing here imports a numeric library until a command runs."""

import atexit
import gc
import io
import pkgutil
import sys
from importlib import import_module

import typer

from oddfleet.cli import commands
from oddfleet.errors import InputError


def build_app() -> typer.Typer:
    """One command for each module of `commands`: the function that has the module's name."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def about() -> None:
        """Find the few tills, meters or machines that misbehave, and say why and since when."""

    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))
    return app


def main() -> None:
    # Imports make a million objects that live to the end. Searching them for cycles took a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An id may have letters that the terminal lacks.
    try:
        build_app()()
    except InputError as error:
        print(f"oddfleet: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
