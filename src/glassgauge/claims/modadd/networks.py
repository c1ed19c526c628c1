"""The networks that stand in for the authors': one for each seed, trained at their settings."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from glassgauge import InputError, Result, load_result
from glassgauge.claims.lab import Experiment, Lab, NotRunError
from glassgauge.models import ModaddNetwork

#: The trainer's defaults are the poster's settings.
TRAIN = ("train", "modadd", "--threads=1", "--checkpoint-every=0", "--force")
#: The package ships the network that those settings give at this seed.
SHIPPED_SEED = 0
_STAGE = "modadd networks"


def train_missing(folders: Mapping[int, Path], lab: Lab) -> None:
    """Train each seed into its folder, or go on from where it stopped, several at a time.

    Each has a process and one thread, since torch's bits depend on a count that threads share.
    """
    left = [seed for seed, folder in folders.items() if not (folder / "result.json").exists()]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = len(folders) - len(left)
    while left:
        batch, left = left[: lab.threads], left[lab.threads :]
        with ExitStack() as stack:
            trainers = []
            for seed in batch:
                options = (*TRAIN, f"--seed={seed}", f"--out={folders[seed]}")
                trainer = subprocess.Popen(
                    [sys.executable, "-P", "-m", "glassgauge", *options],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    env=environment,
                )
                trainers.append(stack.enter_context(trainer))
                stack.callback(trainer.kill)
            for seed, trainer in zip(batch, trainers, strict=True):
                complaint = _waited_for(trainer, lab, done, len(folders))
                if status := trainer.returncode:
                    error = InputError if status == 2 else ChildProcessError
                    raise error(f"Training seed {seed} ended with status {status}. {complaint}")
                done += 1
    if lab.progress:
        lab.progress(_STAGE, done, len(folders))


def _waited_for(trainer: "subprocess.Popen[bytes]", lab: Lab, done: int, total: int) -> str:
    """The end of what it wrote. That takes minutes, so progress is reported meanwhile."""
    while True:
        if lab.progress:
            lab.progress(_STAGE, done, total)
        with suppress(subprocess.TimeoutExpired):
            return trainer.communicate(timeout=1)[1].decode(errors="replace").strip()[-500:]


def _training(seed: int) -> Experiment:
    """It is named for its own seed, so every experiment that wants this network shares it."""

    def run(lab: Lab) -> Result:
        train_missing({seed: lab.scratch}, lab)
        return load_result(lab.scratch)

    return Experiment(f"modadd_training_{seed}", run)


def networks_at(lab: Lab, seeds: Iterable[int]) -> dict[int, ModaddNetwork]:
    """Those that this run does not have yet are trained side by side."""
    trainings = {seed: _training(seed) for seed in seeds}
    new = {seed: each for seed, each in trainings.items() if seed != SHIPPED_SEED}
    if new:
        lab.require_torch()
        lab.require_full_run()
        train_missing({seed: lab.scratch_of(each) for seed, each in new.items()}, lab)
    return {
        seed: lab.result(new[seed]).model if seed in new else lab.shipped_network()
        for seed in trainings
    }


def poster_network(lab: Lab) -> ModaddNetwork:
    """The network of the lab's seed."""
    lab.shortcut("Our own training at the poster's settings stands in for the authors' network.")
    if lab.seed == SHIPPED_SEED:
        return lab.shipped_network()
    try:
        return networks_at(lab, lab.all_seeds)[lab.seed]
    except NotRunError:
        if lab.seed != lab.all_seeds[0]:
            raise  # One network at two seeds would pass for two that agree.
        lab.shortcut(
            f"The shipped network, from seed {SHIPPED_SEED}, stands in for that of seed "
            f"{lab.seed}, whose training needs torch and a run without --quick."
        )
        return lab.shipped_network()
