"""Tiny language models with random weights, and a tokenizer that is trained on the spot."""

from functools import cache

import httpx2
import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from glassgauge.workflows.demo.factors import pydoc_text
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.networks import open_network
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData

TEXT = pydoc_text().decode().encode("ascii", "ignore")[:12_000]
#: The tokenizer has 300 tokens, so the last rows of a model's tables are padding.
VOCABULARY = 304
_ATTENDING = {"num_attention_heads": 2, "intermediate_size": 24, "max_position_embeddings": 160}
#: For each model_type, the name of its list of blocks, and its sizes.
KINDS = {
    "gpt2": ("transformer.h", {"n_head": 2, "n_positions": 160}),
    "gpt_neox": ("gpt_neox.layers", _ATTENDING),
    "llama": ("model.layers", _ATTENDING),
    "opt": (
        "model.decoder.layers",
        {"num_attention_heads": 2, "ffn_dim": 24, "word_embed_proj_dim": 16},
    ),
    "mixtral": ("model.layers", _ATTENDING | {"num_key_value_heads": 1, "num_local_experts": 3}),
    "mamba": ("backbone.layers", {"state_size": 4}),
    "mamba2": (
        "backbone.layers",
        {"state_size": 4, "num_heads": 4, "head_dim": 8, "n_groups": 1, "chunk_size": 16},
    ),
    "rwkv": ("rwkv.blocks", {"context_length": 20, "rescale_every": 2}),
}


def tiny_model(kind="gpt_neox", **changes):
    sizes = {"vocab_size": VOCABULARY, "hidden_size": 16, "num_hidden_layers": 3}
    sizes |= {"bos_token_id": 0, "eos_token_id": 0, **KINDS[kind][1]}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **sizes | changes)
    model = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():  # At their first size, most blocks hardly change what they are given.
        for name, weights in model.named_parameters():
            if weights.ndim == 2 and name.endswith("weight"):
                weights.normal_(std=0.3)
    return model.eval()


@cache
def tiny_tokenizer(*, opens=False):
    """Byte-level BPE. With `opens`, it puts <s> before a text, as Llama's does."""
    own = Tokenizer(models.BPE())
    own.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    own.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=300, special_tokens=["<s>"], initial_alphabet=alphabet, show_progress=False
    )
    own.train_from_iterator([TEXT.decode()], trainer)
    if opens:
        own.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=own, bos_token="<s>")


def text_ids(count=None, text=TEXT):
    return np.array(tiny_tokenizer()(text.decode())["input_ids"][:count])


def saved(folder, model=None, tokenizer=True):
    (model or tiny_model()).save_pretrained(folder)
    if tokenizer:
        tiny_tokenizer().save_pretrained(folder)
    return folder


def opened_on(model, data=TEXT, *, count=256, network=None, **options):
    """The network as the instruments would get it, and the start of the data."""
    given = GivenData(DataOptions(data, **options))
    found = open_network(GivenModel.of(model), NetworkOptions(**network or {}), given)
    return found, given.first(found.source.intake, count).sequences


def trained(kind, ids, steps, **changes):
    """On windows of 32 of those ids."""
    model, rng = tiny_model(kind, **changes).train(), np.random.default_rng(0)
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        batch = torch.tensor(ids[rng.integers(len(ids) - 32, size=(8, 1)) + np.arange(32)])
        optimiser.zero_grad()
        model(batch, labels=batch, use_cache=False).loss.backward()
        optimiser.step()
    return model.eval()


@cache
def from_the_hub(name):
    try:
        huggingface_hub.hf_hub_download(name, "config.json", etag_timeout=5)
    except (OSError, httpx2.HTTPError):
        pytest.skip("needs the Hugging Face hub")
    return f"hf:{name}"
