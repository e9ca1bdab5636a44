"""What a feed can be suspected of, and the option that accepts it all the same."""

from collections.abc import Collection, Sequence

from oddfleet.errors import InputError, SuspectFeedError

IDS, DATES, COLUMNS, UNITS, REWRITES = SUSPICIONS = ("ids", "dates", "columns", "units", "rewrites")


def accepted(accept: str | Sequence[str] | None) -> frozenset[str]:
    names = accept.split(",") if isinstance(accept, str) else [part for one in accept or () for part in one.split(",")]
    if unknown := [name for name in names if name.strip() not in SUSPICIONS]:
        raise InputError(f"--accept takes {', '.join(SUSPICIONS)}, not {unknown[0]!r}")
    return frozenset(name.strip() for name in names)


def refuse(name: str, causes: dict[str, str | None], accept: Collection[str]) -> None:
    """Refuse the feed `name` for the first cause that is not accepted. The option in the message accepts them all."""
    if found := [kind for kind, cause in causes.items() if cause and kind not in accept]:
        raise SuspectFeedError(
            f"{name}: {causes[found[0]]}. Nothing was stored: mend the feed or, if it is right, add "
            f"--accept {','.join(kind for kind in SUSPICIONS if kind in found or kind in accept)}"
        )
