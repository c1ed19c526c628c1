"""The text that an experiment reads: enwik9 or a start of it, another file, or a stand-in."""

import hashlib
import itertools
from collections.abc import Callable

from glassgauge.claims.lab import Lab, NotRunError

#: The note trains its memoriser on this many bytes, and measures on them.
PASSAGE = 1024
#: The SHA-256 of enwik9's first bytes, by their number.
FINGERPRINTS = {
    PASSAGE: "ef3e698d40b8b36d6d1776feccc25bab3d01de872a4fd8e56f5b929631568496",
    10**6: "369b688978f649681136198fb96db14c1616756260c55fb4b65e9bc049552cad",
}
ENWIK9 = "--data enwik9"
LONG_TEXT = "--long-text linux-6.1-c.txt"
#: That of the whole file, as scripts/linux_text.py makes it.
LINUX_SHA256 = "78e9cb5781c34b452fe40335d3c9193987c460a8f78cac1c76ca4d3efc7c0453"
#: How many different bytes, and different pairs of neighbours, enwik9's first passage has.
_VARIETY = (52, 231)
#: Passages that are read after each start, and one in so many of them is measured.
_CANDIDATES, _SHORTLISTED = 128, 8
_PACKED = (b"PK\x03\x04", b"\x1f\x8b\x08", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x93NUMPY")
_FEWEST_VALUES = 16
#: The share of a passage's pairs of bytes that may differ. Where nearly every position has a cell
#: to itself, anything scores an R² near 1 in sample.
_MOST_PAIRS = 0.75
#: Real prose has the odd table or rule, so this share of its passages may be unlike prose.
_ODD_PASSAGES = 0.1


def any_text(lab: Lab, length: int, *, least: int | None = None) -> bytes:
    """The first `length` bytes, for a claim about networks in general. `least` of them will do."""
    least = length if least is None else least
    text = lab.stand_in_text()[:length] if lab.data is None else _start(lab, length)
    fault = _fault(text)
    if len(text) < least:
        fault = f"The text has {len(text):,} bytes, and this needs {least:,}."
    if fault:
        raise NotRunError(fault, options=ENWIK9)
    if lab.data is None:
        lab.shortcut("Python's help topics stand in for enwik9.")
    elif not _is_enwik9(lab):
        lab.shortcut("The file given is not a start of enwik9, and stands in for it.")
    return text


def enwik9(lab: Lab, length: int) -> bytes:
    """The first `length` bytes of the note's own text."""
    require_enwik9(lab, length)
    return _start(lab, length)


def require_enwik9(lab: Lab, length: int, *, training: str = "") -> None:
    """`training` says what that costs, where the experiment trains a network."""
    if lab.data is None:
        fault = "No --data was given."
    elif not _is_enwik9(lab):
        packed = _start(lab, PASSAGE).startswith(_PACKED)
        fault = "The file is an archive: unpack it." if packed else "The file holds another text."
        if (size := lab.data.stat().st_size) < PASSAGE and not packed:
            fault = f"The file has {size:,}."
    else:
        size = lab.data.stat().st_size
        fault = f"The file has {size:,}." if size < length else ""
    if fault:
        need = f"It needs enwik9, whose first {length:,} bytes suffice."
        raise NotRunError(f"{need} {fault} {training}".strip(), options=ENWIK9)
    if training and lab.quick:
        raise NotRunError(f"It does not fit in --quick. {training}")


def long_text_passages(
    lab: Lab, length: int, *, starts: range, training: str, distance: Callable[[bytes], float]
) -> list[bytes]:
    """A passage from soon after each start, if the long text has `length` bytes to train on.

    Each has the least `distance` among the few that are most like the note's own passage in their
    variety, which passes over tables.
    """
    need = f"It needs a text of {length:,} bytes, such as scripts/linux_text.py makes."
    if lab.long_text is None:
        raise NotRunError(f"{need} No --long-text was given. {training}", options=LONG_TEXT)
    if (size := lab.long_text.stat().st_size) < length:
        raise NotRunError(f"{need} The file has {size:,}. {training}", options=LONG_TEXT)
    if lab.quick:
        raise NotRunError(f"It does not fit in --quick. {training}", options=LONG_TEXT)
    passages = []
    with lab.long_text.open("rb") as file:
        opening = file.read(PASSAGE)
        for start in starts:
            file.seek(start)
            count = min(_CANDIDATES, max(starts.step // PASSAGE, 1))
            alike = sorted((file.read(PASSAGE) for _ in range(count)), key=_unlikeness)
            passages.append(min(alike[: max(count // _SHORTLISTED, 1)], key=distance))
    if fault := _fault(opening + b"".join(passages)):
        raise NotRunError(fault, options=LONG_TEXT)
    return passages


def _unlikeness(passage: bytes) -> float:
    variety = len(set(passage)), len(set(itertools.pairwise(passage)))
    return sum(abs(own / wanted - 1) for own, wanted in zip(variety, _VARIETY, strict=True))


def _start(lab: Lab, length: int) -> bytes:
    assert lab.data is not None
    with lab.data.open("rb") as file:
        return file.read(length)


def _is_enwik9(lab: Lab) -> bool:
    start = _start(lab, max(FINGERPRINTS))
    return len(start) >= PASSAGE and all(
        hashlib.sha256(start[:length]).hexdigest() == digest
        for length, digest in FINGERPRINTS.items()
        if length <= len(start)
    )


def _fault(text: bytes) -> str:
    if text.startswith(_PACKED):
        return "The file is an archive or an array, and this needs the text itself."
    starts = range(0, max(len(text) - PASSAGE, 0) + 1, PASSAGE)
    oddities = [_oddity(text[start : start + PASSAGE]) for start in starts]
    found = [oddity for oddity in oddities if oddity]
    if oddities[0]:
        return f"The first {PASSAGE:,} bytes {found[0]}, so they can't stand in for prose."
    if len(found) > _ODD_PASSAGES * len(oddities):
        return (
            f"Of the text's first {len(oddities):,} passages of {PASSAGE:,} bytes, {len(found):,} "
            f"can't stand in for prose: the bytes of one {found[0]}."
        )
    return ""


def _oddity(passage: bytes) -> str:
    if len(set(passage)) < _FEWEST_VALUES:
        return f"take fewer than {_FEWEST_VALUES} values"
    if len(set(itertools.pairwise(passage))) > _MOST_PAIRS * len(passage):
        return "look random, with hardly a pair repeated"
    return ""
