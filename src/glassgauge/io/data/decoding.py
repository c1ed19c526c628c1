"""Text as people save it and type it."""

import logging
import re

from glassgauge.core.errors import InputError

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\\": "\\"}
# Four bytes that start with neither the rest of a UTF-8 character nor half of a UTF-16 pair.
_WITHIN_A_CHARACTER = re.compile(rb"(?:(?=[\x80-\xbf]|.?[\xdc-\xdf]).{1,4})*+", re.DOTALL)
# It takes a file with only a byte-order mark for a failure, and would say so on stderr.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def as_text(content: bytes) -> tuple[str, bool]:
    """The text, and whether the file was sound Unicode. If not, only its ASCII can be trusted."""
    # Unlike the detectors that go by statistics, this never misreads a short UTF-8 file.
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
    declared = found.detector.sniffed_encoding or "utf-8"
    return found.unicode_markup or "", found.original_encoding == declared


def decoded(content: bytes) -> str:
    """Text in which every character matters."""
    text, is_unicode = as_text(content)
    if not is_unicode:
        raise InputError(
            "It is not UTF-8 text, or UTF-16 with a byte-order mark. Save it as UTF-8."
        )
    return text


def start_of(content: memoryview, size: int) -> bytes:
    """About `size` bytes, and no fewer, which do not stop inside a character.

    >>> start_of(memoryview("€€€€€€".encode()), 2).decode()
    '€€€€'
    """
    rest = _WITHIN_A_CHARACTER.match(content, size + -size % 4)
    return bytes(content[: rest.end() if rest else None])


def unescaped(text: str) -> str:
    r"""Text with \n, \t, \r, \0, \\ and \xNN turned into what they stand for.

    >>> unescaped(r"a\n\x41\q")
    'a\nA\\q'
    """
    return re.sub(
        r"\\([ntr0\\]|x[0-7][0-9a-fA-F])",
        lambda found: _ESCAPES.get(found[1]) or chr(int(found[1][1:], 16)),
        text,
    )
