"""`glassgauge train bytes`."""

import hashlib
import time
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.progress import USUAL_RATE, still_working
from glassgauge.core.typing import Array, PathLike, Progress
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.text import read_bytes
from glassgauge.io.files import blaming
from glassgauge.models import Rnn
from glassgauge.training.byte_recipe import (
    AS_FIRST_RELEASE,
    BYTE_VALUES,
    EARLIER_PRESET,
    ByteRecipe,
    recipe_from,
    with_first_preset,
)
from glassgauge.training.byte_trainer import ByteTrainer
from glassgauge.training.torch_support import torch_device
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.job import running
from glassgauge.workflows.train.byte_scores import SHORTEST_TEXT, TRACKED, ByteScorer
from glassgauge.workflows.train.resume import ResumeStore

MOST_HELD_OUT = 2**16
MAX_TRACK = 10_000
SECONDS_BETWEEN_SAVES = 15.0
#: From this many units, a step can take too long for the pace to give an early forecast.
_WIDE = 1024
_HASHED_AT_ONCE = 2**24


@sharing(RUNNING)
def train_bytes(
    *,
    data: object,
    bytes: int | None = None,
    hidden: int | None = None,
    init: str | Rnn | None = None,
    recurrent_std: float | None = None,
    input_std: float | None = None,
    preset: str = "adam",
    optimizer: str | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    window: int | None = None,
    lr: float | None = None,
    schedule: str | None = None,
    min_lr: float | None = None,
    clip: float | None = None,
    weight_decay: float | None = None,
    keep: str | None = None,
    track: int = 0,
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    on_track: Callable[[int, Rnn], object] | None = None,
) -> CommandResult:
    """Train a tanh Elman RNN to predict the next byte of a text.

    An option left at None comes from the preset. The same call with `out` resumes a run that was
    interrupted.

    Args:
        data: The text, as a path or bytes. Its end is held out.
        bytes: Train on so many of its first bytes.
        hidden: The number of units.
        init: `gaussian`, `xavier`, `uniform` or `small`, or a network to start from.
        recurrent_std: The starting std of W_h, in place of that of `init`.
        input_std: The same for W_x.
        preset: `adam`, `xavier` or `memoriser`.
        optimizer: `sgd`, `adam` or `adamw`.
        epochs: Passes over the training text.
        batch: Stretches of the text that are read side by side.
        window: Steps to backpropagate through.
        lr: The learning rate.
        schedule: `constant` or `cosine`.
        min_lr: The rate at which the cosine stops falling.
        clip: The largest norm of the gradient.
        weight_decay: As the torch optimiser of that name defines it.
        keep: The `last` epoch's network, or the `best` by its loss on the training text.
        track: Score the network so many times along the way, and once before it.
        device: `cpu` needs no torch. Any other name is that of a torch device.
        on_track: Called with the bytes seen and the network, each time that `track` scores it. A
            resumed run repeats the calls made since it was last saved.

    Returns:
        A result with the network as `model`. `bits_per_token` is its cost on the held-out text, and
        `bits_per_training_token` on the start of the training text. With `track`, the arrays
        `tracked_NAME` have the scores along the way.

    Example:
        >>> from glassgauge import train_bytes
        >>> train_bytes(data=b"to be or not to be, " * 20, hidden=8).model
        <Rnn: 256 in, 8 tanh units, 256 linear out>
    """
    with running(
        "train bytes",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        writes_model=True,
    ) as job:
        given = {}
        if isinstance(init, Rnn):
            _require_byte_model(init, hidden, rescaled=(recurrent_std, input_std) != (None, None))
            hidden, given = init.hidden_size, {"init": "given", "init_sha256": _digest(init)}
        options = {
            "hidden": hidden,
            "optimizer": optimizer,
            "init": None if given else init,
            "recurrent_std": recurrent_std,
            "input_std": input_std,
            "bytes": bytes,
            "epochs": epochs,
            "batch": batch,
            "window": window,
            "lr": lr,
            "schedule": schedule,
            "min_lr": min_lr,
            "clip": clip,
            "weight_decay": weight_decay,
            "keep": keep,
        }
        recipe = recipe_from(preset, **options)
        track = whole_number("track", track, 0, MAX_TRACK)
        if on_track is not None and not (callable(on_track) and track):
            raise InputError("on_track must be a function, and needs a track of 1 or more.")
        with blaming(source_name(data)):
            text = read_bytes(data)
            trained, held_out, warnings = divide_text(text, recipe.bytes)
        of_the_run = {
            "bytes": len(trained),
            "held_out_bytes": len(held_out),
            "track": track,
            "tokens_sha256": _text_digest(text),
            **given,
        }

        def store_of(recipe: ByteRecipe) -> ResumeStore:
            return ResumeStore(job, recipe.spelt_out() | of_the_run, AS_FIRST_RELEASE)

        earlier = recipe_from(preset, **with_first_preset(preset, options))
        if earlier != recipe and store_of(earlier).can_resume():
            recipe = earlier
            warnings.append(EARLIER_PRESET)
        start = init if isinstance(init, Rnn) else recipe.initial_model(job.seed)
        store, scorer = store_of(recipe), ByteScorer(trained, held_out, job.threads)
        if recipe.hidden >= _WIDE and device == "cpu":
            work = 3 * recipe.hidden * (recipe.hidden + BYTE_VALUES) * len(trained) * recipe.epochs
            scorer.forecast(recipe.hidden, times=track + 1, training_seconds=work / USUAL_RATE)

        def score(seen: int, model: Rnn) -> Array:
            if on_track is not None:
                on_track(seen, model)
            return np.vstack([[seen, 0], scorer.tracked(model)])

        with nullcontext() if device == "cpu" else torch_device(device, job.threads) as chosen:
            trainer = ByteTrainer(trained, recipe, start, chosen)
            history, first_step = _train(trainer, store, track, score, job.progress)
        model = trainer.kept_model()
        counts = {"bytes_seen": Measure(trainer.bytes_seen, "exact")}
        if trainer.best is not None:
            counts["best_epoch"] = Measure(trainer.best.number, "exact")
        result = Result(
            "train bytes",
            scorer.final(model, with_r2=track > 0) | counts,
            arrays=_history_arrays(history) if track else {},
            warnings=warnings,
            run={"resumed_from_step": first_step} if first_step else {},
        )
        inputs = {"data": source_name(data), "preset": preset, **recipe.spelt_out()}
        inputs |= {**of_the_run, "device": device}
        finished = job.finish(result, inputs=inputs, model=model)
        store.clear()
        return finished


