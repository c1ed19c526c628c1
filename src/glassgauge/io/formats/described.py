"""What a format returns when its files say how their tensors are wired together."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Described(NamedTuple):
    """`structure` is of a class of the format's own, by which its layout knows it."""

    tensors: Mapping[str, Any]
    structure: object
