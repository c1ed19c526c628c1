"""Every public function, class and method documents its parameters, its result and an example.

pytest's --doctest-modules runs the examples.
"""

import doctest
import inspect
import re
from functools import cached_property

import pytest

from contract.surface import OF_A_COMMANDS_RESULT, described_class, public_objects
from glassgauge.core.docstrings import sharing
from glassgauge.workflows.command_result import CommandResult

#: It has no option that makes it small, and the manual's tests run it.
EXAMPLE_NOT_RUN = {"demo"}


def members(kind, names):
    found = {name: inspect.getattr_static(kind, name, None) for name in names}
    return {
        f"{kind.__name__}.{name}": getattr(kind, name)
        for name, member in found.items()
        if inspect.isroutine(member) or isinstance(member, property | cached_property)
    }


def public():
    found = public_objects()
    for kind in [item for item in found.values() if inspect.isclass(item)]:
        found |= members(kind, described_class(kind)[0])
    return found | members(CommandResult, OF_A_COMMANDS_RESULT)


def faults(item):
    # A method may have its base's docstring, but a class may not.
    text = inspect.cleandoc(item.__doc__ or "") if inspect.isclass(item) else inspect.getdoc(item)
    summary, *rest = re.split(r"^([A-Z]\w+):$", text or "", flags=re.M)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    found = [] if summary.strip() else ["no summary"]
    if isinstance(item, property | cached_property):
        return found

    takes_nothing = inspect.isclass(item) and not inspect.isfunction(item.__init__)
    names = [] if takes_nothing else [n for n in inspect.signature(item).parameters if n != "self"]
    described = re.findall(r"^    \**(\w+): \S", sections.get("Args", ""), re.M)
    found += [f"{name} is not described" for name in names if name not in described]
    found += [f"{name} is no parameter" for name in described if name not in names]
    if not inspect.isclass(item) and not sections.get("Returns", "").strip():
        found.append("no result")

    lines = doctest.DocTestParser().get_examples(sections.get("Example", ""))
    is_run = item.__name__ in EXAMPLE_NOT_RUN or not any(doctest.SKIP in x.options for x in lines)
    if not (is_run and any(re.search(rf"\b{item.__name__}\b", x.source) for x in lines)):
        found.append("no example that uses it")
    return found


def test_every_public_name_is_documented():
    found = public()
    assert {"glassgauge.explain", "GruCell.advance", "CommandResult.save"} <= found.keys()
    assert {name: wrong for name, item in found.items() if (wrong := faults(item))} == {}


WHOLE = """The area of a rectangle.

Args:
    width: How wide.
    height: How high, which
        takes: two lines.

Returns:
    The product.

Example:
    >>> area(2, 3)
"""


def area_with(text):
    def area(width, height): ...

    area.__doc__ = text
    return area


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("The area of a rectangle.", "", ["no summary"]),
        (" How wide.", "", ["width is not described"]),
        ("width:", "breadth:", ["width is not described", "breadth is no parameter"]),
        ("    The product.\n", "", ["no result"]),
        ("Example:\n", "", ["no example that uses it"]),
        ("area(2, 3)", "2 * 3", ["no example that uses it"]),
        ("area(2, 3)", "area(2, 3)  # doctest: +SKIP", ["no example that uses it"]),
    ],
)
def test_a_gap_is_found(old, new, expected):
    assert faults(area_with(WHOLE.replace(old, new))) == expected


def test_shared_meanings_fill_the_gaps_in_the_signatures_order():
    share = sharing({"width": "How wide.", "height": "Unused."}, {"width": "No.", "depth": "No."})
    assert share(area_with(WHOLE.replace("    width: How wide.\n", ""))).__doc__ == WHOLE.strip()


def test_sharing_hides_no_gap():
    share = sharing({"depth": "How deep."})
    renamed = share(area_with(WHOLE.replace("width:", "breadth:")))
    assert faults(renamed) == ["width is not described", "breadth is no parameter"]
    assert share(area_with(None)).__doc__ is None