def _text_digest(text: Array) -> str:
    digest = hashlib.sha256()
    for first in range(0, len(text), _HASHED_AT_ONCE):
        digest.update(text[first : first + _HASHED_AT_ONCE].data)
        still_working()
    return digest.hexdigest()


def _require_byte_model(start: Rnn, hidden: int | None, *, rescaled: bool) -> None:
    form = (start.activation, start.readout, start.input_size, start.output_size)
    if form != ("tanh", "linear", BYTE_VALUES, BYTE_VALUES):
        raise InputError(
            f"init must be a tanh network with {BYTE_VALUES} inputs and as many linear outputs."
        )
    if rescaled or hidden not in (None, start.hidden_size):
        raise InputError("init gives the weights. Leave out hidden, recurrent_std and input_std.")


def _digest(model: Rnn) -> str:
    weights = (model.W_h, model.W_x, model.W_y, model.b_h, model.b_y)
    return hashlib.sha256(b"".join(each.tobytes() for each in weights)).hexdigest()


def divide_text(text: Array, wanted: int | None) -> tuple[Array, Array, list[str]]:
    """The part to train on, the part held out, and any warnings."""
    warnings = []
    if wanted is None or wanted > len(text):
        length = len(text) - min(MOST_HELD_OUT, len(text) // 10)
        if wanted is not None:
            warnings.append(
                f"The text has only {len(text):,} bytes, so training read {length:,} and held out "
                "the rest. Raise --epochs to train for longer."
            )
    else:
        length = wanted
    if length < SHORTEST_TEXT:
        raise InputError(
            f"The text is too short: that leaves {length} bytes to train on, and {SHORTEST_TEXT} "
            "are needed. Give more text, or raise --bytes."
        )
    held_out = text[max(length, len(text) - MOST_HELD_OUT) :]
    if len(held_out) < 2:
        warnings.append("Training read the whole text, so bits_per_token has no held-out bytes.")
    return text[:length], held_out, warnings


def _train(
    trainer: ByteTrainer,
    store: ResumeStore,
    track: int,
    score: Callable[[int, Rnn], Array],
    progress: Progress,
) -> tuple[list[Array], int]:
    """The scores along the way, and the step that this call started from."""
    history: list[Array] = []
    if (saved := store.load()) is not None:
        trainer.restore(saved)
        history = list(saved["history"])
    first_step, last_save = trainer.step, time.monotonic()
    marks = sorted({trainer.steps * mark // track for mark in range(track + 1)} if track else ())
    while True:
        if len(history) < len(marks) and trainer.step == marks[len(history)]:
            history.append(score(trainer.bytes_seen, trainer.model()))
        # Saves happen only between steps: Ctrl-C may land inside one, with the weights half moved.
        finished = trainer.step == trainer.steps
        if finished or time.monotonic() - last_save >= SECONDS_BETWEEN_SAVES:
            so_far = np.array(history).reshape(-1, len(TRACKED) + 1, 2)
            store.save(trainer.capture() | {"history": so_far})
            last_save = time.monotonic()
        progress("training", trainer.step, trainer.steps)
        if finished:
            return history, first_step
        trainer.advance()


def _history_arrays(history: list[Array]) -> dict[str, LabelledArray]:
    values, errors = np.array(history).transpose(2, 1, 0)
    dims = ("checkpoint",)
    arrays = {"tracked_bytes_seen": LabelledArray(values[0].astype(np.int64), dims, "exact")}
    for row, (name, kind) in enumerate(TRACKED.items(), 1):
        arrays[f"tracked_{name}"] = LabelledArray(values[row], dims, kind)
        if np.isfinite(errors[row]).any():
            arrays[f"tracked_{name}_error"] = LabelledArray(errors[row], dims, kind)
    return arrays
