"""Bytes as text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import islice, product

from oddfleet.data.notes import quoted
from oddfleet.errors import InputError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_GUESSED = ("cp1250", "cp1251", "cp1252", "cp1254", "gb18030", "cp932", "cp949")
_NAMED_ONLY = ("cp1253", "cp1255", "cp1256", "cp1257")
"""Rarer ones, which a stray accent often resembles. Text that looks like them is refused, not taken for another."""
_LEAD, _FEWEST_BYTES = 2, 4
"""A guess must be so many times likelier than any that reads the text otherwise, on so many bytes of words."""
_NO_IDEA = 0.01
_BLOCK, _BLOCKS = 1 << 16, 64
_LATIN = re.compile(rb"[A-Za-z]")
_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][^\x00-\x3f|]*+")


def to_utf8(content: bytes, given: str | None) -> tuple[bytes, str | None]:
    """The text, and its encoding unless that is Unicode. `given` is the encoding of text that is not Unicode."""
    return next(decoded([content], given))


def decoded(chunks: Iterable[bytes], given: str | None) -> Iterator[tuple[bytes, str | None]]:
    """As `to_utf8`, for a file in chunks of whole lines. The first that is more than ASCII settles the encoding."""
    encoding, lines = "ascii", 1
    for chunk in chunks:
        if encoding == "ascii":
            encoding = _find_encoding(chunk, given)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(chunk)
            if not chunk.endswith(b"\n"):
                decoder.decode(b"", final=True)
        except UnicodeError as error:
            line = lines + chunk.count(b"\n", 0, getattr(error, "start", len(chunk)))
            raise InputError(f"line {line:,} is not {encoding} text; give the file's --encoding") from error
        yield text.removeprefix("\ufeff").encode(), None if encoding.startswith(("ascii", "utf")) else encoding
        lines += chunk.count(b"\n")


def _find_encoding(content: bytes, given: str | None) -> str:
    import chardet

    try:
        named = given and codecs.lookup(given).name
        "".encode(named or "ascii")
    except LookupError as error:
        raise InputError(f"--encoding {quoted(given)} is unknown; use a name such as utf-8 or cp1252") from error
    words = _telling(content)
    text, among = b"".join(words), _UNICODE if named else _UNICODE + _GUESSED + _NAMED_ONLY
    best, *others = chardet.detect_all(
        text if b"\0" in text else text + b"\n\n",  # Two more bytes would be half a letter of UTF-32.
        ignore_threshold=True,
        compat_names=False,
        include_encodings=among,
        no_match_encoding=None if named else "cp1252",
    )
    encoding = best["encoding"]
    if encoding in _UNICODE and best["confidence"] > 0.5:
        return encoding
    if named:
        return named
    if encoding is None:
        raise InputError("not a table: give CSV, Excel, Parquet or JSON, or name its --encoding")
    least = best["confidence"] / _LEAD if len(text) >= _FEWEST_BYTES else 0
    rivals = [other["encoding"] for other in others if other["confidence"] > least and other["encoding"] in _GUESSED]
    mixes_alphabets = encoding == "cp1251" and all(map(_LATIN.search, words))
    if best["confidence"] < _NO_IDEA or mixes_alphabets:
        rivals.append("cp1252")
    for rival, word in product(map(str, rivals if encoding in _GUESSED else ["cp1252"]), words):
        if (one := word.decode(encoding, "replace")) != (other := word.decode(rival, "replace")):
            raise InputError(
                f"its encoding cannot be told: {quoted(one)} in {encoding} is {quoted(other)} in {rival}; name the "
                "right one with --encoding, or save the file as UTF-8"
            )
    # The folder remembers it for words that are yet to come, so of equals the commonest is taken.
    return "cp1252" if text.decode(encoding, "replace") == text.decode("cp1252", "replace") else encoding


def _telling(content: bytes) -> list[bytes]:
    """The distinct words with bytes past ASCII: among a table's digits, chardet would hardly see them."""
    if b"\0" in content[:_BLOCK]:  # UTF-16 has no such words, and shows in any stretch.
        return [content[:_BLOCK]]
    words: dict[bytes, None] = {}
    starts = (start for start in range(0, len(content), _BLOCK) if not content[start : start + _BLOCK].isascii())
    for start in islice(starts, _BLOCKS):
        first, last = content.rfind(b"\n", 0, start) + 1, content.find(b"\n", start + _BLOCK)
        words |= dict.fromkeys(_WORD.findall(content, first, len(content) if last < 0 else last))
    return list(words)
