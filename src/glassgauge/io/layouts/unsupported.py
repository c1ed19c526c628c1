"""What to say of the parts of a model that can't be run from its weights."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Remark

SOFTMAX_LEFT_OUT = Remark("The head's softmax was left out, so its outputs are logits.")
_LINES_TO_COPY = (
    "def network(path):",
    "    import torch; from my_project import MyNetwork; net = MyNetwork()",
    "    net.load_state_dict(torch.load(path)); return net",
)


@contextmanager
def offering_code() -> Iterator[None]:
    """Add to any refusal the way in that works for every network."""
    try:
        yield
    except InputError as error:
        # A message that ends on a --map has no stop, which would be copied with it.
        joint = "To" if str(error).endswith((".", "?")) else "or, to"
        error.args = (
            f"{error} {joint} run your own code on it, add --code load.py:network, with these "
            "lines in load.py (or return glassgauge.from_function or from_step):",
        )
        for line in _LINES_TO_COPY:
            error.add_note(line)
        raise


def refusal(what: str) -> InputError:
    return InputError(
        f"It has {what}, which is not supported: the layers would compute something else here. "
        "Save the recurrent layers alone, running forwards from a zero state, and give as data "
        "what the first of them receives."
    )


def head_not_run(parts: Iterable[str]) -> str:
    return Remark(
        f"Its head ({listing(dict.fromkeys(parts))}) is not one linear layer on the top state, and "
        "was not run. The recurrent layers are analysed without it."
    )
