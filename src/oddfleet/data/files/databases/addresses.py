"""A database's URL, taken apart so that its password is never shown."""

import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

from oddfleet.errors import InputError

_SQLITE_FILE = b"SQLite format 3\0"
_URL = re.compile(r"(?is)(?P<scheme>(?:jdbc:)?[a-z][\w+.-]+):/[/]?(?P<rest>.*)")
_FILE_SYSTEMS = re.compile(r"(?i)s3[an]?|gs|(?:web)?hdfs|viewfs|abfss?|wasbs?|adl|dbfs|oss|file|https?|s?ftp")
_SELECT = r"\s*(?:--|/\*|\(*(?i:select|with|values|table)[\s*(])"
# A password may hold a # too, but then neither SQL nor a table's name follows it.
_FRAGMENT = re.compile(rf"#(?={_SELECT}|[\w$. -]+$)")
_SECRET = r"(?i)((?:passw(?:or)?d|pwd)\s*=\s*)('[^']*'|[^\s&;]+)"


@dataclass(frozen=True)
class Address:
    scheme: str
    user: str | None
    place: str
    """The host, port and database; for SQLite, the file."""
    query: str | None
    """The SQL or the table's name that followed a #."""
    password: str | None = field(default=None, repr=False)
    parameters: str = field(default="", repr=False)

    @classmethod
    def of(cls, given: Any) -> "Address":
        text, query = os.fspath(given), None
        if _FRAGMENT.search(text) and not os.path.exists(text):
            text, query = _FRAGMENT.split(text, 1)
        if not (url := _URL.fullmatch(text)):
            return cls("sqlite", None, text, query)
        scheme, rest = url["scheme"].lower().removeprefix("jdbc:"), url["rest"]
        if scheme.startswith("sqlite"):
            return cls("sqlite", None, unquote(rest.removeprefix("/").partition("?")[0]), query)
        # The last @ ends the login, unless it stands in a parameter.
        parts = re.fullmatch(r"(?s)(?:(?![^@:]*(?::\d+)?(?:/[^@]*)?[?;]\w+=)(.*)@)?([^?;]*)[?;]?(.*)", rest)
        assert parts
        user, colon, password = (parts[1] or "").partition(":")
        return cls(scheme, user or None, parts[2], query, password if colon else None, parts[3])

    @property
    def name(self) -> str:
        """Without the password, and without the parameters, of which any might be one."""
        if self.scheme == "sqlite":
            return f"sqlite:///{self.place}"
        # Where the host was forgotten, what follows the colon is the password.
        place = re.sub(r"^([^:/\[]*):(?!\d+(?:/|$)).*", r"\1", self.place)
        return f"{self.scheme}://{self.user + '@' if self.user else ''}{place}"

    def scrubbed(self, message: str) -> str:
        hidden = [value for name, value in parse_qsl(self.parameters) if re.search("(?i)pass|pwd|secret|token", name)]
        for secret in filter(None, (self.password, unquote(self.password or ""), *hidden)):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
        return re.sub(_SECRET, r"\1***", message)


def is_database(given: Any) -> bool:
    """A URL that is no file system's, or the path of an SQLite file."""
    if not isinstance(given, str | os.PathLike):
        return False
    if (url := _URL.fullmatch(os.fspath(given))) and not os.path.exists(given):
        return not _FILE_SYSTEMS.fullmatch(url["scheme"])
    path = os.path.expanduser(Address.of(given).place)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(_SQLITE_FILE)) == _SQLITE_FILE


def database_among(data: Any) -> Any:
    return next(filter(is_database, data if isinstance(data, list | tuple) else [data]), None)


def public_name(given: Any) -> str:
    """An input's name for notes, reports and stored settings."""
    text = os.fspath(given)
    if os.path.exists(text) or is_sql(text):
        return text
    if not _URL.fullmatch(text):  # It may be a mistyped one.
        return re.sub(r"(?<=\w:)[^\s/\\]\S*(?=@\w)", "***", re.sub(_SECRET, r"\1***", text))
    address = Address.of(text)
    return address.name + (f"#{address.query}" if address.query else "")


def is_sql(text: Any) -> bool:
    return isinstance(text, str) and bool(re.match(_SELECT, text)) and not os.path.exists(text)


def beside(side: Any, data: Any) -> Any:
    """Labels, sites or events that are given as bare SQL come from the readings' own database."""
    if (database := database_among(data)) is None or not is_sql(side):
        return side
    return f"{_FRAGMENT.split(os.fspath(database), 1)[0]}#{side}"


def query_of(files: list[str], query: str | None) -> str | None:
    """The query of an earlier run, from its inputs' names and its --query."""
    return next((own for name in files if len(parts := _FRAGMENT.split(name, 1)) > 1 and (own := parts[1])), query)


def check_query(data: Any, query: str | None) -> None:
    if query and database_among(data) is None:
        raise InputError("--query needs a database as the input; for labels or sites from one, give URL#SQL")
