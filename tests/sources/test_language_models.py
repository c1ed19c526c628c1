"""A language model as a source, against the library's own hidden states and loss."""

import copy
import math

import numpy as np
import pytest
import torch
import transformers
from torch import nn

from glassgauge import InputError, explain, explain_factors, explain_memory
from glassgauge.data.tokens import Tokens
from language_support import (
    KINDS,
    TEXT,
    VOCABULARY,
    opened_on,
    text_ids,
    tiny_model,
    tiny_tokenizer,
)
from support import recorded

IDS = text_ids(96)
WINDOWS = torch.tensor(IDS.reshape(3, 32))
QUICK = {"offsets": "0-1", "order": 1, "controls": False}


def flat(tensor):
    return tensor.detach().flatten(0, 1).numpy()


def calls_of(module):
    """A list that grows when the module, or a copy of it, is run."""
    calls = []
    module.register_forward_pre_hook(lambda _, given: calls.append(given[0].shape))
    return calls


@pytest.mark.parametrize("kind", KINDS)
def test_the_blocks_are_found_and_give_the_models_own_hidden_states_and_loss(kind):
    model = tiny_model(kind)
    network, tokens = opened_on(model, IDS, context=32)
    assert network.sites == [f"{KINDS[kind][0]}.{block}" for block in range(3)]
    assert network.source.site == network.sites[-1]
    found = network.source.record(tokens, [*network.sites, "output"])
    with torch.no_grad():
        own = model(WINDOWS, labels=WINDOWS, output_hidden_states=True, use_cache=False)
    # Two of the lists leave out the embeddings.
    first = own.hidden_states[0 if kind in ("mamba", "rwkv") else 1]
    np.testing.assert_allclose(found[network.sites[0]].states, flat(first), atol=1e-4)
    np.testing.assert_allclose(found["output"].states, flat(own.logits), atol=1e-4)
    assert np.array_equal(found["output"].received, model.get_input_embeddings().weight.detach())
    result = explain_factors(model, data=IDS, context=32, layer=0, **QUICK)
    assert result.value("bits_per_token") == pytest.approx(own.loss.item() / math.log(2), rel=1e-5)


class NovelConfig(transformers.PretrainedConfig):
    model_type = "novel"


class Summing(nn.Linear):
    def forward(self, x):
        return {"values": super().forward(x).cumsum(1).tanh(), "other": x}


class Novel(transformers.PreTrainedModel, transformers.GenerationMixin):
    config_class = NovelConfig

    def __init__(self):
        super().__init__(NovelConfig())
        self.table, self.lm_head = nn.Embedding(VOCABULARY, 6), nn.Linear(6, VOCABULARY)
        self.before = nn.Sequential(nn.LayerNorm(6), nn.Tanh())
        self.tower = nn.ModuleList([Summing(6, 6), Summing(6, 6)])

    def get_input_embeddings(self):
        return self.table

    def forward(self, input_ids, **_):
        x = self.before(self.table(input_ids))
        for floor in self.tower:
            x = floor(x)["values"]
        return {"logits": self.lm_head(x)}


def test_an_architecture_that_the_library_does_not_know_works():
    model = Novel()
    network, tokens = opened_on(model, IDS, context=32)
    assert network.sites == ["tower.0", "tower.1"]
    top = torch.tensor(recorded(network.source, tokens), dtype=torch.float32)
    np.testing.assert_allclose(
        model.lm_head(top).detach(), flat(model(WINDOWS)["logits"]), atol=1e-5
    )


def test_a_pass_stops_after_the_last_site_and_keeps_no_cache():
    model, caches = tiny_model(), []
    head, second = calls_of(model.get_output_embeddings()), calls_of(model.gpt_neox.layers[1])
    model.gpt_neox.layers[0].register_forward_pre_hook(
        lambda _, given, named: caches.extend(
            value for value in named.values() if isinstance(value, transformers.Cache)
        ),
        with_kwargs=True,
    )
    network, tokens = opened_on(model, IDS, context=32)
    head.clear(), second.clear()
    recorded(network.source, tokens, network.sites[0])
    assert (len(second), len(head)) == (0, 0)
    network.source.record(tokens, network.sites)
    assert (len(second), len(head)) == (1, 0)
    recorded(network.source, tokens, "output")
    assert (len(second), len(head), caches) == (2, 1, [])
    costs = [network.source.studying(site).multiply_adds for site in (*network.sites, "output")]
    block = sum(weights.numel() for weights in model.gpt_neox.layers[0].parameters())
    assert np.diff(costs).tolist() == [block, block, 16 * VOCABULARY + 32]


def test_batches_of_logits_stay_small_for_a_large_vocabulary():
    network, tokens = opened_on(tiny_model(vocab_size=50_000), text_ids(1024), count=1024)
    sizes = [
        values["output"].nbytes for _, values in network.source.batches(tokens, ["output"], None)
    ]
    assert sum(sizes) == 1024 * 50_000 * 4
    assert max(sizes) <= 2**26


def test_the_same_tokens_give_the_very_same_values_in_any_batch():
    network, _ = opened_on(tiny_model("llama"), IDS)
    ids = np.random.default_rng(0).integers(300, size=(101, 23))
    ids[:, :15] = ids[0, :15]
    values = recorded(network.source, Tokens.of(ids)).reshape(101, 23, -1)
    assert (values[:, :15] == values[0, :15]).all()
    assert (values[1:, 15:] != values[0, 15:]).any()


