"""Mamba's time constants, against what a nudge to the model's own state does."""

import numpy as np
import pytest
import torch
import transformers

from glassgauge import explain_memory, load_result
from glassgauge.plots.modes import plot_time_constants
from language_support import text_ids, tiny_model, trained

IDS, CONTEXT, WASHOUT = text_ids(), 10, 2


def decay_of_a_nudge(model, windows, block):
    """The mean log decay (channel, mode) in a step, from the state in the model's own cache.

    What drives a block's state does not depend on that state, so a nudge only decays.
    """

    def last_state(nudge, start):
        cache = model(windows[:, :start], use_cache=True).cache
        cache.get_recurrent_state(block).add_(nudge)
        model(windows[:, start : start + 1], cache=cache, use_cache=True)
        return cache.get_recurrent_state(block).double()

    # A step at a time, since a fast mode would soon lose the nudge in rounding.
    with torch.no_grad():
        kept = [(last_state(1e12, at) - last_state(0, at)) / 1e12 for at in range(WASHOUT, CONTEXT)]
    return torch.stack(kept).log().mean(dim=(0, 1)).numpy()


@pytest.mark.parametrize(
    ("kind", "changes"),
    [("mamba", {}), ("mamba2", {}), ("mamba2", {"time_step_limit": (0.0, 0.05)})],
)
def test_a_trained_models_time_constants_are_those_of_its_own_state(kind, changes):
    model = trained(kind, IDS, steps=12, num_hidden_layers=2, **changes)
    result = explain_memory(model, data=IDS[:200], context=CONTEXT, washout=WASHOUT, layer=0)
    found = result.arrays["mode_time_constants"].values
    assert result.inputs["mode_positions"] == 160
    for block in range(2):
        if changes:  # The library's single step leaves out the limit that its scan applies.
            rates = model.backbone.layers[block].mixer.A_log.exp().detach().numpy()
            assert (found[block, :, 0] * rates * 0.05 > 1 - 1e-6).all()
            continue
        expected = -1 / decay_of_a_nudge(model, torch.tensor(IDS[:200].reshape(20, -1)), block)
        # All of a head's numbers share one decay.
        np.testing.assert_allclose(found[block] / expected.reshape(len(expected), -1), 1, 2e-3)
        for name, summary in (("median", np.median), ("longest", np.max)):
            value = result.value(f"mode_time_constant_{name}")[block]
            assert value == pytest.approx(summary(expected), rel=2e-3)


def test_they_are_stored_and_drawn_whatever_the_units(tmp_path):
    model = tiny_model("mamba")
    whole = explain_memory(model, data=IDS[:400], context=20, layer=-1)
    explain_memory(model, data=IDS[:400], context=20, layer=0, units="0-3").save(tmp_path)
    stored = load_result(tmp_path)
    assert stored.arrays["mode_time_constants"].values.shape == (3, 32, 4)
    assert (
        stored.measures["mode_time_constant_median"] == whole.measures["mode_time_constant_median"]
    )
    assert plot_time_constants(stored).lines[0].get_ydata().tolist() == whole.value(
        "mode_time_constant_median"
    )
    assert "How fast its state decays" in (tmp_path / "report.html").read_text("utf-8")


def test_a_relative_whose_steps_are_made_otherwise_gets_none():
    sizes = {"vocab_size": 304, "hidden_size": 16, "num_hidden_layers": 1}
    model = transformers.FalconMambaForCausalLM(transformers.FalconMambaConfig(**sizes))
    result = explain_memory(model, data=IDS[:400], context=20, layer=0)
    assert "mode_time_constant_median" not in result.measures
