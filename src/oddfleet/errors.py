"""The errors that users are meant to see, each with the command's exit code."""


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the file, the column and the cure."""

    exit_code = 2


class BusyError(InputError):
    """Another scan or update is writing to the folder."""

    exit_code = 3


class WriteError(InputError):
    """The folder cannot be written, as when the disk is full."""

    exit_code = 4


class SuspectFeedError(InputError):
    """An update's readings do not fit the history. Nothing was stored."""

    exit_code = 5
