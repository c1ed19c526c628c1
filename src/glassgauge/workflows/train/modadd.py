"""`glassgauge train modadd`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import one_of, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import POPULATION, RUNNING
from glassgauge.core.progress import forecast
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.models import save_model
from glassgauge.models.modadd_task import OPERATIONS
from glassgauge.training.modadd_settings import MAX_EPOCHS, ModaddSettings
from glassgauge.training.torch_support import torch_device
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.destination import not_ours, opens_as_ours
from glassgauge.workflows.job import Job, running
from glassgauge.workflows.train.resume import ResumeStore

if TYPE_CHECKING:
    from glassgauge.training.modadd import ModaddRun

CHECKPOINT_FOLDER = "checkpoints"
_SECONDS_BETWEEN_SAVES = 5
_GENERALISED = 0.99


@sharing(POPULATION, RUNNING)
def train_modadd(
    *,
    modulus: int = 59,
    operation: str = "add",
    train_fraction: float = 0.8,
    width: int = 128,
    heads: int = 4,
    neurons: int = 512,
    attention: str = "constant",
    epochs: int = 10_000,
    lr: float = 1e-3,
    weight_decay: float = 1.0,
    checkpoint_every: int = 1_000,
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Train a one-layer transformer on arithmetic mod p. It needs the `torch` extra.

    With `out`, the same call resumes a run that was interrupted.

    Args:
        modulus: The p of (x + y) mod p.
        operation: `add`, `subtract`, `multiply` or `divide`.
        train_fraction: The share of the pairs to train on. The rest are held out.
        width: The size of the residual stream.
        heads: The number of attention heads, which must divide the width.
        neurons: The number of ReLU neurons in the MLP.
        attention: `constant` or `learned`.
        epochs: The number of AdamW steps, each on all the training pairs.
        checkpoint_every: With `out`, also save the model every so many epochs, or never if it is 0.
        device: A torch device, such as `cpu` or `cuda`.

    Returns:
        A result with the network as `model`, which records its operation and its training pairs. It
        has `train_accuracy`, `test_accuracy` and their cross-entropies, and the arrays
        `recorded_NAME` have those along the way. `generalised_epoch` is the first recorded epoch
        with 99% of the held-out pairs right, or None.

    Example:
        >>> from glassgauge import train_modadd
        >>> result = train_modadd(modulus=5, width=8, neurons=16, epochs=10)
        >>> result.model.logits(1, 2).shape
        (5,)
    """
    with running(
        "train modadd",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        writes_model=True,
    ) as job:
        settings = ModaddSettings(
            modulus,
            width,
            heads,
            neurons,
            attention,
            epochs,
            train_fraction,
            lr,
            weight_decay,
            one_of("operation", operation, OPERATIONS),
        )
        # Scoring holds every pair's logits, in float32 and twice in float64.
        forecast(size=20 * settings.modulus**3, shrink="Lower --modulus")
        every = whole_number("checkpoint_every", checkpoint_every, 0, MAX_EPOCHS)
        # Addition goes unsaid, so that a run that an earlier release began can still be resumed.
        named = None if operation == "add" else operation
        store = ResumeStore(job, asdict(settings) | {"operation": named})
        with torch_device(device, job.threads) as hardware:
            from glassgauge.training.modadd import DivergedError, ModaddRun

            run = ModaddRun(settings, job.seed, hardware)
            if (state := store.load()) is not None:
                run.restore(state)
            else:
                _clear_checkpoints(job)
                store.save(run.state())
            first_epoch = run.epoch
            try:
                _train(run, store, job.out, every, job.progress)
                result = _describe(run, first_epoch)
            except DivergedError:
                store.clear()  # Taking this run up again would only repeat the failure.
                raise
        inputs = asdict(settings) | {"checkpoint_every": every, "device": device}
        finished = job.finish(result, inputs=inputs, model=run.model())
        store.clear()
        return finished


def _clear_checkpoints(job: Job) -> None:
    """Two runs' checkpoints must never lie in one folder, where they would pass for one run."""
    if job.out is None:
        return
    folder = job.out / CHECKPOINT_FOLDER
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --out another path.")
    earlier = sorted(folder.glob("epoch_*.safetensors"))
    if foreign := [path for path in earlier if not opens_as_ours(path)]:
        raise not_ours(foreign[0])
    for path in earlier:
        if not job.force:
            raise InputError(
                f"{folder} holds the checkpoints of an earlier run. "
                "Give --out another folder, or add --force to replace them."
            )
        path.unlink()


def _train(
    run: "ModaddRun", store: ResumeStore, out: Path | None, every: int, progress: Progress
) -> None:
    epochs, saved = run.settings.epochs, time.monotonic()
    while run.epoch < epochs:
        run.step()
        if out is not None:
            due = every > 0 and run.epoch % every == 0
            if due:
                name = f"epoch_{run.epoch:0{len(str(epochs))}}.safetensors"
                (out / CHECKPOINT_FOLDER).mkdir(exist_ok=True)
                save_model(run.model(), out / CHECKPOINT_FOLDER / name)
            if due or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                store.save(run.state())
                saved = time.monotonic()
        progress("training", run.epoch, epochs)


def _describe(run: "ModaddRun", first_epoch: int) -> Result:
    curves = run.curves()
    epochs = curves.pop("epoch").astype(np.int64)
    arrays = {"recorded_epoch": LabelledArray(epochs, ("record",), "exact")}
    measures, warnings = {}, []
    for name, curve in curves.items():
        if not np.isnan(curve).all():  # With no pair held out there are no test curves.
            arrays[f"recorded_{name}"] = LabelledArray(curve, ("record",), "exact")
            measures[name] = Measure(curve[-1], "exact")
    if "test_accuracy" in measures:
        reached = epochs[curves["test_accuracy"] >= _GENERALISED]
        measures["generalised_epoch"] = Measure(reached[0] if reached.size else None, "exact")
        if curves["test_accuracy"][-1] < _GENERALISED:
            warnings.append(
                f"The model is right on under {_GENERALISED:.0%} of the held-out pairs. "
                "Raise --epochs or --train-fraction."
            )
    timing = {"resumed_from_epoch": first_epoch} if first_epoch else {}
    return Result("train modadd", measures, arrays=arrays, warnings=warnings, run=timing)
