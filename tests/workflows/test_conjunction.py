import io

import numpy as np
import pytest

from factor_support import token_rnn, words
from glassgauge.models import Rnn
from glassgauge.plots import conjunction as plots
from glassgauge.workflows import conjunction

TEXT = words(0, 2500)


def drawn(result, figure=None):
    axes = getattr(plots, f"plot_{figure or result.command}")(result)
    axes.figure.savefig(io.BytesIO(), format="png", dpi=20)
    return result


def test_r2_on_bytes_depends_on_the_weight_scale():
    result = conjunction.r2_against_weight_scale(TEXT, scales=[0.01, 3], input_stds=[1], hidden=32)
    [[weak, strong]] = drawn(result).value("mean_r2")
    assert weak > 0.95
    assert strong < 0.1


def test_widths_come_with_the_models_prediction():
    calls = []
    result = drawn(
        conjunction.r2_against_width(
            TEXT, widths=[4, 16], gains=[0.1], progress=lambda *call: calls.append(call)
        )
    )
    assert calls == [("cells", 1, 2), ("cells", 2, 2)]
    assert result.measures["mean_r2"].dims == ("gain", "hidden")
    assert np.all(result.measures["mean_r2"].array > result.measures["gaussian_r2_simulated"].array)


def test_short_texts_inflate_the_original_protocol_only():
    noise = np.random.default_rng(0).integers(0, 16, 4000, np.uint8).tobytes()
    result = conjunction.r2_against_length(noise, model=token_rnn(0), lengths=[200, 4000, 10**6])
    short, long = drawn(result).value("mean_r2_future_original")
    assert short > 0.5 > 0.15 > long
    assert max(result.value("mean_r2_future")) < 0.01


def test_a_delay_line_mostly_ignores_the_latest_byte():
    line = Rnn(np.eye(8, k=-1), np.eye(8)[:, :1] * np.arange(256))
    noise = np.random.default_rng(0).integers(0, 3, 1500, np.uint8).tobytes()
    result = conjunction.latest_byte_share(noise, models={"$x_{$": line}, scales=[0.01], hidden=8)
    of_line, of_weak = drawn(result).value("nearest_offset_share")
    assert of_line <= 0.5
    assert of_weak == 1


def test_heavy_tails_change_the_sign_model():
    kinds = ["uniform", "Student t, 3 d.f.", "Gaussian, with bias", "rank 4", "Laplace"]
    result = drawn(conjunction.r2_against_weight_kind(TEXT[:300], kinds=kinds, hidden=48))
    light, heavy, *_ = result.value("sign_model_r2")
    assert heavy > 2 * light


def test_order_statistics_agree_with_simulation():
    result = drawn(drawn(conjunction.order_statistics(widths=[4, 128])), "gaussian_equations")
    for name in ("largest_weight", "second_weight"):
        simulated = result.measures[f"{name}_simulated"]
        assert np.all(np.abs(simulated.array - result.value(name)) < 4 * np.array(simulated.error))
    assert result.value("gaussian_r2_claimed") == [None, 0.83]


def test_training_runs_start_where_they_are_told_to():
    options = {"hidden": 32, "track": 1, "bytes": 600, "threads": 1}
    starts = drawn(conjunction.r2_from_extreme_starts(TEXT, **options))
    stds = starts.measures["recurrent_weight_std"].array[:, 0]
    assert stds == pytest.approx([0.05, 0.1, 0.5], rel=0.1)
    runs = drawn(conjunction.r2_over_training(TEXT, optimizers=["sgd", "adamw"], **options))
    assert [run["optimizer"] for run in runs.inputs["settings"]] == ["sgd", "adamw"]
