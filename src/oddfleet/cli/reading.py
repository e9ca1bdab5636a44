"""The reading options, spliced into each command that reads a file."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import typer

from oddfleet.data.options import FileOptions, flag

Command = TypeVar("Command", bound=Callable[..., Any])


def with_options(options: type[FileOptions]) -> Callable[[Command], Command]:
    """Give a command that takes `**reading` an option for each field. One that it declares itself stays its own."""

    def splice(command: Command) -> Command:
        signature = inspect.signature(command, eval_str=True)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                option.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    str | None,
                    typer.Option(
                        flag(option.name),
                        help=option.metadata["help"],
                        rich_help_panel=option.metadata["panel"],
                        show_default=False,
                    ),
                ],
            )
            for option in fields(options)
            if option.name not in signature.parameters
        ]
        command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        return command

    return splice
