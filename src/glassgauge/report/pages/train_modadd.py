"""The report of `train modadd`."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, rows
from glassgauge.report.pages.modadd_text import NOUNS
from glassgauge.report.shares import percent
from glassgauge.report.text import count
from glassgauge.words.drawn import LONGEST_LINEAR
from glassgauge.words.training import MODADD


def page(result: Result) -> Page:
    inputs, held_out = result.inputs, result.value("test_accuracy")
    finding = (
        f"After {count(inputs['epochs'], 'epoch')} the model is right on "
        f"{percent(result.value('train_accuracy'))} of its training pairs"
        + ("." if held_out is None else f" and {percent(held_out)} of those held out.")
    )
    panels = [
        Panel(
            "Loss (exact)",
            "The held-out loss falls once the model finds the rule."
            + " The epoch axis is logarithmic from 100 on." * (inputs["epochs"] > LONGEST_LINEAR),
            partial(plots.plot_training_loss, result),
        ),
        Panel(
            "Accuracy (exact)",
            "Where the curves are apart, the model has memorised pairs and not yet found the rule.",
            partial(plots.plot_training_accuracy, result),
        ),
    ]
    text = "To see which algorithm it found, run glassgauge modadd on model.safetensors."
    task = NOUNS[inputs.get("operation", "add")]
    return Page(
        title=f"Training on {task} mod {inputs['modulus']}, with {inputs['attention']} attention",
        finding=finding,
        headline=[row for row in rows(result, MODADD) if row.measure.value is not None],
        sections=[Section("The run", text, panels, rows(result, MODADD))],
        warnings=result.warnings,
        settings=inputs,
    )
