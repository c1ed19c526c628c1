"""A config adds to what a checkpoint records. It must not change anything that it leaves out."""

import numpy as np
import pytest

from glassgauge import InputError, explain_modadd, load_model
from glassgauge.modadd import integrator
from modadd_support import all_logits, lens_state, zhong_state

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_given_config_keeps_the_saved_ones_other_keys():
    saved = {"model": lens_state(0), "config": {"act_fn": "gelu", "normalization_type": "LNPre"}}
    alone, with_config = load_model(saved), load_model(saved, config={"p": 7})
    assert with_config.activation == "gelu"
    np.testing.assert_array_equal(all_logits(alone), all_logits(with_config))


@pytest.mark.parametrize(
    "setting",
    [{"parallel_attn_mlp": True}, {"output_logits_soft_cap": 5}, {"attn_scale": 1, "d_head": 4}],
)
def test_a_saved_setting_that_we_cannot_run_is_refused_whatever_the_config(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        load_model({"model": lens_state(0), "cfg": setting}, config={"p": 7})


@pytest.mark.parametrize(("layers", "attention"), [(2, None), (1, "constant")])
def test_confirming_the_equals_token_changes_nothing(layers, attention):
    state = zhong_state(lens_state(0, layers=layers))
    assumed = load_model(state, attention=attention)
    confirmed = load_model(state, attention=attention, config={"eqn_sign": True})
    np.testing.assert_array_equal(all_logits(assumed), all_logits(confirmed))


def test_dead_neurons_add_no_frequencies_in_any_layout():
    ideal, noise = integrator(29, [3, 7]), np.random.default_rng(0).normal(size=(20, 29))
    inputs, outputs = np.hstack([ideal.A, -np.ones((29, 20))]), np.vstack([ideal.O, noise])
    mlp = {"embed.weight": np.eye(29), "l1.weight": inputs.T, "unembed.weight": outputs.T}
    assert explain_modadd(mlp).value("frequencies") == [3, 7]
