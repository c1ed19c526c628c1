"""`glassgauge train bytes`."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.typing import Array, PathLike, Progress
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.text import read_bytes
from glassgauge.io.files import blaming
from glassgauge.models import Rnn
from glassgauge.training.byte_recipe import BYTE_VALUES, recipe_from
from glassgauge.training.byte_trainer import ByteTrainer
from glassgauge.training.torch_support import torch_device
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.job import running
from glassgauge.workflows.train.byte_scores import SHORTEST_TEXT, TRACKED, ByteScorer
from glassgauge.workflows.train.resume import ResumeStore

MOST_HELD_OUT = 2**16
MAX_TRACK = 10_000
SECONDS_BETWEEN_SAVES = 15.0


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
    clip: float | None = None,
    weight_decay: float | None = None,
    track: int = 0,
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Train a tanh Elman RNN to predict the next byte of `data`, a path or bytes.

    An option left at None comes from the `preset`: `adam`, `xavier` or `memoriser`. Training reads
    the first `bytes` of the text `epochs` times, and the end of the text is held out. `track`
    scores the model that many times along the way, and once before it. With `out`, the same call
    resumes a run that was interrupted. `init` names a way to draw the starting weights, or is a
    network to start from.
    """
    with running(
        "train bytes", seed=seed, threads=threads, out=out, force=force, writes_model=True
    ) as job:
        given = {}
        if isinstance(init, Rnn):
            _require_byte_model(init, hidden, rescaled=(recurrent_std, input_std) != (None, None))
            hidden, given = init.hidden_size, {"init": "given", "init_sha256": _digest(init)}
        recipe = recipe_from(
            preset,
            hidden=hidden,
            optimizer=optimizer,
            init=None if given else init,
            recurrent_std=recurrent_std,
            input_std=input_std,
            bytes=bytes,
            epochs=epochs,
            batch=batch,
            window=window,
            lr=lr,
            schedule=schedule,
            clip=clip,
            weight_decay=weight_decay,
        )
        track = whole_number("track", track, 0, MAX_TRACK)
        with blaming(source_name(data)):
            text = read_bytes(data)
            trained, held_out, warnings = divide_text(text, recipe.bytes)
        settings = asdict(recipe) | {
            "lr": recipe.rate,
            "weight_decay": recipe.decay,
            "bytes": len(trained),
            "held_out_bytes": len(held_out),
            "track": track,
            "tokens_sha256": hashlib.sha256(text.data).hexdigest(),
            **given,
        }
        start = init if isinstance(init, Rnn) else recipe.initial_model(job.seed)
        store, scorer = ResumeStore(job, settings), ByteScorer(trained, held_out, job.threads)
        with torch_device(device, job.threads) as chosen:
            trainer = ByteTrainer(trained, recipe, start, chosen)
            history, first_step = _train(trainer, store, track, scorer.tracked, progress)
        model = trainer.model()
        result = Result(
            "train bytes",
            scorer.final(model, with_r2=track > 0)
            | {"bytes_seen": Measure(trainer.bytes_seen, "exact")},
            arrays=_history_arrays(history) if track else {},
            warnings=warnings,
            run={"resumed_from_step": first_step} if first_step else {},
        )
        inputs = {"data": source_name(data), "preset": preset, **settings, "device": device}
        finished = job.finish(result, inputs=inputs, model=model)
        store.clear()
        return finished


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
    score: Callable[[Rnn], Array],
    progress: Progress | None,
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
            history.append(np.vstack([[trainer.bytes_seen, 0], score(trainer.model())]))
        # Saves happen only between steps: Ctrl-C may land inside one, with the weights half moved.
        finished = trainer.step == trainer.steps
        if finished or time.monotonic() - last_save >= SECONDS_BETWEEN_SAVES:
            so_far = np.array(history).reshape(-1, len(TRACKED) + 1, 2)
            store.save(trainer.capture() | {"history": so_far})
            last_save = time.monotonic()
        if progress:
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
