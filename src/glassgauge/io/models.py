"""Loading and saving a model of any family."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from inspect import signature
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from glassgauge.core.atomic import write_files
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError, listing
from glassgauge.core.limits import raised_limits
from glassgauge.core.parameters import RUNNING
from glassgauge.core.typing import Array, PathLike
from glassgauge.io import modadd, rnn
from glassgauge.io.checkpoint import Checkpoint, read_checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.formats import safetensors
from glassgauge.io.layouts import likely_map
from glassgauge.io.layouts.native import plain_rnn, saved_stack, toy
from glassgauge.io.layouts.reading import Reading
from glassgauge.io.layouts.torch.rewritten import made_plain, require_plain
from glassgauge.io.layouts.unsupported import offering_code
from glassgauge.io.metadata import OPENING
from glassgauge.models import ModaddNetwork, RecurrentStack, Rnn, ToyModel
from glassgauge.sources.cells import is_subclassed


@dataclass(frozen=True)
class Family:
    """One class of model, with how to recognise, read and write it."""

    model_class: type | tuple[type, ...]
    expected: str
    matches: Callable[[Checkpoint], bool]
    build: Callable[..., Reading[Any]]
    export: Callable[[Any], tuple[dict[str, Array], dict[str, str]]]


def _export_recurrent(model: Rnn | RecurrentStack) -> tuple[dict[str, Array], dict[str, str]]:
    return plain_rnn.export(model) if isinstance(model, Rnn) else saved_stack.export(model)


RECURRENT = Family((Rnn, RecurrentStack), rnn.EXPECTED, rnn.matches, rnn.build, _export_recurrent)
ARITHMETIC = Family(ModaddNetwork, modadd.EXPECTED, modadd.matches, modadd.build, modadd.export)
FAMILIES = (
    RECURRENT,
    Family(ToyModel, toy.EXPECTED, toy.matches, toy.build, toy.export),
    ARITHMETIC,
)


def as_checkpoint(source: object) -> Checkpoint:
    """The tensors of a path, a live module, a dict of arrays, or one of our own models."""
    if isinstance(source, Rnn | RecurrentStack) and is_subclassed(source):
        raise InputError(
            "It has a forward pass of its own, which its weights would not keep. Give it to "
            "explain, explain_memory or explain_factors as it is."
        )
    for family in FAMILIES:
        if isinstance(source, family.model_class):
            return Checkpoint(*family.export(source))
    checkpoint = made_plain(read_checkpoint(source))
    # A live TransformerLens model knows what its state dict leaves out.
    if is_dataclass(config := getattr(source, "cfg", None)):
        checkpoint.settings.update({f"cfg.{name}": item for name, item in vars(config).items()})
    return checkpoint


def family_of(checkpoint: Checkpoint, *, mapped: bool = False) -> Family:
    """Only a recurrent network's names can be `mapped`, so that settles it."""
    if mapped:
        return RECURRENT
    for family in FAMILIES:
        if family.matches(checkpoint):
            return family
    expected = "; or ".join(family.expected for family in FAMILIES)
    with offering_code():
        require_plain(checkpoint)
        raise InputError(checkpoint.unknown_layout(expected) + likely_map.advice(checkpoint))


@sharing(RUNNING)
def load_model(
    source: object,
    *,
    activation: str | None = None,
    readout: str | None = None,
    leak: ArrayLike | None = None,
    head_reads: str | None = None,
    layer: int | None = None,
    state: str | None = None,
    map: str | Mapping[str, str] | None = None,
    config: modadd.Config | None = None,
    modulus: int | None = None,
    attention: str | float | None = None,
    raise_limits: float = 1.0,
) -> Any:
    """Read a network's weights into one of our own models, without explaining it.

    Loading a file never runs its code. The options supply what the source does not record, and
    whatever had to be assumed is issued as a `UserWarning`.

    Args:
        source: The path of a checkpoint, a live torch or Keras model, or a dict of arrays.
        activation: For a recurrence, `linear`, `tanh`, `relu`, `sigmoid`, `relu-pre` or `tanh-pre`.
            For modular arithmetic, `relu`, `gelu`, `gelu-tanh`, `tanh` or `square`.
        readout: The function on a recurrent network's outputs: `linear` or `relu`.
        leak: An Elman layer's dt/tau, above 0 and at most 1, for all units or for each.
        head_reads: What the head of `relu-pre` or `tanh-pre` reads: the `state`, or its `rate`.
        layer: The layer that instruments will study, from 0 or back from −1. By default it is the
            last.
        state: `h` to study that layer's output, or `c` for an LSTM's cell state.
        map: The source's own names for the weights, as a dict or as "W_h=enc_w_hh,W_x=enc_w_ih".
        config: For modular arithmetic, the run's config, as a JSON file or a dict.
        modulus: For modular arithmetic, the p of (x + y) mod p.
        attention: For modular arithmetic, `learned`, `constant`, `uniform`, or the `attn_coeff` of
            Zhong et al., from 0 to 1.

    Returns:
        An `Rnn`, a `RecurrentStack`, a `ToyModel` or a `ModaddNetwork`.

    Example:
        >>> from glassgauge import load_model
        >>> load_model({"W_h": [[0.5]], "W_x": [1.0]}, activation="tanh")
        <Rnn: 1 in, 1 tanh units, 0 linear out>
    """
    recurrent: dict[str, Any] = {"readout": readout, "layer": layer, "state": state, "map": map}
    recurrent |= {"leak": leak, "head_reads": head_reads}
    given = {"activation": activation, "config": config, "modulus": modulus, "attention": attention}
    options = {name: value for name, value in (recurrent | given).items() if value is not None}
    with raised_limits(raise_limits), blaming(source_name(source)):
        checkpoint = as_checkpoint(source)
        family = family_of(checkpoint, mapped=map is not None)
        if stray := [name for name in options if name not in signature(family.build).parameters]:
            raise InputError(f"This kind of model has no {listing(stray)}. Leave that out.")
        reading = family.build(checkpoint, **options)
    for warning in reading.warnings:
        warnings.warn(warning, stacklevel=2)
    return reading.model


def model_bytes(model: object) -> bytes:
    """The content of our own file for this model."""
    checkpoint = as_checkpoint(model)
    if not isinstance(model, family_of(checkpoint).model_class):
        raise InputError("Only glassgauge's own models can be saved. Call load_model first.")
    return safetensors.to_bytes(checkpoint.tensors, checkpoint.settings)


def save_model(model: object, path: PathLike) -> None:
    """Write a model as safetensors, atomically, with all that is needed to run it.

    Args:
        model: One of our own models, such as `load_model` and the trainers give.
        path: The file. Only an empty file or a model in glassgauge's own format is replaced.

    Returns:
        Nothing.

    Example:
        >>> from glassgauge import load_model, models, save_model
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> save_model(line, "line.safetensors")
        >>> load_model("line.safetensors")
        <Rnn: 1 in, 2 linear units, 1 linear out>
    """
    target, content = Path(path).expanduser(), model_bytes(model)
    try:
        if target.is_file() and target.stat().st_size:
            with target.open("rb") as file:
                if not re.match(OPENING, file.read(64)):
                    raise InputError(
                        f"{path}: It is not a model that glassgauge saved, so it is never "
                        "replaced. Move it, or give another path."
                    )
        write_files({target: content})
    except OSError as error:
        raise InputError(f"{path}: It can't be written: {error.strerror}.") from error
