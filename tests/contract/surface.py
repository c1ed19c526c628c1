"""What is public today, as {section: {owner: {member: description}}}."""

import inspect
import re
import typing
from functools import cached_property
from importlib import import_module
from pathlib import Path

import typer

import glassgauge
from glassgauge.cli.main import app
from glassgauge.workflows.command_result import CommandResult

API_PAGE = Path(__file__).parents[2] / "docs" / "api.md"
#: The class of a command's result has no public name, and only these members of it are public.
OF_A_COMMANDS_RESULT = ("model", "parts", "save", "to_html")


def surface(cases):
    signatures, attributes = {}, {}
    for name, item in public_objects().items():
        if inspect.isclass(item):
            attributes[name], methods = described_class(item)
            signatures |= {f"{name}.{method}": found for method, found in methods.items()}
        else:
            signatures[name] = parameters(item)
    members, methods = described_class(CommandResult)
    attributes["a command's result"] = {name: members[name] for name in OF_A_COMMANDS_RESULT}
    signatures |= {
        f"a command's result.{name}": methods[name]
        for name in OF_A_COMMANDS_RESULT
        if name in methods
    }
    return {
        "commands": dict(commands(typer.main.get_command(app), "glassgauge")),
        "signatures": signatures,
        "attributes": attributes,
        "measures": {name: measures(case()) for name, case in cases.items()},
        "claims": {"ids": dict.fromkeys(glassgauge.reproduce(list=True).value("claims"), "claim")},
    }


def public_objects():
    """Each name in the `__all__` of the package, and of the folders that the API page lists."""
    folders = re.findall(r"^\| `(glassgauge\.[\w.]+)` \|", API_PAGE.read_text("utf-8"), re.M)
    modules = map(import_module, ["glassgauge", *folders])
    return {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}


def commands(command, path):
    """The command's flags and arguments, and then those of each command under it."""
    members, place = {}, 0
    for option in command.params:
        # From the function, since how typer names types and defaults varies with its version.
        declared = inspect.signature(command.callback).parameters[option.name]
        hint = typing.get_type_hints(command.callback)[option.name]
        text = f"{_type_name(hint)}, {_default(declared)}"
        if option.param_type_name == "argument":
            place += 1
            members[option.name.upper()] = f"argument {place}, {text}"
        else:
            members |= dict.fromkeys([*option.opts, *option.secondary_opts], text)
    yield path, members
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def parameters(function):
    members = {}
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(given, 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            members["*" if parameter.kind is parameter.VAR_POSITIONAL else "**"] = "any others"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            members[parameter.name] = f"keyword, {_default(parameter)}"
        else:
            only = " only" * (parameter.kind is parameter.POSITIONAL_ONLY)
            members[parameter.name] = f"position {place}{only}, {_default(parameter)}"
    return members


def described_class(kind):
    """Its public members and bases, and the parameters of its constructor and its methods."""
    ours = [base for base in kind.__mro__ if not base.__module__.startswith(("builtins", "abc"))]
    members = {
        f"is a {base.__name__}": "base"
        for base in kind.__mro__[1:]
        if base.__name__ in ("ValueError", "ModaddNetwork", "Result")
    }
    members |= {name: "attribute" for base in ours for name in inspect.get_annotations(base)}
    methods = {"__init__": parameters(kind.__init__)} if inspect.isfunction(kind.__init__) else {}
    for name in {name for base in ours for name in vars(base) if not name.startswith("_")}:
        found = getattr(kind, name)
        if name in members or isinstance(found, cached_property) or not inspect.isroutine(found):
            members[name] = "attribute"
        else:
            members[name], methods[name] = "method", parameters(found)
    public = {name: text for name, text in members.items() if not name.startswith("_")}
    return dict(sorted(public.items())), dict(sorted(methods.items()))


def measures(result):
    found = result if isinstance(result, dict) else result.measures
    return {name: f"({', '.join(found[name].dims)})" for name in sorted(found)}


def _type_name(hint):
    if typing.get_origin(hint) is list:
        return f"list of {_type_name(*typing.get_args(hint))}"
    choices = [item for item in typing.get_args(hint) if item is not type(None)]
    return " or ".join(map(_type_name, choices)) if choices else hint.__name__


def _default(parameter):
    if parameter.default is parameter.empty:
        return "required"
    # A computed default's last bits may vary between machines.
    text = re.sub(r"\d+\.\d{12,}", lambda x: f"{float(x[0]):.10g}", repr(parameter.default))
    return f"default {text}"
