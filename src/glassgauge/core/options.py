"""Options that several commands share, each declared once as a field of a frozen dataclass.

A function takes the whole object, and `expanding` shows its fields to callers as plain keywords.
The command line makes its flags from the same fields.
"""

import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import Field, dataclass, field, fields
from functools import wraps
from typing import Any, ClassVar, TypeVar

from glassgauge.core.checks import flag

Returned = TypeVar("Returned")


@dataclass(frozen=True, eq=False)
class Options:
    #: The heading that the flags stand under in `--help`.
    title: ClassVar[str]

    def keywords(self) -> dict[str, Any]:
        """The options that are not at their defaults."""

        def is_set(item: Field[Any]) -> bool:
            value = getattr(self, item.name)
            return not (type(value) is type(item.default) and value == item.default)

        return {item.name: getattr(self, item.name) for item in fields(self) if is_set(item)}

    def given(self, *names: str) -> list[str]:
        """The flags of those options, among `names` or else all."""
        return [flag(name) for name in self.keywords() if name in names or not names]

    @classmethod
    def meanings(cls) -> dict[str, str]:
        """Each option's help, as a function's docstring has it."""

        def meaning(item: Field[Any]) -> str:
            shown = item.metadata["shown"]
            usual = shown["show_default"]
            default = f"Default: {usual}." if isinstance(usual, str) else ""
            default = default.replace(": recorded", ": what the model records")
            text = " ".join(filter(None, (shown["help"], item.metadata["in_python"], default)))
            return re.sub(r"--([\w-]+)", lambda found: f"`{found[1].replace('-', '_')}`", text)

        return {item.name: meaning(item) for item in fields(cls)}


def option(
    help: str,
    *,
    default: object = None,
    typed: object = str | None,
    metavar: str | None = None,
    otherwise: str | bool = True,
    title: str | None = None,
    in_python: str = "",
) -> Any:
    """`typed` is its type on the command line, and `otherwise` what happens without it.

    `title` is its heading in `--help`, where that is not its group's. `in_python` says what else
    the keyword takes.
    """
    shown = {"help": help, "metavar": metavar, "show_default": otherwise}
    metadata = {"typed": typed, "shown": shown, "title": title, "in_python": in_python}
    return field(default=default, metadata=metadata)


def expanding(
    *,
    without: Collection[str] = (),
    required: Collection[str] = (),
    annotate: Callable[[type[Options], Field[Any]], object] = lambda group, item: item.type,
) -> Callable[[Callable[..., Returned]], Callable[..., Returned]]:
    """Replace each parameter that is annotated as `Options` by a keyword for each of its fields.

    >>> @dataclass(frozen=True)
    ... class Size(Options):
    ...     width: int = option("How wide.", default=1)
    >>> @expanding()
    ... def area(height, *, size: Size):
    ...     return height * size.width
    >>> area(2, width=3), str(inspect.signature(area))
    (6, '(height, *, width: int = 1)')
    """

    def decorate(function: Callable[..., Returned]) -> Callable[..., Returned]:
        own = inspect.signature(function)
        groups: dict[str, tuple[type[Options], list[str]]] = {}
        parameters = []
        for name, parameter in own.parameters.items():
            group = parameter.annotation
            if not (inspect.isclass(group) and issubclass(group, Options)):
                parameters.append(parameter)
                continue
            kept = [item for item in fields(group) if item.name not in without]
            groups[name] = group, [item.name for item in kept]
            parameters += [
                parameter.replace(
                    name=item.name,
                    default=parameter.empty if item.name in required else item.default,
                    annotation=annotate(group, item),
                )
                for item in kept
            ]
        shown = own.replace(parameters=parameters)

        @wraps(function)
        def expanded(*arguments: Any, **keywords: Any) -> Returned:
            try:
                given = shown.bind(*arguments, **keywords).arguments
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            gathered = {
                name: group(**{key: given.pop(key) for key in keys if key in given})
                for name, (group, keys) in groups.items()
            }
            return function(**given, **gathered)

        vars(expanded)["__signature__"] = shown
        hints = {p.name: p.annotation for p in parameters if p.annotation is not p.empty}
        expanded.__annotations__ = hints | {"return": own.return_annotation}
        return expanded

    return decorate
