"""The report of `train bytes`."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, picked, rows
from glassgauge.words.training import BYTES

_HEADLINE = ("bits_per_token", "bits_per_training_token", "mean_r2", "margin")


def page(result: Result) -> Page:
    inputs, held_out = result.inputs, result.value("bits_per_token")
    finding = (
        f"After {result.value('bytes_seen'):,} bytes, this {inputs['hidden']}-unit network needs "
        f"{result.value('bits_per_training_token'):.3g} bits a byte on its training text"
        + ("." if held_out is None else f" and {held_out:.3g} on text that it has not seen.")
    )
    text = "For its factor map and the controls, run glassgauge factors on model.safetensors."
    if "best_epoch" in result.measures:
        kept = result.value("best_epoch")
        finding += f" It is as it stood after epoch {kept:,} of {inputs['epochs']:,}, its best."
    if "tracked_bytes_seen" not in result.arrays:
        text += " For figures of the training, add --track 10."
    return Page(
        title=f"A byte model of {inputs['data']}",
        finding=finding,
        headline=picked(result, *_HEADLINE, own=BYTES),
        sections=[Section("Training", text, _panels(result), rows(result, BYTES))],
        warnings=result.warnings,
        settings=inputs,
    )


def _panels(result: Result) -> list[Panel]:
    if "tracked_bytes_seen" not in result.arrays:
        return []
    return [
        Panel(
            "Prediction (estimate)",
            "A gap that opens between the curves means that the network is memorising.",
            partial(plots.plot_training_bits, result),
        ),
        Panel(
            "What two bytes explain (estimate)",
            "The first point is the untrained network, so only a change from it was learnt. The "
            "note says that the original protocol stays in the band.",
            partial(plots.plot_training_r2, result),
        ),
        Panel(
            "Saturation (estimate) and weight scale (exact)",
            "tanh is nearly a sign function once the margin is well above 2.",
            partial(plots.plot_training_margin, result),
        ),
    ]
