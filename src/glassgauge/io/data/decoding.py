"""Text as people save it and type it."""

import codecs
import re

from glassgauge.core.errors import InputError

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\\": "\\"}


def decoded(content: bytes, *, whole: bool = True) -> str:
    """UTF-8, or UTF-16 with a byte-order mark. Unless `whole`, it may stop inside a character."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if is_utf16 else "utf-8-sig")()
    try:
        return decoder.decode(content, final=whole)
    except UnicodeDecodeError as error:
        raise InputError(
            f"It is not {'UTF-16' if is_utf16 else 'UTF-8'} text ({error.reason} near byte "
            f"{error.start:,}). Save it as UTF-8."
        ) from error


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
