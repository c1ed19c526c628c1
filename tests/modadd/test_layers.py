"""Neurons under learned attention, and neurons that are squares."""

from dataclasses import replace

import numpy as np
import pytest

from glassgauge import explain_modadd
from glassgauge.modadd import additive, integrator
from glassgauge.models import ModaddTransformer
from modadd_support import all_logits, as_addition, lens_state, weights_of

P, KS = 13, [1, 3, 4]
X, Y = np.divmod(np.arange(P * P), P)


def attending(pull):
    """The integrator behind one head, whose scores are `pull` times a wave in the token."""
    ideal, turns = integrator(P, KS, 16), 2 * np.pi * np.arange(P) / P
    n, width = len(ideal.O), 3 * P + 1
    embed, places = np.zeros((P + 1, width)), np.zeros((3, width))
    embed[:P, :P], embed[P, -1] = np.eye(P), 1
    query, key, value = np.zeros((3, 1, width, P))
    query[0, -1, 0], key[0, :P, 0], key[0, -1, 0] = np.sqrt(P), pull * np.cos(turns), -99
    value[0, :P], out = np.eye(P), np.zeros((1, P, width))
    out[0, :, P : 2 * P] = 2 * np.eye(P)
    inward, outward, unembed = np.zeros((width, n)), np.zeros((n, width)), np.zeros((width, P))
    inward[P : 2 * P], outward[:, 2 * P : -1], unembed[2 * P : -1] = ideal.A, ideal.O, np.eye(P)
    block = {"attn.W_Q": query, "attn.W_K": key, "attn.W_V": value, "attn.W_O": out}
    block |= {"mlp.W_in": inward, "mlp.W_out": outward}
    weights = {f"blocks.0.{name}": w for name, w in block.items()}
    weights |= {"embed.W_E": embed, "pos_embed.W_pos": places, "unembed.W_U": unembed}
    to_x = 1 / (1 + np.exp(pull * (np.cos(turns) - np.cos(turns)[:, None])))
    inputs = 2 * (to_x[..., None] * ideal.A[:, None] + (1 - to_x)[..., None] * ideal.A)
    return ModaddTransformer(weights, modulus=P, equals_token=P), to_x, inputs


def test_learned_attention_that_is_even_gives_the_tables_own_numbers():
    found, exact = as_addition(attending(0)[0]), as_addition(integrator(P, KS, 16))
    assert found.value("nonadditive_share") == pytest.approx(0, abs=1e-12)
    for name in ("abs_error", "quadrature_bound", "input_purity", "phase_unevenness"):
        measure = found.measures[name]
        assert measure.kind == "approximation"
        assert measure.value == pytest.approx(exact.value(name), abs=1e-8)
        assert np.max(measure.error) < 1e-8
    assert found.value("min_margin_integral") == pytest.approx(exact.value("min_margin_integral"))


def test_what_the_additive_part_leaves_out_is_measured():
    model, to_x, real = attending(0.4)
    result = explain_modadd(model)
    design = np.hstack([np.eye(P)[X], np.eye(P)[Y]])
    fitted = design @ np.linalg.lstsq(design, real := real.reshape(P * P, -1))[0]
    shares = (real - fitted).var(0) / real.var(0)
    share = np.average(shares, weights=np.ptp(real, axis=0))
    assert result.value("nonadditive_share") == pytest.approx(share)
    assert 0.01 < share < 0.1
    np.testing.assert_allclose(result.arrays["attention_to_x"].values[0], to_x, atol=1e-12)
    # At x = y the real neurons are the ideal ones, whose sum over 2π peaks at 4/3.
    group = result.arrays["neuron_frequency"].values == KS[0]
    out = np.fft.fft(integrator(P, KS, 16).O[group])[:, KS[0]] * 2 / P
    peak = 2 * result.arrays["neuron_amplitude"].values[group] @ np.abs(out) / (2 * np.pi) * 4 / 3
    moved = np.abs((np.abs(real) - np.abs(fitted))[:, group] @ out).max() / peak
    assert result.measures["abs_error"].error[0] == pytest.approx(moved)
    assert "bound" not in {result.measures[name].kind for name in ("id_bound", "angle_error")}
    attention = next(part for part in result.page().sections if part.title == "Attention")
    assert len(attention.panels[0].draw().images) == 2


def test_attention_far_from_even_gets_no_integral():
    assert not as_addition(attending(50)[0]).value("integral_applies")


def test_a_large_modulus_gets_the_additive_part_from_a_sample(monkeypatch):
    monkeypatch.setattr(additive, "MAX_ENUMERATED_MODULUS", 5)
    monkeypatch.setattr(additive, "_SAMPLED_OPERANDS", 9)
    result = as_addition(attending(0)[0])
    assert result.measures["nonadditive_share"].kind == "estimate"
    assert result.value("input_purity") == pytest.approx(1)


@pytest.mark.parametrize("p", [7, 8])
def test_the_account_of_squares_is_that_of_the_logits_own_transform(p):
    weights = weights_of(lens_state(1, p))
    model = ModaddTransformer(weights, modulus=p, attention="uniform", activation="square")
    result, logits = explain_modadd(model, operation="add"), all_logits(model)
    transform = np.fft.fftn(logits - logits.mean(2, keepdims=True)) / p**3
    i, j, k = np.indices(transform.shape)
    signal = (i == j) & ((i + k) % p == 0) & (i > 0)
    parts = signal, (i > 0) & (j > 0) & ~signal, (i > 0) & (j == 0), (i == 0) & (j > 0), i + j == 0
    power = np.abs(transform) ** 2
    assert result.measures["square_shares"].kind == "exact"
    assert result.value("square_shares") == pytest.approx(
        [power[m].sum() / power.sum() for m in parts]
    )
    alone = np.fft.ifftn(transform * signal).real[0, 0] * p**3
    assert result.value("square_margin") == pytest.approx(alone[0] - alone[1:].max())
    turns = 2 * np.pi * np.outer(-np.arange(p), np.arange(1, p // 2 + 1)) / p
    waves = np.cos(turns + np.radians(result.value("square_phase_degrees")))
    np.testing.assert_allclose(waves @ result.value("square_amplitude"), alone, atol=1e-12)
    assert result.page().sections[0].panels[0].draw().get_xlabel()
    assert "square_shares" not in as_addition(replace(model, attention="learned")).measures