def test_sites_inside_blocks_and_inputs_are_on_offer():
    model = tiny_model("llama")
    network, tokens = opened_on(
        model, IDS, context=32, network={"site": "model.layers.*.mlp.down_proj:input"}
    )
    assert len(network.sites) == 3
    mlp, kept = model.model.layers[2].mlp, []
    mlp.register_forward_pre_hook(lambda _, given: kept.append(given[0]))
    model(WINDOWS)
    neurons = nn.functional.silu(mlp.gate_proj(kept[0])) * mlp.up_proj(kept[0])
    np.testing.assert_allclose(recorded(network.source, tokens), flat(neurons), atol=1e-5)


def test_a_tokenizers_first_token_opens_each_window_once():
    model, tokenizer = tiny_model("llama"), tiny_tokenizer(opens=True)
    network, tokens = opened_on(model, count=96, tokenizer=tokenizer, context=32)
    assert tokens.ids.tolist() == IDS.tolist()
    assert "starts with <s>" in network.warnings[0]
    opened = nn.functional.pad(WINDOWS, (1, 0))
    logits = model(opened).logits
    np.testing.assert_allclose(
        recorded(network.source, tokens, "output"), flat(logits[:, 1:]), atol=1e-4
    )
    already = recorded(network.source, Tokens.of(opened.numpy()), "output")
    np.testing.assert_allclose(already, flat(logits), atol=1e-4)
    with pytest.raises(InputError, match="positions for 159 tokens"):
        opened_on(model, tokenizer=tokenizer, context=160)


@pytest.mark.parametrize("kind", ["gpt2", "rwkv"])
def test_a_live_model_is_left_as_it_was(kind):
    model = tiny_model(kind).train()
    before, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    result = explain(model, data=TEXT, tokenizer=tiny_tokenizer(), limit=400, context=20, layer=-1)
    assert result.inputs["source"] == "language model"
    assert result.inputs["instruments"] == ["factors", "memory"]
    assert all(part.training and not part._forward_hooks for part in model.modules())
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert torch.equal(random, torch.get_rng_state())


def test_a_model_in_half_precision_is_run_in_float32():
    model = tiny_model().to(torch.bfloat16)
    network, tokens = opened_on(model, IDS, context=32)
    assert model.dtype == torch.bfloat16
    assert "float32" in network.warnings[0]
    logits = flat(model.float()(WINDOWS).logits)
    np.testing.assert_allclose(recorded(network.source, tokens, "output"), logits, atol=1e-5)


def test_the_twin_keeps_scales_and_time_constants_and_nothing_else():
    network, tokens = opened_on(tiny_model("mamba"), IDS)
    source, before = network.source, recorded(network.source, tokens)
    twin, again, other = (source.untrained(np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert np.array_equal(recorded(twin, tokens), recorded(again, tokens))
    for values in (recorded(other, tokens), before):
        assert abs(np.corrcoef(recorded(twin, tokens).ravel(), values.ravel())[0, 1]) < 0.3
    assert np.array_equal(recorded(source, tokens), before)
    assert twin.received(tokens).std() == pytest.approx(source.received(tokens).std(), rel=0.05)
    step = "backbone.layers.0.mixer:step"
    sizes = [np.log(recorded(each, tokens, step)).mean(axis=0) for each in (source, twin)]
    assert np.corrcoef(sizes)[0, 1] > 0.9


def test_a_model_without_a_head_has_blocks_and_no_output():
    network, _ = opened_on(tiny_model().gpt_neox, IDS)
    assert (network.sites[-1], network.source.output_site) == ("layers.2", None)


def test_a_live_encoder_is_a_module_that_sees_the_future():
    config = transformers.BertConfig(
        vocab_size=VOCABULARY, hidden_size=16, num_hidden_layers=1, **KINDS["llama"][1]
    )
    result = explain_factors(
        transformers.BertModel(config),
        data=TEXT,
        tokenizer=tiny_tokenizer(),
        context=32,
        limit=300,
        site="encoder.layer.0",
        **QUICK,
    )
    assert (result.inputs["source"], result.inputs["sees_future"]) == ("module", True)


def test_a_model_that_only_claims_to_be_causal_is_refused():
    model = tiny_model()
    model.gpt_neox.layers[1].register_forward_hook(lambda _, given, x: x + x.mean(1, keepdim=True))
    with pytest.raises(InputError, match="Later tokens change its values"):
        opened_on(model, IDS)


def test_rwkv_takes_windows_longer_than_it_was_trained_on():
    network, tokens = opened_on(tiny_model("rwkv"), IDS, context=96)
    assert recorded(network.source, tokens).shape == (96, 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": None}, "needs --data"),
        ({"data": TEXT}, "no tokenizer. Give --tokenizer"),
        ({"data": IDS + 300}, "outside the vocabulary"),
        ({"data": IDS / 2}, "network reads tokens"),
        ({"context": 161}, "positions for 160 tokens"),
        ({"context": 1}, "--context must be"),
        ({"layer": 3}, "--layer must be a whole number from -3 to 2"),
        ({"layer": "last"}, "whole number, or all"),
        ({"site": "gpt_neox.layer.0"}, "Did you mean 'gpt_neox.layers.0'"),
        ({"units": "8-16"}, "run from 0 to 15"),
        ({"activation": "tanh"}, "is a language model, so --activation"),
        ({"device": "abacus"}, "can't use --device abacus"),
        ({"device": "meta"}, "can't use --device meta"),
        ({"tokenizer": 3}, "--tokenizer must be"),
        ({"tokenizer": "x", "vocab": ["a"]}, "Drop one"),
        ({"noise": 0.1}, "--noise is added"),
    ],
)
def test_bad_options_get_a_clear_error(options, message):
    with pytest.raises(InputError, match=message):
        explain_memory(tiny_model(), **{"data": text_ids(400)} | options)
