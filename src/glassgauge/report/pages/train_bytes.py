"""The report of `train bytes`."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.page import Page, Panel, Section, rows
from glassgauge.report.pages.factors_text import TANH

MEANINGS = {
    "bits_per_token": "Bits a byte on the held-out end of the text. Guessing costs 8.",
    "bits_per_training_token": "The same on the start of the training text.",
    "mean_r2": "The held-out R² of each unit's best pair of past bytes, averaged.",
    "mean_r2_original": "The note's in-sample figure, on the first 1,024 bytes.",
    "units_above_80_percent_original": "Units for which that figure is at least 0.8.",
    **{name: TANH[name] for name in ("margin", "saturated_share", "recurrent_weight_std")},
    "bytes_seen": "Bytes that training read, counting each epoch.",
    "best_epoch": "The epoch whose network was kept, for its least loss on the training text.",
}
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
        headline=rows(result, MEANINGS, *_HEADLINE),
        sections=[Section("Training", text, _panels(result), rows(result, MEANINGS))],
        warnings=result.warnings,
        settings=inputs,
    )


def _panels(result: Result) -> list[Panel]:
    if "tracked_bytes_seen" not in result.arrays:
        return []
    from glassgauge import plots  # Here, since matplotlib is slow to load.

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
