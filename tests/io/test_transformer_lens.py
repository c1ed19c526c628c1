"""TransformerLens's settings that change the function and leave no trace in the weights."""

from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from glassgauge import InputError
from glassgauge.io import modadd
from glassgauge.io.models import as_checkpoint
from modadd_support import all_logits, lens_state, token_rows

pytestmark = pytest.mark.filterwarnings("ignore")

SIZES = {"n_layers": 1, "d_model": 8, "d_head": 4, "n_heads": 2, "d_mlp": 16, "n_ctx": 3}
SIZES |= {"d_vocab": 8, "d_vocab_out": 7, "act_fn": "gelu", "normalization_type": None}
#: By the words with which the warning names each.
VARIANTS = {
    "local window": {"use_local_attn": True, "window_size": 1, "attn_types": ["local"]},
    "ALiBi": {"positional_embedding_type": "alibi"},
    "shortformer": {"positional_embedding_type": "shortformer"},
    "parallel": {"parallel_attn_mlp": True},
    "scaled by √d_head": {"use_attn_scale": False},
    "clipping": {"clip_qkv": 0.1},
}


def read(source, **options):
    reading = modadd.build(as_checkpoint(source), **options)
    return reading.model, " ".join(reading.warnings)


def hooked(**settings):
    lens = pytest.importorskip("transformer_lens")
    if "HookedTransformerConfig" not in vars(lens):
        pytest.skip("needs TransformerLens 3 or earlier")
    return lens.HookedTransformer(lens.HookedTransformerConfig(**SIZES, **settings, seed=0))


def imitated(**settings):
    module = torch.nn.Module()
    module.state_dict = lambda: {name: torch.tensor(w) for name, w in lens_state(0).items()}
    module.cfg = make_dataclass("Config", settings)(**settings)
    return module


@pytest.mark.parametrize("make", [hooked, imitated])
@pytest.mark.parametrize("words", VARIANTS)
def test_a_variant_is_refused_with_its_config_and_warned_of_without(tmp_path, make, words):
    live = make(**VARIANTS[words])
    run = {"model": live.state_dict(), "config": SimpleNamespace(**vars(live.cfg))}
    torch.save(run, tmp_path / "run.pth")
    for source in (live, tmp_path / "run.pth"):
        with pytest.raises(InputError, match=f"It sets {next(iter(VARIANTS[words]))}"):
            read(source)
    # A config that was written by hand says nothing of the rest.
    for config in (None, {"normalization_type": "LNPre"}):
        warnings = read(live.state_dict(), config=config)[1]
        assert words in warnings
        assert "--check" in warnings


def assert_computes(source, live):
    model, warnings = read(source)
    expected = live(torch.as_tensor(token_rows(7, equals=7)))[:, -1, :7].detach()
    np.testing.assert_allclose(all_logits(model).reshape(49, 7), expected, atol=1e-5)
    assert "without its config" not in warnings
    assert "LayerNorm" not in warnings


def test_a_hooked_transformer_is_read_with_its_config_object_or_whole(tmp_path):
    live = hooked()
    for content in ({"model": live.state_dict(), "config": live.cfg}, live):
        torch.save(content, tmp_path / "run.pth")
        assert_computes(tmp_path / "run.pth", live)


def test_a_bridge_is_read_with_its_config_object(tmp_path):
    lens = pytest.importorskip("transformer_lens")
    if "HookedTransformerConfig" in vars(lens):
        pytest.skip("needs TransformerLens 4")
    live = lens.TransformerBridge.boot_native(SIZES | {"normalization_type": "LN"})
    torch.save({"model": live.state_dict(), "config": live.cfg}, tmp_path / "run.pth")
    assert_computes(tmp_path / "run.pth", live)
