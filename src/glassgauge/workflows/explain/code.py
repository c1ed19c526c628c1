"""`--code`: the one way in which a user's code is run from the command line."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from glassgauge.core.errors import InputError, listing, suggestion
from glassgauge.io.files import blaming, readable_file
from glassgauge.sources.live.user_code import calling


def made_by_code(code: object, path: str, of_pairs: bool = False) -> tuple[object, str]:
    """What the function that `code` names returns for the path, and the digest of its file."""
    file, _, name = str(code).rpartition(":")
    if not (isinstance(code, str) and file and name.isidentifier()):
        raise InputError(f"--code must be a file and a function, as load.py:network, not {code!r}.")
    with blaming(file):
        script = readable_file(file).resolve()
        if script.suffix != ".py":  # So that a slip of the hand can't run a checkpoint.
            raise InputError("--code runs a Python file, whose name ends in .py.")
        text = script.read_bytes()
        digest = hashlib.sha256(text).hexdigest()
        module = ModuleType(f"glassgauge_code_{digest[:16]}")
        module.__file__ = str(script)
        sys.modules[module.__name__] = module  # Dataclasses look their module up by its name.
        with _as_if_run(script):
            with calling(file, "as it was imported"):
                exec(compile(text, script, "exec"), vars(module))
            if not callable(function := getattr(module, name, None)):
                own = [
                    n
                    for n, v in vars(module).items()
                    if getattr(v, "__module__", 0) == module.__name__
                ]
                raise InputError(
                    f"It has no function {name!r}. It has {listing(own) or 'none'}."
                    + suggestion(name, own)
                )
            with calling(name, f"on {path!r}"):
                made = function(path)
        if (
            made is None
            or isinstance(made, str | tuple)
            or (callable(made) and hasattr(made, "__code__") and not of_pairs)
        ):
            raise InputError(
                f"{name} returned {'None' if made is None else f'a {type(made).__name__}'}. It "
                "must return a torch module, or what glassgauge.from_module, from_function or "
                "from_step gives. For modadd, it may return a function(x, y)."
            )
    return made, digest


@contextmanager
def _as_if_run(script: Path) -> Iterator[None]:
    """Its neighbours can be imported, and it sees none of our own arguments."""
    arguments, sys.argv = sys.argv, [str(script)]
    sys.path.insert(0, str(script.parent))
    try:
        yield
    finally:
        sys.argv = arguments
        if str(script.parent) in sys.path:
            sys.path.remove(str(script.parent))
